//! Dominator-based value numbering: one sweep down the dominator tree that replaces each value by an equal one that exists
//! already. It is all of `early-cse`, and the first step of each round of `gvn`.
//!
//! ```text
//! %a = add nsw i32 %x, %y             %a = add i32 %x, %y
//! store i32 %a, ptr %p          =>    store i32 %a, ptr %p
//! %b = add i32 %y, %x                 %sum = add i32 %a, %a
//! %c = load i32, ptr %p
//! %sum = add i32 %b, %c
//! ```
//!
//! Sound because the value that stays dominates the one that goes and has equal operands, and nothing in between writes
//! what it read. It keeps only the flags and metadata that both had. Costs one hash lookup for each instruction, and about
//! one clobber query for each load.

mod assembly;
mod equalities;
mod invariant_groups;
mod leaders;
mod loads;
mod masked;
mod strings;
mod written;

use memopt_cfg::Block;
use memopt_ir::{Op, Value};
use smallvec::SmallVec;

use self::equalities::Equalities;
use self::invariant_groups::InvariantGroups;
pub(crate) use self::leaders::{Expression, Leaders};
use self::loads::AvailableLoads;
use self::masked::MaskedAccesses;
use crate::analysis::conditions;
use crate::body::Body;
use crate::facts::Known;
use crate::facts::effects;
use crate::legality::{calls, merge, operands};
use crate::rewrite::dead::DeadWorklist;
use crate::rewrite::simplify::{simplify, uniform_input};

/// How far a chain of values that branches found equal is followed from one operand. Without a bound, a long
/// chain would take quadratic time.
const MOST_EQUALITIES: usize = 8;

pub(crate) fn early_cse(body: &mut Body<'_>) {
    sweep(body, false);
}

/// A thorough sweep also folds branches, and takes loads from wider ones.
pub(super) fn sweep(body: &mut Body<'_>, is_thorough: bool) {
    // About every other value is an expression, and every fourth an access.
    let mut numberer = Numberer {
        is_thorough,
        equalities: Equalities::new(body),
        leaders: Leaders::with_capacity(body.value_count() / 2),
        loads: AvailableLoads::with_capacity(body.value_count() / 4),
        masked: MaskedAccesses::default(),
        groups: InvariantGroups::default(),
        worklist: DeadWorklist::default(),
        cyclic_phis: Vec::new(),
        body,
    };
    for index in 0..numberer.body.dominators().preorder().len() {
        numberer.visit_block(numberer.body.dominators().preorder()[index]);
    }
    numberer.revisit_cyclic_phis();
    if is_thorough {
        fold_decided_branches(numberer.body);
    }
    numberer.worklist.sweep(numberer.body);
}

struct Numberer<'a, 'm> {
    body: &'a mut Body<'m>,
    is_thorough: bool,
    equalities: Equalities,
    leaders: Leaders,
    loads: AvailableLoads,
    masked: MaskedAccesses,
    groups: InvariantGroups,
    worklist: DeadWorklist,
    /// The phis that were visited before some of their inputs may have been.
    cyclic_phis: Vec<Value>,
}

impl Numberer<'_, '_> {
    fn visit_block(&mut self, block: Block) {
        self.equalities.enter(self.body, block);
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

    /// The value that replaces an instruction, if there is one.
    #[inline]
    fn visit(&mut self, inst: Value, block: Block) -> Option<Value> {
        let op = self.body.op(inst);
        if op != Op::Phi && self.body.operands(inst).iter().any(|&operand| self.equalities.has_any(operand)) {
            self.apply_equalities(inst, block);
        }
        let body = &mut *self.body;
        match op {
            Op::Phi => self.visit_phi(inst, block),
            Op::Load if effects::is_unordered_access(body, inst) => self.visit_load(inst),
            Op::Store if effects::is_plain_access(body, inst) => {
                self.groups.record(body, inst, body.operand(inst, 0));
                if self.loads.visit_store(body, inst) {
                    self.worklist.erase(body, inst);
                }
                None
            }
            Op::Load | Op::Store => {
                self.loads.visit_special(body, inst);
                None
            }
            Op::Call => self.visit_call(inst, block),
            _ if op.is_arithmetic() => self.visit_arithmetic(inst, block),
            _ => None,
        }
    }

    #[inline]
    fn visit_load(&mut self, load: Value) -> Option<Value> {
        let body = &mut *self.body;
        let value = self
            .groups
            .visit_load(body, load)
            .or_else(|| self.masked.visit_unmasked_load(body, load))
            .or_else(|| self.loads.visit_load(body, load, self.is_thorough));
        self.groups.record(body, load, value.unwrap_or(load));
        value
    }

    #[inline]
    fn visit_call(&mut self, call: Value, block: Block) -> Option<Value> {
        let body = &mut *self.body;
        let known = body.known(call);
        if matches!(known, Known::Memcpy | Known::Memmove | Known::Memset) {
            self.loads.visit_intrinsic(body, call);
        }
        match known {
            Known::Assume => self.equalities.assume(body, body.operand(call, 0), true, block),
            Known::Memset | Known::AllocateZeroed if self.is_thorough => self.loads.visit_memset(body, call),
            Known::MaskedStore if body.has_access(call) => self.masked.record(body, call),
            _ if !calls::is_function_of_inputs(body.program, body, call) => {}
            Known::MaskedLoad if body.has_access(call) => return self.masked.visit_load(body, &mut self.loads, call),
            _ => return strings::known_length(body, call).or_else(|| self.find_leader(call, block)),
        }
        None
    }

    #[inline]
    fn visit_phi(&mut self, phi: Value, block: Block) -> Option<Value> {
        let body = &mut *self.body;
        if body.loops().in_cycle(block) {
            self.cyclic_phis.push(phi);
        }
        match uniform_input(body, body.dominators(), phi) {
            Some(input) if body.permit("phis of one value", phi) => Some(input),
            _ => self.find_leader(phi, block),
        }
    }

    #[inline]
    fn visit_arithmetic(&mut self, inst: Value, block: Block) -> Option<Value> {
        match simplify(self.body, inst).or_else(|| self.decided_comparison(inst, block)) {
            Some(simpler) if self.body.permit("instructions simplified", inst) => Some(simpler),
            _ => self.find_leader(inst, block),
        }
    }

    /// Replaces operands by what branches and assumptions say that they equal here.
    #[inline(never)]
    fn apply_equalities(&mut self, inst: Value, block: Block) {
        let body = &mut *self.body;
        for index in 0..body.operands(inst).len() {
            let mut steps = 0..MOST_EQUALITIES;
            while let Some(equal) = self.equalities.equal(body, body.operand(inst, index), block)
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
        // The other comparison would use the same values.
        if !matches!(body.op(inst), Op::ICmp | Op::FCmp) || body.only_user(body.operand(inst, 0)).is_some() {
            return None;
        }
        let outcome = |expression| {
            let tested = self.leaders.find(body, &expression)?;
            body.as_unsigned(self.equalities.equal(body, tested, block)?)
        };
        let same = Expression::of(body, inst);
        let truth = match outcome(same) {
            Some(bit) => bit == 1,
            None => outcome(same.inverted(body))? == 0,
        };
        Some(body.bool(truth))
    }

    /// An instruction that dominates this one and computes the same. Otherwise this one becomes the leader.
    #[inline]
    fn find_leader(&mut self, inst: Value, block: Block) -> Option<Value> {
        let body = &mut *self.body;
        let slot = self.leaders.slot(body, inst);
        let leader = std::mem::replace(slot, inst);
        // A leader whose flags alias analysis has relied on cannot lose them cheaply.
        let is_equal = leader != inst
            && body.dominators().dominates(body.block_of(leader), block)
            && Expression::of(body, inst).equals(body, &Expression::of(body, leader))
            && (body.flags(inst).has(body.flags(leader)) || !body.alias().trusts_flags(leader))
            && reads_the_same(body, leader, inst)
            && body.permit("repeated computations removed", inst);
        if !is_equal {
            return None;
        }
        *slot = leader;
        merge::stand_in(body, leader, inst);
        Some(leader)
    }

    /// A phi's inputs from back edges may have been replaced since it was visited.
    fn revisit_cyclic_phis(&mut self) {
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
    }
}

fn fold_decided_branches(body: &mut Body<'_>) {
    let mut jumps = Vec::new();
    for index in 0..body.dominators().rpo().len() {
        let block = body.dominators().rpo()[index];
        let branch = body.terminator(block);
        if let Some(&test) = body.operands(branch).first()
            && let Some(target) = conditions::taken_target(body, block, test)
            && body.permit("branches decided", branch)
        {
            jumps.push((block, target));
        }
    }
    body.fold_branches(&jumps);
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
