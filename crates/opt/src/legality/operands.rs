//! The operands that must stay as they are written.

use memopt_ir::{Bundles, Flags, Function, Op, Value, ValueFlags};

/// Whether a value is a `swifterror` or `inalloca` address, whose accesses must stay as they are.
#[inline]
pub(crate) fn is_pinned(f: &Function<'_>, value: Value) -> bool {
    match f.op(value) {
        Op::Alloca => f.flags(value).has(Flags::PINNED),
        Op::Argument => f.header().parameters[value.index()].attrs.flags.has(ValueFlags::PINNED),
        _ => false,
    }
}

/// Whether an operand may not be exchanged for an equal constant, as that of a constraint in assembly may not.
#[inline]
pub(crate) fn must_keep_operands(f: &Function<'_>, inst: Value) -> bool {
    f.op(inst).is_call() && (f.call(inst).is_assembly || f.call(inst).bundles != Bundles::None)
}
