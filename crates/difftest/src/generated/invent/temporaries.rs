//! Invents stack temporaries that are copied to and from other memory, and that could sometimes live there.

use std::cell::Cell;

use super::statements::when;
use super::{Inventor, block};
use crate::generated::tree::*;
use crate::generated::types::Type;

impl Inventor<'_> {
    /// Copies between a slot and one other place, in any order with uses of both.
    pub fn slot_and_home(&mut self) -> Vec<Action> {
        let linked = |i: &mut Self, home: Address, room: u64| {
            i.with_slot(|i, slot, size| {
                let (size, sides) = (size.min(room), [slot, home]);
                let mut actions = match i.chance(50) {
                    true => vec![i.copy(&sides[0], &sides[1], Amount::fixed(size))],
                    false => i.initialize(sides[0].clone(), size),
                };
                for _ in 0..i.rng.u8(1..5) {
                    let step = i.use_either(&sides, size);
                    actions.extend(match i.rng.u8(..6) {
                        0 => vec![when(i.condition(), step)],
                        1 => vec![Action::If(i.condition(), [block(step), block(i.use_either(&sides, size))])],
                        2 => vec![i.repeat(|i, _| [step, i.use_either(&sides, size)].concat())],
                        _ => step,
                    });
                }
                actions.extend(i.chance(70).then(|| i.copy(&sides[1], &sides[0], Amount::fixed(size))));
                actions
            })
        };
        if self.chance(40) {
            let home = self.fixed_address(RECORD);
            return linked(self, home, RECORD);
        }
        self.with_slot(|i, whole, room| {
            let before = if i.chance(60) { i.initialize(whole.clone(), room) } else { Vec::new() };
            let offset = i.pick(&[0, 0, room / 2]);
            let shared = linked(i, whole.shifted(offset as i64), room - offset);
            let after = (0..3).flat_map(|_| i.read_element(&whole, room)).collect();
            [before, shared, after].concat()
        })
    }

    fn use_either(&mut self, sides: &[Address; 2], size: u64) -> Vec<Action> {
        let side = usize::from(self.chance(30));
        let (own, other) = (&sides[side], &sides[1 - side]);
        match self.rng.u8(..10) {
            0 => vec![self.copy(own, other, Amount::fixed(size))],
            1 => {
                let ([to, from], half) = ([(); 2].map(|()| self.pick(&[0, size as i64 / 2])), Amount::fixed(size / 2));
                vec![self.copy(&other.shifted(to), &own.shifted(from), half)]
            }
            2 => self.call_with(own),
            3 => self.statement(),
            4..7 => {
                let place = self.any_element(own, size);
                vec![self.store(&place)]
            }
            _ => self.read_element(own, size),
        }
    }

    fn any_element(&mut self, start: &Address, size: u64) -> super::operands::Place {
        let ty = Some(self.word_type()).filter(|ty| 2 * ty.size() <= size).unwrap_or(Type::I8);
        let first = self.place_at(start.clone(), ty);
        match self.chance(40) {
            true => first.element(self.unknown(), Some(1), 0),
            false => first.shifted((self.rng.u64(..size / ty.size()) * ty.size()) as i64),
        }
    }

    fn read_element(&mut self, start: &Address, size: u64) -> Vec<Action> {
        let place = self.any_element(start, size);
        self.observe(&place)
    }

    /// Saves a record, changes it, and reads an element of what was saved.
    pub fn snapshot(&mut self) -> Vec<Action> {
        let original = self.fixed_address(RECORD);
        self.with_slot(|i, slot, size| {
            let (changed, read) = (i.any_element(&original, size), i.read_element(&slot, size));
            let steps = [vec![i.copy(&slot, &original, Amount::fixed(size))], vec![i.store(&changed)], read];
            i.noisy(steps)
        })
    }

    /// Copies a record to the heap and reads the copy, while the record may change.
    pub fn heap_copy(&mut self) -> Vec<Action> {
        let original = self.fixed_address(RECORD);
        let var = self.fresh(Type::Ptr);
        let object = Address::at(Base::Var(var), 0);
        let allocate = vec![Action::Allocate { var, size: RECORD, zeroed: false }];
        let copy = vec![self.copy(&object, &original, Amount::fixed(RECORD))];
        let step = |i: &mut Self| match i.rng.u8(..8) {
            0 => i.use_either(&[original.clone(), object.clone()], RECORD),
            1 => i.call_with(&original),
            _ => i.read_element(&object, RECORD),
        };
        let first = step(self);
        let later = match self.chance(40) {
            true => vec![self.repeat(|i, _| [step(i), step(i)].concat())],
            false => vec![when(self.condition(), step(self))],
        };
        self.noisy([allocate, copy, first, later, vec![Action::Free(object)]])
    }

    /// Writes a block and frees it, with seldom a read in between.
    pub fn unread_block(&mut self) -> Vec<Action> {
        let var = self.fresh(Type::Ptr);
        let object = Address::at(Base::Var(var), 0);
        let allocate = vec![Action::Allocate { var, size: RECORD, zeroed: self.chance(30) }];
        let writes = self.initialize(object.clone(), RECORD);
        let read = if self.chance(20) { self.read_element(&object, RECORD) } else { Vec::new() };
        self.noisy([allocate, writes, read, vec![Action::Free(object)]])
    }

    /// Builds a value, allocates a block, and copies the value into part of it.
    pub fn boxed(&mut self) -> Vec<Action> {
        let var = self.fresh(Type::Ptr);
        let object = Address::at(Base::Var(var), 0);
        self.with_slot(|i, slot, size| {
            let (offset, field) = (i.pick(&[0, 0, 16]), i.any_element(&object, 32));
            let allocate = vec![Action::Allocate { var, size: size + offset, zeroed: i.chance(10) }];
            let header = if i.chance(30) { vec![i.store(&field)] } else { Vec::new() };
            let copy = vec![i.copy(&object.shifted(offset as i64), &slot, Amount::fixed(size))];
            let show = vec![Action::Show(object.clone(), Cell::new(u64::MAX)), Action::Free(object.clone())];
            let steps = [i.initialize(slot, size), allocate, header, copy, show];
            i.noisy(steps)
        })
    }
}
