//! Puts the value of a load together from the several writes that each gave it some bytes.
//!
//! One poison byte makes all of a loaded scalar poison, as one poison part does here, so nothing needs `freeze`.

use std::ops::Range;

use memopt_ir::{Flags, Op, Position, Type, Value};
use memopt_memssa::Access;
use smallvec::{SmallVec, smallvec};

use crate::analysis::alias::Location;
use crate::body::Body;
use crate::cost;
use crate::facts::Extent;
use crate::facts::effects;
use crate::legality::coercion::plain_size;
use crate::legality::contents::{Contents, moved_value};
use crate::rewrite::fold;

/// The widest load that is assembled, in bytes.
const WIDEST: u64 = 8;
/// Each part that is not constant costs up to three instructions.
const MOST_VARIABLE_PARTS: usize = 4;

/// Offsets into what the load reads, and what is there.
type Part = (Range<u64>, Contents);

/// The value that replaces a plain load, whose last writer `clobber` does not give it all.
#[inline]
pub(super) fn assemble(body: &mut Body<'_>, load: Value, location: Location, clobber: Access) -> Option<Value> {
    let size = location.size().filter(|&size| size <= WIDEST)?;
    written_by(body, clobber, &location, 0..size).filter(|written| *written != (0..size))?;
    let ty = body.ty(load);
    // A vector is poison lane by lane, and a pointer is more than its address.
    let types = body.types();
    (plain_size(types, ty).is_some() && types.scalar(ty) == ty && !types.is_pointer(ty)).then_some(())?;
    let parts = parts(body, &location, clobber, size)?;
    let is_constant = |contents: &Contents| match *contents {
        Contents::Moved(store, _) => body.op(moved_value(body, store)).is_constant(),
        _ => contents.is_free(),
    };
    let most = if cost::is_optimized_for_size(body) { 0 } else { MOST_VARIABLE_PARTS };
    let pays = parts.iter().filter(|part| !is_constant(&part.1)).count() <= most;
    (pays && body.permit("loads assembled from several writes", load)).then(|| join(body, load, parts, size))
}

/// Which of these bytes of a location a store, a copy or a fill is sure to write, if any.
#[inline]
fn written_by(body: &mut Body<'_>, def: Access, location: &Location, bytes: Range<u64>) -> Option<Range<u64>> {
    let is_write =
        |&inst: &Value| body.op(inst) == Op::Store || effects::is_plain_mem_intrinsic(body.program, body, inst);
    let writer = body.inst_of(def).filter(is_write)?;
    let written = Some(body.location(writer)).filter(|written| written.pointer.root == location.pointer.root)?;
    let start = i128::from(written.pointer.offset) - i128::from(location.pointer.offset);
    let [start, end] =
        [start, start + i128::from(written.size()?)].map(|at| at.clamp(bytes.start.into(), bytes.end.into()));
    (start < end).then_some(start as u64..end as u64)
}

fn parts(body: &mut Body<'_>, location: &Location, clobber: Access, size: u64) -> Option<Vec<Part>> {
    let at = |body: &Body<'_>, bytes: &Range<u64>| Location {
        pointer: body.alias().advance(location.pointer, bytes.start as i64),
        extent: Extent::Exactly(bytes.end - bytes.start),
        ..*location
    };
    let (mut parts, mut pending): (_, SmallVec<[_; 4]>) = (Vec::new(), smallvec![(0..size, clobber)]);
    while let Some((bytes, state)) = pending.pop() {
        let clobber = body.clobber_within(body.alias().anchor(location), state, at(body, &bytes));
        // An allocation or the start of a lifetime decides all the bytes that are left.
        let own = clobber.and_then(|def| written_by(body, def, location, bytes.clone())).unwrap_or(bytes.clone());
        let (ty, place) = (int_of(body, &own), at(body, &own));
        parts.push((own.clone(), Contents::left_by(body, clobber, place, ty)?));
        let rest = [bytes.start..own.start, own.end..bytes.end].into_iter().filter(|rest| !rest.is_empty());
        pending.extend(rest.filter_map(|rest| Some((rest, body.ssa().defining(clobber?)))));
    }
    Some(parts)
}

fn int_of(body: &mut Body<'_>, bytes: &Range<u64>) -> Type {
    body.types_mut().int(8 * (bytes.end - bytes.start) as u32)
}

fn join(body: &mut Body<'_>, load: Value, parts: Vec<Part>, size: u64) -> Value {
    let (here, ty, wide) = (Position::Before(load), body.ty(load), int_of(body, &(0..size)));
    let binary = |body: &mut Body<'_>, op, flags, left, right| {
        fold::binary(body, op, left, right).unwrap_or_else(|| {
            let inst = body.insert(here, op, wide, &[left, right]);
            body.set_flags(inst, flags);
            inst
        })
    };
    let cast = |body: &mut Body<'_>, op, value, to| {
        fold::cast(body, op, value, to).unwrap_or_else(|| body.insert(here, op, to, &[value]))
    };
    let (mut whole, mut constant) = (None, 0);
    for (bytes, contents) in parts {
        let narrow = int_of(body, &bytes);
        let part = contents.materialize_as(body, here, load, narrow);
        let shift = 8 * if body.types().layout().is_big_endian() { size - bytes.end } else { bytes.start };
        if let Some(bits) = body.as_unsigned(part) {
            constant |= bits << shift;
        } else if body.op(part) != Op::Undef {
            let (part, shift) = (cast(body, Op::ZExt, part, wide), body.int(wide, shift.into()));
            let part = binary(body, Op::Shl, Flags::NUW, part, shift);
            whole = Some(whole.map_or(part, |whole| binary(body, Op::Or, Flags::DISJOINT, whole, part)));
        }
    }
    let constant = body.int(wide, constant);
    let whole = whole.map_or(constant, |whole| binary(body, Op::Or, Flags::DISJOINT, whole, constant));
    if ty == wide { whole } else { cast(body, Op::BitCast, whole, ty) }
}
