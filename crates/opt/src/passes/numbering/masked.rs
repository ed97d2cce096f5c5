//! Forwards to and from `llvm.masked.load` and `llvm.masked.store`.
//!
//! ```text
//! masked.store(%x, %p, %mask)                   masked.store(%x, %p, %mask)
//! %v = masked.load(%p, %mask, %other)     =>    %v = select %mask, %x, %other
//! ```
//!
//! Sound because the earlier access has every lane that the load enables, and nothing writes any lane in between. The
//! `select` keeps the other lanes out, even if they are poison. Costs one or two clobber queries for each masked load.

use memopt_ir::{Op, Position, Value};
use rustc_hash::FxHashMap;

use super::loads::AvailableLoads;
use crate::analysis::alias::Pointer;
use crate::body::Body;
use crate::facts::effects::{MaskedAccess, is_plain_access};
use crate::legality::contents::mask_covers;
use crate::legality::merge;

/// How many earlier accesses at one address are compared with a load. Vector code seldom has more masks for one place.
const MASKS_TRIED: usize = 4;

/// By address, the masked accesses that may dominate the current point of a sweep in dominator-tree preorder.
#[derive(Default)]
pub(super) struct MaskedAccesses(FxHashMap<Pointer, Vec<Value>>);

fn operands(body: &Body<'_>, call: Value) -> MaskedAccess {
    MaskedAccess::of(body.program, body, call).expect("it is a masked access")
}

impl MaskedAccesses {
    pub fn record(&mut self, body: &mut Body<'_>, call: Value) {
        let pointer = body.location(call).pointer;
        self.dominating(body, pointer, call).push(call);
    }

    /// The accesses at this address that dominate an instruction, nearest last.
    fn dominating(&mut self, body: &Body<'_>, pointer: Pointer, inst: Value) -> &mut Vec<Value> {
        let accesses = self.0.entry(pointer).or_default();
        let is_left_behind =
            |access: &mut Value| !body.dominators().dominates(body.block_of(*access), body.block_of(inst));
        while accesses.pop_if(is_left_behind).is_some() {}
        accesses
    }

    /// An earlier masked access that still has the lanes that a load enables. A load without a `mask` enables all.
    fn covering(&mut self, body: &mut Body<'_>, load: Value, mask: Option<Value>) -> Option<Value> {
        let location = body.location(load);
        let is_covering = |&earlier: &Value| {
            let theirs = operands(body, earlier);
            // The attributes of a call may make its result poison, and cannot be weakened as metadata can.
            let shows_memory = theirs.is_store || mask.is_some() && body.same_outline(earlier, load);
            shows_memory && body.ty(theirs.data) == body.ty(load) && mask_covers(body, theirs.mask, mask)
        };
        let nearest_first = self.dominating(body, location.pointer, load).iter().rev().copied();
        let earlier = nearest_first.take(MASKS_TRIED).find(is_covering)?;
        body.clobber_since(earlier, body.state_before(load), location).is_none().then_some(earlier)
    }

    /// The value that replaces a masked load, if there is one.
    pub fn visit_load(&mut self, body: &mut Body<'_>, loads: &mut AvailableLoads, call: Value) -> Option<Value> {
        const REWRITE: &str = "masked loads replaced by known values";
        let own = operands(body, call);
        let lanes = if let Some(earlier) = self.covering(body, call, Some(own.mask))
            && body.permit(REWRITE, call)
        {
            let theirs = operands(body, earlier);
            if theirs.is_store {
                theirs.data
            } else {
                merge::stand_in(body, earlier, call);
                if theirs.mask == own.mask && theirs.data == own.data {
                    return Some(earlier);
                }
                earlier
            }
        } else if let Some(contents) = loads.whole_vector(body, call)
            && body.permit(REWRITE, call)
        {
            contents.materialize(body, Position::Before(call), call)
        } else {
            self.record(body, call);
            return None;
        };
        if body.op(own.data) == Op::Poison || mask_covers(body, own.mask, None) {
            return Some(lanes);
        }
        let ty = body.ty(call);
        Some(body.insert(Position::Before(call), Op::Select, ty, &[own.mask, lanes, own.data]))
    }

    /// The value that replaces a `load`, if a masked store has written every lane.
    #[inline]
    pub fn visit_unmasked_load(&mut self, body: &mut Body<'_>, load: Value) -> Option<Value> {
        if self.0.is_empty() || !is_plain_access(body, load) || body.types().array_element(body.ty(load)).is_none() {
            return None;
        }
        let store = self.covering(body, load, None)?;
        body.permit("loads replaced by known values", load).then(|| operands(body, store).data)
    }
}
