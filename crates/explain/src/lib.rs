//! Says where memory takes time, why each costly access is still there, and what would remove it.
//!
//! `study` works on one module: `describe` puts its repeated accesses into source terms, `fixes` tries their cures, and
//! `costs` surveys its allocations, copies and misses. `report` merges the modules, `generated` checks the top fixes in
//! machine code, and `render` writes the result. `profile` makes and reads the counts that rank it all.
//!
//! ```
//! let source = b"define i32 @f(ptr %p, ptr %q) {
//!   %a = load i32, ptr %p
//!   store i32 %a, ptr %q
//!   store i8 0, ptr %q
//!   %b = load i32, ptr %p
//!   ret i32 %b
//! }";
//! let module = memopt_ir::Module::parse(source)?;
//! let report = memopt_explain::explain(&module, "f.ll", &memopt_explain::Settings::default())?;
//! assert!(report.terminal(false).contains("f.ll:5:3"));
//! # Ok::<(), memopt_ir::Error>(())
//! ```
//!
//! This crate is a part of the `memopt` command, and has no public API.

#![doc(hidden)]

mod causes;
mod costs;
mod cycles;
mod debug;
mod describe;
mod draw;
mod drawing;
mod experiment;
mod finding;
mod fixes;
mod generated;
mod inlinable;
mod insts;
mod layout;
mod location;
mod profile;
mod render;
mod report;
mod settings;
mod study;
mod subject;
mod summary;
mod words;

pub use debug::demangle;
pub use finding::Reason;
pub use generated::Toolchain;
pub use profile::{Profile, ProfileError, Weighted, instrument};
pub use report::Report;
pub use settings::Settings;
pub use study::explain;
