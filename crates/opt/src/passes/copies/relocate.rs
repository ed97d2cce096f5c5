//! What every rewrite that gives a slot's accesses another address has to do.

use memopt_ir::{Attribute, AttributeArgument, Memory, ModRef, Op, Value};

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

/// Withdraws the function's promise that it does not read an argument's memory before it writes it.
///
/// Callers may have counted on the promise, and left anything there. That is no worse than what a new slot holds.
pub(super) fn allow_reads(body: &mut Body<'_>, argument: Value) {
    let reads_arguments = body.header().attrs.memory.on(Memory::ARGUMENTS).has(ModRef::READ);
    let mut header = body.read_header().expect("the move was allowed only after reading it");
    let attributes = &mut header.parameters[argument.index()].attributes;
    attributes.retain(|attribute| !attribute.is("writeonly") && !attribute.is("initializes"));
    if !reads_arguments {
        header.properties.attributes.retain_mut(|attribute| !attribute.is("memory") || allow_argument_reads(attribute));
    }
    body.function_mut().set_header(header);
}

/// Adds reads of arguments to a `memory` attribute. False if it does not list arguments, and so must go.
fn allow_argument_reads(memory: &mut Attribute) -> bool {
    let Attribute::Keyword(_, AttributeArgument::Other(effects)) = memory else { return false };
    let widened = String::from_utf8_lossy(effects).replace("argmem: write", "argmem: readwrite").into_bytes();
    std::mem::replace(effects, widened) != *effects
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
