//! Loop-invariant code motion. Each access gets its own answer, so one pointer that may alias blocks only what it can
//! touch.

mod cells;
mod delay;
mod hoist;
mod mixed;
mod sink;
mod versions;
mod write_back;

use memopt_cfg::{Block, Graph, Loop};
use smallvec::SmallVec;

pub(crate) use self::versions::run as add_versions;
use super::load_pre::{self, Scope};
use crate::body::Body;

pub(crate) fn run(body: &mut Body<'_>) {
    if body.loops.is_empty() {
        return;
    }
    add_preheaders(body);
    body.commit();
    sink::run(body);
    hoist::run(body);
    mixed::run(body);
    load_pre::run(body, Scope::Invariant);
    delay::run(body);
}

/// Where code that leaves a loop lands. None if there is no preheader, or if the loop's metadata forbids that.
fn preheader(body: &Body<'_>, l: Loop) -> Option<Block> {
    let header = body.loops.header(l);
    body.dominators.idom(header).filter(|&above| body.is_plain_jump(above) && !body.forbids_licm_at(header))
}

pub(super) fn add_preheaders(body: &mut Body<'_>) {
    for l in body.loops.iter() {
        let header = body.loops.header(l);
        if preheader(body, l).is_some() || body.forbids_licm_at(header) {
            continue;
        }
        let is_outside = |source: &Block| !body.loops.contains(l, *source);
        let sources: SmallVec<[Block; 4]> = body.predecessors(header).iter().copied().filter(is_outside).collect();
        if sources.iter().all(|&source| body.can_split_edge(source, header))
            && body.permit("preheaders added", body.terminator(header))
        {
            body.split_predecessors(header, &sources);
        }
    }
}
