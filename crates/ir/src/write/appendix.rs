//! Text that follows the module, and the metadata that it adds. New nodes get their numbers only when all is joined.

use std::borrow::Cow;
use std::io::Write;

use rustc_hash::FxHashMap;

use crate::read::{Cursor, scan};
use crate::{Metadata, MetadataOperand, Module};

#[derive(Clone, Debug, Default)]
pub(super) struct Appendix {
    pub text: Vec<u8>,
    /// Where the number of a new node goes, and which one it is.
    holes: Vec<(usize, u32)>,
    node_count: u32,
}

impl Appendix {
    /// Its text with its nodes numbered after `highest`, which grows.
    pub fn numbered(&self, highest: &mut u32) -> Cow<'_, [u8]> {
        if self.holes.is_empty() {
            return Cow::Borrowed(&self.text);
        }
        let (mut out, mut copied) = (Vec::with_capacity(self.text.len() + 8 * self.holes.len()), 0);
        for &(at, node) in &self.holes {
            out.extend(&self.text[copied..at]);
            out.push(b'!');
            out.extend(itoa::Buffer::new().format(*highest + 1 + node).as_bytes());
            copied = at;
        }
        out.extend(&self.text[copied..]);
        *highest += self.node_count;
        Cow::Owned(out)
    }

    fn new_node(&mut self) -> u32 {
        self.node_count += 1;
        self.node_count - 1
    }

    fn mention(&mut self, node: u32, then: &str) {
        self.holes.push((self.text.len(), node));
        self.text.extend(then.as_bytes());
    }

    /// Ends a header with a subprogram of its own, and adds a body whose locations belong to `original`.
    ///
    /// A subprogram describes one function only, so the body is said to be inlined into the new one.
    pub fn add_inlined_body(&mut self, module: &Module<'_>, original: Metadata, name: &str, body: &[u8]) {
        let (subprogram, site) = (self.new_node(), self.new_node());
        self.text.extend(b" !dbg ");
        self.mention(subprogram, " ");
        let mut copies = Copies::default();
        copies.known.reserve(body.len() / 64);
        self.text.reserve(2 * body.len());
        self.add_with_copies(module, body, &mut copies);
        let field = |name| match module.field(original, name) {
            Some(MetadataOperand::Node(node)) => format!("!{}", node.0),
            _ => "null".to_owned(),
        };
        let (file, ty, unit) = (field("file"), field("type"), field("unit"));
        let line = module.field(original, "line").and_then(|line| line.int()).unwrap_or(0);
        self.text.extend(b"\n");
        self.mention(subprogram, &format!(" = distinct !DISubprogram(name: {name}, scope: {file}, file: {file}, "));
        let flags = "flags: DIFlagArtificial, spFlags: DISPFlagLocalToUnit | DISPFlagDefinition | DISPFlagOptimized";
        drop(writeln!(self.text, "line: {line}, type: {ty}, scopeLine: {line}, {flags}, unit: {unit})"));
        self.mention(site, &format!(" = distinct !DILocation(line: {line}, scope: "));
        self.mention(subprogram, ")\n");
        while let Some((node, copy)) = copies.pending.pop() {
            let start = module.metadata.start(node).expect("it has a kind or elements");
            let mut end = Cursor::new(module.source, start + 1);
            end.word();
            end.skip_group().expect("the module was read");
            let is_distinct = module.source[..start].trim_ascii_end().ends_with(b"distinct");
            self.mention(copy, if is_distinct { " = distinct " } else { " = " });
            let text = &module.source[start..end.previous_end];
            self.add_with_copies(module, text, &mut copies);
            let is_inlined =
                || text.windows(9).any(|word| word == b"inlinedAt") && module.field(node, "inlinedAt").is_some();
            if module.node_kind(node) == b"DILocation" && !is_inlined() {
                self.text.pop();
                self.text.extend(b", inlinedAt: ");
                self.mention(site, ")");
            }
            self.text.extend(b"\n");
        }
    }

    /// Adds text in which each node that belongs to one function is replaced by a copy.
    fn add_with_copies(&mut self, module: &Module<'_>, text: &[u8], copies: &mut Copies) {
        let (mut cursor, mut copied) = (Cursor::new(text, 0), 0);
        while !cursor.is_at_end() {
            let start = cursor.at;
            if cursor.peek() == b'"' {
                cursor.string().expect("the text was read");
            } else if let Some(node) = eat_node(&mut cursor) {
                let copy = *copies.known.entry(node).or_insert_with(|| {
                    let copy = is_local(module, node).then(|| self.new_node())?;
                    copies.pending.push((node, copy));
                    Some(copy)
                });
                if let Some(copy) = copy {
                    self.text.extend(&text[std::mem::replace(&mut copied, cursor.previous_end)..start]);
                    self.mention(copy, "");
                }
            } else {
                cursor.advance_to(scan::next_of(text, start + 1, b"\"!;/"));
            }
        }
        self.text.extend(&text[copied..]);
    }
}

#[derive(Default)]
struct Copies {
    known: FxHashMap<Metadata, Option<u32>>,
    pending: Vec<(Metadata, u32)>,
}

/// Takes a reference to a node. The reader skips what is inside nodes, so a number there may be too large to be one.
fn eat_node(cursor: &mut Cursor<'_>) -> Option<Metadata> {
    let mut ahead = *cursor;
    let is_numbered = ahead.byte(ahead.at + 1).is_ascii_digit() && ahead.eat(b'!');
    let node = is_numbered.then(|| ahead.small().ok())??;
    *cursor = ahead;
    Some(Metadata(node))
}

/// Whether it is a location, the identity of an assignment, or a loop's description that has locations.
fn is_local(module: &Module<'_>, node: Metadata) -> bool {
    let is_location = |node| module.node_kind(node) == b"DILocation";
    match module.node_kind(node) {
        b"" => module.tuple(node).iter().filter_map(MetadataOperand::node).any(is_location),
        kind => matches!(kind, b"DILocation" | b"DIAssignID"),
    }
}
