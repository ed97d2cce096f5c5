//! Says why each costly memory access is still there, and what would remove it.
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
