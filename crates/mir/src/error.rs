//! Why a file was refused, and where.

use crate::text;

/// Why a MIR file was refused.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The byte of the input at fault.
    pub offset: usize,
    /// The cause.
    pub message: String,
}

/// An [`Error`] whose place is still a slice of the decoded text.
#[derive(Debug)]
pub(crate) struct Fault<'a> {
    place: &'a str,
    message: String,
}

impl<'a> Fault<'a> {
    pub(crate) fn new(place: &'a str, message: impl Into<String>) -> Self {
        Self { place, message: message.into() }
    }

    pub(crate) fn locate(self, source: &[u8], decoded: &str) -> Error {
        Error {
            offset: text::source_offset(source, &decoded[..text::offset_in(decoded, self.place)]),
            message: String::from_utf8_lossy(&text::encode(self.message)).into_owned(),
        }
    }
}
