//! The function passes. The manager's table says at which phase each runs.

pub(crate) mod adce;
pub(crate) mod addressing;
pub(crate) mod borrow_copies;
pub(crate) mod copies;
pub(crate) mod dse;
pub(crate) mod gvn;
pub(crate) mod gvn_hoist;
pub(crate) mod inline_alloc;
pub(crate) mod inline_mem;
pub(crate) mod licm;
mod load_pre;
pub(crate) mod mldst_motion;
pub(crate) mod numbering;
pub(crate) mod prefetch;
pub(crate) mod print;
pub(crate) mod shrink_wrap;
pub(crate) mod simplifycfg;
pub(crate) mod sroa;
mod triage;
pub(crate) mod untag_puns;
