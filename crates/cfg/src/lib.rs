//! Dominators, loops, frontiers and SSA construction over any control-flow graph.

mod graph;

pub use graph::{Block, Graph};
