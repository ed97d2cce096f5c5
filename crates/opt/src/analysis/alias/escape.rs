//! The one sweep that finds each pointer's objects, and when each local object escapes.
//!
//! Objects that meet in a phi or select join one class, so the cost is near-linear however many there are. Time is
//! an instruction's place in reverse post-order when the sweep ran.

use memopt_cfg::{Dominators, Graph, Loops};
use memopt_ir::{Captures, Flags, FnFlags, Function, Memory, Op, Ordering, Value, ValueAttrs, ValueFlags};

use super::objects::{Definition, Escape, Escaping, Exposure, ObjectFacts, UNSEEN};
use super::underlying::{
    ANYTHING, ARGUMENT, AT_RETURN, INTEGER, LATEST, LOCAL, NEVER, NO_OBJECT, SEVERAL, Time, UNKNOWN, UnderlyingObject,
};
use crate::facts::effects;
use crate::facts::{Known, ParameterSet, Program};

struct EscapeSweep<'a, 'm> {
    program: &'a Program<'m>,
    f: &'a Function<'m>,
    objects: &'a mut ObjectFacts,
}

impl ObjectFacts {
    /// The `inferred` parameters count as `noalias`.
    pub fn analyze<'m>(
        &mut self,
        program: &Program<'m>,
        f: &Function<'m>,
        dominators: &Dominators,
        loops: &Loops,
        inferred: ParameterSet,
    ) {
        self.facts.reset(f.value_count());
        self.definitions.clear();
        self.definitions.resize(f.value_count(), Definition { underlying: UnderlyingObject::NOTHING, ..UNSEEN });
        self.block_times.clear();
        self.block_times.resize(f.block_count(), LATEST);
        self.repeated_declarations.clear();
        crate::tables::recycle(&mut self.first_escapes, 0);
        self.first_release = NEVER;
        self.returns_twice = false;
        self.may_publish_quietly = false;
        EscapeSweep { program, f, objects: self }.run(dominators, loops, inferred);
    }

    /// Whether a sweep would learn nothing from the instruction but its time and its own underlying object.
    #[inline]
    pub fn is_quiet(&self, program: &Program<'_>, f: &Function<'_>, inst: Value) -> bool {
        let is_local = |&value: &Value| self.definition(value).underlying.kinds & LOCAL != 0;
        match f.op(inst) {
            Op::Load => effects::is_plain_access(f, inst),
            Op::Store => effects::is_plain_access(f, inst) && !is_local(&f.operand(inst, 0)),
            Op::ICmp | Op::Br => true,
            Op::Call if effects::is_plain_mem_intrinsic(program, f, inst) => true,
            Op::Call => {
                program.known(f, inst) == Known::Nothing
                    && effects::effect_of(program, f, inst).is_none()
                    && !f.types().is_pointer(f.ty(inst))
                    && !f.operands(inst).iter().any(is_local)
            }
            op => op.is_arithmetic_or_phi() && (passes_pointer_on(f, inst) || !f.operands(inst).iter().any(is_local)),
        }
    }

    /// Finds the objects of some pointers, among which are all that are computed from them. False if that changes, or
    /// might change, a class or an escape.
    pub fn find_again<'m>(&mut self, program: &Program<'m>, f: &Function<'m>, pointers: &[Value]) -> bool {
        let before: Vec<UnderlyingObject> = pointers.iter().map(|&pointer| self.so_far(f, pointer)).collect();
        for &pointer in pointers {
            self.definitions[pointer.index()].underlying = match f.op(pointer) {
                _ if passes_pointer_on(f, pointer) => UnderlyingObject::NOTHING,
                Op::IntToPtr => UnderlyingObject::of_kind(UNKNOWN | INTEGER),
                Op::Load | Op::ExtractValue => UnderlyingObject::of_kind(UNKNOWN),
                _ => return false,
            };
        }
        self.facts.allow_for(f.value_count());
        self.unsettled.extend(pointers);
        let mut joined = Vec::new();
        EscapeSweep { program, f, objects: self }.settle_cycles(&mut joined);
        let is_harmless = |(&pointer, old): (&Value, UnderlyingObject)| {
            let new = self.so_far(f, pointer);
            old.kinds & ANYTHING != 0
                || old.kinds & (LOCAL | SEVERAL) == 0 && new.kinds & LOCAL == 0
                || self.agree(old, new)
        };
        joined.is_empty() && pointers.iter().zip(before).all(is_harmless)
    }

    fn find(&mut self, mut object: u32) -> u32 {
        loop {
            let parent = self.facts.of(object).class;
            if parent == NO_OBJECT || parent == object {
                return object;
            }
            let grandparent = self.facts.of(parent).class;
            self.facts.edit(object).class = grandparent;
            object = grandparent;
        }
    }
}

impl EscapeSweep<'_, '_> {
    fn run(&mut self, dominators: &Dominators, loops: &Loops, inferred: ParameterSet) {
        let f = self.f;
        for (argument, parameter) in f.arguments().zip(&f.header().parameters) {
            let is_local = parameter.attrs.flags.any(ValueFlags::NOALIAS | ValueFlags::BYVAL)
                || inferred.contains(argument.index());
            let underlying =
                if is_local { self.local(argument) } else { UnderlyingObject::of_object(argument, ARGUMENT) };
            self.objects.definitions[argument.index()].underlying = underlying;
            if is_local && !parameter.attrs.flags.any(ValueFlags::BYVAL | ValueFlags::DEAD_ON_RETURN) {
                self.objects.escapes.push((argument, Escape { time: AT_RETURN, by: None }));
            }
        }
        // The classes that others have absorbed.
        let mut joined = Vec::new();
        self.define_all(dominators, loops, &mut joined);
        self.settle_cycles(&mut joined);
        for object in joined {
            self.objects.facts.edit(object).class = self.objects.find(object);
        }
        let mut exposures = std::mem::take(&mut self.objects.exposures);
        exposures.drain(..).for_each(|exposure| self.note_escapes(exposure));
        self.objects.exposures = exposures;
        self.settle_escapes();
    }

    /// Gives each instruction its time and a first underlying object, and lists those that may let an object escape.
    fn define_all(&mut self, dominators: &Dominators, loops: &Loops, joined: &mut Vec<u32>) {
        let f = self.f;
        let mut time = 0;
        for &block in dominators.rpo() {
            self.objects.block_times[block.index()] = time + 1;
            // What happens in a cycle may come before any of the cycle's instructions.
            let earliest = || dominators.rpo()[loops.earliest_reachable(block) as usize];
            let cycle_start = loops.in_cycle(block).then(|| self.objects.block_times[earliest().index()]);
            for inst in f.insts(block) {
                time += 1;
                let underlying = self.plain_underlying(inst).unwrap_or_else(|| {
                    let exposure =
                        Exposure { inst, time: cycle_start.unwrap_or(time), is_repeated: cycle_start.is_some() };
                    self.define_other(exposure, joined)
                });
                self.objects.definitions[inst.index()] = Definition { underlying, time };
            }
        }
    }

    /// The underlying object of one of the many instructions that let nothing escape and join no objects.
    #[inline(always)]
    fn plain_underlying(&self, inst: Value) -> Option<UnderlyingObject> {
        let (f, op) = (self.f, self.f.op(inst));
        if f.types().is_pointer(f.ty(inst)) {
            return match op {
                Op::Gep => Some(self.objects.so_far(f, f.operand(inst, 0))),
                // The hardware behind a volatile access sees its address.
                Op::Load if !f.flags(inst).has(Flags::VOLATILE) => Some(UnderlyingObject::of_kind(UNKNOWN)),
                _ => None,
            };
        }
        let is_plain = op.is_binary_or_numeric_cast()
            | matches!(op, Op::ICmp | Op::FCmp | Op::PtrToAddr | Op::Br | Op::Phi | Op::Select)
            | (op == Op::Load) & !f.flags(inst).has(Flags::VOLATILE);
        is_plain.then_some(UnderlyingObject::NOTHING)
    }

    #[inline]
    fn define_other(&mut self, exposure: Exposure, joined: &mut Vec<u32>) -> UnderlyingObject {
        let (f, inst) = (self.f, exposure.inst);
        let is_pointer = f.types().is_pointer(f.ty(inst));
        match f.op(inst) {
            Op::Phi if exposure.is_repeated => self.objects.unsettled.push(inst),
            Op::Phi | Op::Select | Op::BitCast | Op::AddrSpaceCast | Op::Freeze if is_pointer => {}
            _ => self.objects.exposures.push(exposure),
        }
        if is_pointer { self.first_underlying(inst, joined) } else { UnderlyingObject::NOTHING }
    }

    /// Adds to each phi in a cycle, and to what is computed from it, the objects that come round the back edges.
    fn settle_cycles(&mut self, joined: &mut Vec<u32>) {
        let f = self.f;
        self.objects.unsettled.reverse();
        while let Some(inst) = self.objects.unsettled.pop() {
            let old = self.objects.definitions[inst.index()].underlying;
            let new = self.add_inputs(old, inst, joined);
            if new != old {
                self.objects.definitions[inst.index()].underlying = new;
                let may_pass_on = |&user: &Value| f.op(user) != Op::Load && f.types().is_pointer(f.ty(user));
                self.objects.unsettled.extend(f.users(inst).filter(may_pass_on));
            }
        }
    }

    fn local(&mut self, object: Value) -> UnderlyingObject {
        self.objects.locals.push(object);
        UnderlyingObject::of_object(object, LOCAL)
    }

    fn first_underlying(&mut self, inst: Value, joined: &mut Vec<u32>) -> UnderlyingObject {
        let f = self.f;
        let own = match f.op(inst) {
            Op::Alloca => {
                // `llvm.stackrestore` ends the life of such an object without naming it.
                if f.block_of(inst) != f.entry() || f.operands(inst).iter().any(|&count| f.op(count) != Op::Int) {
                    self.objects.escapes.push((inst, Escape { time: 0, by: None }));
                }
                return self.local(inst);
            }
            _ if passes_pointer_on(f, inst) => UnderlyingObject::NOTHING,
            op if op.is_call() && self.returns_argument(inst) => UnderlyingObject::NOTHING,
            op if op.is_call() && self.program.returns_fresh_object(f, inst) => self.local(inst),
            Op::IntToPtr => UnderlyingObject::of_kind(UNKNOWN | INTEGER),
            _ => UnderlyingObject::of_kind(UNKNOWN),
        };
        self.add_inputs(own, inst, joined)
    }

    fn returns_argument(&self, call: Value) -> bool {
        self.program.known(self.f, call) == Known::SameObject
            || self.f.argument_attrs(call).iter().any(|attrs| attrs.flags.has(ValueFlags::RETURNED))
    }

    /// `underlying` together with those of the pointers that the instruction may pass on.
    fn add_inputs(&mut self, mut underlying: UnderlyingObject, inst: Value, joined: &mut Vec<u32>) -> UnderlyingObject {
        let (f, op) = (self.f, self.f.op(inst));
        let inputs = match op {
            Op::Gep | Op::BitCast | Op::AddrSpaceCast | Op::Freeze => &f.operands(inst)[..1],
            Op::Phi => f.operands(inst),
            Op::Select => &f.operands(inst)[1..],
            _ if op.is_call() => f.call_arguments(inst),
            _ => &[],
        };
        for (index, &input) in inputs.iter().enumerate() {
            let is_passed_on = match (op, f.op(input)) {
                (Op::Phi | Op::Select, Op::Undef | Op::Poison) => false,
                (Op::Phi | Op::Select, Op::Zero) => !effects::null_is_invalid(f, f.ty(inst)),
                (Op::Phi | Op::Select, _) => true,
                _ => {
                    f.types().is_pointer(f.ty(input))
                        && (!op.is_call() || is_only_returned(&self.program.argument_attrs(f, inst, index)))
                }
            };
            if is_passed_on {
                underlying = self.join(underlying, self.objects.so_far(f, input), joined);
            }
        }
        underlying
    }

    fn join(&mut self, a: UnderlyingObject, b: UnderlyingObject, joined: &mut Vec<u32>) -> UnderlyingObject {
        let kinds = a.kinds | b.kinds;
        if a.object == NO_OBJECT || b.object == NO_OBJECT || a.object == b.object {
            return UnderlyingObject { object: a.object.min(b.object), kinds };
        }
        let (kept, absorbed) = (self.objects.find(a.object), self.objects.find(b.object));
        if kept != absorbed {
            self.objects.facts.edit(kept).class = kept;
            self.objects.facts.edit(absorbed).class = kept;
            joined.push(absorbed);
        }
        UnderlyingObject { object: a.object, kinds: kinds | SEVERAL }
    }

    #[inline]
    fn note_escapes(&mut self, Exposure { inst, time, is_repeated }: Exposure) {
        let f = self.f;
        let operands = f.operands(inst);
        let by = Some(inst);
        let escaping = match f.op(inst) {
            Op::Store if !f.flags(inst).has(Flags::VOLATILE) => &operands[..1],
            Op::Ret => return operands.iter().for_each(|&result| self.escape(result, Escape { time: AT_RETURN, by })),
            op if op.is_call() => return self.note_call(inst, time, is_repeated),
            _ => operands,
        };
        escaping.iter().for_each(|&operand| self.escape(operand, Escape { time, by }));
        self.objects.may_publish_quietly |= matches!(f.ordering(inst), Ordering::Unordered | Ordering::Monotonic);
        if f.op(inst) == Op::Fence || f.ordering(inst) == Ordering::Synchronizing {
            self.objects.first_release = self.objects.first_release.min(time);
        }
    }

    fn note_call(&mut self, call: Value, time: Time, is_repeated: bool) {
        let f = self.f;
        match self.program.known(f, call) {
            Known::DeclareScope if is_repeated => return self.objects.repeated_declarations.push(call),
            Known::Assume if f.call(call).separates_storage => return self.objects.storage_assumptions.push(call),
            Known::DeclareScope | Known::Assume | Known::LifetimeStart | Known::LifetimeEnd => return,
            Known::RestoreStack => self.objects.first_release = self.objects.first_release.min(time),
            _ => {}
        }
        let attrs = self.program.call_attrs(f, call);
        let here = Escape { time, by: Some(call) };
        self.objects.returns_twice |= attrs.flags.has(FnFlags::RETURNS_TWICE);
        // `nosync` allows relaxed atomics.
        self.objects.may_publish_quietly |= attrs.flags.has(FnFlags::NOSYNC)
            && attrs.memory.any(Memory::WRITES)
            && !self.program.is_library_call(f, call);
        let may_free = effects::writes_more_than_errno(&attrs) && !attrs.flags.has(FnFlags::NOFREE | FnFlags::NOSYNC);
        if may_free || effects::may_remap(&attrs, self.program.is_library_call(f, call)) {
            self.objects.first_release = self.objects.first_release.min(time);
        }
        if self.may_be_local(call)
            && self.program.returns_fresh_object(f, call)
            && self.program.may_keep_result(f, call)
        {
            self.escape(call, here);
        }
        let (arguments, operands) = (f.call_arguments(call), f.operands(call));
        for (index, &argument) in arguments.iter().enumerate() {
            if !self.may_be_local(argument) {
                continue;
            }
            let promised = self.program.argument_attrs(f, call, index);
            let is_tracked = is_only_returned(&promised) && f.types().is_pointer(f.ty(call));
            let is_kept = promised.captures.any(Captures::PROVENANCE | Captures::RETURNED_PROVENANCE)
                || promised.flags.has(ValueFlags::RETURNED);
            if is_kept
                && !promised.flags.has(ValueFlags::BYVAL)
                && (!is_tracked || promised.captures.has(Captures::PROVENANCE))
            {
                self.objects.escapes.push((argument, here));
            }
            if may_free && !promised.flags.any(ValueFlags::NOFREE | ValueFlags::BYVAL) {
                self.objects.releases.push((argument, here));
            }
        }
        let bundled = &operands[arguments.len()..operands.len() - 1];
        bundled.iter().for_each(|&operand| self.escape(operand, here));
    }

    #[inline]
    fn may_be_local(&self, value: Value) -> bool {
        self.objects.definitions[value.index()].underlying.kinds & LOCAL != 0
    }

    #[inline]
    fn escape(&mut self, value: Value, escape: Escape) {
        if self.may_be_local(value) {
            self.objects.escapes.push((value, escape));
        }
    }

    fn settle_escapes(&mut self) {
        let objects = &mut *self.objects;
        // A second return from `setjmp` comes along an edge that the graph does not show.
        if objects.returns_twice {
            objects.escapes.extend(objects.locals.iter().map(|&local| (local, Escape { time: 0, by: None })));
            objects.first_release = 0;
        }
        while let Some((pointer, release)) = objects.releases.pop() {
            let underlying = objects.definitions[pointer.index()].underlying;
            if underlying.kinds & SEVERAL != 0 {
                objects.escapes.push((pointer, release));
            } else {
                let facts = objects.facts.edit(underlying.object);
                facts.release = facts.release.min(release.time);
            }
        }
        let mut escapes = std::mem::take(&mut objects.escapes);
        for (pointer, escape) in escapes.drain(..) {
            let underlying = objects.definitions[pointer.index()].underlying;
            let Some(class) = objects.class(underlying) else { continue };
            let (what, earliest) = if underlying.kinds & SEVERAL != 0 {
                (Escaping::Class(class), &mut objects.facts.edit(class).class_escape)
            } else {
                (Escaping::Object(underlying.object), &mut objects.facts.edit(underlying.object).escape)
            };
            if escape.time < *earliest {
                *earliest = escape.time;
                if escape.time < AT_RETURN {
                    objects.first_escapes.insert(what, escape);
                }
            }
        }
        objects.escapes = escapes;
        // An object escapes when a pointer to any member of its class does. Such a pointer is in turn exposed once any
        // member has escaped.
        let class =
            |objects: &ObjectFacts, local| objects.class(UnderlyingObject::of_object(local, LOCAL)).unwrap_or(0);
        for &local in &objects.locals {
            let together = objects.facts.of(class(objects, local)).class_escape;
            let own = objects.facts.edit(local.index() as u32);
            own.escape = own.escape.min(together);
        }
        while let Some(local) = objects.locals.pop() {
            let own = objects.facts.of(local.index() as u32).escape;
            let together = objects.facts.edit(class(objects, local));
            together.class_escape = together.class_escape.min(own);
        }
    }
}

/// Whether the instruction is a pointer whose objects are those of its operands.
#[inline]
pub(super) fn passes_pointer_on(f: &Function<'_>, inst: Value) -> bool {
    let is_pointer = |value| f.types().is_pointer(f.ty(value));
    match f.op(inst) {
        Op::Gep | Op::Phi | Op::Select => is_pointer(inst),
        Op::BitCast | Op::AddrSpaceCast | Op::Freeze => is_pointer(inst) && is_pointer(f.operand(inst, 0)),
        _ => false,
    }
}

/// Whether the result may be based on the argument in a way that escape alone does not account for.
fn is_only_returned(attrs: &ValueAttrs) -> bool {
    attrs.flags.has(ValueFlags::RETURNED)
        || attrs.captures.has(Captures::RETURNED_PROVENANCE) && !attrs.captures.has(Captures::PROVENANCE)
}
