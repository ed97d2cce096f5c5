//! What would keep LLVM from vectorizing a loop, should its vectorizer run after memopt.

use memopt_cfg::{Block, Graph, Loop};
use memopt_ir::{Op, Value};

use crate::analysis::pressure::is_real_call;
use crate::body::Body;
use crate::facts::loop_hints;

/// A longer loop is not expected to be vectorized.
const MOST_INSTRUCTIONS: usize = 256;
/// The narrowest vector.
const LEAST_LANES: u8 = 2;
/// Up to this many iterations back, LLVM expects a vector load to stall on a store that it overlaps in part.
const FORWARDING_ITERATIONS: i64 = 8;

/// Whether `load` should still read from memory what `source` moved that many `iterations` earlier in the loop of this
/// latch.
///
/// A store that is read back two or more iterations later lets that many run at once. A phi would chain them.
pub(crate) fn needs_memory_for_vectors(
    body: &mut Body<'_>,
    source: Value,
    load: Value,
    iterations: u8,
    latch: Block,
) -> bool {
    if iterations < LEAST_LANES || body.op(source) != Op::Store {
        return false;
    }
    let Some(l) = body.loops().innermost(latch) else { return false };
    !loop_hints::has_loop_property(body, latch, &["llvm.loop.isvectorized"])
        && is_simple(body, l, latch)
        && !is_read_at_odd_distance(body, l, source, load, iterations)
}

/// Whether the loop is short, makes no call, and is left only from its header or its latch.
fn is_simple(body: &Body<'_>, l: Loop, latch: Block) -> bool {
    let blocks = body.loops().blocks(l);
    let is_inside = |&block: &Block| body.loops().innermost(block) == Some(l);
    let mut insts = blocks.iter().flat_map(|&block| body.insts(block)).enumerate();
    insts.all(|(count, inst)| count < MOST_INSTRUCTIONS && !is_real_call(body.program, body, inst))
        && blocks
            .iter()
            .all(|&block| block == latch || block == blocks[0] || body.successors(block).iter().all(is_inside))
}

/// Whether some load of the loop reads what `store` wrote an odd number of iterations before. A vector of any width
/// would then straddle two vector stores, so LLVM leaves the loop scalar. `load` reads it `iterations` later.
fn is_read_at_odd_distance(body: &mut Body<'_>, l: Loop, store: Value, load: Value, iterations: u8) -> bool {
    let written = body.location(store).pointer;
    let bytes_behind = |body: &mut Body<'_>, load| {
        let read = body.location(load).pointer;
        written.offset.checked_sub(read.offset).filter(|_| read.root == written.root)
    };
    let Some(stride) = bytes_behind(body, load).map(|bytes| bytes / i64::from(iterations)) else { return false };
    let insts = body.loops().blocks(l).iter().flat_map(|&block| body.insts(block));
    let loads: Vec<Value> = insts.filter(|&inst| body.op(inst) == Op::Load).collect();
    loads.into_iter().filter_map(|load| bytes_behind(body, load)).any(|bytes| {
        let is_whole = bytes.checked_rem(stride) == Some(0);
        is_whole && (1..FORWARDING_ITERATIONS).contains(&(bytes / stride)) && bytes / stride % 2 == 1
    })
}
