//! Finds the loops that poll a flag, which a signal handler or another thread sets.
//!
//! ```text
//! while (!stop) step();
//! ```
//!
//! Such a flag should be volatile or atomic, but often is not. The program works because LLVM takes `step` to write
//! any global. So the calls in such a loop get no summaries, which would let the load leave the loop.

use memopt_cfg::{Block, Graph, Loop};
use memopt_ir::{Op, Value};
use smallvec::{SmallVec, smallvec};

use crate::body::Body;

/// How many values a test of a flag may be made of. Every branch in a loop pays for the search.
const MOST_VALUES: usize = 8;

/// By loop, whether it or a loop around it polls.
pub(super) fn polling_loops(body: &Body<'_>) -> Vec<bool> {
    let mut polls = vec![false; body.loops().len()];
    for &block in body.loops().order() {
        let Some(l) = body.loops().innermost(block) else { continue };
        let Some(address) = tested_flag(body, l, block) else { continue };
        let leaves_loop = body.successors(block).iter().any(|&next| !body.loops().contains(l, next));
        polls[l.index()] |= leaves_loop || body.op(address).is_constant() && is_reset_after(body, block, address);
    }
    for l in body.loops().iter() {
        polls[l.index()] |= body.loops().parent(l).is_some_and(|outer| polls[outer.index()]);
    }
    polls
}

/// The fixed address whose contents alone decide the branch that ends a block of the loop, if there is one.
fn tested_flag(body: &Body<'_>, l: Loop, block: Block) -> Option<Value> {
    let branch = Some(body.terminator(block)).filter(|&branch| matches!(body.op(branch), Op::Br | Op::Switch))?;
    let is_invariant = |value: &Value| !body.loops().contains(l, body.block_of(*value));
    let mut pending: SmallVec<[Value; MOST_VALUES]> = smallvec![*body.operands(branch).first()?];
    for _ in 0..MOST_VALUES {
        let value = pending.pop()?;
        match body.op(value) {
            _ if is_invariant(&value) => {}
            Op::Load => {
                let address = body.operand(value, 0);
                let is_field = body.op(address) == Op::Gep && body.operands(address).iter().all(is_invariant);
                if is_invariant(&address) || is_field {
                    return Some(address);
                }
            }
            // Each side of a `&&` may end the loop. A comparison with a counter ends it anyway.
            Op::And | Op::Or | Op::Xor | Op::Select | Op::Trunc | Op::Freeze => {
                pending.extend_from_slice(body.operands(value))
            }
            Op::ICmp if body.operands(value).iter().any(is_invariant) => {
                pending.extend_from_slice(body.operands(value))
            }
            _ => {}
        }
    }
    None
}

/// Whether an arm of the branch stores a constant to the flag, as in `if (wanted) { wanted = 0; ... }`.
fn is_reset_after(body: &Body<'_>, block: Block, flag: Value) -> bool {
    let resets = |inst| {
        body.op(inst) == Op::Store && body.operand(inst, 1) == flag && body.op(body.operand(inst, 0)).is_constant()
    };
    let is_own_arm = |&&arm: &&Block| body.predecessors(arm).len() == 1;
    body.successors(block).iter().filter(is_own_arm).any(|&arm| body.insts(arm).any(resets))
}
