//! How the compilations of a build learn that they are part of a comparison, and report to it.

use std::collections::BTreeSet;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::Variant;
use crate::{cc, process};

/// Part of the [fingerprint](crate::fingerprint), and different for each step, so Cargo and ccache compile again.
const STEP_VARIABLE: &str = "MEMOPT_COMPARE_STEP";
const HEAP_VARIABLE: &str = "MEMOPT_HEAP";
/// Exists once memopt has been run. It lists the sources that were compiled with optimization, each ended by a zero.
const SOURCES: &str = "sources";
/// Exists once a module has been optimized.
const OPTIMIZED: &str = "optimized";

/// One run of the build. Its folder has the variant's name.
pub struct Step {
    pub(super) folder: PathBuf,
}

impl Step {
    pub(super) fn new(parent: &Path, variant: Variant) -> Result<Self> {
        let folder = parent.join(variant.name());
        fs::create_dir(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        Ok(Self { folder })
    }

    /// The step that this process is a part of, if any.
    pub fn current() -> Option<Self> {
        env::var_os(STEP_VARIABLE).map(|folder| Self { folder: folder.into() })
    }

    pub(crate) fn is_plain(&self) -> bool {
        self.folder.ends_with(Variant::Plain.name())
    }

    /// Makes a build part of this step.
    pub(super) fn apply(&self, build: &mut Command) {
        build.env(STEP_VARIABLE, &self.folder).env_remove(HEAP_VARIABLE);
        if self.is_plain() {
            build.env_remove(crate::PROFILE_VARIABLE);
        } else if self.folder.ends_with(Variant::FastHeap.name()) {
            build.env(HEAP_VARIABLE, "fast");
        }
    }

    /// Reports a command of `memopt cc`. In the plain build, this process then becomes the compiler.
    pub fn enter(&self, compiler: &OsStr, args: &[OsString]) -> Result<()> {
        let is_optimized = cc::is_optimizing(args);
        let mut list = Vec::new();
        for source in args.iter().map(Path::new).filter(|file| is_optimized && cc::is_source(file)) {
            list.extend(path::absolute(source)?.as_os_str().as_bytes());
            list.push(0);
        }
        self.append(SOURCES, &list)?;
        if self.is_plain() {
            return Err(process::exec(Command::new(compiler).args(args)));
        }
        Ok(())
    }

    /// Reports that `cargo memopt` has a crate to compile.
    pub(crate) fn record_crate(&self) -> Result<()> {
        self.append(SOURCES, b"")
    }

    /// Reports that a module was optimized.
    pub fn record_module(&self) -> Result<()> {
        self.append(OPTIMIZED, b"")
    }

    fn append(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let file = File::options().create(true).append(true).open(self.folder.join(name));
        file.and_then(|mut file| file.write_all(bytes)).context("cannot report to `memopt compare`")
    }

    /// `None` if memopt was never run.
    pub(super) fn sources(&self) -> Option<BTreeSet<PathBuf>> {
        let list = fs::read(self.folder.join(SOURCES)).ok()?;
        let names = list.split(|&byte| byte == 0).filter(|name| !name.is_empty());
        Some(names.map(|name| OsStr::from_bytes(name).into()).collect())
    }

    pub(super) fn has_optimized(&self) -> bool {
        self.folder.join(OPTIMIZED).exists()
    }
}
