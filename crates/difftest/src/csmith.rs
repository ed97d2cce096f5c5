//! Programs from Csmith, compiled by clang.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use memopt_testkit::programs::READY_PIPELINE;
use memopt_testkit::{find_program, llvm, run};

use crate::runner::{Batch, Expected, Runner, scratch, write};

/// Some of Csmith's programs never end. One that ends usually does so at once.
const PATIENCE: Duration = Duration::from_millis(50);

/// Packed structures are left out because Csmith takes their fields' addresses, and accesses them misaligned.
const OPTIONS: [&str; 6] = ["--no-argc", "--no-packed-struct", "--max-funcs", "5", "--max-block-depth", "4"];

#[derive(Clone)]
pub struct Program {
    pub seed: u64,
    pub source: String,
    module: String,
    checksum: u64,
}

/// The folder with `csmith.h`, which lies beside the program's own.
pub fn find_headers() -> Option<PathBuf> {
    let include = find_program("csmith")?.ancestors().nth(2)?.join("include");
    let folders = include.read_dir().ok()?.flatten().map(|entry| entry.path());
    folders.chain([include]).find(|folder| folder.join("csmith.h").exists())
}

/// The programs with these seeds that end in time.
pub fn programs(runner: &Runner, seeds: impl Iterator<Item = u64>) -> Vec<Program> {
    let headers = find_headers().expect("Csmith or its headers are missing: `cargo xtask test` installs them");
    let programs: Vec<_> = seeds.map(|seed| compile(seed, &headers)).collect();
    let outcomes = runner.run(&batch(&programs).module, programs.len(), PATIENCE);
    let outcomes = outcomes.unwrap_or_else(|error| panic!("LLVM rejects clang's output: {error}"));
    let ended = programs.into_iter().zip(outcomes);
    ended.filter_map(|(program, outcome)| Some(Program { checksum: outcome.ok()?.checksum, ..program })).collect()
}

/// Even seeds stay as the front end wrote them. Odd ones are put in SSA form and inlined.
fn compile(seed: u64, headers: &Path) -> Program {
    let folder = scratch();
    let source = run(Command::new("csmith").args(OPTIONS).args(["--seed", &seed.to_string()]).current_dir(&folder));
    write(folder.path().join("program.c"), &source);
    let flags =
        ["-O2", "-w", "-fPIC", "-Xclang", "-disable-llvm-passes", "-Dprintf=print_checksum", "-S", "-emit-llvm"];
    let mut module =
        run(llvm("clang").args(flags).arg("-I").arg(headers).args(["program.c", "-o", "-"]).current_dir(&folder));
    if seed % 2 == 1 {
        write(folder.path().join("raw.ll"), &module);
        module = run(llvm("opt").args(["-S", "-passes", READY_PIPELINE, "raw.ll"]).current_dir(&folder));
    }
    Program { seed, source, module, checksum: 0 }
}

pub fn batch(programs: &[Program]) -> Batch {
    let folder = scratch();
    let mut link = llvm("llvm-link");
    for (index, program) in programs.iter().enumerate() {
        let file = format!("{index}.ll");
        write(folder.path().join(&file), &program.module.replace("@main(", &format!("@p{index}.main(")));
        link.arg(file);
    }
    let module = if programs.is_empty() { String::new() } else { run(link.arg("-S").current_dir(&folder)) };
    let expected = programs.iter().map(|program| Expected { checksum: program.checksum, permissions: None });
    Batch { module, expected: expected.collect() }
}
