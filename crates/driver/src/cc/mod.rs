//! A compiler launcher for clang.
//!
//! Clang's driver is the only thing that understands clang's command line, so it is asked for its plan (`-###`), and
//! the plan is carried out here with each optimized compilation split in two around the transformation. The
//! transformation of LTO objects can wait for their link.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};
use std::str::FromStr;

use anyhow::{Error, Result, bail};

use self::compile::Compile;
pub use self::entries::read_database;
use self::job::Job;
use self::link::Link;
pub use self::link::{Allocator, LinkTime};
use self::plan::Plan;
pub use self::source::Source;
use crate::heap::{self, Runtime, Survey};
use crate::process::{self, Scratch};
use crate::{Plugin, Transform, terminal, words};

mod compile;
mod database;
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

/// Does what `compiler args` does, with `plugin` applied to each optimized compilation, one job at a time.
///
/// With `link_time`, that applies to LTO objects instead. When there is nothing to apply either to, this process
/// becomes the compiler and the call does not return.
pub fn launch(
    compiler: &OsStr,
    args: &[OsString],
    place: Place,
    plugin: Plugin<'_>,
    link_time: Option<LinkTime<'_>>,
) -> Result<ExitCode> {
    let given = words::expand_response_files(args);
    let has = |prefix: &str| given.iter().any(|arg| arg.as_encoded_bytes().starts_with(prefix.as_bytes()));
    // A pipe can be read only once.
    let mut args = if args.iter().any(|arg| words::names_stream(arg)) { given.clone() } else { args.to_vec() };
    if !has("-###") && !has("-fdriver-only") {
        let scratch = Scratch::new()?;
        let mut plan = Plan::ask(Command::new(compiler), &args, &scratch)?;
        if !plugin.link_inputs.is_empty() && plan.jobs.iter().any(|job| !job.is_clang()) {
            // A job that is not clang's own may be an assembler, and then these go unused.
            args.push("--start-no-unused-arguments".into());
            args.extend(plugin.link_inputs.iter().flat_map(|input| ["-Xlinker".into(), input.into()]));
            args.push("--end-no-unused-arguments".into());
            plan = Plan::ask(Command::new(compiler), &args, &scratch)?;
        }
        let build = Build { plan: &plan, place, plugin, link_time, wants_fast_heap: heap::is_wanted()? };
        if build.has_work() {
            if has("-MJ") || has("-gen-cdb-fragment-path") {
                database::write_entries(compiler, &args, &given, &scratch)?;
            }
            io::stderr().write_all(&plan.messages)?;
            return build.carry_out(&scratch);
        }
    }
    Err(process::exec(Command::new(compiler).args(args)))
}

/// A plan, and what to apply to its jobs.
struct Build<'a> {
    plan: &'a Plan,
    place: Place,
    plugin: Plugin<'a>,
    link_time: Option<LinkTime<'a>>,
    wants_fast_heap: bool,
}

impl<'a> Build<'a> {
    fn transform_for(&self, compile: &Compile<'_>) -> Option<Transform<'a>> {
        match self.link_time {
            Some(link_time) if compile.can_wait_for_link() => link_time.prepare,
            _ => Some(self.plugin.transform),
        }
    }

    fn link(&self, job: &Job) -> Option<Link<'a>> {
        Link::new(job, &self.plan.clang_folder, self.link_time?)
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
            return compile.run(self.place, transform, scratch);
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
                if !job.is_clang() || status.signal().is_some() {
                    terminal::say(format_args!("memopt: error: `{}` failed ({status})", job.program.display()));
                }
                missing.extend(job.output());
                first_failure.get_or_insert(status);
            }
        }
        Ok(first_failure.map_or(ExitCode::SUCCESS, process::exit_code))
    }
}
