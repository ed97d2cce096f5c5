//! Invents the sequences that particular rewrites look for, which single statements would rarely form by chance.
//!
//! The pointers in a shape may or may not overlap, and random statements come between its steps, so each shape yields
//! both programs where the rewrite is legal and programs where it is not.

use std::cell::Cell;

use super::operands::Place;
use super::statements::{Invent, when};
use super::{Inventor, block};
use crate::generated::tree::*;
use crate::generated::types::Type;

const LOOP_SHAPES: &[Invent] = &[
    |i| i.accumulator(),
    |i| i.push(),
    |i| i.sliding_window(),
    |i| i.best_index(),
    |i| i.pointer_walk(),
    |i| i.invariant_in_loop(),
    |i| i.mixed_widths(),
    |i| i.writer(),
    |i| i.guarded_use(),
    |i| i.pivot(),
    |i| i.fill_then_overwrite(),
    |i| i.used_again_after_barrier(),
];
const COPY_SHAPES: &[Invent] = &[
    |i| i.temporary(),
    |i| i.temporary(),
    |i| i.edit_a_copy(),
    |i| i.heap_object(),
    |i| i.private_records(),
    |i| i.slot_and_home(),
    |i| i.slot_and_home(),
    |i| i.snapshot(),
    |i| i.boxed(),
    |i| i.heap_copy(),
    |i| i.unread_block(),
    |i| i.scalar_result(),
    |i| i.copied_in_each_arm(),
    |i| i.copied_for_a_rare_path(),
];
const VALUE_SHAPES: &[Invent] = &[
    |i| i.overwritten_after_obstacle(),
    |i| i.overwritten_after_obstacle(),
    |i| i.changed_through_escape(),
    |i| i.changed_through_escape(),
    |i| i.changed_through_escape(),
    |i| i.around_a_call(),
    |i| i.around_a_call(),
    |i| i.same_in_both_arms(),
    |i| i.address_phi(),
    |i| i.chosen_field(),
    |i| i.neighbours(),
    |i| i.assembled_load(),
    |i| i.store_back(),
    |i| i.compared_before(),
    |i| i.dead_on_one_path(),
    |i| i.reload_after_rare_paths(),
    |i| i.beside_a_barrier(),
    |i| i.published_block(),
    |i| i.stepped_over(),
    |i| i.chosen_slot(),
    |i| i.ring_neighbours(),
    |i| i.constant_inside_constant(),
    |i| i.saved_and_restored(),
];

impl Inventor<'_> {
    pub fn loop_shape(&mut self) -> Vec<Action> {
        self.pick(LOOP_SHAPES)(self)
    }

    pub fn copy_shape(&mut self) -> Vec<Action> {
        self.pick(COPY_SHAPES)(self)
    }

    pub fn value_shape(&mut self) -> Vec<Action> {
        self.pick(VALUE_SHAPES)(self)
    }

    /// The steps in order, with random statements between some.
    pub fn noisy<const N: usize>(&mut self, steps: [Vec<Action>; N]) -> Vec<Action> {
        let mut actions = Vec::new();
        for step in steps {
            if !actions.is_empty() && self.chance(self.style.noise) {
                actions.extend(self.statement());
            }
            actions.extend(step);
        }
        actions
    }

    fn sometimes_guarded(&mut self, actions: Vec<Action>) -> Vec<Action> {
        if self.chance(50) { vec![when(self.condition(), actions)] } else { actions }
    }

    pub fn increment(&mut self, place: &Place) -> Vec<Action> {
        let (var, step) = (self.fresh(place.ty), self.operand(place.ty));
        let add = Action::Compute(var, Operator::Add, var, step);
        vec![self.load_into(var, place), add, self.store_value(place, Operand::Var(var))]
    }

    fn rare_call(&mut self) -> Action {
        when(self.rare_condition(), self.any_call())
    }

    /// Updates one place in a loop: conditionally, behind an exit, around a rare call, or at several widths.
    fn accumulator(&mut self) -> Vec<Action> {
        let total = self.word_place();
        vec![self.repeat(|i, _| {
            let obstacle = match i.rng.u8(..5) {
                0 => vec![i.early_exit()],
                1 => vec![i.rare_call()],
                2 => {
                    let part = Place { ty: Type::I8, ..total.shifted(i.rng.i64(0..total.ty.size() as i64)) };
                    if i.chance(50) { i.increment(&part) } else { i.observe(&part) }
                }
                _ => i.statement(),
            };
            let update = if i.chance(80) { i.increment(&total) } else { vec![i.store(&total)] };
            let mut steps = [obstacle, i.sometimes_guarded(update)];
            i.rng.shuffle(&mut steps);
            i.noisy(steps)
        })]
    }

    /// Appends to a vector whose length and buffer are in memory.
    fn push(&mut self) -> Vec<Action> {
        let (length, entry, ty) = (self.word_place(), self.table_entry(), self.data_type());
        let (count, buffer) = (self.fresh(length.ty), self.fresh(Type::Ptr));
        vec![self.repeat(|i, _| {
            let is_full = Condition { var: count, ..i.rare_condition() };
            let element = i.place_at(Address::at(Base::Var(buffer), 0), ty).element(count, Some(3), 0);
            let next = Action::Compute(count, Operator::Add, count, Operand::Const(1));
            let steps = [
                vec![i.load_into(count, &length), when(is_full, i.any_call())],
                vec![i.load_into(buffer, &entry), i.store(&element)],
                vec![next, i.store_value(&length, Operand::Var(count))],
            ];
            i.noisy(steps)
        })]
    }

    /// Reads neighbouring elements, and writes one of the same array or of another.
    fn sliding_window(&mut self) -> Vec<Action> {
        let input = self.word_place();
        let output = if self.chance(50) { input.clone() } else { self.new_place(input.ty) };
        vec![self.repeat(|i, counter| {
            let reads = (0..i.rng.i64(1..=3)).flat_map(|add| i.observe(&input.element(counter, None, add))).collect();
            let written = output.element(counter, None, i.rng.i64(0..=2));
            let write = vec![i.store(&written)];
            i.noisy([reads, write])
        })]
    }

    fn best_index(&mut self) -> Vec<Action> {
        let array = self.word_place();
        let [best, index] = [(); 2].map(|()| self.fresh(Type::I64));
        let [known, next] = [(); 2].map(|()| self.fresh(array.ty));
        let better = Condition { var: next, mask: None, predicate: Predicate::Less, with: Operand::Var(known) };
        let search = self.repeat(|i, counter| {
            let loads = [(known, array.element(best, None, 0)), (next, array.element(counter, None, 0))];
            let loads = loads.iter().map(|(var, place)| i.load_into(*var, place)).collect();
            i.noisy([loads, vec![Action::Convert(index, counter), Action::Select(best, better, [index, best])]])
        });
        let start = Action::Compute(best, Operator::And, NUMBER, Operand::Const(self.rng.u128(..2)));
        let result = self.observe(&array.element(best, None, 0));
        self.noisy([vec![start, search], result])
    }

    /// Writes through a pointer that advances, while reading a place that it may run into.
    fn pointer_walk(&mut self) -> Vec<Action> {
        let (pointer, start, ty) = (self.fresh(Type::Ptr), self.address(8), self.data_type());
        let cursor = self.place_at(Address::at(Base::Var(pointer), 0), ty);
        let step = self.pick(&[1, 1, 1, 0, -1]) * ty.size() as i64;
        let walk = self.repeat(|i, _| {
            let advance = Action::Point(pointer, cursor.address.shifted(step));
            let mut steps = [i.any_load(), vec![i.store(&cursor)], vec![advance], i.observe(&cursor)];
            i.rng.shuffle(&mut steps);
            i.noisy(steps)
        });
        vec![Action::Point(pointer, start), walk]
    }

    fn invariant_in_loop(&mut self) -> Vec<Action> {
        let (place, from, length) = (self.place(), self.address(8), self.length());
        vec![self.repeat(|i, counter| {
            let copy = if i.chance(40) { vec![i.copy(&place.address, &from, length)] } else { Vec::new() };
            let (read, output) = (i.observe(&place), i.word_place().element(counter, None, 0));
            let steps = [copy, i.sometimes_guarded(read), vec![i.store(&output)]];
            i.noisy(steps)
        })]
    }

    fn fill_then_overwrite(&mut self) -> Vec<Action> {
        let (array, count) = (self.word_place(), self.rng.u64(2..=4));
        let length = Amount::fixed(count * array.ty.size());
        let from = self.address(8);
        let first =
            if self.chance(70) { self.fill(&array.address, length) } else { self.copy(&array.address, &from, length) };
        let piece = array.shifted(self.pick(&[0, 0, 1]) * array.ty.size() as i64);
        let covered = self.pick(&[count, count, count - 1]) * array.ty.size();
        let second = self.initialize(piece.address, covered);
        let any_element = array.element(self.unknown(), Some(1), 0);
        let read = self.observe(&any_element);
        self.noisy([vec![first], second, read])
    }

    /// Writes `size` bytes in one of the ways that a front end builds a value.
    pub fn initialize(&mut self, address: Address, size: u64) -> Vec<Action> {
        let ty = self.word_type();
        let (first, count, length) = (self.place_at(address.clone(), ty), size / ty.size(), Amount::fixed(size));
        self.places.push(first.clone());
        let (from, other) = (self.fixed_address(size), self.fixed_address(size));
        match self.rng.u8(..9) {
            0 | 1 if count <= 8 => {
                let same = self.chance(50).then_some(Operand::Const(0));
                let mut pieces: Vec<_> = (0..count).map(|n| first.shifted((n * ty.size()) as i64)).collect();
                self.rng.shuffle(&mut pieces);
                let store = |piece| {
                    let value = same.unwrap_or_else(|| self.operand(ty));
                    self.store_value(piece, value)
                };
                pieces.iter().map(store).collect()
            }
            2 if count <= 8 => {
                vec![
                    self.repeat_times(Amount::fixed(count), |i, counter| {
                        vec![i.store(&first.element(counter, None, 0))]
                    }),
                ]
            }
            3 => {
                let half = Amount::fixed(size / 2);
                vec![self.fill(&address, half), self.fill(&address.shifted(half.add), half)]
            }
            4 => {
                let arms = [from, other].map(|from| block([self.copy(&address, &from, length)]));
                vec![Action::If(self.condition(), arms)]
            }
            5 | 6 => vec![self.copy(&address, &from, length)],
            _ => vec![self.fill(&address, length)],
        }
    }

    /// Makes a slot that other statements can use while `body` runs.
    pub fn with_slot(&mut self, body: impl FnOnce(&mut Self, Address, u64) -> Vec<Action>) -> Vec<Action> {
        let (slot, places) = (self.slot(), self.places.len());
        self.open_slots.push(slot);
        let mut actions = body(self, Address::at(Base::Slot(slot), 0), self.function.slots[slot].size());
        self.open_slots.pop();
        self.places.truncate(places);
        if self.chance(70) {
            actions.insert(0, Action::Lifetime { slot, starts: true });
            actions.push(Action::Lifetime { slot, starts: false });
        }
        actions
    }

    pub fn call_with(&mut self, address: &Address) -> Vec<Action> {
        self.rng.choice(self.callees()).map_or(Vec::new(), |callee| self.call_to(callee, Some(address.clone())))
    }

    /// Builds a value on the stack, then copies it out, passes it on, reads part of it or lets it escape.
    fn temporary(&mut self) -> Vec<Action> {
        self.with_slot(|i, slot, size| {
            let by_call = if i.chance(30) { i.call_with(&slot) } else { Vec::new() };
            let build = if by_call.is_empty() || i.chance(30) { i.initialize(slot.clone(), size) } else { Vec::new() };
            let length = Amount::fixed(i.pick(&[size, size, size, size / 2]));
            let used = match i.rng.u8(..8) {
                0 => i.call_with(&slot),
                1 => i.several(1..=3),
                2 => {
                    let (pointer, entry) = (i.target(Type::Ptr), i.table_entry());
                    let escape = vec![Action::Point(pointer, slot), i.store_value(&entry, Operand::Var(pointer))];
                    let steps = [i.several(1..=1), escape, i.any_call(), i.any_load()];
                    i.noisy(steps)
                }
                3 => i.with_slot(|i, second, room| {
                    let (ty, copy) = (i.data_type(), i.copy(&second, &slot, Amount::fixed(size.min(room))));
                    let place = i.place_at(second.clone(), ty);
                    i.places.push(place);
                    let steps = [vec![copy], i.call_with(&second), i.any_load()];
                    i.noisy(steps)
                }),
                4 => i.any_load(),
                _ => {
                    let to = i.fixed_address(size);
                    vec![i.copy(&to, &slot, length)]
                }
            };
            i.noisy([build, by_call, used])
        })
    }

    fn edit_a_copy(&mut self) -> Vec<Action> {
        let original = self.fixed_address(RECORD);
        self.with_slot(|i, slot, size| {
            let ty = i.word_type();
            let offset = i.rng.u64(..size) / ty.size() * ty.size();
            let field = i.place_at(slot.shifted(offset as i64), ty);
            let (length, edit) = (Amount::fixed(size), i.increment(&field));
            let steps = [
                vec![i.copy(&slot, &original, length)],
                i.sometimes_guarded(edit),
                vec![i.copy(&original, &slot, length)],
            ];
            i.noisy(steps)
        })
    }

    fn heap_object(&mut self) -> Vec<Action> {
        let (var, size, zeroed) = (self.fresh(Type::Ptr), self.pick(&[16, 32]), self.chance(40));
        let object = Address::at(Base::Var(var), 0);
        let allocate = Action::Allocate { var, size, zeroed };
        let build = match self.chance(40) {
            true => self.with_slot(|i, slot, room| {
                let move_in = i.copy(&object, &slot, Amount::fixed(size.min(room)));
                let steps = [i.initialize(slot, room), vec![allocate], vec![move_in]];
                i.noisy(steps)
            }),
            false => [vec![allocate], self.initialize(object.clone(), size)].concat(),
        };
        let uses = self.several(1..=2);
        let show = self.chance(60).then(|| Action::Show(object.clone(), Cell::new(u64::MAX)));
        let free = self.chance(60).then_some(Action::Free(object));
        self.noisy([build, uses, show.into_iter().chain(free).collect()])
    }

    fn arms(&mut self, mut arm: impl FnMut(&mut Self) -> Vec<Action>) -> Action {
        if self.chance(75) {
            return Action::If(self.condition(), [block(arm(self)), block(arm(self))]);
        }
        let value = self.small_amount(0);
        Action::Switch(
            value,
            (0..3).map(|n| Arm { cases: vec![n], body: block(arm(self)), falls_through: false }).collect(),
        )
    }

    fn same_in_both_arms(&mut self) -> Vec<Action> {
        let (read, written) = (self.place(), self.place());
        let choice = self.arms(|i| {
            let steps = [i.several(0..=1), i.observe(&read), vec![i.store(&written)], Vec::new()];
            i.noisy(steps)
        });
        let after = self.observe(&written);
        self.noisy([vec![choice], after])
    }

    /// Each arm computes an address, often the same one, for an access below them.
    fn address_phi(&mut self) -> Vec<Action> {
        let (pointer, usual) = (self.fresh(Type::Ptr), self.place());
        let choice = self.arms(|i| {
            let address = match i.rng.u8(..4) {
                0 => Address { base: i.fixed_address(8).base, ..usual.address.clone() },
                1 => usual.address.shifted(8),
                _ => usual.address.clone(),
            };
            let here = Place { address: address.clone(), ..usual.clone() };
            let access = if i.chance(50) { vec![i.store(&here)] } else { Vec::new() };
            i.noisy([vec![Action::Point(pointer, address)], access])
        });
        self.places.push(Place { address: Address::at(Base::Var(pointer), 0), ..usual });
        let merged = self.places[self.places.len() - 1].clone();
        let access = if self.chance(70) { self.observe(&merged) } else { vec![self.store(&merged)] };
        self.noisy([vec![choice], access])
    }

    fn assembled_load(&mut self) -> Vec<Action> {
        let (address, ty) = (self.fixed_address(16), self.pick(&Type::DATA));
        let offset = self.pick(&[0, 0, 1, 2, 4]);
        let whole = self.place_at(address.shifted(offset), ty);
        let steps = [self.initialize(address, ty.size().max(8)), self.observe(&whole)];
        self.noisy(steps)
    }

    /// Stores a loaded value where it came from or somewhere that may be the same, and loads again.
    fn store_back(&mut self) -> Vec<Action> {
        let place = self.place();
        let (var, other) = (self.fresh(place.ty), self.new_place(place.ty));
        let to = if self.chance(50) { &place } else { &other };
        let store = vec![self.store_value(to, Operand::Var(var))];
        let steps = [vec![self.load_into(var, &place)], self.sometimes_guarded(store), self.observe(&place)];
        self.noisy(steps)
    }

    /// A comparison that tells whether two accesses overlap, or what a place holds.
    fn compared_before(&mut self) -> Vec<Action> {
        let array = self.word_place();
        let ty = self.pick(&[Type::Ptr, Type::I64, array.ty]);
        let vars = [(); 2].map(|()| self.fresh(ty));
        let (setup, [first, second]): (Vec<_>, _) = if ty == Type::Ptr {
            let shifted = array.address.shifted(self.pick(&[0, 1, 8]));
            let addresses = [if self.chance(50) { shifted } else { self.address(8) }, array.address.clone()];
            let places = vars.map(|var| Place { address: Address::at(Base::Var(var), 0), ..array.clone() });
            (vars.into_iter().zip(addresses).map(|(var, address)| Action::Point(var, address)).collect(), places)
        } else if ty == array.ty {
            (vec![self.load_into(vars[0], &array)], [array.clone(), array])
        } else {
            let index = |var| {
                [Action::Convert(var, self.unknown()), Action::Compute(var, Operator::And, var, Operand::Const(3))]
            };
            (vars.into_iter().flat_map(index).collect(), vars.map(|var| array.element(var, None, 0)))
        };
        let predicates = [Predicate::Equal, Predicate::Unequal, Predicate::Below];
        let predicate = self.pick(&predicates[..if ty == Type::Ptr { 2 } else { 3 }]);
        let condition = Condition { var: vars[0], mask: None, predicate, with: Operand::Var(vars[1]) };
        let value = if ty == first.ty { Operand::Var(vars[1]) } else { self.operand(first.ty) };
        let steps = [self.observe(&first), vec![self.store_value(&second, value)], self.observe(&first)];
        let guarded = self.noisy(steps);
        self.noisy([setup, vec![when(condition, guarded)]])
    }

    /// Two elements of a ring buffer whose indices are a constant apart, which may be once round the ring.
    fn ring_neighbours(&mut self) -> Vec<Action> {
        let array = self.word_place();
        let ty = self.pick(&[Type::I8, Type::I32, Type::I64]);
        let [here, there] = [(); 2].map(|()| self.fresh(ty));
        let distance = Operand::Const(self.pick(&[1, 1, 2, 3, 4]));
        let setup = vec![Action::Convert(here, self.unknown()), Action::Compute(there, Operator::Add, here, distance)];
        let [first, second] = [here, there].map(|var| array.element(var, Some(self.pick(&[1, 3, 3])), 0));
        let steps = [setup, self.observe(&first), vec![self.store(&second)], self.observe(&first)];
        self.noisy(steps)
    }

    /// Two stores to a place, and between them something that may see the first.
    fn overwritten_after_obstacle(&mut self) -> Vec<Action> {
        let place = self.place();
        let obstacle = match self.rng.u8(..5) {
            0 => vec![Action::RaiseIf(self.condition())],
            1 => vec![Action::ExitIf(self.condition())],
            2 => self.any_call(),
            3 => self.any_load(),
            _ => self.statement(),
        };
        let steps = [vec![self.store(&place)], obstacle, vec![self.store(&place)]];
        self.noisy(steps)
    }

    /// Hands out a local's address, then accesses it beside a pointer that may have come back from there.
    fn changed_through_escape(&mut self) -> Vec<Action> {
        self.with_slot(|i, slot, size| {
            let (ty, pointer, entry) = (i.word_type(), i.target(Type::Ptr), i.table_entry());
            let [local, other] = [slot.clone(), Address::at(Base::Var(pointer), 0)].map(|at| i.place_at(at, ty));
            let escape = match i.chance(75) {
                true => i.call_with(&slot),
                false => vec![Action::Point(pointer, slot.clone()), i.store_value(&entry, Operand::Var(pointer))],
            };
            let reload = if i.chance(80) { vec![i.load_into(pointer, &entry)] } else { Vec::new() };
            let access = if i.chance(50) { vec![i.store(&other)] } else { i.observe(&other) };
            let mut steps = [escape, reload, vec![i.store(&local)], access];
            if i.chance(30) {
                steps.swap(0, 2);
                steps.swap(1, 2);
            }
            let steps = [i.initialize(slot, size), i.noisy(steps), i.observe(&local)];
            i.noisy(steps)
        })
    }

    /// Has a callee write a slot, and passes on what it left with a load and a store.
    fn scalar_result(&mut self) -> Vec<Action> {
        self.with_slot(|i, slot, size| {
            let ty = Type::DATA.into_iter().find(|ty| ty.size() == size).unwrap_or(Type::I64);
            let result = i.place_at(slot.clone(), ty);
            let destination = i.new_place(ty);
            let var = i.fresh(ty);
            let pass_on = vec![i.load_into(var, &result), i.store_value(&destination, Operand::Var(var))];
            let steps = [i.call_with(&slot), pass_on, i.observe(&destination)];
            i.noisy(steps)
        })
    }

    fn copied_in_each_arm(&mut self) -> Vec<Action> {
        let original = self.fixed_address(RECORD);
        self.with_slot(|i, slot, size| {
            let choice = i.arms(|i| {
                let source = if i.chance(85) { original.clone() } else { i.fixed_address(size) };
                let steps = [vec![i.copy(&slot, &source, Amount::fixed(size))], Vec::new()];
                i.noisy(steps)
            });
            let destination = i.fixed_address(size);
            let steps = [vec![choice], vec![i.copy(&destination, &slot, Amount::fixed(size))]];
            i.noisy(steps)
        })
    }

    /// Fills a slot that is used only just before an exception is raised.
    fn copied_for_a_rare_path(&mut self) -> Vec<Action> {
        let original = self.fixed_address(RECORD);
        self.with_slot(|i, slot, size| {
            let show = vec![Action::Show(slot.clone(), Cell::new(u64::MAX)), Action::Raise];
            let failure = when(i.condition(), [i.call_with(&slot), show].concat());
            let steps = [vec![i.copy(&slot, &original, Amount::fixed(size))], i.several(0..=2), vec![failure]];
            i.noisy(steps)
        })
    }

    fn constant_inside_constant(&mut self) -> Vec<Action> {
        let address = self.fixed_address(16);
        let offset = self.pick(&[0, 1, 4, 7, 8]);
        let narrow_type = self.pick(&[Type::I8, Type::I32]);
        let narrow = self.place_at(address.shifted(offset), narrow_type);
        let wide = self.place_at(address, Type::I64);
        let first = Operand::Const(self.rng.u64(..).into());
        let second = Operand::Const(self.rng.u8(..).into());
        let steps =
            [vec![self.store_value(&wide, first)], vec![self.store_value(&narrow, second)], self.observe(&wide)];
        self.noisy(steps)
    }

    fn saved_and_restored(&mut self) -> Vec<Action> {
        let place = self.place();
        let saved = self.fresh(place.ty);
        let restore = self.store_value(&place, Operand::Var(saved));
        let steps = [vec![self.load_into(saved, &place)], vec![self.store(&place)], vec![restore]];
        self.noisy(steps)
    }

    /// Accesses through a `select` or a phi that chooses a slot, another slot or some other memory.
    fn chosen_slot(&mut self) -> Vec<Action> {
        self.with_slot(|i, first, first_size| {
            i.with_slot(|i, second, second_size| {
                let ty = i.word_type();
                let addresses = [first.clone(), second.clone(), second.clone(), i.fixed_address(8)];
                let [pointer, other] = [(); 2].map(|()| i.fresh(Type::Ptr));
                let mut steps = [i.initialize(first.clone(), first_size), i.initialize(second, second_size)].concat();
                steps.push(Action::Point(pointer, first.clone()));
                for _ in 0..i.rng.u8(1..3) {
                    if i.chance(50) {
                        steps.push(Action::Point(other, i.pick(&addresses)));
                        steps.push(Action::Select(pointer, i.condition(), [pointer, other]));
                    } else {
                        steps.push(when(i.condition(), [Action::Point(pointer, i.pick(&addresses))]));
                    }
                }
                let chosen = i.place_at(Address::at(Base::Var(pointer), 0), ty);
                let own = i.place_at(first, ty);
                for _ in 0..i.rng.u8(1..4) {
                    let place = if i.chance(75) { &chosen } else { &own };
                    steps.extend(if i.chance(60) { i.observe(place) } else { vec![i.store(place)] });
                }
                steps.extend(i.observe(&own));
                steps
            })
        })
    }

    fn dead_on_one_path(&mut self) -> Vec<Action> {
        let (place, length) = (self.place(), self.length());
        let first = if self.chance(50) { self.store(&place) } else { self.fill(&place.address, length) };
        let overwrite = self.arms(|i| if i.chance(70) { vec![i.store(&place)] } else { i.statement() });
        self.noisy([vec![first], vec![overwrite]])
    }

    fn reload_after_rare_paths(&mut self) -> Vec<Action> {
        let place = self.place();
        let rare = [vec![self.rare_call()], vec![when(self.rare_condition(), [self.any_store()])]].concat();
        let steps = [self.observe(&place), rare, self.observe(&place)];
        self.noisy(steps)
    }
}
