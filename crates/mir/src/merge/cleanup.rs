//! Removes the empty blocks, pointless branches and avoidable jumps that merging leaves.

use rustc_hash::FxHashMap;

use super::{Merger, debug};
use crate::block::{BlockId, Edge, Exit};
use crate::frame;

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

    /// A chain is a run of blocks that fall into each other. Where one ends by jumping to the start of another, this
    /// moves them together.
    pub(super) fn join_chains(&mut self) {
        let function = &*self.function;
        let exit = |block: BlockId| function[block].exit(function.target, function[block].next);
        // Up to the prologue, the layout decides how llc describes the frame.
        let prologue = frame::prologue_block(function);
        let layout: Vec<_> = function.layout().collect();
        let chains: Vec<_> = layout.chunk_by(|&block, _| matches!(exit(block), Exit::FallsThrough | Exit::Inverts(..))).collect();
        let last_fixed = chains.iter().position(|chain| prologue.is_some_and(|it| chain.contains(&it))).unwrap_or(0);
        let starting_at: FxHashMap<_, _> = chains.iter().zip(0..).map(|(chain, index)| (chain[0], index)).collect();

        let mut jumps = Vec::new();
        for (from, chain) in chains.iter().enumerate().skip(last_fixed) {
            let last = chain[chain.len() - 1];
            let block = &function[last];
            let by_inverting = block.branches.first().map(|branch| branch.target);
            let by_inverting = by_inverting.filter(|_| matches!(block.exit(function.target, by_inverting), Exit::Inverts(..)));
            for target in block.otherwise.into_iter().chain(by_inverting) {
                // Falling into an aligned block would execute its padding.
                let to = starting_at.get(&target).filter(|&&to| to > last_fixed && !function[target].aligned);
                jumps.extend(to.map(|&to| (self.facts[last.0].frequency * block.chance_of(target), from, to)));
            }
        }
        jumps.sort_by(|a, b| b.0.total_cmp(&a.0));

        // For the first and last chain of each joined run, the chain at its other end.
        let mut other_end: Vec<_> = (0..chains.len()).collect();
        let (mut follower, mut has_leader) = (vec![None; chains.len()], vec![false; chains.len()]);
        for (_, from, to) in jumps {
            let (first, last) = (other_end[from], other_end[to]);
            if follower[from].is_none() && !has_leader[to] && first != to {
                (follower[from], has_leader[to]) = (Some(to), true);
                (other_end[first], other_end[last]) = (last, first);
            }
        }
        let leaders = (0..chains.len()).filter(|&chain| !has_leader[chain]);
        let mut previous = None;
        for chain in leaders.flat_map(|leader| std::iter::successors(Some(leader), |&chain| follower[chain])) {
            self.function.link(previous, chains[chain].first().copied());
            previous = chains[chain].last().copied();
        }
        self.function.link(previous, None);
    }
}
