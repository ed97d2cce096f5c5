//! How much a function's frame may grow.

use memopt_cfg::Graph;
use memopt_ir::{GlobalId, Op};
use rustc_hash::FxHashSet;

use super::bodies::Bodies;
use super::recursion::Recursion;
use crate::facts::Known;

/// The most bytes that are added to any frame.
const MOST_GROWTH: u64 = 1024;
/// The most for all frames on one chain of calls, but for those that may recurse. It is an eighth of the least stack
/// that a thread may have.
const MOST_GROWTH_OF_CHAIN: u64 = 2048;
/// A function that makes calls has at least this frame: the return address, and the alignment of the stack.
const LEAST_FRAME: u64 = 16;

/// The bytes that may be added. A function that may recurse at most doubles its frame.
pub(super) fn room(bodies: &Bodies<'_>, function: GlobalId, recursion: &Recursion) -> u64 {
    if recursion.may_recurse(function) {
        MOST_GROWTH.min(LEAST_FRAME.saturating_add(most_live_bytes(bodies, function)))
    } else {
        MOST_GROWTH.min(MOST_GROWTH_OF_CHAIN.saturating_sub(recursion.growth_below(function)))
    }
}

/// The bytes of allocas that are live together on some path. However their slots are shared, the frame has this many.
fn most_live_bytes(bodies: &Bodies<'_>, function: GlobalId) -> u64 {
    let Ok(f) = bodies.get(function) else { return 0 };
    let program = bodies.program;
    let size = |alloca| program.object_size(f, alloca).unwrap_or(0).min(MOST_GROWTH);
    let has_lifetime = |alloca| f.users(alloca).any(|user| program.known(f, user) == Known::LifetimeStart);
    let allocas = f.insts(f.entry()).filter(|&inst| f.op(inst) == Op::Alloca && !f.is_unused(inst));
    let always: u64 = allocas.filter(|&alloca| !has_lifetime(alloca)).map(size).sum();

    let mut most = always;
    let mut is_seen = vec![false; f.block_count()];
    let mut pending = vec![(f.entry(), FxHashSet::default(), always)];
    while let Some((block, mut live, mut bytes)) = pending.pop() {
        if std::mem::replace(&mut is_seen[block.index()], true) {
            continue;
        }
        for inst in f.insts(block) {
            let known = program.known(f, inst);
            let is_marker = matches!(known, Known::LifetimeStart | Known::LifetimeEnd);
            let Some(alloca) = is_marker.then(|| program.marked_object(f, inst)).flatten() else { continue };
            if known == Known::LifetimeStart && live.insert(alloca) {
                bytes += size(alloca);
            } else if known == Known::LifetimeEnd && live.remove(&alloca) {
                bytes -= size(alloca);
            }
            most = most.max(bytes);
        }
        if most >= MOST_GROWTH {
            break;
        }
        pending.extend(f.successors(block).iter().map(|&successor| (successor, live.clone(), bytes)));
    }
    most
}
