//! Takes an address apart into its registers and the arithmetic on them, and puts it together from other registers.

use memopt_ir::{Function, Op, Position, Type, Value};

use super::displacement::{Displacement, index_bits};
use crate::body::Body;
use crate::rewrite::address::{index_by, offset_by};

/// How the sum becomes the address. It is rebuilt in the same way, so its provenance stays what it was.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    Direct,
    /// The sum is in another address space.
    Cast,
    /// The sum is an integer of this type.
    Integer(Type),
}

/// The arithmetic of `base + index * scale + offset`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Form {
    route: Route,
    base_type: Type,
    pub scale: Option<i64>,
    pub offset: i64,
}

#[derive(Clone, Copy)]
pub(super) struct Parts {
    pub form: Form,
    pub base: Value,
    pub index: Option<Value>,
}

impl Parts {
    /// Looks through the instructions that serve only this address. None if it is not computed from anything.
    pub fn of(f: &Function<'_>, address: Value, takes_index: bool) -> Option<Self> {
        let bits = index_bits(f, address)?;
        let (route, mut base) = match f.op(address) {
            Op::Gep => (Route::Direct, address),
            Op::AddrSpaceCast => (Route::Cast, f.operand(address, 0)),
            Op::IntToPtr => return Self::of_integer(f, f.operand(address, 0), bits),
            _ => return None,
        };
        let mut indexed = None;
        let mut offset = 0i64;
        while let Some(step) = Displacement::of(f, base).filter(|_| base == address || f.only_user(base).is_some()) {
            let is_full_width = |index| f.types().int_bits(f.ty(index)) == index_bits(f, base);
            match step.indices[..] {
                [] => {}
                [only] if takes_index && indexed.is_none() && is_full_width(only.0) => indexed = Some(only),
                _ => break,
            }
            base = f.operand(base, 0);
            offset = offset.wrapping_add(step.offset);
        }
        let (index, scale) = indexed.unzip();
        let is_computed = route == Route::Cast || offset != 0 || index.is_some();
        is_computed.then(|| Self { form: Form { route, base_type: f.ty(base), scale, offset }, base, index })
    }

    fn of_integer(f: &Function<'_>, sum: Value, bits: u32) -> Option<Self> {
        if f.op(sum) != Op::Add || f.only_user(sum).is_none() || f.types().int_bits(f.ty(sum)) != Some(bits) {
            return None;
        }
        let number = f.operand(sum, 0);
        let offset = f.as_signed(f.operand(sum, 1))? as i64;
        let is_stable =
            |pointer| f.types().address_space(f.ty(pointer)).is_some_and(|space| f.types().layout().is_integral(space));
        let pointer = (f.op(number) == Op::PtrToInt).then(|| f.operand(number, 0));
        let base = pointer.filter(|&pointer| is_stable(pointer)).unwrap_or(number);
        let form = Form { route: Route::Integer(f.ty(sum)), base_type: f.ty(base), scale: None, offset };
        Some(Self { form, base, index: None })
    }

    /// Computes the address, of type `ty`. It has no flags, so it is never poison unless its registers are.
    pub fn build(self, body: &mut Body<'_>, position: Position, ty: Type) -> Value {
        let Form { route, scale, offset, .. } = self.form;
        let mut sum = self.base;
        if let Route::Integer(integer) = route {
            if body.ty(sum) != integer {
                sum = body.insert(position, Op::PtrToInt, integer, &[sum]);
            }
            let offset = body.int(integer, offset as u128);
            sum = body.insert(position, Op::Add, integer, &[sum, offset]);
            return body.insert(position, Op::IntToPtr, ty, &[sum]);
        }
        if let Some((index, scale)) = self.index.zip(scale) {
            sum = index_by(body, position, sum, index, scale);
        }
        sum = offset_by(body, position, sum, offset);
        if route == Route::Cast { body.insert(position, Op::AddrSpaceCast, ty, &[sum]) } else { sum }
    }
}
