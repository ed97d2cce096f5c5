//! Removes a [heap block](LocalBlock) with its writes and its `free`, and gives its pointers another address.

use memopt_cfg::Graph;
use memopt_ir::{Constant, ConstantValue, Flags, Function, Op, Predicate, Type, Value};

use crate::legality::local_block::LocalBlock;

/// An address that is never accessed. Like a heap block's it is aligned, and far from both ends of the address space.
const NOWHERE: &str = "inttoptr (i64 93823560585200 to ptr)";

pub(crate) fn nowhere(f: &mut Function<'_>) -> Value {
    f.constant(&Constant { ty: Type::PTR, value: ConstantValue::Other(NOWHERE.into()) })
}

pub(crate) fn remove_unread(f: &mut Function<'_>, block: &LocalBlock) {
    // They are now in the bounds of no object.
    for &pointer in &block.derived {
        f.set_flags(pointer, Flags::NONE);
    }
    let address = nowhere(f);
    replace(f, block, address);
}

/// The allocation is taken to have succeeded. Its landing pad may be left unreachable.
pub(crate) fn replace(f: &mut Function<'_>, block: &LocalBlock, address: Value) {
    for &test in &block.null_tests {
        let outcome = f.bool(f.predicate(test) == Predicate::NE);
        f.replace_and_erase(test, outcome);
    }
    for &inst in block.writes.iter().chain(&block.frees) {
        erase(f, inst);
    }
    f.replace_uses(block.allocation, address);
    erase(f, block.allocation);
}

fn erase(f: &mut Function<'_>, inst: Value) {
    if f.op(inst) != Op::Invoke {
        return f.erase(inst);
    }
    let block = f.block_of(inst);
    let normal = f.successors(block)[0];
    let pad = f.successors(block)[1];
    f.remove_phi_inputs(pad, block);
    f.erase(inst);
    f.append_branch(block, None, &[normal]);
}
