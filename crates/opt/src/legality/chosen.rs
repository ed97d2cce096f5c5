//! Whether an access through a `select` or a phi of addresses may be made on each of those instead.

use memopt_cfg::Graph;
use memopt_ir::{Op, Value};

use super::promotion::constant_step;
use super::speculation;
use crate::body::Body;
use crate::facts::Known;
use crate::facts::effects::{accessed, is_plain_access};

/// How many instructions before an access are looked at. The code that chooses an address is short.
const LOOK_BACK: usize = 32;

/// An address as a base and a constant offset, found without alias analysis.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Displaced {
    pub base: Value,
    pub offset: i64,
}

impl Displaced {
    /// The address that is `offset` bytes after another.
    pub fn new(body: &Body<'_>, mut base: Value, mut offset: i64) -> Self {
        while matches!(body.op(base), Op::Gep | Op::BitCast)
            && body.ty(body.operand(base, 0)) == body.ty(base)
            && let Some(sum) = constant_step(body, base).and_then(|step| offset.checked_add(step))
        {
            base = body.operand(base, 0);
            offset = sum;
        }
        Self { base, offset }
    }

    pub fn of_access(body: &Body<'_>, access: Value) -> Self {
        Self::new(body, accessed(body, access).0, 0)
    }
}

fn preceding<'a>(body: &'a Body<'_>, inst: Value) -> impl Iterator<Item = Value> + 'a {
    std::iter::successors(body.previous(inst), |&inst| body.previous(inst)).take_while(|&inst| body.op(inst) != Op::Phi)
}

/// The alignment with which `load` may read from another address, whether or not the program chose that.
pub(crate) fn speculated_alignment(body: &Body<'_>, load: Value, address: Displaced) -> Option<u8> {
    let size = body.types().store_size(body.ty(load))?;
    if speculation::is_sanitized(body) {
        return None;
    }
    if let Some(align) = speculation::always_readable_alignment(body, address.base, address.offset, size) {
        return Some(align);
    }
    // As in `std::min`, the comparison has usually just read it.
    for inst in preceding(body, load).take(LOOK_BACK) {
        if is_plain_access(body, inst) {
            let is_as_wide = body.types().store_size(accessed(body, inst).1) >= Some(size);
            if is_as_wide && Displaced::of_access(body, inst) == address {
                return Some(body.align(inst));
            }
        } else if body.op(inst).may_have_effects()
            && !matches!(body.known(inst), Known::LifetimeStart | Known::LifetimeEnd)
        {
            return None;
        }
    }
    None
}

/// Whether a load or a store through a phi may run on each edge into the phi's block instead.
pub(crate) fn may_move_onto_edges(body: &Body<'_>, access: Value, phi: Value) -> bool {
    let block = body.block_of(phi);
    if body.block_of(access) != block || !body.predecessors(block).iter().all(|&from| body.can_split_edge(from, block))
    {
        return false;
    }
    let is_load = body.op(access) == Op::Load;
    let has_value_on_edges = is_load || {
        let value = body.operand(access, 0);
        !body.op(value).is_instruction() || body.op(value) == Op::Phi || body.block_of(value) != block
    };
    let may_pass =
        |inst| !body.op(inst).may_have_effects() || is_load && body.op(inst) == Op::Load && is_plain_access(body, inst);
    has_value_on_edges && preceding(body, access).enumerate().all(|(count, inst)| count < LOOK_BACK && may_pass(inst))
}

/// Whether an instruction, and all that follows it, may move to a new block.
pub(crate) fn may_split_before(body: &Body<'_>, first: Value) -> bool {
    /// These intrinsics must stay in the entry block, or in a loop's header.
    const FIXED: [&[u8]; 3] = [b"llvm.localescape", b"llvm.gcroot", b"llvm.experimental.convergence"];
    let is_fixed = |inst| match body.op(inst) {
        // It would no longer be static.
        Op::Alloca => body.block_of(inst) == body.entry(),
        Op::Call => body.call(inst).callee.is_some_and(|callee| {
            let name = body.module().global(callee).name();
            FIXED.iter().any(|fixed| name.starts_with(fixed))
        }),
        _ => false,
    };
    !std::iter::successors(Some(first), |&inst| body.next(inst)).any(is_fixed)
}
