//! What goes wrong with an input, and where.

/// A fault in the input.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    offset: usize,
    message: String,
    unsupported: bool,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// A fault at this byte of the source.
    #[cold]
    pub fn new(offset: usize, message: impl Into<String>) -> Self {
        Self(Box::new(Details { offset, message: message.into(), unsupported: false }))
    }

    /// Something at this byte that may be valid, but cannot be handled.
    #[cold]
    pub fn unsupported(offset: usize, message: impl Into<String>) -> Self {
        Self(Box::new(Details { offset, message: message.into(), unsupported: true }))
    }

    /// A fault in text that the reader accepted, and that only a structured form has no place for.
    pub(crate) fn into_unsupported(mut self) -> Self {
        self.0.unsupported = true;
        self
    }

    /// The byte of the source where the fault is.
    pub fn offset(&self) -> usize {
        self.0.offset
    }

    /// Whether the text may be valid IR that this reader does not know. Such a function can be passed on unchanged.
    pub fn is_unsupported(&self) -> bool {
        self.0.unsupported
    }
}
