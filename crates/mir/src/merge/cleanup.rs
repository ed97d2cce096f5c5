//! Removes the empty blocks and pointless branches that merging leaves.

use rustc_hash::FxHashMap;

use super::{Merger, debug};
use crate::block::{BlockId, Edge};

impl Merger<'_, '_> {
    /// Sends the predecessors of each block that only passes control on straight to where it leads.
    pub(super) fn bypass(&mut self, mut candidates: Vec<BlockId>) {
        while let Some(id) = candidates.pop() {
            let block = &self.function[id];
            let is_empty = self.facts[id.0].extent.length == 0 && block.branches.is_empty() && !block.pinned;
            let Some(target) = block.otherwise.filter(|&target| is_empty && target != id) else { continue };

            let block = &mut self.function[id];
            let forgotten: Vec<_> = block.instructions.iter().filter_map(debug::forget_variable).collect();
            (block.otherwise, block.replacement) = (None, Some(target));
            let (previous, next) = (block.previous, block.next);
            self.function[target].instructions.splice(..0, forgotten);
            self.function.link(previous, next);

            for predecessor in self.predecessors(id) {
                self.follow_replacements(predecessor);
                self.facts[target.0].predecessors.push(predecessor);
                candidates.push(predecessor);
            }
            self.enqueue(target);
        }
    }

    /// Updates the successors of jumps through tables. Doing this once a round keeps a large switch linear.
    pub(super) fn update_indirect_jumps(&mut self) {
        for block in self.function.layout().collect::<Vec<_>>() {
            if self.function[block].otherwise.is_none() {
                self.follow_replacements(block);
            }
        }
    }

    fn follow_replacements(&mut self, id: BlockId) {
        let mut block = std::mem::take(&mut self.function[id]);
        block.otherwise = block.otherwise.map(|target| self.function.resolve(target));
        for branch in &mut block.branches {
            branch.target = self.function.resolve(branch.target);
        }
        while block.branches.pop_if(|last| Some(last.target) == block.otherwise).is_some() {}

        let mut indices = FxHashMap::default();
        for Edge { target, probability } in std::mem::take(&mut block.successors) {
            let target = self.function.resolve(target);
            let index = *indices.entry(target).or_insert(block.successors.len());
            match block.successors.get_mut(index) {
                Some(edge) => edge.probability = edge.probability.saturating_add(probability),
                None => block.successors.push(Edge { target, probability }),
            }
        }
        self.function[id] = block;
    }
}
