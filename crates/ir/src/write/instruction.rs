//! Writes one instruction: as it was, patched, or anew.

use std::borrow::Cow;

use memopt_cfg::Graph;
use smallvec::SmallVec;

use super::Printer;
use super::names::Writer;
use crate::function::Text;
use crate::span::Span;
use crate::{CallSite, Flags, Op, Type, Value};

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
            if let Some(built) = function.as_built(attachment) {
                self.print(|printer| printer.attachments(std::slice::from_ref(built), ", "));
            } else {
                self.text(", ");
                self.copy(attachment.text.start, attachment.text.end);
            }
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

    fn typed_list(&mut self, values: &[Value]) {
        for (index, &value) in values.iter().enumerate() {
            self.text(if index > 0 { ", " } else { "" });
            self.typed(value);
        }
    }

    fn anew(&mut self, inst: Value) {
        let (function, node) = (self.function, self.function.node(inst));
        let (op, operands) = (node.op, function.operands(inst));
        if op.is_call() {
            return self.call(inst);
        }
        let atomic = function.atomic(inst).expect("the reader took this instruction");
        self.text(op.keyword());
        if let Some(atomic) = &atomic {
            self.print(|printer| printer.atomic_prefix(atomic, op, node.flags.has(Flags::VOLATILE)));
        }
        self.text(if matches!(op, Op::Unreachable | Op::Fence) { "" } else { " " });
        if atomic.is_none() {
            self.write_flags(op, node.flags);
        }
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
            Op::LandingPad => {
                self.ty(node.ty);
                self.text(" cleanup");
            }
            Op::Ret if operands.is_empty() => self.text("void"),
            _ => self.typed_list(operands),
        }
        if let Some(atomic) = &atomic {
            self.print(|printer| printer.atomic_suffix(atomic));
        }
        if matches!(op, Op::Load | Op::Store | Op::Alloca | Op::CmpXchg | Op::AtomicRmw) {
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

    fn call(&mut self, inst: Value) {
        let (function, op) = (self.function, self.function.op(inst));
        // A call that was never rebuilt is read now, which may take types that the function has not needed.
        let mut types = Cow::Borrowed(&function.types);
        let site = function
            .built_call_site(inst)
            .unwrap_or_else(|| CallSite::read(function, inst, types.to_mut()).expect("the reader took this call"));
        if let Some(marker) = site.tail {
            self.text(marker.keyword());
            self.text(" ");
        }
        self.text(op.keyword());
        for (word, _) in Flags::WORDS.into_iter().filter(|&(_, flag)| function.flags(inst).has(flag)) {
            self.text(" ");
            self.text(word);
        }
        let mut printer = Printer { types: &types, out: std::mem::take(&mut self.out) };
        printer.call_site(function, op, &site, |printer, value| {
            std::mem::swap(&mut self.out, &mut printer.out);
            self.value(value);
            std::mem::swap(&mut self.out, &mut printer.out);
        });
        self.out = printer.out;
        if op != Op::Call {
            self.call_labels(inst);
        }
    }

    fn call_labels(&mut self, inst: Value) {
        let function = self.function;
        let (&normal, others) = function.successors(function.block_of(inst)).split_first().expect("a normal label");
        let [open, close] = if function.op(inst) == Op::Invoke { [" unwind ", ""] } else { [" [", "]"] };
        self.text(" to label ");
        self.block(normal);
        self.text(open);
        for (index, &other) in others.iter().enumerate() {
            self.text(if index > 0 { ", label " } else { "label " });
            self.block(other);
        }
        self.text(close);
    }
}
