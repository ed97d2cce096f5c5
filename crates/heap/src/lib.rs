//! The runtime of the fast heap: mimalloc behind a small cache for each thread, as objects that are ready to link.
//! The sources are in `runtime`, and `memopt-driver` decides which programs get them.
//!
//! This crate is a part of the `memopt` command, and has no public API.

#![doc(hidden)]

/// The one system that the runtime is for.
pub const TARGET: &str = env!("RUNTIME_TARGET");

/// Defines `malloc` and its relatives.
pub const MALLOC: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/malloc.o"));

/// Defines `operator new` and `operator delete`. It needs [`MALLOC`] and a C++ library.
pub const OPERATORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/operators.o"));

/// Defines `strdup`, `reallocarray` and the like, so that no preloaded allocator supplies them. It needs [`MALLOC`].
pub const WRAPPERS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/wrappers.o"));

/// The objects are empty unless memopt itself was built for their target.
pub const IS_BUILT: bool = !MALLOC.is_empty();

/// The cache and the tags of `runtime/cache.h` in LLVM's IR. The pass `inline-alloc` works in modules that have them.
///
/// The runtime's definitions replace these. Should the link go without the runtime after all, these stay empty.
pub const CACHE: &str = "
$__memopt_heap_cache = comdat any
@__memopt_heap_cache = weak thread_local(localexec) global [17 x { ptr, i64 }] zeroinitializer, comdat, align 16
$__memopt_heap_tags = comdat any
@__memopt_heap_tags = weak hidden global [65536 x i64] zeroinitializer, comdat, align 16
";

/// Tells `inline-alloc` that Rust's global allocator is the default one, which calls `malloc` and `free`.
pub const RUST_USES_MALLOC: &str = "@__memopt_rust_uses_malloc = external global i8\n";

#[cfg(test)]
mod tests {
    use std::path::Path;

    use memopt_testkit::programs::matching;
    use memopt_testkit::{llvm, run};

    #[test]
    fn the_runtime_is_formatted() {
        let files = ["*.c", "*.h"].into_iter().flat_map(|pattern| matching(Path::new("runtime"), pattern));
        run(llvm("clang-format").args(["--dry-run", "--Werror"]).args(files));
    }

    #[test]
    fn the_runtime_has_no_warnings() {
        let mimalloc = env!("MIMALLOC");
        let mut tidy = llvm("clang-tidy");
        tidy.arg("--quiet").args(matching(Path::new("runtime"), "*.c"));
        tidy.args(["--", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-I", env!("OUT_DIR")]);
        run(tidy.args(["-isystem", &format!("{mimalloc}/include"), "-isystem", &format!("{mimalloc}/src")]));
    }
}
