//! Reads one instruction, from its opcode up to its attachments.

use super::Cursor;
use super::attributes::alignment;
use super::body::BodyReader;
use super::types::{address_space, common_type, misplaced, uncommon_type};
use crate::error::{Error, Result};
use crate::span::Span;
use crate::{Flags, Op, Ordering, Predicate, Type, TypeKind};

/// An instruction apart from its operands and labels.
pub(super) struct Parsed {
    pub op: Op,
    pub ty: Type,
    pub flags: Flags,
    pub predicate: Predicate,
    pub align: u8,
    pub ordering: Ordering,
    pub extra: u32,
}

impl Parsed {
    #[inline(always)]
    pub fn new(op: Op, ty: Type) -> Self {
        let (predicate, ordering) = (Predicate::NONE, Ordering::NotAtomic);
        Self { op, ty, flags: Flags::NONE, predicate, align: 0, ordering, extra: 0 }
    }
}

impl BodyReader<'_> {
    /// None if it was a call to a debug intrinsic, which is kept as a record.
    #[inline(never)]
    pub fn instruction(&mut self) -> Result<Option<Parsed>> {
        let (start, previous_end) = (self.cursor.at, self.cursor.previous_end);
        let word = self.cursor.word();
        let op = match Op::named(word) {
            Some(op) => op,
            None if matches!(word, b"tail" | b"musttail" | b"notail") => {
                self.cursor.expect_word("call").map(|()| Op::Call)?
            }
            None if word.first().is_some_and(u8::is_ascii_lowercase) && self.cursor.peek() != b':' => {
                return Err(Error::unsupported(start, format!("unknown instruction '{}'", word.escape_ascii())));
            }
            None => {
                let before = Cursor { at: start, previous_end, ..self.cursor };
                return Err(before.expected("an instruction; every block ends with a terminator such as 'br' or 'ret'"));
            }
        };
        let mut inst = Parsed::new(op, Type::VOID);
        match op {
            Op::Load | Op::Store | Op::CmpXchg | Op::AtomicRmw | Op::Fence => self.access(&mut inst)?,
            Op::Call | Op::Invoke | Op::CallBr => return Ok(self.call(&mut inst, word, start)?.then_some(inst)),
            _ if op.is_terminator() => self.terminator(&mut inst)?,
            _ => {
                inst.flags = self.flags(op)?;
                inst.ty = self.result(&mut inst)?;
            }
        }
        Ok(Some(inst))
    }

    #[inline(always)]
    pub fn flags(&mut self, op: Op) -> Result<Flags> {
        let (first, second) = (self.cursor.peek(), self.cursor.byte(self.cursor.at + 1));
        if first < b'a' || second <= b'9' || first == b'p' { Ok(Flags::NONE) } else { self.some_flags(op) }
    }

    fn some_flags(&mut self, op: Op) -> Result<Flags> {
        let mut flags = Flags::NONE;
        loop {
            let word = self.cursor.peek_word();
            let Some(flag) = Flags::named(word) else { return Ok(flags) };
            if !op.allowed_flags().has(flag) {
                let message = format!("'{}' cannot be '{}'", op.keyword(), word.escape_ascii());
                // Later versions may allow more flags.
                return Err(Error::unsupported(self.cursor.at, message));
            }
            self.cursor.skip(word);
            flags |= flag;
        }
    }

    #[inline(always)]
    pub fn ty(&mut self) -> Result<Type> {
        common_type(&mut self.cursor).map_or_else(|| self.rare_type(), Ok)
    }

    #[inline(never)]
    fn rare_type(&mut self) -> Result<Type> {
        let (start, ty) = (self.cursor.at, uncommon_type(&mut self.cursor, &mut self.function.types)?);
        if self.function.types.is_value(ty) {
            Ok(ty)
        } else {
            Err(misplaced(start, &self.function.types, ty, "a value"))
        }
    }

    /// Reads a type and an operand, and returns the type.
    #[inline(never)]
    pub fn typed(&mut self) -> Result<Type> {
        let ty = self.ty()?;
        self.operand(ty).map(|_| ty)
    }

    #[inline(always)]
    fn comma_typed(&mut self) -> Result<Type> {
        self.cursor.expect(b',')?;
        self.typed()
    }

    #[inline]
    pub fn label(&mut self) -> Result<()> {
        if !self.cursor.eat_up_to_last(b"label %") {
            self.cursor.expect_word("label")?;
        }
        let label = self.block_operand()?;
        self.labels.push(label);
        Ok(())
    }

    pub fn label_list(&mut self) -> Result<()> {
        self.list(b'[', b']', Self::label)
    }

    pub fn list(&mut self, open: u8, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.cursor.expect(open)?;
        let mut more = !self.cursor.eat(close);
        while more {
            item(self)?;
            more = self.cursor.continues_until(close)?;
        }
        Ok(())
    }

    /// Reads the operands of an instruction that has a result, and returns the result's type.
    fn result(&mut self, inst: &mut Parsed) -> Result<Type> {
        let start = self.cursor.at;
        Ok(match inst.op {
            Op::Gep => {
                inst.extra = self.ty()?.0;
                let mut ty = self.comma_typed()?;
                while self.cursor.eat_operand_comma() {
                    let index = self.typed()?;
                    if index > Type::TOKEN && self.function.types.is_pointer(ty) {
                        ty = self.function.types.shaped_like(index, ty);
                    }
                }
                ty
            }
            Op::Phi => self.phi(inst)?,
            Op::ICmp | Op::FCmp => {
                let word = self.cursor.peek_word();
                inst.predicate = Predicate::named(inst.op, word).ok_or_else(|| self.cursor.expected("a predicate"))?;
                self.cursor.skip(word);
                let ty = self.pair()?;
                self.function.types.shaped_like(ty, Type::I1)
            }
            op if op.is_binary() => self.pair()?,
            op if op.is_cast() => {
                self.typed()?;
                self.cursor.expect_word("to")?;
                self.ty()?
            }
            Op::FNeg | Op::Freeze => self.typed()?,
            Op::Select => self.typed().and_then(|_| self.comma_typed()).and_then(|_| self.comma_typed())?,
            Op::ExtractElement => {
                let vector = self.typed()?;
                self.comma_typed()?;
                self.function.types.scalar(vector)
            }
            Op::InsertElement => {
                self.typed().and_then(|vector| self.comma_typed().and(self.comma_typed()).and(Ok(vector)))?
            }
            Op::ShuffleVector => {
                let (vector, _, mask) = (self.typed()?, self.comma_typed()?, self.comma_typed()?);
                let element = self.function.types.scalar(vector);
                self.function.types.shaped_like(mask, element)
            }
            Op::ExtractValue => self.typed().and_then(|aggregate| self.member_indices(aggregate))?,
            Op::InsertValue => {
                let (aggregate, inserted) = (self.typed()?, self.comma_typed()?);
                if self.member_indices(aggregate)? != inserted {
                    return Err(Error::new(start, "the inserted value does not have the member's type"));
                }
                aggregate
            }
            Op::Alloca => self.alloca(inst)?,
            Op::VaArg => self.typed().and_then(|_| self.cursor.expect(b',')).and_then(|()| self.ty())?,
            Op::LandingPad => {
                let ty = self.ty()?;
                self.cursor.eat_word("cleanup");
                while self.cursor.eat_word("catch") || self.cursor.eat_word("filter") {
                    self.typed()?;
                }
                ty
            }
            _ => {
                self.cursor.expect_word("within")?;
                self.operand(Type::TOKEN)?;
                self.list(b'[', b']', |reader| reader.typed().map(drop))?;
                Type::TOKEN
            }
        })
    }

    #[inline]
    fn pair(&mut self) -> Result<Type> {
        let ty = self.typed()?;
        self.cursor.expect(b',')?;
        self.operand(ty).map(|_| ty)
    }

    fn phi(&mut self, inst: &mut Parsed) -> Result<Type> {
        let ty = self.ty()?;
        inst.extra = self.function.phi_blocks.len() as u32;
        let mut more = self.cursor.peek() == b'[';
        while more {
            self.cursor.expect(b'[')?;
            self.operand(ty)?;
            self.cursor.expect(b',')?;
            let (block, _) = self.block_operand()?;
            self.function.phi_blocks.push(block);
            self.cursor.expect(b']')?;
            more = self.cursor.eat_operand_comma();
        }
        Ok(ty)
    }

    /// Reads the indices of `extractvalue` or `insertvalue`, and returns the type they lead to.
    fn member_indices(&mut self, mut ty: Type) -> Result<Type> {
        self.cursor.expect(b',')?;
        loop {
            let (start, index) = (self.cursor.at, self.cursor.small()?);
            let member = match *self.function.types.kind(ty) {
                TypeKind::Array { element, count } => Some(element).filter(|_| u64::from(index) < count),
                TypeKind::Struct { .. } => self.function.types.member(ty, index.into()),
                _ => None,
            };
            ty = member.ok_or_else(|| Error::new(start, "the type has no such member"))?;
            self.operands.push((self.function.int(Type::I32, index.into()), self.cursor.span_from(start)));
            if !self.cursor.eat_operand_comma() {
                return Ok(ty);
            }
        }
    }

    fn alloca(&mut self, inst: &mut Parsed) -> Result<Type> {
        let allocated = self.ty()?;
        let mut space = 0;
        (inst.extra, inst.align) = (allocated.0, self.function.types.preferred_align(allocated).trailing_zeros() as u8);
        while self.cursor.eat_operand_comma() {
            if self.cursor.eat_word("align") {
                inst.align = alignment(&mut self.cursor)?;
            } else if let Some(given) = address_space(&mut self.cursor)? {
                space = given;
            } else {
                self.typed()?;
            }
        }
        Ok(if space == 0 { Type::PTR } else { self.function.types.intern(TypeKind::Ptr(space)) })
    }

    fn access(&mut self, inst: &mut Parsed) -> Result<()> {
        let is_atomic = self.cursor.eat_word("atomic") || !matches!(inst.op, Op::Load | Op::Store);
        if inst.op == Op::CmpXchg {
            self.cursor.eat_word("weak");
        }
        if self.cursor.eat_word("volatile") {
            inst.flags = Flags::VOLATILE;
        }
        let accessed = match inst.op {
            Op::Load => self.ty().and_then(|ty| self.comma_typed().and(Ok(ty)))?,
            Op::Store => self.typed().and_then(|ty| self.comma_typed().and(Ok(ty)))?,
            Op::CmpXchg => self.typed().and_then(|_| self.comma_typed()).and_then(|_| self.comma_typed())?,
            Op::AtomicRmw => {
                self.cursor.eat_word("elementwise");
                self.cursor.word();
                self.typed().and_then(|_| self.comma_typed())?
            }
            _ => Type::I8,
        };
        inst.ty = match inst.op {
            Op::Load | Op::AtomicRmw => accessed,
            Op::CmpXchg => self.function.types.intern(TypeKind::Struct {
                name: b"",
                fields: [accessed, Type::I1].into(),
                packed: false,
            }),
            _ => Type::VOID,
        };
        if is_atomic {
            if self.cursor.eat_word("syncscope") {
                self.cursor.expect(b'(')?;
                self.cursor.string()?;
                self.cursor.expect(b')')?;
            }
            inst.ordering = self.ordering(inst.op)?;
            if inst.op == Op::CmpXchg {
                inst.ordering = inst.ordering.max(self.ordering(Op::Load)?);
            }
        }
        inst.align = if self.cursor.eat_operand_comma() {
            self.cursor.expect_word("align")?;
            alignment(&mut self.cursor)?
        } else {
            self.function.types.align(accessed).trailing_zeros() as u8
        };
        Ok(())
    }

    fn ordering(&mut self, op: Op) -> Result<Ordering> {
        let before = self.cursor;
        match self.cursor.word() {
            b"unordered" if matches!(op, Op::Load | Op::Store) => Ok(Ordering::Unordered),
            b"monotonic" if op != Op::Fence => Ok(Ordering::Monotonic),
            b"acquire" if op != Op::Store => Ok(Ordering::Synchronizing),
            b"release" if op != Op::Load => Ok(Ordering::Synchronizing),
            b"acq_rel" if !matches!(op, Op::Load | Op::Store) => Ok(Ordering::Synchronizing),
            b"seq_cst" => Ok(Ordering::Synchronizing),
            _ => Err(before.expected("an atomic ordering that suits the access")),
        }
    }

    fn terminator(&mut self, inst: &mut Parsed) -> Result<()> {
        match inst.op {
            Op::Br if self.cursor.peek() == b'l' => self.label()?,
            Op::Br => {
                self.typed()?;
                for _ in 0..2 {
                    self.cursor.expect(b',')?;
                    self.label()?;
                }
            }
            Op::Ret if self.cursor.eat_word("void") => {}
            Op::Ret | Op::Resume => drop(self.typed()?),
            Op::Switch => {
                self.case()?;
                self.cursor.expect(b'[')?;
                while !self.cursor.eat(b']') {
                    self.case()?;
                }
            }
            Op::IndirectBr => {
                self.typed()?;
                self.cursor.expect(b',')?;
                self.label_list()?;
            }
            Op::Unreachable => {}
            _ => self.funclet_terminator(inst)?,
        }
        Ok(())
    }

    /// A switch's condition and default, or one of its cases.
    fn case(&mut self) -> Result<()> {
        self.typed()?;
        self.cursor.expect(b',')?;
        self.label()
    }

    fn funclet_terminator(&mut self, inst: &mut Parsed) -> Result<()> {
        self.cursor.expect_word(if inst.op == Op::CatchSwitch { "within" } else { "from" })?;
        self.operand(Type::TOKEN)?;
        if inst.op == Op::CatchRet {
            self.cursor.expect_word("to")?;
            return self.label();
        }
        if inst.op == Op::CatchSwitch {
            inst.ty = Type::TOKEN;
            self.label_list()?;
        }
        self.cursor.expect_word("unwind")?;
        if self.cursor.eat_word("to") { self.cursor.expect_word("caller") } else { self.label() }
    }

    /// Adds an operand that is only text, such as a metadata argument.
    pub fn opaque_operand(&mut self, ty: Type, text: Span) {
        self.operands.push((self.function.opaque(ty, text).0, text));
    }
}
