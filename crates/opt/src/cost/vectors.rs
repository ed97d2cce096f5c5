//! What would keep LLVM from vectorizing a loop, should its vectorizer run after memopt.

use memopt_cfg::{Block, Graph};
use memopt_ir::{Op, Value};

use crate::analysis::pressure::is_real_call;
use crate::body::Body;
use crate::facts::loop_hints;

/// A longer loop is not expected to be vectorized.
const MOST_INSTRUCTIONS: usize = 256;
/// The narrowest vector.
const LEAST_LANES: u8 = 2;

/// Whether to leave in memory what `source` moved that many `iterations` earlier in the loop of this latch.
///
/// A store that is read back two or more iterations later lets that many run at once. A phi would chain them.
pub(crate) fn needs_memory_for_vectors(body: &Body<'_>, source: Value, iterations: u8, latch: Block) -> bool {
    let Some(l) = body.loops().innermost(latch).filter(|_| iterations >= LEAST_LANES && body.op(source) == Op::Store)
    else {
        return false;
    };
    let (blocks, is_inside) = (body.loops().blocks(l), |block| body.loops().innermost(block) == Some(l));
    let is_simple = |(count, inst)| {
        let block = body.block_of(inst);
        count < MOST_INSTRUCTIONS
            && !is_real_call(body.program, body, inst)
            && (block == latch || block == blocks[0] || body.successors(block).iter().all(|&next| is_inside(next)))
    };
    !loop_hints::has_loop_property(body, latch, &["llvm.loop.isvectorized"])
        && blocks.iter().flat_map(|&block| body.insts(block)).enumerate().all(is_simple)
}
