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
        let (ssa, floor) = (query.cx.ssa, query.floor);
        let mut state = start;
        // Most walks meet no phi, so the chain is stamped only when one is searched.
        let mut unstamped = start;
        while state != floor && state != Access::LIVE_ON_ENTRY {
            if query.steps >= limit {
                return Err(state);
            }
            query.steps += 1;
            let node = ssa.node(state);
            let above = ssa.surviving(node.defining.get());
            if node.kind() == AccessKind::Phi {
                if unstamped == start {
                    self.begin(ssa.capacity());
                }
                while unstamped != above {
                    self.stamps[unstamped.index()] = self.stamp;
                    unstamped = ssa.defining(unstamped);
                }
                if let Some(def) = self.search_region(query, state, limit).map_err(|OutOfSteps| state)? {
                    return Ok(Some(Clobber { state, def }));
                }
            } else if query.cx.oracle.clobbers(node.inst, query.location) {
                return Ok(Some(Clobber { state, def: state }));
            }
            state = above;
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
        let Context { ssa, graph, dominators, ref mut oracle } = *query.cx;
        let (above, location) = (ssa.defining(phi), query.location);
        // This loop is the hottest of any query, so what it reads is kept in locals.
        let (stamps, stamp, phis) = (&mut self.stamps[..], self.stamp, &mut self.phis);
        let mut steps = query.steps;
        phis.clear();
        let (mut phi, mut next) = (phi, 0);
        let found = 'search: loop {
            for &from in graph.predecessors(ssa.block(phi)) {
                let mut state = if dominators.is_reachable(from) { ssa.exit_state(from) } else { above };
                loop {
                    if steps >= limit {
                        break 'search Err(OutOfSteps);
                    }
                    steps += 1;
                    if state == above || std::mem::replace(&mut stamps[state.index()], stamp) == stamp {
                        break;
                    }
                    let node = ssa.node(state);
                    if node.kind() == AccessKind::Phi {
                        phis.push(state);
                        break;
                    }
                    if oracle.clobbers(node.inst, location) {
                        break 'search Ok(Some(state));
                    }
                    state = ssa.surviving(node.defining.get());
                }
            }
            let Some(&inner) = phis.get(next) else { break Ok(None) };
            (phi, next) = (inner, next + 1);
        };
        query.steps = steps;
        found
    }
}
