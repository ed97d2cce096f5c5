//! Folds a call of `strlen` whose bytes were just written, or are constant.
//!
//! ```text
//! store i32 6513249, ptr %p               ; "abc"
//! %n = call i64 @strlen(ptr %p)     =>    %n is 3
//! ```
//!
//! Each byte is found as a load of it would be. Costs one clobber query for each known byte, and one more.

use memopt_ir::{Op, Position, Type, Value};

use crate::analysis::alias::{AliasTags, Location};
use crate::body::Body;
use crate::facts::Extent;
use crate::legality::contents::{Contents, moved_value};

/// The longest string that is measured. Text that is put together in place is seldom longer than a line.
const LONGEST: u8 = 127;

/// The constant that replaces a call, if it is one of `strlen` and has one.
#[inline]
pub(super) fn known_length(body: &mut Body<'_>, call: Value) -> Option<Value> {
    let is_strlen = body.module().global(body.call(call).callee?).name() == b"strlen";
    let ty = body.ty(call);
    if !is_strlen || !body.program.is_library_call(body, call) || !matches!(ty, Type::I32 | Type::I64) {
        return None;
    }
    // An attribute of the call may deny that it reads anything.
    if !body.has_access(call) {
        return None;
    }
    let length = measure(body, call)?;
    body.permit("lengths of known strings", call).then(|| body.int(ty, length.into()))
}

fn measure(body: &mut Body<'_>, call: Value) -> Option<u8> {
    let &[text] = body.call_arguments(call) else { return None };
    let first = body.locate(text, Extent::Exactly(1), AliasTags::default());
    for length in 0..=LONGEST {
        let pointer = body.alias().advance(first.pointer, length.into());
        if constant_byte(body, call, Location { pointer, ..first })? == 0 {
            return Some(length);
        }
    }
    None
}

fn constant_byte(body: &mut Body<'_>, call: Value, location: Location) -> Option<u128> {
    let clobber = body.clobber_within(body.alias().anchor(&location), body.state_before(call), location);
    let byte = match Contents::left_by(body, clobber, location, Type::I8)? {
        Contents::Constant(byte) => byte,
        // Part of such a constant folds, so no instruction is added.
        Contents::Moved(store, coercion) if body.op(moved_value(body, store)) == Op::Int => {
            let stored = moved_value(body, store);
            coercion.apply(body, Position::Before(call), stored)
        }
        Contents::Moved(..) | Contents::Splat(_) => return None,
    };
    body.as_unsigned(byte)
}
