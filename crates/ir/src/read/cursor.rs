//! Tokens, read straight from the bytes. The cursor always rests on the start of a token.

use std::borrow::Cow;

use memchr::{memchr, memchr2, memmem};

use crate::error::{Error, Result};
use crate::span::{Name, Span, unescape};

const WORD: u8 = 1;
const NAME: u8 = 2;
const TRIVIA: u8 = 4;
const STRUCTURE: u8 = 8;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => WORD | NAME,
            b'-' | b'$' | b'.' => NAME,
            b' ' | b'\t' | b'\n' | b'\r' => TRIVIA,
            b';' | b'/' => TRIVIA | STRUCTURE,
            b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b'"' | b'@' | b'%' => STRUCTURE,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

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

    #[inline(always)]
    fn end_of(&self, mut index: usize, class: u8) -> usize {
        while CLASSES[usize::from(self.byte(index))] & class != 0 {
            index += 1;
        }
        index
    }

    /// Ends the current token at `end`, and moves to the next.
    #[inline(always)]
    pub fn advance_to(&mut self, end: usize) {
        self.previous_end = end;
        self.at = end + usize::from(self.byte(end) == b' ');
        if CLASSES[usize::from(self.peek())] & TRIVIA != 0 {
            self.skip_trivia();
        }
    }

    fn skip_trivia(&mut self) {
        if let Some(&[b'\n', b' ', b' ', next]) = self.source.get(self.at..self.at + 4)
            && CLASSES[usize::from(next)] & TRIVIA == 0
        {
            self.at += 3;
            return;
        }
        loop {
            match self.peek() {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                b';' | b'/' => match self.comment_end(self.at) {
                    Ok(Some(end)) => self.at = end,
                    // No token starts with a slash, so whoever asks for one reports it.
                    _ => return,
                },
                _ => return,
            }
        }
    }

    /// The end of the comment that starts at `index`, if one does.
    pub fn comment_end(&self, index: usize) -> Result<Option<usize>> {
        let rest = &self.source[index..];
        match rest {
            [b';', ..] => Ok(Some(index + memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()))),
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
        if self.eat(byte) { Ok(()) } else { Err(self.expected_byte(byte)) }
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
        let end = self.end_of(self.at + 1, NAME).min(self.at + 40);
        match self.source.get(self.at..end) {
            Some(found) => Error::new(self.at, format!("expected {what}, found '{}'", found.escape_ascii())),
            None => Error::new(self.previous_end, format!("expected {what}, found the end of the file")),
        }
    }

    /// The keyword or number at the cursor, or nothing.
    #[inline(always)]
    pub fn peek_word(&self) -> &'s [u8] {
        &self.source[self.at..self.end_of(self.at, WORD)]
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
        let next = self.byte(self.at + word.len());
        let found = self.source[self.at..].starts_with(word.as_bytes())
            && CLASSES[usize::from(next)] & NAME == 0
            && next != b':';
        if found {
            self.skip(word.as_bytes());
        }
        found
    }

    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("'{word}'"))) }
    }

    /// Takes a comma that continues an instruction, but not one that starts its metadata.
    #[inline(always)]
    pub fn eat_operand_comma(&mut self) -> bool {
        let mut ahead = *self;
        let found = ahead.eat(b',') && ahead.peek() != b'!';
        if found {
            *self = ahead;
        }
        found
    }

    /// Takes the comma after a list's item, or the bracket that closes the list. True if there is another item.
    #[inline]
    pub fn continues_until(&mut self, close: u8) -> Result<bool> {
        if self.eat(b',') { Ok(true) } else { self.expect(close).map(|()| false) }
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

    #[inline]
    pub fn small(&mut self) -> Result<u32> {
        let (start, mut end, mut number) = (self.at, self.at, 0u32);
        while let digit @ b'0'..=b'9' = self.byte(end) {
            (number, end) = (number.wrapping_mul(10).wrapping_add(u32::from(digit - b'0')), end + 1);
        }
        // Nine digits cannot overflow.
        if (1..=9).contains(&(end - start)) {
            self.advance_to(end);
            return Ok(number);
        }
        let number = u32::try_from(self.unsigned()?).ok().filter(|&number| number < u32::MAX);
        number.ok_or_else(|| Error::new(start, "the number does not fit in 32 bits"))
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
        let mut end = self.end_of(self.at, NAME);
        while self.byte(end) == b'+' {
            end = self.end_of(end + 1, NAME);
        }
        let literal = &self.source[self.at..end];
        self.advance_to(end);
        literal
    }

    pub fn string_end(&self, quote: usize) -> Result<usize> {
        let length = memchr(b'"', &self.source[quote + 1..]);
        length.map(|length| quote + length + 2).ok_or_else(|| Error::new(quote, "this string is never closed"))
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
            b'0'..=b'9' => self.small().map(Name::Number),
            b'"' => Ok(Name::Text(unescape(self.string()?))),
            _ => match self.identifier() {
                [] => Err(self.expected("a name")),
                text => Ok(Name::Text(Cow::Borrowed(text))),
            },
        }
    }

    #[inline(always)]
    pub fn identifier(&mut self) -> &'s [u8] {
        let mut end = self.end_of(self.at, NAME);
        while self.byte(end) == b'\\' {
            end = self.end_of(end + 1, NAME);
        }
        let text = &self.source[self.at..end];
        self.advance_to(end);
        text
    }

    /// The name of the label at the cursor, if there is one. Takes its colon too.
    #[inline]
    pub fn label(&mut self) -> Result<Option<(Name<'s>, Span)>> {
        let start = self.at;
        let end = if self.peek() == b'"' { self.string_end(start)? } else { self.end_of(start, NAME) };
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
        let (start, mut index, mut depth) = (self.at, self.at, 0usize);
        loop {
            let rest = self.source.get(index..).unwrap_or_default();
            let Some(distance) = rest.iter().position(|&byte| CLASSES[usize::from(byte)] & STRUCTURE != 0) else {
                return Err(Error::new(start, "this bracket is never closed"));
            };
            index += distance;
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
                _ => {
                    depth -= 1;
                    if depth == 0 {
                        self.advance_to(index + 1);
                        return Ok(());
                    }
                    index + 1
                }
            };
        }
    }
}
