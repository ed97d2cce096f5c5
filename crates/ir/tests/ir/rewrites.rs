//! Edits that take any valid function through every part of the writer.

use fastrand::Rng;
use memopt_cfg::Graph;
use memopt_ir::{Flags, Function, MemoryIntrinsic, MetadataKind, Op, Position, Type, Value};

use crate::support::instructions;

/// Changes nothing, but leaves no instruction that can be copied whole from the source.
pub fn respell(f: &mut Function<'_>) {
    for inst in instructions(f) {
        let (op, flags, align) = (f.op(inst), f.flags(inst), f.align(inst));
        f.copy_metadata(inst, inst, |_| true);
        if op <= Op::Phi {
            f.set_flags(inst, flags | Flags::VOLATILE);
            f.set_flags(inst, flags);
        } else if op <= Op::Store && !flags.has(Flags::PINNED) {
            f.set_align(inst, align + 1);
            f.set_align(inst, align);
        }
    }
}

/// Makes random edits that keep the function valid, though not its meaning.
pub fn scramble(f: &mut Function<'_>, random: &mut Rng) {
    // What follows a `musttail` call is fixed.
    if instructions(f).into_iter().any(|inst| f.op(inst) == Op::Call && f.call(inst).is_must_tail) {
        return;
    }
    for inst in instructions(f) {
        let op = f.op(inst);
        if op.is_arithmetic() || matches!(op, Op::Load | Op::Store) {
            edit_instruction(f, inst, random);
        } else if matches!(op, Op::Br | Op::Switch | Op::Invoke) {
            edit_edges(f, inst, random);
        }
    }
}

fn edit_instruction(f: &mut Function<'_>, inst: Value, random: &mut Rng) {
    let (before, block) = (Position::Before(inst), f.block_of(inst));
    match random.u8(..8) {
        0 => f.erase(inst),
        1 => {
            let copy = f.insert_copy(before, inst);
            f.replace_and_erase(inst, copy);
        }
        2 if f.operands(inst).iter().all(|&operand| !f.op(operand).is_instruction()) => {
            if let Some(top) = f.insertion_point(f.entry()) {
                f.move_to(inst, Position::Before(top));
            }
        }
        3 if block != f.entry() => {
            let tail = f.split_block(inst);
            f.append_branch(block, None, &[tail]);
        }
        4 if f.op(inst) == Op::Store && f.ty(f.operand(inst, 1)) == Type::PTR => {
            let operands = [f.operand(inst, 1), f.int(Type::I8, 0xfe), f.int(Type::I32, 1)];
            f.insert_memory_intrinsic(before, MemoryIntrinsic::Set, operands, [2, 0]);
        }
        5 => f.retain_metadata(inst, |kind| kind == MetadataKind::Dbg),
        _ => {}
    }
}

fn edit_edges(f: &mut Function<'_>, branch: Value, random: &mut Rng) {
    let block = f.block_of(branch);
    let target = *random.choice(f.successors(block)).unwrap();
    let is_jump = f.op(branch) == Op::Br && f.successors(block).len() == 1;
    let is_mergeable = target != block && f.predecessors(target).len() == 1 && !f.is_address_taken(target);
    if is_jump && is_mergeable && f.phis(target).next().is_none() {
        f.merge_into_predecessor(target);
    } else if random.bool() && f.can_split_edge(block, target) {
        f.split_predecessors(target, &[block]);
    } else if random.u8(..4) == 0 && f.op(branch) != Op::Invoke {
        f.fold_branch(block, target);
    }
}
