//! `cargo memopt compare`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use memopt_driver::cargo::{Compared, Run};

use super::options::{self, CargoOptions};
use crate::comparison;

/// Build the package without and with memopt, and say whether it got faster
#[derive(Parser)]
#[command(name = "cargo memopt compare", bin_name = "cargo memopt compare", no_binary_name = true)]
struct Compare {
    /// A shell command to time instead of the executable, which it finds on its PATH
    #[arg(long, value_name = "COMMAND", conflicts_with = "args")]
    run: Option<OsString>,

    #[command(flatten)]
    options: comparison::Options,

    /// Cargo's profile [default: release]
    #[arg(long, value_name = "NAME", conflicts_with = "release")]
    profile: Option<OsString>,

    #[command(flatten)]
    cargo: CargoOptions,

    /// The executable's arguments
    #[arg(trailing_var_arg = true, value_name = "ARGS")]
    args: Vec<OsString>,
}

pub fn run(args: Vec<OsString>) -> Result<ExitCode> {
    let Compare { run, options, profile, cargo: CargoOptions(mut build), args } = options::parse(args);
    if !build.contains(&"--release".into()) {
        build.extend(["--profile".into(), profile.unwrap_or_else(|| "release".into())]);
    }
    let run = run.map_or(Run::Program(args), Run::Shell);
    comparison::report(&options, &mut Compared::new(build, run)?)?;
    Ok(ExitCode::SUCCESS)
}
