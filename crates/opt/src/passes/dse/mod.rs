//! Removes writes, and parts of writes, that nothing reads.
//!
//! A byte is dead if every path from the write replaces it, ends its object or leaves the function unseen before
//! anything may read it. No execution depends on a dead byte, so a dead write may still be what makes another dead.

mod events;
mod future;
mod overwrite;
mod piece;
mod sink;
mod sweeps;
mod trim;
mod unchanged;

use memopt_ir::{ModRef, Op, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use self::events::Events;
use self::future::{Future, Live};
use self::piece::WrittenBytes;
use self::sink::Sinker;
use crate::analysis::alias::RootId;
use crate::body::{Body, Kept};
use crate::facts::effects::{self, accessed};
use crate::legality::{calls, operands, removal};
use crate::rewrite::dead::DeadWorklist;

pub(crate) fn run(body: &mut Body<'_>) {
    let writes = |inst| removal::only_writes(body.program, body, inst);
    if !body.blocks().any(|block| body.insts(block).any(writes)) {
        return;
    }
    unchanged::remove(body);
    let events = Events::new(body);
    let candidates = candidates(body, &events);
    if candidates.is_empty() {
        return;
    }
    let (mut future, mut worklist, mut trims) = (Future::new(body, events), DeadWorklist::default(), Vec::new());
    let mut sinker = Sinker::default();
    // Last first, so that what only a dead copy reads is dead too.
    for (inst, pieces) in candidates.into_iter().rev() {
        let is_mem_intrinsic = effects::is_plain_mem_intrinsic(body.program, body, inst);
        let whole = pieces[0].span(body).filter(|_| calls::is_rewritable_mem_intrinsic(body.program, body, inst));
        let mut fates = pieces.iter().map(|&piece| future.after(body, inst, piece, whole.is_some()));
        let Some(live) = fates.find(|live| !live.is_dead()) else {
            if body.permit("dead writes removed", inst) {
                if is_mem_intrinsic && body.known(inst) != crate::facts::Known::Memset {
                    future.events.overwrites.remove(inst);
                }
                worklist.erase(body, inst);
                worklist.sweep(body);
            }
            continue;
        };
        if let (Live::Spans(live), Some(whole)) = (live, whole)
            && let Some(kept) = trim::plan(body, inst, &whole, live)
        {
            trims.push((inst, kept));
            continue;
        }
        future.reader.into_iter().for_each(|reader| body.journal.refuse(inst, Kept::ReadLater(reader)));
        if body.op(inst) == Op::Store || calls::is_rewritable_mem_intrinsic(body.program, body, inst) {
            sinker.consider(body, &mut future, inst, pieces[0]);
        }
    }
    body.journal.count("steps of liveness queries", future.steps());
    trims.into_iter().for_each(|(inst, kept)| trim::apply(body, inst, kept));
    sinker.apply(body);
}

/// The writes that may be dead, with what each writes: memory that dies with the function, or that something replaces.
fn candidates(body: &mut Body<'_>, events: &Events) -> Vec<(Value, SmallVec<[WrittenBytes; 1]>)> {
    let (overlapped, ended) = (overlapped(body, events), ended_objects(events));
    let swept: FxHashSet<_> = events.facts.values().flatten().filter_map(|(_, fact)| fact.object(body)).collect();
    let (mut candidates, mut written) = (Vec::with_capacity(events.insts.len() / 4), Vec::new());
    for &inst in &events.insts {
        if !removal::only_writes(body.program, body, inst)
            || !body.is_unused(inst)
            || body.op(inst) == Op::Store && operands::is_pinned(body, accessed(body, inst).0)
        {
            continue;
        }
        let length = events.overwrites.of(inst).and_then(|overwrite| overwrite.length);
        written.clear();
        let parts = body.parts(inst);
        written.extend(parts.iter().filter(|part| part.effect.has(ModRef::WRITE)).map(|part| part.location));
        let mut pieces = SmallVec::new();
        written.iter().for_each(|&location| pieces.push(WrittenBytes::new(body, inst, location, length)));
        let may_die = |piece: &WrittenBytes| {
            !piece.visibility.after_return
                || overlapped[inst.index()]
                || piece.object.is_some_and(|object| ended.contains(&object))
                || body.op(inst) != Op::Store && swept.contains(&body.alias().root(piece.root()).base_root)
        };
        if !pieces.is_empty() && pieces.iter().all(may_die) {
            candidates.push((inst, pieces));
        }
    }
    candidates
}

fn ended_objects(events: &Events) -> FxHashSet<RootId> {
    events.overwrites.iter().filter(|entry| entry.1.is_whole).map(|entry| entry.1.pointer.root).collect()
}

/// By value, whether its overwrite is among some that overlap, and another of those may run after it.
fn overlapped(body: &Body<'_>, events: &Events) -> Vec<bool> {
    let mut all = Vec::with_capacity(events.insts.len());
    for (place, &(inst, overwrite)) in events.overwrites.iter().enumerate() {
        all.push((overwrite.pointer, overwrite.span(body).map_or(i64::MAX, |span| span.end), place as u32, inst));
    }
    all.sort_unstable_by_key(|entry| entry.0);
    let (mut overlapped, mut rest) = (vec![false; body.value_count()], &all[..]);
    while let Some(&(first, mut end, mut last, _)) = rest.first() {
        let mut count = 1;
        while let Some(next) = rest.get(count).filter(|next| next.0.root == first.root && next.0.offset < end) {
            (end, last, count) = (end.max(next.1), last.max(next.2), count + 1);
        }
        for &(_, _, place, inst) in rest.split_off(..count).expect("they were counted") {
            overlapped[inst.index()] = count > 1 && (place < last || body.loops().in_cycle(body.block_of(inst)));
        }
    }
    overlapped
}
