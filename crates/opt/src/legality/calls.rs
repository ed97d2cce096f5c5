//! Whether a call may be moved, merged with an equal one, copied or made anew.

use memopt_ir::{Bundles, FnFlags, Function, GlobalFlags, GlobalId, Memory, Op, Type, TypeKind, Value, ValueFlags};

use super::operands::must_keep_operands;
use crate::facts::effects::is_plain_mem_intrinsic;
use crate::facts::{Known, Program, Target};

/// These forms promise to call no library, which a newly made intrinsic would not.
const INLINE_INTRINSICS: [&[u8]; 2] = [b"llvm.memcpy.inline", b"llvm.memset.inline"];

/// Whether it is a plain `memcpy`, `memmove` or `memset` that a newly made one can replace.
#[inline]
pub(crate) fn is_rewritable_mem_intrinsic(program: &Program<'_>, f: &Function<'_>, inst: Value) -> bool {
    if f.op(inst) != Op::Call || !is_plain_mem_intrinsic(program, f, inst) {
        return false;
    }
    let call = f.call(inst);
    let is_inline = |callee| INLINE_INTRINSICS.iter().any(|name| f.module().global(callee).name().starts_with(name));
    let has_usual_type =
        |&value: &Value| matches!(f.ty(value), Type::PTR | Type::I1 | Type::I8 | Type::I32 | Type::I64);
    f.call_arguments(inst).iter().all(has_usual_type)
        && matches!(f.ty(f.operand(inst, 2)), Type::I32 | Type::I64)
        && !(call.is_must_tail || must_keep_operands(f, inst) || call.callee.is_some_and(is_inline))
}

/// Whether it is a call of the C library's `memcmp` or `bcmp` that loads can stand in for.
pub(crate) fn is_rewritable_comparison(program: &Program<'_>, f: &Function<'_>, inst: Value) -> bool {
    let call = f.call(inst);
    let is_comparison = |callee| matches!(f.module().global(callee).name(), b"memcmp" | b"bcmp");
    call.callee.is_some_and(|callee| is_comparison(callee) && compares_like_loads(program, callee))
        && program.is_library_call(f, inst)
        && f.ty(inst) == Type::I32
        && f.call_arguments(inst).iter().take(2).all(|&side| f.ty(side) == Type::PTR)
        && !is_tied_to_its_place(program, f, inst)
}

/// Whether `memcmp` is one that reads whole words, and whose result has no steady size. That is x86-64's glibc. Other
/// libraries stop at the first unequal byte or always return 1, and a program may count on it. Rust counts on neither.
fn compares_like_loads(program: &Program<'_>, callee: GlobalId) -> bool {
    let module = program.module;
    let is_glibc = program.target == Target::X86_64 && module.triple().ends_with(b"-linux-gnu");
    // A linker marks a declaration `dso_local` if one of its other inputs has the definition.
    let may_be_replaced =
        module.global(callee).flags.has(GlobalFlags::DSO_LOCAL) || program.link.hides_replacements(module);
    is_glibc && !may_be_replaced || program.is_rust()
}

/// Whether a copy may become unaligned moves of vector registers. A kernel does not save those.
pub(crate) fn may_move_unaligned_vectors(f: &Function<'_>) -> bool {
    let mut features = f.module().features(f.id()).split(|&byte| byte == b',');
    !f.header().attrs.flags.has(FnFlags::NO_IMPLICIT_FLOAT) && !features.any(|feature| feature == b"+strict-align")
}

/// The number of bytes that a `memcpy`, `memmove` or `memset` writes, if it is constant.
pub(crate) fn constant_length(f: &Function<'_>, intrinsic: Value) -> Option<u64> {
    f.as_unsigned(f.operand(intrinsic, 2))?.try_into().ok()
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
pub(super) fn is_tied_to_its_place(program: &Program<'_>, f: &Function<'_>, inst: Value) -> bool {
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
