//! Recognizes the commands that take one run of clang, with the [shim](crate::shim) preloaded.
//!
//! Starting clang takes as long as compiling a small file. So a command that plainly only compiles is not even planned.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::job::{is_among, is_optimizing};
use crate::{tools, words};

/// With these, the arguments do not tell whether code is optimized, or the code generator may not run.
const NEED_A_PLAN: &[&str] = &[
    "--config*",
    "--driver-mode*",
    "--offload*",
    "--optimize*",
    "-Xclang=*",
    "-disable-llvm*",
    "-emit-llvm*",
    "-fopenmp-targets*",
    "-fsycl*",
    "-fthinlto-index*",
    "-xcuda*",
    "-xhip*",
    "cuda",
    "hip",
];

/// Common options whose value is the next argument. That of any other is taken for a second input, and so needs a plan.
const WITH_VALUE: &[&str] = &[
    "--param",
    "--serialize-diagnostics",
    "--sysroot",
    "-D",
    "-I",
    "-MF",
    "-MJ",
    "-MQ",
    "-MT",
    "-U",
    "-Xarch_*",
    "-Xassembler",
    "-Xclang",
    "-Xlinker",
    "-Xpreprocessor",
    "-idirafter",
    "-imacros",
    "-include",
    "-include-pch",
    "-iquote",
    "-isysroot",
    "-isystem",
    "-mllvm",
    "-o",
    "-target",
    "-x",
];

/// Whether this clang has its LLVM in a shared library.
pub fn can_take_shim(clang: &Path) -> bool {
    tools::shared_llvm_version(clang).is_some()
}

/// A command that compiles or preprocesses one file, and does no more.
pub struct Plain {
    pub input: PathBuf,
    /// Whether optimized machine code may come of it.
    pub needs_shim: bool,
    /// If so, it is for the host.
    pub has_lto: bool,
}

impl Plain {
    /// `clang` is a path, and `args` has no response files.
    pub fn recognize(clang: &Path, args: &[OsString]) -> Option<Self> {
        // Any other name may choose a target or a dialect, as `aarch64-linux-gnu-clang` and `clang-cl` do.
        let name = clang.file_name()?.to_str()?.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let has_plain_name = ["clang", "clang++", "cc", "c++"].contains(&name.trim_end_matches('-'));
        let is_edited = env::var_os("CCC_OVERRIDE_OPTIONS").is_some();
        if !has_plain_name || is_edited || args.iter().any(|arg| is_among(arg, NEED_A_PLAN) || may_name_stream(arg)) {
            return None;
        }

        let (mut flags, mut inputs, mut rest) = (Vec::new(), Vec::new(), args.iter());
        while let Some(arg) = rest.next() {
            if is_among(arg, WITH_VALUE) && is_among(rest.next()?, &["-O*", "-flto*"]) && arg != "-Xlinker" {
                return None;
            }
            if is_among(arg, &["-*"]) { &mut flags } else { &mut inputs }.push(arg.clone());
        }
        let has = |patterns| flags.iter().any(|flag| is_among(flag, patterns));
        let (has_lto, makes_no_code) = (has(&["-flto", "-flto=*"]), has(&["-E", "-M", "-MM", "-fsyntax-only"]));
        let [input] = <[_; 1]>::try_from(inputs).ok()?.map(PathBuf::from);
        let is_plain = input.is_file()
            && !["cu", "cui", "hip", "hipi"].iter().any(|offloaded| input.extension() == Some(offloaded.as_ref()))
            && (makes_no_code || has(&["-c", "-S"]))
            && !(has_lto && has(&["--target*", "-target"]))
            && !may_have_configuration(clang);
        let waits_for_link = has_lto && !has(&["-fno-lto", "-ffat-lto-objects"]);
        is_plain.then(|| Self {
            input,
            needs_shim: is_optimizing(&flags) && !makes_no_code && !waits_for_link,
            has_lto,
        })
    }
}

/// Whether a second try might write to a stream again.
fn may_name_stream(arg: &OsStr) -> bool {
    let arg = arg.as_bytes();
    let joined = ["-o", "-MF", "-MJ"].iter().filter_map(|option| arg.strip_prefix(option.as_bytes()));
    joined.chain(arg.rsplit(|&byte| byte == b'=').next()).any(|file| words::is_stream(OsStr::from_bytes(file)))
}

/// Whether clang may take default options from a file.
fn may_have_configuration(clang: &Path) -> bool {
    let files = [Some(clang.to_owned()), clang.canonicalize().ok()].into_iter().flatten();
    let mut neighbours = files.filter_map(|file| fs::read_dir(file.parent()?).ok()).flatten().flatten();
    Path::new("/etc/clang").exists() || neighbours.any(|entry| entry.file_name().as_encoded_bytes().ends_with(b".cfg"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::words::split;

    #[test]
    fn only_a_compilation_with_nothing_unusual_is_plain() {
        let needs_shim = |line: &str| {
            let words = split(line.replace("a.c", "Cargo.toml").as_bytes());
            Plain::recognize(&Path::new("/nowhere").join(&words[0]), &words[1..]).map(|plain| plain.needs_shim)
        };
        for line in [
            "clang -O2 -c a.c -o a.o -MF a.d",
            "clang++-22 -O0 -Os -S a.c -ObjC",
            "cc -O -c a.c -flto -fno-lto",
            "clang -O2 -c a.c -Xlinker -O0 -o /dev/null -I .",
        ] {
            assert_eq!(needs_shim(line), Some(true), "{line}");
        }
        for line in ["clang -O0 -c a.c -ObjC -Xlinker -O1", "clang -O2 -E a.c", "clang -O2 -flto -c a.c"] {
            assert_eq!(needs_shim(line), Some(false), "{line}");
        }
        for line in [
            "clang -O2 a.c",
            "clang -O2 a.c -Xlinker -S",
            "clang -O2 -c a.c a.c",
            "clang -O2 -c /dev/null",
            "clang -O0 -Xclang -O2 -c a.c",
            "clang -O2 -c a.c -Xclang=-emit-llvm-bc",
            "clang -O2 -c a.c -fopenmp --offload-arch=gfx900",
            "clang -O2 -c -x hip a.c",
            "clang -O2 -S a.c --output=-",
            "clang -O2 -c a.c -MD -MF-",
            "clang -O2 -S a.c -o/dev/zero",
            "clang-cl -O2 -c a.c",
            "clang -O2 -c -xc -",
            "clang -O2 -S -emit-llvm a.c",
            "clang -O2 -flto --target=arm64-apple-macos -c a.c",
        ] {
            assert_eq!(needs_shim(line), None, "{line}");
        }
    }
}
