//! The analyses and passes of memopt, a memory optimizer for LLVM IR.
//!
//! ```
//! let source = b"define i32 @f(ptr %p) {\n  store i32 7, ptr %p\n  %v = load i32, ptr %p\n  ret i32 %v\n}\n";
//! let module = memopt_ir::Module::parse(source)?;
//! let outcome = memopt_opt::optimize(&module, &memopt_opt::Options::default())?;
//! let text = String::from_utf8(outcome.text(&module).concat())?;
//! assert!(text.contains("ret i32 7"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`analyze`] asks what clobbers a load, and [`Pipeline::push`] adds a pass of your own. Both give an
//! [`Editor`]. A [`ModulePass`] changes several functions together.

#![warn(missing_docs)]

mod analysis;
mod body;
mod cost;
mod editor;
mod facts;
#[doc(hidden)]
pub mod inquiry;
mod ipo;
mod legality;
mod manager;
mod module_passes;
mod passes;
mod rewrite;
mod tables;

pub use editor::{AliasResult, Clobber, Editor, Touched};
pub use manager::{Options, Outcome, Pipeline, PipelineError, Remark, analyze, optimize};
pub use module_passes::plan::{ModulePass, Plan, Planner};

/// What a link needs in order to tell the optimizer whose allocator the program has.
#[doc(hidden)]
pub mod allocator {
    pub use crate::facts::{LOADED_ALLOCATOR, SYSTEM_ALLOCATOR};
    pub use crate::legality::allocator::{INSPECTORS, replaceable_functions};
}
