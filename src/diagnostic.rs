//! Messages that name a place in an input.

use std::fmt::{self, Display};
use std::path::Path;

use memopt_driver::terminal::escape_line;

/// How many bytes of a long line are shown on each side of the place.
const CONTEXT: usize = 100;

/// A message with its `file:line:column` and source line. It is printed as it is, without the program's name.
#[derive(Debug)]
pub struct Located(String);

impl Display for Located {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Located {}

/// An error at this byte of the source.
pub fn at(path: &Path, source: &[u8], offset: usize, message: impl Display) -> anyhow::Error {
    locate("error", path, source, offset, message).into()
}

/// A message of this severity at this byte of the source.
pub fn locate(severity: &str, path: &Path, source: &[u8], offset: usize, message: impl Display) -> Located {
    let (before, after) = source.split_at(offset.min(source.len()));
    let line = memchr::memchr_iter(b'\n', before).count() + 1;
    let left = &before[memchr::memrchr(b'\n', before).map_or(0, |end| end + 1)..];
    let right = &after[..memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len()).min(CONTEXT)];
    let left = left.strip_prefix("\u{feff}".as_bytes()).unwrap_or(left);
    let column = String::from_utf8_lossy(left).chars().count() + 1;
    let left = escape_line(&left[left.len().saturating_sub(CONTEXT)..]);
    let right = escape_line(right);
    let name = escape_line(if path == "-" { b"<stdin>" } else { path.as_os_str().as_encoded_bytes() });
    let message = escape_line(message.to_string().as_bytes());
    let indent = " ".repeat(left.chars().count());
    Located(format!("{name}:{line}:{column}: {severity}: {message}\n{left}{right}\n{indent}^"))
}
