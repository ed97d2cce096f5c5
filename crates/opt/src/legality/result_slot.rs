//! Recognizes a slot that only carries the result of one call to one copy, so that the call may be given another.

use memopt_cfg::Graph;
use memopt_ir::{Op, Value};

use super::slot::{Slot, SlotUse, UseKind};
use super::{calls, retyping};
use crate::body::{Body, CopyRefusal};

/// How far below the call its result's destination is looked for. `Box::new` and `Vec::push` take about ten.
pub(crate) const MOST_INSTRUCTIONS: usize = 48;

pub(crate) struct ResultSlot {
    pub slot: Slot,
    /// The argument of the *builder*, which is the call that fills the slot.
    pub built: SlotUse,
    /// Copies all of the slot, at most once each time that it is built.
    pub copy: Value,
}

impl ResultSlot {
    /// The slot that is the source of `copy`.
    pub fn of(body: &Body<'_>, copy: Value) -> Result<Self, CopyRefusal> {
        let slot = Slot::of(body, body.operand(copy, 1))?;
        CopyRefusal::AddressObserved.unless(!slot.is_address_observed)?;
        CopyRefusal::PartialCopy.unless(calls::constant_length(body, copy) == Some(slot.extent))?;
        CopyRefusal::MayChangeType.unless(!retyping::is_barrier_for_callee(body, &slot, [copy]))?;
        let others: Vec<&SlotUse> = slot.accesses().filter(|used| used.inst != copy).collect();
        let built = match others[..] {
            [used] if used.kind == UseKind::Passed && body.operand(used.inst, used.operand) == slot.alloca => {
                used.clone()
            }
            _ => return Err(CopyRefusal::NotOneResult),
        };
        let result = Self { slot, built, copy };
        CopyRefusal::NotOneResult.unless(result.is_built_anew_for_each_copy(body))?;
        Ok(result)
    }

    pub fn builder(&self) -> Value {
        self.built.inst
    }

    fn is_built_anew_for_each_copy(&self, body: &Body<'_>) -> bool {
        let builder = self.builder();
        let own_loop = body.loops().innermost(body.block_of(builder));
        let keeps_step = |earlier, later| {
            let blocks = [body.block_of(earlier), body.block_of(later)];
            let is_in_own_loop =
                |&block: &_| body.loops().innermost(block) == own_loop && !body.loops().in_irreducible_cycle(block);
            blocks.iter().all(is_in_own_loop) && body.is_available(earlier, later)
        };
        // Otherwise the builder may find what it left in the last iteration.
        let clears_slot = |used: &SlotUse| used.kind == UseKind::LifetimeStart && keeps_step(used.inst, builder);
        keeps_step(builder, self.copy) && (own_loop.is_none() || self.slot.uses.iter().any(clears_slot))
    }

    /// The instructions that follow the builder's return and nothing else, up to the first that has a choice of ways.
    pub fn sequel<'a>(&self, body: &'a Body<'_>) -> impl Iterator<Item = Value> + 'a {
        let builder = self.builder();
        let next = move |&inst: &Value| {
            body.next(inst).or_else(|| {
                let block = body.block_of(inst);
                let has_one_way = body.is_plain_jump(block) || inst == builder && body.op(inst) == Op::Invoke;
                let next = *body.successors(block).first().filter(|_| has_one_way)?;
                body.first(next).filter(|_| body.predecessors(next).len() == 1)
            })
        };
        std::iter::successors(Some(builder), next).skip(1).take(MOST_INSTRUCTIONS)
    }
}
