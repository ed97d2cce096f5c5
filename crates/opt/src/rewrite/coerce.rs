//! Adds the instructions that read part of a value as another type. [`Coercion::plan`] says when that is sound.
//!
//! ```text
//! store i64 %x, ptr %p                       %high = lshr i64 %x, 32
//! %v = load float, ptr (%p + 4)        =>    %bits = trunc i64 %high to i32
//!                                            %v = bitcast i32 %bits to float
//! ```

use memopt_ir::{Constant, ConstantValue, Flags, Op, Position, Type, TypeKind, Value};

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

/// The vector of type `ty` that has the lanes of another from `first` on.
fn lanes(body: &mut Body<'_>, position: Position, vector: Value, first: u32, ty: Type) -> Value {
    if let Some(folded) = fold::uniform_member(body, vector, ty) {
        return folded;
    }
    let TypeKind::Vector { count, .. } = *body.types().kind(ty) else { unreachable!("lanes make a vector") };
    let indices = (first..first + count).map(|index| Constant::int(Type::I32, index.into())).collect();
    let mask_type = body.types_mut().intern(TypeKind::Vector { element: Type::I32, count, scalable: false });
    let mask = body.constant(&Constant { ty: mask_type, value: ConstantValue::Aggregate(indices) });
    let vector_type = body.ty(vector);
    let unused = body.poison(vector_type);
    body.insert(position, Op::ShuffleVector, ty, &[vector, unused, mask])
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
                Step::Lanes(first) => lanes(body, position, value, first, ty),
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
