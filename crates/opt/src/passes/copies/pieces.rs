//! Replaces a copy of memory that several instructions wrote by the same writes to the destination.
//!
//! ```text
//! store i64 %tag, ptr %tmp
//! memcpy(%tmp + 8, %a, 56)                 store i64 %tag, ptr %b
//! memcpy(%b, %tmp, 64)             =>      memcpy(%b + 8, %a, 56)
//! ```
//!
//! The last writer of the range gives one piece, and what lies on each side of it is looked up from there. Sound
//! because each byte gets the value of its last writer. Costs at most three clobber queries for each piece.

use std::ops::Range;

use memopt_ir::{MetadataKind, Op, Position, Type, Value};

use super::{Context, Destination};
use crate::analysis::alias::Location;
use crate::body::{Body, CopyRefusal};
use crate::cost::copies::most_writes_for_copy;
use crate::cost::placement;
use crate::facts::{Extent, Known, effects};
use crate::legality::calls;
use crate::legality::copy_source::{Source, is_undefined};
use crate::legality::slot::{SlotUse, align_after};
use crate::rewrite::address;

/// Sizes and offsets below this cannot wrap round when they are added, even with 32-bit pointers.
const NEAR: u64 = 1 << 30;

enum Contents {
    /// With the byte.
    Splat(Value),
    Stored(Value),
    Copied(Source),
}

pub(super) struct CopyPiece {
    /// Counted from the start of the copy.
    bytes: Range<u64>,
    contents: Contents,
}

/// Bytes of the copy whose last writer is yet to be found.
struct Gap {
    bytes: Range<u64>,
    /// Nothing writes them from this instruction to the copy.
    below: Value,
}

/// The pieces of what `copy` reads, without those that are undefined.
pub(super) fn split(
    body: &mut Body<'_>,
    copy: Value,
    read: Location,
    cx: &mut Context,
) -> Result<Vec<CopyPiece>, CopyRefusal> {
    let size = read.size().filter(|&size| size < NEAR && read.pointer.offset.unsigned_abs() < NEAR);
    let size = size.ok_or(CopyRefusal::CannotRepeatWrites)?;
    let slot = cx.slot_around(body, body.operand(copy, 1));
    cx.fuel.spend(slot.as_ref().map_or(0, |slot| slot.uses.len()))?;
    // `dse` can move the writes to any cold path that still reads them.
    let is_cold = |used: &SlotUse| placement::is_cold_beside(body, body.block_of(used.inst), body.block_of(copy));
    let is_only_reader = slot
        .is_some_and(|slot| slot.uses.iter().all(|used| used.reads.is_empty() || used.inst == copy || is_cold(used)));

    let mut pieces = Vec::new();
    let mut gaps = vec![Gap { bytes: 0..size, below: copy }];
    while let Some(gap) = gaps.pop() {
        cx.fuel.spend(1)?;
        let pointer = body.alias().advance(read.pointer, gap.bytes.start as i64);
        let wanted = Location { pointer, extent: Extent::Exactly(gap.bytes.end - gap.bytes.start), ..read };
        let clobber = body.clobber_within(body.alias().anchor(&wanted), body.state_before(gap.below), wanted);
        if is_undefined(body, clobber, &wanted) {
            continue;
        }
        let write = clobber.and_then(|def| Write::of(body, body.inst_of(def)?, &read, &gap.bytes));
        let write = write.ok_or(CopyRefusal::CannotRepeatWrites)?;
        CopyRefusal::Unprofitable.unless((pieces.len() as u64) < most_writes_for_copy(size))?;
        // Repeating a store or a copy pays only if the first one then goes.
        CopyRefusal::CannotRepeatWrites.unless(is_only_reader || body.known(write.inst) == Known::Memset)?;
        let contents = write.contents(body, copy)?;
        for side in [gap.bytes.start..write.bytes.start, write.bytes.end..gap.bytes.end] {
            if !side.is_empty() {
                gaps.push(Gap { bytes: side, below: write.inst });
            }
        }
        pieces.push(CopyPiece { bytes: write.bytes, contents });
    }
    pieces.sort_by_key(|piece| piece.bytes.start);
    Ok(pieces)
}

/// The part of a store or an intrinsic that falls in a gap.
struct Write {
    inst: Value,
    /// Counted from the start of the copy.
    bytes: Range<u64>,
    /// How many bytes it writes before those.
    skipped: u64,
    is_whole: bool,
}

impl Write {
    fn of(body: &mut Body<'_>, inst: Value, read: &Location, gap: &Range<u64>) -> Option<Self> {
        let is_store = body.op(inst) == Op::Store && effects::is_plain_access(body, inst);
        if !is_store && !calls::is_rewritable_mem_intrinsic(body.program, body, inst) {
            return None;
        }
        let written = body.location(inst);
        if written.pointer.root != read.pointer.root {
            return None;
        }
        let size = written.size()?;
        let start = written.pointer.offset.checked_sub(read.pointer.offset)?;
        let end = start.checked_add_unsigned(size)?;
        let bytes = start.max(gap.start as i64) as u64..end.clamp(0, gap.end as i64) as u64;
        if bytes.is_empty() {
            return None;
        }
        let skipped = start.abs_diff(bytes.start as i64);
        let is_whole = size == bytes.end - bytes.start;
        Some(Self { inst, bytes, skipped, is_whole })
    }

    fn contents(&self, body: &mut Body<'_>, copy: Value) -> Result<Contents, CopyRefusal> {
        if body.op(self.inst) == Op::Store {
            CopyRefusal::CannotRepeatWrites.unless(self.is_whole)?;
            return Ok(Contents::Stored(body.operand(self.inst, 0)));
        }
        if body.known(self.inst) == Known::Memset {
            return Ok(Contents::Splat(body.operand(self.inst, 1)));
        }
        let extent = Extent::Exactly(self.bytes.end - self.bytes.start);
        let source = Source::of(body, self.inst).part_for(body, copy, self.skipped, extent)?;
        // Another piece could overwrite it before it is read.
        CopyRefusal::MayOverlap.unless(!source.may_overlap)?;
        Ok(Contents::Copied(source))
    }
}

impl CopyPiece {
    /// Adds, before the copy, what writes this piece of its destination.
    pub fn write(&self, body: &mut Body<'_>, copy: Value) {
        let here = Position::Before(copy);
        let whole = Destination::of(body, copy);
        let destination = Destination {
            address: address::offset_by(body, here, whole.address, self.bytes.start as i64),
            size: body.int(Type::I64, (self.bytes.end - self.bytes.start).into()),
            align: align_after(whole.align, self.bytes.start),
        };
        match &self.contents {
            Contents::Splat(byte) => destination.insert_memset(body, copy, *byte),
            Contents::Copied(source) => destination.insert_copy(body, copy, source),
            Contents::Stored(value) => {
                let store = body.insert(here, Op::Store, Type::VOID, &[*value, destination.address]);
                body.set_align(store, destination.align);
                body.copy_metadata(store, copy, |kind| kind == MetadataKind::Dbg);
            }
        }
    }
}
