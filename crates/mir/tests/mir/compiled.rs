//! Programs that go from clang through llc, the merger and llc again.

use std::fs;
use std::path::Path;

use memopt_mir::merge_tails;
use memopt_testkit::machine::{self, NO_MERGING, Target};
use memopt_testkit::programs::{read, run_silently};
use memopt_testkit::run;

pub const SHAPES: &str = include_str!("shapes.c");
const CALL_SITES: &str = "-emit-call-site-info";

/// Leaves `in.ll` in the folder, and returns its MIR.
pub fn mir_of(source: &str, target: Target, flags: &[&str], folder: &Path) -> String {
    let [c, module, mir] = ["in.c", "in.ll", "in.mir"].map(|name| folder.join(name));
    fs::write(&c, source).unwrap();
    run(target.clang().args(["-O2", "-S", "-emit-llvm"]).args(flags).arg(c).arg("-o").arg(&module));
    machine::stop(&module, &[NO_MERGING, CALL_SITES], &mir);
    read(&mir)
}

fn assert_shapes_run(target: Target, flags: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    let [module, original, mir] = ["in.ll", "original.o", "out.mir"].map(|name| folder.path().join(name));
    let merged = merge_tails(mir_of(SHAPES, target, flags, folder.path()).as_bytes()).unwrap();
    assert!(merged.statistics.tails_merged >= 10, "{flags:?}: {:?}", merged.statistics);
    fs::write(&mir, merged.text).unwrap();
    machine::compile(&module, &original);
    // When llc starts from MIR, its own assembler cannot find the targets of `asm goto`.
    let resumed = mir.with_extension("s");
    let resume = ["-start-after=block-placement", "-verify-machineinstrs", "-no-integrated-as", CALL_SITES];
    run_silently(machine::llc().args(resume).arg(&mir).arg("-o").arg(&resumed));
    let [expected, actual] = [original, resumed].map(|object| target.output_of(&target.link(&[&object])));
    assert_eq!(expected, actual, "{flags:?}");
}

#[test]
fn every_shape_runs_as_before() {
    for target in Target::ALL {
        let guarded = if target == Target::AArch64 { "-mbranch-protection=standard" } else { "-fcf-protection" };
        assert_shapes_run(target, &[]);
        assert_shapes_run(target, &["-Os", "-g", "-fomit-frame-pointer"]);
        assert_shapes_run(target, &["-Oz", "-fno-omit-frame-pointer", "-fstack-protector-all", guarded]);
    }
}

#[test]
fn variables_that_share_a_stack_slot_both_keep_it() {
    let source = "void use(void *); void f(void) { { int first[8]; use(first); } { int second[8]; use(second); } }";
    let folder = tempfile::tempdir().unwrap();
    let mir = folder.path().join("out.mir");
    fs::write(&mir, merge_tails(mir_of(source, Target::X86_64, &["-g"], folder.path()).as_bytes()).unwrap().text)
        .unwrap();
    let object = machine::resume(&mir, &[CALL_SITES]);
    for name in ["first", "second"] {
        let entry = run(memopt_testkit::llvm("llvm-dwarfdump").args(["--name", name]).arg(&object));
        assert!(entry.contains("(DW_OP_fbreg +0)"), "{entry}");
    }
}

#[test]
fn what_llc_cannot_read_back_is_refused() {
    let catches = "void g(); int f() { try { g(); } catch (int) { return 1; } return 0; }";
    let assembly = SHAPES.replace("switch (op) {", "__asm__ volatile(\"nop\"); switch (op) {");
    let folder = tempfile::tempdir().unwrap();
    let merge = |source, target, flags| merge_tails(mir_of(source, target, flags, folder.path()).as_bytes());
    for target in Target::ALL {
        assert!(merge(catches, target, &["-xc++"]).unwrap_err().message.contains("landing pads"));
    }
    assert!(merge(&assembly, Target::AArch64, &[]).unwrap_err().message.contains("inline assembly"));
    assert!(merge(&assembly, Target::AArch64, &["-fno-jump-tables"]).is_ok());
    assert!(merge(&assembly, Target::X86_64, &[]).is_ok());
}
