//! A function's control flow and MemorySSA, in the shape that the page's script lays out.

use serde::Serialize;

#[derive(Debug, Serialize)]
pub(crate) struct Drawing {
    /// In reverse post-order.
    pub blocks: Vec<Node>,
}

/// A block's label, its successors and its rows. It is written as an array, which keeps a large page small.
#[derive(Debug, Serialize)]
pub(crate) struct Node(pub String, pub Vec<usize>, pub Vec<Row>);

/// An access: its instruction's number unless it is a phi, its MemorySSA, what it does, and its source line.
#[derive(Debug, Serialize)]
pub(crate) struct Row(pub Option<usize>, pub String, pub String, pub Option<u32>);
