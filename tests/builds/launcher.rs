//! `memopt cc clang` behaves as clang does.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;

use memopt_testkit::machine::Target;
use memopt_testkit::run;
use memopt_testkit::shell::{Shell, assert_has};

const MAIN: &str = "#include <stdio.h>
#include \"the header.h\"
int main(void) { int a[] = {1, 2, 3}, total = 0; add(&total, a, 3); printf(\"%d\\n\", total); }
";
const ADD: &str = "#include \"the header.h\"
void add(int *total, const int *a, int n) { for (int i = 0; i < n; i++) *total += a[i]; }
";

fn shell() -> Shell {
    crate::shell(&[
        ("main.c", MAIN),
        ("sub dir/add.c", ADD),
        ("the header.h", "void add(int *total, const int *a, int n);\n"),
        ("flags", "-O2 -I. 'sub dir/add.c'"),
        ("empty.s", ".section .note.GNU-stack,\"\",%progbits\n"),
        ("other.S", "#include \"empty.s\"\n"),
        ("warns.c", "int f(void) { int unused; return 0; }\n"),
        ("wrong.c", "int f(void) { return nonesuch; }\n"),
        ("frame.c", "void g(char *); void f(void) { char large[999]; g(large); }\n"),
        ("expects.c", "#warning this // expected-warning {{this}}\n"),
        ("asm.c", "void f(void) { __asm__(\"nonesuch\"); }\n"),
    ])
}

#[test]
fn programs_run_whatever_the_flags() {
    assert_programs_run(&shell());
}

#[test]
fn programs_run_without_the_shim() {
    assert_programs_run(&shell().without_shim());
}

fn assert_programs_run(shell: &Shell) {
    for flags in [
        "",
        "-g -fPIC",
        "-Os -g -gsplit-dwarf",
        "empty.s other.S",
        "-flto -fuse-ld=lld",
        "-flto=thin -fuse-ld=lld",
        "--coverage",
        "-pipe -save-temps=obj",
    ] {
        assert_eq!(shell.run(&format!("memopt cc clang @flags main.c {flags} -o 'a b'; './a b'")), "6\n", "{flags}");
    }
    for place in ["after", "before-vectorization", "before"] {
        for flags in ["-g", "-flto=thin -fuse-ld=lld"] {
            assert_eq!(
                shell.run(&format!("MEMOPT_PLACE={place} memopt cc clang @flags main.c {flags}; ./a.out")),
                "6\n"
            );
        }
    }
    assert_eq!(shell.run("memopt cc clang -O2 -x c - -I. 'sub dir/add.c' < main.c; ./a.out"), "6\n");
    assert_eq!(shell.run("memopt cc clang -S @flags main.c; clang add.s main.s; ./a.out"), "6\n");
    assert!(shell.litter().is_empty());
}

#[test]
fn another_target_runs() {
    let shell = shell();
    let target = Target::ALL.into_iter().find(|target| !target.is_host()).unwrap();
    shell.run(&format!("memopt cc clang --target={} @flags main.c", target.triple()));
    assert_eq!(target.output_of(&shell.path("a.out")), "6\n");
}

#[test]
fn the_optimizer_sees_optimized_compilations_only() {
    let shell = shell();
    let line = |flags| format!("MEMOPT_PASSES=nonesuch memopt cc clang {flags} main.c");
    assert_has(&shell.fail(&line("-O1 -c")), &["cannot optimize main.c", "bad MEMOPT_PASSES", "unknown pass"]);
    for flags in ["-c", "-O2 -O0 -c", "-O2 -E", "-O2 -M", "-O2 -fsyntax-only"] {
        shell.run(&line(flags));
    }
}

#[test]
fn functions_are_split_only_when_the_pass_is_named() {
    let shell = shell();
    shell.write("get.c", "int fill(int *);\nint get(int *p) { return *p ? *p : fill(p) + p[1]; }\n");
    let line = "memopt cc clang -O2 -S get.c -o -";
    assert!(!shell.run(line).contains("get.slow"));
    assert_has(&shell.run(&format!("MEMOPT_PASSES=default,shrink-wrap {line}")), &["get.slow.0:"]);
}

#[test]
fn messages_statuses_and_files_are_clangs_own() {
    assert_ends_as_clang_does(&shell());
}

#[test]
fn they_are_clangs_own_without_the_shim() {
    assert_ends_as_clang_does(&shell().without_shim());
}

fn assert_ends_as_clang_does(shell: &Shell) {
    for flags in [
        "-O2 -Wall -c warns.c",
        "-O2 -Wall -Werror -c warns.c",
        "-O2 -c wrong.c main.c",
        "-O2 wrong.c main.c",
        "-O2 -Wframe-larger-than=100 -c frame.c",
        "-O2 -Wframe-larger-than=100 -Werror -c frame.c",
        "-O2 -c asm.c",
        "-O2 -c main.c -lm",
        "-O2 -c missing.c",
        "-O2 -c main.c -o missing/main.o",
        "-O2 -c @<(echo main.c)",
        "-O0 -c @<(echo main.c)",
        "-O2 -MJ entry.d -c main.c",
        "-O2 -fdiagnostics-format=sarif -c main.c",
        "-O2 -fdiagnostics-format=sarif -Wall -c warns.c",
        "-O2 -fdiagnostics-format=sarif -Wframe-larger-than=100 -c frame.c",
        "-O2 -Wframe-larger-than=100 -xc -c - -o frame.o < frame.c",
        "-O2 -Xclang -verify -c expects.c",
        "-O2 --nonesuch -c main.c",
        "-O2 -MD -MP -c main.c",
        "-O2 -MMD -MT 'a b' -MF other.d -c main.c",
        "-O2 -MMD -MT -S -c main.c",
        "-O2 --target=riscv64-linux-gnu -c warns.c",
        "-O2 -E main.c",
        "--version",
        "-dumpmachine",
        "-print-file-name=libc.so",
        "",
    ] {
        let [theirs, ours] = ["clang", "memopt cc clang"].map(|compiler| {
            let ended = shell.attempt(&format!("{compiler} {flags}"));
            (ended, shell.run("ls -A; cat /dev/null $(find . -name '*.d'); rm -f *.[od]"))
        });
        assert_eq!(ours, theirs, "{flags}");
    }
    for line in ["memopt cc clang -O2 main.c", "clang -c main.c; memopt cc clang main.o"] {
        assert_has(
            &shell.fail(line),
            &["undefined reference to `add'", "error: linker command failed with exit code 1"],
        );
    }
    assert!(shell.litter().is_empty());
}

#[test]
fn the_optimization_record_has_both_halves() {
    for shell in [shell(), shell().without_shim()] {
        let record = shell.run("memopt cc clang @flags -c -fsave-optimization-record; cat add.opt.yaml");
        assert_has(&record, &["licm", "asm-printer"]);
    }
}

#[test]
fn another_compiler_is_refused() {
    let shell = shell();
    assert_has(&shell.fail("memopt cc gcc -O2 -c main.c"), &["`gcc` is not clang"]);
    assert_has(&shell.fail("memopt cc nonesuch -O2 -c main.c"), &["cannot run `nonesuch`"]);
}

#[test]
fn objects_are_repeatable_and_name_no_temporary_file() {
    let shell = shell();
    for flags in ["-g", "-g -grecord-command-line", "-g -flto=thin", "-g -flto", "-fsanitize=address", "-emit-llvm"] {
        let compile = format!("memopt cc clang -O2 {flags} -c main.c -o out");
        shell.run(&format!("{compile}; mv out first; mkdir -p other; TMPDIR=$PWD/other {compile}; cmp first out"));
        assert!(!shell.read("first").contains("memopt-"), "{flags}");
    }
}

#[test]
fn an_interrupt_leaves_nothing_behind() {
    let shell = shell();
    shell.run("mkfifo slow.h");
    shell.write("slow.c", "#include \"slow.h\"\n");
    for (name, number) in [("INT", 2), ("TERM", 15)] {
        // A test runner in the background ignores SIGINT, and memopt would respect that.
        let line = "exec perl -e '$SIG{INT} = q(DEFAULT); exec @ARGV' memopt cc clang -O2 -c slow.c";
        let mut launcher = shell.command(line).process_group(0).spawn().unwrap();
        // This returns once clang has the header open, and clang then waits for its text.
        let _header = std::fs::File::options().write(true).open(shell.path("slow.h")).unwrap();
        assert!(!shell.litter().is_empty());
        run(Command::new("bash").args(["-c", &format!("kill -{name} {}", launcher.id())]));
        assert_eq!(launcher.wait().unwrap().signal(), Some(number));
        assert!(shell.litter().is_empty() && !shell.path("slow.o").exists());
    }
}

/// LLVM reads types that are nested deeper than memopt allows.
#[test]
fn a_module_that_memopt_cannot_read_is_compiled_as_it_is() {
    let shell = shell();
    let depth = 2000;
    shell.write(
        "deep.ll",
        format!("@deep = external global {}i8{}\n@use = global ptr @deep", "{".repeat(depth), "}".repeat(depth)),
    );
    let line = "memopt cc clang -O2 -w -c deep.ll";
    assert_has(&shell.fail(line), &["cannot optimize deep.ll", "<IR of deep.ll>:"]);
    let ended = shell.succeed(&format!("unset MEMOPT_STRICT; {line}; llvm-nm deep.o"));
    assert_has(&ended.stderr, &["memopt: warning: deep.ll is left as it was"]);
    assert_has(&ended.stdout, &["D use"]);
}

#[test]
fn database_fragments_are_clangs_own() {
    let shell = shell();
    let fragment =
        |compiler| shell.run(&format!("{compiler} -O2 -gen-cdb-fragment-path db -c main.c; cat db/*; rm -r db"));
    assert_eq!(fragment("memopt cc clang"), fragment("clang"));
}

#[test]
fn a_parent_may_ignore_its_children() {
    shell().run("perl -e '$SIG{CHLD} = q(IGNORE); exec @ARGV' memopt cc clang -O2 -c main.c; test -f main.o");
}

#[test]
fn short_copies_are_inlined_only_if_code_generation_follows() {
    let shell = shell();
    shell.write("copy.c", "void copy(char *a, char *b, unsigned long n) { __builtin_memcpy(a, b, n); a[n] = 0; }");
    for (settings, flags, is_inlined) in [
        ("MEMOPT_PLACE=", "", true),
        ("MEMOPT_LTO=compile", "", true),
        ("MEMOPT_PLACE=before-vectorization", "", false),
        ("", "-emit-llvm", false),
    ] {
        let code = shell.run(&format!("{settings} memopt cc clang -O2 -S {flags} copy.c -o -"));
        assert_eq!(code.contains("cmp"), is_inlined, "{settings} {flags}");
    }
}

#[test]
fn a_job_that_cannot_be_split_has_the_shim() {
    let shell = shell();
    shell.run("memopt cc clang @flags main.c -Xclang -fembed-bitcode=all");
    assert!(shell.read("a.out").contains("memopt version"));
}
