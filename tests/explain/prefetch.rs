//! Prefetching, from a profiled run to a program whose indices end at a guard page.

use memopt_testkit::shell::Shell;

use crate::shell;

const LOOPS: &str = include_str!("samples/indirect.c");
const MAIN: &str = include_str!("samples/indirect-main.c");
const USE: &str = "MEMOPT_USE_PROFILE=$PWD/memopt.profile memopt cc";

/// Profiles the program, builds it as `app` with the profile, and checks that it prints what clang's build does.
fn build_and_compare(shell: &Shell, flags: &str) {
    shell.run("clang -O1 -c main.c && clang loops.c main.o -o plain && rm -f memopt.profile");
    shell.run(&format!("memopt cc --profile clang {flags} loops.c main.o -o counting && ./counting"));
    shell.run(&format!("{USE} clang {flags} loops.c main.o -o app"));
    assert_eq!(shell.run("./app guarded"), shell.run("./plain guarded"), "{flags}");
}

/// The functions of a module that prefetch, each with whether it does so more than once.
fn prefetches(module: &str) -> Vec<(&str, bool)> {
    let functions = module.split("\ndefine ").skip(1).map(|function| {
        let name = function.split('@').nth(1).and_then(|rest| rest.split('(').next()).expect("it has a name");
        (name, function.matches("call void @llvm.prefetch").count())
    });
    functions.filter(|&(_, count)| count > 0).map(|(name, count)| (name, count > 1)).collect()
}

#[test]
fn no_look_ahead_reaches_a_guard_page_or_follows_a_wild_index() {
    let shell = shell(&[("loops.c", LOOPS), ("main.c", MAIN)]);
    let flags = "-O2 -fno-unroll-loops";
    build_and_compare(&shell, flags);
    let module = shell.run(&format!("{USE} clang {flags} -S -emit-llvm loops.c -o -"));
    let expected = [
        ("gather", false),
        ("backwards", false),
        ("every_third", false),
        ("by_pointer", false),
        ("rows", true),
        ("sometimes_hidden", false),
        ("queue", false),
        ("skipping", false),
    ];
    assert_eq!(prefetches(&module), expected);
    assert_eq!(prefetches(&shell.run(&format!("memopt cc clang {flags} -S -emit-llvm loops.c -o -"))), []);
}

#[test]
fn prefetching_works_with_clangs_own_profile_and_with_lto() {
    let shell = shell(&[("loops.c", LOOPS), ("main.c", MAIN)]);
    shell.run("clang -O2 -fprofile-generate loops.c main.c -o generating && LLVM_PROFILE_FILE=raw ./generating");
    shell.run("llvm-profdata merge raw -o clang.profdata");
    for lto in ["", "-flto -fuse-ld=lld", "-flto=thin -fuse-ld=lld"] {
        build_and_compare(&shell, &format!("-O2 -g -fprofile-use=clang.profdata {lto}"));
        let code = shell.run("llvm-objdump --disassemble-symbols=gather app");
        assert!(code.contains("prefetch") || code.contains("prfm"), "{lto}: {code}");
    }
}

#[test]
fn only_accesses_that_miss_outside_a_stream_are_marked() {
    let source = "int large[1 << 20], small[1 << 10];
#define SUM(name, element) __attribute__((noinline)) int name(void) { \\
  unsigned sum = 0; for (unsigned i = 0; i < 50000; i++) sum = sum * 3 + element; return sum; }
SUM(scattered, large[i * 2654435761u >> 12])
SUM(resident, small[i * 2654435761u >> 22])
SUM(streaming, large[i * 16])
int main(void) { return streaming() + scattered() + resident(); }";
    let shell = shell(&[("a.c", source)]);
    shell.run("clang -O1 -S -emit-llvm a.c && memopt profile a.ll -o counting.ll && clang counting.ll && ./a.out");
    shell.run("memopt profile --merge memopt.profile memopt.profile -o merged");
    let module = shell.run("memopt -passes= -profile merged a.ll");
    let marked: Vec<&str> = module.split("\ndefine ").filter(|function| function.contains("!memopt.misses")).collect();
    assert!(matches!(marked[..], [only] if only.contains("@scattered(")), "{module}");
    assert!(module.contains(", i64 100000}"), "{module}");
}
