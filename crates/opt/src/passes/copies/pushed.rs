//! Lets `make` in a Rust `vec.push(make())` write its result into the vector, if that has room.
//!
//! ```text
//!                                          %full = %len == %capacity
//! call void @make(ptr %tmp)                call void @make(ptr (%full ? %tmp : %buffer + %len))
//! if (%len == %capacity) grow(%vec)   =>   if (%len == %capacity) grow(%vec)
//! memcpy(%buffer + %len, %tmp, 4096)       if (%full) memcpy(%buffer + %len, %tmp, 4096)
//! ```
//!
//! Sound because nothing can look at the spare element before the push, as [`Push::check`] makes sure. A full vector
//! grows when it did before.

use memopt_ir::{MetadataKind, Op, Position, Type, Value};
use rustc_hash::FxHashMap;

use super::{Context, accept, results};
use crate::body::Body;
use crate::legality::spare_element::{Push, SpareElement, Step};

/// The fewest bytes whose copy costs clearly more than the second test.
const LEAST_BYTES: u64 = 128;

pub(super) fn build_in_spare_element(body: &mut Body<'_>, copies: &[Value], cx: &mut Context) {
    for copy in results::candidates(body, copies, LEAST_BYTES, |body, copy| Push::of(body, copy).is_some()) {
        let Some(push) = Push::of(body, copy) else { continue };
        let verdict = push.check(body, &mut cx.fuel);
        if let Some(spare) = accept(body, copy, verdict)
            && body.permit("results built in a vector", copy)
        {
            apply(body, &spare, cx);
        }
    }
}

fn apply(body: &mut Body<'_>, spare: &SpareElement, cx: &mut Context) {
    let SpareElement { push, result, steps } = spare;
    let here = Position::Before(result.builder());
    let mut twins = FxHashMap::default();
    let early = |twins: &FxHashMap<Value, Value>, value| twins.get(&value).copied().unwrap_or(value);
    for &step in steps {
        match step {
            Step::Phi { phi, input } => _ = twins.insert(phi, early(&twins, input)),
            Step::Compute(inst) => {
                let twin = body.insert_copy(here, inst);
                body.retain_metadata(twin, |kind| kind == MetadataKind::Dbg);
                for index in 0..body.operands(inst).len() {
                    body.set_operand(twin, index, early(&twins, body.operand(inst, index)));
                }
                twins.insert(inst, twin);
                cx.worklist.push(twin);
            }
        }
    }
    let mut is_full = early(&twins, body.operand(push.branch, 0));
    if !push.grows_if {
        let truth = body.bool(true);
        is_full = body.insert(here, Op::Xor, Type::I1, &[is_full, truth]);
    }
    let element = early(&twins, body.operand(push.copy, 0));
    results::redirect(body, result, element, is_full);
}
