//! The shim runs memopt inside the compiler, and changes nothing else.

use memopt_testkit::shell::{Shell, assert_has};

const SOURCE: &str = "struct pair { int a, b; }; void g(char *);
int f(struct pair *p, int n) { char text[64]; g(text); while (n--) p->a += p->b; return p->a; }";

const PACKAGE: &[(&str, &str)] = &[
    ("Cargo.toml", "package = { name = 'app', edition = '2024' }\n[workspace]"),
    ("src/main.rs", "fn main() { println!(\"{:?} {:?}\", option_env!(\"LD_PRELOAD\"), vec![1, 2].iter().max()) }"),
];

/// How many processes of a command line load a library whose name has this in it.
fn starts(shell: &Shell, line: &str, library: &str) -> usize {
    let logged = format!("rm -f log.*; LD_DEBUG=files LD_DEBUG_OUTPUT=\"$PWD/log\" {line}");
    shell.run(&format!("{logged}; cat log.* | grep 'calling init'")).matches(library).count()
}

#[test]
fn clang_starts_once_for_a_compilation() {
    let shell = crate::shell(&[("a.c", SOURCE)]);
    for flags in ["-O2 -c", "-O2 -S -g", "-O0 -c", "-O2 -flto -c", "-O2 -c -MJ entry.json -grecord-command-line"] {
        assert_eq!(starts(&shell, &format!("memopt cc clang {flags} a.c"), "libclang-cpp"), 1, "{flags}");
    }
    assert_eq!(starts(&shell, "memopt cc clang -shared a.o", "libclang-cpp"), 1);
    // The driver, and then the compiler.
    assert_eq!(starts(&shell, "memopt cc clang -O2 -shared -fPIC a.c", "libclang-cpp"), 2);
}

#[test]
fn cargo_needs_no_tool_of_llvms() {
    let shell = crate::shell(PACKAGE);
    assert_eq!(shell.run("MEMOPT_LLVM_BIN=. cargo memopt run -qr"), "None Some(2)\n");
    assert!(shell.read("target/memopt/release/app").contains("memopt version") && shell.litter().is_empty());
}

#[test]
fn a_library_that_the_user_preloads_is_all_that_rustc_hands_on() {
    let shell = crate::shell(PACKAGE);
    assert_eq!(shell.run("LD_PRELOAD=libm.so.6 cargo memopt run -qr"), "Some(\"libm.so.6\") Some(2)\n");
}

/// memopt's mark alone makes the compiler read the module again.
#[test]
fn a_module_that_is_read_again_gives_clangs_own_code() {
    let shell = crate::shell(&[("a.c", SOURCE)]);
    for flags in ["-fPIC -ffunction-sections", "-g -gsplit-dwarf", "-fsanitize=address -fstack-protector-all", "-g"] {
        let [theirs, ours] = ["clang", "MEMOPT_PASSES=verify memopt cc clang"].map(|compiler| {
            shell.run(&format!(
                "{compiler} -O2 {flags} -c a.c; llvm-objdump -drl a.o; llvm-dwarfdump a.o a.dw[o]* 2>&1 || :"
            ))
        });
        assert!(theirs == ours && shell.read("a.o").contains("memopt version"), "{flags}");
    }
}

#[test]
fn a_message_of_the_code_generator_points_at_the_source() {
    let shell = crate::shell(&[("a.c", SOURCE)]);
    let messages = shell.succeed("memopt cc clang -O2 -Wframe-larger-than=10 -c a.c").stderr;
    assert_has(&messages, &["a.c:2:5: warning: stack frame size"]);
}

#[test]
fn debug_information_goes_early_only_if_the_link_would_drop_it() {
    let shell = crate::shell(PACKAGE);
    for (setting, has_debug_information) in [("strip=false", true), ("strip=true", false)] {
        let config = format!("--config profile.release.lto=true --config profile.release.{setting}");
        shell.run(&format!("rm -rf target; RUSTFLAGS=-Csave-temps cargo memopt build -qr {config}"));
        let sections = shell.run("llvm-objdump -h target/memopt/release/deps/app-*cgu*.o");
        assert_eq!(sections.contains(".debug_info"), has_debug_information, "{setting}");
    }
}

#[test]
fn an_incremental_build_follows_the_settings() {
    let shell = crate::shell(PACKAGE);
    for (setting, is_optimized) in [("", true), ("MEMOPT_PASSES=", false), ("", true)] {
        shell.run(&format!("{setting} cargo memopt build -qr --config profile.release.incremental=true"));
        assert_eq!(shell.read("target/memopt/release/app").contains("memopt version"), is_optimized, "{setting}");
    }
}

const WORKSPACE: &[(&str, &str)] = &[
    ("Cargo.toml", "package = { name = 'app', edition = '2024' }\ndependencies.b.path = 'b'\n[workspace]"),
    ("src/main.rs", "fn main() { print!(\"{}\", b::get()) }"),
    ("b/Cargo.toml", "package = { name = 'b', edition = '2024' }\ndependencies.a.path = '../a'"),
    ("b/src/lib.rs", "#[inline(never)] pub fn get() -> u32 { a::get() + 1 }"),
    ("a/Cargo.toml", "package = { name = 'a', edition = '2024' }"),
    ("a/src/lib.rs", "#[inline(never)] pub fn get() -> u32 { std::hint::black_box(1) }"),
];

fn is_optimized(shell: &Shell, library: &str) -> bool {
    shell.run(&format!("cat target/memopt/release/deps/lib{library}-*.rlib")).contains("memopt version")
}

/// Newer versions of sccache do this.
#[test]
fn a_wrapper_may_drop_what_is_preloaded() {
    let shell = crate::shell(WORKSPACE);
    shell.write("wrapper", "#!/bin/sh\nexec env -u LD_PRELOAD \"$@\"");
    assert_eq!(shell.run("chmod +x wrapper; RUSTC_WRAPPER=$PWD/wrapper cargo memopt run -qr"), "2");
    assert!(is_optimized(&shell, "a"));
}

/// By then, the next crate has been compiled against the metadata of the first try.
#[test]
fn a_crate_whose_optimizer_is_killed_is_built_without() {
    let shell = crate::shell(WORKSPACE);
    shell.write("filter", "#!/bin/sh\ntouch \"$__MEMOPT_SHIM_FOLDER/started\"; sleep 1; kill -KILL $$");
    let rustc = "[ \"$2\" = a ] && [ \"$__MEMOPT_SHIM_FILTER\" ] && export __MEMOPT_SHIM_FILTER=\"${0%/*}/filter\"";
    shell.write("my-rustc", format!("#!/bin/sh\n{rustc}\nexec rustc \"$@\""));
    for incremental in [0, 1] {
        let settings = format!("CARGO_INCREMENTAL={incremental} MEMOPT_STRICT= RUSTC=$PWD/my-rustc");
        let ended =
            shell.succeed(&format!("chmod +x filter my-rustc; rm -rf target; {settings} cargo memopt run -r -j2"));
        assert_has(&ended.stderr, &["memopt: warning: a compiles only without memopt"]);
        assert!(ended.stdout == "2" && !is_optimized(&shell, "a") && is_optimized(&shell, "b"));
    }
}

#[test]
fn the_compiler_may_be_given_a_temporary_folder_that_the_shim_cannot_use() {
    let shell = crate::shell(WORKSPACE);
    shell.write(".cargo/config.toml", "env.TMPDIR = { value = 'src', relative = true, force = true }");
    assert_eq!(shell.run("cargo memopt run -qr"), "2");
    assert!(is_optimized(&shell, "a"));
}

#[test]
fn a_second_try_neither_waits_on_a_pipe_nor_touches_another_file() {
    let shell = crate::shell(&[("a.c", SOURCE), ("wrong.c", "void f(void) { __asm__(\"nonesuch\"); }")]);
    shell.fail("mkfifo pipe.c; cat wrong.c > pipe.c & MEMOPT_STRICT= timeout 60 memopt cc clang -O2 -c pipe.c");
    shell.fail("MEMOPT_STRICT= memopt cc clang -O2 -c a.c wrong.c");
    assert!(shell.read("a.o").contains("memopt version"));
}

#[test]
fn optimization_that_the_command_does_not_show_counts() {
    let shell = crate::shell(&[("a.c", SOURCE), ("bin/clang.cfg", "-O2")]);
    for line in [
        "cp \"$(command -v clang)\" bin; LD_LIBRARY_PATH=$(clang -print-resource-dir)/../.. memopt cc bin/clang",
        "CCC_OVERRIDE_OPTIONS='# +-O2' memopt cc clang",
    ] {
        shell.run(&format!("{line} -c a.c"));
        assert!(shell.read("a.o").contains("memopt version"), "{line}");
    }
}

#[test]
fn lto_that_the_command_does_not_show_counts() {
    let shell = crate::shell(&[("a.c", SOURCE), ("bin/clang.cfg", "-flto")]);
    let clang = "LD_LIBRARY_PATH=$(clang -print-resource-dir)/../.. MEMOPT_LTO=compile memopt cc bin/clang";
    let module = shell.run(&format!("cp \"$(command -v clang)\" bin; {clang} -O2 -c a.c; llvm-dis a.o -o -"));
    assert_has(&module, &["memopt version"]);
}

#[test]
fn a_second_try_shows_no_error_of_the_first_and_shares_no_code_with_it() {
    let shell = crate::shell(PACKAGE);
    let refuse = "for file; do case $file in *app*.o) ! grep -q 'memopt version' \"$file\" || exit 1; esac; done";
    shell.write("my-cc", format!("#!/bin/sh\n[ -e roomy ] || {refuse}\nexec cc \"$@\""));
    let build = "MEMOPT_STRICT= CARGO_INCREMENTAL=1 RUSTFLAGS=-Clinker=./my-cc cargo memopt build -r";
    let messages = shell.succeed(&format!("chmod +x my-cc; {build}")).stderr;
    assert!(messages.contains("compiles only without memopt") && !messages.contains("error:"), "{messages}");
    shell.succeed(&format!("touch roomy src/main.rs; {build}"));
    assert!(shell.read("target/memopt/release/app").contains("memopt version"));
    assert_has(
        &shell.fail("MEMOPT_STRICT= RUSTFLAGS=-lnone cargo memopt build -r || exit 1"),
        &["error: linking", "-lnone"],
    );
}

#[test]
fn a_stream_is_written_once_by_a_compilation_that_is_tried_twice() {
    let source = "void g(char *); void f(void) { char text[64]; g(text); __asm__(\"#here\"); }";
    let shell = crate::shell(&[("a.c", source)]);
    let clang = "MEMOPT_STRICT= timeout 60 memopt cc clang -O2 -S a.c -Werror -Wframe-larger-than=0";
    for line in [
        format!("{clang} --output=- 2>log || [ $? = 1 ]"),
        format!("mkfifo pipe; cat pipe & {clang} -o pipe 2>log || [ $? = 1 ]; wait"),
    ] {
        assert_eq!(shell.run(&line).matches("#here").count(), 1, "{line}");
    }
}

#[test]
fn the_temporary_folder_need_not_exist() {
    let shell = crate::shell(&[PACKAGE, &[("a.c", SOURCE)]].concat());
    shell.run("export TMPDIR=$PWD/gone; memopt cc clang -O2 -c a.c; memopt cc clang --version; cargo memopt build -qr");
    assert!(["a.o", "target/memopt/release/app"].iter().all(|file| shell.read(file).contains("memopt version")));
}
