//! Rewrites the accesses of one alloca: each write defines its cells, and each read takes their values.

use std::ops::Range;

use memopt_cfg::Block;
use memopt_ir::{Position, Type, Value};
use smallvec::SmallVec;

use super::cells::{Cells, Field};
use super::copies::{keep_remainder, load_other_side, store_other_side};
use super::pieces::{Definition, Pieces, convert};
use crate::body::Body;
use crate::legality::promotion::{Slice, SliceKind};
use crate::rewrite::coerce::repeat_byte;
use crate::rewrite::dead::DeadWorklist;
use crate::rewrite::ssa_updater::SsaUpdater;

/// The values of one cell.
struct CellValues {
    alloca: Value,
    ty: Option<Type>,
    definitions: SmallVec<[(Block, Value); 4]>,
    /// The last definition that the rewrite has passed.
    latest: Option<(Block, Value)>,
    /// Made only if a value comes from another block.
    updater: Option<SsaUpdater>,
    /// The variables of the source, or parts of them, that the cell holds.
    variables: SmallVec<[usize; 1]>,
}

impl CellValues {
    fn new(body: &mut Body<'_>, alloca: Value, bytes: &Range<u64>, ty: Option<Type>, variables: &[usize]) -> Self {
        let is_whole = !variables.is_empty() && body.program.object_size(body, alloca) == Some(bytes.end - bytes.start);
        let variables = if is_whole {
            variables.into()
        } else {
            variables.iter().filter_map(|&variable| body.declare_part(variable, bytes.clone())).collect()
        };
        Self { alloca, ty, definitions: SmallVec::new(), latest: None, updater: None, variables }
    }

    /// What the cell holds at the point of `block` that the rewrite has reached.
    fn current(&mut self, body: &mut Body<'_>, block: Block) -> Value {
        if let Some((home, value)) = self.latest
            && home == block
        {
            return body.current(value).expect("a load is replaced before it goes");
        }
        let ty = self.ty.expect("the cell leaves memory");
        let new_updater = || SsaUpdater::new(body, ty, self.definitions.iter().copied()).named_after(self.alloca);
        self.updater.get_or_insert_with(new_updater).at_entry(body, block)
    }

    /// Tells the debugger that the cell holds `value` from `place` on.
    fn describe(&self, body: &mut Body<'_>, value: Value, place: Value) {
        for &variable in &self.variables {
            body.describe(variable, value, place);
        }
    }

    fn describe_phis(&self, body: &mut Body<'_>) {
        let Some(updater) = self.updater.as_ref().filter(|_| !self.variables.is_empty()) else { return };
        for &phi in &updater.made {
            if let Some(place) = body.insertion_point(body.block_of(phi)) {
                self.describe(body, phi, place);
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
    let remainder = keep_remainder(body, alloca, slices, cells);
    let mut pieces = Pieces::new(cells);
    let mut values: SmallVec<[CellValues; 1]> =
        cells.0.iter().map(|cell| CellValues::new(body, alloca, &cell.bytes, cell.ty, variables)).collect();

    // Phis are placed by all the definitions, so those come first.
    let mut definitions = Vec::with_capacity(slices.len());
    let mut definitions_by_slice = Vec::with_capacity(slices.len());
    for slice in slices {
        let first = definitions.len();
        define(body, slice, cells, &mut pieces, &mut definitions);
        for definition in &definitions[first..] {
            values[definition.cell].definitions.push((body.block_of(slice.inst), definition.value));
        }
        definitions_by_slice.push(first..definitions.len());
    }

    for (slice, own) in slices.iter().zip(definitions_by_slice) {
        for &Definition { cell, value } in &definitions[own] {
            values[cell].latest = Some((body.block_of(slice.inst), value));
            if slice.kind != SliceKind::Reset {
                values[cell].describe(body, value, slice.inst);
            }
        }
        replace_read(body, slice, cells, &pieces, &mut values);
        worklist.erase(body, slice.inst);
    }

    let updaters = values.iter().filter_map(|cell| cell.updater.as_ref());
    let phi_inputs = updaters.map(|updater| updater.phi_inputs(body)).sum();
    body.budget.charge_phi_inputs(phi_inputs, slices.len());
    for cell in &values {
        cell.describe_phis(body);
    }
    for index in first_new..body.value_count() {
        worklist.push(Value::new(index));
    }
    remainder
}

/// Appends each cell that the instruction writes, with its new contents.
fn define(body: &mut Body<'_>, slice: &Slice, cells: &Cells, pieces: &mut Pieces<'_>, out: &mut Vec<Definition>) {
    let at = Position::Before(slice.inst);
    match slice.kind {
        SliceKind::Store(_) => return pieces.split(body, at, body.operand(slice.inst, 0), slice.bytes.start, out),
        SliceKind::Load(_) | SliceKind::CopyOut | SliceKind::Marker => return,
        SliceKind::CopyIn | SliceKind::Memset | SliceKind::Reset => {}
    }
    for cell in cells.within(&slice.bytes) {
        let Some(ty) = cells.0[cell].ty else { continue };
        let bytes = &cells.0[cell].bytes;
        let value = match slice.kind {
            SliceKind::Reset => body.undef(ty),
            SliceKind::CopyIn => load_other_side(body, slice, bytes.start, ty),
            _ => set_by_memset(body, slice.inst, bytes.end - bytes.start, ty),
        };
        out.push(Definition { cell, value });
    }
}

/// What a `memset` leaves in a cell of this size and type.
fn set_by_memset(body: &mut Body<'_>, memset: Value, size: u64, ty: Type) -> Value {
    let byte = body.operand(memset, 1);
    if body.as_unsigned(byte) == Some(0) {
        return body.zero(ty);
    }
    let integer = body.types_mut().int(8 * size as u32);
    let pattern = repeat_byte(body, Position::Before(memset), byte, integer);
    convert(body, Position::Before(memset), pattern, 0, ty)
}

/// Has a load, or a copy out of the alloca, use the cells' values.
fn replace_read(body: &mut Body<'_>, slice: &Slice, cells: &Cells, pieces: &Pieces<'_>, values: &mut [CellValues]) {
    let inst = slice.inst;
    let block = body.block_of(inst);
    match slice.kind {
        SliceKind::Load(ty) if !body.is_unused(inst) => {
            let field = Field { start: slice.bytes.start, ty };
            let mut contents = |body: &mut Body<'_>, cell: usize| values[cell].current(body, block);
            let value = pieces.join(body, Position::Before(inst), field, &mut contents);
            body.replace_uses(inst, value);
        }
        SliceKind::CopyOut => {
            for cell in cells.within(&slice.bytes).filter(|&cell| cells.0[cell].ty.is_some()) {
                let value = values[cell].current(body, block);
                store_other_side(body, slice, cells.0[cell].bytes.start, value);
            }
        }
        _ => {}
    }
}
