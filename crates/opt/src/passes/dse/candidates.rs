//! Picks the writes that are worth a liveness query: those to memory that dies with the function, or that something
//! in the function replaces. Costs one sort of the function's overwrites.

use memopt_ir::{ModRef, Op, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::events::Events;
use super::piece::WrittenBytes;
use crate::analysis::alias::{Part, Pointer, RootId};
use crate::body::Body;
use crate::facts::effects::accessed;
use crate::legality::{operands, removal};

pub(super) struct Candidate {
    pub write: Value,
    /// All that it writes. Only a call has several pieces.
    pub pieces: SmallVec<[WrittenBytes; 1]>,
}

/// The candidates, in reverse post-order.
pub(super) fn find(body: &mut Body<'_>, events: &Events) -> Vec<Candidate> {
    let may_be_overwritten = may_be_overwritten(body, events);
    let whole_overwrites = events.overwrites.iter().filter(|(_, overwrite)| overwrite.is_whole);
    let ended_objects: FxHashSet<RootId> = whole_overwrites.map(|(_, overwrite)| overwrite.pointer.root).collect();
    let written_by_loops: FxHashSet<RootId> =
        events.facts.values().flatten().filter_map(|(_, fact)| fact.object(body)).collect();

    let mut candidates = Vec::with_capacity(events.insts.len() / 4);
    for &write in &events.insts {
        if !is_removable_write(body, write) {
            continue;
        }
        let shape = events.overwrites.of(write).and_then(|overwrite| overwrite.shape);
        let mut pieces = SmallVec::new();
        for index in 0..body.parts(write).len() {
            let Part { location, effect, .. } = body.parts(write)[index];
            if effect.has(ModRef::WRITE) {
                pieces.push(WrittenBytes::new(body, write, location, shape));
            }
        }
        let may_die = |piece: &WrittenBytes| {
            !piece.visibility.after_return
                || may_be_overwritten[write.index()]
                || piece.object.is_some_and(|object| ended_objects.contains(&object))
                || body.op(write) != Op::Store && written_by_loops.contains(&body.alias().root(piece.root()).base_root)
        };
        if !pieces.is_empty() && pieces.iter().all(may_die) {
            candidates.push(Candidate { write, pieces });
        }
    }
    candidates
}

fn is_removable_write(body: &Body<'_>, inst: Value) -> bool {
    removal::only_writes(body.program, body, inst)
        && body.is_unused(inst)
        && !(body.op(inst) == Op::Store && operands::is_pinned(body, accessed(body, inst).0))
}

/// The bytes that one instruction is sure to write.
struct Interval {
    start: Pointer,
    /// An offset from the same root. The greatest number stands for an end that is not known.
    end: i64,
    inst: Value,
    /// The instruction's place in reverse post-order, among the overwrites.
    order: u32,
}

/// By value, whether it is in a cluster of overlapping overwrites, another of which may run after it.
fn may_be_overwritten(body: &Body<'_>, events: &Events) -> Vec<bool> {
    let mut intervals = Vec::with_capacity(events.insts.len());
    for (order, &(inst, overwrite)) in events.overwrites.iter().enumerate() {
        let end = overwrite.span(body).map_or(i64::MAX, |span| span.end);
        intervals.push(Interval { start: overwrite.pointer, end, inst, order: order as u32 });
    }
    intervals.sort_unstable_by_key(|interval| interval.start);

    let mut answers = vec![false; body.value_count()];
    let mut rest = &intervals[..];
    while !rest.is_empty() {
        let (cluster, after) = rest.split_at(cluster_length(rest));
        rest = after;
        if cluster.len() == 1 {
            continue;
        }
        let last = cluster.iter().map(|interval| interval.order).max();
        for interval in cluster {
            let has_successor = Some(interval.order) < last || body.loops().in_cycle(body.block_of(interval.inst));
            answers[interval.inst.index()] = has_successor;
        }
    }
    answers
}

/// How many of these sorted intervals are joined to the first by a chain of overlaps.
fn cluster_length(intervals: &[Interval]) -> usize {
    let root = intervals[0].start.root;
    let mut end = intervals[0].end;
    let mut length = 1;
    while let Some(next) = intervals.get(length).filter(|next| next.start.root == root && next.start.offset < end) {
        end = end.max(next.end);
        length += 1;
    }
    length
}
