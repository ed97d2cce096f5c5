//! The phis in loop headers that [`optimistic`](super::optimistic) numbering starts from: those that might keep their
//! first value, or start and step like another. Nearly all others can be seen to change, from a few values around them.
//!
//! A phi that is left out is still numbered if it is computed from a seed.

use std::hash::BuildHasher;

use memopt_cfg::{Block, Loop};
use memopt_ir::{Op, Value};
use rustc_hash::FxBuildHasher;
use smallvec::{SmallVec, smallvec};

use crate::body::Body;

/// A phi is simply taken to be a seed once this many values around it have been looked at.
const MOST_VISITS: usize = 32;

pub(super) struct Seed {
    pub phi: Value,
    /// The outermost loop around it.
    pub nest: Loop,
}

/// Those of one nest are together.
pub(super) fn find(body: &Body<'_>) -> Vec<Seed> {
    let mut seeds = Vec::new();
    for l in body.loops().iter() {
        let phis = body.phis(body.loops().header(l));
        let mut phis: SmallVec<[HeaderPhi; 8]> = phis.filter_map(|phi| HeaderPhi::new(body, l, phi)).collect();
        phis.sort_unstable_by_key(|phi| phi.first);
        for peers in phis.chunk_by_mut(|a, b| a.first == b.first).filter(|peers| peers.len() > 1) {
            peers.iter_mut().for_each(|phi| phi.step = digest_of_step(body, l, phi.next));
            peers.sort_unstable_by_key(|phi| phi.step);
        }
        for alike in phis.chunk_by(|a, b| (a.first, a.step) == (b.first, b.step)) {
            if alike.len() > 1 || alike[0].may_stay(body) {
                let nest = body.loops().ancestor_at_depth(l, 1);
                seeds.extend(alike.iter().map(|&HeaderPhi { phi, .. }| Seed { phi, nest }));
            }
        }
    }
    seeds
}

struct HeaderPhi {
    phi: Value,
    l: Loop,
    /// Its value when the loop is entered, and on the back edge.
    first: Value,
    next: Value,
    /// A hash of how `next` is computed, if another phi has the same first value. Equal phis agree in it.
    step: u64,
}

impl HeaderPhi {
    fn new(body: &Body<'_>, l: Loop, phi: Value) -> Option<Self> {
        let input = |is_back_edge| {
            let is_wanted = |&from: &Block| body.loops().contains(l, from) == is_back_edge;
            body.incoming_blocks(phi).iter().position(is_wanted).map(|index| body.operand(phi, index))
        };
        Some(Self { phi, l, first: input(false)?, next: input(true)?, step: 0 })
    }

    fn may_stay(&self, body: &Body<'_>) -> bool {
        let may_be_first = self.next == self.first
            || matches!(body.op(self.next), Op::Phi | Op::Select)
            || self.may_fold_to_first(body, self.next);
        may_be_first && (self.may_come_back(body) || self.may_decide_branch(body))
    }

    /// Whether what is computed from the first value may fold.
    fn starts_constant(&self, body: &Body<'_>) -> bool {
        body.op(self.first).is_constant() && body.op(self.first) != Op::Undef
    }

    fn may_fold_to_first(&self, body: &Body<'_>, value: Value) -> bool {
        let is_counted = matches!(body.op(value), Op::Add | Op::Sub | Op::Gep)
            && matches!(*body.operands(value), [_, step] if body.op(step) == Op::Int);
        self.starts_constant(body) && body.op(value).is_arithmetic() && !is_counted
    }

    /// Whether every path round the loop may bring the first value back.
    fn may_come_back(&self, body: &Body<'_>) -> bool {
        let mut merges: SmallVec<[Value; MOST_VISITS]> = smallvec![self.phi];
        let mut next = 0;
        while let Some(&merge) = merges.get(next) {
            next += 1;
            let inputs = &body.operands(merge)[usize::from(body.op(merge) == Op::Select)..];
            for &input in inputs.iter().filter(|&&input| input != self.first && input != self.phi) {
                if !matches!(body.op(input), Op::Phi | Op::Select) {
                    if !self.may_fold_to_first(body, input) {
                        return false;
                    }
                } else if merges.len() < MOST_VISITS && !merges.contains(&input) {
                    merges.push(input);
                }
            }
        }
        true
    }

    /// Whether the first value may decide a branch or a `select`, and so keep another value from arriving.
    fn may_decide_branch(&self, body: &Body<'_>) -> bool {
        let starts_constant = self.starts_constant(body);
        let mut known: SmallVec<[Value; MOST_VISITS]> = smallvec![self.phi];
        let mut next = 0;
        while let Some(&value) = known.get(next) {
            next += 1;
            let is_known = |&operand: &Value| {
                operand == value
                    || operand == self.first
                    || starts_constant && body.op(operand).is_constant()
                    || is_header_phi(body, self.l, operand)
            };
            for user in body.users(value).filter(|&user| body.loops().contains(self.l, body.block_of(user))) {
                let may_fold = match body.op(user) {
                    Op::Br | Op::Switch => return true,
                    Op::Select if body.operand(user, 0) == value => return true,
                    Op::Phi | Op::Select | Op::And | Op::Or | Op::Mul if starts_constant => true,
                    op => {
                        op.is_arithmetic()
                            && (starts_constant || op == Op::ICmp)
                            && body.operands(user).iter().all(is_known)
                    }
                };
                if may_fold && !known.contains(&user) {
                    if known.len() == MOST_VISITS {
                        return true;
                    }
                    known.push(user);
                }
            }
        }
        false
    }
}

fn is_header_phi(body: &Body<'_>, l: Loop, value: Value) -> bool {
    body.op(value) == Op::Phi && body.block_of(value) == body.loops().header(l)
}

/// A hash of a value's opcode and those of its operands.
fn digest_of_step(body: &Body<'_>, l: Loop, next: Value) -> u64 {
    let outline = |value: Value| match body.op(value) {
        Op::Phi => (Op::Phi, body.block_of(value).index()),
        op if op.is_constant() || op.is_call() => (op, value.index()),
        op => (op, 0),
    };
    let operands =
        if body.op(next).is_instruction() && !is_header_phi(body, l, next) { body.operands(next) } else { &[] };
    // A sum does not depend on the order of the operands.
    let digest = |value| FxBuildHasher.hash_one(outline(value));
    operands.iter().fold(digest(next).rotate_left(1), |sum, &operand| sum.wrapping_add(digest(operand)))
}
