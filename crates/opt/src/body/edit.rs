//! Edits of instructions. Each is the function's own method of that name, and tells the analyses what it outdates.

use memopt_cfg::Block;
use memopt_ir::{Flags, Function, MemoryIntrinsic, MetadataKind, Op, Position, Predicate, Type, Value};
use memopt_memssa::Effect;

use super::memory_ssa::place_of;
use super::{Body, as_inst};
use crate::facts::effects::{self, effect_of};

impl<'m> Body<'m> {
    pub fn insert(&mut self, position: Position, op: Op, ty: Type, operands: &[Value]) -> Value {
        let inst = self.f.insert(position, op, ty, operands);
        self.added(inst)
    }

    pub fn insert_typed(&mut self, position: Position, op: Op, ty: Type, element: Type, operands: &[Value]) -> Value {
        let inst = self.f.insert_typed(position, op, ty, element, operands);
        self.added(inst)
    }

    pub fn insert_compare(&mut self, position: Position, predicate: Predicate, left: Value, right: Value) -> Value {
        self.f.insert_compare(position, predicate, left, right)
    }

    pub fn insert_phi(&mut self, block: Block, ty: Type, inputs: &[(Value, Block)]) -> Value {
        self.f.insert_phi(block, ty, inputs)
    }

    pub fn insert_copy(&mut self, position: Position, original: Value) -> Value {
        let copy = self.f.insert_copy(position, original);
        self.added(copy)
    }

    pub fn insert_memory_intrinsic(
        &mut self,
        position: Position,
        intrinsic: MemoryIntrinsic,
        operands: [Value; 3],
        aligns: [u8; 2],
    ) -> Value {
        let call = self.f.insert_memory_intrinsic(position, intrinsic, operands, aligns);
        self.added(call)
    }

    fn added(&mut self, inst: Value) -> Value {
        self.comes_or_goes(inst);
        let program = self.program;
        self.update_ssa(|ssa, f| {
            if let Some(effect) = effect_of(program, f, inst) {
                ssa.insert(as_inst(inst), effect, place_of(ssa, f, inst));
            }
        });
        inst
    }

    /// Must-execute facts depend on where each instruction is that may not return, or that others may see.
    #[inline]
    fn comes_or_goes(&mut self, inst: Value) {
        let (program, f) = (self.program, &self.f);
        if self.flow.must_execute.get().is_some()
            && f.op(inst) >= Op::Load
            && !effects::is_plain_access(f, inst)
            && (effects::guards_what_follows(program, f, inst) || effects::may_interact(program, f, inst))
        {
            self.drop_must_execute();
        }
    }

    pub fn move_to(&mut self, inst: Value, position: Position) {
        self.comes_or_goes(inst);
        self.tell_alias(|alias, f, _| alias.will_move(f, inst));
        self.f.move_to(inst, position);
        self.update_ssa(|ssa, f| {
            if let Some(access) = ssa.access(as_inst(inst)) {
                ssa.move_to(access, place_of(ssa, f, inst));
            }
        });
    }

    #[inline]
    pub fn erase(&mut self, inst: Value) {
        self.comes_or_goes(inst);
        self.tell_alias(|alias, f, _| alias.will_erase(f, inst));
        self.update_ssa(|ssa, _| {
            if let Some(access) = ssa.access(as_inst(inst)) {
                ssa.remove(access);
            }
        });
        self.f.erase(inst);
    }

    #[inline]
    pub fn replace_and_erase(&mut self, old: Value, new: Value) {
        self.replace_uses(old, new);
        self.erase(old);
    }

    /// If `new` was made since the last refresh, it inherits what is known of `old`.
    #[inline]
    pub fn replace_uses(&mut self, old: Value, new: Value) {
        self.tell_alias(|alias, f, budget| {
            alias.will_replace(f, old, new);
            f.users(old).for_each(|user| budget.charge(alias.forget(f, user, budget.left())));
        });
        self.f.replace_uses(old, new);
    }

    #[inline]
    pub fn set_operand(&mut self, inst: Value, index: usize, value: Value) {
        self.drop_derived(inst);
        self.tell_alias(|alias, f, _| alias.will_set_operands(f, inst));
        self.f.set_operand(inst, index, value);
    }

    pub fn set_incoming(&mut self, phi: Value, inputs: &[(Value, Block)]) {
        self.drop_derived(phi);
        self.tell_alias(|alias, f, _| alias.will_set_operands(f, phi));
        self.f.set_incoming(phi, inputs);
    }

    #[inline]
    pub fn set_flags(&mut self, inst: Value, flags: Flags) {
        if flags == self.flags(inst) {
            return;
        }
        self.f.set_flags(inst, flags);
        if self.alias.any_mut().is_some_and(|alias| alias.trusts_flags(inst)) {
            // What followed from the flags may be false now, so all of it goes, whatever that costs.
            self.tell_alias(|alias, f, budget| budget.charge(alias.forget(f, inst, u64::MAX)));
            self.drop_walker_caches();
        }
    }

    pub fn set_align(&mut self, inst: Value, align: u8) {
        self.f.set_align(inst, align);
    }

    pub fn set_intrinsic_align(&mut self, inst: Value, index: usize, align: u8) {
        self.edit_promises(inst, |f| f.set_intrinsic_align(inst, index, align));
    }

    pub fn retain_metadata(&mut self, inst: Value, keep: impl FnMut(MetadataKind) -> bool) {
        self.edit_promises(inst, |f| f.retain_metadata(inst, keep));
    }

    pub fn merge_metadata(&mut self, inst: Value, other: Value, keep: impl FnMut(MetadataKind, bool) -> bool) {
        self.edit_promises(inst, |f| f.merge_metadata(inst, other, keep));
    }

    pub fn copy_metadata(&mut self, inst: Value, from: Value, choose: impl Fn(MetadataKind) -> bool) {
        self.edit_promises(inst, |f| f.copy_metadata(inst, from, choose));
    }

    /// Changes an instruction's metadata or attributes, and drops the answers that may have relied on them.
    #[inline]
    fn edit_promises(&mut self, inst: Value, edit: impl FnOnce(&mut Function<'m>)) {
        let before = self.edit_count();
        edit(&mut self.f);
        if self.edit_count() == before {
            return;
        }
        self.drop_derived(inst);
        if self.has_walked && effect_of(self.program, &self.f, inst) == Some(Effect::Def) {
            self.drop_walker_caches();
        }
        // A branch carries its weights and its loop's hints.
        if self.op(inst).is_terminator() {
            self.drop_flow();
        }
    }
}
