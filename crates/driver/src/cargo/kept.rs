//! The modules of a build that is only looked at.
//!
//! Cargo keeps a crate's files for each choice of features and flags, and reports a product under a name that they all
//! share. So the modules stay beside the crate's other files, and an index finds them by the product's contents.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{ffi::OsStr, fs};

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::unit::Unit;
use crate::bitcode;

fn folder(unit: &Unit) -> PathBuf {
    unit.out_dir.join(format!("{}.modules", unit.stem))
}

fn index_entry(index: &Path, product: &Path) -> Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    fs::read(product).with_context(|| format!("cannot read {}", product.display()))?.hash(&mut hasher);
    Ok(index.join(format!("{:016x}", hasher.finish())))
}

/// Forgets the modules of the crate's last build.
pub(super) fn clear(unit: &Unit) -> Result<()> {
    let folder = folder(unit);
    let removed = if folder.exists() { fs::remove_dir_all(&folder) } else { Ok(()) };
    removed.and_then(|()| fs::create_dir(&folder)).with_context(|| format!("cannot make {}", folder.display()))
}

/// Keeps a module, under the name that rustc gave it.
pub(super) fn save(unit: &Unit, text: &[u8]) -> Result<()> {
    let name = bitcode::source_name(text);
    let file = folder(unit).join(format!("{}.ll", name.context("a module has no name")?.as_bstr()));
    fs::write(&file, text).with_context(|| format!("cannot write {}", file.display()))
}

/// Enters the finished crate in the index.
pub(super) fn register(unit: &Unit, index: &Path) -> Result<()> {
    fs::create_dir_all(index).with_context(|| format!("cannot make {}", index.display()))?;
    let folder = std::path::absolute(folder(unit))?;
    for product in unit.products().filter(|product| product.is_file()) {
        let entry = index_entry(index, &product)?;
        fs::write(&entry, folder.as_os_str().as_bytes())
            .with_context(|| format!("cannot write {}", entry.display()))?;
    }
    Ok(())
}

/// The files that hold the modules of one of Cargo's products. One with no optimized code has none.
pub fn modules_of(index: &Path, product: &Path) -> Result<Vec<PathBuf>> {
    if !product.is_file() {
        return Ok(Vec::new());
    }
    let Ok(folder) = fs::read(index_entry(index, product)?) else { return Ok(Vec::new()) };
    let folder = Path::new(OsStr::from_bytes(&folder));
    let files = fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))?;
    files.map(|file| Ok(file?.path())).collect()
}
