//! Expressions, and the leader of each: the latest instruction that computes it.

use std::hash::{BuildHasher, Hash, Hasher};

use memopt_cfg::Block;
use memopt_ir::{Function, Op, Predicate, Value};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

/// An instruction's operation, on some operands.
#[derive(Clone, Copy)]
pub(crate) struct Expression<'a> {
    /// The instruction that has the opcode, the types and the attributes.
    model: Value,
    predicate: Predicate,
    operands: &'a [Value],
}

impl<'a> Expression<'a> {
    #[inline]
    pub fn of(f: &'a Function<'_>, inst: Value) -> Self {
        Self::with_operands(f, inst, f.operands(inst))
    }

    #[inline]
    pub fn with_operands(f: &Function<'_>, model: Value, operands: &'a [Value]) -> Self {
        Self { model, predicate: f.predicate(model), operands }
    }

    /// The opposite of a comparison.
    pub fn inverted(self, f: &Function<'_>) -> Self {
        Self { predicate: self.predicate.inverted(f.op(self.model)), ..self }
    }

    #[inline]
    fn is_symmetric(op: Op) -> bool {
        op.is_commutative() || matches!(op, Op::ICmp | Op::FCmp)
    }

    /// A hash that is the same for [equal](Self::equals) expressions.
    #[inline(always)]
    pub fn digest(&self, f: &Function<'_>) -> u64 {
        let op = f.op(self.model);
        let mut hasher = FxBuildHasher.build_hasher();
        (op, f.ty(self.model), f.element_type(self.model)).hash(&mut hasher);
        match *self.operands {
            [a, b] if Self::is_symmetric(op) && a.index() > b.index() => {
                (b, a, self.predicate.swapped()).hash(&mut hasher)
            }
            [a, b] if Self::is_symmetric(op) => (a, b, self.predicate).hash(&mut hasher),
            _ if op == Op::Phi => self.digest_of_inputs(f).hash(&mut hasher),
            _ => self.operands.iter().for_each(|operand| operand.hash(&mut hasher)),
        }
        hasher.finish()
    }

    /// A sum does not depend on the order of a phi's inputs.
    #[inline(never)]
    fn digest_of_inputs(&self, f: &Function<'_>) -> (u64, Block) {
        let inputs = self.operands.iter().zip(f.incoming_blocks(self.model));
        (inputs.fold(0, |sum, input| sum.wrapping_add(FxBuildHasher.hash_one(input))), f.block_of(self.model))
    }

    /// Whether the two compute the same, flags and metadata aside.
    #[inline]
    pub fn equals(&self, f: &Function<'_>, other: &Self) -> bool {
        let (a, b) = (self.model, other.model);
        let op = f.op(a);
        if op != f.op(b) || f.ty(a) != f.ty(b) || f.element_type(a) != f.element_type(b) {
            return false;
        }
        if op == Op::Phi {
            return f.block_of(a) == f.block_of(b) && self.sorted_inputs(f) == other.sorted_inputs(f);
        }
        let is_swapped =
            || self.operands.iter().eq(other.operands.iter().rev()) && self.predicate == other.predicate.swapped();
        let is_same = self.operands == other.operands && self.predicate == other.predicate;
        is_same && (op != Op::Call || f.same_outline(a, b)) || Self::is_symmetric(op) && is_swapped()
    }

    fn sorted_inputs(&self, f: &Function<'_>) -> SmallVec<[(usize, usize); 4]> {
        let inputs = f.incoming_blocks(self.model).iter().zip(self.operands);
        let mut inputs: SmallVec<[_; 4]> = inputs.map(|(block, value)| (block.index(), value.index())).collect();
        inputs.sort_unstable();
        inputs
    }
}

/// Blocks are visited in dominator-tree preorder, so if the latest leader does not dominate, no earlier one does.
#[derive(Default)]
pub(crate) struct Leaders(FxHashMap<u64, Value>);

impl Leaders {
    pub fn with_capacity(capacity: usize) -> Self {
        Self(FxHashMap::with_capacity_and_hasher(capacity, FxBuildHasher))
    }

    #[inline]
    pub fn find(&self, f: &Function<'_>, expression: &Expression<'_>) -> Option<Value> {
        self.0.get(&expression.digest(f)).copied().filter(|&leader| expression.equals(f, &Expression::of(f, leader)))
    }

    /// The place of the instruction's leader. It may hold the instruction itself, or one with another expression.
    #[inline]
    pub fn slot(&mut self, f: &Function<'_>, inst: Value) -> &mut Value {
        self.0.entry(Expression::of(f, inst).digest(f)).or_insert(inst)
    }
}
