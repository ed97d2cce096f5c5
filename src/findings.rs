//! What `memopt explain` and `cargo memopt explain` share: the options of a report, and writing it.

use std::env;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use clap::ColorChoice;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use memopt_driver::cc::Source;
use memopt_driver::llvm::Llvm;
use memopt_driver::{bitcode, terminal};
use memopt_explain::{Reason, Report, Settings, Toolchain};
use memopt_ir::Module;
use rayon::prelude::*;

use crate::{diagnostic, files, profile};

/// How many findings a terminal shows, unless it is told.
const TERMINAL_TOP: usize = 5;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Terminal,
    Json,
    Sarif,
    Html,
}

#[derive(clap::Args)]
pub struct Options {
    /// The form of the report
    #[arg(long, value_enum, default_value = "terminal")]
    format: Format,

    /// Where to write it
    #[arg(short, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    /// Rank by time in the run that this profile measured. May be repeated
    #[arg(long, value_name = "FILE")]
    profile: Vec<PathBuf>,

    /// Explain the code as the compiler left it, and mark what memopt would remove
    #[arg(long)]
    as_compiled: bool,

    /// How many findings to show [default: 5 on a terminal, otherwise all]
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// Show every finding
    #[arg(long, conflicts_with = "top")]
    all: bool,

    /// Only findings in files whose path contains this. May be repeated
    #[arg(long, value_name = "TEXT")]
    file: Vec<String>,

    /// Only findings in, or inlined into, functions whose name contains this. May be repeated
    #[arg(long, value_name = "TEXT")]
    function: Vec<String>,

    /// Only findings with one of these reasons
    #[arg(long, value_delimiter = ',', value_parser = reason_parser())]
    reason: Vec<Reason>,

    /// Include system headers, the standard library and Cargo's dependencies
    #[arg(long)]
    pub libraries: bool,

    /// When to use colour
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,

    /// The most threads to use [default: one for each processor]
    #[arg(short = 'j', long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

fn reason_parser() -> impl TypedValueParser<Value = Reason> {
    let names = PossibleValuesParser::new(Reason::ALL.map(|(_, name, summary)| PossibleValue::new(name).help(summary)));
    names.map(|name| Reason::ALL.into_iter().find(|reason| reason.1 == name).expect("clap checked the name").0)
}

pub enum Input {
    Module(PathBuf),
    Source { source: Source, flags: Vec<OsString> },
}

impl Input {
    fn name(&self) -> String {
        match self {
            Self::Module(path) if path == "-" => "<stdin>".to_owned(),
            Self::Module(path) => path.display().to_string(),
            Self::Source { source, .. } => format!("<IR of {}>", source.file.display()),
        }
    }

    fn text(&self) -> Result<Vec<u8>> {
        match self {
            Self::Module(path) => {
                let text =
                    bitcode::to_text(files::read(path)?).with_context(|| format!("cannot read {}", path.display()));
                Ok(text?.0)
            }
            Self::Source { source, flags } => source.ir(flags),
        }
    }
}

/// The modules of a report. A project's would not all fit in memory, so the few that are needed again are made again.
struct Modules<'i> {
    inputs: &'i [Input],
    /// By input: the text of one that cannot be read twice, such as a pipe, or that is the only one.
    kept: Vec<OnceLock<Vec<u8>>>,
    llvm: OnceLock<Result<Llvm>>,
}

impl<'i> Modules<'i> {
    fn new(inputs: &'i [Input]) -> Self {
        Self { inputs, kept: vec![OnceLock::new(); inputs.len()], llvm: OnceLock::new() }
    }

    fn explain(&self, index: usize, settings: &Settings) -> Result<Report> {
        let input = &self.inputs[index];
        let (name, text) = (input.name(), input.text()?);
        let report = Module::parse(&text).and_then(|module| memopt_explain::explain(&module, &name, settings));
        let report = report.map_err(|error| diagnostic::at(Path::new(&name), &text, error.offset(), error))?;
        if self.inputs.len() == 1 || matches!(input, Input::Module(path) if !path.is_file()) {
            self.kept[index].get_or_init(|| text);
        }
        Ok(report)
    }
}

impl Toolchain for Modules<'_> {
    fn module(&self, name: &str) -> Result<Vec<u8>, String> {
        let index = self.inputs.iter().position(|input| input.name() == name).ok_or("an input is gone")?;
        let text = self.kept[index].get().cloned().map_or_else(|| self.inputs[index].text(), Ok);
        text.map_err(|error| format!("{error:#}"))
    }

    fn run(&self, tool: &str, arguments: &[&str], modules: &[&[u8]]) -> Result<Vec<u8>, String> {
        let llvm = self.llvm.get_or_init(Llvm::newest).as_ref().map_err(|error| format!("{error:#}"))?;
        llvm.run(tool, arguments, modules).map_err(|error| format!("{error:#}"))
    }
}

impl Options {
    fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::default();
        settings.profile = (!self.profile.is_empty()).then(|| profile::read_profiles(&self.profile)).transpose()?;
        settings.top = self.top.or((self.format == Format::Terminal && !self.all).then_some(TERMINAL_TOP));
        settings.as_compiled = self.as_compiled || self.reason.contains(&Reason::Removable);
        (settings.files, settings.functions) = (self.file.clone(), self.function.clone());
        (settings.reasons, settings.libraries) = (self.reason.clone(), self.libraries);
        settings.drawings = self.format == Format::Html;
        Ok(settings)
    }

    fn has_colour(&self) -> bool {
        let is_refused = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || env::var_os("TERM") == Some("dumb".into());
        let is_terminal = self.output == Path::new("-") && io::stdout().is_terminal();
        self.color == ColorChoice::Always || self.color == ColorChoice::Auto && is_terminal && !is_refused
    }
}

/// Explains the inputs and writes one report. If some of them fail, it is of the others, and then this fails too.
pub fn report(options: &Options, inputs: &[Input]) -> Result<()> {
    let settings = options.settings()?;
    let progress = if inputs.len() > 1 { ProgressBar::new(inputs.len() as u64) } else { ProgressBar::hidden() };
    let style = ProgressStyle::with_template("Explaining [{bar:40}] {pos}/{len} {elapsed}")?.progress_chars("=> ");
    let progress = progress.with_style(style).with_finish(ProgressFinish::AndClear);
    let threads = rayon::ThreadPoolBuilder::new().num_threads(options.jobs.map_or(0, NonZeroUsize::get)).build()?;
    let modules = Modules::new(inputs);
    let explain = |index| modules.explain(index, &settings);
    progress.tick();
    let results: Vec<_> = threads.install(|| {
        (0..inputs.len()).into_par_iter().with_max_len(1).map(explain).inspect(|_| progress.inc(1)).collect()
    });
    drop(progress);

    let (mut reports, mut failures) = (Vec::new(), 0);
    for result in results {
        match result {
            Ok(report) => reports.push(report),
            Err(error) if inputs.len() == 1 => return Err(error),
            Err(error) => {
                failures += 1;
                terminal::say(format_args!("memopt: warning: {error:#}"));
            }
        }
    }
    let mut report = Report::merge(reports, &settings);
    ensure!(
        !report.has_foreign_profile(),
        "the profile is of other code: it matches no function here. Profile these sources, built with these flags"
    );
    if let Some(profile) = &settings.profile {
        threads.install(|| report.check_in_generated_code(profile, &modules));
    }
    for note in report.notes() {
        terminal::say(format_args!("memopt: note: {}", terminal::escape_line(note.as_bytes())));
    }
    match options.format {
        // Its text is inert already, and its colours must stay.
        Format::Terminal => files::write_verbatim(&options.output, &[report.terminal(options.has_colour())])?,
        Format::Json => files::write(&options.output, &[report.json()])?,
        Format::Sarif => files::write(&options.output, &[report.sarif()])?,
        Format::Html => files::write(&options.output, &[report.html()])?,
    }
    ensure!(failures == 0, "{failures} of the {} inputs could not be explained", inputs.len());
    Ok(())
}
