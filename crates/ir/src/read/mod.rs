//! The reader.

mod attributes;
mod block_address;
mod body;
mod call;
mod constant;
mod cursor;
mod global;
mod instruction;
mod mentions;
mod module;
mod plain;
pub(crate) mod scan;
mod types;

pub(crate) use attributes::{
    alignment, function_attribute, is_calling_convention, unknown_attribute, value_attributes,
};
pub(crate) use constant::{Literal, literal, skip_constant, skip_modifiers};
pub(crate) use cursor::{Cursor, is_name_byte, is_plain_name};
pub(crate) use global::{blank, skip_metadata};
pub(crate) use types::{address_space, is_type_word, read_type};

use crate::Error;

pub(crate) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// How deeply types and constants may nest. Readers recurse on it.
pub(crate) const MAX_NESTING: usize = 256;

fn too_deep(offset: usize, what: &str) -> Error {
    Error::new(offset, format!("{what} are nested more than {MAX_NESTING} deep"))
}
