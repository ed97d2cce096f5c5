//! The environment variables that tell the library what to do. Both memopt and the library are built with this file.

/// The library is known in `LD_PRELOAD` by the name of its file.
pub const FILE_NAME: &str = "memopt-shim.so";

/// The program to pipe each module through. It reads all of a module, and then writes another.
pub const FILTER: &str = "__MEMOPT_SHIM_FILTER";
/// That program's one argument.
pub const FILTER_FLAG: &str = "--filter-for-compiler";

/// If set, what the compiler starts in turn goes without the library.
pub const NOT_INHERITED: &str = "__MEMOPT_SHIM_NOT_INHERITED";
/// If set, modules lose their debug information.
pub const STRIP: &str = "__MEMOPT_SHIM_STRIP";
/// If set, its value is printed by a process in which the library could work.
pub const PROBE: &str = "__MEMOPT_SHIM_PROBE";
