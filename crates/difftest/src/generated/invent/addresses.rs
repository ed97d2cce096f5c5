//! Invents addresses that differ in only one part.

use super::Inventor;
use super::statements::when;
use crate::generated::tree::*;
use crate::generated::types::Type;

impl Inventor<'_> {
    /// A pointer that branches, selects and loops keep pointing at one field of different records or elements.
    pub fn chosen_field(&mut self) -> Vec<Action> {
        let (ty, offset, index) = (self.data_type(), self.pick(&[0, 4, 8]), self.unknown());
        let (is_indexed, usual) = (self.chance(40), self.source(Type::Ptr));
        let bases_differ = !is_indexed || self.chance(50);
        let records = [usual, self.source(Type::Ptr), self.source(Type::Ptr)];
        let point = |i: &mut Self, pointer| {
            let (base, index) = if bases_differ { (i.pick(&records), index) } else { (usual, i.unknown()) };
            let field = i.place_at(Address::at(Base::Var(base), offset), ty);
            Action::Point(pointer, if is_indexed { field.element(index, Some(3), 0) } else { field }.address)
        };
        let [pointer, other] = [(); 2].map(|()| self.fresh(Type::Ptr));
        let field = self.place_at(Address::at(Base::Var(pointer), 0), ty);
        let mut actions = vec![point(self, pointer)];
        for _ in 0..self.rng.u8(1..4) {
            let condition = self.condition();
            actions.extend(match self.rng.u8(..3) {
                0 => vec![when(condition, [point(self, pointer), self.store(&field)])],
                1 => vec![point(self, other), Action::Select(pointer, condition, [other, pointer])],
                _ => vec![self.repeat(|i, _| [i.observe(&field), vec![when(condition, [point(i, pointer)])]].concat())],
            });
        }
        [actions, self.observe(&field), self.observe(&field.shifted(4))].concat()
    }

    /// Accesses to elements at constant distances from one index, some of them under a branch.
    pub fn neighbours(&mut self) -> Vec<Action> {
        let (array, index, mask) = (self.word_place(), self.unknown(), self.pick(&[None, Some(1), Some(3)]));
        let mut actions = Vec::new();
        for _ in 0..self.rng.u8(2..5) {
            let element = array.element(index, mask, self.rng.i64(-1..3));
            let step = if self.chance(60) { self.observe(&element) } else { vec![self.store(&element)] };
            actions.extend(if self.chance(25) { vec![when(self.condition(), step)] } else { step });
        }
        actions
    }
}
