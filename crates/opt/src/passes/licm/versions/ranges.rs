//! The range of addresses that an access may reach in one iteration of a loop, and how it moves.

use std::ops::Range;

use memopt_cfg::Block;
use memopt_ir::{Op, Type, Value};
use smallvec::SmallVec;

use super::evolution::{Evolution, Recurrence};
use super::expander::Expander;
use crate::analysis::alias::{Location, RootId, Term};
use crate::analysis::range;
use crate::body::Body;
use crate::facts::PAGE_BYTES;
use crate::passes::licm::cells::MOST_BYTES;
use crate::rewrite::address;

/// Some bytes at a moving address.
#[derive(Clone)]
pub(super) struct AccessRange {
    pub address: MovingAddress,
    /// As offsets from there.
    pub bytes: Range<i64>,
}

/// How an address with no constant offset changes from one iteration to the next.
#[derive(Clone, PartialEq)]
pub(super) struct MovingAddress {
    base: Recurrence,
    indices: SmallVec<[Index; 2]>,
    /// The least and the most that the indices which follow no rule may add.
    least_added: i64,
    most_added: i64,
    /// Bytes an iteration.
    stride: i64,
}

#[derive(Clone, PartialEq)]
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

/// Whether the index moves the address by whole pages when it wraps, so that its offset in a page keeps its stride.
fn wraps_by_whole_pages(body: &Body<'_>, term: Term) -> bool {
    let bits = body.types().int_bits(body.ty(term.index));
    bits.is_some_and(|bits| bits + term.scale.trailing_zeros() >= PAGE_BYTES.ilog2())
}

impl MovingAddress {
    /// Adds a term that follows no rule. None unless its type or its mask keeps it within a page.
    fn add_bounded(&mut self, body: &Body<'_>, term: Term) -> Option<()> {
        let (low, high) = range::bounds(body, term.index, !term.is_unsigned)?;
        let scaled = |end: i128| end.checked_mul(term.scale.into()).filter(|end| end.abs() < PAGE_BYTES.into());
        let (a, b) = (scaled(low)? as i64, scaled(high)? as i64);
        self.least_added += a.min(b);
        self.most_added += a.max(b);
        Some(())
    }

    /// Its value in the first iteration, without the indices that follow no rule.
    pub fn expand(&self, expander: &mut Expander<'_, '_>) -> Value {
        let mut first = expander.first(&self.base);
        for index in &self.indices {
            let narrow = expander.first(&index.value);
            let wide = expander.widen(narrow, index.is_unsigned);
            first = address::index_by(expander.body, expander.position, first, wide, index.scale);
        }
        first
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
            let value = evolution.recurrence(body, term.index);
            let Some(mut value) = value.filter(|value| value.step == 0 || wraps_by_whole_pages(body, term)) else {
                address.add_bounded(body, term)?;
                continue;
            };
            if body.ty(term.index) == Type::I64 {
                offset = offset.wrapping_add(std::mem::take(&mut value.addend).wrapping_mul(term.scale));
            }
            address.stride = address.stride.checked_add(value.step.checked_mul(term.scale)?)?;
            address.indices.push(Index { value, scale: term.scale, is_unsigned: term.is_unsigned });
        }
        Some(Self { address, bytes: bytes(offset, location)? })
    }

    /// The bytes that one iteration may cover, as offsets from the address.
    pub fn reach(&self) -> Range<i64> {
        self.bytes.start + self.address.least_added..self.bytes.end + self.address.most_added
    }

    pub fn stride(&self) -> i64 {
        self.address.stride
    }

    /// The bytes that it is taken to cover in the first iteration, as offsets from `root`, if those are constants.
    pub fn first_bytes_at(&self, body: &mut Body<'_>, preheader: Block, root: RootId) -> Option<Range<i128>> {
        let address = &self.address;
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
        let least = offset + i128::from(self.reach().start);
        let most = offset + i128::from(self.reach().end);
        (is_same_base && unmatched.is_empty()).then_some(least..most)
    }
}
