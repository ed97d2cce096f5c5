//! `memopt FILE`: optimizes one module, with the flags of `opt`.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use memopt_driver::{bitcode, terminal};
use memopt_ir::Module;
use memopt_opt::{Options, Outcome, Pipeline};

use crate::{diagnostic, files, profile};

#[derive(clap::Args)]
pub struct Args {
    /// The module to read, as text or bitcode, or - for standard input
    input: Option<PathBuf>,

    /// Where to write the result: as bitcode if the name ends in .bc, and otherwise as text
    #[arg(short, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    /// Write text, whatever the output's name
    #[arg(short = 'S')]
    text: bool,

    /// The passes to run, in opt's syntax. An empty list copies the input
    #[arg(short, long, value_name = "LIST", overrides_with = "passes")]
    passes: Option<Pipeline>,

    /// The most threads to use [default: one for each processor]
    #[arg(short = 'j', long, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    /// Trust the bodies of weak and linkonce functions too, as is right when nothing linked later replaces them
    #[arg(long)]
    whole_program: bool,

    /// Trust the bodies of local functions only, as a build does before the link
    #[arg(long, conflicts_with = "whole_program")]
    unseen_link: bool,

    /// Take branch weights from this profile of the same module. May be repeated
    #[arg(long, value_name = "FILE")]
    profile: Vec<PathBuf>,

    /// Write no module
    #[arg(long)]
    disable_output: bool,

    /// Count each kind of rewrite
    #[arg(long)]
    stats: bool,

    /// Time each pass
    #[arg(long)]
    time_passes: bool,

    /// Check the code and MemorySSA after every pass
    #[arg(long)]
    verify_each: bool,

    /// Print each function after these passes
    #[arg(long, value_name = "LIST")]
    print_after: Option<Pipeline>,

    /// Print each function after every pass
    #[arg(long, conflicts_with = "print_after")]
    print_after_all: bool,

    /// Where the dot-cfg-mssa pass writes its graphs [default: standard error]
    #[arg(long, value_name = "FILE")]
    dot_cfg_mssa: Option<PathBuf>,

    /// Make only the first N rewrites, and name the last. -1 makes them all
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = clap::value_parser!(i64).range(-1..))]
    opt_bisect_limit: Option<i64>,

    /// Fail, instead of warning, when memopt finds a bug of its own
    #[arg(long)]
    strict: bool,
}

/// Gives a second dash to long flags that are spelled with one, as `opt` allows. A subcommand's flags are left alone.
pub fn respell(mut args: Vec<OsString>, command: &clap::Command) -> Vec<OsString> {
    if args.get(1).is_some_and(|first| command.find_subcommand(first).is_some()) {
        return args;
    }
    let longs: Vec<_> = command.get_arguments().filter_map(clap::Arg::get_long).chain(["help", "version"]).collect();
    for arg in args.iter_mut().skip(1).take_while(|arg| *arg != "--") {
        let name = arg.as_encoded_bytes().strip_prefix(b"-").and_then(|flag| flag.split(|&byte| byte == b'=').next());
        if name.is_some_and(|name| longs.iter().any(|long| long.as_bytes() == name)) {
            *arg = OsString::from_iter(["-".as_ref(), arg.as_os_str()]);
        }
    }
    args
}

pub fn run(args: &Args) -> Result<()> {
    let input = match &args.input {
        Some(path) => path.clone(),
        None if io::stdin().is_terminal() => bail!("no input is given. Name a file, or see `memopt --help`"),
        None => "-".into(),
    };
    let (mut source, origin) = bitcode::to_text(files::read(&input)?).with_context(|| input.display().to_string())?;
    if !args.profile.is_empty() {
        let module = Module::parse(&source).map_err(|error| diagnostic::at(&input, &source, error.offset(), error))?;
        let weighted = profile::weigh(&args.profile, &input, &module)?;
        ensure!(weighted.matched > 0, "the profile is of other code: it matches no function of {}", input.display());
        source = weighted.text;
    }
    let located = |error: memopt_ir::Error| diagnostic::at(&input, &source, error.offset(), error);
    let module = Module::parse(&source).map_err(located)?;
    let outcome = memopt_opt::optimize(&module, &args.options()).map_err(located)?;

    let mut log = io::stderr().lock();
    for warning in &outcome.warnings {
        writeln!(log, "{}", diagnostic::locate("warning", &input, &source, warning.offset, &warning.message))?;
    }
    log.write_all(terminal::escape(&outcome.printed).as_bytes())?;
    match &args.dot_cfg_mssa {
        Some(path) => files::write(path, &[&outcome.graphs])?,
        None => log.write_all(terminal::escape(&outcome.graphs).as_bytes())?,
    }
    if let (Some(last), Some(limit)) = (&outcome.last_rewrite, args.rewrite_limit()) {
        let message = format!("rewrite {} is the last: {}", limit - outcome.rewrites_left.unwrap_or(0), last.message);
        writeln!(log, "{}", diagnostic::locate("note", &input, &source, last.offset, message))?;
    }
    report(&outcome, &mut log)?;
    if !args.disable_output {
        let text = outcome.text(&module);
        match if args.text { None } else { bitcode::for_path(&args.output, &text, origin)? } {
            Some(bitcode) => files::write(&args.output, &[bitcode])?,
            None => files::write(&args.output, &text)?,
        }
    }
    // The process is about to end, which frees these faster.
    std::mem::forget((outcome, module));
    Ok(())
}

impl Args {
    fn rewrite_limit(&self) -> Option<u64> {
        self.opt_bisect_limit.map(|limit| u64::try_from(limit).unwrap_or(u64::MAX))
    }

    fn options(&self) -> Options {
        let mut options = Options::default();
        if let Some(pipeline) = &self.passes {
            options.pipeline = pipeline.clone();
        }
        if self.dot_cfg_mssa.is_some() && !options.pipeline.to_string().contains("dot-cfg-mssa") {
            options.pipeline.extend("dot-cfg-mssa".parse().expect("the pass exists"));
        }
        options.print_after = self.print_after_all.then(|| options.pipeline.clone()).or(self.print_after.clone());
        options.threads = self.jobs;
        options.whole_program = self.whole_program;
        options.unseen_link = self.unseen_link;
        options.strict = self.strict;
        options.verify_each = self.verify_each;
        options.rewrite_limit = self.rewrite_limit();
        options.statistics = self.stats;
        options.time_passes = self.time_passes;
        options
    }
}

fn report(outcome: &Outcome, log: &mut impl Write) -> io::Result<()> {
    for ((pass, what), count) in &outcome.statistics {
        writeln!(log, "{count:>10} {pass} - {what}")?;
    }
    let total: f64 = outcome.times.iter().map(|(_, time)| time.as_secs_f64()).sum();
    let mut times = outcome.times.clone();
    times.sort_by_key(|&(_, time)| std::cmp::Reverse(time));
    for (name, time) in times {
        let seconds = time.as_secs_f64();
        writeln!(log, "{seconds:>9.4} s {:>5.1}%  {name}", 100.0 * seconds / total)?;
    }
    Ok(())
}
