//! Whether a rewrite that is allowed also pays. A wrong answer here costs speed, never correctness.

pub(crate) mod address_modes;
pub(crate) mod call_order;
pub(crate) mod copies;
pub(crate) mod loops;
pub(crate) mod placement;
pub(crate) mod profit;
pub(crate) mod vectors;

use memopt_ir::{FnFlags, Function};

pub(crate) fn is_optimized_for_size(f: &Function<'_>) -> bool {
    f.header().attrs.flags.has(FnFlags::OPTSIZE)
}
