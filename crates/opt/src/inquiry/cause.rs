//! Turns the reason why alias analysis answered "may" into a cause that a programmer can act on.

use memopt_ir::{MetadataKind, ModRef, Value};

use super::{AccessKind, Cause, Inquiry, Obstacle, Waste};
use crate::analysis::alias::{Barrier, Location, MayAlias, Part, Query};
use crate::body::Body;
use crate::facts::Known;
use crate::facts::tbaa::is_char;

/// A location of an access, the part of the blocker that may touch it, and why that may be.
struct Conflict {
    location: Location,
    part: Part,
    reason: MayAlias,
}

/// None if the blocker is sure to touch the location, so that the access is needed.
pub(super) fn find(inquiry: &Inquiry<'_>, body: &mut Body<'_>, obstacle: &Obstacle, blocker: Value) -> Option<Cause> {
    if matches!(body.known(blocker), Known::LifetimeStart | Known::LifetimeEnd) {
        return None;
    }
    let effect = if obstacle.blocker_reads { ModRef::READ } else { ModRef::WRITE };
    let conflict = Conflict::find(body, obstacle, blocker, effect)?;
    if body.op(blocker).is_call() && AccessKind::of(body.program, body, blocker).is_none() {
        return blame_call(inquiry, body, obstacle, blocker, effect, &conflict);
    }
    let is_fence = body.parts(blocker).iter().any(|part| part.barrier == Barrier::Fence);
    let escape = match conflict.reason {
        MayAlias::SameRoot => return None,
        _ if is_fence => return Some(Cause::Synchronization),
        MayAlias::SameObject => return Some(Cause::VariableIndex),
        MayAlias::QueryEscaped => escape_of(body, &conflict.location),
        MayAlias::PartEscaped => escape_of(body, &conflict.part.location),
        MayAlias::Unidentified => None,
    };
    Some(escape.unwrap_or_else(|| blame_types(body, obstacle.access, blocker)))
}

impl Conflict {
    fn find(body: &mut Body<'_>, obstacle: &Obstacle, blocker: Value, effect: ModRef) -> Option<Self> {
        let (inst, index) = obstacle.contested();
        let location = body.parts(inst).get(index)?.location;
        // Stores pass one another only if their addresses differ, whatever their types.
        let query = match obstacle.waste {
            Waste::Reload | Waste::InvariantLoad => Query::new(location, body.entry()),
            _ => Query::delayed(location.untyped(), body.entry()),
        };
        let parts = body.parts(blocker).to_vec();
        let mut relevant = parts.into_iter().filter(|part| part.effect.any(effect));
        relevant.find_map(|part| Some(Self { location, part, reason: body.compare(blocker, &part, &query)? }))
    }
}

fn blame_call(
    inquiry: &Inquiry<'_>,
    body: &mut Body<'_>,
    obstacle: &Obstacle,
    call: Value,
    effect: ModRef,
    conflict: &Conflict,
) -> Option<Cause> {
    let local = local_object(body, &conflict.location);
    let is_handed = is_handed_to(body, call, &conflict.location);
    // What is handed to a call is meant to be read by it, and a local to be written too.
    if local == Some(call) || is_handed && (local.is_some() || obstacle.blocker_reads) {
        return None;
    }
    if conflict.reason == MayAlias::QueryEscaped
        && let Some(escape) = escape_of(body, &conflict.location)
    {
        return Some(escape);
    }
    let tag = body.metadata(obstacle.access, MetadataKind::Tbaa);
    inquiry.cause_of_call(body, call, tag, effect, is_handed)
}

/// The stack slot or the allocation that holds a location.
fn local_object(body: &Body<'_>, location: &Location) -> Option<Value> {
    let object = body.alias().root(location.pointer.root).underlying.object()?;
    body.op(object).is_instruction().then_some(object)
}

/// Whether the source passes the call a pointer to the location's object.
fn is_handed_to(body: &mut Body<'_>, call: Value, location: &Location) -> bool {
    let base = body.alias().root(location.pointer.root).base_root;
    let local = local_object(body, location);
    let arguments = body.call_arguments(call).to_vec();
    arguments.into_iter().any(|argument| {
        body.types().is_pointer(body.ty(argument)) && {
            let root = body.pointer(argument).root;
            let handed = body.alias().root(root);
            handed.base_root == base || local.is_some() && handed.underlying.object() == local
        }
    })
}

/// None for an argument's object, and for one that only the function's return lets out.
fn escape_of(body: &Body<'_>, location: &Location) -> Option<Cause> {
    let escape = body.alias().first_escape(local_object(body, location)?)?;
    Some(Cause::Escaped(escape.by))
}

/// Says what it is about the types of two accesses that leaves them free to alias.
fn blame_types(body: &mut Body<'_>, access: Value, blocker: Value) -> Cause {
    match [access, blocker].map(|inst| type_class(body, inst)) {
        [_, Cause::Char] => Cause::Char,
        [Cause::SameType, class] | [class, _] => class,
    }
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
