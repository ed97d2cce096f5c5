//! Summarizes one function, given the summaries of what it calls.
//!
//! Most functions reach code that may do anything. Only their calls, and the uses of their parameters, are looked at.

use memopt_cfg::{Block, Graph};
use memopt_ir::{Captures, Flags, FnFlags, Memory, ModRef, Op, Ordering, Type, Value, ValueFlags};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::Callees;
use super::summary::{Bytes, Listing, Place, Summary, Touch};
use crate::analysis::alias::{Extent, Tags, accessed, may_remap, synchronizes, unnamed_effect};
use crate::analysis::certainty::must_progress;
use crate::body::Body;
use crate::legality::{control, retyping};
use crate::program::Known;

struct Summarizer<'a, 'm> {
    body: &'a mut Body<'m>,
    callees: &'a Callees,
    summary: Summary,
    /// By block, whether a `ret` can be reached. Empty until it is asked.
    may_return: Vec<bool>,
}

pub(super) fn summarize(body: &mut Body<'_>, callees: &Callees) -> Summary {
    let summary = Summary::idle(body.arguments().len());
    let mut summarizer = Summarizer { body, callees, summary, may_return: Vec::new() };
    let insts = summarizer.weigh_control();
    if summarizer.summary.listing != Listing::Nothing {
        summarizer.list_other_memory(&insts);
    }
    for parameter in summarizer.body.arguments() {
        let (index, flags) = (parameter.index(), summarizer.body.header().parameters[parameter.index()].attrs.flags);
        if summarizer.body.types().is_pointer(summarizer.body.ty(parameter)) && !flags.has(ValueFlags::BYVAL) {
            summarizer.follow(parameter);
            // `writable` stores the bytes back on entry, so the argument must not come to be read-only memory.
            if flags.has(ValueFlags::WRITABLE) && !summarizer.summary.effect_on(index).has(ModRef::WRITE) {
                summarizer.summary.add(Touch::anywhere(Place::Parameter(index), ModRef::WRITE));
            }
        }
    }
    summarizer.summary
}

impl Summarizer<'_, '_> {
    fn is_failing(&mut self, block: Block) -> bool {
        let body = &*self.body;
        if self.may_return.is_empty() {
            self.may_return.resize(body.block_count(), false);
            let mut pending: Vec<Block> =
                body.blocks().filter(|&last| body.op(body.terminator(last)) == Op::Ret).collect();
            while let Some(reached) = pending.pop() {
                if !std::mem::replace(&mut self.may_return[reached.index()], true) {
                    pending.extend(body.predecessors(reached));
                }
            }
        }
        !self.may_return[block.index()]
    }

    /// Settles the promises and the listing. Returns the instructions whose effects are still to be listed.
    fn weigh_control(&mut self) -> Vec<Value> {
        let (mut insts, mut interacts, declared) = (Vec::new(), false, self.body.header().attrs.flags);
        for index in 0..self.body.dominators.rpo().len() {
            let block = self.body.dominators.rpo()[index];
            let mut next = self.body.first(block);
            while let Some(inst) = next {
                next = self.body.next(inst);
                if self.body.op(inst) < Op::Load || matches!(self.body.op(inst), Op::Br | Op::Switch | Op::Ret) {
                    continue;
                }
                let (kept, mut listing) = self.weigh(inst);
                self.summary.promises = self.summary.promises & kept;
                interacts |= listing != Listing::Complete || control::may_interact(self.body.program, self.body, inst);
                if listing != Listing::Nothing {
                    insts.push(inst);
                } else if self.summary.listing != Listing::Nothing && self.is_failing(block) {
                    listing = Listing::UnlessItFails;
                }
                self.summary.listing = self.summary.listing.max(listing);
                if self.summary.listing == Listing::Nothing && declared.has(self.summary.promises) {
                    self.summary.promises = FnFlags::NONE;
                    return insts;
                }
            }
        }
        let body = &*self.body;
        let rank = |block| body.dominators.rpo_index(block);
        let may_be_endless = |&block: &Block| {
            body.successors(block).iter().any(|&target| rank(target) <= rank(block))
                && (interacts || body.loops.in_irreducible_cycle(block) || !must_progress(body, &body.loops, block))
        };
        if body.dominators.rpo().iter().any(may_be_endless) {
            self.summary.promises = self.summary.promises.without(FnFlags::WILLRETURN);
        }
        insts
    }

    /// The promises that an instruction keeps, and how much of what it does can be listed.
    fn weigh(&mut self, inst: Value) -> (FnFlags, Listing) {
        let (body, all) = (&*self.body, FnFlags::NOUNWIND | FnFlags::WILLRETURN | FnFlags::NOFREE | FnFlags::NOSYNC);
        match body.op(inst) {
            Op::Load | Op::Store
                if !body.flags(inst).has(Flags::VOLATILE) && body.ordering(inst) <= Ordering::Unordered =>
            {
                return (all, Listing::Complete);
            }
            Op::Load | Op::Store | Op::Fence | Op::CmpXchg | Op::AtomicRmw | Op::VaArg => {
                let stops = if body.flags(inst).has(Flags::VOLATILE) { FnFlags::WILLRETURN } else { FnFlags::NONE };
                return (all.without(FnFlags::NOSYNC | stops), Listing::Nothing);
            }
            Op::LandingPad | Op::IndirectBr | Op::Unreachable => return (all, Listing::Complete),
            Op::Resume => return (all.without(FnFlags::NOUNWIND), Listing::Complete),
            op if !op.is_call() => return (FnFlags::NONE, Listing::Nothing),
            _ => {}
        }
        let (attrs, callee) = (self.callees.attrs(body, inst), self.callees.get(inst));
        let is_bulk = matches!(body.known(inst), Known::Copy | Known::Move | Known::Fill);
        if is_bulk && !control::is_plain_bulk(body.program, body, inst)
            || attrs.flags.has(FnFlags::RETURNS_TWICE)
            || body.call(inst).is_assembly
        {
            return (attrs.flags & FnFlags::NOUNWIND, Listing::Nothing);
        }
        let kept = attrs.flags | if attrs.memory.any(Memory::WRITES) { FnFlags::NONE } else { FnFlags::NOFREE };
        let unlisted =
            if synchronizes(body.program, body, inst, &attrs) { Listing::Nothing } else { Listing::Complete };
        match callee.map(|callee| callee.listing) {
            Some(Listing::Complete) => (kept, Listing::Complete),
            Some(Listing::UnlessItFails) if unlisted == Listing::Nothing => {
                let pad = (body.op(inst) == Op::Invoke).then(|| body.successors(body.block_of(inst))[1]);
                (
                    kept,
                    if pad.is_none_or(|pad| self.is_failing(pad)) { Listing::UnlessItFails } else { Listing::Nothing },
                )
            }
            _ => (kept, unlisted),
        }
    }

    /// What an instruction does at its operand `index`, relative to that address. The places mean nothing.
    fn touches_through(&self, inst: Value, index: usize) -> SmallVec<[Touch; 2]> {
        let (body, program) = (&*self.body, self.body.program);
        let is_tagged = retyping::may_access_with_tags(body, inst);
        let touch =
            |extent, effect| smallvec![Touch { place: Place::Unknown, bytes: Bytes::of(extent), is_tagged, effect }];
        let sized = |ty| body.types().store_size(ty).map_or(Extent::Onward, Extent::Exactly);
        if !body.op(inst).is_call() {
            let plain = if body.op(inst) == Op::Load { ModRef::READ } else { ModRef::WRITE };
            return touch(
                sized(accessed(body, inst).1),
                if control::is_plain_access(body, inst) { plain } else { ModRef::BOTH },
            );
        }
        if control::is_plain_bulk(program, body, inst) {
            let length = body.as_unsigned(body.operand(inst, 2)).and_then(|length| length.try_into().ok());
            return touch(length.map_or(Extent::Onward, Extent::Exactly), [ModRef::WRITE, ModRef::READ][index]);
        }
        let promised = program.argument_attrs(body, inst, index);
        if promised.flags.has(ValueFlags::BYVAL) {
            return touch(sized(promised.pointee), ModRef::READ);
        }
        let allowed = program.call_attrs(body, inst).memory.on(Memory::ARGUMENTS) & promised.access;
        match self.callees.get(inst) {
            Some(callee) => {
                callee.on(Place::Parameter(index)).map(|own| Touch { effect: own.effect & allowed, ..own }).collect()
            }
            None => touch(Extent::Anywhere, allowed),
        }
    }

    fn list_other_memory(&mut self, insts: &[Value]) {
        self.body.analyze_pointers();
        for &inst in insts {
            match self.body.op(inst) {
                Op::Load => self.list_operand(inst, 0),
                Op::Store => self.list_operand(inst, 1),
                op if op.is_call() && !matches!(self.body.known(inst), Known::Assume | Known::DeclareScope) => {
                    (0..self.body.call_arguments(inst).len()).for_each(|index| self.list_operand(inst, index));
                    self.list_callee(inst);
                }
                _ => {}
            }
        }
    }

    fn list_callee(&mut self, call: Value) {
        let (body, attrs) = (&*self.body, self.callees.attrs(self.body, call));
        let (unnamed, mut hidden) =
            (unnamed_effect(body, call, &attrs), attrs.memory & (Memory::ERRNO | Memory::INACCESSIBLE));
        let is_listed = |callee: &&Summary| {
            callee.listing == Listing::Complete
                || callee.listing == Listing::UnlessItFails && synchronizes(body.program, body, call, &attrs)
        };
        if let Some(callee) = self.callees.get(call).filter(is_listed) {
            let allowed = unnamed | attrs.memory.on(Memory::ERRNO);
            for touch in callee.outside() {
                self.summary.add(Touch { effect: touch.effect & allowed, ..touch });
            }
            hidden = hidden & (callee.hidden | Memory::INACCESSIBLE);
            self.summary.may_remap |= callee.may_remap;
        } else {
            self.summary.may_remap |= may_remap(body.program, body, call, &attrs);
            self.summary.add(Touch::anywhere(Place::Unknown, unnamed));
        }
        if body.types().is_pointer(body.ty(call)) && body.program.returns_fresh_object(body, call) {
            hidden |= Memory::INACCESSIBLE;
        }
        // A program may replace the allocator, or link it with `--wrap`, and keep counts where it likes.
        if body.program.is_library_call(body, call) && hidden.on(Memory::ERRNO).has(ModRef::WRITE) {
            self.summary.add(Touch::anywhere(Place::Unknown, ModRef::BOTH));
        }
        self.summary.hidden |= hidden;
    }

    /// Lists what is done at an address, unless it is in the function's own frame or is based on parameters alone.
    fn list_operand(&mut self, inst: Value, index: usize) {
        let (address, body) = (self.body.operand(inst, index), &mut *self.body);
        if !body.types().is_pointer(body.ty(address)) {
            return;
        }
        let location = body.alias.locate(&body.f, &body.dominators, address, Extent::Exactly(0), Tags::default());
        let root = *body.alias.root(location.pointer.root);
        let object = root.origin.object();
        if root.origin.is_only_arguments()
            || location.is_constant
            || object.is_some_and(|object| matches!(body.op(object), Op::Alloca | Op::Argument))
        {
            return;
        }
        let global = object.filter(|&object| body.ty(object) == Type::PTR).and_then(|object| body.as_global(object));
        let covering = body.alias.without_indices(&location);
        let offsets = Bytes::at(covering.pointer.offset).plus(Bytes::of(covering.extent));
        let offsets = if root.base == object { offsets } else { Bytes::ANYWHERE };
        for touch in self.touches_through(inst, index) {
            let place = global.map_or(Place::Unknown, Place::Global);
            self.summary.add(Touch { place, bytes: self.shifted(inst, offsets, touch.bytes), ..touch });
        }
    }

    /// Recursion could move a pointer further on each round.
    fn shifted(&self, inst: Value, offsets: Bytes, bytes: Bytes) -> Bytes {
        if offsets != Bytes::at(0) && self.callees.is_recursive(inst) { Bytes::ANYWHERE } else { offsets.plus(bytes) }
    }

    /// Finds what is done with a parameter, and with the pointers that are computed from it.
    fn follow(&mut self, parameter: Value) {
        let place = Place::Parameter(parameter.index());
        let (mut pending, mut merged) = (vec![(parameter, Bytes::at(0))], FxHashSet::default());
        let (mut captures, mut users) = (Captures::NONE, Vec::new());
        while let Some((pointer, offsets)) = pending.pop() {
            users.extend(self.body.uses(pointer));
            for memopt_ir::Use { user, index, .. } in users.drain(..) {
                if self.summary.listing == Listing::UnlessItFails && self.is_failing(self.body.block_of(user)) {
                    self.summary.listing = Listing::Nothing;
                }
                let role = self.role(user, index);
                captures |= role.captures;
                if captures.has(Captures::PROVENANCE) && self.summary.listing != Listing::Complete {
                    self.summary.listing = Listing::Nothing;
                    self.summary.captures[parameter.index()] = Captures::ALL;
                    self.summary.add(Touch::anywhere(place, ModRef::BOTH));
                    return;
                }
                if role.is_access {
                    for touch in self.touches_through(user, index) {
                        self.summary.add(Touch { place, bytes: self.shifted(user, offsets, touch.bytes), ..touch });
                    }
                }
                match role.step {
                    Some(step) if self.body.op(user) == Op::Gep => pending.push((user, offsets.plus(step))),
                    Some(step) if merged.insert(user) => pending.push((user, step)),
                    _ => {}
                }
            }
        }
        // A copy of the pointer may be what an unknown one is.
        if captures.has(Captures::PROVENANCE) {
            for touch in self.summary.on(Place::Unknown).collect::<SmallVec<[_; 4]>>() {
                self.summary.add(Touch { place, ..touch });
            }
        }
        self.summary.captures[parameter.index()] = captures;
    }

    fn role(&self, user: Value, index: usize) -> Role {
        let body = &*self.body;
        let is_pointer = body.types().is_pointer(body.ty(user));
        let role = |captures, is_access, step| Role { captures, is_access, step };
        match body.op(user) {
            Op::Load | Op::Store
                if index + 1 == body.operands(user).len() && !body.flags(user).has(Flags::VOLATILE) =>
            {
                role(Captures::NONE, true, None)
            }
            Op::Gep if is_pointer => {
                let exact = body.constant_offset(body.element_type(user), &body.operands(user)[1..]).map(Bytes::at);
                let is_forward = body.flags(user).has(Flags::INBOUNDS | Flags::NUW);
                role(Captures::NONE, false, exact.or(Some(if is_forward { Bytes::ONWARD } else { Bytes::ANYWHERE })))
            }
            Op::Phi | Op::Select | Op::BitCast | Op::AddrSpaceCast | Op::Freeze if is_pointer => {
                role(Captures::NONE, false, Some(Bytes::ANYWHERE))
            }
            Op::ICmp | Op::PtrToAddr => role(Captures::ADDRESS | Captures::RETURNED_ADDRESS, false, None),
            Op::Ret => role(Captures::RETURNED, false, None),
            Op::Call if body.known(user) == Known::Assume => role(Captures::NONE, false, None),
            op if op.is_call() && index < body.call_arguments(user).len() => {
                let promised = body.program.argument_attrs(body, user, index);
                let mut captures =
                    promised.captures & self.callees.get(user).map_or(Captures::ALL, |callee| callee.captures[index]);
                if promised.flags.has(ValueFlags::BYVAL) {
                    captures = Captures::NONE;
                }
                let is_returned = captures.any(Captures::RETURNED) || promised.flags.has(ValueFlags::RETURNED);
                let kept = match captures {
                    _ if captures.has(Captures::PROVENANCE) => Captures::ALL,
                    _ if captures.has(Captures::RETURNED_PROVENANCE) && !is_pointer => Captures::ALL,
                    _ if captures.has(Captures::ADDRESS) || is_returned && !is_pointer => {
                        Captures::ADDRESS | Captures::RETURNED_ADDRESS
                    }
                    _ => Captures::NONE,
                };
                role(kept, true, (is_returned && is_pointer).then_some(Bytes::ANYWHERE))
            }
            _ => role(Captures::ALL, false, None),
        }
    }
}

/// What an instruction does with a pointer that it is given.
struct Role {
    captures: Captures,
    is_access: bool,
    /// If its result may point into the same object, how far from the pointer.
    step: Option<Bytes>,
}
