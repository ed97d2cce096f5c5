//! A graph that owns its edges.

use crate::{Block, Graph};

/// A [`Graph`] made from a list of edges, for hosts that keep no predecessor lists of their own.
#[derive(Clone, Debug)]
pub struct EdgeList {
    entry: Block,
    /// Block `b` has its successors from `starts[2 * b]` on, and its predecessors from `starts[2 * b + 1]` on.
    starts: Vec<u32>,
    neighbours: Vec<Block>,
}

impl EdgeList {
    /// The graph of these `(from, to)` edges. Successors and predecessors keep the order of the list.
    pub fn new(block_count: usize, entry: Block, edges: &[(Block, Block)]) -> Self {
        let mut starts = vec![0u32; 2 * block_count + 1];
        for (from, to) in edges {
            starts[2 * from.index()] += 1;
            starts[2 * to.index() + 1] += 1;
        }
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut neighbours = vec![entry; total as usize];
        for &(from, to) in edges.iter().rev() {
            for (list, neighbour) in [(2 * from.index(), to), (2 * to.index() + 1, from)] {
                starts[list] -= 1;
                neighbours[starts[list] as usize] = neighbour;
            }
        }
        Self { entry, starts, neighbours }
    }

    #[inline]
    fn list(&self, list: usize) -> &[Block] {
        &self.neighbours[self.starts[list] as usize..self.starts[list + 1] as usize]
    }
}

impl Graph for EdgeList {
    #[inline]
    fn block_count(&self) -> usize {
        self.starts.len() / 2
    }

    #[inline]
    fn entry(&self) -> Block {
        self.entry
    }

    #[inline]
    fn successors(&self, block: Block) -> &[Block] {
        self.list(2 * block.index())
    }

    #[inline]
    fn predecessors(&self, block: Block) -> &[Block] {
        self.list(2 * block.index() + 1)
    }
}
