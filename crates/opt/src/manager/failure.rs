//! The ways in which work on one function can fail.

use std::panic::{self, AssertUnwindSafe};

use memopt_ir::{Conflict, Error};

pub(crate) enum Failure {
    /// The input is not valid IR, or has what the reader does not know.
    Input(Error),
    /// A pass panicked or left invalid code.
    Bug { pass: &'static str, cause: String },
    /// Its edits of the module contradict earlier ones.
    Conflict(Conflict),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Input(error)
    }
}

impl Failure {
    /// `offset` is that of the function, for a failure that names no place of its own.
    pub fn into_error(self, offset: usize) -> Error {
        match self {
            Self::Input(error) => error,
            Self::Conflict(conflict) => Error::unsupported(offset, conflict.to_string()),
            Self::Bug { pass, cause } => {
                Error::unsupported(offset, format!("memopt failed in {pass}, which is a bug of its own: {cause}"))
            }
        }
    }
}

/// Turns a panic into its message.
pub(super) fn contain<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|cause| {
        let text = cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
        text.unwrap_or("a panic").to_owned()
    })
}
