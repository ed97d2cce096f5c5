//! A project that two shell commands build and run. Its programs are found by looking at what the build has changed.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use walkdir::WalkDir;

use super::{Project, programs};

const ANY_MAY_EXECUTE: u32 = 0o111;

pub struct InPlace {
    build: OsString,
    run: OsString,
    /// The files and folders in which to look for programs.
    places: Vec<PathBuf>,
    before: BTreeMap<PathBuf, Stamp>,
}

/// Changes whenever a file is written, even by a tool that sets the time of modification.
#[derive(PartialEq)]
struct Stamp {
    inode: u64,
    seconds: i64,
    nanoseconds: i64,
}

impl InPlace {
    pub fn new(build: OsString, run: OsString, places: &[PathBuf]) -> Result<Self> {
        let places = places.iter().map(path::absolute).collect::<Result<_, _>>()?;
        Ok(Self { build, run, places, before: BTreeMap::new() })
    }

    /// What cannot be read, or does not exist yet, is left out.
    fn executable_files(&self) -> BTreeMap<PathBuf, Stamp> {
        let mut files = BTreeMap::new();
        for place in self.places.iter().flat_map(|place| place.canonicalize()) {
            for entry in WalkDir::new(place).into_iter().filter_entry(|entry| entry.file_name() != ".git").flatten() {
                let Ok(file) = entry.metadata() else { continue };
                if file.is_file() && file.mode() & ANY_MAY_EXECUTE != 0 {
                    let stamp = Stamp { inode: file.ino(), seconds: file.ctime(), nanoseconds: file.ctime_nsec() };
                    files.insert(entry.into_path(), stamp);
                }
            }
        }
        files
    }
}

impl Project for InPlace {
    fn start_build(&mut self) -> Result<Command> {
        self.before = self.executable_files();
        // Some build tools tell of errors on standard output.
        let mut line = OsString::from("exec >&2; ");
        line.push(&self.build);
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(line);
        Ok(shell)
    }

    fn finish_build(&mut self, _: &Path) -> Result<Vec<PathBuf>> {
        let written = self.executable_files().into_iter().filter(|(file, stamp)| self.before.get(file) != Some(stamp));
        let written: Vec<_> = written.map(|(file, _)| file).filter(|file| programs::is_program(file)).collect();
        ensure!(
            !written.is_empty(),
            "the build wrote no executable or shared library in {}. Say where it writes them with --programs",
            self.places.iter().map(|place| place.to_string_lossy()).collect::<Vec<_>>().join(" or ")
        );
        Ok(written)
    }

    fn run_line(&self) -> OsString {
        self.run.clone()
    }
}
