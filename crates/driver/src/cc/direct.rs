//! Compiles in one run of clang, with the [shim](crate::shim) preloaded.
//!
//! Starting clang takes as long as compiling a small file. So a command that plainly only compiles is not even planned.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use anyhow::Result;

use super::job::{is_among, is_optimizing};
use crate::shim::Shim;
use crate::{process, terminal, tools};

/// With these, the arguments do not tell whether code is optimized, the code generator does not run, or a second try
/// would find a stream used up.
const NEED_A_PLAN: &[&str] = &[
    "--config*",
    "--driver-mode*",
    "--optimize*",
    "-disable-llvm*",
    "-emit-llvm*",
    "-fthinlto-index*",
    "-",
    "-o-",
    "/dev/std*",
    "/dev/fd/*",
    "/proc/*",
];

/// Whether this clang, which may be a name on the path, has its LLVM in a shared library.
pub fn can_take_shim(clang: &OsStr) -> bool {
    which::which(clang).is_ok_and(|path| tools::shared_llvm_version(&path).is_some())
}

/// A command that only compiles files.
pub struct Plain {
    /// Whether optimized machine code may come of it.
    pub needs_shim: bool,
    /// If so, it is for the host.
    pub has_lto: bool,
}

impl Plain {
    /// `args` has no response files.
    pub fn recognize(clang: &OsStr, args: &[OsString]) -> Option<Self> {
        let has = |patterns| args.iter().any(|arg| is_among(arg, patterns));
        // Any other name may choose a target or a dialect, as `aarch64-linux-gnu-clang` and `clang-cl` do.
        let name = Path::new(clang).file_name()?.to_str()?.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let has_plain_name = ["clang", "clang++", "cc", "c++"].contains(&name.trim_end_matches('-'));
        let has_lto = has(&["-flto", "-flto=*"]);
        let needs_plan = has(NEED_A_PLAN) || has_lto && has(&["--target*", "-target"]);
        let needs_shim = is_optimizing(args) && (!has_lto || has(&["-fno-lto", "-ffat-lto-objects"]));
        (has_plain_name && has(&["-c", "-S"]) && !needs_plan).then_some(Self { needs_shim, has_lto })
    }
}

/// Runs a compilation with the transformation that has this name. If only that makes it fail, runs `as_usual` instead.
pub fn run(shim: &Shim, name: &str, mut compiler: Command, mut as_usual: Command) -> Result<ExitStatus> {
    shim.preload(&mut compiler, name)?;
    let status = process::run(&mut compiler)?.status;
    if status.success() || crate::is_strict() || !shim.may_be_to_blame() {
        return Ok(status);
    }
    // Its messages have been shown already.
    let status = process::run(as_usual.stderr(Stdio::null()))?.status;
    if status.success() {
        terminal::say("memopt: warning: that file compiles only without memopt, and so is left as it was");
    }
    Ok(status)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::words::split;

    #[test]
    fn only_a_compilation_with_nothing_unusual_is_plain() {
        let needs_shim = |line: &str| {
            let words = split(line.as_bytes());
            Plain::recognize(&words[0], &words[1..]).map(|plain| plain.needs_shim)
        };
        for line in ["clang -O2 -c a.c", "/bin/clang++-22 -O0 -Os -S a.c -ObjC", "cc -O -c a.c -flto -fno-lto"] {
            assert_eq!(needs_shim(line), Some(true), "{line}");
        }
        for line in ["clang -c a.c -ObjC", "clang -O2 -O0 -c a.c", "clang -O2 -flto -c a.c"] {
            assert_eq!(needs_shim(line), Some(false), "{line}");
        }
        for line in [
            "clang -O2 a.c",
            "clang-cl -O2 -c a.c",
            "clang -O2 -c -xc -",
            "clang -O2 -S -emit-llvm a.c",
            "clang -O2 -flto --target=arm64-apple-macos -c a.c",
        ] {
            assert_eq!(needs_shim(line), None, "{line}");
        }
    }
}
