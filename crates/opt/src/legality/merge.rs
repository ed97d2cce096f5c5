//! What an instruction may still promise when it stands for another, or runs where it did not before.

use memopt_ir::{Function, MetadataKind, Op, Value};

use crate::body::Body;

/// Whether breaking this promise gives poison. Breaking any other is undefined behaviour.
fn gives_poison(kind: MetadataKind) -> bool {
    matches!(kind, MetadataKind::Range | MetadataKind::Nonnull | MetadataKind::Align | MetadataKind::Fpmath)
}

/// Weakens `kept`, which stays where it is, so that it can replace `removed`.
#[inline]
pub(crate) fn stand_in(body: &mut Body<'_>, kept: Value, removed: Value) {
    intersect_flags(body, kept, removed);
    let is_defined = body.has_metadata(kept, MetadataKind::Noundef);
    body.merge_metadata(kept, removed, |kind, is_shared| match kind {
        MetadataKind::Fpmath | MetadataKind::Other => is_shared,
        _ => is_shared || is_defined || !gives_poison(kind),
    });
}

/// Weakens a load, which stays where it is, so that its result is whatever memory holds.
pub(crate) fn expose_contents(body: &mut Body<'_>, load: Value) {
    let is_defined = body.has_metadata(load, MetadataKind::Noundef);
    body.retain_metadata(load, |kind| kind != MetadataKind::Other && (is_defined || !gives_poison(kind)));
}

/// Weakens `kept` so that it can run in place of both itself and `other`.
pub(crate) fn unite(body: &mut Body<'_>, kept: Value, other: Value) {
    intersect_flags(body, kept, other);
    if matches!(body.op(kept), Op::Load | Op::Store) {
        body.set_align(kept, body.align(kept).min(body.align(other)));
    }
    body.merge_metadata(kept, other, |kind, is_shared| is_shared || kind == MetadataKind::Dbg);
}

#[inline]
fn intersect_flags(body: &mut Body<'_>, kept: Value, other: Value) {
    if body.op(kept).is_arithmetic_or_phi() {
        body.set_flags(kept, body.flags(kept) & body.flags(other));
    }
}

/// Drops the promises that would be undefined behaviour to break, for an instruction that will run on new paths.
pub(crate) fn speculate(body: &mut Body<'_>, inst: Value) {
    body.retain_metadata(inst, |kind| gives_poison(kind) || kind == MetadataKind::Dbg);
}

/// Drops the promises that hold only for one iteration of a loop.
pub(crate) fn leave_iteration(body: &mut Body<'_>, inst: Value, has_repeated_scopes: bool) {
    body.retain_metadata(inst, |kind| match kind {
        MetadataKind::AliasScope | MetadataKind::Noalias => !has_repeated_scopes,
        _ => kind != MetadataKind::AccessGroup,
    });
}

/// Whether a load's result is whatever memory holds.
pub(crate) fn shows_contents(f: &Function<'_>, load: Value) -> bool {
    use MetadataKind::{Align, Nonnull, Noundef, Other, Range};
    f.has_metadata(load, Noundef) || ![Range, Nonnull, Align, Other].into_iter().any(|kind| f.has_metadata(load, kind))
}

/// Whether a store may leave less in memory than its operand, as one with `!captures` does.
pub(crate) fn restricts_contents(f: &Function<'_>, inst: Value) -> bool {
    f.op(inst) == Op::Store && f.has_metadata(inst, MetadataKind::Other)
}

/// Drops what an instruction promised of the memory at its result, which may be freed by the time it now runs.
pub(crate) fn postpone(body: &mut Body<'_>, inst: Value) {
    body.retain_metadata(inst, |kind| !matches!(kind, MetadataKind::Dereferenceable | MetadataKind::Other));
}

/// Drops the promises of an access that may have moved past the declaration of one of its scopes.
pub(crate) fn cross_declarations(body: &mut Body<'_>, inst: Value) {
    if body.alias().has_repeated_scopes() {
        leave_iteration(body, inst, true);
    }
}

/// Drops what an access promised of its object, for one that will touch another.
pub(crate) fn redirect(body: &mut Body<'_>, inst: Value) {
    use MetadataKind::{AccessGroup, AliasScope, InvariantLoad, Noalias, Other, Tbaa, TbaaStruct};
    let is_call = body.op(inst).is_call();
    body.retain_metadata(inst, |kind| match kind {
        Tbaa | TbaaStruct | AliasScope | Noalias | InvariantLoad | AccessGroup => false,
        kind => is_call || kind != Other,
    });
}
