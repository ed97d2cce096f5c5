//! Global value numbering: rounds of these steps, until one changes nothing. Each step's file has an example.
//!
//! 1. [`numbering`] merges a value with an equal one that dominates it.
//! 2. [`equal_inputs`] merges the inputs of a phi that compute the same.
//! 3. [`optimistic`] finds the phis of a loop that are constant or equal to each other.
//! 4. [`scalar_pre`] and [`load_pre`] replace a computation or a load after a join by a phi.
//!
//! Each step starts from fresh alias facts, so no answer outlives a change that could refute it.

mod equal_inputs;
mod optimistic;
mod scalar_pre;
mod seeds;

use super::load_pre::{self, Scope};
use super::numbering;
use crate::body::Body;
use crate::rewrite::preheaders::add_preheaders;

/// Real functions settle in a few rounds. The bound is for code in which each round uncovers only one more link of a chain.
const MOST_ROUNDS: usize = 16;

/// Merges values that are computed twice, webs of phis included.
pub(super) fn merge_equal_values(body: &mut Body<'_>) {
    body.step_with(numbering::sweep, false);
    let before = body.edit_count();
    body.step(optimistic::run);
    if body.edit_count() != before {
        body.step_with(numbering::sweep, false);
    }
}

pub(crate) fn run(body: &mut Body<'_>) {
    rounds(body, |body| {
        let before = body.edit_count();
        number(body);
        body.step_with(load_pre::run, Scope::Everywhere);
        body.edit_count() != before
    });
}

/// Like [`run`], but a later round tries only what the one before may have made possible, and none is spent on
/// confirming that nothing is left.
pub(crate) fn run_quickly(body: &mut Body<'_>) {
    // They are needed later, and cost less before the analyses are made.
    add_preheaders(body);
    rounds(body, number);
    let mut changed = body.step_with(load_pre::run, Scope::Everywhere);
    rounds(body, |body| {
        changed = body.step_with(load_pre::run, Scope::AddressedBy(std::mem::take(&mut changed)));
        !changed.is_empty()
    });
}

/// Repeats a round until it returns false.
fn rounds(body: &mut Body<'_>, mut round: impl FnMut(&mut Body<'_>) -> bool) {
    for _ in 0..MOST_ROUNDS {
        body.journal.count("rounds", 1);
        if !round(body) || body.budget.is_spent() {
            return;
        }
    }
    body.journal.count("functions that reached the bound on rounds", 1);
}

/// Merges equal values. Returns whether blocks or phis of loops went, which may sharpen any alias answer.
fn number(body: &mut Body<'_>) -> bool {
    let blocks = body.dominators().rpo().len();
    body.step_with(numbering::sweep, true);
    let has_folded = body.dominators().rpo().len() < blocks;
    if body.dominators().rpo().len() == 1 {
        return has_folded;
    }
    equal_inputs::run(body);
    let before = body.edit_count();
    body.step(optimistic::run);
    let has_merged = body.edit_count() != before;
    scalar_pre::run(body);
    has_merged || has_folded
}
