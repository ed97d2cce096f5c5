//! Turns recurrences into the instructions of a run-time test.

use memopt_ir::{Op, Position, Predicate, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::evolution::{Recurrence, TripCount};
use crate::body::Body;
use crate::rewrite::{address, fold};

/// The test computes in this width, and counts on its headroom.
pub(super) const POINTER_BITS: u32 = 64;
/// The test fails for a trip count that needs more bits. With [`MOST_STEP`](super::evolution::MOST_STEP), this keeps
/// the length of a range far from overflow.
const TRIP_COUNT_BITS: u32 = 40;

/// Adds arithmetic at the end of a preheader. None of it has flags, and what it starts from is frozen, so that a value
/// which the loop would never have used cannot make the test poison.
pub(super) struct Expander<'a, 'm> {
    pub body: &'a mut Body<'m>,
    pub position: Position,
    /// The first value of each leaf that is in the loop.
    pub first_values: FxHashMap<Value, Value>,
    /// What must all be true.
    pub conditions: Vec<Value>,
}

impl Expander<'_, '_> {
    pub fn unary(&mut self, op: Op, ty: Type, operand: Value) -> Value {
        self.body.insert(self.position, op, ty, &[operand])
    }

    pub fn binary(&mut self, op: Op, left: Value, right: Value) -> Value {
        let ty = self.body.ty(left);
        fold::binary(self.body, op, left, right)
            .unwrap_or_else(|| self.body.insert(self.position, op, ty, &[left, right]))
    }

    pub fn with_constant(&mut self, op: Op, left: Value, right: i64) -> Value {
        if matches!((op, right), (Op::Mul, 1) | (Op::Add | Op::LShr, 0)) {
            return left;
        }
        let ty = self.body.ty(left);
        let right = self.body.int(ty, right as u128);
        self.binary(op, left, right)
    }

    pub fn compare(&mut self, predicate: Predicate, left: Value, right: Value) -> Value {
        self.body.insert_compare(self.position, predicate, left, right)
    }

    pub fn require(&mut self, predicate: Predicate, left: Value, right: Value) {
        let condition = self.compare(predicate, left, right);
        self.conditions.push(condition);
    }

    /// Whether all that was required holds.
    pub fn conjunction(mut self) -> Value {
        let conditions = std::mem::take(&mut self.conditions).into_iter();
        conditions.reduce(|all, next| self.binary(Op::And, all, next)).expect("something was required")
    }

    pub fn widen(&mut self, value: Value, is_unsigned: bool) -> Value {
        address::extend(self.body, self.position, value, is_unsigned, POINTER_BITS)
    }

    fn first_of_leaf(&mut self, leaf: Value) -> Value {
        let (op, ty) = (self.body.op(leaf), self.body.ty(leaf));
        let extended = matches!(op, Op::SExt | Op::ZExt).then(|| self.body.operand(leaf, 0));
        match extended.and_then(|load| self.first_values.get(&load)) {
            Some(&first) => self.unary(op, ty, first),
            None => self.first_values.get(&leaf).copied().unwrap_or(leaf),
        }
    }

    /// Its value in the first iteration.
    pub fn first(&mut self, recurrence: &Recurrence) -> Value {
        let leaves: SmallVec<[Value; 2]> = recurrence.leaves.iter().map(|&leaf| self.first_of_leaf(leaf)).collect();
        let mut sum = leaves.into_iter().reduce(|sum, leaf| self.binary(Op::Add, sum, leaf)).expect("there is a leaf");
        let ty = self.body.ty(sum);
        if self.body.op(sum) != Op::Int {
            sum = self.unary(Op::Freeze, ty, sum);
        }
        match ty {
            Type::PTR => address::offset_by(self.body, self.position, sum, recurrence.addend),
            _ => self.with_constant(Op::Add, sum, recurrence.addend),
        }
    }

    /// A bound on the number of the last iteration, counting from zero. It is required to fit in `TRIP_COUNT_BITS`.
    pub fn last_iteration(&mut self, TripCount { counter, bound }: &TripCount) -> Value {
        let [from, to] = [counter, bound].map(|recurrence| match self.first(recurrence) {
            pointer if self.body.ty(pointer) == Type::PTR => self.unary(Op::PtrToInt, Type::I64, pointer),
            integer => integer,
        });
        let distance = if counter.step > 0 { self.binary(Op::Sub, to, from) } else { self.binary(Op::Sub, from, to) };
        let may_be_far = self.body.types().int_bits(self.body.ty(from)) > Some(TRIP_COUNT_BITS);
        let distance = self.widen(distance, true);
        // The counter must meet the bound exactly, and soon enough.
        let too_far = if may_be_far { -1 << TRIP_COUNT_BITS } else { 0 };
        let forbidden = too_far | (counter.step.abs() - 1);
        if forbidden != 0 {
            let (bits, zero) = (self.with_constant(Op::And, distance, forbidden), self.body.int(Type::I64, 0));
            self.require(Predicate::EQ, bits, zero);
        }
        self.with_constant(Op::LShr, distance, counter.step.trailing_zeros().into())
    }
}
