//! `dse`: removes writes, and parts of writes, that nothing reads.
//!
//! ```text
//! store i32 0, ptr %p
//! memset(%q, 0, 64)            =>      memset(%q + 32, 0, 32)
//! memcpy(%q, %r, 32)                   memcpy(%q, %r, 32)
//! store i32 1, ptr %p                  store i32 1, ptr %p
//! ```
//!
//! A byte is dead if every path from the write replaces it, ends its object or leaves the function unseen before
//! anything may read it. No execution depends on a dead byte, so a dead write may still be what makes another dead.
//! Costs one [liveness](ByteLiveness) query for each [candidate](candidates).

mod calloc;
mod candidates;
mod cold;
mod events;
mod liveness;
mod loop_writes;
mod merge;
mod overwrite;
mod piece;
mod sink;
mod trim;
mod unchanged;

use memopt_ir::{Op, Value};
use rustc_hash::FxHashSet;

use self::candidates::Candidate;
use self::events::Events;
use self::liveness::{ByteLiveness, Live};
use self::sink::Sinker;
use self::trim::Trim;
use crate::analysis::alias::RootId;
use crate::body::{Body, Kept};
use crate::facts::{Known, effects};
use crate::legality::{calls, removal};
use crate::rewrite::dead::DeadWorklist;

pub(crate) fn run(body: &mut Body<'_>) {
    let writes = |inst| removal::only_writes(body.program, body, inst);
    if !body.blocks().any(|block| body.insts(block).any(writes)) {
        return;
    }
    let first_defs = defs(body);
    let suspect_objects = unchanged::remove(body, &first_defs);
    // With a store gone from between them, a load and its write-back may have met.
    if !remove_dead_writes(body).is_disjoint(&suspect_objects) {
        body.step(|body| _ = unchanged::remove(body, &defs(body)));
    }
    merge::run(body, &first_defs);
    cold::run(body, &first_defs);
    let memsets: Vec<Value> = first_defs.into_iter().filter(|&def| body.known(def) == Known::Memset).collect();
    calloc::run(body, &memsets);
}

/// The instructions that may write memory, in reverse post-order.
fn defs(body: &Body<'_>) -> Vec<Value> {
    let mut defs = Vec::with_capacity(body.ssa().capacity());
    for &block in body.dominators().rpo() {
        for inst in body.accesses(block).filter(|&inst| body.op(inst) != Op::Load) {
            defs.push(inst);
        }
    }
    defs
}

/// Returns the objects, as roots without indices, that lost a write.
fn remove_dead_writes(body: &mut Body<'_>) -> FxHashSet<RootId> {
    let events = Events::new(body);
    let candidates = candidates::find(body, &events);
    if candidates.is_empty() {
        return FxHashSet::default();
    }
    let mut eliminator = Eliminator {
        liveness: ByteLiveness::new(body, events),
        worklist: DeadWorklist::default(),
        trims: Vec::new(),
        sinker: Sinker::default(),
        changed_objects: FxHashSet::default(),
    };
    // Last first, so that what only a dead copy reads is dead too.
    for candidate in candidates.iter().rev() {
        eliminator.visit(body, candidate);
    }
    body.journal.count("steps of liveness queries", eliminator.liveness.steps());
    for trim in eliminator.trims {
        trim.apply(body);
    }
    eliminator.sinker.apply(body);
    eliminator.changed_objects
}

/// Removes dead writes at once. Other rewrites add instructions that liveness does not know, so they wait.
struct Eliminator {
    liveness: ByteLiveness,
    worklist: DeadWorklist,
    trims: Vec<Trim>,
    sinker: Sinker,
    changed_objects: FxHashSet<RootId>,
}

impl Eliminator {
    fn visit(&mut self, body: &mut Body<'_>, candidate: &Candidate) {
        let write = candidate.write;
        let is_rewritable = calls::is_rewritable_mem_intrinsic(body.program, body, write);
        let trimmable = candidate.pieces[0].span(body).filter(|_| is_rewritable);
        let mut answers =
            candidate.pieces.iter().map(|&piece| self.liveness.after(body, write, piece, trimmable.is_some()));
        let Some(live) = answers.find(|live| !live.is_dead()) else {
            self.changed_objects.insert(body.alias().root(candidate.pieces[0].root()).base_root);
            return self.remove(body, write);
        };
        if let (Live::Spans(live), Some(whole)) = (live, trimmable)
            && let Some(trim) = Trim::plan(body, write, &whole, live)
        {
            return self.trims.push(trim);
        }
        if let Some(reader) = self.liveness.reader {
            body.journal.refuse(write, Kept::ReadLater(reader));
        }
        if effects::is_plain_access(body, write) || is_rewritable {
            self.sinker.consider(body, &mut self.liveness, write, candidate.pieces[0]);
        }
    }

    fn remove(&mut self, body: &mut Body<'_>, write: Value) {
        if !body.permit("dead writes removed", write) {
            return;
        }
        // A copy is also a read. With no overwrite left, liveness can drop its event.
        if effects::is_plain_mem_intrinsic(body.program, body, write) && body.known(write) != Known::Memset {
            self.liveness.events.overwrites.remove(write);
        }
        self.worklist.erase(body, write);
        self.worklist.sweep(body);
    }
}
