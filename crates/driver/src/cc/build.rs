//! Carries out clang's plan, with the transformation in each job that it applies to.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{ExitCode, ExitStatus};

use anyhow::Result;

use super::compile::Compile;
use super::job::Job;
use super::link::Link;
use super::plan::Plan;
use super::{Launcher, Place, direct};
use crate::heap::{Runtime, Survey};
use crate::process::{self, Scratch};
use crate::shim::Shim;
use crate::{Transform, terminal};

/// A plan, and what to apply to its jobs.
pub struct Build<'a> {
    pub plan: &'a Plan,
    pub launcher: Launcher<'a>,
    pub wants_fast_heap: bool,
}

impl<'a> Build<'a> {
    fn transform_for(&self, compile: &Compile<'_>) -> Option<Transform<'a>> {
        match self.launcher.link_time {
            Some(link_time) if compile.can_wait_for_link() => link_time.prepare,
            _ if compile.writes_ir() || compile.place(self.launcher.place) != Place::After => {
                Some(self.launcher.early_transform)
            }
            _ => Some(self.launcher.transform),
        }
    }

    fn link(&self, job: &Job) -> Option<Link<'a>> {
        Link::new(job, &self.plan.clang_folder, self.launcher.link_time?)
    }

    fn wants_fast_heap_in(&self, job: &Job) -> bool {
        self.wants_fast_heap && job.is_linker()
    }

    pub fn has_work(&self) -> bool {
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
                None if compile.can_be_split() => compile.run(self.launcher.place, transform, scratch),
                None => job.run(scratch),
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
        if self.launcher.place != Place::After || !compile.suits_shim() || !direct::can_take_shim(job.program.as_ref())
        {
            return Ok(None);
        }
        let Some(shim) = Shim::new()? else { return Ok(None) };
        shim.run_clang(job.command(scratch)?, self.launcher.name, compile.input.as_ref()).map(Some)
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
    pub fn carry_out(&self, scratch: &Scratch) -> Result<ExitCode> {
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
