//! A short run of `cargo xtask difftest`: the same random programs each time, through the pipeline and every pass.

use memopt_difftest::{DEFAULT_PIPELINE, Options};

fn options() -> Options {
    Options::new(env!("CARGO_BIN_EXE_memopt"), concat!(env!("CARGO_TARGET_TMPDIR"), "/difftest"))
}

fn assert_no_difference(generated: u64, csmith: u64) {
    let options = Options { arguments: vec!["-verify-each".into()], generated, csmith, ..options() };
    let report = memopt_difftest::run(&options, |_| {});
    assert!(report.failures.is_empty(), "{}", report.failures[0]);
    assert_eq!(report.runs, (generated + csmith) * options.pipelines.len() as u64);
}

#[test]
fn generated_programs_behave_the_same() {
    assert_no_difference(400, 0);
}

#[test]
fn c_programs_that_work_with_clang_work_through_memopt() {
    let options = Options { pipelines: vec![DEFAULT_PIPELINE.into()], c: 160, ..options() };
    let report = memopt_difftest::run(&options, |_| {});
    assert!(report.failures.is_empty(), "{}", report.failures[0]);
    // Each program is built twice, and clang alone breaks few.
    assert!(report.runs > options.c * 3 / 2, "{report:?}");
}

#[test]
fn csmith_programs_behave_the_same() {
    assert_no_difference(0, 6);
}
