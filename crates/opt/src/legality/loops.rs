//! Whether an instruction may leave its loop, and whether a loop may be copied or an iteration started again.

use std::cell::OnceCell;

use memopt_cfg::Block;
use memopt_ir::{Op, Value};
use smallvec::SmallVec;

use super::{calls, operands, removal, speculation};
use crate::analysis::alias::{AliasTags, Location, Part};
use crate::body::Body;
use crate::facts::effects::{self, accessed};
use crate::facts::{Known, loop_hints};

/// Loops with one of these are what another optimizer has left over, or are not meant to grow.
const FINISHED: [&str; 4] = [
    "llvm.loop.isvectorized",
    "llvm.loop.unroll.disable",
    "llvm.loop.licm_versioning.disable",
    "llvm.loop.disable_nonforced",
];

/// Whether it is a plain load or store that may be made elsewhere, through an equal address.
#[inline]
pub(crate) fn is_movable_access(body: &Body<'_>, inst: Value) -> bool {
    effects::is_plain_access(body, inst) && !operands::is_pinned(body, accessed(body, inst).0)
}

/// Whether the instruction's only effect is a result, which its operands and the memory that it reads decide. It may
/// still trap.
#[inline]
pub(crate) fn is_hoistable(body: &Body<'_>, inst: Value) -> bool {
    match body.op(inst) {
        Op::Load => is_movable_access(body, inst),
        Op::Call => {
            calls::is_function_of_inputs(body.program, body, inst)
                && !effects::may_not_transfer_execution(body.program, body, inst)
        }
        op => op.is_arithmetic(),
    }
}

/// Decides whether instructions may move down to a block that they dominate. It serves one function.
#[derive(Default)]
pub(crate) struct Sinking {
    has_funclets: OnceCell<bool>,
}

impl Sinking {
    /// Whether the instruction gives the same result at the start of `target`, and is not missed on other paths.
    pub fn allows(&self, body: &mut Body<'_>, inst: Value, target: Block) -> bool {
        !matches!(body.op(inst), Op::Phi | Op::Alloca)
            && removal::is_removable(body.program, body, inst)
            && !calls::promises_memory(body, inst)
            && !self.may_need_funclet_bundle(body, inst)
            && reads_the_same_at(body, inst, target)
    }

    /// A call in a funclet must name it, and any block after a loop may be in one.
    fn may_need_funclet_bundle(&self, body: &Body<'_>, inst: Value) -> bool {
        let is_pad = |index| matches!(body.op(Value::new(index)), Op::CatchPad | Op::CleanupPad);
        body.op(inst) == Op::Call && *self.has_funclets.get_or_init(|| (0..body.value_count()).any(is_pad))
    }
}

fn reads_the_same_at(body: &mut Body<'_>, inst: Value, target: Block) -> bool {
    if !body.has_access(inst) {
        return true;
    }
    let parts: SmallVec<[Part; 4]> = body.parts(inst).into();
    // The read will come after the stores that it passes, where its tags no longer excuse it from seeing them.
    parts.iter().all(|part| {
        let location = Location { tags: AliasTags::default(), is_constant: false, ..part.location };
        body.may_read_later(inst, body.ssa().entry_state(target), location)
    })
}

/// Whether the loop that has these blocks and this one latch may get a second copy.
pub(crate) fn may_be_cloned(body: &Body<'_>, blocks: &[Block], latch: Block) -> bool {
    let can_copy = |inst| match body.op(inst) {
        Op::Call | Op::Invoke => calls::may_be_duplicated(body.program, body, inst),
        Op::Br | Op::Switch => true,
        op => op != Op::Alloca && !op.is_pad() && !op.is_terminator(),
    };
    let is_plain = |block| !body.is_address_taken(block) && !body.loops().in_irreducible_cycle(block);
    !loop_hints::has_loop_property(body, latch, &FINISHED)
        && !speculation::is_sanitized(body)
        && blocks.iter().all(|&block| is_plain(block) && body.insts(block).all(can_copy))
}

/// Whether an iteration that has run only these blocks may be started again, because they have no effect.
pub(crate) fn may_run_twice(body: &Body<'_>, blocks: impl Iterator<Item = Block>) -> bool {
    blocks.flat_map(|block| body.insts(block)).all(|inst| {
        matches!(body.op(inst), Op::Br | Op::Switch)
            || matches!(body.known(inst), Known::Assume | Known::DeclareScope)
            || removal::is_removable(body.program, body, inst)
    })
}
