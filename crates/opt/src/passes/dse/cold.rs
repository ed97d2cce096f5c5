//! Moves a copy into a slot to the cold paths that alone use it, such as those that drop a moved value after a panic.
//!
//! ```text
//!   memcpy(%tmp, %value, 176)              invoke @grow() to label %done unwind label %cleanup
//!   invoke @grow() ...             =>    cleanup:
//! cleanup:                                 memcpy(%tmp, %value, 176)
//!   call void @drop(ptr %tmp)              call void @drop(ptr %tmp)
//! ```
//!
//! Unlike [`sink`](super::sink), it passes any number of calls and branches. [`late_copy`] says when it is sound. Costs a
//! look at the uses of each slot that is copied into, and a walk to the cold blocks if it has no other use.

use memopt_cfg::Block;
use memopt_ir::{Op, Position, Value};
use rustc_hash::FxHashMap;

use crate::body::{Body, CopyRefusal, Kept};
use crate::cost::{copies, placement};
use crate::facts::Known;
use crate::legality::fuel::Fuel;
use crate::legality::slot::{self, Slot, SlotUse};
use crate::legality::{calls, late_copy, merge};

struct Plan {
    copy: Value,
    targets: Vec<Block>,
}

/// Takes the function's defs, some of which may be gone.
pub(super) fn run(body: &mut Body<'_>, defs: &[Value]) {
    let granted = body.budget.left() / 2;
    let mut fuel = Fuel(granted);
    let mut slots = FxHashMap::default();
    let mut plans = Vec::new();
    for &copy in defs {
        let Some(alloca) = filled_alloca(body, copy) else { continue };
        let Ok(slot) = slots.entry(alloca).or_insert_with(|| Slot::with_escapes(body, alloca)) else { continue };
        if fuel.spend(slot.uses.len()).is_err() {
            body.budget.give_up();
            break;
        }
        let Some(own_use) = slot.uses.iter().find(|used| used.inst == copy && used.operand == 0) else { continue };
        let Some(targets) = cold_targets(body, slot, own_use, &mut fuel) else { continue };
        let verdict = CopyRefusal::Unprofitable
            .unless(targets.len() <= placement::most_copies(body))
            .and_then(|()| late_copy::check(body, slot, own_use, &targets, &mut fuel));
        match verdict {
            Ok(()) => plans.push(Plan { copy, targets }),
            Err(refusal) => body.journal.refuse(copy, Kept::Copy(refusal)),
        }
    }
    body.budget.charge(granted - fuel.0);
    for Plan { copy, targets } in plans {
        if !body.permit("copies moved to cold paths", copy) {
            return;
        }
        merge::redirect(body, copy);
        for target in targets {
            let first = body.insertion_point(target).expect("it was checked");
            body.insert_copy(Position::Before(first), copy);
        }
        body.erase(copy);
    }
}

/// The alloca that an instruction copies into, if the copy is long enough to be worth moving.
fn filled_alloca(body: &Body<'_>, inst: Value) -> Option<Value> {
    if body.known(inst) != Known::Memcpy || !calls::is_rewritable_mem_intrinsic(body.program, body, inst) {
        return None;
    }
    let base = slot::base_pointer(body, body.operand(inst, 0));
    let is_candidate = body.op(base) == Op::Alloca
        && copies::pays_to_keep_source(calls::constant_length(body, inst)?)
        && !body.alias().returns_twice();
    is_candidate.then_some(base)
}

/// The first cold blocks on the way from the copy to each use that depends on it. None if one of those is not cold, or
/// may be reached without the copy.
fn cold_targets(body: &Body<'_>, slot: &Slot, copy: &SlotUse, fuel: &mut Fuel) -> Option<Vec<Block>> {
    let home = body.block_of(copy.inst);
    let is_below = |used: &SlotUse| body.dominators().strictly_dominates(home, body.block_of(used.inst));
    if !late_copy::dependents(slot, copy).all(is_below) {
        return None;
    }
    let mut targets = Vec::new();
    for used in late_copy::dependents(slot, copy) {
        let mut highest_cold = None;
        let mut block = body.block_of(used.inst);
        while block != home {
            fuel.spend(1).ok()?;
            if placement::is_cold_beside(body, block, home) {
                highest_cold = Some(block);
            }
            block = body.dominators().idom(block)?;
        }
        targets.push(highest_cold?);
    }
    targets.sort_unstable();
    targets.dedup();
    (!targets.is_empty()).then_some(targets)
}
