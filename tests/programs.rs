//! Real programs from `bench`, compiled, optimized and run. `cargo xtask bench check` does the larger ones too.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use memopt_testkit::programs::{Program, Stage, read, run_silently};
use memopt_testkit::{llvm, run, workspace_root};

const PROGRAMS: [&str; 4] = ["bzip2", "lua", "lua-debug", "stl"];

/// Writes the result to `output`, which it returns.
fn memopt(arguments: &[&str], input: &Path, output: PathBuf) -> PathBuf {
    run_silently(
        Command::new(env!("CARGO_BIN_EXE_memopt")).arg("-S").args(arguments).arg(input).arg("-o").arg(&output),
    );
    output
}

/// Names the first line that differs, since the texts are too long to show.
#[track_caller]
fn assert_same_text(expected: &str, actual: &str, what: &str) {
    for (number, (expected, actual)) in (1..).zip(expected.lines().zip(actual.lines())) {
        assert_eq!(expected, actual, "{what} differs at line {number}");
    }
    assert!(expected == actual, "{what} differs in its length or its line ends");
}

fn assert_runs_after_optimization(name: &str) {
    let (program, folder) = (Program::prepare(name), tempfile::tempdir().unwrap());
    let loads = |module: &Path| read(module).matches(" = load ").count();
    for stage in Stage::ALL {
        let (input, output) = (program.module(stage), folder.path().join(format!("{name}-{stage}.ll")));
        let output = memopt(&["--strict"], &input, output);
        program.check(&output, "-O0");
        assert!(stage == Stage::O2 || loads(&output) < loads(&input), "no load was removed from {name} at {stage}");
    }
}

#[test]
fn bzip2_runs() {
    assert_runs_after_optimization("bzip2");
}

#[test]
fn lua_runs() {
    assert_runs_after_optimization("lua");
}

#[test]
fn lua_with_debug_information_runs() {
    assert_runs_after_optimization("lua-debug");
}

#[test]
fn cpp_with_containers_and_exceptions_runs() {
    assert_runs_after_optimization("stl");
}

#[test]
fn an_empty_pipeline_changes_no_byte() {
    let folder = tempfile::tempdir().unwrap();
    for program in PROGRAMS.map(Program::prepare) {
        for input in Stage::ALL.map(|stage| program.module(stage)) {
            let output = memopt(&["-passes="], &input, folder.path().join("same.ll"));
            assert_same_text(&read(&input), &read(&output), &input.to_string_lossy());
        }
    }
}

#[test]
fn the_number_of_threads_changes_no_byte() {
    let folder = tempfile::tempdir().unwrap();
    for program in PROGRAMS.map(Program::prepare) {
        let [one, two] = ["-j1", "-j2"]
            .map(|jobs| read(&memopt(&[jobs], &program.module(Stage::Ready), folder.path().join("out.ll"))));
        assert_same_text(&one, &two, &program.name);
    }
}

#[test]
fn debug_information_changes_no_code() {
    let ([plain, debug], folder) = (["lua", "lua-debug"].map(Program::prepare), tempfile::tempdir().unwrap());
    let code = |input: &Path| {
        let optimized = memopt(&[], input, folder.path().join("optimized.ll"));
        let text = run(llvm("opt").args(["-S", "-passes=strip"]).arg(optimized));
        // Metadata is numbered differently, and comments list a block's predecessors in an order that means nothing.
        let lines = text.lines().filter(|line| !line.starts_with(['!', ';']) && !line.starts_with("source_filename"));
        let words = lines.flat_map(|line| line.split(' ').take_while(|&word| word != ";").chain(["\n"]));
        let is_node = |word: &str| word.strip_prefix('!').is_some_and(|rest| rest.starts_with(char::is_numeric));
        words.filter(|word| !is_node(word)).collect::<Vec<_>>().join(" ")
    };
    for stage in [Stage::Raw, Stage::Ready] {
        assert!(read(&debug.module(stage)).contains("#dbg_"));
        assert_same_text(&code(&plain.module(stage)), &code(&debug.module(stage)), &format!("Lua at {stage}"));
    }
}

#[test]
fn a_second_run_of_gvn_finds_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let programs = ["bzip2", "lua", "stl"].map(Program::prepare);
    let cases = ["traps", "files/alias", "files/early-cse", "files/gvn", "files/licm"]
        .into_iter()
        .flat_map(|cases| fs::read_dir(workspace_root().join("tests").join(cases)).unwrap())
        .map(|entry| entry.unwrap().path());
    // A front end's raw output is left out: there the first run sharpens the summaries of callees for the second.
    let modules = programs.iter().flat_map(|program| [Stage::Ready, Stage::O2].map(|stage| program.module(stage)));
    for input in cases.chain(modules) {
        let once = memopt(&["--strict", "-passes=gvn"], &input, folder.path().join("once.ll"));
        let twice = memopt(&["--strict", "-passes=gvn"], &once, folder.path().join("twice.ll"));
        assert_same_text(&read(&once), &read(&twice), &input.to_string_lossy());
    }
}
