//! Decides which copy of a tail stays, and which others are worth replacing with a jump to it.

use super::Merger;
use super::candidates::SharedTail;
use crate::block::{Block, BlockId, Exit};
use crate::target::Flow;

/// A path is hot if it runs at least this often per call of its function.
const HOT: f64 = 0.3;

/// Removing a whole block gives its predecessors a common successor, so that they may merge in turn. That is worth a
/// few bytes of longer branches.
const BLOCK_CREDIT: i64 = 8;

/// Every copy of a tail is a candidate to be replaced, but only this many are tried as the one that stays.
const HOSTS_TRIED: usize = 8;

/// Roughly where a block's instructions lie in the function, for telling short branches from long ones.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    start: u32,
    /// Where the branches begin.
    end: u32,
    /// How many instructions, annotations and branches aside.
    pub length: usize,
}

impl Extent {
    pub fn of_tail(self, tail: &SharedTail) -> Self {
        Self { start: self.end.saturating_sub(tail.size), end: self.end, length: tail.length }
    }

    pub fn shorten(&mut self, tail: &SharedTail) {
        self.end = self.of_tail(tail).start;
        self.length -= tail.length;
    }
}

/// Indices into the copies of a tail.
pub struct Plan {
    pub host: usize,
    pub guests: Vec<usize>,
}

#[derive(Clone, Copy, Default)]
struct Cost {
    bytes: i64,
    /// Unconditional jumps executed.
    jumps: f64,
}

/// Where a guest's tail would go.
#[derive(Clone, Copy)]
struct Destination {
    address: u32,
    /// The host, if it needs no splitting.
    block: Option<BlockId>,
    /// Jumps executed on leaving the host, per execution.
    jumps: f64,
}

impl Merger<'_, '_> {
    pub(super) fn measure_layout(&mut self) {
        let mut address = 0_u32;
        for id in self.function.layout() {
            let block = &self.function[id];
            let end = block.code().fold(address, |end, instruction| end.saturating_add(instruction.size));
            self.facts[id.0].extent = Extent { start: address, end, length: block.code().count() };
            let jumps = block.branches.len() + usize::from(block.otherwise.is_some_and(|to| Some(to) != block.next));
            address = end.saturating_add(4 * jumps as u32);
        }
    }

    /// Whether the block is nothing but the tail, and can be jumped to or removed as a whole.
    pub(super) fn is_all_tail(&self, block: BlockId, tail: &SharedTail) -> bool {
        self.facts[block.0].extent.length == tail.length && !self.function[block].pinned
    }

    pub(super) fn plan(&mut self, tail: &SharedTail, copies: &[BlockId]) -> Option<Plan> {
        if copies.len() < 2 {
            return None;
        }
        let mut hosts: Vec<_> = (0..copies.len()).collect();
        // A copy that leaves without a jump can take guests at no cost, and a hot one should not have to move.
        let rank = |&index: &usize| (self.exit_cost(copies[index]).jumps > 0.0, -self.facts[copies[index].0].frequency);
        hosts.sort_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal));
        hosts.truncate(HOSTS_TRIED);
        self.statistics.work += hosts.len() * copies.len();

        let mut best: Option<(i64, Plan)> = None;
        for host in hosts {
            let destination = Destination {
                address: self.facts[copies[host].0].extent.of_tail(tail).start,
                block: Some(copies[host]).filter(|&block| self.is_all_tail(block, tail)),
                jumps: self.exit_cost(copies[host]).jumps,
            };
            let (mut total, mut guests) = (0, Vec::new());
            for guest in (0..copies.len()).filter(|&guest| guest != host) {
                let change = self.change(copies[guest], tail, destination);
                let credit = if self.is_all_tail(copies[guest], tail) { BLOCK_CREDIT } else { 0 };
                if change.bytes - credit < 0 && !self.is_hot(change.jumps) {
                    total += change.bytes - credit;
                    guests.push(guest);
                }
            }
            if !guests.is_empty() && best.as_ref().is_none_or(|&(best, _)| total < best) {
                best = Some((total, Plan { host, guests }));
            }
        }
        best.map(|(_, plan)| plan)
    }

    /// Whether something that happens this often per call must not be slowed down.
    pub(super) fn is_hot(&self, frequency: f64) -> bool {
        frequency >= HOT && !self.function.optimize_for_size && !self.function.cold
    }

    /// What it adds to the function to send a guest to the destination: bytes, and jumps per call.
    fn change(&self, guest: BlockId, tail: &SharedTail, destination: Destination) -> Cost {
        let (block, facts) = (&self.function[guest], &self.facts[guest.0]);
        let exit = self.exit_cost(guest);
        let mut change = Cost {
            bytes: -exit.bytes - i64::from(tail.size),
            jumps: facts.frequency * (destination.jumps - exit.jumps),
        };
        let falls_into_destination = block.next.is_some() && block.next == destination.block;
        if !self.is_all_tail(guest, tail) {
            if !falls_into_destination {
                change.bytes += self.branch_size(Flow::Jump, facts.extent.of_tail(tail).start, destination.address);
                change.jumps += facts.frequency;
            }
            return change;
        }
        for &from in facts.predecessors.iter().filter(|&&from| Some(from) != block.previous) {
            let end = self.facts[from.0].extent.end;
            if self.function[from].direct_targets().any(|target| target == guest) {
                change.bytes += self.branch_size(Flow::Branch, end, destination.address);
                change.bytes -= self.branch_size(Flow::Branch, end, facts.extent.start);
            }
        }
        if let Some(previous) = block.previous {
            // The block before gets a new neighbour, and reaches the tail by falling only if that is the host.
            let neighbour = &self.function[previous];
            let leads_to_guest = neighbour.direct_targets().any(|target| target == guest);
            let next = if falls_into_destination && leads_to_guest { Some(guest) } else { block.next };
            let address = |to: BlockId| if to == guest { destination.address } else { self.facts[to.0].extent.start };
            let (before, after) = (self.exit_cost(previous), self.exit_cost_with(previous, next, address));
            change.bytes += after.bytes - before.bytes;
            change.jumps += self.facts[previous.0].frequency * (after.jumps - before.jumps);
        }
        change
    }

    /// The bytes of a block's branches, and the jumps it executes each time it runs.
    fn exit_cost(&self, block: BlockId) -> Cost {
        self.exit_cost_with(block, self.function[block].next, |target| self.facts[target.0].extent.start)
    }

    fn exit_cost_with(&self, id: BlockId, next: Option<BlockId>, address: impl Fn(BlockId) -> u32) -> Cost {
        let block: &Block<'_> = &self.function[id];
        let size = |flow, target| self.branch_size(flow, self.facts[id.0].extent.end, address(target));
        let branches = block.branches.iter().map(|branch| size(Flow::Branch, branch.target)).sum();
        match block.exit(self.function.target, next) {
            Exit::Stops | Exit::FallsThrough => Cost { bytes: branches, jumps: 0.0 },
            Exit::Inverts(_, target) => {
                let replaced = next.map_or(0, |next| size(Flow::Branch, next));
                Cost { bytes: branches - replaced + size(Flow::Branch, target), jumps: 0.0 }
            }
            Exit::Jumps(target) => Cost { bytes: branches + size(Flow::Jump, target), jumps: block.chance_of(target) },
        }
    }

    fn branch_size(&self, flow: Flow, from: u32, to: u32) -> i64 {
        (self.function.target.branch_size)(flow, from.abs_diff(to)).into()
    }
}
