//! Builds and runs a batch of C programs.

use std::path::Path;
use std::process::Command;

use memopt_testkit::llvm;

use super::{Program, source};
use crate::runner::{attempt, scratch, write};
use crate::trial::{DEFAULT_PIPELINE, NO_PIPELINE, OPTIMIZER_SECONDS, Symptom, Trial};

#[derive(Clone, Copy, PartialEq)]
pub enum Build {
    /// Shows what a program means.
    Unoptimized,
    Optimized,
    Lto,
}

impl Build {
    pub fn flags(self) -> &'static [&'static str] {
        match self {
            Build::Unoptimized => &["-O0"],
            Build::Optimized => &["-O2"],
            Build::Lto => &["-O2", "-flto", "-fuse-ld=lld"],
        }
    }

    /// What each program prints.
    pub fn run(self, compiler: Compiler, programs: &[Program]) -> Result<Vec<String>, Symptom> {
        let folder = scratch();
        write_sources(folder.path(), programs);
        for part in [1, 2] {
            let mut command = compiler.command();
            command.args(self.flags()).arg(format!("-DPART={part}")).args(["-w", "-c", "program.c", "-o"]);
            attempt(command.arg(format!("{part}.o")).current_dir(&folder)).map_err(Symptom::OptimizerFailed)?;
        }
        let mut link = compiler.command();
        // main.c stays out of LTO, so that it hides what it does.
        attempt(llvm("clang").args(["-c", "main.c"]).current_dir(&folder)).expect("main.c compiles");
        link.args(self.flags()).args(["1.o", "2.o", "main.o", "-o", "main"]);
        attempt(link.current_dir(&folder)).map_err(Symptom::InvalidOutput)?;
        let printed = attempt(&mut Command::new(folder.path().join("main"))).map_err(Symptom::WrongResult)?;
        let lines: Vec<_> = printed.lines().map(String::from).collect();
        if lines.len() != programs.len() {
            return Err(Symptom::WrongResult(format!("prints {} lines, not {}", lines.len(), programs.len())));
        }
        Ok(lines)
    }
}

#[derive(Clone, Copy)]
pub enum Compiler<'a> {
    Clang,
    /// Clang behind the optimizer's `cc`.
    Launched(&'a Trial<'a>),
}

impl Compiler<'_> {
    fn command(self) -> Command {
        let Compiler::Launched(Trial { options, pipeline, .. }) = self else { return llvm("clang") };
        let mut command = Command::new("timeout");
        command.args(["--verbose", OPTIMIZER_SECONDS]).arg(&options.optimizer).args(&options.launcher_arguments);
        command.arg(llvm("clang").get_program()).env("MEMOPT_STRICT", "1");
        match *pipeline {
            DEFAULT_PIPELINE => command.env_remove("MEMOPT_PASSES"),
            NO_PIPELINE => command.env("MEMOPT_PASSES", ""),
            passes => command.env("MEMOPT_PASSES", passes),
        };
        command
    }
}

fn write_sources(folder: &Path, programs: &[Program]) {
    write(folder.join("prelude.h"), include_str!("prelude.h"));
    write(folder.join("main.c"), include_str!("main.c"));
    write(folder.join("program.c"), &source(programs));
}

/// Writes the sources to a folder, and returns the shell commands that build and run them there.
pub fn save(folder: &Path, programs: &[Program], build: Build, compiler: Compiler) -> String {
    write_sources(folder, programs);
    let (command, clang, flags) = (compiler.command(), llvm("clang"), build.flags().join(" "));
    format!(
        "for part in 1 2; do {command:?} {flags} -DPART=$part -w -c program.c -o $part.o; done\n\
         {clang:?} -c main.c && {command:?} {flags} 1.o 2.o main.o -o main && ./main"
    )
}
