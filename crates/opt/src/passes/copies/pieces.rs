//! Replaces a copy of memory that several instructions wrote by the same writes to the destination.
//!
//! ```text
//! store i64 %tag, ptr %tmp
//! memcpy(%tmp + 8, %a, 56)                 store i64 %tag, ptr %b
//! memcpy(%b, %tmp, 64)             =>      memcpy(%b + 8, %a, 56)
//! ```
//!
//! The last writer of the range gives one piece, and what lies on each side of it is looked up from there. At a
//! join, all paths must give the same pieces. Sound because each byte gets the value of its last writer. Costs at most
//! three clobber queries for each piece on each path.

use std::ops::Range;

use memopt_cfg::{Block, Graph};
use memopt_ir::{MetadataKind, Op, Position, Type, Value};
use memopt_memssa::Access;

use super::{Context, Destination};
use crate::analysis::alias::Location;
use crate::body::{Body, CopyRefusal};
use crate::cost::copies::most_writes_for_copy;
use crate::cost::placement;
use crate::facts::{Extent, Known, effects};
use crate::legality::calls;
use crate::legality::copy_source::{Source, is_undefined};
use crate::legality::fuel::Fuel;
use crate::legality::slot::{SlotUse, align_after};
use crate::rewrite::address;

/// Sizes and offsets below this cannot wrap round when they are added, even with 32-bit pointers.
const NEAR: u64 = 1 << 30;

/// How many joins deep the paths to a copy are compared. Each multiplies the work, and `Vec::push` has two.
const MOST_NESTED_JOINS: u32 = 3;

enum Contents {
    /// With the byte.
    Splat(Value),
    Stored(Value),
    Copied(Source),
}

impl PartialEq for Contents {
    /// Whether the same new instruction can write either.
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Splat(a), Self::Splat(b)) | (Self::Stored(a), Self::Stored(b)) => a == b,
            (Self::Copied(a), Self::Copied(b)) => a.address == b.address && a.offset == b.offset && a.align == b.align,
            _ => false,
        }
    }
}

#[derive(PartialEq)]
pub(super) struct CopyPiece {
    /// Counted from the start of the copy.
    bytes: Range<u64>,
    contents: Contents,
}

/// Bytes of the copy whose last writer is yet to be found.
struct Gap {
    bytes: Range<u64>,
    /// They hold at the copy what they held in this state.
    state: Access,
}

struct Splitter<'a> {
    copy: Value,
    read: Location,
    most_pieces: u64,
    /// Repeating a store or a copy pays only if the first one then goes.
    is_only_reader: bool,
    fuel: &'a mut Fuel,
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
    let is_other_reader = |used: &SlotUse| !used.reads.is_empty() && used.inst != copy && !is_cold(used);
    let is_only_reader = slot.is_some_and(|slot| !slot.uses.iter().any(is_other_reader));
    let mut splitter =
        Splitter { copy, read, most_pieces: most_writes_for_copy(size), is_only_reader, fuel: &mut cx.fuel };
    splitter.pieces_at(body, 0..size, body.state_before(copy), MOST_NESTED_JOINS)
}

impl Splitter<'_> {
    /// The pieces that some bytes of the source hold in the state `end`, in order.
    fn pieces_at(
        &mut self,
        body: &mut Body<'_>,
        bytes: Range<u64>,
        end: Access,
        joins_left: u32,
    ) -> Result<Vec<CopyPiece>, CopyRefusal> {
        let mut pieces = Vec::new();
        let mut gaps = vec![Gap { bytes, state: end }];
        while let Some(gap) = gaps.pop() {
            self.fuel.spend(1)?;
            let pointer = body.alias().advance(self.read.pointer, gap.bytes.start as i64);
            let wanted = Location { pointer, extent: Extent::Exactly(gap.bytes.end - gap.bytes.start), ..self.read };
            let clobber = body.clobber_within(body.alias().anchor(&wanted), gap.state, wanted);
            if is_undefined(body, clobber, &wanted) {
                continue;
            }
            let def = clobber.ok_or(CopyRefusal::CannotRepeatWrites)?;
            if let Some(writer) = body.inst_of(def) {
                let write = Write::of(body, writer, &self.read, &gap.bytes).ok_or(CopyRefusal::CannotRepeatWrites)?;
                CopyRefusal::CannotRepeatWrites.unless(self.is_only_reader || body.known(writer) == Known::Memset)?;
                let contents = write.contents(body, self.copy, end)?;
                for side in [gap.bytes.start..write.bytes.start, write.bytes.end..gap.bytes.end] {
                    if !side.is_empty() {
                        gaps.push(Gap { bytes: side, state: body.state_before(writer) });
                    }
                }
                pieces.push(CopyPiece { bytes: write.bytes, contents });
            } else {
                let joins_left = joins_left.checked_sub(1).ok_or(CopyRefusal::CannotRepeatWrites)?;
                pieces.extend(self.common_pieces(body, gap.bytes, body.ssa().block(def), end, joins_left)?);
            }
            CopyRefusal::Unprofitable.unless(pieces.len() as u64 <= self.most_pieces)?;
        }
        pieces.sort_by_key(|piece| piece.bytes.start);
        Ok(pieces)
    }

    /// The pieces that every path into a join has written alike. What all those paths use dominates the join.
    fn common_pieces(
        &mut self,
        body: &mut Body<'_>,
        bytes: Range<u64>,
        join: Block,
        end: Access,
        joins_left: u32,
    ) -> Result<Vec<CopyPiece>, CopyRefusal> {
        let rank = |block| body.dominators().rpo_index(block);
        let predecessors = body.predecessors(join).to_vec();
        self.fuel.spend(predecessors.len())?;
        let is_loop_header = predecessors.iter().any(|&from| rank(from) >= rank(join));
        CopyRefusal::CannotRepeatWrites.unless(self.is_only_reader && !is_loop_header)?;
        let mut common: Option<Vec<CopyPiece>> = None;
        for from in predecessors {
            let pieces = self.pieces_at(body, bytes.clone(), body.ssa().exit_state(from), joins_left)?;
            match &common {
                Some(first) => CopyRefusal::CannotRepeatWrites.unless(*first == pieces)?,
                None => common = Some(pieces),
            }
        }
        let pieces = common.ok_or(CopyRefusal::CannotRepeatWrites)?;
        for piece in &pieces {
            if let Contents::Copied(source) = &piece.contents {
                source.check_unchanged_below(body, join, end)?;
            }
        }
        Ok(pieces)
    }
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

    fn contents(&self, body: &mut Body<'_>, copy: Value, end: Access) -> Result<Contents, CopyRefusal> {
        if body.op(self.inst) == Op::Store {
            CopyRefusal::CannotRepeatWrites.unless(self.is_whole)?;
            return Ok(Contents::Stored(body.operand(self.inst, 0)));
        }
        if body.known(self.inst) == Known::Memset {
            return Ok(Contents::Splat(body.operand(self.inst, 1)));
        }
        let extent = Extent::Exactly(self.bytes.end - self.bytes.start);
        let source = Source::of(body, self.inst).part_for(body, copy, end, self.skipped, extent)?;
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
