//! Adds arithmetic, unless its operands decide it.

use memopt_ir::{Flags, Op, Position, Type, Value};

use super::fold;
use crate::body::Body;

pub(crate) fn binary(body: &mut Body<'_>, at: Position, op: Op, flags: Flags, left: Value, right: Value) -> Value {
    if let Some(folded) = fold::binary(body, op, left, right) {
        return folded;
    }
    let ty = body.ty(left);
    let inst = body.insert(at, op, ty, &[left, right]);
    body.set_flags(inst, flags);
    inst
}

pub(crate) fn cast(body: &mut Body<'_>, at: Position, op: Op, value: Value, ty: Type) -> Value {
    fold::cast(body, op, value, ty).unwrap_or_else(|| body.insert(at, op, ty, &[value]))
}
