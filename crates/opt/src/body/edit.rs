//! The edits that MemorySSA or the flow analyses must hear of. They hide the function's own methods of these names.

use memopt_cfg::{Block, Graph};
use memopt_ir::{MetadataKind, Op, Position, Type, Value};
use memopt_memssa::Place;

use super::{Body, as_inst};
use crate::facts::effects::{self, effect_of};

impl Body<'_> {
    #[inline]
    fn note_change(&mut self, inst: Value) {
        self.calls_changed |= self.op(inst) >= Op::Load && !effects::is_plain_access(self, inst);
    }

    #[inline]
    pub fn erase(&mut self, inst: Value) {
        self.note_change(inst);
        if let Some((access, ssa)) = self.access(inst).zip(self.ssa.as_mut()) {
            ssa.remove(access);
        }
        self.f.erase(inst);
    }

    #[inline]
    pub fn replace_and_erase(&mut self, old: Value, new: Value) {
        self.f.replace_uses(old, new);
        self.erase(old);
    }

    pub fn move_to(&mut self, inst: Value, position: Position) {
        self.note_change(inst);
        self.f.move_to(inst, position);
        if let Some(access) = self.access(inst) {
            let place = self.place_of(inst);
            self.ssa.as_mut().expect("there is an access").move_to(access, place);
        }
    }

    pub fn insert(&mut self, position: Position, op: Op, ty: Type, operands: &[Value]) -> Value {
        let inst = self.f.insert(position, op, ty, operands);
        self.adopt(inst)
    }

    pub fn insert_copy(&mut self, position: Position, original: Value) -> Value {
        let copy = self.f.insert_copy(position, original);
        self.adopt(copy)
    }

    /// Gives a new instruction its access, if it needs one.
    pub fn adopt(&mut self, inst: Value) -> Value {
        self.note_change(inst);
        if let Some(effect) = effect_of(self.program, &self.f, inst).filter(|_| self.ssa.is_some()) {
            let place = self.place_of(inst);
            self.ssa.as_mut().expect("it was just checked").insert(as_inst(inst), effect, place);
        }
        inst
    }

    /// Looks both ways, so the cost is the distance to the nearest access or end of the block.
    fn place_of(&self, inst: Value) -> Place {
        let (mut above, mut below) = (inst, inst);
        loop {
            let Some(next) = self.next(below) else { return Place::End(self.block_of(inst)) };
            let Some(previous) = self.previous(above) else { return Place::Start(self.block_of(inst)) };
            if let Some(place) = self.access(next).map(Place::Before).or(self.access(previous).map(Place::After)) {
                return place;
            }
            (above, below) = (previous, next);
        }
    }

    /// Notes that edges from the block were changed through the function itself.
    pub fn edges_changed(&mut self, from: Block) {
        self.flow_changed = true;
        if let Some(ssa) = &mut self.ssa {
            ssa.add_edge(from, from);
        }
    }

    fn block_added(&mut self, block: Block) -> Block {
        self.flow_changed = true;
        if let Some(ssa) = &mut self.ssa {
            ssa.add_block(block);
        }
        block
    }

    pub fn add_block(&mut self, after: Block) -> Block {
        let new = self.f.add_block(after);
        self.block_added(new)
    }

    pub fn fold_branch(&mut self, block: Block, target: Block) {
        // If the branch closes two loops, its hints may be those of the one that goes.
        let closes_loop = |to: Block| self.dominators.dominates(to, block);
        if closes_loop(target) && self.successors(block).iter().any(|&to| to != target && closes_loop(to)) {
            self.f.retain_metadata(self.f.terminator(block), |kind| kind != MetadataKind::Loop);
        }
        self.f.fold_branch(block, target);
        self.edges_changed(block);
    }

    pub fn merge_into_predecessor(&mut self, block: Block) {
        let into = self.predecessors(block)[0];
        self.f.merge_into_predecessor(block);
        self.flow_changed = true;
        if let Some(ssa) = &mut self.ssa {
            ssa.merge_blocks(into, block);
        }
    }

    pub fn split_predecessors(&mut self, block: Block, sources: &[Block]) -> Block {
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

    pub fn split_block(&mut self, first: Value) -> Block {
        let new = self.f.split_block(first);
        self.block_added(new);
        if let Some(ssa) = &mut self.ssa {
            for inst in self.f.insts(new) {
                ssa.access(as_inst(inst)).into_iter().for_each(|access| ssa.move_to(access, Place::End(new)));
            }
        }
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
