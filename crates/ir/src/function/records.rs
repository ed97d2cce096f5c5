//! Debug records, and the intrinsic calls that older LLVM has instead. They hang on positions and are never uses.

use std::ops::Range;

use super::{Function, NONE, Op, Value};
use crate::span::Span;

#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub text: Span,
    /// The local values it names, in `record_operands`.
    pub operands: Range<u32>,
    /// For a `#dbg_declare`, what follows its address.
    pub variable: Span,
    /// If set, it is a new `#dbg_value` that gives `variable` this value.
    pub value: Value,
    pub next: u32,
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

    /// What a record that names `value` should show now. None if the value is gone.
    pub(crate) fn current(&self, mut value: Value) -> Option<Value> {
        while self.op(value) == Op::Absent {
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
        let variable = self.records[variable].variable;
        self.add_record(inst, Record { text: Span::default(), operands: 0..0, variable, value, next: NONE });
    }

    /// Each variable that a record describes: the value or address it names, whether that is an address, and the
    /// `DILocalVariable`.
    pub fn described_variables(&self) -> impl Iterator<Item = (Value, bool, crate::Metadata)> + '_ {
        self.records.iter().filter_map(|record| {
            let &(span, value) =
                self.record_operands[record.operands.start as usize..record.operands.end as usize].first()?;
            let mut cursor = crate::read::Cursor::new(self.module.source, span.end as usize);
            cursor.expect(b',').ok()?;
            cursor.eat_word("metadata");
            cursor.expect(b'!').ok()?;
            let is_address = memchr::memmem::find(record.text.of(self.module.source), b"declare(").is_some();
            Some((self.current(value)?, is_address, crate::Metadata(cursor.small().ok()?)))
        })
    }
}
