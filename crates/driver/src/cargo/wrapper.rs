//! The parts of rustc's wrapper and of rustc's linker.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, iter};

use anyhow::{Context, Result};
use rustix::stdio::dup2_stderr;
use serde::{Deserialize, Serialize};

use super::codegen::Codegen;
use super::heap::FastHeap;
use super::objects::Remaker;
use super::rustc::Arguments;
use super::unit::Unit;
use super::{DEBUG_VARIABLE, SETTINGS_VARIABLE, Settings, kept};
use crate::compare::Step;
use crate::heap::{self, Obstacle};
use crate::process::{self, Scratch};
use crate::{Plugin, jobserver, terminal, words};

/// A file beside the stand-in for the linker. It holds a [`Task`], and tells this executable which part it plays.
const TASK_FILE: &str = "memopt-task.json";
/// Another, for the stand-in's warnings. rustc shows what a linker says only if it fails.
const WARNINGS_FILE: &str = "memopt-warnings";

#[derive(Serialize, Deserialize)]
struct Task {
    unit: Unit,
    codegen: Codegen,
    jobserver: Option<PathBuf>,
}

impl Task {
    fn remake(&self, settings: &Settings, plugin: Plugin<'_>, how: impl Fn(Remaker<'_>) -> Result<()>) -> Result<()> {
        how(Remaker {
            unit: &self.unit,
            codegen: &self.codegen,
            settings,
            plugin,
            jobserver: self.jobserver.as_deref(),
        })
        .with_context(|| format!("cannot optimize {}", self.unit.stem))
    }
}

/// Acts on `args`, having been started under `name`.
pub fn run(name: &Path, args: &[OsString], settings: &Settings, plugin: Plugin<'_>) -> Result<ExitCode> {
    match fs::read(name.with_file_name(TASK_FILE)) {
        Ok(task) => link(&serde_json::from_slice(&task)?, &name.with_file_name(WARNINGS_FILE), args, settings, plugin),
        Err(_) => compile(args, settings, plugin),
    }
}

fn compile(command: &[OsString], settings: &Settings, plugin: Plugin<'_>) -> Result<ExitCode> {
    let mut words =
        settings.users_wrapper.iter().map(|path| path.as_os_str()).chain(command.iter().map(|word| &**word));
    let mut rustc = Command::new(words.next().context("there is no rustc to run")?);
    rustc.args(words);
    let args = Arguments::new(command)?;
    let Some(unit) = Unit::new(&args) else { return Err(process::exec(&mut rustc)) };
    if !unit.has_machine_code() {
        add_debug_information(&mut rustc, settings);
        return leave_to_rustc(&mut rustc, &unit, None);
    }
    if let Some(step) = Step::current() {
        step.record_crate()?;
        if step.is_plain() {
            let code = leave_to_rustc(&mut rustc, &unit, None)?;
            // The next step must compile it again.
            return if code == ExitCode::SUCCESS {
                depend_on(&unit, SETTINGS_VARIABLE).map(|()| code)
            } else {
                Ok(code)
            };
        }
    }
    let codegen = match Codegen::new(&args, &settings.host) {
        Ok(codegen) => codegen,
        Err(cause) => {
            if unit.linker.is_some() && heap::is_wanted()? {
                heap::step_aside(unit.name.as_ref(), &Obstacle::LeftToRustc);
            }
            return leave_to_rustc(&mut rustc, &unit, Some(cause));
        }
    };
    add_debug_information(&mut rustc, settings);

    let scratch = Scratch::new()?;
    let task = Task { unit, codegen, jobserver: jobserver::inherited() };
    let unit = &task.unit;
    if let Some(linker) = &unit.linker {
        // rustc guesses a linker's kind from its name, so the stand-in has the same one.
        let stand_in = scratch.path().join(linker.file_name().context("the linker has no name")?);
        symlink(env::current_exe()?, &stand_in)?;
        fs::write(scratch.path().join(TASK_FILE), serde_json::to_vec(&task)?)?;
        rustc.arg("-C").arg(iter::once("linker=".as_ref()).chain([stand_in.as_os_str()]).collect::<OsString>());
    }
    unit.remove_bitcode()?;
    if settings.index.is_some() {
        kept::clear(unit)?;
    }
    let status = process::run(rustc.args(&unit.rustc_flags))?.status;
    io::stderr().write_all(&fs::read(scratch.path().join(WARNINGS_FILE)).unwrap_or_default())?;
    if status.success() {
        for archive in &unit.archives {
            task.remake(settings, plugin, |remaker| remaker.replace_members(archive))?;
        }
        if let Some(index) = &settings.index {
            kept::register(unit, index)?;
        }
        depend_on(unit, SETTINGS_VARIABLE)?;
    }
    if !unit.keeps_bitcode {
        unit.remove_bitcode()?;
    }
    Ok(process::exit_code(status))
}

fn add_debug_information(rustc: &mut Command, settings: &Settings) {
    if env::var_os(DEBUG_VARIABLE).is_some() {
        rustc.arg("-Cdebuginfo=2");
    }
    // Products that differ only in their source lines must be told apart.
    if settings.index.is_some() {
        rustc.arg("-Cstrip=none");
    }
}

/// Builds the crate without memopt, and warns of any cause. If rustc rejects the command, its own message is all.
fn leave_to_rustc(rustc: &mut Command, unit: &Unit, cause: Option<anyhow::Error>) -> Result<ExitCode> {
    let status = process::run(rustc)?.status;
    if status.success() {
        depend_on(unit, DEBUG_VARIABLE)?;
        if let Some(cause) = cause {
            terminal::say(format_args!("memopt: warning: {} is left as it was: {cause:#}", unit.name));
            depend_on(unit, SETTINGS_VARIABLE)?;
        }
    }
    Ok(process::exit_code(status))
}

/// Adds the line that rustc writes for `env!`, which makes Cargo watch the variable.
fn depend_on(unit: &Unit, variable: &str) -> Result<()> {
    let path = unit.out_dir.join(format!("{}.d", unit.stem));
    let value = env::var(variable).map_or(String::new(), |value| format!("={}", value.replace('\\', "\\\\")));
    let line = format!("\n# env-dep:{variable}{value}\n");
    let appended = File::options().append(true).open(&path).and_then(|mut file| file.write_all(line.as_bytes()));
    appended.with_context(|| format!("cannot write {}", path.display()))
}

fn link(task: &Task, warnings: &Path, args: &[OsString], settings: &Settings, plugin: Plugin<'_>) -> Result<ExitCode> {
    let linker = task.unit.linker.as_ref().context("the crate is not one that is linked")?;
    let expanded = words::expand_response_files(args);
    let inputs: Vec<_> = expanded.iter().map(Path::new).collect();
    let scratch = Scratch::new()?;
    let heap = warning_to(warnings, || {
        let heap = if heap::is_wanted()? { FastHeap::new(linker, &expanded, &scratch)? } else { None };
        let can_reach_cache = heap::can_reach_cache(task.codegen.llc_flags());
        let declarations = heap.as_ref().filter(|_| can_reach_cache).map_or("", |heap| &heap.declarations);
        let transform = |mut module: Vec<u8>| {
            module.extend(declarations.as_bytes());
            (plugin.transform)(module)
        };
        task.remake(settings, Plugin { transform: &transform, ..plugin }, |remaker| remaker.replace_files(&inputs))?;
        Ok(heap)
    })?;

    let command = |args: &[OsString]| {
        let mut command = Command::new(linker);
        command.args(args).args(plugin.link_inputs);
        command
    };
    let Some(FastHeap { runtime, .. }) = heap else {
        drop(scratch);
        return Err(process::exec(&mut command(args)));
    };
    let standard_error = io::stderr().as_fd().try_clone_to_owned()?;
    let usual = || Ok(process::run(command(args).stderr(standard_error))?.status);
    let status = warning_to(warnings, || runtime.link(command(&runtime.added_to(args)), usual))?;
    runtime.mend_dependency_file()?;
    Ok(process::exit_code(status))
}

/// Does some work with the standard error added to a file.
fn warning_to<T>(file: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let standard_error = io::stderr().as_fd().try_clone_to_owned()?;
    dup2_stderr(File::options().create(true).append(true).open(file)?)?;
    let result = work();
    dup2_stderr(standard_error)?;
    result
}
