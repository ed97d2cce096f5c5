//! Finds where two outputs first differ, without holding either in memory.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use crate::terminal;

/// How many bytes of a long line are shown on each side of the difference.
const CONTEXT: u64 = 50;

pub struct Difference {
    pub line: u64,
    pub expected: String,
    pub actual: String,
}

pub fn first_difference(expected: &Path, actual: &Path) -> io::Result<Option<Difference>> {
    let mut expected_bytes = BufReader::new(File::open(expected)?).bytes();
    let mut actual_bytes = BufReader::new(File::open(actual)?).bytes();
    let (mut line, mut line_start, mut offset) = (1, 0, 0_u64);
    loop {
        let byte = expected_bytes.next().transpose()?;
        if byte != actual_bytes.next().transpose()? {
            let start = offset.saturating_sub(CONTEXT).max(line_start);
            return Ok(Some(Difference { line, expected: excerpt(expected, start)?, actual: excerpt(actual, start)? }));
        }
        offset += 1;
        match byte {
            None => return Ok(None),
            Some(b'\n') => (line, line_start) = (line + 1, offset),
            Some(_) => {}
        }
    }
}

fn excerpt(path: &Path, start: u64) -> io::Result<String> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(start))?;
    file.take(2 * CONTEXT).read_to_end(&mut bytes)?;
    if bytes.is_empty() {
        return Ok("(the output has ended)".to_owned());
    }
    Ok(terminal::escape_line(bytes.split(|&byte| byte == b'\n').next().unwrap_or_default()))
}
