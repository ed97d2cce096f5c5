//! Reads attributes. One that is not listed here is kept in the text and marked as unknown.

use super::types::{is_type_word, read_type};
use super::{Cursor, constant};
use crate::error::{Error, Result};
use crate::module::AttributeGroup;
use crate::span::Span;
use crate::{Captures, FnFlags, Memory, ModRef, Types, ValueAttrs, ValueFlags};

/// The base-two logarithm of the alignment at the cursor.
#[inline(always)]
pub(crate) fn alignment(cursor: &mut Cursor<'_>) -> Result<u8> {
    let start = cursor.at;
    let bytes = match cursor.eat_short_number(0) {
        Some(bytes) => bytes.into(),
        None if cursor.peek() == b'(' => cursor.parenthesized_number()?,
        None => cursor.unsigned()?,
    };
    if bytes.is_power_of_two() && bytes <= 1 << 32 {
        Ok(bytes.trailing_zeros() as u8)
    } else {
        Err(Error::new(start, "an alignment must be a power of two, at most 2^32"))
    }
}

fn skip_arguments(cursor: &mut Cursor<'_>) -> Result<()> {
    if cursor.peek() == b'(' { cursor.skip_group() } else { Ok(()) }
}

/// `"key"` or `"key"="value"`.
fn string_attribute<'s>(cursor: &mut Cursor<'s>) -> Result<(&'s [u8], Span)> {
    let key = cursor.string()?;
    if !cursor.eat(b'=') {
        return Ok((key, Span::default()));
    }
    let start = cursor.at + 1;
    let length = cursor.string()?.len();
    Ok((key, Span::new(start, start + length)))
}

/// The attributes of a parameter, an argument or a result: every word up to a type, a value or punctuation.
#[inline]
pub(crate) fn value_attributes<'s>(cursor: &mut Cursor<'s>, types: &mut Types<'s>) -> Result<ValueAttrs> {
    let mut attrs = ValueAttrs::default();
    loop {
        match cursor.peek() {
            b'"' => drop(string_attribute(cursor)?),
            b'a'..=b'z' if cursor.eat_word("noundef") => attrs.flags |= ValueFlags::NOUNDEF,
            b'i' if cursor.byte(cursor.at + 1).is_ascii_digit() => return Ok(attrs),
            b'v' if cursor.looks_at(b"void ") => return Ok(attrs),
            b'a'..=b'z' if value_attribute(cursor, types, &mut attrs)? => {}
            _ => return Ok(attrs),
        }
    }
}

fn value_attribute<'s>(cursor: &mut Cursor<'s>, types: &mut Types<'s>, attrs: &mut ValueAttrs) -> Result<bool> {
    let before = *cursor;
    let word = cursor.word();
    match word {
        b"nonnull" => attrs.flags |= ValueFlags::NONNULL,
        b"align" => attrs.align = alignment(cursor)?,
        b"dereferenceable" => attrs.dereferenceable = cursor.parenthesized_number()?.min(u32::MAX.into()) as u32,
        b"noalias" => attrs.flags |= ValueFlags::NOALIAS,
        b"returned" => attrs.flags |= ValueFlags::RETURNED,
        b"writable" => attrs.flags |= ValueFlags::WRITABLE,
        b"dead_on_unwind" => attrs.flags |= ValueFlags::DEAD_ON_UNWIND,
        b"dead_on_return" if cursor.peek() != b'(' => attrs.flags |= ValueFlags::DEAD_ON_RETURN,
        b"allocptr" => attrs.flags |= ValueFlags::ALLOCPTR,
        b"immarg" => attrs.flags |= ValueFlags::IMMARG,
        b"nofree" => attrs.flags |= ValueFlags::NOFREE,
        b"readnone" => attrs.access = ModRef::NONE,
        b"readonly" => attrs.access = attrs.access & ModRef::READ,
        b"writeonly" => attrs.access = attrs.access & ModRef::WRITE,
        b"nocapture" => attrs.captures = Captures::NONE,
        b"captures" => attrs.captures = captures(cursor)?,
        b"initializes" => attrs.initializes = longest_range(cursor)?,
        b"byval" | b"sret" => {
            attrs.flags |= if word == b"byval" { ValueFlags::BYVAL } else { ValueFlags::SRET };
            cursor.expect(b'(')?;
            attrs.pointee = read_type(cursor, types)?;
            cursor.expect(b')')?;
        }
        b"inalloca" | b"preallocated" | b"swifterror" | b"byref" => {
            attrs.flags |= ValueFlags::PINNED;
            skip_arguments(cursor)?;
        }
        b"signext" | b"zeroext" | b"noext" | b"inreg" | b"nest" | b"swiftself" | b"swiftasync" | b"allocalign" => {}
        b"dereferenceable_or_null" => {
            attrs.flags |= ValueFlags::NOUNDEF;
            cursor.skip_group()?;
        }
        b"range" | b"nofpclass" | b"elementtype" | b"alignstack" | b"dead_on_return" => cursor.skip_group()?,
        _ if is_type_word(word) || constant::starts_constant(word) || word == b"addrspace" => {
            *cursor = before;
            return Ok(false);
        }
        b"cc" => drop(cursor.unsigned()?),
        _ => {
            if !is_calling_convention(word) {
                attrs.flags |= ValueFlags::UNKNOWN;
            }
            skip_arguments(cursor)?;
        }
    }
    Ok(true)
}

pub(crate) fn is_calling_convention(word: &[u8]) -> bool {
    word.ends_with(b"cc")
        || matches!(word, [b'c', b'c', b'0'..=b'9', ..])
        || [&b"amdgpu_"[..], b"spir_", b"ptx_", b"aarch64_"].iter().any(|target| word.starts_with(target))
}

fn captures(cursor: &mut Cursor<'_>) -> Result<Captures> {
    cursor.expect(b'(')?;
    let (mut anywhere, mut returned, mut is_return) = (Captures::NONE, Captures::NONE, false);
    loop {
        let word = cursor.word();
        if word == b"ret" {
            cursor.expect(b':')?;
            is_return = true;
            continue;
        }
        *(if is_return { &mut returned } else { &mut anywhere }) |= match word {
            b"none" => Captures::NONE,
            b"address" | b"address_is_null" => Captures::ADDRESS,
            b"provenance" | b"read_provenance" => Captures::PROVENANCE,
            _ => Captures::ADDRESS | Captures::PROVENANCE,
        };
        if !cursor.continues_until(b')')? {
            return Ok(Captures(anywhere.0 | (anywhere.0 | returned.0) << 2));
        }
    }
}

fn longest_range(cursor: &mut Cursor<'_>) -> Result<(i32, i32)> {
    cursor.expect(b'(')?;
    let mut longest = (0, 0);
    loop {
        cursor.expect(b'(')?;
        let low = cursor.signed()?;
        cursor.expect(b',')?;
        let high = cursor.signed()?;
        cursor.expect(b')')?;
        if let (Ok(low), Ok(high)) = (i32::try_from(low), i32::try_from(high))
            && low < high
            && high.abs_diff(low) > i32::abs_diff(longest.1, longest.0)
        {
            longest = (low, high);
        }
        if !cursor.continues_until(b')')? {
            return Ok(longest);
        }
    }
}

fn memory(cursor: &mut Cursor<'_>) -> Result<Memory> {
    cursor.expect(b'(')?;
    let (mut memory, mut extra) = (Memory::NONE, Memory::NONE);
    // No pointer reaches the two kinds of target memory, so they count as inaccessible.
    let mut targets = [ModRef::NONE; 2];
    loop {
        let before = *cursor;
        let first = cursor.word();
        let (kind, effect) = if cursor.eat(b':') { (first, cursor.word()) } else { (&b""[..], first) };
        let effect = match effect {
            b"none" => ModRef::NONE,
            b"read" => ModRef::READ,
            b"write" => ModRef::WRITE,
            b"readwrite" => ModRef::BOTH,
            _ => return Err(before.expected("'none', 'read', 'write' or 'readwrite'")),
        };
        let set = |kinds: Memory| memory.without(kinds) | Memory::only(kinds, effect);
        match kind {
            b"" => (memory, targets) = (set(Memory::ALL), [effect; 2]),
            b"argmem" => memory = set(Memory::ARGUMENTS),
            b"inaccessiblemem" => memory = set(Memory::INACCESSIBLE),
            b"errnomem" => memory = set(Memory::ERRNO),
            b"target_mem0" => targets[0] = effect,
            b"target_mem1" => targets[1] = effect,
            b"target_mem" => targets = [effect; 2],
            _ => extra |= Memory::only(Memory::ALL, effect),
        }
        if !cursor.continues_until(b')')? {
            return Ok(memory | extra | Memory::only(Memory::INACCESSIBLE, targets[0] | targets[1]));
        }
    }
}

fn function_flag(word: &[u8]) -> Option<FnFlags> {
    Some(match word {
        b"nounwind" => FnFlags::NOUNWIND,
        b"willreturn" => FnFlags::WILLRETURN,
        b"noreturn" => FnFlags::NORETURN,
        b"nofree" => FnFlags::NOFREE,
        b"nosync" => FnFlags::NOSYNC,
        b"nocallback" => FnFlags::NOCALLBACK,
        b"speculatable" => FnFlags::SPECULATABLE,
        b"mustprogress" => FnFlags::MUSTPROGRESS,
        b"returns_twice" => FnFlags::RETURNS_TWICE,
        b"convergent" => FnFlags::CONVERGENT,
        b"cold" => FnFlags::COLD,
        b"nobuiltin" => FnFlags::NOBUILTIN,
        b"builtin" => FnFlags::BUILTIN,
        b"optnone" => FnFlags::OPTNONE,
        b"optsize" | b"minsize" => FnFlags::OPTSIZE,
        b"noduplicate" => FnFlags::NODUPLICATE,
        b"nomerge" => FnFlags::NOMERGE,
        b"strictfp" => FnFlags::STRICTFP,
        b"null_pointer_is_valid" => FnFlags::NULL_IS_VALID,
        b"presplitcoroutine" => FnFlags::PRESPLIT_COROUTINE,
        b"norecurse" => FnFlags::NORECURSE,
        b"naked" => FnFlags::NAKED,
        b"noimplicitfloat" => FnFlags::NO_IMPLICIT_FLOAT,
        _ if word.starts_with(b"sanitize_") => FnFlags::SANITIZED,
        b"alwaysinline"
        | b"hot"
        | b"disable_sanitizer_instrumentation"
        | b"fn_ret_thunk_extern"
        | b"ssp"
        | b"hybrid_patchable"
        | b"inlinehint"
        | b"jumptable"
        | b"nodivergencesource"
        | b"noinline"
        | b"nonlazybind"
        | b"noredzone"
        | b"nocf_check"
        | b"noprofile"
        | b"skipprofile"
        | b"nosanitize_bounds"
        | b"nosanitize_coverage"
        | b"optdebug"
        | b"optforfuzzing"
        | b"safestack"
        | b"shadowcallstack"
        | b"sspreq"
        | b"sspstrong"
        | b"uwtable"
        | b"vscale_range"
        | b"alignstack"
        | b"coro_only_destroy_when_complete"
        | b"coro_elide_safe"
        | b"nocreateundeforpoison"
        | b"nooutline"
        | b"denormal_fpenv" => FnFlags::NONE,
        b"preallocated" => FnFlags::UNKNOWN,
        _ => return None,
    })
}

/// Takes one attribute of a function or a call, if the cursor is at a known one.
pub(crate) fn function_attribute(cursor: &mut Cursor<'_>, group: &mut AttributeGroup) -> Result<bool> {
    let attrs = &mut group.attrs;
    if cursor.peek() == b'"' {
        if cursor.byte(cursor.string_end(cursor.at)?) == b':' {
            return Ok(false);
        }
        match string_attribute(cursor)? {
            (b"target-features", value) => group.features = value,
            // These have the code generator add calls, or let the code be patched, so the body is not all that runs.
            (b"fentry-call" | b"function-instrument" | b"xray-instruction-threshold", _) => {
                attrs.flags |= FnFlags::UNKNOWN
            }
            (key, _) if key.starts_with(b"instrument-function") || key.starts_with(b"patchable-function") => {
                attrs.flags |= FnFlags::UNKNOWN;
            }
            (key, _) if key.starts_with(b"no-builtin") => attrs.flags |= FnFlags::NO_BUILTINS,
            _ => {}
        }
        return Ok(true);
    }
    let mut ahead = *cursor;
    if ahead.label()?.is_some() {
        return Ok(false);
    }
    match ahead.word() {
        b"memory" => attrs.memory = attrs.memory & memory(&mut ahead)?,
        b"readnone" => attrs.memory = Memory::NONE,
        b"readonly" => attrs.memory = attrs.memory & Memory::READS,
        b"writeonly" => attrs.memory = attrs.memory & Memory::WRITES,
        b"argmemonly" => attrs.memory = attrs.memory & Memory::ARGUMENTS,
        b"inaccessiblememonly" => attrs.memory = attrs.memory & Memory::INACCESSIBLE,
        b"inaccessiblemem_or_argmemonly" => attrs.memory = attrs.memory & (Memory::INACCESSIBLE | Memory::ARGUMENTS),
        b"allockind" => {
            ahead.expect(b'(')?;
            for kind in ahead.string()?.split(|&byte| byte == b',') {
                attrs.flags |= match kind {
                    b"alloc" => FnFlags::ALLOC,
                    b"realloc" => FnFlags::REALLOC,
                    b"free" => FnFlags::FREE,
                    b"uninitialized" => FnFlags::UNINITIALIZED,
                    b"zeroed" => FnFlags::ZEROED,
                    _ => FnFlags::NONE,
                };
            }
            ahead.expect(b')')?;
        }
        b"allocsize" => {
            ahead.expect(b'(')?;
            let first = u8::try_from(ahead.unsigned()?).ok();
            let second = if ahead.eat(b',') { Some(u8::try_from(ahead.unsigned()?).ok()) } else { None };
            attrs.alloc_size = if second == Some(None) { [None; 2] } else { [first, second.flatten()] };
            ahead.expect(b')')?;
        }
        word => {
            let Some(flag) = function_flag(word) else { return Ok(false) };
            attrs.flags |= flag;
            skip_value(&mut ahead)?;
        }
    }
    *cursor = ahead;
    Ok(true)
}

/// Takes a word that must be an attribute, though not a known one.
pub(crate) fn unknown_attribute(cursor: &mut Cursor<'_>, group: &mut AttributeGroup) -> Result<()> {
    match cursor.word() {
        [] => return Err(cursor.expected("an attribute")),
        b"align" => {}
        _ => group.attrs.flags |= FnFlags::UNKNOWN,
    }
    skip_value(cursor)
}

fn skip_value(cursor: &mut Cursor<'_>) -> Result<()> {
    if cursor.eat(b'=') { cursor.unsigned().map(drop) } else { skip_arguments(cursor) }
}
