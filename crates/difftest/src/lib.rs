//! Runs random programs before and after an optimizer, and shrinks those that differ. See `docs/testing.md`.

mod c;
mod csmith;
mod generated;
mod runner;
mod trace;
mod trial;

use std::mem::discriminant;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Mutex;
use std::{fmt, fs, slice};

pub use csmith::find_headers as find_csmith_headers;
use rayon::prelude::*;
use runner::{Batch, Runner, write};
use trial::Trial;
pub use trial::{DEFAULT_PIPELINE, NO_PIPELINE, Symptom};

/// The whole pipeline, no pass at all, then each of memopt's passes.
pub const PIPELINES: [&str; 19] = [
    DEFAULT_PIPELINE,
    NO_PIPELINE,
    "early-cse",
    "licm",
    "loop-versioning",
    "gvn",
    "gvn<quick>",
    "gvn-hoist",
    "mldst-motion",
    "dse",
    "memcpyopt",
    "sroa",
    "borrow-copies",
    "heap-to-stack",
    "adce",
    "simplifycfg",
    "sink-addr",
    "shrink-wrap",
    "separate-const-offset-from-gep",
];

const GENERATED_PER_BATCH: u64 = 200;
const C_PER_BATCH: u64 = 80;
const CSMITH_PER_BATCH: u64 = 10;

pub struct Options {
    /// A program that is called like `opt`: an absolute path, or a name on `$PATH`.
    pub optimizer: PathBuf,
    /// The optimizer's first arguments.
    pub arguments: Vec<String>,
    /// The arguments that make the optimizer a launcher, which the compiler's command follows.
    pub launcher_arguments: Vec<String>,
    pub pipelines: Vec<String>,
    /// Whether each batch goes through the first pipeline and just one of the others, taken in turn.
    pub rotate: bool,
    /// Passes for LLVM to run on the optimizer's output, which exposes wrong flags, attributes and metadata.
    pub then: Option<String>,
    /// Whether the accesses of generated programs are checked as well as their checksums.
    pub trace: bool,
    pub first_seed: u64,
    pub generated: u64,
    /// How many programs in C to build through the launcher.
    pub c: u64,
    pub csmith: u64,
    /// No new batch starts once this many programs have failed.
    pub max_failures: usize,
    /// Where each failure gets a folder.
    pub failures: PathBuf,
}

impl Options {
    /// Every pipeline, and no programs yet.
    pub fn new(optimizer: impl Into<PathBuf>, failures: impl Into<PathBuf>) -> Self {
        Options {
            optimizer: optimizer.into(),
            arguments: Vec::new(),
            launcher_arguments: vec!["cc".into()],
            pipelines: PIPELINES.map(String::from).into(),
            rotate: false,
            then: None,
            trace: true,
            first_seed: 0,
            generated: 0,
            c: 0,
            csmith: 0,
            max_failures: 1,
            failures: failures.into(),
        }
    }
}

#[derive(Debug, Default)]
pub struct Report {
    pub generated: u64,
    pub c: u64,
    pub csmith: u64,
    /// How many times a program was optimized, run and compared.
    pub runs: u64,
    pub failures: Vec<Failure>,
}

#[derive(Debug)]
pub struct Failure {
    /// The generator and the seed.
    pub program: String,
    pub pipeline: String,
    pub symptom: Symptom,
    /// Holds the smallest failing program found, as `input.ll` or `program.c`.
    pub folder: PathBuf,
    pub first_bad_rewrite: Option<u32>,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Failure { program, pipeline, symptom, folder, first_bad_rewrite } = self;
        let rewrite = first_bad_rewrite.map_or(String::new(), |number| format!(" at rewrite {number}"));
        write!(f, "{program}, after {pipeline}{rewrite}: {symptom}\n  see {}", folder.display())
    }
}

/// Runs the test on all of Rayon's threads, calling `progress` after each batch.
pub fn run(options: &Options, progress: impl Fn(&Report) + Sync) -> Report {
    let campaign = Campaign { options, runner: Runner::new(), report: Mutex::default(), progress: &progress };
    let start = options.first_seed;
    campaign.in_batches(start..start + options.generated, GENERATED_PER_BATCH, Campaign::test_generated);
    campaign.in_batches(start..start + options.c, C_PER_BATCH, Campaign::test_c);
    // Programs that do not end are replaced by those of later seeds.
    let mut next = start;
    while let Some(missing) = campaign.unless_stopped(|report| options.csmith - report.csmith).filter(|&n| n > 0) {
        campaign.in_batches(next..next + missing, CSMITH_PER_BATCH, Campaign::test_csmith);
        next += missing;
    }
    campaign.report.into_inner().expect("no batch has panicked")
}

struct Campaign<'a> {
    options: &'a Options,
    runner: Runner,
    report: Mutex<Report>,
    progress: &'a (dyn Fn(&Report) + Sync),
}

impl Campaign<'_> {
    fn unless_stopped<T>(&self, read: impl Fn(&Report) -> T) -> Option<T> {
        let report = self.report.lock().expect("no batch has panicked");
        (report.failures.len() < self.options.max_failures).then(|| read(&report))
    }

    fn record(&self, update: impl FnOnce(&mut Report)) {
        let mut report = self.report.lock().expect("no batch has panicked");
        update(&mut report);
        (self.progress)(&report);
    }

    fn in_batches(&self, seeds: Range<u64>, size: u64, test: fn(&Self, Range<u64>, &[Trial])) {
        seeds.clone().step_by(size as usize).par_bridge().for_each(|first| {
            let (runner, options) = (&self.runner, self.options);
            let turn = 1 + (first / size) as usize % (options.pipelines.len() - 1).max(1);
            let chosen = options.pipelines.iter().enumerate().filter(|(n, _)| !options.rotate || [0, turn].contains(n));
            let trials: Vec<_> =
                chosen.map(|(_, pipeline)| Trial { runner, options, pipeline, rewrite_limit: None }).collect();
            if self.unless_stopped(|_| ()).is_some() {
                test(self, first..seeds.end.min(first + size), &trials);
            }
        });
    }

    /// Calls `failed` with one failing program for each trial that has any.
    fn test<P>(
        &self,
        programs: &[P],
        batch: &impl Fn(&[P]) -> Batch,
        trials: &[Trial],
        failed: impl Fn(&Trial, usize, Symptom) -> Failure,
    ) {
        let whole = batch(programs);
        for trial in trials.iter().take_while(|_| !programs.is_empty() && self.unless_stopped(|_| ()).is_some()) {
            let failure =
                trial.find_failure_in(&whole, programs, batch).map(|(index, found)| failed(trial, index, found));
            self.record(|report| {
                report.runs += programs.len() as u64;
                report.failures.extend(failure);
            });
        }
    }

    fn test_generated(&self, seeds: Range<u64>, trials: &[Trial]) {
        let programs: Vec<_> = seeds.clone().map(generated::Program::new).collect();
        let batch = |programs: &[_]| generated::batch(&self.runner, programs);
        self.test(&programs, &batch, trials, |trial, index, symptom| {
            let name = format!("generated-{}", seeds.start + index as u64);
            let before = Trial { pipeline: NO_PIPELINE, ..*trial };
            let (trial, symptom) = match before.find_failure(&programs[index..=index], &batch) {
                Some((_, already)) => (&before, already),
                None => (trial, symptom),
            };
            let small = generated::shrink(programs[index].clone(), |candidates| {
                let (index, found) = trial.find_failure(candidates, &batch)?;
                // A broken program may read whatever its neighbours left behind, so it has to fail by itself too.
                let fails_alone = || trial.find_failure(&candidates[index..=index], &batch).is_some();
                (discriminant(&found) == discriminant(&symptom) && fails_alone()).then_some(index)
            });
            let alone = trial.find_failure(slice::from_ref(&small), &batch).map(|(_, symptom)| symptom);
            // A failure that needs its neighbours is saved with them.
            let saved = if alone.is_some() { batch(&[small]) } else { batch(&programs) };
            self.save(trial, name, &saved, alone.unwrap_or(symptom))
        });
        self.record(|report| report.generated += programs.len() as u64);
    }

    fn test_c(&self, seeds: Range<u64>, trials: &[Trial]) {
        let programs: Vec<_> = seeds.map(c::Program::new).collect();
        for baseline in c::Baseline::both(&programs) {
            for trial in trials.iter().take_while(|_| self.unless_stopped(|_| ()).is_some()) {
                let wanted = self.unless_stopped(|report| self.options.max_failures - report.failures.len());
                let found = baseline.failures(trial, &programs).into_iter().take(wanted.unwrap_or(1));
                let failures: Vec<_> = found
                    .map(|(index, symptom)| self.save_c(trial, baseline.build, &programs[index], symptom))
                    .collect();
                self.record(|report| {
                    report.runs += baseline.working();
                    report.failures.extend(failures);
                });
            }
        }
        self.record(|report| report.c += programs.len() as u64);
    }

    fn test_csmith(&self, seeds: Range<u64>, trials: &[Trial]) {
        let programs = csmith::programs(&self.runner, seeds);
        self.test(&programs, &csmith::batch, trials, |trial, index, symptom| {
            let (alone, name) = (&programs[index..=index], format!("csmith-{}", programs[index].seed));
            let saved = if trial.find_failure(alone, &csmith::batch).is_some() { alone } else { &programs };
            let failure = self.save(trial, name, &csmith::batch(saved), symptom);
            write(failure.folder.join("program.c"), &programs[index].source);
            failure
        });
        self.record(|report| report.csmith += programs.len() as u64);
    }

    fn new_folder(&self, trial: &Trial, program: &str) -> PathBuf {
        let plain_name = trial.pipeline.replace(|c: char| !c.is_alphanumeric(), "-");
        let folder = self.options.failures.join(format!("{program}-{plain_name:.60}"));
        fs::create_dir_all(&folder).unwrap_or_else(|error| panic!("cannot create {}: {error}", folder.display()));
        folder
    }

    fn save_c(&self, trial: &Trial, build: c::Build, program: &c::Program, symptom: Symptom) -> Failure {
        let name = format!("{}{}", program.name, if build == c::Build::Lto { "-lto" } else { "" });
        let folder = self.new_folder(trial, &name);
        let commands = c::save(&folder, slice::from_ref(program), build, c::Compiler::Launched(trial));
        let failure =
            Failure { program: name, pipeline: trial.pipeline.into(), symptom, folder, first_bad_rewrite: None };
        write(failure.folder.join("failure.txt"), &format!("{failure}\n{commands}\n"));
        failure
    }

    fn save(&self, trial: &Trial, program: String, batch: &Batch, symptom: Symptom) -> Failure {
        let (pipeline, folder) = (trial.pipeline.to_owned(), self.new_folder(trial, &program));
        write(folder.join("input.ll"), &batch.module);
        let first_bad_rewrite = trial.first_bad_rewrite(batch);
        let around = first_bad_rewrite
            .map(|n| [("last-good.ll", trial.limited_to(n - 1)), ("first-bad.ll", trial.limited_to(n))]);
        for (file, trial) in around.into_iter().flatten().chain([("output.ll", *trial)]) {
            trial.optimize(&batch.module).into_iter().for_each(|module| write(folder.join(file), &module));
        }
        let failure = Failure { program, pipeline, symptom, folder, first_bad_rewrite };
        let command = format!("{} {} input.ll", self.options.optimizer.display(), trial.arguments().join(" "));
        write(failure.folder.join("failure.txt"), &format!("{failure}\n{command}\n"));
        failure
    }
}
