//! What the user asks to be reported.

use crate::finding::{Finding, Reason};
use crate::profile::Profile;

/// What to report. Start from [`Settings::default`].
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// Whether to explain the code as the compiler left it, with the accesses that memopt removes.
    pub as_compiled: bool,
    /// Whether to report accesses that are in library code all the way out.
    pub libraries: bool,
    /// If there are any, a finding's file must contain one of these.
    pub files: Vec<String>,
    /// If there are any, some function in a finding's inlining chain must contain one of these.
    pub functions: Vec<String>,
    /// If there are any, a finding must have one of these.
    pub reasons: Vec<Reason>,
    /// How many findings to keep.
    pub top: Option<usize>,
    /// What to rank by, instead of estimates.
    pub profile: Option<Profile>,
    /// Whether to draw each function, for [`Report::html`](crate::Report::html).
    pub drawings: bool,
}

impl Settings {
    pub(crate) fn admits(&self, finding: &Finding, is_library: bool) -> bool {
        let has_any = |text: &str, parts: &[String]| parts.is_empty() || parts.iter().any(|part| text.contains(part));
        let mut functions =
            finding.inlining.iter().map(|frame| &frame.function).chain([&finding.function, &finding.symbol]);
        (self.libraries || !is_library)
            && has_any(&finding.location.file, &self.files)
            && functions.any(|function| has_any(function, &self.functions))
            && (self.reasons.is_empty() || self.reasons.contains(&finding.reason))
    }
}
