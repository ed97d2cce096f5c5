//! Does short copies, fills and comparisons in line, where the code generator would call the C library.
//!
//! ```llvm
//! call void @llvm.memcpy(ptr %to, ptr %from, i64 %n)      br i1 (1 <= %n <= 32), label %short, label %long
//!                                                       short:                ; Here, for %n from 8 to 15.
//!                                                         %head = load i64, ptr %from
//!                                                         %tail = load i64, ptr (%from + %n - 8)
//!                                                         store i64 %head, ptr %to
//!                                                         store i64 %tail, ptr (%to + %n - 8)
//!                                                       long:
//!                                                         call void @llvm.memcpy(ptr %to, ptr %from, i64 %n)
//! ```
//!
//! Sound because the pieces cover the bytes of the call and no others. A copy loads all its pieces before it stores
//! any, so its two sides may overlap. A comparison gives the difference of the first unequal bytes.
//!
//! The result hides the copy from later optimizations, so only code generation should follow. It costs one scan.

mod compare;
mod ladder;
mod write;

use memopt_ir::{FnFlags, Op, Type, Value};

use crate::body::Body;
use crate::facts::{Known, Target};
use crate::legality::calls::{self, constant_length, is_rewritable_comparison, is_rewritable_mem_intrinsic};

/// The code generator itself copies this many bytes in line.
const LONGEST_CHUNK: u64 = 128;
/// For a longer copy of constant length, the library's wider registers make up for the call.
const LONGEST_CONSTANT_COPY: u64 = 384;
/// A block that runs less often than this, for each call of its function, is not worth the code.
const RAREST_BLOCK: f64 = 0.2;
/// The same in a loop. Each arm of an interpreter's `switch` looks rare, and yet some of them are hot.
const RAREST_BLOCK_IN_LOOP: f64 = 0.01;
/// Each call that is inlined takes up to 200 bytes, so a function made of little else must not inline them all.
const MOST_CALLS: usize = 12;

#[derive(Clone, Copy)]
enum Kind {
    Copy,
    Fill,
    Comparison,
    ConstantCopy { length: u64 },
}

struct Candidate {
    call: Value,
    kind: Kind,
    frequency: f64,
}

pub(crate) fn run(body: &mut Body<'_>) {
    // Sanitizers and a program's own library expect to see the calls.
    let keeps_calls = FnFlags::OPTSIZE | FnFlags::COLD | FnFlags::SANITIZED | FnFlags::NO_BUILTINS;
    let has_fast_unaligned_access = matches!(body.program.target, Target::X86_64 | Target::AArch64);
    if body.header().attrs.flags.any(keeps_calls)
        || !has_fast_unaligned_access
        || !calls::may_move_unaligned_vectors(body)
    {
        return;
    }
    let insts = body.blocks().flat_map(|block| body.insts(block));
    let mut candidates: Vec<Candidate> = insts.filter_map(|inst| candidate(body, inst)).collect();
    candidates.sort_by(|a, b| b.frequency.total_cmp(&a.frequency));
    for Candidate { call, kind, .. } in candidates.into_iter().take(MOST_CALLS) {
        if !body.permit("calls inlined", call) {
            continue;
        }
        let f = body.function_mut();
        match kind {
            Kind::Copy => write::copy(f, call),
            Kind::Fill => write::fill(f, call),
            Kind::Comparison => compare::inline(f, call),
            Kind::ConstantCopy { length } => write::split_copy(f, call, length, LONGEST_CHUNK),
        }
    }
}

fn candidate(body: &Body<'_>, call: Value) -> Option<Candidate> {
    if body.op(call) != Op::Call {
        return None;
    }
    let kind = kind_of(body, call).filter(|_| body.ty(body.operand(call, 2)) == Type::I64)?;
    let block = body.block_of(call);
    let frequency = body.frequency().of(block);
    let rarest = if body.loops().innermost(block).is_some() { RAREST_BLOCK_IN_LOOP } else { RAREST_BLOCK };
    let is_dwarfed = matches!(kind, Kind::Copy | Kind::Fill) && writes_new_block(body, call);
    (frequency >= rarest && !is_dwarfed).then_some(Candidate { call, kind, frequency })
}

/// Whether the destination may come straight from a call, as it does where a string is made. Beside the allocation
/// the saving does not show, and C++ has very many of these.
fn writes_new_block(body: &Body<'_>, call: Value) -> bool {
    let destination = body.operand(call, 0);
    let inputs = if body.op(destination) == Op::Phi { body.operands(destination) } else { &[destination] };
    inputs.iter().any(|&input| body.op(input).is_call())
}

fn kind_of(body: &Body<'_>, call: Value) -> Option<Kind> {
    let program = body.program;
    if is_rewritable_comparison(program, body, call) {
        let is_variable = constant_length(body, call).is_none();
        return (is_variable && !body.types().layout().is_big_endian()).then_some(Kind::Comparison);
    }
    if !is_rewritable_mem_intrinsic(program, body, call) {
        return None;
    }
    match (program.known(body, call), constant_length(body, call)) {
        (Known::Memset, None) => Some(Kind::Fill),
        (_, None) => Some(Kind::Copy),
        // Chunks must not overlap, and a C program may well get away with a `memcpy` that does.
        (Known::Memcpy, Some(length)) if length > LONGEST_CHUNK && length <= LONGEST_CONSTANT_COPY => {
            program.is_rust().then_some(Kind::ConstantCopy { length })
        }
        _ => None,
    }
}
