//! Bounds on an integer that follow from the instruction that computes it, whatever its flags.

use memopt_ir::{Function, Op, Value};

/// The least and greatest values of an integer of at most 64 bits, read as signed or as unsigned.
pub(crate) fn bounds(f: &Function<'_>, value: Value, is_signed: bool) -> Option<(i128, i128)> {
    let bits = f.types().int_bits(f.ty(value)).filter(|&bits| bits <= 64)?;
    let all_ones = |bits: u32| (1u128 << bits) - 1;
    let right = || f.as_unsigned(f.operand(value, 1));
    let greatest = match f.op(value) {
        Op::Int => f.as_unsigned(value),
        Op::And => right(),
        Op::URem => right().and_then(|divisor| divisor.checked_sub(1)),
        Op::LShr => right().filter(|&shift| shift < 64).map(|shift| all_ones(bits) >> shift),
        Op::ZExt => f.types().int_bits(f.ty(f.operand(value, 0))).map(all_ones),
        _ => None,
    };
    let (greatest, signed_greatest) = (greatest.unwrap_or(all_ones(bits)) as i128, all_ones(bits - 1) as i128);
    Some(if is_signed && greatest > signed_greatest { (-signed_greatest - 1, signed_greatest) } else { (0, greatest) })
}
