//! `cargo memopt`: Cargo's commands, with memopt applied to every optimized crate.

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use memopt_driver::{Transform, cargo};

use self::options::{chooses_profile_or_help, parse};
use crate::{failure, in_build, profiled_build};

mod compare;
mod explain;
mod options;

#[derive(Parser)]
#[command(bin_name = "cargo")]
enum Cargo {
    /// Run a Cargo command with memopt applied to every optimized crate, building in target/memopt
    #[command(version, display_name = "cargo-memopt", arg_required_else_help = true)]
    Memopt {
        #[arg(value_parser = ["build", "run", "test", "bench", "install", "rustc", "nextest", "compare", "explain", "profile"])]
        command: String,

        /// The command's usual arguments, such as --release
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
}

pub fn main() -> ExitCode {
    let optimize = |module| in_build::optimize(module, in_build::Next::CodeGeneration);
    let transform: Transform<'_> = if explain::is_profiling() { &profiled_build::instrument } else { &optimize };
    failure::report(|| cargo::resume(transform).unwrap_or_else(start))
}

fn start() -> Result<ExitCode> {
    // The rest is Cargo's to read: clap would take `--help` for itself and drop a `--`.
    let Cargo::Memopt { command, .. } = parse(env::args_os().take(3));
    let args = cargo::separated(&command, &env::args_os().skip(3).collect::<Vec<_>>());
    match command.as_str() {
        "compare" => return compare::run(args),
        "explain" => return explain::explain(args),
        "profile" => return explain::profile(&args),
        _ => {}
    }
    let mut own = args.iter().filter_map(|arg| arg.to_str()).take_while(|&arg| arg != "--");
    if !matches!(command.as_str(), "bench" | "install") && !own.any(chooses_profile_or_help) {
        eprintln!("memopt: note: crates built at opt-level 0 are left as they are, so you may want `--release`");
    }
    Err(cargo::launch(&command, &args, "memopt"))
}
