//! Splits an alloca into cells, and keeps each cell in SSA values.
//!
//! Sound because every use of the address is an access at a known offset, so nothing else can see the bytes.
//! Costs one walk over the uses of each alloca, and needs neither alias analysis nor MemorySSA.

mod cells;
mod cost;
mod pieces;
mod promote;
mod slices;

use memopt_cfg::Graph;
use memopt_ir::{FnFlags, Op, Value};
use rustc_hash::FxHashMap;

use self::cells::Cells;
use self::slices::{SliceKind, Slices};
use super::triage::{Triage, total_frequency};
use crate::body::Body;
use crate::rewrite::dead::DeadWorklist;

/// How often one alloca, or what is left of it, is looked at. Each look costs as much as it has uses.
const MOST_VISITS: u8 = 16;

/// The allocas still to be looked at. Promoting one may free the address of another, or give it typed accesses.
#[derive(Default)]
struct Queue {
    pending: Triage<Value>,
    /// For an alloca that stayed: how often it did, and whether it is pending again.
    visits: FxHashMap<Value, (u8, bool)>,
    /// The allocas to look at again once this store or copy is rewritten.
    waiting: FxHashMap<Value, [Value; 2]>,
}

impl Queue {
    fn postpone(&mut self, alloca: Value, obstacles: impl Iterator<Item = Value>) {
        let visits = self.visits.entry(alloca).or_default();
        *visits = (visits.0 + 1, false);
        for obstacle in obstacles {
            let both = self.waiting.entry(obstacle).or_insert([alloca; 2]);
            both[usize::from(both[0] != alloca)] = alloca;
        }
    }

    /// Two allocas that are copied into each other at an offset could take turns to lose a byte.
    fn add_remainder(&mut self, rest: Value, whole: Value) {
        let visits = self.visits.get(&whole).map_or(0, |visits| visits.0) + 1;
        if visits < MOST_VISITS {
            self.visits.insert(rest, (visits, true));
            self.pending.push(rest);
        }
    }

    fn wake(&mut self, rewritten: Value) {
        for alloca in self.waiting.remove(&rewritten).into_iter().flatten() {
            if let Some((..MOST_VISITS, is_pending @ false)) = self.visits.get_mut(&alloca) {
                *is_pending = true;
                self.pending.push(alloca);
            }
        }
    }
}

pub(crate) fn run(body: &mut Body<'_>) {
    let pending = body.insts(body.entry()).filter(|&inst| body.op(inst) == Op::Alloca).collect();
    let mut queue = Queue { pending, ..Queue::default() };
    let (mut slices, mut worklist, mut variables) = (Slices::default(), DeadWorklist::default(), None);
    let edges = body.blocks().map(|block| body.successors(block).len()).sum();
    while let Some(alloca) = queue.pending.pop(body, |&alloca| total_frequency(body, body.users(alloca))) {
        if body.op(alloca) != Op::Alloca {
            continue;
        }
        if let Err(obstacle) = slices.collect(body, alloca) {
            if body.op(obstacle) == Op::Store {
                queue.postpone(alloca, [obstacle].into_iter());
            }
            continue;
        }
        let Some(cells) = Cells::plan(body, alloca, &slices.all) else {
            let copies = slices.all.iter().filter(|slice| matches!(slice.role, SliceKind::CopyIn | SliceKind::CopyOut));
            queue.postpone(alloca, copies.map(|slice| slice.inst));
            continue;
        };
        if !cost::is_affordable(body, &slices.all, &cells, edges) {
            continue;
        }
        if variables.is_none() && may_resume_elsewhere(body) || !body.permit("allocas promoted", alloca) {
            return;
        }
        let variables = variables.get_or_insert_with(|| declarations(body));
        let first = variables.partition_point(|&(address, _)| address < alloca);
        let own = variables[first..].iter().take_while(|&&(address, _)| address == alloca).map(|entry| entry.1);
        slices.addresses.iter().for_each(|&address| worklist.push(address));
        let rest = promote::promote(body, alloca, &slices.all, &cells, &own.collect::<Vec<_>>(), &mut worklist);
        slices.all.iter().for_each(|slice| queue.wake(slice.inst));
        rest.into_iter().for_each(|rest| queue.add_remainder(rest, alloca));
        worklist.sweep(body);
    }
}

/// Whether a `longjmp` may come back along an edge that the graph does not show, and would need phis.
fn may_resume_elsewhere(body: &Body<'_>) -> bool {
    let mut calls = (0..body.value_count()).map(Value::new).filter(|&value| body.op(value).is_call());
    calls.any(|call| body.call(call).attrs.flags.has(FnFlags::RETURNS_TWICE))
}

/// The variables of the source, by address.
fn declarations(body: &Body<'_>) -> Vec<(Value, usize)> {
    let mut variables: Vec<_> = body.declared_variables().collect();
    variables.sort_unstable();
    variables
}
