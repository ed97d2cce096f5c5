//! Takes a stored value apart into cells, and puts a loaded one together from them.

use std::ops::Range;

use memopt_ir::{Op, Position, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cells::{Cells, members};
use crate::body::Body;
use crate::legality::coercion::{Coercion, Fidelity, plain_size};
use crate::rewrite::fold;

pub(super) struct Pieces<'a> {
    cells: &'a Cells,
    /// For a piece that was cut from a scalar: the scalar, and the offset in it.
    wholes: FxHashMap<Value, (Value, u64)>,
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
            [_] => !types.is_aggregate(ty) && (types.scalar(ty) == ty || plain_size(types, ty).is_some()),
            _ => !types.is_aggregate(ty) && types.scalar(ty) == ty,
        };
        is_whole.then_some(indices)
    }

    /// Appends each cell that a value stored at `start` covers, with its new contents.
    pub fn split(
        &mut self,
        body: &mut Body<'_>,
        at: Position,
        value: Value,
        start: u64,
        out: &mut Vec<(usize, Value)>,
    ) {
        let ty = body.ty(value);
        let Some(indices) = self.cells_of(body, start, ty) else {
            let op = if body.types().is_aggregate(ty) { Op::ExtractValue } else { Op::ExtractElement };
            for (index, (offset, member)) in (0..).zip(members(body.types(), ty).expect("the type was flattened")) {
                let index = body.int(Type::I32, index);
                let folded = fold::uniform_member(body, value, member);
                let member = folded.unwrap_or_else(|| body.insert(at, op, member, &[value, index]));
                self.split(body, at, member, start + offset, out);
            }
            return;
        };
        for index in indices.clone() {
            let cell = &self.cells.0[index];
            let offset = cell.bytes.start - start;
            let piece = convert(body, at, value, offset, cell.ty.expect("accessed bytes leave memory"));
            if indices.len() > 1 && body.op(piece).is_instruction() {
                self.wholes.insert(piece, (value, offset));
            }
            out.push((index, piece));
        }
    }

    /// The `ty` at `start`, where `contents` gives what a cell holds.
    pub fn join<'m>(
        &self,
        body: &mut Body<'m>,
        at: Position,
        (start, ty): (u64, Type),
        contents: &mut impl FnMut(&mut Body<'m>, usize) -> Value,
    ) -> Value {
        let Some(indices) = self.cells_of(body, start, ty) else {
            let op = if body.types().is_aggregate(ty) { Op::InsertValue } else { Op::InsertElement };
            let mut whole = body.poison(ty);
            for (index, (offset, member)) in (0..).zip(members(body.types(), ty).expect("the type was flattened")) {
                let operands =
                    [whole, self.join(body, at, (start + offset, member), contents), body.int(Type::I32, index)];
                whole = body.insert(at, op, ty, &operands);
            }
            return whole;
        };
        let place = |index: usize| self.cells.0[index].bytes.start - start;
        let parts: SmallVec<[_; 4]> = indices.map(|index| (contents(body, index), place(index))).collect();
        let whole = match parts[..] {
            [(only, _)] => only,
            _ => self.original(body, &parts, ty).unwrap_or_else(|| concatenate(body, at, &parts, ty)),
        };
        convert(body, at, whole, 0, ty)
    }

    /// The scalar, as large as a `ty`, that these are all the pieces of.
    fn original(&self, body: &Body<'_>, parts: &[(Value, u64)], ty: Type) -> Option<Value> {
        let &(whole, _) = self.wholes.get(&parts[0].0)?;
        let is_intact = parts.iter().all(|(piece, offset)| self.wholes.get(piece) == Some(&(whole, *offset)))
            && body.types().store_size(body.ty(whole)) == body.types().store_size(ty);
        body.current(whole).filter(|_| is_intact)
    }
}

/// The integer, as large as a `ty`, that has these values at these offsets.
fn concatenate(body: &mut Body<'_>, at: Position, parts: &[(Value, u64)], ty: Type) -> Value {
    let bits = |body: &Body<'_>, ty| 8 * body.types().store_size(ty).expect("a scalar has a size");
    let width = bits(body, ty);
    let wide = body.types_mut().int(width as u32);
    let binary = |body: &mut Body<'_>, op, left, right| {
        fold::binary(body, op, left, right).unwrap_or_else(|| body.insert(at, op, wide, &[left, right]))
    };
    let mut whole = body.int(wide, 0);
    // Undefined bytes may as well be zero.
    for &(part, offset) in parts.iter().filter(|part| body.op(part.0) != Op::Undef).collect::<SmallVec<[_; 4]>>() {
        let own = bits(body, body.ty(part));
        let narrow = body.types_mut().int(own as u32);
        let part = convert(body, at, part, 0, narrow);
        let part = fold::cast(body, Op::ZExt, part, wide).unwrap_or_else(|| body.insert(at, Op::ZExt, wide, &[part]));
        let shift = if body.types().layout().is_big_endian() { width - own - 8 * offset } else { 8 * offset };
        let shift = body.int(wide, shift.into());
        let shifted = binary(body, Op::Shl, part, shift);
        whole = binary(body, Op::Or, shifted, whole);
    }
    whole
}
