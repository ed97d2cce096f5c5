//! Partial redundancy elimination for arithmetic: replaces it after a join by a phi, when all paths into the join, or all
//! but one, have computed it.
//!
//! ```text
//! left:  %a = mul i32 %x, %y          left:  %a = mul i32 %x, %y
//! right:                        =>    right: %v.pre = mul i32 %x, %y
//! join:  %v = mul i32 %x, %y          join:  %v = phi i32 [ %a, %left ], [ %v.pre, %right ]
//! ```
//!
//! No path computes it more often than before. The copy is sound because it cannot trap, or the original was sure to
//! follow. Costs a look at a few users of one operand, for each edge.

use memopt_cfg::{Block, Graph};
use memopt_ir::{NameSuffix, Op, Position, Value};
use smallvec::SmallVec;

use crate::body::Body;
use crate::cost::profit;
use crate::legality::{merge, speculation};
use crate::passes::numbering::Expression;
use crate::rewrite::dead::DeadWorklist;

/// Wider joins need too many moves to gain anything.
const MOST_PREDECESSORS: usize = 4;
/// How many of an operand's latest users may compute the same. One further off would hold a register for long.
const NEARBY_USERS: usize = 32;

type Operands = SmallVec<[Value; 3]>;

pub(super) fn run(body: &mut Body<'_>) {
    let mut worklist = DeadWorklist::default();
    for index in 0..body.dominators().rpo().len() {
        let block = body.dominators().rpo()[index];
        let sources = body.predecessors(block);
        let is_forward = |&source: &Block| (body.dominators().rpo_index(source) as usize) < index;
        if !(2..=MOST_PREDECESSORS).contains(&sources.len()) || !sources.iter().all(is_forward) {
            continue;
        }
        let mut next = body.first(block);
        while let Some(inst) = next {
            next = body.next(inst);
            let Some(plan) = Plan::new(body, inst) else { continue };
            match plan.check(body) {
                Ok(()) if body.permit("computations replaced by phis", inst) => {
                    let phi = plan.apply(body);
                    worklist.replace(body, inst, phi);
                }
                Ok(()) => {}
                Err(refusal) => body.journal.count(refusal.statistic(), 1),
            }
        }
    }
    worklist.sweep(body);
}

/// The operands, phi-translated into a predecessor.
fn operands_on_edge(body: &Body<'_>, inst: Value, from: Block) -> Option<Operands> {
    let translate = |&operand: &Value| match body.op(operand) {
        op if !op.is_instruction() || body.block_of(operand) != body.block_of(inst) => Some(operand),
        Op::Phi => body.incoming(operand, from),
        _ => None,
    };
    body.operands(inst).iter().map(translate).collect()
}

/// An instruction that computes the same from these operands, and whose result is available at the end of `from`.
fn available_equal(body: &Body<'_>, inst: Value, operands: &[Value], from: Block) -> Option<Value> {
    let expression = Expression::with_operands(body, inst, operands);
    let variable = operands.iter().copied().find(|&operand| !body.op(operand).is_constant())?;
    body.users(variable).take(NEARBY_USERS).find(|&user| {
        user != inst
            && expression.equals(body, &Expression::of(body, user))
            && body.dominators().dominates(body.block_of(user), from)
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Refusal {
    MayTrap,
    NoRegister,
}

impl Refusal {
    fn statistic(self) -> &'static str {
        match self {
            Self::MayTrap => "computations kept: a copy may trap",
            Self::NoRegister => "computations kept: no register for a phi",
        }
    }
}

/// The predecessor that has not computed the value.
struct Missing {
    from: Block,
    operands: Operands,
}

struct Plan {
    inst: Value,
    inputs: SmallVec<[(Value, Block); MOST_PREDECESSORS]>,
    missing: Option<Missing>,
}

impl Plan {
    /// None unless the instruction is redundant on all edges into its block, or on all but one plain jump.
    #[inline]
    fn new(body: &Body<'_>, inst: Value) -> Option<Self> {
        if !body.op(inst).is_binary() {
            return None;
        }
        let mut plan = Self { inst, inputs: SmallVec::new(), missing: None };
        for &from in body.predecessors(body.block_of(inst)) {
            let operands = operands_on_edge(body, inst, from)?;
            match available_equal(body, inst, &operands, from) {
                Some(equal) => plan.inputs.push((equal, from)),
                None if plan.missing.is_none() && body.is_plain_jump(from) => {
                    plan.missing = Some(Missing { from, operands });
                }
                None => return None,
            }
        }
        Some(plan)
    }

    fn check(&self, body: &Body<'_>) -> Result<(), Refusal> {
        let inst = self.inst;
        let is_anticipated = || body.must_reach(body.block_of(inst), inst);
        if self.missing.is_some() && !speculation::cannot_trap(body, inst) && !is_anticipated() {
            return Err(Refusal::MayTrap);
        }
        if !profit::pays_to_merge(body, inst) {
            return Err(Refusal::NoRegister);
        }
        Ok(())
    }

    /// Returns the phi.
    fn apply(mut self, body: &mut Body<'_>) -> Value {
        let inst = self.inst;
        for &(equal, _) in &self.inputs {
            merge::stand_in(body, equal, inst);
        }
        if let Some(Missing { from, operands }) = self.missing {
            let copy = body.insert_copy(Position::Before(body.terminator(from)), inst);
            for (index, operand) in operands.into_iter().enumerate() {
                body.set_operand(copy, index, operand);
            }
            body.name_after(copy, inst, NameSuffix::Pre);
            self.inputs.push((copy, from));
        }
        let block = body.block_of(inst);
        let ty = body.ty(inst);
        body.insert_phi(block, ty, &self.inputs)
    }
}
