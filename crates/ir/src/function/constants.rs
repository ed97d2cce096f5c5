//! Constants, interned so that equal ones are one value.

use super::{Function, Op, Value};
use crate::span::Span;
use crate::{GlobalId, Metadata, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ConstantKey<'m> {
    Simple(Op, Type, [u64; 2]),
    Text(Type, &'m [u8]),
}

/// The small integers that were last asked for, by their bits and type. Most lookups end here.
#[derive(Clone, Debug)]
pub(crate) struct SmallInts([(u32, Value); 32]);

impl Default for SmallInts {
    fn default() -> Self {
        Self([(0, Value::NONE); 32])
    }
}

impl<'m> Function<'m> {
    #[inline]
    fn intern(&mut self, op: Op, ty: Type, bits: u128, fill: impl FnOnce(&mut Self, Value)) -> Value {
        let key = ConstantKey::Simple(op, ty, [bits as u64, (bits >> 64) as u64]);
        let fresh = Value::new(self.nodes.len());
        let value = *self.constants.entry(key).or_insert(fresh);
        if value == fresh {
            self.push_node(op, ty);
            fill(self, value);
        }
        value
    }

    pub(crate) fn set_number(&mut self, value: Value, bits: u128) {
        self.node_mut(value).extra = self.numbers.len() as u32;
        self.numbers.push(bits);
    }

    /// The integer of this type, which has at most 128 bits, with the low bits of `bits`.
    #[inline]
    pub fn int(&mut self, ty: Type, bits: u128) -> Value {
        if !ty.is_common_int() || bits >= 1 << 28 {
            return self.intern_int(ty, bits);
        }
        let key = (bits as u32) << 4 | ty.0;
        let slot = (key.wrapping_mul(0x9e37_79b9) >> 27) as usize;
        if self.small_ints.0[slot].0 != key {
            self.small_ints.0[slot] = (key, self.intern_int(ty, bits));
        }
        self.small_ints.0[slot].1
    }

    #[inline(never)]
    fn intern_int(&mut self, ty: Type, bits: u128) -> Value {
        let width = self.types.int_bits(ty).filter(|&width| width <= 128).expect("an integer of at most 128 bits");
        let bits = bits & u128::MAX >> (128 - width);
        self.intern(Op::Int, ty, bits, |function, value| {
            function.set_number(value, bits);
            function.numbers.push(((bits << (128 - width)) as i128 >> (128 - width)) as u128);
        })
    }

    /// `true` or `false`.
    #[inline]
    pub fn bool(&mut self, truth: bool) -> Value {
        self.int(Type::I1, truth.into())
    }

    /// The constant of this type that has these bits, if memopt can spell it.
    pub fn with_bits(&mut self, ty: Type, bits: u128) -> Option<Value> {
        match ty {
            // A NaN's payload does not survive the way that IR spells floats.
            Type::FLOAT if f32::from_bits(bits as u32).is_nan() => None,
            Type::FLOAT | Type::DOUBLE => {
                let bits = if ty == Type::FLOAT { u128::from(bits as u32) } else { u128::from(bits as u64) };
                Some(self.intern(Op::Float, ty, bits, |function, value| function.set_number(value, bits)))
            }
            _ if self.types.int_bits(ty).is_some_and(|width| width <= 128) => Some(self.int(ty, bits)),
            _ if bits == 0 && self.types.store_size(ty).is_some() => Some(self.intern(Op::Zero, ty, 0, |_, _| {})),
            _ => None,
        }
    }

    /// The value of this type whose bits are all zero.
    pub fn zero(&mut self, ty: Type) -> Value {
        self.with_bits(ty, 0).unwrap_or_else(|| self.intern(Op::Zero, ty, 0, |_, _| {}))
    }

    /// `undef`.
    pub fn undef(&mut self, ty: Type) -> Value {
        self.intern(Op::Undef, ty, 0, |_, _| {})
    }

    /// `poison`.
    pub fn poison(&mut self, ty: Type) -> Value {
        self.intern(Op::Poison, ty, 0, |_, _| {})
    }

    /// The address of a global, as a pointer of type `ty`.
    pub fn global_address(&mut self, id: GlobalId, ty: Type) -> Value {
        self.intern(Op::Global, ty, id.0.into(), |function, value| function.node_mut(value).extra = id.0)
    }

    /// A global's address, `base`, plus a number of bytes.
    pub fn global_offset(&mut self, base: Value, offset: i64) -> Value {
        if offset == 0 {
            return base;
        }
        let key = u128::from(base.0) << 64 | u128::from(offset as u64);
        self.intern(Op::GlobalOffset, self.ty(base), key, |function, value| function.point(value, base, offset))
    }

    pub(crate) fn point(&mut self, constant: Value, base: Value, offset: i64) {
        self.node_mut(constant).op = Op::GlobalOffset;
        self.set_number(constant, i128::from(offset) as u128);
        self.append_operands(constant, std::iter::once((base, Span::default())));
    }

    /// The constant with this text, and whether it is new.
    pub(crate) fn opaque(&mut self, ty: Type, text: Span) -> (Value, bool) {
        let key = ConstantKey::Text(ty, text.of(self.module.source));
        if let Some(&known) = self.constants.get(&key) {
            return (known, false);
        }
        let value = self.push_node(Op::Opaque, ty);
        self.details[value.index()].body = text;
        self.constants.insert(key, value);
        (value, true)
    }

    /// The lanes of a constant vector of `i1`. A splat has just one. None if any lane is neither true nor false.
    pub fn as_mask(&self, value: Value) -> Option<Vec<bool>> {
        let text = match self.op(value) {
            Op::Zero => return Some(vec![false]),
            Op::Opaque => str::from_utf8(self.opaque_text(value)).ok()?,
            _ => return None,
        };
        let lanes = match text.strip_prefix("splat") {
            Some(splat) => splat.trim_start().strip_prefix('(')?.strip_suffix(')')?,
            None => text.strip_prefix('<')?.strip_suffix('>')?,
        };
        let lane = |lane: &str| match lane.trim().strip_prefix("i1 ")?.trim_start() {
            "true" | "1" => Some(true),
            "false" | "0" => Some(false),
            _ => None,
        };
        lanes.split(',').map(lane).collect()
    }

    /// The numbered node that an operand of type `metadata` names.
    pub fn as_metadata(&self, value: Value) -> Option<Metadata> {
        let digits = (self.op(value) == Op::Opaque).then(|| self.opaque_text(value))?.strip_prefix(b"!")?;
        str::from_utf8(digits).ok()?.parse().ok().map(Metadata)
    }

    /// An integer constant, zero-extended.
    #[inline]
    pub fn as_unsigned(&self, value: Value) -> Option<u128> {
        let node = self.node(value);
        (node.op == Op::Int).then(|| self.numbers[node.extra as usize])
    }

    /// An integer constant, sign-extended.
    #[inline]
    pub fn as_signed(&self, value: Value) -> Option<i128> {
        let node = self.node(value);
        (node.op == Op::Int).then(|| self.numbers[node.extra as usize + 1] as i128)
    }

    /// The bits of an integer, a float or a zero.
    #[inline]
    pub fn as_bits(&self, value: Value) -> Option<u128> {
        let node = self.node(value);
        match node.op {
            Op::Int | Op::Float => Some(self.numbers[node.extra as usize]),
            Op::Zero => Some(0),
            _ => None,
        }
    }

    /// The number in a constant pointer of the form `inttoptr (i64 8 to ptr)`.
    pub fn as_fixed_address(&self, value: Value) -> Option<u64> {
        let text = (self.op(value) == Op::Opaque).then(|| self.opaque_text(value))?;
        let number = text.strip_prefix(b"inttoptr (i64 ")?.strip_suffix(b" to ptr)")?;
        str::from_utf8(number).ok()?.parse().ok()
    }

    /// The global whose address this is.
    #[inline]
    pub fn as_global(&self, value: Value) -> Option<GlobalId> {
        let node = self.node(value);
        (node.op == Op::Global).then_some(GlobalId(node.extra))
    }

    /// A constant pointer as a global's address and an offset from it.
    #[inline]
    pub fn as_global_offset(&self, value: Value) -> Option<(Value, i64)> {
        let node = self.node(value);
        match node.op {
            Op::Global => Some((value, 0)),
            Op::GlobalOffset => Some((self.operand(value, 0), self.numbers[node.extra as usize] as i64)),
            _ => None,
        }
    }
}
