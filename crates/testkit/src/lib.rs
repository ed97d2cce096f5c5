//! Finds LLVM and fetches programs for memopt's tests and benchmark. Every failure is a panic that says what to do.

pub mod machine;
pub mod programs;
pub mod shell;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The root of the checkout.
pub fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("the crate is two levels below the root")
}

/// The program of this name on `$PATH`, with links resolved.
pub fn find_program(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).find_map(|dir| dir.join(name).canonicalize().ok())
}

/// The folder with LLVM 22's tools: `$LLVM_BIN`, or the one that `opt-22` lives in.
pub fn find_llvm() -> Option<PathBuf> {
    env::var_os("LLVM_BIN").map(PathBuf::from).or_else(|| Some(find_program("opt-22")?.parent()?.to_owned()))
}

/// A command that runs one of LLVM 22's tools, such as `opt` or `clang`.
pub fn llvm(tool: &str) -> Command {
    let path = find_llvm().map(|folder| folder.join(tool)).filter(|path| path.exists());
    Command::new(path.unwrap_or_else(|| panic!("LLVM 22's {tool} is missing: `cargo xtask test` installs it")))
}

/// Runs a command that must succeed, and returns its standard output.
#[track_caller]
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// The unpacked source of a published crate. The `-sys` crates are how the tests get real C programs.
pub fn crate_source(name: &str, version: &str) -> PathBuf {
    let project = tempfile::tempdir().expect("a temporary folder");
    let manifest = format!(
        "[package]\nname = \"download\"\nedition = \"2021\"\n[lib]\npath = \"Cargo.toml\"\n[workspace]\n\
         [dependencies]\n{name} = \"={version}\"\n"
    );
    fs::write(project.path().join("Cargo.toml"), manifest).expect("a writable temporary folder");
    let metadata = run(Command::new(env!("CARGO")).args(["metadata", "--format-version=1"]).current_dir(&project));
    let metadata: serde_json::Value = serde_json::from_str(&metadata).expect("Cargo prints JSON");
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let manifest = packages.find(|package| package["name"] == name).and_then(|found| found["manifest_path"].as_str());
    Path::new(manifest.expect("Cargo lists the dependency")).with_file_name("")
}
