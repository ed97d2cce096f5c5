//! Pieces of the source text, and names.

use std::borrow::Cow;

/// A range of the source's bytes. What no pass needs is kept only as spans.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline]
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    #[inline]
    pub fn of(self, source: &[u8]) -> &[u8] {
        &source[self.start as usize..self.end as usize]
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// What follows `%` or `@`, with quotes and escapes undone.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Name<'s> {
    Number(u32),
    Text(Cow<'s, [u8]>),
}

impl Name<'_> {
    #[inline]
    pub fn is_intrinsic(&self) -> bool {
        matches!(self, Self::Text(text) if text.starts_with(b"llvm."))
    }
}

impl std::hash::Hash for Name<'_> {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        match self {
            Self::Number(number) => hasher.write_u32(*number),
            Self::Text(text) => hasher.write(text),
        }
    }
}

impl std::fmt::Display for Name<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => write!(out, "{number}"),
            Self::Text(text) => write!(out, "{}", String::from_utf8_lossy(text)),
        }
    }
}

/// The bytes that a string literal's contents stand for.
pub(crate) fn unescape(text: &[u8]) -> Cow<'_, [u8]> {
    if !text.contains(&b'\\') {
        return Cow::Borrowed(text);
    }
    let digit = |index: usize| text.get(index).and_then(|&byte| char::from(byte).to_digit(16));
    let mut bytes = Vec::with_capacity(text.len());
    let mut index = 0;
    while index < text.len() {
        let (byte, length) = match (text[index], digit(index + 1), digit(index + 2)) {
            (b'\\', Some(high), Some(low)) => ((high * 16 + low) as u8, 3),
            (b'\\', ..) if text.get(index + 1) == Some(&b'\\') => (b'\\', 2),
            (byte, ..) => (byte, 1),
        };
        bytes.push(byte);
        index += length;
    }
    Cow::Owned(bytes)
}
