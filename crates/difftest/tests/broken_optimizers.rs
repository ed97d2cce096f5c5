//! Shows that the differential test can fail. Each optimizer here is LLVM's, after an edit that breaks one rule.

use memopt_difftest::{Failure, NO_PIPELINE, Options, Symptom, run};
use memopt_testkit::llvm;
use memopt_testkit::programs::read;
use tempfile::TempDir;

/// An optimizer that applies a `sed` script to its input, and then LLVM's passes.
fn broken(edit: &str, passes: &str) -> (Options, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let script = format!(r#"sed -i -E '{edit}' "${{@: -3:1}}" && exec "$0" "$@""#);
    let arguments = vec!["-c".into(), script, llvm("opt").get_program().to_string_lossy().into()];
    let options = Options { arguments, pipelines: vec![passes.into()], ..Options::new("bash", folder.path()) };
    (options, folder)
}

/// Returns the failure, after checking that it was shrunk.
#[track_caller]
fn caught(edit: &str, passes: &str) -> Failure {
    let (options, _folder) = broken(edit, passes);
    let failure = first_failure(&Options { generated: 2000, ..options });
    let input = read(&failure.folder.join("input.ll"));
    let instructions = input.lines().filter(|line| line.starts_with("  ")).count();
    assert!(instructions <= 50, "{failure}\n{input:.4000}");
    failure
}

#[track_caller]
fn first_failure(options: &Options) -> Failure {
    // With one thread, the failure is that of the lowest seed.
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let failure = one_thread.install(|| run(options, |_| {})).failures.pop().expect("some program shows the bug");
    assert_eq!(failure.pipeline, options.pipelines[0], "{failure}");
    failure
}

#[track_caller]
fn assert_miscompile_caught(edit: &str, passes: &str) {
    let failure = caught(edit, passes);
    assert!(matches!(failure.symptom, Symptom::WrongResult(_)), "{failure}");
}

#[test]
fn programs_do_what_the_model_says() {
    let (options, _folder) = broken("", NO_PIPELINE);
    let report = run(&Options { generated: 1000, ..options }, |_| {});
    assert!(report.failures.is_empty(), "{}", report.failures[0]);
    assert_eq!((report.generated, report.runs), (1000, 1000));
}

#[test]
fn a_sound_optimizer_passes() {
    let (options, _folder) = broken("", "sroa,early-cse<memssa>,loop-mssa(licm),gvn,dse");
    let report = run(&Options { generated: 400, csmith: 3, ..options }, |_| {});
    assert!(report.failures.is_empty(), "{}", report.failures[0]);
    assert_eq!((report.generated, report.csmith, report.runs), (400, 3, 403));
}

#[test]
fn catches_assuming_that_parameters_never_alias() {
    assert_miscompile_caught("/^define/{s/ noalias//g; s/[(,] ?ptr/& noalias/g}", "gvn");
}

#[test]
fn catches_forgetting_that_calls_unwind() {
    assert_miscompile_caught("s/call void @raise_if.*/& nounwind willreturn/", "loop-mssa(licm),dse");
}

#[test]
fn catches_forgetting_that_an_exit_reads_memory() {
    assert_miscompile_caught("/^declare void @exit_if/s/$/ memory(inaccessiblemem: readwrite)/", "dse");
}

#[test]
fn catches_ignoring_an_overlap() {
    assert_miscompile_caught("/^  call/s/llvm.memmove/llvm.memcpy/", "dse,memcpyopt,gvn");
}

#[test]
fn catches_missing_a_capture() {
    assert_miscompile_caught("/^define/{s/ captures\\([^)]*\\)//g; s/ %p[0-9]/ captures(none)&/g}", "gvn,dse");
}

#[test]
fn reports_a_crash() {
    let failure = caught("/atomicrmw/q3", "verify");
    assert!(matches!(failure.symptom, Symptom::OptimizerFailed(_)), "{failure}");
}

#[test]
fn finds_the_rewrite_that_breaks_a_csmith_program() {
    let (options, _folder) = broken("s/ = load i32, [^!]*align 4/&, !range !{i32 7, i32 8}/", "sccp");
    let failure = first_failure(&Options { csmith: 2, ..options });
    assert!(failure.first_bad_rewrite.is_some(), "{failure}");
    assert_ne!(read(&failure.folder.join("last-good.ll")), read(&failure.folder.join("first-bad.ll")));
    assert!(read(&failure.folder.join("program.c")).contains("csmith.h"));
}
