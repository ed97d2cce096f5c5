//! The project's commands, run as `cargo xtask`.

mod bench;
mod builds;
mod cases;
mod difftest;
mod fuzz;
mod mir;
mod time;
mod tools;
mod tune;

use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use memopt_testkit::{find_program, workspace_root};

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "memopt's tests and benchmark")]
enum Task {
    /// Install the missing tools, then run all tests
    Test {
        /// Passed on to `cargo test`
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<String>,
    },
    /// Run random programs through the optimizer, and shrink those that it breaks
    Difftest(difftest::Arguments),
    /// Feed one of the readers mutated inputs, with cargo-fuzz
    Fuzz(fuzz::Arguments),
    /// Build a faster memopt, with a profile of its own runs
    Tune,
    /// Measure memopt beside LLVM on real programs
    Bench(bench::Arguments),
    /// Measure memopt on small kernels that LLVM leaves unfinished
    BenchCases(cases::Arguments),
    /// Measure ordinary builds through `memopt cc` and `cargo memopt`
    BenchBuilds(builds::Arguments),
    /// Measure `memopt mir` beside LLVM's tail merging
    BenchMir(mir::Arguments),
}

fn main() -> ExitCode {
    perform(Task::parse())
        .inspect_err(|error| eprintln!("error: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn perform(task: Task) -> Result<()> {
    match task {
        Task::Test { arguments } => {
            use tools::{AARCH64, BROWSER, C_LINTERS, CSMITH, INTEGRATION, LLVM};
            tools::install_missing(&[LLVM, CSMITH, INTEGRATION, C_LINTERS, AARCH64, BROWSER])?;
            execute(cargo().args(["test", "--workspace", "--no-fail-fast"]).args(arguments))
        }
        Task::Difftest(arguments) => difftest::run(arguments),
        Task::Fuzz(arguments) => fuzz::run(&arguments),
        Task::Tune => tune::run(),
        Task::Bench(arguments) => bench::run(&arguments),
        Task::BenchCases(arguments) => cases::measure(&arguments),
        Task::BenchBuilds(arguments) => builds::run(&arguments),
        Task::BenchMir(arguments) => mir::run(&arguments),
    }
}

fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(workspace_root());
    cargo
}

/// Runs a command whose output the user should see.
fn execute(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(status.success(), "{command:?}: {status}");
    Ok(())
}

/// The optimizer that the user named, or else memopt, built with one of Cargo's profiles.
fn optimizer(named: Option<&str>, profile: &str) -> Result<PathBuf> {
    if let Some(name) = named {
        // Links are kept, because some programs look at the name they are called by.
        let path = if name.contains('/') { std::path::absolute(name)? } else { name.into() };
        ensure!(find_program(&path.to_string_lossy()).is_some(), "cannot find the optimizer {name}");
        return Ok(path);
    }
    let build = ["build", "--bins", "--message-format=json-render-diagnostics", "--profile", profile];
    let output = cargo().args(build).stderr(Stdio::inherit()).output().context("cannot start Cargo")?;
    ensure!(output.status.success(), "memopt does not build");
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<serde_json::Value>();
    let mut executables = messages.flatten().filter_map(|message| message["executable"].as_str().map(PathBuf::from));
    executables.find(|path| path.ends_with("memopt")).context("Cargo names no executable")
}
