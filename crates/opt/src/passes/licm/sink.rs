//! Moves what is used only after a loop to there.

use std::cell::OnceCell;

use memopt_cfg::Block;
use memopt_ir::{Op, Position, Value};
use smallvec::SmallVec;

use crate::analysis::alias::{AliasTags, Location, Part};
use crate::body::Body;
use crate::legality::{calls, merge, removal};

/// How far above its users an instruction may land. Any further, and it is cheaper where it is.
const MOST_BLOCKS: usize = 8;

pub(super) fn run(body: &mut Body<'_>) {
    let has_funclets = OnceCell::new();
    for position in (0..body.loops().order().len()).rev() {
        let block = body.loops().order()[position];
        let mut next = body.loops().innermost(block).map(|_| body.terminator(block));
        while let Some(inst) = next {
            next = body.previous(inst);
            if let Some(exit) = exit_for(body, inst, block)
                && let Some(first) = body.insertion_point(exit)
                && !calls::promises_memory(body, inst)
                && !needs_funclet_bundle(body, inst, &has_funclets)
                && reads_the_same_at(body, inst, exit)
                && body.permit("instructions sunk out of loops", inst)
            {
                body.move_to(inst, Position::Before(first));
                merge::postpone(body, inst);
                merge::leave_iteration(body, inst, body.alias().has_repeated_scopes());
            }
        }
    }
}

/// The first block after the instruction's loop that dominates all its uses.
#[inline]
fn exit_for(body: &Body<'_>, inst: Value, block: Block) -> Option<Block> {
    let (inner, mut common) = (body.loops().innermost(block)?, None);
    for user in body.users(inst) {
        let home = body.block_of(user);
        if body.loops().contains(inner, home) || body.op(user) == Op::Phi {
            return None;
        }
        common = Some(common.map_or(home, |common| body.dominators().common_dominator(common, home)));
    }
    if body.forbids_licm_at(body.loops().header(inner)) {
        return None;
    }
    let is_outside = |&block: &Block| !body.loops().contains(inner, block);
    let above = std::iter::successors(common, |&block| body.dominators().idom(block));
    let exit = above.take_while(is_outside).take(MOST_BLOCKS).last()?;
    let is_movable = !matches!(body.op(inst), Op::Phi | Op::Alloca) && removal::is_removable(body.program, body, inst);
    let is_in_other_loop = body.loops().innermost(exit).is_some_and(|other| !body.loops().contains(other, block));
    let is_next = body.dominators().idom(exit).is_some_and(|above| !is_outside(&above));
    (is_movable && is_next && !is_in_other_loop && !body.loops().in_irreducible_cycle(exit)).then_some(exit)
}

/// A call in a funclet must name it, and any block after a loop may be in one.
fn needs_funclet_bundle(body: &Body<'_>, inst: Value, has_funclets: &OnceCell<bool>) -> bool {
    let is_pad = |index| matches!(body.op(Value::new(index)), Op::CatchPad | Op::CleanupPad);
    body.op(inst) == Op::Call && *has_funclets.get_or_init(|| (0..body.value_count()).any(is_pad))
}

fn reads_the_same_at(body: &mut Body<'_>, inst: Value, exit: Block) -> bool {
    if !body.has_access(inst) {
        return true;
    }
    let parts: SmallVec<[Part; 4]> = body.parts(inst).into();
    // The read will come after the stores that it passes, where its tags no longer excuse it from seeing them.
    parts.iter().all(|part| {
        let location = Location { tags: AliasTags::default(), is_constant: false, ..part.location };
        body.may_read_later(inst, body.ssa().entry_state(exit), location)
    })
}
