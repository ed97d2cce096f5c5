//! The run-time check that an access stays clear of a cell.
//!
//! One page can be mapped at two addresses, so unequal addresses prove nothing. But both mappings of a byte have the
//! same offset in their page. So the check compares offsets in a page, and says for how many iterations they differ.

use std::ops::Range;

use memopt_cfg::Block;
use memopt_ir::{Op, Predicate, Type, Value};

use super::expander::Expander;
use super::ranges::AccessRange;
use crate::analysis::alias::{Pointer, RootId};
use crate::body::Body;
use crate::cost;
use crate::facts::PAGE_BYTES;
use crate::rewrite::address;

const LAST_IN_PAGE: i64 = PAGE_BYTES as i64 - 1;

/// Bytes at an invariant root, which must lie outside a range that the loop accesses.
#[derive(Clone)]
pub(super) struct RangeCheck {
    pub root: RootId,
    pub bytes: Range<i64>,
    pub accessed: AccessRange,
}

/// What a check finds at the start of an iteration.
pub(super) struct Clearance {
    /// Whether this iteration stays clear of the cell.
    pub is_clear: Value,
    /// If it does and the range moves, how many of the next iterations do too.
    pub further: Option<Value>,
}

impl RangeCheck {
    /// How many of a page's offsets the range's last byte may not have.
    fn window(&self) -> i64 {
        let length = |range: &Range<i64>| range.end - range.start;
        length(&self.bytes) + length(&self.accessed.reach()) - 1
    }

    pub fn usually_passes(&self) -> bool {
        cost::loops::is_usually_clear(self.window(), self.accessed.stride())
    }

    /// One check that serves for both, if it would pass about as often.
    pub fn merged(&self, other: &Self, is_one_object: bool) -> Option<Self> {
        // An array may lie between two fields of its own object.
        let is_below = |check: &Self| check.bytes.start < check.accessed.bytes.start;
        if self.root != other.root
            || self.accessed.address != other.accessed.address
            || is_one_object && is_below(self) != is_below(other)
        {
            return None;
        }
        let hull = |a: &Range<i64>, b: &Range<i64>| a.start.min(b.start)..a.end.max(b.end);
        let mut merged = self.clone();
        merged.bytes = hull(&self.bytes, &other.bytes);
        merged.accessed.bytes = hull(&self.accessed.bytes, &other.accessed.bytes);
        merged.usually_passes().then_some(merged)
    }

    /// Whether the two are at one pointer, and overlap already in the first iteration.
    pub fn fails_at_once(&self, body: &mut Body<'_>, preheader: Block) -> bool {
        let first = self.accessed.first_bytes_at(body, preheader, self.root);
        first.is_some_and(|first| first.start < self.bytes.end.into() && first.end > self.bytes.start.into())
    }

    pub fn expand(&self, expander: &mut Expander<'_, '_>) -> Clearance {
        let cell = address::materialize(expander.body, expander.position, Pointer { root: self.root, offset: 0 });
        let range = self.accessed.address.expand(expander);
        let [cell, range] = [cell, range].map(|pointer| expander.unary(Op::PtrToInt, Type::I64, pointer));
        // From the cell's first byte up to the range's last, round the page.
        let distance = expander.binary(Op::Sub, range, cell);
        let distance = expander.with_constant(Op::Add, distance, self.accessed.reach().end - 1 - self.bytes.start);
        let distance = expander.with_constant(Op::And, distance, LAST_IN_PAGE);
        let window = expander.body.int(Type::I64, self.window() as u128);
        let is_clear = expander.compare(Predicate::GE, distance, window);

        let stride = self.accessed.stride();
        let room = match stride {
            0 => return Clearance { is_clear, further: None },
            1.. => expander.with_constant(Op::Xor, distance, LAST_IN_PAGE),
            _ => expander.binary(Op::Sub, distance, window),
        };
        Clearance { is_clear, further: Some(expander.with_constant(Op::UDiv, room, stride.abs())) }
    }
}
