//! Whether a write may give storage another type. C and C++ allow that, and the TBAA tags around the write count on it.
//!
//! The tags that matter need not be in this function. Its callers and callees may be inlined later, as under LTO.

use memopt_ir::{MetadataKind, ModRef, Op, Value};

use crate::analysis::alias::Query;
use crate::body::Body;
use crate::facts::Place;
use crate::facts::tbaa::is_char;
use crate::legality::slot::{Slot, SlotUse, UseKind};

/// Whether accesses that take bytes out and put the same back must stay, since they may change their type.
pub(crate) fn may_change_type(body: &Body<'_>, accesses: &[Value]) -> bool {
    let tags = |inst| [MetadataKind::Tbaa, MetadataKind::TbaaStruct].map(|kind| body.metadata(inst, kind));
    let have_one_tag = accesses.iter().all(|&inst| tags(inst) == tags(accesses[0]));
    let keeps_type = have_one_tag && !is_untyped(body, accesses[0]);
    !keeps_type && body.program.uses_tbaa()
}

/// Whether copies to or from a slot must stay because a callee sees the slot at a type that the other end may not
/// have. The function's own accesses can drop their tags, but a callee's cannot.
pub(crate) fn is_barrier_for_callee(body: &Body<'_>, slot: &Slot, copies: impl IntoIterator<Item = Value>) -> bool {
    let is_seen_with_tbaa = |used: &SlotUse| {
        used.kind == UseKind::Passed
            && match body.alias().callees.get(used.inst) {
                Some(summary) => summary.on(Place::Parameter(used.operand)).any(|own| own.has_tbaa_tag),
                None => may_access_with_tbaa(body, used.inst),
            }
    };
    let ends_may_differ = |copy| is_untyped(body, copy) || body.op(copy) == Op::Store && converts_type(body, copy);
    copies.into_iter().any(ends_may_differ) && slot.accesses().any(is_seen_with_tbaa) && body.program.uses_tbaa()
}

/// Whether a store of a loaded value has another access type than the load, as when a `long` goes to a `long long`.
fn converts_type(body: &Body<'_>, store: Value) -> bool {
    let access_type = |inst| body.module().tuple(body.metadata(inst, MetadataKind::Tbaa)?).get(1)?.node();
    access_type(store) != access_type(body.operand(store, 0))
}

/// Whether an access has a TBAA tag other than that of `char`, or a call may run code whose accesses do.
pub(crate) fn may_access_with_tbaa(body: &Body<'_>, inst: Value) -> bool {
    !is_untyped(body, inst) || body.op(inst).is_call() && !body.program.is_library_call(body, inst)
}

fn is_untyped(body: &Body<'_>, access: Value) -> bool {
    let base_type = |tag| body.module().first_element(tag).and_then(|base| base.node()).unwrap_or(tag);
    body.metadata(access, MetadataKind::Tbaa).is_none_or(|tag| is_char(body.module(), base_type(tag)))
        && !body.has_metadata(access, MetadataKind::TbaaStruct)
}

/// Whether a store to the query's location must stay above `inst`.
///
/// TBAA tags tell a load which stores it cannot see. They never let two writes change places, since the later one may be
/// reusing the storage at another type.
pub(crate) fn holds_back_store(body: &mut Body<'_>, inst: Value, store: &Query) -> bool {
    let query = if body.op(inst) == Op::Load { *store } else { Query { location: store.location.untyped(), ..*store } };
    body.mod_ref(inst, &query, ModRef::BOTH) != ModRef::NONE
}
