//! What the pass decided for each allocation, for statistics and for `memopt explain`.

use memopt_ir::{GlobalId, Value};

use super::contexts::Site;
use super::escape::Escape;
use super::refusal::Refusal;
use super::search::Family;

/// An instruction of a function as the source has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Located {
    /// The function that has it.
    pub function: GlobalId,
    /// The instruction.
    pub inst: Value,
}

/// Whether the blocks that one path of calls allocates get a buffer in the frame of the path's outermost function.
#[derive(Clone, Debug)]
pub struct Verdict {
    /// The allocation, and then the calls that lead to it.
    pub calls: Vec<Located>,
    /// Whether they get one, or else why not.
    pub outcome: Result<(), Refusal>,
    /// The instruction past which a pointer to the block could not be followed.
    pub escape: Option<Located>,
}

#[derive(Default)]
pub(super) struct Verdicts {
    /// Of two for one path, the later counts.
    pub all: Vec<Verdict>,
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
            self.all.push(Verdict { calls, outcome: Err(refusal), escape: escape.lost_at.map(locate) });
        }
        (first..self.all.len()).collect()
    }

    pub fn decide(&mut self, family: &Family, outcome: Result<(), Refusal>) {
        self.refusals.extend(outcome.err());
        for &index in &family.verdicts {
            self.all[index].outcome = outcome;
        }
    }
}
