//! Whether a copy into a slot may be made later, at the start of some blocks that it dominates.
//!
//! It may if those blocks dominate everything else that touches the copied bytes, and the source is unchanged by then.
//! The slot may escape there, since no path leads back to the code that the copy has left.

use std::ops::Range;

use memopt_cfg::{Block, Graph};
use rustc_hash::FxHashSet;

use super::fuel::Fuel;
use super::slot::{Slot, SlotUse};
use crate::body::{Body, CopyRefusal};

/// The other uses of a slot that may touch the bytes which a copy writes there, or keep its address.
pub(crate) fn dependents<'a>(slot: &'a Slot, copy: &'a SlotUse) -> impl Iterator<Item = &'a SlotUse> {
    let overlaps = |bytes: &Range<u64>| bytes.start < copy.writes.end && copy.writes.start < bytes.end;
    slot.accesses().filter(move |&used| !std::ptr::eq(used, copy) && (overlaps(&used.reads) || overlaps(&used.writes)))
}

/// The copy's block must strictly dominate each target, and a target must dominate each of its [`dependents`].
pub(crate) fn check(
    body: &mut Body<'_>,
    slot: &Slot,
    copy: &SlotUse,
    targets: &[Block],
    fuel: &mut Fuel,
) -> Result<(), CopyRefusal> {
    // Only the last of its runs would be made, so that must replace what all the others wrote.
    CopyRefusal::PartialCopy.unless(copy.overwrites == copy.writes)?;
    if let Some(repeated) = dependents(slot, copy).find(|used| body.loops().in_cycle(body.block_of(used.inst))) {
        return Err(CopyRefusal::ReadInLoop(repeated.inst));
    }
    let copy = copy.inst;
    let home = body.block_of(copy);
    let passed = blocks_between(body, home, targets, fuel)?;
    // A second copy could undo what was done after the first.
    CopyRefusal::Interferes(copy).unless(!targets.iter().any(|target| passed.contains(target)))?;
    for marker in slot.uses.iter().filter(|used| used.is_marker()).map(|used| used.inst) {
        let block = body.block_of(marker);
        let is_passed = if block == home { body.comes_before(copy, marker) } else { passed.contains(&block) };
        CopyRefusal::Interferes(marker).unless(!is_passed)?;
    }
    let source = body.parts(copy)[1].location.untyped();
    for &target in targets {
        CopyRefusal::Conditional.unless(body.insertion_point(target).is_some())?;
        if !body.may_read_later(copy, body.ssa().entry_state(target), source) {
            return Err(CopyRefusal::Interferes(body.witness().unwrap_or(copy)));
        }
    }
    Ok(())
}

/// The blocks that a path passes after it last leaves `home` and before it enters a target.
fn blocks_between(
    body: &Body<'_>,
    home: Block,
    targets: &[Block],
    fuel: &mut Fuel,
) -> Result<FxHashSet<Block>, CopyRefusal> {
    let mut passed = FxHashSet::default();
    let mut pending = targets.to_vec();
    while let Some(block) = pending.pop() {
        fuel.spend(body.predecessors(block).len())?;
        pending.extend(body.predecessors(block).iter().filter(|&&from| from != home && passed.insert(from)));
    }
    Ok(passed)
}
