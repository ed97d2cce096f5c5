//! What each thing is taken to cost, in cycles of a current server core.

use crate::profile::{Misses, Tally};

/// A core runs about three instructions in a cycle.
pub(crate) const INSTRUCTION: f64 = 0.35;
/// An access that is repeated hits the first-level cache, and costs what any instruction does.
pub(crate) const REPEAT: f64 = INSTRUCTION;
/// A `malloc` and its `free`, in glibc. A short-lived block stays in the thread's cache of blocks.
const ALLOCATION: f64 = 90.0;
const SHORT_LIVED_ALLOCATION: f64 = 35.0;
/// What moving a block adds to that.
const REGROWTH: f64 = 40.0;
/// A call of `memcpy` or `memset`, and then each byte.
const COPY: f64 = 10.0;
const BYTE: f64 = 1.0 / 32.0;
/// A miss takes 50 to 300 cycles, but several overlap.
const MISS: f64 = 40.0;
/// A line that the processor prefetches costs only its share of the bandwidth.
const PREFETCHED_LINE: f64 = 6.0;
/// The processor follows a constant stride of up to this many bytes.
const LONGEST_PREFETCHED_STRIDE: u64 = 2048;

pub(crate) fn of_allocations(tally: &Tally) -> f64 {
    let lasting = tally.calls.saturating_sub(tally.short_lived);
    lasting as f64 * ALLOCATION + tally.short_lived as f64 * SHORT_LIVED_ALLOCATION + tally.regrown as f64 * REGROWTH
}

pub(crate) fn of_copies(tally: &Tally) -> f64 {
    tally.calls as f64 * COPY + tally.bytes as f64 * BYTE
}

pub(crate) fn of_misses(misses: &Misses) -> f64 {
    let is_followed = misses.stride().is_some_and(|stride| stride <= LONGEST_PREFETCHED_STRIDE);
    let scattered = if is_followed { PREFETCHED_LINE } else { MISS };
    misses.scattered as f64 * scattered + misses.streamed as f64 * PREFETCHED_LINE
}
