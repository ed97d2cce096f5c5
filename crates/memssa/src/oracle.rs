//! What a host must say about aliasing.

use std::hash::Hash;

use memopt_cfg::{Block, Dominators};

use crate::{Access, Inst, MemorySsa};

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

    /// What `location`, as seen at the start of `block`, is called at the end of `predecessor`. That is the same
    /// location if its address is computed above `block`. None if it has no name there.
    ///
    /// Only [`Walker::clobber_through_phis`](crate::Walker::clobber_through_phis) asks.
    fn translate(&mut self, _location: &Self::Location, _block: Block, _predecessor: Block) -> Option<Self::Location> {
        None
    }

    /// The state of memory where the address of `location` is computed, above which `clobbers` cannot judge it.
    /// None if it means the same throughout the function.
    ///
    /// Only [`Walker::clobber_through_phis`](crate::Walker::clobber_through_phis) asks.
    fn floor(&mut self, _ssa: &MemorySsa, _location: &Self::Location) -> Option<Access> {
        None
    }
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
