//! States numbered in preorder of their dominator tree. The numbers hold until the next commit.

use std::ops::Range;

use memopt_cfg::{Block, Dominators, Graph};
use rustc_hash::FxHashMap;

use crate::{Access, AccessKind, MemorySsa};

#[derive(Debug, Default)]
pub(super) struct Ranks {
    by_access: Vec<u32>,
    /// By preorder index, the rank of the first state in that block or a later one.
    by_block: Vec<u32>,
    /// For the phis asked about so far, where `inputs` has theirs.
    phis: FxHashMap<Access, Range<usize>>,
    inputs: Vec<u32>,
}

impl Ranks {
    pub fn new(ssa: &MemorySsa, dominators: &Dominators) -> Self {
        let mut by_access = vec![0; ssa.capacity()];
        let mut by_block = Vec::with_capacity(dominators.preorder().len() + 1);
        let mut next = 1;
        for &block in dominators.preorder() {
            by_block.push(next);
            let defs = ssa.accesses(block).filter(|&access| ssa.kind(access) == AccessKind::Def);
            for state in ssa.phi(block).into_iter().chain(defs) {
                by_access[state.index()] = next;
                next += 1;
            }
        }
        by_block.push(next);
        Self { by_access, by_block, ..Self::default() }
    }

    #[inline]
    pub fn of(&self, state: Access) -> u32 {
        self.by_access[state.index()]
    }

    /// The ranks of the states in the blocks that `block` dominates.
    #[inline]
    pub fn below(&self, dominators: &Dominators, block: Block) -> Range<u32> {
        let subtree = dominators.subtree(block);
        self.by_block[subtree.start as usize]..self.by_block[subtree.end as usize]
    }

    /// The sorted ranks of the phi's inputs.
    pub fn inputs(&mut self, graph: &impl Graph, ssa: &MemorySsa, phi: Access, steps: &mut u64) -> &[u32] {
        let range = self.phis.entry(phi).or_insert_with(|| {
            let start = self.inputs.len();
            let predecessors = graph.predecessors(ssa.block(phi));
            *steps += predecessors.len() as u64;
            // An unreachable predecessor gives the state on entry, which lies outside every phi's region.
            self.inputs.extend(predecessors.iter().map(|&from| self.by_access[ssa.exit_state(from).index()]));
            self.inputs[start..].sort_unstable();
            start..self.inputs.len()
        });
        &self.inputs[range.clone()]
    }
}
