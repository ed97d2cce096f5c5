//! The one sweep that finds each pointer's objects, and when each local object escapes.
//!
//! Objects that meet in a phi or select join one class, so the cost is near-linear however many there are. Time is
//! an instruction's place in reverse post-order when the sweep ran.

use memopt_cfg::{Dominators, Graph, Loops};
use memopt_ir::{Captures, Flags, FnFlags, Function, Memory, Op, Ordering, Value, ValueAttrs, ValueFlags};

use super::objects::{ALONE, Definition, Escape, Escaping, ObjectFacts, UNSEEN};
use super::underlying::{
    ARGUMENT, AT_RETURN, INTEGER, LATEST, LOCAL, NEVER, NO_OBJECT, SEVERAL, Time, UNKNOWN, UnderlyingObject,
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
        self.facts.clear();
        self.facts.resize(f.value_count(), ALONE);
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

    fn find(&mut self, mut object: u32) -> u32 {
        loop {
            let parent = self.facts[object as usize].class;
            if parent == NO_OBJECT || parent == object {
                return object;
            }
            let grandparent = self.facts[parent as usize].class;
            self.facts[object as usize].class = grandparent;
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
        let mut time = 0;
        // The classes that others have absorbed.
        let mut joined = Vec::new();
        for &block in dominators.rpo() {
            self.objects.block_times[block.index()] = time + 1;
            // What happens in a cycle may come before any of the cycle's instructions.
            let earliest = || dominators.rpo()[loops.earliest_reachable(block) as usize];
            let cycle_start = loops.in_cycle(block).then(|| self.objects.block_times[earliest().index()]);
            for inst in f.insts(block) {
                time += 1;
                let underlying = self.plain_underlying(inst).unwrap_or_else(|| {
                    let is_pointer = f.types().is_pointer(f.ty(inst));
                    if is_pointer && cycle_start.is_some() && f.op(inst) == Op::Phi {
                        self.objects.unsettled.push(inst);
                    }
                    let underlying =
                        if is_pointer { self.first_underlying(inst, &mut joined) } else { UnderlyingObject::NOTHING };
                    self.note_escapes(inst, cycle_start.unwrap_or(time), cycle_start.is_some());
                    underlying
                });
                self.objects.definitions[inst.index()] = Definition { underlying, time };
            }
        }
        self.objects.unsettled.reverse();
        while let Some(inst) = self.objects.unsettled.pop() {
            let old = self.objects.definitions[inst.index()].underlying;
            let new = self.add_inputs(old, inst, &mut joined);
            if new != old {
                self.objects.definitions[inst.index()].underlying = new;
                self.objects.unsettled.extend(f.users(inst).filter(|&user| f.types().is_pointer(f.ty(user))));
            }
        }
        for object in joined {
            self.objects.facts[object as usize].class = self.objects.find(object);
        }
        self.settle_escapes();
    }

    /// The underlying object of one of the many instructions that let nothing escape and join no objects. The others go on to
    /// [`first_underlying`](Self::first_underlying) and [`note_escapes`](Self::note_escapes).
    #[inline(always)]
    fn plain_underlying(&self, inst: Value) -> Option<UnderlyingObject> {
        let (f, op, is_pointer) = (self.f, self.f.op(inst), self.f.types().is_pointer(self.f.ty(inst)));
        if op == Op::Gep && is_pointer {
            return Some(self.objects.so_far(f, f.operand(inst, 0)));
        }
        // The hardware behind a volatile access sees its address.
        let is_quiet_load = op == Op::Load && !f.flags(inst).has(Flags::VOLATILE);
        let is_numeric = op.is_binary_or_numeric_cast()
            || matches!(op, Op::ICmp | Op::FCmp | Op::PtrToAddr | Op::Br)
            || matches!(op, Op::Phi | Op::Select) && !is_pointer;
        (is_quiet_load | is_numeric).then_some(if is_pointer {
            UnderlyingObject::of_kind(UNKNOWN)
        } else {
            UnderlyingObject::NOTHING
        })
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
            Op::BitCast | Op::AddrSpaceCast | Op::Freeze if f.types().is_pointer(f.ty(f.operand(inst, 0))) => {
                UnderlyingObject::NOTHING
            }
            Op::Phi | Op::Select => UnderlyingObject::NOTHING,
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
            Op::Select | Op::Phi => f.operands(inst),
            _ if op.is_call() => f.call_arguments(inst),
            _ => &[],
        };
        let null_is_nothing = effects::null_is_invalid(f, f.ty(inst));
        for (index, &input) in inputs.iter().enumerate().filter(|&(_, &input)| f.types().is_pointer(f.ty(input))) {
            let is_nothing =
                matches!(f.op(input), Op::Undef | Op::Poison) || f.op(input) == Op::Zero && null_is_nothing;
            let is_passed_on = match op {
                Op::Phi | Op::Select => !is_nothing,
                _ => !op.is_call() || is_only_returned(&self.program.argument_attrs(f, inst, index)),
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
            self.objects.facts[kept as usize].class = kept;
            self.objects.facts[absorbed as usize].class = kept;
            joined.push(absorbed);
        }
        UnderlyingObject { object: a.object, kinds: kinds | SEVERAL }
    }

    #[inline]
    fn note_escapes(&mut self, inst: Value, time: Time, is_repeated: bool) {
        let f = self.f;
        let operands = f.operands(inst);
        let by = Some(inst);
        let escaping = match f.op(inst) {
            Op::Store if !f.flags(inst).has(Flags::VOLATILE) => &operands[..1],
            Op::Phi | Op::Select | Op::BitCast | Op::AddrSpaceCast | Op::Freeze if f.types().is_pointer(f.ty(inst)) => {
                return;
            }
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
        if self.program.returns_fresh_object(f, call) && self.program.may_keep_result(f, call) {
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
        let op = self.f.op(value);
        op != Op::Load && !op.is_constant() && self.f.types().is_pointer(self.f.ty(value))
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
            } else if let Some(facts) = objects.facts.get_mut(underlying.object as usize) {
                facts.release = facts.release.min(release.time);
            }
        }
        let mut escapes = std::mem::take(&mut objects.escapes);
        for (pointer, escape) in escapes.drain(..) {
            let underlying = objects.definitions[pointer.index()].underlying;
            let Some(class) = objects.class(underlying).filter(|_| underlying.kinds & LOCAL != 0) else { continue };
            let (what, earliest) = if underlying.kinds & SEVERAL != 0 {
                (Escaping::Class(class), &mut objects.facts[class as usize].class_escape)
            } else {
                (Escaping::Object(underlying.object), &mut objects.facts[underlying.object as usize].escape)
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
        let class = |objects: &ObjectFacts, local: Value| {
            objects.class(UnderlyingObject::of_object(local, LOCAL)).unwrap_or(0) as usize
        };
        for &local in &objects.locals {
            let together = objects.facts[class(objects, local)].class_escape;
            objects.facts[local.index()].escape = objects.facts[local.index()].escape.min(together);
        }
        while let Some(local) = objects.locals.pop() {
            let (class, own) = (class(objects, local), objects.facts[local.index()].escape);
            objects.facts[class].class_escape = objects.facts[class].class_escape.min(own);
        }
    }
}

/// Whether the result may be based on the argument in a way that escape alone does not account for.
fn is_only_returned(attrs: &ValueAttrs) -> bool {
    attrs.flags.has(ValueFlags::RETURNED)
        || attrs.captures.has(Captures::RETURNED_PROVENANCE) && !attrs.captures.has(Captures::PROVENANCE)
}
