//! `cargo memopt`: Cargo's commands, with memopt applied to every optimized crate.

use std::env;
use std::ffi::OsString;
use std::process::{self, ExitCode};

use anyhow::Result;
use clap::Parser;
use memopt_driver::{Transform, cargo};

#[path = "../cargo_compare.rs"]
mod cargo_compare;
#[path = "../cargo_explain.rs"]
mod cargo_explain;
#[path = "../cargo_options.rs"]
mod cargo_options;
#[path = "../comparison/mod.rs"]
mod comparison;
#[path = "../diagnostic.rs"]
mod diagnostic;
#[path = "../failure.rs"]
mod failure;
#[path = "../files.rs"]
mod files;
#[path = "../findings.rs"]
mod findings;
#[path = "../in_build.rs"]
mod in_build;
#[path = "../profiled_build.rs"]
mod profiled_build;
#[path = "../trace.rs"]
mod trace;

#[global_allocator]
static ALLOCATOR: memopt_alloc::Allocator = memopt_alloc::Allocator;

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

fn main() -> ExitCode {
    let optimize = |module| in_build::optimize(module, in_build::Next::CodeGeneration);
    let transform: Transform<'_> = if cargo_explain::is_profiling() { &profiled_build::instrument } else { &optimize };
    failure::report(|| cargo::resume(transform).unwrap_or_else(start))
}

fn start() -> Result<ExitCode> {
    // The rest is Cargo's to read: clap would take `--help` for itself and drop a `--`.
    let Cargo::Memopt { command, .. } = parse(env::args_os().take(3));
    let args = cargo::separated(&command, &env::args_os().skip(3).collect::<Vec<_>>());
    match command.as_str() {
        "compare" => return cargo_compare::run(args),
        "explain" => return cargo_explain::explain(args),
        "profile" => return cargo_explain::profile(&args),
        _ => {}
    }
    let mut own = args.iter().filter_map(|arg| arg.to_str()).take_while(|&arg| arg != "--");
    if !matches!(command.as_str(), "bench" | "install") && !own.any(needs_no_hint) {
        eprintln!("memopt: note: crates built at opt-level 0 are left as they are, so you may want `--release`");
    }
    Err(cargo::launch(&command, &args, "memopt"))
}

/// Reads a command line, or ends the process with its usage.
fn parse<T: Parser>(args: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> T {
    T::try_parse_from(args).unwrap_or_else(|message| {
        let _ = failure::print_usage(&message);
        process::exit(message.exit_code())
    })
}

/// Whether the argument chooses a profile, alone or in a cluster such as `-qr`, or asks for help.
fn needs_no_hint(arg: &str) -> bool {
    let short = arg.strip_prefix('-').map(|letters| letters.trim_start_matches(['q', 'v']));
    ["--release", "--help"].contains(&arg)
        || arg.starts_with("--profile")
        || arg.starts_with("--cargo-profile")
        || short.is_some_and(|letters| letters.starts_with(['r', 'h']))
}
