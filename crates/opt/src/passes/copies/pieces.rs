//! Replaces a copy of memory that several instructions wrote by the same writes to the destination.
//!
//! The last writer of the range gives one piece, and what lies on each side of it is looked up from there. That costs
//! at most three clobber queries for each piece.

use memopt_ir::{MemoryIntrinsic, Op, Position, Type, Value};

use super::source::{Source, is_undefined};
use super::{Search, align_after, insert_mem_intrinsic, underlying};
use crate::analysis::alias::Location;
use crate::body::Body;
use crate::facts::Extent;
use crate::facts::Known;
use crate::facts::effects;
use crate::legality::calls;
use crate::rewrite::address;

/// The bytes that one step of a copy moves. Splitting does not pay if it makes more pieces than the copy has steps.
const STEP: u64 = 16;

#[derive(Clone, Copy)]
enum Contents {
    Splat(Value),
    Stored(Value),
    Copied(Source),
}

/// Some bytes of the copy, counted from its start.
#[derive(Clone, Copy)]
pub(super) struct CopyPiece {
    start: u64,
    size: u64,
    contents: Contents,
}

/// The pieces of what `copy` reads, without those that are undefined.
pub(super) fn split(body: &mut Body<'_>, copy: Value, read: Location, search: &mut Search) -> Option<Vec<CopyPiece>> {
    let size = read.size().filter(|&size| size < 1 << 30 && read.pointer.offset.unsigned_abs() < 1 << 30)?;
    // Repeating a store or a copy pays only if the first one then goes.
    let slot = search.slot(body, underlying(body, body.operand(copy, 1)));
    search.spend(slot.as_ref().map_or(0, |slot| slot.touches.len()))?;
    let is_last_reader = slot.is_some_and(|slot| slot.touches.iter().all(|t| t.reads.is_empty() || t.inst == copy));
    let (mut pieces, mut pending) = (Vec::new(), vec![(0, size, copy)]);
    while let Some((start, end, below)) = pending.pop() {
        search.spend(1)?;
        let pointer = body.alias().advance(read.pointer, start as i64);
        let wanted = Location { pointer, extent: Extent::Exactly(end - start), ..read };
        let clobber = body.clobber_within(body.alias().anchor(&wanted), body.state_before(below), wanted);
        if is_undefined(body, clobber, &wanted) {
            continue;
        }
        let writer = body.inst_of(clobber?)?;
        let is_store = body.op(writer) == Op::Store && effects::is_plain_access(body, writer);
        (is_store || calls::is_rewritable_mem_intrinsic(body.program, body, writer)).then_some(())?;
        let written = Some(body.location(writer)).filter(|written| written.pointer.root == read.pointer.root)?;
        let first = written.pointer.offset.checked_sub(read.pointer.offset)?;
        let last = first.checked_add_unsigned(written.size()?)?;
        let (from, to) = (first.max(start as i64) as u64, last.clamp(0, end as i64) as u64);
        (from < to && pieces.len() as u64 <= size / STEP).then_some(())?;
        let contents = match body.known(writer) {
            Known::Memset => Contents::Splat(body.operand(writer, 1)),
            _ if !is_last_reader => return None,
            _ if is_store => (written.size() == Some(to - from)).then(|| Contents::Stored(body.operand(writer, 0)))?,
            _ => {
                let (skipped, extent) = (first.abs_diff(from as i64), Extent::Exactly(to - from));
                let source = Source::of(body, writer).part_for(body, copy, skipped, extent)?;
                Contents::Copied(Some(source).filter(|source| !source.may_overlap)?)
            }
        };
        pieces.push(CopyPiece { start: from, size: to - from, contents });
        pending.extend([(start, from, writer), (to, end, writer)].into_iter().filter(|side| side.0 < side.1));
    }
    pieces.sort_by_key(|piece| piece.start);
    Some(pieces)
}

impl CopyPiece {
    /// Adds, before the copy, what writes this piece of its destination.
    pub fn write(&self, body: &mut Body<'_>, copy: Value) {
        let (here, align) = (Position::Before(copy), align_after(body.argument_attrs(copy)[0].align, self.start));
        let to = address::offset_by(body, here, body.operand(copy, 0), self.start as i64);
        let size = body.int(Type::I64, self.size.into());
        match self.contents {
            Contents::Splat(byte) => {
                insert_mem_intrinsic(body, copy, MemoryIntrinsic::Set, [to, byte, size], [align, 0])
            }
            Contents::Copied(source) => source.copy_to(body, copy, to, size, align),
            Contents::Stored(value) => {
                let store = body.insert(here, Op::Store, Type::VOID, &[value, to]);
                body.set_align(store, align);
                body.copy_metadata(store, copy, |kind| kind == memopt_ir::MetadataKind::Dbg);
            }
        }
    }
}
