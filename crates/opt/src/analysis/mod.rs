//! Facts about one function. None of this changes the code.

pub(crate) mod alias;
pub(crate) mod conditions;
pub(crate) mod frequency;
pub(crate) mod linear;
pub(crate) mod must_execute;
pub(crate) mod pressure;
pub(crate) mod range;
