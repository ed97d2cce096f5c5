//! Runs the transformation from inside a compiler, into which the library of `memopt-shim` is preloaded.
//!
//! The library starts this executable once for each module, as a [`Filter`].

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::{env, fs};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use memopt_shim::{LIBRARY, variables};
use rustix::fs::{StatVfsMountFlags, statvfs};

use crate::process::{self, Scratch};
use crate::{Transform, terminal};

/// Names the folder of the [`Shim`] that a filter reports to.
const FOLDER_VARIABLE: &str = "__MEMOPT_SHIM_FOLDER";
/// Holds [`Filter::name`].
const NAME_VARIABLE: &str = "__MEMOPT_SHIM_NAME";
/// Stands in for `TMPDIR`, which a build may set anew for the compiler.
pub(crate) const PARENT_VARIABLE: &str = "__MEMOPT_SHIM_PARENT";
/// The files that a filter leaves in the folder.
const STARTED: &str = "started";
const FINISHED: &str = "finished";
const FAILED: &str = "failed";

/// The library for one run of a compiler.
pub(crate) struct Shim {
    scratch: Scratch,
}

impl Shim {
    /// `None` if there is no library for this system, or the loader would not take it from the temporary folder.
    pub fn new() -> Result<Option<Self>> {
        if LIBRARY.is_empty() {
            return Ok(None);
        }
        let scratch =
            Scratch::new_in(&env::var_os(PARENT_VARIABLE).map_or_else(process::temporary_folder, PathBuf::from))?;
        let is_forbidden = statvfs(scratch.path())?.f_flag.contains(StatVfsMountFlags::NOEXEC);
        // `LD_PRELOAD` has no way to quote these.
        if is_forbidden || scratch.path().as_os_str().as_encoded_bytes().find_byteset(" :$").is_some() {
            return Ok(None);
        }
        let file = scratch.path().join(variables::FILE_NAME);
        fs::write(&file, LIBRARY).with_context(|| format!("cannot write {}", file.display()))?;
        Ok(Some(Self { scratch }))
    }

    pub fn folder(&self) -> &Path {
        self.scratch.path()
    }

    /// Has a compiler apply the transformation with this name. Libraries that the user preloads stay first.
    pub fn preload(&self, compiler: &mut Command, name: &str) -> Result<()> {
        let mut libraries = env::var_os("LD_PRELOAD").filter(|others| !others.is_empty());
        libraries.iter_mut().for_each(|others| others.push(":"));
        libraries.get_or_insert_default().push(self.folder().join(variables::FILE_NAME));
        compiler.envs(libraries.map(|libraries| ("LD_PRELOAD", libraries)));
        compiler.env(variables::FILTER, env::current_exe().context("cannot find memopt's own executable")?);
        // These may be left from the compilation that started this one.
        compiler.env_remove(variables::STRIP).env_remove(variables::NOT_INHERITED);
        compiler.env(FOLDER_VARIABLE, self.folder()).env(NAME_VARIABLE, name);
        Ok(())
    }

    /// Compiles `input` with the transformation that has this name. If that fails, it is tried once more without.
    pub fn run_clang(&self, mut clang: Command, name: &str, input: &Path) -> Result<ExitStatus> {
        self.preload(&mut clang, name)?;
        let status = process::run(&mut clang)?.status;
        if !self.may_be_to_blame(status) {
            return Ok(status);
        }
        // The messages have been shown, unless clang ended with the filter. A crash has left its reproducer too.
        if self.has_report(FINISHED) {
            clang.stderr(Stdio::null()).env("CLANG_CRASH_DIAGNOSTICS_DIR", self.folder());
        }
        let status = process::run(clang.env_remove(variables::FILTER))?.status;
        warn_if_spared(status, input.display());
        Ok(status)
    }

    /// The same for a rustc that has been [preloaded](Self::preload). Only the errors of the last try are shown, since
    /// Cargo would repeat others in every later build.
    pub fn run_rustc(&self, rustc: &mut Command, name: &str, is_incremental: bool) -> Result<ExitStatus> {
        let (mut status, mut errors) = hold_errors(rustc, io::stderr())?;
        if self.may_be_to_blame(status) {
            // Neither try may reuse the other's code. Other crates may be using the metadata already, so the flags that
            // enter its hash stay as they are, and Cargo must not hear twice that it is ready.
            if is_incremental {
                rustc.arg(OsString::from_iter(["-Cincremental=".as_ref(), self.folder().as_os_str()]));
            }
            (status, errors) = hold_errors(rustc.env_remove(variables::FILTER), io::sink())?;
            warn_if_spared(status, name);
        }
        io::stderr().write_all(&errors)?;
        Ok(status)
    }

    fn has_report(&self, name: &str) -> bool {
        self.folder().join(name).exists()
    }

    /// A bad setting is not for another try to hide.
    fn may_be_to_blame(&self, status: ExitStatus) -> bool {
        !status.success() && self.has_report(STARTED) && !self.has_report(FAILED) && !crate::is_strict()
    }
}

/// Runs rustc, and returns what it says from its first error on. All before that goes to `earlier` at once.
fn hold_errors(rustc: &mut Command, mut earlier: impl Write) -> Result<(ExitStatus, Vec<u8>)> {
    let mut held = Vec::new();
    let status = process::run_by_line(rustc, |line| {
        let is_held = !held.is_empty() || line.contains_str(r#""level":"error"#);
        if is_held { held.write_all(line) } else { earlier.write_all(line) }
    })?;
    Ok((status, held))
}

fn warn_if_spared(status: ExitStatus, subject: impl Display) {
    if status.success() {
        terminal::say(format_args!(
            "memopt: warning: {subject} compiles only without memopt, and so is left as it was. MEMOPT_STRICT=1 makes that an error"
        ));
    }
}

/// This process, if the library has started it.
pub struct Filter {
    /// Which transformation it is to apply.
    pub name: OsString,
    pub(crate) folder: PathBuf,
}

impl Filter {
    /// An executable that preloads the library must ask this before it reads its arguments.
    pub fn current() -> Option<Self> {
        env::args_os().nth(1).filter(|flag| flag == variables::FILTER_FLAG)?;
        Some(Self { name: env::var_os(NAME_VARIABLE)?, folder: env::var_os(FOLDER_VARIABLE)?.into() })
    }

    /// Transforms the standard input into the standard output.
    pub fn run(&self, transform: Transform<'_>) -> Result<ExitCode> {
        let report = |name| {
            let file = self.folder.join(name);
            fs::write(&file, []).with_context(|| format!("cannot write {}", file.display()))
        };
        report(STARTED)?;
        let mut module = Vec::new();
        io::stdin().read_to_end(&mut module).context("cannot read the compiler's module")?;
        let transformed = transform(module);
        if transformed.is_err() {
            report(FAILED)?;
        }
        let mut out = io::stdout();
        out.write_all(&transformed?).and_then(|()| out.flush()).context("cannot write to the compiler")?;
        report(FINISHED)?;
        Ok(ExitCode::SUCCESS)
    }
}
