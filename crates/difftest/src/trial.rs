//! Puts programs through one pipeline, and finds which of them it breaks and with which rewrite.

use std::fmt;
use std::process::Command;
use std::time::Duration;

use memopt_testkit::llvm;

use crate::Options;
use crate::runner::{Batch, Expected, Outcome, Runner, attempt, scratch, write};
use crate::trace::{Violation, instrument};

const RUN_LIMIT: Duration = Duration::from_secs(2);
pub const OPTIMIZER_SECONDS: &str = "60";
const MAX_REWRITES: u32 = 1 << 20;

/// The pipeline's name when no `-passes` is given.
pub const DEFAULT_PIPELINE: &str = "default";
/// The name for leaving the optimizer out. A failure then lies with the generator or with LLVM.
pub const NO_PIPELINE: &str = "nothing";

#[derive(Clone, Debug)]
pub enum Symptom {
    OptimizerFailed(String),
    InvalidOutput(String),
    WrongResult(String),
    /// The result is right, but might not be with a second thread.
    AddedRace(String),
    /// The result is right, but the program would crash if a page that the original leaves alone were protected.
    AddedFault(String),
}

impl fmt::Display for Symptom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Symptom::OptimizerFailed(why) => write!(f, "the optimizer failed: {why}"),
            Symptom::InvalidOutput(why) => write!(f, "LLVM rejects the output: {why}"),
            Symptom::WrongResult(what) => write!(f, "the program {what}"),
            Symptom::AddedRace(what) => write!(f, "the program may race: it {what}"),
            Symptom::AddedFault(what) => write!(f, "the program may fault: it {what}"),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub runner: &'a Runner,
    pub options: &'a Options,
    pub pipeline: &'a str,
    pub rewrite_limit: Option<u32>,
}

impl Trial<'_> {
    pub fn arguments(&self) -> Vec<String> {
        let passes = (self.pipeline != DEFAULT_PIPELINE).then(|| format!("-passes={}", self.pipeline));
        let limit = self.rewrite_limit.map(|limit| format!("-opt-bisect-limit={limit}"));
        self.options.arguments.iter().cloned().chain(["-S".into()]).chain(passes).chain(limit).collect()
    }

    pub fn optimize(&self, module: &str) -> Result<String, Symptom> {
        if self.pipeline == NO_PIPELINE {
            return Ok(module.into());
        }
        let folder = scratch();
        write(folder.path().join("input.ll"), module);
        let mut command = Command::new("timeout");
        command.args(["--verbose", OPTIMIZER_SECONDS]).arg(&self.options.optimizer).args(self.arguments());
        // Plain names keep the temporary folder's out of the output.
        attempt(command.args(["input.ll", "-o", "output.ll"]).current_dir(&folder))
            .map_err(Symptom::OptimizerFailed)?;
        let output = folder.path().join("output.ll");
        match &self.options.then {
            Some(passes) => {
                attempt(llvm("opt").args(["-S", "-passes", passes]).arg(output)).map_err(Symptom::InvalidOutput)
            }
            None => std::fs::read_to_string(output).map_err(|error| Symptom::OptimizerFailed(error.to_string())),
        }
    }

    /// The first program that misbehaves, or why none could be run.
    fn check(&self, batch: &Batch) -> Result<Option<(usize, Symptom)>, Symptom> {
        let module = self.optimize(&batch.module)?;
        let is_traced = self.options.trace && batch.expected.iter().all(|expected| expected.permissions.is_some());
        let module = if is_traced { instrument(&module) } else { module };
        let outcomes = self.runner.run(&module, batch.expected.len(), RUN_LIMIT).map_err(Symptom::InvalidOutput)?;
        let mut judged =
            outcomes.into_iter().zip(&batch.expected).map(|(got, want)| judge(got, want, is_traced)).enumerate();
        Ok(judged.find_map(|(index, verdict)| Some((index, verdict.err()?))))
    }

    /// Finds a program that fails. When a whole batch is lost, as in a crash, its halves are tried in turn.
    pub fn find_failure<P>(&self, programs: &[P], batch: &impl Fn(&[P]) -> Batch) -> Option<(usize, Symptom)> {
        if programs.is_empty() { None } else { self.find_failure_in(&batch(programs), programs, batch) }
    }

    pub fn find_failure_in<P>(
        &self,
        whole: &Batch,
        programs: &[P],
        batch: &impl Fn(&[P]) -> Batch,
    ) -> Option<(usize, Symptom)> {
        self.check(whole).unwrap_or_else(|symptom| {
            let (first, second) = programs.split_at(programs.len() / 2);
            let narrowed = (!first.is_empty()).then(|| {
                let in_second = || self.find_failure(second, batch).map(|(index, found)| (first.len() + index, found));
                self.find_failure(first, batch).or_else(in_second)
            });
            narrowed.flatten().or(Some((0, symptom)))
        })
    }

    pub fn limited_to(&self, rewrites: u32) -> Self {
        Trial { rewrite_limit: Some(rewrites), ..*self }
    }

    /// The number of a rewrite such that stopping before it passes and stopping after it fails.
    pub fn first_bad_rewrite(&self, batch: &Batch) -> Option<u32> {
        let passes = |limit| matches!(self.limited_to(limit).check(batch), Ok(None));
        if !passes(0) {
            return None;
        }
        let mut bad = (0..=MAX_REWRITES.ilog2()).step_by(4).map(|power| 1 << power).find(|&limit| !passes(limit))?;
        let mut good = bad >> 4;
        while bad - good > 1 {
            let middle = u32::midpoint(good, bad);
            *(if passes(middle) { &mut good } else { &mut bad }) = middle;
        }
        Some(bad)
    }
}

fn judge(outcome: Outcome, expected: &Expected, is_traced: bool) -> Result<(), Symptom> {
    let finished = outcome.map_err(|end| Symptom::WrongResult(format!("ends with {end}")))?;
    if finished.checksum != expected.checksum {
        return Err(Symptom::WrongResult(format!("computes {:x}, not {:x}", finished.checksum, expected.checksum)));
    }
    let Some(permissions) = expected.permissions.as_ref().filter(|_| is_traced) else { return Ok(()) };
    permissions.check(&finished.trace).map_err(|violation| match violation {
        Violation::Race(what) => Symptom::AddedRace(what),
        Violation::Fault(what) => Symptom::AddedFault(what),
    })
}
