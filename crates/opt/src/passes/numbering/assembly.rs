//! Puts the value of a load together from the several writes that each gave it some bytes.
//!
//! ```text
//! store i16 %low, ptr %p                    %wide = zext i16 %low to i32
//! store i16 1, ptr (%p + 2)           =>    %v = or disjoint i32 %wide, 65536
//! %v = load i32, ptr %p
//! ```
//!
//! One poison byte makes all of a loaded scalar poison, as one poison part does here, so nothing needs `freeze`. Costs
//! one clobber query for each part.

use std::ops::Range;

use memopt_ir::{Flags, Op, Position, Type, Value};
use memopt_memssa::Access;
use smallvec::{SmallVec, smallvec};

use crate::analysis::alias::Location;
use crate::body::Body;
use crate::cost;
use crate::facts::Extent;
use crate::facts::effects;
use crate::legality::coercion::can_be_assembled;
use crate::legality::contents::{Contents, moved_value};
use crate::rewrite::build;

/// The widest load that is assembled, in bytes. A wider one would need two registers.
const WIDEST: u64 = 8;
/// Each part that is not constant costs up to three instructions.
const MOST_VARIABLE_PARTS: usize = 4;

/// Some of the bytes that the load reads.
pub(super) struct Part {
    bytes: Range<u64>,
    contents: Contents,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Refusal {
    NotANumber,
    UnknownBytes,
    TooManyParts,
}

impl Refusal {
    pub fn statistic(self) -> &'static str {
        match self {
            Self::NotANumber => "loads not assembled: not a number",
            Self::UnknownBytes => "loads not assembled: some bytes are unknown",
            Self::TooManyParts => "loads not assembled: too many parts",
        }
    }
}

/// The parts of a plain load. None unless its last writer, `clobber`, gives it some bytes but not all.
#[inline]
pub(super) fn plan(
    body: &mut Body<'_>,
    load: Value,
    location: Location,
    clobber: Access,
) -> Option<Result<Vec<Part>, Refusal>> {
    let size = location.size().filter(|&size| size <= WIDEST)?;
    let written = written_by(body, clobber, &location, 0..size)?;
    (written != (0..size)).then(|| affordable_parts(body, load, &location, clobber, size))
}

fn affordable_parts(
    body: &mut Body<'_>,
    load: Value,
    location: &Location,
    clobber: Access,
    size: u64,
) -> Result<Vec<Part>, Refusal> {
    if !can_be_assembled(body.types(), body.ty(load)) {
        return Err(Refusal::NotANumber);
    }
    let parts = parts(body, location, clobber, size).ok_or(Refusal::UnknownBytes)?;
    let is_variable = |part: &&Part| match part.contents {
        Contents::Moved(store, _) => !body.op(moved_value(body, store)).is_constant(),
        Contents::Splat(_) => true,
        Contents::Constant(_) => false,
    };
    let most = if cost::is_optimized_for_size(body) { 0 } else { MOST_VARIABLE_PARTS };
    if parts.iter().filter(is_variable).count() > most {
        return Err(Refusal::TooManyParts);
    }
    Ok(parts)
}

/// Which of these bytes of a location a store or a memory intrinsic is sure to write, if any.
#[inline]
fn written_by(body: &mut Body<'_>, def: Access, location: &Location, bytes: Range<u64>) -> Option<Range<u64>> {
    let writer = body.inst_of(def)?;
    if body.op(writer) != Op::Store && !effects::is_plain_mem_intrinsic(body.program, body, writer) {
        return None;
    }
    let written = body.location(writer);
    if written.pointer.root != location.pointer.root {
        return None;
    }
    let start = i128::from(written.pointer.offset) - i128::from(location.pointer.offset);
    let end = start + i128::from(written.size()?);
    let clamp = |offset: i128| offset.clamp(bytes.start.into(), bytes.end.into()) as u64;
    Some(clamp(start)..clamp(end)).filter(|own| !own.is_empty())
}

/// Bytes whose contents are still to be found, from this state of memory up.
struct Gap {
    bytes: Range<u64>,
    state: Access,
}

fn parts(body: &mut Body<'_>, location: &Location, clobber: Access, size: u64) -> Option<Vec<Part>> {
    let narrowed = |body: &Body<'_>, bytes: &Range<u64>| Location {
        pointer: body.alias().advance(location.pointer, bytes.start as i64),
        extent: Extent::Exactly(bytes.end - bytes.start),
        ..*location
    };
    let mut parts = Vec::new();
    let mut gaps: SmallVec<[Gap; 4]> = smallvec![Gap { bytes: 0..size, state: clobber }];
    while let Some(Gap { bytes, state }) = gaps.pop() {
        let clobber = body.clobber_within(body.alias().anchor(location), state, narrowed(body, &bytes));
        let written = clobber.and_then(|def| written_by(body, def, location, bytes.clone()));
        // An allocation or the start of a lifetime decides all the bytes that are left.
        let own = written.unwrap_or(bytes.clone());
        let ty = integer_of(body, &own);
        let contents = Contents::left_by(body, clobber, narrowed(body, &own), ty)?;
        for rest in [bytes.start..own.start, own.end..bytes.end] {
            if !rest.is_empty() {
                gaps.push(Gap { bytes: rest, state: body.ssa().defining(clobber?) });
            }
        }
        parts.push(Part { bytes: own, contents });
    }
    Some(parts)
}

fn integer_of(body: &mut Body<'_>, bytes: &Range<u64>) -> Type {
    body.types_mut().int(8 * (bytes.end - bytes.start) as u32)
}

/// The value that replaces the load.
pub(super) fn join(body: &mut Body<'_>, load: Value, parts: Vec<Part>) -> Value {
    let here = Position::Before(load);
    let ty = body.ty(load);
    let size = body.types().store_size(ty).expect("a number has a size");
    let wide = integer_of(body, &(0..size));
    let add = |body: &mut Body<'_>, whole: Option<Value>, part| match whole {
        Some(whole) => build::binary(body, here, Op::Or, Flags::DISJOINT, whole, part),
        None => part,
    };
    let mut variable = None;
    let mut constant = 0;
    for Part { bytes, contents } in parts {
        let narrow = integer_of(body, &bytes);
        let part = contents.materialize_as(body, here, load, narrow);
        let shift = 8 * if body.types().layout().is_big_endian() { size - bytes.end } else { bytes.start };
        if let Some(bits) = body.as_unsigned(part) {
            constant |= bits << shift;
        } else if body.op(part) != Op::Undef {
            let part = build::cast(body, here, Op::ZExt, part, wide);
            let shift = body.int(wide, shift.into());
            let part = build::binary(body, here, Op::Shl, Flags::NUW, part, shift);
            variable = Some(add(body, variable, part));
        }
    }
    let constant = body.int(wide, constant);
    let whole = add(body, variable, constant);
    build::cast(body, here, Op::BitCast, whole, ty)
}
