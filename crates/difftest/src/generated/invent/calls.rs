//! Invents callees that do little, and accesses around calls that only a summary of the callee tells apart from it.

use super::Inventor;
use super::operands::Place;
use super::statements::when;
use crate::generated::tree::*;

impl Inventor<'_> {
    /// A body of a few accesses, some of them in a loop, with perhaps a call or a way to fail.
    pub fn small_body(&mut self) -> Vec<Action> {
        let steps = |i: &mut Self| -> Vec<Action> { (0..i.rng.u8(1..=3)).flat_map(|_| i.small_step()).collect() };
        if self.chance(30) { vec![self.repeat(|i, _| steps(i))] } else { steps(self) }
    }

    fn small_step(&mut self) -> Vec<Action> {
        let parameter = Base::Var(FIRST_PARAM + self.rng.usize(..self.function.params.len()));
        let field = if self.chance(70) { self.field_of(&Address::at(parameter, 0)) } else { self.place() };
        match self.rng.u8(..12) {
            0..3 => self.observe(&field),
            3..6 => vec![self.store(&field)],
            6..8 => [vec![self.store(&field), self.any_store()], self.observe(&field)].concat(),
            8 => self.any_call(),
            9 => vec![when(self.rare_condition(), [self.store(&field), self.runtime_call(), Action::Raise])],
            _ => vec![when(self.condition(), [self.store(&field)])],
        }
    }

    fn field_of(&mut self, record: &Address) -> Place {
        let ty = self.word_type();
        let address = record.shifted((ty.size() * self.rng.u64(..RECORD / ty.size()).min(3)) as i64);
        self.place_at(address, ty)
    }

    /// Accesses a field of a record, or some other place, on both sides of a call that is given the record.
    pub fn around_a_call(&mut self) -> Vec<Action> {
        let record = self.fixed_address(RECORD);
        let place = if self.chance(70) { self.field_of(&record) } else { self.place() };
        let steps = |i: &mut Self| {
            let [before, after] =
                [(); 2].map(|()| if i.chance(50) { i.observe(&place) } else { vec![i.store(&place)] });
            let call = i.call_with(&record);
            i.noisy([before, call, after])
        };
        if self.chance(30) { vec![self.repeat(|i, _| steps(i))] } else { steps(self) }
    }
}
