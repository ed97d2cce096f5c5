//! One command of clang's plan, and edits to its arguments.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::Path;
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result};

use crate::process::{self, Scratch};
use crate::words;

/// Arguments longer than this go in a response file. Every system allows at least twice as much.
const MAX_COMMAND_LINE: usize = 64 * 1024;

/// Options whose next argument may look like a flag, as RISC-V's `-target-feature -v` does.
const FREE_VALUES: &[&str] = &[
    "-target-feature",
    "-aux-target-feature",
    "-mllvm",
    "-plugin-arg-*",
    "-main-file-name",
    "-dumpdir",
    "-dependency-file",
    "-include",
    "-MT",
    "-I",
    "-o",
];

#[derive(Clone, Debug)]
pub struct Job {
    pub program: OsString,
    pub args: Vec<OsString>,
}

/// Whether `arg` is `pattern`, in which a final `*` stands for any ending.
fn matches(arg: &OsStr, pattern: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(prefix) => arg.as_encoded_bytes().starts_with(prefix.as_bytes()),
        None => arg == pattern,
    }
}

pub fn is_among(arg: &OsStr, patterns: &[&str]) -> bool {
    patterns.iter().any(|pattern| matches(arg, pattern))
}

/// Whether the last `-O` in a command for clang asks for optimization.
pub fn is_optimizing(args: &[OsString]) -> bool {
    args.iter().rfind(|arg| matches(arg, "-O*") && !matches(arg, "-ObjC*")).is_some_and(|level| level != "-O0")
}

impl Job {
    /// Whether this is clang's own compiler or assembler, which explain their failures themselves.
    pub fn is_clang(&self) -> bool {
        self.args.first().is_some_and(|mode| matches(mode, "-cc1*"))
    }

    /// Whether this is a linker for any system, such as `ld.lld`, `wasm-ld` or `lld-link`.
    pub fn is_linker(&self) -> bool {
        let name = Path::new(&self.program).file_stem().unwrap_or_default().to_string_lossy();
        !self.is_clang()
            && (self.has(&["--eh-frame-hdr"]) || ["ld", "ld64", "link"].iter().any(|end| name.ends_with(end)))
    }

    pub fn has(&self, patterns: &[&str]) -> bool {
        self.last(patterns).is_some()
    }

    /// Each argument, and whether it is a flag that matches one of `patterns`.
    fn marked<'a>(&'a self, patterns: &[&str]) -> Vec<(&'a OsString, bool)> {
        let mut next_is_value = false;
        let mark = |arg: &'a OsString| {
            let is_flag = !next_is_value;
            next_is_value = is_flag && is_among(arg, FREE_VALUES);
            (arg, is_flag && is_among(arg, patterns))
        };
        self.args.iter().map(mark).collect()
    }

    pub fn flags(&self, patterns: &[&str]) -> impl Iterator<Item = &OsString> + use<'_> {
        self.marked(patterns).into_iter().filter_map(|(arg, is_match)| is_match.then_some(arg))
    }

    pub fn last(&self, patterns: &[&str]) -> Option<&OsString> {
        self.flags(patterns).last()
    }

    /// The argument after the last `option`.
    pub fn value(&self, option: &str) -> Option<&OsStr> {
        self.marked(&[option]).windows(2).rfind(|pair| pair[0].1).map(|pair| pair[1].0.as_os_str())
    }

    pub fn output(&self) -> Option<&OsStr> {
        self.value("-o")
    }

    pub fn with(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    pub fn without_flags(mut self, patterns: &[&str]) -> Self {
        let kept = self.marked(patterns).into_iter().filter(|&(_, is_match)| !is_match);
        self.args = kept.map(|(arg, _)| arg.clone()).collect();
        self
    }

    /// Removes each of `options` with the argument after it.
    pub fn without_options(mut self, options: &[&str]) -> Self {
        let mut follows_match = false;
        let is_kept = |&(_, is_match): &(_, bool)| !std::mem::replace(&mut follows_match, is_match) && !is_match;
        self.args = self.marked(options).into_iter().filter(is_kept).map(|(arg, _)| arg.clone()).collect();
        self
    }

    pub fn run(&self, scratch: &Scratch) -> Result<ExitStatus> {
        Ok(process::run(&mut self.command(scratch)?)?.status)
    }

    pub fn command(&self, scratch: &Scratch) -> Result<Command> {
        let mut command = Command::new(&self.program);
        if self.args.iter().map(|arg| arg.len() + 1).sum::<usize>() <= MAX_COMMAND_LINE {
            command.args(&self.args);
            return Ok(command);
        }
        let file = scratch.path().join("arguments");
        fs::write(&file, words::join(self.args.iter().map(OsString::as_os_str)))
            .context("cannot write a response file")?;
        command.arg([OsStr::new("@"), file.as_os_str()].into_iter().collect::<OsString>());
        Ok(command)
    }
}
