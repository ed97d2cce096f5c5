//! Which accesses go through the cache that `cache.ll` models, and which of them are marked as missing it.

use memopt_ir::{Constant, FieldValue, Function, MetadataNode, NodeRef, Op, Type, Value};

use super::watch::range_of;
use super::{Counts, InstCounts};

/// Fewer misses than this take some tens of microseconds in all, which is not worth any code.
const FEWEST_MISSES: u64 = 1000;

/// A load or store that goes through the modelled cache.
pub(super) struct Modelled {
    pub access: Value,
    pub address: Value,
}

/// All loads and stores but those at a fixed place in the frame or in a global, which are many and seldom miss.
pub(super) fn modelled_accesses(f: &Function<'_>) -> Vec<Modelled> {
    let insts = f.blocks().flat_map(|block| f.insts(block));
    let accesses = insts.filter_map(|access| Some(Modelled { access, address: range_of(f, access)?.address }));
    accesses.filter(|modelled| !is_fixed(f, modelled.address)).collect()
}

fn is_fixed(f: &Function<'_>, address: Value) -> bool {
    let parts = if f.op(address) == Op::Gep { f.operands(address) } else { std::slice::from_ref(&address) };
    parts.iter().all(|&part| f.op(part) == Op::Alloca || f.op(part).is_constant())
}

/// Attaches `!memopt.misses !{i64 misses, i64 runs}` to each access that missed often, for the pass `prefetch`.
pub(super) fn mark_misses(f: &mut Function<'_>, counts: &Counts) {
    for Modelled { access, .. } in modelled_accesses(f) {
        let InstCounts { runs, misses, .. } = counts.0.get(&access).copied().unwrap_or_default();
        if misses >= FEWEST_MISSES {
            let fields = [misses, runs].map(|count| FieldValue::Constant(Constant::int(Type::I64, count.into())));
            let node = NodeRef::new(&MetadataNode::tuple(fields), f.types());
            f.set_metadata(access, "memopt.misses", Some(node));
        }
    }
}
