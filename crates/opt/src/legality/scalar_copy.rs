//! Whether a load from a slot and a store of its result may be treated as one copy, at the place of the store.

use memopt_ir::{Op, Type, Value};

use super::slot::{Slot, SlotUse, UseKind};
use super::{merge, operands};
use crate::body::Body;
use crate::facts::effects;

/// The load whose result only this store uses, if it is in the same block and reads from the start of an alloca.
#[inline]
pub(crate) fn load_from_slot(body: &Body<'_>, store: Value) -> Option<Value> {
    let (Op::Store, &[load, address]) = (body.op(store), body.operands(store)) else { return None };
    let is_copy = body.op(load) == Op::Load
        && body.op(body.operand(load, 0)) == Op::Alloca
        && body.block_of(load) == body.block_of(store)
        && body.only_user(load) == Some(store)
        && effects::is_plain_access(body, load)
        && effects::is_plain_access(body, store)
        && body.ty(address) == Type::PTR
        && !operands::is_pinned(body, address)
        && !merge::restricts_contents(body, store);
    is_copy.then_some(load)
}

/// The slot as it would be if the store read it, in place of the load. None if it is used between the two.
pub(crate) fn with_store_as_copy(body: &Body<'_>, slot: &Slot, store: Value) -> Option<Slot> {
    let load = body.operand(store, 0);
    let place = slot.uses.iter().position(|used| used.inst == load)?;
    let is_before_store =
        |next: &SlotUse| body.block_of(next.inst) == body.block_of(store) && !body.comes_before(store, next.inst);
    if slot.uses.get(place + 1).is_some_and(is_before_store) {
        return None;
    }
    let mut uses = slot.uses.clone();
    uses[place].inst = store;
    uses[place].kind = UseKind::CopiedByStore;
    Some(Slot { uses, ..*slot })
}
