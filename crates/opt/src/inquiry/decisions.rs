//! What the passes decided about copies, heap blocks and accesses that miss the cache.

use memopt_ir::{Error, GlobalId, Op};
use rustc_hash::FxHashMap;

use super::{CloneRefusal, CopyRefusal, HeapVerdict, Inquiry, PrefetchRefusal, Site};
use crate::body::{Body, Kept};

/// By the site of each copy that is still there, why the first rewrite that tried it was stopped. The
/// rewrites of `Box::new` and `Vec::push` come last, but their own reasons say more.
pub(super) fn kept_copies(body: &Body<'_>) -> FxHashMap<Site, CopyRefusal> {
    let mut kept = FxHashMap::default();
    for &(copy, why) in body.journal.refusals.iter().flatten().filter(|(copy, _)| body.op(*copy) != Op::Erased) {
        let refusal = match why {
            Kept::Copy(refusal) => refusal,
            Kept::SourceClobbered { first, writer } => CopyRefusal::SourceClobbered { first, writer },
            _ => continue,
        };
        let reason = kept.entry(body.offset(copy)).or_insert(refusal);
        if matches!(refusal, CopyRefusal::AllocatorMayNotice | CopyRefusal::BuilderMayReachVector(_)) {
            *reason = refusal;
        }
    }
    kept
}

/// By the site of an allocation, why its readers do not read what it is a copy of.
pub(super) fn kept_clones(body: &Body<'_>) -> FxHashMap<Site, CloneRefusal> {
    let refusal =
        |&(allocation, why)| if let Kept::Clone(why) = why { Some((body.offset(allocation), why)) } else { None };
    body.journal.refusals.iter().flatten().filter_map(refusal).collect()
}

/// By the site of each access that is marked as missing the cache, whether it is prefetched. Where no loop around it
/// does so, the innermost loop's reason counts, unless that is only that the loop is short.
pub(super) fn prefetches(body: &Body<'_>) -> FxHashMap<Site, Result<(), PrefetchRefusal>> {
    let mut outcomes = FxHashMap::default();
    for &(access, why) in body.journal.refusals.iter().flatten() {
        if let Kept::Prefetch(outcome) = why {
            let known = outcomes.entry(body.offset(access)).or_insert(outcome);
            if outcome.is_ok() || *known == Err(PrefetchRefusal::ShortLoop) {
                *known = outcome;
            }
        }
    }
    outcomes
}

impl<'m> Inquiry<'m> {
    /// What `heap-to-stack` decided for each allocation that it looked at.
    pub fn heap_verdicts(&self) -> &[HeapVerdict] {
        &self.solved().heap_verdicts
    }

    /// Whether each access of a function that a profile has marked is prefetched, in the order of the instructions.
    /// An instruction that the pass did not consider has None.
    ///
    /// # Errors
    /// As for [`examine`](Self::examine).
    pub fn prefetches(&'m self, id: GlobalId) -> Result<Vec<Option<Result<(), PrefetchRefusal>>>, Error> {
        let Some(case) = self.examine(id)? else { return Ok(Vec::new()) };
        let f = case.original();
        let insts = f.blocks().flat_map(|block| f.insts(block));
        Ok(insts.map(|inst| case.prefetches.get(&f.offset(inst)).copied()).collect())
    }
}
