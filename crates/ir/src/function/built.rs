//! What passes have built for a function, and the source has no text for.

use rustc_hash::FxHashMap;

use super::{Function, Op, Value};
use crate::error::Result;
use crate::write::{NewNode, Printer};
use crate::{Atomic, Attachment, CallSite, Constant, ConstantValue, Edits, Header, Metadata, Type, TypeKind};

#[derive(Clone, Debug, Default)]
pub(crate) struct Built {
    /// Set if the function is new or its header was changed.
    pub header: Option<Box<Header>>,
    /// Whether it is an addition to the module, and does not replace the function that it was made from.
    pub is_new: bool,
    /// Their values are stale: an instruction's operands are what counts.
    pub call_sites: Vec<CallSite>,
    pub atomics: Vec<Atomic>,
    pub attachments: Vec<Attachment>,
    /// The text of each opaque constant.
    pub constant_texts: Vec<Vec<u8>>,
    pub constants: FxHashMap<(Type, Vec<u8>), Value>,
    /// In a clone, its own copies of the nodes that can describe only one function.
    pub node_copies: FxHashMap<Metadata, NewNode>,
    pub module_edits: Edits,
}

impl Function<'_> {
    /// Edits to the rest of the module that stand or fall with this function's. [`write`](Self::write) returns them all.
    pub fn module_edits(&mut self) -> &mut Edits {
        &mut self.built.module_edits
    }

    /// The address of an external function, such as `malloc` or an intrinsic. It is declared if the module lacks it.
    ///
    /// # Errors
    /// If a local global of the module's has its name.
    pub fn declare(&mut self, header: &Header) -> Result<Value> {
        self.built.module_edits.declare(self.module, header, &self.types)?;
        Ok(self.function_address(header))
    }

    /// The address of a function that the module has, or that some set of edits adds.
    pub fn function_address(&mut self, header: &Header) -> Value {
        let space = header.properties.address_space.unwrap_or(self.types.layout().program_space);
        let ty = self.types.intern(TypeKind::Ptr(space));
        self.constant(&Constant { ty, value: ConstantValue::Global(header.properties.name.clone()) })
    }

    /// Any constant as an operand. One that has parts, or that names a new global, is [opaque](Op::Opaque) until the
    /// module is read again, so analyses assume nothing of it.
    pub fn constant(&mut self, constant: &Constant) -> Value {
        let ty = constant.ty;
        let modelled = match &constant.value {
            ConstantValue::Int(number) => self.with_bits(ty, *number as u128),
            ConstantValue::Float(number) if ty == Type::FLOAT => self.with_bits(ty, (*number as f32).to_bits().into()),
            ConstantValue::Float(number) => self.with_bits(ty, number.to_bits().into()),
            ConstantValue::Zero => Some(self.zero(ty)),
            ConstantValue::Undef => Some(self.undef(ty)),
            ConstantValue::Poison => Some(self.poison(ty)),
            ConstantValue::Global(symbol) => self.module.resolve(symbol).map(|id| self.global_address(id, ty)),
            _ => None,
        };
        modelled
            .unwrap_or_else(|| self.built_constant(ty, Printer::run(&self.types, |out| out.constant(constant)).bytes))
    }

    /// Inline assembly, to be a call's callee.
    pub fn inline_assembly(&mut self, template: &[u8], constraints: &[u8], has_side_effects: bool) -> Value {
        let text = Printer::run(&self.types, |out| {
            out.text(if has_side_effects { "asm sideeffect " } else { "asm " });
            out.string(template);
            out.text(", ");
            out.string(constraints);
        });
        self.built_constant(Type::PTR, text.bytes)
    }

    fn built_constant(&mut self, ty: Type, text: Vec<u8>) -> Value {
        let key = (ty, text);
        if let Some(&known) = self.built.constants.get(&key) {
            return known;
        }
        let value = self.push_node(Op::Opaque, ty);
        self.node_mut(value).extra = self.built.constant_texts.len() as u32;
        self.built.constant_texts.push(key.1.clone());
        self.built.constants.insert(key, value);
        value
    }

    /// The text of an opaque constant.
    pub(crate) fn opaque_text(&self, value: Value) -> &[u8] {
        match self.details[value.index()].body {
            span if span.is_empty() => &self.built.constant_texts[self.node(value).extra as usize],
            span => span.of(self.module.source),
        }
    }
}
