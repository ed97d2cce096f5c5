//! Whether it pays to move code across a branch. The move itself saves no work, so it must not cost a spill.

use memopt_cfg::{Block, Graph};
use memopt_ir::{Op, Value};

use crate::body::Body;

/// How many registers the values that cross one branch may take. x86-64 has few more to spare in ordinary code.
const SPARE_REGISTERS: i32 = 4;
/// Without a profile, only paths that throw, abort or are marked unlikely are estimated to be this rare.
const COLD_SHARE: f64 = 0.01;
/// A taken jump to a block on a split edge, in machine moves.
const COST_OF_JUMP: f64 = 0.5;
/// A write is not moved for the sake of paths that are rarer than this, since the estimate is no more exact.
const LEAST_SHARE_SPARED: f64 = 0.1;

/// Whether to compute a value at the end of `fork` instead of in its arms. `held` counts the registers taken so far.
pub(crate) fn pays_to_lift(body: &Body<'_>, twins: &[Value], fork: Block, held: &mut i32) -> bool {
    let was_lifted = |operand: Value| body.op(operand) != Op::Phi && body.block_of(operand) == fork;
    let frees_one = body.operands(twins[0]).iter().any(|&operand| {
        body.op(operand).is_instruction() && was_lifted(operand) && body.users(operand).nth(twins.len()).is_none()
    });
    *held += i32::from(!frees_one);
    frees_one || *held <= SPARE_REGISTERS
}

/// Whether to bring the values of these stores to their join in a register, beside `held` others.
pub(crate) fn pays_to_merge_stores(body: &Body<'_>, stores: &[Value], held: i32) -> bool {
    !body.types().is_aggregate(body.ty(body.operand(stores[0], 0))) && held < SPARE_REGISTERS
}

/// How many copies of a write may take its place below a branch.
pub(crate) fn most_copies(body: &Body<'_>) -> usize {
    if super::is_optimized_for_size(body) { 1 } else { 2 }
}

/// Whether to move a write of so many machine `moves` from `home` to these edges, and so run it `spared` times less.
pub(crate) fn pays_to_sink(body: &Body<'_>, home: Block, moves: f64, spared: f64, edges: &[(Block, Block)]) -> bool {
    let split = edges.iter().filter(|&&(_, to)| body.predecessors(to).len() > 1);
    let jumps: f64 = split.map(|&(from, to)| body.frequency().of_edge(from, to)).sum();
    let is_often_spared = spared >= LEAST_SHARE_SPARED * body.frequency().of(home);
    is_often_spared && spared * moves >= COST_OF_JUMP * jumps
}

/// Whether a sunk write may keep its operand in a register, beside `held` others from its block.
pub(crate) fn has_register_for(body: &Body<'_>, operand: Value, held: i32) -> bool {
    body.op(operand).is_constant() || held < SPARE_REGISTERS
}

/// Whether a block runs so much less often than `usual` that its time does not matter beside that one's.
pub(crate) fn is_cold_beside(body: &Body<'_>, block: Block, usual: Block) -> bool {
    block != usual && body.frequency().of(block) <= COLD_SHARE * body.frequency().of(usual)
}
