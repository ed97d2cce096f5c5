//! Calls, and what their attributes promise.

use super::{Function, Text, Value};
use crate::read::Cursor;
use crate::span::Span;
use crate::{FnAttrs, GlobalId, ValueAttrs};

/// The operand bundles of a call, by how much they add to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Bundles {
    /// It has none.
    None,
    /// `funclet`, `kcfi`, `ptrauth` or `convergencectrl`, which touch no memory.
    Inert,
    /// `deopt`, which reads everything.
    Reading,
    /// Any other, which may do anything.
    Unknown,
}

impl Bundles {
    pub(crate) fn tagged(tag: &[u8]) -> Self {
        match tag {
            b"funclet" | b"kcfi" | b"ptrauth" | b"convergencectrl" => Self::Inert,
            b"deopt" => Self::Reading,
            _ => Self::Unknown,
        }
    }

    pub(crate) fn is_separate_storage(tag: &[u8], operand_count: usize) -> bool {
        tag == b"separate_storage" && operand_count == 2
    }
}

/// What is known of a `call`, an `invoke` or a `callbr`. [`Function::call_site`] gives all that it says.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    /// The function called, if it is named and has the call's signature.
    pub callee: Option<GlobalId>,
    /// The promises of the call and of its callee. They do not account for bundles.
    pub attrs: FnAttrs,
    /// What they promise of the result.
    pub result: ValueAttrs,
    /// The most that any of its operand bundles adds.
    pub bundles: Bundles,
    /// Whether it has bundles and all are `separate_storage`, so that their operands come in pairs.
    pub separates_storage: bool,
    /// Whether it runs inline assembly.
    pub is_assembly: bool,
    /// Whether `callee` is one of LLVM's intrinsics.
    pub is_intrinsic: bool,
    /// Marked `tail` or `musttail`.
    pub is_tail: bool,
    /// Marked `musttail`.
    pub is_must_tail: bool,
    pub(crate) argument_count: u32,
    pub(crate) first_attrs: u32,
    /// Its place among the built call sites. `NONE` while the source has its text.
    pub(crate) site: u32,
}

/// The intrinsics that every module is taken to declare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemoryIntrinsic {
    /// `llvm.memcpy`.
    Copy,
    /// `llvm.memmove`.
    Move,
    /// `llvm.memset`.
    Set,
}

impl Function<'_> {
    /// Whether any call passes the test, or one that is gone did. It looks at no instruction.
    pub fn may_have_call(&self, test: impl Fn(&Call) -> bool) -> bool {
        self.calls.iter().any(test)
    }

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
}
