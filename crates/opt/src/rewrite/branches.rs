//! Turns branches that decide nothing into jumps.
//!
//! ```text
//! br i1 %c, label %empty, label %join
//! empty: br label %join                      =>    br label %join
//! ```
//!
//! Sound because every arm does nothing and brings the same values to the same block. No cycle counts as empty, so an
//! endless loop stays. Costs one walk over the blocks.

use memopt_cfg::{Block, Graph};
use memopt_ir::{MetadataKind, Op};

use super::dead::DeadWorklist;
use crate::analysis::conditions;
use crate::body::{Body, BranchFolder};

/// Whether the block does nothing but jump to one place.
#[inline]
pub(crate) fn is_empty_jump(body: &Body<'_>, block: Block) -> bool {
    body.first(block) == Some(body.terminator(block)) && body.is_plain_jump(block)
}

/// Folds each branch whose test is constant, or whose arms reach one block with the same values and do nothing on the
/// way. True if there was one.
pub(crate) fn fold_idle_branches(body: &mut Body<'_>) -> bool {
    body.with_branch_folder(fold_in_post_order)
}

/// The edge on which control leaves a chain of empty blocks.
#[derive(Clone, Copy)]
struct Exit {
    from: Block,
    to: Block,
}

/// By empty block, its chain's exit. It is filled in post-order, so no cycle is followed.
struct Exits(Vec<Option<Exit>>);

impl Exits {
    /// Where control gets to on the edge from `from` to `to`, before it does anything.
    fn after(&self, from: Block, to: Block) -> Exit {
        self.0[to.index()].unwrap_or(Exit { from, to })
    }
}

/// A fold may leave its block empty, and so make the branch above it idle.
fn fold_in_post_order(body: &mut Body<'_>, folder: &mut BranchFolder) {
    let mut exits = Exits(vec![None; body.block_count()]);
    let mut worklist = DeadWorklist::default();
    let blocks = body.dominators().rpo().to_vec();
    for block in blocks.into_iter().rev() {
        let branch = body.terminator(block);
        if matches!(body.op(branch), Op::Br | Op::Switch)
            && let Some(&test) = body.operands(branch).first()
            && let Some(target) =
                conditions::taken_target(body, block, test).or_else(|| any_target(body, &exits, block))
            && body.permit("branches folded", branch)
        {
            folder.fold(body, block, target);
            worklist.push(test);
            worklist.sweep(body);
        }
        if is_empty_jump(body, block) {
            exits.0[block.index()] = Some(exits.after(block, body.successors(block)[0]));
        }
    }
}

/// The first target of a block's branch, if it makes no difference which is taken.
fn any_target(body: &mut Body<'_>, exits: &Exits, block: Block) -> Option<Block> {
    let target = *body.successors(block).first()?;
    let first = exits.after(block, target);
    if body.successors(block).iter().any(|&to| exits.after(block, to).to != first.to) {
        return None;
    }
    body.index_phis(first.to);
    // One back edge may promise progress where another does not.
    let hints = |from| body.metadata(body.terminator(from), MetadataKind::Loop);
    let has_same_inputs =
        |from| body.phis(first.to).all(|phi| body.incoming(phi, from) == body.incoming(phi, first.from));
    let agrees = |from| from == first.from || hints(from) == hints(first.from) && has_same_inputs(from);
    body.successors(block).iter().all(|&to| agrees(exits.after(block, to).from)).then_some(target)
}
