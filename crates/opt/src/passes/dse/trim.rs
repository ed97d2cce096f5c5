//! Shortens a copy or a fill to the bytes that may be read, where the machine would then make fewer moves.

use memopt_ir::{MemoryIntrinsic, MetadataKind, Position, Value};

use super::piece::Span;
use crate::body::Body;
use crate::facts::Known;
use crate::rewrite::address::offset_by;

/// The widest move that every target has.
const VECTOR: i64 = 16;
/// Up to this size a back end writes out the moves. Above it, each operation is a call.
const EXPANDED: i64 = 128;

/// How many moves cover the span. The last may overlap the one before.
pub(super) fn moves(span: &Span) -> i64 {
    match span.end - span.start {
        size @ VECTOR.. => (size + VECTOR - 1) / VECTOR,
        size => i64::from(size.count_ones().min(2)),
    }
}

/// The cheapest spans that cover `live`, all counted from the start of an operation of `size` bytes.
fn cover(mut live: Vec<Span>, size: i64, may_split: bool) -> Vec<Span> {
    live.sort_unstable_by_key(|span| span.start);
    live.dedup_by(|next, kept| {
        let joined = kept.start..kept.end.max(next.end);
        let pays = next.start - kept.end >= EXPANDED || size <= EXPANDED && moves(kept) + moves(next) < moves(&joined);
        let is_joined = !(may_split && pays && next.start > kept.end);
        if is_joined {
            *kept = joined;
        }
        is_joined
    });
    for span in &mut live {
        let rounded = |unit: i64| span.start / unit * unit..size.min((span.end + unit - 1) / unit * unit);
        *span = [VECTOR, 8, 4, 2, 1].map(rounded).into_iter().min_by_key(moves).expect("there are several");
    }
    live
}

/// The parts to keep of an operation that writes `whole`, counted from its start. None if that would save nothing.
pub(super) fn plan(body: &Body<'_>, call: Value, whole: &Span, live: Vec<Span>) -> Option<Vec<Span>> {
    let live = live.into_iter().map(|span| span.start - whole.start..span.end - whole.start).collect();
    // One part of a move may overwrite the source of another.
    let kept = cover(live, whole.end - whole.start, body.known(call) != Known::Memmove);
    (kept.iter().map(moves).sum::<i64>() < moves(whole)).then_some(kept)
}

/// Replaces the operation by shorter ones.
pub(super) fn apply(body: &mut Body<'_>, call: Value, kept: Vec<Span>) {
    let intrinsic = match body.known(call) {
        Known::Memset => MemoryIntrinsic::Set,
        Known::Memcpy => MemoryIntrinsic::Copy,
        _ => MemoryIntrinsic::Move,
    };
    if !body.permit("copies and fills shortened", call) {
        return;
    }
    let (position, [destination, source, length]) = (Position::Before(call), [0, 1, 2].map(|n| body.operand(call, n)));
    for span in kept {
        let aligns = [0, 1].map(|n| body.argument_attrs(call)[n].align.min(span.start.trailing_zeros() as u8));
        let to = offset_by(body, position, destination, span.start);
        let from =
            if intrinsic == MemoryIntrinsic::Set { source } else { offset_by(body, position, source, span.start) };
        let ty = body.ty(length);
        let length = body.int(ty, (span.end - span.start) as u128);
        let part = body.insert_memory_intrinsic(position, intrinsic, [to, from, length], aligns);
        body.copy_metadata(part, call, |kind| {
            matches!(kind, MetadataKind::Dbg | MetadataKind::Tbaa | MetadataKind::AliasScope | MetadataKind::Noalias)
        });
    }
    body.erase(call);
}
