//! Reads types.

use super::{Cursor, MAX_NESTING, too_deep};
use crate::error::{Error, Result};
use crate::{Type, TypeKind, Types};

const MAX_INTEGER_BITS: u32 = 1 << 23;

/// Whether a type starts with this keyword.
pub(super) fn is_type_word(word: &[u8]) -> bool {
    matches!(word, [b'i', b'0'..=b'9', ..] | b"ptr" | b"target") || simple_kind(word).is_some()
}

fn simple_kind(word: &[u8]) -> Option<TypeKind<'_>> {
    Some(match word {
        b"half" => TypeKind::Float("half", 16),
        b"bfloat" => TypeKind::Float("bfloat", 16),
        b"float" => TypeKind::Float("float", 32),
        b"double" => TypeKind::Float("double", 64),
        b"x86_fp80" => TypeKind::Float("x86_fp80", 80),
        b"fp128" => TypeKind::Float("fp128", 128),
        b"ppc_fp128" => TypeKind::Float("ppc_fp128", 128),
        b"void" | b"label" | b"metadata" | b"token" | b"x86_amx" | b"x86_mmx" => TypeKind::Other(word),
        // LLVM 23's byte types.
        [b'b', digits @ ..] if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit) => TypeKind::Other(word),
        _ => return None,
    })
}

#[inline]
pub(crate) fn read_type<'s>(cursor: &mut Cursor<'s>, types: &mut Types<'s>) -> Result<Type> {
    // Most types in real code are one of these, followed by something that cannot continue a type.
    if let Some(text) = cursor.source.get(cursor.at..).and_then(<[u8]>::first_chunk::<6>) {
        let (ty, length) = match text {
            [b'p', b't', b'r', ..] => (Type::PTR, 3),
            [b'i', b'3', b'2', ..] => (Type::I32, 3),
            [b'i', b'6', b'4', ..] => (Type::I64, 3),
            [b'i', b'1', b'6', ..] => (Type::I16, 3),
            [b'i', b'8', ..] => (Type::I8, 2),
            [b'i', b'1', ..] => (Type::I1, 2),
            [b'v', b'o', b'i', b'd', ..] => (Type::VOID, 4),
            _ => return nested(cursor, types, 0),
        };
        if let [b',', _] | [b' ', b'%' | b'@' | b'[' | b'n' | b'-' | b'0'..=b'9'] = text[length..length + 2] {
            cursor.advance_to(cursor.at + length);
            return Ok(ty);
        }
    }
    nested(cursor, types, 0)
}

fn nested<'s>(cursor: &mut Cursor<'s>, types: &mut Types<'s>, depth: usize) -> Result<Type> {
    if depth > MAX_NESTING {
        return Err(too_deep(cursor.at, "types"));
    }
    let start = cursor.at;
    let mut ty = unsuffixed(cursor, types, depth)?;
    if cursor.eat(b'(') {
        let (mut parameters, mut variadic) = (Vec::new(), false);
        let mut more = !cursor.eat(b')');
        while more {
            variadic = cursor.eat_word("...");
            if variadic {
                cursor.expect(b')')?;
                break;
            }
            parameters.push(parameter_type(cursor, types, depth + 1)?);
            more = cursor.continues_until(b')')?;
        }
        ty = types.intern(TypeKind::Function { result: ty, parameters: parameters.into(), variadic });
    }
    if cursor.peek() == b'*' || (cursor.peek() == b'a' && cursor.peek_word() == b"addrspace") {
        let advice = "upgrade the file with `opt -S old.ll -o new.ll`, using LLVM 17 or later";
        return Err(Error::new(
            start,
            format!("typed pointers, from LLVM 14 and earlier, are not supported: {advice}"),
        ));
    }
    Ok(ty)
}

pub(super) fn parameter_type<'s>(cursor: &mut Cursor<'s>, types: &mut Types<'s>, depth: usize) -> Result<Type> {
    let (start, ty) = (cursor.at, nested(cursor, types, depth)?);
    if types.is_value(ty) { Ok(ty) } else { Err(misplaced(start, types, ty, "a parameter")) }
}

fn member_type<'s>(cursor: &mut Cursor<'s>, types: &mut Types<'s>, depth: usize) -> Result<Type> {
    let (start, ty) = (cursor.at, nested(cursor, types, depth + 1)?);
    if types.is_data(ty) { Ok(ty) } else { Err(misplaced(start, types, ty, "a member")) }
}

#[cold]
pub(super) fn misplaced(start: usize, types: &Types<'_>, ty: Type, what: &str) -> Error {
    Error::new(start, format!("{what} cannot have type '{}'", types.spelling(ty)))
}

fn unsuffixed<'s>(cursor: &mut Cursor<'s>, types: &mut Types<'s>, depth: usize) -> Result<Type> {
    let start = cursor.at;
    let kind = match cursor.peek() {
        b'%' => {
            let name = cursor.name()?;
            let spelling = cursor.span_from(start).of(cursor.source);
            let undefined = || Error::new(start, format!("the type '{}' is not defined", spelling.escape_ascii()));
            return types.find_named(name, spelling, start).ok_or_else(undefined);
        }
        _ if is_struct(cursor) => struct_body(cursor, types, b"", depth)?,
        b'[' => {
            cursor.eat(b'[');
            let count = cursor.unsigned()?;
            TypeKind::Array { element: element(cursor, types, b']', depth)?, count }
        }
        b'<' => {
            cursor.eat(b'<');
            let scalable = cursor.eat_word("vscale");
            if scalable {
                cursor.expect_word("x")?;
            }
            let count = cursor.small()?;
            let element = element(cursor, types, b'>', depth)?;
            if count == 0 || types.is_aggregate(element) || types.is_opaque(element) || types.scalar(element) != element
            {
                return Err(Error::new(start, "a vector needs one or more integers, floats or pointers"));
            }
            TypeKind::Vector { element, count, scalable }
        }
        _ => return keyword(cursor, types),
    };
    Ok(types.intern(kind))
}

fn keyword<'s>(cursor: &mut Cursor<'s>, types: &mut Types<'s>) -> Result<Type> {
    let (start, before) = (cursor.at, *cursor);
    let kind = match cursor.word() {
        b"i1" => return Ok(Type::I1),
        b"i8" => return Ok(Type::I8),
        b"i16" => return Ok(Type::I16),
        b"i32" => return Ok(Type::I32),
        b"i64" => return Ok(Type::I64),
        b"void" => return Ok(Type::VOID),
        b"ptr" => match address_space(cursor)? {
            None => return Ok(Type::PTR),
            Some(space) => TypeKind::Ptr(space),
        },
        b"target" => {
            cursor.skip_group()?;
            TypeKind::Other(cursor.span_from(start).of(cursor.source))
        }
        [b'i', digits @ ..] if digits.first().is_some_and(u8::is_ascii_digit) => {
            let bits = std::str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok());
            let bits = bits.filter(|bits| (1..=MAX_INTEGER_BITS).contains(bits));
            TypeKind::Int(bits.ok_or_else(|| Error::new(start, "an integer type needs 1 to 8,388,608 bits"))?)
        }
        word => simple_kind(word).ok_or_else(|| before.expected("a type"))?,
    };
    Ok(types.intern(kind))
}

/// An optional `addrspace(N)`.
#[inline]
pub(super) fn address_space(cursor: &mut Cursor<'_>) -> Result<Option<u32>> {
    if !cursor.eat_word("addrspace") {
        return Ok(None);
    }
    cursor.expect(b'(')?;
    if cursor.peek() == b'"' {
        return Err(Error::unsupported(cursor.at, "an address space is given by name: use its number"));
    }
    let space = cursor.small()?;
    cursor.expect(b')').map(|()| Some(space))
}

fn element<'s>(cursor: &mut Cursor<'s>, types: &mut Types<'s>, close: u8, depth: usize) -> Result<Type> {
    cursor.expect_word("x")?;
    let element = member_type(cursor, types, depth)?;
    cursor.expect(close).map(|()| element)
}

pub(super) fn is_struct(cursor: &Cursor<'_>) -> bool {
    let mut ahead = *cursor;
    ahead.eat(b'<');
    ahead.peek() == b'{'
}

pub(super) fn struct_body<'s>(
    cursor: &mut Cursor<'s>,
    types: &mut Types<'s>,
    name: &'s [u8],
    depth: usize,
) -> Result<TypeKind<'s>> {
    let packed = cursor.eat(b'<');
    cursor.expect(b'{')?;
    let mut fields = Vec::new();
    let mut more = !cursor.eat(b'}');
    while more {
        fields.push(member_type(cursor, types, depth)?);
        more = cursor.continues_until(b'}')?;
    }
    if packed {
        cursor.expect(b'>')?;
    }
    Ok(TypeKind::Struct { name, fields: fields.into(), packed })
}
