//! Reads types.

use super::{Cursor, MAX_NESTING, scan, too_deep};
use crate::error::{Error, Result};
use crate::{Type, TypeKind, Types};

const MAX_INTEGER_BITS: u32 = 1 << 23;

/// Whether a type starts with this keyword.
pub(crate) fn is_type_word(word: &[u8]) -> bool {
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

/// A common type's keyword, as the low bytes of a number.
#[derive(Clone, Copy)]
struct Keyword {
    text: u64,
    mask: u64,
    length: u8,
    ty: Type,
}

/// Where `KEYWORDS` has the only common type that may start with these bytes.
#[inline(always)]
const fn keyword_slot(text: [u8; 8]) -> usize {
    (text[1] as usize + (text[2] == b'6') as usize) % 16
}

static KEYWORDS: [Keyword; 16] = {
    let mut keywords = [Keyword { text: 1, mask: 0, length: 0, ty: Type::VOID }; 16];
    let mut rest: &[(&[u8; 8], Type)] = &[
        (b"i1      ", Type::I1),
        (b"i8      ", Type::I8),
        (b"i16     ", Type::I16),
        (b"i32     ", Type::I32),
        (b"i64     ", Type::I64),
        (b"ptr     ", Type::PTR),
        (b"float   ", Type::FLOAT),
        (b"double  ", Type::DOUBLE),
    ];
    while let [(text, ty), later @ ..] = rest {
        let length = text.trim_ascii_end().len() as u8;
        let mask = (1 << (8 * length)) - 1;
        keywords[keyword_slot(**text)] = Keyword { text: u64::from_le_bytes(**text) & mask, mask, length, ty: *ty };
        rest = later;
    }
    keywords
};

/// The common type whose keyword these bytes start with, and the keyword's length.
#[inline(always)]
pub(super) fn common_keyword(bytes: [u8; 8]) -> Option<(Type, usize)> {
    let keyword = &KEYWORDS[keyword_slot(bytes)];
    (u64::from_le_bytes(bytes) & keyword.mask == keyword.text).then_some((keyword.ty, keyword.length.into()))
}

/// Takes one of the types that most of real code has, if something follows that cannot continue a type.
#[inline(always)]
pub(super) fn common_type(cursor: &mut Cursor<'_>) -> Option<Type> {
    static STARTS_NO_SUFFIX: [bool; 256] = {
        let (mut table, mut rest) = ([false; 256], b"%@[-0123456789nptfuzs".as_slice());
        while let [byte, later @ ..] = rest {
            (table[*byte as usize], rest) = (true, later);
        }
        table
    };
    let bytes = scan::chunk(cursor.source, cursor.at);
    let (ty, length) = common_keyword(bytes)?;
    let [next, after, ..] = (u64::from_le_bytes(bytes) >> (8 * length)).to_le_bytes();
    let is_spaced = (next == b' ') & STARTS_NO_SUFFIX[usize::from(after)];
    if !(is_spaced | (next == b',')) {
        return None;
    }
    cursor.previous_end = cursor.at + length;
    cursor.at = cursor.previous_end + usize::from(is_spaced);
    Some(ty)
}

#[inline]
pub(crate) fn read_type<'s>(cursor: &mut Cursor<'s>, types: &mut Types<'s>) -> Result<Type> {
    common_type(cursor).map_or_else(|| uncommon_type(cursor, types), Ok)
}

/// Reads a type that [`common_type`] did not take.
#[inline]
pub(super) fn uncommon_type<'s>(cursor: &mut Cursor<'s>, types: &mut Types<'s>) -> Result<Type> {
    if cursor.eat_up_to_last(b"void @") { Ok(Type::VOID) } else { spelled_out(cursor, types, 0) }
}

fn nested<'s>(cursor: &mut Cursor<'s>, types: &mut Types<'s>, depth: usize) -> Result<Type> {
    if depth > MAX_NESTING {
        return Err(too_deep(cursor.at, "types"));
    }
    common_type(cursor).map_or_else(|| spelled_out(cursor, types, depth), Ok)
}

fn spelled_out<'s>(cursor: &mut Cursor<'s>, types: &mut Types<'s>, depth: usize) -> Result<Type> {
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
        b"metadata" => return Ok(Type::METADATA),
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
#[inline(always)]
pub(crate) fn address_space(cursor: &mut Cursor<'_>) -> Result<Option<u32>> {
    if cursor.eat_word("addrspace") { numbered_space(cursor).map(Some) } else { Ok(None) }
}

fn numbered_space(cursor: &mut Cursor<'_>) -> Result<u32> {
    cursor.expect(b'(')?;
    if cursor.peek() == b'"' {
        return Err(Error::unsupported(cursor.at, "an address space is given by name: use its number"));
    }
    let space = cursor.small()?;
    cursor.expect(b')').map(|()| space)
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
