//! Lua through llc, `memopt mir` and llc again. `cargo xtask bench-mir` does SQLite and `-Os` too.

use std::path::{Path, PathBuf};

use memopt_testkit::machine::{self, NO_MERGING, Target};
use memopt_testkit::programs::{Program, Stage, read, run_silently};
use memopt_testkit::{llvm, run};

use crate::{memopt_mir, unwind};

/// Returns the object, which lies beside `mir`.
fn compile_with_memopt(module: &Path, mir: &Path, flags: &[&str]) -> PathBuf {
    let merged = mir.with_extension("merged.mir");
    machine::stop(module, flags, mir);
    run_silently(&mut memopt_mir(mir, &merged));
    machine::resume(&merged, flags)
}

fn assert_runs(program: &Program, target: Target, objects: &[PathBuf]) {
    let driver = program.file("driver.o");
    let binary = target.link(&objects.iter().chain([&driver]).map(PathBuf::as_path).collect::<Vec<_>>());
    assert_eq!(target.output_of(&binary), read(&program.file("expected.txt")));
    unwind::assert_branches_keep_their_frame(&binary);
}

fn assert_shrinks_and_runs(target: Target, percent: f64) {
    let (program, folder) = (Program::prepare("lua").variant(&target.triple(), "O2"), tempfile::tempdir().unwrap());
    let (module, baseline) = (program.module(Stage::O2), folder.path().join("llvm.o"));
    let object = compile_with_memopt(&module, &folder.path().join("lua.mir"), &[]);
    machine::compile(&module, &baseline);
    let [theirs, ours] = [&baseline, &object].map(|object| f64::from(machine::text_size(object)));
    assert!(ours <= theirs * (1.0 - percent / 100.0), "{ours} bytes against LLVM's {theirs}");
    assert_runs(&program, target, &[object]);
}

#[test]
fn shrinks_and_runs_on_x86_64() {
    assert_shrinks_and_runs(Target::X86_64, 0.6);
}

#[test]
fn shrinks_and_runs_on_aarch64() {
    assert_shrinks_and_runs(Target::AArch64, 1.0);
}

/// File by file, because llc takes many minutes to read the MIR of the whole program with its debug information.
#[test]
fn runs_with_debug_information_and_no_merging_by_llvm() {
    let target = Target::X86_64;
    let (program, folder) =
        (Program::prepare("lua-debug").variant(&target.triple(), "O2"), tempfile::tempdir().unwrap());
    let parts = (0..).map(|index| (index, program.file(&format!("part{index}.bc")))).take_while(|(_, it)| it.exists());
    let compile = |(index, part): (u32, PathBuf)| {
        let module = folder.path().join(format!("{index}.bc"));
        run(llvm("opt").arg("-O2").arg(part).arg("-o").arg(&module));
        let object = compile_with_memopt(&module, &module.with_extension("mir"), &[NO_MERGING, "-emit-call-site-info"]);
        run(llvm("llvm-dwarfdump").arg("--verify").arg(&object));
        object
    };
    assert_runs(&program, target, &parts.map(compile).collect::<Vec<_>>());
}
