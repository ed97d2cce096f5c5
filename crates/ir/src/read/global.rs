//! Reads variables, aliases and the headers of functions.

use std::sync::OnceLock;

use memchr::memrchr3;

use super::attributes::{alignment, function_attribute, unknown_attribute, value_attributes};
use super::constant::check_outline;
use super::module::{ModuleReader, note_mention};
use super::types::parameter_type;
use super::{Cursor, read_type, scan, skip_constant};
use crate::error::{Error, Result};
use crate::module::AttributeGroup;
use crate::span::{Name, Span};
use crate::{FnAttrs, Global, GlobalFlags, GlobalId, GlobalKind, Linkage, Parameter, Type, ValueAttrs};

pub(crate) fn blank<'s>(kind: GlobalKind) -> Global<'s> {
    Global {
        kind,
        linkage: Linkage::External,
        flags: GlobalFlags::NONE,
        ty: Type::VOID,
        align: None,
        attrs: FnAttrs::default(),
        result: ValueAttrs::default(),
        parameters: Box::default(),
        variadic: false,
        name: Name::Number(0),
        spelling: b"",
        whole: Span::default(),
        offset: 0,
        body: Span::default(),
        features: Span::default(),
        initializer: OnceLock::new(),
    }
}

impl<'s> ModuleReader<'s> {
    fn global_name(&mut self, global: &mut Global<'s>) -> Result<()> {
        let start = self.cursor.at;
        if self.cursor.peek() != b'@' {
            return Err(self.cursor.expected("a name that starts with '@'"));
        }
        global.name = self.cursor.name()?;
        (global.spelling, global.offset) = (self.cursor.span_from(start).of(self.cursor.source), start as u32);
        let id = GlobalId(self.module.globals.len() as u32);
        match self.module.by_name.insert(global.name.clone(), id) {
            Some(_) => Err(Error::new(start, format!("'@{}' is defined twice", global.name))),
            None => Ok(()),
        }
    }

    /// Linkage, visibility and the like. True if they mark a variable as only declared.
    fn prefixes(&mut self, global: &mut Global<'s>) -> Result<bool> {
        let mut is_declared = false;
        loop {
            let before = self.cursor;
            match self.cursor.word() {
                b"private" | b"internal" => global.linkage = Linkage::Local,
                b"linkonce_odr" | b"weak_odr" => global.linkage = Linkage::Odr,
                b"available_externally" => {
                    global.linkage = Linkage::Odr;
                    global.flags |= GlobalFlags::DEFINED_ELSEWHERE;
                }
                b"linkonce" | b"weak" | b"common" | b"appending" => global.linkage = Linkage::Replaceable,
                b"extern_weak" => (global.linkage, is_declared) = (Linkage::ExternWeak, true),
                b"external" => is_declared = true,
                b"dso_local" | b"hidden" | b"protected" => global.flags |= GlobalFlags::DSO_LOCAL,
                b"externally_initialized" => global.flags |= GlobalFlags::EXTERNALLY_INITIALIZED,
                b"dso_preemptable" | b"default" | b"dllimport" | b"dllexport" => {}
                b"unnamed_addr" | b"local_unnamed_addr" => {}
                b"thread_local" => {
                    global.flags |= GlobalFlags::THREAD_LOCAL;
                    if self.cursor.peek() == b'(' {
                        self.cursor.skip_group()?;
                    }
                }
                b"addrspace" => self.cursor.skip_group()?,
                _ => {
                    self.cursor = before;
                    return Ok(is_declared);
                }
            }
        }
    }

    fn constant(&mut self) -> Result<Span> {
        let mentions = &mut self.mentions;
        skip_constant(&mut self.cursor, |cursor| note_mention(cursor, mentions))
    }

    fn typed_constant(&mut self) -> Result<()> {
        read_type(&mut self.cursor, &mut self.module.types)?;
        self.constant().map(drop)
    }

    pub(super) fn variable_or_alias(&mut self) -> Result<()> {
        let mut global = blank(GlobalKind::Variable);
        self.global_name(&mut global)?;
        self.cursor.expect(b'=')?;
        let is_declared = self.prefixes(&mut global)?;
        let before = self.cursor;
        match self.cursor.word() {
            b"global" => {}
            b"constant" => global.flags |= GlobalFlags::CONSTANT,
            b"alias" | b"ifunc" => global.kind = GlobalKind::Alias,
            _ => return Err(before.expected("'global', 'constant' or 'alias'")),
        }
        global.ty = read_type(&mut self.cursor, &mut self.module.types)?;
        if global.kind == GlobalKind::Alias {
            self.cursor.expect(b',')?;
            if self.cursor.peek_word() == b"ptr" { self.typed_constant()? } else { _ = self.constant()? }
        } else if !is_declared {
            global.flags |= GlobalFlags::DEFINED;
            check_outline(self.cursor, &self.module.types, global.ty)?;
            global.body = self.constant()?;
        }
        while self.cursor.eat(b',') {
            if self.cursor.peek() == b'!' {
                self.attachment(&mut global)?;
            } else if !self.placement(&mut global)? && self.cursor.word().is_empty() {
                return Err(self.cursor.expected("a property of the variable"));
            }
        }
        let mut ignored = AttributeGroup::default();
        while self.group_reference()?.is_some() || function_attribute(&mut self.cursor, &mut ignored)? {}
        global.whole = self.cursor.span_from(global.offset as usize);
        self.module.globals.push(global);
        Ok(())
    }

    fn attachment(&mut self, global: &mut Global<'s>) -> Result<()> {
        if self.cursor.source[self.cursor.at..].starts_with(b"!absolute_symbol") {
            global.flags |= GlobalFlags::ABSOLUTE;
        }
        skip_attachment(&mut self.cursor)
    }

    fn group_reference(&mut self) -> Result<Option<u32>> {
        if self.cursor.eat(b'#') { self.cursor.small().map(Some) } else { Ok(None) }
    }

    /// Takes one property that variables and functions share, if the cursor is at one.
    fn placement(&mut self, global: &mut Global<'s>) -> Result<bool> {
        let before = self.cursor;
        match self.cursor.word() {
            b"align" => global.align = Some(alignment(&mut self.cursor)?),
            b"section" => {
                global.flags |= GlobalFlags::SECTION;
                self.cursor.string()?;
            }
            b"partition" | b"code_model" | b"gc" => drop(self.cursor.string()?),
            b"comdat" | b"prefalign" if self.cursor.peek() == b'(' => self.cursor.skip_group()?,
            b"comdat" => {}
            b"prefix" | b"prologue" | b"personality" => self.typed_constant()?,
            _ => {
                self.cursor = before;
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Reads what follows the `define` or `declare` at `start`.
    pub(super) fn function(&mut self, start: usize, is_defined: bool) -> Result<()> {
        let (mut global, id) = (blank(GlobalKind::Function), GlobalId(self.module.globals.len() as u32));
        while self.cursor.peek() == b'!' {
            self.attachment(&mut global)?;
        }
        self.prefixes(&mut global)?;
        global.result = value_attributes(&mut self.cursor, &mut self.module.types)?;
        global.ty = read_type(&mut self.cursor, &mut self.module.types)?;
        self.global_name(&mut global)?;
        self.parameters(&mut global)?;
        self.prefixes(&mut global)?;
        let mut inline = AttributeGroup::default();
        loop {
            if let Some(number) = self.group_reference()? {
                self.group_uses.push((id, number));
            } else if is_defined && self.cursor.peek() == b'!' {
                skip_attachment(&mut self.cursor)?;
            } else if !self.placement(&mut global)? && !function_attribute(&mut self.cursor, &mut inline)? {
                let word = self.cursor.peek_word();
                let starts_entity =
                    matches!(word, b"" | b"define" | b"declare" | b"attributes" | b"target" | b"module");
                if starts_entity || word == b"source_filename" || word.starts_with(b"uselistorder") {
                    break;
                }
                unknown_attribute(&mut self.cursor, &mut inline)?;
            }
        }
        (global.attrs, global.features) = (inline.attrs, inline.features);
        // LLVM leaves this unsaid of `__builtin_setjmp`.
        if global.name() == b"llvm.eh.sjlj.setjmp" {
            global.attrs.flags |= crate::FnFlags::RETURNS_TWICE;
        }
        if is_defined {
            global.flags |= GlobalFlags::DEFINED;
            global.body = skip_body(&mut self.cursor, &mut self.module.sigils)?;
            self.module.definitions.push(id);
        }
        global.whole = self.cursor.span_from(start);
        self.module.globals.push(global);
        Ok(())
    }

    fn parameters(&mut self, global: &mut Global<'s>) -> Result<()> {
        let (cursor, types) = (&mut self.cursor, &mut self.module.types);
        cursor.expect(b'(')?;
        let mut parameters = smallvec::SmallVec::<[_; 8]>::new();
        let mut more = !cursor.eat(b')');
        while more {
            if cursor.eat_word("...") {
                global.variadic = true;
                cursor.expect(b')')?;
                break;
            }
            let (ty, attrs) = (parameter_type(cursor, types, 0)?, value_attributes(cursor, types)?);
            let start = cursor.at;
            if cursor.peek() == b'%' {
                cursor.name()?;
            }
            parameters.push(Parameter { ty, attrs, name: cursor.span_from(start) });
            more = cursor.continues_until(b')')?;
        }
        global.parameters = parameters.into_boxed_slice();
        Ok(())
    }
}

fn skip_attachment(cursor: &mut Cursor<'_>) -> Result<()> {
    cursor.name()?;
    skip_metadata(cursor)
}

/// Skips a reference to a node, a string, or a node written in place.
pub(crate) fn skip_metadata(cursor: &mut Cursor<'_>) -> Result<()> {
    if cursor.peek() == b'!' && cursor.eat_short_number(1).is_some() {
        return Ok(());
    }
    if cursor.eat_up_to_last(b"!DIExpression(),") {
        return Ok(());
    }
    cursor.eat_word("distinct");
    cursor.expect(b'!')?;
    match cursor.peek() {
        b'0'..=b'9' => cursor.small().map(drop),
        b'"' => cursor.string().map(drop),
        _ => {
            cursor.word();
            cursor.skip_group()
        }
    }
}

/// Finds the brace that closes a function, and each `@` in it. Every thread waits for this, so it looks at as few
/// bytes as it can.
fn skip_body(cursor: &mut Cursor<'_>, sigils: &mut Vec<u32>) -> Result<Span> {
    if cursor.peek() != b'{' {
        return Err(cursor.expected("'{'"));
    }
    let (source, start) = (cursor.source, cursor.at);
    let (mut index, mut depth) = (start, 0);
    loop {
        let at = scan::next_in_body(source, index);
        // Each block has a comment, and few of those have a byte that matters here.
        let is_in_comment =
            || memrchr3(b';', b'\n', b'\r', &source[index..at]).is_some_and(|last| source[index + last] == b';');
        index = match *source.get(at).ok_or_else(|| Error::new(start, "this function is never closed"))? {
            _ if is_in_comment() => scan::next_of(source, at, b"\n\r"),
            b'"' => cursor.string_end(at)?,
            b'/' => cursor.comment_end(at)?.unwrap_or(at + 1),
            b'@' => *sigils.push_mut(at as u32) as usize + 1,
            brace => {
                depth = if brace == b'{' { depth + 1 } else { depth - 1 };
                if depth == 0 {
                    cursor.advance_to(at + 1);
                    return Ok(cursor.span_from(start));
                }
                at + 1
            }
        };
    }
}
