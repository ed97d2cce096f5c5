//! One command of clang's plan, and edits to its arguments.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::Scratch;
use crate::words;

/// Arguments longer than this go in a response file. Every system allows at least twice as much.
const MAX_COMMAND_LINE: usize = 64 * 1024;

#[derive(Clone, Debug)]
pub struct Job {
    pub program: OsString,
    pub args: Vec<OsString>,
}

/// Whether `arg` is `pattern`, in which a final `*` stands for any ending.
pub fn matches(arg: &OsStr, pattern: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(prefix) => arg.as_encoded_bytes().starts_with(prefix.as_bytes()),
        None => arg == pattern,
    }
}

impl Job {
    /// Whether this is clang's own compiler or assembler, which explain their failures themselves.
    pub fn is_clang(&self) -> bool {
        self.args.first().is_some_and(|mode| matches(mode, "-cc1*"))
    }

    pub fn has(&self, patterns: &[&str]) -> bool {
        self.last(patterns).is_some()
    }

    pub fn last(&self, patterns: &[&str]) -> Option<&OsString> {
        self.args.iter().rfind(|arg| patterns.iter().any(|pattern| matches(arg, pattern)))
    }

    /// The argument after the last `option`.
    pub fn value(&self, option: &str) -> Option<&OsStr> {
        self.args.windows(2).rfind(|pair| pair[0] == option).map(|pair| pair[1].as_os_str())
    }

    pub fn output(&self) -> Option<&OsStr> {
        self.value("-o")
    }

    pub fn with(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    pub fn without_flags(mut self, patterns: &[&str]) -> Self {
        self.args.retain(|arg| !patterns.iter().any(|pattern| matches(arg, pattern)));
        self
    }

    /// Removes each of `options` with the argument after it.
    pub fn without_options(mut self, options: &[&str]) -> Self {
        let mut is_value = false;
        self.args.retain(|arg| {
            let was_value = is_value;
            is_value = !was_value && options.iter().any(|option| arg == option);
            !was_value && !is_value
        });
        self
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
