//! Asks what last wrote a location.

use memopt_cfg::{Block, Dominators};
use memopt_ir::{Function, ModRef, Value};
use memopt_memssa::{Access, AccessKind, Context, Inst, MemorySsa, Oracle};

use super::{Body, as_inst, as_value};
use crate::analysis::alias::{Alias, Buckets, Key, Location, Query};
use crate::facts::Extent;

struct ClobberOracle<'a, 'm> {
    f: &'a Function<'m>,
    dominators: &'a Dominators,
    ssa: &'a MemorySsa,
    alias: &'a mut Alias<'m>,
    buckets: &'a mut Option<Buckets>,
}

impl Oracle for ClobberOracle<'_, '_> {
    type Location = Query;
    type Key = Key;

    #[inline]
    fn clobbers(&mut self, inst: Inst, query: &Query) -> bool {
        self.alias.mod_ref(self.f, self.dominators, as_value(inst), query, ModRef::WRITE) != ModRef::NONE
    }

    fn keys(&mut self, query: &Query, out: &mut Vec<Key>) -> bool {
        let buckets = self.buckets.get_or_insert_with(|| {
            let accesses = self.dominators.rpo().iter().flat_map(|&block| self.ssa.accesses(block));
            let defs = accesses.filter(|&access| self.ssa.kind(access) == AccessKind::Def);
            let insts = defs.filter_map(|def| self.ssa.inst(def)).map(as_value);
            Buckets::new(self.alias, self.f, self.dominators, insts, ModRef::WRITE)
        });
        buckets.unordered_keys(self.alias, query, out)
    }

    fn members(&mut self, key: Key, out: &mut Vec<Inst>) {
        out.extend(self.buckets.iter().flat_map(|buckets| buckets.members(self.alias, key)).map(as_inst));
    }
}

impl Body<'_> {
    /// The nearest state from `start` up to, but without, `floor` at which the location may have changed.
    ///
    /// `floor` must be the state at some point of the query's `within` block, which is not above its anchor. Once the
    /// budget is spent, the answer may be a nearer state that leaves the location alone.
    #[inline]
    pub fn clobber(&mut self, start: Access, query: &Query, floor: Access) -> Option<Access> {
        if start == floor || query.location.is_constant {
            return None;
        }
        self.alias();
        self.ssa();
        self.dominators();
        let (Some(alias), Some(ssa), Some(dominators)) =
            (self.alias.current_mut(), self.ssa.current(), self.flow.dominators.get())
        else {
            unreachable!("they were just computed")
        };
        self.has_walked = true;
        let f = &self.f;
        let oracle = &mut ClobberOracle { f, dominators, ssa, alias, buckets: &mut self.buckets };
        let cx = &mut Context { graph: f, dominators, ssa, oracle };
        let steps_before = self.walker.steps();
        let found = match self.budget.is_spent() {
            false => self.walker.clobber(cx, start, query, floor),
            true => self.walker.clobber_nearby(cx, start, query, floor),
        };
        self.budget.charge(self.walker.steps() - steps_before);
        found
    }

    /// An instruction that caused the last answer of [`clobber`](Self::clobber).
    pub fn witness(&self) -> Option<Value> {
        self.walker.witness().map(as_value)
    }

    /// The state of memory before an instruction that has an access.
    #[inline]
    pub fn state_before(&self, inst: Value) -> Access {
        self.ssa().defining(self.access(inst).expect("the instruction touches memory"))
    }

    /// The state of memory after an instruction that has an access.
    #[inline]
    pub fn state_after(&self, inst: Value) -> Access {
        let access = self.access(inst).expect("the instruction touches memory");
        if self.ssa().kind(access) == AccessKind::Def { access } else { self.ssa().defining(access) }
    }

    /// What may have written the location since `earlier`, which dominates `start` and sees the same address.
    #[inline]
    pub fn clobber_since(&mut self, earlier: Value, start: Access, location: Location) -> Option<Access> {
        self.clobber(start, &Query::new(location, self.block_of(earlier)), self.state_after(earlier))
    }

    /// Whether what `earlier` read may be read at `start` instead, with the same result, and no new race or fault.
    pub fn may_read_later(&mut self, earlier: Value, start: Access, location: Location) -> bool {
        self.clobber(start, &Query::delayed_read(location, self.block_of(earlier)), self.state_after(earlier)).is_none()
    }

    /// What may have written the location since `block`, which dominates `start`, was last entered.
    #[inline]
    pub fn clobber_within(&mut self, block: Block, start: Access, location: Location) -> Option<Access> {
        self.clobber(start, &Query::new(location, block), self.ssa().entry_state(block))
    }

    /// The nearest state, however far up, at which the location may have changed.
    pub fn clobber_anywhere(&mut self, start: Access, mut location: Location) -> Access {
        let (mut anchor, mut start) = (self.alias().anchor(&location), start);
        loop {
            if let Some(found) = self.clobber_within(anchor, start, location) {
                return found;
            }
            start = self.ssa().entry_state(anchor);
            if anchor == self.entry() {
                return start;
            }
            // Above the anchor, the address may be any that it takes.
            location = self.alias().without_indices(&location);
            if self.alias().anchor(&location) == anchor {
                location.extent = Extent::Anywhere;
            }
            anchor = self.alias().anchor(&location);
        }
    }

    /// Forgets the walker's answers, and charges for the index if it had one.
    pub(super) fn drop_walker_caches(&mut self) {
        if std::mem::take(&mut self.has_walked) {
            self.walker.reset();
        }
        if self.buckets.take().is_some() {
            self.budget.charge(self.ssa.current().map_or(0, MemorySsa::capacity) as u64);
        }
    }

    /// The work that clobber queries have done on this thread.
    pub fn walker_steps(&self) -> u64 {
        self.walker.steps()
    }
}
