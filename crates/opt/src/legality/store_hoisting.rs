//! Whether a store may run earlier in its block.

use memopt_ir::{ModRef, Value};

use crate::analysis::alias::{AliasTags, Location, Query};
use crate::body::Body;
use crate::facts::effects;

/// A store moves above no more instructions than this, which keeps the work for each store constant.
const MOST_PASSED: usize = 64;

/// Whether a plain store of a constant may run right after `earlier`, which is above it in its block and has shown its
/// bytes to be writable. Nothing in between may touch them, order accesses to them, or keep the store from running.
pub(crate) fn may_hoist_to(body: &mut Body<'_>, store: Value, earlier: Value) -> bool {
    let location = Location { tags: AliasTags::default(), ..body.location(store) };
    let query = Query::delayed(location, body.block_of(store));
    let mut inst = store;
    for _ in 0..MOST_PASSED {
        inst = body.previous(inst).expect("the earlier instruction is above");
        if inst == earlier {
            return true;
        }
        if body.op(inst).may_have_effects()
            && (effects::may_not_transfer_execution(body.program, body, inst)
                || body.mod_ref(inst, &query, ModRef::BOTH) != ModRef::NONE)
        {
            return false;
        }
    }
    false
}
