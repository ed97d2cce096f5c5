//! Runs the user's command on the programs of one build or another.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, bail};

use super::build::Build;
use super::programs::Programs;
use super::{Variant, outputs};
use crate::process::{self, Usage, end_of_log};

pub struct Runner {
    pub programs: Programs,
    /// For temporary files.
    pub folder: PathBuf,
    line: OsString,
}

impl Runner {
    pub fn new(line: OsString, builds: &[Build], folder: &Path) -> Result<Self> {
        Ok(Self { programs: Programs::new(builds)?, folder: folder.to_owned(), line })
    }

    /// Runs each build once, which also warms the caches. Says whether their outputs were found to agree.
    pub fn check(&mut self, builds: &[Build], compares: bool, notes: &mut Vec<String>) -> Result<bool> {
        let (expected, actual) = (self.folder.join("expected"), self.folder.join("actual"));
        let plain = &builds[0];
        self.try_out(plain, &expected)?;
        let mut compares = compares;
        if compares {
            self.try_out(plain, &actual)?;
            if let Some(difference) = outputs::first_difference(&expected, &actual)? {
                let line = difference.line;
                notes.push(format!("Outputs are not compared, because line {line} changes from run to run anyway."));
                compares = false;
            }
        }
        for build in &builds[1..] {
            self.try_out(build, &actual)?;
            if compares && let Some(difference) = outputs::first_difference(&expected, &actual)? {
                let outputs::Difference { line, expected, actual } = difference;
                bail!(
                    "the output {variant} differs at line {line}\n  without memopt: {expected}\n  {variant}: {actual}\n\
                     If it is meant to vary, add --ignore-output.{}",
                    advice(build.variant),
                    variant = build.variant,
                );
            }
        }
        self.programs.keep_used()?;
        Ok(compares)
    }

    fn try_out(&mut self, build: &Build, output: &Path) -> Result<()> {
        let usage = self.run(build, Command::new("sh"), File::create(output)?.into())?;
        self.require_success(build, &usage)?;
        self.programs.note_use()
    }

    pub fn time(&self, build: &Build) -> Result<Usage> {
        let usage = self.run(build, Command::new("sh"), Stdio::null())?;
        self.require_success(build, &usage)?;
        Ok(usage)
    }

    /// `shell` is `sh`, or a command that ends in it.
    pub fn run(&self, build: &Build, mut shell: Command, output: Stdio) -> Result<Usage> {
        self.programs.install(build)?;
        shell.arg("-c").arg(&self.line).stdin(Stdio::null()).stdout(output).stderr(File::create(self.log())?);
        process::measure(&mut shell)
    }

    /// The standard error of the last run.
    pub fn log(&self) -> PathBuf {
        self.folder.join("log")
    }

    fn require_success(&self, build: &Build, usage: &Usage) -> Result<()> {
        if !usage.status.success() {
            let variant = build.variant;
            bail!("the run {variant} failed ({}).{}{}", usage.status, advice(variant), end_of_log(&self.log()));
        }
        self.programs.check_unchanged()
    }
}

fn advice(variant: Variant) -> &'static str {
    match variant {
        Variant::Plain => "",
        Variant::Memopt => " `memopt bisect` finds the rewrite that makes a test fail.",
        Variant::FastHeap => " --no-fast-heap leaves that build out.",
    }
}
