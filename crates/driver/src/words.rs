//! Command lines as text, in the GNU quoting that response files and `clang -###` share.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// Response files may name each other, and so themselves.
const MAX_NESTING: usize = 16;

/// Takes the words up to the first line break that is not quoted.
pub fn take_line(text: &mut &[u8]) -> Vec<OsString> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    while let Some(&byte) = text.split_off_first() {
        match (byte, quote) {
            (b'\\', _) => word.get_or_insert_default().extend(text.split_off_first()),
            (b'"' | b'\'', None) => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            _ if quote == Some(byte) => quote = None,
            (b'\n', None) => break,
            (b' ' | b'\t' | b'\r', None) => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.into_iter().chain(word).map(OsString::from_vec).collect()
}

pub fn split(mut text: &[u8]) -> Vec<OsString> {
    let mut words = Vec::new();
    while !text.is_empty() {
        words.append(&mut take_line(&mut text));
    }
    words
}

/// The inverse of [`split`].
pub fn join<'a>(words: impl IntoIterator<Item = &'a OsStr>) -> Vec<u8> {
    let mut text = Vec::new();
    for word in words {
        text.push(b'"');
        for &byte in word.as_bytes() {
            if matches!(byte, b'"' | b'\\') {
                text.push(b'\\');
            }
            text.push(byte);
        }
        text.extend(b"\"\n");
    }
    text
}

pub fn without_byte_order_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// Whether it is a response file that is not a regular one, such as a pipe.
pub fn names_stream(arg: &OsStr) -> bool {
    let file = arg.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes);
    file.is_some_and(|file| fs::metadata(file).is_ok_and(|found| !found.is_file()))
}

/// Whether what is written to this file cannot be written again in its place.
pub fn is_stream(file: &OsStr) -> bool {
    let is_descriptor =
        ["/dev/std", "/dev/fd/", "/proc/"].iter().any(|start| file.as_bytes().starts_with(start.as_bytes()));
    let is_special =
        || file != "/dev/null" && fs::metadata(file).is_ok_and(|found| !found.is_file() && !found.is_dir());
    file == "-" || is_descriptor || is_special()
}

/// Replaces each `@file` by the words in it. As in compilers, one that cannot be read stays as it is.
pub fn expand_response_files(args: &[OsString]) -> Vec<OsString> {
    let mut expanded = Vec::new();
    let mut pending: Vec<_> = args.iter().rev().map(|arg| (arg.clone(), 0)).collect();
    while let Some((arg, depth)) = pending.pop() {
        let file = arg.as_bytes().strip_prefix(b"@").filter(|_| depth < MAX_NESTING);
        match file.and_then(|file| fs::read(OsStr::from_bytes(file)).ok()) {
            Some(text) => {
                pending.extend(split(without_byte_order_mark(&text)).into_iter().rev().map(|word| (word, depth + 1)));
            }
            None => expanded.push(arg),
        }
    }
    expanded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_escapes_hold_words_together() {
        assert_eq!(split(b"a\\ b 'c \"d' \"\" -D\"x y\"z\r\nlast"), ["a b", "c \"d", "", "-Dx yz", "last"]);
    }

    #[test]
    fn a_quoted_line_break_does_not_end_the_line() {
        let mut text = &b" \"a\nb\" \"\\$\"\nrest"[..];
        assert_eq!(take_line(&mut text), ["a\nb", "$"]);
        assert_eq!(text, b"rest");
    }

    #[test]
    fn joining_is_undone_by_splitting() {
        let words = ["", "a b", "\"", "\\", "'", "\n"].map(OsStr::new);
        assert_eq!(split(&join(words)), words);
    }

    #[test]
    fn response_files_nest_and_a_cycle_ends() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("args");
        let name = format!("@{}", file.display());
        fs::write(&file, format!("\u{feff}-c '{name}'")).unwrap();
        let expanded = expand_response_files(&[name.clone().into(), "@missing".into()]);
        assert_eq!(expanded[..MAX_NESTING], ["-c"; MAX_NESTING]);
        assert_eq!(expanded[MAX_NESTING..], [name.as_str(), "@missing"]);
    }
}
