//! Shapes addresses so that the code generator can fold them into loads and stores.

mod displacement;
mod form;
mod indices;
mod separate;
mod sink;
mod web;

pub(crate) use self::separate::run as separate_offsets;
pub(crate) use self::sink::run as sink_addresses;
