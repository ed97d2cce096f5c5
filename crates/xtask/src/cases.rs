//! Measures the kernels in `bench/cases`, which LLVM's `-O3` has been through, before and after memopt.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use memopt_testkit::programs::read;
use memopt_testkit::{llvm, run, workspace_root};

use crate::bench::{self, Row};
use crate::tools;

const ROUNDS: usize = 11;
const RUNS_PER_ROUND: &str = "200";

#[derive(clap::Args)]
pub struct Arguments {
    /// A program that is called like memopt [default: memopt, built from this checkout]
    #[arg(long, value_name = "PROGRAM")]
    optimizer: Option<String>,
}

pub fn measure(arguments: &Arguments) -> Result<()> {
    tools::install_missing(&[tools::LLVM, tools::VALGRIND])?;
    let optimizer = crate::optimizer(arguments.optimizer.as_deref(), "release")?;
    let mut cases = fs::read_dir(folder())?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    cases.retain(|path| path.extension().is_some_and(|extension| extension == "ll"));
    cases.sort();
    let rows = cases.iter().map(|case| compare(&optimizer, case)).collect::<Result<Vec<_>>>()?;
    let names: Vec<_> = cases.iter().filter_map(|case| case.file_stem()?.to_str()).collect();
    bench::print_table("Case", &names, &rows);
    Ok(())
}

fn folder() -> PathBuf {
    workspace_root().join("bench/cases")
}

fn compare(optimizer: &Path, case: &Path) -> Result<Row> {
    let (scratch, original) = (tempfile::tempdir()?, read(case));
    let optimized = run(Command::new(optimizer).arg(case));
    let [ours, baseline] = ["ours", "baseline"].map(|name| scratch.path().join(name));
    fs::write(&ours, &optimized)?;
    let printed = run(llvm("lli").arg(&ours));
    let expected = original.lines().filter_map(|line| line.strip_prefix("; OUTPUT:")).flat_map(str::split_whitespace);
    ensure!(printed.split_whitespace().eq(expected), "{} prints the wrong output", case.display());
    let (after, before) = (build(&optimized, &ours)?, build(&original, &baseline)?);
    let time = |binary: &Path| run(Command::new(binary).arg(RUNS_PER_ROUND)).trim().parse::<f64>();
    let rounds =
        bench::on_one_core(|| (0..ROUNDS).map(|_| Ok(time(&ours)? / time(&baseline)?)).collect::<Result<Vec<_>>>())?;
    Ok(vec![
        ("accesses", (after[0] + after[1]) / (before[0] + before[1])),
        ("instructions", after[2] / before[2]),
        ("run_time", bench::median(&rounds, |&ratio| ratio)),
    ])
}

/// Links a case with the harness, and returns the reads, writes and instructions of its kernel.
fn build(module: &str, binary: &Path) -> Result<[f64; 3]> {
    let (source, code) = (binary.with_extension("ll"), binary.with_extension("o"));
    let mut text = String::new();
    let mut is_main = false;
    for line in module.replace("@main(", "@run_case(").replace("@printf(", "@discard(").lines() {
        is_main = if line.starts_with("define") { line.contains("@run_case(") } else { is_main };
        let is_timed = is_main && line.contains("@kernel(");
        text +=
            &if is_timed { format!("call void @start_clock()\n{line}\ncall void @stop_clock()") } else { line.into() };
        text.push('\n');
    }
    fs::write(&source, text + "declare void @start_clock()\ndeclare void @stop_clock()\n")?;
    // A short loop that crosses a 32-byte boundary takes up to 40% longer, which would hide what memopt does.
    let flags = ["-O2", "-align-loops=64", "-relocation-model=pic", "-filetype=obj"];
    run(llvm("llc").args(flags).arg(&source).arg("-o").arg(&code));
    run(llvm("clang").arg("-O2").arg(&code).arg(folder().join("harness.c")).args(["-Wl,-z,now", "-o"]).arg(binary));
    bench::count(binary, &["--tool=callgrind", "--toggle-collect=kernel"], "--callgrind-out-file")
        .with_context(|| format!("cannot count {}", binary.display()))
}
