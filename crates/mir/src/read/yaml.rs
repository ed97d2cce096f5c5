//! YAML as a tree whose nodes are slices of the file, so that they can be patched in place.

use saphyr_parser::{Event, Parser, ScalarStyle, Span};

use crate::error::Fault;

/// Far beyond the five levels that llc writes.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Scalar { is_quoted: bool },
    Sequence,
    Mapping,
}

pub struct Node<'a> {
    /// A scalar with its quotes, or a collection from its first character to its last.
    pub text: &'a str,
    shape: Shape,
    /// The items of a sequence, or the keys and values of a mapping in turn.
    children: Vec<Node<'a>>,
    /// The value of a scalar whose escapes make that differ from its text.
    unescaped: Option<String>,
}

impl<'a> Node<'a> {
    /// Parses one document. Returns `None` if it is empty.
    pub fn parse(text: &'a str) -> Result<Option<Self>, Fault<'a>> {
        // The parser counts characters and takes NUL for the end. In this copy each byte is one harmless character.
        let mut masked: Vec<_> = text.bytes().map(|byte| if matches!(byte, 1..128) { byte } else { b'?' }).collect();
        bracket_argument_lists(&mut masked);
        let masked = String::from_utf8_lossy(&masked);
        let slice = |start: usize, end: usize| {
            let start = text.floor_char_boundary(start);
            &text[start..text.floor_char_boundary(end).max(start)]
        };
        let mut open: Vec<(usize, Shape, Vec<Self>)> = Vec::new();
        for event in Parser::new_from_str(&masked) {
            let (event, Span { start, end }) = event.map_err(|error| {
                Fault::new(slice(error.marker().index(), 0), format!("invalid YAML: {}", error.info()))
            })?;
            let here = slice(start.index(), end.index());
            let node = match event {
                Event::SequenceStart(..) | Event::MappingStart(..) if open.len() == MAX_DEPTH => {
                    return Err(Fault::new(here, format!("YAML is nested more than {MAX_DEPTH} levels deep")));
                }
                Event::Alias(_) | Event::Scalar(_, _, 1.., _) | Event::Scalar(.., Some(_)) => {
                    return Err(Fault::new(here, "MIR does not allow YAML aliases, anchors or tags"));
                }
                Event::SequenceStart(..) | Event::MappingStart(..) => {
                    let shape = if matches!(event, Event::MappingStart(..)) { Shape::Mapping } else { Shape::Sequence };
                    open.push((start.index(), shape, Vec::new()));
                    continue;
                }
                Event::SequenceEnd | Event::MappingEnd => {
                    let Some((first, shape, children)) = open.pop() else { continue };
                    let text = slice(first, end.index()).trim_ascii_end();
                    Self { text, shape, children, unescaped: None }
                }
                Event::Scalar(value, style, ..) => {
                    let here = up_to_closing_quote(here, style);
                    let escaped = style != ScalarStyle::Plain && (here.contains('\\') || value.contains('\''));
                    let unescaped = (escaped && here.is_ascii()).then(|| value.into_owned());
                    let is_quoted = matches!(style, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted);
                    Self { text: here, shape: Shape::Scalar { is_quoted }, children: Vec::new(), unescaped }
                }
                _ => continue,
            };
            match open.last_mut() {
                Some((_, _, children)) => children.push(node),
                None => return Ok(Some(node)),
            }
        }
        Ok(None)
    }

    /// A scalar's text without its quotes.
    pub fn unquoted(&self) -> &'a str {
        let inside = |quote| self.text.strip_prefix(quote)?.strip_suffix(quote);
        inside('\'').or_else(|| inside('"')).unwrap_or(self.text)
    }

    /// The bytes that a scalar stands for.
    pub fn value(&self) -> Vec<u8> {
        self.unescaped.clone().map_or_else(|| crate::text::encode(self.unquoted().to_owned()), String::into_bytes)
    }

    pub fn items(&self) -> &[Self] {
        if self.shape == Shape::Sequence { &self.children } else { &[] }
    }

    fn pairs(&self) -> impl Iterator<Item = (&Self, &Self)> {
        let children = if self.shape == Shape::Mapping { self.children.as_slice() } else { &[] };
        children.chunks_exact(2).map(|pair| (&pair[0], &pair[1]))
    }

    pub fn entries(&self) -> impl Iterator<Item = (&'a str, &Self)> {
        self.pairs().map(|(key, value)| (key.unquoted(), value))
    }

    /// The first key that does not start a line of `document`.
    pub fn indented_key(&self, document: &str) -> Option<&'a str> {
        let starts_line = |key: &&str| crate::text::before(document, key).bytes().last().is_none_or(|end| end == b'\n');
        self.pairs().map(|(key, _)| key.text).find(|key| !starts_line(key))
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries().find_map(|(name, value)| (name == key).then_some(value))
    }

    /// Calls `visit` on every scalar at or below this node.
    pub fn for_each_scalar(&self, visit: &mut impl FnMut(&Self)) {
        if matches!(self.shape, Shape::Scalar { .. }) {
            visit(self);
        }
        self.children.iter().for_each(|child| child.for_each_scalar(visit));
    }

    /// The node in flow style, on one line.
    pub fn to_flow(&self) -> String {
        match self.shape {
            Shape::Scalar { is_quoted } if is_quoted || is_plain_in_flow(self.text) => on_one_line(self.text),
            Shape::Scalar { .. } => quote(self.text),
            Shape::Sequence => {
                format!("[ {} ]", self.children.iter().map(Self::to_flow).collect::<Vec<_>>().join(", "))
            }
            Shape::Mapping => format!("{{ {} }}", self.flow_entries(&[]).join(", ")),
        }
    }

    /// The entries of a mapping in flow style, leaving out some keys.
    pub fn flow_entries(&self, except: &[&str]) -> Vec<String> {
        let kept = self.pairs().filter(|(key, _)| !except.contains(&key.unquoted()));
        kept.map(|(key, value)| format!("{}: {}", key.to_flow(), value.to_flow())).collect()
    }
}

/// Checks that a mapping that was put together in flow style can be read. `place` is what it was made from.
pub fn check_flow<'a>(mapping: &str, place: &'a str) -> Result<(), Fault<'a>> {
    Node::parse(&format!("- {mapping}"))
        .map(drop)
        .map_err(|_| Fault::new(place, "this entry cannot be written on one line"))
}

/// A scalar that stands for this text.
pub fn quote(text: &str) -> String {
    format!("'{}'", on_one_line(text).replace('\'', "''"))
}

fn on_one_line(text: &str) -> String {
    text.split(['\n', '\r']).map(str::trim_ascii).collect::<Vec<_>>().join(" ")
}

/// Whether a scalar needs no quotes inside brackets, where more characters have a meaning than outside.
fn is_plain_in_flow(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.$".contains(&byte))
}

/// llc writes a call's `fwdArgRegs` as a block sequence inside a flow mapping, which YAML does not allow. This makes
/// them flow sequences without moving a byte.
fn bracket_argument_lists(text: &mut [u8]) {
    let mut separator = None;
    for line in text.split_mut(|&byte| byte == b'\n') {
        let indent = line.len() - line.trim_ascii_start().len();
        let item = line[indent..].starts_with(b"- {");
        match separator.take().zip(line.iter().position(|&byte| byte == b'}')).filter(|_| item) {
            Some((mark, end)) => {
                line[indent] = mark;
                match &mut line[end + 1..] {
                    rest if rest.trim_ascii().is_empty() => separator = Some(b','),
                    [space @ b' ', ..] => *space = b']',
                    [comma @ b',', space @ b' ', ..] => (*comma, *space) = (b']', b','),
                    _ => {}
                }
            }
            None if item && line.trim_ascii_end().ends_with(b"fwdArgRegs:") => separator = Some(b'['),
            None => {}
        }
    }
}

/// The span of a quoted scalar runs on over the spaces and comment after it.
fn up_to_closing_quote(span: &str, style: ScalarStyle) -> &str {
    let mut end = 1;
    loop {
        match (style, span.as_bytes().get(end..)) {
            (ScalarStyle::SingleQuoted, Some([b'\'', b'\'', ..])) | (ScalarStyle::DoubleQuoted, Some([b'\\', ..])) => {
                end += 2
            }
            (ScalarStyle::SingleQuoted, Some([b'\'', ..])) | (ScalarStyle::DoubleQuoted, Some([b'"', ..])) => {
                return &span[..=end];
            }
            (ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted, Some([_, ..])) => end += 1,
            _ => return span,
        }
    }
}
