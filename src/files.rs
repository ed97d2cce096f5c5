//! Reads inputs and writes outputs. A path of `-` is the standard stream.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

/// The whole of a file.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    if path == "-" {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes).context("cannot read standard input")?;
        return Ok(bytes);
    }
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Writes the pieces in order. A regular file is replaced in one step, so a failure leaves it as it was.
pub fn write(path: &Path, pieces: &[impl AsRef<[u8]>]) -> Result<()> {
    if path == "-" {
        return write_pieces(io::stdout().lock(), pieces).context("cannot write to standard output");
    }
    replace(path, pieces).with_context(|| format!("cannot write {}", path.display()))
}

fn replace(path: &Path, pieces: &[impl AsRef<[u8]>]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // `/dev/stdout` may lead to a regular file, which the caller has open and so must not be swapped for another.
    let is_stream = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|prefix| path.starts_with(prefix));
    if is_stream || existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return write_pieces(File::options().append(true).open(path)?, pieces);
    }
    let target = if existing.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
    let directory = target.parent().unwrap_or(&target);
    let draft = tempfile::Builder::new()
        .prefix(".memopt")
        .permissions(fs::Permissions::from_mode(0o666))
        .tempfile_in(directory)?;
    // Permissions given at creation are cut down by the umask.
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
