//! What copies and `memset`s cost, in machine moves, and when other code is cheaper.

use std::ops::Range;

/// The widest move that every target has.
const VECTOR: u64 = 16;
/// The widest scalar store that every 64-bit target has.
const WORD: u64 = 8;
/// Up to this size a code generator writes out the moves. Above it, each intrinsic is a call.
const LONGEST_EXPANDED: u64 = 128;
/// What an intrinsic of unknown length is taken to cost: as much as the longest that is written out.
pub(crate) const MOVES_OF_A_CALL: u64 = LONGEST_EXPANDED / VECTOR;

/// How many moves cover so many bytes. The last may overlap the one before.
pub(crate) fn moves(size: u64) -> u64 {
    if size >= VECTOR { size.div_ceil(VECTOR) } else { size.count_ones().min(2).into() }
}

/// How many stores a `memset` becomes if they may not overlap.
pub(crate) fn stores_of_memset(size: u64) -> u64 {
    let rest = size % VECTOR;
    size / VECTOR + rest.div_ceil(WORD)
}

/// Whether one `memset` of `size` bytes beats so many stores. The code generator merges shorter runs itself, and
/// stores keep their TBAA tags.
pub(crate) fn pays_to_form_memset(size: u64, stores: u64) -> bool {
    size >= VECTOR && stores_of_memset(size) < stores
}

/// How many writes may replace a copy of `size` bytes: about as many as it has moves.
pub(crate) fn most_writes_for_copy(size: u64) -> u64 {
    size / VECTOR + 1
}

/// Whether to move so many loads up to a copy of `size` bytes, which then goes. Each may be spilled and reloaded, which
/// costs as much as one move.
pub(crate) fn pays_to_load_early(loads: u64, size: u64) -> bool {
    loads * VECTOR < size
}

/// Whether sparing a copy of `size` bytes is worth keeping its source's address across calls, which may take a spill
/// and a reload.
pub(crate) fn pays_to_keep_source(size: u64) -> bool {
    moves(size) > 1
}

/// The cheapest ranges that cover the live bytes of an intrinsic of `size` bytes. None if they would save nothing.
pub(crate) fn cheapest_cover(mut live: Vec<Range<u64>>, size: u64, may_split: bool) -> Option<Vec<Range<u64>>> {
    let cost = |range: &Range<u64>| moves(range.end - range.start);
    live.sort_unstable_by_key(|range| range.start);
    live.dedup_by(|next, kept| {
        let joined = kept.start..kept.end.max(next.end);
        let gap = next.start.saturating_sub(kept.end);
        let saves_moves = size <= LONGEST_EXPANDED && cost(kept) + cost(next) < cost(&joined);
        let stays_apart = may_split && gap > 0 && (gap >= LONGEST_EXPANDED || saves_moves);
        if !stays_apart {
            *kept = joined;
        }
        !stays_apart
    });
    for range in &mut live {
        // Of equally cheap ranges, the one with the best alignment.
        let rounded = |unit: u64| range.start / unit * unit..size.min(range.end.next_multiple_of(unit));
        *range = [VECTOR, WORD, 4, 2, 1].map(rounded).into_iter().min_by_key(cost).expect("there are several");
    }
    (live.iter().map(cost).sum::<u64>() < moves(size)).then_some(live)
}
