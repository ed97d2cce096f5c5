//! Merges a constant store into an earlier, wider constant store that covers it.
//!
//! ```text
//! store i32 0, ptr %p              =>      store i32 1280, ptr %p
//! store i8 5, ptr %p + 1
//! ```
//!
//! The narrow store in effect moves up to the wide one, which is sound if nothing in between may touch its bytes or
//! stop. Costs a few comparisons of offsets for each constant store, and alias queries only if one is inside another.

use std::collections::VecDeque;

use memopt_ir::{MetadataKind, Op, Value};

use crate::analysis::alias::Location;
use crate::body::Body;
use crate::facts::effects;
use crate::legality::{merge, operands, store_hoisting};
use crate::rewrite::dead::DeadWorklist;

/// How many earlier constant stores of a block are remembered. Fields are set soon after their record is cleared.
const MOST_REMEMBERED: usize = 8;

#[derive(Clone, Copy)]
struct ConstantStore {
    inst: Value,
    location: Location,
    size: u64,
}

impl ConstantStore {
    /// None unless it stores an integer or a float, and every bit of its bytes belongs to that.
    fn of(body: &mut Body<'_>, inst: Value) -> Option<Self> {
        if body.op(inst) != Op::Store || !matches!(body.op(body.operand(inst, 0)), Op::Int | Op::Float) {
            return None;
        }
        let (address, ty) = effects::accessed(body, inst);
        let size = body.types().store_size(ty).filter(|&size| body.types().bits(ty) == Some(8 * size))?;
        let is_ordinary = effects::is_plain_access(body, inst)
            && !operands::is_pinned(body, address)
            && !body.has_metadata(inst, MetadataKind::Nontemporal);
        is_ordinary.then(|| Self { inst, location: body.location(inst), size })
    }

    /// The constant that this store must write in order to do the work of `narrow` too, which is `offset` bytes in.
    fn merged_with(&self, body: &mut Body<'_>, narrow: &Self, offset: u64) -> Option<Value> {
        let old = body.operand(self.inst, 0);
        let is_big_endian = body.types().layout().is_big_endian();
        let shift = 8 * if is_big_endian { self.size - narrow.size - offset } else { offset };
        let mask = (u128::MAX >> (u64::from(u128::BITS) - 8 * narrow.size)) << shift;
        let inserted = body.as_bits(body.operand(narrow.inst, 0))? << shift;
        let bits = body.as_bits(old)? & !mask | inserted & mask;
        // The bits of a float that is not a number need not survive being written out.
        (body.op(old) == Op::Int).then(|| body.int(body.ty(old), bits))
    }
}

/// Takes the function's defs, in reverse post-order.
pub(super) fn run(body: &mut Body<'_>, defs: &[Value]) {
    let mut recent = VecDeque::<ConstantStore>::new();
    let mut worklist = DeadWorklist::default();
    for &def in defs {
        let Some(store) = ConstantStore::of(body, def) else { continue };
        if recent.back().is_some_and(|last| body.block_of(last.inst) != body.block_of(def)) {
            recent.clear();
        }
        if merge_into_earlier(body, &recent, &store) {
            worklist.erase(body, def);
            continue;
        }
        if recent.len() == MOST_REMEMBERED {
            recent.pop_front();
        }
        recent.push_back(store);
    }
    worklist.sweep(body);
}

/// Whether one of the recent stores now does the work of `narrow`.
fn merge_into_earlier(body: &mut Body<'_>, recent: &VecDeque<ConstantStore>, narrow: &ConstantStore) -> bool {
    let mut covering = recent.iter().rev().filter_map(|wide| Some((wide, narrow.location.offset_in(&wide.location)?)));
    let Some((wide, offset)) = covering.next() else { return false };
    if narrow.size < wide.size
        && store_hoisting::may_hoist_to(body, narrow.inst, wide.inst)
        && let Some(constant) = wide.merged_with(body, narrow, offset)
        && body.permit("constant stores merged", narrow.inst)
    {
        body.set_operand(wide.inst, 0, constant);
        // It now writes objects of two types.
        merge::redirect(body, wide.inst);
        return true;
    }
    false
}
