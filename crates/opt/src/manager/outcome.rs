//! What a run of the optimizer gives back.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use memopt_ir::{Edits, Module};

use crate::body::Journal;

/// A message about a place in the source.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Remark {
    /// The byte of the source that it is about.
    pub offset: usize,
    /// The text, on one line.
    pub message: String,
}

/// The optimized functions, and what was reported on the way.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// One for each function that was passed on unchanged because memopt could not handle it.
    pub warnings: Vec<Remark>,
    /// What printing passes and [`print_after`](crate::Options::print_after) wrote, in source order.
    pub printed: Vec<u8>,
    /// What `dot-cfg-mssa` drew: one Graphviz graph for each function.
    pub graphs: Vec<u8>,
    /// Counts by pass and description, if [asked for](crate::Options::statistics).
    pub statistics: BTreeMap<(&'static str, &'static str), u64>,
    /// The time of each pass, summed over threads, if [asked for](crate::Options::time_passes).
    pub times: Vec<(&'static str, Duration)>,
    /// With a [limit](crate::Options::rewrite_limit), the last rewrite that was made.
    pub last_rewrite: Option<Remark>,
    /// With a limit, how many more rewrites it would have allowed.
    pub rewrites_left: Option<u64>,
    pub(super) edits: Edits,
}

impl Outcome {
    /// The optimized module's text, in pieces. `module` must be the one that was optimized.
    pub fn text<'a>(&'a self, module: &'a Module<'_>) -> Vec<Cow<'a, [u8]>> {
        module.write(std::slice::from_ref(&self.edits))
    }

    /// The edits that make that text, for a caller that has more to change.
    pub fn edits_mut(&mut self) -> &mut Edits {
        &mut self.edits
    }

    pub(super) fn record(&mut self, journal: Journal) {
        self.printed.extend(journal.printed);
        self.graphs.extend(journal.graphs);
        for (key, count) in journal.counts.into_iter().flatten() {
            *self.statistics.entry(key).or_default() += count;
        }
    }
}
