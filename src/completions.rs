//! `memopt completions`: scripts that teach a shell memopt's command line.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap_complete::Shell;

/// Print a script that completes memopt's commands in a shell
#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

pub fn run(args: &Args, mut command_line: clap::Command) -> Result<ExitCode> {
    // The generator panics if it cannot write, so it is given a buffer.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command_line, "memopt", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
