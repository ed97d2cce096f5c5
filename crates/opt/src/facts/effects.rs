//! What an instruction does besides computing its result.

use memopt_ir::{Flags, FnAttrs, FnFlags, Function, Memory, ModRef, Op, Ordering, Type, Value, ValueFlags};
use memopt_memssa::Effect;

use super::{Known, Program};

/// Whether an instruction is a use or a def in MemorySSA, or neither.
#[inline(always)]
pub(crate) fn effect_of(program: &Program<'_>, f: &Function<'_>, inst: Value) -> Option<Effect> {
    match f.op(inst) {
        Op::Load if !f.flags(inst).has(Flags::VOLATILE) && f.ordering(inst) <= Ordering::Unordered => Some(Effect::Use),
        Op::Load | Op::Store | Op::Fence | Op::CmpXchg | Op::AtomicRmw | Op::VaArg => Some(Effect::Def),
        Op::CatchPad | Op::CleanupPad | Op::CatchRet | Op::CleanupRet => Some(Effect::Def),
        Op::Call | Op::Invoke | Op::CallBr => effect_of_call(program, f, inst),
        _ => None,
    }
}

fn effect_of_call(program: &Program<'_>, f: &Function<'_>, inst: Value) -> Option<Effect> {
    if matches!(program.known(f, inst), Known::Assume | Known::DeclareScope) {
        return None;
    }
    let attrs = program.call_attrs(f, inst);
    let copies_argument = || f.argument_attrs(inst).iter().any(|attrs| attrs.flags.has(ValueFlags::BYVAL));
    let is_def = attrs.memory.any(Memory::WRITES)
        || attrs.flags.has(FnFlags::RETURNS_TWICE)
        || program.returns_fresh_object(f, inst);
    if is_def { Some(Effect::Def) } else { (attrs.memory != Memory::NONE || copies_argument()).then_some(Effect::Use) }
}

/// The address of a load, a store or an atomic update, and the type that it moves.
#[inline(always)]
pub(crate) fn accessed(f: &Function<'_>, inst: Value) -> (Value, Type) {
    match f.op(inst) {
        Op::Load => (f.operand(inst, 0), f.ty(inst)),
        Op::Store => (f.operand(inst, 1), f.ty(f.operand(inst, 0))),
        _ => (f.operand(inst, 0), f.ty(f.operand(inst, 1))),
    }
}

/// The operands of `llvm.masked.load` or `llvm.masked.store`.
#[derive(Clone, Copy)]
pub(crate) struct MaskedAccess {
    pub address: Value,
    /// Which of the call's arguments the address is.
    pub address_index: usize,
    pub mask: Value,
    /// What a store writes, or what a load gives in the disabled lanes. Its type is that of the access.
    pub data: Value,
    pub is_store: bool,
}

impl MaskedAccess {
    pub fn of(program: &Program<'_>, f: &Function<'_>, inst: Value) -> Option<Self> {
        let known = program.known(f, inst);
        if !matches!(known, Known::MaskedLoad | Known::MaskedStore) {
            return None;
        }
        match (known, f.call_arguments(inst)) {
            (Known::MaskedLoad, &[address, .., mask, data]) => {
                Some(Self { address, address_index: 0, mask, data, is_store: false })
            }
            (Known::MaskedStore, &[data, address, .., mask]) => {
                Some(Self { address, address_index: 1, mask, data, is_store: true })
            }
            _ => None,
        }
    }
}

/// Whether it is a load or store that is neither volatile nor atomic.
#[inline]
pub(crate) fn is_plain_access(f: &Function<'_>, inst: Value) -> bool {
    matches!(f.op(inst), Op::Load | Op::Store)
        && !f.flags(inst).has(Flags::VOLATILE)
        && f.ordering(inst) == Ordering::NotAtomic
}

/// Whether it is a plain load or store, or an `unordered` atomic one.
#[inline]
pub(crate) fn is_unordered_access(f: &Function<'_>, inst: Value) -> bool {
    matches!(f.op(inst), Op::Load | Op::Store)
        && !f.flags(inst).has(Flags::VOLATILE)
        && f.ordering(inst) <= Ordering::Unordered
}

/// Whether it is a `memcpy`, `memmove` or `memset` that is not volatile.
#[inline]
pub(crate) fn is_plain_mem_intrinsic(program: &Program<'_>, f: &Function<'_>, inst: Value) -> bool {
    matches!(program.known(f, inst), Known::Memcpy | Known::Memmove | Known::Memset)
        && f.as_unsigned(f.operand(inst, 3)) == Some(0)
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
pub(crate) fn may_not_transfer_execution(program: &Program<'_>, f: &Function<'_>, inst: Value) -> bool {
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
    matches!(program.known(f, call), Known::Memcpy | Known::Memmove | Known::Memset)
        && !is_plain_mem_intrinsic(program, f, call)
}

/// Whether what follows may not be done before it: because it may not return, or because it may make an address
/// accessible that was not, as `mprotect` may.
#[inline]
pub(crate) fn guards_what_follows(program: &Program<'_>, f: &Function<'_>, inst: Value) -> bool {
    may_not_transfer_execution(program, f, inst)
        || f.op(inst).is_call() && may_remap(&program.call_attrs(f, inst), program.is_library_call(f, inst))
}

/// Whether it may count as progress, so that a loop with it may be endless even under `mustprogress`.
#[inline]
pub(crate) fn may_interact(program: &Program<'_>, f: &Function<'_>, inst: Value) -> bool {
    match f.op(inst) {
        Op::Load | Op::Store => !is_plain_access(f, inst),
        Op::Fence | Op::CmpXchg | Op::AtomicRmw => true,
        Op::Call | Op::Invoke | Op::CallBr => match program.known(f, inst) {
            Known::Memcpy | Known::Memmove | Known::Memset => !is_plain_mem_intrinsic(program, f, inst),
            Known::LifetimeStart | Known::LifetimeEnd | Known::Assume | Known::DeclareScope => false,
            _ => program.call_attrs(f, inst).memory.any(Memory::WRITES),
        },
        _ => false,
    }
}

/// Whether no object can be at the null pointer of this type.
#[inline]
pub(crate) fn null_is_invalid(f: &Function<'_>, ty: Type) -> bool {
    ty == Type::PTR && !f.header().attrs.flags.has(FnFlags::NULL_IS_VALID)
}

/// Whether a call with these attributes may write anything but `errno`. One that does not, such as `cos`, frees nothing
/// and holds no fence: `errno` belongs to one thread.
#[inline]
pub(crate) fn writes_more_than_errno(attrs: &FnAttrs) -> bool {
    attrs.memory.without(Memory::ERRNO).any(Memory::WRITES)
        || attrs.memory.any(Memory::WRITES) && attrs.flags.has(FnFlags::CONVERGENT)
}

/// Whether a call with these attributes may synchronize with other threads.
#[inline]
pub(crate) fn synchronizes(attrs: &FnAttrs, is_library_call: bool) -> bool {
    // LLVM infers `argmem` for a function that takes a lock through its argument.
    let may_hold_fence = !is_library_call || attrs.memory.has(Memory::OTHER) || attrs.flags.has(FnFlags::CONVERGENT);
    writes_more_than_errno(attrs) && !attrs.flags.has(FnFlags::NOSYNC) && may_hold_fence
        || attrs.flags.has(FnFlags::RETURNS_TWICE)
}

/// Whether a call with these attributes may change which addresses are accessible, as `mprotect` does. To LLVM, the
/// page tables are inaccessible memory.
#[inline]
pub(crate) fn may_remap(attrs: &FnAttrs, is_library_call: bool) -> bool {
    attrs.memory.on(Memory::INACCESSIBLE).has(ModRef::WRITE) && (!is_library_call || attrs.memory.has(Memory::OTHER))
}

/// Whether a call with these attributes allocates or frees. A program may replace those functions, or link them with
/// `--wrap`, so they may run its own code.
#[inline]
pub(crate) fn runs_allocator(attrs: &FnAttrs, is_library_call: bool) -> bool {
    is_library_call && attrs.memory.on(Memory::ERRNO).has(ModRef::WRITE)
}

/// Whether a call passes an aggregate or a vector that may hold pointers.
#[inline]
pub(crate) fn hides_pointers(f: &Function<'_>, call: Value) -> bool {
    let types = f.types();
    let may_hold_pointers = |ty| types.is_aggregate(ty) || types.scalar(ty) != ty && types.is_pointer(types.scalar(ty));
    f.call_arguments(call).iter().any(|&argument| may_hold_pointers(f.ty(argument)))
}

/// What a call with these attributes may itself do to escaped memory, other than through its scalar arguments.
#[inline]
pub(crate) fn unnamed_effect(attrs: &FnAttrs, hides_pointers: bool) -> ModRef {
    attrs.memory.on(if hides_pointers { Memory::OTHER | Memory::ARGUMENTS } else { Memory::OTHER })
}
