//! Global value numbering: rounds of numbering and partial redundancy elimination, until one changes nothing.
//!
//! Each step starts from fresh alias facts, so no answer outlives a change that could refute it.

mod optimistic;
mod scalar_pre;
mod twins;

use super::load_pre::{self, History, Scope};
use super::numbering;
use crate::body::Body;

const MOST_ROUNDS: usize = 16;

/// Merges values that are computed twice, webs of phis included.
pub(super) fn merge_equal_values(body: &mut Body<'_>) {
    numbering::sweep(body, false);
    let before = body.edit_count();
    optimistic::run(body);
    // A phi may now stand for one that was less often poison, until its inputs are folded as was assumed.
    if body.edit_count() != before {
        numbering::sweep(body, false);
    }
}

pub(super) fn run(body: &mut Body<'_>) {
    rounds(body, |body| {
        let before = body.edit_count();
        number(body);
        load_pre::run(body, Scope::Everywhere);
        body.edit_count() != before
    });
}

/// Like [`run`], but a later round tries only what the one before may have made possible, and none is spent on
/// confirming that nothing is left.
pub(super) fn run_quickly(body: &mut Body<'_>) {
    let (mut history, mut is_new_ground) = (History::default(), true);
    rounds(body, |body| {
        let blocks = body.dominators.rpo().len();
        let mut has_merged = false;
        if is_new_ground {
            has_merged = number(body);
        } else {
            numbering::sweep(body, true);
            body.commit_flow();
        }
        is_new_ground = has_merged || body.dominators.rpo().len() < blocks;
        let before = body.edit_count();
        load_pre::run(body, Scope::Since(&mut history));
        if has_merged {
            history = History::default();
        }
        is_new_ground || body.edit_count() != before
    });
}

/// Repeats a round until it returns false.
fn rounds(body: &mut Body<'_>, mut round: impl FnMut(&mut Body<'_>) -> bool) {
    for _ in 0..MOST_ROUNDS {
        body.journal.count("rounds", 1);
        if !round(body) {
            return;
        }
    }
    body.journal.count("functions that reached the bound on rounds", 1);
}

/// Merges equal values. Returns whether optimistic numbering found any, which may sharpen any alias answer.
fn number(body: &mut Body<'_>) -> bool {
    numbering::sweep(body, true);
    body.commit_flow();
    if body.dominators.rpo().len() == 1 {
        return false;
    }
    twins::run(body);
    let before = body.edit_count();
    optimistic::run(body);
    let has_merged = body.edit_count() != before;
    scalar_pre::run(body);
    has_merged
}
