//! A struct's fields, and which of them hot code uses.

use serde::Serialize;

/// The bytes of a cache line, in drawings and in the cache that a profile models.
pub(crate) const LINE_SIZE: u64 = 64;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Layout {
    pub name: String,
    pub size: u64,
    pub line_size: u64,
    /// The bytes of the hot fields.
    pub used: u64,
    /// In order, and covering the struct without gaps.
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Field {
    /// None for padding.
    pub name: Option<String>,
    pub offset: u64,
    pub size: u64,
    pub heat: Heat,
    pub accesses: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Heat {
    Hot,
    Cold,
    Padding,
}
