//! The parts that this executable plays for one crate: rustc's wrapper, the shim's filter, and rustc's linker.

use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};
use std::{env, iter};

use anyhow::{Context, Result};
use memopt_shim::variables;
use rustix::stdio::dup2_stderr;

use super::llc::Remaker;
use super::rustc::Arguments;
use super::task::{TASK_FILE, Task};
use super::unit::Unit;
use super::{DEBUG_VARIABLE, SETTINGS_VARIABLE, STAND_INS_VARIABLE, Settings, heap, kept};
use crate::compare::Step;
use crate::heap::{Obstacle, is_wanted, step_aside};
use crate::process::{self, Scratch};
use crate::shim::{Filter, Shim};
use crate::{Transform, stand_in, terminal, words};

/// Comes before rustc's command when the user's wrapper runs this executable in turn.
const WRAPPED_FLAG: &str = "--wrapped";
/// A file beside the stand-in for the linker, for its warnings. rustc shows what a linker says only if it fails.
const WARNINGS_FILE: &str = "memopt-warnings";

/// Acts on `args`, having been started under `name`.
pub fn run(name: &Path, args: &[OsString], settings: &Settings, transform: Transform<'_>) -> Result<ExitCode> {
    if let Some(filter) = Filter::current() {
        let task = Task::read(&filter.folder)?;
        return filter.run(&|module| task.transform(module, transform));
    }
    match name.parent().filter(|folder| folder.join(TASK_FILE).exists()) {
        Some(folder) => link(Task::read(folder)?, &folder.join(WARNINGS_FILE), args, transform),
        None => match (args, &settings.users_wrapper) {
            ([flag, command @ ..], _) if flag == WRAPPED_FLAG => compile(command, settings, transform),
            (_, Some(wrapper)) => Err(process::exec(&mut under_wrapper(wrapper, args, settings)?)),
            (_, None) => compile(args, settings, transform),
        },
    }
}

/// The user's wrapper, with a [stand-in](stand_in) for rustc if there is work for memopt.
fn under_wrapper(wrapper: &Path, command: &[OsString], settings: &Settings) -> Result<Command> {
    let (rustc, args) = command.split_first().context("there is no rustc to run")?;
    let mut wrapper = Command::new(wrapper);
    if Unit::new(&Arguments::new(command)?).is_none() {
        wrapper.args(command);
        return Ok(wrapper);
    }
    let folder = env::var_os(STAND_INS_VARIABLE).map_or_else(stand_in::users_folder, |folder| Ok(folder.into()))?;
    let is_ours = |name: &[u8]| crate::is_setting(name.strip_prefix(b"__").unwrap_or(name));
    let script =
        stand_in::write(&folder, &crate::variables(is_ours), &[WRAPPED_FLAG.into()], rustc, &settings.fingerprint)?;
    wrapper.arg(script).args(args);
    // sccache keys on variables that are named so. A module to be kept must not come from a cache.
    let unique = settings.index.as_ref().map(|_| fastrand::u64(..));
    wrapper.env("CARGO_MEMOPT_KEY", format!("{} {unique:?}", serde_json::to_string(settings)?));
    Ok(wrapper)
}

fn compile(command: &[OsString], settings: &Settings, transform: Transform<'_>) -> Result<ExitCode> {
    let (program, words) = command.split_first().context("there is no rustc to run")?;
    let as_given = || {
        let mut rustc = Command::new(program);
        rustc.args(words);
        rustc
    };
    let args = Arguments::new(command)?;
    let Some(unit) = Unit::new(&args) else { return Err(process::exec(&mut as_given())) };
    let mut rustc = as_given();
    add_debug_information(&mut rustc, settings);
    if !unit.has_machine_code() {
        return watching(DEBUG_VARIABLE, &unit, process::run(&mut rustc)?.status);
    }
    if let Some(step) = Step::current() {
        step.record_crate()?;
        if step.is_plain() {
            return watching(SETTINGS_VARIABLE, &unit, process::run(&mut as_given())?.status);
        }
    }
    let task = match Task::new(unit.clone(), &args, settings) {
        Ok(task) => task,
        Err(cause) => return leave_to_rustc(&mut as_given(), &unit, &format!("{cause:#}")),
    };

    let linker = unit.linker.as_ref().filter(|_| task.remaker.is_some() || task.wants_fast_heap);
    let linkers_folder = linker.map(|linker| stand_in_for_linker(&mut rustc, linker, &task)).transpose()?;
    rustc.args(task.codegen_units.map(|count| format!("-Ccodegen-units={count}")));
    if task.keeps_modules {
        kept::clear(&unit)?;
    }
    let status = match &task.remaker {
        Some(remaker) => compile_for_llc(&mut rustc, remaker, &task, transform)?,
        None => compile_with_shim(&mut rustc, &args, &task, settings)?,
    };
    if let Some(folder) = linkers_folder {
        io::stderr().write_all(&fs::read(folder.path().join(WARNINGS_FILE)).unwrap_or_default())?;
    }
    if let Some(index) = settings.index.as_ref().filter(|_| status.success()) {
        kept::register(&unit, index)?;
    }
    watching(SETTINGS_VARIABLE, &unit, status)
}

/// Has rustc run this executable as its linker, from the folder that is returned.
fn stand_in_for_linker(rustc: &mut Command, linker: &Path, task: &Task) -> Result<Scratch> {
    let folder = Scratch::new()?;
    // rustc guesses a linker's kind from its name, so the stand-in has the same one.
    let stand_in = folder.path().join(linker.file_name().context("the linker has no name")?);
    task.write(folder.path())?;
    symlink(env::current_exe()?, &stand_in)?;
    rustc.arg("-C").arg(iter::once("linker=".as_ref()).chain([stand_in.as_os_str()]).collect::<OsString>());
    Ok(folder)
}

fn compile_with_shim(rustc: &mut Command, args: &Arguments, task: &Task, settings: &Settings) -> Result<ExitStatus> {
    let shim = Shim::new()?.context("the temporary folder can no longer hold memopt's shim")?;
    task.write(shim.folder())?;
    shim.preload(rustc, "")?;
    // A macro or the linker may start a compiler too.
    rustc.env(variables::NOT_INHERITED, "1").envs(task.may_strip.then_some((variables::STRIP, "1")));
    // No pass uses the seed, but incremental compilation keys on it. A module to be kept must not be reused.
    let mut key = DefaultHasher::new();
    (&settings.fingerprint, task.keeps_modules.then(|| shim.folder())).hash(&mut key);
    rustc.arg(format!("-Cllvm-args=-rng-seed={}", key.finish()));
    shim.run_rustc(rustc, &task.unit.name, args.setting("-Cincremental").is_some())
}

fn compile_for_llc(
    rustc: &mut Command,
    remaker: &Remaker,
    task: &Task,
    transform: Transform<'_>,
) -> Result<ExitStatus> {
    remaker.remove_bitcode()?;
    let status = process::run(rustc.arg("--emit=llvm-bc"))?.status;
    if status.success() {
        remaker.replace_members(&|module| task.transform(module, transform))?;
    }
    if !remaker.keeps_bitcode {
        remaker.remove_bitcode()?;
    }
    Ok(status)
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

/// Builds the crate without memopt, and warns of the cause. If rustc rejects the command, its own message is all.
fn leave_to_rustc(rustc: &mut Command, unit: &Unit, cause: &str) -> Result<ExitCode> {
    let status = process::run(rustc)?.status;
    if status.success() {
        terminal::say(format_args!("memopt: warning: {} is left as it was: {cause}", unit.name));
        if unit.linker.is_some() && is_wanted()? {
            step_aside(unit.name.as_ref(), &Obstacle::LeftToRustc);
        }
    }
    watching(SETTINGS_VARIABLE, unit, status)
}

/// After a success, adds the line that rustc writes for `env!`, so that Cargo builds again when the variable changes.
fn watching(variable: &str, unit: &Unit, status: ExitStatus) -> Result<ExitCode> {
    // There is no such file after `-C help`.
    let path = unit.out_dir.join(format!("{}.d", unit.stem));
    if status.success() && path.exists() {
        let value = env::var(variable).map_or(String::new(), |value| format!("={}", value.replace('\\', "\\\\")));
        let line = format!("\n# env-dep:{variable}{value}\n");
        let appended = File::options().append(true).open(&path).and_then(|mut file| file.write_all(line.as_bytes()));
        appended.with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(process::exit_code(status))
}

fn link(mut task: Task, warnings: &Path, args: &[OsString], transform: Transform<'_>) -> Result<ExitCode> {
    let linker = task.unit.linker.clone().context("the crate is not one that is linked")?;
    let expanded = words::expand_response_files(args);
    let scratch = Scratch::new()?;
    let runtime = warning_to(warnings, || {
        let runtime = if task.wants_fast_heap { heap::runtime(&linker, &expanded, &scratch)? } else { None };
        task.may_use_cache &= runtime.is_some();
        if let Some(remaker) = &task.remaker {
            remaker.replace_files(&expanded, &|module| task.transform(module, transform))?;
        }
        Ok(runtime)
    })?;

    let command = |args: &[OsString]| {
        let mut command = Command::new(&linker);
        command.args(args);
        command
    };
    let Some(runtime) = runtime else {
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
