//! What `cargo xtask` says when it cannot do its job.

use std::process::Command;

fn complaint(prepare: impl FnOnce(&mut Command) -> &mut Command) -> String {
    let output = prepare(&mut Command::new(env!("CARGO_BIN_EXE_xtask"))).output().unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn without_apt_it_says_what_to_install() {
    let text = complaint(|xtask| xtask.arg("test").env("PATH", env!("CARGO_TARGET_TMPDIR")).env_remove("LLVM_BIN"));
    for expected in ["apt-get install llvm-22 llvm-22-tools clang-22", "Csmith's headers", "LLVM_BIN"] {
        assert!(text.contains(expected), "{text}");
    }
}

#[test]
fn a_missing_optimizer_is_named() {
    let text = complaint(|xtask| xtask.args(["difftest", "--optimizer", "./no-such-optimizer"]));
    assert_eq!(text, "error: cannot find the optimizer ./no-such-optimizer\n");
}

#[test]
fn an_unknown_program_lists_the_known_ones() {
    let text = complaint(|xtask| xtask.args(["bench", "gain", "luau"]));
    assert!(text.contains("luau") && text.contains("sqlite"), "{text}");
}
