//! The command line of the differential test.

use std::io::{IsTerminal, stderr};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::{Result, ensure};
use memopt_difftest::{Options, PIPELINES, Report};
use memopt_testkit::workspace_root;

use crate::tools;

const DEFAULT_C_PROGRAMS: u32 = 400;

#[derive(clap::Args)]
pub struct Arguments {
    /// How many programs to take from our own generator
    #[arg(long, value_name = "N", default_value_t = 5000)]
    generated: u32,
    /// How many programs in C to build through `memopt cc`, with and without LTO [default: 400, or 0 with --optimizer]
    #[arg(long, value_name = "N")]
    c: Option<u32>,
    /// How many programs to take from Csmith
    #[arg(long, value_name = "N", default_value_t = 100)]
    csmith: u32,
    /// The first program's seed; the others count up from it
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// A pipeline to test, where `default` is the whole one; repeat for several [default: the whole one and each pass]
    #[arg(long, value_name = "PIPELINE")]
    passes: Vec<String>,
    /// Put every program through every pass, instead of the whole pipeline and one pass in turn
    #[arg(long)]
    every_pass: bool,
    /// Run these passes of LLVM's on the output, to expose wrong flags, attributes and metadata
    #[arg(long, value_name = "PIPELINE")]
    then: Option<String>,
    /// Compare only checksums, and not the accesses of generated programs; implied by --then
    #[arg(long)]
    no_trace: bool,
    /// A program that is called like opt [default: memopt, built from this checkout]
    #[arg(long, value_name = "PROGRAM")]
    optimizer: Option<String>,
    /// Stop after this many failures
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    max_failures: u16,
    /// How many batches to test at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<usize>,
    /// More arguments for the optimizer, such as -verify-each
    #[arg(last = true)]
    arguments: Vec<String>,
}

pub fn run(arguments: Arguments) -> Result<()> {
    // Another optimizer need not have a `cc` command.
    let c = arguments.c.unwrap_or(if arguments.optimizer.is_some() { 0 } else { DEFAULT_C_PROGRAMS });
    let for_csmith = if arguments.csmith > 0 { tools::CSMITH } else { &[] };
    tools::install_missing(&[tools::LLVM, for_csmith, if c > 0 { tools::INTEGRATION } else { &[] }])?;
    rayon::ThreadPoolBuilder::new().num_threads(arguments.jobs.unwrap_or(0)).build_global()?;
    let options = Options {
        // The development profile keeps memopt's assertions.
        optimizer: crate::optimizer(arguments.optimizer.as_deref(), "dev")?,
        arguments: arguments.arguments,
        launcher_arguments: vec!["cc".into()],
        rotate: arguments.passes.is_empty() && !arguments.every_pass,
        pipelines: if arguments.passes.is_empty() { PIPELINES.map(String::from).into() } else { arguments.passes },
        // LLVM's passes do not keep all the rules that the trace is held to.
        trace: !arguments.no_trace && arguments.then.is_none(),
        then: arguments.then,
        first_seed: arguments.seed.into(),
        generated: arguments.generated.into(),
        c: c.into(),
        csmith: arguments.csmith.into(),
        max_failures: arguments.max_failures.into(),
        failures: workspace_root().join("target/difftest"),
    };
    let (start, shown) = (Instant::now(), AtomicUsize::new(0));
    let summary = |Report { generated, c, csmith, runs, failures }: &Report| {
        let (failures, seconds) = (failures.len(), start.elapsed().as_secs());
        format!(
            "{generated} generated, {c} C and {csmith} Csmith programs, {runs} runs, {failures} failures, {seconds} s"
        )
    };
    let show_status = |status: &str| {
        if stderr().is_terminal() {
            eprint!("\r\x1b[K{status}");
        }
    };
    let report = memopt_difftest::run(&options, |report| {
        show_status("");
        let new_failures = &report.failures[shown.swap(report.failures.len(), Ordering::Relaxed)..];
        new_failures.iter().for_each(|failure| println!("{failure}"));
        show_status(&summary(report));
    });
    show_status("");
    println!("{}", summary(&report));
    ensure!(report.failures.is_empty(), "the optimizer broke some programs");
    Ok(())
}
