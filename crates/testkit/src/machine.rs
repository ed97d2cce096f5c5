//! Stops and resumes llc around `memopt mir`, and runs the result on either of its targets.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fmt};

use crate::programs::run_silently;
use crate::{llvm, run};

/// Leaves all tail merging to memopt.
pub const NO_MERGING: &str = "-enable-tail-merge=false";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    X86_64,
    AArch64,
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["x86_64", "aarch64"][*self as usize])
    }
}

impl Target {
    pub const ALL: [Target; 2] = [Target::X86_64, Target::AArch64];

    pub fn triple(self) -> String {
        format!("{self}-unknown-linux-gnu")
    }

    pub fn is_host(self) -> bool {
        self.to_string() == env::consts::ARCH
    }

    pub fn clang(self) -> Command {
        let mut clang = llvm("clang");
        clang.arg(format!("--target={}", self.triple()));
        clang
    }

    /// Links an executable beside the first object.
    #[track_caller]
    pub fn link(self, objects: &[&Path]) -> PathBuf {
        let binary = objects[0].with_extension("bin");
        run(self.clang().args(objects).args(["-lm", "-o"]).arg(&binary));
        binary
    }

    /// What an executable prints, under QEMU unless this is the host's architecture.
    #[track_caller]
    pub fn output_of(self, binary: &Path) -> String {
        let mut command = Command::new("timeout");
        command.arg("60");
        if !self.is_host() {
            command.args([format!("qemu-{self}"), "-L".into(), format!("/usr/{self}-linux-gnu")]);
        }
        run(command.arg(binary))
    }
}

/// llc with the flags that both of its runs need.
pub fn llc() -> Command {
    let mut llc = llvm("llc");
    llc.args(["-O2", "-relocation-model=pic"]);
    llc
}

/// Compiles IR up to the point where `memopt mir` takes over.
#[track_caller]
pub fn stop(module: &Path, flags: &[&str], mir: &Path) {
    run_silently(llc().arg("-stop-after=block-placement").args(flags).arg(module).arg("-o").arg(mir));
}

/// Compiles MIR to an object beside it, verifying after every pass.
#[track_caller]
pub fn resume(mir: &Path, flags: &[&str]) -> PathBuf {
    let object = mir.with_extension("o");
    let resume = ["-start-after=block-placement", "-verify-machineinstrs", "-filetype=obj"];
    run_silently(llc().args(resume).args(flags).arg(mir).arg("-o").arg(&object));
    object
}

/// Compiles IR to an object with llc alone.
#[track_caller]
pub fn compile(module: &Path, object: &Path) {
    run_silently(llc().arg("-filetype=obj").arg(module).arg("-o").arg(object));
}

/// The bytes in an object's `.text` section.
#[track_caller]
pub fn text_size(object: &Path) -> u32 {
    let sections = run(llvm("llvm-size").arg("-A").arg(object));
    let size = sections.lines().find_map(|line| line.strip_prefix(".text ")?.split_whitespace().next()?.parse().ok());
    size.expect("the object has a .text section")
}
