//! Clobber queries by bisection.
//!
//! Iterated frontiers distribute over union, so the answer for a location is the nearest entry, among all its buckets,
//! that the oracle confirms. A phi is confirmed by its witness or, failing that, by another member in its region.

use std::collections::BinaryHeap;
use std::hash::Hash;
use std::ops::Range;

use memopt_cfg::{Frontiers, Graph};
use rustc_hash::FxHashMap;

use super::bucket::{Bucket, Buckets, TOP};
use super::ranks::Ranks;
use super::{Clobber, Query};
use crate::{Access, Inst, Oracle};

/// Many buckets with long frontiers would take quadratic memory. All are dropped once they have this many entries,
/// plus [`ENTRIES_PER_ACCESS`] for each access.
const MIN_ENTRY_BUDGET: usize = 1 << 21;
const ENTRIES_PER_ACCESS: usize = 16;
/// Placing a phi in a bucket, or finding its inputs, takes about as long as this many steps of a walk, and keeps memory.
const STEPS_PER_PHI: u64 = 8;
/// The same for listing and sorting one member.
const STEPS_PER_MEMBER: u64 = 2;

#[derive(Debug)]
pub(super) struct Index<Key> {
    /// The graph that everything below describes. No graph has epoch zero.
    epoch: u64,
    ranks: Ranks,
    frontiers: Frontiers,
    by_key: FxHashMap<Key, Bucket>,
    buckets: Buckets,
    /// For the phi entries searched so far, where `inputs` has the entries that flow into them.
    phis: FxHashMap<u32, Range<usize>>,
    inputs: Vec<u32>,
    stamp: u32,
    members: Vec<Inst>,
    /// Each bucket's next entry to try, by rank.
    candidates: BinaryHeap<Candidate>,
    frames: Vec<Frame>,
}

/// An entry of a bucket that may be a query's answer. The nearest has the highest rank.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    rank: u32,
    entry: u32,
    bucket: Bucket,
}

/// The search of one phi entry's region: from each input in turn, up to the phi's dominator.
#[derive(Debug)]
struct Frame {
    phi: u32,
    /// The rank of the state that dominates the phi.
    above: u32,
    /// The inputs still in use. Those before `current` are yet to be searched.
    inputs: Range<usize>,
    current: usize,
    cursor: u32,
}

impl<Key> Default for Index<Key> {
    fn default() -> Self {
        Self {
            epoch: 0,
            ranks: Ranks::default(),
            frontiers: Frontiers::default(),
            by_key: FxHashMap::default(),
            buckets: Buckets::default(),
            phis: FxHashMap::default(),
            inputs: Vec::new(),
            stamp: 0,
            members: Vec::new(),
            candidates: BinaryHeap::new(),
            frames: Vec::new(),
        }
    }
}

impl<Key> Index<Key> {
    pub fn forget_buckets(&mut self) {
        // Clearing a table costs its capacity, which one large function would make every later one pay.
        self.by_key = FxHashMap::default();
        self.phis = FxHashMap::default();
        self.buckets.clear();
        self.inputs.clear();
        self.stamp = 0;
    }
}

impl<Key: Copy + Eq + Hash> Index<Key> {
    pub fn search<G: Graph, O: Oracle<Key = Key>>(
        &mut self,
        query: &mut Query<'_, '_, G, O>,
        start: Access,
        keys: &[Key],
    ) -> Option<Clobber> {
        if keys.is_empty() {
            return None;
        }
        self.prepare(query);
        let floor = self.ranks.of(query.floor);
        self.candidates.clear();
        for &key in keys {
            let bucket = self.bucket(query, key);
            let (nearest, _) = self.buckets.nearest(bucket, self.ranks.of(start));
            self.propose(query, nearest, bucket, floor);
        }
        while let Some(Candidate { entry, bucket, .. }) = self.candidates.pop() {
            if !self.first_visit(entry) {
                continue;
            }
            let found = self.confirm_witness(query, entry).or_else(|| self.search_region(query, entry, bucket));
            let entry = self.buckets.entries[entry as usize];
            if let Some(def) = found {
                return Some(Clobber { state: entry.state, def });
            }
            self.propose(query, entry.parent, bucket, floor);
        }
        None
    }

    fn prepare<G: Graph, O: Oracle>(&mut self, query: &mut Query<'_, '_, G, O>) {
        let cx = &*query.cx;
        if self.epoch != cx.ssa.epoch {
            self.epoch = cx.ssa.epoch;
            self.ranks = Ranks::new(cx.ssa, cx.dominators);
            self.frontiers = Frontiers::new(cx.graph, cx.dominators);
            query.steps += (cx.ssa.capacity() + cx.graph.block_count()) as u64;
            self.forget_buckets();
        }
        let budget = MIN_ENTRY_BUDGET + ENTRIES_PER_ACCESS * cx.ssa.capacity();
        if self.stamp == u32::MAX || self.buckets.entries.len() > budget {
            self.forget_buckets();
        }
        self.stamp += 1;
    }

    fn bucket<G, O: Oracle<Key = Key>>(&mut self, query: &mut Query<'_, '_, G, O>, key: Key) -> Bucket {
        *self.by_key.entry(key).or_insert_with(|| {
            let before = self.buckets.entries.len();
            self.members.clear();
            query.cx.oracle.members(key, &mut self.members);
            let bucket =
                self.buckets.add(&self.members, query.cx.ssa, query.cx.dominators, &mut self.frontiers, &self.ranks);
            let phis = self.buckets.entries[before..].iter().filter(|entry| !entry.is_def()).count();
            query.steps += STEPS_PER_MEMBER * self.members.len() as u64 + STEPS_PER_PHI * phis as u64;
            bucket
        })
    }

    fn propose<G, O: Oracle>(&mut self, query: &mut Query<'_, '_, G, O>, entry: u32, bucket: Bucket, floor: u32) {
        query.steps += 1;
        let entry = self.buckets.alive(query.cx.ssa, entry, &mut query.steps);
        if let Some(found) = self.buckets.entries.get(entry as usize).filter(|found| found.rank > floor) {
            self.candidates.push(Candidate { rank: found.rank, entry, bucket });
        }
    }

    fn first_visit(&mut self, entry: u32) -> bool {
        std::mem::replace(&mut self.buckets.entries[entry as usize].stamp, self.stamp) != self.stamp
    }

    fn confirm_witness<G, O: Oracle>(&self, query: &mut Query<'_, '_, G, O>, entry: u32) -> Option<Access> {
        let witness = self.buckets.entries[entry as usize].witness;
        (!query.cx.ssa.node(witness).is_removed() && query.is_clobbered_by(witness)).then_some(witness)
    }

    /// A member that clobbers in the region of `entry`, if that is a phi.
    ///
    /// Inputs that lead only to removed members are dropped on the way, so no later query pays for them.
    fn search_region<G: Graph, O: Oracle>(
        &mut self,
        query: &mut Query<'_, '_, G, O>,
        entry: u32,
        bucket: Bucket,
    ) -> Option<Access> {
        self.frames.clear();
        self.open(query, entry, bucket);
        while let Some(frame) = self.frames.last_mut() {
            query.steps += 1;
            let mut in_region = |entry| {
                let entry = self.buckets.alive(query.cx.ssa, entry, &mut query.steps);
                let rank = self.buckets.entries.get(entry as usize)?.rank;
                (rank > frame.above && entry != frame.phi).then_some(entry)
            };
            if let Some(entry) = in_region(frame.cursor) {
                let parent = self.buckets.entries[entry as usize].parent;
                let is_new = self.buckets.entries[entry as usize].stamp != self.stamp;
                frame.cursor = if is_new { parent } else { TOP };
                if self.first_visit(entry) {
                    if let Some(def) = self.confirm_witness(query, entry) {
                        self.frames.iter().for_each(|frame| self.buckets.entries[frame.phi as usize].witness = def);
                        return Some(def);
                    }
                    self.open(query, entry, bucket);
                }
                continue;
            }
            if frame.current < frame.inputs.end && in_region(self.inputs[frame.current]).is_none() {
                frame.inputs.end -= 1;
                self.inputs.swap(frame.current, frame.inputs.end);
                self.phis.insert(frame.phi, frame.inputs.clone());
            }
            if frame.current > frame.inputs.start {
                frame.current -= 1;
                frame.cursor = self.inputs[frame.current];
            } else {
                self.buckets.entries[frame.phi as usize].is_empty = frame.inputs.is_empty();
                self.frames.pop();
            }
        }
        None
    }

    /// Starts the search of an entry's region. A def has none.
    fn open<G: Graph, O: Oracle>(&mut self, query: &mut Query<'_, '_, G, O>, phi: u32, bucket: Bucket) {
        let ssa = query.cx.ssa;
        let entry = self.buckets.entries[phi as usize];
        if entry.is_def() {
            return;
        }
        let inputs = self.phis.entry(phi).or_insert_with(|| {
            let start = self.inputs.len();
            query.steps += STEPS_PER_PHI;
            // One step for each run of the bucket, not for each predecessor: a small bucket pays little at a wide phi.
            let mut rest = self.ranks.inputs(query.cx.graph, ssa, entry.state, &mut query.steps);
            while let Some(&rank) = rest.first() {
                query.steps += 1;
                let (input, end) = self.buckets.nearest(bucket, rank);
                self.inputs.push(input);
                rest = &rest[rest.partition_point(|&rank| rank < end)..];
            }
            start..self.inputs.len()
        });
        let above = self.ranks.of(ssa.defining(entry.state));
        self.frames.push(Frame { phi, above, inputs: inputs.clone(), current: inputs.end, cursor: TOP });
    }
}
