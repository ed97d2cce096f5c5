//! Debug records, and the intrinsic calls that older LLVM has instead. They hang on positions and are never uses.

use std::ops::Range;

use super::{Function, NONE, Op, Value};
use crate::read::Cursor;
use crate::span::Span;
use crate::{Metadata, MetadataOperand, metadata};

#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub text: Span,
    /// The local values it names, in `record_operands`.
    pub operands: Range<u32>,
    /// For a `#dbg_declare`, what follows its address.
    pub variable: Span,
    /// Unless empty, the bits of the variable that it is about, in place of the expression in `variable`.
    pub fragment: Range<u32>,
    /// If set, it is a new `#dbg_value` that gives `variable` this value.
    pub value: Value,
    pub next: u32,
}

/// Where the operations of the first `DIExpression` are in a record's text.
pub(crate) fn expression_in(text: &[u8]) -> Option<Range<usize>> {
    const OPENING: &[u8] = b"!DIExpression(";
    let start = memchr::memmem::find(text, OPENING)? + OPENING.len();
    Some(start..start + memchr::memchr(b')', &text[start..])?)
}

impl Function<'_> {
    /// Puts the ring whose last record is `ring` before or after an instruction's own records.
    fn splice_records(&mut self, inst: Value, ring: u32, goes_last: bool) {
        let own = self.details[inst.index()].records;
        if own != NONE {
            let first = self.records[own as usize].next;
            self.records[own as usize].next = std::mem::replace(&mut self.records[ring as usize].next, first);
        }
        if own == NONE || goes_last {
            self.details[inst.index()].records = ring;
        }
    }

    pub(crate) fn add_record(&mut self, inst: Value, record: Record) {
        let index = self.records.len() as u32;
        self.records.push(Record { next: index, ..record });
        self.splice_records(inst, index, true);
    }

    /// Hands an instruction's records to the next one.
    #[inline]
    pub(crate) fn pass_on_records(&mut self, inst: Value) {
        if self.records.is_empty() {
            return;
        }
        let ring = std::mem::replace(&mut self.details[inst.index()].records, NONE);
        if let Some(next) = self.next(inst).filter(|_| ring != NONE) {
            self.splice_records(next, ring, false);
        }
    }

    pub(crate) fn records_before(&self, inst: Value) -> impl Iterator<Item = &Record> {
        let last = self.details[inst.index()].records;
        let first = self.records.get(last as usize).map(|record| record.next);
        std::iter::successors(first, move |&index| (index != last).then(|| self.records[index as usize].next))
            .map(|index| &self.records[index as usize])
    }

    /// Whether the record is a new one that must be spelled as a call, like the declaration that it comes from.
    pub(crate) fn is_new_call(&self, record: &Record) -> bool {
        let mut cursor = Cursor::new(self.module.source, record.variable.start as usize);
        record.value != Value::NONE && cursor.eat(b',') && cursor.eat_word("metadata")
    }

    /// Drops those of a block's records that may be out of date further on, since their variable has others.
    pub fn keep_lasting_records(&mut self, block: memopt_cfg::Block) {
        let variable = |record: &Record| {
            let text = if record.value == Value::NONE { record.text } else { record.variable }.of(self.module.source);
            let start = text.windows(2).position(|pair| pair[0] == b'!' && pair[1].is_ascii_digit())?;
            Cursor::new(text, start + 1).small().ok()
        };
        let mut variables: Vec<_> = self.records.iter().map(variable).collect();
        let by_record = variables.clone();
        variables.sort_unstable();
        for inst in self.insts(block).filter(|_| !self.records.is_empty()).collect::<Vec<_>>() {
            let last = self.details[inst.index()].records;
            let mut index = last;
            while let Some(record) = self.records.get_mut(index as usize) {
                let own = by_record[index as usize];
                if variables.get(variables.partition_point(|&other| other < own) + 1) == Some(&own) {
                    (record.text, record.value) = (Span::default(), Value::NONE);
                }
                index = if record.next == last { NONE } else { record.next };
            }
        }
    }

    /// The value, or what replaced it if it was erased. None if nothing did.
    pub fn current(&self, mut value: Value) -> Option<Value> {
        while self.op(value) == Op::Erased {
            value = self.details[value.index()].replacement.if_some()?;
        }
        Some(value)
    }

    /// Each `#dbg_declare`: the address it names, and a handle for [`describe`](Self::describe).
    pub fn declared_variables(&self) -> impl Iterator<Item = (Value, usize)> + '_ {
        self.records.iter().enumerate().filter_map(|(index, record)| {
            let is_declare = !record.variable.is_empty() && record.operands.len() == 1;
            is_declare.then(|| (self.record_operands[record.operands.start as usize].1, index))
        })
    }

    /// Records that a declared variable has `value` from `inst` on, and drops its `#dbg_declare`.
    pub fn describe(&mut self, variable: usize, value: Value, inst: Value) {
        self.records[variable].text = Span::default();
        self.add_record(inst, Record { operands: 0..0, value, ..self.records[variable].clone() });
    }

    /// A handle for [`describe`](Self::describe) that stands for these bytes at a declared variable's address, if they
    /// are known to be a part of it. The `#dbg_declare` is dropped.
    pub fn declare_part(&mut self, variable: usize, bytes: Range<u64>) -> Option<usize> {
        self.records[variable].text = Span::default();
        let record = self.records[variable].clone();
        let (declared, size) = self.declared_bits(record.variable)?;
        let bit = |byte: u64| u32::try_from(byte.checked_mul(8)?).ok()?.checked_add(declared.start);
        let bits = bit(bytes.start)?..bit(bytes.end).filter(|&end| end <= declared.end)?;
        let fragment = if bits == (0..size) { 0..0 } else { bits };
        self.records.push(Record { operands: 0..0, fragment, ..record });
        Some(self.records.len() - 1)
    }

    /// The bits of its variable that a `#dbg_declare` is about, and how many the variable has.
    fn declared_bits(&self, variable: Span) -> Option<(Range<u32>, u32)> {
        let (module, mut cursor) = (self.module, crate::read::Cursor::new(self.module.source, variable.start as usize));
        cursor.expect(b',').ok()?;
        cursor.eat_word("metadata");
        cursor.expect(b'!').ok()?;
        let local = crate::Metadata(cursor.small().ok()?);
        // Qualifiers and other names have no size of their own. The limit ends a cycle of them.
        let types =
            std::iter::successors(module.field(local, "type")?.node(), |&ty| module.field(ty, "baseType")?.node());
        let size = u32::try_from(types.take(64).find_map(|ty| module.field(ty, "size"))?.int()?).ok()?;
        let text = variable.of(module.source);
        let expression = str::from_utf8(&text[expression_in(text)?]).ok()?;
        match expression.split(',').map(str::trim).collect::<Vec<_>>()[..] {
            [""] => Some((0..size, size)),
            ["DW_OP_LLVM_fragment", start, count] => {
                let start: u32 = start.parse().ok()?;
                Some((start..start.checked_add(count.parse().ok()?)?, size))
            }
            _ => None,
        }
    }

    /// What the records say of variables, where a value is a variable, a piece of one, or its address.
    pub fn described_variables(&self) -> impl Iterator<Item = Described> + '_ {
        self.records.iter().flat_map(|record| self.described_by(record).into_iter().flatten().flatten())
    }

    fn described_by(&self, record: &Record) -> Option<[Option<Described>; 2]> {
        let (source, is_new) = (self.module.source, record.value != Value::NONE);
        let text = if is_new { record.variable } else { record.text };
        let mut cursor = Cursor::new(&source[..text.end as usize], text.start as usize);
        let opening = if is_new { 0 } else { memchr::memchr(b'(', text.of(source))? };
        let is_declare = text.of(source)[..opening].ends_with(b"declare");
        if !is_new {
            cursor.advance_to(text.start as usize + opening + 1);
            metadata::operand(&mut cursor).ok()?;
        }
        let mut next = || {
            cursor.expect(b',').ok()?;
            cursor.eat_word("metadata");
            Some((cursor.at, metadata::operand(&mut cursor).ok()?))
        };
        let ((variable_at, variable), (_, expression)) = (next()?, next()?);
        let MetadataOperand::Other(expression) = expression else { return None };
        let expression = str::from_utf8(expression).ok()?.strip_prefix("!DIExpression(")?;
        // This is how a `#dbg_value` says that the variable is in memory, at the value.
        let is_indirect = expression == "DW_OP_deref)" && !is_declare;
        let offset = match expression.strip_prefix("DW_OP_LLVM_fragment,") {
            Some(bits) => bits.split(',').next()?.trim().parse::<u64>().ok()? / 8,
            None => (expression == ")" || is_indirect).then_some(0)?,
        };
        let variable = variable.node()?;
        let described =
            |value, is_address| Some(Described { value: self.current(value)?, variable, offset, is_address });
        let operands = &self.record_operands[record.operands.start as usize..record.operands.end as usize];
        // A `#dbg_assign` names the address after the variable.
        let operand = |is_later| operands.iter().find(|(span, _)| (span.start as usize > variable_at) == is_later);
        let first = if is_new { Some(record.value) } else { operand(false).map(|found| found.1) };
        let address = operand(true).filter(|_| offset == 0).and_then(|found| described(found.1, true));
        Some([first.and_then(|value| described(value, is_declare || is_indirect)), address])
    }
}

/// A value that a debug record ties to a variable.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Described {
    /// The value.
    pub value: Value,
    /// The `DILocalVariable`.
    pub variable: Metadata,
    /// How many bytes into the variable the value is.
    pub offset: u64,
    /// Whether the value is where the variable is kept, and not what it holds.
    pub is_address: bool,
}
