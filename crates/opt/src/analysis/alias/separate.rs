//! Pairs of pointers that the program assumes to be in separate objects.
//!
//! ```text
//! call @llvm.assume(true) ["separate_storage"(%a, %b)]
//! store 6, %b[%i]    ; writes nothing that is based on %a
//! ```

use memopt_cfg::Dominators;
use memopt_ir::{Function, Op, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::pointer::Root;
use super::{Alias, Query};

/// How many assumptions are kept for one pair. Inlining may repeat one any number of times, and a query tries them all.
const MOST_PER_PAIR: usize = 8;

/// By two base pointers, the lesser first, the assumptions that name them.
#[derive(Default)]
pub(super) struct SeparateStorage(FxHashMap<(Value, Value), SmallVec<[Value; 1]>>);

fn pair(a: Value, b: Value) -> (Value, Value) {
    (a.min(b), a.max(b))
}

impl<'m> Alias<'m> {
    pub(super) fn find_separate_storage(&mut self, f: &Function<'m>, dominators: &Dominators) {
        crate::tables::recycle(&mut self.separate.0, 0);
        while let Some(assumption) = self.objects.storage_assumptions.pop() {
            let operands = f.operands(assumption);
            let bundled = &operands[f.call_arguments(assumption).len()..operands.len() - 1];
            for named in bundled.chunks_exact(2) {
                let Some(a) = self.base_of(f, dominators, named[0]) else { continue };
                let Some(b) = self.base_of(f, dominators, named[1]) else { continue };
                let known = self.separate.0.entry(pair(a, b)).or_default();
                // They come last first, and the first dominate the most.
                known.truncate(MOST_PER_PAIR - 1);
                known.insert(0, assumption);
            }
        }
    }

    pub(super) fn has_separate_storage(&self) -> bool {
        !self.separate.0.is_empty()
    }

    fn base_of(&mut self, f: &Function<'m>, dominators: &Dominators, value: Value) -> Option<Value> {
        let root = f.types().is_pointer(f.ty(value)).then(|| self.pointer(f, dominators, value).root)?;
        self.root(root).base
    }

    /// Whether an assumption that has run before `inst` keeps a root of its apart from the query's location.
    #[inline]
    pub(super) fn are_separate(
        &self,
        f: &Function<'m>,
        dominators: &Dominators,
        inst: Value,
        own: &Root,
        query: &Query,
    ) -> bool {
        if self.separate.0.is_empty() {
            return false;
        }
        let has_run = |&assumption: &Value| match (f.block_of(assumption), f.block_of(inst)) {
            _ if f.op(assumption) == Op::Erased => false,
            (home, block) if home == block => f.comes_before(assumption, inst),
            (home, block) => dominators.dominates(home, block),
        };
        // A pointer that is computed again on the way may be to another object than the one that was assumed of.
        let is_fixed = |&source: &Value| dominators.dominates(f.block_of(source), query.within);
        let mut others = self.sources(f, self.root(query.location.pointer.root)).filter(is_fixed);
        others.any(|other| {
            let assumptions = self.sources(f, own).filter_map(|source| self.separate.0.get(&pair(source, other)));
            assumptions.flatten().any(has_run)
        })
    }

    /// The pointers that a root is sure to be based on: its base, and what a phi or a select walks from.
    fn sources(&self, f: &Function<'m>, root: &Root) -> impl Iterator<Item = Value> + use<> {
        // An allocation in a loop names many objects, and a phi may hold an earlier one.
        let object = root.underlying.object().filter(|&object| f.op(object).is_constant_or_argument());
        [root.base, self.root(root.source_root).base, object].into_iter().flatten()
    }
}
