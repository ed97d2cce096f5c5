//! Asks clang's driver what it would run.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use super::job::Job;
use crate::process::{self, Scratch};
use crate::words;

/// A line of the banner that every clang prints, whatever its vendor calls it.
const CLANG_BANNER: &str = "InstalledDir: ";

pub struct Plan {
    /// Empty if the driver rejects the command line.
    pub jobs: Vec<Job>,
    /// What the driver would have printed.
    pub messages: Vec<u8>,
    /// Where clang is installed.
    pub clang_folder: PathBuf,
}

impl Plan {
    /// The plan for running `driver` with `args`, with its temporary files in `scratch`.
    pub fn ask(mut driver: Command, args: &[OsString], scratch: &Scratch) -> Result<Self> {
        // The driver sees a pipe, so it cannot tell by itself that colours are wanted. The user's flags come later.
        let added: &[_] = if wants_colour() { &["-###", "-fcolor-diagnostics"] } else { &["-###"] };
        driver.args(added).args(args).env("TMPDIR", scratch.path());
        let answer = process::run(driver.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()))?;
        let compiler = driver.get_program();
        ensure!(
            answer.stderr.contains_str(CLANG_BANNER) || is_clang(compiler),
            "`{}` is not clang. memopt works on the IR that clang emits: use `memopt cc clang` or `memopt cc clang++`{}",
            compiler.display(),
            if Path::new(compiler).ends_with("ccache") { ", with `ccache` in front" } else { "" }
        );
        let mut plan = Self::parse(&answer.stderr);
        // Before version 17, `-###` succeeds even after an error.
        if !answer.status.success() || plan.messages.contains_str("error: ") {
            plan.jobs.clear();
        }
        let only_links = !plan.jobs.iter().any(Job::is_clang);
        let is_verbose = plan.jobs.iter().any(|job| job.is_clang() && job.has(&["-v"]));
        if is_verbose || only_links && args.iter().any(|arg| arg == "-v") {
            plan.messages = answer.stderr;
        }
        for job in &mut plan.jobs {
            forget_in_recorded_command_line(job, &format!(" {}", added.join(" ")));
        }
        Ok(plan)
    }

    fn parse(mut text: &[u8]) -> Self {
        let mut plan = Self { jobs: Vec::new(), messages: Vec::new(), clang_folder: PathBuf::new() };
        while let Some(line) = text.lines_with_terminator().next() {
            if line.starts_with(b" \"") {
                let mut args = words::take_line(&mut text);
                plan.jobs.push(Job { program: args.remove(0), args });
                continue;
            }
            if let Some(folder) = line.strip_prefix(CLANG_BANNER.as_bytes()) {
                plan.clang_folder = OsStr::from_bytes(folder.trim_ascii_end()).into();
            }
            if ["error: ", "warning: ", "note: ", "remark: "].iter().any(|level| line.contains_str(level)) {
                plan.messages.extend(line);
            }
            text = &text[line.len()..];
        }
        plan
    }
}

fn wants_colour() -> bool {
    io::stderr().is_terminal()
        && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && env::var_os("TERM").is_some_and(|name| name != "dumb")
}

fn is_clang(compiler: &OsStr) -> bool {
    let banner = process::read(Command::new(compiler).arg("--version").stdin(Stdio::null()));
    banner.is_ok_and(|banner| banner.contains_str(CLANG_BANNER))
}

/// `-grecord-command-line` and `-frecord-command-line` must record only what the user wrote.
fn forget_in_recorded_command_line(job: &mut Job, added: &str) {
    for index in 1..job.args.len() {
        if job.args[index - 1] == "-dwarf-debug-flags" || job.args[index - 1] == "-record-command-line" {
            job.args[index] = OsString::from_vec(job.args[index].as_bytes().replacen(added, "", 1));
        }
    }
}
