//! Which blocks need a stack frame.

use memopt_cfg::{Block, Graph};
use memopt_ir::{Bundles, Op, Value};
use rustc_hash::FxHashSet;

use crate::analysis::pressure::{is_folded, is_real_call};
use crate::body::Body;
use crate::facts::effects;
use crate::facts::{Known, Target};
use crate::legality::{outlining, sibling_calls};

/// A longer copy or fill becomes a call.
const LONGEST_INLINE: u128 = 128;

#[derive(Default)]
pub(super) struct Frame {
    /// By block, whether it needs the frame.
    heavy: Vec<bool>,
    /// The allocas, and the constant offsets from them, in order.
    pub addresses: Vec<Value>,
    /// The lifetime markers of those allocas.
    pub markers: FxHashSet<Value>,
    pub unmarked_tail_calls: Vec<Value>,
    /// Whether the function goes on after some call.
    pub saves_registers: bool,
}

impl Frame {
    /// None if the function's code must stay in its frame.
    pub fn of(body: &Body<'_>) -> Option<Self> {
        if !matches!(body.program.target, Target::X86_64 | Target::AArch64) || !outlining::has_plain_frame(body) {
            return None;
        }
        let mut frame = Self { heavy: vec![false; body.block_count()], ..Self::default() };
        for &block in body.dominators().rpo() {
            if body.is_address_taken(block) {
                return None;
            }
            for inst in body.insts(block) {
                if !outlining::may_change_frame(body.program, body, inst) {
                    return None;
                }
                match body.op(inst) {
                    Op::Alloca => frame.addresses.push(inst),
                    op if op.is_call() => frame.note_call(body, inst),
                    _ => {}
                }
            }
            frame.heavy[block.index()] |= !matches!(body.op(body.terminator(block)), Op::Br | Op::Switch | Op::Ret);
        }
        if !frame.addresses.is_empty() {
            for call in std::mem::take(&mut frame.unmarked_tail_calls) {
                frame.heavy[body.block_of(call).index()] = true;
            }
            frame.follow_addresses(body)?;
        }
        Some(frame)
    }

    pub fn is_heavy(&self, block: Block) -> bool {
        self.heavy[block.index()]
    }

    fn note_call(&mut self, body: &Body<'_>, inst: Value) {
        let (call, block) = (body.call(inst), body.block_of(inst));
        self.heavy[block.index()] |= outlining::must_follow_landing_pads(body, inst);
        let is_long = || body.as_unsigned(body.operand(inst, 2)) > Some(LONGEST_INLINE);
        if is_real_call(body.program, body, inst)
            || effects::is_plain_mem_intrinsic(body.program, body, inst) && is_long()
        {
            if !is_in_tail_position(body, inst) {
                self.heavy[block.index()] = true;
                self.saves_registers |= body.op(body.terminator(block)) != Op::Unreachable;
            } else if !call.is_tail {
                self.unmarked_tail_calls.push(inst);
            }
        }
    }

    fn follow_addresses(&mut self, body: &Body<'_>) -> Option<()> {
        let mut next = 0;
        while let Some(&address) = self.addresses.get(next) {
            next += 1;
            for used in body.uses(address) {
                match body.op(used.user) {
                    Op::Gep if is_folded(body, used.user) => self.addresses.push(used.user),
                    Op::Phi => self.heavy[body.incoming_blocks(used.user)[used.index].index()] = true,
                    Op::Call if matches!(body.known(used.user), Known::LifetimeStart | Known::LifetimeEnd) => {
                        (body.op(address) == Op::Alloca).then(|| self.markers.insert(used.user))?;
                    }
                    _ => self.heavy[body.block_of(used.user).index()] = true,
                }
            }
        }
        Some(())
    }
}

/// Whether the function returns the call's result at once, and could jump to the callee.
fn is_in_tail_position(body: &Body<'_>, call: Value) -> bool {
    let (block, Some(next)) = (body.block_of(call), body.next(call)) else { return false };
    let end = match body.successors(block) {
        &[after] if body.op(next) == Op::Br => body.insertion_point(after).unwrap_or(next),
        _ => next,
    };
    let returns_result = body.op(end) == Op::Ret
        && body.operands(end).first().is_none_or(|&result| {
            let is_merged = body.op(result) == Op::Phi && body.block_of(result) == body.block_of(end) && end != next;
            Some(call) == if is_merged { body.incoming(result, block) } else { Some(result) }
        });
    returns_result && body.call(call).bundles == Bundles::None && sibling_calls::passes_only_registers(body, call)
}
