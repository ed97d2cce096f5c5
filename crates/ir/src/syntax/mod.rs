//! Structured forms of what the reader only summarizes: headers, variables, constants, attributes and metadata nodes.
//!
//! A form is read from its span when a pass asks for it, so a module that nobody edits pays nothing for them. Each file
//! here has one form, with its reader and its printer. A form's [`Type`](crate::Type)s belong to the table that it was
//! read with, and it must be printed with the same one.

/// Declares an enumeration whose variants IR spells as keywords.
macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = concat!("`", $word, "`.")] $variant,)*
        }

        impl $name {
            pub(crate) fn keyword(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }

            /// Takes the keyword at the cursor, if it is one of these.
            pub(crate) fn eat(cursor: &mut crate::read::Cursor<'_>) -> Option<Self> {
                [$(Self::$variant),*].into_iter().find(|variant| cursor.eat_word(variant.keyword()))
            }
        }
    };
}

mod atomic;
mod attribute;
mod call_site;
mod constant;
mod header;
mod node;
mod properties;
mod variable;

pub use self::atomic::{Atomic, AtomicOrdering};
pub use self::attribute::{Attribute, AttributeArgument};
pub(crate) use self::attribute::{summarize_function, summarize_value};
pub use self::call_site::{Argument, Bundle, CallSite, TailMarker};
pub use self::constant::{Constant, ConstantValue};
pub use self::header::{Header, HeaderParameter};
pub use self::node::{Attachment, Field, FieldValue, MetadataNode, NodeRef};
pub use self::properties::{DllStorage, LinkageType, Properties, Symbol, UnnamedAddr, Visibility};
pub use self::variable::{TlsModel, Variable, VariableKind};
use crate::error::Result;
use crate::read::Cursor;
use crate::span::unescape;

/// The bytes of the string literal at the cursor.
fn read_string(cursor: &mut Cursor<'_>) -> Result<Vec<u8>> {
    Ok(unescape(cursor.string()?).into_owned())
}

/// The keyword at the cursor, which must have one.
fn read_word(cursor: &mut Cursor<'_>, what: &str) -> Result<String> {
    match cursor.word() {
        [] => Err(cursor.expected(what)),
        word => Ok(String::from_utf8_lossy(word).into_owned()),
    }
}

/// Reads items with commas between, up to and including the bracket that closes them.
fn read_list<'m, T>(
    cursor: &mut Cursor<'m>,
    close: u8,
    mut item: impl FnMut(&mut Cursor<'m>) -> Result<T>,
) -> Result<Vec<T>> {
    let mut items = Vec::new();
    let mut more = !cursor.eat(close);
    while more {
        items.push(item(cursor)?);
        more = cursor.continues_until(close)?;
    }
    Ok(items)
}
