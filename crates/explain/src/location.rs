//! Places in the source.

use serde::Serialize;

/// A place in the source, or in the IR if there is no debug information. A column of 0 is unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub(crate) struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

/// One step of an inlining chain.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Frame {
    pub function: String,
    pub location: Location,
}

/// A place, and what happens there.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Mark {
    pub location: Location,
    pub label: String,
}
