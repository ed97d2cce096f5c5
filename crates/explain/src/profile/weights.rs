//! Gives a module a profile's counts as branch weights, from which memopt and LLVM work out frequencies, and
//! marks the accesses that miss the cache.

use memopt_cfg::{Block, Graph};
use memopt_ir::{Error, Function, Module, Op};
use memopt_opt::inquiry::Inquiry;

use super::edges::{self, Edges};
use super::{Counts, Profile, cache, read_function};

/// A module with the branch weights that a profile measured.
#[derive(Debug)]
#[non_exhaustive]
pub struct Weighted {
    pub text: Vec<u8>,
    /// How many functions the profile is of.
    pub matched: usize,
    /// How many have other code than the profile has under their name.
    pub changed: usize,
    /// How many a profile could be of.
    pub eligible: usize,
}

impl Profile {
    /// Gives weights to each branch that ran, in place of those that it had, and marks the accesses that often missed.
    ///
    /// # Errors
    /// If a function is not valid IR.
    pub fn weigh(&self, module: &Module<'_>) -> Result<Weighted, Error> {
        // A path that never ran is rare but possible.
        self.weigh_with(module, 1)
    }

    /// The same for counting what the run did. In a long loop, even a slight chance of each unused exit would cut the
    /// number of iterations.
    pub(crate) fn weigh_exactly(&self, module: &Module<'_>) -> Result<Weighted, Error> {
        self.weigh_with(module, 0)
    }

    /// `extra` is added to the weight of each edge.
    fn weigh_with(&self, module: &Module<'_>, extra: u32) -> Result<Weighted, Error> {
        let mut edits = Vec::new();
        let (mut changed, mut eligible) = (0, 0);
        for &id in module.definitions() {
            let Some(mut f) = read_function(module, id)? else { continue };
            eligible += usize::from(Inquiry::examines(&f));
            match self.counts(&f) {
                Some(counts) => {
                    attach_weights(&mut f, &counts, extra);
                    cache::mark_misses(&mut f, &counts);
                    edits.push(f.write());
                }
                None => changed += usize::from(self.names(&f)),
            }
        }
        Ok(Weighted { text: module.write(&edits).concat(), matched: edits.len(), changed, eligible })
    }
}

fn attach_weights(f: &mut Function<'_>, counts: &Counts, extra: u32) {
    let known = edges::solve(f, counts);
    for block in f.blocks().collect::<Vec<_>>() {
        let Some(weights) = weights(f, counts, &known, block) else { continue };
        f.set_branch_weights(f.terminator(block), weights.into_iter().map(|weight| weight + extra));
    }
}

/// Only blocks are counted. The edges that are not `known` from that share what is left, in proportion to what their
/// targets could have had from here.
fn weights(f: &Function<'_>, counts: &Counts, known: &Edges, block: Block) -> Option<Vec<u32>> {
    let (branch, successors) = (f.terminator(block), f.successors(block));
    if !matches!(f.op(branch), Op::Br | Op::Switch | Op::IndirectBr) || successors.len() < 2 {
        return None;
    }
    let total = counts.runs(branch).filter(|&runs| runs > 0)? as f64;
    let mut sorted = successors.to_vec();
    sorted.sort_unstable();
    let edge = |&next: &Block| {
        let parallel = sorted.partition_point(|&other| other <= next) - sorted.partition_point(|&other| other < next);
        let entries = f.insertion_point(next).and_then(|first| counts.runs(first)).unwrap_or(0) as f64;
        let exact = known.get(&(block, next)).map(|&runs| runs as f64);
        (exact.unwrap_or(entries).min(total) / parallel as f64, exact.is_some())
    };
    let edges: Vec<_> = successors.iter().map(edge).collect();
    let [exact, shared] =
        [true, false].map(|kind| edges.iter().filter(|edge| edge.1 == kind).map(|edge| edge.0).sum::<f64>());
    let share = (total - exact).max(0.0) / shared.max(1.0);
    // Weights are 32-bit.
    let scale = (1e9 / total).min(1.0);
    Some(
        edges
            .iter()
            .map(|&(runs, is_exact)| (runs * scale * if is_exact { 1.0 } else { share }).round() as u32)
            .collect(),
    )
}
