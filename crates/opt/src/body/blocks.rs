//! Edits of blocks and edges. Each drops the analyses of control flow, and has MemorySSA relinked.

use memopt_cfg::{Block, Dominators, Graph};
use memopt_ir::{MetadataKind, Op, Value};
use memopt_memssa::Place;
use smallvec::SmallVec;

use super::flow::Flow;
use super::{Body, as_inst};

/// Turns branches into jumps, during [`Body::with_branch_folder`].
pub(crate) struct BranchFolder {
    /// The dominators from before the first fold. They say which loops the branches' hints were written for.
    original: Option<Dominators>,
}

impl BranchFolder {
    /// Turns the `br` or `switch` that ends a block into a jump to one of its targets.
    pub fn fold(&mut self, body: &mut Body<'_>, block: Block, target: Block) {
        let original = self.original.get_or_insert_with(|| {
            body.dominators();
            body.drop_flow().expect("they were just computed")
        });
        // If the branch closes two loops, its hints may be those of the one that goes.
        let closes_loop = |to: Block| original.dominates(to, block);
        if closes_loop(target) && body.successors(block).iter().any(|&to| to != target && closes_loop(to)) {
            body.retain_metadata(body.terminator(block), |kind| kind != MetadataKind::Loop);
        }
        body.f.fold_branch(block, target);
        body.edges_replaced(block);
    }
}

impl Body<'_> {
    fn edges_replaced(&mut self, from: Block) {
        self.may_have_unreachable_blocks = true;
        self.require_alias_sweep();
        self.drop_flow();
        self.update_ssa(|ssa, _| ssa.add_edge(from, from));
    }

    fn block_added(&mut self, block: Block) -> Block {
        self.drop_flow();
        self.update_ssa(|ssa, _| ssa.add_block(block));
        block
    }

    /// Lets `work` fold branches one by one, then removes the blocks that can no longer be reached. True if it folded any.
    pub fn with_branch_folder(&mut self, work: impl FnOnce(&mut Self, &mut BranchFolder)) -> bool {
        let mut folder = BranchFolder { original: None };
        work(self, &mut folder);
        let has_folded = folder.original.is_some();
        if has_folded {
            self.remove_unreachable_blocks();
        }
        has_folded
    }

    /// Makes each block jump to the given one of its targets, and removes the blocks that can no longer be reached.
    pub fn fold_branches(&mut self, jumps: &[(Block, Block)]) {
        self.with_branch_folder(|body, folder| {
            for &(block, target) in jumps {
                folder.fold(body, block, target);
            }
        });
    }

    /// Sends each edge from `sources` to where `new_target` says, and removes the blocks that can no longer be reached.
    /// Phis are left alone.
    pub fn retarget(&mut self, sources: &[Block], new_target: impl Fn(Block) -> Block) {
        for &source in sources {
            let successors: SmallVec<[Block; 4]> = self.successors(source).iter().map(|&to| new_target(to)).collect();
            self.set_successors(source, &successors);
        }
        self.remove_unreachable_blocks();
    }

    /// Passes assume that every block can be reached, since unreachable code may define a value by itself.
    pub fn remove_unreachable_blocks(&mut self) {
        if !std::mem::take(&mut self.may_have_unreachable_blocks) {
            return;
        }
        if self.dominators().rpo().len() == self.block_count() {
            return;
        }
        let is_empty = |block| self.first(block).is_some_and(|first| self.op(first) == Op::Unreachable);
        let is_gone = |block| self.is_address_taken(block) && is_empty(block);
        let dead: Vec<Block> =
            self.blocks().filter(|&block| !self.dominators().is_reachable(block) && !is_gone(block)).collect();
        if dead.is_empty() {
            return;
        }
        self.require_alias_sweep();
        // No path from the entry changes, so neither do the dominators.
        self.flow = Flow::with(self.flow.dominators.take(), None);
        for block in dead {
            self.f.remove_block(block);
            self.update_ssa(|ssa, _| ssa.remove_block(block));
        }
    }

    pub fn add_block(&mut self, after: Block) -> Block {
        self.may_have_unreachable_blocks = true;
        self.require_alias_sweep();
        let new = self.f.add_block(after);
        self.block_added(new)
    }

    pub fn set_successors(&mut self, block: Block, successors: &[Block]) {
        self.f.set_successors(block, successors);
        self.edges_replaced(block);
    }

    pub fn append_branch(&mut self, block: Block, condition: Option<Value>, targets: &[Block]) -> Value {
        let branch = self.f.append_branch(block, condition, targets);
        self.edges_replaced(block);
        branch
    }

    pub fn merge_into_predecessor(&mut self, block: Block) {
        let into = self.predecessors(block)[0];
        self.require_alias_sweep();
        self.f.merge_into_predecessor(block);
        self.drop_flow();
        self.update_ssa(|ssa, _| ssa.merge_blocks(into, block));
    }

    pub fn split_predecessors(&mut self, block: Block, sources: &[Block]) -> Block {
        // No instruction changes its block, and no path its instructions. Several sources may need new phis.
        if sources.len() > 1 {
            self.tell_alias(|alias, f, budget| {
                for phi in f.phis(block) {
                    alias.will_set_operands(f, phi);
                    // A later edit could not be followed through a new phi, which has no answer.
                    if f.types().is_pointer(f.ty(phi)) {
                        budget.charge(alias.forget(f, phi, budget.left()));
                    }
                }
            });
        }
        let new = self.f.split_predecessors(block, sources);
        self.block_added(new)
    }

    /// Makes an instruction, whose result is unused, run only if the condition holds.
    pub fn guard(&mut self, inst: Value, condition: Value) {
        let (above, next) = (self.block_of(inst), self.next(inst).expect("it is no terminator"));
        let below = self.split_block(next);
        self.f.append_branch(above, None, &[below]);
        let guarded = self.split_block(inst);
        self.f.append_branch(above, Some(condition), &[guarded, below]);
    }

    /// Puts a branch to two new, empty arms before an instruction. Returns the arms for true and for false.
    pub fn branch_before(&mut self, inst: Value, condition: Value) -> [Block; 2] {
        let above = self.block_of(inst);
        let below = self.split_block(inst);
        let if_true = self.add_block(above);
        let if_false = self.add_block(if_true);
        self.append_branch(above, Some(condition), &[if_true, if_false]);
        self.append_branch(if_true, None, &[below]);
        self.append_branch(if_false, None, &[below]);
        [if_true, if_false]
    }

    fn split_block(&mut self, first: Value) -> Block {
        self.require_alias_sweep();
        let new = self.f.split_block(first);
        self.block_added(new);
        self.update_ssa(|ssa, f| {
            for inst in f.insts(new) {
                if let Some(access) = ssa.access(as_inst(inst)) {
                    ssa.move_to(access, Place::End(new));
                }
            }
        });
        new
    }

    /// The block whose end is on this edge alone. The edge is split if there is none.
    pub fn block_on_edge(&mut self, from: Block, to: Block) -> Block {
        if self.is_plain_jump(from) { from } else { self.split_predecessors(to, &[from]) }
    }

    /// Whether the block ends by jumping to one place, and does nothing else there.
    #[inline]
    pub fn is_plain_jump(&self, block: Block) -> bool {
        self.successors(block).len() == 1 && self.op(self.terminator(block)) == Op::Br
    }
}
