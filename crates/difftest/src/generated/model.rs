//! Runs a tree, to make it a well-defined program.
//!
//! A generated program takes no input, so one run shows all that it does. Statements that would be undefined are
//! deleted, and promises that the run breaks are withdrawn. What is left is as strong as it can truthfully be, and code
//! that never runs stays as dangerous as it was made, which is what tests speculation.

use std::cell::Cell;

use super::memory::{Byte, MAX_CALL_DEPTH, Memory, Pointer, Storage, Undefined, Value};
use super::tree::*;
use super::types::Type;
use crate::runner::Expected;

const MAX_STEPS: usize = 4000;
/// Keeps index arithmetic far from overflow, so that it can always be `nsw`.
const MAX_AMOUNT: i128 = 1 << 20;

/// Repairs the tree and returns what a run of it must show, or nothing if it runs too long.
pub fn settle(tree: &mut Tree) -> Option<Expected> {
    loop {
        let memory = Memory::new(&tree.globals);
        let mut model = Model { tree, memory, checksum: 0, steps: 0, domains: tree.functions.len(), changed: false };
        if !matches!(model.call(MAIN, Vec::new(), MAIN_ARGUMENT), Ok((Flow::Exit, _))) {
            model.call(DUMP, Vec::new(), 0).ok()?;
        }
        if model.steps > MAX_STEPS {
            return None;
        }
        if !model.changed {
            return Some(Expected { checksum: model.checksum, permissions: Some(model.memory.recorder.finish()) });
        }
        tree.rewrite(|statement| if statement.undefined.get() { Vec::new() } else { vec![statement] });
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Next,
    Jump {
        depth: usize,
        continues: bool,
    },
    Return,
    Unwind,
    /// Unwinds past the handlers of the current function.
    Resume,
    Exit,
}

struct Model<'t> {
    tree: &'t Tree,
    memory: Memory<'t>,
    checksum: u64,
    steps: usize,
    /// How many executions of scope domains there have been. A function's own domain counts once for all its calls.
    domains: usize,
    /// Whether a repair has changed what the program does.
    changed: bool,
}

struct Frame<'t> {
    types: &'t [Type],
    vars: Vec<Value>,
    slots: Vec<Pointer>,
    loops: usize,
    domain: usize,
}

impl Frame<'_> {
    fn operand(&self, ty: Type, operand: Operand) -> Value {
        match operand {
            Operand::Var(var) => self.vars[var],
            Operand::Const(_) if ty == Type::Ptr => Value::Pointer(Pointer::default()),
            Operand::Const(bits) => Value::Bits(bits & ty.mask()),
        }
    }

    fn set(&mut self, var: Var, bits: u128) {
        self.vars[var] = Value::Bits(bits & self.types[var].mask());
    }

    fn amount(&self, amount: Amount) -> Result<i64, Undefined> {
        let Some(var) = amount.var else { return Ok(amount.add) };
        let value = self.types[var].signed(self.vars[var].bits() & amount.mask.map_or(u128::MAX, u128::from));
        if (-MAX_AMOUNT..MAX_AMOUNT).contains(&value) { Ok(value as i64 + amount.add) } else { Err(Undefined) }
    }

    fn length(&self, amount: Amount) -> Result<u64, Undefined> {
        self.amount(amount)?.try_into().map_err(|_| Undefined)
    }
}

impl<'t> Model<'t> {
    fn call(&mut self, index: usize, arguments: Vec<Pointer>, number: u128) -> Result<(Flow, Value), Undefined> {
        if self.memory.depth() == MAX_CALL_DEPTH {
            return Err(Undefined);
        }
        let function = &self.tree.functions[index];
        let storage = Storage::Stack(self.memory.depth());
        let params = self.memory.enter(function, arguments)?;
        let initial = |(var, &ty): (usize, &Type)| match ty {
            Type::Ptr => Value::Pointer(Memory::global(0)),
            _ => Value::Bits(var as u128 & ty.mask()),
        };
        let vars = function.vars.iter().enumerate().map(initial).collect();
        let slots = function.slots.iter();
        let slots = slots.map(|s| self.memory.allocate(vec![Byte::Uninitialized; s.size() as usize], s.align, storage));
        let mut frame = Frame { types: &function.vars, vars, slots: slots.collect(), loops: 0, domain: index };
        frame.set(NUMBER, number);
        for (var, pointer) in (FIRST_PARAM..).zip(params) {
            frame.vars[var] = Value::Pointer(pointer);
        }
        for statement in statements(&function.body) {
            if let Action::Lifetime { slot, .. } = statement.action {
                self.memory.objects[frame.slots[slot].object].live = false;
            }
        }

        let flow = match self.block(&mut frame, &function.body) {
            Flow::Unwind | Flow::Resume => Flow::Unwind,
            Flow::Exit => Flow::Exit,
            _ => Flow::Next,
        };
        let result = frame.vars[if let Returns::Pointer(var) = function.returns { var } else { SUM }];
        let pointer = self.memory.leave(result.pointer(), flow == Flow::Unwind);
        Ok((flow, if let Value::Pointer(_) = result { Value::Pointer(pointer) } else { result }))
    }

    fn block(&mut self, frame: &mut Frame<'t>, block: &'t Block) -> Flow {
        for statement in block.iter().filter(|statement| !statement.undefined.get()) {
            self.steps += 1;
            if self.steps > MAX_STEPS {
                return Flow::Exit;
            }
            match self.control(frame, &statement.action) {
                Ok(Flow::Next) => {}
                Ok(flow) => return flow,
                Err(Undefined) => {
                    statement.undefined.set(true);
                    self.changed = true;
                }
            }
        }
        Flow::Next
    }

    fn control(&mut self, frame: &mut Frame<'t>, action: &'t Action) -> Result<Flow, Undefined> {
        Ok(match action {
            Action::If(condition, arms) => {
                let arm = &arms[usize::from(!self.holds(frame, *condition)?)];
                self.block(frame, arm)
            }
            Action::Switch(value, arms) => {
                let value = frame.amount(*value)?;
                for arm in &arms[arms.iter().position(|arm| arm.cases.contains(&value)).unwrap_or(arms.len() - 1)..] {
                    let flow = self.block(frame, &arm.body);
                    if flow != Flow::Next || !arm.falls_through {
                        return Ok(flow);
                    }
                }
                Flow::Next
            }
            Action::Loop(repeated) => self.repeat(frame, repeated)?,
            &Action::Jump { depth, continues } if depth < frame.loops => Flow::Jump { depth, continues },
            Action::Jump { .. } => Flow::Next,
            Action::Return => Flow::Return,
            Action::Try { blocks: [body, handler], catches } => match self.block(frame, body) {
                Flow::Unwind if *catches => self.block(frame, handler),
                // The unwinder has by now searched the callers, so the exception must really pass through them.
                Flow::Unwind if self.block(frame, handler) != Flow::Next => return Err(Undefined),
                Flow::Unwind => Flow::Resume,
                flow => flow,
            },
            Action::Scoped(body) => {
                let outer = std::mem::replace(&mut frame.domain, self.domains);
                self.domains += 1;
                let flow = self.block(frame, body);
                frame.domain = outer;
                flow
            }
            Action::Call { callee, pointers, number, result } => {
                let callee = match *callee {
                    Callee::Direct(function) => function,
                    Callee::Loaded(function) => {
                        self.memory.affect(OTHER_MEMORY);
                        function
                    }
                    Callee::Selected(condition, first, _) if self.holds(frame, condition)? => first,
                    Callee::Selected(_, _, second) => second,
                };
                let pointers = pointers.iter().map(|address| self.address(frame, address)).collect::<Result<_, _>>()?;
                let (flow, value) = self.call(callee, pointers, frame.amount(*number)? as u128)?;
                if let (Flow::Next, Some(var)) = (flow, *result) {
                    frame.vars[var] = value;
                }
                flow
            }
            Action::RaiseIf(condition) | Action::ExitIf(condition) if !self.holds(frame, *condition)? => Flow::Next,
            Action::Raise | Action::RaiseIf(_) => {
                self.memory.affect(RUNTIME_MEMORY);
                Flow::Unwind
            }
            Action::ExitIf(_) => {
                self.memory.affect(RUNTIME_MEMORY);
                self.memory.withdraw(Promise::WillReturn);
                self.call(DUMP, Vec::new(), 0)?;
                Flow::Exit
            }
            Action::Callback => self.call(DUMP, Vec::new(), 0)?.0,
            _ => {
                self.step(frame, action)?;
                Flow::Next
            }
        })
    }

    fn repeat(&mut self, frame: &mut Frame<'t>, repeated: &'t Loop) -> Result<Flow, Undefined> {
        let trips = frame.amount(repeated.trips)?;
        frame.set(repeated.counter, 0);
        let from_side = repeated.side_entry.map_or(Ok(false), |condition| self.holds(frame, condition))?;
        let mut count = 0;
        while count < trips || (count == 0 && (from_side || !repeated.tested_at_top)) {
            frame.loops += 1;
            let halves = repeated.halves.iter().skip(usize::from(from_side && count == 0));
            let flow = halves.map(|half| self.block(frame, half)).find(|flow| *flow != Flow::Next);
            frame.loops -= 1;
            match flow {
                None | Some(Flow::Jump { depth: 0, continues: true }) => {}
                Some(Flow::Jump { depth: 0, .. }) => break,
                Some(Flow::Jump { depth, continues }) => return Ok(Flow::Jump { depth: depth - 1, continues }),
                Some(flow) => return Ok(flow),
            }
            count += 1;
            frame.set(repeated.counter, count as u128);
        }
        Ok(Flow::Next)
    }

    /// Runs a statement after which the next one runs.
    fn step(&mut self, frame: &mut Frame<'t>, action: &Action) -> Result<(), Undefined> {
        let accessed = match action {
            Action::Load(_, access, _) | Action::Store(_, _, access) | Action::Update { access, .. } => {
                Some((self.address(frame, &access.address)?, access.order))
            }
            _ => None,
        };
        match *action {
            Action::Load(var, ref access, ref facts) => frame.vars[var] = self.load(frame, var, access, facts)?,
            Action::Store(ty, value, ref access) => {
                let bytes = self.memory.encode(ty, frame.operand(ty, value));
                self.access(frame, access, ty.size(), WRITE)?.copy_from_slice(&bytes);
            }
            Action::Update { old, ref access, value, expected } => {
                let ty = frame.types[old];
                let before = self.load(frame, old, access, &Cell::default())?.bits();
                let value = frame.operand(ty, value).bits();
                let after = match expected {
                    Some(expected) if frame.operand(ty, expected).bits() == before => value,
                    Some(_) => before,
                    None => before + value,
                };
                let bytes = self.memory.encode(ty, Value::Bits(after));
                self.access(frame, access, ty.size(), WRITE)?.copy_from_slice(&bytes);
                frame.set(old, before);
            }
            Action::Fence => {
                self.memory.synchronize();
                self.memory.recorder.synchronize(false);
            }
            Action::Synchronize => {
                self.memory.synchronize();
                self.memory.withdraw(Promise::NoFree);
                self.memory.recorder.synchronize(true);
            }
            Action::Copy { ref to, ref from, length, ref may_overlap } => {
                let length = frame.length(length)?;
                let bytes = self.access(frame, from, length, READ)?.to_vec();
                self.access(frame, to, length, WRITE)?.copy_from_slice(&bytes);
                let (to, from) = (self.address(frame, &to.address)?, self.address(frame, &from.address)?);
                if to.object == from.object && (1..length).contains(&to.offset.abs_diff(from.offset)) {
                    may_overlap.set(true);
                }
            }
            Action::Fill { ref to, byte, length } => {
                let byte = Byte::Data(frame.operand(Type::I8, byte).bits() as u8);
                self.access(frame, to, frame.length(length)?, WRITE)?.fill(byte);
            }
            Action::Compute(var, operator, left, right) => {
                let (left, right) = (frame.vars[left].bits(), frame.operand(frame.types[var], right).bits());
                let result = match operator {
                    Operator::Add => left.wrapping_add(right),
                    Operator::Sub => left.wrapping_sub(right),
                    Operator::Mul => left.wrapping_mul(right),
                    Operator::And => left & right,
                    Operator::Or => left | right,
                    Operator::Xor => left ^ right,
                    Operator::Divide => left.checked_div(right).ok_or(Undefined)?,
                };
                frame.set(var, result);
            }
            Action::Convert(var, from) => frame.set(var, frame.vars[from].bits()),
            Action::Select(var, condition, choices) => {
                frame.vars[var] = frame.vars[choices[usize::from(!self.holds(frame, condition)?)]];
            }
            Action::Point(var, ref address) => frame.vars[var] = Value::Pointer(self.address(frame, address)?),
            Action::Launder(var, from) => {
                frame.vars[var] = Value::Pointer(self.memory.escape(frame.vars[from].pointer()));
            }
            Action::Mix(var) => {
                let bits = frame.vars[var].bits();
                frame.set(SUM, frame.vars[SUM].bits() * 33 + u128::from((bits ^ bits >> 64) as u64));
            }
            Action::Assume(condition) => self.holds(frame, condition)?.then_some(()).ok_or(Undefined)?,
            Action::Allocate { var, size, zeroed } => {
                let bytes = vec![if zeroed { Byte::Data(0) } else { Byte::Uninitialized }; size as usize];
                frame.vars[var] = Value::Pointer(self.memory.allocate(bytes, 16, Storage::Heap));
                self.memory.affect(RUNTIME_MEMORY);
            }
            Action::Free(ref address) => self.memory.free(self.address(frame, address)?)?,
            Action::Publish(ref address) => self.memory.publish(self.address(frame, address)?)?,
            Action::Lifetime { slot, starts } => {
                let object = &mut self.memory.objects[frame.slots[slot].object];
                object.live = starts;
                object.bytes.fill(Byte::Uninitialized);
            }
            Action::Print => self.print(frame.vars[SUM].bits() as u64),
            Action::Show(ref address, ref mask) => self.show(self.address(frame, address)?, mask)?,
            _ => unreachable!("`control` runs the other statements"),
        }
        if let Some((pointer, order)) = accessed {
            self.memory.recorder.order(pointer, order);
        }
        Ok(())
    }

    fn load(&mut self, frame: &Frame, var: Var, access: &Access, facts: &Cell<LoadFacts>) -> Result<Value, Undefined> {
        let ty = frame.types[var];
        let bytes = self.access(frame, access, ty.size(), READ)?.to_vec();
        let value = self.memory.decode(ty, &bytes)?;
        let storage = self.memory.objects[self.address(frame, &access.address)?.object].storage;
        facts.update(|old| LoadFacts {
            invariant: old.invariant && storage == Storage::Constant,
            greatest: old.greatest.map(|greatest| greatest.max(value.bits())),
            ..old
        });
        Ok(value)
    }

    fn access(&mut self, frame: &Frame, access: &Access, size: u64, effect: u8) -> Result<&mut [Byte], Undefined> {
        self.memory.access(access, frame.domain, self.address(frame, &access.address)?, size, effect)
    }

    /// Prints the bytes in the mask, from which it first drops those that are not plain data.
    fn show(&mut self, pointer: Pointer, mask: &Cell<u64>) -> Result<(), Undefined> {
        let length = self.memory.extent(pointer).min((u64::BITS - mask.get().leading_zeros()).into());
        let range = self.memory.touch(pointer, length, READ)?;
        self.memory.affect(RUNTIME_MEMORY);
        let mut shown = 0;
        for (bit, at) in range.enumerate().filter(|(bit, _)| mask.get() >> bit & 1 != 0) {
            if let Byte::Data(byte) = self.memory.objects[pointer.object].bytes[at] {
                self.print(byte.into());
                shown |= 1 << bit;
            }
        }
        self.changed |= mask.replace(shown) != shown;
        Ok(())
    }

    /// The same hash as the runtime's.
    fn print(&mut self, value: u64) {
        self.checksum = (self.checksum.rotate_left(23) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1);
        self.memory.affect(RUNTIME_MEMORY);
    }

    fn address(&self, frame: &Frame, address: &Address) -> Result<Pointer, Undefined> {
        let mut pointer = match address.base {
            Base::Var(var) => frame.vars[var].pointer(),
            Base::Global(global) => Memory::global(global),
            Base::Slot(slot) => frame.slots[slot],
        };
        let scaled =
            address.index.map_or(Ok(0), |(index, element)| Ok(frame.amount(index)? * element.size() as i64))?;
        for step in [0, scaled, address.offset] {
            pointer.offset += step;
            address.inbounds.update(|promised| promised && self.memory.in_bounds(pointer));
        }
        Ok(pointer)
    }

    fn holds(&self, frame: &Frame, condition: Condition) -> Result<bool, Undefined> {
        let ty = frame.types[condition.var];
        let (left, right) = (frame.vars[condition.var], frame.operand(ty, condition.with));
        let equal = match ty {
            Type::Ptr => self.memory.equal(left.pointer(), right.pointer())?,
            Type::F32 => f32::from_bits(left.bits() as u32) == f32::from_bits(right.bits() as u32),
            Type::F64 => f64::from_bits(left.bits() as u64) == f64::from_bits(right.bits() as u64),
            _ => {
                let (left, right) = (left.bits() & condition.mask.map_or(u128::MAX, u128::from), right.bits());
                match condition.predicate {
                    Predicate::Below => return Ok(left < right),
                    Predicate::Less => return Ok(ty.signed(left) < ty.signed(right)),
                    Predicate::Equal | Predicate::Unequal => left == right,
                }
            }
        };
        Ok(equal == (condition.predicate == Predicate::Equal))
    }
}
