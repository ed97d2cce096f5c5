//! Real programs from `bench`, compiled, optimized and run. `cargo xtask bench check` does the larger ones too.

use std::path::{Path, PathBuf};
use std::process::Command;

use memopt_testkit::llvm;
use memopt_testkit::programs::{Program, Stage, read, run_silently};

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

/// The same module is optimized with its debug information and without, so that only memopt can make a difference.
#[test]
fn debug_information_changes_no_code() {
    let (program, folder) = (Program::prepare("lua-debug"), tempfile::tempdir().unwrap());
    let strip = |input: &Path| {
        let output = folder.path().join("stripped.ll");
        run_silently(llvm("opt").args(["-S", "-passes=strip"]).arg(input).arg("-o").arg(&output));
        output
    };
    let code = |input: &Path| {
        let text = read(&strip(&memopt(&[], input, folder.path().join("optimized.ll"))));
        // Comments list a block's predecessors in an order that means nothing.
        text.lines().map(|line| line.split("; preds").next().unwrap_or(line)).collect::<Vec<_>>().join("\n")
    };
    for stage in [Stage::Raw, Stage::Ready] {
        let input = program.module(stage);
        assert!(read(&input).contains("#dbg_"));
        assert_same_text(&code(&strip(&input)), &code(&input), &format!("Lua at {stage}"));
    }
}
