//! Instruction simplification: finds an existing value that an instruction always equals.
//!
//! ```text
//! %sum = add i32 %x, %y
//! %back = sub i32 %sum, %y    =>    %x
//! ```
//!
//! The replacement may be less poisonous than the instruction, but never more. It adds no instruction, and looks a bounded
//! distance up the operands.

use std::cmp::Ordering;

use memopt_cfg::Dominators;
use memopt_ir::{Function, Op, Predicate, Type, Value};
use smallvec::SmallVec;

use super::fold::{self, fold, holds};
use crate::analysis::range;
use crate::body::Body;

/// How far up a chain of `insertvalue`s a member is looked for. Long chains build arrays that are seldom taken apart
/// again, and would take quadratic time.
const MOST_INSERTIONS: usize = 16;

/// A constant, or a value computed earlier, that can replace the arithmetic `inst`.
#[inline]
pub(crate) fn simplify(body: &mut Body<'_>, inst: Value) -> Option<Value> {
    match *body.operands(inst) {
        [only] => with_operands(body, inst, &[only]),
        [base, index] if body.op(inst) == Op::Gep => fold::address(body, inst, base, &[index]),
        [left, right] => with_operands(body, inst, &[left, right]),
        ref operands => {
            let operands = SmallVec::<[Value; 4]>::from_slice(operands);
            with_operands(body, inst, &operands)
        }
    }
}

fn with_operands(body: &mut Body<'_>, inst: Value, operands: &[Value]) -> Option<Value> {
    fold(body, inst, operands).or_else(|| match (body.op(inst), operands) {
        (Op::Gep, _) => None,
        (Op::ICmp, &[left, right]) => comparison(body, inst, left, right),
        (Op::ExtractValue | Op::ExtractElement, [whole, indices @ ..]) => inserted_member(body, *whole, indices),
        (Op::Freeze, &[value]) => (body.op(value) == Op::Freeze).then_some(value),
        (op, &[value]) if op.is_cast() => undone_cast(body, inst, value),
        (op, &[left, right]) if op.is_integer_binary() => undone_operation(body, op, left, right)
            .or_else(|| undone_operation(body, op, right, left).filter(|_| op.is_commutative())),
        _ => None,
    })
}

/// The one value that a phi's inputs bring, apart from poison and the phi itself.
#[inline]
pub(crate) fn uniform_input(f: &Function<'_>, dominators: &Dominators, phi: Value) -> Option<Value> {
    let mut only = None;
    let mut poison = None;
    for &input in f.operands(phi).iter().filter(|&&input| input != phi) {
        if f.op(input) == Op::Poison {
            poison = Some(input);
        } else if *only.get_or_insert(input) != input {
            return None;
        }
    }
    let Some(only) = only else { return poison };
    // It need not have been computed on the edges that bring poison.
    let is_above = || !f.op(only).is_terminator() && dominators.strictly_dominates(f.block_of(only), f.block_of(phi));
    (poison.is_none() || !f.op(only).is_instruction() || is_above()).then_some(only)
}

#[inline]
fn undone_operation(f: &Function<'_>, op: Op, left: Value, right: Value) -> Option<Value> {
    let inner = f.op(left);
    if op == Op::And && is_within_mask(f, left, right) {
        return Some(left);
    }
    if !inner.is_integer_binary() {
        return None;
    }
    let &[a, b] = f.operands(left) else { return None };
    match (op, inner) {
        (Op::Sub, Op::Add) | (Op::Xor, Op::Xor) | (Op::Add, Op::Sub) if b == right => Some(a),
        (Op::Sub, Op::Add) | (Op::Xor, Op::Xor) if a == right => Some(b),
        (Op::And, Op::And) | (Op::Or, Op::Or) if a == right || b == right => Some(left),
        (Op::And, Op::Or) | (Op::Or, Op::And) if a == right || b == right => Some(right),
        _ => None,
    }
}

/// Whether a constant mask has every bit that the value's range lets it have.
#[inline]
fn is_within_mask(f: &Function<'_>, value: Value, mask: Value) -> bool {
    let Some(mask) = f.as_unsigned(mask) else { return false };
    let Some((_, most)) = range::bounds(f, value, false) else { return false };
    let possible_bits = u128::MAX.checked_shr(most.leading_zeros()).unwrap_or(0);
    possible_bits & !mask == 0
}

#[inline]
fn undone_cast(f: &Function<'_>, inst: Value, value: Value) -> Option<Value> {
    let is_undone = match (f.op(inst), f.op(value)) {
        (Op::Trunc, Op::ZExt | Op::SExt) | (Op::BitCast, Op::BitCast) => true,
        // The other way round would change what the pointer may access.
        (Op::PtrToInt, Op::IntToPtr) => {
            let pointer = f.ty(value);
            pointer == Type::PTR && f.types().bits(pointer) == f.types().bits(f.ty(inst))
        }
        _ => false,
    };
    is_undone.then(|| f.operand(value, 0)).filter(|&original| f.ty(original) == f.ty(inst))
}

fn inserted_member(f: &Function<'_>, mut whole: Value, indices: &[Value]) -> Option<Value> {
    for _ in 0..MOST_INSERTIONS {
        let (Op::InsertValue | Op::InsertElement, [rest, member, place @ ..]) = (f.op(whole), f.operands(whole)) else {
            return None;
        };
        if place == indices && indices.iter().all(|&index| f.op(index) == Op::Int) {
            return Some(*member);
        }
        let differ = |(&a, &b)| f.as_unsigned(a).zip(f.as_unsigned(b)).is_some_and(|(a, b)| a != b);
        if !place.iter().zip(indices).any(differ) {
            return None;
        }
        whole = *rest;
    }
    None
}

#[inline]
fn comparison(body: &mut Body<'_>, inst: Value, left: Value, right: Value) -> Option<Value> {
    let predicate = body.predicate(inst);
    let is_signed = predicate.has(Predicate::SIGNED);
    let constant = if is_signed { body.as_signed(right)? } else { i128::try_from(body.as_unsigned(right)?).ok()? };
    let bit = if body.op(left) == Op::ZExt { body.operand(left, 0) } else { left };
    if body.ty(bit) == Type::I1 && matches!((predicate, constant), (Predicate::NE, 0) | (Predicate::EQ, 1)) {
        return Some(bit);
    }
    let (least, most) = range::bounds(body, left, is_signed)?;
    let possible = [
        (least < constant, Ordering::Less),
        ((least..=most).contains(&constant), Ordering::Equal),
        (most > constant, Ordering::Greater),
    ];
    let mut outcomes = possible.into_iter().filter(|&(may_be, _)| may_be).map(|(_, order)| holds(predicate, order));
    let first = outcomes.next()?;
    outcomes.all(|other| other == first).then(|| body.bool(first))
}
