//! Invents loops that can keep memory in a register only by widening it, by a test or by a second version.

use super::Inventor;
use super::operands::Place;
use super::statements::when;
use crate::generated::tree::*;
use crate::generated::types::Type;

impl Inventor<'_> {
    /// A loop whose number of trips the optimizer does not know.
    fn repeat_unknown(&mut self, body: impl FnOnce(&mut Self, Var) -> Vec<Action>) -> Action {
        let least = self.pick(&[0, 1, 3]);
        let trips = self.small_amount(least);
        self.repeat_times(trips, body)
    }

    /// Reads and writes a word whole and in parts.
    pub fn mixed_widths(&mut self) -> Vec<Action> {
        let ty = self.pick(&[Type::I32, Type::I64, Type::I64, Type::F64]);
        let whole = self.new_place(ty);
        let part = |i: &mut Self| {
            let own = i.pick(&[Type::I8, Type::I8, Type::I32, Type::F32]);
            let offset = i.rng.u64(..=ty.size() - own.size());
            Place { ty: own, ..whole.shifted(offset as i64) }
        };
        vec![self.repeat(|i, _| {
            let (read, written) = (part(i), part(i));
            let mut steps = [i.observe(&whole), vec![i.store(&whole)], i.observe(&read), vec![i.store(&written)]];
            for step in &mut steps {
                match i.rng.u8(..8) {
                    0 => step.clear(),
                    1 => *step = vec![when(i.condition(), step.clone())],
                    _ => {}
                }
            }
            i.rng.shuffle(&mut steps);
            i.noisy(steps)
        })]
    }

    /// Writes a run of elements at a position that is itself in memory, and that the run may reach.
    pub fn writer(&mut self) -> Vec<Action> {
        let (ty, word) = (self.pick(&[Type::I8, Type::I8, Type::I32]), self.pick(&[Type::I32, Type::I64]));
        let (position, entry) = (self.new_place(word), self.table_entry());
        let (at, buffer, step) = (self.fresh(word), self.fresh(Type::Ptr), self.pick(&[1, 1, 2, -1i64]));
        let near = position.address.shifted(self.rng.i64(-3..3) * ty.size() as i64);
        let start = if self.chance(60) { near } else { self.address(8) };
        let setup = vec![
            Action::Point(buffer, start),
            self.store_value(&entry, Operand::Var(buffer)),
            Action::Convert(at, self.unknown()),
            Action::Compute(at, Operator::And, at, Operand::Const(3)),
            self.store_value(&position, Operand::Var(at)),
            Action::Fence,
        ];
        let array = Place { address: Address::at(Base::Var(buffer), 0), ty, tbaa: None, scopes: None };
        let write = self.repeat_unknown(|i, counter| {
            let reload = if i.chance(70) { vec![i.load_into(buffer, &entry)] } else { Vec::new() };
            let (element, advance) = match i.rng.u8(..6) {
                0 => (array.element(counter, None, 0), i.observe(&position)),
                1 => (array.element(i.unknown(), Some(7), 0), i.observe(&position)),
                2 => {
                    let next = Action::Point(buffer, array.address.shifted(step * ty.size() as i64));
                    (array.clone(), vec![next, i.store_value(&entry, Operand::Var(buffer))])
                }
                _ => {
                    let next = Action::Compute(at, Operator::Add, at, Operand::Const(step as u128 & word.mask()));
                    (array.element(at, None, 0), vec![next, i.store_value(&position, Operand::Var(at))])
                }
            };
            let value = Operand::Const(i.rng.u128(..3));
            let access = if i.chance(80) { vec![i.store_value(&element, value)] } else { i.observe(&element) };
            let exit = if i.chance(20) { vec![i.early_exit()] } else { Vec::new() };
            let mut steps = [[reload, vec![i.load_into(at, &position)]].concat(), access, advance, exit];
            i.rng.shuffle(&mut steps[1..]);
            let once = i.noisy(steps);
            if i.chance(30) { [once.clone(), once].concat() } else { once }
        });
        let result = self.observe(&position);
        self.noisy([setup, vec![write], result])
    }

    /// Uses one place, which nothing shows to be valid, only after a test.
    pub fn guarded_use(&mut self) -> Vec<Action> {
        let (pointer, entry, ty) = (self.fresh(Type::Ptr), self.table_entry(), self.word_type());
        let place = self.place_at(Address::at(Base::Var(pointer), 0), ty);
        let search = self.repeat_unknown(|i, counter| {
            let used = if i.chance(50) { i.observe(&place) } else { i.increment(&place) };
            let with = Operand::Const(i.rng.u128(..4));
            let test = Condition { var: counter, mask: Some(3), predicate: Predicate::Equal, with };
            let before = if i.chance(30) { i.any_load() } else { Vec::new() };
            match i.chance(50) {
                true => i.noisy([before, vec![when(test, used)]]),
                false => i.noisy([before, vec![when(test, [Action::Jump { depth: 0, continues: false }])], used]),
            }
        });
        vec![self.load_into(pointer, &entry), search]
    }

    /// Uses one element while a counter, perhaps under a test, runs over those near it.
    pub fn pivot(&mut self) -> Vec<Action> {
        let (array, index) = (self.word_place(), self.fresh(Type::I64));
        let setup =
            [Action::Convert(index, self.unknown()), Action::Compute(index, Operator::And, index, Operand::Const(3))];
        let is_constant = self.chance(30);
        let shift = self.rng.i64(-1..=1);
        let pivot =
            if is_constant { array.shifted(shift * array.ty.size() as i64) } else { array.element(index, None, shift) };
        let trips = Amount { var: Some(index), mask: None, add: self.rng.i64(0..=1) };
        let sweep = self.repeat_times(trips, |i, counter| {
            let (other, wide) = (array.element(counter, None, i.rng.i64(0..=1)), i.fresh(Type::I64));
            let predicate = i.pick(&[Predicate::Unequal, Predicate::Below, Predicate::Less]);
            let with = if is_constant { Operand::Const(i.rng.u128(..3)) } else { Operand::Var(index) };
            let write = vec![i.store(&other)];
            let test = when(Condition { var: wide, mask: None, predicate, with }, write.clone());
            let used = if i.chance(60) { i.observe(&pivot) } else { i.increment(&pivot) };
            let write = if i.chance(50) { vec![Action::Convert(wide, counter), test] } else { write };
            i.noisy([used, write])
        });
        let enters = Condition { var: index, mask: None, predicate: Predicate::Less, with: Operand::Const(1) };
        [&setup[..], &[Action::If(enters, [Vec::new(), super::block([sweep])])]].concat()
    }
}
