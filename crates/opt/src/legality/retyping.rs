//! Whether a write may give storage another type. C and C++ allow that, and the tags around the write count on it.

use std::cell::OnceCell;

use memopt_ir::{MetadataKind, MetadataOperand, Op, Value};
use smallvec::SmallVec;

use crate::analysis::alias::{Location, is_char};
use crate::analysis::slot::{Role, Slot, Touch};
use crate::body::Body;
use crate::program::calls::{Place, Summary};

#[derive(Default)]
pub(crate) struct Retyping {
    has_tags: OnceCell<bool>,
}

impl Retyping {
    /// Whether accesses that take bytes out and put the same back must stay, since they may change their type.
    pub fn may_be_done_by(&self, body: &Body<'_>, accesses: &[Value]) -> bool {
        let is_tagged = |inst| {
            let has_tags = |summary: &Summary| summary.touches.iter().any(|touch| touch.tag.is_some());
            body.has_metadata(inst, MetadataKind::Tbaa) || body.alias.callees.get(inst).is_some_and(has_tags)
        };
        let tags = |inst| [MetadataKind::Tbaa, MetadataKind::TbaaStruct].map(|kind| body.metadata(inst, kind));
        let keeps_type = accesses.iter().all(|&inst| tags(inst) == tags(accesses[0])) && !is_untyped(body, accesses[0]);
        !keeps_type && *self.has_tags.get_or_init(|| body.blocks().flat_map(|block| body.insts(block)).any(is_tagged))
    }

    /// Whether copies to or from a slot must stay because a callee sees the slot at a type that the other end may not
    /// have. The function's own accesses can drop their tags, but a callee's cannot.
    pub fn is_needed_by_callee(body: &Body<'_>, slot: &Slot, copies: impl IntoIterator<Item = Value>) -> bool {
        let is_typed = |touch: &Touch| {
            let has_tags = |summary: &Summary| summary.on(Place::Parameter(touch.operand)).any(|own| own.tag.is_some());
            touch.role == Role::Passed && body.alias.callees.get(touch.inst).is_some_and(has_tags)
        };
        copies.into_iter().any(|copy| is_untyped(body, copy)) && slot.accesses().any(is_typed)
    }
}

fn is_untyped(body: &Body<'_>, access: Value) -> bool {
    let base_type = |tag| body.module().tuple(tag).first().and_then(MetadataOperand::node).unwrap_or(tag);
    body.metadata(access, MetadataKind::Tbaa).is_none_or(|tag| is_char(body.module(), base_type(tag)))
        && !body.has_metadata(access, MetadataKind::TbaaStruct)
}

/// Whether a store could be reusing the location's storage at another type, and so must stay after its own stores.
///
/// It is not if it updates a value that was loaded after the last of `stores`, or if it indexes an array while the
/// location is a struct's field.
pub(crate) fn may_change_type(body: &mut Body<'_>, inst: Value, stores: &[Value], location: &Location) -> bool {
    if body.op(inst) != Op::Store {
        return body.op(inst) != Op::Load;
    }
    let own = body.location(inst);
    let is_element = body.alias.root(own.pointer.root).step.is_some();
    let readers: SmallVec<[Value; 4]> =
        body.users(body.operand(inst, 1)).take(8).filter(|&user| body.op(user) == Op::Load).collect();
    let rank = |body: &Body<'_>, access: Value| {
        let position = |inst| body.loops.position(body.block_of(inst));
        let is_earlier = |store| position(store) == position(access) && body.comes_before(store, access);
        stores.partition_point(|&store| position(store) < position(access) || is_earlier(store))
    };
    let updates = |load| {
        body.is_available(load, inst)
            && rank(body, load) == rank(body, inst)
            && body.location(load).tags.ty == own.tags.ty
            && body.block_of(load) == body.block_of(inst)
    };
    !(readers.into_iter().any(updates) || is_element && body.alias.is_field(location))
}
