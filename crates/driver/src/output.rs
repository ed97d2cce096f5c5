//! Writes an output file so that a failure or an interrupt leaves the old one as it was, and nothing beside it.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, FallocateFlags, access, fallocate};
use rustix::io::Errno;

use crate::interrupt;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;
/// Most pieces are single functions, and this many bytes of them make a system call worth its cost.
const BUFFER_SIZE: usize = 128 << 10;

/// Makes the pieces, in order, the contents of `path`.
pub fn write(path: &Path, pieces: &[impl AsRef<[u8]>]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // These may lead to a regular file, which the caller has open and so must not be swapped for another.
    let is_stream = ["/dev/fd", "/proc"].iter().any(|prefix| path.starts_with(prefix));
    if is_stream || existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return write_pieces(File::options().append(true).open(path)?, pieces);
    }
    let Some(existing) = existing else { return replace(&destination(path)?, None, pieces) };

    // A rename asks only for the folder's permission. The superuser has every permission, so the mode counts too.
    access(path, Access::WRITE_OK)?;
    if existing.permissions().readonly() {
        return Err(Errno::ACCESS.into());
    }
    match replace(&destination(path)?, Some(&existing), pieces) {
        Err(error) if forbids_replacing(&error) => overwrite(path, existing.len(), pieces),
        replaced => replaced,
    }
}

/// Writes the pieces to a stream.
pub fn write_pieces(out: impl Write, pieces: &[impl AsRef<[u8]>]) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER_SIZE, out);
    pieces.iter().try_for_each(|piece| out.write_all(piece.as_ref()))?;
    out.flush()
}

/// Where a chain of symbolic links ends, whether or not anything is there.
fn destination(path: &Path) -> io::Result<PathBuf> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let end = std::iter::successors(Some(std::path::absolute(path)?), follow).take(MOST_LINKS + 1).last();
    end.filter(|end| !end.is_symlink()).ok_or_else(|| Errno::LOOP.into())
}

/// The folder is read-only or sticky, or the file is a mount point, as in a container.
fn forbids_replacing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem | ErrorKind::ResourceBusy)
}

fn size_of_all(pieces: &[impl AsRef<[u8]>]) -> u64 {
    pieces.iter().map(|piece| piece.as_ref().len() as u64).sum()
}

/// Writes a draft beside `target`, and renames it.
fn replace(target: &Path, existing: Option<&Metadata>, pieces: &[impl AsRef<[u8]>]) -> io::Result<()> {
    let folder = target.parent().unwrap_or(target);
    let mut live = interrupt::defer()?;
    // The errors of `tempfile_in` would name the draft, which the user never asked for.
    let draft = tempfile::Builder::new().prefix(".memopt").make_in(folder, |draft| File::create_new(draft))?;
    live.temporaries.push(draft.path().to_owned());
    drop(live);

    if let Some(existing) = existing {
        // Only the superuser can give a file away.
        _ = fchown(draft.as_file(), Some(existing.uid()), Some(existing.gid()));
        draft.as_file().set_permissions(existing.permissions())?;
    }
    // One allocation costs less than one for each page. Where it is refused, the writes find out what matters.
    _ = fallocate(draft.as_file(), FallocateFlags::empty(), 0, size_of_all(pieces));
    write_pieces(draft.as_file(), pieces)?;
    let mut live = interrupt::live();
    live.temporaries.retain(|path| path != draft.path());
    draft.persist(target).map_err(|failure| failure.error)?;
    Ok(())
}

/// Writes over a file that cannot be replaced. Room is reserved first, and an interrupt waits for the end.
fn overwrite(path: &Path, old_size: u64, pieces: &[impl AsRef<[u8]>]) -> io::Result<()> {
    let file = File::options().write(true).open(path)?;
    let size = size_of_all(pieces);
    let _deferred = interrupt::defer()?;
    if let Err(full @ (Errno::NOSPC | Errno::DQUOT | Errno::FBIG)) = fallocate(&file, FallocateFlags::empty(), 0, size)
    {
        file.set_len(old_size)?;
        return Err(full.into());
    }
    write_pieces(&file, pieces)?;
    file.set_len(size)
}
