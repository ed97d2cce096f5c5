//! Clobber queries that rename the location on passing a phi.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::hash::Hash;

use memopt_cfg::Graph;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Access, AccessKind, Context, Oracle, Walker};

impl<Key: Copy + Eq + Hash> Walker<Key> {
    /// A state that dominates `start`, or is `start`, such that nothing writes `location` between the two.
    ///
    /// It searches as [`clobber`](Self::clobber) does, down from each location's [`Oracle::floor`]. On ending at a
    /// phi, as an answer or as the floor, it [translates](Oracle::translate) the location into each predecessor. If
    /// no path back to the phi's dominator then has a clobber, it carries on from there with every name that the
    /// location has taken. It stops at a phi where a cycle keeps renaming the location, or where names that are
    /// already several would multiply again, which could take exponential time.
    pub fn clobber_through_phis<G: Graph, O: Oracle<Key = Key, Location: Clone + Eq + Hash>>(
        &mut self,
        cx: &mut Context<'_, G, O>,
        start: Access,
        location: &O::Location,
    ) -> Access {
        let mut state = cx.ssa.surviving(start);
        let mut names = Cow::Borrowed(std::slice::from_ref(location));
        loop {
            let mut nearest = (cx.ssa.live_on_entry(), None);
            for name in &*names {
                let end = self.clobber_or_floor(cx, state, name, nearest.0);
                if end != nearest.0 {
                    nearest = (end, self.witness);
                }
            }
            let (answer, witness) = nearest;
            match self.names_above(cx, answer, &names) {
                Some(above) => (state, names) = (cx.ssa.defining(answer), Cow::Owned(above)),
                None => {
                    self.witness = witness;
                    return answer;
                }
            }
        }
    }

    /// The nearest of the location's clobber, its floor and `limit`.
    fn clobber_or_floor<G: Graph, O: Oracle<Key = Key>>(
        &mut self,
        cx: &mut Context<'_, G, O>,
        start: Access,
        location: &O::Location,
        limit: Access,
    ) -> Access {
        let own = cx.oracle.floor(cx.ssa, location).map(|floor| cx.ssa.surviving(floor));
        let floor = own.filter(|&own| cx.ssa.dominates(cx.dominators, limit, own)).unwrap_or(limit);
        self.clobber(cx, start, location, floor).unwrap_or(floor)
    }

    /// What `names` are called at the state that dominates `phi`, if it is a phi and nothing between clobbers them.
    fn names_above<G: Graph, O: Oracle<Key = Key, Location: Clone + Eq + Hash>>(
        &mut self,
        cx: &mut Context<'_, G, O>,
        phi: Access,
        names: &[O::Location],
    ) -> Option<Vec<O::Location>> {
        let (ssa, graph, dominators) = (cx.ssa, cx.graph, cx.dominators);
        if ssa.kind(phi) != AccessKind::Phi {
            return None;
        }
        let above = ssa.defining(phi);
        let (mut found, mut distinct) = (Vec::new(), FxHashSet::default());
        for original in names {
            // The first phi stays out of both collections, so a search that meets no other allocates neither.
            let (mut visited, mut work) = (FxHashMap::default(), Vec::new());
            let mut first = Some((ssa.block(phi), original.clone()));
            while let Some((block, name)) = first.take().or_else(|| work.pop()) {
                for &from in graph.predecessors(block).iter().filter(|&&from| dominators.is_reachable(from)) {
                    self.steps += 1;
                    let name = cx.oracle.translate(&name, block, from)?;
                    let end = self.clobber_or_floor(cx, ssa.exit_state(from), &name, above);
                    if end == above {
                        if distinct.insert(name.clone()) {
                            found.push(name);
                        }
                        continue;
                    }
                    if end == phi && name == *original {
                        continue;
                    }
                    match visited.entry(end) {
                        Entry::Occupied(earlier) if *earlier.get() == name => {}
                        Entry::Vacant(new) if end != phi && ssa.kind(end) == AccessKind::Phi => {
                            work.push((ssa.block(end), new.insert(name).clone()));
                        }
                        _ => return None,
                    }
                }
            }
        }
        (names.len() == 1 || found.len() <= names.len()).then_some(found)
    }
}
