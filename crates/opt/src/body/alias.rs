//! Alias queries. The first one of a [step](Body::step) refreshes the facts, if the function has changed.

use memopt_cfg::Dominators;
use memopt_ir::{Function, Metadata, ModRef, Value};

use super::meter::Analysis;
use super::{Body, Budget};
use crate::analysis::alias::{Alias, AliasTags, Buckets, Location, MayAlias, Part, Pointer, Query};
use crate::facts::Extent;

impl<'m> Body<'m> {
    /// What is known of roots and objects.
    #[inline(always)]
    pub fn alias(&self) -> &Alias<'m> {
        self.alias.get_or_repair(|alias| self.refresh(alias.expect("a body has its alias analysis throughout")))
    }

    #[inline(never)]
    fn refresh(&self, mut alias: Box<Alias<'m>>) -> Box<Alias<'m>> {
        let (f, dominators, loops) = (&self.f, self.dominators(), self.loops());
        if self.meter.time(Analysis::Alias, || alias.repair(f, dominators, loops)) {
            self.meter.alias_repairs.update(|count| count + 1);
            if self.checks_repairs {
                alias.verify(f, dominators, loops).unwrap_or_else(|fault| panic!("{fault}"));
            }
        } else {
            self.meter.alias_sweeps.update(|count| count + 1);
            self.meter.time(Analysis::Alias, || alias.analyze(f, dominators, loops));
        }
        self.refreshed_at.set(self.edit_count());
        alias
    }

    /// The analysis, for a query that adds to its caches, and what such a query reads.
    #[inline(always)]
    fn for_query(&mut self) -> (&mut Alias<'m>, &Function<'m>, &Dominators) {
        self.alias();
        self.dominators();
        let alias = self.alias.current_mut().expect("it was just refreshed");
        (alias, &self.f, self.flow.dominators.get().expect("they were just computed"))
    }

    /// An address as a root and a constant offset.
    #[inline]
    pub fn pointer(&mut self, address: Value) -> Pointer {
        let (alias, f, dominators) = self.for_query();
        alias.pointer(f, dominators, address)
    }

    /// The pointer with its base and indices replaced as `rename` says.
    pub fn rename(
        &mut self,
        pointer: Pointer,
        rename: impl Fn(&Function<'m>, Value) -> Option<Value>,
    ) -> Option<Pointer> {
        let (alias, f, dominators) = self.for_query();
        alias.rename(f, dominators, pointer, |value| rename(f, value))
    }

    /// The memory at an address.
    #[inline]
    pub fn locate(&mut self, address: Value, extent: Extent, tags: AliasTags) -> Location {
        let pointer = self.pointer(address);
        self.location_at(pointer, extent, tags)
    }

    #[inline(always)]
    pub fn location_at(&self, pointer: Pointer, extent: Extent, tags: AliasTags) -> Location {
        self.alias().location_at(&self.f, pointer, extent, tags)
    }

    /// What a load, a store, an atomic update or a memory intrinsic names first.
    #[inline(always)]
    pub fn location(&mut self, inst: Value) -> Location {
        self.parts(inst)[0].location
    }

    /// Every location that the instruction may read or write.
    #[inline(always)]
    pub fn parts(&mut self, inst: Value) -> &[Part] {
        let (alias, f, dominators) = self.for_query();
        alias.parts(f, dominators, inst)
    }

    /// Those of the instruction's parts that are wanted and may share a byte with the query's location.
    #[inline(always)]
    pub fn parts_touching<'a>(
        &'a mut self,
        inst: Value,
        query: &'a Query,
        is_wanted: impl Fn(&Part) -> bool,
    ) -> impl Iterator<Item = &'a Part> {
        let (alias, f, dominators) = self.for_query();
        let (alias, parts) = alias.parts_to_compare(f, dominators, inst);
        parts.iter().filter(move |part| is_wanted(part) && alias.touches(f, dominators, inst, part, query))
    }

    /// Whether one part of the instruction may share a byte with the query's location.
    #[inline(always)]
    pub fn touches(&self, inst: Value, part: &Part, query: &Query) -> bool {
        self.alias().touches(&self.f, self.dominators(), inst, part, query)
    }

    /// The same answer, with its reason. None if they cannot.
    pub fn compare(&self, inst: Value, part: &Part, query: &Query) -> Option<MayAlias> {
        self.alias().compare(&self.f, self.dominators(), inst, part, query)
    }

    /// What the instruction may do to the query's location, among the effects of `interest`.
    #[inline(always)]
    pub fn mod_ref(&mut self, inst: Value, query: &Query, interest: ModRef) -> ModRef {
        let (alias, f, dominators) = self.for_query();
        alias.mod_ref(f, dominators, inst, query, interest)
    }

    /// Files instructions by the locations on which they have an effect of `interest`.
    pub fn buckets(&mut self, insts: &[Value], interest: ModRef) -> Buckets {
        let (alias, f, dominators) = self.for_query();
        Buckets::new(alias, f, dominators, insts.iter().copied(), interest)
    }

    /// Whether accesses with these `!tbaa` nodes, in any two functions, may touch the same memory.
    pub fn tbaa_may_alias(&mut self, a: Option<Metadata>, b: Option<Metadata>) -> bool {
        self.for_query().0.tbaa_may_alias(a, b)
    }

    /// Has the next query refresh the facts. Every `Location`, `Pointer` and `RootId` then loses its meaning.
    pub(super) fn outdate_alias_facts(&mut self) {
        self.alias.outdate();
        self.drop_walker_caches();
    }

    /// The same, after an edit that alias analysis was not told of.
    pub(super) fn drop_alias_facts(&mut self) {
        self.require_alias_sweep();
        self.outdate_alias_facts();
    }

    /// Has the next refresh, whenever that comes, sweep the whole function.
    pub(super) fn require_alias_sweep(&mut self) {
        self.tell_alias(|alias, _, _| alias.require_sweep());
    }

    /// Tells alias analysis of an edit, unless a sweep is sure to come before its next query.
    #[inline]
    pub(super) fn tell_alias(&mut self, tell: impl FnOnce(&mut Alias<'m>, &Function<'m>, &mut Budget)) {
        let is_current = self.alias.current().is_some();
        if let Some(alias) = self.alias.any_mut().filter(|alias| is_current || alias.is_repairable()) {
            tell(alias, &self.f, &mut self.budget);
        }
    }

    /// Drops what was derived from an instruction's operands, one of which is about to be an equal value.
    ///
    /// What was derived from the old value is still true, only less exact. So once the budget is spent, the
    /// instruction's users keep it.
    #[inline]
    pub(super) fn drop_derived(&mut self, inst: Value) {
        self.tell_alias(|alias, f, budget| budget.charge(alias.forget(f, inst, budget.left())));
    }
}
