//! Hoists a `memcpy` or a `memset` out of a loop in which it writes the same bytes every time.
//!
//! ```text
//! loop:                                    memcpy(%tmp, %p, 64)
//!   memcpy(%tmp, %p, 64)             =>  loop:
//!   call void @read(ptr %tmp)              call void @read(ptr %tmp)
//! ```
//!
//! [`invariant_copy`] says when it is sound. Costs a clobber query for each end and latch, and a visit to each
//! instruction between the header and the intrinsic.

use memopt_cfg::{Block, Graph, Loop};
use memopt_ir::{Position, Value};
use rustc_hash::FxHashMap;

use super::{Context, accept};
use crate::body::{Body, CopyRefusal};
use crate::facts::Known;
use crate::legality::{invariant_copy, merge};
use crate::rewrite::lift::Lift;

/// The one edge by which a loop is entered.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Entry {
    from: Block,
    header: Block,
}

struct Plan {
    intrinsic: Value,
    entry: Entry,
    operands: Lift,
}

pub(super) fn hoist(body: &mut Body<'_>, intrinsics: &[Value], cx: &mut Context) {
    let mut plans = Vec::new();
    for &intrinsic in intrinsics {
        let Some(inner) = body.loops().innermost(body.block_of(intrinsic)) else { continue };
        // A `memmove` that overlaps its source shifts it further every time.
        if body.known(intrinsic) != Known::Memmove {
            let verdict = plan(body, intrinsic, inner, cx);
            plans.extend(accept(body, intrinsic, verdict));
        }
    }
    let mut by_entry = FxHashMap::<Entry, Vec<Value>>::default();
    for plan in &plans {
        if body.permit("copies and fills hoisted", plan.intrinsic) {
            plan.operands.apply(body);
            by_entry.entry(plan.entry).or_default().push(plan.intrinsic);
        }
    }
    // Edges are split last, since each lift asks for the dominators.
    for Plan { entry, .. } in &plans {
        let Some(hoisted) = by_entry.remove(entry) else { continue };
        let preheader = body.block_on_edge(entry.from, entry.header);
        for intrinsic in hoisted {
            body.move_to(intrinsic, Position::Before(body.terminator(preheader)));
            merge::leave_iteration(body, intrinsic, body.alias().has_repeated_scopes());
        }
    }
}

fn plan(body: &mut Body<'_>, intrinsic: Value, inner: Loop, cx: &mut Context) -> Result<Plan, CopyRefusal> {
    let header = body.loops().header(inner);
    if body.loops().in_irreducible_cycle(body.block_of(intrinsic)) || body.forbids_licm_at(header) {
        return Err(CopyRefusal::LoopIsClosed);
    }
    cx.fuel.spend(body.predecessors(header).len())?;
    let (latches, outside): (Vec<Block>, Vec<Block>) =
        body.predecessors(header).iter().partition(|&&from| body.loops().contains(inner, from));
    let &[from] = &outside[..] else { return Err(CopyRefusal::LoopIsClosed) };
    let branch = body.terminator(from);
    CopyRefusal::LoopIsClosed.unless(body.can_split_edge(from, header) && !body.op(branch).is_call())?;
    let operands = body.operands(intrinsic).iter().copied();
    let operands = Lift::plan(body, operands, branch).ok_or(CopyRefusal::AddressKnownTooLate)?;
    invariant_copy::check(body, intrinsic, header, &latches, &mut cx.fuel)?;
    Ok(Plan { intrinsic, entry: Entry { from, header }, operands })
}
