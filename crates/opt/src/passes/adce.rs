//! Removes what no effect depends on: unused code, cycles of phis, locals that are only written, and branches that decide nothing.
//!
//! Every instruction is taken to be dead until something that must stay is seen to need it. Costs one sweep.

use memopt_ir::{Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::body::Body;
use crate::facts::Known;
use crate::facts::effects;
use crate::legality::{calls, operands, removal};
use crate::rewrite::branches::fold_idle_branches;

pub(crate) fn run(body: &mut Body<'_>) {
    remove_dead_values(body);
    if fold_idle_branches(body) {
        remove_dead_values(body);
    }
}

fn remove_dead_values(body: &mut Body<'_>) {
    let mut is_needed = vec![false; body.value_count()];
    let (mut doubtful, mut markers, mut pending) = (Vec::new(), Vec::new(), Vec::new());
    let writes = local_writes(body);
    let is_local_write: FxHashSet<Value> = writes.values().flatten().copied().collect();
    // Going backwards, nearly every instruction is known to be needed by the time it is met.
    for &block in body.dominators().rpo().iter().rev() {
        for inst in std::iter::successors(Some(body.terminator(block)), |&inst| body.previous(inst)) {
            let is_optional = || removal::is_removable(body.program, body, inst) || is_local_write.contains(&inst);
            if !is_needed[inst.index()] && is_optional() {
                doubtful.push(inst);
            } else if let Some(alloca) = marked_alloca(body, inst) {
                markers.push((inst, alloca));
            } else {
                body.operands(inst).iter().for_each(|operand| is_needed[operand.index()] = true);
            }
        }
    }
    pending.extend(doubtful.iter().filter(|inst| is_needed[inst.index()]));
    pending.extend(writes.keys().filter(|alloca| is_needed[alloca.index()]));
    while let Some(inst) = pending.pop() {
        let operands = body.operands(inst).iter().filter(|&&operand| body.op(operand).is_instruction());
        let operands = operands.chain(writes.get(&inst).into_iter().flatten());
        pending.extend(operands.filter(|operand| !std::mem::replace(&mut is_needed[operand.index()], true)));
    }
    doubtful.retain(|inst| !is_needed[inst.index()]);
    // A dead division may trap once its operands are gone, so everything goes in one step.
    if doubtful.first().is_some_and(|&first| body.permit("functions with dead code", first)) {
        body.journal.count("dead instructions removed", doubtful.len() as u64);
        let markers = markers.into_iter().filter(|(_, alloca)| !is_needed[alloca.index()]).map(|(marker, _)| marker);
        markers.chain(doubtful).for_each(|inst| body.erase(inst));
    }
}

/// The plain writes to each alloca that may turn out to have no other use. They are needed only if it is.
fn local_writes(body: &Body<'_>) -> FxHashMap<Value, Vec<Value>> {
    let allocas =
        body.insts(body.entry()).filter(|&inst| body.op(inst) == Op::Alloca && !operands::is_pinned(body, inst));
    allocas.filter_map(|alloca| Some((alloca, writes_to(body, alloca)?))).collect()
}

fn writes_to(body: &Body<'_>, alloca: Value) -> Option<Vec<Value>> {
    let (mut writes, mut addresses) = (Vec::new(), SmallVec::<[Value; 8]>::from_slice(&[alloca]));
    while let Some(address) = addresses.pop() {
        for used in body.uses(address) {
            let (inst, op) = (used.user, body.op(used.user));
            match op {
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
    let is_marker = body.op(inst) == Op::Call && matches!(body.known(inst), Known::LifetimeStart | Known::LifetimeEnd);
    let (&object, size) = is_marker.then(|| body.call_arguments(inst))?.split_last()?;
    (body.op(object) == Op::Alloca && size.iter().all(|&size| body.op(size).is_constant())).then_some(object)
}
