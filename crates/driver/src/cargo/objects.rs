//! Makes a crate's objects again from the bitcode that rustc kept.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::Settings;
use super::unit::Unit;
use crate::process::{self, Scratch};
use crate::{Plugin, bitcode, jobserver};

pub struct Remaker<'a> {
    pub unit: &'a Unit,
    pub settings: &'a Settings,
    pub plugin: Plugin<'a>,
    pub jobserver: Option<&'a Path>,
}

impl Unit {
    fn owns(&self, name: &str, ending: &str) -> bool {
        name.strip_prefix(&self.stem).is_some_and(|rest| rest.starts_with('.') && rest.ends_with(ending))
    }

    /// Removes the crate's bitcode. Left over from an earlier build, it could be taken for this build's.
    pub fn remove_bitcode(&self) -> Result<()> {
        for entry in fs::read_dir(&self.out_dir).with_context(|| format!("cannot list {}", self.out_dir.display()))? {
            let entry = entry?;
            if self.owns(&entry.file_name().to_string_lossy(), ".bc") {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }
}

impl Remaker<'_> {
    /// Replaces the crate's own objects among a linker's `inputs`.
    pub fn replace_files(&self, inputs: &[&Path]) -> Result<()> {
        let names: Vec<_> = inputs.iter().filter_map(|input| input.file_name()?.to_str()).collect();
        self.remake(&names, &self.unit.out_dir).map(drop)
    }

    /// Replaces the crate's own objects in an rlib or a static library.
    pub fn replace_members(&self, archive: &Path) -> Result<()> {
        let llvm_ar = |operation| {
            let mut command = Command::new(&self.settings.llvm_ar);
            command.arg(operation).arg(archive);
            command
        };
        let members = String::from_utf8(process::read(&mut llvm_ar("t"))?)?;
        let scratch = Scratch::new()?;
        let objects = self.remake(&members.lines().collect::<Vec<_>>(), scratch.path())?;
        process::read(llvm_ar("rD").args(objects)).map(drop)
    }

    /// Writes the crate's objects among `names` into `folder`, and returns their paths.
    fn remake(&self, names: &[&str], folder: &Path) -> Result<Vec<PathBuf>> {
        let names: Vec<_> = names.iter().copied().filter(|name| self.unit.owns(name, ".rcgu.o")).collect();
        // The object that only forwards to the allocator has no bitcode.
        let with_bitcode =
            names.iter().map(|name| (self.unit.out_dir.join(name).with_extension("bc"), folder.join(name)));
        let modules: Vec<_> = with_bitcode.filter(|(bitcode, _)| bitcode.exists()).collect();
        if !modules.is_empty() {
            jobserver::for_each(self.jobserver, &modules, |(bitcode, object)| {
                self.compile(self.text(bitcode)?, object)
            })?;
            return Ok(modules.into_iter().map(|(_, object)| object).collect());
        }

        // A lone module's bitcode is named after the crate, and its object after the module.
        let text = self.text(&self.unit.out_dir.join(format!("{}.bc", self.unit.stem)))?;
        let module = text.split_once_str("source_filename = \"").and_then(|(_, rest)| rest.split_once_str("\""));
        let prefix = format!("{}.{}.", self.unit.stem, module.unwrap_or_default().0.as_bstr());
        let name = names.iter().find(|name| name.starts_with(&prefix));
        let object = folder.join(name.with_context(|| format!("rustc made no object named {prefix}*"))?);
        self.compile(text, &object)?;
        Ok(vec![object])
    }

    fn text(&self, file: &Path) -> Result<Vec<u8>> {
        let bitcode = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
        let mut text = bitcode::disassemble(&self.settings.llvm_dis, &bitcode)?;
        bitcode::strip_summary(&mut text);
        Ok(text)
    }

    fn compile(&self, text: Vec<u8>, object: &Path) -> Result<()> {
        let module = process::input(&(self.plugin.transform)(text)?)?;
        // rustc's incremental cache may hold a hard link to the old object, which must stay as it is.
        if object.exists() {
            fs::remove_file(object)?;
        }
        let mut llc = Command::new(&self.settings.llc);
        process::read(llc.args(&self.unit.llc_flags).args(["-filetype=obj", "-", "-o"]).arg(object).stdin(module))?;
        Ok(())
    }
}
