//! Facts about one function. None of this changes the code.

pub(crate) mod alias;
pub(crate) mod certainty;
pub(crate) mod conditions;
pub(crate) mod frequency;
pub(crate) mod linear;
pub(crate) mod pressure;
pub(crate) mod range;
