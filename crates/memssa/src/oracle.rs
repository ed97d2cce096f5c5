//! What a host must say about aliasing.

use std::hash::Hash;

use memopt_cfg::Dominators;

use crate::{Inst, MemorySsa};

/// The host's alias analysis. Only [`clobbers`](Self::clobbers) is required.
pub trait Oracle {
    /// A piece of memory that a query asks about.
    type Location;
    /// The name of a bucket of defs, such as "stores to bytes 0 to 7 of this object" or "unknown calls".
    type Key: Copy + Eq + Hash;

    /// Whether the def `inst` may write `location`. Asked only about defs on paths from a query's floor to its start.
    fn clobbers(&mut self, inst: Inst, location: &Self::Location) -> bool;

    /// Appends keys to `out`, and returns whether every def that may clobber `location` is a member of one of those
    /// buckets. Buckets may overlap and may have other members too, each of which can cost a query one step.
    /// Without keys, a query visits every def up to its answer.
    fn keys(&mut self, _location: &Self::Location, _out: &mut Vec<Self::Key>) -> bool {
        false
    }

    /// Appends the members of a bucket to `out`. Duplicates and instructions that are not defs are ignored.
    fn members(&mut self, _key: Self::Key, _out: &mut Vec<Inst>) {}
}

/// Everything a query reads.
pub struct Context<'a, G, O> {
    /// The control-flow graph as of the last commit.
    pub graph: &'a G,
    /// Its dominators.
    pub dominators: &'a Dominators,
    /// The function's MemorySSA, with no edits pending.
    pub ssa: &'a MemorySsa,
    /// The host's alias analysis.
    pub oracle: &'a mut O,
}
