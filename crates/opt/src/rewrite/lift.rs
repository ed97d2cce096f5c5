//! Moves harmless arithmetic up to where its result is wanted.

use memopt_ir::{Op, Position, Value};
use rustc_hash::FxHashSet;

use crate::body::Body;
use crate::legality::speculation;

/// The instructions that must move before a point for some values to be available there.
pub(crate) struct Lift {
    point: Value,
    /// Operands come first.
    order: Vec<Value>,
    /// What they, or the values, are computed from.
    pub inputs: Vec<Value>,
}

impl Lift {
    /// The point and the values must all dominate one instruction. None if something else would have to move.
    pub fn plan(body: &Body<'_>, values: impl IntoIterator<Item = Value>, point: Value) -> Option<Self> {
        let (mut lift, mut seen) = (Self { point, order: Vec::new(), inputs: Vec::new() }, FxHashSet::default());
        let mut pending: Vec<_> = values.into_iter().map(|value| (value, false)).collect();
        while let Some((value, has_operands)) = pending.pop() {
            if has_operands {
                lift.order.push(value);
            } else if !seen.insert(value) {
                continue;
            } else if body.is_available(value, point) {
                lift.inputs.push(value);
            } else if value != point && is_movable(body, value) {
                pending.push((value, true));
                pending.extend(body.operands(value).iter().map(|&operand| (operand, false)));
            } else {
                return None;
            }
        }
        Some(lift)
    }

    pub fn apply(&self, body: &mut Body<'_>) {
        for &inst in &self.order {
            // Another lift may have taken it further.
            if !body.is_available(inst, self.point) {
                body.move_to(inst, Position::Before(self.point));
            }
        }
    }
}

/// A `freeze` stays, as its operand does not decide its result.
fn is_movable(body: &Body<'_>, value: Value) -> bool {
    body.op(value).is_arithmetic() && body.op(value) != Op::Freeze && speculation::cannot_trap(body, value)
}
