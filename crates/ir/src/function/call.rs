//! Calls, and what their attributes promise.

use super::{Function, Op, Position, Text, Value};
use crate::read::Cursor;
use crate::span::Span;
use crate::{FnAttrs, GlobalId, Type, ValueAttrs};

/// The operand bundles of a call, by how much they add to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Bundles {
    None,
    /// `funclet`, `kcfi`, `ptrauth` or `convergencectrl`, which touch no memory.
    Inert,
    /// `deopt`, which reads everything.
    Reading,
    Unknown,
}

/// A `call`, `invoke` or `callbr`.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    /// The function called, if it is named and has the call's signature.
    pub callee: Option<GlobalId>,
    /// The promises of the call and of its callee. They do not account for bundles.
    pub attrs: FnAttrs,
    pub result: ValueAttrs,
    pub bundles: Bundles,
    pub is_assembly: bool,
    /// Whether `callee` is one of LLVM's intrinsics.
    pub is_intrinsic: bool,
    /// Marked `tail` or `musttail`.
    pub is_tail: bool,
    pub is_must_tail: bool,
    pub(crate) argument_count: u32,
    pub(crate) first_attrs: u32,
}

/// The intrinsics that a pass may add calls to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemoryIntrinsic {
    Copy,
    Move,
    Set,
}

impl Function<'_> {
    /// The details of a call.
    #[inline]
    pub fn call(&self, inst: Value) -> &Call {
        debug_assert!(self.op(inst).is_call());
        &self.calls[self.node(inst).extra as usize]
    }

    /// A call's arguments: its operands without those of bundles, and without the callee.
    #[inline]
    pub fn call_arguments(&self, inst: Value) -> &[Value] {
        &self.operands(inst)[..self.call(inst).argument_count as usize]
    }

    /// What the call and its callee promise about each argument.
    #[inline]
    pub fn argument_attrs(&self, inst: Value) -> &[ValueAttrs] {
        let call = self.call(inst);
        &self.argument_attrs[super::run(call.first_attrs, call.argument_count)]
    }

    fn start_after_tail(&self, inst: Value) -> u32 {
        let mut cursor = Cursor::new(self.module.source, self.details[inst.index()].body.start as usize);
        cursor.eat_word("tail");
        cursor.at as u32
    }

    /// Whether two instructions are spelled alike apart from their operands, metadata and `tail` markers.
    pub fn same_outline(&self, a: Value, b: Value) -> bool {
        let pieces = |inst: Value| {
            let (node, body) = (self.node(inst), self.details[inst.index()].body);
            let mut spans = self.operand_spans[node.first_operand as usize..][..node.operand_count as usize].to_vec();
            spans.sort_unstable_by_key(|span| span.start);
            let mut start = self.start_after_tail(inst);
            spans.into_iter().chain([Span { start: body.end, end: body.end }]).map(move |span| {
                Span { start: std::mem::replace(&mut start, span.end), end: span.start }.of(self.module.source)
            })
        };
        self.node(a).text != Text::Stale && self.node(b).text != Text::Stale && pieces(a).eq(pieces(b))
    }

    /// Marks a call `tail`, which promises that it uses no alloca of the function. False if it is `notail`.
    #[doc(hidden)]
    pub fn mark_tail(&mut self, inst: Value) -> bool {
        let is_unmarked = self.details[inst.index()].body.of(self.module.source).starts_with(b"call");
        if is_unmarked {
            let call = Call { is_tail: true, ..*self.call(inst) };
            self.node_mut(inst).extra = self.calls.len() as u32;
            self.calls.push(call);
            self.touch(inst, Text::Outline);
        }
        is_unmarked
    }

    /// Changes the alignment of one pointer of a `memcpy`, `memmove` or `memset` that has no bundles. The call loses
    /// its other attributes and its `tail` marker.
    pub fn set_intrinsic_align(&mut self, inst: Value, index: usize, align: u8) {
        assert!(self.op(inst) == Op::Call && self.call(inst).bundles == Bundles::None);
        let mut aligns: Vec<u8> = self.argument_attrs(inst).iter().map(|attrs| attrs.align).collect();
        aligns[index] = align;
        let call = Call { is_tail: false, first_attrs: self.argument_attrs.len() as u32, ..*self.call(inst) };
        self.argument_attrs.extend(aligns.into_iter().map(|align| ValueAttrs { align, ..ValueAttrs::default() }));
        self.node_mut(inst).extra = self.calls.len() as u32;
        self.calls.push(call);
        self.details[inst.index()].body = Span::default();
        self.touch(inst, Text::Stale);
    }

    /// Adds a call to `memcpy`, `memmove` or `memset`. The operands are the destination, the source or the byte,
    /// and the length. Pointers must be in address space 0, and the length an `i64` or `i32`.
    pub fn insert_memory_intrinsic(
        &mut self,
        position: Position,
        intrinsic: MemoryIntrinsic,
        [destination, source, length]: [Value; 3],
        aligns: [u8; 2],
    ) -> Value {
        assert!(self.ty(destination) == Type::PTR && matches!(self.ty(length), Type::I32 | Type::I64));
        let id = self.module.memory_intrinsic(intrinsic, self.ty(length));
        let operands = [destination, source, length, self.bool(false), self.global_address(id, Type::PTR)];
        let inst = self.insert(position, Op::Call, Type::VOID, &operands);
        self.node_mut(inst).extra = self.calls.len() as u32;
        self.calls.push(Call {
            callee: Some(id),
            attrs: FnAttrs::default(),
            result: ValueAttrs::default(),
            bundles: Bundles::None,
            is_assembly: false,
            is_intrinsic: true,
            is_tail: false,
            is_must_tail: false,
            argument_count: 4,
            first_attrs: self.argument_attrs.len() as u32,
        });
        let aligns = [aligns[0], if intrinsic == MemoryIntrinsic::Set { 0 } else { aligns[1] }, 0, 0];
        self.argument_attrs.extend(aligns.map(|align| ValueAttrs { align, ..ValueAttrs::default() }));
        inst
    }
}
