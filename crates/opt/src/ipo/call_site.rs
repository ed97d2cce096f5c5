//! One call as a summary sees it, and what it adds to its function's summary once its callee's is known.
//!
//! A call that will never have a callee's summary goes through the same rules, with `None` in its place.

use memopt_ir::{Captures, FnAttrs, FnFlags, Function, Memory, ModRef, Op, Value, ValueFlags};
use smallvec::{SmallVec, smallvec};

use super::address::Address;
use super::targets::Targets;
use crate::body::Body;
use crate::facts::effects::{self, may_remap, runs_allocator, synchronizes, unnamed_effect};
use crate::facts::{Bytes, Coverage, Extent, Footprint, Known, Place, Program, Summary};
use crate::legality::retyping;

/// A place in its function's `LocalSummary::pointers`.
pub(super) type PointerId = usize;

pub(super) struct CallSite {
    pub targets: Targets,
    /// What the call and its callee's header promise.
    attrs: FnAttrs,
    is_library: bool,
    allocates: bool,
    /// Whether it does what no summary describes, as assembly and volatile copies do.
    is_opaque: bool,
    hides_pointers: bool,
    pub failure: Failure,
    /// Only those that are pointers, and only if something asks for them.
    pub arguments: SmallVec<[Argument; 2]>,
    /// Its result, if that may be one of the tracked pointers that it is given.
    pub result: Option<PointerId>,
}

/// Where a call stands to the paths on which its function fails: those that lead only to an exception or an exit.
#[derive(Clone, Copy, Default)]
pub(super) struct Failure {
    /// The call is on such a path.
    pub is_certain: bool,
    /// If the callee throws, the function may still return.
    pub may_be_caught: bool,
}

/// The joined summary of a call's targets.
#[derive(Clone, Copy)]
pub(super) struct Callee<'a> {
    pub summary: &'a Summary,
    /// Whether a target may call the function in turn.
    pub is_recursive: bool,
}

impl Callee<'_> {
    /// Where bytes that the callee accesses lie, for an argument at these offsets.
    pub fn shift(callee: Option<Self>, offsets: Bytes, bytes: Bytes) -> Bytes {
        // Recursion could move a pointer further on each round.
        let may_drift = offsets != Bytes::at(0) && callee.is_some_and(|callee| callee.is_recursive);
        if may_drift { Bytes::ANYWHERE } else { offsets.plus(bytes) }
    }
}

impl CallSite {
    pub fn new(program: &Program<'_>, f: &Function<'_>, call: Value, targets: Targets) -> Self {
        let attrs = program.call_attrs(f, call);
        let is_volatile = matches!(program.known(f, call), Known::Memcpy | Known::Memmove | Known::Memset)
            && !effects::is_plain_mem_intrinsic(program, f, call);
        Self {
            targets,
            attrs,
            is_library: program.is_library_call(f, call),
            allocates: f.types().is_pointer(f.ty(call)) && program.returns_fresh_object(f, call),
            is_opaque: is_volatile || attrs.flags.has(FnFlags::RETURNS_TWICE) || f.call(call).is_assembly,
            hides_pointers: effects::hides_pointers(f, call),
            failure: Failure::default(),
            arguments: SmallVec::new(),
            result: None,
        }
    }

    fn attrs_with(&self, callee: Option<Callee<'_>>) -> FnAttrs {
        let mut attrs = self.attrs;
        if let Some(callee) = callee {
            attrs.add(&callee.summary.attrs());
        }
        attrs
    }

    /// Those of a summary's promises that the call keeps.
    pub fn promises(&self, callee: Option<Callee<'_>>) -> FnFlags {
        let attrs = self.attrs_with(callee);
        if self.is_opaque {
            attrs.flags & FnFlags::NOUNWIND
        } else if attrs.memory.any(Memory::WRITES) {
            attrs.flags
        } else {
            attrs.flags | FnFlags::NOFREE
        }
    }

    /// How much of what the call does can be listed.
    pub fn coverage(&self, callee: Option<Callee<'_>>) -> Coverage {
        let may_synchronize = || synchronizes(&self.attrs_with(callee), self.is_library);
        match callee.map(|callee| callee.summary.coverage) {
            _ if self.is_opaque => Coverage::ParametersOnly,
            Some(Coverage::Complete) => Coverage::Complete,
            _ if !may_synchronize() => Coverage::Complete,
            Some(Coverage::UnlessItFails) if !self.failure.may_be_caught => Coverage::UnlessItFails,
            _ => Coverage::ParametersOnly,
        }
    }

    /// Adds what the call does to memory that is not reached through its function's parameters.
    pub fn list_effects(&self, callee: Option<Callee<'_>>, summary: &mut Summary) {
        for argument in &self.arguments {
            let Some((place, offsets)) = argument.address.and_then(|address| address.listed_at) else { continue };
            for footprint in argument.footprints(callee) {
                summary.add(Footprint { place, bytes: Callee::shift(callee, offsets, footprint.bytes), ..footprint });
            }
        }
        let attrs = self.attrs_with(callee);
        let unnamed = unnamed_effect(&attrs, self.hides_pointers);
        let mut hidden = attrs.memory & (Memory::ERRNO | Memory::INACCESSIBLE);
        let is_listed = |callee: &&Summary| match callee.coverage {
            Coverage::Complete => true,
            Coverage::UnlessItFails => synchronizes(&attrs, self.is_library),
            Coverage::ParametersOnly => false,
        };
        if let Some(callee) = callee.map(|callee| callee.summary).filter(is_listed) {
            let allowed = unnamed | attrs.memory.on(Memory::ERRNO);
            for footprint in callee.outside() {
                summary.add(Footprint { effect: footprint.effect & allowed, ..footprint });
            }
            hidden = hidden & (callee.hidden | Memory::INACCESSIBLE);
            summary.may_remap |= callee.may_remap;
        } else {
            summary.add(Footprint::anywhere(Place::Unknown, unnamed));
            summary.may_remap |= may_remap(&attrs, self.is_library);
        }
        if self.allocates {
            hidden |= Memory::INACCESSIBLE;
        }
        if runs_allocator(&attrs, self.is_library) {
            summary.add(Footprint::anywhere(Place::Unknown, ModRef::BOTH));
        }
        summary.hidden |= hidden;
    }
}

/// A pointer argument of a call.
pub(super) struct Argument {
    /// Its place among all the arguments.
    pub index: usize,
    /// What it is based on, if something asks for that.
    pub address: Option<Address>,
    /// What the attributes allow the call to do through it.
    declared: Footprint,
    captures: Captures,
    is_returned: bool,
    pub is_by_value: bool,
    result_is_pointer: bool,
}

/// What a call keeps of an argument.
pub(super) struct Retention {
    pub captures: Captures,
    /// Whether its result may point into the same object.
    pub is_in_result: bool,
}

impl Argument {
    pub fn new(body: &Body<'_>, call: Value, index: usize) -> Self {
        let program = body.program;
        let promised = program.argument_attrs(body, call, index);
        let is_by_value = promised.flags.has(ValueFlags::BYVAL);
        let (extent, effect) = if effects::is_plain_mem_intrinsic(program, body, call) {
            let length = body.as_unsigned(body.operand(call, 2)).and_then(|length| length.try_into().ok());
            (length.map_or(Extent::Onward, Extent::Exactly), if index == 0 { ModRef::WRITE } else { ModRef::READ })
        } else if is_by_value {
            (body.types().store_size(promised.pointee).map_or(Extent::Onward, Extent::Exactly), ModRef::READ)
        } else {
            (Extent::Anywhere, program.call_attrs(body, call).memory.on(Memory::ARGUMENTS) & promised.access)
        };
        let has_tbaa_tag = retyping::may_access_with_tbaa(body, call);
        let is_assumption = body.op(call) == Op::Call && body.known(call) == Known::Assume;
        Self {
            index,
            address: None,
            declared: Footprint { place: Place::Parameter(0), bytes: Bytes::of(extent), has_tbaa_tag, effect },
            captures: if is_by_value || is_assumption { Captures::NONE } else { promised.captures },
            is_returned: promised.flags.has(ValueFlags::RETURNED),
            is_by_value,
            result_is_pointer: body.types().is_pointer(body.ty(call)),
        }
    }

    /// What the call does through it, relative to it. The places mean nothing.
    pub fn footprints(&self, callee: Option<Callee<'_>>) -> SmallVec<[Footprint; 2]> {
        let Some(callee) = callee.filter(|_| !self.is_by_value) else { return smallvec![self.declared] };
        let limited = |footprint: Footprint| Footprint { effect: footprint.effect & self.declared.effect, ..footprint };
        callee.summary.on(Place::Parameter(self.index)).map(limited).collect()
    }

    pub fn retention(&self, callee: Option<Callee<'_>>) -> Retention {
        let captures = self.captures & callee.map_or(Captures::ALL, |callee| callee.summary.captures[self.index]);
        let is_returned = self.is_returned || captures.any(Captures::RETURNED);
        // What comes back in an integer or an aggregate is not followed any further.
        let is_lost_in_result = is_returned && !self.result_is_pointer;
        let captures =
            if captures.has(Captures::PROVENANCE) || is_lost_in_result && captures.has(Captures::RETURNED_PROVENANCE) {
                Captures::ALL
            } else if captures.has(Captures::ADDRESS) || is_lost_in_result {
                Captures::ADDRESS | Captures::RETURNED_ADDRESS
            } else {
                Captures::NONE
            };
        Retention { captures, is_in_result: is_returned && self.result_is_pointer }
    }
}
