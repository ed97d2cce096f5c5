//! Decoding, splitting and patching text.
//!
//! Each byte of the file becomes one `char`, so that any encoding passes through unharmed.

use std::borrow::Cow;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// The file without its byte-order mark or tabs in blank lines, with LF line ends and a final one.
pub fn decode(source: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(source)
        && text.is_ascii()
        && text.ends_with('\n')
        && memchr::memchr2(b'\r', b'\t', source).is_none()
    {
        return text.into();
    }
    let mut text: String = kept_offsets(source).map(|offset| char::from(source[offset])).collect();
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text.into()
}

/// The bytes that decoded text stands for.
pub fn encode(text: String) -> Vec<u8> {
    if text.is_ascii() { text.into_bytes() } else { text.chars().map(|character| character as u8).collect() }
}

/// Where in the file a prefix of its decoded text ends.
pub fn source_offset(source: &[u8], prefix: &str) -> usize {
    kept_offsets(source).nth(prefix.chars().count()).unwrap_or(source.len())
}

fn kept_offsets(source: &[u8]) -> impl Iterator<Item = usize> {
    let start = if source.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    source[start..].split_inclusive(|&byte| byte == b'\n').flat_map(move |line| {
        let (first, is_blank) = (line.as_ptr().addr() - source.as_ptr().addr(), line.trim_ascii().is_empty());
        (first..first + line.len()).filter(move |&offset| match source[offset..] {
            [b'\r', b'\n', ..] | [b'\r'] => false,
            [b'\t', ..] => !is_blank,
            _ => true,
        })
    })
}

/// Where `part`, which is a slice of `whole`, starts.
pub fn offset_in(whole: &str, part: &str) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}

/// What precedes `part` in `whole`.
pub fn before<'a>(whole: &'a str, part: &str) -> &'a str {
    &whole[..offset_in(whole, part)]
}

/// What follows `part` in `whole`.
pub fn after<'a>(whole: &'a str, part: &str) -> &'a str {
    &whole[offset_in(whole, part) + part.len()..]
}

/// Splits a decimal number off the front.
pub fn leading_number(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    Some((digits.parse().ok()?, rest))
}

/// A slice of the text, and what replaces it.
pub type Patch<'a> = (&'a str, String);

/// The text with its patches. One that starts inside another is dropped.
pub fn apply(text: &str, mut patches: Vec<Patch<'_>>) -> String {
    patches.sort_by_key(|(old, _)| offset_in(text, old));
    let mut output = String::with_capacity(text.len());
    let mut copied = 0;
    for (old, new) in patches {
        let start = offset_in(text, old);
        if start >= copied {
            output.push_str(&text[copied..start]);
            output.push_str(&new);
            copied = start + old.len();
        }
    }
    output + &text[copied..]
}

/// Splits a line of IR or MIR at spaces and commas, keeping brackets, quotes and `/* */` whole, up to a `;` comment.
pub fn words(line: &str) -> Words<'_> {
    Words { rest: line, unbalanced: false }
}

/// See [`words`].
pub struct Words<'a> {
    rest: &'a str,
    /// A word so far had a bracket or quote without its partner.
    pub unbalanced: bool,
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let start = self.rest.bytes().position(|byte| !matches!(byte, b' ' | b'\t' | b',' | b'\n'))?;
        let text = &self.rest[start..];
        let (mut end, mut depth) = (0, 0_usize);
        while let Some(&byte) = text.as_bytes().get(end) {
            match byte {
                b' ' | b'\t' | b',' | b'\n' | b';' if depth == 0 => break,
                b'(' => depth += 1,
                b')' if depth == 0 => self.unbalanced = true,
                b')' => depth -= 1,
                b'"' => end = self.closer(text, end + 1, "\""),
                b'`' => end = self.closer(text, end + 1, "`"),
                b'/' if text[end..].starts_with("/*") => end = self.closer(text, end + 2, "*/"),
                _ => {}
            }
            end += 1;
        }
        self.unbalanced |= depth > 0;
        let (word, rest) = text.split_at(end);
        self.rest = rest;
        (!word.is_empty()).then_some(word)
    }
}

impl Words<'_> {
    /// The last byte of the next `closer`, or of the text if there is none.
    fn closer(&mut self, text: &str, from: usize, closer: &str) -> usize {
        let found = text[from..].find(closer);
        self.unbalanced |= found.is_none();
        found.map_or(text.len(), |offset| from + offset + closer.len()) - 1
    }
}
