//! Tells whether a call may come between two instructions, in constant time.

use memopt_cfg::Graph;
use memopt_ir::Value;

use crate::body::Body;
use crate::facts::Known;

/// By value, how many calls come before it when loops are laid out in one piece. Instructions added later count as
/// the end of their block.
pub(crate) struct CallOrder {
    before: Vec<u32>,
    /// By block, the count at its end.
    at_end: Vec<u32>,
}

impl CallOrder {
    pub fn new(body: &Body<'_>) -> Self {
        let mut calls = Self { before: vec![0; body.value_count()], at_end: vec![0; body.block_count()] };
        let mut count = 0;
        for &block in body.loops().order() {
            for inst in body.insts(block) {
                calls.before[inst.index()] = count;
                count += u32::from(clobbers_registers(body, inst));
            }
            calls.at_end[block.index()] = count;
        }
        calls
    }

    /// Whether a call lies after `from` and before `to`, which it dominates. Calls on other paths may count too.
    pub fn lie_between(&self, body: &Body<'_>, from: Value, to: Value) -> bool {
        let count = |inst: Value| *self.before.get(inst.index()).unwrap_or(&self.at_end[body.block_of(inst).index()]);
        count(from) != count(to) || clobbers_registers(body, to)
    }
}

fn clobbers_registers(body: &Body<'_>, inst: Value) -> bool {
    if !body.op(inst).is_call() || body.call(inst).is_assembly {
        return false;
    }
    !body.call(inst).is_intrinsic || matches!(body.known(inst), Known::Memcpy | Known::Memmove | Known::Memset)
}
