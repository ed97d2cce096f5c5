//! Finds the programs that the tests and the benchmark run, and installs those that are missing.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, anyhow, ensure};
use memopt_testkit::{find_llvm, find_program, llvm};

use crate::execute;

pub struct Tool {
    /// Debian's package.
    package: &'static str,
    /// What to look for on other systems.
    description: &'static str,
    is_present: fn() -> bool,
}

const fn tool(package: &'static str, description: &'static str, is_present: fn() -> bool) -> Tool {
    Tool { package, description, is_present }
}

pub const LLVM: &[Tool] = &[
    tool("llvm-22", "LLVM 22's opt, llc and llvm-link", || ["opt", "llc", "llvm-link"].into_iter().all(in_llvm)),
    tool("llvm-22-tools", "LLVM 22's FileCheck", || in_llvm("FileCheck")),
    tool("clang-22", "clang 22", || in_llvm("clang") && in_llvm("clang++")),
    tool("g++", "g++, for the C++ library", || on_path("g++")),
];

pub const CSMITH: &[Tool] = &[
    tool("csmith", "Csmith", || on_path("csmith")),
    tool("libcsmith-dev", "Csmith's headers", || memopt_difftest::find_csmith_headers().is_some()),
];

pub const VALGRIND: &[Tool] = &[tool("valgrind", "Valgrind", || on_path("valgrind"))];

pub const LLD: Tool = tool("lld-22", "LLVM 22's ld.lld", || in_llvm("ld.lld"));

/// For the tests that run real builds.
pub const INTEGRATION: &[Tool] = &[
    LLD,
    tool("llvm-22-linker-tools", "LLVM 22's plugin for GNU ld", || in_llvm("../lib/LLVMgold.so")),
    tool("libclang-rt-22-dev", "clang 22's sanitizer runtimes (compiler-rt)", has_sanitizers),
    tool("make", "make", || on_path("make")),
    tool("cmake", "CMake", || on_path("cmake")),
    tool("ccache", "ccache", || on_path("ccache")),
    tool("sccache", "sccache", || on_path("sccache")),
    tool("distcc", "distcc and distccd", || on_path("distcc") && on_path("distccd")),
    tool("meson", "Meson and Ninja", || on_path("meson") && on_path("ninja")),
    tool("automake", "Autoconf and Automake", || on_path("autoreconf") && on_path("automake")),
    tool("git", "git", || on_path("git")),
];

/// For the fast heap's runtime, which is in C.
pub const C_LINTERS: &[Tool] = &[
    tool("clang-format-22", "clang-format 22", || in_llvm("clang-format")),
    tool("clang-tidy-22", "clang-tidy 22", || in_llvm("clang-tidy")),
];

/// For building and running programs for a second target.
pub const AARCH64: &[Tool] = &[
    tool("qemu-user", "QEMU's qemu-aarch64", || on_path("qemu-aarch64")),
    tool("gcc-aarch64-linux-gnu", "aarch64-linux-gnu-gcc", || on_path("aarch64-linux-gnu-gcc")),
    tool("libc6-dev-arm64-cross", "glibc for AArch64 in /usr/aarch64-linux-gnu", || {
        Path::new("/usr/aarch64-linux-gnu/include/stdio.h").exists()
    }),
];

/// For the page that `memopt explain` writes.
pub const BROWSER: &[Tool] = &[
    tool("chromium", "Chromium", || on_path("chromium")),
    tool("npm", "Node.js 20 and npm", || on_path("node") && on_path("npm")),
];

fn on_path(name: &str) -> bool {
    find_program(name).is_some()
}

fn in_llvm(name: &str) -> bool {
    find_llvm().is_some_and(|folder| folder.join(name).exists())
}

fn has_sanitizers() -> bool {
    let link = ["-fsanitize=address", "-x", "c", "/dev/null", "-Wl,--defsym=main=0", "-o", "/dev/null"];
    in_llvm("clang") && llvm("clang").args(link).output().is_ok_and(|output| output.status.success())
}

pub fn install_missing(groups: &[&[Tool]]) -> Result<()> {
    let missing = || groups.iter().copied().flatten().filter(|tool| !(tool.is_present)()).collect::<Vec<_>>();
    let wanted = missing();
    if !wanted.is_empty() && on_path("apt-get") {
        eprintln!("Installing {}", packages(&wanted).join(" "));
        let installed = apt_get(&["update"]).and_then(|()| {
            apt_get(&[&["install", "--yes", "--no-install-recommends"], &packages(&wanted)[..]].concat())
        });
        installed.map_err(|error| anyhow!("{error}\n{}", instructions(&wanted)))?;
    }
    let still_missing = missing();
    ensure!(still_missing.is_empty(), instructions(&still_missing));
    Ok(())
}

fn apt_get(arguments: &[&str]) -> Result<()> {
    let mut command = Command::new(if rustix::process::geteuid().is_root() { "env" } else { "sudo" });
    execute(
        command
            .args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-o", "DPkg::Lock::Timeout=300"])
            .args(arguments),
    )
}

fn packages(tools: &[&Tool]) -> Vec<&'static str> {
    tools.iter().map(|tool| tool.package).collect()
}

fn instructions(tools: &[&Tool]) -> String {
    let list: String = tools.iter().map(|tool| format!("  {}\n", tool.description)).collect();
    let mut text =
        format!("these tools are missing:\n{list}On Debian: sudo apt-get install {}", packages(tools).join(" "));
    if tools.iter().any(|tool| tool.package.contains("-22")) {
        text += "\nLLVM is looked for in $LLVM_BIN if that is set, and otherwise beside opt-22. From conda-forge:\n  \
                 micromamba create -p ~/llvm-22 -c conda-forge llvm-tools=22 clangxx=22 lld=22 compiler-rt=22 clang-tools=22\n  \
                 export LLVM_BIN=~/llvm-22/bin";
    }
    text
}
