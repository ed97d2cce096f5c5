//! Runs the `; RUN:` lines of each file in `tests/files`, in a shell that has memopt and LLVM's tools on its path.
//!
//! `%s` is the file and `%t` a scratch path. `%check PASSES` runs the passes with every verifier on, has LLVM verify
//! the result, and matches it against the file's `CHECK` lines.

use std::env;
use std::path::Path;
use std::process::Command;

use memopt_testkit::{find_llvm, run};

const CHECK: &str = r#"check() {
    memopt --strict --verify-each --passes="$1" "$FILE" -o "$SCRATCH.ll"
    opt -disable-output "$SCRATCH.ll"
    grep -av '^;' "$SCRATCH.ll" | FileCheck "$FILE" "${@:2}"
}"#;

fn run_file(path: &Path, text: String) -> datatest_stable::Result<()> {
    let memopt = Path::new(env!("CARGO_BIN_EXE_memopt")).with_file_name("");
    let llvm = find_llvm().ok_or("LLVM 22 is missing. `cargo xtask test` installs it")?;
    let search_path = env::join_paths([memopt, llvm].into_iter().chain(env::split_paths(&env::var("PATH")?)))?;
    let lines: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix("; RUN:")).collect();
    assert!(!lines.is_empty(), "the file has no RUN line");
    let scratch = tempfile::tempdir()?;
    for line in lines {
        let line = line.replace("%check", "check").replace("%s", "\"$FILE\"").replace("%t", "\"$SCRATCH\"");
        let mut shell = Command::new("bash");
        shell.args(["-e", "-o", "pipefail", "-c", &format!("{CHECK}\n{line}")]);
        run(shell.env("PATH", &search_path).env("FILE", path).env("SCRATCH", scratch.path().join("scratch")));
    }
    Ok(())
}

datatest_stable::harness! {
    { test = run_file, root = "tests/files", pattern = r"\.ll$" },
}
