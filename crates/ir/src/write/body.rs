//! Writes a function's blocks and debug records.

use memopt_cfg::{Block, Graph};

use super::Written;
use super::names::Writer;
use crate::function::{LocalName, Record, expression_in};
use crate::{Function, Op, Value};

impl Function<'_> {
    /// The function's text, for [`Module::write`](crate::Module::write). An edited body loses its comments.
    pub fn write(&self) -> Written {
        let mut written = self.unwritten();
        if self.edits > 0 {
            let mut writer = Writer::new(self, self.header().text_size());
            writer.body(|_, _, _| {}, |_, _| false);
            written.label_prefix = writer.renames_numbers.then_some(writer.prefix);
            written.body = Some(writer.out);
        }
        written
    }

    pub(super) fn unwritten(&self) -> Written {
        let callees = self.calls.iter().filter_map(|call| call.callee);
        let describer = self.records.iter().find(|record| self.is_new_call(record)).map(|_| self.module.debug_value());
        let undeclared = callees.chain(describer).filter(|&callee| self.module.offset(callee) == 0).collect();
        Written { id: self.id, body: None, undeclared, label_prefix: None, appendix: Default::default() }
    }

    /// The whole function, for people to read. `annotate` may write lines after a label (no instruction) and before
    /// an instruction.
    pub fn annotated(&self, annotate: impl FnMut(&mut Vec<u8>, Block, Option<Value>)) -> Vec<u8> {
        let (header, source) = (self.header(), self.module.source);
        let mut writer = Writer::new(self, header.text_size());
        writer.text("define ");
        writer.out.extend(&source[header.start as usize..header.body.start as usize]);
        writer.renames_numbers = false;
        writer.body(annotate, |_, _| false);
        writer.text("\n");
        writer.out
    }
}

impl Writer<'_, '_> {
    /// `replace` may write something else for an instruction, and returns whether it did.
    pub(super) fn body(
        &mut self,
        mut annotate: impl FnMut(&mut Vec<u8>, Block, Option<Value>),
        mut replace: impl FnMut(&mut Self, Value) -> bool,
    ) {
        let function = self.function;
        self.text("{\n");
        for block in function.blocks() {
            let is_entry = block == function.entry();
            let is_named = matches!(function.blocks[block.index()].name, LocalName::Text(_));
            let has_phis = |&next: &Block| function.phis(next).next().is_some();
            if !is_entry || is_named || function.successors(block).iter().any(has_phis) {
                self.text(if is_entry { "" } else { "\n" });
                self.block_name(block);
                self.text(":\n");
            }
            annotate(&mut self.out, block, None);
            for inst in function.insts(block) {
                if !function.records.is_empty() {
                    function.records_before(inst).for_each(|record| self.record(record));
                }
                annotate(&mut self.out, block, Some(inst));
                self.text("  ");
                if !replace(self, inst) {
                    self.instruction(inst);
                }
                self.text("\n");
            }
        }
        self.text("}");
    }

    fn record(&mut self, record: &Record) {
        let function = self.function;
        if let Some(value) = record.value.if_some() {
            self.text(if function.is_new_call(record) {
                "  call void @llvm.dbg.value(metadata "
            } else {
                "    #dbg_value("
            });
            self.ty(function.ty(value));
            self.text(" ");
            self.described(value);
            let mut rest = record.variable.of(self.source);
            if let Some(expression) = (!record.fragment.is_empty()).then(|| expression_in(rest)).flatten() {
                self.out.extend_from_slice(&rest[..expression.start]);
                self.text(&format!("DW_OP_LLVM_fragment, {}, {}", record.fragment.start, record.fragment.len()));
                rest = &rest[expression.end..];
            }
            self.out.extend_from_slice(rest);
            self.text("\n");
        } else if !record.text.is_empty() {
            self.text(if self.source[record.text.start as usize] == b'#' { "    " } else { "  " });
            let mut copied = record.text.start;
            for &(span, value) in
                &function.record_operands[record.operands.start as usize..record.operands.end as usize]
            {
                self.copy(copied, span.start);
                self.replace(span, |writer| writer.described(value));
                copied = span.end;
            }
            self.copy(copied, record.text.end);
            self.text("\n");
        }
    }

    fn described(&mut self, value: Value) {
        match self.function.current(value).filter(|&value| self.function.op(value) != Op::Poison) {
            Some(value) => self.value(value),
            None => self.text("poison"),
        }
    }
}
