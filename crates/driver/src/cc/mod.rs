//! A compiler launcher for clang.
//!
//! A [plain compilation](direct) is one run of clang, with the shim. For any other command, clang's driver is the only
//! thing that understands it, so it is asked for its plan (`-###`), and the plan is [carried out](build) here. Each optimized
//! compilation in it gets the shim too or, where that cannot serve, is [split in two](compile) around the
//! transformation. The transformation of LTO objects can wait for their [link].

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail};

use self::build::Build;
pub use self::database::read_database;
use self::direct::Plain;
pub(crate) use self::job::is_optimizing;
use self::link::Link;
pub use self::link::{Allocator, LinkTime};
use self::plan::Plan;
pub use self::source::Source;
use crate::process::{self, Scratch};
use crate::shim::Shim;
use crate::{Transform, heap, stand_in, words};

mod build;
mod compile;
mod database;
mod direct;
mod entries;
mod job;
pub(crate) mod link;
mod plan;
mod source;

/// Where in LLVM's pipeline the transformation runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Place {
    /// After all of it. Only code generation follows.
    #[default]
    After,
    /// After inlining and simplification. LLVM's whole pipeline follows.
    BeforeVectorization,
    /// On the front end's output. Sanitizers then check the transformed code as they would the user's own.
    Before,
}

impl FromStr for Place {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "after" => Ok(Self::After),
            "before-vectorization" => Ok(Self::BeforeVectorization),
            "before" => Ok(Self::Before),
            _ => bail!("the places are `after`, `before-vectorization` and `before`"),
        }
    }
}

/// Those of the languages that clang compiles, preprocessed or not.
const SOURCE_EXTENSIONS: [&str; 10] = ["c", "i", "C", "cc", "cp", "cpp", "cxx", "c++", "ii", "m"];

pub fn is_source(file: &Path) -> bool {
    SOURCE_EXTENSIONS.iter().any(|known| file.extension() == Some(known.as_ref()))
}

/// A cache that can only run a compiler. It is named after memopt, which then goes [inside it](stand_in).
const SCCACHE: &str = "sccache";

/// What a build does to the code that passes through clang.
#[derive(Clone, Copy)]
pub struct Launcher<'a> {
    /// Applied to each optimized compilation, if only code generation follows.
    pub transform: Transform<'a>,
    /// Applied instead if LLVM's passes may follow.
    pub early_transform: Transform<'a>,
    /// What this executable calls `transform` when it is a [`Filter`](crate::shim::Filter).
    pub name: &'a str,
    pub place: Place,
    /// What is applied to LTO objects instead.
    pub link_time: Option<LinkTime<'a>>,
}

impl Launcher<'_> {
    /// Does what a compiler's command does, one job at a time. When there is nothing to transform, this process becomes
    /// the compiler and the call does not return.
    pub fn run(&self, command: &[OsString]) -> Result<ExitCode> {
        let (compiler, args) = command.split_first().context("no compiler is given")?;
        if Path::new(compiler).file_stem() == Some(SCCACHE.as_ref()) {
            return Err(process::exec(&mut under_cache(compiler, args)?));
        }
        let wants_fast_heap = heap::is_wanted()?;
        let given = words::expand_response_files(args);
        // A pipe can be read only once.
        let args = if args.iter().any(|arg| words::names_stream(arg)) { &given } else { args };
        let as_given = || {
            let mut command = Command::new(compiler);
            command.args(args);
            command
        };
        let has = |prefix: &str| given.iter().any(|arg| arg.as_encoded_bytes().starts_with(prefix.as_bytes()));
        if has("-###") || has("-fdriver-only") {
            return Err(process::exec(&mut as_given()));
        }

        let lto_waits_for_link = self.link_time.is_some_and(|link_time| link_time.prepare.is_none());
        if self.place == Place::After
            && let Ok(path) = which::which(compiler)
            && let Some(plain) = Plain::recognize(&path, &given)
            && (lto_waits_for_link || !plain.has_lto)
            && direct::can_take_shim(&path)
        {
            if !plain.needs_shim {
                return Err(process::exec(&mut as_given()));
            }
            if let Some(shim) = Shim::new()? {
                return shim.run_clang(as_given(), self.name, &plain.input).map(process::exit_code);
            }
        }

        let scratch = Scratch::new()?;
        let plan = Plan::ask(Command::new(compiler), args, &scratch)?;
        let build = Build { plan: &plan, launcher: *self, wants_fast_heap };
        // Starting the driver again would cost as much as a small link. Build systems parse its own `-v`.
        let only_links = matches!(&plan.jobs[..], [job] if Link::is_link(job)) && !has("-v") && !has("--verbose");
        if !only_links && !build.has_work() {
            drop(scratch);
            return Err(process::exec(&mut as_given()));
        }
        if has("-MJ") || has("-gen-cdb-fragment-path") {
            entries::write_entries(compiler, args, &given, &scratch)?;
        }
        io::stderr().write_all(&plan.messages)?;
        build.carry_out(&scratch)
    }
}

/// The cache, with a stand-in for the compiler of `command`.
fn under_cache(cache: &OsStr, command: &[OsString]) -> Result<Command> {
    let (compiler, args) = command.split_first().context("no compiler is given")?;
    let compiler = which::which(compiler).with_context(|| format!("cannot find `{}`", compiler.display()))?;
    let own_args: Vec<_> = env::args_os().take(env::args_os().len() - command.len() - 1).skip(1).collect();
    // The cache would have looked at the compiler's file.
    let file = compiler.metadata().with_context(|| format!("cannot read {}", compiler.display()))?;
    let key = (crate::fingerprint()?, file.len(), file.modified()?);
    let settings = crate::variables(crate::is_setting);
    let mut cache = Command::new(cache);
    cache.arg(stand_in::write(&stand_in::users_folder()?, &settings, &own_args, compiler.as_ref(), key)?).args(args);
    Ok(cache)
}
