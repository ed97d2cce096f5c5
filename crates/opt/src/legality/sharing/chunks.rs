//! Divides a slot into at most 64 equal chunks, so that a set of its bytes is one word.

use std::ops::Range;

use crate::legality::slot::Slot;

/// A bit for each chunk.
pub(super) type ChunkSet = u64;

#[derive(Clone, Copy)]
pub(super) struct Chunks {
    extent: u64,
    /// The base-two logarithm of a chunk's size.
    shift: u32,
}

impl Chunks {
    pub fn of(slot: &Slot) -> Self {
        let chunk_size = slot.extent.div_ceil(ChunkSet::BITS.into()).next_power_of_two();
        Self { extent: slot.extent, shift: chunk_size.trailing_zeros() }
    }

    /// The chunks that have one of these bytes.
    pub fn overlapped(self, bytes: &Range<u64>) -> ChunkSet {
        let end = bytes.end.min(self.extent);
        if bytes.start < end { numbered(self.round_down(bytes.start)..self.round_up(end)) } else { 0 }
    }

    /// The chunks that have no other bytes.
    pub fn covered(self, bytes: &Range<u64>) -> ChunkSet {
        // The last chunk may be short.
        let end = if bytes.end >= self.extent { self.round_up(self.extent) } else { self.round_down(bytes.end) };
        numbered(self.round_up(bytes.start)..end)
    }

    fn round_down(self, offset: u64) -> u64 {
        offset >> self.shift
    }

    fn round_up(self, offset: u64) -> u64 {
        offset.div_ceil(1 << self.shift)
    }
}

fn numbered(chunks: Range<u64>) -> ChunkSet {
    if chunks.is_empty() {
        return 0;
    }
    let unused_bits = u64::from(ChunkSet::BITS) - (chunks.end - chunks.start);
    ChunkSet::MAX >> unused_bits << chunks.start
}
