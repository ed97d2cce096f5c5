//! A Cargo package under [comparison](crate::compare).

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::workspace::{Package, metadata};
use crate::compare::Project;

/// What to time.
pub enum Run {
    /// The one executable that the build makes, with these arguments.
    Program(Vec<OsString>),
    /// A shell command, with the build's executables first on its path.
    Shell(OsString),
}

pub struct Compared {
    /// For `cargo build`.
    args: Vec<OsString>,
    /// Emptied before each build, so that build times are of the same work.
    folder: PathBuf,
    packages: Vec<Package>,
    run: Run,
    line: OsString,
}

/// One of Cargo's messages. Those of other kinds lack these members.
#[derive(Deserialize)]
struct Artifact {
    package_id: String,
    target: Target,
    filenames: Vec<PathBuf>,
    executable: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
}

impl Compared {
    pub fn new(mut args: Vec<OsString>, run: Run) -> Result<Self> {
        let metadata = metadata(&mut args)?;
        let folder = metadata.target_directory.join("memopt-compare");
        Ok(Self { args, folder, packages: metadata.packages, run, line: OsString::new() })
    }

    /// As `cargo run` would choose, except that it may be a test or a benchmark.
    fn only_executable<'a>(&self, artifacts: &'a [Artifact]) -> Result<&'a Path> {
        let mut candidates: Vec<_> = artifacts.iter().filter(|artifact| artifact.executable.is_some()).collect();
        // Cargo builds the binaries too when it is asked for a test or a benchmark.
        prefer(&mut candidates, |artifact| artifact.target.kind != ["bin"]);
        prefer(&mut candidates, |artifact| {
            let package = self.packages.iter().find(|package| package.id == artifact.package_id);
            package.is_some_and(|package| package.default_run.as_ref() == Some(&artifact.target.name))
        });
        if let [Artifact { executable: Some(path), .. }] = candidates[..] {
            return Ok(path);
        }
        ensure!(!candidates.is_empty(), "the build has no executable. Choose one with --example, --bench or --test");
        let names: BTreeSet<_> = candidates.iter().map(|artifact| artifact.target.name.as_str()).collect();
        bail!("the build has several executables: {}. Choose one, as with --bin", Vec::from_iter(names).join(", "))
    }

    fn line(&self, artifacts: &[Artifact]) -> Result<Vec<u8>> {
        match &self.run {
            Run::Program(args) => {
                let program = self.only_executable(artifacts)?.as_os_str().as_bytes();
                let words = [&b"exec"[..], program].into_iter().chain(args.iter().map(|arg| arg.as_bytes()));
                Ok(shlex::bytes::try_join(words)?)
            }
            Run::Shell(line) => {
                let executables = artifacts.iter().filter_map(|artifact| artifact.executable.as_ref());
                let inherited = env::var_os("PATH").unwrap_or_default();
                let own: BTreeSet<_> = executables.filter_map(|path| Some(path.parent()?.to_owned())).collect();
                let path = env::join_paths(own.into_iter().chain(env::split_paths(&inherited)))?;
                Ok([&b"export PATH="[..], &shlex::bytes::try_quote(path.as_bytes())?, b"; ", line.as_bytes()].concat())
            }
        }
    }
}

/// Keeps only the preferred ones, if there are any.
fn prefer(candidates: &mut Vec<&Artifact>, is_preferred: impl Fn(&Artifact) -> bool) {
    if candidates.iter().any(|artifact| is_preferred(artifact)) {
        candidates.retain(|artifact| is_preferred(artifact));
    }
}

impl Project for Compared {
    fn start_build(&mut self) -> Result<Command> {
        if self.folder.exists() {
            fs::remove_dir_all(&self.folder).with_context(|| format!("cannot empty {}", self.folder.display()))?;
        }
        let mut build = Command::new(env::current_exe()?);
        build.args(["memopt", "build", "--message-format=json-render-diagnostics"]).args(&self.args);
        build.arg("--target-dir").arg(&self.folder);
        build.arg("--config").arg(format!("build.build-dir={}", serde_json::to_string(&self.folder)?));
        Ok(build)
    }

    fn finish_build(&mut self, output: &Path) -> Result<Vec<PathBuf>> {
        let output = fs::read(output)?;
        let messages = output.split(|&byte| byte == b'\n');
        let artifacts: Vec<Artifact> = messages.filter_map(|line| serde_json::from_slice(line).ok()).collect();
        self.line = OsString::from_vec(self.line(&artifacts)?);

        let mut programs = Vec::new();
        for Artifact { target, filenames, executable, .. } in artifacts {
            programs.extend(executable);
            if target.kind.iter().any(|kind| kind.ends_with("dylib")) {
                let is_shared = |file: &PathBuf| file.extension() == Some(env::consts::DLL_EXTENSION.as_ref());
                programs.extend(filenames.into_iter().filter(is_shared));
            }
        }
        ensure!(!programs.is_empty(), "the build has no executable or shared library");
        Ok(programs)
    }

    fn run_line(&self) -> OsString {
        self.line.clone()
    }
}
