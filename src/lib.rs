//! The commands `memopt` and `cargo memopt`. This crate has no public API: the library is `memopt-opt`.

#![doc(hidden)]

pub use self::cargo::main as cargo_memopt;
pub use self::command::main as memopt;

mod bisect;
mod cargo;
mod cc;
mod command;
mod compare;
mod comparison;
mod completions;
mod diagnostic;
mod explain;
mod failure;
mod files;
mod findings;
mod in_build;
mod mir;
mod optimize;
mod profile;
mod profiled_build;
mod trace;

#[global_allocator]
static ALLOCATOR: memopt_alloc::Allocator = memopt_alloc::Allocator;
