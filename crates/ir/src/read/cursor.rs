//! Tokens, read straight from the bytes. The cursor always rests on the start of a token.

use std::borrow::Cow;

use memchr::memmem;

use super::scan;
use crate::error::{Error, Result};
use crate::span::{Name, Span, unescape};

const NAME: u8 = 1;
const TRIVIA: u8 = 2;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-' | b'$' | b'.' => NAME,
            b' ' | b'\t' | b'\n' | b'\r' | b';' | b'/' => TRIVIA,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

/// Whether a name may have this byte without quotes.
#[inline(always)]
pub(crate) fn is_name_byte(byte: u8) -> bool {
    CLASSES[usize::from(byte)] & NAME != 0
}

/// Whether a name needs no quotes.
pub(crate) fn is_plain_name(name: &[u8]) -> bool {
    name.first().is_some_and(|first| !first.is_ascii_digit()) && name.iter().copied().all(is_name_byte)
}

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'s> {
    pub source: &'s [u8],
    pub at: usize,
    /// Where the previous token ended.
    pub previous_end: usize,
}

impl<'s> Cursor<'s> {
    pub fn new(source: &'s [u8], at: usize) -> Self {
        let mut cursor = Self { source, at, previous_end: at };
        cursor.advance_to(at);
        cursor
    }

    #[inline(always)]
    pub fn byte(&self, index: usize) -> u8 {
        self.source.get(index).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.byte(self.at)
    }

    pub fn is_at_end(&self) -> bool {
        self.at >= self.source.len()
    }

    /// Whether exactly these bytes are next. The reader tries LLVM's own spacing first, several tokens at a time.
    #[inline(always)]
    pub fn looks_at(&self, text: &[u8]) -> bool {
        let at = self.at as u32 as usize;
        self.source.get(at..at + text.len()) == Some(text)
    }

    /// Moves past `text` to its last byte, which starts a token, if exactly these bytes are next.
    #[inline(always)]
    pub fn eat_up_to_last(&mut self, text: &[u8]) -> bool {
        let found = self.looks_at(text);
        if found {
            self.previous_end = self.at + text[..text.len() - 1].trim_ascii_end().len();
            self.at += text.len() - 1;
        }
        found
    }

    /// Takes `text`, which ends with a space, if exactly these bytes and then a token are next.
    #[inline(always)]
    pub fn eat_spaced(&mut self, text: &[u8]) -> bool {
        let end = self.at + text.len();
        let found = self.looks_at(text) && CLASSES[usize::from(self.byte(end))] & TRIVIA == 0;
        if found {
            (self.at, self.previous_end) = (end, end - 1);
        }
        found
    }

    /// Takes a number of up to seven digits that is a whole token, after `prefix` bytes.
    #[inline(always)]
    pub fn eat_short_number(&mut self, prefix: usize) -> Option<u32> {
        let (number, length) = scan::short_number(self.source, self.at + prefix)?;
        let end = self.at + prefix + length;
        match self.byte(end) {
            b',' | b')' => (self.at, self.previous_end) = (end, end),
            b' ' | b'\n' => self.advance_to(end),
            _ => return None,
        }
        Some(number)
    }

    /// Ends the current token at `end`, and moves to the next.
    #[inline(always)]
    pub fn advance_to(&mut self, end: usize) {
        self.previous_end = end;
        let bytes @ [first, second, _, fourth] = scan::chunk(self.source, end);
        let is_token = |byte: u8| CLASSES[usize::from(byte)] & TRIVIA == 0;
        if is_token(if first == b' ' { second } else { first }) {
            self.at = end + usize::from(first == b' ');
        } else if matches!(bytes, [b'\n', b' ', b' ', _]) && is_token(fourth) {
            self.at = end + 3;
        } else {
            self.at = self.trivia_end(end);
        }
    }

    #[inline(never)]
    fn trivia_end(&self, mut at: usize) -> usize {
        loop {
            match scan::chunk(self.source, at) {
                [b'\n', b' ', b' ', b'%'] => return at + 3,
                [b'\n', b'!', ..] => return at + 1,
                _ => {}
            }
            at = scan::blank_end(self.source, at);
            at = match self.byte(at) {
                b';' => scan::next_of(self.source, at, b"\n\r"),
                b'/' if let Ok(Some(end)) = self.comment_end(at) => end,
                // No token starts with a slash, so whoever asks for one reports it.
                _ => return at,
            };
        }
    }

    /// The end of the comment that starts at `index`, if one does.
    #[inline]
    pub fn comment_end(&self, index: usize) -> Result<Option<usize>> {
        match self.source.get(index..).unwrap_or_default() {
            [b';', ..] => Ok(Some(scan::next_of(self.source, index, b"\n\r"))),
            [b'/', b'*', inside @ ..] => match memmem::find(inside, b"*/") {
                Some(length) => Ok(Some(index + length + 4)),
                None => Err(Error::new(index, "this comment is never closed")),
            },
            _ => Ok(None),
        }
    }

    #[inline]
    pub fn span_from(&self, start: usize) -> Span {
        Span::new(start, self.previous_end.max(start))
    }

    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance_to(self.at + 1);
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat_spaced(&[byte, b' ']) { Ok(()) } else { self.expect_unspaced(byte) }
    }

    /// The same for a byte that LLVM prints no space after.
    #[inline(always)]
    pub fn expect_sigil(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected_byte(byte)) }
    }

    #[inline(never)]
    fn expect_unspaced(&mut self, byte: u8) -> Result<()> {
        self.expect_sigil(byte)
    }

    #[cold]
    fn expected_byte(&self, byte: u8) -> Error {
        self.expected(&format!("'{}'", char::from(byte)))
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        if let Err(unclosed) = self.comment_end(self.at) {
            return unclosed;
        }
        if self.source[self.at..].starts_with("\u{a0}".as_bytes()) {
            return Error::new(self.at, format!("expected {what}, found a no-break space: use a plain one"));
        }
        let end = scan::name_end(self.source, self.at + 1).max(self.at + 1).min(self.at + 40);
        match self.source.get(self.at..end) {
            Some(found) => Error::new(self.at, format!("expected {what}, found '{}'", found.escape_ascii())),
            None => Error::new(self.previous_end, format!("expected {what}, found the end of the file")),
        }
    }

    /// The keyword or number at the cursor, or nothing.
    #[inline(always)]
    pub fn peek_word(&self) -> &'s [u8] {
        &self.source[self.at..scan::word_end(self.source, self.at)]
    }

    #[inline(always)]
    pub fn skip(&mut self, token: &[u8]) {
        self.advance_to(self.at + token.len());
    }

    #[inline(always)]
    pub fn word(&mut self) -> &'s [u8] {
        let word = self.peek_word();
        if !word.is_empty() {
            self.skip(word);
        }
        word
    }

    /// Takes a keyword, unless it is the start of a longer word or a label.
    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let is_end = |next| !is_name_byte(next) && next != b':';
        let found = self.looks_at(word.as_bytes()) && is_end(self.byte(self.at + word.len()));
        if found {
            self.skip(word.as_bytes());
        }
        found
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("'{word}'"))) }
    }

    /// Takes a comma that continues an instruction, but not one that starts its metadata.
    #[inline(always)]
    pub fn eat_operand_comma(&mut self) -> bool {
        if self.peek() != b',' || self.looks_at(b", !") {
            return false;
        }
        let (at, previous_end) = (self.at, self.previous_end);
        self.advance_to(at + 1);
        let found = self.peek() != b'!';
        if !found {
            (self.at, self.previous_end) = (at, previous_end);
        }
        found
    }

    /// Takes the comma after a list's item, or the bracket that closes the list. True if there is another item.
    #[inline(always)]
    pub fn continues_until(&mut self, close: u8) -> Result<bool> {
        if self.eat_spaced(b", ") { Ok(true) } else { self.continues_unspaced(close) }
    }

    #[inline(never)]
    fn continues_unspaced(&mut self, close: u8) -> Result<bool> {
        match self.peek() {
            next if next == b',' || next == close => {
                self.advance_to(self.at + 1);
                Ok(next == b',')
            }
            _ => Err(self.expected_byte(close)),
        }
    }

    #[inline]
    pub fn unsigned(&mut self) -> Result<u64> {
        let (mut index, mut number) = (self.at, 0u64);
        while let digit @ b'0'..=b'9' = self.byte(index) {
            let next = number.checked_mul(10).and_then(|tens| tens.checked_add(u64::from(digit - b'0')));
            number = next.ok_or_else(|| Error::new(self.at, "the number does not fit in 64 bits"))?;
            index += 1;
        }
        if index == self.at {
            return Err(self.expected("a number"));
        }
        self.advance_to(index);
        Ok(number)
    }

    #[inline(always)]
    pub fn small(&mut self) -> Result<u32> {
        let Some((number, length)) = scan::short_number(self.source, self.at) else { return self.long_small() };
        self.advance_to(self.at + length);
        Ok(number)
    }

    #[cold]
    fn long_small(&mut self) -> Result<u32> {
        let start = self.at;
        let number = u32::try_from(self.unsigned()?).ok().filter(|&number| number < u32::MAX);
        number.ok_or_else(|| Error::new(start, "the number must be below 4,294,967,295"))
    }

    pub fn signed(&mut self) -> Result<i64> {
        let negative = self.eat(b'-');
        let magnitude = self.unsigned()? as i64;
        Ok(if negative { magnitude.wrapping_neg() } else { magnitude })
    }

    /// `(N)`.
    pub fn parenthesized_number(&mut self) -> Result<u64> {
        self.expect(b'(')?;
        let number = self.unsigned()?;
        self.expect(b')').map(|()| number)
    }

    /// Any literal that is one token: a number in any notation, or a keyword.
    #[inline]
    pub fn literal(&mut self) -> &'s [u8] {
        let mut end = scan::name_end(self.source, self.at);
        while self.byte(end) == b'+' {
            end = scan::name_end(self.source, end + 1);
        }
        let literal = &self.source[self.at..end];
        self.advance_to(end);
        literal
    }

    pub fn string_end(&self, quote: usize) -> Result<usize> {
        let close = scan::next_of(self.source, quote + 1, b"\"");
        if close < self.source.len() { Ok(close + 1) } else { Err(Error::new(quote, "this string is never closed")) }
    }

    /// The contents of a string literal, still escaped.
    pub fn string(&mut self) -> Result<&'s [u8]> {
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let (start, end) = (self.at, self.string_end(self.at)?);
        self.advance_to(end);
        Ok(&self.source[start + 1..end - 1])
    }

    /// A name with its one-byte sigil.
    #[inline(always)]
    pub fn name(&mut self) -> Result<Name<'s>> {
        self.at += 1;
        self.bare_name()
    }

    #[inline(always)]
    pub fn bare_name(&mut self) -> Result<Name<'s>> {
        match self.peek() {
            b'0'..=b'9' => {
                let (start, number) = (self.at, self.small()?);
                if is_name_byte(self.byte(self.previous_end)) {
                    return Err(Error::new(start, "a name that starts with a digit must be a number, or be in quotes"));
                }
                Ok(Name::Number(number))
            }
            b'"' => self.quoted_name().map(Name::Text),
            _ => match self.identifier() {
                [] => Err(self.expected("a name")),
                text => Ok(Name::Text(Cow::Borrowed(text))),
            },
        }
    }

    fn quoted_name(&mut self) -> Result<Cow<'s, [u8]>> {
        let (start, stop) = (self.at + 1, scan::next_of(self.source, self.at + 1, b"\"\\"));
        if self.byte(stop) != b'"' {
            return self.string().map(unescape);
        }
        self.advance_to(stop + 1);
        Ok(Cow::Borrowed(&self.source[start..stop]))
    }

    #[inline(always)]
    pub fn identifier(&mut self) -> &'s [u8] {
        let mut end = scan::name_end(self.source, self.at);
        while self.byte(end) == b'\\' {
            end = scan::name_end(self.source, end + 1);
        }
        let text = &self.source[self.at..end];
        self.advance_to(end);
        text
    }

    /// The name of the label at the cursor, if there is one. Takes its colon too.
    #[inline]
    pub fn label(&mut self) -> Result<Option<(Name<'s>, Span)>> {
        let start = self.at;
        if let Some((number, length)) = scan::short_number(self.source, start)
            && self.byte(start + length) == b':'
        {
            self.advance_to(start + length + 1);
            return Ok(Some((Name::Number(number), Span::new(start, start + length))));
        }
        let end = if self.peek() == b'"' { self.string_end(start)? } else { scan::name_end(self.source, start) };
        if self.byte(end) != b':' || end == start {
            return Ok(None);
        }
        let text = &self.source[start..end];
        let is_plain = text[0] != b'"' && !text.iter().all(u8::is_ascii_digit);
        let name = if is_plain { Name::Text(Cow::Borrowed(text)) } else { self.bare_name()? };
        self.advance_to(end + 1);
        Ok(Some((name, Span::new(start, end))))
    }

    /// Skips from an opening bracket to just after its partner.
    pub fn skip_group(&mut self) -> Result<()> {
        self.scan_group(|cursor| cursor.name().map(drop))
    }

    /// Like `skip_group`, but `on_name` must take each `@` or `%` name.
    pub fn scan_group(&mut self, mut on_name: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if !matches!(self.peek(), b'(' | b'[' | b'{' | b'<') {
            return Err(self.expected("an opening bracket"));
        }
        let (start, mut index, mut depth) = (self.at, self.at + 1, 1usize);
        loop {
            index = scan::next_in_group(self.source, index);
            if index >= self.source.len() {
                return Err(Error::new(start, "this bracket is never closed"));
            }
            index = match self.source[index] {
                b'"' => self.string_end(index)?,
                b';' | b'/' => self.comment_end(index)?.unwrap_or(index + 1),
                b'@' | b'%' => {
                    self.at = index;
                    on_name(self)?;
                    self.at
                }
                b'(' | b'[' | b'{' | b'<' => {
                    depth += 1;
                    index + 1
                }
                b')' | b']' | b'}' | b'>' => {
                    depth -= 1;
                    if depth == 0 {
                        self.advance_to(index + 1);
                        return Ok(());
                    }
                    index + 1
                }
                _ => index + 1,
            };
        }
    }
}
