//! Turns branches that decide nothing into jumps.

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

/// A fold may leave its block empty, and so make the branch above it idle.
fn fold_in_post_order(body: &mut Body<'_>, folder: &mut BranchFolder) {
    // For an empty block, the edge on which control leaves empty blocks behind. In post-order, no cycle is followed.
    let mut exits: Vec<Option<(Block, Block)>> = vec![None; body.block_count()];
    let mut worklist = DeadWorklist::default();
    let blocks = body.dominators().rpo().to_vec();
    for block in blocks.into_iter().rev() {
        let (branch, exit) = (body.terminator(block), |to: Block| exits[to.index()].unwrap_or((block, to)));
        if let [first, second, ..] = *body.successors(block)
            && exit(first).1 == exit(second).1
        {
            body.index_phis(exit(first).1);
        }
        if let (Op::Br | Op::Switch, [test, ..], [first, others @ ..]) =
            (body.op(branch), body.operands(branch), body.successors(block))
        {
            let (test, (last, join)) = (*test, exit(*first));
            // One back edge may promise progress where another does not.
            let hints = |from| body.metadata(body.terminator(from), MetadataKind::Loop);
            let has_same_inputs =
                |from| body.phis(join).all(|phi| body.incoming(phi, from) == body.incoming(phi, last));
            let agrees = |from| from == last || hints(from) == hints(last) && has_same_inputs(from);
            let is_idle = || others.iter().all(|&to| exit(to).1 == join) && others.iter().all(|&to| agrees(exit(to).0));
            let target = conditions::taken_target(body, block, test).or_else(|| is_idle().then_some(*first));
            if let Some(target) = target.filter(|_| body.permit("branches folded", branch)) {
                folder.fold(body, block, target);
                worklist.push(test);
                worklist.sweep(body);
            }
        }
        if is_empty_jump(body, block) {
            exits[block.index()] = Some(exit(body.successors(block)[0]));
        }
    }
}
