//! Turns the passes' refusals into one obstacle for each access that is still there.

use std::sync::Arc;

use memopt_cfg::{Block, Dominators, Graph, Reversed};
use memopt_ir::{Op, Type, Value};
use rustc_hash::FxHashMap;

use super::{AccessKind, Cause, Inquiry, Obstacle, Waste, cause};
use crate::analysis::alias::Pointer;
use crate::body::{Body, Kept};
use crate::facts::Known;
use crate::facts::effects::{self, accessed};

/// The address and type of a plain load or store.
fn cell(body: &mut Body<'_>, inst: Value) -> Option<(Pointer, Type)> {
    effects::is_plain_access(body, inst).then(|| (body.location(inst).pointer, accessed(body, inst).1))
}

pub(super) fn collect(inquiry: &Inquiry<'_>, body: &mut Body<'_>) -> Vec<Obstacle> {
    let insts: Vec<Value> = body.dominators().rpo().iter().flat_map(|&block| body.insts(block)).collect();
    let mut peers: FxHashMap<_, Vec<Value>> = FxHashMap::default();
    for &inst in &insts {
        if let Some(cell) = cell(body, inst) {
            peers.entry(cell).or_default().push(inst);
        }
    }
    let peers: FxHashMap<_, Arc<[Value]>> = peers.into_iter().map(|(cell, all)| (cell, all.into())).collect();

    // The last word on an access counts, as long as what it names is still there. A word on one path comes after
    // those on all paths, and a store, which the programmer can do more about, before a call.
    let mut refusals = body.journal.refusals.take().unwrap_or_default();
    refusals.reverse();
    refusals.sort_by_key(|&(_, kept)| match kept {
        Kept::ClobberedOnPath { writer, .. } => 1 + u8::from(body.op(writer).is_call()),
        _ => 0,
    });
    let mut found: FxHashMap<Value, Obstacle> = FxHashMap::default();
    let mut post_dominators = None;
    for (access, kept) in refusals {
        let Some(mut obstacle) = read(body, access, kept) else { continue };
        if found.get(&access).is_some_and(|later| later.waste >= obstacle.waste) {
            continue;
        }
        if let Some(cell) = cell(body, access) {
            obstacle.peers = peers[&cell].clone();
        }
        if obstacle.waste == Waste::OverwrittenStore {
            let post_dominators = post_dominators
                .get_or_insert_with(|| Dominators::new(&Reversed::new(body.function(), body.dominators(), |_| false)));
            obstacle.partner = overwriter(body, post_dominators, &obstacle);
        }
        if obstacle.waste < Waste::Reload && obstacle.partner.is_none()
            || obstacle.waste > Waste::Reload && is_new_in_each_iteration(body, &obstacle)
        {
            continue;
        }
        if let Some(blocker) = obstacle.blocker {
            let Some(cause) = cause::find(inquiry, body, &obstacle, blocker) else { continue };
            obstacle.cause = cause;
        }
        found.insert(access, obstacle);
    }
    insts.iter().filter_map(|inst| found.remove(inst)).collect()
}

/// The next access at a store's address, if it is a store that every path comes to.
fn overwriter(body: &Body<'_>, post_dominators: &Dominators, obstacle: &Obstacle) -> Option<Value> {
    let (store, rank) = (obstacle.access, |inst| body.dominators().rpo_index(body.block_of(inst)));
    let is_later = |peer| rank(peer) > rank(store) || rank(peer) == rank(store) && body.comes_before(store, peer);
    let next = *obstacle.peers.get(obstacle.peers.partition_point(|&peer| !is_later(peer)))?;
    (body.op(next) == Op::Store && post_dominators.dominates(body.block_of(next), body.block_of(store))).then_some(next)
}

/// Whether the access is to a variable that is declared inside the loop, and so only shares its address between iterations.
fn is_new_in_each_iteration(body: &mut Body<'_>, obstacle: &Obstacle) -> bool {
    let (root, block) = (body.location(obstacle.access).pointer.root, body.block_of(obstacle.access));
    let slot = body.alias().root(root).underlying.object().filter(|&object| body.op(object) == Op::Alloca);
    let depth = |inst| body.loops().common_depth(block, body.block_of(inst));
    let least = depth(obstacle.blocker.unwrap_or(obstacle.access));
    let is_start = |user| body.known(user) == Known::LifetimeStart && depth(user) >= least;
    slot.is_some_and(|slot| body.users(slot).any(is_start))
}

/// Whether a copy fills a stack slot.
fn initializes_temporary(body: &mut Body<'_>, copy: Value) -> bool {
    body.op(copy) != Op::Erased && {
        let root = body.location(copy).pointer.root;
        body.alias().root(root).base.is_some_and(|base| body.op(base) == Op::Alloca)
    }
}

/// How often the innermost loop around a block is entered.
fn entries(body: &Body<'_>, block: Block) -> f64 {
    let Some(inner) = body.loops().innermost(block) else { return 1.0 };
    let header = body.loops().header(inner);
    let outside = body.predecessors(header).iter().filter(|&&from| !body.loops().contains(inner, from));
    outside.map(|&from| body.frequency().of_edge(from, header)).sum()
}

/// What a refusal says, if it still holds. Where there is a blocker, the cause is yet to be found.
fn read(body: &mut Body<'_>, access: Value, kept: Kept) -> Option<Obstacle> {
    let block = body.block_of(access);
    let in_loop = match AccessKind::of(body.program, body, access)? {
        _ if body.loops().innermost(block).is_none() => None,
        AccessKind::Load => Some(Waste::InvariantLoad),
        AccessKind::Store => Some(Waste::StoreInLoop),
        AccessKind::Copy | AccessKind::Fill => None,
    };
    let frequency = body.frequency().of(block);
    let alone = |waste, cause| Obstacle {
        access,
        waste,
        cause,
        blocker: None,
        blocker_reads: false,
        partner: None,
        peers: Arc::default(),
        frequency,
        second_version: None,
    };
    let written_by = |waste, writer| Obstacle { blocker: Some(writer), ..alone(waste, Cause::SameType) };
    let read_by = |waste, reader| Obstacle { blocker_reads: true, ..written_by(waste, reader) };
    let mut obstacle = match kept {
        Kept::Clobbered { earlier, writer } => Obstacle { partner: Some(earlier), ..written_by(Waste::Reload, writer) },
        Kept::ClobberedOnPath { earlier, writer } => {
            // An address that differs from path to path has no one name, and a repeat by a loop is another kind.
            let rank = |inst| body.dominators().rpo_index(body.block_of(inst));
            let is_above = body.op(earlier) != Op::Erased && rank(earlier) < rank(access);
            if !is_above || cell(body, earlier) != cell(body, access) {
                return None;
            }
            let frequency = frequency.min(body.frequency().of(body.block_of(earlier)));
            Obstacle { partner: Some(earlier), frequency, ..written_by(Waste::Reload, writer) }
        }
        Kept::WrittenInLoop(writer) => written_by(in_loop?, writer),
        Kept::ReadInLoop(reader) => read_by(in_loop?, reader),
        Kept::ReadLater(reader) => read_by(Waste::OverwrittenStore, reader),
        Kept::SourceClobbered { first, writer } if initializes_temporary(body, first) => {
            Obstacle { partner: Some(first), ..written_by(Waste::Copy, writer) }
        }
        Kept::MayFault => alone(in_loop?, Cause::MayFault),
        Kept::MayAddStore => alone(in_loop?, Cause::ConditionalStore),
        // What runs less often than its loop is entered would stay with any number of registers.
        Kept::NoRegister if frequency > entries(body, block) => alone(in_loop?, Cause::RegisterPressure),
        Kept::SourceClobbered { .. }
        | Kept::NoRegister
        | Kept::OneVersion(_)
        | Kept::Copy(_)
        | Kept::Clone(_)
        | Kept::Prefetch(_) => {
            return None;
        }
    };
    obstacle.partner = obstacle.partner.filter(|&partner| body.op(partner) != Op::Erased);
    let is_current = |blocker| {
        body.op(blocker) != Op::Erased
            && (obstacle.waste < Waste::InvariantLoad || body.loops().common_depth(block, body.block_of(blocker)) > 0)
    };
    obstacle.blocker.is_none_or(is_current).then_some(obstacle)
}
