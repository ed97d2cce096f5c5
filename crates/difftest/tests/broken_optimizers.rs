//! Shows that the differential test can fail. Each optimizer here is LLVM's, after an edit that breaks one rule.

use std::ops::Range;

use memopt_difftest::{DEFAULT_PIPELINE, Failure, NO_PIPELINE, Options, Symptom, run};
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
    let failure = first_failure(&Options { generated: 2000, trace: false, ..options });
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

/// LLVM 22's `sroa` is not one: from a copy of an `i24`'s last byte and its padding, it drops the byte.
#[test]
fn a_sound_optimizer_passes() {
    let (options, _folder) = broken("", "mem2reg,early-cse<memssa>,loop-mssa(licm),gvn,dse");
    // LLVM's `licm` does not keep all the rules that a trace is held to.
    let report = run(&Options { generated: 400, csmith: 3, trace: false, ..options }, |_| {});
    assert!(report.failures.is_empty(), "{}", report.failures[0]);
    assert_eq!((report.generated, report.csmith, report.runs), (400, 3, 403));
}

#[test]
fn a_sound_optimizer_passes_with_a_trace() {
    let (options, _folder) = broken("", "mem2reg,early-cse<memssa>,gvn,dse");
    let report = run(&Options { generated: 400, ..options }, |_| {});
    assert!(report.failures.is_empty(), "{}", report.failures[0]);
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

/// Returns what the trace shows, after checking that the same program's checksum shows nothing.
#[track_caller]
fn caught_only_by_the_trace(edit: &str, passes: &str) -> Symptom {
    let (mut options, _folder) = broken(edit, passes);
    options.generated = 2000;
    let failure = first_failure(&options);
    let first_seed = failure.program.trim_start_matches("generated-").parse().unwrap();
    let untraced = run(&Options { trace: false, first_seed, generated: 1, ..options }, |_| {});
    assert!(untraced.failures.is_empty(), "{}", untraced.failures[0]);
    failure.symptom
}

#[test]
fn catches_adding_a_store_that_changes_nothing() {
    let writes_back = r"s/^  (%\w+) = load i32, (ptr @p[0-9]+\.g[01]),.*/&\n  store i32 \1, \2/";
    let symptom = caught_only_by_the_trace(writes_back, "verify");
    assert!(matches!(symptom, Symptom::AddedRace(_)), "{symptom}");
}

#[test]
fn catches_moving_a_store_past_a_call_that_may_hold_a_fence() {
    let swaps = r"/^  store .*@p[0-9]+\.g/{N; s/(.*)\n(  call void @synchronize.*)/\2\n\1/}";
    let symptom = caught_only_by_the_trace(swaps, "verify");
    assert!(matches!(symptom, Symptom::AddedRace(_)), "{symptom}");
}

#[test]
fn catches_a_store_between_a_fence_and_the_publication_of_its_block() {
    // This needs no edit: LLVM takes a block for private until it escapes.
    let symptom = caught_only_by_the_trace("", "loop-mssa(licm)");
    assert!(matches!(&symptom, Symptom::AddedRace(what) if what.contains("publishes")), "{symptom}");
}

#[test]
fn catches_a_load_from_a_page_that_may_be_protected() {
    // Without `@publish`, the fault of the test above is not found first.
    let symptom = caught_only_by_the_trace("/^@mapping/s/0 x i8/64 x i8/; /call void @publish/d", "loop-mssa(licm)");
    assert!(matches!(&symptom, Symptom::AddedFault(what) if what.starts_with("reads")), "{symptom}");
}

/// A launcher that applies a `sed` script to the source, and so tells clang something false. Returns what it breaks.
fn broken_in_c(edit: &str, seeds: Range<u64>) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let script = format!(r#"sed -i.original -E '{edit}' program.c && "$@" && mv program.c.original program.c"#);
    let options = Options {
        launcher_arguments: vec!["-c".into(), script, "launcher".into()],
        pipelines: vec![DEFAULT_PIPELINE.into()],
        first_seed: seeds.start,
        c: seeds.end - seeds.start,
        max_failures: usize::MAX,
        ..Options::new("bash", folder.path())
    };
    let report = run(&options, |_| {});
    assert!(report.runs > options.c, "clang alone breaks most programs: {report:?}");
    for failure in &report.failures {
        assert!(matches!(failure.symptom, Symptom::WrongResult(_)), "{failure}");
        assert!(read(&failure.folder.join("program.c")).contains(failure.program.trim_end_matches("-lto")));
    }
    report.failures.into_iter().map(|failure| failure.program).collect()
}

#[test]
fn a_sound_launcher_passes() {
    assert_eq!(broken_in_c("", 0..16), [""; 0]);
}

#[test]
fn each_kind_of_c_program_catches_its_fault() {
    // Each edit matches programs of its own kind only, so one batch serves for all.
    let faults = [
        // Stores of different types never overlap.
        ("retyped", r"s/\*(header|cells|words), /*restrict \1, /g"),
        // A copy is no barrier for types.
        (
            "copied",
            r"s/memcpy\((words . .), values, sizeof values\)/for (int k = 0; k < sizeof values \/ sizeof *values; k++) ((typeof(\&*values))(\1))[k] = values[k]/",
        ),
        // Types decide even between accesses through one pointer.
        ("punned", r"s/MIX\((\*\(\w+ \*\)|\(\(\w+ \*\))p/MIX(\1((char *)p + (n >> 8))/"),
        // A callee cannot read what was stored at another type.
        ("sockets", r"s/^int \w+_family/__attribute__((const)) &/"),
        // An allocator's wrapper leaves errno alone.
        ("errno", r"s/^void (\*\w+_get\(size_t\),)/__attribute__((pure)) void \1/"),
        // All of an object can be read.
        ("pages", r"s/kernel\(long \*(restrict)? p,/kernel(long p[static 512],/"),
        // Only the program reaches a block from an allocator.
        ("arenas", r"s/MIX\(kept\.cell/MIX(table->cell/"),
        // A pointer from a constant integer reaches no other object.
        ("integers", r"s/\(char \*\)([0-9]+) \+ \(address - [0-9]+\)/(char *)\&sum + (address - (uintptr_t)\&sum)/"),
        // A block that is handed on does not outlive its function.
        ("blocks", r"s/(_keep\(|_settle\(|\*out = )p([,;)])/\1memcpy(__builtin_alloca(size), p, size)\2/"),
        // A short copy may be made as one whole vector.
        ("texts", r"s/memcpy\((near [^,]*, edge - size), size\)/memcpy(\1, size < 16 ? 16 : size)/"),
    ];
    let broken = broken_in_c(&faults.map(|(_, edit)| edit).join("\n"), 0..200);
    for (kind, _) in faults {
        for with_lto in [false, true] {
            let shows_it = |name: &String| name.starts_with(kind) && name.ends_with("-lto") == with_lto;
            assert!(broken.iter().any(shows_it), "{kind}, with LTO: {with_lto}: {broken:?}");
        }
    }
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
