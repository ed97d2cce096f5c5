//! Reads the top level of a file in one pass, skipping function bodies.

use rustc_hash::FxHashMap;

use super::attributes::{function_attribute, unknown_attribute};
use super::types::{is_struct, struct_body};
use super::{Cursor, read_type};
use crate::error::{Error, Result};
use crate::metadata::MetadataIndex;
use crate::span::Name;
use crate::types::NamedType;
use crate::{DataLayout, GlobalFlags, GlobalId, Metadata, MetadataOperand, Module, Types};

/// Offsets have 32 bits, with a few values kept as markers.
const MAX_FILE_SIZE: u64 = 0xf000_0000;

/// Types are written without their aliases, and aliases of aliases could make them exponentially long.
const MAX_ALIAS_LENGTH: usize = 1024;

pub(super) struct ModuleReader<'s> {
    pub cursor: Cursor<'s>,
    pub module: Module<'s>,
    layout: Option<DataLayout>,
    triple_offset: usize,
    /// Globals named by constants, and where.
    pub mentions: Vec<(Name<'s>, usize)>,
    /// Those named by debug information, which must not change how they are optimized.
    descriptions: Vec<(Name<'s>, usize)>,
    pub group_uses: Vec<(GlobalId, u32)>,
}

impl<'s> Module<'s> {
    /// Refuses a file that is too large, which can be done before reading it.
    #[doc(hidden)]
    pub fn check_size(bytes: u64) -> Result<()> {
        if bytes > MAX_FILE_SIZE { Err(Error::new(0, "the file is larger than 3.75 GiB")) } else { Ok(()) }
    }

    /// Indexes a file of textual IR. Function bodies are left for [`Function::parse`](crate::Function::parse).
    pub fn parse(source: &'s [u8]) -> Result<Self> {
        Self::check_size(source.len() as u64)?;
        if let Some(format) = foreign_format(source) {
            return Err(Error::new(0, format));
        }
        let module = Module {
            source,
            types: Types::new(),
            triple: b"",
            globals: Vec::new(),
            by_name: FxHashMap::default(),
            definitions: Vec::new(),
            sigils: Vec::new(),
            groups: FxHashMap::default(),
            group_texts: FxHashMap::default(),
            metadata: MetadataIndex::default(),
            use_orders: Vec::new(),
            summaries: Vec::new(),
            taken_labels: FxHashMap::default(),
            has_assembly: false,
            semantic_interposition: false,
            needs_dense_numbers: false,
        };
        let cursor =
            Cursor::new(source, source.len() - source.strip_prefix(super::BYTE_ORDER_MARK).unwrap_or(source).len());
        let mut reader = ModuleReader {
            cursor,
            module,
            layout: None,
            triple_offset: 0,
            mentions: Vec::new(),
            descriptions: Vec::new(),
            group_uses: Vec::new(),
        };
        while !reader.cursor.is_at_end() {
            reader.entity()?;
        }
        reader.finish()
    }
}

impl<'s> ModuleReader<'s> {
    fn entity(&mut self) -> Result<()> {
        let before = self.cursor;
        match self.cursor.peek() {
            b'!' => return self.metadata(),
            b'@' => return self.variable_or_alias(),
            b'%' => return self.named_type(),
            b'$' => {
                self.cursor.name()?;
                self.cursor.expect(b'=')?;
                self.cursor.expect_word("comdat")?;
                self.cursor.word();
                return Ok(());
            }
            b'^' => {
                self.summary()?;
                self.module.summaries.push(self.cursor.span_from(before.at));
                return Ok(());
            }
            _ => {}
        }
        match self.cursor.word() {
            b"define" => self.function(before.at, true),
            b"declare" => self.function(before.at, false),
            b"attributes" => self.attribute_group(),
            b"target" => self.target(),
            b"source_filename" => self.cursor.expect(b'=').and_then(|()| self.cursor.string()).map(drop),
            b"module" => {
                self.module.has_assembly = true;
                self.cursor.expect_word("asm")?;
                if self.cursor.peek() == b'(' {
                    self.cursor.skip_group()?;
                }
                self.cursor.string()?;
                while self.cursor.peek() == b'"' {
                    self.cursor.string()?;
                }
                Ok(())
            }
            b"uselistorder" | b"uselistorder_bb" => {
                skip_use_order(&mut self.cursor)?;
                self.module.use_orders.push(self.cursor.span_from(before.at));
                Ok(())
            }
            _ => Err(before.expected("a definition, a declaration or metadata")),
        }
    }

    fn target(&mut self) -> Result<()> {
        let is_triple = self.cursor.eat_word("triple");
        if !is_triple {
            self.cursor.expect_word("datalayout")?;
        }
        self.cursor.expect(b'=')?;
        let (start, text) = (self.cursor.at, self.cursor.string()?);
        if is_triple {
            (self.module.triple, self.triple_offset) = (text, start);
        } else {
            let layout = DataLayout::parse(&String::from_utf8_lossy(text))
                .map_err(|part| Error::new(start, format!("'{part}' is not a valid part of a data layout")))?;
            self.layout = Some(layout);
        }
        Ok(())
    }

    fn named_type(&mut self) -> Result<()> {
        let (cursor, types) = (&mut self.cursor, &mut self.module.types);
        let start = cursor.at;
        let name = cursor.name()?;
        let spelling = cursor.span_from(start).of(cursor.source);
        cursor.expect(b'=')?;
        cursor.expect_word("type")?;
        let earlier = types.named.get(&name).copied();
        let is_opaque = cursor.eat_word("opaque");
        if earlier.is_some_and(|earlier| earlier.undefined_at.is_none() || !(is_opaque || is_struct(cursor))) {
            return Err(Error::new(start, format!("the type '%{name}' is defined twice, or too late")));
        }
        let ty = if is_opaque || is_struct(cursor) {
            let ty = types.find_named(name.clone(), spelling, start).expect("the module's table takes new names");
            if !is_opaque {
                let kind = struct_body(cursor, types, spelling, 0)?;
                types.define(ty, kind);
            }
            ty
        } else {
            let ty = read_type(cursor, types)?;
            if types.spelling(ty).len() > MAX_ALIAS_LENGTH {
                let message = format!("the alias '%{name}' stands for more than {MAX_ALIAS_LENGTH} bytes of text");
                return Err(Error::new(start, message));
            }
            ty
        };
        types.named.insert(name, NamedType { ty, undefined_at: None });
        Ok(())
    }

    fn attribute_group(&mut self) -> Result<()> {
        let cursor = &mut self.cursor;
        cursor.expect(b'#')?;
        let number = cursor.small()?;
        let group = self.module.groups.entry(number).or_default();
        cursor.expect(b'=')?;
        cursor.expect(b'{')?;
        self.module.group_texts.entry(number).or_default().push(cursor.at as u32);
        while !cursor.eat(b'}') {
            if !function_attribute(cursor, group)? {
                unknown_attribute(cursor, group)?;
            }
        }
        Ok(())
    }

    fn metadata(&mut self) -> Result<()> {
        let (cursor, index) = (&mut self.cursor, &mut self.module.metadata);
        let start = cursor.at;
        cursor.eat(b'!');
        if cursor.peek().is_ascii_digit() {
            let number = cursor.small()?;
            cursor.expect(b'=')?;
            cursor.eat_word("distinct");
            if !index.define(Metadata(number), cursor.at) {
                return Err(Error::new(start, format!("'!{number}' is defined twice")));
            }
        } else {
            let name = cursor.identifier();
            cursor.expect(b'=')?;
            index.named.insert(name, cursor.at as u32);
        }
        cursor.expect_sigil(b'!')?;
        // `!callees` and the like can name a global.
        let mentions = if cursor.word().starts_with(b"DI") { &mut self.descriptions } else { &mut self.mentions };
        cursor.scan_group(|cursor| note_mention(cursor, mentions))
    }

    /// An entry of ThinLTO's summary.
    fn summary(&mut self) -> Result<()> {
        self.cursor.name()?;
        self.cursor.expect(b'=')?;
        self.cursor.word();
        self.cursor.expect(b':')?;
        if self.cursor.peek() == b'(' { self.cursor.skip_group() } else { self.cursor.unsigned().map(drop) }
    }

    fn finish(self) -> Result<Module<'s>> {
        let Self { mut module, layout, triple_offset, mentions, descriptions, group_uses, .. } = self;
        let layout = layout.or_else(|| DataLayout::implied_by(module.triple)).ok_or_else(|| {
            Error::new(triple_offset, "this target needs a 'target datalayout': `opt -S old.ll -o new.ll` adds it")
        })?;
        let undefined = module.types.named.iter().filter_map(|(name, named)| Some((named.undefined_at?, name)));
        if let Some((offset, name)) = undefined.min_by_key(|&(offset, _)| offset) {
            return Err(Error::new(offset, format!("the type '%{name}' is not defined")));
        }
        if let Err(ty) = module.types.freeze(layout) {
            let spelling = module.types.spelling(ty);
            let offset = memchr::memmem::find(module.source, spelling.as_bytes()).unwrap_or(0);
            return Err(Error::new(offset, format!("the type '{spelling}' contains itself")));
        }
        for (names, flags) in [(mentions, GlobalFlags::MENTIONED), (descriptions, GlobalFlags::NONE)] {
            for (name, offset) in names {
                let id =
                    module.by_name.get(&name).ok_or_else(|| Error::new(offset, format!("'@{name}' is not defined")))?;
                module.globals[id.index()].flags |= flags;
            }
        }
        for (id, number) in group_uses {
            let (global, group) =
                (&mut module.globals[id.index()], module.groups.get(&number).copied().unwrap_or_default());
            global.attrs.add(&group.attrs);
            if !group.features.is_empty() {
                global.features = group.features;
            }
        }
        for (id, label, span) in module.block_addresses(module.source).collect::<Vec<_>>() {
            module.taken_labels.entry(id).or_default().push((label, span));
        }
        module.add_intrinsics();
        let tuples = |name| module.named_metadata(name).into_iter().filter_map(|node| Some(module.tuple(node.node()?)));
        let interposition = tuples("llvm.module.flags").any(|flag| {
            matches!(&flag[..], [_, MetadataOperand::String(name), value]
                if **name == *b"SemanticInterposition" && value.int() != Some(0))
        });
        let is_recent =
            tuples("llvm.ident").any(|ident| matches!(&ident[..], [MetadataOperand::String(text)] if is_recent(text)));
        (module.semantic_interposition, module.needs_dense_numbers) = (interposition, !is_recent);
        Ok(module)
    }
}

/// What to say of a file that is not text in an encoding that extends ASCII.
fn foreign_format(source: &[u8]) -> Option<&'static str> {
    match source {
        [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => {
            Some("this is bitcode: `llvm-dis` makes text of it")
        }
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=127, 0, 1..=127, 0, ..] => Some("this is UTF-16: save it as UTF-8"),
        _ => None,
    }
}

/// Whether an `llvm.ident` names a compiler whose LLVM is 18 or later.
fn is_recent(ident: &[u8]) -> bool {
    let ident = String::from_utf8_lossy(ident);
    let version_after = |prefix: &str| ident.split_once(prefix)?.1.split('.').next()?.parse::<u32>().ok();
    // Apple numbers its compilers differently, but none is ahead of LLVM.
    version_after("clang version ").is_some_and(|major| major >= 18)
        || version_after("rustc version 1.").is_some_and(|minor| minor >= 78)
}

/// Takes the name at the cursor, and remembers it if it is a global's.
pub(super) fn note_mention<'s>(cursor: &mut Cursor<'s>, mentions: &mut Vec<(Name<'s>, usize)>) -> Result<()> {
    let (start, is_global) = (cursor.at, cursor.peek() == b'@');
    let name = cursor.name()?;
    if is_global {
        mentions.push((name, start));
    }
    Ok(())
}

/// Skips the rest of a `uselistorder` directive, which ends with `, { indices }`.
pub(super) fn skip_use_order(cursor: &mut Cursor<'_>) -> Result<()> {
    loop {
        match cursor.peek() {
            b',' if cursor.eat(b',') && cursor.peek() == b'{' => return cursor.skip_group(),
            b'(' | b'[' | b'{' | b'<' => cursor.skip_group()?,
            b'"' => drop(cursor.string()?),
            _ if cursor.is_at_end() || cursor.peek() == b'/' => return Err(cursor.expected("a list of indices")),
            _ => cursor.advance_to(cursor.at + 1),
        }
    }
}
