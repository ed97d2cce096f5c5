//! A compiler launcher for clang.
//!
//! Clang's driver is the only thing that understands clang's command line, so it is asked for its plan (`-###`), and
//! the plan is carried out here with each optimized compilation split in two around the transformation.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};
use std::str::FromStr;

use anyhow::{Error, Result, bail};

use self::compile::Compile;
use self::job::Job;
use self::plan::Plan;
pub use self::source::Source;
use crate::process::{self, Scratch};
use crate::{Plugin, terminal, words};

mod compile;
mod database;
mod job;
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
/// When there is none, this process becomes the compiler and the call does not return.
pub fn launch(compiler: &OsStr, args: &[OsString], place: Place, plugin: Plugin<'_>) -> Result<ExitCode> {
    let given = words::expand_response_files(args);
    let has = |prefix: &str| given.iter().any(|arg| arg.as_encoded_bytes().starts_with(prefix.as_bytes()));
    // A pipe can be read only once.
    let mut args = if args.iter().any(|arg| words::names_stream(arg)) { given.clone() } else { args.to_vec() };
    if !has("-###") && !has("-fdriver-only") {
        let scratch = Scratch::new()?;
        let mut plan = Plan::ask(compiler, &args, Path::new("."), &scratch)?;
        if !plugin.link_inputs.is_empty() && plan.jobs.iter().any(|job| !job.is_clang()) {
            // A job that is not clang's own may be an assembler, and then these go unused.
            args.push("--start-no-unused-arguments".into());
            args.extend(plugin.link_inputs.iter().flat_map(|input| ["-Xlinker".into(), input.into()]));
            args.push("--end-no-unused-arguments".into());
            plan = Plan::ask(compiler, &args, Path::new("."), &scratch)?;
        }
        if plan.jobs.iter().any(|job| Compile::optimized(job).is_some()) {
            if has("-MJ") || has("-gen-cdb-fragment-path") {
                database::write_entries(compiler, &args, &given, &scratch)?;
            }
            io::stderr().write_all(&plan.messages)?;
            return carry_out(&plan.jobs, place, plugin, &scratch);
        }
    }
    Err(process::exec(Command::new(compiler).args(args)))
}

/// As in clang, a failure removes the job's output and stops only the jobs that need it.
fn carry_out(jobs: &[Job], place: Place, plugin: Plugin<'_>, scratch: &Scratch) -> Result<ExitCode> {
    let mut first_failure = None;
    let mut missing = Vec::new();
    for job in jobs {
        if job.args.iter().any(|arg| missing.contains(&arg.as_os_str())) {
            missing.extend(job.output());
            continue;
        }
        let status = match Compile::optimized(job) {
            Some(compile) => compile.run(place, plugin, scratch),
            None => process::run(&mut job.command(scratch)?).map(|output| output.status),
        };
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
