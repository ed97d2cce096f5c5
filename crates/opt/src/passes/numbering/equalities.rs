//! What branches and assumptions say that values equal.
//!
//! ```text
//! %is = icmp eq i32 %x, 7
//! br i1 %is, label %then, label %else      in %then, and all that it dominates, %is is true and %x is 7
//! ```

use memopt_cfg::{Block, Graph};
use memopt_ir::{Op, Predicate, Value};
use smallvec::{SmallVec, smallvec};

use crate::body::Body;
use crate::facts::effects;

/// How many cases of a `switch` are searched for a block's, so that a switch with many cases costs linear time.
const MOST_CASES: usize = 256;

/// What a value equals in the blocks that `scope` dominates.
#[derive(Clone, Copy)]
struct Equality {
    equal: Value,
    scope: Block,
}

/// By value. It is filled in dominator-tree preorder, so the latest equality is the only one that can still hold.
pub(super) struct Equalities(Vec<Option<Equality>>);

impl Equalities {
    pub fn new(body: &Body<'_>) -> Self {
        Self(vec![None; body.value_count()])
    }

    /// Whether the value equals another anywhere.
    #[inline]
    pub fn has_any(&self, value: Value) -> bool {
        self.0.get(value.index()).is_some_and(Option::is_some)
    }

    #[inline]
    pub fn equal(&self, body: &Body<'_>, value: Value, block: Block) -> Option<Value> {
        let Equality { equal, scope } = (*self.0.get(value.index())?)?;
        body.dominators().dominates(scope, block).then_some(equal)
    }

    /// Learns from the edge into a block, if there is only one.
    #[inline]
    pub fn enter(&mut self, body: &mut Body<'_>, block: Block) {
        let &[source] = body.predecessors(block) else { return };
        let branch = body.terminator(source);
        let targets = body.successors(source);
        match (body.op(branch), body.operands(branch)) {
            (Op::Br, &[condition]) => {
                let truth = targets[0] == block;
                self.assume(body, condition, truth, block);
            }
            (Op::Switch, operands) if body.only_user(operands[0]).is_none() => {
                // The first target is the default.
                if let Some(case @ 1..) = targets.iter().take(MOST_CASES).position(|&target| target == block) {
                    self.record(body, operands[0], operands[case], block);
                }
            }
            _ => {}
        }
    }

    /// Learns that a condition has this truth, and what follows for the values that it is made of.
    pub fn assume(&mut self, body: &mut Body<'_>, condition: Value, truth: bool, scope: Block) {
        let mut pending: SmallVec<[(Value, bool); 4]> = smallvec![(condition, truth)];
        while let Some((condition, truth)) = pending.pop() {
            let constant = body.bool(truth);
            if !self.record(body, condition, constant, scope) {
                continue;
            }
            let is = |value, truth: bool| body.as_unsigned(value) == Some(truth.into());
            match (body.op(condition), body.operands(condition)) {
                (Op::And, &[a, b]) if truth => pending.extend([(a, true), (b, true)]),
                (Op::Or, &[a, b]) if !truth => pending.extend([(a, false), (b, false)]),
                (Op::Select, &[a, b, no]) if truth && is(no, false) => pending.extend([(a, true), (b, true)]),
                (Op::Select, &[a, yes, b]) if !truth && is(yes, true) => pending.extend([(a, false), (b, false)]),
                (Op::Xor, &[a, one]) if is(one, true) => pending.push((a, !truth)),
                (Op::ICmp, &[a, b])
                    if body.predicate(condition) == if truth { Predicate::EQ } else { Predicate::NE } =>
                {
                    self.equate(body, a, b, scope);
                }
                _ => {}
            }
        }
    }

    fn equate(&mut self, body: &Body<'_>, a: Value, b: Value, scope: Block) {
        let (kept, replaced) = if is_older(body, a, b) { (a, b) } else { (b, a) };
        // Equal pointers may reach different objects, but null reaches none.
        let is_interchangeable = match body.op(kept) {
            Op::Zero => effects::null_is_invalid(body, body.ty(kept)),
            op => (op == Op::Int || !op.is_constant()) && body.types().int_bits(body.ty(kept)).is_some(),
        };
        if is_interchangeable && body.op(replaced) != Op::Alloca {
            self.record(body, replaced, kept, scope);
        }
    }

    /// Returns whether the equality is new.
    fn record(&mut self, body: &Body<'_>, value: Value, equal: Value, scope: Block) -> bool {
        if body.op(value).is_constant() || value == equal || self.equal(body, value, scope).is_some() {
            return false;
        }
        // A value that this sweep has made has no place.
        let Some(place) = self.0.get_mut(value.index()) else { return false };
        *place = Some(Equality { equal, scope });
        true
    }
}

/// Orders two values that are both available: constants, then arguments, then instructions by dominance. The order is
/// total, so equalities never lead round in a circle.
fn is_older(body: &Body<'_>, a: Value, b: Value) -> bool {
    match (body.op(a).is_instruction(), body.op(b).is_instruction()) {
        (true, true) if body.block_of(a) != body.block_of(b) => {
            body.dominators().dominates(body.block_of(a), body.block_of(b))
        }
        // The phis of a block have no order of their own.
        (true, true) => body.comes_before(a, b) || !body.comes_before(b, a) && a.index() < b.index(),
        (false, false) => body.op(a).is_constant() || !body.op(b).is_constant() && a.index() < b.index(),
        (_, is_instruction) => is_instruction,
    }
}
