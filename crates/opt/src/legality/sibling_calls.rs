//! Sibling calls: those that the code generator turns into jumps. Programs count on them to run in constant stack.

use memopt_cfg::Graph;
use memopt_ir::{Function, Op, Type, Value, ValueFlags};

use crate::facts::Target;

/// The arguments of each class that x86-64's System V convention and AArch64 both pass in registers.
const REGISTERS_OF_EACH_CLASS: usize = 6;
/// Windows x64 passes this many arguments in registers, whatever their class.
const WINDOWS_REGISTERS: usize = 4;
/// The parts of a triple that choose the Windows x64 convention.
const WINDOWS_SYSTEMS: [&str; 5] = ["windows", "win32", "mingw", "cygwin", "uefi"];
/// Target features with which floats are passed in general registers.
const SOFT_FLOAT_FEATURES: [&str; 4] = ["+soft-float", "-sse", "-sse2", "-fp-armv8"];

/// Whether a call in `f` is sure to pass all these values in registers, on x86-64 and AArch64.
pub(crate) fn fit_in_registers(f: &Function<'_>, arguments: &[Value]) -> bool {
    let is_general = |ty| ty == Type::PTR || f.types().int_bits(ty).is_some_and(|bits| bits <= 64);
    let general = arguments.iter().filter(|&&argument| is_general(f.ty(argument))).count();
    let floats = arguments.iter().filter(|&&argument| matches!(f.ty(argument), Type::FLOAT | Type::DOUBLE)).count();
    if general + floats < arguments.len() {
        return false;
    }
    let triple = String::from_utf8_lossy(f.module().triple());
    let features = String::from_utf8_lossy(f.module().features(f.id()));
    let is_x86 = Target::of(f.module().triple()) == Target::X86_64;
    if is_x86 && WINDOWS_SYSTEMS.iter().any(|system| triple.contains(system)) {
        arguments.len() <= WINDOWS_REGISTERS
    } else if features.split(',').any(|feature| SOFT_FLOAT_FEATURES.contains(&feature)) {
        arguments.len() <= REGISTERS_OF_EACH_CLASS
    } else {
        general.max(floats) <= REGISTERS_OF_EACH_CLASS
    }
}

/// Whether a call needs no memory of its caller's for its arguments.
pub(crate) fn passes_only_registers(f: &Function<'_>, call: Value) -> bool {
    let in_memory = ValueFlags::BYVAL | ValueFlags::SRET | ValueFlags::PINNED | ValueFlags::UNKNOWN;
    fit_in_registers(f, f.call_arguments(call)) && !f.argument_attrs(call).iter().any(|a| a.flags.any(in_memory))
}

/// Whether the function may end in a jump that passes on its own stack arguments where they lie.
///
/// x86-64 makes that jump only if instruction selection still sees each argument come from its slot. Even a change to
/// another use of the argument can hide that, so such a function is best left as it is.
pub(crate) fn forwards_stack_arguments(f: &Function<'_>) -> bool {
    let forwards = |call: Value| {
        let arguments = f.call_arguments(call);
        f.call(call).is_tail
            && !f.call(call).is_must_tail
            && f.arguments().zip(arguments).skip(WINDOWS_REGISTERS).any(|(own, &passed)| own == passed)
            && !fit_in_registers(f, arguments)
    };
    f.arguments().len() > WINDOWS_REGISTERS && last_calls(f).into_iter().any(forwards)
}

/// Whether each call that may become a jump still can, once it is moved to a function with other parameters.
///
/// One with arguments on the stack cannot: it is a jump only by reusing the slots of its caller's own arguments. Nor
/// can a recursive call, which LLVM makes into a loop even if an addition follows it.
pub(crate) fn survive_outlining(f: &Function<'_>) -> bool {
    last_calls(f).into_iter().all(|call| passes_only_registers(f, call) && f.call(call).callee != Some(f.id()))
}

/// The calls after which the function may return with no other effect. Their `tail` markers are ignored, because
/// LLVM's passes may yet add them.
pub(crate) fn last_calls(f: &Function<'_>) -> Vec<Value> {
    let is_effect = |inst: Value| f.op(inst) == Op::Store || (f.op(inst).is_call() && !f.call(inst).is_intrinsic);
    // Jump threading may decide a branch on a phi.
    let may_be_a_jump = |branch: Value| {
        let is_decided = |&condition: &Value| f.op(condition) == Op::Phi || f.op(condition).is_constant();
        matches!(f.op(branch), Op::Br | Op::Switch) && f.operands(branch).first().is_none_or(is_decided)
    };
    let mut pending: Vec<_> = f.blocks().filter(|&block| f.op(f.terminator(block)) == Op::Ret).collect();
    let mut is_seen = vec![false; f.block_count()];
    let mut calls = Vec::new();
    while let Some(block) = pending.pop() {
        if std::mem::replace(&mut is_seen[block.index()], true) {
            continue;
        }
        let mut backwards = std::iter::successors(Some(f.terminator(block)), |&inst| f.previous(inst));
        match backwards.find(|&inst| is_effect(inst)) {
            Some(effect) if f.op(effect) == Op::Call => calls.push(effect),
            Some(_) => {}
            None => pending.extend(f.predecessors(block).iter().filter(|&&from| may_be_a_jump(f.terminator(from)))),
        }
    }
    calls
}
