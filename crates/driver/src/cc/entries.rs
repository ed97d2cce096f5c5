//! Entries of a compilation database, which clang's driver writes itself, but not while it only prints its plan.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use bstr::ByteSlice;

use crate::process::{self, Scratch};

const FRAGMENTS_OPTION: &str = "-gen-cdb-fragment-path";

/// Writes what `-MJ` or `-gen-cdb-fragment-path` asks for. `expanded` is `args` without response files.
pub fn write_entries(compiler: &OsStr, args: &[OsString], expanded: &[OsString], scratch: &Scratch) -> Result<()> {
    let mut driver = Command::new(compiler);
    driver.arg("-fdriver-only").stdin(Stdio::null());
    if let Some(file) = last_value(expanded, "-MJ") {
        process::read(driver.args(args))?;
        return if file.is_file() { copy_entries(file, file) } else { Ok(()) };
    }
    let Some(folder) = last_value(expanded, FRAGMENTS_OPTION) else { return Ok(()) };
    // Fragments have random names, and other compilations write theirs to the same folder.
    let own_folder = scratch.path().join("fragments");
    let (options, inputs) = args.split_at(args.iter().position(|arg| arg == "--").unwrap_or(args.len()));
    process::read(driver.args(options).arg(FRAGMENTS_OPTION).arg(&own_folder).args(inputs))?;
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    for fragment in fs::read_dir(own_folder).into_iter().flatten().flatten() {
        copy_entries(&fragment.path(), &folder.join(fragment.file_name()))?;
    }
    Ok(())
}

fn last_value<'a>(args: &'a [OsString], option: &str) -> Option<&'a Path> {
    let value = |(index, arg): (usize, &'a OsString)| match arg.as_bytes().strip_prefix(option.as_bytes())? {
        [] => args.get(index + 1).map(Path::new),
        attached => Some(Path::new(OsStr::from_bytes(attached))),
    };
    args.iter().enumerate().rev().find_map(value)
}

/// With our flag in it, an entry would compile nothing.
fn copy_entries(from: &Path, to: &Path) -> Result<()> {
    let copied = fs::read(from).and_then(|text| fs::write(to, text.replace(" \"-fdriver-only\",", "")));
    copied.with_context(|| format!("cannot write {}", to.display()))
}
