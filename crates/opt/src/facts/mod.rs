//! Facts that need no analysis: the target, library functions, the effects of instructions, and summaries as data.

mod callees;
pub(crate) mod effects;
mod extent;
pub(crate) mod fast_heap;
mod language;
mod library;
mod linking;
pub(crate) mod loop_hints;
mod program;
mod summary;
mod target;
pub(crate) mod tbaa;

pub(crate) use self::callees::{Callees, ParameterSet};
pub(crate) use self::extent::Extent;
pub(crate) use self::language::Language;
pub(crate) use self::library::Known;
pub(crate) use self::linking::Link;
pub use self::linking::{LOADED_ALLOCATOR, SYSTEM_ALLOCATOR};
pub(crate) use self::program::Program;
pub(crate) use self::summary::{Bytes, Coverage, Footprint, Place, Summary, add_footprint};
pub(crate) use self::target::{PAGE_BYTES, Target};
