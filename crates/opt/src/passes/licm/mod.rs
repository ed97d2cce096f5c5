//! Loop-invariant code motion. Each access gets its own answer, so one pointer that may alias blocks only what it can
//! touch.

mod cells;
mod delay;
mod hoist;
mod mixed;
mod sink;
mod versions;
mod write_back;

pub(crate) use self::versions::run as add_versions;
use self::write_back::Promoted;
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
        let promoted = delay::run(body);
        tidy(body, promoted);
    });
}

fn tidy(body: &mut Body<'_>, promoted: Promoted) {
    if promoted.is_numbering_due {
        gvn::merge_equal_values(body);
    }
}
