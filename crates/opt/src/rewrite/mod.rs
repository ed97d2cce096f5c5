//! The rewrites that several passes are made of.

pub(crate) mod address;
pub(crate) mod branches;
pub(crate) mod build;
pub(crate) mod bypass;
pub(crate) mod coerce;
pub(crate) mod dead;
pub(crate) mod fold;
pub(crate) mod lift;
pub(crate) mod local_block;
mod materialize;
pub(crate) mod phis;
pub(crate) mod preheaders;
pub(crate) mod reaching;
pub(crate) mod simplify;
pub(crate) mod ssa_updater;
