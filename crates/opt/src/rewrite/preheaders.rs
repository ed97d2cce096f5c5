//! Gives each loop a preheader: one block that enters it and does nothing else.
//!
//! ```text
//! br i1 %c, label %loop, label %done    =>    br i1 %c, label %preheader, label %done
//!                                             preheader: br label %loop
//! ```
//!
//! No instruction moves. All edges are found before any is split, so the loops are computed once.

use memopt_cfg::{Block, Graph, Loop};
use smallvec::SmallVec;

use crate::body::Body;

/// Where code that leaves a loop lands. None if there is no preheader, or if the loop's metadata forbids that.
pub(crate) fn preheader(body: &Body<'_>, l: Loop) -> Option<Block> {
    let header = body.loops().header(l);
    body.dominators().idom(header).filter(|&above| body.is_plain_jump(above) && !body.forbids_licm_at(header))
}

pub(crate) fn add_preheaders(body: &mut Body<'_>) {
    let mut entries = Vec::new();
    for l in body.loops().iter() {
        let header = body.loops().header(l);
        if preheader(body, l).is_some() || body.forbids_licm_at(header) {
            continue;
        }
        let is_outside = |source: &Block| !body.loops().contains(l, *source);
        let sources: SmallVec<[Block; 4]> = body.predecessors(header).iter().copied().filter(is_outside).collect();
        if sources.iter().all(|&source| body.can_split_edge(source, header)) {
            entries.push((header, sources));
        }
    }
    for (header, sources) in entries {
        if body.permit("preheaders added", body.terminator(header)) {
            body.split_predecessors(header, &sources);
        }
    }
}
