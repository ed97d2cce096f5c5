//! Searches text many bytes at a time. Tokens vary in length, so a loop over their bytes mispredicts its end.

use wide::u8x16;

const LANES: usize = 16;

/// The `N` bytes from `at` on, with zeros for those past the end.
#[inline(always)]
pub(super) fn chunk<const N: usize>(source: &[u8], at: usize) -> [u8; N] {
    #[cold]
    fn padded<const N: usize>(source: &[u8], at: usize) -> [u8; N] {
        std::array::from_fn(|index| source.get(at + index).copied().unwrap_or(0))
    }
    // Offsets have 32 bits, and saying so spares a test for overflow.
    let at = at as u32 as usize;
    source.get(at..at + N).and_then(|bytes| bytes.try_into().ok()).unwrap_or_else(|| padded(source, at))
}

/// The first place from `at` on whose byte `stops` marks, or else the end of the source.
#[inline(always)]
fn find(source: &[u8], mut at: usize, stops: impl Fn(u8x16) -> u8x16) -> usize {
    loop {
        let found = stops(u8x16::from_array(chunk(source, at))).to_bitmask();
        if found != 0 {
            return at + found.trailing_zeros() as usize;
        }
        at += LANES;
        if at >= source.len() {
            return source.len();
        }
    }
}

/// The same for what is likely to be far away.
#[inline(always)]
fn find_far(source: &[u8], mut at: usize, stops: impl Fn(u8x16) -> u8x16) -> usize {
    for block in source.get(at..).unwrap_or_default().as_chunks::<LANES>().0.as_chunks::<2>().0 {
        let [low, high] = block.map(|bytes| stops(u8x16::from_array(bytes)).to_bitmask());
        let found = low | high << LANES;
        if found != 0 {
            return at + found.trailing_zeros() as usize;
        }
        at += 2 * LANES;
    }
    find(source, at, stops)
}

#[inline(always)]
fn among<const N: usize>(bytes: u8x16, wanted: &[u8; N]) -> u8x16 {
    wanted.iter().fold(u8x16::splat(0), |found, &byte| found | bytes.simd_eq(u8x16::splat(byte)))
}

#[inline(always)]
fn between(bytes: u8x16, low: u8, high: u8) -> u8x16 {
    (bytes - u8x16::splat(low)).saturating_sub(u8x16::splat(high - low)).simd_eq(u8x16::splat(0))
}

#[inline(always)]
fn word_bytes(bytes: u8x16) -> u8x16 {
    between(bytes | u8x16::splat(0x20), b'a', b'z') | between(bytes, b'0', b'9') | among(bytes, b"_")
}

/// The end of a run of letters, digits and underscores.
#[inline(always)]
pub(super) fn word_end(source: &[u8], at: usize) -> usize {
    find(source, at, |bytes| !word_bytes(bytes))
}

/// The end of a run of the bytes that a name may have without quotes.
#[inline(always)]
pub(super) fn name_end(source: &[u8], at: usize) -> usize {
    find(source, at, |bytes| !(word_bytes(bytes) | among(bytes, b"-$.")))
}

#[inline(always)]
pub(super) fn blank_end(source: &[u8], at: usize) -> usize {
    find(source, at, |bytes| !among(bytes, b" \t\n\r"))
}

/// Where the next of these bytes is, or else the end of the source.
#[inline(always)]
pub(crate) fn next_of<const N: usize>(source: &[u8], at: usize, wanted: &[u8; N]) -> usize {
    find(source, at, |bytes| among(bytes, wanted))
}

/// Where the next bracket, quote, `@`, `%`, `;` or `/` is. It may stop early at some rarer bytes, since ranges are
/// cheaper to test than so many single bytes.
#[inline(always)]
pub(super) fn next_in_group(source: &[u8], at: usize) -> usize {
    let brackets = |bytes: u8x16| between(bytes | u8x16::splat(0x20), b'{', b'}');
    find_far(source, at, |bytes| {
        between(bytes, b'"', b')') | between(bytes, b';', b'@') | brackets(bytes) | among(bytes, b"/")
    })
}

/// Where the next brace, quote, `@` or `/` is.
#[inline(always)]
pub(super) fn next_in_body(source: &[u8], at: usize) -> usize {
    find_far(source, at, |bytes| among(bytes, b"{}\"@/"))
}

/// Each place where `sigil` is, outside strings and comments.
pub(crate) fn sigils(text: &[u8], sigil: u8) -> impl Iterator<Item = usize> {
    let cursor = super::Cursor { source: text, at: 0, previous_end: 0 };
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let at = next_of(text, from, &[sigil, b'"', b';', b'/']);
            from = match *text.get(at)? {
                b'"' => cursor.string_end(at).ok()?,
                _ => cursor.comment_end(at).ok()?.unwrap_or(at + 1),
            };
            if text[at] == sigil {
                return Some(at);
            }
        }
    })
}

/// The value and the length of the number at `at`, if it has one to seven digits.
#[inline(always)]
pub(crate) fn short_number(source: &[u8], at: usize) -> Option<(u32, usize)> {
    const EACH: u64 = u64::from_le_bytes([1; 8]);
    let digits = u64::from_le_bytes(chunk(source, at)) ^ (EACH * b'0' as u64);
    let above_nine = (digits.wrapping_add(EACH * (0x80 - 10)) | digits) & (EACH * 0x80);
    let length = above_nine.trailing_zeros() / 8;
    if !(1..8).contains(&length) {
        return None;
    }
    // Each step joins neighbouring numbers into one of twice as many digits.
    let digits = digits << (64 - 8 * length);
    let pairs = digits.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
    let quads = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
    Some(((quads.wrapping_mul(10_000 << 32 | 1) >> 32) as u32, length as usize))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_ends_the_runs_that_it_is_not_part_of() {
        for (byte, before) in (0..=u8::MAX).flat_map(|byte| [0, 1, 15, 16, 40].map(|before| (byte, before))) {
            let text = |filler| [vec![filler; before], vec![byte]].concat();
            let is_word = byte.is_ascii_alphanumeric() || byte == b'_';
            assert_eq!(word_end(&text(b'a'), 0), before + usize::from(is_word));
            assert_eq!(name_end(&text(b'.'), 0), before + usize::from(is_word || b"-$.".contains(&byte)));
            assert_eq!(blank_end(&text(b' '), 0), before + usize::from(b" \t\n\r".contains(&byte)));
            assert_eq!(next_of(&text(b' '), 0, b"@;"), before + usize::from(!b"@;".contains(&byte)));
            let far = [text(b' '), vec![b' '; 40], vec![b'{']].concat();
            let stop = |wanted: &[u8]| if wanted.contains(&byte) { before } else { far.len() - 1 };
            assert_eq!(next_in_body(&far, 0), stop(b"{}\"@/"));
            assert!((before..=stop(b"()[]{}<>\"@%;/")).contains(&next_in_group(&far, 0)));
        }
    }

    #[test]
    fn a_short_number_ends_at_any_byte_but_a_digit() {
        for (length, end) in (0..10).flat_map(|length| (0..=u8::MAX).map(move |end| (length, end))) {
            let digits = &"9081726354"[..length];
            let expected = digits.parse().ok().filter(|_| length < 8).map(|number| (number, length));
            assert_eq!(short_number(digits.as_bytes(), 0), expected);
            if !end.is_ascii_digit() {
                assert_eq!(short_number(&[b"%", digits.as_bytes(), &[end], b"12345678"].concat(), 1), expected);
            }
        }
    }
}
