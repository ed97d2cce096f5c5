//! Aggressive dead code elimination: removes what no effect depends on. That includes cycles of phis, allocas and
//! [heap blocks](LocalBlock::unread) that are only written, and branches that then decide nothing.
//!
//! ```text
//! %slot = alloca i32
//! %square = mul i32 %x, %x          =>    ret i32 %x
//! store i32 %square, ptr %slot
//! ret i32 %x
//! ```
//!
//! Every instruction is taken to be dead until something that must stay is seen to need it. Sound because what goes has no
//! effect, or writes only an alloca that nothing live can read. Costs one sweep, and another if a branch was folded.

use memopt_ir::{Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::body::Body;
use crate::facts::Known;
use crate::facts::effects;
use crate::legality::local_block::LocalBlock;
use crate::legality::{allocator, calls, operands, removal};
use crate::rewrite::branches::fold_idle_branches;
use crate::rewrite::local_block;

pub(crate) fn run(body: &mut Body<'_>) {
    let allocations = remove_dead_values(body);
    if remove_unread_blocks(body, &allocations) {
        remove_dead_values(body);
    }
    if fold_idle_branches(body) {
        remove_dead_values(body);
    }
}

/// Removes each heap block that nothing reads, with its writes and its `free`. True if there was one.
fn remove_unread_blocks(body: &mut Body<'_>, allocations: &[Value]) -> bool {
    let unread = |&allocation: &Value| LocalBlock::unread(body, allocation).ok();
    let mut blocks: Vec<LocalBlock> = allocations.iter().filter_map(unread).collect();
    if blocks.is_empty() || !allocator::may_omit_calls(body.program) {
        return false;
    }
    blocks.retain(|block| body.permit("unread heap blocks removed", block.allocation));
    for block in &blocks {
        local_block::remove_unread(body.function_mut(), block);
    }
    body.remove_unreachable_blocks();
    !blocks.is_empty()
}

/// A lifetime marker. It goes with its alloca, and does not keep that alive.
struct Marker {
    inst: Value,
    alloca: Value,
}

/// Returns the allocations that it has met.
fn remove_dead_values(body: &mut Body<'_>) -> Vec<Value> {
    let mut allocations = Vec::new();
    let writes = local_writes(body);
    let is_local_write: FxHashSet<Value> = writes.values().flatten().copied().collect();
    let mut is_needed = vec![false; body.value_count()];
    let mut doubtful = Vec::new();
    let mut markers = Vec::new();
    // Going backwards, nearly every instruction is known to be needed by the time it is met.
    for &block in body.dominators().rpo().iter().rev() {
        for inst in std::iter::successors(Some(body.terminator(block)), |&inst| body.previous(inst)) {
            let is_optional = || removal::is_removable(body.program, body, inst) || is_local_write.contains(&inst);
            if !is_needed[inst.index()] && is_optional() {
                doubtful.push(inst);
            } else if let Some(alloca) = marked_alloca(body, inst) {
                markers.push(Marker { inst, alloca });
            } else {
                body.operands(inst).iter().for_each(|operand| is_needed[operand.index()] = true);
                if body.ty(inst) == Type::PTR && body.known(inst).is_allocation() {
                    allocations.push(inst);
                }
            }
        }
    }

    // The others are needed round a back edge, or write an alloca that is needed.
    let mut pending: Vec<Value> =
        doubtful.iter().chain(writes.keys()).copied().filter(|inst| is_needed[inst.index()]).collect();
    while let Some(inst) = pending.pop() {
        let own_writes = writes.get(&inst).into_iter().flatten();
        for &needed in body.operands(inst).iter().chain(own_writes) {
            if body.op(needed).is_instruction() && !is_needed[needed.index()] {
                is_needed[needed.index()] = true;
                pending.push(needed);
            }
        }
    }

    let mut dead = doubtful;
    dead.retain(|inst| !is_needed[inst.index()]);
    // A dead division may trap once its operands are gone, so everything goes in one step.
    if dead.first().is_some_and(|&first| body.permit("functions with dead code", first)) {
        body.journal.count("dead instructions removed", dead.len() as u64);
        for marker in markers.iter().filter(|marker| !is_needed[marker.alloca.index()]) {
            body.erase(marker.inst);
        }
        for inst in dead {
            body.erase(inst);
        }
    }
    allocations
}

/// The plain writes to each alloca that may turn out to have no other use. They are needed only if it is.
fn local_writes(body: &Body<'_>) -> FxHashMap<Value, Vec<Value>> {
    let allocas =
        body.insts(body.entry()).filter(|&inst| body.op(inst) == Op::Alloca && !operands::is_pinned(body, inst));
    allocas.filter_map(|alloca| Some((alloca, writes_to(body, alloca)?))).collect()
}

/// None if the alloca has a use that must stay in any case.
fn writes_to(body: &Body<'_>, alloca: Value) -> Option<Vec<Value>> {
    let mut writes = Vec::new();
    let mut addresses = SmallVec::<[Value; 8]>::from_slice(&[alloca]);
    while let Some(address) = addresses.pop() {
        for used in body.uses(address) {
            let inst = used.user;
            match body.op(inst) {
                Op::Gep => addresses.push(inst),
                Op::Store if effects::is_plain_access(body, inst) => writes.extend((used.index == 1).then_some(inst)),
                Op::Call if calls::is_rewritable_mem_intrinsic(body.program, body, inst) => {
                    writes.extend((used.index == 0).then_some(inst));
                }
                _ if removal::is_removable(body.program, body, inst) || marked_alloca(body, inst).is_some() => {}
                _ => return None,
            }
        }
    }
    Some(writes)
}

/// The object of a lifetime marker, which does not count as a use.
#[inline(always)]
fn marked_alloca(body: &Body<'_>, inst: Value) -> Option<Value> {
    if body.op(inst) != Op::Call || !matches!(body.known(inst), Known::LifetimeStart | Known::LifetimeEnd) {
        return None;
    }
    // Before LLVM 22, a size comes first.
    let (&object, size) = body.call_arguments(inst).split_last()?;
    (body.op(object) == Op::Alloca && size.iter().all(|&size| body.op(size).is_constant())).then_some(object)
}
