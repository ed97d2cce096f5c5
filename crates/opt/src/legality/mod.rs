//! The rules that say whether a rewrite is allowed. No pass has its own copy of one.

pub(crate) mod added_loads;
pub(crate) mod calls;
pub(crate) mod coercion;
pub(crate) mod contents;
pub(crate) mod copy_source;
pub(crate) mod early_allocation;
pub(crate) mod fuel;
pub(crate) mod induction;
pub(crate) mod invariant_copy;
pub(crate) mod look_ahead;
pub(crate) mod loops;
pub(crate) mod merge;
pub(crate) mod operands;
pub(crate) mod outlining;
pub(crate) mod promotion;
pub(crate) mod removal;
pub(crate) mod retyping;
pub(crate) mod sharing;
pub(crate) mod sibling_calls;
pub(crate) mod skipped;
pub(crate) mod slot;
pub(crate) mod speculation;
pub(crate) mod store_sinking;
pub(crate) mod visibility;
