//! `borrow-copies`: removes a heap copy that is only read, by reading the original.
//!
//! ```text
//! %copy = call ptr @malloc(i64 %n)
//! memcpy(%copy, %text, %n)                  =>      %byte = load i8, ptr %text + %i
//! %byte = load i8, ptr %copy + %i
//! call void @free(ptr %copy)
//! ```
//!
//! It is sound because the program never learns where the [block](crate::legality::local_block) is, and the original
//! [has the same bytes](Borrow) at every read. It runs before `heap-to-stack`, which would keep the copy and move it.
//!
//! Costs one scan of the function, and for each such copy a walk over the code that follows it.

use memopt_ir::{Op, Position, Predicate, Type, Value};
use rustc_hash::FxHashSet;

use crate::body::{BlockRefusal, Body, Kept};
use crate::facts::Known;
use crate::legality::borrowing::{self, Borrow};
use crate::legality::local_block::Read;
use crate::legality::{allocator, calls, merge};
use crate::rewrite::local_block;

pub(crate) fn run(body: &mut Body<'_>) {
    // Going by number is faster than going by block, and most functions have no such copy.
    if !body.values_with(|op| op == Op::Call).any(|call| is_copy_to_new_block(body, call)) {
        return;
    }
    let insts = body.blocks().flat_map(|block| body.insts(block));
    let copies: Vec<Value> = insts.filter(|&inst| is_copy_to_new_block(body, inst)).collect();
    let mut borrows = Vec::new();
    for copy in copies {
        match Borrow::of(body, copy) {
            Ok(borrow) => borrows.push(borrow),
            Err(refusal) => {
                body.journal.count(statistic(refusal), 1);
                body.journal.refuse(body.operand(copy, 0), Kept::Clone(refusal));
            }
        }
    }
    if borrows.is_empty() || !allocator::may_omit_calls(body.program) || !borrowing::has_plain_control_flow(body) {
        return;
    }
    // A copy of a copy was checked only against the first copy, so not both may go.
    let readers: FxHashSet<Value> =
        borrows.iter().flat_map(|borrow| &borrow.block.reads).map(|read| read.inst).collect();
    for borrow in borrows.iter().filter(|borrow| !readers.contains(&borrow.copy)) {
        if body.permit("heap copies replaced by their original", borrow.copy) {
            apply(body, borrow);
        }
    }
    body.remove_unreachable_blocks();
}

#[inline]
fn is_copy_to_new_block(body: &Body<'_>, inst: Value) -> bool {
    body.op(inst) == Op::Call
        && body.op(body.operand(inst, 0)).is_call()
        && matches!(body.known(inst), Known::Memcpy | Known::Memmove)
        && body.known(body.operand(inst, 0)) == Known::Allocate
}

fn apply(body: &mut Body<'_>, borrow: &Borrow) {
    let align = borrowing::source_align(body, borrow.copy);
    for &read in &borrow.block.reads {
        withdraw_promises(body, read, align);
    }
    let original = address_of_original(body, borrow);
    local_block::replace(body.function_mut(), &borrow.block, original);
}

/// The original may be less aligned than the block, have another type, or be in the frame.
fn withdraw_promises(body: &mut Body<'_>, read: Read, align: u8) {
    let Read { inst, operand } = read;
    merge::redirect(body, inst);
    if body.op(inst) == Op::Load {
        body.set_align(inst, body.align(inst).min(align));
    } else if body.call(inst).is_intrinsic {
        body.set_intrinsic_align(inst, operand, body.argument_attrs(inst)[operand].align.min(align));
    } else if body.call(inst).is_tail {
        let f = body.function_mut();
        let mut site = f.call_site(inst).expect("LLVM's calls can be read");
        site.tail = None;
        f.set_call_site(inst, site);
    }
}

/// The source of an empty copy may be null, and the block is not.
fn address_of_original(body: &mut Body<'_>, borrow: &Borrow) -> Value {
    let source = body.operand(borrow.copy, 1);
    if calls::constant_length(body, borrow.copy).is_some_and(|length| length > 0) {
        return source;
    }
    let length = body.operand(borrow.copy, 2);
    let here = Position::Before(borrow.point);
    let f = body.function_mut();
    let zero = f.int(f.ty(length), 0);
    let is_empty = f.insert_compare(here, Predicate::EQ, length, zero);
    let nowhere = local_block::nowhere(f);
    f.insert(here, Op::Select, Type::PTR, &[is_empty, nowhere, source])
}

fn statistic(refusal: BlockRefusal) -> &'static str {
    match refusal {
        BlockRefusal::Escapes | BlockRefusal::Mixed | BlockRefusal::NeverFreed => "copies left: the block may be kept",
        BlockRefusal::NotOnlyACopy | BlockRefusal::UsedOutOfTurn => "copies left: the block may hold other bytes",
        BlockRefusal::SourceClobbered => "copies left: the original may change",
        BlockRefusal::Misaligned | BlockRefusal::SiblingCall => "copies left: a reader cannot take the original",
        BlockRefusal::OutOfBudget => "copies left: the budget is spent",
        BlockRefusal::NotBuiltin | BlockRefusal::IsRead | BlockRefusal::MayFail => "copies left: the call must be made",
    }
}
