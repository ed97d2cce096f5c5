//! `memopt compare` and `cargo memopt compare`.
//!
//! No test depends on a quiet machine: a difference is a sleep, or is not asserted. The statistics have their own tests.

use memopt_testkit::shell::{Shell, assert_has};
use serde_json::Value;

/// The caller breaks the promise of `noalias`, so the result is 1 only if memopt has optimized this.
const PROBE: &str = "define i32 @probe(ptr noalias %p, ptr %q) {
  store i32 1, ptr %p
  store i32 0, ptr %q
  %stale = load i32, ptr %p
  ret i32 %stale
}
";
const MAIN: &str = "#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int probe(int *, int *);
int main(int count, char **words) {
  int x, has_memopt = probe(&x, &x);
  const char *mode = count > 1 ? words[1] : \"\";
  if (!strcmp(mode, \"print\")) printf(\"same\\nhas %d\\n\", has_memopt);
  if (!strcmp(mode, \"fail\") && has_memopt) return fputs(\"broken\\n\", stderr), 3;
  if (!strcmp(mode, \"slow\") && !has_memopt) {
    volatile char *block = malloc(32 << 20);
    for (int i = 0; i < 32 << 20; i += 1024) block[i] = 1;
    usleep(300000);
  }
}
";
/// LLVM's limit of 0 keeps it from making the same rewrite.
const MAKEFILE: &str = "app: main.o probe.o
\tmemopt cc clang $^ -o $@
check: app
\t./app $(MODE)
main.o: main.c
\tmemopt cc clang -O1 -c $<
probe.o: probe.ll
\tmemopt cc clang -O1 -w -mllvm -opt-bisect-limit=0 -c $< 2>/dev/null
";
/// It samples `_Z6beforev` in the first build, and `after` in the others.
const PERF: &str = r#"#!/bin/sh
case "$*" in
  record*) test ! -e refuse || { echo 'No permission' >&2; exit 1; } ;;
  script*plain.perf) yes ' 55e0 _Z6beforev (/app)' | head -n 100 ;;
  script*) yes ' 55e0 after.1 (/app)' | head -n 100 ;;
esac
"#;
const QUICKLY: &str = "--limit 0 --no-fast-heap";

fn shell() -> Shell {
    let shell = crate::shell(&[("probe.ll", PROBE), ("main.c", MAIN), ("Makefile", MAKEFILE), ("bin/perf", PERF)]);
    shell.run("chmod +x bin/perf");
    shell
}

fn compare(build: &str, run: &str, options: &str) -> String {
    format!("PATH=$PWD/bin:$PATH memopt compare --build '{build}' --run '{run}' {options}")
}

fn number(value: &Value, pointer: &str) -> f64 {
    value.pointer(pointer).and_then(Value::as_f64).unwrap_or_else(|| panic!("no {pointer} in {value}"))
}

#[track_caller]
fn assert_memopts_build_is_in_place(shell: &Shell) {
    assert_eq!(shell.run("make -q app; ./app print; find . -name '.memopt*'"), "same\nhas 1\n");
    assert!(shell.litter().is_empty());
}

#[test]
fn a_build_is_no_different_from_itself() {
    let ended = shell().succeed(&format!("MEMOPT_PASSES= {}", compare("make -B", "./app print", QUICKLY)));
    assert_has(&ended.stderr, &["Building without memopt (1 of 2)\n", "Building with memopt (2 of 2)\n", "Timing"]);
    assert_has(&ended.stdout, &["\nRun time ", "% to ", "\nPeak memory ", "\nCode size ", "\nBuild time (CPU) "]);
    assert_has(&ended.stdout, &["11 rounds, with 99% confidence", "The outputs agree.", "left the machine code as it"]);
    assert!(ended.stdout.ends_with("\n\nWith memopt, there is no measurable difference.\n"), "{}", ended.stdout);
}

#[test]
fn a_faster_build_is_found_also_through_make() {
    let shell = shell();
    let line = compare("make -B", "make check MODE=slow", "--limit 100 --no-fast-heap --format json");
    let report: Value = serde_json::from_str(&shell.succeed(&line).stdout).unwrap();
    let [variant] = &report["variants"].as_array().unwrap()[..] else { panic!("{report}") };
    assert!(report["version"] == 1 && variant["name"] == "memopt" && variant["verdict"] == "faster", "{report}");
    let [low, ratio, high] = ["low", "ratio", "high"].map(|name| number(variant, &format!("/run_time/{name}")));
    assert!(0.0 < low && low <= ratio && ratio <= high && high < 1.0, "{report}");
    assert_has(report["conclusion"].as_str().unwrap(), &["% less time."]);

    let mebibytes = |name| number(variant, &format!("/peak_memory/{name}")) / f64::from(1 << 20);
    assert!((32.0..40.0).contains(&mebibytes("plain")) && mebibytes("value") < 16.0, "{report}");
    assert!(number(variant, "/code_size/value") > 0.0 && number(variant, "/build_time/ratio") > 0.0, "{report}");
    assert_eq!([&variant["functions"][0]["name"], &variant["functions"][1]["name"]], ["before", "after"]);
    assert_memopts_build_is_in_place(&shell);
}

#[test]
fn the_fast_heap_gets_a_build_of_its_own_and_may_step_aside() {
    let shell = shell();
    shell.write("empty.c", "");
    let own = "static char pool[1 << 20], *next = pool;
        void *malloc(unsigned long size) { return (next += size + 15 & -16) - (size + 15 & -16); }
        void free(void *block) {}";
    shell.write("own.c", own);
    shell.run("make -s probe.o; touch refuse");
    let line = |source| {
        let build = format!("memopt cc clang -O1 -w main.c probe.o {source} -o app");
        format!("MEMOPT_HEAP=fast {}", compare(&build, "./app", "--limit 0"))
    };
    // The fast heap is for this processor only.
    if cfg!(target_arch = "x86_64") {
        let used = shell.succeed(&line("empty.c")).stdout;
        assert_has(&used, &["   with the fast heap\n", "No functions are listed", "No permission"]);
        assert!(!used.contains("stepped aside"), "{used}");
    }
    let report: Value = serde_json::from_str(&shell.succeed(&(line("own.c") + " --format json")).stdout).unwrap();
    assert_eq!([&report["variants"][1]["name"], &report["variants"][1]["same_code_as"]], ["fast-heap", "memopt"]);
    assert_has(&report["notes"].to_string(), &["app goes without the fast heap, because", "fast heap stepped aside"]);
}

#[test]
fn a_wrong_result_stops_the_comparison() {
    let shell = shell();
    let differs = shell.fail(&compare("make -B", "./app print", QUICKLY));
    assert_has(&differs, &["differs at line 2\n  without memopt: has 0\n  with memopt: has 1\n", "memopt bisect"]);
    assert_memopts_build_is_in_place(&shell);
    assert_has(&shell.fail(&compare("make -B", "./app fail", QUICKLY)), &["run with memopt failed", "3", "broken"]);

    let ignored = shell.succeed(&compare("make -B", "./app print", &format!("{QUICKLY} --ignore-output"))).stdout;
    let varying = shell.succeed(&compare("make -B", "./app print; echo $$", QUICKLY)).stdout;
    assert_has(&varying, &["line 3 changes from run to run"]);
    assert!(!ignored.contains("agree") && !varying.contains("agree"), "{ignored}{varying}");
}

#[test]
fn a_comparison_that_would_mislead_says_why() {
    let shell = shell();
    let unoptimized = "memopt cc clang main.o probe.o -o app";
    for (build, run, cause) in [
        ("make", "./app", "nothing was compiled again"),
        ("make", "./app", "compiled nothing through `memopt cc`"),
        ("clang main.o probe.o -o app", "./app", "compiled nothing through `memopt cc`"),
        (unoptimized, "./app", "memopt optimized nothing"),
        ("echo mine; false", "./app", "the build without memopt failed (exit status: 1)\n  mine"),
        ("make -B probe.o", "./app", "wrote no executable or shared library"),
        ("make -B probe.o app", "./nonesuch", "the run without memopt failed"),
        ("make -B probe.o app", "make -B check", "the run built or removed"),
    ] {
        assert_has(&shell.fail(&compare(build, run, QUICKLY)), &[cause]);
    }
    let partial = shell.succeed(&compare("touch probe.ll; make", "./app", QUICKLY)).stdout;
    assert_has(&partial, &["has code that memopt optimized earlier"]);
    let partial = shell.succeed(&format!("rm main.o; {}", compare("touch probe.ll; make", "./app", QUICKLY))).stdout;
    assert_has(&partial, &["main.c was not compiled again with memopt"]);
}

#[test]
fn shared_libraries_and_programs_in_other_folders_take_turns_too() {
    let shell = shell();
    let build =
        "make -B probe.o; memopt cc clang -shared probe.o -o ../out/libprobe.so; cp ../out/libprobe.so unused.so";
    shell.run("mkdir ../out; make -s; clang -shared probe.o -o ../out/libprobe.so; clang main.o -L../out -lprobe");
    let run = "LD_LIBRARY_PATH=../out ./a.out print";
    assert_has(&shell.fail(&compare(build, run, &format!("{QUICKLY} --programs ../out"))), &["differs at line 2"]);
    // Only a file system that records reads can show that the wrong library is taking turns.
    if shell.run("touch -a -d @0 main.c; cat main.c >/dev/null; stat -c %X main.c") != "0\n" {
        assert_has(&shell.fail(&compare(build, run, QUICKLY)), &["uses no program that the build wrote"]);
    }
}

#[test]
fn an_interrupt_puts_the_programs_back() {
    let shell = shell();
    let line = compare("make -B", "./app; kill -TERM $PPID; exec sleep 60", QUICKLY);
    assert_eq!(shell.attempt(&line).status, 128 + 15);
    assert_memopts_build_is_in_place(&shell);
}

#[test]
fn cargo_builds_each_variant_and_finds_the_executable() {
    let main = r#"fn main() { assert_eq!(std::env::args().skip(1).collect::<Vec<_>>(), ["it's", "--flag"]) }"#;
    let shell = shell();
    shell.write("Cargo.toml", "package = { name = 'app', edition = '2024' }\n[workspace]");
    shell.write("src/main.rs", main);
    shell.write("src/bin/other.rs", "fn main() { std::process::exit(1) }");
    let line = |rest: &str| format!("PATH=$PWD/bin:$PATH cargo memopt compare {QUICKLY} {rest}");
    assert_has(&shell.fail(&line("")), &["several executables: app, other"]);

    let marks = "llvm-readelf -p .comment \"$(command -v app)\" | grep -c memopt; true";
    let differs = shell.fail(&line(&format!("--bin app --run '{marks}'")));
    assert_has(&differs, &["without memopt: 0\n  with memopt: 1\n"]);

    shell.write("Cargo.toml", "package = { name = 'app', edition = '2024', default-run = 'app' }\n[workspace]");
    let report = shell.succeed(&line("--release -- \"it's\" --flag")).stdout;
    assert_has(&report, &["The outputs agree.", "\nWith memopt, "]);
    assert!(!report.contains("optimized earlier") && !shell.path("target/release").exists(), "{report}");
}
