//! Sinks an instruction whose result is used only after its loop.
//!
//! ```text
//! loop:                        loop:
//!   %last = load a[%i]   =>      br loop, exit
//!   br loop, exit              exit:
//! exit:                          %last = load a[%i]
//!   ret %last                    ret %last
//! ```
//!
//! Sound because the operands still have the last iteration's values at the exit, and nothing on the way there writes
//! what the instruction reads. Costs a look at each instruction's users, and a clobber query for each read that moves.

use memopt_cfg::{Block, Loop};
use memopt_ir::{Op, Position, Value};

use crate::body::Body;
use crate::legality::loops::Sinking;
use crate::legality::merge;

/// How far above its users an instruction may land. Any further, and it is cheaper where it is.
const MOST_BLOCKS: usize = 8;

pub(super) fn run(body: &mut Body<'_>) {
    let sinking = Sinking::default();
    // Users come first, so that their operands can follow them.
    for position in (0..body.loops().order().len()).rev() {
        let block = body.loops().order()[position];
        let Some(inner) = body.loops().innermost(block) else { continue };
        let mut next = Some(body.terminator(block));
        while let Some(inst) = next {
            next = body.previous(inst);
            if let Some(exit) = exit_for(body, inst, inner)
                && let Some(first) = body.insertion_point(exit)
                && sinking.allows(body, inst, exit)
                && body.permit("instructions sunk out of loops", inst)
            {
                body.move_to(inst, Position::Before(first));
                merge::postpone(body, inst);
                merge::leave_iteration(body, inst, body.alias().has_repeated_scopes());
            }
        }
    }
}

/// The first block after the instruction's loop that dominates all its uses, if that runs no more often.
#[inline]
fn exit_for(body: &Body<'_>, inst: Value, inner: Loop) -> Option<Block> {
    let loops = body.loops();
    let mut common = None;
    for user in body.users(inst) {
        let home = body.block_of(user);
        if loops.contains(inner, home) || body.op(user) == Op::Phi {
            return None;
        }
        common = Some(common.map_or(home, |common| body.dominators().common_dominator(common, home)));
    }
    if body.forbids_licm_at(loops.header(inner)) {
        return None;
    }
    let above = std::iter::successors(common, |&block| body.dominators().idom(block));
    let exit = above.take_while(|&block| !loops.contains(inner, block)).take(MOST_BLOCKS).last()?;
    let follows_loop = body.dominators().idom(exit).is_some_and(|above| loops.contains(inner, above));
    let is_in_other_loop = loops.innermost(exit).is_some_and(|other| !loops.contains(other, body.block_of(inst)));
    (follows_loop && !is_in_other_loop && !loops.in_irreducible_cycle(exit)).then_some(exit)
}
