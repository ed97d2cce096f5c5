//! Spells values and blocks.
//!
//! Numbered values keep their numbers, since LLVM 18 and later allow gaps. For older versions they all get names.
//! A new value has the name of the one that it stands for, if that had one, and else a made-up name.

use std::borrow::Cow;
use std::io::Write;

use memopt_cfg::Block;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Printed, Printer};
use crate::function::LocalName;
use crate::read::is_name_byte;
use crate::span::{Span, unescape};
use crate::{Function, NameSuffix, Op, Type, Value};

pub(super) struct Writer<'f, 'm> {
    pub function: &'f Function<'m>,
    pub source: &'m [u8],
    pub out: Printed,
    /// Starts every made-up name, and none of the function's own.
    pub prefix: String,
    pub renames_numbers: bool,
    /// By value, the number that makes its derived name unique, or zero if it needs none.
    name_numbers: Vec<u32>,
}

/// A name's bytes, however it is spelled.
fn unquoted(spelling: &[u8]) -> Cow<'_, [u8]> {
    match spelling {
        [b'"', inside @ .., b'"'] => unescape(inside),
        plain => Cow::Borrowed(plain),
    }
}

impl<'f, 'm> Writer<'f, 'm> {
    pub fn new(function: &'f Function<'m>, capacity: usize) -> Self {
        let source = function.module.source;
        let used: FxHashSet<_> = function.generations.iter().collect();
        let prefix = format!("m{}.", (0..used.len()).find(|number| !used.contains(number)).unwrap_or(used.len()));
        Self {
            function,
            source,
            out: Vec::with_capacity(capacity + 256).into(),
            prefix,
            renames_numbers: function.module.needs_dense_numbers,
            name_numbers: Vec::new(),
        }
    }

    /// Gives each derived name the first number that makes it unique, in the order of the text.
    pub fn number_derived_names(&mut self) {
        let (function, source) = (self.function, self.source);
        if !function.has_derived_names {
            return;
        }
        let insts = function.blocks().flat_map(|block| function.insts(block));
        let mut taken = FxHashSet::with_capacity_and_hasher(function.value_count() / 2, Default::default());
        let mut derived = Vec::new();
        for value in function.arguments().chain(insts) {
            match function.details[value.index()].name {
                LocalName::Text(span) => drop(taken.insert(unquoted(span.of(source)))),
                LocalName::Derived(stem, suffix) => derived.push((value, stem, suffix)),
                LocalName::Fresh | LocalName::Number(_) => {}
            }
        }
        for block in function.blocks() {
            if let LocalName::Text(span) = function.blocks[block.index()].name {
                taken.insert(unquoted(span.of(source)));
            }
        }
        self.name_numbers = vec![0; function.value_count()];
        let mut next_numbers = FxHashMap::default();
        for (value, stem, suffix) in derived {
            let next = next_numbers.entry((stem, suffix)).or_insert(0);
            loop {
                let mut name = unquoted(stem.of(source));
                if suffix != NameSuffix::None {
                    name.to_mut().extend(suffix.text().bytes());
                }
                if *next > 0 {
                    drop(write!(name.to_mut(), ".{next}"));
                }
                self.name_numbers[value.index()] = *next;
                *next += 1;
                if taken.insert(name) {
                    break;
                }
            }
        }
    }

    fn derived_name(&mut self, stem: Span, suffix: NameSuffix, index: usize) {
        let is_quoted = self.source[stem.start as usize] == b'"';
        self.copy(stem.start, stem.end - u32::from(is_quoted));
        self.text(suffix.text());
        match self.name_numbers.get(index).copied() {
            Some(0) => {}
            Some(number) => drop(write!(self.out.bytes, ".{number}")),
            // One value is being spelled for a message, which is not worth numbering them all.
            None => drop(write!(self.out.bytes, ".v{index}")),
        }
        if is_quoted {
            self.text("\"");
        }
    }

    #[inline]
    pub fn text(&mut self, text: &str) {
        self.out.bytes.extend_from_slice(text.as_bytes());
    }

    /// Writes a structured form.
    pub fn print(&mut self, print: impl FnOnce(&mut Printer<'f, 'm>)) {
        let mut printer = Printer { types: &self.function.types, out: std::mem::take(&mut self.out) };
        print(&mut printer);
        self.out = printer.out;
    }

    #[inline]
    pub fn number(&mut self, number: impl itoa::Integer) {
        self.text(itoa::Buffer::new().format(number));
    }

    /// Copies a piece of the source. Most are short, and a copy of fixed length needs no call.
    #[inline(always)]
    pub fn copy(&mut self, start: u32, end: u32) {
        const SHORT: usize = 64;
        let (start, length) = (start as usize, (end - start) as usize);
        match self.source.get(start..start + SHORT).filter(|_| length <= SHORT) {
            Some(ample) => {
                self.out.bytes.extend_from_slice(ample);
                self.out.bytes.truncate(self.out.bytes.len() - (SHORT - length));
            }
            None => self.out.bytes.extend_from_slice(&self.source[start..start + length]),
        }
    }

    /// Writes something in place of a token of the source. One with a sigil or quotes may touch its neighbours.
    #[inline(always)]
    pub fn replace(&mut self, token: Span, write: impl FnOnce(&mut Self)) {
        let space = |writer: &mut Self, neighbour: u32| {
            if is_name_byte(writer.source[neighbour as usize]) {
                writer.text(" ");
            }
        };
        space(self, token.start - 1);
        write(self);
        space(self, token.end);
    }

    fn local(&mut self, name: LocalName, kind: &str, index: usize, may_rename: bool) {
        match name {
            LocalName::Text(span) => self.copy(span.start, span.end),
            LocalName::Derived(stem, suffix) => self.derived_name(stem, suffix, index),
            LocalName::Number(number) => {
                if may_rename && self.renames_numbers {
                    self.out.bytes.extend_from_slice(self.prefix.as_bytes());
                }
                self.number(number);
            }
            LocalName::Fresh => {
                self.out.bytes.extend_from_slice(self.prefix.as_bytes());
                self.text(kind);
                self.number(index as u32);
            }
        }
    }

    pub fn block_name(&mut self, block: Block) {
        match self.function.blocks[block.index()].name {
            // A label may start with a digit, but a reference to it then needs quotes.
            LocalName::Text(span) if self.source[span.start as usize].is_ascii_digit() => {
                self.out.bytes.extend([b"\"", span.of(self.source), b"\""].concat());
            }
            name => self.local(name, "b", block.index(), true),
        }
    }

    pub fn block(&mut self, block: Block) {
        self.text("%");
        self.block_name(block);
    }

    #[inline]
    pub fn ty(&mut self, ty: Type) {
        self.function.types.write(ty, &mut self.out.bytes);
    }

    pub fn typed(&mut self, value: Value) {
        self.ty(self.function.ty(value));
        self.text(" ");
        self.value(value);
    }

    pub fn value(&mut self, value: Value) {
        let (function, ty) = (self.function, self.function.ty(value));
        let details = &function.details[value.index()];
        match function.op(value) {
            op if !op.is_constant() => {
                self.text("%");
                self.local(details.name, "v", value.index(), op != Op::Argument);
            }
            _ if !details.body.is_empty() => self.out.bytes.extend_from_slice(details.body.of(self.source)),
            Op::Opaque => self.out.bytes.extend_from_slice(function.opaque_text(value)),
            Op::Int if ty == Type::I1 => self.text(if function.as_bits(value) == Some(0) { "false" } else { "true" }),
            Op::Int => match function.as_signed(value).expect("an integer") {
                small @ 0..=0xffff_ffff => self.number(small as u32),
                other => self.number(other),
            },
            Op::Float => {
                let bits = function.as_bits(value).expect("a float");
                let double =
                    if ty == Type::FLOAT { f64::from(f32::from_bits(bits as u32)).to_bits() } else { bits as u64 };
                drop(write!(self.out.bytes, "0x{double:016X}"));
            }
            Op::Zero => self.text(if function.types.is_pointer(ty) { "null" } else { "zeroinitializer" }),
            Op::Undef => self.text("undef"),
            Op::Poison => self.text(if ty == Type::TOKEN { "none" } else { "poison" }),
            Op::Global => {
                self.out.bytes.extend_from_slice(function.module.spelling(function.as_global(value).expect("a global")))
            }
            _ => {
                let (base, offset) = function.as_global_offset(value).expect("other constants have text");
                self.text("getelementptr (i8, ");
                self.typed(base);
                drop(write!(self.out.bytes, ", i64 {offset})"));
            }
        }
    }
}

impl Function<'_> {
    /// Keeps made-up names apart from this one, which starts with `m` and a digit.
    #[cold]
    pub(crate) fn note_generation(&mut self, name: &[u8]) {
        let digits = name[1..].split(|&byte| byte == b'.').next().and_then(|digits| str::from_utf8(digits).ok());
        let generation = digits.and_then(|digits| digits.parse().ok());
        if generation != self.generations.last().copied() {
            self.generations.extend(generation);
        }
    }

    /// A value as IR spells it in an operand.
    pub fn spell(&self, value: Value) -> String {
        self.spelled(|writer| writer.value(value))
    }

    /// A block's label, without `%`.
    pub fn spell_block(&self, block: Block) -> String {
        self.spelled(|writer| writer.block_name(block))
    }

    /// An instruction as IR spells it.
    pub fn spell_instruction(&self, inst: Value) -> String {
        self.spelled(|writer| writer.instruction(inst))
    }

    fn spelled(&self, write: impl FnOnce(&mut Writer<'_, '_>)) -> String {
        let mut writer = Writer {
            function: self,
            source: self.module.source,
            out: Printed::default(),
            prefix: "m.".to_owned(),
            renames_numbers: false,
            name_numbers: Vec::new(),
        };
        write(&mut writer);
        String::from_utf8_lossy(&writer.out.shown()).into_owned()
    }
}
