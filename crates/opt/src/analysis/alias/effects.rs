//! What an instruction may read and write, as a list of locations.

use std::ops::Range;

use memopt_cfg::Dominators;
use memopt_ir::{
    Flags, FnAttrs, FnFlags, Function, GlobalFlags, Memory, MetadataKind, ModRef, Op, Ordering, Value, ValueFlags,
};

use super::underlying::{ANYTHING, LOCAL};
use super::{Alias, AliasTags, HiddenState, Location, Pointer, RootId};
use crate::facts::effects::{
    MaskedAccess, accessed, hides_pointers, may_remap, runs_allocator, synchronizes, unnamed_effect,
};
use crate::facts::tbaa::TbaaTag;
use crate::facts::{Coverage, Extent, Footprint, Known, Place, Summary};

/// A summary's offsets could wrap round in an address space with fewer bits than this.
const SUMMARY_INDEX_BITS: u32 = 32;

/// One location that an instruction may touch. A load's or store's own location is its first, and a `memcpy`'s
/// destination comes before its source.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    pub location: Location,
    pub effect: ModRef,
    pub barrier: Barrier,
    /// For a call other than a memory intrinsic or a marker, the argument that it is reached through.
    pub argument: Option<u32>,
}

/// How a part orders accesses to objects that have not escaped yet, or that only the caller can publish.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Barrier {
    None,
    /// A call that may fail. No access to an object that escapes later is delayed past it.
    Failure,
    /// A call that may hold a fence or change a mapping. Nor is one to a returned or `noalias` object.
    Call,
    /// What touches no other shared memory, so that only delayed accesses conflict with it: a call that may change a
    /// mapping or free a block, or a volatile or relaxed access, by which programs wait for a signal handler or a thread.
    OrderOnly,
    /// A fence, an ordered atomic or a GPU barrier. Threads that share a `restrict` array count on these, so an access
    /// through a `noalias` argument passes one in neither direction.
    Fence,
}

impl<'m> Alias<'m> {
    /// Where `parts` has the instruction's.
    #[inline(always)]
    pub(super) fn part_range(&mut self, f: &Function<'m>, dominators: &Dominators, inst: Value) -> Range<usize> {
        match self.part_ranges.get(inst.index()) {
            Some(&(start, end)) if end != 0 => start as usize..end as usize,
            _ => self.find_parts(f, dominators, inst),
        }
    }

    #[inline(never)]
    fn find_parts(&mut self, f: &Function<'m>, dominators: &Dominators, inst: Value) -> Range<usize> {
        let start = self.parts.len();
        self.add_parts(f, dominators, inst);
        if inst.index() >= self.part_ranges.len() {
            self.part_ranges.resize(f.value_count(), (0, 0));
        }
        self.part_ranges[inst.index()] = (start as u32, self.parts.len() as u32);
        start..self.parts.len()
    }

    #[inline(always)]
    fn add_parts(&mut self, f: &Function<'m>, dominators: &Dominators, inst: Value) {
        let (tags, is_constant) = self.tags_of(f, inst);
        match f.op(inst) {
            op @ (Op::Load | Op::Store | Op::CmpXchg | Op::AtomicRmw) => {
                let (address, ty) = accessed(f, inst);
                let extent = Extent::of_type(f.types(), ty);
                let mut location = self.locate(f, dominators, address, extent, tags);
                let is_ordered = f.flags(inst).has(Flags::VOLATILE) || f.ordering(inst) > Ordering::Unordered;
                location.is_constant |= is_constant && op == Op::Load && !is_ordered;
                let plain = if op == Op::Load { ModRef::READ } else { ModRef::WRITE };
                self.add_part(location, if is_ordered { ModRef::BOTH } else { plain });
                if f.flags(inst).has(Flags::VOLATILE) {
                    self.add_unnamed(f, inst, RootId::INACCESSIBLE, ModRef::BOTH, AliasTags::default());
                }
                if f.ordering(inst) == Ordering::Synchronizing {
                    self.add_synchronization(f, inst, Barrier::Fence, AliasTags::default());
                } else if f.flags(inst).has(Flags::VOLATILE) || is_ordered && op != Op::Store {
                    self.add_barrier(f, inst, Barrier::OrderOnly, ModRef::BOTH, AliasTags::default());
                }
            }
            Op::Call | Op::Invoke | Op::CallBr => self.add_call_parts(f, dominators, inst, tags),
            Op::VaArg => {
                let list = self.locate(f, dominators, f.operand(inst, 0), Extent::Anywhere, AliasTags::default());
                self.add_part(list, ModRef::BOTH);
                self.add_unnamed(f, inst, RootId::SHARED, ModRef::READ, AliasTags::default());
            }
            Op::Fence => self.add_synchronization(f, inst, Barrier::Fence, AliasTags::default()),
            Op::CatchPad | Op::CleanupPad | Op::CatchRet | Op::CleanupRet => {
                self.add_synchronization(f, inst, Barrier::Call, AliasTags::default());
            }
            _ => {}
        }
    }

    #[inline(never)]
    fn add_call_parts(&mut self, f: &Function<'m>, dominators: &Dominators, call: Value, mut tags: AliasTags) {
        let (program, arguments) = (self.program, f.call_arguments(call));
        let known = program.known(f, call);
        match known {
            Known::Memcpy | Known::Memmove | Known::Memset => {
                return self.add_mem_intrinsic_parts(f, dominators, call, known, tags);
            }
            Known::LifetimeStart | Known::LifetimeEnd => {
                let object = arguments[arguments.len() - 1];
                let object = self.locate(f, dominators, object, Extent::Anywhere, AliasTags::default());
                return self.add_part(object, ModRef::WRITE);
            }
            Known::MaskedLoad | Known::MaskedStore => {
                if let Some(access) = MaskedAccess::of(program, f, call) {
                    return self.add_masked_part(f, dominators, access, tags);
                }
            }
            Known::Assume | Known::DeclareScope => return,
            _ => {}
        }
        tags.ty = TbaaTag::ANY;
        let attrs = program.call_attrs(f, call);
        let is_library_call = program.is_library_call(f, call);
        let summary = self.callees.get(call).cloned();
        let synchronizes = synchronizes(&attrs, is_library_call);
        let listed = summary.as_deref().filter(|summary| summary.is_listed_for(f, call, synchronizes));
        let synchronizes = synchronizes && listed.is_none();
        let shared = if synchronizes { ModRef::BOTH } else { unnamed_effect(&attrs, hides_pointers(f, call)) };
        // Then only an argument that may point to a local object adds anything.
        let is_covered = shared == ModRef::BOTH && listed.is_none();
        // Programs free what a `noalias` pointer reads through another pointer, so scopes say nothing of that.
        let may_free = self.may_free(f, call, &attrs, shared);
        let argument_tags = if may_free { AliasTags::default() } else { tags };
        for (index, &argument) in arguments.iter().enumerate() {
            if !f.types().is_pointer(f.ty(argument))
                || is_covered && self.objects.of(f, argument).kinds & (LOCAL | ANYTHING) == 0
            {
                continue;
            }
            let promised = program.argument_attrs(f, call, index);
            let first = self.parts.len();
            let allowed = attrs.memory.on(Memory::ARGUMENTS) & promised.access;
            let location = self.locate(f, dominators, argument, Extent::Anywhere, argument_tags);
            if promised.flags.has(ValueFlags::BYVAL) {
                let extent = f.types().alloc_size(promised.pointee).map_or(Extent::Onward, Extent::AtMost);
                self.add_part(Location { extent, ..location }, ModRef::READ);
            } else if let Some(summary) = &summary {
                summary
                    .on(Place::Parameter(index))
                    .for_each(|footprint| self.add_footprint(location, footprint, allowed));
            } else {
                self.add_part(location, allowed);
            }
            self.parts[first..].iter_mut().for_each(|part| part.argument = Some(index as u32));
        }
        if f.types().is_pointer(f.ty(call)) && program.returns_fresh_object(f, call) {
            let object = self.locate(f, dominators, call, Extent::Anywhere, AliasTags::default());
            self.add_part(object, ModRef::WRITE);
        }
        let mut errno = attrs.memory.on(Memory::ERRNO);
        match listed {
            Some(summary) => {
                self.add_listed_parts(f, dominators, call, summary, shared | errno, tags);
                errno = errno & summary.hidden.on(Memory::ERRNO);
            }
            None if synchronizes && attrs.flags.has(FnFlags::CONVERGENT) => {
                return self.add_synchronization(f, call, Barrier::Fence, AliasTags::default());
            }
            None if synchronizes => return self.add_synchronization(f, call, Barrier::Call, tags),
            None => {
                self.add_unnamed(f, call, RootId::SHARED, shared, tags);
                errno = errno.without(shared);
            }
        }
        self.add_unnamed(f, call, RootId::ERRNO, errno, AliasTags { ty: self.metadata.errno, ..tags });
        if runs_allocator(&attrs, is_library_call) {
            self.add_unnamed(f, call, RootId::ALLOCATOR, ModRef::BOTH, AliasTags::default());
        }
        // `free` writes the heap, whatever else the attributes allow.
        let on_heap = attrs.memory.on(Memory::INACCESSIBLE) | if may_free { ModRef::WRITE } else { ModRef::NONE };
        self.add_part(Self::hidden_state(HiddenState::Heap), on_heap);
        if may_remap(&attrs, is_library_call) && listed.is_none_or(|summary| summary.may_remap) {
            self.add_part(Self::hidden_state(HiddenState::PageTables), ModRef::WRITE);
            self.add_barrier(f, call, Barrier::OrderOnly, ModRef::BOTH, AliasTags::default());
        } else if may_free {
            self.add_barrier(f, call, Barrier::OrderOnly, ModRef::WRITE, AliasTags::default());
        }
    }

    /// Whether a call may free a block, if it has the effect `shared` on escaped memory.
    fn may_free(&self, f: &Function<'m>, call: Value, attrs: &FnAttrs, shared: ModRef) -> bool {
        let may_be_on_heap = |&argument: &Value| {
            let object = self.objects.of(f, argument).object();
            f.types().is_pointer(f.ty(argument)) && object.is_none_or(|object| f.op(object) != Op::Alloca)
        };
        let writes_arguments = attrs.memory.on(Memory::ARGUMENTS).has(ModRef::WRITE);
        !attrs.flags.has(FnFlags::NOFREE)
            && (shared.has(ModRef::WRITE) || writes_arguments && f.call_arguments(call).iter().any(may_be_on_heap))
    }

    /// Adds what a callee does to globals and through unknown pointers.
    fn add_listed_parts(
        &mut self,
        f: &Function<'m>,
        dominators: &Dominators,
        call: Value,
        summary: &Summary,
        allowed: ModRef,
        tags: AliasTags,
    ) {
        let shared = self.unnamed(f, call, RootId::SHARED, tags);
        for footprint in summary.outside() {
            let whole = match footprint.place {
                Place::Global(id) => self.locate(f, dominators, self.callees.addresses[&id], Extent::Anywhere, tags),
                _ => shared,
            };
            self.add_footprint(whole, footprint, allowed);
        }
        // If it fails, whatever runs next may look at everything, but what it writes never comes back here.
        if summary.coverage == Coverage::UnlessItFails {
            self.add_barrier(f, call, Barrier::Failure, ModRef::READ, tags);
        }
    }

    fn add_footprint(&mut self, whole: Location, footprint: Footprint, allowed: ModRef) {
        let is_narrow = self.root(whole.pointer.root).index_bits < SUMMARY_INDEX_BITS;
        let (offset, extent) = if is_narrow { (0, Extent::Anywhere) } else { footprint.bytes.extent() };
        let pointer = self.advance(whole.pointer, offset);
        self.add_part(Location { pointer, extent, ..whole }, footprint.effect & allowed);
    }

    fn add_mem_intrinsic_parts(
        &mut self,
        f: &Function<'m>,
        dominators: &Dominators,
        call: Value,
        known: Known,
        tags: AliasTags,
    ) {
        let arguments = f.call_arguments(call);
        let length = f.as_unsigned(arguments[2]).and_then(|length| u64::try_from(length).ok());
        let is_volatile = f.as_unsigned(arguments[3]) != Some(0);
        let pointers = if known == Known::Memset { &arguments[..1] } else { &arguments[..2] };
        for (&pointer, effect) in pointers.iter().zip([ModRef::WRITE, ModRef::READ]) {
            let location = self.locate(f, dominators, pointer, length.map_or(Extent::Onward, Extent::Exactly), tags);
            self.add_part(location, if is_volatile { ModRef::BOTH } else { effect });
        }
        if is_volatile {
            self.add_unnamed(f, call, RootId::INACCESSIBLE, ModRef::BOTH, AliasTags::default());
        }
    }

    fn add_masked_part(&mut self, f: &Function<'m>, dominators: &Dominators, access: MaskedAccess, tags: AliasTags) {
        let extent = Extent::of_masked(f.types(), f.ty(access.data));
        let location = self.locate(f, dominators, access.address, extent, tags);
        let effect = if access.is_store { ModRef::WRITE } else { ModRef::READ };
        self.parts.push(Part { location, effect, barrier: Barrier::None, argument: Some(access.address_index as u32) });
    }

    #[inline(always)]
    fn add_part(&mut self, location: Location, effect: ModRef) {
        if effect != ModRef::NONE {
            self.parts.push(Part { location, effect, barrier: Barrier::None, argument: None });
        }
    }

    fn unnamed(&self, f: &Function<'m>, inst: Value, root: RootId, tags: AliasTags) -> Location {
        let (pointer, time) = (Pointer { root, offset: 0 }, self.objects.time(f, inst));
        Location { pointer, extent: Extent::Anywhere, tags, time, is_constant: false }
    }

    #[inline(never)]
    fn add_unnamed(&mut self, f: &Function<'m>, inst: Value, root: RootId, effect: ModRef, tags: AliasTags) {
        self.add_part(self.unnamed(f, inst, root, tags), effect);
    }

    #[inline(never)]
    fn add_synchronization(&mut self, f: &Function<'m>, inst: Value, barrier: Barrier, tags: AliasTags) {
        self.add_barrier(f, inst, barrier, ModRef::BOTH, tags);
        self.add_unnamed(f, inst, RootId::INACCESSIBLE, ModRef::BOTH, AliasTags::default());
        // Scopes say what a call accesses. They do not say what its fences and mappings affect.
        if tags != AliasTags::default() {
            self.add_barrier(f, inst, Barrier::OrderOnly, ModRef::BOTH, AliasTags::default());
        }
    }

    fn add_barrier(&mut self, f: &Function<'m>, inst: Value, barrier: Barrier, effect: ModRef, tags: AliasTags) {
        let location = self.unnamed(f, inst, RootId::SHARED, tags);
        self.parts.push(Part { location, effect, barrier, argument: None });
    }

    /// An instruction's tags, and whether they say that the memory is constant.
    #[inline]
    fn tags_of(&mut self, f: &Function<'m>, inst: Value) -> (AliasTags, bool) {
        let module = f.module();
        let mut tags = AliasTags::default();
        let mut is_constant = false;
        for (kind, node) in f.all_metadata(inst) {
            match kind {
                MetadataKind::Tbaa => {
                    let (ty, is_immutable) = self.metadata.types.read(module, node).unwrap_or((TbaaTag::ANY, false));
                    tags.ty = ty;
                    is_constant |= is_immutable;
                }
                MetadataKind::AliasScope => tags.scopes = self.metadata.scopes.read(module, node),
                MetadataKind::Noalias => tags.noalias = self.metadata.scopes.read(module, node),
                MetadataKind::InvariantLoad => is_constant = true,
                _ => {}
            }
        }
        (tags, is_constant)
    }

    /// Whether nothing may write the object while the function runs.
    #[inline]
    pub fn is_read_only(&self, f: &Function<'m>, object: Value) -> bool {
        match f.op(object) {
            Op::Global => f.as_global(object).is_some_and(|id| f.module().global(id).flags.has(GlobalFlags::CONSTANT)),
            Op::Argument => {
                let attrs = &f.header().parameters[object.index()].attrs;
                attrs.flags.has(ValueFlags::NOALIAS)
                    && attrs.access == ModRef::READ
                    && !attrs.flags.has(ValueFlags::BYVAL)
            }
            _ => false,
        }
    }
}
