//! Moves a load or a computation that every arm of a branch starts with above the branch.
//!
//! Sound because each path was sure to run it, on the same operands and the same memory. Inner branches come first, so
//! one sweep lifts an instruction through a nest of them.

use std::mem::replace;

use memopt_cfg::{Block, Graph};
use memopt_ir::{Op, Position, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::numbering::Expression;
use crate::analysis::pressure::is_real_call;
use crate::body::Body;
use crate::cost::placement;
use crate::facts::effects;
use crate::legality::{calls, merge, operands};
use crate::tables::recycle;

type Twins = SmallVec<[Value; 2]>;

pub(crate) fn run(body: &mut Body<'_>) {
    let mut hoister = Hoister::default();
    for index in (0..body.dominators().rpo().len()).rev() {
        let fork = body.dominators().rpo()[index];
        if let Some(arms) = arms_of(body, fork) {
            hoister.hoist_from(body, fork, &arms);
        }
    }
}

/// The blocks that can follow a branch, if nothing else enters them.
#[inline]
fn arms_of(body: &Body<'_>, fork: Block) -> Option<SmallVec<[Block; 4]>> {
    let targets = body.successors(fork);
    if targets.len() < 2 || !matches!(body.op(body.terminator(fork)), Op::Br | Op::Switch) {
        return None;
    }
    let is_possible = |&arm: &Block| body.first(arm).is_some_and(|first| body.op(first) != Op::Unreachable);
    let mut arms: SmallVec<[Block; 4]> = targets.iter().copied().filter(is_possible).collect();
    arms.sort_unstable();
    arms.dedup();
    let is_own = |&arm: &Block| body.predecessors(arm).iter().all(|&source| source == fork);
    (arms.len() > 1 && arms.iter().all(is_own)).then_some(arms)
}

/// The instructions that are sure to run once the block is entered, up to a call that their results would outlive.
fn opening<'a>(body: &'a Body<'_>, arm: Block) -> impl Iterator<Item = Value> + 'a {
    let is_movable = |&inst: &Value| match body.op(inst) {
        Op::Load => effects::is_plain_access(body, inst) && !operands::is_pinned(body, body.operand(inst, 0)),
        Op::Call => !body.has_access(inst) && calls::is_function_of_inputs(body.program, body, inst),
        op => op.is_arithmetic(),
    };
    let goes_on = |&inst: &Value| {
        !effects::guards_what_follows(body.program, body, inst) && !is_real_call(body.program, body, inst)
    };
    body.insts(arm).take_while(goes_on).filter(is_movable)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Stays,
    /// It moves only if a user does.
    Follows,
    Lifted,
}

#[derive(Default)]
struct Hoister {
    /// By the digest of its expression.
    groups: FxHashMap<u64, usize>,
    /// By group: one instruction from each arm, as far as they have been found.
    twins: Vec<Twins>,
    /// The group of each instruction that is in one.
    group_of: FxHashMap<Value, usize>,
    states: Vec<State>,
}

impl Hoister {
    fn hoist_from(&mut self, body: &mut Body<'_>, fork: Block, arms: &[Block]) {
        recycle(&mut self.groups, 16);
        recycle(&mut self.group_of, 16);
        self.twins.clear();
        self.states.clear();
        if !(0..arms.len()).all(|index| self.match_arm(body, arms[index], index)) {
            return;
        }
        let mut held = 0;
        for group in 0..self.twins.len() {
            let first = self.twins[group][0];
            let is_free = |operand| self.group_of.get(operand).is_none_or(|&group| self.states[group] != State::Stays);
            let is_ready = self.twins[group].len() == arms.len() && body.operands(first).iter().all(is_free);
            self.states.push(if is_ready && folds_into_user(body, first) { State::Follows } else { State::Stays });
            if is_ready
                && self.states[group] == State::Stays
                && self.sees_same_memory(body, group)
                && placement::pays_to_lift(body, &self.twins[group], fork, &mut held)
                && body.permit("instructions hoisted above a branch", first)
            {
                self.with_followers(body, group).into_iter().for_each(|group| self.lift(body, group, fork));
            }
        }
    }

    /// Adds the arm's instructions to the groups that every arm before it is in. Returns whether it added any.
    fn match_arm(&mut self, body: &Body<'_>, arm: Block, index: usize) -> bool {
        let (mut has_joined, mut operands) = (false, SmallVec::<[Value; 4]>::new());
        for inst in opening(body, arm) {
            let name = |&operand: &Value| match body.op(operand).is_instruction() && body.block_of(operand) == arm {
                true => self.group_of.get(&operand).map(|&group| self.twins[group][0]),
                false => Some(operand),
            };
            operands.clear();
            operands.extend(body.operands(inst).iter().map_while(name));
            if operands.len() < body.operands(inst).len() {
                continue;
            }
            let expression = Expression::with_operands(body, inst, &operands);
            let digest = expression.digest(body);
            if index == 0 && !self.groups.contains_key(&digest) {
                self.groups.insert(digest, self.twins.len());
                self.twins.push(Twins::new());
            }
            let Some(&group) = self.groups.get(&digest) else { continue };
            let twins = &mut self.twins[group];
            if twins.len() == index
                && twins.first().is_none_or(|&first| expression.equals(body, &Expression::of(body, first)))
            {
                twins.push(inst);
                self.group_of.insert(inst, group);
                has_joined = true;
            }
        }
        has_joined
    }

    /// The group, after those that must move with it.
    fn with_followers(&mut self, body: &Body<'_>, group: usize) -> SmallVec<[usize; 4]> {
        let (mut moving, mut next) = (SmallVec::<[usize; 4]>::from_slice(&[group]), 0);
        self.states[group] = State::Lifted;
        while let Some(&user) = moving.get(next) {
            next += 1;
            let groups = body.operands(self.twins[user][0]).iter().filter_map(|operand| self.group_of.get(operand));
            moving.extend(
                groups.filter(|&&group| replace(&mut self.states[group], State::Lifted) == State::Follows).copied(),
            );
        }
        moving.sort_unstable();
        moving
    }

    fn sees_same_memory(&mut self, body: &mut Body<'_>, group: usize) -> bool {
        let twins = &self.twins[group];
        if body.op(twins[0]) != Op::Load {
            return true;
        }
        twins.iter().all(|&load| {
            let location = body.location(load);
            body.clobber_within(body.block_of(load), body.state_before(load), location).is_none()
        })
    }

    fn lift(&mut self, body: &mut Body<'_>, group: usize, fork: Block) {
        let (&kept, others) = self.twins[group].split_first().expect("every arm is in the group");
        body.move_to(kept, Position::Before(body.terminator(fork)));
        for &other in others {
            merge::unite(body, kept, other);
            body.replace_and_erase(other, kept);
        }
        if body.op(kept) == Op::Load {
            merge::cross_declarations(body, kept);
        }
    }
}

/// Whether it costs nothing beside its user, and a register anywhere else.
fn folds_into_user(body: &Body<'_>, inst: Value) -> bool {
    matches!(body.op(inst), Op::Gep | Op::ICmp | Op::FCmp | Op::ExtractValue)
        || matches!(body.op(inst), Op::Trunc | Op::ZExt | Op::SExt | Op::PtrToInt | Op::IntToPtr | Op::BitCast)
}
