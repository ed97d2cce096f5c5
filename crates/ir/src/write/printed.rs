//! Printed text with holes for the numbers of new metadata nodes.
//!
//! Functions are printed in parallel, so a new node cannot have its number until all the text is joined. Nodes are then
//! numbered in the order in which the text first names them, which does not depend on the threads.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::read::{Cursor, scan};
use crate::{Metadata, Module};

#[derive(Clone, Debug, Default)]
pub(crate) struct Printed {
    pub bytes: Vec<u8>,
    /// In order.
    pub holes: Vec<Hole>,
}

/// Where `!N` goes.
#[derive(Clone, Debug)]
pub(crate) struct Hole {
    at: usize,
    target: Target,
}

/// A node that text refers to.
#[derive(Clone, Debug)]
pub(crate) enum Target {
    Source(Metadata),
    New(NewNode),
    /// In the text of a new node, the one with this index in the same group.
    Sibling(usize),
}

/// One of a group of new nodes that may refer to each other. Its identity is the group's address.
#[derive(Clone, Debug)]
pub(crate) struct NewNode {
    pub group: Arc<[Printed]>,
    pub index: usize,
}

impl PartialEq for NewNode {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.group, &other.group) && self.index == other.index
    }
}

impl From<Vec<u8>> for Printed {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes, holes: Vec::new() }
    }
}

fn write_reference(out: &mut Vec<u8>, number: u32) {
    out.push(b'!');
    out.extend(itoa::Buffer::new().format(number).as_bytes());
}

impl Printed {
    pub fn refer_to(&mut self, target: Target) {
        match target {
            Target::Source(node) => write_reference(&mut self.bytes, node.0),
            _ => self.holes.push(Hole { at: self.bytes.len(), target }),
        }
    }

    pub fn append(&mut self, other: &Self) {
        let shift = self.bytes.len();
        self.holes.extend(other.holes.iter().map(|hole| Hole { at: hole.at + shift, target: hole.target.clone() }));
        self.bytes.extend(&other.bytes);
    }

    /// The same text with other nodes in place of those of the source's that `replace` picks.
    pub fn with_nodes_replaced(&self, mut replace: impl FnMut(Metadata) -> Option<Target>) -> Self {
        let mut result = Self::default();
        let mut copied = 0;
        let mut copy_up_to = |result: &mut Self, end: usize| {
            let text = &self.bytes[std::mem::replace(&mut copied, end)..end];
            let mut rest = 0;
            for (node, range) in node_references(text) {
                if let Some(target) = replace(node) {
                    result.bytes.extend(&text[rest..range.start]);
                    result.refer_to(target);
                    rest = range.end;
                }
            }
            result.bytes.extend(&text[rest..]);
        };
        for hole in &self.holes {
            copy_up_to(&mut result, hole.at);
            result.refer_to(hole.target.clone());
        }
        copy_up_to(&mut result, self.bytes.len());
        result
    }

    fn filled(&self, mut fill: impl FnMut(&mut Vec<u8>, &Target)) -> Cow<'_, [u8]> {
        if self.holes.is_empty() {
            return Cow::Borrowed(&self.bytes);
        }
        let mut out = Vec::with_capacity(self.bytes.len() + 8 * self.holes.len());
        let mut copied = 0;
        for hole in &self.holes {
            out.extend(&self.bytes[std::mem::replace(&mut copied, hole.at)..hole.at]);
            fill(&mut out, &hole.target);
        }
        out.extend(&self.bytes[copied..]);
        Cow::Owned(out)
    }

    /// The text for people to read.
    pub fn shown(&self) -> Vec<u8> {
        self.filled(|out, _| out.extend(b"!<new>")).into_owned()
    }
}

/// Each `!N` in some text, and where it is.
pub(crate) fn node_references(text: &[u8]) -> impl Iterator<Item = (Metadata, Range<usize>)> {
    scan::sigils(text, b'!').filter_map(|start| {
        // The reader skips what is inside nodes, so a number there may be too large to be one.
        let mut cursor = Cursor { source: text, at: start + 1, previous_end: start };
        let node = Metadata(cursor.small().ok()?);
        Some((node, start..cursor.previous_end))
    })
}

/// Gives new nodes their numbers, and keeps those whose definitions are yet to be written.
pub(super) struct Numbering<'a> {
    module: &'a Module<'a>,
    next: u32,
    /// By the address of a group, the numbers of its nodes.
    numbers: FxHashMap<*const Printed, Vec<u32>>,
    unwritten: VecDeque<Arc<[Printed]>>,
}

impl<'a> Numbering<'a> {
    pub fn new(module: &'a Module<'a>) -> Self {
        // A file cannot have 2^31 nodes, so if there is no room above its numbers there is room among them.
        let next = Some(module.metadata.highest).filter(|&highest| highest < 1 << 31).unwrap_or(0);
        Self { module, next, numbers: FxHashMap::default(), unwritten: VecDeque::new() }
    }

    fn free_number(&mut self) -> u32 {
        while self.module.metadata.start(Metadata(self.next)).is_some() {
            self.next += 1;
        }
        self.next += 1;
        self.next - 1
    }

    fn number(&mut self, group: &Arc<[Printed]>, index: usize) -> u32 {
        if !self.numbers.contains_key(&group.as_ptr()) {
            let numbers = group.iter().map(|_| self.free_number()).collect();
            self.numbers.insert(group.as_ptr(), numbers);
            self.unwritten.push_back(group.clone());
        }
        self.numbers[&group.as_ptr()][index]
    }

    fn fill_in<'t>(&mut self, text: &'t Printed, group: Option<&Arc<[Printed]>>) -> Cow<'t, [u8]> {
        text.filled(|out, target| {
            let number = match target {
                Target::Source(node) => node.0,
                Target::New(node) => self.number(&node.group, node.index),
                Target::Sibling(index) => self.number(group.expect("only a new node has siblings"), *index),
            };
            write_reference(out, number);
        })
    }

    /// The text with its holes filled.
    pub fn fill<'t>(&mut self, text: &'t Printed) -> Cow<'t, [u8]> {
        self.fill_in(text, None)
    }

    /// The definitions of all the nodes that have been named, and of those that they name.
    pub fn definitions(mut self) -> Vec<u8> {
        let mut out = Vec::new();
        while let Some(group) = self.unwritten.pop_front() {
            for (index, node) in group.iter().enumerate() {
                write_reference(&mut out, self.number(&group, index));
                out.extend(b" = ");
                out.extend_from_slice(&self.fill_in(node, Some(&group)));
                out.push(b'\n');
            }
        }
        out
    }
}
