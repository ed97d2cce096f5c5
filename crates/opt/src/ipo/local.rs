//! The summary of one function before anything is known of its callees. It is plain data, and outlives the body.

use memopt_ir::{Captures, GlobalId, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::call_site::{CallSite, PointerId};
use crate::facts::{Bytes, Footprint, Summary};

pub(crate) struct LocalSummary {
    /// What the function does apart from its `calls` and its uses of `pointers`.
    pub(super) own: Summary,
    /// The calls whose targets may get a summary.
    pub(super) calls: Vec<CallSite>,
    /// First one for each parameter. Then the results of calls that may return one of these, and the local objects
    /// that are passed to an internal function.
    pub(super) pointers: Vec<TrackedPointer>,
    /// The place in `pointers` of each local object that is passed to an internal function.
    pub(super) locals: FxHashMap<Value, PointerId>,
    /// Whether it has a loop that is sure to end only if all that the function calls is understood.
    pub(super) has_loop: bool,
    /// The functions that it calls in some way that `calls` does not describe.
    pub(super) opaque_callees: OpaqueCallees,
}

pub(super) enum OpaqueCallees {
    Listed(Vec<GlobalId>),
    All,
}

/// What the function does with one pointer, and with all that is computed from it.
#[derive(Default)]
pub(super) struct TrackedPointer {
    /// Relative to the pointer, as if it were the first parameter.
    pub footprints: Vec<Footprint>,
    pub captures: Captures,
    /// Whether it is used where the function can no longer return.
    pub is_used_on_failure: bool,
    pub passed: SmallVec<[Passed; 2]>,
}

/// A tracked pointer as the argument of a call.
pub(super) struct Passed {
    /// Places in [`LocalSummary::calls`] and in that call's arguments.
    pub call: usize,
    pub argument: usize,
    /// How far from the pointer the argument is.
    pub offsets: Bytes,
}
