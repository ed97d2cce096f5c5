//! Moves a copy or a fill out of a loop in which it writes the same bytes every time.
//!
//! Sound if nothing else in the loop writes either end, and the first trip is sure to reach it without reading the
//! destination. Then every run but the first does nothing, and the first can come before the loop.

use memopt_cfg::{Block, Graph};
use memopt_ir::{ModRef, Position, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Search;
use crate::analysis::alias::{Location, Part, Query};
use crate::body::{Body, Kept};
use crate::facts::Known;
use crate::legality::merge;
use crate::rewrite::lift::Lift;

pub(super) fn hoist(body: &mut Body<'_>, intrinsics: &[Value], search: &mut Search) {
    let plans: Vec<_> = intrinsics.iter().filter_map(|&inst| Some((inst, plan(body, inst, search)?))).collect();
    let mut preheaders = FxHashMap::default();
    for (inst, (header, above, operands)) in &plans {
        if body.permit("copies and fills hoisted", *inst) {
            operands.apply(body);
            preheaders.entry((*header, *above)).or_insert_with(Vec::new).push(*inst);
        }
    }
    // Edges are split last, since each lift asks for the dominators.
    for (_, (header, above, _)) in &plans {
        let Some(hoisted) = preheaders.remove(&(*header, *above)) else { continue };
        let preheader = body.block_on_edge(*above, *header);
        for inst in hoisted {
            body.move_to(inst, Position::Before(body.terminator(preheader)));
            merge::leave_iteration(body, inst, body.alias().has_repeated_scopes());
        }
    }
}

/// The header of the loop to leave, the one block that enters it, and how to get the operands there.
fn plan(body: &mut Body<'_>, inst: Value, search: &mut Search) -> Option<(Block, Block, Lift)> {
    // A move that overlaps its source shifts it further every time.
    (body.known(inst) != Known::Memmove).then_some(())?;
    let block = body.block_of(inst);
    let inner = body.loops().innermost(block).filter(|_| !body.loops().in_irreducible_cycle(block))?;
    let header = body.loops().header(inner);
    (!body.forbids_licm_at(header)).then_some(())?;
    search.spend(body.predecessors(header).len())?;
    let (latches, entries): (Vec<Block>, Vec<Block>) =
        body.predecessors(header).iter().partition(|&&from| body.loops().contains(inner, from));
    let &[above] = &entries[..] else { return None };
    let runs_every_iteration = latches.iter().all(|&latch| body.dominators().dominates(block, latch));
    (runs_every_iteration && body.can_split_edge(above, header) && !body.op(body.terminator(above)).is_call())
        .then_some(())?;
    let operands = Lift::plan(body, body.operands(inst).iter().copied(), body.terminator(above))?;
    let parts: Vec<Part> = body.parts(inst).into();
    for location in parts.iter().map(|part| Location { tags: Default::default(), ..part.location }) {
        // Barriers count too: a loop that retries on a volatile counter copies again for a reason.
        let query = Query::delayed(location, header);
        let is_written = body.clobber(body.state_before(inst), &query, body.ssa().entry_state(header)).is_some()
            || latches.iter().any(|&latch| !body.may_read_later(inst, body.ssa().exit_state(latch), location));
        if is_written {
            if let Some(writer) = body.witness() {
                body.journal.refuse(inst, Kept::WrittenInLoop(writer));
            }
            return None;
        }
    }
    if !body.must_execute().reaches(body, header, inst) {
        body.journal.refuse(inst, Kept::MayAddStore);
        return None;
    }
    is_unread_before(body, inst, header, parts[0].location, search).then_some((header, above, operands))
}

/// Whether nothing between the header and `inst` may read the destination.
fn is_unread_before(body: &mut Body<'_>, inst: Value, header: Block, to: Location, search: &mut Search) -> bool {
    let query = Query::new(Location { tags: Default::default(), ..to }, header);
    let (mut pending, mut seen) = (vec![body.block_of(inst)], FxHashSet::from_iter([body.block_of(inst)]));
    while let Some(block) = pending.pop() {
        let mut next = body.first(block);
        while let Some(earlier) = next.filter(|&earlier| earlier != inst) {
            next = body.next(earlier);
            if search.spend(1).is_none() {
                return false;
            }
            if body.mod_ref(earlier, &query, ModRef::READ) != ModRef::NONE {
                body.journal.refuse(inst, Kept::ReadInLoop(earlier));
                return false;
            }
        }
        if block != header {
            pending.extend(body.predecessors(block).iter().filter(|&&from| seen.insert(from)));
        }
    }
    true
}
