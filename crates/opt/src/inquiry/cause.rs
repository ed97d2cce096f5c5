//! Names the kind of doubt that made alias analysis count an instruction as a blocker.

use memopt_ir::{Captures, MetadataKind, ModRef, Op, Ordering, Value};
use rustc_hash::FxHashSet;

use super::{AccessKind, Cause, Inquiry, Obstacle, Waste};
use crate::analysis::alias::{AT_RETURN, Location, Part, Query};
use crate::body::Body;
use crate::facts::Known;
use crate::facts::tbaa::is_char;

/// None if the blocker is sure to touch the location, so that the access is needed.
pub(super) fn find(inquiry: &Inquiry<'_>, body: &mut Body<'_>, obstacle: &Obstacle, blocker: Value) -> Option<Cause> {
    let (access, known) = (obstacle.access, body.known(blocker));
    if matches!(known, Known::LifetimeStart | Known::LifetimeEnd) {
        return None;
    }
    let effect = if obstacle.blocker_reads { ModRef::READ } else { ModRef::WRITE };
    let (location, part) = conflict(body, obstacle, blocker, effect)?;
    let (own, other) = (*body.alias().root(location.pointer.root), *body.alias().root(part.location.pointer.root));
    let object = own.underlying.object();
    let local = object.filter(|&object| body.op(object).is_instruction());
    let is_call = body.op(blocker).is_call() && AccessKind::of(body.program, body, blocker).is_none();
    if location.pointer.root == part.location.pointer.root && !is_call {
        return None;
    }
    if body.op(blocker) == Op::Fence || body.ordering(blocker) == Ordering::Synchronizing {
        return Some(Cause::Synchronization);
    }
    let mut is_handed = false;
    if is_call {
        let arguments = body.call_arguments(blocker).to_vec();
        let pointers: Vec<_> = arguments.into_iter().filter(|&value| body.types().is_pointer(body.ty(value))).collect();
        is_handed = pointers.into_iter().any(|pointer| {
            let root = body.pointer(pointer).root;
            let handed = body.alias().root(root);
            handed.base_root == own.base_root || local.is_some() && handed.underlying.object() == local
        });
        // What is handed to a call is meant to be read by it, and a local to be written too.
        if local == Some(blocker) || is_handed && (local.is_some() || obstacle.blocker_reads) {
            return None;
        }
    } else if own.base_root == other.base_root || object.is_some() && object == other.underlying.object() {
        return Some(Cause::VariableIndex);
    }
    let other_local = other.underlying.object().filter(|&object| body.op(object).is_instruction() && !is_call);
    for (object, underlying) in [(local, own.underlying), (other_local, other.underlying)] {
        if let Some(object) = object.filter(|_| body.alias().escape(underlying) < AT_RETURN) {
            return Some(Cause::Escaped(first_escape(body, object)));
        }
    }
    if is_call {
        let tag = body.metadata(access, MetadataKind::Tbaa);
        return inquiry.cause_of_call(body, blocker, tag, effect, is_handed);
    }
    Some(match [access, blocker].map(|inst| type_class(body, inst)) {
        [_, Cause::Char] => Cause::Char,
        [Cause::SameType, class] | [class, _] => class,
    })
}

/// A location of the access, and the part of the blocker that may touch it.
fn conflict(body: &mut Body<'_>, obstacle: &Obstacle, blocker: Value, effect: ModRef) -> Option<(Location, Part)> {
    let (inst, index) = obstacle.contested();
    let own = body.parts(inst).get(index)?.location;
    // Stores pass one another only if their addresses differ, whatever their types.
    let is_reordered = !matches!(obstacle.waste, Waste::Reload | Waste::InvariantLoad);
    let location = if is_reordered { own.untyped() } else { own };
    let query = Query { is_delayed: is_reordered, ..Query::new(location, body.entry()) };
    let others = body.parts(blocker).to_vec();
    let touches = |part: &Part| part.effect.any(effect) && body.touches(blocker, part, &query);
    Some((own, others.into_iter().find(touches)?))
}

fn type_class(body: &mut Body<'_>, inst: Value) -> Cause {
    let module = body.module();
    let accessed_type = body.metadata(inst, MetadataKind::Tbaa).and_then(|tag| module.tuple(tag).get(1)?.node());
    match accessed_type {
        Some(ty) if !is_char(module, ty) => Cause::SameType,
        Some(_) if body.location(inst).size() == Some(1) => Cause::Char,
        _ => Cause::Untyped,
    }
}

fn first_escape(body: &Body<'_>, object: Value) -> Option<Value> {
    let (mut pending, mut seen, mut escapes) = (vec![object], FxHashSet::default(), Vec::new());
    while let Some(pointer) = pending.pop() {
        for used in body.uses(pointer) {
            let is_kept = match body.op(used.user) {
                Op::Gep | Op::Phi | Op::Select | Op::BitCast | Op::AddrSpaceCast | Op::Freeze => {
                    pending.extend(seen.insert(used.user).then_some(used.user));
                    false
                }
                Op::Load | Op::ICmp | Op::Ret => false,
                Op::Store => used.index == 0,
                op if op.is_call() && used.index < body.call_arguments(used.user).len() => {
                    body.program.argument_attrs(body, used.user, used.index).captures.has(Captures::PROVENANCE)
                }
                _ => true,
            };
            escapes.extend(is_kept.then_some(used.user));
        }
    }
    escapes.into_iter().min_by_key(|&inst| (body.dominators().rpo_index(body.block_of(inst)), body.offset(inst)))
}
