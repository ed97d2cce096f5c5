//! What `!llvm.loop` metadata says of a loop.

use memopt_cfg::{Block, Graph, Loops};
use memopt_ir::{Function, MetadataKind, MetadataOperand};

/// Whether the `!llvm.loop` of the loop that this latch closes names one of these properties.
pub(crate) fn has_loop_property(f: &Function<'_>, latch: Block, names: &[&str]) -> bool {
    let is_named = |property: &MetadataOperand<'_>| {
        let name = property.node().and_then(|node| f.module().first_element(node));
        matches!(name, Some(MetadataOperand::String(name)) if names.iter().any(|wanted| *name == *wanted.as_bytes()))
    };
    f.metadata(f.terminator(latch), MetadataKind::Loop).is_some_and(|id| f.module().tuple(id).iter().any(is_named))
}

const DISABLE_LICM: &[&str] = &["llvm.licm.disable"];

/// Whether any branch has `llvm.licm.disable`.
pub(crate) fn disables_licm_anywhere(f: &Function<'_>) -> bool {
    f.blocks().any(|block| has_loop_property(f, block, DISABLE_LICM))
}

/// By loop, whether it or a loop inside it has `llvm.licm.disable`.
pub(crate) fn loops_without_licm(f: &Function<'_>, loops: &Loops) -> Vec<bool> {
    let mut is_disabled = vec![false; loops.len()];
    for l in loops.iter().rev() {
        let mut latches = f.predecessors(loops.header(l)).iter().filter(|&&from| loops.contains(l, from));
        is_disabled[l.index()] |= latches.any(|&latch| has_loop_property(f, latch, DISABLE_LICM));
        if let Some(outer) = loops.parent(l) {
            is_disabled[outer.index()] |= is_disabled[l.index()];
        }
    }
    is_disabled
}
