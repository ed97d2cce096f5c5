//! A shared library to preload into a compiler. Just before code generation, it pipes the module's text through a
//! program, and has the compiler go on with the result. Its source is in `library`.
//!
//! This crate is a part of the `memopt` command, and has no public API.

#![doc(hidden)]

pub mod variables;

/// Empty unless memopt was built for Linux with glibc.
pub const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/shim.so"));
