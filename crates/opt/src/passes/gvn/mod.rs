//! Global value numbering: rounds of numbering and partial redundancy elimination, until one changes nothing.
//!
//! Each step starts from fresh alias facts, so no answer outlives a change that could refute it.

mod optimistic;
mod scalar_pre;
mod twins;

use super::{load_pre, numbering};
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
    for _ in 0..MOST_ROUNDS {
        let before = body.edit_count();
        body.journal.count("rounds", 1);
        numbering::sweep(body, true);
        body.commit_flow();
        if body.dominators.rpo().len() > 1 {
            twins::run(body);
            optimistic::run(body);
            scalar_pre::run(body);
        }
        load_pre::run(body, load_pre::Scope::Everywhere);
        if body.edit_count() == before {
            return;
        }
    }
    body.journal.count("functions that reached the bound on rounds", 1);
}
