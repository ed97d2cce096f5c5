//! Each file in `tests/traps` invites a rewrite that would be wrong.
//!
//! After the default pipeline, and after each of the main passes alone, it must print its `; OUTPUT:` lines under
//! `lli`. One that has none must match its `CHECK` lines.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use memopt_testkit::{llvm, run};

const PIPELINES: [&str; 8] =
    ["default", "sroa", "early-cse", "gvn", "licm", "gvn-hoist,mldst-motion", "memcpyopt", "dse"];

fn run_trap(path: &Path, text: String) -> datatest_stable::Result<()> {
    let lines = text.lines().filter_map(|line| line.strip_prefix("; OUTPUT:"));
    let expected: Vec<&str> = lines.flat_map(str::split_whitespace).collect();
    let (scratch, mut seen) = (tempfile::tempdir()?, HashSet::new());
    for passes in PIPELINES {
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
