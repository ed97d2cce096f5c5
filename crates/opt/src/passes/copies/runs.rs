//! Merges stores and fills that write one byte value to adjacent memory into one fill.
//!
//! The earlier ones are delayed to the last, so a run ends at anything that may see its bytes or may not return.

use memopt_cfg::Block;
use memopt_ir::{FnFlags, MemoryIntrinsic, MetadataKind, ModRef, Op, Type, Value};

use super::{insert_mem_intrinsic, length};
use crate::analysis::alias::{AliasTags, Location, Query};
use crate::body::Body;
use crate::facts::Extent;
use crate::facts::Known;
use crate::facts::effects::{self, accessed};
use crate::legality::{calls, operands};
use crate::rewrite::dead::DeadWorklist;

/// The widest store that every 64-bit target has, and the width of the stores that a fill becomes.
const WORD: u64 = 8;
const VECTOR: u64 = 16;

/// The byte that a store or a fill of constant length writes throughout.
#[inline]
pub(super) fn repeated_byte(body: &Body<'_>, inst: Value) -> Option<u8> {
    if body.op(inst) != Op::Store {
        let is_memset =
            body.known(inst) == Known::Memset && calls::is_rewritable_mem_intrinsic(body.program, body, inst);
        // An empty fill's pointer may be poison, so its alignment says nothing.
        return is_memset
            .then(|| length(body, inst).filter(|&bytes| bytes > 0).and(body.as_unsigned(body.operand(inst, 1))))?
            .map(|byte| byte as u8);
    }
    let value = Some(body.operand(inst, 0)).filter(|&value| body.op(value) <= Op::Zero)?;
    let ((address, ty), types) = (accessed(body, inst), body.types());
    let size = types.store_size(ty).filter(|&size| types.bits(ty) == Some(8 * size))?;
    let is_number = ty == Type::PTR || !types.is_pointer(types.scalar(ty));
    let is_plain = effects::is_plain_access(body, inst) && !body.has_metadata(inst, MetadataKind::Nontemporal);
    (is_number && is_plain && body.ty(address) == Type::PTR && !operands::is_pinned(body, address)).then_some(())?;
    if body.op(value) == Op::Zero {
        return Some(0);
    }
    let bytes = body.as_bits(value)?.to_le_bytes();
    bytes.get(..size as usize)?.iter().all(|&byte| byte == bytes[0]).then_some(bytes[0])
}

#[derive(Clone, Copy)]
struct ByteStore {
    inst: Value,
    start: i64,
    end: i64,
}

/// Pieces at one root, in the order in which they run.
struct Run {
    byte: u8,
    /// Covers them all.
    hull: Location,
    pieces: Vec<ByteStore>,
}

impl Run {
    fn add(&mut self, piece: ByteStore) {
        let (start, size) = (self.hull.pointer.offset, self.hull.extent.limit().unwrap_or(0));
        self.hull.pointer.offset = start.min(piece.start);
        let end = piece.end.max(start + size as i64);
        self.hull.extent = Extent::AtMost(end.abs_diff(self.hull.pointer.offset));
        self.pieces.push(piece);
    }

    fn is_ended_by(&self, body: &mut Body<'_>, inst: Value) -> bool {
        let query = Query::delayed(self.hull, body.block_of(inst));
        body.op(inst).is_terminator()
            || effects::may_not_transfer_execution(body.program, body, inst)
            || body.mod_ref(inst, &query, ModRef::BOTH) != ModRef::NONE
    }
}

pub(super) fn merge(body: &mut Body<'_>, blocks: &[Block]) {
    if blocks.is_empty() || body.header().attrs.flags.has(FnFlags::NO_BUILTINS) {
        return;
    }
    let mut runs = Vec::new();
    for &block in blocks {
        find_runs(body, block, &mut runs);
    }
    let mut worklist = DeadWorklist::default();
    for Run { byte, mut pieces, .. } in runs {
        pieces.sort_by_key(|piece| piece.start);
        let mut rest = &pieces[..];
        while let Some(first) = rest.first() {
            let mut end = first.end;
            let joins = |piece: &&ByteStore| (piece.start <= end).then(|| end = end.max(piece.end)).is_some();
            let adjacent;
            (adjacent, rest) = rest.split_at(rest.iter().take_while(joins).count());
            merge_into_memset(body, adjacent, end.abs_diff(first.start), byte, &mut worklist);
        }
    }
    worklist.sweep(body);
}

fn find_runs(body: &mut Body<'_>, block: Block, runs: &mut Vec<Run>) {
    let (mut open, mut next) = (None::<Run>, body.first(block));
    while let Some(inst) = next {
        next = body.next(inst);
        let found = repeated_byte(body, inst).and_then(|byte| {
            let location = Location { tags: AliasTags::default(), ..body.location(inst) };
            let (start, size) = (i32::try_from(location.pointer.offset).ok()?, i32::try_from(location.size()?).ok()?);
            Some((byte, location, ByteStore { inst, start: start.into(), end: i64::from(start) + i64::from(size) }))
        });
        let closed = match (found, &mut open) {
            (Some((byte, at, piece)), Some(run)) if run.byte == byte && run.hull.pointer.root == at.pointer.root => {
                run.add(piece);
                None
            }
            (Some((byte, hull, piece)), _) => open.replace(Run { byte, hull, pieces: vec![piece] }),
            (None, _) => open.take_if(|run| body.op(inst) >= Op::Load && run.is_ended_by(body, inst)),
        };
        runs.extend(closed.filter(|run| run.pieces.len() > 1));
    }
}

fn merge_into_memset(body: &mut Body<'_>, pieces: &[ByteStore], size: u64, byte: u8, worklist: &mut DeadWorklist) {
    let cost = |size: u64| size / VECTOR + u64::from(size % VECTOR > WORD) + u64::from(!size.is_multiple_of(VECTOR));
    let separate = |p: &ByteStore| if body.op(p.inst) == Op::Store { 1 } else { cost(p.end.abs_diff(p.start)) };
    let are_memsets = pieces.iter().all(|piece| body.op(piece.inst) != Op::Store);
    // The code generator merges shorter runs itself, and stores keep their tags.
    let pays = are_memsets || size >= VECTOR && cost(size) < pieces.iter().map(separate).sum();
    let first = pieces[0].inst;
    if pieces.len() < 2 || !pays || !body.permit("runs of stores turned into fills", first) {
        return;
    }
    let last =
        pieces.iter().fold(first, |last, piece| if body.comes_before(last, piece.inst) { piece.inst } else { last });
    let (to, align) = match body.op(first) {
        Op::Store => (body.operand(first, 1), body.align(first)),
        _ => (body.operand(first, 0), body.argument_attrs(first)[0].align),
    };
    let operands = [to, body.int(Type::I8, byte.into()), body.int(Type::I64, size.into())];
    insert_mem_intrinsic(body, last, MemoryIntrinsic::Set, operands, [align, 0]);
    pieces.iter().for_each(|piece| worklist.erase(body, piece.inst));
}
