//! `memopt cc` on a link with LTO gives the program that clang gives, from the modules that it should.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;

use memopt_testkit::shell::{Shell, assert_has};
use memopt_testkit::{crate_source, run};

const KINDS: [&str; 2] = ["-flto", "-flto=thin"];
/// What lld calls the merged module.
const WHOLE: &str = "ld-temp.o";

const MAIN: &str = "#include <stdio.h>
int get(int *), counter;
_Thread_local int own;
int main(int count, char **words) { int a[] = {count - 1, 2}; own += count; counter = get(a); printf(\"%d %p\\n\", counter + own, words[count]); }
";
/// `shrink-wrap` splits it, which shows in the symbols.
const GET: &str = "#include <stdlib.h>
__attribute__((noinline)) int get(int *p) { return *p ? *p : atoi(getenv(\"PATH\")) + p[1]; }
int unused(void) { return 7; }
";
const OUTPUT: &str = "3 (nil)\n";

fn shell() -> Shell {
    crate::shell(&[("main.c", MAIN), ("get.c", GET)])
}

/// Runs a line as a step of `memopt bisect`, to learn which modules it optimizes.
#[track_caller]
fn optimized(shell: &Shell, line: &str) -> String {
    shell.write("step/plan.json", format!(r#"{{"limits": {{}}, "others": {}}}"#, u64::MAX));
    shell.run(&format!("mkdir step/reports; export MEMOPT_BISECT_STEP=$PWD/step; {line}"));
    let names = shell
        .run(r#"find step/reports -type f -exec cat {} + | tr , '\n' | sed -n 's/^"name"://p' | sort; rm -r step"#);
    names.replace('"', "").split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The machine code, the sections and the dynamic symbols and libraries.
fn contents(shell: &Shell, file: &str) -> String {
    shell.run(&format!("llvm-objdump -drhp {file}; llvm-nm {file}; llvm-nm -D {file} 2>/dev/null"))
}

/// Checks that with no passes the link makes `out` as clang does, and with them optimizes `modules`.
#[track_caller]
fn assert_links_alike(shell: &Shell, flags: &str, modules: &str) {
    let link = format!("clang -O2 -fuse-ld=lld {flags} -o out");
    shell.run(&link);
    let (expected, files) = (contents(shell, "out"), shell.run("ls -A; rm out"));
    shell.run(&format!("MEMOPT_PASSES= memopt cc {link}"));
    let actual = contents(shell, "out");
    let difference = expected.lines().zip(actual.lines()).find(|(expected, actual)| expected != actual);
    assert!(expected == actual, "{flags}: {difference:?}");
    assert_eq!(optimized(shell, &format!("rm out; memopt cc {link}")), modules, "{flags}");
    assert_eq!(shell.run("ls -A"), files, "{flags}");
    assert!(shell.litter().is_empty());
}

fn modules<'a>(kind: &str, files: &'a str) -> &'a str {
    if kind == "-flto" { WHOLE } else { files }
}

#[test]
fn the_work_is_done_once_and_reaches_the_program() {
    let shell = shell();
    for kind in KINDS {
        assert_eq!(optimized(&shell, &format!("memopt cc clang -O2 {kind} -c main.c get.c")), "");
        shell.write("objects", "main.o get.o");
        for (inputs, expected) in [
            ("-fuse-ld=lld @objects", modules(kind, "get.c main.c")),
            ("-fuse-ld=lld -Wl,@objects", modules(kind, "get.c main.c")),
            ("-fuse-ld=lld main.c get.c", modules(kind, "get.c main.c")),
            ("-fuse-ld=lld @objects -Wl,--lto-basic-block-sections=all", "get.c main.c"),
            ("-fuse-ld=bfd @objects", "get.c main.c"),
            ("-fuse-ld=bfd main.c get.c", "get.c main.c"),
        ] {
            let link = format!("MEMOPT_PASSES=default,shrink-wrap memopt cc clang -O2 {kind} {inputs}");
            assert_eq!(optimized(&shell, &link), expected, "{link}");
            assert_eq!(shell.run("./a.out"), OUTPUT);
            if inputs.contains("lld") && !inputs.contains("sections") {
                assert_has(&shell.run("llvm-nm a.out"), &["get.slow"]);
            }
        }
    }
}

#[test]
fn settings_move_the_work_to_the_compilation() {
    let shell = shell();
    for setting in ["MEMOPT_LTO=compile", "MEMOPT_PLACE=before"] {
        let clang = format!("{setting} memopt cc clang -O2 -flto");
        assert_eq!(optimized(&shell, &format!("{clang} -c main.c get.c")), "get.c main.c");
        assert_eq!(optimized(&shell, &format!("{clang} -fuse-ld=lld main.o get.o")), "");
    }
    shell.write("empty.c", "");
    assert_eq!(optimized(&shell, "memopt cc clang -O2 -flto --target=arm64-apple-macos -c empty.c"), "empty.c");
    assert_has(&shell.fail("MEMOPT_LTO=never memopt cc clang -c get.c"), &["bad MEMOPT_LTO"]);
    let link = "unset MEMOPT_STRICT; MEMOPT_PASSES=nonesuch memopt cc clang -fuse-ld=lld main.o get.o";
    assert_has(&shell.fail(link), &["bad MEMOPT_PASSES"]);
    let without_llc = "MEMOPT_LLVM_BIN=$PWD memopt cc clang -fuse-ld=lld main.o get.o";
    assert_eq!(optimized(&shell, without_llc), "get.c main.c");
}

#[test]
fn options_of_code_generation_reach_the_code() {
    let shell = shell();
    for kind in KINDS {
        for flags in [
            "-O3 -mtune=generic -fPIC -fstack-size-section",
            "-O1 -fno-pic -no-pie -Wl,--gc-sections -Wl,-mllvm,-align-all-functions=7",
            "-femulated-tls -Wl,--lto-CGO1",
            "-fPIC -r",
            #[cfg(target_arch = "x86_64")]
            "-march=haswell -fcf-protection",
        ] {
            shell.run(&format!("clang -O2 {kind} {flags} -Qunused-arguments -c main.c get.c"));
            assert_links_alike(&shell, &format!("{kind} {flags} main.o get.o"), modules(kind, "get.c main.c"));
        }
    }
}

/// Its one large function gets other registers if a step loses the order of uses.
#[test]
fn with_no_passes_a_real_library_has_the_same_code() {
    let (shell, source) = (shell(), crate_source("bzip2-sys", "0.1.13").join("bzip2-1.0.8/decompress.c"));
    for kind in KINDS {
        shell.run(&format!("clang -O2 -fPIC {kind} -c '{}'", source.display()));
        let [theirs, ours] = ["clang", "MEMOPT_PASSES= memopt cc clang"].map(|compiler| {
            shell.run(&format!("{compiler} -O2 -shared -fuse-ld=lld decompress.o -o out"));
            contents(&shell, "out")
        });
        assert!(ours == theirs, "{kind}");
    }
}

#[test]
fn split_debug_information_describes_the_new_code() {
    let shell = shell();
    for kind in KINDS {
        let identities =
            |files: &str| shell.run(&format!("llvm-dwarfdump {files} | grep -o 'DWO_id = 0x[0-9a-f]*' | sort"));
        shell.run(&format!("memopt cc clang -O2 {kind} -fuse-ld=lld -g -gsplit-dwarf main.c get.c -o out"));
        assert_eq!(identities("out*dwo/*.dwo"), identities("out"));
        assert_has(&shell.run("llvm-dwarfdump out*dwo/*.dwo; rm -r out*dwo"), &["\"words\"", "\"p\""]);
    }
}

/// Each constructor prints a letter. `early.c` is needed only by code that LTO removes, and `pow.c` only by a call
/// that code generation adds.
const RESOLUTION: &[(&str, &str)] = &[
    ("say.h", "#include <stdio.h>\n#define SAY(x) __attribute__((constructor)) static void say(void) { putchar(x); }\n"),
    (
        "main.c",
        "#include \"say.h\"\nSAY('m') int shared, early(void), member(void), chosen(void), overridden(void);
         __attribute__((weak)) int first(void) { return 1; } __attribute__((weak)) int absent(void);
         __attribute__((weak)) int overridden(void) { return 0; } int dead(void) { return early(); }
         int main(int count, char **words) { shared += count;
           printf(\" %d %d %d %d %d %g\", first(), overridden(), !absent, member(), shared, __builtin_powi(count + 2, count)); }",
    ),
    (
        "native.c",
        "#include \"say.h\"\nSAY('n') int shared; __attribute__((weak)) int first(void) { return 2; }
         int overridden(void) { return shared + 3; }",
    ),
    ("early.c", "#include \"say.h\"\nSAY('e') int early(void) { return 0; }"),
    ("member.c", "#include \"say.h\"\nSAY('b') int member(void) { return 5; }"),
    ("spare.c", "#include \"say.h\"\nSAY('s') int absent(void) { return 0; }"),
    ("pow.c", "double __powidf2(double base, int power) { return 9; }"),
];

#[test]
fn symbols_resolve_and_constructors_run_as_without_memopt() {
    let shell = crate::shell(RESOLUTION);
    shell.run("clang -O2 -fcommon -c native.c early.c pow.c; mkdir 'lib dir'");
    for (kind, archive) in [("-flto", "rcs"), ("-flto", "rcsT"), ("-flto=thin", "rcs"), ("-flto=thin", "rcsT")] {
        shell.run(&format!(
            "clang -O2 -fcommon {kind} -c main.c member.c spare.c
             rm -f lib*/*; llvm-ar {archive} 'lib dir/libmixed.a' early.o member.o spare.o pow.o"
        ));
        let inputs = format!("{kind} main.o native.o -L'lib dir' -lmixed -static-libgcc");
        assert_links_alike(&shell, &inputs, modules(kind, "main.c member.c"));
        let output = shell.run("./out");
        assert_has(&output, &["e", " 1 4 1 5 1 9"]);
        assert_eq!(output, shell.run(&format!("clang -fuse-ld=lld {inputs}; ./a.out")));

        let link = format!("clang -fuse-ld=bfd {inputs}");
        let expected = shell.run(&format!("{link}; ./a.out"));
        assert_eq!(optimized(&shell, &format!("memopt cc {link}")), "main.c member.c spare.c");
        assert_eq!(shell.run("./a.out"), expected);
    }
}

#[test]
fn comdats_exceptions_and_cfi_work_across_kinds_of_object() {
    let header = "#include <stdio.h>\ninline int next() { static int count = puts(\"once\"); return count++; }
                  struct Base { virtual int run() { throw next(); } }; Base *make(); int native();";
    let main =
        "#include \"a.h\"\nint main() { native(); try { make()->run(); } catch (int n) { return next() - n - 1; } }";
    let shell = crate::shell(&[
        ("a.h", header),
        ("main.cpp", main),
        ("make.cpp", "#include \"a.h\"\nBase *make() { return new Base; }"),
        ("native.cpp", "#include \"a.h\"\nint native() { return next(); }"),
    ]);
    let cfi = "-fvisibility=hidden -fsanitize=cfi-vcall -fno-sanitize-ignorelist";
    for (first, second, expected) in [
        (format!("-flto {cfi}"), format!("-flto {cfi}"), WHOLE),
        (format!("-flto=thin {cfi}"), format!("-flto=thin {cfi}"), "main.cpp make.cpp"),
        ("-flto".into(), "-flto=thin".into(), "main.cpp make.cpp"),
        ("-flto -ffat-lto-objects".into(), "-flto".into(), WHOLE),
    ] {
        shell.run(&format!(
            "clang++ -O2 -c native.cpp; clang++ -O2 {first} -c main.cpp; clang++ -O2 {second} -c make.cpp"
        ));
        let link = format!("memopt cc clang++ -O2 -fuse-ld=lld {first} main.o native.o make.o");
        assert_eq!(optimized(&shell, &link), expected, "{first}");
        assert_eq!(shell.run("./a.out"), "once\n");
    }
}

#[test]
fn libraries_export_what_they_should() {
    let shell = shell();
    shell.write("versions", "ONE { global: get; local: *; };");
    for kind in KINDS {
        shell.run(&format!("clang -O2 -fPIC {kind} -c main.c get.c; llvm-ar rcs libget.a get.o"));
        assert_links_alike(&shell, "-shared -Wl,--version-script=versions get.o", modules(kind, "get.c"));
        let exported = shell.run("mv out libversioned.so; llvm-nm -D libversioned.so");
        assert!(exported.contains("get@@ONE") && !exported.contains("unused"), "{exported}");
        assert_links_alike(&shell, "main.o ./libversioned.so", modules(kind, "main.c"));
        assert_eq!(shell.run("./out"), OUTPUT);
        let hidden = "-rdynamic main.o libget.a -Wl,--exclude-libs,libget.a";
        assert_links_alike(&shell, hidden, modules(kind, "get.c main.c"));
        let exported = shell.run("llvm-nm -D out");
        assert!(exported.contains("counter") && !exported.contains("unused"), "{exported}");
    }
}

#[test]
fn a_wrapped_function_is_not_judged_by_its_body() {
    let shell = crate::shell(&[
        ("main.c", "void step(int *); int main(void) { int a[2] = {1, 1}; step(a); return a[0] - 2; }"),
        ("step.c", "__attribute__((noinline)) void step(int *p) { p[1] = 0; }"),
        ("wrap.c", "void __wrap_step(int *p) { p[0] = 2; }"),
    ]);
    for kind in KINDS {
        shell.run(&format!("clang -O2 {kind} -c main.c step.c; clang -O2 -c wrap.c"));
        assert_links_alike(&shell, "-Wl,--wrap=step main.o step.o wrap.o", "main.c step.c");
        shell.run("./out");
    }
}

#[test]
fn messages_and_reports_are_the_linkers_own() {
    let shell = shell();
    shell.write("asm.c", "int get(int *p) { __asm__(\"nonesuch\"); return 0; }");
    shell.write("native.c", "int native(void) { return 0; }");
    shell.run("clang -O2 -flto -c main.c get.c asm.c; clang -c native.c; llvm-ar rcs 'lib a.a' get.o native.o");
    for flags in [
        "main.o",
        "main.o get.o asm.o",
        "main.o asm.o",
        "main.o get.o -z nonesuch",
        "main.o get.o -z nonesuch -Wl,--fatal-warnings",
        "main.o 'lib a.a' -u native -Wl,--dependency-file=report,-y,get",
        "main.o 'lib a.a' -Wl,--why-extract=report",
        "main.o 'lib a.a' -fuse-ld=bfd -u native -Wl,--why-extract",
        "main.o get.o -o /dev/null",
        "main.o get.o -Wl,--version-script=<(echo '{ local: *; };')",
    ] {
        let [theirs, ours] = ["clang", "memopt cc clang"].map(|compiler| {
            let ended = shell.attempt(&format!("{compiler} -flto -fuse-ld=lld {flags}"));
            // The driver's own last line differs, and so does the name of LTO's object.
            let is_shared = |line: &&str| !line.contains(": error: linker command failed with exit code 1");
            let messages = ended.stderr.lines().filter(is_shared).collect::<Vec<_>>().join("\n");
            let printed = ended.stdout.lines().filter(|line| !line.contains(".lto.")).collect::<Vec<_>>().join("\n");
            (ended.status, printed, messages, shell.run("ls -A; touch report; cat report; rm -f report a.out"))
        });
        assert_eq!(ours, theirs, "{flags}");
    }
    for linker in ["lld", "bfd"] {
        shell.run(&format!("memopt cc clang -flto -fuse-ld={linker} main.o 'lib a.a' -u native -Wl,-Map,map"));
        let map = shell.read("map");
        assert!(map.contains("lib a.a(native.o)") && !map.contains("memopt-"), "{map}");
    }
    assert!(shell.litter().is_empty());
}

#[test]
fn bitcode_that_only_a_script_names_is_linked_once() {
    let shell = crate::shell(RESOLUTION);
    shell.write("start.c", "int member(void); int main(void) { return member() - 5; }");
    shell.write("script", "INPUT(member.o)");
    shell.run("clang -O2 -flto -c start.c member.c");
    assert_eq!(optimized(&shell, "memopt cc clang -fuse-ld=lld start.o script"), "start.c");
    assert_eq!(shell.run("./a.out"), "b");
}

#[test]
fn a_link_goes_on_as_usual_when_a_tool_fails() {
    let shell = shell();
    shell.write("tools/llc-22", "#!/bin/sh\necho broken >&2; exit 1");
    shell.run("chmod +x tools/llc-22; ln -s \"$(command -v llvm-dis)\" tools/llvm-dis-22");
    for kind in KINDS {
        let link = format!("MEMOPT_LLVM_BIN=$PWD/tools memopt cc clang -O2 {kind} -fuse-ld=lld main.c get.c");
        assert_has(&shell.fail(&link), &["cannot optimize a.out", "broken"]);
        let ended = shell.succeed(&format!("unset MEMOPT_STRICT; {link}; ./a.out"));
        assert!(
            ended.stderr.starts_with("memopt: warning: a.out is left as it was") && ended.stderr.lines().count() == 1
        );
        assert_eq!(ended.stdout, OUTPUT);
    }
}

#[test]
fn the_cache_hits_until_a_setting_changes() {
    let shell = shell();
    shell.run("clang -O2 -flto=thin -c main.c get.c");
    let link = "clang -O2 -fuse-ld=lld main.o get.o -Wl,--thinlto-cache-dir=cache";
    let entries = |launcher: &str| {
        let ended = shell.run(&format!("{launcher} {link}; ./a.out; llvm-nm a.out; ls cache"));
        assert!(ended.starts_with(OUTPUT) && ended.contains("get.slow") == launcher.contains("shrink-wrap"), "{ended}");
        ended.matches("llvmcache-").count()
    };
    let splitting = "MEMOPT_PASSES=shrink-wrap memopt cc";
    assert_eq!(["", "memopt cc", "memopt cc", splitting, splitting, ""].map(entries), [2, 4, 4, 6, 6, 6]);
}

#[test]
fn a_users_distributor_gets_the_jobs() {
    let shell = shell();
    shell.write(
        "distribute",
        r#"#!/bin/sh
grep -o '{"args":[^]]*]' "$1" | cut -d '[' -f 2 | tr -d '"]' | tr , ' ' | while read -r module flags; do
  echo "$module"; clang -O2 -fpic -c -x ir "$module" $flags
done"#,
    );
    shell.run("chmod +x distribute; memopt cc clang -O2 -flto=thin -c main.c get.c");
    let link = "memopt cc clang -O2 -flto=thin -fuse-ld=lld -fthinlto-distributor=./distribute main.o get.o; ./a.out";
    assert_eq!(shell.run(link), format!("main.o\nget.o\n{OUTPUT}"));
    let early = format!("export MEMOPT_LTO=compile; memopt cc clang -O2 -flto=thin -c main.c get.c; {link}");
    assert_eq!(shell.run(&early), format!("main.o\nget.o\n{OUTPUT}"));
    assert!(shell.read("a.out").contains("memopt version"));
}

#[test]
fn an_interrupt_leaves_nothing_behind() {
    let shell = shell();
    shell.write("tools/llc-22", "#!/bin/sh\nexec cat slow");
    shell.run("mkfifo slow; chmod +x tools/llc-22; ln -s \"$(command -v llvm-dis)\" tools/llvm-dis-22");
    for kind in KINDS {
        let files = shell.run(&format!("clang -O2 {kind} -c main.c get.c; llvm-ar rcs libget.a get.o; ls -A"));
        let line = "MEMOPT_LLVM_BIN=$PWD/tools exec memopt cc clang -fuse-ld=lld main.o libget.a";
        let mut launcher = shell.command(line).process_group(0).spawn().unwrap();
        // This returns once code generation has started.
        let _slow = std::fs::File::options().write(true).open(shell.path("slow")).unwrap();
        run(Command::new("bash").args(["-c", &format!("kill -TERM {}", launcher.id())]));
        assert_eq!(launcher.wait().unwrap().signal(), Some(15));
        assert_eq!(shell.run("ls -A"), files);
        assert!(shell.litter().is_empty());
    }
}

#[test]
fn a_profile_is_taken_and_used() {
    let shell = shell();
    let flags = "-O2 -g -flto -fuse-ld=lld";
    assert_eq!(shell.run(&format!("memopt cc --profile clang {flags} main.c get.c; ./a.out")), OUTPUT);
    let clang = format!("MEMOPT_USE_PROFILE=$PWD/memopt.profile memopt cc clang {flags}");
    assert_eq!(optimized(&shell, &format!("{clang} -Qunused-arguments -c main.c get.c; {clang} main.o get.o")), WHOLE);
    assert_has(&shell.run("llvm-dis get.o -o -; ./a.out"), &["branch_weights", OUTPUT]);
}

#[test]
fn cmake_optimizes_with_a_linker_launcher() {
    let shell = shell();
    shell.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(app C)\nadd_library(get STATIC get.c)\n\
         add_executable(app main.c)\ntarget_link_libraries(app get)\n",
    );
    shell.run(
        "CC=clang CFLAGS='-O2 -flto' LDFLAGS=-fuse-ld=lld cmake -B build \
         -DCMAKE_C_COMPILER_LAUNCHER='memopt;cc' -DCMAKE_C_LINKER_LAUNCHER='memopt;cc'",
    );
    assert_eq!(optimized(&shell, "cmake --build build"), WHOLE);
    assert_eq!(shell.run("build/app"), OUTPUT);
}

#[test]
fn cargo_gives_memopt_what_lto_has_made() {
    let shell = crate::shell(&[
        (
            "Cargo.toml",
            "package = { name = 'app', edition = '2024' }\nlib.crate-type = ['staticlib']\n\
                        dependencies.dep.path = 'dep'\nprofile.release.panic = 'abort'\n[workspace]",
        ),
        ("dep/Cargo.toml", "package = { name = 'dep', edition = '2024' }"),
        (
            "dep/src/lib.rs",
            "#![no_std] unsafe extern \"C\" { safe fn outside(n: u32) -> u32; }
                            pub fn small(n: u32) -> u32 { outside(n) + 1 }
                            #[inline(never)] pub fn kept(n: u32) -> u32 { outside(n) * outside(2) }",
        ),
        (
            "src/lib.rs",
            "#![no_std] #[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
                        #[unsafe(no_mangle)] pub fn entry(n: u32) -> u32 { dep::small(n) + dep::kept(n) }",
        ),
    ])
    .without_shim();
    shell.write("tools/llc-22", "#!/bin/sh\ntee \"$0.$$.ll\" | llc \"$@\"");
    shell.run(
        "chmod +x tools/llc-22; for tool in llvm-dis llvm-ar; do ln -s \"$(command -v $tool)\" tools/$tool-22; done",
    );
    for (lto, has_whole_program) in [("fat", true), ("thin", false)] {
        let build = format!("cargo memopt build -qr --config 'profile.release.lto=\"{lto}\"'");
        let printed =
            shell.run(&format!("MEMOPT_PASSES= MEMOPT_LLVM_BIN=$PWD/tools {build}; cat tools/*.ll; rm tools/*.ll"));
        let entry = printed.split_once(" @entry(").and_then(|(_, rest)| rest.split("\n}").next()).expect(&printed);
        assert!(entry.contains("@outside(") && !entry.contains("small"), "{entry}");
        let kept = printed.lines().find(|line| line.starts_with("define") && line.contains("4kept")).expect(&printed);
        assert_eq!(kept.contains(" internal "), has_whole_program, "{kept}");
    }
}
