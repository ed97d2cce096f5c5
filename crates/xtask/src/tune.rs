//! Builds memopt with profile-guided optimization. Its time is spread too thinly to gain as much in any other way.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use memopt_testkit::programs::{Program, Stage, matching, run_silently};
use memopt_testkit::{llvm, machine, workspace_root};
use rayon::prelude::*;

use crate::{cargo, execute, tools};

/// C with debug information, C++ and Rust. The benchmark's other programs show whether the gain carries over.
const TRAINING: [&str; 3] = ["lua-debug", "stl", "rust"];

pub fn run() -> Result<()> {
    tools::install_missing(&[tools::LLVM])?;
    let (folder, counts) = (workspace_root().join("target/tuned"), tempfile::tempdir()?);
    eprintln!("Preparing the programs, which takes minutes the first time");
    let programs: Vec<_> = TRAINING.into_par_iter().map(Program::prepare).collect();

    // Build scripts are instrumented too, and leave their counts here, apart from those of the training.
    let flag = format!("-Cprofile-generate={}", folder.join("unused").display());
    execute(build(&folder.join("counting"), &flag).arg("--bin=memopt"))?;
    train(&folder.join("counting/release/memopt"), &programs, counts.path());
    let profile = folder.join("memopt.profdata");
    execute(llvm("llvm-profdata").arg("merge").args(matching(counts.path(), "*.profraw")).arg("-o").arg(&profile))?;

    execute(build(&folder, &format!("-Cprofile-use={}", profile.display())).arg("--bins"))?;
    println!("The programs are in {}", folder.join("release").display());
    Ok(())
}

/// Cargo adds the flag to those of `.cargo/config.toml`, where `RUSTFLAGS` would replace them.
fn build(folder: &Path, flag: &str) -> Command {
    let mut cargo = cargo();
    cargo.args(["build", "--release", "--locked", "--target-dir"]).arg(folder);
    cargo.arg("--config").arg(format!("target.'cfg(all())'.rustflags = {}", serde_json::json!([flag])));
    cargo
}

/// Runs each of the slow commands, since code that never ran is compiled for size.
fn train(memopt: &Path, programs: &[Program], counts: &Path) {
    let run = |arguments: &[&str], input: &Path| {
        let mut command = Command::new(memopt);
        command.env("LLVM_PROFILE_FILE", counts.join("%m.profraw"));
        run_silently(command.args(arguments).arg(input).args(["-o", "/dev/null"]));
    };
    for program in programs {
        // Threads would race for the counters.
        [Stage::Ready, Stage::O2].into_iter().for_each(|stage| run(&["-j1"], &program.module(stage)));
    }
    let (lua, mir) = (programs[0].module(Stage::O2), counts.join("lua.mir"));
    machine::stop(&lua, &[], &mir);
    run(&["mir"], &mir);
    run(&["explain", "--format=json"], &lua);
}
