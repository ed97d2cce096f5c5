//! The range of addresses that an access may reach during a whole loop.

use std::ops::Range;

use memopt_cfg::Block;
use memopt_ir::{Op, Predicate, Type, Value};
use smallvec::SmallVec;

use super::evolution::{Evolution, MOST_STEP, Recurrence};
use super::expander::Expander;
use crate::analysis::alias::{Location, RootId, Term};
use crate::analysis::range;
use crate::body::Body;
use crate::passes::licm::cells::MOST_BYTES;
use crate::rewrite::address;

/// An index that follows no rule may still be used, if its type or its mask keeps it within this many bytes. A wider
/// range would too often hold a cell that the loop never touches.
const MOST_SPREAD: i128 = 1 << 16;

/// Some bytes at a moving address.
pub(super) struct AccessRange {
    pub address: MovingAddress,
    /// As offsets from there.
    pub bytes: Range<i64>,
}

/// How an address with no constant offset changes from one iteration to the next.
#[derive(PartialEq)]
pub(super) struct MovingAddress {
    base: Recurrence,
    indices: SmallVec<[Index; 2]>,
    /// The least and the most that the indices which follow no rule may add.
    least_added: i64,
    most_added: i64,
    /// Bytes an iteration.
    stride: i64,
}

#[derive(PartialEq)]
struct Index {
    value: Recurrence,
    scale: i64,
    /// Whether it is zero-extended.
    is_unsigned: bool,
}

/// A location's bytes, if it starts at `offset`.
pub(super) fn bytes(offset: i64, location: &Location) -> Option<Range<i64>> {
    let size = location.size()?;
    (offset.unsigned_abs().max(size) < MOST_BYTES).then(|| offset..offset + size as i64)
}

impl MovingAddress {
    /// Adds a term that follows no rule. None if it may reach too far.
    fn add_bounded(&mut self, body: &Body<'_>, term: Term) -> Option<()> {
        let (low, high) = range::bounds(body, term.index, !term.is_unsigned)?;
        let scaled = |end: i128| end.checked_mul(term.scale.into()).filter(|end| end.abs() < MOST_SPREAD);
        let (a, b) = (scaled(low)? as i64, scaled(high)? as i64);
        self.least_added += a.min(b);
        self.most_added += a.max(b);
        Some(())
    }
}

impl AccessRange {
    pub fn new(body: &mut Body<'_>, evolution: &Evolution<'_>, location: &Location) -> Option<Self> {
        let root = location.pointer.root;
        let base = body.alias().root(root).base.filter(|&base| body.ty(base) == Type::PTR)?;
        let mut base = evolution.recurrence(body, base)?;
        // Constants move into the offset, so that neighbouring accesses have one address and can share a check.
        let mut offset = location.pointer.offset.wrapping_add(std::mem::take(&mut base.addend));
        let mut address =
            MovingAddress { stride: base.step, base, indices: SmallVec::new(), least_added: 0, most_added: 0 };
        for term in body.alias().terms(root) {
            let Some(mut value) = evolution.recurrence(body, term.index) else {
                address.add_bounded(body, term)?;
                continue;
            };
            if body.ty(term.index) == Type::I64 {
                offset = offset.wrapping_add(std::mem::take(&mut value.addend).wrapping_mul(term.scale));
            }
            address.stride = address.stride.checked_add(value.step.checked_mul(term.scale)?)?;
            address.indices.push(Index { value, scale: term.scale, is_unsigned: term.is_unsigned });
        }
        let bytes = bytes(offset, location)?;
        (address.stride.unsigned_abs() < MOST_STEP).then_some(Self { address, bytes })
    }

    /// The bytes that it is taken to cover in the first iteration, as offsets from `root`, if those are constants.
    pub fn first_bytes_at(&self, body: &mut Body<'_>, preheader: Block, root: RootId) -> Option<Range<i128>> {
        let Self { address, bytes } = self;
        let base = address.base.leaves[0];
        let first_base = if body.op(base) == Op::Phi { body.incoming(base, preheader).unwrap_or(base) } else { base };
        let start = body.pointer(first_base);
        // The terms of both sides must cancel.
        let mut terms = body.alias().terms(start.root);
        let mut offset = i128::from(start.offset);
        let mut unmatched = body.alias().terms(root);
        for index in &address.indices {
            match (index.value.constant_start(body, preheader), &index.value.leaves[..]) {
                (Some(first), _) if first >= 0 || !index.is_unsigned => {
                    offset += first.checked_mul(index.scale.into())?
                }
                (None, &[leaf]) if index.value.addend == 0 => {
                    let is_same = |term: &Term| {
                        (term.index, term.scale, term.is_unsigned) == (leaf, index.scale, index.is_unsigned)
                    };
                    terms.push(*unmatched.iter().find(|term| is_same(term))?);
                }
                _ => return None,
            }
        }
        for term in terms {
            unmatched.swap_remove(unmatched.iter().position(|&other| other == term)?);
        }
        let is_same_base = body.alias().root(start.root).base_root == body.alias().root(root).base_root;
        let least = offset + i128::from(bytes.start + address.least_added);
        let most = offset + i128::from(bytes.end + address.most_added);
        (is_same_base && unmatched.is_empty()).then_some(least..most)
    }

    /// Whether its ends depend on the trip count.
    pub fn moves(&self) -> bool {
        self.address.stride != 0 || self.address.indices.iter().any(|index| index.value.step != 0)
    }

    /// The first address that it may cover, and the one after the last. They are required to be in that order, which
    /// they are unless they wrap round the address space.
    pub fn expand_ends(&self, expander: &mut Expander<'_, '_>, last_iteration: Option<Value>) -> [Value; 2] {
        let Self { address, bytes } = self;
        let last_iteration = || last_iteration.expect("a loop in which an address moves is counted");
        let mut first = expander.first(&address.base);
        for index in &address.indices {
            let narrow = expander.first(&index.value);
            let wide = expander.widen(narrow, index.is_unsigned);
            if wide != narrow && index.value.step != 0 {
                // The index must not wrap in its own width.
                let advance = expander.with_constant(Op::Mul, last_iteration(), index.value.step);
                let last = expander.binary(Op::Add, wide, advance);
                let cut = expander.unary(Op::Trunc, expander.body.ty(narrow), last);
                let restored = expander.widen(cut, index.is_unsigned);
                expander.require(Predicate::EQ, restored, last);
            }
            first = address::index_by(expander.body, expander.position, first, wide, index.scale);
        }
        let last = match address.stride {
            0 => first,
            stride => address::index_by(expander.body, expander.position, first, last_iteration(), stride),
        };
        let (lowest, highest) = if address.stride < 0 { (last, first) } else { (first, last) };
        let start = address::offset_by(expander.body, expander.position, lowest, bytes.start + address.least_added);
        let end = address::offset_by(expander.body, expander.position, highest, bytes.end + address.most_added);
        expander.require(Predicate::LT, start, end);
        [start, end]
    }
}
