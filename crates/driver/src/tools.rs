//! Finds LLVM's tools by version.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use object::elf::{DT_NEEDED, FileHeader64};
use object::read::elf::{Dyn, FileHeader};
use object::{NativeEndian, ReadCache};

use crate::process;

/// When set, the only folder that is searched.
const FOLDER_VARIABLE: &str = "MEMOPT_LLVM_BIN";

/// The number that `text` starts with.
pub fn leading_number(text: &[u8]) -> Option<u32> {
    text.split(|byte| !byte.is_ascii_digit()).next()?.to_str().ok()?.parse().ok()
}

/// The `tool` of LLVM's major `version`. It may also be in the folder `first`, which is preferred.
pub fn find(tool: &str, version: u32, first: Option<&Path>) -> Result<PathBuf> {
    let folders = folders(first);
    let numbered = |folder: &PathBuf| Some(folder.join(format!("{tool}-{version}"))).filter(|path| path.is_file());
    let plain = |folder: &PathBuf| Some(folder.join(tool)).filter(|path| version_of(path) == Some(version));
    folders.iter().find_map(|folder| numbered(folder).or_else(|| plain(folder))).with_context(|| {
        format!(
            "cannot find `{tool}` from LLVM {version}. Install `llvm-{version}` (Debian, Ubuntu), `llvm@{version}` \
             (Homebrew) or `llvm-tools={version}` (conda-forge), or set {FOLDER_VARIABLE} to the folder that has it"
        )
    })
}

/// The newest `tool` that is installed.
pub fn find_newest(tool: &str) -> Result<PathBuf> {
    let version = |path: &Path| match path.file_name()?.to_str()?.strip_prefix(tool)? {
        "" => version_of(path),
        suffix => suffix.strip_prefix('-')?.parse().ok(),
    };
    let files = folders(None).into_iter().rev().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    let newest = files.filter_map(|path| Some((version(&path)?, path))).max_by_key(|&(version, _)| version);
    newest.map(|(_, path)| path).with_context(|| {
        format!("cannot find `{tool}`. Install LLVM, or set {FOLDER_VARIABLE} to the folder that has its tools")
    })
}

fn folders(first: Option<&Path>) -> Vec<PathBuf> {
    if let Some(folder) = env::var_os(FOLDER_VARIABLE).filter(|folder| !folder.is_empty()) {
        return vec![folder.into()];
    }
    let path = env::var_os("PATH").unwrap_or_default();
    // Homebrew keeps LLVM off the path.
    let kegs = ["/opt/homebrew/opt", "/usr/local/opt"].into_iter().flat_map(fs::read_dir).flatten().flatten();
    let kegs = kegs.filter(|keg| keg.file_name().as_encoded_bytes().starts_with(b"llvm"));
    let kegs = kegs.map(|keg| keg.path().join("bin"));
    first.map(Path::to_owned).into_iter().chain(env::split_paths(&path)).chain(kegs).collect()
}

/// The major version of the shared LLVM that an ELF program needs. Reading it is much quicker than starting the program.
pub fn shared_llvm_version(program: &Path) -> Option<u32> {
    let file = ReadCache::new(File::open(program).ok()?);
    let (header, endian) = (FileHeader64::parse(&file).ok()?, NativeEndian);
    let sections = header.sections(endian, &file).ok()?;
    let (entries, names) = sections.dynamic(endian, &file).ok()??;
    let names = sections.strings(endian, &file, names).ok()?;
    let needed = entries.iter().filter(|entry| entry.tag32(endian) == Some(DT_NEEDED));
    // As in `libLLVM.so.22.1` and `libLLVM-16.so.1`.
    needed
        .filter_map(|entry| names.get(entry.val32(endian)?).ok()?.strip_prefix(b"libLLVM"))
        .find_map(|rest| leading_number(rest.strip_prefix(b".so.").or(rest.strip_prefix(b"-"))?))
}

fn version_of(tool: &Path) -> Option<u32> {
    if let Some(version) = shared_llvm_version(tool) {
        return Some(version);
    }
    let banner = process::read(Command::new(tool).arg("--version").stdin(Stdio::null())).ok()?;
    leading_number(banner.split_once_str("LLVM version ")?.1)
}
