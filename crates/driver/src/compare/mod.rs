//! Measures what memopt does for a program.
//!
//! The user's own build runs once for each [`Variant`], as a [`Step`] that tells every compilation what to do. Builds
//! write in place, so the programs of each are kept, and put back before each run. Runs are timed in rounds, each
//! variant once in a random order, so that whatever else the machine does favours none of them.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;

use self::build::Build;
pub use self::functions::Change;
pub use self::in_place::InPlace;
use self::runner::Runner;
pub use self::statistics::{CONFIDENCE, Interval, Verdict};
pub use self::step::Step;
use crate::bisect::MUST_REBUILD;
use crate::process::{self, Scratch, Usage};

mod build;
mod functions;
mod in_place;
mod outputs;
mod programs;
mod runner;
mod statistics;
mod step;

/// Starting a shell and a program takes a large part of a run that is shorter than this many seconds.
const SHORTEST_USEFUL_RUN: f64 = 0.02;
/// The peak memory of a command that does nothing varies by less than this factor.
const FLOOR_MARGIN: f64 = 1.1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    Plain,
    Memopt,
    FastHeap,
}

impl Variant {
    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Memopt => "memopt",
            Self::FastHeap => "fast-heap",
        }
    }
}

/// What follows "the build" in a message.
impl fmt::Display for Variant {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Plain => "without memopt",
            Self::Memopt => "with memopt",
            Self::FastHeap => "with the fast heap",
        })
    }
}

/// What is built and run.
pub trait Project {
    /// A command that compiles everything again, through `memopt cc` or `cargo memopt`.
    fn start_build(&mut self) -> Result<Command>;

    /// The executables and shared libraries that it wrote. `output` is a file with its standard output.
    fn finish_build(&mut self, output: &Path) -> Result<Vec<PathBuf>>;

    /// The shell command to time. It is asked for after the builds.
    fn run_line(&self) -> OsString;
}

pub struct Settings<'a> {
    /// When to stop timing, if the answer is not clear sooner.
    pub limit: Duration,
    /// Whether runs are timed by the processor time that they use, instead of by the wall clock.
    pub cpu_time: bool,
    pub fast_heap: bool,
    pub checks_output: bool,
    pub demangle: fn(&str) -> Option<String>,
    pub progress: &'a dyn Fn(Progress),
}

pub enum Progress {
    /// A new stage begins.
    Stage(String),
    /// The stage has got further.
    Detail(String),
}

#[derive(Clone, Copy)]
pub struct Figures {
    pub run_seconds: f64,
    pub peak_bytes: f64,
    pub code_bytes: f64,
    /// Processor time, which depends less than the wall clock on downloads and on the number of jobs.
    pub build_seconds: f64,
}

/// One variant against the plain build.
#[derive(Clone)]
pub struct Outcome {
    pub variant: Variant,
    pub figures: Figures,
    pub run_time: Interval,
    pub verdict: Verdict,
    /// An earlier variant whose programs have the same machine code.
    pub same_code_as: Option<Variant>,
    /// The functions that gained and lost most, from the greatest gain to the greatest loss.
    pub functions: Vec<Change>,
}

pub struct Comparison {
    pub plain: Figures,
    pub outcomes: Vec<Outcome>,
    pub rounds: usize,
    /// The peak memory that is measured for a command that does nothing. A real peak may be lower.
    pub memory_floor: f64,
    pub outputs_checked: bool,
    /// What the reader should know before trusting the figures.
    pub notes: Vec<String>,
}

/// Builds, checks and times each variant. The build with memopt is the one that stays in place.
pub fn run(project: &mut dyn Project, settings: &Settings<'_>) -> Result<Comparison> {
    let scratch = Scratch::new()?;
    let folder = std::path::absolute(scratch.path())?;
    let mut notes = Vec::new();
    let mut builds = build::all(project, settings, &folder, &mut notes)?;
    let mut runner = Runner::new(project.run_line(), &builds, &folder)?;

    (settings.progress)(Progress::Stage("Checking that the programs work".into()));
    let outputs_checked = runner.check(&builds, settings.checks_output, &mut notes)?;
    for build in &mut builds {
        build.code = runner.programs.code(build)?;
    }
    if builds[0].code.is_marked {
        notes.push(format!("The build without memopt has code that memopt optimized earlier. {MUST_REBUILD}."));
    }
    let has_memopts_code = |build: &Build| build.code.hash == builds[1].code.hash;
    let idle_heap = builds.get(2).is_some_and(has_memopts_code).then(|| builds.remove(2));

    let timing = time(&runner, &builds, settings)?;
    let memory_floor = FLOOR_MARGIN * process::measure(Command::new("sh").args(["-c", ":"]))?.peak_bytes as f64;
    let plain = figures(&builds[0], &timing.runs[0], settings);
    if plain.run_seconds < SHORTEST_USEFUL_RUN {
        notes.push("Much of so short a run goes into starting it. Give the program more work.".into());
    } else if !timing.intervals.iter().all(Interval::is_clear) {
        notes.push(
            "The timing reached its limit. A higher --limit or a quieter machine gives narrower intervals.".into(),
        );
    }
    let mut outcomes = Vec::new();
    for ((build, runs), &run_time) in builds.iter().zip(&timing.runs).skip(1).zip(&timing.intervals) {
        let same_code_as = (build.code.hash == builds[0].code.hash).then_some(Variant::Plain);
        // Then any difference in time is chance.
        let verdict = if same_code_as.is_some() { Verdict::NoDifference } else { run_time.verdict() };
        let figures = figures(build, runs, settings);
        outcomes.push(Outcome {
            variant: build.variant,
            figures,
            run_time,
            verdict,
            same_code_as,
            functions: Vec::new(),
        });
    }
    if outcomes[0].same_code_as.is_some() {
        notes.push("memopt left the machine code as it was.".into());
    }
    if let Err(error) = functions::compare(&runner, &builds, &mut outcomes, plain.run_seconds, settings) {
        notes.push(format!("No functions are listed: {error:#}"));
    }
    if let Some(build) = idle_heap {
        notes.push("The fast heap stepped aside: its build has the same machine code as memopt's alone.".into());
        let figures = Figures { build_seconds: build.seconds, ..outcomes[0].figures };
        let same_code_as = Some(Variant::Memopt);
        outcomes.push(Outcome { variant: build.variant, figures, same_code_as, ..outcomes[0].clone() });
    }
    Ok(Comparison { plain, outcomes, rounds: timing.runs[0].len(), memory_floor, outputs_checked, notes })
}

struct Timing {
    /// For each build, one for each round.
    runs: Vec<Vec<Usage>>,
    /// For each build but the plain one.
    intervals: Vec<Interval>,
}

fn time(runner: &Runner, builds: &[Build], settings: &Settings<'_>) -> Result<Timing> {
    let limit = settings.limit.as_secs_f64();
    (settings.progress)(Progress::Stage(format!("Timing, until the answer is clear or for about {limit} s")));
    let start = Instant::now();
    let mut order: Vec<usize> = (0..builds.len()).collect();
    let mut runs = vec![Vec::new(); builds.len()];
    let mut ratios = vec![Vec::new(); builds.len() - 1];
    loop {
        fastrand::shuffle(&mut order);
        for &index in &order {
            runs[index].push(runner.time(&builds[index])?);
        }
        let round = runs[0].len();
        let latest = |runs: &[Usage]| seconds(&runs[round - 1], settings);
        let mut detail = format!("Round {round}");
        for ((build, own), ratios) in builds.iter().zip(&runs).skip(1).zip(&mut ratios) {
            ratios.push(latest(own) / latest(&runs[0]));
            let change = 100.0 * (statistics::median(ratios.iter().copied()) - 1.0);
            detail += &format!(", {change:+.1}% {}", build.variant);
        }
        (settings.progress)(Progress::Detail(detail));
        if let Some(intervals) = statistics::conclude(&ratios, start.elapsed() >= settings.limit) {
            return Ok(Timing { runs, intervals });
        }
    }
}

/// Never zero, which a coarse clock can give.
fn seconds(run: &Usage, settings: &Settings<'_>) -> f64 {
    let time = if settings.cpu_time { run.cpu_time } else { run.wall_time };
    time.max(Duration::from_micros(1)).as_secs_f64()
}

fn figures(build: &Build, runs: &[Usage], settings: &Settings<'_>) -> Figures {
    Figures {
        run_seconds: statistics::median(runs.iter().map(|run| seconds(run, settings))),
        peak_bytes: statistics::median(runs.iter().map(|run| run.peak_bytes as f64)),
        code_bytes: build.code.bytes as f64,
        build_seconds: build.seconds,
    }
}
