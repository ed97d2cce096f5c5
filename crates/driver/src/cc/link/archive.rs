//! Static archives, read into members and written again with the same index of symbols.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use object::read::archive::{ArchiveFile, ArchiveMember};

const MAGIC: &[u8] = b"!<arch>\n";
const HEADER_SIZE: usize = 60;
/// The size of each number in the index.
const WORD: usize = 4;

pub struct Entry {
    pub name: Vec<u8>,
    pub bytes: Vec<u8>,
}

pub struct Symbol {
    name: Vec<u8>,
    /// The position of the entry that defines it.
    entry: usize,
}

/// Where a member of a thin archive is kept.
pub fn path_of(member: &ArchiveMember<'_>, archive: &Path) -> PathBuf {
    archive.with_file_name("").join(OsStr::from_bytes(member.name()))
}

pub fn read(path: &Path, contents: &[u8]) -> Result<(Vec<Entry>, Vec<Symbol>)> {
    let archive = ArchiveFile::parse(contents)?;
    // Names may repeat, so members are told apart by where their headers are.
    let identity = |member: &ArchiveMember<'_>| member.header().map(std::ptr::from_ref);
    let mut positions = HashMap::new();
    let mut entries = Vec::new();
    for member in archive.members() {
        let member = member?;
        let bytes = if member.is_thin() { fs::read(path_of(&member, path))? } else { member.data(contents)?.to_vec() };
        positions.insert(identity(&member), entries.len());
        entries.push(Entry { name: member.name().to_vec(), bytes });
    }
    let mut symbols = Vec::new();
    for symbol in archive.symbols()?.into_iter().flatten() {
        let symbol = symbol?;
        let entry = positions.get(&identity(&archive.member(symbol.offset())?)).context("the index is damaged")?;
        symbols.push(Symbol { name: symbol.name().to_vec(), entry: *entry });
    }
    Ok((entries, symbols))
}

/// An archive in the GNU format. The index is copied, since only LLVM can list the symbols of bitcode.
pub fn write(entries: &[Entry], symbols: &[Symbol]) -> Result<Vec<u8>> {
    let mut names = Vec::new();
    let mut members = Vec::new();
    let mut offsets = Vec::new();
    for entry in entries {
        offsets.push(members.len());
        append(&mut members, &format!("/{}", names.len()), &entry.bytes)?;
        names.extend([&entry.name[..], b"/\n"].concat());
    }
    let symbol_names = bstr::concat(symbols.iter().flat_map(|symbol| [&symbol.name[..], b"\0"]));
    let index_size = WORD * (1 + symbols.len()) + symbol_names.len();
    let start = MAGIC.len() + 2 * HEADER_SIZE + index_size.next_multiple_of(2) + names.len().next_multiple_of(2);

    let mut index = Vec::new();
    for number in std::iter::once(symbols.len()).chain(symbols.iter().map(|symbol| start + offsets[symbol.entry])) {
        index.extend(u32::try_from(number).context("the archive is too large")?.to_be_bytes());
    }
    index.extend(symbol_names);
    let mut archive = MAGIC.to_vec();
    append(&mut archive, "/", &index)?;
    append(&mut archive, "//", &names)?;
    archive.extend(members);
    Ok(archive)
}

fn append(archive: &mut Vec<u8>, name: &str, bytes: &[u8]) -> Result<()> {
    let (time, owner, group, mode) = (0, 0, 0, 644);
    writeln!(archive, "{name:<16}{time:<12}{owner:<6}{group:<6}{mode:<8}{:<10}`", bytes.len())?;
    archive.extend(bytes);
    archive.resize(archive.len().next_multiple_of(2), b'\n');
    Ok(())
}
