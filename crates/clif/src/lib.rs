//! Redundant load elimination for Cranelift IR, and a model for hosting [`memopt_memssa`] in another compiler.
//!
//! ```
//! let text = "
//! function %f(i64, i32) -> i32 {
//! block0(v0: i64, v1: i32):
//!     store v1, v0
//!     brif v1, block1, block2
//! block1:
//!     store v1, v0+4
//!     jump block2
//! block2:
//!     v2 = load.i32 v0
//!     return v2
//! }";
//! let mut function = cranelift_reader::parse_functions(text)?.remove(0);
//! assert_eq!(memopt_clif::remove_redundant_loads(&mut function), 1);
//! assert!(!function.to_string().contains("load"));
//! # Ok::<(), anyhow::Error>(())
//! ```

#![warn(missing_docs)]

mod address;
mod loads;
mod memory;

pub use loads::remove_redundant_loads;
