//! Does with LLVM's tools what lld does to a module, so that the transformation can run between the steps.
//!
//! Code generation depends on the order of each value's uses, so every step keeps that order.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;

use super::distributor::BackendJob;
use super::inputs::Module;
use super::options::{Options, Product, Reach};
use crate::bitstream::Summary;
use crate::{process, tools};

/// The first lld that hands out the jobs of archive members, and caches what a distributor returns.
const FIRST_LLD: u32 = 22;

/// The targets whose ABI `llc` takes from the module alone.
const EMULATIONS: &[&str] = &["elf_x86_64", "elf_i386", "aarch64linux"];

/// Options of LLVM's that lld and `llc` know and clang does not. They concern only code generation.
const CODEGEN_FLAGS: &[&str] = &[
    "code-model",
    "crel",
    "data-sections",
    "debugger-tune",
    "emit-call-site-info",
    "emulated-tls",
    "enable-jmc-instrument",
    "enable-tlsdesc",
    "function-sections",
    "mattr",
    "mcpu",
    "relocation-model",
    "split-machine-functions",
    "stack-size-section",
    "unique-section-names",
    "x86-relax-relocations",
];

/// The major version of a linker that is lld.
pub fn lld_version(linker: &OsStr) -> Option<u32> {
    if let Some(version) = tools::shared_llvm_version(linker.as_ref()).filter(|_| Path::new(linker).ends_with("ld.lld"))
    {
        return Some(version);
    }
    let banner = process::read(Command::new(linker).arg("--version").stdin(Stdio::null())).ok()?;
    tools::leading_number(banner.split_once_str("LLD ")?.1)
}

pub struct Backend<'a> {
    version: u32,
    clang_folder: &'a Path,
    llc: PathBuf,
    llvm_dis: PathBuf,
    options: &'a Options,
    /// Warnings and remarks, held back until the link has succeeded.
    messages: Mutex<Vec<u8>>,
}

impl<'a> Backend<'a> {
    /// `None` unless the tools are installed and can do as this lld would.
    pub fn find(version: u32, clang_folder: &'a Path, options: &'a Options) -> Option<Self> {
        if version < FIRST_LLD || options.reach < Reach::Lto || !EMULATIONS.contains(&options.emulation.as_str()) {
            return None;
        }
        let llc = tools::find("llc", version, Some(clang_folder)).ok()?;
        let llvm_dis = tools::find("llvm-dis", version, Some(clang_folder)).ok()?;
        Some(Self { version, clang_folder, llc, llvm_dis, options, messages: Mutex::default() })
    }

    /// Clang must be able to read the index that lld writes.
    pub fn runs_thin_jobs(&self) -> bool {
        let clang = self.clang_folder.join("clang");
        let ask = || tools::leading_number(&process::read(Command::new(&clang).arg("-dumpversion")).ok()?);
        tools::shared_llvm_version(&clang).or_else(ask) == Some(self.version)
    }

    pub fn disassemble(&self, module: &[u8]) -> Result<Vec<u8>> {
        let flags = ["-preserve-ll-uselistorder", "-", "-o", "-"];
        process::read(Command::new(&self.llvm_dis).args(flags).stdin(process::input(module)?))
    }

    /// The text of a job's module as it would enter code generation. `common` is lld's command for every job.
    pub fn import_and_optimize(&self, common: &[String], job: &BackendJob) -> Result<Vec<u8>> {
        let mut clang = Command::new(self.clang_folder.join("clang"));
        clang.args(common.iter().skip(1)).args(["--no-default-config", "-S", "-emit-llvm", "-o", "-"]);
        clang.args(["-Xclang", "-emit-llvm-uselists"]).arg(joined("-fthinlto-index=", job.index()?));
        for flag in &self.options.llvm_flags {
            let name = flag.to_str().and_then(|flag| flag.trim_start_matches('-').split('=').next());
            if !name.is_some_and(|name| CODEGEN_FLAGS.contains(&name)) {
                clang.arg("-mllvm").arg(flag);
            }
        }
        self.run(clang.args(["-x", "ir"]).arg(job.module()?).stdin(Stdio::null()))
    }

    /// Writes the object of LTO's task with this number.
    pub fn generate_code(&self, module: &[u8], task: u32, object: &Path) -> Result<()> {
        let options = self.options;
        let is_position_independent = match options.product {
            Product::Relocatable => {
                module.contains_str("!\"PIC Level\", i32 ") && !module.contains_str("!\"PIC Level\", i32 0")
            }
            product => product == Product::PositionIndependent,
        };
        let mut llc = Command::new(&self.llc);
        llc.arg(if is_position_independent { "-relocation-model=pic" } else { "-relocation-model=static" });
        llc.args(options.cpu.iter().map(|cpu| format!("-mcpu={cpu}"))).args(&options.llvm_flags);
        // lld sets these whatever its command line says.
        llc.args(["-function-sections", "-data-sections", "-addrsig"]);
        if let Some(folder) = &options.dwo_folder {
            fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
            let file = folder.join(format!("{task}.dwo"));
            llc.arg(joined("-split-dwarf-file=", &file)).arg(joined("-split-dwarf-output=", &file));
        }
        llc.arg(format!("-O{}", options.codegen_level())).args(["-filetype=obj", "-"]).arg(joined("-o=", object));
        self.run(llc.stdin(process::input(module)?)).map(drop)
    }

    fn run(&self, tool: &mut Command) -> Result<Vec<u8>> {
        let output = process::run(tool.stdout(Stdio::piped()).stderr(Stdio::piped()))?;
        let is_fatal = self.options.warnings_are_fatal && output.stderr.contains_str("warning: ");
        let name = tool.get_program().display();
        ensure!(output.status.success() && !is_fatal, "`{name}` failed: {}", super::first_line(&output.stderr));
        self.messages.lock().expect("adding a message cannot panic").extend(output.stderr);
        Ok(output.stdout)
    }

    pub fn take_messages(&self) -> Vec<u8> {
        std::mem::take(&mut self.messages.lock().expect("adding a message cannot panic"))
    }
}

fn joined(option: &str, path: &Path) -> OsString {
    [option.as_ref(), path.as_os_str()].into_iter().collect()
}

/// The text of an input's module. Only clang is sure to be installed.
pub fn to_text(clang: &Path, module: &Module, bitcode: &[u8]) -> Result<Vec<u8>> {
    convert(clang, module, &["-emit-llvm", "-disable-llvm-passes"], bitcode)
}

/// Bitcode with the kind of summary that `module` had. `-disable-llvm-passes` would drop it, and `-O0` does not.
pub fn to_bitcode(clang: &Path, module: &Module, text: &[u8]) -> Result<Vec<u8>> {
    let mut flags = vec!["-emit-llvm-bc", "-O0"];
    flags.push(match module.summary {
        Summary::Absent => "-disable-llvm-passes",
        Summary::Full(_) => "-flto=full",
        Summary::Thin => "-flto=thin",
    });
    flags.extend(text.contains_str("!\"UnifiedLTO\", i32 1}").then_some("-funified-lto"));
    convert(clang, module, &flags, text)
}

fn convert(clang: &Path, module: &Module, flags: &[&str], input: &[u8]) -> Result<Vec<u8>> {
    let mut command = Command::new(clang);
    command
        .args(["-cc1", "-emit-llvm-uselists", "-triple", &module.triple])
        .args(flags)
        .args(["-o", "-", "-x", "ir", "-"]);
    process::read(command.stdin(process::input(input)?))
}
