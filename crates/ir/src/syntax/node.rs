//! Metadata nodes, and their attachment to globals and instructions.

use super::{Constant, read_list, read_string};
use crate::error::{Error, Result};
use crate::read::{self, Cursor};
use crate::write::{NewNode, Printed, Printer, Target};
use crate::{Metadata, MetadataOperand, Module, Types, metadata};

/// A metadata node of the module's, or a new one.
#[derive(Clone, Debug, PartialEq)]
pub struct NodeRef(pub(crate) Referent);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Referent {
    Source(Metadata),
    New(NewNode),
}

impl NodeRef {
    /// Makes a node. It gets its number when a module that refers to it is written, so it needs no adding, and any
    /// number of functions may share it.
    pub fn new(node: &MetadataNode, types: &Types<'_>) -> Self {
        let mut printer = Printer::new(types);
        printer.node(node, Target::Sibling(0));
        Self::of_text(printer.out)
    }

    fn of_text(text: Printed) -> Self {
        Self(Referent::New(NewNode { group: [text].into(), index: 0 }))
    }

    /// The node, if it is one of the module's own.
    pub fn in_source(&self) -> Option<Metadata> {
        match self.0 {
            Referent::Source(node) => Some(node),
            Referent::New(_) => None,
        }
    }
}

impl From<Metadata> for NodeRef {
    fn from(node: Metadata) -> Self {
        Self(Referent::Source(node))
    }
}

/// `!kind !node`.
#[derive(Clone, Debug, PartialEq)]
pub struct Attachment {
    /// Its kind without the `!`, such as `dbg`.
    pub kind: String,
    /// The node.
    pub node: NodeRef,
}

impl Attachment {
    pub(super) fn read(cursor: &mut Cursor<'_>) -> Result<Self> {
        cursor.expect(b'!')?;
        let kind = String::from_utf8_lossy(cursor.identifier()).into_owned();
        let mut start = *cursor;
        read::skip_metadata(cursor)?;
        let in_place = Printed::from(cursor.span_from(start.at).of(cursor.source).to_vec());
        let number = start.expect(b'!').and_then(|()| start.small());
        Ok(Self { kind, node: number.map_or_else(|_| NodeRef::of_text(in_place), |number| Metadata(number).into()) })
    }
}

/// The contents of a metadata node.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MetadataNode {
    /// Whether it differs from every other node, even one with the same contents.
    pub is_distinct: bool,
    /// The name of a specialized node, such as `DILocation`. Empty for a tuple.
    pub kind: String,
    /// Its elements or fields.
    pub fields: Vec<Field>,
}

/// An element of a tuple, or a field of a specialized node.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// Such as `line`. Empty for an element.
    pub name: String,
    /// Its value.
    pub value: FieldValue,
}

/// What a [`Field`] holds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum FieldValue {
    /// Another node.
    Node(NodeRef),
    /// The node that has the field, as loops and alias scopes need.
    Itself,
    /// A string.
    String(Vec<u8>),
    /// A number with no type, such as a line.
    Int(i64),
    /// A constant with a type, such as `i32 1`.
    Constant(Constant),
    /// Anything else, such as `null`, a keyword or a node written in place, as IR spells it.
    Other(Vec<u8>),
}

impl MetadataNode {
    /// A tuple that is not distinct.
    pub fn tuple(elements: impl IntoIterator<Item = FieldValue>) -> Self {
        let fields = elements.into_iter().map(|value| Field { name: String::new(), value }).collect();
        Self { fields, ..Self::default() }
    }

    /// A specialized node that is not distinct.
    pub fn specialized<'a>(kind: &str, fields: impl IntoIterator<Item = (&'a str, FieldValue)>) -> Self {
        let fields = fields.into_iter().map(|(name, value)| Field { name: name.to_owned(), value }).collect();
        Self { is_distinct: false, kind: kind.to_owned(), fields }
    }
}

fn read_field<'m>(cursor: &mut Cursor<'m>, types: &mut Types<'m>, node: Metadata) -> Result<Field> {
    let mut ahead = *cursor;
    let mut name = String::from_utf8_lossy(ahead.word()).into_owned();
    if ahead.eat(b':') {
        *cursor = ahead
    } else {
        name.clear()
    }

    let mut start = *cursor;
    let operand = metadata::operand(cursor)?;
    let text = cursor.span_from(start.at).of(cursor.source);
    let value = match operand {
        MetadataOperand::Node(other) if other == node => FieldValue::Itself,
        MetadataOperand::Node(other) => FieldValue::Node(other.into()),
        // Only an element's string has a `!`, apart from a few fields that may hold any metadata.
        MetadataOperand::String(_) if start.eat(b'!') == name.is_empty() => {
            FieldValue::String(read_string(&mut start)?)
        }
        MetadataOperand::Int(number) if text == number.to_string().as_bytes() => FieldValue::Int(number),
        _ => match Constant::read_typed(&mut start, types, 0) {
            Ok(constant) if start.at == cursor.at => FieldValue::Constant(constant),
            _ => FieldValue::Other(text.to_vec()),
        },
    };
    Ok(Field { name, value })
}

impl<'m> Module<'m> {
    /// Reads a metadata node.
    ///
    /// # Errors
    /// If it has syntax that memopt only skips.
    pub fn node(&'m self, node: Metadata, types: &mut Types<'m>) -> Result<MetadataNode> {
        let span = self.node_span(node).ok_or_else(|| Error::new(0, format!("'!{}' is not defined", node.0)))?;
        let mut cursor = Cursor::new(self.source, span.start as usize);
        let is_distinct = cursor.eat_word("distinct");
        cursor.expect(b'!')?;
        let kind = String::from_utf8_lossy(cursor.word()).into_owned();
        let [open, close] = if kind.is_empty() { *b"{}" } else { *b"()" };
        cursor.expect(open)?;
        let fields = read_list(&mut cursor, close, |cursor| read_field(cursor, types, node));
        Ok(MetadataNode { is_distinct, kind, fields: fields.map_err(Error::into_unsupported)? })
    }
}

impl Printer<'_, '_> {
    pub(crate) fn node_ref(&mut self, node: &NodeRef) {
        match &node.0 {
            Referent::Source(node) => self.target(Target::Source(*node)),
            Referent::New(node) => self.target(Target::New(node.clone())),
        }
    }

    pub(crate) fn attachments(&mut self, attachments: &[Attachment], separator: &str) {
        for attachment in attachments {
            self.display(format_args!("{separator}!{} ", attachment.kind));
            self.node_ref(&attachment.node);
        }
    }

    /// Prints what follows the `=` of a node's definition.
    pub(crate) fn node(&mut self, node: &MetadataNode, itself: Target) {
        self.text(if node.is_distinct { "distinct !" } else { "!" });
        self.text(&node.kind);
        self.text(if node.kind.is_empty() { "{" } else { "(" });
        self.list(&node.fields, |printer, Field { name, value }| {
            if !name.is_empty() {
                printer.display(format_args!("{name}: "));
            }
            match value {
                FieldValue::Node(other) => printer.node_ref(other),
                FieldValue::Itself => printer.target(itself.clone()),
                FieldValue::String(bytes) => {
                    printer.text(if name.is_empty() { "!" } else { "" });
                    printer.string(bytes);
                }
                FieldValue::Int(number) => printer.display(number),
                FieldValue::Constant(constant) => printer.typed_constant(constant),
                FieldValue::Other(text) => printer.bytes(text),
            }
        });
        self.text(if node.kind.is_empty() { "}" } else { ")" });
    }
}
