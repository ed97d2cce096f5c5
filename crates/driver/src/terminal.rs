//! Messages for people. Names in them come from the input, so nothing that a terminal would act on is let through.

use std::fmt::{Display, Write as _};
use std::io::{self, Write as _};

/// Whether a terminal would act on the character, or would reorder the text around it.
fn is_active(character: char) -> bool {
    let is_bidirectional =
        matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    character.is_control() || is_bidirectional || matches!(character, '\u{2028}' | '\u{2029}')
}

/// The text with each active character, and each byte that is not UTF-8, spelled as in LLVM's strings: `\1B`.
/// Tabs and line breaks stay.
pub fn escape(text: &[u8]) -> String {
    let mut shown = String::with_capacity(text.len());
    let spell = |shown: &mut String, bytes: &[u8]| bytes.iter().for_each(|byte| _ = write!(shown, "\\{byte:02X}"));
    for chunk in text.utf8_chunks() {
        for (index, character) in chunk.valid().char_indices() {
            let is_layout = matches!(character, '\t' | '\n') || chunk.valid()[index..].starts_with("\r\n");
            if is_active(character) && !is_layout {
                spell(&mut shown, character.encode_utf8(&mut [0; 4]).as_bytes());
            } else {
                shown.push(character);
            }
        }
        spell(&mut shown, chunk.invalid());
    }
    shown
}

/// As [`escape`], for what must stay on one line. A tab becomes a space.
pub fn escape_line(text: &[u8]) -> String {
    escape(text).replace('\t', " ").replace('\r', "\\0D").replace('\n', "\\0A")
}

/// Writes a message to standard error. A failure to do so has nowhere to be reported.
pub fn say(message: impl Display) {
    let _ = io::stderr().write_all(escape(format!("{message}\n").as_bytes()).as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_terminal_acts_on_is_escaped() {
        assert_eq!(escape("\x1b[m\r\u{9b}\u{202e}\u{200f}".as_bytes()), r"\1B[m\0D\C2\9B\E2\80\AE\E2\80\8F");
        assert_eq!(escape(b"a\x9b"), r"a\9B");
        assert_eq!(escape("é\t名\r\n".as_bytes()), "é\t名\r\n");
        assert_eq!(escape_line(b"a\tb\r\n"), r"a b\0D\0A");
    }
}
