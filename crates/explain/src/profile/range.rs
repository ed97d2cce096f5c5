//! The memory that an access touches, as the runtime is told of it.

use memopt_ir::{Flags, Function, Op, Type, Value, ValueFlags};

/// Bytes of memory, as operands of a call.
pub(super) struct Range {
    pub address: Value,
    pub size: Result<u64, Value>,
}

/// What a load or store moves, if the runtime can be handed its address.
pub(super) fn range_of(f: &Function<'_>, inst: Value) -> Option<Range> {
    let (address, ty) = match f.op(inst) {
        Op::Load => (f.operand(inst, 0), f.ty(inst)),
        Op::Store => (f.operand(inst, 1), f.ty(f.operand(inst, 0))),
        _ => return None,
    };
    let is_pinned = match f.op(address) {
        Op::Argument => f.header().parameters[address.index()].attrs.flags.has(ValueFlags::PINNED),
        _ => f.flags(address).has(Flags::PINNED),
    };
    (f.ty(address) == Type::PTR && !is_pinned).then_some(Range { address, size: Ok(f.types().store_size(ty)?) })
}
