//! Loops whose counter decides when they end.

use memopt_cfg::{Block, Graph, Loop};
use memopt_ir::{Op, Predicate, Value};

use crate::analysis::alias::Pointer;
use crate::analysis::conditions::comparison;
use crate::body::Body;

/// A branch that leaves a loop unless `counter + ahead` stands in some relation to a bound. Every iteration runs it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CountedExit {
    pub exiting: Block,
    pub target: Block,
    pub latch: Block,
    /// A phi of the header: an integer, or a pointer that counts in bytes.
    pub counter: Value,
    pub start: Value,
    pub step: i64,
    pub ahead: i64,
    pub stays_while: Predicate,
    /// It is computed outside the loop.
    pub bound: Value,
}

/// An integer or a pointer as another value plus a constant.
fn split(body: &mut Body<'_>, value: Value) -> Option<(Value, i64)> {
    if body.types().is_pointer(body.ty(value)) {
        let Pointer { root, offset } = body.pointer(value);
        return Some((body.alias().root(root).base.filter(|_| body.alias().root(root).step.is_none())?, offset));
    }
    match body.op(value) {
        Op::Add => Some((body.operand(value, 0), body.as_signed(body.operand(value, 1))?.try_into().ok()?)),
        _ => Some((value, 0)),
    }
}

/// The constant, other than zero, that each iteration adds to a phi of the loop's header.
pub(crate) fn step_of(body: &mut Body<'_>, phi: Value, latch: Block) -> Option<i64> {
    let next = body.incoming(phi, latch)?;
    let (from, step) = split(body, next)?;
    (from == phi && step != 0).then_some(step)
}

impl CountedExit {
    /// The exit at the loop's only latch, or else at its header.
    pub fn of(body: &mut Body<'_>, l: Loop) -> Option<Self> {
        let header = body.loops().header(l);
        let &[a, b] = body.predecessors(header) else { return None };
        let (entry, latch) = if body.loops().contains(l, a) { (b, a) } else { (a, b) };
        [latch, header].into_iter().find_map(|exiting| Self::at(body, l, [entry, exiting, latch]))
    }

    fn at(body: &mut Body<'_>, l: Loop, [entry, exiting, latch]: [Block; 3]) -> Option<Self> {
        let &[a, b] = body.successors(exiting) else { return None };
        let (inside, target) = if body.loops().contains(l, a) { (a, b) } else { (b, a) };
        let (left, predicate, right) = comparison(body, exiting, inside)?;
        let varies = |value| body.loops().contains(l, body.block_of(value));
        let (tested, stays_while, bound) =
            if varies(left) { (left, predicate, right) } else { (right, predicate.swapped(), left) };
        if varies(bound) || body.loops().contains(l, target) || body.loops().innermost(exiting) != Some(l) {
            return None;
        }
        let (counter, ahead) = split(body, tested)?;
        if body.op(counter) != Op::Phi || body.block_of(counter) != body.loops().header(l) {
            return None;
        }
        let (start, step) = (body.incoming(counter, entry)?, step_of(body, counter, latch)?);
        Some(Self { exiting, target, latch, counter, start, step, ahead, stays_while, bound })
    }

    /// The relation without its signedness.
    pub fn order(&self) -> Predicate {
        self.stays_while.without(Predicate::SIGNED)
    }

    /// How often the test lets the loop go on, if that is a constant. The counter wraps in none of those iterations.
    pub fn iterations(&self, body: &mut Body<'_>) -> Option<i64> {
        let ty = body.ty(self.counter);
        let iterations = match body.types().int_bits(ty) {
            Some(bits) if bits <= u64::BITS => self.iterations_of_integer(body, bits)?,
            None if body.types().is_pointer(ty) => self.iterations_of_pointer(body)?,
            _ => return None,
        };
        iterations.try_into().ok()
    }

    fn iterations_of_pointer(&self, body: &mut Body<'_>) -> Option<i128> {
        let step = i128::from(self.step);
        let start = body.pointer(self.start);
        let bound = body.pointer(self.bound);
        let distance = i128::from(bound.offset) - i128::from(start.offset) - i128::from(self.ahead);
        let is_near = distance.abs() < body.alias().root(start.root).safe_reach().into();
        let is_exact = start.root == bound.root && self.stays_while == Predicate::NE && distance % step == 0;
        Some(distance / step).filter(|&iterations| is_exact && is_near && iterations >= 0)
    }

    fn iterations_of_integer(&self, body: &Body<'_>, bits: u32) -> Option<i128> {
        let (step, ahead) = (i128::from(self.step), i128::from(self.ahead));
        let (start, bound) = (body.as_signed(self.start)?, body.as_signed(self.bound)?);
        let distance = (bound - start - ahead) * step.signum();
        let (open, closed) = if step > 0 { (Predicate::LT, Predicate::LE) } else { (Predicate::GT, Predicate::GE) };
        let iterations = match self.order() {
            _ if distance < 0 => return None,
            Predicate::NE if distance % step == 0 => distance / step.abs(),
            order if order == open => (distance + step.abs() - 1) / step.abs(),
            order if order == closed => distance / step.abs() + 1,
            _ => return None,
        };
        // The constants were read as signed. An unsigned test agrees with that only on numbers that are not negative.
        let is_signed = self.stays_while.has(Predicate::SIGNED) || self.stays_while == Predicate::NE;
        let limit = 1 << (bits - 1);
        let range = if is_signed { -limit..limit } else { 0..limit };
        let last = start + iterations * step;
        let fits = [start, start + ahead, last, last + ahead, bound].iter().all(|value| range.contains(value));
        fits.then_some(iterations)
    }
}
