//! The types that generated programs load and store. A value of any of them but `Ptr` is its little-endian bits.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    I8,
    I16,
    I24,
    I32,
    I64,
    I128,
    F32,
    F64,
    Ptr,
    V4I8,
    V2F32,
    V4I32,
    V2I64,
    Pair,
    Padded,
    Array,
}

use Type::*;

impl Type {
    pub const DATA: [Type; 15] =
        [I8, I16, I24, I32, I64, I128, F32, F64, V4I8, V2F32, V4I32, V2I64, Pair, Padded, Array];

    /// The bytes that an access covers.
    pub fn size(self) -> u64 {
        match self {
            I8 => 1,
            I16 => 2,
            I24 => 3,
            I32 | F32 | V4I8 | Array => 4,
            I64 | F64 | Ptr | V2F32 | Pair | Padded => 8,
            I128 | V4I32 | V2I64 => 16,
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, I8 | I16 | I24 | I32 | I64 | I128)
    }

    /// Whether this is an integer that fits a register, as atomic accesses need.
    pub fn is_word(self) -> bool {
        matches!(self, I8 | I16 | I32 | I64)
    }

    /// An aggregate's fields and their byte offsets.
    pub fn fields(self) -> Option<[(Type, u64); 2]> {
        match self {
            Pair => Some([(I32, 0), (I32, 4)]),
            Padded => Some([(I8, 0), (I32, 4)]),
            Array => Some([(I16, 0), (I16, 2)]),
            _ => None,
        }
    }

    /// The bits that are not padding.
    pub fn mask(self) -> u128 {
        match self.fields() {
            Some(fields) => fields.iter().map(|(field, offset)| field.mask() << (8 * offset)).sum(),
            None => u128::MAX >> (128 - 8 * self.size()),
        }
    }

    pub fn signed(self, bits: u128) -> i128 {
        let unused = 128 - 8 * self.size();
        (bits << unused) as i128 >> unused
    }

    /// The constant with these bits, as LLVM writes it. The only constant pointer is null.
    pub fn constant(self, bits: u128) -> String {
        let list = |parts: &mut dyn Iterator<Item = (Type, u64)>| {
            parts
                .map(|(ty, offset)| format!("{ty} {}", ty.constant(bits >> (8 * offset))))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let lanes =
            |lane: Type| format!("<{}>", list(&mut (0..self.size() / lane.size()).map(|n| (lane, n * lane.size()))));
        match self {
            I8 | I16 | I24 | I32 | I64 | I128 => self.signed(bits).to_string(),
            F32 => format!("0x{:016X}", widen(bits as u32)),
            F64 => format!("0x{:016X}", bits as u64),
            Ptr => "null".into(),
            V4I8 => lanes(I8),
            V2F32 => lanes(F32),
            V4I32 => lanes(I32),
            V2I64 => lanes(I64),
            Pair | Padded => format!("{{ {} }}", list(&mut self.fields().into_iter().flatten())),
            Array => format!("[{}]", list(&mut self.fields().into_iter().flatten())),
        }
    }
}

/// A float's bits as a double's, keeping a NaN's payload, which a cast need not.
fn widen(bits: u32) -> u64 {
    let float = f32::from_bits(bits);
    if float.is_nan() {
        u64::from(bits >> 31) << 63 | 0x7ff << 52 | u64::from(bits & 0x7f_ffff) << 29
    } else {
        f64::from(float).to_bits()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            I8 => "i8",
            I16 => "i16",
            I24 => "i24",
            I32 => "i32",
            I64 => "i64",
            I128 => "i128",
            F32 => "float",
            F64 => "double",
            Ptr => "ptr",
            V4I8 => "<4 x i8>",
            V2F32 => "<2 x float>",
            V4I32 => "<4 x i32>",
            V2I64 => "<2 x i64>",
            Pair => "{ i32, i32 }",
            Padded => "{ i8, i32 }",
            Array => "[2 x i16]",
        })
    }
}
