//! What an instruction does besides computing its result.

use memopt_cfg::{Block, Graph};
use memopt_ir::{Bundles, Flags, FnFlags, Function, Memory, Op, Type, TypeKind, Value, ValueFlags};

use crate::facts::effects::{is_plain_access, is_plain_bulk, may_stop};
use crate::facts::{Known, Program};

/// Whether it is a plain copy or fill that a newly made one can replace.
#[inline]
pub(crate) fn is_rewritable_bulk(program: &Program<'_>, f: &Function<'_>, inst: Value) -> bool {
    // The `inline` forms promise to call no library.
    let is_inline = |callee| {
        [b"llvm.memcpy.inline", b"llvm.memset.inline"]
            .iter()
            .any(|name| f.module().global(callee).name().starts_with(*name))
    };
    f.op(inst) == Op::Call
        && is_plain_bulk(program, f, inst)
        && f.call_arguments(inst)
            .iter()
            .all(|&at| matches!(f.ty(at), Type::PTR | Type::I1 | Type::I8 | Type::I32 | Type::I64))
        && matches!(f.ty(f.operand(inst, 2)), Type::I32 | Type::I64)
        && !(f.call(inst).is_must_tail || must_keep_operands(f, inst) || f.call(inst).callee.is_some_and(is_inline))
}

/// Whether a `call` writes nothing and is tied to nothing about its place, so that its arguments and the memory that
/// it reads decide what it does.
#[inline]
pub(crate) fn is_function_of_inputs(program: &Program<'_>, f: &Function<'_>, inst: Value) -> bool {
    if f.op(inst) != Op::Call {
        return false;
    }
    !program.call_attrs(f, inst).memory.any(Memory::WRITES)
        && f.types().store_size(f.ty(inst)).is_some()
        && !is_tied_to_its_place(program, f, inst)
}

#[inline]
fn is_tied_to_its_place(program: &Program<'_>, f: &Function<'_>, inst: Value) -> bool {
    let call = f.call(inst);
    let is_tied = FnFlags::CONVERGENT | FnFlags::NOMERGE | FnFlags::NODUPLICATE | FnFlags::STRICTFP;
    program.call_attrs(f, inst).flags.any(is_tied | FnFlags::RETURNS_TWICE | FnFlags::UNKNOWN)
        || call.is_assembly
        || call.is_must_tail
        || call.bundles != Bundles::None
        || call.result.flags.has(ValueFlags::NOALIAS)
        || program.returns_fresh_object(f, inst)
        || f.argument_attrs(inst).iter().any(|attrs| attrs.flags.any(ValueFlags::PINNED | ValueFlags::UNKNOWN))
}

/// Whether a second copy of a call may run in place of the first on some paths.
pub(crate) fn may_be_duplicated(program: &Program<'_>, f: &Function<'_>, call: Value) -> bool {
    let is_unique = FnFlags::CONVERGENT | FnFlags::NODUPLICATE | FnFlags::RETURNS_TWICE | FnFlags::UNKNOWN;
    // A token cannot go through a phi.
    let is_token = f.ty(call) != Type::VOID && matches!(f.types().kind(f.ty(call)), TypeKind::Other(_));
    let is_special = is_token || f.call(call).is_assembly || f.call(call).bundles != Bundles::None;
    // The bundles of an assumption are only its facts.
    program.known(f, call) == Known::Assume || !(is_special || program.call_attrs(f, call).flags.any(is_unique))
}

/// Whether it is a call whose attributes say that memory is there when it runs.
pub(crate) fn promises_memory(f: &Function<'_>, inst: Value) -> bool {
    f.op(inst).is_call()
        && f.argument_attrs(inst).iter().chain([&f.call(inst).result]).any(|attrs| attrs.dereferenceable > 0)
}

/// Whether it promises that some memory keeps its contents from here on, which no MemorySSA query shows.
#[inline]
pub(crate) fn starts_invariant(f: &Function<'_>, inst: Value) -> bool {
    let is_marker = |callee| f.module().global(callee).name().starts_with(b"llvm.invariant.start");
    f.op(inst).is_call() && f.call(inst).is_intrinsic && f.call(inst).callee.is_some_and(is_marker)
}

/// Whether the instruction can go if nothing uses its result or reads what it writes through its operands.
#[inline]
pub(crate) fn only_writes(program: &Program<'_>, f: &Function<'_>, inst: Value) -> bool {
    if f.op(inst) != Op::Call {
        return f.op(inst) == Op::Store && is_plain_access(f, inst);
    }
    if program.known(f, inst) != Known::Nothing {
        return is_plain_bulk(program, f, inst);
    }
    let attrs = program.call_attrs(f, inst);
    attrs.memory & Memory::WRITES == Memory::ARGUMENTS & Memory::WRITES
        && attrs.flags.has(FnFlags::NOSYNC | FnFlags::NOFREE)
        && !may_stop(program, f, inst)
        && !is_tied_to_its_place(program, f, inst)
        // Intrinsics such as `llvm.va_end` and `llvm.invariant.start` mean more than the write that they declare.
        && !f.call(inst).is_intrinsic
}

/// Whether the instruction can go if nothing uses its result.
#[inline]
pub(crate) fn is_removable(program: &Program<'_>, f: &Function<'_>, inst: Value) -> bool {
    match f.op(inst) {
        Op::Load => is_plain_access(f, inst),
        Op::Phi | Op::Alloca => true,
        Op::Call => match program.known(f, inst) {
            Known::Assume => f.as_unsigned(f.operand(inst, 0)) == Some(1) && f.call(inst).bundles == Bundles::None,
            Known::LifetimeStart | Known::LifetimeEnd => {
                f.call_arguments(inst).last().is_some_and(|&object| f.op(object) == Op::Poison)
            }
            _ => is_function_of_inputs(program, f, inst) && !may_stop(program, f, inst),
        },
        op => op.is_arithmetic(),
    }
}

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

/// Where the `br` or `switch` that ends a block goes, if what it tests is the constant `test`.
#[inline]
pub(crate) fn taken_target(f: &Function<'_>, block: Block, test: Value) -> Option<Block> {
    let (number, branch) = (f.as_unsigned(test)?, f.terminator(block));
    let index = match f.op(branch) {
        Op::Br => usize::from(number == 0),
        Op::Switch => f.operands(branch)[1..].iter().position(|&case| case == test).map_or(0, |case| case + 1),
        _ => return None,
    };
    Some(f.successors(block)[index])
}

/// Whether function passes must leave the function as it is.
pub(crate) fn is_skipped(f: &Function<'_>) -> bool {
    // A coroutine that is not yet split may resume on another thread, at an edge that means more than it shows.
    f.header().attrs.flags.any(FnFlags::OPTNONE | FnFlags::NAKED | FnFlags::PRESPLIT_COROUTINE)
        || super::sibling_calls::forwards_stack_arguments(f)
}

pub(crate) fn is_optimized_for_size(f: &Function<'_>) -> bool {
    f.header().attrs.flags.has(FnFlags::OPTSIZE)
}
