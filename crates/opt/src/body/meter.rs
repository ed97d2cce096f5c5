//! What the analyses cost, apart from the passes that ask for them.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// The kinds of analysis that are timed apart.
#[derive(Clone, Copy)]
pub(super) enum Analysis {
    /// Sweeps and repairs of underlying objects and escapes. Splitting a pointer on demand counts as its pass's work.
    Alias,
    /// Dominators, loops, frontiers and must-execute facts.
    ControlFlow,
    MemorySsa,
    /// Frequencies and register pressure.
    Estimates,
}

/// By [`Analysis`], its line in the report of times.
const NAMES: [&str; 4] = ["(alias facts)", "(control flow)", "(MemorySSA)", "(estimates)"];

/// How often and for how long analyses were computed since that was last reported.
#[derive(Default)]
pub(crate) struct Meter {
    pub(super) dominator_trees: Cell<u64>,
    pub(super) alias_sweeps: Cell<u64>,
    pub(super) alias_repairs: Cell<u64>,
    pub(super) memory_ssa: Cell<u64>,
    /// By [`Analysis`]. None unless they are being timed.
    times: Option<[Cell<Duration>; NAMES.len()]>,
}

impl Meter {
    pub fn start_timing(&mut self) {
        self.times = Some(Default::default());
    }

    /// The analyses that were computed since timing started, with their times.
    pub fn stop_timing(&mut self) -> impl Iterator<Item = (&'static str, Duration)> + use<> {
        let times = self.times.take().into_iter().flatten().map(Cell::into_inner);
        NAMES.into_iter().zip(times).filter(|(_, time)| !time.is_zero())
    }

    /// Computes an analysis. Those that it reads must be at hand already, or they would be counted twice.
    #[inline]
    pub(super) fn time<T>(&self, analysis: Analysis, compute: impl FnOnce() -> T) -> T {
        let timer = self.times.as_ref().map(|times| (&times[analysis as usize], Instant::now()));
        let result = compute();
        if let Some((total, start)) = timer {
            total.update(|total| total + start.elapsed());
        }
        result
    }
}
