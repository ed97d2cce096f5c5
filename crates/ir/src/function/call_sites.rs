//! Builds and rewrites calls.

use super::{Bundles, Call, Function, MemoryIntrinsic, NONE, Op, Position, Text, Value};
use crate::error::{Error, Result};
use crate::span::Span;
use crate::syntax::{summarize_function, summarize_value};
use crate::{Attribute, CallSite, GlobalId, GlobalKind, TailMarker, Type, TypeKind};

/// The attribute for an alignment, which is a base-two logarithm. One byte needs none.
fn alignment(align: u8) -> Vec<Attribute> {
    (align > 0).then(|| Attribute::number("align", 1 << align)).into_iter().collect()
}

impl Function<'_> {
    /// A `call`, an `invoke` or a `callbr` as it is written.
    ///
    /// # Errors
    /// If its text has syntax that the reader only skips.
    pub fn call_site(&mut self, inst: Value) -> Result<CallSite> {
        if let Some(site) = self.built_call_site(inst) {
            return Ok(site);
        }
        // The site's types must be in the function's table, which cannot be borrowed along with the function.
        let mut types = std::mem::replace(&mut self.types, self.module.new_types());
        let site = CallSite::read(self, inst, &mut types);
        self.types = types;
        site.map_err(Error::into_unsupported)
    }

    /// None while the source has the call's text.
    pub(crate) fn built_call_site(&self, inst: Value) -> Option<CallSite> {
        let mut site = self.built.call_sites.get(self.call(inst).site as usize)?.clone();
        site.operands_mut().zip(self.operands(inst)).for_each(|(value, &operand)| *value = operand);
        Some(site)
    }

    /// Rewrites a call in place. It keeps its name, its uses, its metadata and its labels.
    ///
    /// # Panics
    /// If the type of the result would change, which takes a new call, or if an attribute's argument is malformed.
    pub fn set_call_site(&mut self, inst: Value, mut site: CallSite) {
        assert!(self.op(inst).is_call() && site.result == self.ty(inst), "the call's result cannot change its type");
        let call = self.summarize(&site).unwrap_or_else(|error| panic!("a call has a malformed attribute: {error}"));
        self.truncate_operands(inst, 0);
        self.append_operands(inst, site.operands_mut().map(|value| (*value, Span::default())));
        self.node_mut(inst).extra = self.calls.len() as u32;
        self.calls.push(Call { site: self.built.call_sites.len() as u32, ..call });
        self.built.call_sites.push(site);
        self.touch(inst, Text::Stale);
    }

    /// Adds a `call`. In a function with debug information, a call to another such function needs a `!dbg`.
    pub fn insert_call(&mut self, position: Position, site: CallSite) -> Value {
        let inst = self.insert(position, Op::Call, site.result, &[]);
        self.set_call_site(inst, site);
        inst
    }

    /// Adds an `invoke`. Its block's [successors](Self::set_successors) are its normal and its unwind label.
    pub fn insert_invoke(&mut self, position: Position, site: CallSite) -> Value {
        let inst = self.insert(position, Op::Invoke, site.result, &[]);
        self.set_call_site(inst, site);
        inst
    }

    /// What the reader would make of the call. The attributes of its arguments are pushed.
    fn summarize(&mut self, site: &CallSite) -> Result<Call> {
        let (module, callee) = (self.module, self.matching_callee(site));
        let mut attrs = summarize_function(&site.attributes, &self.types)?;
        let mut result = summarize_value(&site.result_attributes, module, &self.types)?;
        let first_attrs = self.argument_attrs.len();
        for argument in &site.arguments {
            self.argument_attrs.push(summarize_value(&argument.attributes, module, &self.types)?);
        }
        if let Some(callee) = callee.map(|id| module.global(id)) {
            callee.add_promises(&mut attrs, &mut result, &mut self.argument_attrs[first_attrs..]);
        }
        Ok(Call {
            callee,
            attrs,
            result,
            bundles: site.bundles.iter().map(|bundle| Bundles::tagged(&bundle.tag)).max().unwrap_or(Bundles::None),
            separates_storage: !site.bundles.is_empty()
                && site.bundles.iter().all(|bundle| Bundles::is_separate_storage(&bundle.tag, bundle.operands.len())),
            is_assembly: self.op(site.callee) == Op::Opaque && self.opaque_text(site.callee).starts_with(b"asm"),
            is_intrinsic: callee.is_some_and(|id| module.global(id).is_intrinsic()),
            is_tail: matches!(site.tail, Some(TailMarker::Tail | TailMarker::MustTail)),
            is_must_tail: site.tail == Some(TailMarker::MustTail),
            argument_count: site.arguments.len() as u32,
            first_attrs: first_attrs as u32,
            site: NONE,
        })
    }

    /// The module's function that is called, if it has the call's signature.
    fn matching_callee(&self, site: &CallSite) -> Option<GlobalId> {
        let id = self.as_global(site.callee)?;
        let callee = self.module.global(id);
        let fixed = &site.arguments[..site.fixed_arguments.unwrap_or(site.arguments.len())];
        let matches = callee.kind == GlobalKind::Function
            && callee.ty == site.result
            && callee.variadic == site.fixed_arguments.is_some()
            && fixed
                .iter()
                .map(|argument| self.ty(argument.value))
                .eq(callee.parameters.iter().map(|parameter| parameter.ty));
        matches.then_some(id)
    }

    /// Changes the alignment of one pointer of a `memcpy`, `memmove` or `memset` that has no bundles. The call loses
    /// its other attributes and its `tail` marker.
    pub fn set_intrinsic_align(&mut self, inst: Value, index: usize, align: u8) {
        assert!(self.op(inst) == Op::Call && self.call(inst).bundles == Bundles::None);
        let callee = *self.operands(inst).last().expect("a call has a callee");
        let mut site = CallSite::new(callee, Type::VOID, self.call_arguments(inst));
        for (argument, attrs) in site.arguments.iter_mut().zip(self.argument_attrs(inst)) {
            argument.attributes = alignment(attrs.align);
        }
        site.arguments[index].attributes = alignment(align);
        self.set_call_site(inst, site);
    }

    /// Adds a call to `memcpy`, `memmove` or `memset`. The operands are the destination, the source or the byte,
    /// and the length. Pointers must be in address space 0, and the length an `i64` or `i32`.
    pub fn insert_memory_intrinsic(
        &mut self,
        position: Position,
        intrinsic: MemoryIntrinsic,
        [destination, source, length]: [Value; 3],
        [destination_align, source_align]: [u8; 2],
    ) -> Value {
        assert!(self.ty(destination) == Type::PTR && matches!(self.ty(length), Type::I32 | Type::I64));
        let is_volatile = self.bool(false);
        let code_pointer = self.types.intern(TypeKind::Ptr(self.types.layout().program_space));
        let callee = self.global_address(self.module.memory_intrinsic(intrinsic, self.ty(length)), code_pointer);
        let mut site = CallSite::new(callee, Type::VOID, &[destination, source, length, is_volatile]);
        site.arguments[0].attributes = alignment(destination_align);
        if intrinsic != MemoryIntrinsic::Set {
            site.arguments[1].attributes = alignment(source_align);
        }
        self.insert_call(position, site)
    }
}
