//! Runs one of the targets in `crates/fuzz`, seeded from the tests' inputs.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use memopt_testkit::machine::{self, NO_MERGING, Target};
use memopt_testkit::programs::{matching, read};
use memopt_testkit::{find_program, llvm, workspace_root};

use crate::{cargo, execute, tools};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_parser = ["ir", "mir", "profile", "pipeline"])]
    reader: String,
    /// How long to run, unless a fault is found
    #[arg(long, default_value_t = 1200)]
    seconds: u32,
    /// A program that is called like memopt, to make the first profile [default: memopt, built from this checkout]
    #[arg(long, value_name = "PROGRAM")]
    optimizer: Option<String>,
    /// More arguments for libFuzzer
    #[arg(last = true)]
    flags: Vec<String>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    ensure!(find_program("cargo-fuzz").is_some(), "cargo-fuzz is missing: `cargo install --locked cargo-fuzz`");
    tools::install_missing(&[tools::LLVM, tools::AARCH64])?;
    let reader = arguments.reader.as_str();
    let folder = workspace_root().join("target/fuzz").join(reader);
    let corpus = folder.join("corpus");
    fs::create_dir_all(&corpus)?;
    let seeds = match reader {
        "ir" => ir_seeds(),
        "mir" => mir_seeds(&folder),
        "profile" => profile_seeds(&folder, &crate::optimizer(arguments.optimizer.as_deref(), "dev")?)?,
        _ => ["default", "function(early-cse<memssa>,loop-mssa(licm)),print<memoryssa>"].map(Vec::from).into(),
    };
    for (index, seed) in seeds.iter().enumerate() {
        fs::write(corpus.join(format!("seed-{index}")), seed)?;
    }
    let mut fuzzer = cargo();
    // There is no `unsafe` for a sanitizer to check, and without one stable Rust will do.
    fuzzer.args(["fuzz", "run", "--fuzz-dir=crates/fuzz", "--features=libfuzzer", "--sanitizer=none"]);
    fuzzer.args(["--codegen-units=16", reader]).arg(corpus).env("CARGO_PROFILE_RELEASE_LTO", "off");
    fuzzer.args(["--", "-timeout=10", "-max_len=20000", &format!("-max_total_time={}", arguments.seconds)]);
    execute(fuzzer.arg(format!("-artifact_prefix={}/", folder.display())).args(&arguments.flags))
}

/// Without their comments, on which mutations would be wasted.
fn ir_seeds() -> Vec<Vec<u8>> {
    let files = ["tests/files/**/*.ll", "crates/ir/tests/inputs/*.ll"].map(|files| matching(workspace_root(), files));
    let code = |text: String| text.split_inclusive('\n').filter(|line| !line.starts_with(';')).collect::<String>();
    files.iter().flatten().map(|file| code(read(file)).into()).collect()
}

/// One for each function of the tests' program, with only the IR that the reader looks at.
fn mir_seeds(folder: &Path) -> Vec<Vec<u8>> {
    let [module, mir] = ["seed.ll", "seed.mir"].map(|name| folder.join(name));
    let mut seeds = Vec::new();
    for target in Target::ALL {
        for flags in [&["-O2"][..], &["-Os", "-g"]] {
            let source = workspace_root().join("crates/mir/tests/mir/shapes.c");
            memopt_testkit::run(target.clang().args(flags).args(["-S", "-emit-llvm", "-o"]).args([&module, &source]));
            machine::stop(&module, &[NO_MERGING, "-emit-call-site-info", "-simplify-mir"], &mir);
            let text = read(&mir);
            let mut documents = text.split_inclusive("\n...\n");
            let starts = ["---", "  target triple", "  define", "  }", "  attributes", "..."];
            let lines = documents.next().unwrap_or_default().split_inclusive('\n');
            let ir: String = lines.filter(|line| starts.iter().any(|start| line.starts_with(start))).collect();
            seeds.extend(documents.map(|function| [&ir, function].concat().into_bytes()));
        }
    }
    seeds
}

fn profile_seeds(folder: &Path, memopt: &Path) -> Result<Vec<Vec<u8>>> {
    let [program, profile] = ["seed", "seed.profile"].map(|name| folder.join(name));
    let mut compiler = Command::new(memopt);
    compiler.args(["cc", "--profile"]).arg(llvm("clang").get_program()).args(["-O2", "-o"]).arg(&program);
    execute(compiler.arg(workspace_root().join("crates/mir/tests/mir/shapes.c")))?;
    fs::write(&profile, "")?;
    memopt_testkit::run(Command::new(program).env("MEMOPT_PROFILE_FILE", &profile));
    Ok(vec![fs::read(profile)?])
}
