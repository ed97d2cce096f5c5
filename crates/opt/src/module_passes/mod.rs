//! The passes that change several functions together, and what they plan with.

pub(crate) mod heap;
pub(crate) mod plan;
