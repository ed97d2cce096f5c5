//! Decides whether two locations may share a byte, and if they may, says why.
//!
//! Two locations at one base are told apart by their offsets and indices. Two at different bases are told apart by
//! their underlying objects and TBAA tags. The common tests are inlined, so a caller that wants only a yes or a no
//! pays nothing for the reason.

use memopt_cfg::Dominators;
use memopt_ir::{Function, Linkage, Metadata, Op, Value};

use super::effects::{Barrier, Part};
use super::location::{self, AliasTags, Location};
use super::pointer::{Root, RootId};
use super::underlying::{AT_RETURN, LATEST, MayAlias};
use super::{Alias, Query};

/// `errno` is an `int`, which no target makes wider than this.
const ERRNO_BYTES: u64 = 4;

impl<'m> Alias<'m> {
    /// Whether one part of the instruction may share a byte with the query's location.
    #[inline(always)]
    pub fn touches(&self, f: &Function<'m>, dominators: &Dominators, inst: Value, part: &Part, query: &Query) -> bool {
        self.compare(f, dominators, inst, part, query).is_some()
    }

    /// Why one part of the instruction may share a byte with the query's location. None if it cannot.
    #[inline(always)]
    pub fn compare(
        &self,
        f: &Function<'m>,
        dominators: &Dominators,
        inst: Value,
        part: &Part,
        query: &Query,
    ) -> Option<MayAlias> {
        let (a, b) = (&part.location, &query.location);
        let (a_root, b_root) = (self.root(a.pointer.root), self.root(b.pointer.root));
        if a_root.base_root == b_root.base_root {
            if !location::may_overlap(a, a_root, b, b_root) || self.differ_at_one_base(f, dominators, inst, part, query)
            {
                return None;
            }
            return Some(if a.pointer.root == b.pointer.root { MayAlias::SameRoot } else { MayAlias::SameObject });
        }
        // The part reaches the objects that have escaped by this time. `Buckets::unordered_keys` relies on it being
        // `a.time` for all but fences and delayed accesses.
        let is_allocated_here = || b_root.underlying.object().is_some_and(|object| f.op(object).is_instruction());
        let time = match (part.barrier, query.is_delayed) {
            (Barrier::OrderOnly, false) => return None,
            (Barrier::Fence, false) if is_allocated_here() => a.time,
            (Barrier::None, _) | (Barrier::Failure | Barrier::Call, false) => a.time,
            (Barrier::Failure, true) => LATEST,
            (Barrier::Fence, _) | (Barrier::Call | Barrier::OrderOnly, true) => AT_RETURN,
        };
        let reason = self.objects.may_coincide((a_root.underlying, time), (b_root.underlying, b.time))?;
        if !self.metadata.types.may_alias(a.tags.ty, b.tags.ty) && !self.are_from_one_pointer(a_root, b_root) {
            return None;
        }
        (!self.differ_at_two_bases(f, dominators, inst, part, query)).then_some(reason)
    }

    /// Whether two roots are visibly computed from one pointer. Code that puns types that way is common.
    #[inline]
    pub(super) fn are_from_one_pointer(&self, a: &Root, b: &Root) -> bool {
        a.source_root == b.source_root || self.objects.share_object(a.underlying, b.underlying)
    }

    /// The rarer reasons why two locations at one base do not alias. TBAA tags are not among them.
    #[inline(never)]
    fn differ_at_one_base(
        &self,
        f: &Function<'m>,
        dominators: &Dominators,
        inst: Value,
        part: &Part,
        query: &Query,
    ) -> bool {
        let (a, b) = (&part.location, &query.location);
        // An overlap that is plain to see outranks any scope.
        let is_sized = a.size().is_some() || part.argument.is_some() && a.extent.limit().is_some();
        if a.pointer.root == b.pointer.root && is_sized && b.size().is_some() {
            return false;
        }
        self.scopes_exclude(f, dominators, inst, &a.tags, query)
            || self.indices_differ(f, dominators, inst, a, query)
            || self.are_unequal(f, dominators, inst, a, b)
    }

    /// The same for two at different bases.
    #[inline(never)]
    fn differ_at_two_bases(
        &self,
        f: &Function<'m>,
        dominators: &Dominators,
        inst: Value,
        part: &Part,
        query: &Query,
    ) -> bool {
        let (a, b) = (&part.location, &query.location);
        let is_wider_than_errno = a.pointer.root == RootId::ERRNO && b.extent.least() > ERRNO_BYTES
            || b.pointer.root == RootId::ERRNO && a.extent.least() > ERRNO_BYTES;
        is_wider_than_errno
            || self.is_hidden_from_allocator(f, a, b, query)
            || self.is_hidden_from_tail_call(f, inst, part, query)
            || self.is_too_small(f, self.root(a.pointer.root), b)
            || self.is_too_small(f, self.root(b.pointer.root), a)
            || self.scopes_exclude(f, dominators, inst, &a.tags, query)
            || self.are_separate(f, dominators, inst, self.root(a.pointer.root), query)
            || self.are_unequal(f, dominators, inst, a, b)
            || self.scalable_offsets_differ(f, a, b)
    }

    /// A `tail` call touches no alloca of its caller, even one that has escaped. No access is delayed past its fences.
    #[inline]
    fn is_hidden_from_tail_call(&self, f: &Function<'m>, inst: Value, part: &Part, query: &Query) -> bool {
        let is_tail_call = f.op(inst) == Op::Call && f.call(inst).is_tail && !f.call(inst).is_intrinsic;
        let object = || self.root(query.location.pointer.root).underlying.object();
        is_tail_call
            && part.location.pointer.root == RootId::SHARED
            && part.barrier != Barrier::Fence
            && !query.is_delayed
            && object().is_some_and(|object| f.op(object) == Op::Alloca)
    }

    /// A replaced allocator may use any global that another file can name. Through other pointers it is taken to
    /// look at memory only in so far as no access is delayed past it.
    #[inline]
    fn is_hidden_from_allocator(&self, f: &Function<'m>, a: &Location, b: &Location, query: &Query) -> bool {
        let other = match (a.pointer.root, b.pointer.root) {
            (RootId::ALLOCATOR, other) | (other, RootId::ALLOCATOR) if !query.is_delayed => self.root(other),
            _ => return false,
        };
        let global = other.underlying.object().and_then(|object| f.as_global(object));
        other.base.is_some() && global.is_none_or(|id| f.module().global(id).linkage == Linkage::Local)
    }

    /// Whether the object that `root` points into is smaller than an access.
    #[inline]
    fn is_too_small(&self, f: &Function<'m>, root: &Root, access: &Location) -> bool {
        let object_size = || self.program.object_size(f, root.underlying.identified_object()?);
        let size = access.extent.least();
        size > 1 && object_size().is_some_and(|object| object < size)
    }

    /// Whether `!alias.scope` and `!noalias` say that an access of `inst` with these tags misses the query's location.
    #[inline]
    fn scopes_exclude(
        &self,
        f: &Function<'m>,
        dominators: &Dominators,
        inst: Value,
        tags: &AliasTags,
        query: &Query,
    ) -> bool {
        // A scope that is declared in a cycle holds only until its declaration runs again.
        let holds = |scope: Metadata| match self.repeated_scopes.get(&scope) {
            None => true,
            Some(None) => false,
            Some(&Some(declaration)) => {
                let block = f.block_of(declaration);
                dominators.dominates(block, query.within)
                    && (block != f.block_of(inst) || f.comes_before(declaration, inst))
            }
        };
        let excludes = |a: &AliasTags, b: &AliasTags| {
            !a.scopes.is_empty() && !b.noalias.is_empty() && self.metadata.scopes.excludes(a.scopes, b.noalias, holds)
        };
        excludes(tags, &query.location.tags) || excludes(&query.location.tags, tags)
    }
}
