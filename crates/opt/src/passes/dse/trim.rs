//! Shortens a copy or a fill to the bytes that may be read, where the machine would then make fewer moves.

use memopt_ir::{MemoryIntrinsic, MetadataKind, Position, Type, Value};

use super::piece::Span;
use crate::body::Body;
use crate::program::Known;
use crate::rewrite::address::offset_by;

/// The widest move that every target has.
const VECTOR: i64 = 16;
/// Up to this size a back end writes out the moves. Above it, each operation is a call.
const EXPANDED: i64 = 128;

/// How many moves cover the span. The last may overlap the one before.
fn moves(span: &Span) -> i64 {
    match span.end - span.start {
        size @ VECTOR.. => (size + VECTOR - 1) / VECTOR,
        size => i64::from(size.count_ones().min(2)),
    }
}

/// Whether the operation can be written anew with another length.
pub(super) fn is_possible(body: &Body<'_>, bulk: Value) -> bool {
    let &[destination, source, length, _] = body.call_arguments(bulk) else { return false };
    let is_inline = |callee| body.module().global(callee).name().windows(6).any(|word| word == b"inline");
    body.ty(destination) == Type::PTR
        && matches!(body.ty(source), Type::PTR | Type::I8)
        && matches!(body.ty(length), Type::I32 | Type::I64)
        && !body.call(bulk).callee.is_some_and(is_inline)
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

/// Replaces the operation, which writes `whole`, by shorter ones.
pub(super) fn apply(body: &mut Body<'_>, bulk: Value, whole: Span, live: Vec<Span>) {
    let intrinsic = match body.known(bulk) {
        Known::Fill => MemoryIntrinsic::Set,
        Known::Copy => MemoryIntrinsic::Copy,
        _ => MemoryIntrinsic::Move,
    };
    let live = live.into_iter().map(|span| span.start - whole.start..span.end - whole.start).collect();
    // One part of a move may overwrite the source of another.
    let kept = cover(live, whole.end - whole.start, intrinsic != MemoryIntrinsic::Move);
    if kept.iter().map(moves).sum::<i64>() >= moves(&whole) || !body.permit("copies and fills shortened", bulk) {
        return;
    }
    let (position, [destination, source, length]) = (Position::Before(bulk), [0, 1, 2].map(|n| body.operand(bulk, n)));
    for span in kept {
        let aligns = [0, 1].map(|n| body.argument_attrs(bulk)[n].align.min(span.start.trailing_zeros() as u8));
        let to = offset_by(body, position, destination, span.start);
        let from =
            if intrinsic == MemoryIntrinsic::Set { source } else { offset_by(body, position, source, span.start) };
        let ty = body.ty(length);
        let length = body.int(ty, (span.end - span.start) as u128);
        let part = body.insert_memory_intrinsic(position, intrinsic, [to, from, length], aligns);
        body.copy_metadata(part, bulk, |kind| {
            matches!(kind, MetadataKind::Dbg | MetadataKind::Tbaa | MetadataKind::AliasScope | MetadataKind::Noalias)
        });
        body.adopt(part);
    }
    body.erase(bulk);
}
