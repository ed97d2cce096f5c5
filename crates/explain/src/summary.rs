//! Where a profiled run's time went.

use serde::Serialize;

/// An access that is repeated hits the first-level cache, which serves two in a cycle.
pub(crate) const CYCLES_PER_REPEAT: f64 = 0.5;

/// A way in which memory costs time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Category {
    Allocation,
    Copies,
    Misses,
    Repeats,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Summary {
    pub parts: [Part; 4],
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Part {
    pub category: Category,
    pub label: &'static str,
    /// Of the estimated run time, from 0 to 1.
    pub share: f64,
    /// What was counted.
    pub detail: String,
}

/// A share, no more exactly than an estimate deserves.
pub(crate) fn percent(share: f64) -> String {
    match 100.0 * share {
        ..0.05 => "under 0.1%".to_owned(),
        percent @ ..9.95 => format!("{percent:.1}%"),
        percent => format!("{percent:.0}%"),
    }
}
