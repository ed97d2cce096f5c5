//! The source lines that findings point to.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::debug::read_source;
use crate::location::Location;
use crate::report::Report;

/// Reads each file once, when it is first asked for.
pub(super) struct Sources<'r> {
    report: &'r Report,
    files: FxHashMap<String, Text<'r>>,
}

struct Text<'r> {
    bytes: Cow<'r, [u8]>,
    starts: Vec<usize>,
}

impl<'r> Sources<'r> {
    pub fn new(report: &'r Report) -> Self {
        Self { report, files: FxHashMap::default() }
    }

    fn bytes(&mut self, file: &str, line: u32) -> Option<&[u8]> {
        if !self.files.contains_key(file) {
            let bytes = self.report.texts.get(file).map_or_else(|| read_source(file).into(), Cow::from);
            let starts = [0].into_iter().chain(memchr::memchr_iter(b'\n', &bytes).map(|end| end + 1));
            let starts = starts.filter(|&start| start < bytes.len()).collect();
            self.files.insert(file.to_owned(), Text { bytes, starts });
        }
        let Text { bytes, starts } = &self.files[file];
        let start = *starts.get(line.checked_sub(1)? as usize)?;
        Some(bytes[start..starts.get(line as usize).copied().unwrap_or(bytes.len())].trim_ascii_end())
    }

    pub fn line(&mut self, file: &str, line: u32) -> Option<String> {
        self.bytes(file, line).map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }

    /// A location's line, and the bytes of it to underline.
    pub fn underline(&mut self, location: &Location) -> Option<(String, Range<usize>)> {
        let is_ir = self.report.texts.contains_key(&location.file);
        let bytes = self.bytes(&location.file, location.line)?;
        let line = String::from_utf8_lossy(bytes).into_owned();
        let indent = line.len() - line.trim_start().len();
        // rustc counts characters, and clang bytes.
        let at = (location.column as usize).checked_sub(1).and_then(|column| match location.file.ends_with(".rs") {
            true => line.char_indices().nth(column).map(|found| found.0),
            false => Some(String::from_utf8_lossy(bytes.get(..column)?).len()).filter(|&at| line.is_char_boundary(at)),
        });
        let range = match at.filter(|&at| at < line.len()) {
            Some(at) if is_ir => at..at + crate::words::without_metadata(&line[at..]).len(),
            Some(at) => expression_at(&line, at),
            None => indent..line.len(),
        };
        let range = range.start..line.floor_char_boundary(range.end);
        Some((line, range))
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The path such as `a->b.c` around a byte, or else the operator there. Debug information has no ends.
fn expression_at(line: &str, at: usize) -> Range<usize> {
    let rest = line[at..].trim_start_matches('*');
    let mut after = rest.trim_start_matches(is_word);
    if after.len() == rest.len() {
        let after = line[at..].trim_start_matches(|c| "+-*/%&|^<>=".contains(c));
        return at..line.ceil_char_boundary((line.len() - after.len()).max(at + 1));
    }
    let mut before = &line[..at];
    // Clang points at the member, and rustc at the start of the whole expression.
    if !before.ends_with(['.', '>']) {
        while let Some(member) = after.strip_prefix('.').filter(|member| member.starts_with(is_word)) {
            after = member.trim_start_matches(is_word);
        }
    }
    while let Some(owner) =
        before.strip_suffix("->").or(before.strip_suffix('.')).filter(|owner| owner.ends_with(is_word))
    {
        before = owner.trim_end_matches(is_word);
    }
    before.len()..line.len() - after.len()
}
