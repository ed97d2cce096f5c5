//! The memory that an access touches, as the runtime is told of it.

use memopt_ir::{Flags, Function, Op, Type, Value, ValueFlags};

use crate::insts::LoadOrStore;

/// Bytes of memory, as operands of a call.
pub(super) struct Range {
    pub address: Value,
    pub size: Length,
}

#[derive(Clone, Copy)]
pub(super) enum Length {
    Constant(u64),
    Variable(Value),
}

/// What a load or store moves, if the runtime can be handed its address.
pub(super) fn range_of(f: &Function<'_>, inst: Value) -> Option<Range> {
    let LoadOrStore { address, ty, .. } = LoadOrStore::of(f, inst)?;
    let is_pinned = match f.op(address) {
        Op::Argument => f.header().parameters[address.index()].attrs.flags.has(ValueFlags::PINNED),
        _ => f.flags(address).has(Flags::PINNED),
    };
    (f.ty(address) == Type::PTR && !is_pinned)
        .then_some(Range { address, size: Length::Constant(f.types().store_size(ty)?) })
}
