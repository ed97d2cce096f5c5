//! Computes an analyzed pointer anew.

use memopt_ir::{Op, Position, Type, TypeKind, Value};

use crate::analysis::alias::Pointer;
use crate::body::Body;

/// The largest scale that is written as an array of bytes. LLVM keeps a type's size in bits, so a far larger one would
/// overflow.
const LARGEST_ELEMENT: i64 = u32::MAX as i64;

/// The values that the pointer is computed from: its base, then its indices from the last to the first.
#[inline]
pub(crate) fn ingredients<'a>(body: &'a Body<'_>, pointer: Pointer) -> impl Iterator<Item = Value> + 'a {
    let root = body.alias().root(pointer.root);
    let steps = std::iter::successors(root.step, |step| body.alias().root(step.0).step);
    root.base.into_iter().chain(steps.map(|step| step.1.index))
}

/// Adds the arithmetic for a pointer whose ingredients are available at `position`. It has no flags, so it is never
/// poison unless they are.
pub(crate) fn materialize(body: &mut Body<'_>, position: Position, pointer: Pointer) -> Value {
    let root = *body.alias().root(pointer.root);
    let current = |body: &Body<'_>, value| body.current(value).expect("the ingredient is available");
    let mut address = current(body, root.base.expect("an access has a base"));
    for term in body.alias().terms(pointer.root) {
        let index = extend(body, position, current(body, term.index), term.is_unsigned, root.index_bits);
        address = index_by(body, position, address, index, term.scale);
    }
    offset_by(body, position, address, pointer.offset)
}

/// An index with at least this many bits.
pub(crate) fn extend(body: &mut Body<'_>, position: Position, index: Value, is_unsigned: bool, bits: u32) -> Value {
    if body.types().int_bits(body.ty(index)) >= Some(bits) {
        return index;
    }
    let ty = body.types_mut().int(bits);
    body.insert(position, if is_unsigned { Op::ZExt } else { Op::SExt }, ty, &[index])
}

/// An address plus an index times a number of bytes. The index must be as wide as the pointer's offsets.
pub(crate) fn index_by(body: &mut Body<'_>, position: Position, address: Value, mut index: Value, scale: i64) -> Value {
    let element = if (2..=LARGEST_ELEMENT).contains(&scale) {
        body.types_mut().intern(TypeKind::Array { element: Type::I8, count: scale as u64 })
    } else {
        if scale != 1 {
            let wide = body.ty(index);
            let scale = body.int(wide, scale as u128);
            index = body.insert(position, Op::Mul, wide, &[index, scale]);
        }
        Type::I8
    };
    let ty = body.ty(address);
    body.insert_typed(position, Op::Gep, ty, element, &[address, index])
}

/// An address plus a number of bytes.
pub(crate) fn offset_by(body: &mut Body<'_>, position: Position, address: Value, bytes: i64) -> Value {
    if bytes == 0 {
        return address;
    }
    if let Some((global, offset)) = body.as_global_offset(address) {
        return body.global_offset(global, offset.wrapping_add(bytes));
    }
    let ty = body.ty(address);
    let bytes = body.int(Type::I64, bytes as u128);
    body.insert_typed(position, Op::Gep, ty, Type::I8, &[address, bytes])
}
