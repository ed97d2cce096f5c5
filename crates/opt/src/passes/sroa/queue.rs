//! The allocas still to be looked at. Promoting one may free the address of another, or give it typed accesses.

use memopt_ir::{Op, Value};
use rustc_hash::FxHashMap;

use crate::body::Body;
use crate::passes::triage::{Triage, total_frequency};

/// How often one alloca, or what is left of it, is looked at. Each look costs as much as it has uses.
const MOST_VISITS: u8 = 16;

/// The history of an alloca that has stayed in memory so far.
#[derive(Clone, Copy, Default)]
struct Visits {
    count: u8,
    is_pending: bool,
}

pub(super) struct Queue {
    pending: Triage<Value>,
    visits: FxHashMap<Value, Visits>,
    /// The allocas to look at again once this store or copy is rewritten. It has at most two addresses.
    waiting: FxHashMap<Value, [Value; 2]>,
}

impl Queue {
    pub fn new(body: &Body<'_>) -> Self {
        let pending = body.insts(body.entry()).filter(|&inst| body.op(inst) == Op::Alloca).collect();
        Self { pending, visits: FxHashMap::default(), waiting: FxHashMap::default() }
    }

    pub fn pop(&mut self, body: &Body<'_>) -> Option<Value> {
        loop {
            let next = self.pending.pop(body, |&alloca| total_frequency(body, body.users(alloca)))?;
            // It may have been erased while it waited.
            if body.op(next) == Op::Alloca {
                return Some(next);
            }
        }
    }

    /// Sets an alloca aside until one of these instructions is [rewritten](Self::wake).
    pub fn postpone(&mut self, alloca: Value, obstacles: impl IntoIterator<Item = Value>) {
        let visits = self.visits.entry(alloca).or_default();
        visits.count += 1;
        visits.is_pending = false;
        for obstacle in obstacles {
            let [first, second] = self.waiting.entry(obstacle).or_insert([alloca; 2]);
            if *first != alloca {
                *second = alloca;
            }
        }
    }

    /// Adds what stays in memory of a promoted alloca. It inherits the count of visits, because two allocas that are
    /// copied into each other at an offset could take turns to lose a byte.
    pub fn add_remainder(&mut self, remainder: Value, whole: Value) {
        let count = self.visits.get(&whole).map_or(0, |visits| visits.count) + 1;
        if count < MOST_VISITS {
            self.visits.insert(remainder, Visits { count, is_pending: true });
            self.pending.push(remainder);
        }
    }

    /// Has an alloca looked at again, now that its uses have changed.
    pub fn retry(&mut self, alloca: Value) {
        self.add_remainder(alloca, alloca);
    }

    pub fn wake(&mut self, rewritten: Value) {
        for alloca in self.waiting.remove(&rewritten).into_iter().flatten() {
            if let Some(visits) = self.visits.get_mut(&alloca)
                && visits.count < MOST_VISITS
                && !visits.is_pending
            {
                visits.is_pending = true;
                self.pending.push(alloca);
            }
        }
    }
}
