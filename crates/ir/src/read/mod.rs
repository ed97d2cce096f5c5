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
pub(crate) mod scan;
mod types;

pub(crate) use constant::{Literal, literal, skip_constant};
pub(crate) use cursor::{Cursor, is_name_byte};
pub(crate) use global::blank;
pub(crate) use types::read_type;

use crate::Error;

pub(crate) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// How deeply types and constants may nest. Readers recurse on it.
pub(crate) const MAX_NESTING: usize = 256;

fn too_deep(offset: usize, what: &str) -> Error {
    Error::new(offset, format!("{what} are nested more than {MAX_NESTING} deep"))
}
