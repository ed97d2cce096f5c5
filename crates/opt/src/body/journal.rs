//! What the passes did, and what they refused to do.

use memopt_ir::Value;
use rustc_hash::FxHashMap;

use super::{BlockRefusal, CopyRefusal, HeapVerdict, PrefetchRefusal};

/// Why an access is still there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kept {
    /// The value that `earlier` loaded or stored may have been changed by `writer`.
    Clobbered { earlier: Value, writer: Value },
    /// The same, where `earlier` is on just one of the paths to the load.
    ClobberedOnPath { earlier: Value, writer: Value },
    /// The address is the same in every iteration of a loop, but this instruction in the loop may write there.
    WrittenInLoop(Value),
    /// The store would be delayed past this instruction, which may read the location.
    ReadInLoop(Value),
    /// The access does not run on every path, and its address may not be valid on the others.
    MayFault,
    /// Storing after the loop could add a store that the program does not make, or miss one.
    MayAddStore,
    /// The store may be overwritten, but this instruction may read it first.
    ReadLater(Value),
    /// The copy reads a temporary that `first` filled, but `writer` may have changed what `first` read.
    SourceClobbered { first: Value, writer: Value },
    /// One rewrite of a copy was tried, and stopped by something else.
    Copy(CopyRefusal),
    /// The allocation's block is filled by a copy, and its readers cannot be given the original.
    Clone(BlockRefusal),
    /// No register is free to hold the value.
    NoRegister,
    /// A second version of the loop might have done without the access, but none was made.
    OneVersion(Declined),
    /// The access misses the cache, and one loop around it does or does not prefetch it.
    Prefetch(Result<(), PrefetchRefusal>),
}

/// Why a loop was neither peeled nor given a test for overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Declined {
    /// The function is optimized for size.
    ForSize,
    /// The loop is large, or the function's budget is spent.
    TooLarge,
    /// It is expected to run seldom, or to make few iterations.
    NotHot,
    /// It has an instruction or an annotation that forbids a copy, or more than one back edge.
    CannotCopy,
    /// The addresses that some other access reaches cannot be computed before the loop.
    UnknownRange,
    /// The two ranges are at one pointer and overlap, so the test could never pass.
    AlwaysOverlaps,
    /// The test would cost more than the accesses that it saves.
    TestTooCostly,
    /// No register is free to hold the value.
    NoRegister,
    /// An iteration has effects before it comes to the guarded load, so it cannot be started again.
    WorkBeforeGuard,
}

#[derive(Default)]
pub(crate) struct Journal {
    /// The pass that is running.
    pub pass: &'static str,
    /// By pass and rewrite, if statistics are wanted.
    pub counts: Option<FxHashMap<(&'static str, &'static str), u64>>,
    /// How many more rewrites may be made, if there is a limit.
    pub remaining: Option<u64>,
    /// With a limit, the last rewrite made: its pass, its description and its offset in the source.
    pub last: Option<(&'static str, &'static str, usize)>,
    /// Each refusal in order, if they are wanted.
    pub refusals: Option<Vec<(Value, Kept)>>,
    /// What `heap-to-stack` decided.
    pub heap_verdicts: Vec<HeapVerdict>,
    /// What printing passes wrote.
    pub printed: Vec<u8>,
    /// What `dot-cfg-mssa` wrote.
    pub graphs: Vec<u8>,
}

impl Journal {
    #[inline]
    pub fn permit(&mut self, rewrite: &'static str, offset: impl FnOnce() -> usize) -> bool {
        if let Some(remaining) = &mut self.remaining {
            let Some(fewer) = remaining.checked_sub(1) else { return false };
            (*remaining, self.last) = (fewer, Some((self.pass, rewrite, offset())));
        }
        self.count(rewrite, 1);
        true
    }

    /// Adds to a statistic.
    #[inline]
    pub fn count(&mut self, what: &'static str, times: u64) {
        if let Some(counts) = self.counts.as_mut().filter(|_| times > 0) {
            *counts.entry((self.pass, what)).or_default() += times;
        }
    }

    /// Whether refusals are recorded. A pass must then look for the reason, even where it can tell the outcome sooner.
    #[inline]
    pub fn wants_reasons(&self) -> bool {
        self.refusals.is_some()
    }

    /// Records why an access stays.
    #[inline]
    pub fn refuse(&mut self, inst: Value, reason: Kept) {
        if let Some(refusals) = &mut self.refusals {
            refusals.push((inst, reason));
        }
    }
}
