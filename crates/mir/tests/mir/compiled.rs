//! Programs that go from clang through llc, the merger and llc again.

use std::fs;
use std::path::Path;

use memopt_mir::merge_tails;
use memopt_testkit::machine::{self, NO_MERGING, Target};
use memopt_testkit::programs::read;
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
    let resumed = machine::resume(&mir, &[CALL_SITES]);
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

/// Each of these makes the second llc fail, and its near miss does not.
#[test]
fn what_llc_would_fail_on_is_refused_by_name() {
    const CALL: &str = "int (*hook)(int); int f(int x) { return hook(x) * 2; }";
    const SWITCH: &str = "int a(void), b(void), c(void), d(void), e(void), g(void);
        #define CASES(n) case n: return a(); case n + 1: return b(); case n + 2: return c(); case n + 3: return d();
        int f(int x) { switch (x) { CASES(0) case 4: return e(); CASES(5) case 9: return g(); CASES(10) CASES(14) } return 0; }";
    const FRAME: &str = "void use(void *); void f(int n) { char bytes[SIZE]; use(bytes); }";
    const REALIGNED: &str = "void use(void *, void *); void f(int n) { _Alignas(64) char a[9], b[n]; use(a, b); }";
    const MEMTAG: &str = "-march=armv8.5a+memtag -fsanitize=memtag-stack";
    let folder = tempfile::tempdir().unwrap();
    let mir = folder.path().join("out.mir");
    for (target, source, flags, name) in [
        (Target::X86_64, CALL, "-mretpoline", Some("retpoline")),
        (Target::X86_64, CALL, "-mlvi-cfi", Some("LVI")),
        (Target::X86_64, CALL, "-mlvi-hardening", Some("LVI")),
        (Target::X86_64, CALL, "-mseses", Some("LVI")),
        (Target::X86_64, CALL, "-mretpoline-external-thunk", None),
        (Target::AArch64, SWITCH, "-mcpu=exynos-m3", Some("Exynos")),
        (Target::AArch64, SWITCH, "-mtune=exynos-m5", Some("Exynos")),
        (Target::AArch64, SWITCH, "-Xclang -target-feature -Xclang +force-32bit-jump-tables", Some("force-32bit")),
        (Target::AArch64, SWITCH, "-faarch64-jump-table-hardening", Some("hardened")),
        (Target::AArch64, SWITCH, "-mcpu=exynos-m3 -Oz", None),
        (Target::AArch64, SWITCH, "-mcpu=exynos-m3 -mtune=cortex-a55", None),
        (Target::AArch64, FRAME, &format!("{MEMTAG} -DSIZE=8192"), Some("memtag")),
        (Target::AArch64, FRAME, &format!("{MEMTAG} -DSIZE=8176"), None),
        (Target::AArch64, FRAME, "-mcpu=neoverse-v1 -DSIZE=n", Some("SVE")),
        (Target::AArch64, FRAME, "-DSIZE=n", None),
        (Target::AArch64, REALIGNED, "-mcpu=neoverse-v1", None),
    ] {
        let input = mir_of(source, target, &flags.split(' ').collect::<Vec<_>>(), folder.path());
        let merged = merge_tails(input.as_bytes());
        match (&merged, name) {
            (Err(error), Some(name)) => assert!(error.message.contains(name), "{flags}: {error}"),
            (Ok(_), None) => {}
            _ => panic!("{flags}: {:?}", merged.map(|merged| merged.statistics)),
        }
        fs::write(&mir, merged.map_or(input.into_bytes(), |merged| merged.text)).unwrap();
        let mut llc = machine::llc();
        llc.args(["-start-after=block-placement", "-filetype=obj", "-o=/dev/null", CALL_SITES]).arg(&mir);
        let status = llc.env("LLVM_DISABLE_SYMBOLIZATION", "1").output().unwrap().status;
        assert_eq!(status.success(), name.is_none(), "{flags}");
    }
}

#[test]
fn the_targets_of_asm_goto_can_be_assembled_whatever_their_names() {
    let source = r#"int f(int x) __asm__("odd (name"); int g(int);
        int f(int x) { __asm__ goto("jmp %l0; jmp %l1" :::: a, b); g(1); a: g(2); b: return g(3) + 1; }"#;
    let folder = tempfile::tempdir().unwrap();
    let mir = folder.path().join("out.mir");
    for names in ["-fdiscard-value-names", "-fno-discard-value-names"] {
        let once = merge_tails(mir_of(source, Target::X86_64, &[names], folder.path()).as_bytes()).unwrap().text;
        assert_eq!(merge_tails(&once).unwrap().text, once);
        fs::write(&mir, once).unwrap();
        machine::resume(&mir, &[CALL_SITES]);
    }
}
