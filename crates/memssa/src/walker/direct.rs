//! The direct walk: up the chain of dominating states, searching the region that each phi merges.

use memopt_cfg::Graph;

use super::{Clobber, Query};
use crate::{Access, AccessKind, Context, Oracle};

#[derive(Debug, Default)]
pub(super) struct DirectWalk {
    /// By access, the last walk that visited it.
    stamps: Vec<u32>,
    stamp: u32,
    phis: Vec<Access>,
}

struct OutOfSteps;

impl DirectWalk {
    /// The query's answer or, once it has taken `limit` steps, the state from which to carry on.
    #[inline]
    pub fn run<G: Graph, O: Oracle>(
        &mut self,
        query: &mut Query<'_, '_, G, O>,
        start: Access,
        limit: u64,
    ) -> Result<Option<Clobber>, Access> {
        let ssa = query.cx.ssa;
        let mut state = start;
        // Most walks meet no phi, so the chain is stamped only when one is searched.
        let mut unstamped = start;
        while state != query.floor && state != Access::LIVE_ON_ENTRY {
            if query.steps >= limit {
                return Err(state);
            }
            query.steps += 1;
            if ssa.kind(state) == AccessKind::Phi {
                if unstamped == start {
                    self.begin(ssa.capacity());
                }
                let above = ssa.defining(state);
                while unstamped != above {
                    self.stamps[unstamped.index()] = self.stamp;
                    unstamped = ssa.defining(unstamped);
                }
                if let Some(def) = self.search_region(query, state, limit).map_err(|OutOfSteps| state)? {
                    return Ok(Some(Clobber { state, def }));
                }
            } else if query.is_clobbered_by(state) {
                return Ok(Some(Clobber { state, def: state }));
            }
            state = ssa.defining(state);
        }
        Ok(None)
    }

    fn begin(&mut self, capacity: usize) {
        if self.stamp == u32::MAX {
            self.stamps.clear();
            self.stamp = 0;
        }
        self.stamp += 1;
        if self.stamps.len() < capacity {
            self.stamps.resize(capacity, 0);
        }
    }

    /// A clobbering def between `phi` and the state that dominates it. What this walk has stamped is known not to
    /// clobber, and neither does anything between it and `phi`.
    fn search_region<G: Graph, O: Oracle>(
        &mut self,
        query: &mut Query<'_, '_, G, O>,
        phi: Access,
        limit: u64,
    ) -> Result<Option<Access>, OutOfSteps> {
        let Context { ssa, graph, dominators, .. } = *query.cx;
        let above = ssa.defining(phi);
        self.phis.clear();
        self.phis.push(phi);
        let mut next = 0;
        while let Some(&phi) = self.phis.get(next) {
            next += 1;
            for &from in graph.predecessors(ssa.block(phi)) {
                let mut state = if dominators.is_reachable(from) { ssa.exit_state(from) } else { above };
                loop {
                    if query.steps >= limit {
                        return Err(OutOfSteps);
                    }
                    query.steps += 1;
                    if state == above || std::mem::replace(&mut self.stamps[state.index()], self.stamp) == self.stamp {
                        break;
                    }
                    if ssa.kind(state) == AccessKind::Phi {
                        self.phis.push(state);
                        break;
                    }
                    if query.is_clobbered_by(state) {
                        return Ok(Some(state));
                    }
                    state = ssa.defining(state);
                }
            }
        }
        Ok(None)
    }
}
