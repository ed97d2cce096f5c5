//! Hash tables that are used again and again.

use rustc_hash::{FxBuildHasher, FxHashMap};

/// Empties a table that is about to get some `expected` entries. Clearing one costs its capacity, which one large use
/// would make every later one pay.
pub(crate) fn recycle<K, V>(table: &mut FxHashMap<K, V>, expected: usize) {
    if (expected..=16 * expected + 256).contains(&table.capacity()) {
        table.clear();
    } else {
        *table = FxHashMap::with_capacity_and_hasher(expected, FxBuildHasher);
    }
}
