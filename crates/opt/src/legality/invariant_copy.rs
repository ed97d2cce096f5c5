//! Whether a `memcpy` or `memset` with loop-invariant operands may run once before its loop instead.
//!
//! It may if nothing else in the loop writes either end, and the first iteration is sure to reach it without reading
//! the destination. Then every run but the first does nothing, and the first can come before the loop.

use memopt_cfg::{Block, Graph};
use memopt_ir::{ModRef, Value};
use rustc_hash::FxHashSet;

use super::fuel::Fuel;
use crate::analysis::alias::{AliasTags, Location, Query};
use crate::body::{Body, CopyRefusal};

/// `header` and `latches` are those of the innermost loop around the intrinsic.
pub(crate) fn check(
    body: &mut Body<'_>,
    intrinsic: Value,
    header: Block,
    latches: &[Block],
    fuel: &mut Fuel,
) -> Result<(), CopyRefusal> {
    let block = body.block_of(intrinsic);
    CopyRefusal::Conditional.unless(latches.iter().all(|&latch| body.dominators().dominates(block, latch)))?;
    let ends: Vec<Location> =
        body.parts(intrinsic).iter().map(|part| Location { tags: AliasTags::default(), ..part.location }).collect();
    for &end in &ends {
        // Barriers count too: a loop that retries on a volatile counter copies again for a reason.
        let query = Query::delayed(end, header);
        let is_written = body.clobber(body.state_before(intrinsic), &query, body.ssa().entry_state(header)).is_some()
            || latches.iter().any(|&latch| !body.may_read_later(intrinsic, body.ssa().exit_state(latch), end));
        if is_written {
            return Err(CopyRefusal::WrittenInLoop(body.witness()));
        }
    }
    CopyRefusal::Conditional.unless(body.must_reach(header, intrinsic))?;
    check_unread_before(body, intrinsic, header, ends[0], fuel)
}

/// Checks that nothing between the header and the intrinsic may read the destination.
fn check_unread_before(
    body: &mut Body<'_>,
    intrinsic: Value,
    header: Block,
    destination: Location,
    fuel: &mut Fuel,
) -> Result<(), CopyRefusal> {
    let query = Query::new(destination, header);
    let mut pending = vec![body.block_of(intrinsic)];
    let mut seen = FxHashSet::from_iter([body.block_of(intrinsic)]);
    while let Some(block) = pending.pop() {
        let mut next = body.first(block);
        while let Some(earlier) = next.filter(|&earlier| earlier != intrinsic) {
            next = body.next(earlier);
            fuel.spend(1)?;
            CopyRefusal::ReadInLoop(earlier).unless(body.mod_ref(earlier, &query, ModRef::READ) == ModRef::NONE)?;
        }
        if block != header {
            pending.extend(body.predecessors(block).iter().filter(|&&from| seen.insert(from)));
        }
    }
    Ok(())
}
