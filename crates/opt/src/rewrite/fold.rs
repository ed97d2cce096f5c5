//! Constant folding: evaluates arithmetic whose operands decide it, without looking at how those are computed.
//!
//! ```text
//! add i32 2, 3  =>  5          mul i32 %x, 1  =>  %x          select i1 true, %a, %b  =>  %a
//! ```
//!
//! Flags are ignored: where they would make the result poison, any value may stand for it. A division that would trap is
//! left alone. Each fold takes constant time.

use std::cmp::Ordering;

use memopt_ir::{Function, GlobalFlags, GlobalKind, Linkage, Op, Predicate, Type, Value};

use crate::body::Body;
use crate::facts::effects;
use crate::legality::coercion::has_constants;

/// What the arithmetic `inst` gives for these operands, if that is a constant or one of them.
#[inline]
pub(crate) fn fold(body: &mut Body<'_>, inst: Value, operands: &[Value]) -> Option<Value> {
    let op = body.op(inst);
    let ty = body.ty(inst);
    match (op, operands) {
        (Op::Gep, [base, indices @ ..]) => address(body, inst, *base, indices),
        (Op::ICmp, &[left, right]) if ty == Type::I1 => {
            compare(body, body.predicate(inst), left, right).map(|is| body.bool(is))
        }
        (Op::FCmp, &[left, right]) => {
            let order = normal_float(body, left)?.partial_cmp(&normal_float(body, right)?)?;
            Some(body.bool(holds(body.predicate(inst), order)))
        }
        (Op::Select, &[condition, yes, no]) => select(body, condition, yes, no),
        (Op::Freeze, &[value]) => {
            matches!(body.op(value), Op::Int | Op::Float | Op::Zero | Op::Global).then_some(value)
        }
        (_, &[left, right]) if op.is_binary() => binary(body, op, left, right),
        (_, &[value]) if op.is_cast() => cast(body, op, value, ty),
        (Op::ExtractValue | Op::ExtractElement, [whole, ..]) => uniform_member(body, *whole, ty),
        _ => None,
    }
}

#[inline]
fn select(f: &Function<'_>, condition: Value, yes: Value, no: Value) -> Option<Value> {
    if let Some(truth) = f.as_unsigned(condition) {
        return Some(if truth == 1 { yes } else { no });
    }
    if yes == no || f.op(no) == Op::Poison {
        return Some(yes);
    }
    if f.op(yes) == Op::Poison {
        return Some(no);
    }
    let is_condition = f.ty(yes) == Type::I1 && f.as_unsigned(yes) == Some(1) && f.as_unsigned(no) == Some(0);
    is_condition.then_some(condition)
}

/// Any member of an aggregate or a vector that is the same throughout.
pub(crate) fn uniform_member(body: &mut Body<'_>, whole: Value, ty: Type) -> Option<Value> {
    match body.op(whole) {
        Op::Zero => Some(body.zero(ty)),
        Op::Undef => Some(body.undef(ty)),
        Op::Poison => Some(body.poison(ty)),
        _ => None,
    }
}

/// What a `getelementptr` gives for these operands, if that is its base or a constant.
#[inline(always)]
pub(super) fn address(body: &mut Body<'_>, gep: Value, base: Value, indices: &[Value]) -> Option<Value> {
    if body.ty(base) != body.ty(gep) {
        return None;
    }
    if indices.iter().rev().all(|&index| body.as_unsigned(index) == Some(0)) {
        return Some(base);
    }
    let (global, offset) = body.as_global_offset(base)?;
    let offset = offset.checked_add(body.constant_offset(body.element_type(gep), indices)?)?;
    // The constant becomes a relocation, whose addend may have only 32 bits.
    i32::try_from(offset).is_ok().then(|| body.global_offset(global, offset))
}

#[inline]
pub(crate) fn binary(body: &mut Body<'_>, op: Op, left: Value, right: Value) -> Option<Value> {
    let ty = body.ty(left);
    if !body.op(left).is_constant() && !body.op(right).is_constant() && left != right {
        return None;
    }
    if body.op(left) == Op::Poison || body.op(right) == Op::Poison {
        return Some(body.poison(ty));
    }
    if !op.is_integer_binary() {
        return float_binary(body, op, left, right);
    }
    let bits = body.types().int_bits(ty).filter(|&bits| bits <= u128::BITS)?;
    let (left, right) = if op.is_commutative() && body.op(left) == Op::Int { (right, left) } else { (left, right) };
    if let (Some(a), Some(b)) = (body.as_unsigned(left), body.as_unsigned(right)) {
        let signed_a = body.as_signed(left)?;
        let signed_b = body.as_signed(right)?;
        let result = match op {
            Op::Shl | Op::LShr | Op::AShr if b >= bits.into() => return Some(body.poison(ty)),
            Op::Add => a.wrapping_add(b),
            Op::Sub => a.wrapping_sub(b),
            Op::Mul => a.wrapping_mul(b),
            Op::UDiv => a.checked_div(b)?,
            Op::URem => a.checked_rem(b)?,
            Op::SDiv => signed_a.checked_div(signed_b)? as u128,
            Op::SRem => signed_a.checked_rem(signed_b)? as u128,
            Op::Shl => a << b,
            Op::LShr => a >> b,
            Op::AShr => (signed_a >> b) as u128,
            Op::And => a & b,
            Op::Or => a | b,
            _ => a ^ b,
        };
        return Some(body.int(ty, result));
    }
    identity(body, op, left, right)
}

/// An integer operation whose result is one of its operands, or zero, whatever the other is.
#[inline]
fn identity(body: &mut Body<'_>, op: Op, left: Value, right: Value) -> Option<Value> {
    let ty = body.ty(left);
    match (op, body.as_signed(right)) {
        (Op::And | Op::Or, _) if left == right => Some(left),
        (Op::Sub | Op::Xor, _) if left == right => Some(body.zero(ty)),
        (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr, Some(0)) => Some(left),
        (Op::Mul | Op::UDiv | Op::SDiv, Some(1)) | (Op::And, Some(-1)) => Some(left),
        (Op::Mul | Op::And, Some(0)) | (Op::Or, Some(-1)) => Some(right),
        (Op::URem | Op::SRem, Some(1)) => Some(body.zero(ty)),
        (Op::Shl | Op::LShr | Op::AShr, _) if body.as_unsigned(left) == Some(0) => Some(left),
        _ => None,
    }
}

/// A float constant that every mode of the processor treats alike, which leaves out subnormals and NaNs.
fn normal_float(f: &Function<'_>, value: Value) -> Option<f64> {
    let bits = f.as_bits(value).filter(|_| f.op(value) == Op::Float)?;
    let single = f32::from_bits(bits as u32);
    let double = f64::from_bits(bits as u64);
    match f.ty(value) {
        Type::FLOAT => (single.is_normal() || single == 0.0).then_some(single.into()),
        _ => (double.is_normal() || double == 0.0).then_some(double),
    }
}

fn float(body: &mut Body<'_>, ty: Type, number: f64) -> Option<Value> {
    let bits = match ty {
        Type::FLOAT => (number as f32).to_bits().into(),
        Type::DOUBLE => number.to_bits().into(),
        _ => return None,
    };
    body.with_bits(ty, bits).filter(|&value| normal_float(body, value).is_some())
}

fn float_binary(body: &mut Body<'_>, op: Op, left: Value, right: Value) -> Option<Value> {
    let a = normal_float(body, left)?;
    let b = normal_float(body, right)?;
    // A double has over twice the digits of a float, so rounding twice does no harm.
    let result = match op {
        Op::FAdd => a + b,
        Op::FSub => a - b,
        Op::FMul => a * b,
        Op::FDiv => a / b,
        _ => return None,
    };
    float(body, body.ty(left), result)
}

#[inline]
pub(crate) fn cast(body: &mut Body<'_>, op: Op, value: Value, ty: Type) -> Option<Value> {
    if body.ty(value) == ty {
        return Some(value);
    }
    match (op, body.op(value)) {
        _ if !has_constants(body, ty) => None,
        (_, Op::Poison) => Some(body.poison(ty)),
        (Op::Trunc | Op::BitCast, Op::Undef) => Some(body.undef(ty)),
        (Op::Trunc | Op::ZExt, Op::Int) => body.with_bits(ty, body.as_unsigned(value)?),
        (Op::SExt, Op::Int) => body.with_bits(ty, body.as_signed(value)? as u128),
        (Op::BitCast, Op::Int | Op::Float | Op::Zero) => body.with_bits(ty, body.as_bits(value)?),
        (Op::PtrToInt, Op::Zero) if body.ty(value) == Type::PTR => Some(body.zero(ty)),
        (Op::IntToPtr, Op::Int) if ty == Type::PTR && body.as_unsigned(value) == Some(0) => Some(body.zero(ty)),
        (Op::SiToFp, Op::Int) => float(body, ty, i32::try_from(body.as_signed(value)?).ok()?.into()),
        (Op::UiToFp, Op::Int) => float(body, ty, u32::try_from(body.as_unsigned(value)?).ok()?.into()),
        (Op::FpExt | Op::FpTrunc, Op::Float) => float(body, ty, normal_float(body, value)?),
        _ => None,
    }
}

#[inline]
pub(crate) fn holds(predicate: Predicate, order: Ordering) -> bool {
    predicate.has(match order {
        Ordering::Less => Predicate::LT,
        Ordering::Equal => Predicate::EQ,
        Ordering::Greater => Predicate::GT,
    })
}

#[inline]
fn compare(f: &Function<'_>, predicate: Predicate, left: Value, right: Value) -> Option<bool> {
    let order = match (f.op(left), f.op(right)) {
        _ if left == right => Ordering::Equal,
        (Op::Int, Op::Int) if predicate.has(Predicate::SIGNED) => f.as_signed(left).cmp(&f.as_signed(right)),
        (Op::Int, Op::Int) => f.as_unsigned(left).cmp(&f.as_unsigned(right)),
        _ if predicate.has(Predicate::SIGNED) => return None,
        (Op::Global | Op::Alloca, Op::Zero) if is_never_null(f, left) => Ordering::Greater,
        (Op::Zero, Op::Global | Op::Alloca) if is_never_null(f, right) => Ordering::Less,
        _ => return None,
    };
    Some(holds(predicate, order))
}

fn is_never_null(f: &Function<'_>, object: Value) -> bool {
    let is_placed = |id| {
        let global = f.module().global(id);
        matches!(global.kind, GlobalKind::Variable | GlobalKind::Function)
            && global.linkage != Linkage::ExternWeak
            && !global.flags.has(GlobalFlags::ABSOLUTE)
    };
    effects::null_is_invalid(f, f.ty(object)) && f.as_global(object).is_none_or(is_placed)
}
