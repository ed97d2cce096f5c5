//! Which bytes the sweep has seen written. Most loads read none of them, and so need no clobber query to find a writer.

use crate::analysis::alias::Location;
use crate::body::Body;

/// Offsets are told apart in words of 2 to this power bytes.
const WORD_BITS: u32 = 2;

/// By root without indices, a bit for each word, modulo 64, that a store or a memory intrinsic has written at any index.
#[derive(Default)]
pub(super) struct WrittenWords(Vec<u64>);

impl WrittenWords {
    #[inline]
    pub fn add_store(&mut self, body: &Body<'_>, location: &Location) {
        *self.at_base(body, location) |= words(location);
    }

    /// A `memset` may cover a location whatever its indices are, so its offsets say nothing.
    pub fn add_intrinsic(&mut self, body: &Body<'_>, destination: &Location) {
        *self.at_base(body, destination) = u64::MAX;
    }

    /// False only if no write that was added is known to cover a byte of the location.
    #[inline]
    pub fn may_cover(&self, body: &Body<'_>, location: &Location) -> bool {
        self.0.get(base_of(body, location)).is_some_and(|written| written & words(location) != 0)
    }

    #[inline]
    fn at_base(&mut self, body: &Body<'_>, location: &Location) -> &mut u64 {
        let base = base_of(body, location);
        if base >= self.0.len() {
            self.0.resize(2 * base + 16, 0);
        }
        &mut self.0[base]
    }
}

#[inline]
fn base_of(body: &Body<'_>, location: &Location) -> usize {
    body.alias().root(location.pointer.root).base_root.index()
}

#[inline]
fn words(location: &Location) -> u64 {
    let Some(size @ 1..=128) = location.extent.limit() else { return u64::MAX };
    let first = location.pointer.offset >> WORD_BITS;
    let skipped = (location.pointer.offset - (first << WORD_BITS)) as u64;
    let count = (skipped + size).div_ceil(1 << WORD_BITS);
    ((1u64 << count) - 1).rotate_left(first as u32)
}
