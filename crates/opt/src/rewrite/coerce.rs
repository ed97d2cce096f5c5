//! Adds the instructions that read part of a value as another type.

use memopt_ir::{Op, Position, Type, Value};
use smallvec::SmallVec;

use super::fold;
use crate::body::Body;
use crate::legality::coercion::{Coercion, Step};

/// The integer of type `ty`, which has at most 128 bits, whose bytes all equal `byte`.
pub(crate) fn repeat_byte(body: &mut Body<'_>, position: Position, byte: Value, ty: Type) -> Value {
    if ty == Type::I8 {
        return byte;
    }
    let wide = fold::cast(body, Op::ZExt, byte, ty).unwrap_or_else(|| body.insert(position, Op::ZExt, ty, &[byte]));
    let ones = body.int(ty, u128::MAX / 255);
    fold::binary(body, Op::Mul, wide, ones).unwrap_or_else(|| body.insert(position, Op::Mul, ty, &[wide, ones]))
}

impl Coercion {
    /// Adds the instructions, unless the value is a constant that folds.
    #[inline]
    pub fn apply(&self, body: &mut Body<'_>, position: Position, mut value: Value) -> Value {
        for &(step, ty) in self.steps() {
            let (op, second, folded) = match step {
                Step::Member(op, index) => {
                    (op, Some(body.int(Type::I32, index.into())), fold::uniform_member(body, value, ty))
                }
                Step::ShiftRight(bits) => {
                    let bits = body.int(ty, bits.into());
                    (Op::LShr, Some(bits), fold::binary(body, Op::LShr, value, bits))
                }
                Step::Cast(op) => (op, None, fold::cast(body, op, value, ty)),
            };
            let operands: SmallVec<[Value; 2]> = [value].into_iter().chain(second).collect();
            value = folded.unwrap_or_else(|| body.insert(position, op, ty, &operands));
        }
        value
    }
}
