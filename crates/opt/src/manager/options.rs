//! How to run the optimizer.

use std::num::NonZeroUsize;

use super::Pipeline;
use crate::facts::Link;

/// The settings of one run. Start from [`Options::default`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The passes to run.
    pub pipeline: Pipeline,
    /// The most threads to use. By default, one for each processor.
    pub threads: Option<NonZeroUsize>,
    /// Whether a failure of memopt's own is an error. Otherwise it is a warning, and the function stays as it was.
    pub strict: bool,
    /// Whether to check the code and MemorySSA after every pass, not only the code after the last.
    pub verify_each: bool,
    /// The passes after which each function is printed.
    pub print_after: Option<Pipeline>,
    /// The number of rewrites after which no more are made.
    pub rewrite_limit: Option<u64>,
    /// Whether no other code will be linked that could replace a `weak` or `linkonce` function, or interpose on one.
    pub whole_program: bool,
    /// Whether the link has flags that are not known yet, such as `--wrap`. Only local functions are then summarized.
    pub unseen_link: bool,
    /// Whether to count each kind of rewrite.
    pub statistics: bool,
    /// Whether to time each pass.
    pub time_passes: bool,
}

impl Options {
    pub(crate) fn link(&self) -> Link {
        if self.whole_program {
            Link::WholeProgram
        } else if self.unseen_link {
            Link::Unseen
        } else {
            Link::Ordinary
        }
    }
}
