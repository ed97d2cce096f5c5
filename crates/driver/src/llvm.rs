//! Runs the tools of the newest LLVM on modules that are in memory.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use crate::process::{self, Scratch};
use crate::tools;

/// An installation of LLVM. The newest can read what any other wrote.
pub struct Llvm {
    llc: PathBuf,
}

impl Llvm {
    pub fn newest() -> Result<Self> {
        Ok(Self { llc: tools::find_newest("llc")? })
    }

    /// What a tool writes, given these arguments and then these modules.
    pub fn run(&self, tool: &str, arguments: &[&str], modules: &[&[u8]]) -> Result<Vec<u8>> {
        // It is beside `llc`, and has a version in its name if that does.
        let name = self.llc.file_name().unwrap_or_default().to_string_lossy().replacen("llc", tool, 1);
        let mut command = Command::new(self.llc.with_file_name(name));
        command.args(arguments).args(["-o", "-"]).stdin(Stdio::null());
        let scratch = Scratch::new()?;
        for (index, module) in modules.iter().enumerate() {
            let file = scratch.path().join(index.to_string());
            fs::write(&file, module).with_context(|| format!("cannot write {}", file.display()))?;
            command.arg(file);
        }
        process::read(&mut command)
    }
}
