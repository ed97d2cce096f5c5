//! Serves a link as its ThinLTO distributor. See "DTLTO" in LLVM's documentation.
//!
//! lld writes its jobs to a file, and runs a program that must leave an object for each. The program here only passes
//! the file's name to this process and waits, over a socket that it inherits as the linker's standard input.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::{fs, panic, thread};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::cc::job::Job;
use crate::process::{Scratch, Temporaries};

/// It fails if the socket closes without an answer.
const RELAY: &str = r#"printf '%s\0' "$0" >&0 && read -r answer"#;

#[derive(Deserialize)]
pub struct Request {
    pub common: Common,
    pub jobs: Vec<BackendJob>,
}

#[derive(Deserialize)]
pub struct Common {
    /// A compiler, and the arguments that all jobs share.
    pub args: Vec<String>,
}

#[derive(Deserialize)]
pub struct BackendJob {
    /// The module, its index, and the modules that it imports from.
    inputs: Vec<PathBuf>,
    outputs: Vec<PathBuf>,
}

impl BackendJob {
    pub fn module(&self) -> Result<&Path> {
        Ok(self.inputs.first().context("a ThinLTO job has no module")?)
    }

    pub fn index(&self) -> Result<&Path> {
        Ok(self.inputs.get(1).context("a ThinLTO job has no index")?)
    }

    pub fn output(&self) -> Result<&Path> {
        Ok(self.outputs.first().context("a ThinLTO job has no output")?)
    }

    /// The job's number in the link, which does not change when other jobs are found in the cache.
    pub fn task(&self) -> Result<u32> {
        self.number_in_output(1).context("a ThinLTO job has no number")
    }

    /// The output is named `MODULE.TASK.PROCESS.native.o`. Counts from the last number.
    fn number_in_output(&self, position: usize) -> Option<u32> {
        self.outputs.first()?.to_str()?.strip_suffix(".native.o")?.rsplit('.').nth(position)?.parse().ok()
    }

    /// The files that lld makes for the job. It takes a module out of an archive under a name with its process ID.
    fn temporaries(&self) -> impl Iterator<Item = &Path> {
        let ending = self.number_in_output(0).map(|process| format!(".{process:X}.o"));
        let is_extracted = |module: &&Path| {
            module.to_str().zip(ending.as_ref()).is_some_and(|(name, end)| name.ends_with(end) && name.contains(" at "))
        };
        [self.module().ok().filter(is_extracted), self.index().ok(), self.output().ok()].into_iter().flatten()
    }
}

/// Runs a link, and has `serve` write the objects that it asks for. It asks for none if all are in its cache.
pub fn link(job: Job, scratch: &Scratch, serve: impl FnOnce(&Request) -> Result<()>) -> Result<Output> {
    let job = job.with(["--thinlto-distributor=/bin/sh", "--thinlto-distributor-arg=-c"]);
    let job = job.with([format!("--thinlto-distributor-arg={RELAY}"), "--thinlto-remote-compiler=clang".into()]);
    let (ours, theirs) = UnixStream::pair().context("cannot make a socket")?;
    // The linker leaves its files behind when it is interrupted.
    let mut temporaries = Temporaries::default();
    thread::scope(|scope| {
        let linker = scope.spawn(|| super::capture(&job, OwnedFd::from(theirs).into(), scratch));
        let served = answer(ours, &mut temporaries, serve);
        let linked = linker.join().unwrap_or_else(|cause| panic::resume_unwind(cause));
        served.and(linked)
    })
}

fn answer(socket: UnixStream, temporaries: &mut Temporaries, serve: impl FnOnce(&Request) -> Result<()>) -> Result<()> {
    let mut name = Vec::new();
    BufReader::new(&socket).read_until(0, &mut name)?;
    let Some(name) = name.strip_suffix(b"\0") else { return Ok(()) };
    let file = Path::new(OsStr::from_bytes(name));
    temporaries.add([file]);
    let request: Request = serde_json::from_slice(&fs::read(file)?).context("cannot read the linker's jobs")?;
    temporaries.add(request.jobs.iter().flat_map(BackendJob::temporaries));
    serve(&request)?;
    Ok(writeln!(&socket)?)
}
