//! Cargo builds on stable Rust.
//!
//! The running executable plays three parts: it starts Cargo ([`launch`]), Cargo runs it as the wrapper of rustc, and
//! rustc runs it as the linker (both [`resume`]). rustc optimizes exactly as the profile says, LTO included, and is
//! asked to keep the final bitcode of each object. The objects are then made again from the transformed bitcode.

use std::env;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Error, Result, anyhow};
use serde::{Deserialize, Serialize};

pub use self::arguments::separated;
use self::arguments::{configured_wrapper, take_option};
pub use self::compared::{Compared, Run};
pub use self::kept::modules_of;
use crate::{Plugin, process, tools};

mod arguments;
mod codegen;
mod compared;
mod heap;
mod kept;
mod objects;
mod rustc;
mod unit;
mod wrapper;

/// Holds [`Settings`]. Every crate is made to depend on it, so Cargo builds again when it changes.
const SETTINGS_VARIABLE: &str = "__MEMOPT_CARGO";

/// Set if every optimized crate is compiled with full debug information. That changes the code, and a profile holds
/// only for the code that made it, so all builds that write, explain or use a profile have it.
///
/// Asked for in Cargo's profile, it would also change what is stripped and what build scripts are told.
const DEBUG_VARIABLE: &str = "__MEMOPT_CARGO_DEBUG";

/// What [`launch`] finds out once for the whole build.
#[derive(Serialize, Deserialize)]
struct Settings {
    fingerprint: String,
    host: String,
    llvm_dis: PathBuf,
    llc: PathBuf,
    llvm_ar: PathBuf,
    /// The wrapper that ours displaced.
    users_wrapper: Option<PathBuf>,
    /// Where modules are [found](modules_of), if they are kept instead of transformed.
    index: Option<PathBuf>,
}

/// What a build does with its modules.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The plugin changes them.
    Transform,
    /// The plugin instruments them.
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

#[derive(Deserialize)]
struct Metadata {
    target_directory: PathBuf,
    build_directory: Option<PathBuf>,
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    id: String,
    default_run: Option<String>,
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
pub fn resume(plugin: Plugin<'_>) -> Option<Result<ExitCode>> {
    let settings = env::var(SETTINGS_VARIABLE).ok()?;
    let args: Vec<_> = env::args_os().collect();
    let [name, args @ ..] = &args[..] else { return None };
    // The variable also reaches the programs that Cargo runs, and they may start a build of their own.
    if args.first().is_none_or(|first| first == "memopt") {
        return None;
    }
    let settings = serde_json::from_str(&settings).with_context(|| format!("{SETTINGS_VARIABLE} is damaged"));
    Some(settings.and_then(|settings| wrapper::run(Path::new(name), args, &settings, plugin)))
}

/// The command that [`launch`] runs.
pub fn prepare(subcommand: &str, args: &[OsString], folder: &str, purpose: Purpose) -> Result<Build> {
    let (own, programs) = args.split_at(args.iter().position(|arg| arg == "--").unwrap_or(args.len()));
    if own.iter().any(|arg| arg == "--help" || arg == "-h") {
        let mut command = cargo();
        command.arg(subcommand).args(args);
        return Ok(Build { command, index: PathBuf::new() });
    }
    crate::heap::is_wanted()?;
    let mut own = own.to_vec();
    let metadata = metadata(&mut own)?;
    let build_dir = metadata.build_directory.as_ref().unwrap_or(&metadata.target_directory).join(folder);

    let index = build_dir.join("index");
    let settings = settings(configured_wrapper(&own), (purpose == Purpose::Keep).then(|| index.clone()))?;
    let mut command = cargo();
    command.arg(subcommand).args(own).arg("--target-dir").arg(metadata.target_directory.join(folder));
    // Unlike variables, these do not reach a Cargo that a test starts. A JSON string is also a TOML string.
    for (key, path) in [("build.build-dir", build_dir), ("build.rustc-wrapper", env::current_exe()?)] {
        command.arg("--config").arg(format!("{key}={}", serde_json::to_string(&path)?));
    }
    command.args(programs).env_remove("RUSTC_WRAPPER").env(SETTINGS_VARIABLE, serde_json::to_string(&settings)?);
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
    Ok(Build { command, index })
}

fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// Of the workspace that Cargo's arguments choose. Their `--target-dir` is taken out, and is in the result instead.
fn metadata(args: &mut Vec<OsString>) -> Result<Metadata> {
    let mut metadata = cargo();
    metadata.args(["metadata", "--no-deps", "--format-version=1"]).stdin(Stdio::null());
    if let Some(target_dir) = take_option(args, "--target-dir").pop() {
        metadata.env("CARGO_TARGET_DIR", target_dir);
    }
    for option in ["--manifest-path", "--config"] {
        for value in take_option(&mut args.clone(), option) {
            metadata.arg(option).arg(value);
        }
    }
    Ok(serde_json::from_slice(&process::read(&mut metadata)?)?)
}

fn settings(given_wrapper: Option<PathBuf>, index: Option<PathBuf>) -> Result<Settings> {
    let config = cargo_config2::Config::load().context("cannot read Cargo's configuration")?;
    let rustc = config.build.rustc.clone().unwrap_or_else(|| "rustc".into());
    let ask = |args: &[&str]| anyhow::Ok(String::from_utf8(process::read(Command::new(&rustc).args(args))?)?);
    let banner = ask(&["-vV"])?;
    let field = |name: &str| {
        let value = banner.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        value.with_context(|| format!("`rustc -vV` does not give its {name}"))
    };
    let host = field("host")?.to_owned();
    let version = tools::leading_number(field("LLVM version")?.as_bytes()).context("rustc has an odd LLVM version")?;
    let rustup_tools = Path::new(ask(&["--print=sysroot"])?.trim_end()).join("lib/rustlib").join(&host).join("bin");
    let tool = |name| match tools::find(name, version, Some(&rustup_tools)) {
        Ok(path) => Ok(path::absolute(path)?),
        Err(error) => Err(anyhow!("{error}. `rustup component add llvm-tools` also installs it")),
    };
    Ok(Settings {
        fingerprint: crate::fingerprint()?,
        llvm_dis: tool("llvm-dis")?,
        llc: tool("llc")?,
        llvm_ar: tool("llvm-ar")?,
        users_wrapper: given_wrapper.or(config.build.rustc_wrapper),
        host,
        index,
    })
}
