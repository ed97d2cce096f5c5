//! What every rewrite that gives a slot's accesses another address has to do.

use memopt_ir::{Op, Value};

use super::lifetimes;
use crate::body::Body;
use crate::facts::Target;
use crate::legality::merge;
use crate::legality::slot::{Slot, SlotUse, UseKind, program_order};

/// Whether an access to the slot can do with a slot that has only this alignment.
pub(super) fn accepts_alignment(body: &Body<'_>, slot: &Slot, touch: &SlotUse, align: u8) -> bool {
    let is_tolerant = matches!(body.program.target, Target::X86_64 | Target::AArch64);
    match touch.role {
        UseKind::Scalar => is_tolerant || body.align(touch.inst) <= align,
        UseKind::MemIntrinsic => is_tolerant || body.argument_attrs(touch.inst)[touch.operand].align <= align,
        // A callee may count on all that the slot has.
        _ => body.align(slot.alloca) <= align,
    }
}

/// Withdraws what an access promised of the slot, which now has only this alignment.
pub(super) fn weaken(body: &mut Body<'_>, touch: &SlotUse, align: u8) {
    let inst = touch.inst;
    merge::redirect(body, inst);
    match touch.role {
        UseKind::Scalar if body.align(inst) > align => body.set_align(inst, align),
        UseKind::MemIntrinsic if body.argument_attrs(inst)[touch.operand].align > align => {
            body.set_intrinsic_align(inst, touch.operand, align);
        }
        _ => {}
    }
}

/// The last instruction before which an address can be computed to replace the alloca, in no loop that `copy` is
/// outside.
pub(super) fn first_need(body: &Body<'_>, alloca: Value, copy: Value) -> Option<Value> {
    let uses = body.uses(alloca).filter(|used| !lifetimes::is_marker(body, used.user));
    let points = uses.map(|used| match body.op(used.user) {
        Op::Phi => body.terminator(body.incoming_blocks(used.user)[used.index]),
        _ => used.user,
    });
    let mut point = points.reduce(|a, b| {
        let block = body.dominators().common_dominator(body.block_of(a), body.block_of(b));
        let first = std::cmp::min_by(a, b, |&a, &b| program_order(body, a, b));
        if body.block_of(first) == block { first } else { body.terminator(block) }
    })?;
    while let Some(inner) = body.loops().innermost(body.block_of(point))
        && !body.loops().contains(inner, body.block_of(copy))
    {
        point = body.terminator(body.dominators().idom(body.loops().header(inner))?);
    }
    (!body.op(point).is_pad()).then_some(point)
}
