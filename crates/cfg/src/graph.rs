//! What a host must say about its control flow.

/// A node of a control-flow graph, numbered densely from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);

impl Block {
    /// The block with this number.
    #[inline]
    pub const fn new(index: usize) -> Self {
        Self(index as u32)
    }

    /// The block's number, for indexing side tables.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// A control-flow graph. Blocks may be unreachable, and an edge may be listed more than once.
pub trait Graph {
    /// One more than the highest block number.
    fn block_count(&self) -> usize;
    /// Where execution starts. No edge leads to it.
    fn entry(&self) -> Block;
    /// The target of each edge that leaves `block`.
    fn successors(&self, block: Block) -> &[Block];
    /// The source of each edge that enters `block`, in any order.
    fn predecessors(&self, block: Block) -> &[Block];
}
