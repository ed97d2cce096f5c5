//! A compiler launcher for clang.
//!
//! A [plain compilation](direct) is one run of clang, with the shim. For any other command, clang's driver is the only
//! thing that understands it, so it is asked for its plan (`-###`), and the plan is carried out here. Each optimized
//! compilation in it gets the shim too or, where that cannot serve, is [split in two](compile) around the
//! transformation. The transformation of LTO objects can wait for their [link].

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail};

use self::compile::Compile;
use self::direct::Plain;
pub use self::entries::read_database;
use self::job::Job;
pub(crate) use self::job::is_optimizing;
use self::link::Link;
pub use self::link::{Allocator, LinkTime};
use self::plan::Plan;
pub use self::source::Source;
use crate::heap::{self, Runtime, Survey};
use crate::process::{self, Scratch};
use crate::shim::Shim;
use crate::{Transform, terminal, words};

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

/// The one cache that can only run a compiler, and so has to come after memopt.
const SCCACHE: &str = "sccache";

/// What a build does to the code that passes through clang.
#[derive(Clone, Copy)]
pub struct Launcher<'a> {
    /// Applied to each optimized compilation.
    pub transform: Transform<'a>,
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
        let (cache, command) = match command {
            [first, rest @ ..] if Path::new(first).file_stem() == Some(SCCACHE.as_ref()) => (Some(first), rest),
            _ => (None, command),
        };
        let (compiler, args) = command.split_first().context("no compiler is given")?;
        let wants_fast_heap = heap::is_wanted()?;
        let given = words::expand_response_files(args);
        // A pipe can be read only once.
        let args = if args.iter().any(|arg| words::names_stream(arg)) { &given } else { args };
        let as_given = || {
            let mut command = Command::new(cache.unwrap_or(compiler));
            command.args(cache.and(Some(compiler))).args(args);
            command
        };
        let has = |prefix: &str| given.iter().any(|arg| arg.as_encoded_bytes().starts_with(prefix.as_bytes()));
        if has("-###") || has("-fdriver-only") {
            return Err(process::exec(&mut as_given()));
        }

        let lto_waits_for_link = self.link_time.is_some_and(|link_time| link_time.prepare.is_none());
        let plain = Plain::recognize(compiler, &given).filter(|plain| !plain.has_lto || lto_waits_for_link);
        if let Some(plain) = plain.filter(|_| self.place == Place::After && direct::can_take_shim(compiler)) {
            if !plain.needs_shim {
                return Err(process::exec(&mut as_given()));
            }
            if let Some(shim) = Shim::new()? {
                let mut keyed = as_given();
                if cache.is_some() {
                    // No path has this prefix, but the cache keys on it.
                    keyed.arg(format!("-fdebug-prefix-map=/memopt/{}-{}=/memopt", crate::fingerprint()?, self.name));
                }
                return direct::run(&shim, self.name, keyed, as_given()).map(process::exit_code);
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
            database::write_entries(compiler, args, &given, &scratch)?;
        }
        io::stderr().write_all(&plan.messages)?;
        build.carry_out(&scratch)
    }
}

/// A plan, and what to apply to its jobs.
struct Build<'a> {
    plan: &'a Plan,
    launcher: Launcher<'a>,
    wants_fast_heap: bool,
}

impl<'a> Build<'a> {
    fn transform_for(&self, compile: &Compile<'_>) -> Option<Transform<'a>> {
        match self.launcher.link_time {
            Some(link_time) if compile.can_wait_for_link() => link_time.prepare,
            _ => Some(self.launcher.transform),
        }
    }

    fn link(&self, job: &Job) -> Option<Link<'a>> {
        Link::new(job, &self.plan.clang_folder, self.launcher.link_time?)
    }

    fn wants_fast_heap_in(&self, job: &Job) -> bool {
        self.wants_fast_heap && job.is_linker()
    }

    fn has_work(&self) -> bool {
        let jobs = &self.plan.jobs;
        // A link's inputs cannot be looked at before they are compiled.
        let links = jobs.iter().any(Link::is_link);
        jobs.iter().filter_map(Compile::optimized).any(|compile| links || self.transform_for(&compile).is_some())
            || jobs.iter().any(|job| self.wants_fast_heap_in(job) || self.link(job).is_some())
    }

    fn run(&self, job: &'a Job, scratch: &Scratch) -> Result<ExitStatus> {
        if let Some(compile) = Compile::optimized(job)
            && let Some(transform) = self.transform_for(&compile)
        {
            return match self.run_with_shim(job, &compile, scratch)? {
                Some(status) => Ok(status),
                None => compile.run(self.launcher.place, transform, scratch),
            };
        }
        if self.wants_fast_heap_in(job)
            && let Some(runtime) = Runtime::new(Survey::of(&job.args), scratch)?
        {
            return self.link_with(&runtime, job, scratch);
        }
        match self.link(job) {
            Some(link) => link.run(scratch, || job.run(scratch)),
            None => job.run(scratch),
        }
    }

    /// `None` if the job has to be split instead.
    fn run_with_shim(&self, job: &Job, compile: &Compile<'_>, scratch: &Scratch) -> Result<Option<ExitStatus>> {
        if self.launcher.place != Place::After || !compile.suits_shim() || !direct::can_take_shim(&job.program) {
            return Ok(None);
        }
        let Some(shim) = Shim::new()? else { return Ok(None) };
        direct::run(&shim, self.launcher.name, job.command(scratch)?, job.command(scratch)?).map(Some)
    }

    fn link_with(&self, runtime: &Runtime, planned: &Job, scratch: &Scratch) -> Result<ExitStatus> {
        let job = Job { program: planned.program.clone(), args: runtime.added_to(&planned.args) };
        let untransformed = || runtime.link(job.command(scratch)?, || planned.run(scratch));
        let status = match self.link(&job) {
            Some(link) => link.with_fast_heap(runtime).run(scratch, untransformed)?,
            None => untransformed()?,
        };
        runtime.mend_dependency_file()?;
        Ok(status)
    }

    /// As in clang, a failure removes the job's output and stops only the jobs that need it.
    fn carry_out(&self, scratch: &Scratch) -> Result<ExitCode> {
        let mut first_failure = None;
        let mut missing = Vec::new();
        for job in &self.plan.jobs {
            if job.args.iter().any(|arg| missing.contains(&arg.as_os_str())) {
                missing.extend(job.output());
                continue;
            }
            let status = self.run(job, scratch);
            if !status.as_ref().is_ok_and(ExitStatus::success) {
                if let Some(output) = job.output().filter(|&output| output != "-" && Path::new(output).is_file()) {
                    let _ = fs::remove_file(output);
                }
                let status = status?;
                if let Some(code) = status.code().filter(|_| job.is_linker()) {
                    // These are clang's words, which editors and scripts know.
                    terminal::say(format_args!("memopt: error: linker command failed with exit code {code}"));
                } else if !job.is_clang() || status.signal().is_some() {
                    terminal::say(format_args!("memopt: error: `{}` failed ({status})", job.program.display()));
                }
                missing.extend(job.output());
                first_failure.get_or_insert(status);
            }
        }
        Ok(first_failure.map_or(ExitCode::SUCCESS, process::exit_code))
    }
}
