//! `cargo memopt explain` and `cargo memopt profile`.
//!
//! Both build with the same settings, each in a folder of its own, so that a profile matches what is explained.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path;
use std::process::{ExitCode, Stdio};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use memopt_driver::cargo::{self, Build, Purpose};
use serde_json::Value;

use super::options::{self, CargoOptions};
use crate::findings::{self, Input};

/// Set while `cargo memopt profile` builds.
const PROFILING: &str = "__MEMOPT_PROFILING";
/// Tells a profiled program where to write.
const PROFILE_FILE: &str = "MEMOPT_PROFILE_FILE";

/// Build the package, and say why each costly access is still there and what would remove it
#[derive(Parser)]
#[command(name = "cargo memopt explain", bin_name = "cargo memopt explain", no_binary_name = true)]
struct Explain {
    #[command(flatten)]
    options: findings::Options,

    #[command(flatten)]
    cargo: CargoOptions,

    /// More arguments for `cargo build`. --release is added if they name no profile
    #[arg(last = true, value_name = "ARGS")]
    build: Vec<OsString>,
}

/// Run a Cargo command on code that writes a profile, for `cargo memopt explain --profile`
#[derive(Parser)]
#[command(name = "cargo memopt profile", bin_name = "cargo memopt profile", no_binary_name = true)]
struct Profile {
    #[arg(value_parser = ["build", "run", "test", "bench"])]
    command: String,

    /// The command's usual arguments. --release is added if they name no profile
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<OsString>,
}

/// Whether this process is part of a profiled build.
pub fn is_profiling() -> bool {
    env::var_os(PROFILING).is_some()
}

pub fn profile(args: &[OsString]) -> Result<ExitCode> {
    let Profile { command, .. } = options::parse(args.first());
    let args = cargo::separated(&command, &args[1..]);
    let mut build = optimized_build(&command, &args, "memopt-profile", Purpose::Profile)?;
    // Cargo runs each package's tests in that package's folder.
    let file = env::var_os(PROFILE_FILE).filter(|file| !file.is_empty());
    let file = path::absolute(file.unwrap_or_else(|| "memopt.profile".into()))?;
    Err(build.command.env(PROFILING, "1").env(PROFILE_FILE, file).exec()).context("cannot run Cargo")
}

pub fn explain(args: Vec<OsString>) -> Result<ExitCode> {
    let Explain { options, cargo, build } = options::parse(args);
    let build = [cargo.0, build, vec!["--message-format=json-render-diagnostics".into()]].concat();
    let Build { mut command, index } = optimized_build("build", &build, "memopt-explain", Purpose::Keep)?;
    let built = command.stderr(Stdio::inherit()).output().context("cannot run Cargo")?;
    ensure!(built.status.success(), "the build failed");

    let mut files = Vec::new();
    // What a procedural macro prints comes between Cargo's messages.
    let messages = built.stdout.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
    for message in messages.filter(|message: &Value| message["reason"] == "compiler-artifact") {
        let is_local = message["package_id"].as_str().is_some_and(|id| id.starts_with("path+"));
        let products = message["filenames"].as_array().filter(|_| is_local || options.libraries);
        for product in products.into_iter().flatten().filter_map(Value::as_str) {
            files.extend(cargo::modules_of(&index, product.as_ref())?);
        }
    }
    ensure!(!files.is_empty(), "the build made no optimized code. With LTO, a library has none until it is linked");
    files.sort();
    files.dedup();
    findings::report(&options, &files.into_iter().map(Input::Module).collect::<Vec<_>>())?;
    Ok(ExitCode::SUCCESS)
}

/// A build with `--release`, unless its arguments choose a profile.
fn optimized_build(subcommand: &str, args: &[OsString], folder: &str, purpose: Purpose) -> Result<Build> {
    let mut own = args.iter().take_while(|arg| *arg != "--");
    let has_profile = subcommand == "bench" || own.any(|arg| options::chooses_profile_or_help(&arg.to_string_lossy()));
    let release = (!has_profile).then(|| OsString::from("--release"));
    let args: Vec<_> = release.into_iter().chain(args.iter().cloned()).collect();
    cargo::prepare(subcommand, &args, folder, purpose)
}
