//! Moves a load or a computation that every arm of a branch starts with above the branch.
//!
//! ```text
//! br i1 %c, label %left, label %right         %a = load i32, ptr %p
//! left:  %a = load i32, ptr %p          =>    br i1 %c, label %left, label %right
//! right: %b = load i32, ptr %p                ; %b is %a
//! ```
//!
//! Sound because each path was sure to run it, on the same operands and the same memory. Inner branches come first, so one
//! sweep hoists an instruction through a nest of them. Costs one hash lookup for each instruction at the start of an arm,
//! and one clobber query for each load that all arms have.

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

/// About how many instructions the arms of a branch have in common, at most. Tables keep room for that many.
const USUAL_GROUPS: usize = 16;

pub(crate) fn run(body: &mut Body<'_>) {
    let mut hoister = Hoister::default();
    for index in (0..body.dominators().rpo().len()).rev() {
        let fork = body.dominators().rpo()[index];
        if let Some(arms) = arms_of(body, fork).filter(|arms| may_have_equals(body, arms[0], arms[1])) {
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
    let is_own = |&arm: &Block| body.predecessors(arm).iter().all(|&source| source == fork);
    // With two targets, both must be arms.
    if targets.len() == 2 && !targets.iter().all(is_own) {
        return None;
    }
    let mut arms = SmallVec::<[Block; 4]>::from_slice(targets);
    arms.retain(|arm| is_possible(arm));
    arms.sort_unstable();
    arms.dedup();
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

/// Whether two arms may compute the same. The first instruction that they share has all its operands from above.
#[inline]
fn may_have_equals(body: &Body<'_>, a: Block, b: Block) -> bool {
    // One bit for each such instruction, which does not depend on the order of its operands.
    let fingerprint = |arm: Block| {
        let mut bits = 0u64;
        for inst in body.insts(arm).filter(|&inst| body.op(inst) <= Op::Load || body.op(inst) == Op::Call) {
            let operands = body.operands(inst);
            if operands.iter().all(|&operand| body.block_of(operand) != arm) {
                bits |= 1 << (operands.iter().fold(body.op(inst) as usize, |sum, operand| sum + operand.index()) % 64);
            }
        }
        bits
    };
    let first = fingerprint(a);
    first != 0 && first & fingerprint(b) != 0
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Stays,
    /// It moves only if a user does.
    Follows,
    Hoisted,
}

/// Instructions that compute the same: one from each arm, as far as they have been found.
struct Group {
    members: SmallVec<[Value; 2]>,
    state: State,
}

/// Why instructions that every arm has stay there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Refusal {
    /// An arm may write the location before it loads it.
    Clobbered,
    NoRegister,
}

impl Refusal {
    fn statistic(self) -> &'static str {
        match self {
            Self::Clobbered => "instructions kept: written earlier in an arm",
            Self::NoRegister => "instructions kept: no register",
        }
    }
}

#[derive(Default)]
struct Hoister {
    /// In the order of the first arm, so operands come first.
    groups: Vec<Group>,
    by_digest: FxHashMap<u64, usize>,
    by_member: FxHashMap<Value, usize>,
}

impl Hoister {
    fn hoist_from(&mut self, body: &mut Body<'_>, fork: Block, arms: &[Block]) {
        recycle(&mut self.by_digest, USUAL_GROUPS);
        recycle(&mut self.by_member, USUAL_GROUPS);
        self.groups.clear();
        if !(0..arms.len()).all(|index| self.match_arm(body, arms[index], index)) {
            return;
        }
        let mut registers_held = 0;
        for group in 0..self.groups.len() {
            let members = &self.groups[group].members;
            let first = members[0];
            if members.len() < arms.len() || body.operands(first).iter().any(|operand| self.stays(operand)) {
                continue;
            }
            if folds_into_user(body, first) {
                self.groups[group].state = State::Follows;
                continue;
            }
            match check(body, members, fork, &mut registers_held) {
                Ok(()) if body.permit("instructions hoisted above a branch", first) => {
                    for moving in self.with_followers(body, group) {
                        hoist(body, &self.groups[moving].members, fork);
                    }
                }
                Ok(()) => {}
                Err(refusal) => body.journal.count(refusal.statistic(), 1),
            }
        }
    }

    fn stays(&self, operand: &Value) -> bool {
        self.by_member.get(operand).is_some_and(|&group| self.groups[group].state == State::Stays)
    }

    /// Adds the arm's instructions to the groups that every arm before it is in. Returns whether it added any.
    fn match_arm(&mut self, body: &Body<'_>, arm: Block, index: usize) -> bool {
        let mut has_joined = false;
        for inst in opening(body, arm) {
            let Some(operands) = self.operands_in_first_arm(body, inst) else { continue };
            let expression = Expression::with_operands(body, inst, &operands);
            let digest = expression.digest(body);
            if index == 0 && !self.by_digest.contains_key(&digest) {
                self.by_digest.insert(digest, self.groups.len());
                self.groups.push(Group { members: SmallVec::new(), state: State::Stays });
            }
            let Some(&group) = self.by_digest.get(&digest) else { continue };
            let members = &mut self.groups[group].members;
            if members.len() == index
                && members.first().is_none_or(|&first| expression.equals(body, &Expression::of(body, first)))
            {
                members.push(inst);
                self.by_member.insert(inst, group);
                has_joined = true;
            }
        }
        has_joined
    }

    /// The operands, with those that its own arm computes replaced by their equals. None if one has no group.
    fn operands_in_first_arm(&self, body: &Body<'_>, inst: Value) -> Option<SmallVec<[Value; 4]>> {
        let equal = |&operand: &Value| {
            if body.op(operand).is_instruction() && body.block_of(operand) == body.block_of(inst) {
                self.by_member.get(&operand).map(|&group| self.groups[group].members[0])
            } else {
                Some(operand)
            }
        };
        body.operands(inst).iter().map(equal).collect()
    }

    /// The group, after those that must move with it.
    fn with_followers(&mut self, body: &Body<'_>, group: usize) -> SmallVec<[usize; 4]> {
        self.groups[group].state = State::Hoisted;
        let mut moving = SmallVec::<[usize; 4]>::from_slice(&[group]);
        let mut next = 0;
        while let Some(&user) = moving.get(next) {
            next += 1;
            for operand in body.operands(self.groups[user].members[0]) {
                if let Some(&follower) = self.by_member.get(operand)
                    && self.groups[follower].state == State::Follows
                {
                    self.groups[follower].state = State::Hoisted;
                    moving.push(follower);
                }
            }
        }
        moving.sort_unstable();
        moving
    }
}

fn check(body: &mut Body<'_>, members: &[Value], fork: Block, registers_held: &mut i32) -> Result<(), Refusal> {
    if body.op(members[0]) == Op::Load {
        for &load in members {
            let location = body.location(load);
            if body.clobber_within(body.block_of(load), body.state_before(load), location).is_some() {
                return Err(Refusal::Clobbered);
            }
        }
    }
    if !placement::pays_to_lift(body, members, fork, registers_held) {
        return Err(Refusal::NoRegister);
    }
    Ok(())
}

fn hoist(body: &mut Body<'_>, members: &[Value], fork: Block) {
    let (&kept, others) = members.split_first().expect("every arm is in the group");
    body.move_to(kept, Position::Before(body.terminator(fork)));
    for &other in others {
        merge::unite(body, kept, other);
        body.replace_and_erase(other, kept);
    }
    if body.op(kept) == Op::Load {
        merge::cross_declarations(body, kept);
    }
}

/// Whether it costs nothing beside its user, and a register anywhere else.
fn folds_into_user(body: &Body<'_>, inst: Value) -> bool {
    matches!(body.op(inst), Op::Gep | Op::ICmp | Op::FCmp | Op::ExtractValue)
        || matches!(body.op(inst), Op::Trunc | Op::ZExt | Op::SExt | Op::PtrToInt | Op::IntToPtr | Op::BitCast)
}
