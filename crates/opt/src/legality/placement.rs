//! Whether it pays to move code across a branch. The move itself saves no work, so it must not cost a spill.

use memopt_cfg::Block;
use memopt_ir::{Op, Value};

use crate::body::Body;

const SPARE: i32 = 4;

/// Whether values that are live across the instruction need registers that calls preserve.
#[inline]
pub(crate) fn clobbers_registers(body: &Body<'_>, inst: Value) -> bool {
    let is_intrinsic = |callee| body.module().global(callee).name().starts_with(b"llvm.");
    body.op(inst).is_call() && !body.call(inst).callee.is_some_and(is_intrinsic)
}

/// Whether to compute a value at the end of `fork` instead of in its arms. `held` counts the registers taken so far.
pub(crate) fn pays_to_lift(body: &Body<'_>, twins: &[Value], fork: Block, held: &mut i32) -> bool {
    let was_lifted = |operand: Value| body.op(operand) != Op::Phi && body.block_of(operand) == fork;
    let frees_one = body.operands(twins[0]).iter().any(|&operand| {
        body.op(operand).is_instruction() && was_lifted(operand) && body.users(operand).nth(twins.len()).is_none()
    });
    *held += i32::from(!frees_one);
    frees_one || *held <= SPARE
}

/// Whether to bring the values of these stores to `join` in a register, beside `held` others.
pub(crate) fn pays_to_merge_stores(body: &Body<'_>, stores: &[Value], _join: Block, held: i32) -> bool {
    !body.types().is_aggregate(body.ty(body.operand(stores[0], 0))) && held < SPARE
}
