//! Removes trivial phis: those whose inputs, apart from the phi itself, are all one value.
//!
//! ```text
//! loop:                                                loop:
//!   %p = phi i16 [ %x, %entry ], [ %p, %loop ]    =>     %w = sext i16 %x to i32
//!   %w = sext i16 %p to i32
//! ```
//!
//! Sound because the first entry into the block must bring that value, so it dominates the phi, and no later entry
//! changes it. That needs every block to be reachable. Costs one look at each phi, and another when an input goes.

use std::collections::VecDeque;

use memopt_ir::{Function, Op, Value};
use rustc_hash::FxHashSet;

use crate::body::Body;

/// The one value that a trivial phi has.
#[inline]
fn only_input(f: &Function<'_>, phi: Value) -> Option<Value> {
    let mut inputs = f.operands(phi).iter().copied().filter(|&input| input != phi);
    let first = inputs.next()?;
    inputs.all(|other| other == first).then_some(first)
}

/// Removes those of these phis that are trivial, and the phis that this makes trivial.
pub(crate) fn remove_trivial(body: &mut Body<'_>, phis: impl IntoIterator<Item = Value>) {
    let is_trivial = |&phi: &Value| body.op(phi) == Op::Phi && only_input(body, phi).is_some();
    let mut pending: VecDeque<Value> = phis.into_iter().filter(is_trivial).collect();
    let mut is_pending: FxHashSet<Value> = pending.iter().copied().collect();
    while let Some(phi) = pending.pop_front() {
        is_pending.remove(&phi);
        let Some(input) = only_input(body, phi) else { continue };
        if body.permit("phis of one value", phi) {
            let other_phis = body.users(phi).filter(|&user| user != phi && body.op(user) == Op::Phi);
            pending.extend(other_phis.filter(|&user| is_pending.insert(user)));
            body.replace_and_erase(phi, input);
        }
    }
}

/// Removes the phis that edits have left trivial, as folding a branch or merging two values may. The pass runner calls
/// it after each pass, so a pass need remove only those that would hinder its own next step.
pub(crate) fn remove_left_trivial(body: &mut Body<'_>) {
    body.remove_unreachable_blocks();
    let mut trivial = Vec::new();
    for block in body.blocks() {
        for phi in body.phis(block) {
            if body.is_edited(phi) && only_input(body, phi).is_some() {
                trivial.push(phi);
            }
        }
    }
    remove_trivial(body, trivial);
}
