//! One sweep down the dominator tree that replaces each value by an equal one that exists already.
//!
//! It is all of `early-cse`, and the first step of each round of `gvn`.

mod assembly;
mod facts;
mod leaders;
mod memory;

use memopt_cfg::Block;
use memopt_ir::{Op, Value};
use smallvec::SmallVec;

use self::facts::Facts;
pub(crate) use self::leaders::{Expression, Leaders};
use self::memory::Sightings;
use crate::analysis::conditions;
use crate::body::Body;
use crate::facts::Known;
use crate::facts::effects;
use crate::legality::{calls, merge, operands};
use crate::rewrite::dead::DeadWorklist;
use crate::rewrite::simplify::{simplify, uniform_input};

/// How far a chain of values that branches found equal is followed from one operand.
const MOST_EQUALITIES: usize = 8;

pub(crate) fn early_cse(body: &mut Body<'_>) {
    sweep(body, false);
}

/// A thorough sweep also folds branches, and takes loads from wider ones.
pub(super) fn sweep(body: &mut Body<'_>, is_thorough: bool) {
    let (facts, leaders) = (Facts::new(body), Leaders::with_capacity(body.value_count() / 2));
    let (sightings, (worklist, cyclic_phis)) = (Sightings::with_capacity(body.value_count() / 4), Default::default());
    let mut sweep = Numberer { body, is_thorough, facts, leaders, sightings, worklist, cyclic_phis };
    for index in 0..sweep.body.dominators().preorder().len() {
        sweep.visit_block(sweep.body.dominators().preorder()[index]);
    }
    sweep.finish();
}

struct Numberer<'a, 'm> {
    body: &'a mut Body<'m>,
    is_thorough: bool,
    facts: Facts,
    leaders: Leaders,
    sightings: Sightings,
    worklist: DeadWorklist,
    /// The phis that were visited before some of their inputs may have been.
    cyclic_phis: Vec<Value>,
}

impl Numberer<'_, '_> {
    fn visit_block(&mut self, block: Block) {
        self.facts.enter(self.body, block);
        let mut next = self.body.first(block);
        while let Some(inst) = next {
            next = self.body.next(inst);
            if let Some(equal) = self.visit(inst, block) {
                self.worklist.replace(self.body, inst, equal);
            } else if self.body.is_unused(inst) && self.body.op(inst) != Op::Store {
                self.worklist.push(inst);
            }
        }
    }

    #[inline]
    fn visit(&mut self, inst: Value, block: Block) -> Option<Value> {
        let op = self.body.op(inst);
        if op != Op::Phi && self.body.operands(inst).iter().any(|&operand| self.facts.has_any(operand)) {
            self.apply_facts(inst, block);
        }
        let body = &mut *self.body;
        match op {
            Op::Phi => {
                if body.loops().in_cycle(block) {
                    self.cyclic_phis.push(inst);
                }
                let input =
                    uniform_input(body, body.dominators(), inst).filter(|_| body.permit("phis of one value", inst));
                input.or_else(|| self.earlier_twin(inst, block))
            }
            Op::Load | Op::Store if !effects::is_plain_access(body, inst) => None,
            Op::Load => self.sightings.visit_load(body, inst, self.is_thorough),
            Op::Store => {
                if self.sightings.visit_store(body, inst) {
                    self.worklist.erase(body, inst);
                }
                None
            }
            Op::Call if body.known(inst) == Known::Assume => {
                self.facts.assume(body, body.operand(inst, 0), true, block);
                None
            }
            Op::Call if self.is_thorough && matches!(body.known(inst), Known::Memset | Known::AllocateZeroed) => {
                self.sightings.visit_memset(body, inst);
                None
            }
            Op::Call if calls::is_function_of_inputs(body.program, body, inst) => self.earlier_twin(inst, block),
            _ if op.is_arithmetic() => {
                let simpler = simplify(body, inst).or_else(|| self.decided_comparison(inst, block));
                simpler
                    .filter(|_| self.body.permit("instructions simplified", inst))
                    .or_else(|| self.earlier_twin(inst, block))
            }
            _ => None,
        }
    }

    #[inline(never)]
    fn apply_facts(&mut self, inst: Value, block: Block) {
        let body = &mut *self.body;
        for index in 0..body.operands(inst).len() {
            let mut steps = 0..MOST_EQUALITIES;
            while let Some(equal) = self.facts.equal(body, body.operand(inst, index), block)
                && steps.next().is_some()
                && !operands::must_keep_operands(body, inst)
                && body.permit("operands known from a branch", inst)
            {
                self.worklist.push(body.operand(inst, index));
                body.set_operand(inst, index, equal);
            }
        }
    }

    /// The outcome of a comparison, if a branch has tested it or its opposite.
    #[inline]
    fn decided_comparison(&mut self, inst: Value, block: Block) -> Option<Value> {
        let body = &mut *self.body;
        if !matches!(body.op(inst), Op::ICmp | Op::FCmp) {
            return None;
        }
        let outcome =
            |expression| body.as_unsigned(self.facts.equal(body, self.leaders.find(body, &expression)?, block)?);
        let same = Expression::of(body, inst);
        let truth = outcome(same).or_else(|| Some(outcome(same.inverted(body))? ^ 1))?;
        Some(body.bool(truth == 1))
    }

    /// An instruction that dominates this one and computes the same. Otherwise this one becomes the leader.
    #[inline]
    fn earlier_twin(&mut self, inst: Value, block: Block) -> Option<Value> {
        let body = &mut *self.body;
        let slot = self.leaders.slot(body, inst);
        let leader = std::mem::replace(slot, inst);
        let is_twin = leader != inst
            && body.dominators().dominates(body.block_of(leader), block)
            && Expression::of(body, inst).equals(body, &Expression::of(body, leader))
            && (body.flags(inst).has(body.flags(leader)) || !body.alias().trusts_flags(leader))
            && reads_the_same(body, leader, inst)
            && body.permit("repeated computations removed", inst);
        is_twin.then(|| {
            *slot = leader;
            merge::stand_in(body, leader, inst);
            leader
        })
    }

    fn finish(mut self) {
        let body = &mut *self.body;
        while let Some(phi) = self.cyclic_phis.pop() {
            if body.op(phi) == Op::Phi
                && let Some(input) = uniform_input(body, body.dominators(), phi)
                && body.permit("phis of one value", phi)
            {
                self.cyclic_phis.extend(body.users(phi));
                self.worklist.replace(body, phi, input);
            }
        }
        if self.is_thorough {
            let mut jumps = Vec::new();
            for index in 0..body.dominators().rpo().len() {
                let block = body.dominators().rpo()[index];
                let branch = body.terminator(block);
                if let Some(target) =
                    body.operands(branch).first().and_then(|&test| conditions::taken_target(body, block, test))
                    && body.permit("branches decided", branch)
                {
                    jumps.push((block, target));
                }
            }
            body.fold_branches(&jumps);
        }
        self.worklist.sweep(body);
    }
}

/// Whether nothing that the later of two equal calls reads has changed since the earlier.
#[inline]
fn reads_the_same(body: &mut Body<'_>, earlier: Value, later: Value) -> bool {
    if !body.has_access(later) {
        return true;
    }
    let parts: SmallVec<[_; 4]> = body.parts(later).into();
    parts.iter().all(|part| body.clobber_since(earlier, body.state_before(later), part.location).is_none())
}
