//! Reads an index as a multiple of a simpler one plus a constant.

use memopt_ir::{Flags, Function, Op, Value};

/// Constants and scales below this cannot overflow when multiplied.
pub(crate) const SMALL: i64 = 1 << 31;

/// `inner * scale + addend`, computed after `inner` is extended.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub inner: Value,
    /// Whether `inner` is zero-extended. Otherwise it is sign-extended.
    pub is_unsigned: bool,
    pub scale: i64,
    pub addend: i64,
    /// Whether this holds only because of the instruction's flags.
    pub trusts_flags: bool,
}

/// The flags under which arithmetic on `bits` bits gives the same result before and after an extension to `width`.
#[inline]
pub(crate) fn flags_to_extend(op: Op, bits: u32, is_unsigned: bool, width: u32) -> Flags {
    match op {
        Op::Or => Flags::DISJOINT,
        _ if bits == width => Flags::NONE,
        _ if is_unsigned => Flags::NUW,
        _ => Flags::NSW,
    }
}

/// Looks through the one instruction that computes an index, which is then extended to `width` bits.
#[inline]
pub(crate) fn peel(f: &Function<'_>, index: Value, is_unsigned: bool, width: u32) -> Option<Step> {
    let op = Some(f.op(index)).filter(|op| op.is_binary_or_integer_cast())?;
    let bits = f.types().int_bits(f.ty(index)).filter(|&bits| bits <= width)?;
    let same = |is_unsigned| Step { inner: f.operand(index, 0), is_unsigned, scale: 1, addend: 0, trusts_flags: false };
    match op {
        Op::ZExt => return Some(same(true)),
        Op::SExt => return (!is_unsigned).then(|| same(false)),
        Op::Add | Op::Sub | Op::Or | Op::Mul | Op::Shl => {}
        _ => return None,
    }
    let right = f.operand(index, 1);
    let constant = if is_unsigned { f.as_unsigned(right)? as i128 } else { f.as_signed(right)? };
    let constant = i64::try_from(constant).ok().filter(|constant| constant.unsigned_abs() < SMALL as u64)?;
    let needed = flags_to_extend(op, bits, is_unsigned, width);
    let (scale, addend) = match op {
        _ if !f.flags(index).has(needed) => return None,
        Op::Add | Op::Or => (1, constant),
        Op::Sub => (1, -constant),
        Op::Mul => (constant, 0),
        _ if (0..i64::from(SMALL.ilog2())).contains(&constant) => (1 << constant, 0),
        _ => return None,
    };
    Some(Step { scale, addend, trusts_flags: needed != Flags::NONE, ..same(is_unsigned) })
}
