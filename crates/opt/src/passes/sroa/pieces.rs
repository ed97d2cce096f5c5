//! Takes a stored value apart into cells, and puts a loaded one together from them.

use std::ops::Range;

use memopt_ir::{Flags, Op, Position, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cells::{Cells, Field, members};
use crate::body::Body;
use crate::legality::coercion::{Coercion, Fidelity, is_vector, plain_size};
use crate::rewrite::{build, fold};

pub(super) struct Pieces<'a> {
    cells: &'a Cells,
    /// For a piece that was cut from a scalar: the scalar, and the piece's offset in it.
    wholes: FxHashMap<Value, AtOffset>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct AtOffset {
    value: Value,
    offset: u64,
}

/// New contents for a cell.
#[derive(Clone, Copy)]
pub(super) struct Definition {
    pub cell: usize,
    pub value: Value,
}

/// The `ty` at an offset into a value. The choice of cells has made sure that there is one.
pub(super) fn convert(body: &mut Body<'_>, position: Position, value: Value, offset: u64, ty: Type) -> Value {
    if body.op(value) == Op::Undef {
        return body.undef(ty);
    }
    let from = body.ty(value);
    let coercion = Coercion::plan(body.types_mut(), from, Fidelity::Stored, offset, ty);
    coercion.expect("the types of a cell's accesses convert").apply(body, position, value)
}

impl<'a> Pieces<'a> {
    pub fn new(cells: &'a Cells) -> Self {
        Self { cells, wholes: FxHashMap::default() }
    }

    /// The cells of a `ty` at `start`. None if it must be taken member by member.
    fn cells_of(&self, body: &Body<'_>, start: u64, ty: Type) -> Option<Range<usize>> {
        let types = body.types();
        let indices = self.cells.within(&(start..start + types.store_size(ty)?));
        let is_whole = match &self.cells.0[indices.clone()] {
            [only] if only.ty == Some(ty) => true,
            // A vector of one pointer converts to nothing, but its lane does.
            [_] => !types.is_aggregate(ty) && (!is_vector(types, ty) || plain_size(types, ty).is_some()),
            _ => !types.is_aggregate(ty) && !is_vector(types, ty),
        };
        is_whole.then_some(indices)
    }

    /// Appends each cell that a value stored at `start` covers, with its new contents.
    pub fn split(&mut self, body: &mut Body<'_>, at: Position, value: Value, start: u64, out: &mut Vec<Definition>) {
        let ty = body.ty(value);
        let Some(indices) = self.cells_of(body, start, ty) else {
            let op = if body.types().is_aggregate(ty) { Op::ExtractValue } else { Op::ExtractElement };
            for member in members(body.types(), ty).expect("the type was flattened") {
                let index = body.int(Type::I32, member.index.into());
                let folded = fold::uniform_member(body, value, member.ty);
                let part = folded.unwrap_or_else(|| body.insert(at, op, member.ty, &[value, index]));
                self.split(body, at, part, start + member.start, out);
            }
            return;
        };
        for index in indices.clone() {
            let cell = &self.cells.0[index];
            let offset = cell.bytes.start - start;
            let piece = convert(body, at, value, offset, cell.ty.expect("accessed bytes leave memory"));
            if indices.len() > 1 && body.op(piece).is_instruction() {
                self.wholes.insert(piece, AtOffset { value, offset });
            }
            out.push(Definition { cell: index, value: piece });
        }
    }

    /// The value of a field, where `contents` gives what a cell holds.
    pub fn join<'m>(
        &self,
        body: &mut Body<'m>,
        at: Position,
        Field { start, ty }: Field,
        contents: &mut impl FnMut(&mut Body<'m>, usize) -> Value,
    ) -> Value {
        let Some(indices) = self.cells_of(body, start, ty) else {
            let op = if body.types().is_aggregate(ty) { Op::InsertValue } else { Op::InsertElement };
            let mut whole = body.poison(ty);
            for member in members(body.types(), ty).expect("the type was flattened") {
                let part = self.join(body, at, Field { start: start + member.start, ty: member.ty }, contents);
                let index = body.int(Type::I32, member.index.into());
                whole = body.insert(at, op, ty, &[whole, part, index]);
            }
            return whole;
        };
        let part =
            |cell: usize| AtOffset { value: contents(body, cell), offset: self.cells.0[cell].bytes.start - start };
        let parts: SmallVec<[AtOffset; 4]> = indices.map(part).collect();
        let whole = match parts[..] {
            [only] => only.value,
            _ => self.original(body, &parts, ty).unwrap_or_else(|| concatenate(body, at, &parts, ty)),
        };
        convert(body, at, whole, 0, ty)
    }

    /// The scalar, as large as a `ty`, that these are all the pieces of.
    fn original(&self, body: &Body<'_>, parts: &[AtOffset], ty: Type) -> Option<Value> {
        let whole = self.wholes.get(&parts[0].value)?.value;
        let is_in_place =
            |part: &AtOffset| self.wholes.get(&part.value) == Some(&AtOffset { value: whole, offset: part.offset });
        let has_same_size = body.types().store_size(body.ty(whole)) == body.types().store_size(ty);
        body.current(whole).filter(|_| has_same_size && parts.iter().all(is_in_place))
    }
}

/// The integer, as large as a `ty`, that has these values at these offsets.
fn concatenate(body: &mut Body<'_>, at: Position, parts: &[AtOffset], ty: Type) -> Value {
    let bits = |body: &Body<'_>, ty| 8 * body.types().store_size(ty).expect("a scalar has a size");
    let width = bits(body, ty);
    let wide = body.types_mut().int(width as u32);
    let mut whole = body.int(wide, 0);
    for &AtOffset { value, offset } in parts {
        // Undefined bytes may as well be zero.
        if body.op(value) == Op::Undef {
            continue;
        }
        let own_width = bits(body, body.ty(value));
        let narrow = body.types_mut().int(own_width as u32);
        let part = convert(body, at, value, 0, narrow);
        let part = build::cast(body, at, Op::ZExt, part, wide);
        let shift = if body.types().layout().is_big_endian() { width - own_width - 8 * offset } else { 8 * offset };
        let shift = body.int(wide, shift.into());
        let shifted = build::binary(body, at, Op::Shl, Flags::NONE, part, shift);
        whole = build::binary(body, at, Op::Or, Flags::NONE, shifted, whole);
    }
    whole
}
