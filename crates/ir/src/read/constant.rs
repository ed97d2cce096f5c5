//! Reads constants. Those with parts are mostly skipped and kept as text.

use super::types::is_type_word;
use super::{Cursor, MAX_NESTING, read_type};
use crate::error::{Error, Result};
use crate::span::{Span, unescape};
use crate::{Function, Op, Type, TypeKind, Types, Value};

/// Whether a constant starts with this keyword.
pub(super) fn starts_constant(word: &[u8]) -> bool {
    matches!(word, [b'u' | b's' | b'f', b'0', b'x', ..])
        || matches!(word, b"null" | b"true" | b"false" | b"undef" | b"poison" | b"zeroinitializer" | b"none" | b"c")
        || matches!(word, b"blockaddress" | b"dso_local_equivalent" | b"no_cfi" | b"splat" | b"ptrauth" | b"asm")
        || Op::named(word).is_some()
}

/// Skips one constant. `on_name` must take each name in it.
pub(crate) fn skip_constant<'s>(
    cursor: &mut Cursor<'s>,
    mut on_name: impl FnMut(&mut Cursor<'s>) -> Result<()>,
) -> Result<Span> {
    let start = cursor.at;
    match cursor.peek() {
        b'[' | b'{' | b'<' => cursor.scan_group(on_name)?,
        b'@' => on_name(cursor)?,
        b'0'..=b'9' | b'-' | b'+' => {
            cursor.literal();
            // A NaN's payload.
            if cursor.peek() == b'(' && cursor.at == cursor.previous_end {
                cursor.skip_group()?;
            }
        }
        _ if !starts_constant(cursor.peek_word()) => return Err(cursor.expected("a value")),
        _ => match cursor.word() {
            b"c" => drop(cursor.string()?),
            b"dso_local_equivalent" | b"no_cfi" if cursor.peek() == b'@' => on_name(cursor)?,
            b"dso_local_equivalent" | b"no_cfi" => return Err(cursor.expected("a name that starts with '@'")),
            b"asm" => {
                while !cursor.word().is_empty() {}
                cursor.string()?;
                cursor.expect(b',')?;
                cursor.string()?;
            }
            word if Op::named(word).is_some() || matches!(word, b"blockaddress" | b"splat" | b"ptrauth") => {
                skip_modifiers(cursor)?;
                cursor.scan_group(on_name)?;
            }
            _ => {}
        },
    }
    Ok(cursor.span_from(start))
}

/// Skips the flags of a constant expression. True if they include `inrange`.
pub(crate) fn skip_modifiers(cursor: &mut Cursor<'_>) -> Result<bool> {
    let mut has_range = false;
    loop {
        match cursor.word() {
            b"" => return Ok(has_range),
            b"inrange" => has_range = cursor.skip_group().map(|()| true)?,
            _ => {}
        }
    }
}

/// A constant that is a single token.
pub(crate) enum Literal {
    Bits(u128),
    Zero,
    Undef,
    Poison,
}

/// Takes the constant at the cursor if it is a single token whose value memopt models.
#[inline]
pub(crate) fn literal(cursor: &mut Cursor<'_>, types: &Types<'_>, ty: Type) -> Result<Option<Literal>> {
    let mut ahead = *cursor;
    let token = ahead.literal();
    let mismatch =
        || Error::new(cursor.at, format!("'{}' is not a value of type '{}'", token.escape_ascii(), types.spelling(ty)));
    let literal = match (token, types.kind(ty)) {
        ([b'0'..=b'9' | b'-', ..], &TypeKind::Int(bits)) => {
            let digits = token.strip_prefix(b"-").unwrap_or(token);
            if digits.is_empty() || !digits.iter().all(u8::is_ascii_digit) {
                return Err(mismatch());
            }
            let number =
                digits.iter().fold(0u128, |sum, digit| sum.wrapping_mul(10).wrapping_add((digit - b'0').into()));
            (bits <= 128).then_some(Literal::Bits(if token[0] == b'-' { number.wrapping_neg() } else { number }))
        }
        ([b'0'..=b'9' | b'-' | b'+', ..] | [b'f', b'0', b'x', ..], TypeKind::Float(..)) => {
            if !is_float(token) {
                return Err(mismatch());
            }
            float_bits(token, ty).map(Literal::Bits)
        }
        ([b'0'..=b'9' | b'-' | b'+', ..], TypeKind::Other(_)) => None,
        (b"true" | b"false", TypeKind::Int(1)) => Some(Literal::Bits((token == b"true").into())),
        (b"null", TypeKind::Ptr(_)) | (b"zeroinitializer", _) => Some(Literal::Zero),
        (b"undef", _) => Some(Literal::Undef),
        (b"poison", _) => Some(Literal::Poison),
        ([b'0'..=b'9' | b'-' | b'+', ..] | b"true" | b"false" | b"null", _) => return Err(mismatch()),
        _ => None,
    };
    if literal.is_some() {
        *cursor = ahead;
    }
    Ok(literal)
}

/// Whether a token is a decimal with a point, or looks like one of the other spellings of a float.
fn is_float(token: &[u8]) -> bool {
    let text = String::from_utf8_lossy(token);
    ["0x", "inf", "nan"].iter().any(|mark| text.contains(mark)) || (text.contains('.') && text.parse::<f64>().is_ok())
}

/// Checks that the constant at the cursor is of a kind that `ty` can have. Its members are not looked at.
pub(super) fn check_outline(mut cursor: Cursor<'_>, types: &Types<'_>, ty: Type) -> Result<()> {
    let start = cursor.at;
    let suits = match (cursor.peek(), types.kind(ty)) {
        // A struct may be defined later.
        _ if types.is_opaque(ty) => true,
        (b'[', kind) => matches!(kind, TypeKind::Array { .. }),
        (b'{', kind) => matches!(kind, TypeKind::Struct { packed: false, .. }),
        (b'<', kind) => matches!(kind, TypeKind::Vector { .. } | TypeKind::Struct { packed: true, .. }),
        (b'@', _) => types.is_pointer(ty),
        (_, kind) if cursor.eat_word("c") => {
            let length = unescape(cursor.string()?).len() as u64;
            matches!(*kind, TypeKind::Array { count, .. } if count == length)
        }
        _ => return literal(&mut cursor, types, ty).map(drop),
    };
    if suits { Ok(()) } else { Err(Error::new(start, format!("this is not a value of type '{}'", types.spelling(ty)))) }
}

fn float_bits(token: &[u8], ty: Type) -> Option<u128> {
    let text = std::str::from_utf8(token).ok()?;
    let hexadecimal = |digits: &str| u64::from_str_radix(digits, 16).ok();
    match (ty, text.split_once('x')) {
        // From LLVM 23 on, a decimal is rounded to its type, and `f0x` gives the type's own bits.
        (Type::FLOAT, None) => {
            text.parse::<f32>().ok().filter(|float| float.is_finite()).map(|float| float.to_bits().into())
        }
        (Type::DOUBLE, None) => {
            text.parse::<f64>().ok().filter(|float| float.is_finite()).map(|float| float.to_bits().into())
        }
        (Type::DOUBLE, Some(("0" | "f0", digits))) => hexadecimal(digits).map(u128::from),
        (Type::FLOAT, Some(("f0", digits))) => {
            u32::try_from(hexadecimal(digits)?).ok().filter(|&bits| !f32::from_bits(bits).is_nan()).map(u128::from)
        }
        (Type::FLOAT, Some(("0", digits))) => {
            let double = f64::from_bits(hexadecimal(digits)?);
            (f64::from(double as f32) == double).then(|| (double as f32).to_bits().into())
        }
        _ => None,
    }
}

impl<'m> Function<'m> {
    /// Reads a constant of type `ty`.
    #[inline]
    pub(crate) fn read_constant(&mut self, cursor: &mut Cursor<'m>, ty: Type, depth: usize) -> Result<Value> {
        if cursor.peek() == b'@' {
            return self.read_global(cursor, ty);
        }
        Ok(match literal(cursor, &self.types, ty)? {
            Some(Literal::Bits(bits)) => self.with_bits(ty, bits).expect("a literal can be spelled"),
            Some(Literal::Zero) => self.zero(ty),
            Some(Literal::Undef) => self.undef(ty),
            Some(Literal::Poison) => self.poison(ty),
            None => self.read_compound(cursor, ty, depth)?,
        })
    }

    fn read_global(&mut self, cursor: &mut Cursor<'m>, ty: Type) -> Result<Value> {
        let start = cursor.at;
        let name = cursor.name()?;
        if !self.types.is_pointer(ty) {
            return Err(Error::new(start, format!("'@{name}' is a pointer, not a '{}'", self.types.spelling(ty))));
        }
        match self.module.by_name.get(&name) {
            Some(&id) => Ok(self.global_address(id, ty)),
            // An intrinsic needs no declaration.
            None if name.is_intrinsic() => Ok(self.opaque(ty, cursor.span_from(start)).0),
            None => Err(Error::new(start, format!("'@{name}' is not defined"))),
        }
    }

    fn read_compound(&mut self, cursor: &mut Cursor<'m>, ty: Type, depth: usize) -> Result<Value> {
        check_outline(*cursor, &self.types, ty)?;
        let (mut inside, module) = (*cursor, self.module);
        let text = skip_constant(cursor, |cursor| {
            let (start, is_global) = (cursor.at, cursor.peek() == b'@');
            let name = cursor.name()?;
            if is_global && !module.by_name.contains_key(&name) {
                return Err(Error::new(start, format!("'@{name}' is not defined")));
            }
            Ok(())
        })?;
        let (value, is_new) = self.opaque(ty, text);
        let is_address = is_new && depth < MAX_NESTING && inside.eat_word("getelementptr") && self.types.is_pointer(ty);
        if is_address && let Some((base, offset)) = self.read_global_offset(&mut inside, depth)? {
            self.point(value, base, offset);
        }
        Ok(value)
    }

    fn read_global_offset(&mut self, cursor: &mut Cursor<'m>, depth: usize) -> Result<Option<(Value, i64)>> {
        if skip_modifiers(cursor)? {
            return Ok(None);
        }
        cursor.expect(b'(')?;
        let element = read_type(cursor, &mut self.types)?;
        let mut operands = Vec::new();
        while cursor.continues_until(b')')? {
            if cursor.peek().is_ascii_lowercase() && !is_type_word(cursor.peek_word()) {
                return Ok(None);
            }
            let ty = read_type(cursor, &mut self.types)?;
            operands.push(self.read_constant(cursor, ty, depth + 1)?);
        }
        let Some((base, start)) = operands.first().and_then(|&base| self.as_global_offset(base)) else {
            return Ok(None);
        };
        let offset = self.constant_offset(element, &operands[1..]).and_then(|offset| offset.checked_add(start));
        // No address space has offsets so narrow that these would wrap.
        Ok(offset
            .filter(|&offset| self.ty(base) == Type::PTR && i32::try_from(offset).is_ok())
            .map(|offset| (base, offset)))
    }

    /// The bytes that constant `getelementptr` indices into `element` add, if they are small enough not to wrap.
    pub fn constant_offset(&self, mut element: Type, indices: &[Value]) -> Option<i64> {
        let mut offset = 0i64;
        for (position, &index) in indices.iter().enumerate() {
            let index = i64::try_from(self.as_signed(index)?).ok()?;
            let step = if position > 0 && matches!(self.types.kind(element), TypeKind::Struct { .. }) {
                let start = self.types.member_offset(element, index as u64)?;
                element = self.types.member(element, index as u64)?;
                start as i64
            } else {
                if position > 0 {
                    element = self.types.array_element(element)?;
                }
                index.checked_mul(self.types.alloc_size(element)? as i64)?
            };
            offset = offset.checked_add(step)?;
        }
        Some(offset)
    }
}
