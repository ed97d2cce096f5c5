//! Reads inputs and writes outputs. A path of `-` is the standard stream.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use memopt_ir::Module;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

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

/// Writes the pieces in order. A regular file is replaced in one step, so a failure leaves it as it was.
pub fn write(path: &Path, pieces: &[impl AsRef<[u8]>]) -> Result<()> {
    // Opened again, a stream that leads to a file would not share its position with the caller.
    match path.to_str() {
        Some("-" | "/dev/stdout" | "/dev/fd/1" | "/proc/self/fd/1") => {
            write_pieces(io::stdout().lock(), pieces).context("cannot write to standard output")
        }
        Some("/dev/stderr" | "/dev/fd/2" | "/proc/self/fd/2") => {
            write_pieces(io::stderr().lock(), pieces).context("cannot write to standard error")
        }
        _ => replace(path, pieces).with_context(|| format!("cannot write {}", path.display())),
    }
}

/// Where a chain of symbolic links ends, whether or not anything is there.
fn destination(path: &Path) -> io::Result<PathBuf> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let end = std::iter::successors(Some(std::path::absolute(path)?), follow).take(MOST_LINKS + 1).last();
    end.filter(|end| !end.is_symlink()).ok_or_else(|| rustix::io::Errno::LOOP.into())
}

fn replace(path: &Path, pieces: &[impl AsRef<[u8]>]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // These may lead to a regular file, which the caller has open and so must not be swapped for another.
    let is_stream = ["/dev/fd", "/proc"].iter().any(|prefix| path.starts_with(prefix));
    if is_stream || existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return write_pieces(File::options().append(true).open(path)?, pieces);
    }
    let target = destination(path)?;
    let directory = target.parent().unwrap_or(&target);
    // The errors of `tempfile_in` would name the draft, which the user never asked for.
    let draft = tempfile::Builder::new().prefix(".memopt").make_in(directory, |draft| File::create_new(draft))?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    // One allocation costs less than one for each page. Where it is refused, the writes find out what matters.
    let size = pieces.iter().map(|piece| piece.as_ref().len() as u64).sum();
    _ = rustix::fs::fallocate(draft.as_file(), rustix::fs::FallocateFlags::empty(), 0, size);
    write_pieces(draft.as_file(), pieces)?;
    draft.persist(&target)?;
    Ok(())
}

fn write_pieces(out: impl Write, pieces: &[impl AsRef<[u8]>]) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(128 << 10, out);
    pieces.iter().try_for_each(|piece| out.write_all(piece.as_ref()))?;
    out.flush()
}
