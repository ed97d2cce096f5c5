//! Finds the one rewrite, in a whole build, that makes a test fail.
//!
//! The build is run many times. Each run is a [`Step`]: a folder, named by a variable, from which every compilation
//! learns how many rewrites its module may have, and in which it leaves a [`Report`]. Modules are ordered by name and
//! not by arrival, so parallel builds give the same answer.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::process::{self, Scratch};

/// Part of the [fingerprint](crate::fingerprint), and different for each step, so Cargo and ccache compile again.
const STEP_VARIABLE: &str = "MEMOPT_BISECT_STEP";
const PLAN: &str = "plan.json";
const REPORTS: &str = "reports";
const WATCHED_MODULE: &str = "module.ll";
const LOG: &str = "log";

/// What a compilation did to one module.
#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    /// The same for this module in every build, and different for others.
    pub key: u64,
    /// What people call the module.
    pub name: String,
    /// How many rewrites were made.
    pub rewrites: u64,
    /// A description of the last of them.
    pub last: String,
    /// The pipeline that ran.
    pub passes: String,
    /// Whether the module's link was still to come.
    pub unseen_link: bool,
}

/// The rewrite that makes the test fail.
pub struct Culprit {
    /// It is the last rewrite of this report.
    pub report: Report,
    /// The module's text before any rewrite.
    pub module: Vec<u8>,
}

#[derive(Default, Serialize, Deserialize)]
struct Plan {
    limits: BTreeMap<u64, u64>,
    /// The limit for a module that is not listed.
    others: u64,
    /// The module that holds the last rewrite allowed.
    watched: Option<u64>,
}

impl Plan {
    /// Allows the first `count` rewrites of these modules.
    fn first(mut count: u64, modules: &[Report]) -> Self {
        let mut plan = Self::default();
        for module in modules.iter().filter(|module| module.rewrites > 0) {
            if count == 0 {
                break;
            }
            plan.limits.insert(module.key, count.min(module.rewrites));
            plan.watched = Some(module.key);
            count = count.saturating_sub(module.rewrites);
        }
        plan
    }
}

/// One run of the build.
pub struct Step {
    folder: PathBuf,
    plan: Plan,
}

fn read_json<T: DeserializeOwned>(path: PathBuf) -> Result<T> {
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(&path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

impl Step {
    /// The step that this process is a part of, if any.
    pub fn current() -> Result<Option<Self>> {
        let Some(folder) = env::var_os(STEP_VARIABLE).map(PathBuf::from) else { return Ok(None) };
        Ok(Some(Self { plan: read_json(folder.join(PLAN))?, folder }))
    }

    /// How many rewrites the module with this key may have.
    pub fn limit(&self, key: u64) -> u64 {
        self.plan.limits.get(&key).copied().unwrap_or(self.plan.others)
    }

    /// Tells the search what was done to `module`.
    pub fn record(&self, report: &Report, module: &[u8]) -> Result<()> {
        if self.plan.watched == Some(report.key) {
            fs::write(self.folder.join(WATCHED_MODULE), module)?;
        }
        Ok(fs::write(self.report_path(report.key), serde_json::to_vec(report)?)?)
    }

    fn report_path(&self, key: u64) -> PathBuf {
        self.folder.join(REPORTS).join(key.to_string())
    }

    /// Sorted by name.
    fn reports(&self) -> Result<Vec<Report>> {
        let files = fs::read_dir(self.folder.join(REPORTS))?;
        let mut reports: Vec<Report> = files.map(|file| read_json(file?.path())).collect::<Result<_>>()?;
        reports.sort_by(|a, b| (&a.name, a.key).cmp(&(&b.name, b.key)));
        Ok(reports)
    }

    /// The last rewrite that the plan allows.
    fn culprit(&self) -> Result<Culprit> {
        let key = self.plan.watched.context("the step allows no rewrite")?;
        Ok(Culprit { report: read_json(self.report_path(key))?, module: fs::read(self.folder.join(WATCHED_MODULE))? })
    }

    fn end_of_log(&self) -> String {
        process::end_of_log(&self.folder.join(LOG))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Passes,
    BuildFails,
    TestFails,
}

struct Search<'a> {
    build: &'a OsStr,
    test: &'a OsStr,
    scratch: Scratch,
    steps: usize,
}

impl Search<'_> {
    fn run(&mut self, plan: Plan, title: &str) -> Result<(Step, Verdict)> {
        self.steps += 1;
        let step = Step { folder: std::path::absolute(self.scratch.path().join(self.steps.to_string()))?, plan };
        fs::create_dir_all(step.folder.join(REPORTS))?;
        fs::write(step.folder.join(PLAN), serde_json::to_vec(&step.plan)?)?;
        let log = File::create(step.folder.join(LOG))?;
        let succeeds = |line: &OsStr| {
            let mut shell = Command::new("sh");
            shell.arg("-c").arg(line).env(STEP_VARIABLE, &step.folder).stdin(Stdio::null());
            anyhow::Ok(process::run(shell.stdout(log.try_clone()?).stderr(log.try_clone()?))?.status.success())
        };
        let (verdict, words) = if !succeeds(self.build)? {
            (Verdict::BuildFails, "the build fails")
        } else if !succeeds(self.test)? {
            (Verdict::TestFails, "the test fails")
        } else {
            (Verdict::Passes, "the test passes")
        };
        eprintln!("{title}: {words}");
        Ok((step, verdict))
    }

    /// The step with the first `count` rewrites, if it fails.
    fn failure(&mut self, count: u64, modules: &[Report]) -> Result<Option<Step>> {
        let (step, verdict) = self.run(Plan::first(count, modules), &format!("With {count} of them"))?;
        // A failed build stops early, and then no module can be expected.
        if verdict != Verdict::BuildFails {
            let is_missing = |module: &&Report| step.limit(module.key) > 0 && !step.report_path(module.key).exists();
            if let Some(module) = modules.iter().find(is_missing) {
                bail!("{} was not compiled again, or has changed. {MUST_REBUILD}", module.name);
            }
        }
        Ok((verdict != Verdict::Passes).then_some(step))
    }
}

pub(crate) const MUST_REBUILD: &str = "The build must compile everything each time, as `make -B` does";

/// Runs two shell commands until it has the rewrite without which both succeed and with which one fails.
pub fn search(build: &OsStr, test: &OsStr) -> Result<Culprit> {
    let mut search = Search { build, test, scratch: Scratch::new()?, steps: 0 };
    let (step, verdict) = search.run(Plan { others: u64::MAX, ..Plan::default() }, "With every rewrite")?;
    let modules = step.reports()?;
    ensure!(
        !modules.is_empty(),
        "nothing was optimized by `memopt cc` or `cargo memopt`. {MUST_REBUILD}{}",
        step.end_of_log()
    );
    ensure!(verdict != Verdict::Passes, "there is no failure to look for");

    let (step, verdict) = search.run(Plan::default(), "With none")?;
    ensure!(!step.reports()?.is_empty(), "nothing was compiled again. {MUST_REBUILD}{}", step.end_of_log());
    ensure!(verdict == Verdict::Passes, "no rewrite is at fault: it fails without them{}", step.end_of_log());

    let total = modules.iter().map(|module| module.rewrites).sum();
    eprintln!("There are {total} rewrites");
    let (mut passing, mut failing, mut failure) = (0, total, None);
    while passing + 1 < failing {
        let middle = u64::midpoint(passing, failing);
        match search.failure(middle, &modules)? {
            Some(step) => (failing, failure) = (middle, Some(step)),
            None => passing = middle,
        }
    }
    if failure.is_none() {
        failure = search.failure(total, &modules)?;
    }
    let unsteady = "the failure does not repeat. The test must give the same result for the same build";
    failure.context(unsteady)?.culprit().context(unsteady)
}
