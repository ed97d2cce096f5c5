//! Turns recurrences into the instructions of a run-time test.

use memopt_ir::{Op, Position, Predicate, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::evolution::Recurrence;
use crate::body::Body;
use crate::rewrite::{address, fold};

/// The test computes in this width.
pub(super) const POINTER_BITS: u32 = 64;

/// Adds arithmetic at the end of a preheader. None of it has flags, and what it starts from is frozen, so that a value
/// which the loop would never have used cannot make the test poison.
pub(super) struct Expander<'a, 'm> {
    pub body: &'a mut Body<'m>,
    pub position: Position,
    /// The first value of each leaf that is in the loop.
    pub first_values: FxHashMap<Value, Value>,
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
        if matches!((op, right), (Op::UDiv, 1) | (Op::Add, 0)) {
            return left;
        }
        let ty = self.body.ty(left);
        let right = self.body.int(ty, right as u128);
        self.binary(op, left, right)
    }

    pub fn compare(&mut self, predicate: Predicate, left: Value, right: Value) -> Value {
        self.body.insert_compare(self.position, predicate, left, right)
    }

    /// Whether all the conditions hold.
    pub fn all(&mut self, conditions: impl Iterator<Item = Value>) -> Value {
        let always = self.body.bool(true);
        let open = conditions.filter(|&condition| condition != always);
        open.reduce(|all, next| self.binary(Op::And, all, next)).unwrap_or(always)
    }

    /// The lesser of two unsigned numbers.
    pub fn least(&mut self, a: Value, b: Value) -> Value {
        let is_less = self.compare(Predicate::LT, a, b);
        self.body.insert(self.position, Op::Select, Type::I64, &[is_less, a, b])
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
}
