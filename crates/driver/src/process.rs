//! Child processes and temporary folders, none of which outlives an interrupt.

use std::collections::HashSet;
use std::env;
use std::fs::{self, File};
use std::io::{self, BufReader, Seek, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, ExitStatus, Output, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, ensure};
use bstr::io::BufReadExt;
use rustix::process::{Pid, getegid};
use wait4::Wait4;

use crate::interrupt::{self, live};

const LOG_LINES_SHOWN: usize = 20;

/// Compilers work with a `TMPDIR` that does not exist, as long as they need no temporary file.
pub fn temporary_folder() -> PathBuf {
    Some(env::temp_dir()).filter(|folder| folder.is_dir()).unwrap_or_else(|| "/tmp".into())
}

/// A temporary folder that goes away when it is dropped, or when the process is interrupted.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new() -> Result<Self> {
        Self::new_in(&temporary_folder())
    }

    pub fn new_in(parent: &Path) -> Result<Self> {
        let mut live = interrupt::defer().context("cannot watch for interrupts")?;
        let folder =
            tempfile::Builder::new().prefix("memopt-").tempdir_in(parent).context("cannot make a temporary folder")?;
        let path = folder.keep();
        live.temporaries.push(path.clone());
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut live = live();
        let _ = fs::remove_dir_all(&self.0);
        live.temporaries.retain(|folder| *folder != self.0);
    }
}

/// Another program's temporary files, which go away as a [`Scratch`] does.
#[derive(Default)]
pub struct Temporaries(HashSet<PathBuf>);

impl Temporaries {
    pub fn add<'a>(&mut self, files: impl IntoIterator<Item = &'a Path>) {
        let mut live = live();
        for file in files {
            live.temporaries.push(file.to_owned());
            self.0.insert(file.to_owned());
        }
    }
}

impl Drop for Temporaries {
    fn drop(&mut self) {
        let mut live = live();
        for file in &self.0 {
            let _ = fs::remove_file(file);
        }
        live.temporaries.retain(|path| !self.0.contains(path));
    }
}

fn cannot_run(command: &Command, error: io::Error) -> Error {
    Error::new(error).context(format!("cannot run `{}`", command.get_program().display()))
}

/// Runs a command to its end. Only the streams that it sets to `Stdio::piped` are captured.
pub fn run(command: &mut Command) -> Result<Output> {
    supervise(command, Child::wait_with_output)
}

/// Runs a command to its end, and gives `take` each line of its standard error as it comes.
pub fn run_by_line(command: &mut Command, mut take: impl FnMut(&[u8]) -> io::Result<()>) -> Result<ExitStatus> {
    supervise(command.stderr(Stdio::piped()), |mut child| {
        let mut lines = BufReader::new(child.stderr.take().expect("it is piped"));
        let taken = lines.for_byte_line_with_terminator(|line| take(line).map(|()| true));
        drop(lines);
        child.wait().and_then(|status| taken.map(|()| status))
    })
}

/// What a command used, together with the processes that it waited for.
#[derive(Clone, Copy)]
pub struct Usage {
    pub status: ExitStatus,
    pub wall_time: Duration,
    pub cpu_time: Duration,
    /// The resident memory of the largest process.
    pub peak_bytes: u64,
}

/// Runs a command to its end, and measures it.
pub fn measure(command: &mut Command) -> Result<Usage> {
    // This changes no group, but makes the child a fork. One that borrowed our memory would inherit our peak.
    command.gid(getegid().as_raw());
    let start = Instant::now();
    let ended = supervise(command, |mut child| child.wait4())?;
    let (wall_time, cpu_time) = (start.elapsed(), ended.rusage.utime + ended.rusage.stime);
    Ok(Usage { status: ended.status, wall_time, cpu_time, peak_bytes: ended.rusage.maxrss })
}

fn supervise<T>(command: &mut Command, wait: impl FnOnce(Child) -> io::Result<T>) -> Result<T> {
    let (child, pid) = {
        let mut live = live();
        let child = command.spawn().map_err(|error| cannot_run(command, error))?;
        let pid = Pid::from_child(&child);
        live.children.push(pid);
        (child, pid)
    };
    let output = wait(child);
    live().children.retain(|&other| other != pid);
    output.map_err(|error| cannot_run(command, error))
}

/// The standard output of a command that must succeed.
pub fn read(command: &mut Command) -> Result<Vec<u8>> {
    let output = run(command.stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`{}` failed: {}", command.get_program().display(), failure(&output, &complaint));
    Ok(output.stdout)
}

fn failure(output: &Output, complaint: &str) -> String {
    if complaint.is_empty() { output.status.to_string() } else { complaint.trim_end().to_owned() }
}

/// The last lines of a command's log, indented to follow a message.
pub fn end_of_log(log: &Path) -> String {
    let log = fs::read(log).unwrap_or_default();
    let log = String::from_utf8_lossy(&log);
    let lines: Vec<_> = log.lines().collect();
    lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].iter().flat_map(|line| ["\n  ", line]).collect()
}

/// A standard input that holds `bytes`. The file has no name, so no path reaches the output and none is left behind.
pub fn input(bytes: &[u8]) -> Result<File> {
    let fill = |mut file: File| file.write_all(bytes).and_then(|()| file.rewind()).map(|()| file);
    tempfile::tempfile_in(temporary_folder()).and_then(fill).context("cannot write a temporary file")
}

/// Replaces this process by `command`, and returns only if that fails.
pub fn exec(command: &mut Command) -> Error {
    let error = command.exec();
    cannot_run(command, error)
}

/// A child's status as a shell would report it.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}
