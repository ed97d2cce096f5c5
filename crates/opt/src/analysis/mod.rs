//! Facts about one function. None of this changes the code.

pub(crate) mod alias;
pub(crate) mod certainty;
pub(crate) mod descent;
pub(crate) mod frequency;
pub(crate) mod induction;
pub(crate) mod linear;
pub(crate) mod pressure;
pub(crate) mod range;
pub(crate) mod slot;
