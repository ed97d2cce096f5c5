//! The IR of a source file, from its flags or from a compilation database.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use serde::Deserialize;

use super::Place;
use super::compile::{Compile, SOURCE_REPORTS, take_module};
use super::job::Job;
use super::plan::Plan;
use crate::process::{self, Scratch};
use crate::words;

/// A source file and the command that compiles it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// The file, relative to `directory`.
    pub file: PathBuf,
    /// Where the command runs.
    pub directory: PathBuf,
    /// It must be a clang by the time [`Source::ir`] is called.
    pub compiler: OsString,
    /// The compiler's arguments, the file among them.
    pub args: Vec<OsString>,
}

#[derive(Deserialize)]
struct Entry {
    file: PathBuf,
    directory: PathBuf,
    arguments: Option<Vec<String>>,
    #[serde(default)]
    command: String,
}

impl Source {
    /// The entries of a `compile_commands.json`, without the launchers in front of their compilers.
    pub fn from_database(path: &Path) -> Result<Vec<Self>> {
        let read = || {
            let text = fs::read(path)?;
            let entries: Vec<Entry> = serde_json::from_slice(words::without_byte_order_mark(&text))?;
            entries.into_iter().map(Self::from_entry).collect::<Result<_>>()
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    fn from_entry(Entry { file, directory, arguments, command }: Entry) -> Result<Self> {
        let command = match arguments {
            Some(arguments) => arguments.into_iter().map(OsString::from).collect(),
            None => words::split(command.as_bytes()),
        };
        let mut command = &command[..];
        while let [program, args @ ..] = command {
            command = match Path::new(program).file_name().and_then(|name| name.to_str()) {
                Some("ccache" | "sccache" | "distcc") => args,
                Some("memopt") => args.get(1..).unwrap_or_default(),
                _ => return Ok(Self { file, directory, compiler: program.clone(), args: args.to_vec() }),
            };
        }
        bail!("the entry for {} names no compiler", file.display())
    }

    /// The text of the module as clang's passes leave it. The build's own outputs are not touched.
    pub fn ir(&self) -> Result<Vec<u8>> {
        let scratch = Scratch::new()?;
        // With these, the plan would have several steps for one compilation.
        let command = Job { program: self.compiler.clone(), args: self.args.clone() };
        let command = command.without_flags(&["-save-temps*", "--save-temps*"]);
        let plan = Plan::ask(&command.program, &command.args, &self.directory, &scratch)?;
        let Some(compile) = plan.jobs.iter().find_map(Compile::new) else {
            bail!("the command for {} compiles nothing\n{}", self.file.display(), plan.messages.trim_ascii().as_bstr());
        };
        let file = scratch.path().join("module.ll");
        let job = compile.front(Place::After, &file).without_options(SOURCE_REPORTS);
        let job = job.without_flags(&["-ftime-trace*", "-stats-file=*", "-fmodule-output=*", "-coverage-notes-file=*"]);
        // Its messages become a part of ours, where colours would be escaped.
        let job = job.without_flags(&["-fcolor-diagnostics"]);
        process::read(job.command(&scratch)?.current_dir(&self.directory))
            .with_context(|| format!("cannot compile {}", self.file.display()))?;
        take_module(&file)
    }
}
