//! Reads `call`, `invoke` and `callbr`.

use super::attributes::{function_attribute, unknown_attribute, value_attributes};
use super::body::BodyReader;
use super::global::skip_metadata;
use super::instruction::Parsed;
use super::types::{address_space, read_type};
use crate::error::{Error, Result};
use crate::function::NONE;
use crate::module::AttributeGroup;
use crate::{Bundles, Call, FnAttrs, GlobalId, GlobalKind, Op, Type, TypeKind, Value, ValueAttrs};

impl BodyReader<'_> {
    /// False if the call was to a debug intrinsic, and has been kept as a record.
    pub fn call(&mut self, inst: &mut Parsed, first_word: &[u8], start: usize) -> Result<bool> {
        inst.flags = self.flags(inst.op)?;
        let mut result = value_attributes(&mut self.cursor, &mut self.function.types)?;
        let space = address_space(&mut self.cursor)?.unwrap_or(self.function.types.layout().program_space);
        let signature = read_type(&mut self.cursor, &mut self.function.types)?;
        inst.ty = if let TypeKind::Function { result, .. } = *self.function.types.kind(signature) {
            result
        } else {
            signature
        };
        if self.cursor.looks_at(b"@llvm.dbg.") {
            let is_declare = self.cursor.looks_at(b"@llvm.dbg.declare(");
            self.cursor.name()?;
            return self.record(start, is_declare).map(|()| false);
        }
        let is_assembly = self.cursor.peek() == b'a' && self.cursor.peek_word() == b"asm";
        let pointer = if space == 0 { Type::PTR } else { self.function.types.intern(TypeKind::Ptr(space)) };
        self.operand(pointer)?;
        let target = self.operands.pop().expect("the callee was just read");
        let first_attrs = self.function.argument_attrs.len();
        self.list(b'(', b')', Self::argument)?;
        let argument_count = self.operands.len();
        self.check_signature(signature, start)?;
        let mut attrs = self.call_attributes()?;
        let (bundles, separates_storage) = self.bundles()?;
        let callee = self.callee(target.0, signature, inst.ty, argument_count);
        if let Some(callee) = callee.map(|id| self.function.module.global(id)) {
            callee.add_promises(&mut attrs, &mut result, &mut self.function.argument_attrs[first_attrs..]);
        }
        self.operands.push(target);
        if inst.op != Op::Call {
            self.cursor.expect_word("to")?;
            self.label()?;
            if inst.op == Op::Invoke {
                self.cursor.expect_word("unwind").and_then(|()| self.label())?
            } else {
                self.label_list()?
            }
        }
        inst.extra = self.function.calls.len() as u32;
        let is_must_tail = first_word == b"musttail";
        self.function.calls.push(Call {
            callee,
            attrs,
            result,
            bundles,
            separates_storage,
            is_assembly,
            is_intrinsic: callee.is_some_and(|id| self.function.module.global(id).is_intrinsic()),
            is_tail: is_must_tail || first_word == b"tail",
            is_must_tail,
            argument_count: argument_count as u32,
            first_attrs: first_attrs as u32,
            site: NONE,
        });
        Ok(true)
    }

    fn argument(&mut self) -> Result<()> {
        // A `musttail` call forwards its caller's variable arguments.
        if self.cursor.peek() == b'.' {
            return self.cursor.expect_word("...");
        }
        let ty = self.ty()?;
        let start = self.cursor.at;
        let attrs = if ty == Type::METADATA || ty == Type::LABEL {
            if self.cursor.peek() != b'!' {
                return Err(Error::unsupported(start, "a value passed as metadata or as a label"));
            }
            skip_metadata(&mut self.cursor)?;
            self.opaque_operand(ty, self.cursor.span_from(start));
            ValueAttrs::default()
        } else {
            let attrs = value_attributes(&mut self.cursor, &mut self.function.types)?;
            self.operand(ty).map(|_| attrs)?
        };
        self.function.argument_attrs.push(attrs);
        Ok(())
    }

    fn argument_types(&self, count: usize) -> impl Iterator<Item = Type> {
        self.operands.iter().take(count).map(|&(argument, _)| self.function.ty(argument))
    }

    fn check_signature(&self, signature: Type, start: usize) -> Result<()> {
        if let TypeKind::Function { parameters, variadic, .. } = self.function.types.kind(signature) {
            let count = if *variadic { parameters.len() } else { usize::MAX };
            if !self.argument_types(count).eq(parameters.iter().copied()) {
                return Err(Error::new(start, "the arguments do not match the call's function type"));
            }
        }
        Ok(())
    }

    fn callee(&self, target: Value, signature: Type, result: Type, argument_count: usize) -> Option<GlobalId> {
        let id = self.function.as_global(target)?;
        let callee = self.function.module.global(id);
        let (fixed, variadic) = match self.function.types.kind(signature) {
            TypeKind::Function { parameters, variadic, .. } => (parameters.len(), *variadic),
            _ => (argument_count, false),
        };
        let matches = (callee.kind, callee.ty, callee.variadic) == (GlobalKind::Function, result, variadic)
            && self.argument_types(fixed).eq(callee.parameters.iter().map(|parameter| parameter.ty));
        matches.then_some(id)
    }

    fn call_attributes(&mut self) -> Result<FnAttrs> {
        let mut inline = AttributeGroup::default();
        loop {
            let cursor = &mut self.cursor;
            if cursor.peek() == b'#' && cursor.byte(cursor.at + 1).is_ascii_digit() {
                cursor.eat(b'#');
                if let Some(group) = self.function.module.groups.get(&cursor.small()?) {
                    inline.attrs.add(&group.attrs);
                }
                continue;
            }
            if matches!(cursor.peek(), b'%' | b',') {
                return Ok(inline.attrs);
            }
            // Only its place on the line tells an unknown attribute from an unknown instruction.
            let is_same_line = cursor.at == cursor.previous_end + 1 && cursor.byte(cursor.previous_end) == b' ';
            let word = cursor.peek_word();
            let is_next = matches!(word, b"to" | b"tail" | b"musttail" | b"notail") || Op::named(word).is_some();
            if is_next || (word.is_empty() && cursor.peek() != b'"') {
                return Ok(inline.attrs);
            }
            if !function_attribute(cursor, &mut inline)? {
                if !is_same_line || word.is_empty() {
                    return Ok(inline.attrs);
                }
                unknown_attribute(cursor, &mut inline)?;
            }
        }
    }

    /// What the bundles add to the call, and whether they [separate storage](Call::separates_storage).
    fn bundles(&mut self) -> Result<(Bundles, bool)> {
        let mut bundles = Bundles::None;
        let mut all_separate = true;
        if self.cursor.peek() == b'[' {
            self.list(b'[', b']', |reader| {
                let tag = reader.cursor.string()?;
                let first_operand = reader.operands.len();
                let attrs = reader.function.argument_attrs.len();
                reader.list(b'(', b')', Self::argument)?;
                reader.function.argument_attrs.truncate(attrs);
                bundles = bundles.max(Bundles::tagged(tag));
                all_separate &= Bundles::is_separate_storage(tag, reader.operands.len() - first_operand);
                Ok(())
            })?;
        }
        Ok((bundles, all_separate && bundles != Bundles::None))
    }
}
