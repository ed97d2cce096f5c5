//! What the pass decided for each allocation, for statistics and for `memopt explain`.

use super::contexts::Site;
use super::escape::Escape;
use crate::body::HeapRefusal as Refusal;
use crate::body::{HeapVerdict, Located};

#[derive(Default)]
pub(super) struct Verdicts {
    /// Of two for one path, the later counts.
    pub all: Vec<HeapVerdict>,
    /// One for each family that stays on the heap.
    pub refusals: Vec<Refusal>,
}

impl Verdicts {
    /// Refuses each allocation that an analysis followed, and returns the indices of the verdicts.
    pub fn add(&mut self, escape: &Escape<'_, '_>, refusal: Refusal) -> Vec<usize> {
        let contexts = &escape.contexts;
        let locate = |site: Site| Located { function: contexts.function(site.context).id(), inst: site.value };
        let first = self.all.len();
        for &allocation in &escape.allocations {
            let calls = [allocation].into_iter().chain(contexts.calls_to(allocation.context)).map(locate).collect();
            self.all.push(HeapVerdict { calls, outcome: Err(refusal), escape: escape.lost_at.map(locate) });
        }
        (first..self.all.len()).collect()
    }

    /// Settles the verdicts of one family.
    pub fn decide(&mut self, indices: &[usize], outcome: Result<(), Refusal>) {
        self.refusals.extend(outcome.err());
        for &index in indices {
            self.all[index].outcome = outcome;
        }
    }
}
