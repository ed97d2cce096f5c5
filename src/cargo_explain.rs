//! `cargo memopt explain` and `cargo memopt profile`.
//!
//! Both build with the same settings, each in a folder of its own, so that a profile matches what is explained.

use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::{Mutex, PoisonError};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use memopt_driver::{Plugin, cargo};
use serde_json::Value;

use crate::findings::{self, Input};
use crate::profiled_build;

/// Set while `cargo memopt profile` builds.
const PROFILING: &str = "__MEMOPT_PROFILING";
/// While `cargo memopt explain` builds, where the modules are kept.
const MODULES: &str = "__MEMOPT_MODULES";

/// Build the package, and say why each costly access is still there and what would remove it
#[derive(Parser)]
#[command(name = "cargo memopt explain", bin_name = "cargo memopt explain", no_binary_name = true)]
struct Explain {
    #[command(flatten)]
    options: findings::Options,

    /// Arguments for `cargo build`. --release is added if they name no profile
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

/// What to do to each module, if this process is part of one of these builds.
pub fn plugin() -> Option<Plugin<'static>> {
    let keeping = env::var_os(MODULES).map(|_| Plugin { transform: &keep, link_inputs: &[] });
    keeping.or(env::var_os(PROFILING).map(|_| profiled_build::PLUGIN))
}

pub fn profile(args: &[OsString]) -> Result<ExitCode> {
    let Profile { command, .. } = Profile::parse_from(args.first());
    let args = cargo::separated(&command, &args[1..]);
    let (mut cargo, _) = cargo_with_debug_information(&command, &args, "memopt-profile")?;
    Err(cargo.env(PROFILING, "1").exec()).context("cannot run Cargo")
}

pub fn explain(args: Vec<OsString>) -> Result<ExitCode> {
    let Explain { options, mut build } = Explain::parse_from(args);
    build.push("--message-format=json-render-diagnostics".into());
    let (mut cargo, folder) = cargo_with_debug_information("build", &build, "memopt-explain")?;
    let modules = folder.join("modules");
    let built = cargo.env(MODULES, &modules).stderr(Stdio::inherit()).output().context("cannot run Cargo")?;
    ensure!(built.status.success(), "the build failed");

    let mut files = Vec::new();
    for message in serde_json::Deserializer::from_slice(&built.stdout).into_iter::<Value>() {
        let message = message.context("cannot read Cargo's messages")?;
        let text = |pointer| message.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        if text("/reason") == "compiler-artifact" && (options.libraries || text("/package_id").starts_with("path+")) {
            let (package, name) =
                (Path::new(text("/manifest_path")).with_file_name(""), text("/target/name").replace('-', "_"));
            let is_binary =
                matches!(text("/target/kind/0"), "bin" | "example") && text("/target/crate_types/0") == "bin";
            let kept = fs::read_dir(modules.join(folder_name(&package, name.as_ref(), is_binary)));
            files.extend(kept.into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
    ensure!(!files.is_empty(), "the build made no optimized code. With LTO, a library has none until it is linked");
    files.sort();
    files.dedup();
    findings::report(&options, &files.into_iter().map(Input::Module).collect::<Vec<_>>())?;
    Ok(ExitCode::SUCCESS)
}

fn cargo_with_debug_information(subcommand: &str, args: &[OsString], folder: &str) -> Result<(Command, PathBuf)> {
    let own: Vec<_> = args.iter().take_while(|arg| *arg != "--").map(|arg| arg.to_string_lossy()).collect();
    let named = own.iter().enumerate().find_map(|(index, arg)| match arg.strip_prefix("--profile")? {
        "" => own.get(index + 1).map(|name| &**name),
        attached => attached.strip_prefix('='),
    });
    let mut added = vec!["--config".to_owned(), format!("profile.{}.debug=2", named.unwrap_or("release"))];
    if subcommand != "bench" && !own.iter().any(|arg| crate::needs_no_hint(arg)) {
        added.push("--release".into());
    }
    cargo::command(
        subcommand,
        &added.into_iter().map(OsString::from).chain(args.iter().cloned()).collect::<Vec<_>>(),
        folder,
    )
}

fn folder_name(package: &Path, name: &OsStr, is_binary: bool) -> String {
    let mut hasher = DefaultHasher::new();
    (package, is_binary).hash(&mut hasher);
    format!("{}-{:016x}", name.display(), hasher.finish())
}

/// Saves a module. Cargo does not build a crate again until it changes, and then the old modules go.
fn keep(text: Vec<u8>) -> Result<Vec<u8>> {
    static IS_CLEARED: Mutex<bool> = Mutex::new(false);
    let variable = |name| env::var_os(name).with_context(|| format!("{name} is not set"));
    let name = folder_name(
        variable("CARGO_MANIFEST_DIR")?.as_ref(),
        &variable("CARGO_CRATE_NAME")?,
        variable("CARGO_BIN_NAME").is_ok(),
    );
    let folder = Path::new(&variable(MODULES)?).join(name);
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    let mut is_cleared = IS_CLEARED.lock().unwrap_or_else(PoisonError::into_inner);
    if !std::mem::replace(&mut *is_cleared, true) && folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    let file = folder.join(format!("{:016x}.ll", hasher.finish()));
    fs::create_dir_all(&folder)
        .and_then(|()| fs::write(&file, &text))
        .with_context(|| format!("cannot write {}", file.display()))?;
    Ok(text)
}
