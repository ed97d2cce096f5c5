//! Pieces of memory, and whether two at one base can overlap.

use super::pointer::{Pointer, Root, RootId, Spread, gcd};
use super::scopes::ScopeList;
use super::underlying::Time;
use crate::facts::Extent;
use crate::facts::tbaa::TbaaTag;

/// Two offsets that are closer than this, plus exact multiples of a stride, cannot wrap round the address space.
/// Across a wrap, only the stride's power of two would still divide their distance.
const MOST_EXACT_DISTANCE: i128 = 1 << 24;

/// The alias metadata of an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct AliasTags {
    pub ty: TbaaTag,
    pub scopes: ScopeList,
    pub noalias: ScopeList,
}

impl Default for AliasTags {
    fn default() -> Self {
        Self { ty: TbaaTag::ANY, scopes: ScopeList::default(), noalias: ScopeList::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Location {
    pub pointer: Pointer,
    pub extent: Extent,
    pub tags: AliasTags,
    /// When the pointer was made. It cannot point into an object that escapes later.
    pub time: Time,
    /// Whether nothing changes it while the function runs.
    pub is_constant: bool,
}

impl Location {
    /// The size, if it is known exactly.
    #[inline]
    pub fn size(&self) -> Option<u64> {
        if let Extent::Exactly(size) = self.extent { Some(size) } else { None }
    }

    /// The same bytes, whatever type they are accessed at.
    pub fn untyped(mut self) -> Self {
        self.tags.ty = TbaaTag::ANY;
        self
    }

    /// A location at `root` that covers this one, whose own root adds to that a number within these bounds.
    pub fn spread_over(&self, root: RootId, bounds: Option<(i64, i64)>) -> Self {
        let covering = bounds.zip(self.extent.limit()).and_then(|((low, high), size)| {
            Some((self.pointer.offset.checked_add(low)?, Extent::AtMost(high.abs_diff(low).checked_add(size)?)))
        });
        let (offset, extent) = covering.unwrap_or((0, Extent::Anywhere));
        Self { pointer: Pointer { root, offset }, extent, ..*self }
    }

    /// How far into `outer` this starts, if it lies wholly inside. Both must be seen in one iteration.
    #[inline]
    pub fn offset_in(&self, outer: &Self) -> Option<u64> {
        let offset = u64::try_from(self.pointer.offset.checked_sub(outer.pointer.offset)?).ok()?;
        let fits = offset.checked_add(self.extent.limit()?)? <= outer.size()?;
        (self.pointer.root == outer.pointer.root && fits).then_some(offset)
    }
}

/// Whether two locations that have one base may share a byte.
#[inline(always)]
pub(super) fn may_overlap(a: &Location, a_root: &Root, b: &Location, b_root: &Root) -> bool {
    match (a.extent, b.extent) {
        (Extent::Exactly(a_size), Extent::Exactly(b_size))
            if a.pointer.root == b.pointer.root && a_size > 0 && b_size > 0 =>
        {
            let distance = a_root.wrap(b.pointer.offset.wrapping_sub(a.pointer.offset));
            distance.unsigned_abs() < if distance < 0 { b_size } else { a_size }
        }
        _ => may_overlap_loosely(a, a_root, b, b_root),
    }
}

#[inline(never)]
fn may_overlap_loosely(a: &Location, a_root: &Root, b: &Location, b_root: &Root) -> bool {
    // A hull round several accesses may be so long that its end lies before its start.
    let is_endless = |location: &Location| match location.extent {
        Extent::AtMost(size) => size >> (a_root.index_bits.clamp(1, 64) - 1) != 0,
        extent => extent == Extent::Anywhere,
    };
    if is_endless(a) || is_endless(b) {
        return true;
    }
    let size = |location: &Location| i128::from(location.extent.limit().unwrap_or(u64::MAX));
    let (a_size, b_size) = (size(a), size(b));
    let distance = i128::from(a_root.wrap(b.pointer.offset.wrapping_sub(a.pointer.offset)));
    if a.pointer.root == b.pointer.root {
        return distance < a_size && -distance < b_size;
    }
    let (a_spread, b_spread) = differing_terms(a.pointer.root, a_root, b.pointer.root, b_root);
    // The ranges of the indices may keep the two apart.
    if let (Some(a_bounds), Some(b_bounds)) = (a_spread.bounds, b_spread.bounds) {
        let least = distance + i128::from(b_bounds.0) - i128::from(a_bounds.1);
        let most = distance + i128::from(b_bounds.1) - i128::from(a_bounds.0);
        let cannot_wrap = least.abs().max(most.abs()) < 1 << (a_root.index_bits - 1);
        if cannot_wrap && (least >= a_size || -most >= b_size) {
            return false;
        }
    }
    // So may the bytes that each takes of their common stride.
    let stride = gcd(a_spread.stride, b_spread.stride).max(1);
    let is_near = distance.abs() < MOST_EXACT_DISTANCE;
    let stride = i128::from(if is_near { stride } else { 1 << stride.trailing_zeros() });
    let gap = if stride & (stride - 1) == 0 { distance & (stride - 1) } else { distance.rem_euclid(stride) };
    gap < a_size || stride - gap < b_size
}

/// What each root adds to a part that both share.
fn differing_terms(a: RootId, a_root: &Root, b: RootId, b_root: &Root) -> (Spread, Spread) {
    let parent = |root: &Root| root.step.map(|step| step.0);
    match (parent(a_root), parent(b_root)) {
        (Some(parent), _) if parent == b => (a_root.last_spread, Spread::ZERO),
        (_, Some(parent)) if parent == a => (Spread::ZERO, b_root.last_spread),
        (a_parent, b_parent) if a_parent == b_parent => (a_root.last_spread, b_root.last_spread),
        _ => (a_root.spread, b_root.spread),
    }
}
