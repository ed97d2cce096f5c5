//! Clobber queries: a short direct walk, then an index. Both give the same answers.

mod bucket;
mod direct;
mod index;
mod ranks;

use std::hash::Hash;

use memopt_cfg::Graph;

use self::direct::DirectWalk;
use self::index::Index;
use crate::{Access, AccessKind, Context, Inst, Oracle};

/// Most queries end within this many steps, and a function that has only such queries never builds an index.
const DIRECT_STEPS: usize = 100;

/// Answers clobber queries. It borrows nothing, and may be kept across edits and from one function to the next.
#[derive(Debug)]
pub struct Walker<Key> {
    direct: DirectWalk,
    index: Index<Key>,
    keys: Vec<Key>,
    direct_steps: u64,
    steps: u64,
    witness: Option<Inst>,
}

impl<Key> Default for Walker<Key> {
    fn default() -> Self {
        Self::with_direct_steps(DIRECT_STEPS)
    }
}

/// A def that clobbers, and the state it makes the answer: itself or a phi.
#[derive(Clone, Copy, Debug)]
struct Clobber {
    state: Access,
    def: Access,
}

/// One query, and the work done for it.
struct Query<'a, 'cx, G, O: Oracle> {
    cx: &'a mut Context<'cx, G, O>,
    location: &'a O::Location,
    floor: Access,
    steps: u64,
}

impl<G, O: Oracle> Query<'_, '_, G, O> {
    #[inline]
    fn is_clobbered_by(&mut self, def: Access) -> bool {
        self.cx.oracle.clobbers(self.cx.ssa.node(def).inst, self.location)
    }
}

impl<Key> Walker<Key> {
    /// A walker that turns to its index after this many steps of a query. The answers do not depend on it.
    pub fn with_direct_steps(steps: usize) -> Self {
        Self {
            direct: DirectWalk::default(),
            index: Index::default(),
            keys: Vec::new(),
            direct_steps: steps as u64,
            steps: 0,
            witness: None,
        }
    }

    /// Changes the number of steps after which a query turns to the index.
    pub fn set_direct_steps(&mut self, steps: usize) {
        self.direct_steps = steps as u64;
    }

    /// If the last answer was a phi, a def that made it so. If it was a def, that def.
    pub fn witness(&self) -> Option<Inst> {
        self.witness
    }

    /// Forgets all buckets. Call it when the oracle's keys or members change. Edits to the graph need no reset.
    pub fn reset(&mut self) {
        self.index.forget_buckets();
    }

    /// The work done so far, in accesses and edges visited. Building the index counts for as many as take as long.
    pub fn steps(&self) -> u64 {
        self.steps
    }
}

impl<Key: Copy + Eq + Hash> Walker<Key> {
    /// The nearest state, from `start` up to but without `floor`, at which `location` may have changed.
    ///
    /// That is a def that clobbers it, or a phi such that a def on some path from its block's immediate dominator to
    /// it clobbers. `start` and `floor` are states (not uses), and `floor` dominates `start`.
    pub fn clobber<G: Graph, O: Oracle<Key = Key>>(
        &mut self,
        cx: &mut Context<'_, G, O>,
        start: Access,
        location: &O::Location,
        floor: Access,
    ) -> Option<Access> {
        let ssa = cx.ssa;
        let start = ssa.surviving(start);
        let floor = ssa.surviving(floor);
        debug_assert!(ssa.kind(start) != AccessKind::Use && ssa.kind(floor) != AccessKind::Use, "a use is no state");
        debug_assert!(ssa.dominates(cx.dominators, floor, start), "the floor must dominate the start");
        let mut query = Query { cx, location, floor, steps: 0 };
        let found = self.direct.run(&mut query, start, self.direct_steps).unwrap_or_else(|reached| {
            self.keys.clear();
            if query.cx.oracle.keys(location, &mut self.keys) {
                self.index.search(&mut query, reached, &self.keys)
            } else {
                self.direct.run(&mut query, reached, u64::MAX).expect("a walk with no limit finishes")
            }
        });
        self.steps += query.steps;
        self.witness = found.map(|found| ssa.node(found.def).inst);
        found.map(|found| found.state)
    }

    /// Like [`clobber`](Self::clobber), in constant time. Where that would turn to the index, the answer is the state
    /// that the walk has reached, which need not clobber, and there is no witness.
    pub fn clobber_nearby<G: Graph, O: Oracle<Key = Key>>(
        &mut self,
        cx: &mut Context<'_, G, O>,
        start: Access,
        location: &O::Location,
        floor: Access,
    ) -> Option<Access> {
        let ssa = cx.ssa;
        let mut query = Query { cx, location, floor: ssa.surviving(floor), steps: 0 };
        let walked = self.direct.run(&mut query, ssa.surviving(start), self.direct_steps);
        self.steps += query.steps;
        self.witness = walked.ok().flatten().map(|found| ssa.node(found.def).inst);
        walked.map_or_else(Some, |found| found.map(|found| found.state))
    }
}
