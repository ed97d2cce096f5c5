//! Whether an instruction may go once nothing needs what it computes or writes.

use memopt_ir::{Bundles, FnFlags, Function, Memory, Op, Value};

use super::calls::{is_function_of_inputs, is_tied_to_its_place};
use crate::facts::effects::{is_plain_access, is_plain_mem_intrinsic, is_unordered_access, may_not_transfer_execution};
use crate::facts::{Known, Program};

/// Whether the instruction can go if nothing uses its result.
#[inline]
pub(crate) fn is_removable(program: &Program<'_>, f: &Function<'_>, inst: Value) -> bool {
    match f.op(inst) {
        Op::Load => is_unordered_access(f, inst),
        Op::Phi | Op::Alloca => true,
        Op::Call => match program.known(f, inst) {
            Known::Assume => f.as_unsigned(f.operand(inst, 0)) == Some(1) && f.call(inst).bundles == Bundles::None,
            Known::LifetimeStart | Known::LifetimeEnd => {
                f.call_arguments(inst).last().is_some_and(|&object| f.op(object) == Op::Poison)
            }
            _ => is_function_of_inputs(program, f, inst) && !may_not_transfer_execution(program, f, inst),
        },
        op => op.is_arithmetic(),
    }
}

/// Whether the instruction can go if nothing uses its result or reads what it writes through its operands.
#[inline]
pub(crate) fn only_writes(program: &Program<'_>, f: &Function<'_>, inst: Value) -> bool {
    if f.op(inst) != Op::Call {
        return f.op(inst) == Op::Store && is_unordered_access(f, inst);
    }
    if program.known(f, inst) != Known::Nothing {
        return is_plain_mem_intrinsic(program, f, inst) || program.known(f, inst) == Known::MaskedStore;
    }
    let attrs = program.call_attrs(f, inst);
    attrs.memory & Memory::WRITES == Memory::ARGUMENTS & Memory::WRITES
        && attrs.flags.has(FnFlags::NOSYNC | FnFlags::NOFREE)
        && !may_not_transfer_execution(program, f, inst)
        && !is_tied_to_its_place(program, f, inst)
        // Intrinsics such as `llvm.va_end` and `llvm.invariant.start` mean more than the write that they declare.
        && !f.call(inst).is_intrinsic
}

/// Whether a store makes the earlier stores to its bytes needless.
///
/// A volatile or ordered one is a read too. `initializes` forbids that an atomic store be the first to its bytes, so in
/// a function that makes that promise, even an `unordered` one depends on the store before it.
#[inline]
pub(crate) fn kills_earlier_stores(f: &Function<'_>, store: Value) -> bool {
    let promises_plain_first_store =
        || f.header().parameters.iter().any(|parameter| parameter.attrs.initializes != (0, 0));
    is_plain_access(f, store) || is_unordered_access(f, store) && !promises_plain_first_store()
}
