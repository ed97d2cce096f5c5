//! Profiles, from instrumenting to ranking.

use std::fs;

use memopt_testkit::shell::{Shell, assert_has};
use serde_json::{Value, json};

use crate::{FILL, each, explain, fixes_of, parse_findings, shell};

const TWICE: &str = "int twice(int *p, int *q) { int first = *p; *q = first + 1; return first + *p; }\n";
/// With an argument, `twice` gets one address twice.
const MAIN: &str = "#include <stdio.h>
struct image { int width; };
void fill(struct image *, int *);
int twice(int *, int *);
int main(int count, char **words) {
  int out[10], a = 1, b = 0, sum = 0;
  fill(&(struct image){10}, out);
  for (int i = 0; i < 1000; i++) sum += twice(&a, count > 1 && i == 7 ? &a : &b);
  printf(\"%d\\n\", sum + out[9]);
}
";

fn built() -> Shell {
    let shell = shell(&[("a.c", &format!("{FILL}{TWICE}")), ("main.c", MAIN)]);
    shell.run("memopt cc --profile clang -O2 a.c main.c -o app");
    shell
}

fn runs(shell: &Shell, arguments: &str) -> Vec<u64> {
    explain(shell, arguments).iter().map(|finding| finding["measured"]["runs"].as_u64().unwrap()).collect()
}

#[test]
fn a_profile_ranks_by_measured_waste() {
    let shell = built();
    assert_eq!(shell.run("./app"), shell.run("clang -O2 a.c main.c -o plain && ./plain"));
    assert_eq!(each(&explain(&shell, "a.c"), "function"), ["fill", "twice"]);
    let findings = explain(&shell, "a.c --profile memopt.profile");
    assert_eq!(each(&findings, "function"), ["twice", "fill"]);
    let measured = json!({ "runs": 1000, "repeats": 1000, "changed": 0, "overlapped": 0, "wasted": 1000 });
    assert_eq!((&findings[0]["measured"], &findings[0]["weight"]), (&measured, &json!(1000.0)));
    assert!(!fixes_of(&findings[0]).is_empty());
    assert_has(
        &shell.run("memopt explain a.c --profile memopt.profile"),
        &["ran 1,000 times; the value never changed"],
    );
}

#[test]
fn a_fix_that_the_run_contradicts_is_withheld() {
    let shell = built();
    shell.run("./app shared");
    let findings = explain(&shell, "a.c --profile memopt.profile");
    assert_eq!([&findings[0]["measured"]["changed"], &findings[0]["measured"]["overlapped"]], [1, 1]);
    assert!(fixes_of(&findings[0]).is_empty() && !fixes_of(&findings[1]).is_empty());
    assert_has(&shell.run("memopt explain a.c --profile memopt.profile"), &["the value changed once", "are withheld"]);
}

#[test]
fn a_blocker_that_reads_or_writes_the_same_value_also_contradicts() {
    let source = "__attribute__((noinline)) void add(long *total, long *items, long n) {
  for (long i = 0; i < n; i++) *total += items[i];
}
__attribute__((noinline)) int same(int *p, int *q, int v) { int first = *p; *q = v; return first + *p; }
long items[3] = {1, 2, 3}, total; int x, y;
int main(int count, char **words) { add(count > 1 ? items + 2 : &total, items, 2 + count / 2); return same(&x, count > 1 ? &x : &y, count / 9); }";
    let shell = shell(&[("a.c", source)]);
    shell.run("memopt cc --profile clang -O2 a.c -o app && MEMOPT_PROFILE_FILE=apart ./app && ./app shared");
    for (profile, is_refuted) in [("apart", false), ("memopt.profile", true)] {
        let findings = explain(&shell, &format!("a.c --profile {profile}"));
        assert_eq!(findings.iter().map(|found| found["fixes_withheld"] != 0).collect::<Vec<_>>(), [is_refuted; 2]);
        assert_eq!(findings.iter().all(|found| fixes_of(found).is_empty()), is_refuted);
    }
}

#[test]
fn runs_merge_in_every_way() {
    let shell = built();
    shell.run("MEMOPT_PROFILE_FILE=one ./app; for i in 1 2 3; do MEMOPT_PROFILE_FILE=three ./app & done; wait");
    shell.run("cat one three > joined; memopt profile --merge one three -o merged");
    assert_eq!(runs(&shell, "a.c --profile three"), [3000, 30]);
    for profiles in ["one --profile three", "joined", "merged"] {
        assert_eq!(runs(&shell, &format!("a.c --profile {profiles}")), [4000, 40], "{profiles}");
    }
    let size = |name| fs::metadata(shell.path(name)).unwrap().len();
    assert!(size("merged") <= size("one"));
}

#[test]
fn a_profile_in_format_1_opens_whole_and_merges_with_a_new_one() {
    let shell = shell(&[("a.ll", include_str!("samples/format-1.ll"))]);
    shell.write("old", include_bytes!("samples/format-1.profile"));
    let ended = shell.succeed("memopt explain a.ll --profile old --format json");
    assert!(!ended.stderr.contains("warning"), "{}", ended.stderr);
    let measured = json!({ "runs": 100, "repeats": 100, "changed": 6, "overlapped": 6, "wasted": 94 });
    assert_eq!(each(&parse_findings(&ended.stdout), "measured"), [&measured]);
    assert_has(&shell.run("memopt -passes= -profile old a.ll"), &["\"branch_weights\", i32 3, i32 99}"]);

    shell.run("memopt profile a.ll -o counting.ll && clang -w counting.ll && cp old both");
    shell.run("MEMOPT_PROFILE_FILE=both ./a.out && memopt profile --merge both -o merged");
    for profile in ["both", "merged"] {
        let ended = shell.succeed(&format!("memopt explain a.ll --profile {profile} --format json"));
        assert_eq!(parse_findings(&ended.stdout)[0]["measured"]["runs"], 150, "{profile}");
    }
}

#[test]
fn a_report_has_all_that_the_first_release_wrote_of_the_same_profile() {
    let shell = shell(&[("a.ll", include_str!("samples/format-1.ll"))]);
    shell.write("old", include_bytes!("samples/format-1.profile"));
    let ended = shell.succeed("memopt explain a.ll --profile old --format json");
    assert_has(&ended.stderr, &["the profile is in format 1", "profile the program again"]);
    let (old, new) = (parse_findings(include_str!("samples/format-1.json")), parse_findings(&ended.stdout));
    assert_eq!(old.len(), new.len());
    for (member, value) in old[0].as_object().unwrap() {
        assert_eq!(new[0].get(member), Some(value), "{member}");
    }
    assert_eq!(new[0]["share"], Value::Null);
}

#[test]
fn threads_lose_no_count() {
    let main = "#include <pthread.h>
int twice(int *, int *);
static void *work(void *unused) { int a = 0, b; for (int i = 0; i < 200000; i++) twice(&a, &b); return 0; }
int main(void) {
  pthread_t threads[4];
  for (int i = 0; i < 4; i++) pthread_create(threads + i, 0, work, 0);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
}";
    let shell = shell(&[("a.c", TWICE), ("main.c", main)]);
    shell.run("memopt cc --profile clang -O2 -pthread a.c main.c -o app && ./app");
    let measured = &explain(&shell, "a.c --profile memopt.profile")[0]["measured"];
    assert_eq!([&measured["runs"], &measured["repeats"], &measured["changed"]], [800_000, 800_000, 0]);
}

#[test]
fn a_module_is_instrumented_directly_with_its_destructors_and_exceptions() {
    let source = format!(
        "[[gnu::noinline]] {TWICE}int a, b;
[[gnu::noinline]] void check(int v) {{ if (v >= 0) throw v; }}
[[gnu::destructor]] void last() {{ a = twice(&a, &b); }}
int main() {{ try {{ check(twice(&a, &b)); }} catch (int) {{ a = twice(&a, &b); return 0; }} return 1; }}"
    );
    let shell = shell(&[("a.cpp", &source)]);
    shell.run("clang++ -O2 -g -c -emit-llvm a.cpp && memopt profile a.bc -o p.bc && clang++ -O2 p.bc -o app && ./app");
    assert_eq!(runs(&shell, "a.bc --function twice --profile memopt.profile"), [3]);
    assert_has(&shell.fail("memopt profile p.bc -o again.ll"), &["instrumented already"]);
}

#[test]
fn a_windows_exception_handler_gets_counters_but_no_calls() {
    let source = "void risky(); int f(int *p, int *q) { try { risky(); } catch (...) { int a = *p; *q = 1; return a + *p; } return 0; }";
    let shell = shell(&[("a.cpp", source)]);
    for (target, has_calls) in [("x86_64-linux-gnu", true), ("x86_64-windows-msvc", false)] {
        let text =
            shell.run(&format!("clang++ --target={target} -O2 -S -emit-llvm a.cpp && memopt profile a.ll | opt -S"));
        assert_has(&text, &["atomicrmw add ptr getelementptr"]);
        assert_eq!(text.contains("call void @memopt.touch"), has_calls, "{text}");
    }
}

#[test]
fn no_attribute_lets_llvm_drop_a_count() {
    let source = "__attribute__((const)) int square(int);\nint f(int x) { return square(x); }";
    let shell = shell(&[("a.c", source)]);
    assert_has(&shell.run("clang -O2 -S -emit-llvm a.c && cat a.ll"), &["memory(none)"]);
    assert!(!shell.run("memopt profile a.ll | opt -S").contains("memory("));
}

#[test]
fn a_profile_of_other_code_is_detected() {
    let shell = built();
    shell.run("./app");
    shell.write("a.c", format!("// A comment moves every line.\n{FILL}{}", TWICE.replace("+ 1", "+ 2")));
    let ended = shell.succeed("memopt explain a.c --profile memopt.profile --format json");
    assert_has(&ended.stderr, &["other code for 1 function, such as `twice`"]);
    let findings = parse_findings(&ended.stdout);
    assert_eq!((&findings[0]["measured"]["runs"], &findings[1]["measured"]), (&json!(10), &Value::Null));
    shell.write("b.c", TWICE.replace("twice", "other"));
    assert_has(&shell.fail("memopt explain b.c --profile memopt.profile"), &["the profile is of other code"]);
}

#[test]
fn a_bad_profile_is_refused() {
    let shell = built();
    shell.run("./app && memopt profile --merge memopt.profile -o one-record");
    let good = fs::read(shell.path("one-record")).unwrap();
    let with = |at: usize, byte: u8| [&good[..at], &[byte], &good[at + 1..]].concat();
    let cases = [
        (Vec::new(), "not a memopt profile"),
        (FILL.into(), "not a memopt profile"),
        (with(8, 99), "version 99"),
        (good[..good.len() - 1].to_vec(), "cut short"),
        (good[..20].to_vec(), "cut short"),
        (with(31, 0xff), "damaged"),
        (with(32, b'?'), "damaged"),
    ];
    for (bytes, cause) in cases {
        shell.write("bad", bytes);
        assert_has(&shell.fail("memopt explain a.c --profile bad"), &["cannot use bad", cause]);
    }
    assert_has(&shell.succeed("MEMOPT_PROFILE_FILE=no/folder ./app").stderr, &["no/folder: No such file"]);
}

#[test]
fn a_torn_record_is_skipped_with_a_warning() {
    let shell =
        shell(&[("a.c", TWICE), ("main.c", "int twice(int *, int *), a, b; int main(void) { twice(&a, &b); }")]);
    shell.run("clang -c main.c && memopt cc --profile clang -O2 a.c main.o -o app && ./app");
    let whole = fs::metadata(shell.path("memopt.profile")).unwrap().len();
    shell.run("./app && truncate -s -5 memopt.profile && ./app && ./app");
    let ended = shell.succeed("memopt explain a.c --profile memopt.profile --format json");
    assert_has(&ended.stderr, &[&format!("memopt.profile: skipped {} bytes at offset {whole}", whole - 5)]);
    assert_eq!(parse_findings(&ended.stdout)[0]["measured"]["runs"], 3);
}

#[test]
fn neither_chdir_nor_fork_changes_what_is_counted() {
    let main = "#include <sys/wait.h>
#include <unistd.h>
int twice(int *, int *), a, b;
static void run(int count) { while (count--) twice(&a, &b); }
__attribute__((constructor(101))) static void leave(void) { chdir(\"elsewhere\"); }
int main(void) {
  run(100);
  if (fork()) { wait(0); run(20); } else run(3);
}";
    let shell = shell(&[("a.c", TWICE), ("main.c", main), ("elsewhere/file", "")]);
    shell.run("memopt cc --profile clang -O2 -w a.c main.c -o app && ./app");
    shell.run("MEMOPT_PROFILE_FILE=relative ./app && MEMOPT_PROFILE_FILE=$PWD/absolute ./app");
    for profile in ["memopt.profile", "relative", "absolute"] {
        assert_eq!(runs(&shell, &format!("a.c --profile {profile}")), [123], "{profile}");
    }
    assert_eq!(shell.run("ls elsewhere"), "file\n");
    let for_windows = shell.run("memopt cc --profile clang --target=x86_64-pc-windows-msvc -O2 -S a.c -o -");
    assert!(for_windows.contains("getcwd") && !for_windows.contains("pthread_atfork"), "{for_windows}");
}

#[test]
fn cargo_profiles_what_it_explains() {
    let source = "pub struct Counter { total: Box<u64>, items: Vec<u64> }
#[inline(never)]
fn add(c: &mut Counter) {
    for item in &c.items { *c.total += item }
}
fn main() {
    let mut counter = std::hint::black_box(Counter { total: Box::new(0), items: (0..5).collect() });
    std::thread::scope(|scope| drop(scope.spawn(|| add(&mut counter))));
    println!(\"{}\", counter.total);
}";
    let shell =
        shell(&[("Cargo.toml", "package = { name = 'app', edition = '2024' }\n[workspace]"), ("src/main.rs", source)]);
    assert_eq!(shell.succeed("cargo memopt profile run").stdout, "10\n");
    let report = shell.succeed("cargo memopt explain --profile memopt.profile --top 1");
    assert_has(&report.stdout, &["in `app::add`", "src/main.rs:4:", "ran 5 times"]);
    assert!(!report.stderr.contains("other code"), "{}", report.stderr);
}

/// The load of `scale` can be moved to just after the call, which pays only if the call is the rarer of the two.
const GUARDED: &str = "int scale;
void log_item(int);
int total(const int *items, int count) {
  int sum = 0;
  for (int i = 0; i < count; i++) {
    if (__builtin_expect(items[i] & 1, 1)) log_item(i);
    if (items[i] & 2) sum /= scale;
    else sum += 7;
  }
  return sum;
}
";
const ITEMS: &str = "int total(const int *, int);
extern int scale;
void log_item(int i) { scale++; }
int main(int count, char **words) {
  int items[100];
  for (int i = 0; i < 100; i++) items[i] = (i % 50 == 0) == (count > 1) ? 1 : 2;
  scale = 1;
  return total(items, 100) > 1000;
}
";

#[test]
fn a_profile_becomes_branch_weights() {
    let shell = shell(&[("a.c", GUARDED), ("main.c", ITEMS)]);
    shell.run("memopt cc --profile clang -O2 a.c main.c -o app && ./app rare && clang -O2 -S -emit-llvm a.c");
    let weighted = shell.run("memopt -passes= -profile memopt.profile a.ll | opt -S");
    // Each weight is one more than its count. The first replaces what `__builtin_expect` gave.
    assert_has(&weighted, &["\"branch_weights\", i32 3, i32 99}", "\"branch_weights\", i32 99, i32 3}"]);
    assert_has(&weighted, &["\"branch_weights\", i32 2, i32 100}"]);
    assert!(!weighted.contains("\"expected\""), "{weighted}");

    shell.write("other.ll", "define void @other() {\n  ret void\n}");
    assert_has(&shell.fail("memopt --profile memopt.profile other.ll"), &["the profile is of other code"]);
    shell.write("a.c", GUARDED.replace("+= 7", "+= 8"));
    let stale = shell.succeed("MEMOPT_USE_PROFILE=$PWD/memopt.profile memopt cc clang -O2 -c a.c");
    assert_has(&stale.stderr, &["other code for 1 of its functions"]);
}

#[test]
fn a_profile_decides_where_a_load_goes() {
    let shell = shell(&[("a.c", GUARDED), ("main.c", ITEMS)]);
    shell.run("memopt cc --profile clang -O2 a.c main.c -o app && clang -O2 -S -emit-llvm a.c");
    shell.run("MEMOPT_PROFILE_FILE=rare ./app rare && MEMOPT_PROFILE_FILE=often ./app");
    let loads =
        |profile| shell.run(&format!("memopt --profile {profile} a.ll")).matches("load i32, ptr @scale").count();
    assert_eq!((loads("often"), loads("rare")), (1, 2));

    let built = |profile| {
        shell.run(&format!("cp {profile} used; export MEMOPT_USE_PROFILE=$PWD/used; memopt cc clang -O2 -S a.c"));
        let fingerprint = shell.run("MEMOPT_USE_PROFILE=$PWD/used memopt cc --fingerprint clang");
        (shell.read("a.s").matches("scale").count(), fingerprint)
    };
    let (often, rare) = (built("often"), built("rare"));
    assert!(often.0 < rare.0 && often.1 != rare.1, "{often:?} and {rare:?}");
}

#[test]
fn a_blocker_that_never_ran_is_marked() {
    let source = "int scale, verbose;
__attribute__((weak)) void trace(void) { __builtin_printf(\"%d\", scale++); }
__attribute__((noinline)) int step(int *p) { int first = *p; if (verbose) trace(); else scale = first; return first + *p; }
int main(void) { int zero = 0; return step(&zero); }
__attribute__((noinline)) int tail(int *p) { __attribute__((musttail)) return step(p); }";
    let shell = shell(&[("a.c", source)]);
    shell.run("memopt cc --profile clang -O2 a.c -o app && ./app");
    let findings = explain(&shell, "a.c --profile memopt.profile --function step");
    assert_eq!(findings[0]["blocker"]["label"], "this call to `trace` may change it (it never ran)");
}
