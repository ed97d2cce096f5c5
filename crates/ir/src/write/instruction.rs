//! Writes one instruction: as it was, patched, or anew.

use memopt_cfg::Graph;
use smallvec::SmallVec;

use super::names::Writer;
use crate::function::Text;
use crate::span::Span;
use crate::{Flags, Op, Ordering, Type, Value};

impl Writer<'_, '_> {
    #[inline(always)]
    pub fn instruction(&mut self, inst: Value) {
        let function = self.function;
        let text = function.node(inst).text;
        if text == Text::Whole && !self.renames_numbers {
            let whole = function.details[inst.index()].whole;
            return self.copy(whole.start, whole.end);
        }
        self.edited(inst, text);
    }

    #[inline(never)]
    fn edited(&mut self, inst: Value, text: Text) {
        let function = self.function;
        if function.ty(inst) != Type::VOID {
            self.value(inst);
            self.text(" = ");
        }
        if text == Text::Stale || function.op(inst) == Op::Phi {
            self.anew(inst)
        } else {
            self.patched(inst)
        }
        for attachment in function.attachments(inst) {
            self.text(", ");
            self.copy(attachment.text.start, attachment.text.end);
        }
    }

    fn patched(&mut self, inst: Value) {
        let (function, node) = (self.function, self.function.node(inst));
        let operands = &function.operand_spans[node.first_operand as usize..][..node.operand_count as usize];
        let mut holes: SmallVec<[(Span, usize); 8]> = operands.iter().copied().zip(0..).collect();
        let successors = if node.op.is_terminator() { function.successors(node.block) } else { &[] };
        if node.op >= Op::Call {
            let labels = &function.label_spans[function.blocks[node.block.index()].first_label as usize..];
            holes.extend(labels.iter().copied().zip(operands.len()..).take(successors.len()));
            holes.sort_unstable_by_key(|(span, _)| span.start);
        }
        let body = function.details[inst.index()].body;
        let mut copied = body.start;
        if node.op == Op::Call && function.call(inst).is_tail && body.of(self.source).starts_with(b"call") {
            self.text("tail ");
        }
        for &(span, index) in &holes {
            self.copy(copied, span.start);
            self.replace(span, |writer| match function.operands(inst).get(index) {
                Some(&operand) => writer.value(operand),
                None => writer.block(successors[index - operands.len()]),
            });
            copied = span.end;
        }
        self.copy(copied, body.end);
    }

    fn write_flags(&mut self, op: Op, mut flags: Flags) {
        if flags == Flags::NONE {
            return;
        }
        if flags.has(Flags::INBOUNDS) {
            flags = flags.without(Flags::NSW);
        }
        for (word, flag) in Flags::WORDS.into_iter().chain([("volatile", Flags::VOLATILE)]) {
            if flags.has(flag) {
                self.text(if op == Op::Gep && flag == Flags::NSW { "nusw" } else { word });
                self.text(" ");
            }
        }
    }

    pub(super) fn typed_list(&mut self, values: &[Value]) {
        for (index, &value) in values.iter().enumerate() {
            self.text(if index > 0 { ", " } else { "" });
            self.typed(value);
        }
    }

    fn anew(&mut self, inst: Value) {
        let (function, node) = (self.function, self.function.node(inst));
        let (op, operands) = (node.op, function.operands(inst));
        let is_read_call = op.is_call() && !function.details[inst.index()].body.is_empty();
        assert!(node.ordering == Ordering::NotAtomic && !is_read_call, "only the source has all of this instruction");
        self.text(op.keyword());
        self.text(if op == Op::Unreachable { "" } else { " " });
        self.write_flags(op, node.flags);
        match op {
            _ if op.is_binary() || op == Op::ICmp || op == Op::FCmp => {
                if !op.is_binary() {
                    self.text(node.predicate.keyword(op));
                    self.text(" ");
                }
                self.typed(operands[0]);
                self.text(", ");
                self.value(operands[1]);
            }
            _ if op.is_cast() => {
                self.typed(operands[0]);
                self.text(" to ");
                self.ty(node.ty);
            }
            Op::Gep | Op::Load | Op::Alloca => {
                self.ty(if op == Op::Load { node.ty } else { function.element_type(inst) });
                self.text(if operands.is_empty() { "" } else { ", " });
                self.typed_list(operands);
            }
            Op::ExtractValue | Op::InsertValue => {
                let (values, indices) = operands.split_at(if op == Op::ExtractValue { 1 } else { 2 });
                self.typed_list(values);
                for &index in indices {
                    self.text(", ");
                    self.value(index);
                }
            }
            Op::Phi => self.phi(inst),
            Op::Br => {
                self.typed_list(operands);
                for (index, &target) in function.successors(node.block).iter().enumerate() {
                    self.text(if index + operands.len() > 0 { ", label " } else { "label " });
                    self.block(target);
                }
            }
            Op::Call => self.intrinsic_call(inst),
            _ => self.typed_list(operands),
        }
        if matches!(op, Op::Load | Op::Store | Op::Alloca) {
            self.text(", align ");
            self.number(1u64 << node.align);
        }
        if let (Op::Alloca, Some(space @ 1..)) = (op, function.types.address_space(node.ty)) {
            self.text(&format!(", addrspace({space})"));
        }
    }

    fn phi(&mut self, phi: Value) {
        let function = self.function;
        self.ty(function.ty(phi));
        for (index, (&value, &block)) in function.operands(phi).iter().zip(function.incoming_blocks(phi)).enumerate() {
            self.text(if index > 0 { ", [ " } else { " [ " });
            self.value(value);
            self.text(", ");
            self.block(block);
            self.text(" ]");
        }
    }

    fn intrinsic_call(&mut self, call: Value) {
        let function = self.function;
        self.text("void ");
        self.value(*function.operands(call).last().expect("a callee"));
        for (index, (&argument, attrs)) in
            function.call_arguments(call).iter().zip(function.argument_attrs(call)).enumerate()
        {
            self.text(if index > 0 { ", " } else { "(" });
            self.ty(function.ty(argument));
            if attrs.align > 0 {
                self.text(" align ");
                self.number(1u64 << attrs.align);
            }
            self.text(" ");
            self.value(argument);
        }
        self.text(")");
    }
}
