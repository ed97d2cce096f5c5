//! Reads a function's body: its blocks, local names, attachments and debug records.

use memopt_cfg::Block;
use rustc_hash::FxHashMap;

use super::global::skip_metadata;
use super::module::skip_use_order;
use super::{Cursor, read_type, scan, skip_constant};
use crate::error::{Error, Result};
use crate::function::{Attachment, Details, LocalName, MOST_ATTACHMENTS, NONE, Node, Record, Text};
use crate::span::{Name, Span};
use crate::{Function, Global, GlobalId, Metadata, MetadataKind, Module, Op, Type, Value};

impl Module<'_> {
    /// The fewest bytes of text that a function is expected to have for each value.
    fn bytes_per_value(&self) -> usize {
        if self.metadata.named.contains_key(&b"llvm.dbg.cu"[..]) { 64 } else { 40 }
    }

    /// About how many values a function will have. Bodies are kept between phases, so spare room costs fresh pages.
    fn expected_values(&self, header: &Global<'_>) -> usize {
        let lines = memchr::memchr_iter(b'\n', header.body.of(self.source)).count();
        lines.min(header.text_size() / self.bytes_per_value()) + header.parameters.len() + 4
    }
}

#[derive(Clone, Copy, Default)]
pub(super) enum Local {
    #[default]
    Unseen,
    Value(Value),
    Block(Block),
}

pub(super) struct BodyReader<'m> {
    pub cursor: Cursor<'m>,
    pub function: Function<'m>,
    /// The current instruction's operands and labels.
    pub operands: Vec<(Value, Span)>,
    pub labels: Vec<(Block, Span)>,
    pub numbered: Vec<Local>,
    pub named: FxHashMap<Name<'m>, Local>,
    next_number: u32,
    /// Where each block was first named.
    block_mentions: Vec<u32>,
    undefined_values: usize,
    records: Vec<Record>,
}

impl<'m> Function<'m> {
    /// Reads the body of one of the module's [definitions](Module::definitions). Names and types are checked here,
    /// and the rest by [`verify`](Self::verify).
    pub fn parse(module: &'m Module<'m>, id: GlobalId) -> Result<Self> {
        let header = module.global(id);
        let values = module.expected_values(header);
        let function = Self::empty(module, id, values);
        let mut reader = BodyReader {
            cursor: Cursor::new(&module.source[..header.body.end as usize], header.body.start as usize + 1),
            function,
            operands: Vec::with_capacity(8),
            labels: Vec::new(),
            numbered: vec![Local::Unseen; header.text_size().min(values)],
            named: FxHashMap::with_capacity_and_hasher(values / 4, Default::default()),
            next_number: 0,
            block_mentions: Vec::with_capacity(values / 5),
            undefined_values: 0,
            records: Vec::new(),
        };
        reader.arguments()?;
        reader.blocks()?;
        reader.finish()
    }
}

impl<'m> BodyReader<'m> {
    #[inline(always)]
    fn slot(&mut self, name: Name<'m>) -> &mut Local {
        match name {
            Name::Number(number) if (number as usize) < self.numbered.len() => &mut self.numbered[number as usize],
            name => self.far_slot(name),
        }
    }

    #[inline(never)]
    fn far_slot(&mut self, name: Name<'m>) -> &mut Local {
        match name {
            // A function has fewer values than bytes, so a larger number is not worth an array.
            Name::Number(number) if (number as usize) < self.function.header().text_size() => {
                self.numbered.resize(self.function.header().text_size().min(2 * number as usize + 1), Local::Unseen);
                &mut self.numbered[number as usize]
            }
            name => self.named.entry(name).or_default(),
        }
    }

    /// What the name stood for. If nothing, it now stands for `fresh`.
    #[inline(always)]
    fn claim(&mut self, name: Name<'m>, fresh: Local) -> Local {
        let slot = self.slot(name);
        if let Local::Unseen = slot { std::mem::replace(slot, fresh) } else { *slot }
    }

    /// The name that a definition has, or gets by its place.
    #[inline(always)]
    fn defined_name(&mut self, given: Option<(Name<'m>, Span)>) -> Result<(Name<'m>, LocalName)> {
        let number = match given {
            Some((Name::Text(text), spelling)) => {
                if let [b'm', b'0'..=b'9', ..] = *text {
                    self.function.note_generation(&text);
                }
                return Ok((Name::Text(text), LocalName::Text(spelling)));
            }
            Some((Name::Number(number), spelling)) if number < self.next_number => {
                return Err(Error::new(
                    spelling.start as usize,
                    format!("expected a number of {} or more", self.next_number),
                ));
            }
            Some((Name::Number(number), _)) => number,
            None => self.next_number,
        };
        self.next_number = number.saturating_add(1);
        Ok((Name::Number(number), LocalName::Number(number)))
    }

    /// The value that a definition fills in: the next one, or the one that earlier uses refer to.
    #[inline(always)]
    fn define_value(&mut self, given: Option<(Name<'m>, Span)>, ty: Type, start: usize) -> Result<(Value, LocalName)> {
        let (name, local_name) = self.defined_name(given)?;
        let fresh = Value::new(self.function.value_count());
        match self.claim(name, Local::Value(fresh)) {
            Local::Unseen => Ok((fresh, local_name)),
            Local::Value(value) if self.function.op(value) == Op::Erased => {
                self.undefined_values -= 1;
                if self.function.ty(value) != ty {
                    let first_use = self.function.details[value.index()].whole;
                    return Err(self.wrong_type(first_use, ty, self.function.ty(value)));
                }
                Ok((value, local_name))
            }
            _ => Err(Error::new(start, "this name is defined twice, or is also a label")),
        }
    }

    #[cold]
    fn wrong_type(&self, name: Span, actual: Type, expected: Type) -> Error {
        let [actual, expected] = [actual, expected].map(|ty| self.function.types.spelling(ty));
        let text = String::from_utf8_lossy(name.of(self.cursor.source));
        Error::new(name.start as usize, format!("'{text}' has type '{actual}', but '{expected}' is expected here"))
    }

    fn arguments(&mut self) -> Result<()> {
        for parameter in &self.function.module.global(self.function.id).parameters {
            let start = parameter.name.start as usize;
            let mut given = None;
            if !parameter.name.is_empty() {
                let name = Cursor::new(self.cursor.source, start).name()?;
                given = Some((name, Span { start: parameter.name.start + 1, ..parameter.name }));
            }
            let (argument, name) = self.define_value(given, parameter.ty, start)?;
            self.function.define(argument, Node::new(Op::Argument, parameter.ty), Details { name, ..Details::NONE });
        }
        Ok(())
    }

    #[inline(always)]
    fn block_named(&mut self, name: Name<'m>, start: usize) -> Result<Block> {
        match self.claim(name, Local::Block(self.next_block())) {
            Local::Block(block) => Ok(block),
            Local::Value(_) => Err(Error::new(start, "this is the name of a value, not of a block")),
            Local::Unseen => Ok(self.mention_block(start)),
        }
    }

    #[inline(always)]
    pub fn next_block(&self) -> Block {
        Block::new(self.function.blocks.len())
    }

    /// Adds the [next block](Self::next_block), which is first named at `start`.
    pub fn mention_block(&mut self, start: usize) -> Block {
        self.block_mentions.push(start as u32);
        self.function.push_block(LocalName::Fresh)
    }

    fn blocks(&mut self) -> Result<()> {
        let mut previous: Option<Block> = None;
        while previous.is_none() || self.cursor.peek() != b'}' {
            if previous.is_some() && (self.cursor.eat_word("uselistorder") || self.cursor.eat_word("uselistorder_bb")) {
                skip_use_order(&mut self.cursor)?;
                continue;
            }
            let (start, label) = (self.cursor.at, self.cursor.label()?);
            let (name, local_name) = self.defined_name(label)?;
            let block = self.block_named(name, start)?;
            if std::mem::replace(&mut self.function.blocks[block.index()].name, local_name) != LocalName::Fresh {
                return Err(Error::new(start, "this label is defined twice"));
            }
            if let Some(previous) = previous.replace(block) {
                self.function.blocks[previous.index()].next = Some(block);
            }
            while !self.statement(block)? {}
        }
        Ok(())
    }

    /// Reads an instruction or a record. True if it ends the block.
    #[inline(always)]
    fn statement(&mut self, block: Block) -> Result<bool> {
        let start = self.cursor.at;
        let mut given = None;
        match self.cursor.peek() {
            b'#' => {
                let is_declare = self.record_kind()? == b"dbg_declare";
                return self.record(start, is_declare).map(|()| false);
            }
            b'%' => {
                given = Some(self.result_name()?);
            }
            _ => {}
        }
        let body_start = self.cursor.at;
        let phi_blocks = self.function.phi_blocks.len();
        self.start_instruction(phi_blocks);
        let node = match self.plain_instruction() {
            Some(node) => node,
            None => {
                self.start_instruction(phi_blocks);
                let Some(node) = self.instruction()? else { return Ok(false) };
                node
            }
        };
        let body = self.cursor.span_from(body_start);
        let first_attachment = self.function.attachments.len() as u32;
        while self.cursor.peek() == b',' {
            let attachment = self.attachment()?;
            self.function.attachments.push(attachment);
        }
        let attachment_count = self.function.attachments.len() - first_attachment as usize;
        if attachment_count > MOST_ATTACHMENTS {
            return Err(Error::unsupported(start, format!("an instruction has over {MOST_ATTACHMENTS} attachments")));
        }
        let is_named = given.is_some();
        let (inst, name) = match node.ty {
            Type::VOID if is_named => {
                return Err(Error::new(start, "an instruction with no result cannot have a name"));
            }
            Type::VOID => (Value::new(self.function.value_count()), LocalName::Fresh),
            ty => self.define_value(given, ty, start)?,
        };
        let function = &mut self.function;
        let whole = Node {
            flags: node.flags,
            extra: node.extra,
            predicate: node.predicate,
            align: node.align,
            ordering: node.ordering,
            text: if is_named || node.ty == Type::VOID { Text::Whole } else { Text::Outline },
            first_attachment,
            attachment_count: attachment_count as u8,
            ..Node::new(node.op, node.ty)
        };
        let details = Details { name, whole: self.cursor.span_from(start), body, ..Details::NONE };
        function.append(block, inst, whole, details, &self.operands);
        if !self.records.is_empty() && node.op != Op::Phi && !node.op.is_pad() {
            for record in self.records.drain(..) {
                function.add_record(inst, record);
            }
        }
        if node.op.is_terminator() {
            function.blocks[block.index()].first_label = function.label_spans.len() as u32;
            for &(target, span) in &self.labels {
                function.label_spans.push(span);
                function.blocks[block.index()].successors.push(target);
                function.blocks[target.index()].predecessors.push(block);
            }
        }
        Ok(node.op.is_terminator())
    }

    /// Reads `%name =`.
    #[inline(always)]
    fn result_name(&mut self) -> Result<(Name<'m>, Span)> {
        let start = self.cursor.at + 1;
        if let Some((number, length)) = scan::short_number(self.cursor.source, start) {
            let mut ahead = Cursor { at: start + length, ..self.cursor };
            if ahead.eat_spaced(b" = ") {
                self.cursor = ahead;
                return Ok((Name::Number(number), Span::new(start, start + length)));
            }
        }
        let name = (self.spelled_name()?, self.cursor.span_from(start));
        self.cursor.expect(b'=').map(|()| name)
    }

    /// Drops what was read of an instruction. `phi_blocks` is how many there were before it.
    #[inline(always)]
    fn start_instruction(&mut self, phi_blocks: usize) {
        self.operands.clear();
        self.labels.clear();
        self.function.phi_blocks.truncate(phi_blocks);
    }

    /// Reads an attachment, from the comma before it.
    #[inline(always)]
    fn attachment(&mut self) -> Result<Attachment> {
        self.plain_attachment().map_or_else(|| self.any_attachment(), Ok)
    }

    #[inline(never)]
    fn any_attachment(&mut self) -> Result<Attachment> {
        let cursor = &mut self.cursor;
        cursor.expect(b',')?;
        let start = cursor.at;
        cursor.expect_sigil(b'!')?;
        let before = *cursor;
        let kind = match cursor.identifier() {
            [] | [b'0'..=b'9', ..] => return Err(before.expected("a kind of metadata")),
            name => MetadataKind::named(name),
        };
        let mut node = NONE;
        if cursor.peek() == b'!' && cursor.byte(cursor.at + 1).is_ascii_digit() {
            let at = cursor.at;
            cursor.at += 1;
            node = cursor.small()?;
            if self.function.module.metadata.start(Metadata(node)).is_none() {
                return Err(Error::new(at, format!("'!{node}' is not defined")));
            }
        } else {
            skip_metadata(cursor)?;
        }
        Ok(Attachment { kind, node, text: cursor.span_from(start) })
    }

    fn record_kind(&mut self) -> Result<&[u8]> {
        if self.cursor.eat_up_to_last(b"#dbg_value(") {
            return Ok(b"dbg_value");
        }
        self.cursor.eat(b'#');
        match self.cursor.peek_word() {
            b"dbg_value" | b"dbg_declare" | b"dbg_declare_value" | b"dbg_assign" | b"dbg_label" => {
                Ok(self.cursor.word())
            }
            kind if kind.starts_with(b"dbg_") => {
                Err(Error::unsupported(self.cursor.at, format!("unknown debug record '{}'", kind.escape_ascii())))
            }
            _ => Err(self.cursor.expected("a debug record, such as 'dbg_value'")),
        }
    }

    /// Reads the rest of a debug record or intrinsic call, from its opening parenthesis.
    pub fn record(&mut self, start: usize, is_declare: bool) -> Result<()> {
        let first = self.function.record_operands.len() as u32;
        self.record_operands(true)?;
        let operands = first..self.function.record_operands.len() as u32;
        if self.cursor.peek() == b'#' && self.cursor.byte(self.cursor.at + 1).is_ascii_digit() {
            self.cursor.name()?;
        }
        while self.cursor.peek() == b',' {
            self.attachment()?;
        }
        let variable = match self.function.record_operands.get(first as usize) {
            Some((address, _)) if is_declare => self.cursor.span_from(address.end as usize),
            _ => Span::default(),
        };
        self.records.push(Record {
            text: self.cursor.span_from(start),
            operands,
            variable,
            fragment: 0..0,
            value: Value::NONE,
            next: NONE,
        });
        Ok(())
    }

    fn record_operands(&mut self, is_outermost: bool) -> Result<()> {
        self.cursor.expect_sigil(b'(')?;
        let mut more = !self.cursor.eat(b')');
        while more {
            if self.cursor.peek() == b'!' && self.cursor.eat_short_number(1).is_some() {
                more = self.cursor.continues_until(b')')?;
                continue;
            }
            self.cursor.eat_word("metadata");
            if is_outermost && self.cursor.eat_word("!DIArgList") {
                self.record_operands(false)?;
            } else if self.cursor.peek() == b'!' {
                skip_metadata(&mut self.cursor)?;
            } else {
                let ty = read_type(&mut self.cursor, &mut self.function.types)?;
                if self.cursor.peek() == b'%' {
                    let (start, value) = (self.cursor.at, self.local(ty)?);
                    self.function.record_operands.push((self.cursor.span_from(start), value));
                } else {
                    skip_constant(&mut self.cursor, |cursor| cursor.name().map(drop))?;
                }
            }
            more = self.cursor.continues_until(b')')?;
        }
        Ok(())
    }

    /// The name at the cursor, which is at a `%`.
    #[inline(always)]
    fn local_name(&mut self) -> Result<Name<'m>> {
        self.cursor.eat_short_number(1).map_or_else(|| self.spelled_name(), |number| Ok(Name::Number(number)))
    }

    #[inline(never)]
    fn spelled_name(&mut self) -> Result<Name<'m>> {
        self.cursor.name()
    }

    #[inline(always)]
    pub fn local(&mut self, ty: Type) -> Result<Value> {
        let start = self.cursor.at;
        let name = self.local_name()?;
        let fresh = Value::new(self.function.value_count());
        match self.claim(name, Local::Value(fresh)) {
            Local::Value(value) if self.function.ty(value) == ty => Ok(value),
            Local::Value(value) => Err(self.wrong_type(self.cursor.span_from(start), self.function.ty(value), ty)),
            Local::Block(_) => Err(Error::new(start, "this is the name of a block, not of a value")),
            Local::Unseen => {
                self.undefined_values += 1;
                self.function.push_node(Op::Erased, ty);
                self.function.details[fresh.index()].whole = self.cursor.span_from(start);
                Ok(fresh)
            }
        }
    }

    /// Reads an operand of a known type.
    #[inline(never)]
    pub fn operand(&mut self, ty: Type) -> Result<Value> {
        let start = self.cursor.at;
        let value = if self.cursor.peek() == b'%' {
            self.local(ty)?
        } else if let Some(number) = ty.is_common_int().then(|| self.cursor.eat_short_number(0)).flatten() {
            self.function.int(ty, number.into())
        } else {
            self.function.read_constant(&mut self.cursor, ty, 0)?
        };
        self.operands.push((value, self.cursor.span_from(start)));
        Ok(value)
    }

    /// Reads `%name` as a block.
    #[inline]
    pub fn block_operand(&mut self) -> Result<(Block, Span)> {
        let start = self.cursor.at;
        if self.cursor.peek() != b'%' {
            return Err(self.cursor.expected("the name of a block"));
        }
        let name = self.local_name()?;
        Ok((self.block_named(name, start)?, self.cursor.span_from(start)))
    }

    fn finish(mut self) -> Result<Function<'m>> {
        if self.undefined_values > 0 {
            let undefined = self.function.nodes.iter().position(|node| node.op == Op::Erased).expect("one was counted");
            let name = self.function.details[undefined].whole;
            let text = String::from_utf8_lossy(name.of(self.cursor.source));
            return Err(Error::new(name.start as usize, format!("'{text}' is not defined")));
        }
        if let Some(undefined) = self.function.blocks.iter().position(|block| block.name == LocalName::Fresh) {
            return Err(Error::new(self.block_mentions[undefined] as usize, "this block is not defined"));
        }
        let module = self.function.module;
        for (name, span) in module.taken_labels.get(&self.function.id).into_iter().flatten() {
            let Local::Block(block) = *self.slot(name.clone()) else {
                return Err(Error::new(span.start as usize - 1, "the function has no block of this name"));
            };
            self.function.blocks[block.index()].is_address_taken = true;
        }
        Ok(self.function)
    }
}
