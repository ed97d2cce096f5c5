//! Moves harmless arithmetic up to where its result is wanted.
//!
//! Sound because it cannot trap and reads no memory, so it gives the same result anywhere below its operands. Costs one
//! visit of each instruction that moves.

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
        enum Visit {
            Enter(Value),
            /// Its operands have been visited.
            Leave(Value),
        }
        let mut lift = Self { point, order: Vec::new(), inputs: Vec::new() };
        let mut seen = FxHashSet::default();
        let mut pending: Vec<Visit> = values.into_iter().map(Visit::Enter).collect();
        while let Some(visit) = pending.pop() {
            match visit {
                Visit::Leave(value) => lift.order.push(value),
                Visit::Enter(value) if !seen.insert(value) => {}
                Visit::Enter(value) if body.is_available(value, point) => lift.inputs.push(value),
                Visit::Enter(value) if value != point && is_movable(body, value) => {
                    pending.push(Visit::Leave(value));
                    pending.extend(body.operands(value).iter().copied().map(Visit::Enter));
                }
                Visit::Enter(_) => return None,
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
