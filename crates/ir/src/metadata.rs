//! Metadata nodes. They are located while the module is read, and parsed only when someone asks.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::Module;
use crate::error::Result;
use crate::read::{Cursor, scan};
use crate::span::{Span, unescape};

/// A numbered metadata node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Metadata(pub(crate) u32);

/// The kinds of attachment that mean something to memopt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MetadataKind {
    /// `!dbg`.
    Dbg,
    /// `!DIAssignID`.
    AssignId,
    /// `!tbaa`.
    Tbaa,
    /// `!tbaa.struct`.
    TbaaStruct,
    /// `!alias.scope`.
    AliasScope,
    /// `!noalias`.
    Noalias,
    /// `!range`.
    Range,
    /// `!nonnull`.
    Nonnull,
    /// `!align`.
    Align,
    /// `!noundef`.
    Noundef,
    /// `!dereferenceable`.
    Dereferenceable,
    /// `!invariant.load`.
    InvariantLoad,
    /// `!nontemporal`.
    Nontemporal,
    /// `!llvm.access.group`.
    AccessGroup,
    /// `!fpmath`.
    Fpmath,
    /// `!prof`.
    Prof,
    /// `!llvm.loop`.
    Loop,
    /// `!memopt.misses`: how often a profile saw an access miss the cache, and how often it ran.
    Misses,
    /// Any other kind.
    Other,
}

impl MetadataKind {
    pub(crate) fn named(name: &[u8]) -> Self {
        match name {
            b"dbg" => Self::Dbg,
            b"DIAssignID" => Self::AssignId,
            b"tbaa" => Self::Tbaa,
            b"tbaa.struct" => Self::TbaaStruct,
            b"alias.scope" => Self::AliasScope,
            b"noalias" => Self::Noalias,
            b"range" => Self::Range,
            b"nonnull" => Self::Nonnull,
            b"align" => Self::Align,
            b"noundef" => Self::Noundef,
            b"dereferenceable" => Self::Dereferenceable,
            b"invariant.load" => Self::InvariantLoad,
            b"nontemporal" => Self::Nontemporal,
            b"llvm.access.group" => Self::AccessGroup,
            b"fpmath" => Self::Fpmath,
            b"prof" => Self::Prof,
            b"llvm.loop" => Self::Loop,
            b"memopt.misses" => Self::Misses,
            _ => Self::Other,
        }
    }
}

/// An element of a tuple, or the value of a field.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MetadataOperand<'s> {
    /// A numbered node.
    Node(Metadata),
    /// An integer, with a type or without.
    Int(i64),
    /// A string, with its escapes undone.
    String(Cow<'s, [u8]>),
    /// Anything else, such as `null`, a keyword or a node written in place.
    Other(&'s [u8]),
}

impl MetadataOperand<'_> {
    /// The node, if it is one.
    pub fn node(&self) -> Option<Metadata> {
        if let Self::Node(node) = self { Some(*node) } else { None }
    }

    /// The integer, if it is one.
    pub fn int(&self) -> Option<i64> {
        if let Self::Int(number) = self { Some(*number) } else { None }
    }
}

/// Where each node's text starts.
#[derive(Debug, Default)]
pub(crate) struct MetadataIndex<'s> {
    dense: Vec<u32>,
    sparse: FxHashMap<u32, u32>,
    pub highest: u32,
    pub named: FxHashMap<&'s [u8], u32>,
}

impl MetadataIndex<'_> {
    pub fn is_empty(&self) -> bool {
        self.dense.is_empty() && self.sparse.is_empty() && self.named.is_empty()
    }

    /// False if the node was defined already.
    pub fn define(&mut self, node: Metadata, start: usize) -> bool {
        let (index, is_new) = (node.0 as usize, self.start(node).is_none());
        self.highest = self.highest.max(node.0);
        // A file has fewer nodes than bytes, so a larger number is not worth an array.
        if index <= start {
            if index >= self.dense.len() {
                self.dense.resize(index + 1024, 0);
            }
            self.dense[index] = start as u32;
        } else {
            self.sparse.insert(node.0, start as u32);
        }
        is_new
    }

    #[inline]
    pub fn start(&self, node: Metadata) -> Option<usize> {
        let dense = self.dense.get(node.0 as usize).filter(|&&start| start != 0);
        dense.or_else(|| self.sparse.get(&node.0)).map(|&start| start as usize)
    }
}

impl<'s> Module<'s> {
    /// The elements of a tuple, `!{...}`. Empty for any other node.
    pub fn tuple(&self, node: Metadata) -> Vec<MetadataOperand<'s>> {
        self.metadata.start(node).and_then(|start| self.tuple_at(start)).unwrap_or_default()
    }

    /// The first element of a tuple, without reading the rest.
    pub fn first_element(&self, node: Metadata) -> Option<MetadataOperand<'s>> {
        let start = self.metadata.start(node)?;
        let mut cursor = Cursor { source: self.source, at: start, previous_end: start };
        if cursor.eat_up_to_last(b"!{!") {
            return operand(&mut cursor).ok();
        }
        cursor.advance_to(start + 1);
        (cursor.eat(b'{') && cursor.peek() != b'}').then(|| operand(&mut cursor).ok())?
    }

    /// The elements of named metadata such as `llvm.module.flags`.
    pub fn named_metadata(&self, name: &str) -> Vec<MetadataOperand<'s>> {
        self.metadata.named.get(name.as_bytes()).and_then(|&start| self.tuple_at(start as usize)).unwrap_or_default()
    }

    /// The name of a specialized node, such as `DILocation`. Empty for a tuple.
    pub fn node_kind(&self, node: Metadata) -> &'s [u8] {
        self.metadata.start(node).map_or(b"", |start| Cursor::new(self.source, start + 1).peek_word())
    }

    /// A field of a specialized node, such as the `line` of a `DILocation`.
    pub fn field(&self, node: Metadata, name: &str) -> Option<MetadataOperand<'s>> {
        let mut cursor = Cursor::new(self.source, self.metadata.start(node)? + 1);
        cursor.word();
        cursor.expect(b'(').ok()?;
        loop {
            let label = cursor.word();
            cursor.expect(b':').ok()?;
            let value = operand(&mut cursor).ok()?;
            if label == name.as_bytes() {
                return Some(value);
            }
            cursor.expect(b',').ok()?;
        }
    }

    /// The `DISubprogram` of a function, or the `DIGlobalVariableExpression` of a variable.
    pub fn debug_node(&self, id: crate::GlobalId) -> Option<Metadata> {
        let (before, after) = self.source.split_at(self.offset(id));
        let start = memchr::memrchr(b'\n', before).map_or(0, |end| end + 1);
        let line = &self.source[start..before.len() + memchr::memchr(b'\n', after).unwrap_or(after.len())];
        let at = memchr::memmem::rfind(line, b"!dbg !")? + "!dbg !".len();
        Cursor::new(line, at).small().ok().map(Metadata)
    }

    /// Where in the source the node is defined.
    pub fn node_offset(&self, node: Metadata) -> usize {
        self.metadata.start(node).unwrap_or(0)
    }

    /// All that follows the `=` of a node's definition.
    pub(crate) fn node_span(&self, node: Metadata) -> Option<Span> {
        let start = self.metadata.start(node)?;
        let before_distinct = self.source[..start].trim_ascii_end().strip_suffix(b"distinct");
        Some(Span::new(before_distinct.map_or(start, <[u8]>::len), self.node_end(start)))
    }

    /// The whole definition of named metadata.
    pub(crate) fn named_metadata_span(&self, name: &str) -> Option<Span> {
        let named: &FxHashMap<&[u8], u32> = &self.metadata.named;
        let (spelling, &start) = named.get_key_value(name.as_bytes())?;
        let name_start = self.source.element_offset(spelling.first()?)?;
        Some(Span::new(name_start - "!".len(), self.node_end(start as usize)))
    }

    fn node_end(&self, start: usize) -> usize {
        let mut cursor = Cursor::new(self.source, start + 1);
        cursor.word();
        cursor.skip_group().expect("the reader skipped this node");
        cursor.previous_end
    }

    fn tuple_at(&self, start: usize) -> Option<Vec<MetadataOperand<'s>>> {
        let mut cursor = Cursor::new(self.source, start + 1);
        cursor.expect(b'{').ok()?;
        let mut operands = Vec::with_capacity(4);
        let mut more = !cursor.eat(b'}');
        while more {
            operands.push(operand(&mut cursor).ok()?);
            more = cursor.continues_until(b'}').ok()?;
        }
        Some(operands)
    }
}

#[inline(always)]
pub(crate) fn operand<'s>(cursor: &mut Cursor<'s>) -> Result<MetadataOperand<'s>> {
    plain_operand(cursor).map_or_else(|| any_operand(cursor), Ok)
}

/// Takes `!N`, a small integer with its type, or a string with no escapes, if the next byte ends the operand.
#[inline(always)]
fn plain_operand<'s>(cursor: &mut Cursor<'s>) -> Option<MetadataOperand<'s>> {
    let (source, at) = (cursor.source, cursor.at);
    let number = |at| scan::short_number(source, at).map(|(number, length)| (number, at + length));
    let (operand, end) = match source.get(at..)? {
        [b'!', b'"', ..] => {
            let close = Some(scan::next_of(source, at + 2, b"\"\\")).filter(|&close| cursor.byte(close) == b'"')?;
            (MetadataOperand::String(source[at + 2..close].into()), close + 1)
        }
        [b'!', ..] => number(at + 1).map(|(number, end)| (MetadataOperand::Node(Metadata(number)), end))?,
        [b'i', b'3', b'2', b' ', ..] | [b'i', b'6', b'4', b' ', ..] => {
            number(at + 4).map(|(number, end)| (MetadataOperand::Int(number.into()), end))?
        }
        _ => return None,
    };
    matches!(cursor.byte(end), b',' | b'}' | b')').then(|| (cursor.at, cursor.previous_end) = (end, end))?;
    Some(operand)
}

#[inline(never)]
fn any_operand<'s>(cursor: &mut Cursor<'s>) -> Result<MetadataOperand<'s>> {
    let (start, mut ahead) = (cursor.at, *cursor);
    let is_metadata = ahead.eat(b'!');
    if ahead.peek() == b'i' && ahead.byte(ahead.at + 1).is_ascii_digit() {
        ahead.word();
    }
    let simple = match ahead.peek() {
        b'"' => Some(MetadataOperand::String(unescape(ahead.string()?))),
        b'0'..=b'9' if is_metadata => Some(MetadataOperand::Node(Metadata(ahead.small()?))),
        b'0'..=b'9' | b'-' => ahead.signed().ok().map(MetadataOperand::Int),
        _ => None,
    };
    if let (Some(simple), b',' | b'}' | b')') = (simple, ahead.peek()) {
        *cursor = ahead;
        return Ok(simple);
    }
    loop {
        match cursor.peek() {
            b',' | b'}' | b')' | 0 => return Ok(MetadataOperand::Other(cursor.span_from(start).of(cursor.source))),
            b'(' | b'[' | b'{' | b'<' => cursor.skip_group()?,
            b'"' => drop(cursor.string()?),
            _ => cursor.advance_to(cursor.at + 1),
        }
    }
}
