//! Measures memopt beside LLVM on the programs in `bench`. `docs/testing.md` gives the method.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use clap::builder::PossibleValuesParser;
use memopt_testkit::llvm;
use memopt_testkit::programs::{self, Program, Stage, read, run_silently};
use rayon::prelude::*;
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};
use wait4::Wait4;

use crate::{time, tools};

const EARLY_PASSES: &str = "early-cse<memssa>,loop-mssa(licm)";
const LATER_PASSES: &str = "mldst-motion,gvn,memcpyopt,dse,loop-mssa(licm),adce";
const OPTIMIZER_ROUNDS: usize = 5;
const PROGRAM_ROUNDS: usize = 21;

#[derive(clap::Args)]
pub struct Arguments {
    /// What to measure [default: speed, quality and gain]
    job: Option<Job>,
    /// The programs to use [default: all]
    #[arg(value_parser = PossibleValuesParser::new(programs::all_names()))]
    programs: Vec<String>,
    /// Which passes to compare
    #[arg(long, default_value = "full")]
    passes: Passes,
    /// A program that is called like memopt [default: memopt, built from this checkout]
    #[arg(long, value_name = "PROGRAM")]
    optimizer: Option<String>,
    #[command(flatten, next_help_heading = "Options of the job `time`")]
    time: time::Options,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Job {
    /// Optimize each stage of each program, then verify, compile and run it
    Check,
    /// Time and memory against opt
    Speed,
    /// Executed accesses and run time against opt's memory passes
    Quality,
    /// Executed accesses and run time on top of -O2
    Gain,
    /// Run time, peak memory, code size and build time of real builds, with memopt over without
    Time,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Passes {
    /// memopt's default pipeline against LLVM's memory passes
    Full,
    /// EarlyCSE and LICM in both
    Early,
}

pub type Row = Vec<(&'static str, f64)>;

pub fn run(arguments: &Arguments) -> Result<()> {
    let named: Vec<_> = arguments.programs.iter().map(String::as_str).collect();
    if arguments.job == Some(Job::Time) {
        return time::run(&arguments.time, &named, arguments.optimizer.as_deref());
    }
    if let Some(name) = named.iter().find(|name| !programs::names().contains(name)) {
        bail!("{name} serves only the job `time`");
    }
    tools::install_missing(&[tools::LLVM, tools::VALGRIND])?;
    let bench =
        Bench { optimizer: crate::optimizer(arguments.optimizer.as_deref(), "release")?, passes: arguments.passes };
    let names = if named.is_empty() { programs::names() } else { named };
    eprintln!("Preparing the programs, which takes minutes the first time");
    let programs: Vec<_> = names.par_iter().copied().map(Program::prepare).collect();
    for job in arguments.job.map_or(vec![Job::Speed, Job::Quality, Job::Gain], |job| vec![job]) {
        let rows = match job {
            Job::Check => programs.par_iter().map(|program| bench.check(program)).collect(),
            Job::Speed => programs.iter().map(|program| bench.speed(program)).collect::<Result<_>>()?,
            Job::Quality => compare(&programs, |program| [bench.optimize(program, Stage::Ready), bench.peer(program)])?,
            Job::Gain => compare(&programs, |program| [bench.optimize(program, Stage::O2), program.module(Stage::O2)])?,
            Job::Time => unreachable!("it needs no modules"),
        };
        print_table(&format!("{job:?}"), &names, &rows);
    }
    Ok(())
}

struct Bench {
    optimizer: PathBuf,
    passes: Passes,
}

fn with_files(mut command: Command, input: &Path, output: &Path) -> Command {
    command.arg("-S").arg(input).arg("-o").arg(output);
    command
}

impl Bench {
    fn ours(&self) -> Command {
        let mut command = Command::new(&self.optimizer);
        command.args((self.passes == Passes::Early).then(|| format!("-passes={EARLY_PASSES}")));
        command
    }

    fn theirs(&self) -> Command {
        let mut command = llvm("opt");
        command.arg("-disable-verify").arg(match self.passes {
            Passes::Early => format!("-passes={EARLY_PASSES}"),
            Passes::Full => format!("-passes={EARLY_PASSES},{LATER_PASSES}"),
        });
        command
    }

    fn optimize(&self, program: &Program, stage: Stage) -> PathBuf {
        let result = program.file(&format!("{stage}-memopt.ll"));
        run_silently(&mut with_files(self.ours(), &program.module(stage), &result));
        result
    }

    fn peer(&self, program: &Program) -> PathBuf {
        let result = program.file("ready-opt.ll");
        run_silently(&mut with_files(self.theirs(), &program.module(Stage::Ready), &result));
        result
    }

    fn check(&self, program: &Program) -> Row {
        let checked = Stage::ALL.map(|stage| program.check(&self.optimize(program, stage), "-O2"));
        vec![("stages_correct", checked.len() as f64)]
    }

    fn speed(&self, program: &Program) -> Result<Row> {
        let timed = |command| with_files(command, &program.module(Stage::Ready), &program.file("timed.ll"));
        let mut commands = [self.theirs(), self.ours(), self.ours()].map(timed);
        commands[1].arg("-j1");
        let rounds = alternate(&mut commands, OPTIMIZER_ROUNDS)?;
        Ok(vec![
            ("opt_seconds", median(&rounds, |[opt, _, _]| opt.cpu)),
            ("speedup_one_thread", median(&rounds, |[opt, one, _]| opt.cpu / one.cpu)),
            ("speedup_wall", median(&rounds, |[opt, _, many]| opt.wall / many.wall)),
            ("memory_ratio", median(&rounds, |[opt, _, many]| many.memory / opt.memory)),
        ])
    }
}

/// Ratios of each program's first module to its second. Timing waits until nothing else is running.
fn compare(programs: &[Program], modules: impl Fn(&Program) -> [PathBuf; 2] + Sync) -> Result<Vec<Row>> {
    let count = |program| {
        let [ours, baseline] = modules(program).map(|module| Counts::of(program, &module));
        Ok([ours?, baseline?])
    };
    let counted: Vec<_> = programs.par_iter().map(count).collect::<Result<_>>()?;
    let row = |[ours, baseline]: &[Counts; 2]| {
        let rounds =
            on_one_core(|| alternate(&mut [&ours.binary, &baseline.binary].map(Command::new), PROGRAM_ROUNDS))?;
        let ratio = |figure: fn(&Counts) -> f64| figure(ours) / figure(baseline);
        Ok(vec![
            ("static_loads", ratio(|counts| counts.static_loads)),
            ("reads", ratio(|counts| counts.reads)),
            ("writes", ratio(|counts| counts.writes)),
            ("accesses", ratio(|counts| counts.reads + counts.writes)),
            ("instructions", ratio(|counts| counts.instructions)),
            ("run_time", median(&rounds, |[ours, baseline]| ours.cpu / baseline.cpu)),
        ])
    };
    counted.iter().map(row).collect()
}

/// The loads in a module, and what its executable does in one run.
struct Counts {
    binary: PathBuf,
    static_loads: f64,
    reads: f64,
    writes: f64,
    instructions: f64,
}

impl Counts {
    fn of(program: &Program, module: &Path) -> Result<Self> {
        let binary = program.check(module, "-O2");
        let [reads, writes, instructions] = cachegrind(&binary)?;
        let static_loads = read(module).matches(" = load ").count() as f64;
        Ok(Counts { binary, static_loads, reads, writes, instructions })
    }
}

/// The reads, writes and instructions of one run.
pub fn cachegrind(binary: &Path) -> Result<[f64; 3]> {
    count(binary, &["--tool=cachegrind"], "--cachegrind-out-file")
}

/// The same, by a tool of Valgrind's that names its report with this option.
pub fn count(binary: &Path, tool: &[&str], report_option: &str) -> Result<[f64; 3]> {
    let log = binary.with_extension("counts");
    let options = ["--cache-sim=yes", &format!("{report_option}={}", log.display())];
    memopt_testkit::run(Command::new("valgrind").args(tool).args(options).arg(binary));
    let report = read(&log);
    let fields = |label| report.lines().find_map(|line| line.strip_prefix(label)).unwrap_or("").split_whitespace();
    let total = |event| -> Result<f64> {
        // Callgrind leaves out the zeros at the end.
        let totals = fields("summary:").chain(std::iter::repeat("0"));
        let found = fields("events:").zip(totals).find(|(name, _)| *name == event);
        Ok(found.with_context(|| format!("{} has no total for {event}", log.display()))?.1.parse()?)
    };
    Ok([total("Dr")?, total("Dw")?, total("Ir")?])
}

/// Seconds, and peak bytes.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub cpu: f64,
    wall: f64,
    pub memory: f64,
}

/// Runs the commands in turn, so that a change in the machine's load affects them alike.
pub fn alternate<const N: usize>(commands: &mut [Command; N], rounds: usize) -> Result<Vec<[Cost; N]>> {
    let mut costs = vec![[Cost::default(); N]; rounds];
    for round in &mut costs {
        for (command, cost) in commands.iter_mut().zip(round) {
            let start = Instant::now();
            let ended =
                command.stdout(Stdio::null()).spawn().with_context(|| format!("cannot start {command:?}"))?.wait4()?;
            ensure!(ended.status.success(), "{command:?}: {}", ended.status);
            let cpu = (ended.rusage.utime + ended.rusage.stime).as_secs_f64();
            *cost = Cost { cpu, wall: start.elapsed().as_secs_f64(), memory: ended.rusage.maxrss as f64 };
        }
    }
    Ok(costs)
}

/// Keeps the programs that `measure` starts on one core. Two that take turns may otherwise get a core each, and shared
/// cores can differ in speed by half.
pub fn on_one_core<T>(measure: impl FnOnce() -> Result<T>) -> Result<T> {
    let (all, mut one) = (sched_getaffinity(None)?, CpuSet::new());
    one.set(sched_getcpu());
    sched_setaffinity(None, &one)?;
    let result = measure();
    sched_setaffinity(None, &all)?;
    result
}

pub fn median<T>(rounds: &[T], figure: impl Fn(&T) -> f64) -> f64 {
    let mut figures: Vec<_> = rounds.iter().map(figure).collect();
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

/// Each program counts once: `NAME-debug` runs the same code as `NAME`, so it is left out if that was measured too.
fn geometric_means(names: &[&str], rows: &[Row]) -> Row {
    let is_repeat = |name: &str| name.strip_suffix("-debug").is_some_and(|original| names.contains(&original));
    let counted: Vec<&Row> = names.iter().zip(rows).filter(|(name, _)| !is_repeat(name)).map(|(_, row)| row).collect();
    let mean = |index: usize| (counted.iter().map(|row| row[index].1.ln()).sum::<f64>() / counted.len() as f64).exp();
    rows[0].iter().enumerate().map(|(index, (name, _))| (*name, mean(index))).collect()
}

/// Prints Markdown, and then the headline figures as a line of JSON.
pub fn print_table(title: &str, names: &[&str], rows: &[Row]) {
    let column = |index: usize| rows.iter().map(move |row| row[index].1);
    let means = geometric_means(names, rows);
    let line = |first: &str, row: &Row, cell: fn(&str, f64) -> String| {
        let cells = row.iter().map(|(name, value)| format!(" {:>1$} |", cell(name, *value), name.len().max(6)));
        println!("| {first:14} |{}", cells.collect::<String>());
    };
    line(title, &means, |name, _| name.into());
    line(":---", &means, |_, _| "---:".into());
    let labels = names.iter().copied().chain(["geometric mean"]);
    labels.zip(rows.iter().chain([&means])).for_each(|(label, row)| line(label, row, |_, value| format!("{value:.3}")));

    let worst = [("instructions", "worst_instructions"), ("run_time", "worst_run_time")].into_iter().filter_map(
        |(figure, label)| {
            let index = means.iter().position(|(name, _)| *name == figure)?;
            Some((label, column(index).fold(0.0, f64::max)))
        },
    );
    let headline: BTreeMap<_, _> =
        means.iter().copied().chain(worst).map(|(name, x)| (name, (x * 1e4).round() / 1e4)).collect();
    println!("\n{}\n", serde_json::json!(headline));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_counts_once_in_a_mean() {
        let mean = |names: &[&str], figures: &[f64]| {
            let rows: Vec<Row> = figures.iter().map(|&figure| vec![("ratio", figure)]).collect();
            geometric_means(names, &rows)[0].1.round()
        };
        assert_eq!(mean(&["lua", "lua-debug", "sqlite"], &[100.0, 100.0, 1.0]), 10.0);
        assert_eq!(mean(&["lua-debug", "sqlite"], &[100.0, 1.0]), 10.0);
    }
}
