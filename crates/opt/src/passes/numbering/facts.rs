//! What branches and assumptions say that values equal.

use memopt_cfg::{Block, Graph};
use memopt_ir::{Op, Predicate, Value};
use smallvec::SmallVec;

use crate::body::Body;
use crate::facts::effects;

/// By value: what it equals in the blocks that some block dominates. It is filled in dominator-tree preorder.
pub(super) struct Facts(Vec<Option<(Value, Block)>>);

impl Facts {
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
        let (equal, scope) = (*self.0.get(value.index())?)?;
        body.dominators().dominates(scope, block).then_some(equal)
    }

    /// Learns from the edge into a block, if there is only one.
    #[inline]
    pub fn enter(&mut self, body: &mut Body<'_>, block: Block) {
        let &[source] = body.predecessors(block) else { return };
        let (branch, targets) = (body.terminator(source), body.successors(source));
        match (body.op(branch), body.operands(branch)) {
            (Op::Br, &[condition]) => {
                let truth = targets[0] == block;
                self.assume(body, condition, truth, block);
            }
            // The search is bounded, so that a switch with many cases costs linear time.
            (Op::Switch, operands) if body.only_user(operands[0]).is_none() => {
                if let Some(case) =
                    targets.iter().take(256).position(|&target| target == block).filter(|&case| case > 0)
                {
                    self.record(body, operands[0], operands[case], block);
                }
            }
            _ => {}
        }
    }

    pub fn assume(&mut self, body: &mut Body<'_>, condition: Value, truth: bool, scope: Block) {
        let (mut first, mut pending) = (Some((condition, truth)), SmallVec::<[_; 4]>::new());
        while let Some((condition, truth)) = first.take().or_else(|| pending.pop()) {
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
        // The order is total, so facts never lead round in a circle. The phis of a block have none of their own.
        let is_older = |a: Value, b: Value| match (body.op(a).is_instruction(), body.op(b).is_instruction()) {
            (true, true) if body.block_of(a) != body.block_of(b) => {
                body.dominators().dominates(body.block_of(a), body.block_of(b))
            }
            (true, true) => body.comes_before(a, b) || !body.comes_before(b, a) && a.index() < b.index(),
            (false, false) => body.op(a).is_constant() || !body.op(b).is_constant() && a.index() < b.index(),
            (_, is_instruction) => is_instruction,
        };
        let (kept, replaced) = if is_older(a, b) { (a, b) } else { (b, a) };
        // Equal pointers may reach different objects, but null reaches none.
        let is_interchangeable = match body.op(kept) {
            Op::Zero => effects::null_is_invalid(body, body.ty(kept)),
            op => (op == Op::Int || !op.is_constant()) && body.types().int_bits(body.ty(kept)).is_some(),
        };
        if is_interchangeable && body.op(replaced) != Op::Alloca {
            self.record(body, replaced, kept, scope);
        }
    }

    /// Returns whether the fact is new.
    fn record(&mut self, body: &Body<'_>, value: Value, equal: Value, scope: Block) -> bool {
        let is_new = !body.op(value).is_constant() && value != equal && self.equal(body, value, scope).is_none();
        if let Some(fact) = self.0.get_mut(value.index()).filter(|_| is_new) {
            *fact = Some((equal, scope));
            return true;
        }
        false
    }
}
