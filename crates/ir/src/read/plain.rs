//! A short way through the instructions that most of real code has, when they are spaced as LLVM prints them.
//!
//! It gives up at anything else, and the [general reader](super::instruction) starts again at the opcode and reports
//! any fault. Until then it has only named values and blocks, in the order in which that reader names them.

use memopt_cfg::Block;

use super::body::{BodyReader, Local};
use super::instruction::Parsed;
use super::types::{common_keyword, read_type};
use super::{Cursor, scan};
use crate::function::Attachment;
use crate::span::{Name, Span};
use crate::{Flags, Metadata, MetadataKind, Op, Predicate, Type, Value};

/// A place in an instruction. Unlike a [`Cursor`], it never skips blanks or comments.
#[derive(Clone, Copy)]
struct Line<'m> {
    source: &'m [u8],
    at: usize,
}

impl<'m> Line<'m> {
    #[inline(always)]
    fn cursor(self) -> Cursor<'m> {
        Cursor { source: self.source, at: self.at, previous_end: self.at }
    }

    #[inline(always)]
    fn eat(&mut self, text: &[u8]) -> bool {
        let found = self.cursor().looks_at(text);
        self.at += if found { text.len() } else { 0 };
        found
    }

    #[inline(always)]
    fn expect(&mut self, text: &[u8]) -> Option<()> {
        self.cursor().looks_at(text).then(|| self.at += text.len())
    }

    /// A word and the space after it.
    #[inline(always)]
    fn word(&mut self) -> Option<&'m [u8]> {
        let word = self.cursor().peek_word();
        self.at += word.len();
        self.expect(b" ").map(|()| word)
    }

    #[inline(always)]
    fn number(&mut self) -> Option<u32> {
        let (number, length) = scan::short_number(self.source, self.at)?;
        self.at += length;
        Some(number)
    }

    #[inline(always)]
    fn ty(&mut self) -> Option<Type> {
        let (ty, length) = common_keyword(scan::chunk(self.source, self.at))?;
        self.at += length;
        Some(ty)
    }

    #[inline(always)]
    fn alignment(&mut self) -> Option<u8> {
        self.expect(b", align ")?;
        self.number().filter(|bytes| bytes.is_power_of_two()).map(|bytes| bytes.trailing_zeros() as u8)
    }

    /// The flags before a type, and the type.
    #[inline(always)]
    fn flagged_type(&mut self, inst: &mut Parsed) -> Option<Type> {
        loop {
            if let Some(ty) = self.ty() {
                return Some(ty);
            }
            inst.flags |= Flags::named(self.word()?).filter(|&flag| inst.op.allowed_flags().has(flag))?;
        }
    }

    /// Whether the instruction is at a comma that is not that of an attachment.
    #[inline(always)]
    fn has_more(self) -> bool {
        matches!(scan::chunk(self.source, self.at), [b',', b' ', next, _] if next != b'!')
    }

    /// The cursor after the instruction, if no more of it can follow.
    #[inline(always)]
    fn end(self) -> Option<Cursor<'m>> {
        let mut cursor = self.cursor();
        if !cursor.looks_at(b", !") {
            (cursor.peek() == b'\n').then(|| cursor.advance_to(self.at))?;
            // A later line could have another operand, or the rest of a type.
            (!matches!(cursor.peek(), b',' | b'(' | b'*' | b'a')).then_some(())?;
        }
        Some(cursor)
    }
}

impl<'m> BodyReader<'m> {
    /// Reads an instruction from its opcode up to its attachments, or leaves the cursor where it is.
    #[inline(always)]
    pub fn plain_instruction(&mut self) -> Option<Parsed> {
        let mut line = Line { source: self.cursor.source, at: self.cursor.at };
        let inst = match self.cursor.peek() {
            b'g' if line.eat(b"getelementptr ") => self.plain_gep(&mut line),
            b'l' if line.eat(b"load ") => self.plain_load(&mut line),
            b'b' if line.eat(b"br ") => self.plain_branch(&mut line),
            b's' if line.eat(b"store ") => self.plain_store(&mut line),
            b'i' if line.eat(b"icmp ") => self.plain_compare(&mut line),
            b'p' if line.eat(b"phi ") => self.plain_phi(&mut line),
            b'c' => None,
            _ => self.plain_arithmetic(&mut line),
        }?;
        self.cursor = line.end()?;
        Some(inst)
    }

    /// Reads `, !tbaa !N` or `, !dbg !N`, or leaves the cursor where it is.
    #[inline(always)]
    pub fn plain_attachment(&mut self) -> Option<Attachment> {
        let mut line = Line { source: self.cursor.source, at: self.cursor.at };
        let start = line.at + ", ".len();
        let kind = match line.eat(b", !tbaa !") {
            true => MetadataKind::Tbaa,
            false => line.expect(b", !dbg !").map(|()| MetadataKind::Dbg)?,
        };
        let node = line.number()?;
        self.function.module.metadata.start(Metadata(node))?;
        self.cursor.advance_to(line.at);
        Some(Attachment { kind, node, text: Span::new(start, line.at) })
    }

    #[inline(always)]
    fn plain_gep(&mut self, line: &mut Line<'m>) -> Option<Parsed> {
        let mut inst = Parsed::new(Op::Gep, Type::PTR);
        if line.eat(b"inbounds ") {
            inst.flags = Flags::INBOUNDS | Flags::NSW;
            if line.eat(b"nuw ") {
                inst.flags |= Flags::NUW;
            }
        }
        let element;
        (element, line.at) = line.ty().map(|ty| (ty, line.at)).or_else(|| self.aggregate_type(*line))?;
        inst.extra = element.0;
        line.expect(b", ptr ")?;
        self.plain_operand(line, Type::PTR)?;
        while line.has_more() {
            line.at += ", ".len();
            self.plain_typed(line)?;
        }
        Some(inst)
    }

    /// A named struct or an array, and its end.
    #[inline(never)]
    fn aggregate_type(&mut self, line: Line<'m>) -> Option<(Type, usize)> {
        let mut cursor = Some(line.cursor()).filter(|cursor| matches!(cursor.peek(), b'%' | b'['))?;
        let ty = read_type(&mut cursor, &mut self.function.types).ok()?;
        self.function.types.is_value(ty).then_some((ty, cursor.previous_end))
    }

    #[inline(always)]
    fn plain_load(&mut self, line: &mut Line<'m>) -> Option<Parsed> {
        let ty = line.ty()?;
        line.expect(b", ptr ")?;
        self.plain_operand(line, Type::PTR)?;
        Some(Parsed { align: line.alignment()?, ..Parsed::new(Op::Load, ty) })
    }

    #[inline(always)]
    fn plain_store(&mut self, line: &mut Line<'m>) -> Option<Parsed> {
        self.plain_typed(line)?;
        line.expect(b", ptr ")?;
        self.plain_operand(line, Type::PTR)?;
        Some(Parsed { align: line.alignment()?, ..Parsed::new(Op::Store, Type::VOID) })
    }

    #[inline(always)]
    fn plain_branch(&mut self, line: &mut Line<'m>) -> Option<Parsed> {
        if line.eat(b"i1 ") {
            self.plain_operand(line, Type::I1)?;
            line.expect(b", label ")?;
            let taken = self.plain_block(line)?;
            self.labels.push(taken);
            line.expect(b", ")?;
        }
        line.expect(b"label ")?;
        let last = self.plain_block(line)?;
        self.labels.push(last);
        Some(Parsed::new(Op::Br, Type::VOID))
    }

    #[inline(always)]
    fn plain_compare(&mut self, line: &mut Line<'m>) -> Option<Parsed> {
        let predicate = Predicate::named(Op::ICmp, line.word()?)?;
        let ty = self.plain_typed(line)?;
        line.expect(b", ")?;
        self.plain_operand(line, ty)?;
        Some(Parsed { predicate, ..Parsed::new(Op::ICmp, Type::I1) })
    }

    #[inline(always)]
    fn plain_phi(&mut self, line: &mut Line<'m>) -> Option<Parsed> {
        let inst = Parsed { extra: self.function.phi_blocks.len() as u32, ..Parsed::new(Op::Phi, line.ty()?) };
        line.expect(b" [ ")?;
        loop {
            self.plain_operand(line, inst.ty)?;
            line.expect(b", ")?;
            let (block, _) = self.plain_block(line)?;
            self.function.phi_blocks.push(block);
            if !line.eat(b" ], [ ") {
                return line.expect(b" ]").map(|()| inst);
            }
        }
    }

    /// Binary arithmetic or a cast.
    #[inline(always)]
    fn plain_arithmetic(&mut self, line: &mut Line<'m>) -> Option<Parsed> {
        let op = Op::named(line.word()?).filter(|op| op.is_binary() || op.is_cast())?;
        let mut inst = Parsed::new(op, Type::VOID);
        inst.ty = line.flagged_type(&mut inst)?;
        line.expect(b" ")?;
        self.plain_operand(line, inst.ty)?;
        if op.is_cast() {
            line.expect(b" to ")?;
            inst.ty = line.ty()?;
        } else {
            line.expect(b", ")?;
            self.plain_operand(line, inst.ty)?;
        }
        Some(inst)
    }

    #[inline(always)]
    fn plain_typed(&mut self, line: &mut Line<'m>) -> Option<Type> {
        let ty = line.ty()?;
        line.expect(b" ")?;
        self.plain_operand(line, ty).map(|()| ty)
    }

    #[inline(always)]
    fn plain_operand(&mut self, line: &mut Line<'m>, ty: Type) -> Option<()> {
        let start = line.at;
        let value;
        if line.eat(b"%") {
            let local = *self.plain_slot(line)?;
            value = match local {
                Local::Value(value) if self.function.ty(value) == ty => value,
                _ => self.later_value(start, ty)?,
            };
        } else if let Some(number) = ty.is_common_int().then(|| line.number()).flatten() {
            value = self.function.int(ty, number.into());
        } else {
            (value, line.at) = self.simple_constant(*line, ty)?;
        }
        self.operands.push((value, Span::new(start, line.at)));
        Some(())
    }

    /// The value named at `start`, which is not defined yet.
    #[inline(never)]
    fn later_value(&mut self, start: usize, ty: Type) -> Option<Value> {
        let opcode = std::mem::replace(&mut self.cursor.at, start);
        let previous_end = self.cursor.previous_end;
        let value = self.local(ty).ok();
        (self.cursor.at, self.cursor.previous_end) = (opcode, previous_end);
        value
    }

    /// A constant that starts like a literal or a global, and its end. Unlike an address, it can be read twice.
    #[inline(never)]
    fn simple_constant(&mut self, line: Line<'m>, ty: Type) -> Option<(Value, usize)> {
        let starts_one = |cursor: &Cursor<'_>| matches!(cursor.peek(), b'@' | b'-' | b'0'..=b'9' | b'n' | b't' | b'f');
        let mut cursor = Some(line.cursor()).filter(starts_one)?;
        let value = self.function.read_constant(&mut cursor, ty, 0).ok()?;
        Some((value, cursor.previous_end))
    }

    #[inline(always)]
    fn plain_block(&mut self, line: &mut Line<'m>) -> Option<(Block, Span)> {
        let (start, fresh) = (line.at, self.next_block());
        line.expect(b"%")?;
        let slot = self.plain_slot(line)?;
        let block = match *slot {
            Local::Block(block) => block,
            Local::Value(_) => return None,
            Local::Unseen => {
                *slot = Local::Block(fresh);
                self.mention_block(start)
            }
        };
        Some((block, Span::new(start, line.at)))
    }

    /// What the name after a `%` stands for.
    #[inline(always)]
    fn plain_slot(&mut self, line: &mut Line<'m>) -> Option<&mut Local> {
        if let Some(number) = line.number() {
            return self.numbered.get_mut(number as usize);
        }
        let slot;
        (slot, line.at) = self.named_slot(*line)?;
        Some(slot)
    }

    /// The same for a name that is no number and has no quotes or escapes, and its end.
    #[inline(never)]
    fn named_slot(&mut self, line: Line<'m>) -> Option<(&mut Local, usize)> {
        let end = scan::name_end(line.source, line.at);
        let name = &line.source[line.at..end];
        let is_plain = !name.first()?.is_ascii_digit() && line.source.get(end) != Some(&b'\\');
        is_plain.then(|| (self.named.entry(Name::Text(name.into())).or_default(), end))
    }
}
