//! Adds the instructions that read part of a value as another type. [`Coercion::plan`] says when that is sound.
//!
//! ```text
//! store i64 %x, ptr %p                       %high = lshr i64 %x, 32
//! %v = load float, ptr (%p + 4)        =>    %bits = trunc i64 %high to i32
//!                                            %v = bitcast i32 %bits to float
//! ```

use memopt_ir::{Flags, Op, Position, Type, Value};

use super::{build, fold};
use crate::body::Body;
use crate::legality::coercion::{Coercion, Step};

/// The integer whose bytes are all 1.
const ONES: u128 = u128::from_le_bytes([1; _]);

/// The integer of type `ty`, which has at most 128 bits, whose bytes all equal `byte`.
pub(crate) fn repeat_byte(body: &mut Body<'_>, position: Position, byte: Value, ty: Type) -> Value {
    if ty == Type::I8 {
        return byte;
    }
    let wide = build::cast(body, position, Op::ZExt, byte, ty);
    let ones = body.int(ty, ONES);
    build::binary(body, position, Op::Mul, Flags::NONE, wide, ones)
}

impl Coercion {
    /// Adds the instructions, unless the value is a constant that folds.
    #[inline]
    pub fn apply(&self, body: &mut Body<'_>, position: Position, mut value: Value) -> Value {
        for &(step, ty) in self.steps() {
            value = match step {
                Step::Member(op, index) => {
                    let index = body.int(Type::I32, index.into());
                    let folded = fold::uniform_member(body, value, ty);
                    folded.unwrap_or_else(|| body.insert(position, op, ty, &[value, index]))
                }
                Step::ShiftRight(bits) => {
                    let bits = body.int(ty, bits.into());
                    build::binary(body, position, Op::LShr, Flags::NONE, value, bits)
                }
                Step::Cast(op) => build::cast(body, position, op, value, ty),
            };
        }
        value
    }
}
