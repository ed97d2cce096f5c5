//! Loads with `!invariant.group`, which clang's `-fstrict-vtable-pointers` puts on the accesses of vtable pointers.
//!
//! ```text
//! %before = load ptr, ptr %object, !invariant.group !0
//! call void @method(ptr %object)                          =>    %after is %before
//! %after = load ptr, ptr %object, !invariant.group !0
//! ```
//!
//! All such accesses through one SSA pointer move the same value, whatever happens in between. The promise ends at
//! `llvm.launder.invariant.group`, so the pointer is compared as a value and not as an address. Needs no clobber query.

use memopt_cfg::Block;
use memopt_ir::{Op, Value};
use rustc_hash::FxHashMap;

use crate::body::Body;
use crate::facts::effects::{accessed, is_plain_access};
use crate::legality::merge;

/// What the accesses through a pointer move, in the blocks that `block` dominates.
struct Group {
    value: Value,
    block: Block,
}

/// By pointer. It is filled in dominator-tree preorder.
#[derive(Default)]
pub(super) struct InvariantGroups(FxHashMap<Value, Group>);

#[inline]
fn is_in_group(body: &Body<'_>, access: Value) -> bool {
    body.has_other_metadata(access, "invariant.group") && is_plain_access(body, access)
}

impl InvariantGroups {
    fn known_value(&self, body: &Body<'_>, access: Value) -> Option<Value> {
        let (pointer, ty) = accessed(body, access);
        let group = self.0.get(&pointer)?;
        let is_usable = body.ty(group.value) == ty && body.dominators().dominates(group.block, body.block_of(access));
        is_usable.then_some(group.value)
    }

    /// Notes that a load or a store moves this value.
    #[inline]
    pub fn record(&mut self, body: &Body<'_>, access: Value, value: Value) {
        if is_in_group(body, access) && self.known_value(body, access).is_none() {
            self.0.insert(accessed(body, access).0, Group { value, block: body.block_of(access) });
        }
    }

    /// The value that replaces a load, if there is one.
    #[inline]
    pub fn visit_load(&self, body: &mut Body<'_>, load: Value) -> Option<Value> {
        if self.0.is_empty() || !is_in_group(body, load) {
            return None;
        }
        let value = self.known_value(body, load).filter(|_| body.permit("loads of an invariant group", load))?;
        if body.op(value) == Op::Load {
            merge::stand_in(body, value, load);
        }
        Some(value)
    }
}
