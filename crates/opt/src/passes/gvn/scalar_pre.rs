//! Replaces arithmetic after a join by a phi, when all paths into the join, or all but a rarer one, have computed it.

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
/// How many of an operand's latest users may be the twin. One further off would hold a register for long.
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
            if body.op(inst).is_binary()
                && let Some(phi) = replace(body, block, inst)
            {
                worklist.replace(body, inst, phi);
            }
        }
    }
    worklist.sweep(body);
}

fn operands_on_edge(body: &Body<'_>, inst: Value, from: Block) -> Option<Operands> {
    let translate = |&operand: &Value| match body.op(operand) {
        op if !op.is_instruction() || body.block_of(operand) != body.block_of(inst) => Some(operand),
        Op::Phi => body.incoming(operand, from),
        _ => None,
    };
    body.operands(inst).iter().map(translate).collect()
}

fn twin_above(body: &Body<'_>, inst: Value, operands: &[Value], from: Block) -> Option<Value> {
    let expression = Expression::with_operands(body, inst, operands);
    body.users(*operands.iter().find(|&&operand| !body.op(operand).is_constant())?).take(NEARBY_USERS).find(|&user| {
        user != inst
            && expression.equals(body, &Expression::of(body, user))
            && body.dominators().dominates(body.block_of(user), from)
    })
}

fn replace(body: &mut Body<'_>, block: Block, inst: Value) -> Option<Value> {
    let (mut inputs, mut missing) = (SmallVec::<[_; 4]>::new(), None);
    for &from in body.predecessors(block) {
        let operands = operands_on_edge(body, inst, from)?;
        match twin_above(body, inst, &operands, from) {
            Some(twin) => inputs.push((twin, from)),
            None if missing.is_none() && body.is_plain_jump(from) => missing = Some((from, operands)),
            None => return None,
        }
    }
    let is_safe =
        missing.is_none() || speculation::cannot_trap(body, inst) || body.must_execute().reaches(body, block, inst);
    if !is_safe || !profit::pays_to_merge(body, inst) || !body.permit("computations replaced by phis", inst) {
        return None;
    }
    inputs.iter().for_each(|&(twin, _)| merge::stand_in(body, twin, inst));
    if let Some((from, operands)) = missing {
        let copy = body.insert_copy(Position::Before(body.terminator(from)), inst);
        operands.iter().enumerate().for_each(|(index, &operand)| body.set_operand(copy, index, operand));
        body.name_after(copy, inst, NameSuffix::Pre);
        inputs.push((copy, from));
    }
    let ty = body.ty(inst);
    Some(body.insert_phi(block, ty, &inputs))
}
