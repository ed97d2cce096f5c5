//! What the rewrites share that have a Rust function write its result to the heap, and keep its slot in reserve.

use memopt_ir::{FnFlags, Op, Position, Type, Value};

use crate::body::Body;
use crate::legality::result_slot::ResultSlot;
use crate::legality::{calls, merge};
use crate::rewrite::bypass::gather_allocas;

/// Each rewrite has the function analyzed again, so only so many copies of one function are tried.
const MOST_CANDIDATES: usize = 16;

/// The copies of at least `least_bytes` from the start of a slot that are `is_of_kind`.
pub(super) fn candidates(
    body: &Body<'_>,
    copies: &[Value],
    least_bytes: u64,
    is_of_kind: fn(&Body<'_>, Value) -> bool,
) -> Vec<Value> {
    let is_candidate = |&copy: &Value| {
        calls::constant_length(body, copy) >= Some(least_bytes)
            && body.op(body.operand(copy, 1)) == Op::Alloca
            && !body.header().attrs.flags.any(FnFlags::OPTSIZE | FnFlags::COLD)
            && is_of_kind(body, copy)
    };
    copies.iter().copied().filter(is_candidate).take(MOST_CANDIDATES).collect()
}

/// Has the builder write to `home` with no copy, unless `needs_slot` is true.
pub(super) fn redirect(body: &mut Body<'_>, result: &ResultSlot, home: Value, needs_slot: Value) {
    let builder = result.builder();
    let place = body.insert(Position::Before(builder), Op::Select, Type::PTR, &[needs_slot, result.slot.alloca, home]);
    body.set_operand(builder, result.built.operand, place);
    merge::redirect(body, builder);

    // Blocks are about to be split, the first perhaps among them.
    gather_allocas(body.function_mut());
    // A new instruction, so that `explain` counts the old one as removed.
    let rare_copy = body.insert_copy(Position::Before(result.copy), result.copy);
    body.erase(result.copy);
    body.guard(rare_copy, needs_slot);
}
