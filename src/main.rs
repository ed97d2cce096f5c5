use clap::{CommandFactory, Parser};
use std::process::ExitCode;
mod cc;
mod completions;
mod in_build;
#[derive(Parser)]
#[command(name = "memopt", version)]
enum Cli {
    Cc(cc::Args),
    Completions(completions::Args),
}
fn main() -> ExitCode {
    match Cli::parse() {
        Cli::Cc(a) => cc::run(&a),
        Cli::Completions(a) => completions::run(&a, Cli::command()),
    }
    .unwrap_or_else(|e| {
        eprintln!("memopt: error: {e:#}");
        ExitCode::FAILURE
    })
}
