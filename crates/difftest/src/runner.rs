//! Compiles and runs many programs at once, because starting LLVM costs more than compiling a small program.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};
use std::time::Duration;

use memopt_testkit::{llvm, run};
use tempfile::TempDir;

use crate::trace::{Period, Permissions};

/// One module of programs. The Nth starts at `@pN.main`, and must meet the Nth expectation.
pub struct Batch {
    pub module: String,
    pub expected: Vec<Expected>,
}

#[derive(Clone)]
pub struct Expected {
    pub checksum: u64,
    /// What the trace is held against, if the program has a model.
    pub permissions: Option<Permissions>,
}

pub struct Finished {
    pub checksum: u64,
    /// Shows no access unless the module was instrumented.
    pub trace: Vec<Period>,
}

impl Finished {
    fn parse(line: &str) -> Option<Self> {
        let (checksum, trace) = line.split_once(',')?;
        Some(Finished {
            checksum: checksum.parse().ok()?,
            trace: trace.split(',').map(Period::parse).collect::<Option<_>>()?,
        })
    }
}

/// What a program did, or how it ended without a checksum.
pub type Outcome = Result<Finished, String>;

pub struct Runner {
    folder: TempDir,
    target: String,
}

pub fn scratch() -> TempDir {
    tempfile::tempdir().expect("a temporary folder")
}

pub fn write(path: impl AsRef<Path>, text: &str) {
    fs::write(&path, text).unwrap_or_else(|error| panic!("cannot write {}: {error}", path.as_ref().display()));
}

fn output(command: &mut Command) -> Output {
    command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"))
}

/// The standard output of a command that may fail, or the start of its complaint.
pub fn attempt(command: &mut Command) -> Result<String, String> {
    let output = output(command);
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    Err(format!("{}\n{}", output.status, complaint.trim().lines().take(8).collect::<Vec<_>>().join("\n")))
}

impl Runner {
    pub fn new() -> Self {
        let folder = scratch();
        write(folder.path().join("runtime.cpp"), include_str!("runtime.cpp"));
        run(llvm("clang++")
            .args(["-std=c++20", "-O1", "-rdynamic", "runtime.cpp", "-ldl", "-o", "runtime"])
            .current_dir(&folder));
        let empty = run(llvm("clang").args(["-S", "-emit-llvm", "-xc", "/dev/null", "-o", "-"]));
        let target = empty.split_inclusive('\n').filter(|line| line.starts_with("target ")).collect();
        Runner { folder, target }
    }

    /// The `target` lines of a module for this machine.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// Runs each program for at most `limit`. Fails if LLVM does not accept the module.
    pub fn run(&self, module: &str, programs: usize, limit: Duration) -> Result<Vec<Outcome>, String> {
        let folder = scratch();
        write(folder.path().join("batch.ll"), module);
        attempt(llvm("llc").args(["-O0", "-relocation-model=pic", "-filetype=obj", "batch.ll"]).current_dir(&folder))?;
        attempt(llvm("clang").args(["-shared", "-nostdlib", "batch.o", "-o", "batch.so"]).current_dir(&folder))?;
        let mut outcomes = Vec::new();
        while outcomes.len() < programs {
            let numbers = [outcomes.len(), programs, limit.as_millis() as usize].map(|number| number.to_string());
            let mut runtime = Command::new(self.folder.path().join("runtime"));
            let ended = output(runtime.arg(folder.path().join("batch.so")).args(numbers));
            if ended.status.code() == Some(1) {
                return Err(String::from_utf8_lossy(&ended.stderr).into_owned());
            }
            outcomes.extend(String::from_utf8_lossy(&ended.stdout).lines().map_while(Finished::parse).map(Ok));
            if outcomes.len() < programs {
                outcomes.push(Err(ended.status.to_string()));
            }
        }
        Ok(outcomes)
    }
}
