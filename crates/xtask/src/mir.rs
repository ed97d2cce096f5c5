//! Measures `memopt mir` beside LLVM's tail merging. `docs/mir.md` gives the method.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use memopt_testkit::llvm;
use memopt_testkit::machine::{self, NO_MERGING, Target};
use memopt_testkit::programs::{Program, Stage, read};

use crate::bench::{alternate, median};
use crate::tools;

const ROUNDS: usize = 3;

#[derive(clap::Args)]
pub struct Arguments {
    /// The programs to use
    #[arg(value_parser = ["lua", "sqlite", "quickjs", "bzip2"], default_values = ["lua", "sqlite"])]
    programs: Vec<String>,
    /// A program that is called like memopt [default: memopt, built from this checkout]
    #[arg(long, value_name = "PROGRAM")]
    optimizer: Option<String>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    tools::install_missing(&[tools::LLVM, tools::VALGRIND, tools::AARCH64])?;
    let optimizer = crate::optimizer(arguments.optimizer.as_deref(), "release")?;
    println!(
        "| Program | Target | Level | LLVM's bytes | memopt's bytes | Change | Instructions run | Time over llc's |"
    );
    println!("|---|---|---|---:|---:|---:|---:|---:|");
    for name in &arguments.programs {
        let program = Program::prepare(name);
        for target in Target::ALL {
            for (level, flags) in [("O2", &[][..]), ("Os", &[NO_MERGING])] {
                let figures = measure(&optimizer, &program.variant(&target.triple(), level), target, flags)?;
                println!("| {name} | {target} | `-{level}` | {} |", figures.join(" | "));
            }
        }
    }
    Ok(())
}

fn measure(optimizer: &Path, program: &Program, target: Target, flags: &[&str]) -> Result<[String; 5]> {
    let [input, output, copy, baseline] = ["in.mir", "ours.mir", "copy.mir", "llvm.o"].map(|name| program.file(name));
    machine::compile(&program.module(Stage::O2), &baseline);
    machine::stop(&program.module(Stage::O2), flags, &input);

    let mut commands = [Command::new(optimizer), llvm("llc")];
    commands[0].arg("mir").arg(&input).arg("-o").arg(&output);
    // llc cannot always read what it printed, until memopt has repaired it.
    commands[1].arg("-run-pass=none").arg(&output).arg("-o").arg(copy);
    let time = median(&alternate(&mut commands, ROUNDS)?, |[ours, llc]| ours.cpu / llc.cpu);

    let objects = [baseline, machine::resume(&output, &[])];
    let binaries = objects.each_ref().map(|object| target.link(&[object, &program.file("driver.o")]));
    for binary in &binaries {
        let is_correct = target.output_of(binary) == read(&program.file("expected.txt"));
        ensure!(is_correct, "{} prints the wrong output", binary.display());
    }
    let change = |before: f64, after: f64| format!("{:+.2}%", 100.0 * (after / before - 1.0));
    let executed =
        if target.is_host() { change(instructions(&binaries[0])?, instructions(&binaries[1])?) } else { String::new() };
    let [theirs, ours] = objects.map(|object| machine::text_size(&object));
    Ok([theirs.to_string(), ours.to_string(), change(theirs.into(), ours.into()), executed, format!("{time:.2}")])
}

fn instructions(binary: &Path) -> Result<f64> {
    let log = binary.with_extension("counts");
    let options = ["--tool=cachegrind", "--cache-sim=no", &format!("--cachegrind-out-file={}", log.display())];
    memopt_testkit::run(Command::new("valgrind").args(options).arg(binary));
    let total = read(&log).lines().find_map(|line| line.strip_prefix("summary:")?.trim().parse().ok());
    total.with_context(|| format!("{} has no total", log.display()))
}
