//! Compiles the shared library, so that the executable can carry it. `cargo install` installs nothing else.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=library");
    println!("cargo::rerun-if-changed=src/variables.rs");
    let variable = |name| env::var(name).unwrap_or_else(|_| panic!("Cargo sets {name}"));
    let output = PathBuf::from(variable("OUT_DIR")).join("shim.so");
    if variable("CARGO_CFG_TARGET_OS") != "linux" || variable("CARGO_CFG_TARGET_ENV") != "gnu" {
        return fs::write(output, []).expect("a writable folder");
    }
    // It is loaded for every compilation, so it is small whatever the settings of memopt's own build.
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.args(["library/lib.rs", "--crate-name=memopt_shim", "--crate-type=cdylib", "--edition=2024"]);
    rustc.args(["-Copt-level=s", "-Clto", "-Cpanic=abort", "-Cstrip=symbols", "--target", &variable("TARGET")]);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    assert!(rustc.arg("-o").arg(output).status().expect("rustc starts").success(), "the shim does not compile");
}
