//! The functions that no pass may change.

use memopt_ir::{FnFlags, Function};

/// Whether function passes must leave the function as it is.
pub(crate) fn is_skipped(f: &Function<'_>) -> bool {
    // A coroutine that is not yet split may resume on another thread, at an edge that means more than it shows.
    f.header().attrs.flags.any(FnFlags::OPTNONE | FnFlags::NAKED | FnFlags::PRESPLIT_COROUTINE)
        || super::sibling_calls::forwards_stack_arguments(f)
}
