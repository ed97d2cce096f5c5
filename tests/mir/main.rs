//! `memopt mir` as a command. `crates/mir/tests` has the rules of merging.

mod command;
mod lua;
mod unwind;

use std::path::Path;
use std::process::Command;

fn memopt_mir(input: &Path, output: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_memopt"));
    command.arg("mir").arg(input).arg("-o").arg(output);
    command
}
