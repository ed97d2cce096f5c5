//! Splits the memory intrinsics of a promoted alloca: into a load or a store for each cell that leaves memory, and
//! shorter intrinsics for the bytes that stay.

use std::ops::Range;

use memopt_ir::{MemoryIntrinsic, MetadataKind, NameSuffix, Op, Position, Type, TypeKind, Value};
use smallvec::SmallVec;

use super::cells::{Cell, Cells};
use crate::body::Body;
use crate::legality::promotion::{Slice, SliceKind};
use crate::rewrite::address::offset_by;

/// An operand of an access or of a memory intrinsic, and the logarithm of its alignment.
#[derive(Clone, Copy)]
struct Aligned {
    value: Value,
    align: u8,
}

impl Aligned {
    fn advanced(self, body: &mut Body<'_>, position: Position, bytes: u64) -> Self {
        let value = offset_by(body, position, self.value, bytes as i64);
        Self { value, align: self.align.min(bytes.trailing_zeros() as u8) }
    }
}

/// The address that a copy exchanges with the byte of the alloca at `start`.
fn other_side(body: &mut Body<'_>, copy: &Slice, start: u64) -> Aligned {
    let index = usize::from(copy.kind == SliceKind::CopyIn);
    let base = Aligned { value: body.operand(copy.inst, index), align: body.argument_attrs(copy.inst)[index].align };
    base.advanced(body, Position::Before(copy.inst), start - copy.bytes.start)
}

/// Loads what a copy into the alloca would put at `start`.
pub(super) fn load_other_side(body: &mut Body<'_>, copy: &Slice, start: u64, ty: Type) -> Value {
    let address = other_side(body, copy, start);
    let load = body.insert(Position::Before(copy.inst), Op::Load, ty, &[address.value]);
    body.set_align(load, address.align);
    inherit_metadata(body, load, copy.inst);
    load
}

/// Stores a value where a copy out of the alloca would put the bytes at `start`.
pub(super) fn store_other_side(body: &mut Body<'_>, copy: &Slice, start: u64, value: Value) {
    let address = other_side(body, copy, start);
    let store = body.insert(Position::Before(copy.inst), Op::Store, Type::VOID, &[value, address.value]);
    body.set_align(store, address.align);
    inherit_metadata(body, store, copy.inst);
}

fn inherit_metadata(body: &mut Body<'_>, new: Value, old: Value) {
    body.copy_metadata(new, old, |kind| matches!(kind, MetadataKind::Dbg | MetadataKind::AccessGroup));
}

/// The runs of adjacent cells that stay in memory.
fn kept_runs(cells: &[Cell]) -> SmallVec<[Range<u64>; 2]> {
    let mut runs = SmallVec::<[Range<u64>; 2]>::new();
    for cell in cells.iter().filter(|cell| cell.ty.is_none()) {
        match runs.last_mut() {
            Some(run) if run.end == cell.bytes.start => run.end = cell.bytes.end,
            _ => runs.push(cell.bytes.clone()),
        }
    }
    runs
}

/// Makes an alloca for the bytes that stay in memory, with its own memory intrinsics and lifetime markers.
pub(super) fn keep_remainder(body: &mut Body<'_>, alloca: Value, slices: &[Slice], cells: &Cells) -> Option<Value> {
    let runs = kept_runs(&cells.0);
    let kept = runs.first()?.start..runs.last()?.end;
    let array = body.types_mut().intern(TypeKind::Array { element: Type::I8, count: kept.end - kept.start });
    let pointer = body.ty(alloca);
    let remainder = body.insert_typed(Position::Before(alloca), Op::Alloca, pointer, array, &[]);
    let align = body.align(alloca);
    body.set_align(remainder, align);
    body.name_after(remainder, alloca, NameSuffix::None);
    for slice in slices {
        let at = Position::Before(slice.inst);
        match slice.kind {
            // Before LLVM 22 a marker has a size, which would now be wrong.
            SliceKind::Reset | SliceKind::Marker if body.call_arguments(slice.inst) == [alloca] => {
                let marker = body.insert_copy(at, slice.inst);
                body.set_operand(marker, 0, remainder);
            }
            kind if kind.is_mem_intrinsic() => {
                for run in kept_runs(&cells.0[cells.within(&slice.bytes)]) {
                    let own = Aligned { value: remainder, align }.advanced(body, at, run.start - kept.start);
                    add_shorter_intrinsic(body, slice, own, run);
                }
            }
            _ => {}
        }
    }
    Some(remainder)
}

/// Does the work of a memory intrinsic for one run of the old alloca's bytes, which are now at `own`.
fn add_shorter_intrinsic(body: &mut Body<'_>, slice: &Slice, own: Aligned, run: Range<u64>) {
    let (intrinsic, to, from) = match slice.kind {
        SliceKind::Memset => (MemoryIntrinsic::Set, own, Aligned { value: body.operand(slice.inst, 1), align: 0 }),
        SliceKind::CopyIn => (MemoryIntrinsic::Copy, own, other_side(body, slice, run.start)),
        _ => (MemoryIntrinsic::Copy, other_side(body, slice, run.start), own),
    };
    let length_type = body.ty(body.operand(slice.inst, 2));
    let length = body.int(length_type, (run.end - run.start).into());
    let at = Position::Before(slice.inst);
    let call = body.insert_memory_intrinsic(at, intrinsic, [to.value, from.value, length], [to.align, from.align]);
    inherit_metadata(body, call, slice.inst);
}
