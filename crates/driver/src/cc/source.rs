//! The IR of a source file, from a command that may have been written for another compiler.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, bail};
use bstr::ByteSlice;

use super::Place;
use super::compile::{Compile, SOURCE_REPORTS, take_module};
use super::job::Job;
use super::plan::Plan;
use crate::process::{self, Scratch};
use crate::{terminal, words};

/// With these, the plan would have several steps for one compilation.
const SEVERAL_STEPS: &[&str] = &["-save-temps*", "--save-temps*"];
/// Flags that clang shares with GCC, but whose files only one of them can read.
const COMPILER_FILES: &[&str] = &["-fplugin*", "-fprofile-use*", "-fauto-profile*"];

/// A source file and the command that compiles it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Source {
    /// The file, relative to `directory`.
    pub file: PathBuf,
    /// Where the command runs.
    pub directory: PathBuf,
    /// What the command sets for the compiler.
    pub environment: Vec<Variable>,
    pub compiler: OsString,
    /// The compiler's arguments, the file among them.
    pub args: Vec<OsString>,
    /// The headers that the build precompiles.
    pub precompiled: Vec<PrecompiledHeader>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub name: String,
    pub value: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PrecompiledHeader {
    pub header: PathBuf,
    pub product: Option<PathBuf>,
}

/// What a compilation gives: a module, or the compiler's messages.
enum Attempt {
    Module(Vec<u8>),
    Refused(String),
}

impl Source {
    pub fn has_clang(&self) -> bool {
        Path::new(&self.compiler).file_name().is_some_and(|name| name.as_encoded_bytes().contains_str("clang"))
    }

    /// Makes the command one for this clang.
    pub fn use_clang(&mut self, clang: &OsStr) {
        if !self.has_clang() {
            self.args = self.job(self.args.clone()).without_flags(COMPILER_FILES).args;
        }
        self.compiler = clang.to_owned();
    }

    fn job(&self, args: Vec<OsString>) -> Job {
        Job { program: self.compiler.clone(), args }
    }

    /// The text of the module as clang's passes leave it, with `flags` added. The build's outputs are not touched.
    ///
    /// The compiler must be a clang. The command's own flags are left out, with a note, if it rejects them.
    pub fn ir(&self, flags: &[OsString]) -> Result<Vec<u8>> {
        let mut args = self.expanded_args();
        loop {
            let messages = match self.compile(&args, flags)? {
                Attempt::Module(text) => return Ok(text),
                Attempt::Refused(messages) => messages,
            };
            let rejected: Vec<_> = args.extract_if(.., |arg| is_rejected(arg, &messages)).collect();
            if rejected.is_empty() {
                bail!("cannot compile {}: {}", self.file.display(), messages.trim_end());
            }
            rejected.into_iter().for_each(note_left_out);
        }
    }

    /// The arguments without response files, whose names start from the command's folder.
    fn expanded_args(&self) -> Vec<OsString> {
        let absolute = |arg: &OsString| match arg.to_str().and_then(|arg| arg.strip_prefix('@')) {
            Some(file) => OsString::from_iter(["@".as_ref(), self.directory.join(file).as_os_str()]),
            None => arg.clone(),
        };
        words::expand_response_files(&self.args.iter().map(absolute).collect::<Vec<_>>())
    }

    fn compile(&self, own: &[OsString], flags: &[OsString]) -> Result<Attempt> {
        let scratch = Scratch::new()?;
        let (options, inputs) = own.split_at(own.iter().position(|arg| arg == "--").unwrap_or(own.len()));
        // Any level that is given comes later, and so counts.
        let command = self.job(vec!["-O2".into()]).with(options).with(flags).with(self.header_folders(options));
        let command = command.with(inputs).without_flags(SEVERAL_STEPS);
        let plan = Plan::ask(self.in_place(Command::new(&self.compiler)), &command.args, &scratch)?;
        let Some(job) = plan.jobs.iter().find(|job| Compile::new(job).is_some()) else {
            let messages = plan.messages.to_str_lossy();
            return Ok(Attempt::Refused(format!("the command compiles nothing\n{messages}")));
        };
        let job = self.without_precompiled_header(job.clone());
        let file = scratch.path().join("module.ll");
        let job = Compile::new(&job).expect("it is still a compilation").front(Place::After, &file);
        let job = job.without_options(SOURCE_REPORTS);
        let job = job.without_flags(&["-ftime-trace*", "-stats-file=*", "-fmodule-output=*", "-coverage-notes-file=*"]);
        // Its messages become a part of ours, where colours would be escaped.
        let job = job.without_flags(&["-fcolor-diagnostics"]);
        let ended = process::run(self.in_place(job.command(&scratch)?).stdout(Stdio::null()).stderr(Stdio::piped()))?;
        if !ended.status.success() {
            return Ok(Attempt::Refused(format!("clang failed ({})\n{}", ended.status, ended.stderr.as_bstr())));
        }
        take_module(&file).map(Attempt::Module)
    }

    fn in_place(&self, mut command: Command) -> Command {
        command.current_dir(&self.directory);
        command.envs(self.environment.iter().map(|variable| (&variable.name, &variable.value)));
        command
    }

    /// GCC takes `-include all.h` from `all.h.gch`, so the header itself need not be on the search path.
    fn header_folders(&self, args: &[OsString]) -> Vec<OsString> {
        let is_included = |header: &&Path| {
            args.array_windows().any(|[option, name]| option == "-include" && header.file_name() == Some(name))
        };
        let headers = self.precompiled.iter().map(|precompiled| precompiled.header.as_path()).filter(is_included);
        headers.filter_map(Path::parent).flat_map(|folder| ["-idirafter".into(), folder.into()]).collect()
    }

    /// Reads the header's text instead. The precompiled one may not be built yet, and fits only the build's own flags.
    fn without_precompiled_header(&self, job: Job) -> Job {
        let Some(product) = job.value("-include-pch").map(|product| self.directory.join(product)) else { return job };
        let beside = Some(product.with_extension("")).filter(|header| header.is_file());
        let listed = self.precompiled.iter().find(|precompiled| precompiled.product.as_ref() == Some(&product));
        let Some(header) = beside.or(listed.map(|precompiled| precompiled.header.clone())) else { return job };
        let mut job = job.without_options(&["-include-pch"]);
        let includes_it = |[option, name]: &[OsString; 2]| option == "-include" && self.directory.join(name) == header;
        if !job.args.array_windows().any(includes_it) {
            // After `-cc1`, and so before any other header.
            job.args.splice(1..1, ["-include".into(), header.into()]);
        }
        job
    }
}

/// Whether one of clang's errors about its command line is about this flag.
fn is_rejected(arg: &OsStr, messages: &str) -> bool {
    let Some(flag) = arg.to_str().filter(|arg| arg.starts_with('-')) else { return false };
    let is_about_flag = |error: &str| {
        // A suggestion names a flag that is not at fault.
        let error = error.split("; did you mean").next().unwrap_or_default();
        let mut quoted = error.split('\'').skip(1).step_by(2);
        match (quoted.next(), quoted.next()) {
            (Some(value), Some(option)) if error.starts_with("unsupported argument") => {
                flag.strip_prefix(option).is_some_and(|values| values.split(',').any(|other| other == value))
            }
            (Some(value), None) if flag.starts_with("-m") && flag.ends_with(&format!("={value}")) => true,
            (first, second) => [first, second].contains(&Some(flag)) && !error.contains("not allowed with"),
        }
    };
    // An error in the source starts with `file:line:column:`.
    let errors = messages.lines().filter_map(|line| line.split_once("error: "));
    let errors = errors.filter(|(place, _)| place.matches(':').count() <= 1);
    errors.map(|(_, error)| error).any(is_about_flag)
}

/// Every entry of a database tends to have the same flags, so each is named once.
fn note_left_out(flag: OsString) {
    static NAMED: Mutex<BTreeSet<OsString>> = Mutex::new(BTreeSet::new());
    if NAMED.lock().unwrap_or_else(PoisonError::into_inner).insert(flag.clone()) {
        terminal::say(format_args!("memopt: note: `{}` is left out, because clang rejects it", flag.display()));
    }
}
