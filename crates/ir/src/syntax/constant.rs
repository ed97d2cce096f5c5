//! Constants as trees, for initializers and for what headers and metadata name.

use super::{Symbol, read_list, read_string};
use crate::error::Result;
use crate::read::{Cursor, Literal, MAX_NESTING, literal, read_type, skip_constant};
use crate::write::Printer;
use crate::{Op, Type, TypeKind, Types};

/// A constant with its type.
#[derive(Clone, Debug, PartialEq)]
pub struct Constant {
    /// Its type. It is `void` for an alias's target whose type the text leaves out.
    pub ty: Type,
    /// What it is.
    pub value: ConstantValue,
}

/// What a constant is.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ConstantValue {
    /// An integer of at most 128 bits, sign-extended.
    Int(i128),
    /// A `float` or a `double`.
    Float(f64),
    /// `null` or `zeroinitializer`.
    Zero,
    /// `undef`.
    Undef,
    /// `poison`.
    Poison,
    /// The address of a global, which may be a new one.
    Global(Symbol),
    /// An array of `i8`.
    Bytes(Vec<u8>),
    /// The members of a struct, an array or a vector.
    Aggregate(Vec<Constant>),
    /// A `getelementptr`, a cast or arithmetic.
    Expression {
        /// The operation.
        op: Op,
        /// What is between the keyword and the operands, such as `inbounds`.
        modifiers: Vec<u8>,
        /// The type that a `getelementptr` indexes, or that a cast gives.
        named_type: Option<Type>,
        /// Its operands.
        operands: Vec<Constant>,
    },
    /// Anything else, such as `blockaddress` or an `x86_fp80`, as IR spells it.
    Other(Vec<u8>),
}

impl Constant {
    /// An integer of this type.
    pub fn int(ty: Type, number: i128) -> Self {
        Self { ty, value: ConstantValue::Int(number) }
    }

    /// The value of this type whose bits are all zero.
    pub fn zero(ty: Type) -> Self {
        Self { ty, value: ConstantValue::Zero }
    }

    /// The address of a global in address space 0.
    pub fn address(global: Symbol) -> Self {
        Self { ty: Type::PTR, value: ConstantValue::Global(global) }
    }

    /// An array of these bytes.
    pub fn bytes(types: &mut Types<'_>, bytes: Vec<u8>) -> Self {
        let ty = types.intern(TypeKind::Array { element: Type::I8, count: bytes.len() as u64 });
        Self { ty, value: ConstantValue::Bytes(bytes) }
    }

    /// An array whose elements all have the type `element`.
    pub fn array(types: &mut Types<'_>, element: Type, elements: Vec<Self>) -> Self {
        let ty = types.intern(TypeKind::Array { element, count: elements.len() as u64 });
        Self { ty, value: if elements.is_empty() { ConstantValue::Zero } else { ConstantValue::Aggregate(elements) } }
    }

    /// A struct of these fields, with no name.
    pub fn structure(types: &mut Types<'_>, fields: Vec<Self>) -> Self {
        let kind = TypeKind::Struct { name: b"", fields: fields.iter().map(|field| field.ty).collect(), packed: false };
        Self { ty: types.intern(kind), value: ConstantValue::Aggregate(fields) }
    }

    /// This pointer plus a number of bytes.
    pub fn offset(self, bytes: i64) -> Self {
        let ty = self.ty;
        let operands = vec![self, Self::int(Type::I64, bytes.into())];
        let value =
            ConstantValue::Expression { op: Op::Gep, modifiers: Vec::new(), named_type: Some(Type::I8), operands };
        Self { ty, value }
    }

    /// Reads a type and a constant.
    pub(super) fn read_typed<'m>(cursor: &mut Cursor<'m>, types: &mut Types<'m>, depth: usize) -> Result<Self> {
        let ty = read_type(cursor, types)?;
        Self::read(cursor, types, ty, depth)
    }

    pub(super) fn read<'m>(cursor: &mut Cursor<'m>, types: &mut Types<'m>, ty: Type, depth: usize) -> Result<Self> {
        let start = *cursor;
        // Syntax that only some versions of LLVM have, such as `inrange` on an index, is kept as it is.
        if depth < MAX_NESTING
            && let Ok(Some(value)) = read_value(cursor, types, ty, depth)
        {
            return Ok(Self { ty, value });
        }
        *cursor = start;
        let text = skip_constant(cursor, |cursor| cursor.name().map(drop))?;
        Ok(Self { ty, value: ConstantValue::Other(text.of(cursor.source).to_vec()) })
    }
}

fn read_value<'m>(
    cursor: &mut Cursor<'m>,
    types: &mut Types<'m>,
    ty: Type,
    depth: usize,
) -> Result<Option<ConstantValue>> {
    Ok(Some(match literal(cursor, types, ty)? {
        Some(Literal::Bits(bits)) => match types.int_bits(ty) {
            Some(width) => ConstantValue::Int((bits << (128 - width)) as i128 >> (128 - width)),
            None if ty == Type::FLOAT => ConstantValue::Float(f32::from_bits(bits as u32).into()),
            None => ConstantValue::Float(f64::from_bits(bits as u64)),
        },
        Some(Literal::Zero) => ConstantValue::Zero,
        Some(Literal::Undef) => ConstantValue::Undef,
        Some(Literal::Poison) => ConstantValue::Poison,
        None if cursor.peek() == b'@' => ConstantValue::Global(Symbol::read(cursor)?),
        None if cursor.eat_word("c") => ConstantValue::Bytes(read_string(cursor)?),
        None if matches!(cursor.peek(), b'[' | b'{' | b'<') => {
            let [open, close] = brackets(types, ty).map(str::as_bytes);
            open.iter().try_for_each(|&bracket| cursor.expect(bracket))?;
            let members = read_list(cursor, close[0], |cursor| Constant::read_typed(cursor, types, depth + 1))?;
            close[1..].iter().try_for_each(|&bracket| cursor.expect(bracket))?;
            ConstantValue::Aggregate(members)
        }
        None => match Op::named(cursor.word()) {
            Some(op) => read_expression(cursor, types, op, depth)?,
            None => return Ok(None),
        },
    }))
}

fn read_expression<'m>(cursor: &mut Cursor<'m>, types: &mut Types<'m>, op: Op, depth: usize) -> Result<ConstantValue> {
    let start = cursor.at;
    crate::read::skip_modifiers(cursor)?;
    let modifiers = cursor.span_from(start).of(cursor.source).to_vec();
    cursor.expect(b'(')?;
    let mut named_type = None;
    if op == Op::Gep {
        named_type = Some(read_type(cursor, types)?);
        cursor.expect(b',')?;
    }
    let operands = read_list(cursor, b')', |cursor| {
        let operand = Constant::read_typed(cursor, types, depth + 1)?;
        if op.is_cast() {
            cursor.expect_word("to")?;
            named_type = Some(read_type(cursor, types)?);
        }
        Ok(operand)
    })?;
    Ok(ConstantValue::Expression { op, modifiers, named_type, operands })
}

/// What opens and closes the members of a constant of this type.
fn brackets(types: &Types<'_>, ty: Type) -> [&'static str; 2] {
    match types.kind(ty) {
        TypeKind::Struct { packed: true, .. } => ["<{", "}>"],
        TypeKind::Struct { .. } => ["{", "}"],
        TypeKind::Vector { .. } => ["<", ">"],
        _ => ["[", "]"],
    }
}

impl Printer<'_, '_> {
    pub(crate) fn typed_constant(&mut self, constant: &Constant) {
        if constant.ty != Type::VOID {
            self.ty(constant.ty);
            self.text(" ");
        }
        self.constant(constant);
    }

    pub(crate) fn constant(&mut self, Constant { ty, value }: &Constant) {
        match value {
            ConstantValue::Int(number) if *ty == Type::I1 => self.display(number & 1 == 1),
            ConstantValue::Int(number) => self.display(number),
            ConstantValue::Float(number) => {
                // LLVM refuses a `float` that is not exactly one.
                let exact = if *ty == Type::FLOAT { f64::from(*number as f32) } else { *number };
                self.display(format_args!("0x{:016X}", exact.to_bits()));
            }
            ConstantValue::Zero => self.text(if self.types.is_pointer(*ty) { "null" } else { "zeroinitializer" }),
            ConstantValue::Undef => self.text("undef"),
            ConstantValue::Poison => self.text("poison"),
            ConstantValue::Global(symbol) => self.symbol("@", symbol),
            ConstantValue::Bytes(bytes) => self.between("c", |printer| printer.string(bytes), ""),
            ConstantValue::Aggregate(members) => {
                let [open, close] = brackets(self.types, *ty);
                self.between(open, |printer| printer.list(members, Self::typed_constant), close);
            }
            ConstantValue::Expression { op, modifiers, named_type, operands } => {
                self.text(op.keyword());
                self.text(if modifiers.is_empty() { "" } else { " " });
                self.bytes(modifiers);
                self.text(" (");
                if let Some(element) = named_type.filter(|_| *op == Op::Gep) {
                    self.between("", |printer| printer.ty(element), ", ");
                }
                self.list(operands, Self::typed_constant);
                if let Some(result) = named_type.filter(|_| op.is_cast()) {
                    self.between(" to ", |printer| printer.ty(result), "");
                }
                self.text(")");
            }
            ConstantValue::Other(text) => self.bytes(text),
        }
    }
}
