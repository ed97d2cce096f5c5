//! Each file in `tests/traps` invites a rewrite that would be wrong.
//!
//! After the default pipeline, and after each pass alone, it must print its `; OUTPUT:` lines under
//! `lli`. One that has none must match its `CHECK` lines.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use memopt_opt::Pipeline;
use memopt_testkit::{llvm, run};

/// The passes that only print or verify. Any other is tested, so a new one cannot be forgotten.
const OBSERVERS: [&str; 5] = ["verify", "print<memoryssa>", "print<memoryssa-walker>", "aa-eval", "dot-cfg-mssa"];

/// `default` and each pass of the pass table, which the error for an unknown one lists.
fn pipelines() -> Vec<String> {
    let error = "unknown".parse::<Pipeline>().expect_err("no pass has this name").to_string();
    let (_, names) = error.rsplit_once(": ").expect("the error lists the passes");
    let is_alias = |name: &str| name.parse::<Pipeline>().expect("a listed pass is known").to_string() != name;
    let is_tested = |name: &&str| *name == "default" || !(is_alias(name) || OBSERVERS.contains(name));
    let pipelines: Vec<_> = names.split(", ").filter(is_tested).map(String::from).collect();
    let default = Pipeline::default().to_string();
    assert!(default.split(',').all(|pass| pipelines.iter().any(|name| name == pass)), "{error}");
    pipelines
}

fn run_trap(path: &Path, text: String) -> datatest_stable::Result<()> {
    let lines = text.lines().filter_map(|line| line.strip_prefix("; OUTPUT:"));
    let expected: Vec<&str> = lines.flat_map(str::split_whitespace).collect();
    let (scratch, mut seen) = (tempfile::tempdir()?, HashSet::new());
    for passes in &pipelines() {
        let mut memopt = Command::new(env!("CARGO_BIN_EXE_memopt"));
        let result = run(memopt.args(["--strict", "--verify-each", "--passes", passes]).arg(path));
        let output = scratch.path().join(format!("after-{passes}.ll"));
        fs::write(&output, &result)?;
        if !seen.insert(result) {
            continue;
        }
        if expected.is_empty() {
            // LLVM verifies the result, and drops the comments that the checks would match.
            fs::write(&output, run(llvm("opt").arg("-S").arg(&output)))?;
            run(llvm("FileCheck").arg(path).arg("--input-file").arg(&output));
        } else {
            let printed = run(llvm("lli").arg(&output));
            assert_eq!(printed.split_whitespace().collect::<Vec<_>>(), expected, "after {passes}");
        }
    }
    Ok(())
}

datatest_stable::harness! {
    { test = run_trap, root = "tests/traps", pattern = r"\.ll$" },
}
