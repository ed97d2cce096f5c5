//! What an instruction does besides computing its result.

use memopt_cfg::{Block, Graph, Loops};
use memopt_ir::{
    Bundles, Flags, FnFlags, Function, Memory, MetadataKind, MetadataOperand, Op, Ordering, Type, TypeKind, Value,
    ValueFlags,
};

use crate::analysis::alias::may_remap;
use crate::program::{Known, Program};

/// Whether it is a load or store that is neither volatile nor atomic.
#[inline]
pub(crate) fn is_plain_access(f: &Function<'_>, inst: Value) -> bool {
    matches!(f.op(inst), Op::Load | Op::Store)
        && !f.flags(inst).has(Flags::VOLATILE)
        && f.ordering(inst) == Ordering::NotAtomic
}

/// Whether it is a copy or a fill that is not volatile.
#[inline]
pub(crate) fn is_plain_bulk(program: &Program<'_>, f: &Function<'_>, inst: Value) -> bool {
    matches!(program.known(f, inst), Known::Copy | Known::Move | Known::Fill)
        && f.as_unsigned(f.operand(inst, 3)) == Some(0)
}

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

/// Whether an exception may leave the function at this instruction.
#[inline]
pub(crate) fn may_unwind(program: &Program<'_>, f: &Function<'_>, inst: Value) -> bool {
    match f.op(inst) {
        // A landing pad need not catch every exception.
        Op::Call | Op::Invoke | Op::CallBr => !program.call_attrs(f, inst).flags.has(FnFlags::NOUNWIND),
        op => matches!(op, Op::Resume | Op::CleanupRet | Op::CatchSwitch),
    }
}

/// Whether execution may go on to neither the next instruction nor a successor.
#[inline]
pub(crate) fn may_stop(program: &Program<'_>, f: &Function<'_>, inst: Value) -> bool {
    match f.op(inst) {
        Op::Call | Op::Invoke | Op::CallBr => {
            !program.call_attrs(f, inst).flags.has(FnFlags::NOUNWIND | FnFlags::WILLRETURN)
                || has_volatile_operand(program, f, inst)
        }
        Op::Store | Op::CmpXchg | Op::AtomicRmw => f.flags(inst).has(Flags::VOLATILE),
        op => matches!(op, Op::CatchPad | Op::CatchSwitch | Op::CleanupRet),
    }
}

fn has_volatile_operand(program: &Program<'_>, f: &Function<'_>, call: Value) -> bool {
    matches!(program.known(f, call), Known::Copy | Known::Move | Known::Fill) && !is_plain_bulk(program, f, call)
}

/// Whether what follows may not be done before it: because it may not return, or because it may make an address
/// accessible that was not, as `mprotect` may.
#[inline]
pub(crate) fn guards_what_follows(program: &Program<'_>, f: &Function<'_>, inst: Value) -> bool {
    may_stop(program, f, inst) || f.op(inst).is_call() && may_remap(program, f, inst, &program.call_attrs(f, inst))
}

/// Whether it may count as progress, so that a loop with it may be endless even under `mustprogress`.
#[inline]
pub(crate) fn may_interact(program: &Program<'_>, f: &Function<'_>, inst: Value) -> bool {
    match f.op(inst) {
        Op::Load | Op::Store => !is_plain_access(f, inst),
        Op::Fence | Op::CmpXchg | Op::AtomicRmw => true,
        Op::Call | Op::Invoke | Op::CallBr => match program.known(f, inst) {
            Known::Copy | Known::Move | Known::Fill => !is_plain_bulk(program, f, inst),
            Known::LifetimeStart | Known::LifetimeEnd | Known::Assume | Known::DeclareScope => false,
            _ => program.call_attrs(f, inst).memory.any(Memory::WRITES),
        },
        _ => false,
    }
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

/// Whether no object can be at the null pointer of this type.
#[inline]
pub(crate) fn null_is_invalid(f: &Function<'_>, ty: Type) -> bool {
    ty == Type::PTR && !f.header().attrs.flags.has(FnFlags::NULL_IS_VALID)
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

/// Whether the `!llvm.loop` of the loop that this latch closes names one of these properties.
pub(crate) fn has_loop_property(f: &Function<'_>, latch: Block, names: &[&str]) -> bool {
    let is_named = |property: &MetadataOperand<'_>| {
        let name = property.node().and_then(|node| f.module().tuple(node).into_iter().next());
        matches!(name, Some(MetadataOperand::String(name)) if names.iter().any(|wanted| *name == *wanted.as_bytes()))
    };
    f.metadata(f.terminator(latch), MetadataKind::Loop).is_some_and(|id| f.module().tuple(id).iter().any(is_named))
}

/// By loop, whether it or a loop inside it has `llvm.licm.disable`.
pub(crate) fn loops_without_licm(f: &Function<'_>, loops: &Loops) -> Vec<bool> {
    let mut is_disabled = vec![false; loops.len()];
    for l in loops.iter().rev() {
        let mut latches = f.predecessors(loops.header(l)).iter().filter(|&&from| loops.contains(l, from));
        is_disabled[l.index()] |= latches.any(|&latch| has_loop_property(f, latch, &["llvm.licm.disable"]));
        if let Some(outer) = loops.parent(l) {
            is_disabled[outer.index()] |= is_disabled[l.index()];
        }
    }
    is_disabled
}

pub(crate) fn is_optimized_for_size(f: &Function<'_>) -> bool {
    f.header().attrs.flags.has(FnFlags::OPTSIZE)
}
