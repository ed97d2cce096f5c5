//! Invents writes that turn out to be needless, and loads whose bytes are known from several places.

use std::cell::Cell;

use super::statements::{Invent, when};
use super::{Inventor, block};
use crate::generated::tree::*;
use crate::generated::types::Type;

const SHAPES: &[Invent] = &[
    |i| i.swept_fill(),
    |i| i.needed_below_branches(),
    |i| i.unread_local(),
    |i| i.same_value_elsewhere(),
    |i| i.store_of_tested_value(),
    |i| i.patchwork(),
    |i| i.element_of_fill(),
];

impl Inventor<'_> {
    pub fn contents_shape(&mut self) -> Vec<Action> {
        self.pick(SHAPES)(self)
    }

    fn fill_or_copy(&mut self, to: &Address, length: Amount) -> Action {
        let from = self.fixed_address(RECORD);
        if self.chance(70) { self.fill(to, length) } else { self.copy(to, &from, length) }
    }

    /// A fill, and a loop that writes all of its bytes again, or nearly all.
    fn swept_fill(&mut self) -> Vec<Action> {
        let is_counted = self.chance(40);
        let (ty, start) = (if is_counted { Type::I8 } else { self.word_type() }, self.fixed_address(32));
        let count = if is_counted { self.small_amount(0) } else { Amount::fixed(self.rng.u64(2..=4)) };
        let first = self.fill_or_copy(&start, Amount { add: count.add * ty.size() as i64, ..count });
        let array = self.place_at(start.clone(), ty);
        let trips = Amount { add: count.add + self.pick(&[0, 0, 0, -1, 1]), ..count };
        let (skipped, step) = (self.pick(&[0, 0, 0, 1]), self.pick(&[1, 1, 1, 2]));
        let pointer = self.fresh(Type::Ptr);
        let sweep = self.repeat_times(trips, |i, counter| {
            let write = match i.rng.u8(..8) {
                0 => vec![when(i.condition(), [i.store(&array.element(counter, None, skipped))])],
                1 => {
                    let cursor = i.place_at(Address::at(Base::Var(pointer), 0), ty);
                    vec![i.store(&cursor), Action::Point(pointer, cursor.address.shifted(step * ty.size() as i64))]
                }
                _ => vec![i.store(&array.element(counter, None, skipped))],
            };
            let mut steps = [write, if i.chance(15) { vec![i.early_exit()] } else { Vec::new() }];
            i.rng.shuffle(&mut steps);
            i.noisy(steps)
        });
        let show = vec![Action::Show(start.clone(), Cell::new(u64::from(u32::MAX)))];
        self.noisy([vec![Action::Point(pointer, start), first], vec![sweep], show])
    }

    /// A write that some of the paths through two branches replace.
    fn needed_below_branches(&mut self) -> Vec<Action> {
        let place = self.place();
        let length = Amount::fixed(place.ty.size());
        let write = |i: &mut Self| if i.chance(50) { i.store(&place) } else { i.fill_or_copy(&place.address, length) };
        let arm = |i: &mut Self| match i.rng.u8(..5) {
            0 => i.statement(),
            1 => Vec::new(),
            _ => vec![write(i)],
        };
        let inner = Action::If(self.condition(), [block(arm(self)), block(arm(self))]);
        let steps = [self.several(0..=1), vec![inner]];
        let outer = Action::If(self.condition(), [block(steps.concat()), block(arm(self))]);
        let steps = [vec![write(self)], vec![outer], self.observe(&place)];
        self.noisy(steps)
    }

    /// Counts in a local array that is seldom read afterwards.
    fn unread_local(&mut self) -> Vec<Action> {
        self.with_slot(|i, slot, size| {
            let (counts, var) = (i.place_at(slot.clone(), Type::I8), i.fresh(Type::I8));
            let count = i.repeat(|i, _| {
                let element = counts.element(i.unknown(), Some(3), 0);
                let add = Action::Compute(var, Operator::Add, var, Operand::Const(1));
                vec![i.load_into(var, &element), add, i.store_value(&element, Operand::Var(var))]
            });
            let read = if i.chance(30) { i.observe(&counts) } else { Vec::new() };
            let steps = [i.initialize(slot, size), vec![count], read];
            i.noisy(steps)
        })
    }

    /// One value goes to two places that may overlap, and the first is then read or given it again.
    fn same_value_elsewhere(&mut self) -> Vec<Action> {
        let first = self.place();
        let var = self.fresh(first.ty);
        let second = match self.rng.u8(..3) {
            0 => self.new_place(first.ty),
            1 => first.element(self.unknown(), Some(1), 0),
            _ => {
                let bytes = self.place_at(first.address.clone(), Type::I8).element(self.unknown(), Some(3), 0);
                self.place_at(bytes.address, first.ty)
            }
        };
        let (value, known) = match self.rng.u8(..3) {
            0 => (Operand::Var(var), self.load_into(var, &first)),
            kind => {
                let value = if kind == 1 { Operand::Const(0) } else { self.operand(first.ty) };
                (value, self.store_value(&first, value))
            }
        };
        let length = self.length();
        let other = if self.chance(80) { self.store_value(&second, value) } else { self.fill(&second.address, length) };
        let again = if self.chance(50) { vec![self.store_value(&first, value)] } else { Vec::new() };
        let steps = [vec![known], vec![other], again, self.observe(&first)];
        self.noisy(steps)
    }

    /// Stores a value after branches of which some have found it there.
    fn store_of_tested_value(&mut self) -> Vec<Action> {
        let (place, with) = (self.word_place(), Operand::Const(self.rng.u128(..2)));
        let var = self.fresh(place.ty);
        let differs = Condition { var, mask: None, predicate: Predicate::Unequal, with };
        let settle = match self.rng.u8(..4) {
            0 => self.statement(),
            1 => vec![self.store_value(&place, with)],
            _ => [self.statement(), vec![self.load_into(var, &place), when(differs, [Action::Return])]].concat(),
        };
        let steps =
            [vec![self.load_into(var, &place)], vec![when(differs, settle)], vec![self.store_value(&place, with)]];
        self.noisy(steps)
    }

    /// Overlapping writes of several widths, and one load of their bytes.
    fn patchwork(&mut self) -> Vec<Action> {
        let start = self.fixed_address(RECORD);
        let ground = if self.chance(70) { self.initialize(start.clone(), 8) } else { Vec::new() };
        let patch = |_| {
            let ty = self.pick(&Type::DATA);
            let offset = self.rng.i64(0..8);
            let place = self.place_at(start.shifted(offset), ty);
            if self.chance(80) { self.store(&place) } else { self.fill_or_copy(&place.address, Amount::fixed(2)) }
        };
        let patches = (0..3).map(patch).collect();
        let ty = self.pick(&[Type::I32, Type::I64, Type::I64, Type::F32, Type::F64]);
        let whole = self.place_at(start, ty);
        let read = self.observe(&whole);
        self.noisy([ground, patches, read])
    }

    /// Reads or writes an element that a fill may or may not have reached.
    fn element_of_fill(&mut self) -> Vec<Action> {
        let array = self.word_place();
        let length = Amount::fixed(self.pick(&[2, 3, 4, 4]) * array.ty.size());
        let element = array.element(self.unknown(), Some(self.pick(&[1, 3])), self.pick(&[0, 0, 1, -1]));
        let mut access = match self.rng.u8(..5) {
            0 => vec![self.store_value(&element, Operand::Const(0))],
            1 => vec![self.fill(&element.address, Amount::fixed(array.ty.size()))],
            _ => self.observe(&element),
        };
        if self.chance(50) {
            access = vec![self.repeat(|i, _| [access, i.several(0..=1)].concat())];
        }
        let fill = vec![self.fill(&array.address, length)];
        self.noisy([fill, access])
    }
}
