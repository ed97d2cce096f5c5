//! What a link says to the modules of a program that gets the fast heap. `memopt-heap` has the other side.

use memopt_ir::{GlobalId, Module};

/// The thread's cache of free blocks. A module has it only if `malloc` and `operator new` are the fast heap's.
pub(crate) fn cache(module: &Module<'_>) -> Option<GlobalId> {
    module.find_global(b"__memopt_heap_cache")
}

/// The table that tells from a block's address which bin of the cache it belongs in.
pub(crate) fn tags(module: &Module<'_>) -> Option<GlobalId> {
    module.find_global(b"__memopt_heap_tags")
}

/// Whether Rust's global allocator is known to call `malloc` and `free`.
pub(crate) fn rust_uses_malloc(module: &Module<'_>) -> bool {
    module.find_global(b"__memopt_rust_uses_malloc").is_some()
}
