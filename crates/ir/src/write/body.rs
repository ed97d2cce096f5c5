//! Writes a function's blocks and debug records.

use memopt_cfg::{Block, Graph};

use super::names::Writer;
use super::{Printed, Target};
use crate::function::{LocalName, Record, expression_in};
use crate::module::{Edit, Part};
use crate::{Edits, Function, Header, Op, Value};

impl Function<'_> {
    /// Prints what was done to the function, or all of a new one, for [`Module::write`](crate::Module::write). The set
    /// includes its [`module_edits`](Self::module_edits). An edited body loses its comments.
    pub fn write(&self) -> Edits {
        let mut edits = self.built.module_edits.clone();
        let callees = self.calls.iter().filter(|call| call.is_intrinsic).filter_map(|call| call.callee);
        let describer = self.records.iter().find(|record| self.is_new_call(record)).map(|_| self.module.debug_value());
        callees.chain(describer).for_each(|callee| self.module.declare_intrinsic(callee, &mut edits));
        match self.built.header.as_deref() {
            Some(header) if self.is_new() => {
                edits.set(Part::Global(header.properties.name.clone()), Edit::Exclusive(self.print_definition(header)));
            }
            header if self.edits > 0 => {
                let mut writer = Writer::new(self, self.header().text_size());
                if let Some(header) = header {
                    edits.set(Part::Header(self.id), Edit::Exclusive(writer.header(header)));
                }
                writer.body(|_, _, _| {});
                // The text waits for all other functions, and has room for more than it usually needs.
                writer.out.bytes.shrink_to_fit();
                let label_prefix = writer.renames_numbers.then_some(writer.prefix);
                edits.set(Part::Body(self.id), Edit::Body { text: writer.out, label_prefix });
            }
            _ => {}
        }
        edits
    }

    /// The header and the body.
    pub(crate) fn print_definition(&self, header: &Header) -> Printed {
        let mut writer = Writer::new(self, 0);
        writer.out = writer.header(header);
        writer.body(|_, _, _| {});
        let copies = &self.built.node_copies;
        if copies.is_empty() {
            return writer.out;
        }
        writer.out.with_nodes_replaced(|node| copies.get(&node).cloned().map(Target::New))
    }

    /// The whole function, for people to read. `annotate` may write lines after a label (no instruction) and before
    /// an instruction.
    pub fn annotated(&self, annotate: impl FnMut(&mut Vec<u8>, Block, Option<Value>)) -> Vec<u8> {
        let mut writer = Writer::new(self, 0);
        writer.renames_numbers = false;
        writer.out = match &self.built.header {
            Some(header) => writer.header(header),
            None => self.header().header_span().of(self.module.source).to_vec().into(),
        };
        writer.body(annotate);
        writer.text("\n");
        writer.out.shown()
    }
}

impl Writer<'_, '_> {
    /// The text of a header, with the names that the body has for its arguments.
    fn header(&self, header: &Header) -> Printed {
        let mut writer = Writer::new(self.function, 0);
        let name = |argument| {
            writer.value(argument);
            std::mem::take(&mut writer.out.bytes)
        };
        let names: Vec<_> = self.function.arguments().map(name).collect();
        writer.print(|printer| printer.definition(header, &names));
        writer.out
    }

    fn body(&mut self, mut annotate: impl FnMut(&mut Vec<u8>, Block, Option<Value>)) {
        let function = self.function;
        self.number_derived_names();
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
            annotate(&mut self.out.bytes, block, None);
            for inst in function.insts(block) {
                if !function.records.is_empty() {
                    function.records_before(inst).for_each(|record| self.record(record));
                }
                annotate(&mut self.out.bytes, block, Some(inst));
                self.text("  ");
                self.instruction(inst);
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
                self.out.bytes.extend_from_slice(&rest[..expression.start]);
                self.text(&format!("DW_OP_LLVM_fragment, {}, {}", record.fragment.start, record.fragment.len()));
                rest = &rest[expression.end..];
            }
            self.out.bytes.extend_from_slice(rest);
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
