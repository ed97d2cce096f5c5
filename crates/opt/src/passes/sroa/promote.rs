//! Rewrites the accesses of one alloca.

use std::ops::Range;

use memopt_cfg::Block;
use memopt_ir::{MemoryIntrinsic, MetadataKind, NameSuffix, Op, Position, Type, TypeKind, Value};
use smallvec::SmallVec;

use super::cells::Cells;
use super::pieces::{Pieces, convert};
use super::slices::{Slice, SliceKind};
use crate::body::Body;
use crate::rewrite::address::offset_by;
use crate::rewrite::coerce::repeat_byte;
use crate::rewrite::dead::DeadWorklist;
use crate::rewrite::ssa_updater::SsaUpdater;

/// The values of one cell.
#[derive(Default)]
struct Track {
    definitions: SmallVec<[(Block, Value); 4]>,
    /// The last definition that the rewrite has passed.
    latest: Option<(Block, Value)>,
    /// Made only if a value comes from another block.
    updater: Option<SsaUpdater>,
    /// The variables of the source, or parts of them, that the cell holds.
    variables: SmallVec<[usize; 1]>,
}

impl Track {
    fn value(&mut self, body: &mut Body<'_>, block: Block, ty: Type, alloca: Value) -> Value {
        match self.latest {
            Some((home, value)) if home == block => body.current(value).expect("a load is replaced before it goes"),
            _ => {
                let updater = || SsaUpdater::new(body, ty, self.definitions.iter().copied()).named_after(alloca);
                self.updater.get_or_insert_with(updater).at_entry(body, block)
            }
        }
    }
}

/// Replaces the alloca by values. Returns a smaller one if some bytes stay in memory.
pub(super) fn promote(
    body: &mut Body<'_>,
    alloca: Value,
    slices: &[Slice],
    cells: &Cells,
    variables: &[usize],
    worklist: &mut DeadWorklist,
) -> Option<Value> {
    let first_new = body.value_count();
    let rest = keep_the_rest(body, alloca, slices, cells);
    let (mut pieces, mut written) = (Pieces::new(cells), Vec::with_capacity(slices.len()));
    let mut tracks: SmallVec<[Track; 1]> =
        cells.0.iter().map(|cell| track(body, alloca, &cell.bytes, variables)).collect();
    let mut ends = Vec::with_capacity(slices.len());
    for slice in slices {
        let (first, block) = (written.len(), body.block_of(slice.inst));
        define(body, slice, cells, &mut pieces, &mut written);
        written[first..].iter().for_each(|&(cell, value)| tracks[cell].definitions.push((block, value)));
        ends.push(first..written.len());
    }
    for (slice, own) in slices.iter().zip(ends) {
        let (inst, block) = (slice.inst, body.block_of(slice.inst));
        for &(cell, value) in &written[own] {
            tracks[cell].latest = Some((block, value));
            if slice.role != SliceKind::Reset {
                tracks[cell].variables.iter().for_each(|&variable| body.describe(variable, value, inst));
            }
        }
        let mut contents = |body: &mut Body<'_>, cell: usize| {
            tracks[cell].value(body, block, cells.0[cell].ty.expect("the cell leaves memory"), alloca)
        };
        match slice.role {
            SliceKind::Load(ty) if !body.is_unused(inst) => {
                let value = pieces.join(body, Position::Before(inst), (slice.bytes.start, ty), &mut contents);
                body.replace_uses(inst, value);
            }
            SliceKind::CopyOut => {
                for cell in cells.within(&slice.bytes).filter(|&cell| cells.0[cell].ty.is_some()) {
                    let value = contents(body, cell);
                    access_other_side(body, slice, cells.0[cell].bytes.start, Type::VOID, Some(value));
                }
            }
            _ => {}
        }
        worklist.erase(body, inst);
    }
    let registers = tracks.iter().filter_map(|track| track.updater.as_ref());
    let phi_inputs = registers.map(|updater| updater.phi_inputs(body)).sum();
    body.budget.charge_phi_inputs(phi_inputs, slices.len());
    for track in tracks.iter().filter(|track| !track.variables.is_empty()) {
        for &phi in track.updater.iter().flat_map(|updater| &updater.made) {
            if let Some(place) = body.insertion_point(body.block_of(phi)) {
                track.variables.iter().for_each(|&variable| body.describe(variable, phi, place));
            }
        }
    }
    (first_new..body.value_count()).for_each(|index| worklist.push(Value::new(index)));
    rest
}

fn track(body: &mut Body<'_>, alloca: Value, bytes: &Range<u64>, variables: &[usize]) -> Track {
    let is_whole = !variables.is_empty() && body.program.object_size(body, alloca) == Some(bytes.end - bytes.start);
    let part = |&variable: &usize| if is_whole { Some(variable) } else { body.declare_part(variable, bytes.clone()) };
    Track { variables: variables.iter().filter_map(part).collect(), ..Track::default() }
}

/// Appends each cell that the instruction writes, with its new contents.
fn define(body: &mut Body<'_>, slice: &Slice, cells: &Cells, pieces: &mut Pieces<'_>, out: &mut Vec<(usize, Value)>) {
    let at = Position::Before(slice.inst);
    match slice.role {
        SliceKind::Store(_) => return pieces.split(body, at, body.operand(slice.inst, 0), slice.bytes.start, out),
        SliceKind::Load(_) | SliceKind::CopyOut | SliceKind::Marker => return,
        SliceKind::CopyIn | SliceKind::Fill | SliceKind::Reset => {}
    }
    for index in cells.within(&slice.bytes) {
        let (bytes, Some(ty)) = (&cells.0[index].bytes, cells.0[index].ty) else { continue };
        let value = match slice.role {
            SliceKind::Reset => body.undef(ty),
            SliceKind::CopyIn => access_other_side(body, slice, bytes.start, ty, None),
            _ if body.as_unsigned(body.operand(slice.inst, 1)) == Some(0) => body.zero(ty),
            _ => {
                let (byte, integer) =
                    (body.operand(slice.inst, 1), body.types_mut().int(8 * bytes.clone().count() as u32));
                let pattern = repeat_byte(body, at, byte, integer);
                convert(body, at, pattern, 0, ty)
            }
        };
        out.push((index, value));
    }
}

fn align_at(align: u8, offset: u64) -> u8 {
    align.min(offset.trailing_zeros() as u8)
}

/// The address and alignment of what a copy exchanges with this byte of the alloca.
fn other_side(body: &mut Body<'_>, copy: &Slice, start: u64) -> (Value, u8) {
    let (index, offset) = (usize::from(copy.role == SliceKind::CopyIn), start - copy.bytes.start);
    let (base, align) = (body.operand(copy.inst, index), body.argument_attrs(copy.inst)[index].align);
    (offset_by(body, Position::Before(copy.inst), base, offset as i64), align_at(align, offset))
}

/// Loads a `ty` from the other side of a copy, or stores a value there.
fn access_other_side(body: &mut Body<'_>, copy: &Slice, start: u64, ty: Type, stored: Option<Value>) -> Value {
    let ((address, align), at) = (other_side(body, copy, start), Position::Before(copy.inst));
    let access = match stored {
        Some(value) => body.insert(at, Op::Store, ty, &[value, address]),
        None => body.insert(at, Op::Load, ty, &[address]),
    };
    body.set_align(access, align);
    inherit_metadata(body, access, copy.inst);
    access
}

fn inherit_metadata(body: &mut Body<'_>, new: Value, old: Value) {
    body.copy_metadata(new, old, |kind| matches!(kind, MetadataKind::Dbg | MetadataKind::AccessGroup));
}

/// Makes an alloca for the bytes that stay in memory, with its own copies, fills and markers.
fn keep_the_rest(body: &mut Body<'_>, alloca: Value, slices: &[Slice], cells: &Cells) -> Option<Value> {
    let kept = |indices: Range<usize>| cells.0[indices].iter().filter(|cell| cell.ty.is_none()).map(|cell| &cell.bytes);
    let (start, end) = (kept(0..cells.0.len()).next()?.start, kept(0..cells.0.len()).next_back()?.end);
    let (array, pointer) =
        (body.types_mut().intern(TypeKind::Array { element: Type::I8, count: end - start }), body.ty(alloca));
    let (rest, align) =
        (body.insert_typed(Position::Before(alloca), Op::Alloca, pointer, array, &[]), body.align(alloca));
    body.set_align(rest, align);
    body.name_after(rest, alloca, NameSuffix::None);
    for slice in slices {
        let at = Position::Before(slice.inst);
        // Before LLVM 22 a marker has a size, which would now be wrong.
        if matches!(slice.role, SliceKind::Reset | SliceKind::Marker) && body.call_arguments(slice.inst) == [alloca] {
            let marker = body.insert_copy(at, slice.inst);
            body.set_operand(marker, 0, rest);
        }
        let mut runs =
            kept(if slice.role.is_mem_intrinsic() { cells.within(&slice.bytes) } else { 0..0 }).cloned().peekable();
        while let Some(mut run) = runs.next() {
            while let Some(adjacent) = runs.next_if(|next| next.start == run.end) {
                run.end = adjacent.end;
            }
            let own = (offset_by(body, at, rest, (run.start - start) as i64), align_at(align, run.start - start));
            let (intrinsic, to, from) = match slice.role {
                SliceKind::Fill => (MemoryIntrinsic::Set, own, (body.operand(slice.inst, 1), 0)),
                SliceKind::CopyIn => (MemoryIntrinsic::Copy, own, other_side(body, slice, run.start)),
                _ => (MemoryIntrinsic::Copy, other_side(body, slice, run.start), own),
            };
            let length_type = body.ty(body.operand(slice.inst, 2));
            let length = body.int(length_type, (run.end - run.start).into());
            let call = body.insert_memory_intrinsic(at, intrinsic, [to.0, from.0, length], [to.1, from.1]);
            inherit_metadata(body, call, slice.inst);
        }
    }
    Some(rest)
}
