//! The `memopt` command.

use std::env;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use memopt_driver::shim::Filter;

use crate::{bisect, cc, compare, completions, explain, failure, mir, optimize, profile};

/// A memory optimizer for LLVM IR
#[derive(Parser)]
#[command(name = "memopt", version, args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,

    #[command(flatten)]
    optimize: optimize::Args,
}

#[derive(Subcommand)]
enum Command {
    Cc(cc::Args),
    Compare(compare::Args),
    Explain(explain::Args),
    Profile(profile::Args),
    Bisect(bisect::Args),
    Mir(mir::Args),
    Completions(completions::Args),
}

pub fn main() -> ExitCode {
    failure::report(run)
}

fn run() -> Result<ExitCode> {
    if let Some(filter) = Filter::current() {
        return cc::filter(&filter);
    }
    let mut command = Cli::command();
    let matches = command.try_get_matches_from_mut(optimize::respell(env::args_os().collect(), &command));
    let cli = match matches.and_then(|mut matches| Cli::from_arg_matches_mut(&mut matches)) {
        Ok(cli) => cli,
        Err(message) => {
            failure::print_usage(&message)?;
            return Ok(if message.use_stderr() { ExitCode::FAILURE } else { ExitCode::SUCCESS });
        }
    };
    match cli.command {
        None => optimize::run(&cli.optimize).map(|()| ExitCode::SUCCESS),
        Some(Command::Cc(args)) => cc::run(&args),
        Some(Command::Compare(args)) => compare::run(&args).map(|()| ExitCode::SUCCESS),
        Some(Command::Explain(args)) => explain::run(&args).map(|()| ExitCode::SUCCESS),
        Some(Command::Profile(args)) => profile::run(&args).map(|()| ExitCode::SUCCESS),
        Some(Command::Bisect(args)) => bisect::run(&args).map(|()| ExitCode::SUCCESS),
        Some(Command::Mir(args)) => mir::run(&args).map(|()| ExitCode::SUCCESS),
        Some(Command::Completions(args)) => completions::run(&args, Cli::command()),
    }
}
