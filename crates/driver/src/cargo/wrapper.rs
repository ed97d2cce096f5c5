//! The parts of rustc's wrapper and of rustc's linker.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, iter};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::objects::Remaker;
use super::unit::{Arguments, Unit};
use super::{SETTINGS_VARIABLE, Settings};
use crate::process::{self, Scratch};
use crate::{Plugin, jobserver, words};

/// A file beside the stand-in for the linker. It holds a [`Task`], and tells this executable which part it plays.
const TASK_FILE: &str = "memopt-task.json";

#[derive(Serialize, Deserialize)]
struct Task {
    unit: Unit,
    jobserver: Option<PathBuf>,
}

impl Task {
    fn remake(&self, settings: &Settings, plugin: Plugin<'_>, how: impl Fn(Remaker<'_>) -> Result<()>) -> Result<()> {
        how(Remaker { unit: &self.unit, settings, plugin, jobserver: self.jobserver.as_deref() })
            .with_context(|| format!("cannot optimize {}", self.unit.stem))
    }
}

/// Acts on `args`, having been started under `name`.
pub fn run(name: &Path, args: &[OsString], settings: &Settings, plugin: Plugin<'_>) -> Result<ExitCode> {
    match fs::read(name.with_file_name(TASK_FILE)) {
        Ok(task) => link(&serde_json::from_slice(&task)?, args, settings, plugin),
        Err(_) => compile(args, settings, plugin),
    }
}

fn compile(command: &[OsString], settings: &Settings, plugin: Plugin<'_>) -> Result<ExitCode> {
    let mut words =
        settings.users_wrapper.iter().map(|path| path.as_os_str()).chain(command.iter().map(|word| &**word));
    let mut rustc = Command::new(words.next().context("there is no rustc to run")?);
    rustc.args(words);
    let Some(unit) = Arguments::new(command)?.unit(&settings.host)? else { return Err(process::exec(&mut rustc)) };

    let scratch = Scratch::new()?;
    let task = Task { unit, jobserver: jobserver::inherited() };
    let unit = &task.unit;
    if let Some(linker) = &unit.linker {
        // rustc guesses a linker's kind from its name, so the stand-in has the same one.
        let stand_in = scratch.path().join(linker.file_name().context("the linker has no name")?);
        symlink(env::current_exe()?, &stand_in)?;
        fs::write(scratch.path().join(TASK_FILE), serde_json::to_vec(&task)?)?;
        rustc.arg("-C").arg(iter::once("linker=".as_ref()).chain([stand_in.as_os_str()]).collect::<OsString>());
    }
    unit.remove_bitcode()?;
    let status = process::run(rustc.args(&unit.rustc_flags))?.status;
    if status.success() {
        for archive in &unit.archives {
            task.remake(settings, plugin, |remaker| remaker.replace_members(archive))?;
        }
        depend_on_settings(unit)?;
    }
    if !unit.keeps_bitcode {
        unit.remove_bitcode()?;
    }
    Ok(process::exit_code(status))
}

/// Adds the line that rustc writes for `env!`, which makes Cargo watch the variable.
fn depend_on_settings(unit: &Unit) -> Result<()> {
    let path = unit.out_dir.join(format!("{}.d", unit.stem));
    let value = env::var(SETTINGS_VARIABLE)?.replace('\\', "\\\\");
    let line = format!("\n# env-dep:{SETTINGS_VARIABLE}={value}\n");
    let appended = File::options().append(true).open(&path).and_then(|mut file| file.write_all(line.as_bytes()));
    appended.with_context(|| format!("cannot write {}", path.display()))
}

fn link(task: &Task, args: &[OsString], settings: &Settings, plugin: Plugin<'_>) -> Result<ExitCode> {
    let inputs = words::expand_response_files(args);
    let inputs: Vec<_> = inputs.iter().map(Path::new).collect();
    task.remake(settings, plugin, |remaker| remaker.replace_files(&inputs))?;
    let linker = task.unit.linker.as_ref().context("the crate is not one that is linked")?;
    Err(process::exec(Command::new(linker).args(args).args(plugin.link_inputs)))
}
