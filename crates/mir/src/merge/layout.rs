//! Turns jumps into fall-throughs by moving chains, which are runs of blocks that fall into each other.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Merger;
use crate::block::{BlockId, Exit};
use crate::frame;

/// A block, and one that it could fall into.
type Pair = (BlockId, BlockId);

impl Merger<'_, '_> {
    pub(super) fn join_chains(&mut self) {
        let layout: Vec<_> = self.function.layout().collect();
        // Up to the prologue, the layout decides how llc describes the frame.
        let prologue = frame::prologue_block(self.function);
        let movable = &layout[layout.iter().position(|&block| Some(block) == prologue).unwrap_or(0)..];

        let jumping = movable.iter().filter(|&&block| matches!(self.exit(block), Exit::Jumps(_)));
        let mut pairs: Vec<_> = jumping.flat_map(|&block| self.fall_throughs(block)).collect();
        let weight = |&(from, to): &Pair| self.facts[from.0].frequency * self.function[from].chance_of(to);
        pairs.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
        let (mut swaps, cuts) = self.swaps(&pairs, movable);
        swaps.append(&mut pairs);

        let chains: Vec<_> = movable.chunk_by(|&block, _| self.falls(block) && !cuts.contains(&block)).collect();
        let mut previous = self.function[movable[0]].previous;
        for chain in joined_order(&chains, &swaps) {
            self.function.link(previous, chains[chain].first().copied());
            previous = chains[chain].last().copied();
        }
        self.function.link(previous, None);
    }

    fn exit(&self, block: BlockId) -> Exit {
        self.function[block].exit(self.function.target, self.function[block].next)
    }

    fn falls(&self, block: BlockId) -> bool {
        matches!(self.exit(block), Exit::FallsThrough | Exit::Inverts(..))
    }

    /// The blocks that could follow this one with no jump between. Not aligned ones, whose padding would be executed.
    fn fall_throughs(&self, from: BlockId) -> impl Iterator<Item = Pair> {
        let block = &self.function[from];
        let by_inverting = block.branches.last().map(|branch| branch.target);
        let by_inverting =
            by_inverting.filter(|_| matches!(block.exit(self.function.target, by_inverting), Exit::Inverts(..)));
        block
            .otherwise
            .into_iter()
            .chain(by_inverting)
            .filter(|&to| !self.function[to].aligned)
            .map(move |to| (from, to))
    }

    /// Where a jump's target is fallen into by a cold block that could as well fall to its other successor, both can
    /// fall. Returns the pairs to try first, and the blocks to cut their chains after.
    fn swaps(&self, jumps: &[Pair], movable: &[BlockId]) -> (Vec<Pair>, FxHashSet<BlockId>) {
        let mut free: FxHashSet<_> =
            movable.windows(2).filter(|pair| !self.falls(pair[0])).map(|pair| pair[1]).collect();
        let mut served = FxHashSet::default();
        for (from, to) in jumps {
            if !served.contains(from) && free.remove(to) {
                served.insert(*from);
            }
        }
        let (mut swaps, mut cuts) = (Vec::new(), FxHashSet::default());
        for &(from, to) in jumps {
            let Some(rival) = self.function[to].previous.filter(|&rival| self.falls(rival)) else { continue };
            if served.contains(&from)
                || cuts.contains(&rival)
                || self.is_hot(self.facts[to.0].frequency + self.facts[rival.0].frequency)
            {
                continue;
            }
            if let Some(alternative) = self.fall_throughs(rival).find(|(_, other)| free.remove(other)) {
                served.insert(from);
                cuts.insert(rival);
                swaps.extend([alternative, (from, to), (rival, to)]);
            }
        }
        (swaps, cuts)
    }
}

/// The order of the chains after joining as many pairs as possible, earlier pairs first. The first chain stays first.
fn joined_order(chains: &[&[BlockId]], pairs: &[Pair]) -> Vec<usize> {
    let starting_at: FxHashMap<_, _> = chains.iter().zip(0..).skip(1).map(|(chain, index)| (chain[0], index)).collect();
    let ending_at: FxHashMap<_, _> =
        chains.iter().zip(0..).map(|(chain, index)| (chain[chain.len() - 1], index)).collect();
    // For the first and last chain of each joined run, the chain at its other end.
    let mut other_end: Vec<usize> = (0..chains.len()).collect();
    let (mut follower, mut has_leader) = (vec![None; chains.len()], vec![false; chains.len()]);
    for (&from, &to) in pairs.iter().filter_map(|(from, to)| ending_at.get(from).zip(starting_at.get(to))) {
        let (first, last): (usize, usize) = (other_end[from], other_end[to]);
        if follower[from].is_none() && !has_leader[to] && first != to {
            (follower[from], has_leader[to]) = (Some(to), true);
            (other_end[first], other_end[last]) = (last, first);
        }
    }
    let leaders = (0..chains.len()).filter(|&chain| !has_leader[chain]);
    leaders.flat_map(|leader| std::iter::successors(Some(leader), |&chain| follower[chain])).collect()
}
