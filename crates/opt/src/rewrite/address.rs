//! Computes an analyzed pointer anew.

use memopt_ir::{Op, Position, Type, TypeKind, Value};

use crate::analysis::alias::Pointer;
use crate::body::Body;

/// The values that the pointer is computed from: its base, then its indices.
pub(crate) fn ingredients(body: &Body<'_>, pointer: Pointer) -> impl Iterator<Item = Value> + use<> {
    let indices = body.alias.terms(pointer.root).into_iter().map(|term| term.index);
    body.alias.root(pointer.root).base.into_iter().chain(indices)
}

/// Adds the arithmetic for a pointer whose ingredients are available at `position`. It has no flags, so it is never
/// poison unless they are.
pub(crate) fn materialize(body: &mut Body<'_>, position: Position, pointer: Pointer) -> Value {
    let root = *body.alias.root(pointer.root);
    let current = |body: &Body<'_>, value| body.current(value).expect("the ingredient is available");
    let mut address = current(body, root.base.expect("an access has a base"));
    let (ty, index_type) = (body.ty(address), body.types_mut().int(root.index_bits));
    for term in body.alias.terms(pointer.root) {
        let mut index = current(body, term.index);
        if body.types().int_bits(body.ty(index)) < Some(root.index_bits) {
            index = body.insert(position, if term.is_unsigned { Op::ZExt } else { Op::SExt }, index_type, &[index]);
        }
        let element = if (2..1 << 32).contains(&term.scale) {
            body.types_mut().intern(TypeKind::Array { element: Type::I8, count: term.scale as u64 })
        } else {
            if term.scale != 1 {
                let wide = body.ty(index);
                let scale = body.int(wide, term.scale as u128);
                index = body.insert(position, Op::Mul, wide, &[index, scale]);
            }
            Type::I8
        };
        address = body.insert_typed(position, Op::Gep, ty, element, &[address, index]);
    }
    offset_by(body, position, address, pointer.offset)
}

/// An address plus a number of bytes.
pub(crate) fn offset_by(body: &mut Body<'_>, position: Position, address: Value, bytes: i64) -> Value {
    if bytes == 0 {
        return address;
    }
    if let Some((global, offset)) = body.as_global_offset(address) {
        return body.global_offset(global, offset.wrapping_add(bytes));
    }
    let (ty, bytes) = (body.ty(address), body.int(Type::I64, bytes as u128));
    body.insert_typed(position, Op::Gep, ty, Type::I8, &[address, bytes])
}
