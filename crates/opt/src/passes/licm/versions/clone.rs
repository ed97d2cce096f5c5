//! Clones a loop. The copy leaves to the same places as the original, and the caller decides how it is entered.

use memopt_cfg::{Block, Graph};
use memopt_ir::{Metadata, MetadataKind, MetadataOperand, Op, Position, Use, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::body::Body;
use crate::facts::Known;
use crate::legality::merge;
use crate::rewrite::ssa_updater::SsaUpdater;

pub(super) struct LoopClone {
    blocks: FxHashMap<Block, Block>,
    values: FxHashMap<Value, Value>,
    /// The instructions that were copied, in order.
    originals: Vec<Value>,
}

/// The code after the loop can be reached through the copy, which makes none of these declarations.
fn drop_scopes_outside(body: &mut Body<'_>, blocks: &[Block], declarations: &[Value]) {
    let module = body.module();
    let scopes_in = |list| module.tuple(list).iter().filter_map(MetadataOperand::node).collect::<Vec<_>>();
    let lists = declarations.iter().filter_map(|&declaration| body.as_metadata(body.operand(declaration, 0)));
    let declared: FxHashSet<Metadata> = lists.flat_map(scopes_in).collect();
    let names_one = |&inst: &Value| {
        let lists = [MetadataKind::AliasScope, MetadataKind::Noalias].map(|kind| body.metadata(inst, kind));
        lists.into_iter().flatten().flat_map(scopes_in).any(|scope| declared.contains(&scope))
    };
    let outside = body.blocks().filter(|block| !blocks.contains(block));
    let users: Vec<_> = outside.flat_map(|block| body.insts(block)).filter(names_one).collect();
    users.into_iter().for_each(|inst| merge::leave_iteration(body, inst, true));
}

pub(super) fn incoming<'a>(body: &'a Body<'_>, phi: Value) -> impl Iterator<Item = (Value, Block)> + 'a {
    body.operands(phi).iter().copied().zip(body.incoming_blocks(phi).iter().copied())
}

impl LoopClone {
    /// The copy follows `after` in the text.
    pub fn new(body: &mut Body<'_>, blocks: &[Block], mut after: Block) -> Self {
        let mut originals: Vec<Value> = blocks.iter().flat_map(|&block| body.insts(block)).collect();
        // A second declaration would need scopes of its own.
        let declarations: Vec<_> = originals.extract_if(.., |inst| body.known(*inst) == Known::DeclareScope).collect();
        let declares_scopes = !declarations.is_empty();
        if declares_scopes {
            drop_scopes_outside(body, blocks, &declarations);
        }
        let mut copy = Self { blocks: FxHashMap::default(), values: FxHashMap::default(), originals };
        for &block in blocks {
            after = body.add_block(after);
            copy.blocks.insert(block, after);
        }
        for &original in &copy.originals {
            let block = copy.block(body.block_of(original));
            let inst = body.insert_copy(Position::End(block), original);
            merge::leave_iteration(body, inst, declares_scopes);
            copy.values.insert(original, inst);
        }
        copy.remap_operands(body);
        copy.add_edges(body, blocks);
        copy
    }

    /// Makes the copied instructions use each other.
    fn remap_operands(&self, body: &mut Body<'_>) {
        for &original in &self.originals {
            let inst = self.value(original);
            if body.op(inst) == Op::Phi {
                let inputs: Vec<_> = incoming(body, original).map(|input| self.input(input)).collect();
                body.set_incoming(inst, &inputs);
            } else {
                for index in 0..body.operands(inst).len() {
                    let operand = self.value(body.operand(inst, index));
                    body.set_operand(inst, index, operand);
                }
            }
        }
    }

    /// Links the copied blocks, and gives the phis of the exit blocks inputs for their new predecessors.
    fn add_edges(&self, body: &mut Body<'_>, blocks: &[Block]) {
        let mut exits = Vec::new();
        for &block in blocks {
            exits.extend(body.successors(block).iter().filter(|target| !self.blocks.contains_key(target)));
            let targets: SmallVec<[Block; 2]> = body.successors(block).iter().map(|&to| self.block(to)).collect();
            body.set_successors(self.block(block), &targets);
        }
        exits.sort_unstable();
        exits.dedup();
        for phi in exits.into_iter().flat_map(|exit| body.phis(exit)).collect::<Vec<_>>() {
            let from_loop = incoming(body, phi).filter(|(_, from)| self.blocks.contains_key(from));
            let inputs: Vec<_> = incoming(body, phi).chain(from_loop.map(|input| self.input(input))).collect();
            body.set_incoming(phi, &inputs);
        }
    }

    /// A block's copy, or the block itself if it is outside the loop.
    pub fn block(&self, block: Block) -> Block {
        self.blocks.get(&block).copied().unwrap_or(block)
    }

    /// A value's copy, or the value itself if it is from outside the loop.
    pub fn value(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }

    /// The copy of a phi's input.
    fn input(&self, (value, from): (Value, Block)) -> (Value, Block) {
        (self.value(value), self.block(from))
    }

    /// Gives the code after the loop the results of whichever version ran.
    pub fn merge_results(&self, body: &mut Body<'_>) {
        for &original in &self.originals {
            let source = |body: &Body<'_>, Use { user, index, .. }| match body.op(user) {
                Op::Phi => body.incoming_blocks(user)[index],
                _ => body.block_of(user),
            };
            let is_outside = |&at: &Use| !self.blocks.contains_key(&source(body, at));
            let uses: Vec<Use> = body.uses(original).filter(is_outside).collect();
            let twin = self.value(original);
            if uses.is_empty() || body.op(twin) == Op::Erased {
                continue;
            }
            let ty = body.ty(original);
            let definitions = [original, twin].map(|value| (body.block_of(value), value));
            let mut updater = SsaUpdater::new(body, ty, definitions);
            for at in uses {
                let value = updater.at_exit(body, source(body, at));
                body.set_operand(at.user, at.index, value);
            }
        }
    }
}

/// Replaces the jump that ends a block.
pub(super) fn redirect(body: &mut Body<'_>, block: Block, condition: Option<Value>, targets: &[Block]) {
    let jump = body.terminator(block);
    body.set_successors(block, &[]);
    let branch = body.append_branch(block, condition, targets);
    body.copy_metadata(branch, jump, |kind| kind == MetadataKind::Dbg);
    body.erase(jump);
}
