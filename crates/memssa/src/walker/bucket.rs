//! Buckets. Each is the SSA form that memory would have if its members were the only defs.

use std::ops::Range;

use memopt_cfg::{Dominators, Frontiers};

use super::ranks::Ranks;
use crate::{Access, AccessKind, Inst, MemorySsa};

/// Stands for the state on entry, which is above every entry of a bucket.
pub(super) const TOP: u32 = u32::MAX;

/// A member def, or a phi in the members' iterated frontier.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub state: Access,
    pub rank: u32,
    /// A member in the phi's region. A def is its own witness.
    pub witness: Access,
    /// The nearest entry of the bucket that strictly dominates this one, or one above it with only dead ones between.
    pub parent: u32,
    /// The last query that visited this entry.
    pub stamp: u32,
    /// Set on a phi once all members in its region are known to be removed.
    pub is_empty: bool,
}

impl Entry {
    #[inline]
    pub fn is_def(&self) -> bool {
        self.witness == self.state
    }
}

/// From rank `start` up to the next run's, `entry` is the nearest dominating entry.
#[derive(Clone, Copy, Debug)]
pub(super) struct Run {
    pub start: u32,
    pub entry: u32,
}

/// Where [`Buckets`] has one bucket's runs. The first starts at rank zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Bucket {
    start: u32,
    end: u32,
}

/// The storage of all buckets.
#[derive(Debug, Default)]
pub(super) struct Buckets {
    pub entries: Vec<Entry>,
    runs: Vec<Run>,
    /// Scratch: the members, sorted by rank.
    defs: Vec<(u32, Access)>,
    /// Scratch: the phis, each with its rank and its witness.
    phis: Vec<(u32, Access, Access)>,
}

impl Buckets {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.runs.clear();
    }

    pub fn add(
        &mut self,
        members: &[Inst],
        ssa: &MemorySsa,
        dominators: &Dominators,
        frontiers: &mut Frontiers,
        ranks: &Ranks,
    ) -> Bucket {
        let Self { entries, defs, phis, .. } = self;
        defs.clear();
        let accesses = members.iter().filter_map(|&inst| ssa.access(inst));
        defs.extend(accesses.filter(|&def| ssa.kind(def) == AccessKind::Def).map(|def| (ranks.of(def), def)));
        defs.sort_unstable_by_key(|&(rank, _)| rank);
        defs.dedup();

        let first = entries.len();
        let entry =
            |state, witness| Entry { state, rank: ranks.of(state), witness, parent: TOP, stamp: 0, is_empty: false };
        phis.clear();
        let blocks = defs.chunk_by(|a, b| ssa.block(a.1) == ssa.block(b.1)).map(|run| ssa.block(run[0].1));
        frontiers.iterated(dominators, blocks, |join, origin| {
            let phi = ssa.phi(join).expect("the frontier of a def has phis");
            let from = ranks.below(dominators, origin).start;
            phis.push((ranks.of(phi), phi, defs[defs.partition_point(|&(rank, _)| rank < from)].1));
        });
        phis.sort_unstable_by_key(|&(rank, ..)| rank);
        entries.reserve(defs.len() + phis.len());
        let mut members = defs.iter().peekable();
        for &(rank, phi, witness) in &*phis {
            while let Some(&(_, def)) = members.next_if(|member| member.0 < rank) {
                entries.push(entry(def, def));
            }
            entries.push(entry(phi, witness));
        }
        entries.extend(members.map(|&(_, def)| entry(def, def)));
        self.link(first..self.entries.len(), |state| ranks.below(dominators, ssa.block(state)).end)
    }

    /// Gives these entries their parents and runs. A state dominates the ranks from its own up to `end_of` it.
    fn link(&mut self, entries: Range<usize>, end_of: impl Fn(Access) -> u32) -> Bucket {
        let first = self.runs.len();
        self.runs.push(Run { start: 0, entry: TOP });
        let mut open = TOP;
        for index in entries.start..=entries.end {
            let start = self.entries.get(index).map_or(u32::MAX, |entry| entry.rank);
            while let Some(closed) = self.entries.get(open as usize).filter(|entry| end_of(entry.state) <= start) {
                open = closed.parent;
                self.start_run(end_of(closed.state), open);
            }
            if let Some(entry) = self.entries.get_mut(index) {
                entry.parent = std::mem::replace(&mut open, index as u32);
                self.start_run(start, open);
            }
        }
        Bucket { start: first as u32, end: self.runs.len() as u32 }
    }

    fn start_run(&mut self, start: u32, entry: u32) {
        self.runs.pop_if(|last| last.start == start);
        self.runs.push(Run { start, entry });
    }

    /// The nearest entry that dominates the state of this rank, and the next rank for which that differs.
    #[inline]
    pub fn nearest(&self, bucket: Bucket, rank: u32) -> (u32, u32) {
        let runs = &self.runs[bucket.start as usize..bucket.end as usize];
        let after = runs.partition_point(|run| run.start <= rank);
        (runs[after - 1].entry, runs.get(after).map_or(u32::MAX, |run| run.start))
    }

    /// The nearest of `entry` and its ancestors that may still stand for a def. Halves the path it takes.
    #[inline]
    pub fn alive(&mut self, ssa: &MemorySsa, mut entry: u32, steps: &mut u64) -> u32 {
        let parent_if_dead = |entries: &[Entry], entry: u32| {
            let entry = entries.get(entry as usize)?;
            (entry.is_empty || ssa.node(entry.state).is_removed()).then_some(entry.parent)
        };
        while let Some(parent) = parent_if_dead(&self.entries, entry) {
            *steps += 1;
            let above = parent_if_dead(&self.entries, parent).unwrap_or(parent);
            self.entries[entry as usize].parent = above;
            entry = above;
        }
        entry
    }
}
