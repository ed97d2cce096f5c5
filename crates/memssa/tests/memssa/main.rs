//! MemorySSA against slow references on random programs, on named problems, and at scale.

mod allocations;
mod named;
mod program;
mod properties;
#[path = "../../../cfg/tests/cfg/random.rs"]
mod random;
mod reference;
mod scale;
