//! `memopt compare`: measures what memopt does for a program.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use memopt_driver::compare::InPlace;

use crate::comparison;

/// Build a program without and with memopt, and say whether it got faster
#[derive(clap::Args)]
#[command(after_help = "Example:
  memopt compare --build 'make -B -j8 CC=\"memopt cc clang\"' --run './app input.txt'")]
pub struct Args {
    /// A shell command that compiles everything again, with `memopt cc` or `cargo memopt`
    #[arg(long, value_name = "COMMAND")]
    build: OsString,

    /// A shell command that runs the program
    #[arg(long, value_name = "COMMAND")]
    run: OsString,

    /// A file or folder where the build writes its executables and shared libraries. May be repeated
    #[arg(long, value_name = "PATH", default_value = ".")]
    programs: Vec<PathBuf>,

    #[command(flatten)]
    options: comparison::Options,
}

pub fn run(args: &Args) -> Result<()> {
    comparison::report(&args.options, &mut InPlace::new(args.build.clone(), args.run.clone(), &args.programs)?)
}
