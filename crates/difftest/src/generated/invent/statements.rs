//! Invents single statements, and the blocks inside them.

use std::cell::Cell;

use super::operands::Place;
use super::{FIRST_CALLEE, Inventor, block};
use crate::generated::tree::*;
use crate::generated::types::Type;

const MAX_DEPTH: usize = 3;
/// The cases of each arm, for a few switches.
const SWITCHES: [&[&[i64]]; 3] = [&[&[0], &[1], &[]], &[&[0, 2], &[1]], &[&[1], &[2], &[0, 3], &[]]];

pub type Invent = fn(&mut Inventor<'_>) -> Vec<Action>;

/// Each kind of statement, with its usual weight. The first `FLAT_KINDS` contain no others.
pub const KINDS: [(u32, Invent); 21] = [
    (24, |i| i.any_load()),
    (24, |i| vec![i.any_store()]),
    (6, |i| vec![i.any_copy()]),
    (4, |i| vec![i.any_fill()]),
    (5, |i| i.arithmetic()),
    (8, |i| vec![i.pointer_statement()]),
    (6, |i| i.any_call()),
    (3, |i| vec![i.runtime_call()]),
    (3, |i| vec![i.early_exit()]),
    (2, |i| i.synchronization()),
    (1, |i| vec![Action::Assume(i.condition())]),
    (2, |i| vec![i.guarded_trap()]),
    (12, |i| vec![i.branch()]),
    (3, |i| vec![i.switch()]),
    (12, |i| vec![i.repeat(|i, _| i.several(1..=4))]),
    (3, |i| vec![i.protected()]),
    (1, |i| vec![Action::Scoped(block(i.several(2..=3)))]),
    (12, |i| i.loop_shape()),
    (12, |i| i.copy_shape()),
    (12, |i| i.value_shape()),
    (8, |i| i.contents_shape()),
];
const FLAT_KINDS: usize = 12;

impl Inventor<'_> {
    pub fn statement(&mut self) -> Vec<Action> {
        let is_flat = self.rng.usize(..MAX_DEPTH) < self.depth;
        let weights = &self.style.weights[..if is_flat { FLAT_KINDS } else { KINDS.len() }];
        let mut left = self.rng.u32(..weights.iter().sum::<u32>());
        let kind = weights.iter().position(|&weight| left.checked_sub(weight).map(|rest| left = rest).is_none());
        self.depth += 1;
        let actions = KINDS[kind.expect("the draw is below the sum")].1(self);
        self.depth -= 1;
        actions
    }

    pub fn several(&mut self, count: std::ops::RangeInclusive<u8>) -> Vec<Action> {
        (0..self.rng.u8(count)).flat_map(|_| self.statement()).collect()
    }

    pub fn load_into(&mut self, var: Var, place: &Place) -> Action {
        let facts = LoadFacts {
            noundef: self.chance(15),
            invariant: self.chance(10),
            greatest: (place.ty.is_integer() && self.chance(10)).then_some(0),
        };
        Action::Load(var, self.access(place), Cell::new(facts))
    }

    /// Loads a place and usually adds it to the checksum.
    pub fn observe(&mut self, place: &Place) -> Vec<Action> {
        let var = self.target(place.ty);
        [self.load_into(var, place)].into_iter().chain(self.chance(85).then_some(Action::Mix(var))).collect()
    }

    pub fn any_load(&mut self) -> Vec<Action> {
        let place = self.place();
        self.observe(&place)
    }

    pub fn store_value(&mut self, place: &Place, value: Operand) -> Action {
        Action::Store(place.ty, value, self.access(place))
    }

    pub fn store(&mut self, place: &Place) -> Action {
        let value = self.operand(place.ty);
        self.store_value(place, value)
    }

    pub fn any_store(&mut self) -> Action {
        let place = self.place();
        self.store(&place)
    }

    pub fn copy(&mut self, to: &Address, from: &Address, length: Amount) -> Action {
        let (to, from) = (self.bytes_at(to.clone()), self.bytes_at(from.clone()));
        Action::Copy { to, from, length, may_overlap: Cell::new(self.chance(15)) }
    }

    fn any_copy(&mut self) -> Action {
        let (to, from, length) = (self.address(8), self.address(8), self.length());
        self.copy(&to, &from, length)
    }

    pub fn fill(&mut self, to: &Address, length: Amount) -> Action {
        let byte = if self.chance(40) { Operand::Const(0) } else { self.operand(Type::I8) };
        Action::Fill { to: self.bytes_at(to.clone()), byte, length }
    }

    fn any_fill(&mut self) -> Action {
        let (to, length) = (self.address(8), self.length());
        self.fill(&to, length)
    }

    fn arithmetic(&mut self) -> Vec<Action> {
        use Operator::*;
        let (ty, other) = (self.data_type(), self.data_type());
        let (var, left) = (self.target(ty), self.source(ty));
        let action = match self.rng.u8(..4) {
            0 => Action::Select(var, self.condition(), [left, self.source(ty)]),
            1 | 2 if ty.is_integer() => {
                Action::Compute(var, self.pick(&[Add, Add, Sub, Mul, And, Or, Xor, Divide]), left, self.operand(ty))
            }
            _ => Action::Convert(var, self.source(other)),
        };
        vec![action, Action::Mix(var)]
    }

    fn pointer_statement(&mut self) -> Action {
        let (var, from, entry) = (self.target(Type::Ptr), self.source(Type::Ptr), self.table_entry());
        match self.rng.u8(..12) {
            0..3 => Action::Point(var, self.address(8)),
            3 => Action::Point(var, Address::at(Base::Var(var), self.pick(&[1, 4, 4, 8, -4]))),
            4 | 5 => Action::Select(var, self.condition(), [from, self.source(Type::Ptr)]),
            6 => Action::Launder(var, from),
            7 | 8 => self.store_value(&entry, Operand::Var(from)),
            _ => self.load_into(var, &entry),
        }
    }

    /// The functions that this one may call without recursion.
    pub fn callees(&self) -> std::ops::Range<usize> {
        FIRST_CALLEE.max(self.index + 1)..self.tree.functions.len()
    }

    pub fn any_call(&mut self) -> Vec<Action> {
        if self.index != MAIN && self.chance(8) {
            // Counts the parameter down, so that the recursion ends.
            let pointers = self.function.params.clone().iter().map(|_| self.address(RECORD)).collect();
            let number = Amount { var: Some(NUMBER), mask: Some(3), add: -1 };
            let again =
                Condition { var: NUMBER, mask: Some(3), predicate: Predicate::Unequal, with: Operand::Const(0) };
            return vec![when(
                again,
                [Action::Call { callee: Callee::Direct(self.index), pointers, number, result: None }],
            )];
        }
        match self.rng.choice(self.callees()) {
            Some(callee) => self.call_to(callee, None),
            None => vec![self.runtime_call()],
        }
    }

    pub fn call_to(&mut self, index: usize, first: Option<Address>) -> Vec<Action> {
        let function = &self.tree.functions[index];
        let abi =
            |function: &Function| (function.returns, function.params.iter().map(|p| p.passing).collect::<Vec<_>>());
        let twin = self.callees().find(|&other| other != index && abi(&self.tree.functions[other]) == abi(function));
        let callee = match twin {
            Some(twin) if self.chance(40) => Callee::Selected(self.condition(), index, twin),
            _ if self.chance(10) => Callee::Loaded(index),
            _ => Callee::Direct(index),
        };
        let mut pointers: Vec<_> = function.params.iter().map(|_| self.fixed_address(RECORD)).collect();
        if let Some(first) = first {
            pointers[0] = first;
        }
        if let [first, .., last] = &mut pointers[..]
            && self.chance(30)
        {
            *last = first.shifted(self.pick(&[0, 0, 4, 8]));
        }
        let number = match self.counters.last() {
            Some(&counter) => Amount { var: Some(counter), mask: None, add: self.rng.i64(0..4) },
            None if self.rng.bool() => self.small_amount(0),
            None => Amount::fixed(self.rng.u64(..8)),
        };
        let result = match function.returns {
            Returns::Nothing => None,
            Returns::Sum => Some(self.target(Type::I64)),
            Returns::Pointer(_) => Some(self.target(Type::Ptr)),
        };
        let used = result.map(|var| match function.returns {
            Returns::Sum => Action::Mix(var),
            // The model deletes this unless the result is a heap block.
            _ => Action::Publish(Address::at(Base::Var(var), 0)),
        });
        let mut actions: Vec<_> = [Action::Call { callee, pointers, number, result }].into_iter().chain(used).collect();
        if self.index == MAIN && self.chance(50) {
            actions = vec![Action::Try { blocks: [block(actions), block(self.any_load())], catches: true }];
        }
        actions
    }

    pub fn runtime_call(&mut self) -> Action {
        match self.rng.u8(..4) {
            0 => Action::Print,
            1 => Action::Callback,
            _ => Action::Show(self.address(8), Cell::new(self.pick(&[0xf, 0xff, 0xffff]))),
        }
    }

    pub fn early_exit(&mut self) -> Action {
        let condition = self.rare_condition();
        match self.rng.u8(..if self.counters.is_empty() { 4 } else { 9 }) {
            0 => Action::ExitIf(condition),
            1 if self.index != MAIN => when(condition, [Action::Return]),
            1..4 => Action::RaiseIf(condition),
            _ => when(
                condition,
                [Action::Jump { depth: self.rng.usize(..self.counters.len()), continues: self.chance(40) }],
            ),
        }
    }

    fn synchronization(&mut self) -> Vec<Action> {
        if self.chance(50) {
            return vec![self.barrier()];
        }
        let place = self.word_place();
        let order = self.pick(&[Order::Monotonic, Order::Paired, Order::Sequential]);
        let access = Access { order, align: Cell::new(place.ty.size()), ..self.access(&place) };
        let (old, value) = (self.target(place.ty), self.operand(place.ty));
        let expected = self.chance(50).then(|| self.operand(place.ty));
        vec![Action::Update { old, access, value, expected }, Action::Mix(old)]
    }

    /// Something that would crash if it were speculated, behind a test that fails.
    fn guarded_trap(&mut self) -> Action {
        let never = Condition { var: NUMBER, mask: None, predicate: Predicate::Equal, with: Operand::Const(99) };
        let ty = self.word_type();
        let (var, far) = (self.target(ty), self.address(8).shifted(1 << 44));
        let (wild, constant) = (self.place_at(far, ty), Address::at(Base::Global(self.table() - 1), 0));
        let constant = self.place_at(constant, ty);
        let trap = match self.rng.u8(..3) {
            0 => self.load_into(var, &wild),
            1 => self.store(&constant),
            _ => Action::Compute(var, Operator::Divide, var, Operand::Var(self.source(ty))),
        };
        when(never, [trap, Action::Mix(var)])
    }

    fn branch(&mut self) -> Action {
        Action::If(self.condition(), [block(self.several(1..=2)), block(self.several(0..=2))])
    }

    fn switch(&mut self) -> Action {
        let value = self.small_amount(0);
        let cases = self.pick(&SWITCHES);
        let arm = |cases: &&[i64]| Arm {
            cases: cases.to_vec(),
            body: block(self.several(0..=2)),
            falls_through: self.chance(20),
        };
        Action::Switch(value, cases.iter().map(arm).collect())
    }

    /// A loop, whose body is given the counter.
    pub fn repeat(&mut self, body: impl FnOnce(&mut Self, Var) -> Vec<Action>) -> Action {
        let least = self.pick(&[0, 1, 2]);
        let trips = if self.chance(50) { self.small_amount(least) } else { Amount::fixed(self.rng.u64(2..=4)) };
        self.repeat_times(trips, body)
    }

    pub fn repeat_times(&mut self, trips: Amount, body: impl FnOnce(&mut Self, Var) -> Vec<Action>) -> Action {
        let side_entry = self.chance(10).then(|| self.condition());
        let ty = self.pick(&[Type::I64, Type::I64, Type::I32]);
        let counter = self.fresh(ty);
        self.assignable.pop();
        self.counters.push(counter);
        let mut first = block(body(self, counter));
        self.counters.pop();
        let second = first.split_off(self.rng.usize(..=first.len()));
        let (tested_at_top, needless_phis) = (self.chance(35), self.chance(15));
        Action::Loop(Loop { counter, trips, tested_at_top, needless_phis, side_entry, halves: [first, second] })
    }

    fn protected(&mut self) -> Action {
        let mut body = self.several(1..=2);
        body.extend(if self.chance(50) { self.any_call() } else { vec![Action::RaiseIf(self.condition())] });
        body.extend(self.several(0..=2));
        Action::Try { blocks: [block(body), block(self.several(0..=2))], catches: self.chance(70) }
    }
}

pub fn when(condition: Condition, actions: impl IntoIterator<Item = Action>) -> Action {
    Action::If(condition, [block(actions), Vec::new()])
}
