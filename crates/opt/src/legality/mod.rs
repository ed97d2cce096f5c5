//! The rules that say whether a rewrite is allowed. No pass has its own copy of one.

pub(crate) mod control;
pub(crate) mod merge;
pub(crate) mod outlining;
pub(crate) mod placement;
pub(crate) mod profit;
pub(crate) mod retyping;
pub(crate) mod sharing;
pub(crate) mod sibling_calls;
pub(crate) mod speculation;
pub(crate) mod vectors;
pub(crate) mod visibility;
