//! What `memopt compare` and `cargo memopt compare` share: their options, progress and report.

use std::cell::Cell;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use memopt_driver::compare::{self, Progress, Project, Settings};
use memopt_driver::terminal;

use crate::files;

mod json;
mod text;

/// Seldom enough to take nothing from the program that is being timed.
const REDRAW_INTERVAL: Duration = Duration::from_millis(500);
/// In a log, every line stays.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Terminal,
    Json,
}

#[derive(clap::Args)]
pub struct Options {
    /// The form of the report
    #[arg(long, value_enum, default_value = "terminal")]
    format: Format,

    /// How long to go on timing if the answer is not clear. There are always at least 11 rounds
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = parse_seconds)]
    limit: Duration,

    /// Time runs by the processor time that they use, which other work disturbs less than the wall clock
    #[arg(long)]
    cpu_time: bool,

    /// Leave out the build with MEMOPT_HEAP=fast
    #[arg(long)]
    no_fast_heap: bool,

    /// Do not check that the programs print the same
    #[arg(long)]
    ignore_output: bool,
}

fn parse_seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

pub fn report(options: &Options, project: &mut dyn Project) -> Result<()> {
    let meter = Meter::new()?;
    let settings = Settings {
        limit: options.limit,
        cpu_time: options.cpu_time,
        fast_heap: !options.no_fast_heap,
        checks_output: !options.ignore_output,
        demangle: memopt_explain::demangle,
        progress: &|progress| meter.show(progress),
    };
    let comparison = compare::run(project, &settings)?;
    drop(meter);
    let report = match options.format {
        Format::Terminal => terminal::escape(text::report(&comparison, options.cpu_time).as_bytes()),
        Format::Json => json::report(&comparison, options.cpu_time),
    };
    files::write(Path::new("-"), &[report])
}

/// Shows progress on standard error: a line for each stage, and on a terminal a running line below them.
struct Meter {
    bar: ProgressBar,
    last_line: Cell<Instant>,
}

impl Meter {
    fn new() -> Result<Self> {
        let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}")?;
        let bar = ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(REDRAW_INTERVAL);
        Ok(Self { bar, last_line: Cell::new(Instant::now()) })
    }

    fn show(&self, progress: Progress) {
        match progress {
            Progress::Stage(stage) => {
                self.bar.set_message("");
                self.bar.reset_elapsed();
                self.say(&stage);
            }
            Progress::Detail(detail) if !self.bar.is_hidden() => self.bar.set_message(detail),
            Progress::Detail(detail) if self.last_line.get().elapsed() >= LOG_INTERVAL => self.say(&detail),
            Progress::Detail(_) => {}
        }
    }

    fn say(&self, line: &str) {
        self.bar.suspend(|| terminal::say(line));
        self.last_line.set(Instant::now());
    }
}
