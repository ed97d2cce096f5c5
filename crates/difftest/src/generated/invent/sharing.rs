//! Invents accesses that invite one more, where it would race or touch another page but leave the checksum alone.

use super::operands::Place;
use super::statements::when;
use super::{Inventor, block};
use crate::generated::tree::*;
use crate::generated::types::Type;

impl Inventor<'_> {
    pub fn barrier(&mut self) -> Action {
        if self.chance(75) { Action::Synchronize } else { Action::Fence }
    }

    /// Accesses a place, which shows that it is valid until the barrier, and then again in a loop under a rare test.
    pub fn used_again_after_barrier(&mut self) -> Vec<Action> {
        let place = self.word_place();
        let first = if self.chance(70) { vec![self.store(&place)] } else { self.observe(&place) };
        let barrier = self.barrier();
        let barrier = if self.chance(50) { when(self.condition(), [barrier]) } else { barrier };
        let later = self.repeat(|i, _| {
            let access = match i.rng.u8(..3) {
                0 => vec![i.store(&place)],
                1 => i.increment(&place),
                _ => i.observe(&place),
            };
            vec![when(i.rare_condition(), access)]
        });
        self.noisy([first, vec![barrier], vec![later]])
    }

    pub fn beside_a_barrier(&mut self) -> Vec<Action> {
        let (place, is_store) = (self.place(), self.chance(70));
        self.repeated_with_barrier(&place, is_store)
    }

    pub fn published_block(&mut self) -> Vec<Action> {
        let var = self.fresh(Type::Ptr);
        let build = self.block_to_publish(var);
        self.noisy([build, vec![Action::Publish(Address::at(Base::Var(var), 0))]])
    }

    /// Writes a new block, which is still private at the barrier that makes the writes visible.
    pub fn block_to_publish(&mut self, var: Var) -> Vec<Action> {
        let ty = self.word_type();
        let field = self.place_at(Address::at(Base::Var(var), 0), ty);
        let allocate = Action::Allocate { var, size: RECORD, zeroed: self.chance(30) };
        let build = self.repeated_with_barrier(&field, true);
        self.noisy([vec![allocate], build])
    }

    /// Stores before a barrier or loads after it, in both arms of a branch or in a loop.
    fn repeated_with_barrier(&mut self, place: &Place, is_store: bool) -> Vec<Action> {
        let (barrier, counts) = (self.barrier(), place.ty.is_integer() && self.chance(50));
        let steps = |i: &mut Self| {
            let access = match is_store {
                true if counts => i.increment(place),
                true => vec![i.store(place)],
                false => i.observe(place),
            };
            i.noisy(if is_store { [access, vec![barrier.clone()]] } else { [vec![barrier.clone()], access] })
        };
        if self.chance(50) {
            return vec![self.repeat(|i, _| steps(i))];
        }
        vec![Action::If(self.condition(), [block(steps(self)), block(steps(self))])]
    }

    /// Reads a place under two tests. The path that passes neither reads only the place's neighbours.
    pub fn stepped_over(&mut self) -> Vec<Action> {
        let place = self.word_place();
        let step = self.pick(&[-2, -1, 1, 1, 2]) * place.ty.size() as i64;
        let arms = [self.observe(&place), self.observe(&place.shifted(step))];
        let first = Action::If(self.condition(), arms.map(block));
        let other_side = if self.chance(25) { self.observe(&place.shifted(-step)) } else { Vec::new() };
        let second = when(self.condition(), self.observe(&place));
        self.noisy([vec![first], other_side, vec![second]])
    }
}
