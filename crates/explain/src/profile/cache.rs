//! Which accesses go through the cache that `runtime/cache.ll` models, what it counts, and which of them are marked as missing it.

use memopt_cfg::{Block, Dominators};
use memopt_ir::{Constant, FieldValue, Function, MetadataNode, NodeRef, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::range::{Length, Range, range_of};
use super::{Counts, InstCounts};
use crate::insts::instructions;
use crate::layout::LINE_SIZE;

/// Fewer misses than this take some tens of microseconds in all, which is not worth any code.
pub(crate) const FEWEST_MISSES: u64 = 1000;
/// The model sees the use of a line in words of this many bytes.
const WORD_SIZE: u64 = 4;

/// The counters of one access.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Misses {
    /// The misses outside a stream.
    pub scattered: u64,
    /// The misses near the one before, which the processor prefetches by itself.
    pub streamed: u64,
    /// The scattered misses that were as far from the one before as that was from its own.
    pub strided: u64,
    /// The sum of those distances, in bytes.
    pub strides: u64,
    /// How many words had been used of the lines that the access brought in, when they were evicted.
    pub used_words: u64,
    pub evicted_lines: u64,
}

impl Misses {
    pub(super) const COUNTERS: usize = 6;

    pub(super) fn from_words(words: [u64; Self::COUNTERS]) -> Self {
        let [scattered, streamed, strided, strides, used_words, evicted_lines] = words;
        Self { scattered, streamed, strided, strides, used_words, evicted_lines }
    }

    pub(super) fn to_words(self) -> [u64; Self::COUNTERS] {
        [self.scattered, self.streamed, self.strided, self.strides, self.used_words, self.evicted_lines]
    }

    pub fn add(&mut self, other: Self) {
        let (own, other) = (self.to_words(), other.to_words());
        *self = Self::from_words(std::array::from_fn(|index| own[index].saturating_add(other[index])));
    }

    /// How many lines it brought in.
    pub fn lines(&self) -> u64 {
        self.scattered.saturating_add(self.streamed)
    }

    /// The usual distance in bytes from one scattered miss to the next, if most of them keep to one.
    pub fn stride(&self) -> Option<u64> {
        (self.strided > self.scattered / 2).then(|| self.strides / self.strided)
    }

    /// How many bytes of a line were used, on average, while it was in the cache.
    pub fn used_bytes(&self) -> Option<u64> {
        let bytes = self.used_words as f64 * WORD_SIZE as f64 / self.evicted_lines as f64;
        (self.evicted_lines > 0).then(|| bytes.round() as u64)
    }
}

/// A load or store that goes through the modelled cache.
pub(super) struct Modelled {
    pub access: Value,
    pub address: Value,
    size: u64,
}

impl Modelled {
    /// A bit for each word that it touches in a line.
    pub fn word_mask(&self) -> u64 {
        (1 << self.size.clamp(1, LINE_SIZE).div_ceil(WORD_SIZE)) - 1
    }
}

/// All loads and stores, but for two kinds that are many and seldom miss: those at a fixed place in the frame or in a
/// global, and those whose address has been used on every path to them. It takes thousands of misses to evict a line.
pub(super) fn modelled_accesses(f: &Function<'_>, dominators: &Dominators) -> Vec<Modelled> {
    let mut accesses = Vec::new();
    let mut last_use: FxHashMap<Value, Block> = FxHashMap::default();
    for &block in dominators.rpo() {
        for access in f.insts(block) {
            let Some(Range { address, size: Length::Constant(size) }) = range_of(f, access) else { continue };
            let is_used = last_use.get(&address).is_some_and(|&earlier| dominators.dominates(earlier, block));
            if !is_used && !is_fixed(f, address) {
                last_use.insert(address, block);
                accesses.push(Modelled { access, address, size });
            }
        }
    }
    accesses
}

fn is_fixed(f: &Function<'_>, address: Value) -> bool {
    let parts = if f.op(address) == Op::Gep { f.operands(address) } else { std::slice::from_ref(&address) };
    parts.iter().all(|&part| f.op(part) == Op::Alloca || f.op(part).is_constant())
}

/// Attaches `!memopt.misses !{i64 misses, i64 runs}` to each access that missed often, for the pass `prefetch`.
pub(super) fn mark_misses(f: &mut Function<'_>, counts: &Counts) {
    let insts: Vec<Value> = instructions(f).collect();
    for access in insts {
        let InstCounts { runs, misses, .. } = counts.0.get(&access).copied().unwrap_or_default();
        if misses.scattered >= FEWEST_MISSES {
            let fields =
                [misses.scattered, runs].map(|count| FieldValue::Constant(Constant::int(Type::I64, count.into())));
            let node = NodeRef::new(&MetadataNode::tuple(fields), f.types());
            f.set_metadata(access, "memopt.misses", Some(node));
        }
    }
}
