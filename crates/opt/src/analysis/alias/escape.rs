//! The one sweep that finds each pointer's objects, and when each local object escapes.
//!
//! Objects that meet in a phi or select join one class, so the cost is near-linear however many there are. Time is
//! an instruction's place in reverse post-order when the sweep ran.

use memopt_cfg::{Dominators, Graph, Loops};
use memopt_ir::{Captures, Flags, FnFlags, Function, Memory, Op, Ordering, Value, ValueAttrs, ValueFlags};

use super::objects::{ALONE, Birth, Origins, UNSEEN};
use super::origin::{ARGUMENT, AT_RETURN, INTEGER, LATEST, LOCAL, NEVER, NO_OBJECT, Origin, SEVERAL, Time, UNKNOWN};
use crate::facts::effects;
use crate::facts::{Known, ParameterSet, Program};

struct Sweep<'a, 'm> {
    program: &'a Program<'m>,
    f: &'a Function<'m>,
    origins: &'a mut Origins,
}

impl Origins {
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
        self.births.clear();
        self.births.resize(f.value_count(), Birth { origin: Origin::NOTHING, ..UNSEEN });
        self.block_times.clear();
        self.block_times.resize(f.block_count(), LATEST);
        self.repeated_declarations.clear();
        (self.first_release, self.returns_twice, self.may_publish_quietly) = (NEVER, false, false);
        Sweep { program, f, origins: self }.run(dominators, loops, inferred);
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

impl Sweep<'_, '_> {
    fn run(&mut self, dominators: &Dominators, loops: &Loops, inferred: ParameterSet) {
        let f = self.f;
        for (argument, parameter) in f.arguments().zip(&f.header().parameters) {
            let is_local = parameter.attrs.flags.any(ValueFlags::NOALIAS | ValueFlags::BYVAL)
                || inferred.contains(argument.index());
            let origin = if is_local { self.local(argument) } else { Origin::of_object(argument, ARGUMENT) };
            self.origins.births[argument.index()].origin = origin;
            if is_local && !parameter.attrs.flags.any(ValueFlags::BYVAL | ValueFlags::DEAD_ON_RETURN) {
                self.origins.escapes.push((argument, AT_RETURN));
            }
        }
        let (mut time, mut joined) = (0, Vec::new());
        for &block in dominators.rpo() {
            self.origins.block_times[block.index()] = time + 1;
            let earliest = || dominators.rpo()[loops.earliest_reachable(block) as usize];
            let cycle_start = loops.in_cycle(block).then(|| self.origins.block_times[earliest().index()]);
            for inst in f.insts(block) {
                time += 1;
                let origin = self.plain_origin(inst).unwrap_or_else(|| {
                    let is_pointer = f.types().is_pointer(f.ty(inst));
                    if is_pointer && cycle_start.is_some() && f.op(inst) == Op::Phi {
                        self.origins.unsettled.push(inst);
                    }
                    let origin = if is_pointer { self.first_origin(inst, &mut joined) } else { Origin::NOTHING };
                    self.note_escapes(inst, cycle_start.unwrap_or(time), cycle_start.is_some());
                    origin
                });
                self.origins.births[inst.index()] = Birth { origin, time };
            }
        }
        self.origins.unsettled.reverse();
        while let Some(inst) = self.origins.unsettled.pop() {
            let old = self.origins.births[inst.index()].origin;
            let new = self.add_inputs(old, inst, &mut joined);
            if new != old {
                self.origins.births[inst.index()].origin = new;
                self.origins.unsettled.extend(f.users(inst).filter(|&user| f.types().is_pointer(f.ty(user))));
            }
        }
        for object in joined {
            self.origins.facts[object as usize].class = self.origins.find(object);
        }
        self.settle_escapes();
    }

    /// The origin of one of the many instructions that let nothing escape and join no objects. The others go on to
    /// [`first_origin`](Self::first_origin) and [`note_escapes`](Self::note_escapes).
    #[inline(always)]
    fn plain_origin(&self, inst: Value) -> Option<Origin> {
        let (f, op, is_pointer) = (self.f, self.f.op(inst), self.f.types().is_pointer(self.f.ty(inst)));
        if op == Op::Gep && is_pointer {
            return Some(self.origins.so_far(f, f.operand(inst, 0)));
        }
        // The hardware behind a volatile access sees its address.
        let is_quiet_load = op == Op::Load && !f.flags(inst).has(Flags::VOLATILE);
        let is_numeric = op <= Op::SiToFp
            || matches!(op, Op::ICmp | Op::FCmp | Op::PtrToAddr | Op::Br)
            || matches!(op, Op::Phi | Op::Select) && !is_pointer;
        (is_quiet_load | is_numeric).then_some(if is_pointer { Origin::of_kind(UNKNOWN) } else { Origin::NOTHING })
    }

    fn local(&mut self, object: Value) -> Origin {
        self.origins.locals.push(object);
        Origin::of_object(object, LOCAL)
    }

    fn first_origin(&mut self, inst: Value, joined: &mut Vec<u32>) -> Origin {
        let f = self.f;
        let own = match f.op(inst) {
            Op::Alloca => {
                // `llvm.stackrestore` ends the life of such an object without naming it.
                if f.block_of(inst) != f.entry() || f.operands(inst).iter().any(|&count| f.op(count) != Op::Int) {
                    self.origins.escapes.push((inst, 0));
                }
                return self.local(inst);
            }
            Op::BitCast | Op::AddrSpaceCast | Op::Freeze if f.types().is_pointer(f.ty(f.operand(inst, 0))) => {
                Origin::NOTHING
            }
            Op::Phi | Op::Select => Origin::NOTHING,
            op if op.is_call() && self.returns_argument(inst) => Origin::NOTHING,
            op if op.is_call() && self.program.returns_fresh_object(f, inst) => self.local(inst),
            Op::IntToPtr => Origin::of_kind(UNKNOWN | INTEGER),
            _ => Origin::of_kind(UNKNOWN),
        };
        self.add_inputs(own, inst, joined)
    }

    fn returns_argument(&self, call: Value) -> bool {
        self.program.known(self.f, call) == Known::SameObject
            || self.f.argument_attrs(call).iter().any(|attrs| attrs.flags.has(ValueFlags::RETURNED))
    }

    /// `origin` together with those of the pointers that the instruction may pass on.
    fn add_inputs(&mut self, mut origin: Origin, inst: Value, joined: &mut Vec<u32>) -> Origin {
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
                origin = self.join(origin, self.origins.so_far(f, input), joined);
            }
        }
        origin
    }

    fn join(&mut self, a: Origin, b: Origin, joined: &mut Vec<u32>) -> Origin {
        let kinds = a.kinds | b.kinds;
        if a.object == NO_OBJECT || b.object == NO_OBJECT || a.object == b.object {
            return Origin { object: a.object.min(b.object), kinds };
        }
        let (kept, absorbed) = (self.origins.find(a.object), self.origins.find(b.object));
        if kept != absorbed {
            self.origins.facts[kept as usize].class = kept;
            self.origins.facts[absorbed as usize].class = kept;
            joined.push(absorbed);
        }
        Origin { object: a.object, kinds: kinds | SEVERAL }
    }

    #[inline]
    fn note_escapes(&mut self, inst: Value, time: Time, is_repeated: bool) {
        let f = self.f;
        let operands = f.operands(inst);
        let escaping = match f.op(inst) {
            Op::Store if !f.flags(inst).has(Flags::VOLATILE) => &operands[..1],
            Op::Phi | Op::Select | Op::BitCast | Op::AddrSpaceCast | Op::Freeze if f.types().is_pointer(f.ty(inst)) => {
                return;
            }
            Op::Ret => return operands.iter().for_each(|&result| self.escape(result, AT_RETURN)),
            op if op.is_call() => return self.note_call(inst, time, is_repeated),
            _ => operands,
        };
        escaping.iter().for_each(|&operand| self.escape(operand, time));
        self.origins.may_publish_quietly |= matches!(f.ordering(inst), Ordering::Unordered | Ordering::Monotonic);
        if f.op(inst) == Op::Fence || f.ordering(inst) == Ordering::Synchronizing {
            self.origins.first_release = self.origins.first_release.min(time);
        }
    }

    fn note_call(&mut self, call: Value, time: Time, is_repeated: bool) {
        let f = self.f;
        match self.program.known(f, call) {
            Known::DeclareScope if is_repeated => return self.origins.repeated_declarations.push(call),
            Known::DeclareScope | Known::Assume | Known::LifetimeStart | Known::LifetimeEnd => return,
            Known::RestoreStack => self.origins.first_release = self.origins.first_release.min(time),
            _ => {}
        }
        let attrs = self.program.call_attrs(f, call);
        self.origins.returns_twice |= attrs.flags.has(FnFlags::RETURNS_TWICE);
        // `nosync` allows relaxed atomics.
        self.origins.may_publish_quietly |= attrs.flags.has(FnFlags::NOSYNC)
            && attrs.memory.any(Memory::WRITES)
            && !self.program.is_library_call(f, call);
        let may_free = attrs.memory.any(Memory::WRITES) && !attrs.flags.has(FnFlags::NOFREE | FnFlags::NOSYNC);
        if may_free || effects::may_remap(&attrs, self.program.is_library_call(f, call)) {
            self.origins.first_release = self.origins.first_release.min(time);
        }
        if self.program.returns_fresh_object(f, call) && self.program.may_keep_result(f, call) {
            self.escape(call, time);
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
                self.origins.escapes.push((argument, time));
            }
            if may_free && !promised.flags.any(ValueFlags::NOFREE | ValueFlags::BYVAL) {
                self.origins.releases.push((argument, time));
            }
        }
        operands[arguments.len()..operands.len() - 1].iter().for_each(|&operand| self.escape(operand, time));
    }

    #[inline]
    fn may_be_local(&self, value: Value) -> bool {
        let op = self.f.op(value);
        op != Op::Load && !op.is_constant() && self.f.types().is_pointer(self.f.ty(value))
    }

    #[inline]
    fn escape(&mut self, value: Value, time: Time) {
        if self.may_be_local(value) {
            self.origins.escapes.push((value, time));
        }
    }

    fn settle_escapes(&mut self) {
        let origins = &mut *self.origins;
        // A second return from `setjmp` comes along an edge that the graph does not show.
        if origins.returns_twice {
            origins.escapes.extend(origins.locals.iter().map(|&local| (local, 0)));
            origins.first_release = 0;
        }
        while let Some((pointer, time)) = origins.releases.pop() {
            let origin = origins.births[pointer.index()].origin;
            if origin.kinds & SEVERAL != 0 {
                origins.escapes.push((pointer, time));
            } else if let Some(facts) = origins.facts.get_mut(origin.object as usize) {
                facts.release = facts.release.min(time);
            }
        }
        while let Some((pointer, time)) = origins.escapes.pop() {
            let origin = origins.births[pointer.index()].origin;
            let Some(class) = origins.class(origin).filter(|_| origin.kinds & LOCAL != 0) else { continue };
            let earliest = if origin.kinds & SEVERAL != 0 {
                &mut origins.facts[class as usize].class_escape
            } else {
                &mut origins.facts[origin.object as usize].escape
            };
            *earliest = time.min(*earliest);
        }
        let class =
            |origins: &Origins, local: Value| origins.class(Origin::of_object(local, LOCAL)).unwrap_or(0) as usize;
        for &local in &origins.locals {
            let together = origins.facts[class(origins, local)].class_escape;
            origins.facts[local.index()].escape = origins.facts[local.index()].escape.min(together);
        }
        while let Some(local) = origins.locals.pop() {
            let (class, own) = (class(origins, local), origins.facts[local.index()].escape);
            origins.facts[class].class_escape = origins.facts[class].class_escape.min(own);
        }
    }
}

/// Whether the result may be based on the argument in a way that escape alone does not account for.
fn is_only_returned(attrs: &ValueAttrs) -> bool {
    attrs.flags.has(ValueFlags::RETURNED)
        || attrs.captures.has(Captures::RETURNED_PROVENANCE) && !attrs.captures.has(Captures::PROVENANCE)
}
