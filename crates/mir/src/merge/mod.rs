//! Merges the identical tails of blocks that leave in the same way, until none is worth merging.
//!
//! One block, the host, is split before its tail, and the others jump there. That is sound because the same
//! instructions then run in the same order on every path, and the shared copy promises only what all copies did.
//! A round hashes each block's exit and as much of its tail as some other block shares.

mod candidates;
mod cleanup;
mod cost;
mod debug;
mod frequency;
mod layout;
mod liveness;
mod rewrite;

use std::collections::VecDeque;

use crate::Statistics;
use crate::block::{BlockId, Function};
use crate::frame;
use candidates::SharedTail;
use cost::Extent;

/// What merging keeps about each block.
#[derive(Clone, Default)]
struct Facts {
    /// The blocks that have branched or fallen to this one. Some may no longer do so.
    predecessors: Vec<BlockId>,
    reachable: bool,
    /// Executions per call of the function.
    frequency: f64,
    extent: Extent,
    queued: bool,
}

struct Merger<'f, 'a> {
    function: &'f mut Function<'a>,
    statistics: &'f mut Statistics,
    facts: Vec<Facts>,
    /// Blocks whose predecessors may share a tail.
    queue: VecDeque<BlockId>,
    last_block_number: u64,
}

pub fn run(function: &mut Function<'_>, statistics: &mut Statistics) {
    if frame::identify_instructions(function).is_none() {
        statistics.functions_skipped += 1;
        return;
    }
    let mut merger = Merger::new(function, statistics);
    while merger.round() {
        merger.update_indirect_jumps();
        merger.join_chains();
    }
}

impl<'f, 'a> Merger<'f, 'a> {
    fn new(function: &'f mut Function<'a>, statistics: &'f mut Statistics) -> Self {
        let mut facts = vec![Facts::default(); function.blocks.len()];
        for (block, frequency) in frequency::estimate(function) {
            facts[block.0] = Facts { reachable: true, frequency, ..Facts::default() };
        }
        for block in function.layout() {
            function[block].direct_targets().for_each(|target| facts[target.0].predecessors.push(block));
        }
        Self {
            last_block_number: function.blocks.iter().map(|block| block.number).max().unwrap_or(0),
            queue: VecDeque::new(),
            function,
            statistics,
            facts,
        }
    }

    /// Looks at every block once, and again wherever a merge gives it new predecessors. Says whether any merged.
    fn round(&mut self) -> bool {
        let merged_before = self.statistics.tails_merged;
        self.measure_layout();
        let blocks: Vec<_> = self.function.layout().collect();
        self.statistics.work += blocks.len();
        blocks.iter().for_each(|&block| self.enqueue(block));
        self.merge_among(blocks.into_iter().filter(|&block| self.function[block].otherwise.is_none()).collect());
        while let Some(block) = self.queue.pop_front() {
            self.facts[block.0].queued = false;
            let predecessors = self.predecessors(block);
            self.merge_among(predecessors);
        }
        self.statistics.tails_merged > merged_before
    }

    fn enqueue(&mut self, block: BlockId) {
        if !std::mem::replace(&mut self.facts[block.0].queued, true) {
            self.queue.push_back(block);
        }
    }

    /// The blocks that branch or fall to this one now.
    fn predecessors(&mut self, block: BlockId) -> Vec<BlockId> {
        let predecessors = &mut self.facts[block.0].predecessors;
        self.statistics.work += predecessors.len();
        predecessors.retain(|&from| self.function[from].direct_targets().any(|target| target == block));
        predecessors.sort_unstable();
        predecessors.dedup();
        predecessors.clone()
    }

    fn merge_among(&mut self, mut blocks: Vec<BlockId>) {
        blocks.retain(|&block| self.facts[block.0].reachable && self.function[block].replacement.is_none());
        if blocks.len() < 2 {
            return;
        }
        let mut emptied = Vec::new();
        for group in candidates::by_exit(self.function, &blocks) {
            // Each block of the group, then the block that its tail was split into, or nothing once that is merged.
            let mut copies: Vec<_> = group.iter().copied().map(Some).collect();
            for tail in candidates::shared_tails(self.function, &group, &mut self.statistics.work) {
                self.merge_tail(&tail, &mut copies, &mut emptied);
            }
        }
        // Only now, since bypassing a block changes the exits by which the others were grouped.
        self.bypass(emptied);
    }

    fn merge_tail(&mut self, tail: &SharedTail, copies: &mut [Option<BlockId>], emptied: &mut Vec<BlockId>) {
        let members: Vec<_> = tail.members.iter().filter_map(|&index| Some((index, copies[index]?))).collect();
        let present: Vec<_> = members.iter().map(|&(_, copy)| copy).collect();
        let Some(plan) = self.plan(tail, &present) else { return };
        let (host_index, host) = members[plan.host];
        let shared = self.split(host, tail);
        for guest in plan.guests {
            let (index, guest) = members[guest];
            self.redirect(guest, shared, tail);
            copies[index] = None;
            emptied.push(guest);
            self.statistics.tails_merged += 1;
        }
        copies[host_index] = Some(shared);
        liveness::recompute(self.function, shared);
        self.enqueue(shared);
    }
}
