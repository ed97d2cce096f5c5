//! Loop-invariant code motion and scalar promotion.
//!
//! ```text
//! loop:                                %step = load %p
//!   %step = load %p                    %first = load @sum
//!   %old = load @sum                 loop:
//!   %new = add %old, %step     =>      %old = phi [%first, entry], [%new, loop]
//!   store %new, @sum                   %new = add %old, %step
//!   br loop, exit                      br loop, exit
//! exit:                              exit:
//!                                      store %new, @sum
//! ```
//!
//! Each access gets its own answer from alias analysis, so one pointer that may alias blocks only what it can touch.
//! The steps are [`sink`], [`hoist`], [`mixed`], load PRE of invariant addresses, and [`promotion`] of the stores. Each
//! says why it is sound and what it costs.

mod cells;
mod hoist;
mod mixed;
mod promotion;
mod sink;
mod versions;

use self::promotion::Promoted;
pub(crate) use self::versions::run as add_versions;
use super::gvn;
use super::load_pre::{self, Scope};
use crate::body::Body;
use crate::rewrite::preheaders::add_preheaders;

pub(crate) fn run(body: &mut Body<'_>) {
    if body.loops().is_empty() {
        return;
    }
    add_preheaders(body);
    body.step(sink::run);
    body.step(hoist::run);
    body.step(mixed::run);
    promote(body);
}

/// Keeps locations in registers round their loops: first the loads go, then the stores.
fn promote(body: &mut Body<'_>) {
    body.step_with(load_pre::run, Scope::Invariant);
    body.step(|body| {
        let promoted = promotion::run(body);
        tidy(body, promoted);
    });
}

fn tidy(body: &mut Body<'_>, promoted: Promoted) {
    if promoted.is_numbering_due {
        gvn::merge_equal_values(body);
    }
}
