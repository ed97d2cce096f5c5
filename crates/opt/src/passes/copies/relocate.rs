//! What every rewrite that gives a slot's accesses another address has to do.

use memopt_ir::{Op, Value};

use super::lifetimes;
use crate::body::{Body, CopyRefusal};
use crate::legality::merge;
use crate::legality::slot::{SlotUse, UseKind, program_order};

/// Withdraws what an access promised of the slot, which now has only this alignment.
pub(super) fn weaken(body: &mut Body<'_>, used: &SlotUse, align: u8) {
    let inst = used.inst;
    merge::redirect(body, inst);
    match used.kind {
        UseKind::Scalar if body.align(inst) > align => body.set_align(inst, align),
        UseKind::MemIntrinsic if body.argument_attrs(inst)[used.operand].align > align => {
            body.set_intrinsic_align(inst, used.operand, align);
        }
        _ => {}
    }
}

/// The last instruction before which an address can be computed to replace the alloca, in no loop that `copy` is
/// outside.
pub(super) fn first_need(body: &Body<'_>, alloca: Value, copy: Value) -> Result<Value, CopyRefusal> {
    let uses = body.uses(alloca).filter(|used| !lifetimes::is_marker(body, used.user));
    let points = uses.map(|used| match body.op(used.user) {
        Op::Phi => body.terminator(body.incoming_blocks(used.user)[used.index]),
        _ => used.user,
    });
    let mut point = points.reduce(|a, b| common_dominator(body, a, b)).ok_or(CopyRefusal::AddressKnownTooLate)?;
    while let Some(inner) = body.loops().innermost(body.block_of(point))
        && !body.loops().contains(inner, body.block_of(copy))
    {
        let above = body.dominators().idom(body.loops().header(inner)).ok_or(CopyRefusal::AddressKnownTooLate)?;
        point = body.terminator(above);
    }
    CopyRefusal::AddressKnownTooLate.unless(!body.op(point).is_pad())?;
    Ok(point)
}

/// The last instruction that dominates both.
fn common_dominator(body: &Body<'_>, a: Value, b: Value) -> Value {
    let block = body.dominators().common_dominator(body.block_of(a), body.block_of(b));
    let first = std::cmp::min_by(a, b, |&a, &b| program_order(body, a, b));
    if body.block_of(first) == block { first } else { body.terminator(block) }
}
