//! What an instruction may still promise when it stands for another, or runs where it did not before.

use memopt_ir::{Function, MetadataKind, Op, Value};

/// Whether breaking this promise gives poison. Breaking any other is undefined behaviour.
fn gives_poison(kind: MetadataKind) -> bool {
    matches!(kind, MetadataKind::Range | MetadataKind::Nonnull | MetadataKind::Align | MetadataKind::Fpmath)
}

/// Weakens `kept`, which stays where it is, so that it can replace `removed`.
#[inline]
pub(crate) fn stand_in(f: &mut Function<'_>, kept: Value, removed: Value) {
    intersect_flags(f, kept, removed);
    let is_defined = f.has_metadata(kept, MetadataKind::Noundef);
    f.merge_metadata(kept, removed, |kind, is_shared| match kind {
        MetadataKind::Fpmath | MetadataKind::Other => is_shared,
        _ => is_shared || is_defined || !gives_poison(kind),
    });
}

/// Weakens a load, which stays where it is, so that its result is whatever memory holds.
pub(crate) fn expose_contents(f: &mut Function<'_>, load: Value) {
    let is_defined = f.has_metadata(load, MetadataKind::Noundef);
    f.retain_metadata(load, |kind| kind != MetadataKind::Other && (is_defined || !gives_poison(kind)));
}

/// Weakens `kept` so that it can run in place of both itself and `other`.
pub(crate) fn unite(f: &mut Function<'_>, kept: Value, other: Value) {
    intersect_flags(f, kept, other);
    if matches!(f.op(kept), Op::Load | Op::Store) {
        f.set_align(kept, f.align(kept).min(f.align(other)));
    }
    f.merge_metadata(kept, other, |kind, is_shared| is_shared || kind == MetadataKind::Dbg);
}

#[inline]
fn intersect_flags(f: &mut Function<'_>, kept: Value, other: Value) {
    if f.op(kept) <= Op::Phi {
        f.set_flags(kept, f.flags(kept) & f.flags(other));
    }
}

/// Drops the promises that would be undefined behaviour to break, for an instruction that will run on new paths.
pub(crate) fn speculate(f: &mut Function<'_>, inst: Value) {
    f.retain_metadata(inst, |kind| gives_poison(kind) || kind == MetadataKind::Dbg);
}

/// Drops the promises that hold only for one trip round a loop.
pub(crate) fn leave_iteration(f: &mut Function<'_>, inst: Value, has_repeated_scopes: bool) {
    f.retain_metadata(inst, |kind| match kind {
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
pub(crate) fn postpone(f: &mut Function<'_>, inst: Value) {
    f.retain_metadata(inst, |kind| !matches!(kind, MetadataKind::Dereferenceable | MetadataKind::Other));
}

/// Drops the promises of an access that may have moved past the declaration of one of its scopes.
pub(crate) fn cross_declarations(body: &mut crate::body::Body<'_>, inst: Value) {
    if body.alias.has_repeated_scopes() {
        leave_iteration(body, inst, true);
    }
}

/// Drops what an access promised of its object, for one that will touch another.
pub(crate) fn redirect(f: &mut Function<'_>, inst: Value) {
    use MetadataKind::{AccessGroup, AliasScope, InvariantLoad, Noalias, Other, Tbaa, TbaaStruct};
    let is_call = f.op(inst).is_call();
    f.retain_metadata(inst, |kind| match kind {
        Tbaa | TbaaStruct | AliasScope | Noalias | InvariantLoad | AccessGroup => false,
        kind => is_call || kind != Other,
    });
}
