//! Projects as build systems really describe them.

use memopt_testkit::shell::{Shell, assert_has};
use serde_json::{Value, json};

use crate::{FILL, each, explain, parse_findings, shell};

const RUST_FILL: &str = "#[inline(never)]
pub unsafe fn fill(width: *const u32, out: *mut u32, step: fn(u32)) {
    let mut i = 0;
    while i < *width { *out.add(i as usize) = i; step(i); i += 1 }
}
";
const CALL_FILL: &str = "unsafe { use std::hint::black_box as b; fill(b(&100), b([0; 100].as_mut_ptr()), b(|_| ())) }";

fn write_database(shell: &Shell, name: &str, commands: &[(&str, &str)]) {
    let entry = |&(file, command): &_| json!({ "directory": shell.path(""), "file": file, "command": command });
    shell.write(name, Value::from_iter(commands.iter().map(entry)).to_string());
}

fn files(findings: &[Value]) -> Vec<&str> {
    let mut files: Vec<_> = findings.iter().filter_map(|finding| finding["location"]["file"].as_str()).collect();
    files.sort_unstable();
    files.dedup();
    files
}

fn manifest(name: &str, rest: &str) -> String {
    format!("package = {{ name = '{name}', version = '1.0.0', edition = '2021' }}\n{rest}")
}

/// The output of a command in which no crate goes without memopt, as that would only lower some counts.
#[track_caller]
fn cargo_memopt(shell: &Shell, arguments: &str) -> String {
    let ended = shell.succeed(&format!("cargo memopt {arguments}"));
    assert!(!ended.stderr.contains("is left as it was"), "{}", ended.stderr);
    ended.stdout
}

#[track_caller]
fn cargo_explain(shell: &Shell, arguments: &str) -> Vec<Value> {
    parse_findings(&cargo_memopt(shell, &format!("explain --format json {arguments}")))
}

/// A source that needs a header, which has no guard.
fn with_header() -> Shell {
    let (header, source) = FILL.split_once('\n').unwrap();
    shell(&[("pch/all.h", header), ("a.c", source)])
}

#[test]
fn a_header_that_cmake_precompiles_is_read_as_text() {
    let shell = with_header();
    let project = "project(p C)\nadd_library(a a.c)\ntarget_precompile_headers(a PRIVATE pch/all.h)";
    shell.write("CMakeLists.txt", format!("cmake_minimum_required(VERSION 3.20)\n{project}"));
    for compiler in ["clang", "gcc"] {
        shell.succeed(&format!("CC={compiler} cmake -B {compiler} -DCMAKE_EXPORT_COMPILE_COMMANDS=1"));
        for step in [":".to_owned(), format!("cmake --build {compiler}")] {
            shell.succeed(&step);
            assert_eq!(files(&explain(&shell, &format!("{compiler}/compile_commands.json"))), ["a.c"]);
        }
    }
}

#[test]
fn other_ways_to_precompile_a_header_work_too() {
    let shell = with_header();
    for (precompile, compile) in [
        ("clang -c pch/all.h -o out/all.pch", "clang -include-pch out/all.pch -c a.c"),
        ("gcc -c pch/all.h -o out/all.h.gch", "gcc -Iout -fpch-preprocess -include all.h -c a.c"),
        ("clang -xc-header pch/all.h -o pch/all.h.pch", "clang -include pch/all.h -c a.c"),
    ] {
        write_database(&shell, "db.json", &[("pch/all.h", precompile), ("a.c", compile)]);
        shell.run("clang -O0 pch/all.h -o pch/all.h.pch");
        assert_eq!(files(&explain(&shell, "db.json")), ["a.c"], "{compile}");
    }
}

#[test]
fn launchers_quotes_and_capitals_change_nothing() {
    let source = format!("#include <found.h>\n_Static_assert(sizeof TEXT == 2 && TEXT[0] == 10, \"\");\n{FILL}");
    let shell = shell(&[("a.c", &source), ("headers/found.h", "")]);
    for launcher in ["env CPATH=headers", "CPATH=headers memopt cc --profile", "env CPATH=headers ccache memopt cc"] {
        let command = format!(r#"{launcher} clang '-DTEXT="\n"' -c a.c"#);
        write_database(&shell, "COMMANDS.JSON", &[("a.c", &command)]);
        assert_eq!(files(&explain(&shell, "COMMANDS.JSON")), ["a.c"], "{launcher}");
    }
}

#[test]
fn flags_that_only_gcc_knows_are_left_out_and_named_once() {
    let source = format!("#ifndef KEPT\n#error\n#endif\n{FILL}");
    let shell = shell(&[("a.c", &source), ("b.c", &source), ("flags", "-fipa-pta -DKEPT")]);
    let rejected = ["-fconserve-stack", "-flto-partition=none", "-flto=4", "-fsanitize=bounds-strict", "-mtune=intel"];
    let flags = format!("{} @flags -Werror -Wlogical-op -fplugin=./gcc.so -fprofile-use", rejected.join(" "));
    let [a, b] = ["a.c", "b.c"].map(|file| format!("gcc {flags} -c {file}"));
    write_database(&shell, "db.json", &[("a.c", &a), ("b.c", &b)]);
    let ended = shell.succeed("memopt explain db.json --format json");
    assert_eq!(files(&parse_findings(&ended.stdout)), ["a.c", "b.c"]);
    for flag in rejected.into_iter().chain(["-fipa-pta"]) {
        assert_eq!(ended.stderr.matches(&format!("`{flag}` is left out")).count(), 1, "{flag}: {}", ended.stderr);
    }
    // A flag that the user types here is not the database's.
    assert_has(&shell.fail("memopt explain db.json -- -fnonesuch"), &["unknown argument: '-fnonesuch'"]);
}

#[test]
fn vendored_crates_are_libraries() {
    let replacement = "source.crates-io.replace-with = 'vendored'\nsource.vendored.directory = 'vendor'";
    let generic = RUST_FILL.replace("fn fill(", "fn fill<T>(");
    let main = format!("{RUST_FILL} fn main() {{ {CALL_FILL} {} }}", CALL_FILL.replace("fill", "dep::fill::<u8>"));
    let shell = shell(&[
        ("Cargo.toml", &manifest("app", "dependencies.dep = '1'\n[workspace]")),
        (".cargo/config.toml", replacement),
        ("src/main.rs", &main.replace("step(i);", "step(i + 1);")),
        ("vendor/dep/Cargo.toml", &manifest("dep", "")),
        ("vendor/dep/.cargo-checksum.json", r#"{"files": {}}"#),
        ("vendor/dep/src/lib.rs", &generic),
    ]);
    assert_eq!(files(&cargo_explain(&shell, "")), ["src/main.rs"]);
    assert_eq!(files(&cargo_explain(&shell, "--libraries --file lib.rs")), ["vendor/dep/src/lib.rs"]);
}

#[test]
fn what_a_macro_prints_is_not_taken_for_a_message() {
    let printing = r#"use proc_macro::TokenStream;
        #[proc_macro] pub fn one(_: TokenStream) -> TokenStream { print!("expanding\n{{ open"); "1".parse().unwrap() }"#;
    let shell = shell(&[
        ("Cargo.toml", &manifest("app", "dependencies.macros.path = 'macros'\n[workspace]")),
        ("src/lib.rs", &RUST_FILL.replace("+= 1", "+= macros::one!()")),
        ("macros/Cargo.toml", &manifest("macros", "lib.proc-macro = true")),
        ("macros/src/lib.rs", printing),
    ]);
    assert_eq!(files(&cargo_explain(&shell, "")), ["src/lib.rs"]);
}

#[test]
fn a_workspaces_tests_write_one_profile_and_cargos_options_choose_a_part() {
    let library = format!("{RUST_FILL} #[test] fn unit() {{ {CALL_FILL} }}");
    let shell = shell(&[
        ("Cargo.toml", "workspace = { members = ['a', 'b'], resolver = '2' }"),
        ("a/Cargo.toml", &manifest("a", "lib.doctest = false")),
        ("a/src/lib.rs", &library),
        ("a/tests/outside.rs", &format!("use a::fill; #[test] fn outside() {{ {CALL_FILL} }}")),
        ("b/Cargo.toml", &manifest("b", "lib.doctest = false")),
        ("b/src/lib.rs", &library),
    ]);
    cargo_memopt(&shell, "profile test");
    assert_eq!(shell.run("find . -name memopt.profile"), "./memopt.profile\n");
    let findings = cargo_explain(&shell, "--profile memopt.profile --tests --function fill");
    assert_eq!(each(&findings, "function"), ["a::fill", "b::fill"]);
    assert_eq!([&findings[0]["measured"]["runs"], &findings[1]["measured"]["runs"]], [200, 100]);
    assert_eq!(files(&cargo_explain(&shell, "--profile memopt.profile --release -p b")), ["b/src/lib.rs"]);
}

#[test]
fn each_executable_has_its_own_main() {
    let header = "void step(void); extern int limit;
        static inline void walk(void) { for (int i = 0; i < limit; i++) step(); }";
    let main = |body| format!("#include \"walk.h\"\nint main(void) {{ {body}; }}");
    let shell = shell(&[
        ("walk.h", header),
        ("step.c", "int limit; void step(void) {}"),
        ("a/main.c", &main("limit = 10; walk()")),
        ("b/main.c", &main("limit = 200; walk()")),
        ("c/main.c", &main("limit = 3000; walk()")),
    ]);
    shell.run("for name in a b c; do memopt cc --profile clang -O2 -I. $name/main.c step.c -o $name/app; done");
    // The third never runs, which is no sign that its code has changed.
    shell.run("a/app; b/app");
    let arguments = "?/main.c step.c --profile memopt.profile -- -I.";
    assert_eq!(explain(&shell, arguments)[0]["measured"]["runs"], 210);

    shell.write("b/main.c", main("limit = 201; walk()"));
    assert_has(&shell.succeed(&format!("memopt explain {arguments}")).stderr, &["other code", "`main`"]);
}
