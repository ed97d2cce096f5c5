//! Works out how often each edge was taken, from how often each block ran.

use std::collections::VecDeque;
use std::mem;

use memopt_cfg::{Block, Graph};
use memopt_ir::Function;
use rustc_hash::FxHashMap;

use super::Counts;

/// By source and target. Parallel edges, as a `switch` may have, are one.
pub(super) type Edges = FxHashMap<(Block, Block), u64>;

/// The edges whose counts follow for certain: what enters or leaves a block adds up to its count, so one edge is known
/// once the others on its side are.
pub(super) fn solve(f: &Function<'_>, counts: &Counts) -> Edges {
    let mut known = Edges::default();
    // A block waits at the back, and only once, so that a large `switch` is not summed again for each of its cases.
    let mut pending: VecDeque<Block> = f.blocks().collect();
    let mut is_pending = vec![true; f.block_count()];
    while let Some(block) = pending.pop_front() {
        is_pending[block.index()] = false;
        let entries = f.insertion_point(block).and_then(|first| counts.runs(first));
        let incoming = f.predecessors(block).iter().map(|&from| (from, block)).collect();
        let exits = counts.runs(f.terminator(block)).filter(|_| !f.op(f.terminator(block)).is_call());
        let outgoing = f.successors(block).iter().map(|&to| (block, to)).collect();
        for (total, side) in [(entries, incoming), (exits, outgoing)] {
            if let Some((edge @ (from, to), runs)) = total.and_then(|total| last_unknown(&known, side, total)) {
                known.insert(edge, runs);
                pending.extend([from, to].into_iter().filter(|end| !mem::replace(&mut is_pending[end.index()], true)));
            }
        }
    }
    known
}

/// The one edge of these that has no count yet, and what the others leave of the total.
fn last_unknown(known: &Edges, mut side: Vec<(Block, Block)>, total: u64) -> Option<((Block, Block), u64)> {
    let mut unknown = side.iter().filter(|edge| !known.contains_key(edge));
    let edge = *unknown.next()?;
    if unknown.any(|other| *other != edge) {
        return None;
    }
    side.sort_unstable();
    side.dedup();
    Some((edge, side.iter().filter_map(|edge| known.get(edge)).fold(total, |rest, &runs| rest.saturating_sub(runs))))
}
