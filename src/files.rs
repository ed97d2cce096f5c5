//! Reads inputs and writes outputs. A path of `-` is the standard stream.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::{Context, Result};
use memopt_driver::output::{self, write_pieces};
use memopt_driver::terminal;
use memopt_ir::Module;

const STANDARD_OUTPUT: [&str; 4] = ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"];
const STANDARD_ERROR: [&str; 3] = ["/dev/stderr", "/dev/fd/2", "/proc/self/fd/2"];

/// The whole of a file.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    if path == "-" {
        return read_all(io::stdin().as_fd().try_clone_to_owned().map(File::from))
            .context("cannot read standard input");
    }
    read_all(File::open(path)).with_context(|| format!("cannot read {}", path.display()))
}

fn read_all(opened: io::Result<File>) -> Result<Vec<u8>> {
    let (mut file, mut bytes) = (opened?, Vec::new());
    Module::check_size(file.metadata()?.len())?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn is_among(path: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| path == *name)
}

/// Writes the pieces in order. On a terminal, what it would act on is escaped.
pub fn write(path: &Path, pieces: &[impl AsRef<[u8]>]) -> Result<()> {
    let is_terminal = is_among(path, &STANDARD_OUTPUT) && io::stdout().is_terminal()
        || is_among(path, &STANDARD_ERROR) && io::stderr().is_terminal();
    if is_terminal {
        let text: Vec<u8> = pieces.iter().flat_map(AsRef::as_ref).copied().collect();
        return write_verbatim(path, &[terminal::escape(&text)]);
    }
    write_verbatim(path, pieces)
}

/// Writes the pieces in order, as they are. A failure leaves a regular file as it was.
pub fn write_verbatim(path: &Path, pieces: &[impl AsRef<[u8]>]) -> Result<()> {
    // Opened again, a stream that leads to a file would not share its position with the caller.
    if is_among(path, &STANDARD_OUTPUT) {
        write_pieces(io::stdout().lock(), pieces).context("cannot write to standard output")
    } else if is_among(path, &STANDARD_ERROR) {
        write_pieces(io::stderr().lock(), pieces).context("cannot write to standard error")
    } else {
        output::write(path, pieces).with_context(|| format!("cannot write {}", path.display()))
    }
}
