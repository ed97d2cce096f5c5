//! Cargo builds on stable Rust.
//!
//! The running executable starts Cargo ([`launch`]), and Cargo runs it as the wrapper of rustc ([`resume`]). rustc
//! optimizes exactly as the profile says, LTO included. The wrapper preloads the [shim](crate::shim), which has each
//! module transformed just before rustc generates its code. Where that cannot be done, [`llc`] generates the code again.

use std::env;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Error, Result};
use memopt_shim::variables;
use serde::{Deserialize, Serialize};

pub use self::arguments::separated;
use self::arguments::{builds_nothing, configured_wrapper};
pub use self::compared::{Compared, Run};
pub use self::kept::modules_of;
use self::workspace::Folders;
use crate::shim::{self, Shim};
use crate::{Transform, process, tools};

mod arguments;
mod compared;
mod heap;
mod kept;
mod llc;
mod rustc;
mod task;
mod unit;
mod workspace;
mod wrapper;

/// Holds [`Settings`]. Every crate is made to depend on it, so Cargo builds again when it changes.
const SETTINGS_VARIABLE: &str = "__MEMOPT_CARGO";

/// Set if every optimized crate is compiled with full debug information. That changes the code, and a profile holds
/// only for the code that made it, so all builds that write, explain or use a profile have it.
///
/// Asked for in Cargo's profile, it would also change what is stripped and what build scripts are told.
const DEBUG_VARIABLE: &str = "__MEMOPT_CARGO_DEBUG";

/// Names the folder for [stand-ins](crate::stand_in), unless the build's own is a temporary one. It is not among the
/// [`Settings`], so that builds in other folders can share a cache.
const STAND_INS_VARIABLE: &str = "__MEMOPT_CARGO_STAND_INS";

const SHIM_IS_READY: &str = "memopt's shim is ready";

/// What [`launch`] finds out once for the whole build.
#[derive(Serialize, Deserialize)]
struct Settings {
    /// Of memopt and its settings, of rustc, and of the build's purpose.
    fingerprint: String,
    host: String,
    /// `None` if rustc takes the shim.
    llc_tools: Option<llc::Tools>,
    /// The wrapper that ours displaced.
    users_wrapper: Option<PathBuf>,
    /// Where modules are [found](modules_of), if they are kept instead of transformed.
    index: Option<PathBuf>,
}

/// What a build does with its modules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// They are optimized.
    Transform,
    /// They are instrumented.
    Profile,
    /// They are kept for [`modules_of`].
    Keep,
}

/// A Cargo command that is ready to run.
pub struct Build {
    pub command: Command,
    /// For [`modules_of`].
    pub index: PathBuf,
}

/// Replaces this process by `cargo subcommand args`, building in `folder` under the usual target directory.
///
/// The executable must call [`resume`] before it reads its arguments. Returns only if Cargo cannot be started.
pub fn launch(subcommand: &str, args: &[OsString], folder: &str) -> Error {
    match prepare(subcommand, args, folder, Purpose::Transform) {
        Ok(mut build) => process::exec(&mut build.command),
        Err(error) => error,
    }
}

/// Does this process's part of a build that [`launch`] started, or returns `None` if it has none.
pub fn resume(transform: Transform<'_>) -> Option<Result<ExitCode>> {
    let settings = env::var(SETTINGS_VARIABLE).ok()?;
    let args: Vec<_> = env::args_os().collect();
    let [name, args @ ..] = &args[..] else { return None };
    // The variable also reaches the programs that Cargo runs, and they may start a build of their own.
    if args.first().is_none_or(|first| first == "memopt") {
        return None;
    }
    let settings = serde_json::from_str(&settings).with_context(|| format!("{SETTINGS_VARIABLE} is damaged"));
    Some(settings.and_then(|settings| wrapper::run(Path::new(name), args, &settings, transform)))
}

/// The command that [`launch`] runs.
pub fn prepare(subcommand: &str, args: &[OsString], folder: &str, purpose: Purpose) -> Result<Build> {
    let (own, programs) = args.split_at(args.iter().position(|arg| arg == "--").unwrap_or(args.len()));
    if builds_nothing(own) {
        let mut command = cargo();
        command.arg(subcommand).args(args);
        return Ok(Build { command, index: PathBuf::new() });
    }
    crate::heap::is_wanted()?;
    let mut own = own.to_vec();
    let folders = Folders::usual(subcommand, &mut own)?;
    let [target_dir, build_dir] = [folders.target, folders.build].map(|usual| usual.map(|usual| usual.join(folder)));

    let own_folder = build_dir.as_ref().or(target_dir.as_ref()).map(path::absolute).transpose()?;
    let settings = settings(configured_wrapper(&own), purpose, own_folder.as_deref())?;
    let mut command = cargo();
    command.arg(subcommand).args(own);
    if let Some(target_dir) = target_dir {
        command.arg("--target-dir").arg(target_dir);
    }
    // Unlike variables, these do not reach a Cargo that a test starts. A JSON string is also a TOML string.
    for (key, path) in [("build.build-dir", build_dir), ("build.rustc-wrapper", Some(env::current_exe()?))] {
        if let Some(path) = path {
            command.arg("--config").arg(format!("{key}={}", serde_json::to_string(&path)?));
        }
    }
    command.args(programs).env_remove("RUSTC_WRAPPER").env(SETTINGS_VARIABLE, serde_json::to_string(&settings)?);
    command.env(shim::PARENT_VARIABLE, path::absolute(process::temporary_folder())?);
    command.env_remove(STAND_INS_VARIABLE).envs(own_folder.map(|own| (STAND_INS_VARIABLE, own.join("stand-ins"))));
    let profile = env::var_os(crate::PROFILE_VARIABLE).filter(|path| !path.is_empty());
    if let Some(profile) = &profile {
        // rustc runs in the folder of each package.
        command.env(crate::PROFILE_VARIABLE, path::absolute(profile)?);
    }
    if profile.is_some() || purpose != Purpose::Transform {
        command.env(DEBUG_VARIABLE, "1");
    } else {
        command.env_remove(DEBUG_VARIABLE);
    }
    Ok(Build { command, index: settings.index.unwrap_or_default() })
}

fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

fn settings(given_wrapper: Option<PathBuf>, purpose: Purpose, folder: Option<&Path>) -> Result<Settings> {
    let config = cargo_config2::Config::load().context("cannot read Cargo's configuration")?;
    let rustc = config.build.rustc.clone().unwrap_or_else(|| "rustc".into());
    let (mut ask, shim) = (Command::new(&rustc), Shim::new()?);
    if let Some(shim) = &shim {
        shim.preload(ask.env(variables::PROBE, SHIM_IS_READY), "")?;
    }
    let banner = String::from_utf8(process::read(ask.arg("-vV"))?)?;
    let field = |name: &str| {
        let value = banner.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        value.with_context(|| format!("`rustc -vV` does not give its {name}"))
    };
    let host = field("host")?.to_owned();
    let version = tools::leading_number(field("LLVM version")?.as_bytes()).context("rustc has an odd LLVM version")?;
    let executable = env::current_exe()?;
    let own_name = executable.file_name();
    Ok(Settings {
        fingerprint: format!("{} {purpose:?} {} {}", crate::fingerprint()?, field("release")?, field("commit-hash")?),
        llc_tools: (!banner.contains(SHIM_IS_READY)).then(|| llc::Tools::find(&rustc, &host, version)).transpose()?,
        // A build script that runs memopt is told of the wrapper of its own build.
        users_wrapper: given_wrapper.or(config.build.rustc_wrapper).filter(|wrapper| wrapper.file_name() != own_name),
        host,
        index: folder.filter(|_| purpose == Purpose::Keep).map(|folder| folder.join("index")),
    })
}
