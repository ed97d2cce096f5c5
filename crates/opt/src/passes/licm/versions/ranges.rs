//! The addresses that an access may reach during a whole loop, and the test that some cells lie outside them.

use std::ops::Range;

use memopt_ir::{Op, Predicate, Type, Value};
use smallvec::SmallVec;

use super::progress::{Builder, Linear, MOST_STEP, Progress};
use crate::analysis::alias::Location;
use crate::analysis::range;
use crate::body::Body;
use crate::rewrite::address;

/// An index that follows no rule may still be used, if its type or its mask keeps it within this many bytes.
const MOST_SPREAD: i128 = 1 << 16;

/// How an address with no constant offset moves.
#[derive(PartialEq)]
pub(super) struct Stream {
    base: Linear,
    /// Each with its scale, and whether it is zero-extended.
    indices: SmallVec<[(Linear, i64, bool); 2]>,
    /// The least and the most that the other indices add.
    spread: (i64, i64),
    /// Bytes a trip.
    pub stride: i64,
}

/// A location's bytes, if it starts at `offset`.
pub(super) fn bytes(offset: i64, location: &Location) -> Option<Range<i64>> {
    let start = Some(offset).filter(|offset| offset.unsigned_abs() < 1 << 30)?;
    Some(start..start + location.size().filter(|&size| size < 1 << 30)? as i64)
}

impl Stream {
    /// How a location moves, and its bytes as offsets from there.
    pub fn new(body: &mut Body<'_>, progress: &Progress<'_>, location: &Location) -> Option<(Self, Range<i64>)> {
        let root = location.pointer.root;
        let base = body.alias().root(root).base.filter(|&base| body.ty(base) == Type::PTR)?;
        let mut base = progress.linear(body, base)?;
        let mut offset = location.pointer.offset.wrapping_add(std::mem::take(&mut base.addend));
        let mut stream = Self { stride: base.step, base, indices: SmallVec::new(), spread: (0, 0) };
        for term in body.alias().terms(root) {
            if let Some(mut index) = progress.linear(body, term.index) {
                if body.ty(term.index) == Type::I64 {
                    offset = offset.wrapping_add(std::mem::take(&mut index.addend).wrapping_mul(term.scale));
                }
                stream.stride = stream.stride.checked_add(index.step.checked_mul(term.scale)?)?;
                stream.indices.push((index, term.scale, term.is_unsigned));
            } else {
                let (low, high) = range::bounds(body, term.index, !term.is_unsigned)?;
                let ends =
                    [low, high].map(|end| end.checked_mul(term.scale.into()).filter(|end| end.abs() < MOST_SPREAD));
                let (a, b) = (ends[0]? as i64, ends[1]? as i64);
                stream.spread = (stream.spread.0 + a.min(b), stream.spread.1 + a.max(b));
            }
        }
        (stream.stride.unsigned_abs() < MOST_STEP as u64).then_some((stream, bytes(offset, location)?))
    }

    /// The first address that these bytes of it may cover, and the one after the last. They are required to be in
    /// that order, which they are unless they wrap round the address space.
    pub fn ends(&self, build: &mut Builder<'_, '_>, bytes: &Range<i64>, last_iteration: Option<Value>) -> [Value; 2] {
        let last_iteration = || last_iteration.expect("a loop in which an address moves is counted");
        let mut first = build.first(&self.base);
        for &(ref index, scale, is_unsigned) in &self.indices {
            let narrow = build.first(index);
            let (ty, wide) = (build.body.ty(narrow), build.widen(narrow, is_unsigned));
            if wide != narrow && index.step != 0 {
                // The index must not wrap in its own width.
                let advance = build.with_constant(Op::Mul, last_iteration(), index.step);
                let last = build.binary(Op::Add, wide, advance);
                let cut = build.unary(Op::Trunc, ty, last);
                let restored = build.widen(cut, is_unsigned);
                build.require(Predicate::EQ, restored, last);
            }
            first = address::index_by(build.body, build.position, first, wide, scale);
        }
        let last = match self.stride {
            0 => first,
            stride => address::index_by(build.body, build.position, first, last_iteration(), stride),
        };
        let (low, high) = if self.stride < 0 { (last, first) } else { (first, last) };
        let ends = [(low, bytes.start + self.spread.0), (high, bytes.end + self.spread.1)]
            .map(|(at, offset)| address::offset_by(build.body, build.position, at, offset));
        build.require(Predicate::LT, ends[0], ends[1]);
        ends
    }

    /// Whether its ends depend on the number of trips.
    pub fn moves(&self) -> bool {
        self.stride != 0 || self.indices.iter().any(|(index, ..)| index.step != 0)
    }
}
