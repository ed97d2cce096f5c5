//! Where Cargo would build without memopt.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::arguments::take_option;
use super::cargo;
use crate::process;

#[derive(Deserialize)]
pub struct Metadata {
    pub target_directory: PathBuf,
    build_directory: Option<PathBuf>,
    pub packages: Vec<Package>,
}

#[derive(Deserialize)]
pub struct Package {
    pub id: String,
    pub default_run: Option<String>,
}

/// Of the workspace that Cargo's arguments choose. Their `--target-dir` is taken out, and is in the result instead.
pub fn metadata(args: &mut Vec<OsString>) -> Result<Metadata> {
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
    // This is how `cargo install` names a package.
    if let Some(package) = take_option(&mut args.clone(), "--path").pop() {
        metadata.arg("--manifest-path").arg(Path::new(&package).join("Cargo.toml"));
    }
    Ok(serde_json::from_slice(&process::read(&mut metadata)?)?)
}

/// Each is `None` if Cargo needs no word of it, because it is a new temporary folder or follows the other.
pub struct Folders {
    pub target: Option<PathBuf>,
    pub build: Option<PathBuf>,
}

impl Folders {
    /// Takes `--target-dir` out of the arguments.
    pub fn usual(subcommand: &str, args: &mut Vec<OsString>) -> Result<Self> {
        if subcommand == "install" && take_option(&mut args.clone(), "--path").is_empty() {
            let config = cargo_config2::Config::load().context("cannot read Cargo's configuration")?.build;
            let target = take_option(args, "--target-dir").pop().map(PathBuf::from).or(config.target_dir);
            return Ok(Self { target, build: config.build_dir });
        }
        let Metadata { target_directory, build_directory, .. } = metadata(args)?;
        Ok(Self { build: build_directory.or(Some(target_directory.clone())), target: Some(target_directory) })
    }
}
