//! `MEMOPT_HEAP=fast`. Each program checks itself, and then prints `fast` or `other` for the heap that it has.

use memopt_testkit::shell::{Shell, assert_has};

const CC: &str = "MEMOPT_HEAP=fast memopt cc clang -O2";
const CXX: &str = "MEMOPT_HEAP=fast memopt cc clang++ -O2";
const CARGO: &str = "MEMOPT_HEAP=fast cargo memopt";
const MANIFEST: &str = "package = { name = 'app', edition = '2024' }\nfeatures.own = []\n[workspace]";

const OWN_MALLOC: &str =
    "void *__libc_malloc(unsigned long); void *malloc(unsigned long n) { return __libc_malloc(n); }";
const OWN_NEW: &str =
    "extern \"C\" void *malloc(unsigned long); void *operator new(unsigned long n) { return malloc(n); }";

const SHORT_LIVED: &str = "#include <stdlib.h>\n#include <string.h>
    [[gnu::noinline]]
    int use(int i) { char *p = malloc(40); memset(p, i, 40); p[i] = 0; i = p[i / 2]; free(p); return i; }
    int main(int count, char **words) { return use(count) - 1; }";

const FOREIGN_WRAPPERS: &str = r#"char *strdup(const char *text) { return "own"; }
    char *strndup(const char *text, unsigned long most) { return "own"; }
    void *reallocarray(void *block, unsigned long count, unsigned long size) { return 0; }"#;
const USES_WRAPPERS: &str = r#"#include "common.h"
    int main() { printf("%s %s %d\n", strdup("text"), strndup("text", 2), !!reallocarray(malloc(1), 9, 9)); }"#;

fn shell() -> Shell {
    crate::shell(&[
        ("common.h", include_str!("fast_heap/common.h")),
        ("name.c", include_str!("fast_heap/name.c")),
        ("interface.c", include_str!("fast_heap/interface.c")),
        ("footprint.c", include_str!("fast_heap/footprint.c")),
        ("operators.cpp", include_str!("fast_heap/operators.cpp")),
        ("library.cpp", include_str!("fast_heap/library.cpp")),
        ("loader.c", include_str!("fast_heap/loader.c")),
        ("wrong_size.cpp", include_str!("fast_heap/wrong_size.cpp")),
        ("fork_handlers.c", include_str!("fast_heap/fork_handlers.c")),
        ("migration.c", include_str!("fast_heap/migration.c")),
        ("own.c", OWN_MALLOC),
        ("own.cpp", OWN_NEW),
        ("Cargo.toml", MANIFEST),
        ("src/main.rs", include_str!("fast_heap/app.rs")),
    ])
}

/// Whether the function whose symbol matches a pattern reaches into the thread's cache itself.
fn is_inlined(shell: &Shell, program: &str, function: &str) -> bool {
    let symbol = format!("$(llvm-nm -j {program} | grep -x '{function}')");
    shell.run(&format!("llvm-objdump --disassemble-symbols={symbol} {program}")).contains("%fs:0x")
}

/// Runs a line that must print exactly one note, with this reason. Returns its output.
#[track_caller]
fn steps_aside(shell: &Shell, line: &str, reason: &str) -> String {
    let ended = shell.succeed(line);
    assert_eq!(ended.stderr.lines().count(), 1, "{line}: {}", ended.stderr);
    assert_has(&ended.stderr, &["memopt: note: ", "goes without the fast heap, because", reason]);
    ended.stdout
}

#[test]
fn c_gets_the_behaviour_of_glibc_in_every_kind_of_link() {
    let shell = shell();
    assert_eq!(shell.run("memopt cc clang -O2 interface.c; ./a.out"), "other\n");
    shell.run(&format!("{CC} -c interface.c; {CC} -flto -c interface.c -o lto.o"));
    for link in [
        "interface.o",
        "interface.o -static",
        "interface.o -no-pie -fuse-ld=lld -Wl,--gc-sections",
        "lto.o -flto -fuse-ld=lld",
        "lto.o -flto",
    ] {
        assert_eq!(shell.run(&format!("{CC} {link}; ./a.out")), "fast\n", "{link}");
    }
    assert_has(&shell.run("llvm-readelf -p .comment a.out"), &["contains mimalloc", "Permission is hereby granted"]);
    assert!(shell.litter().is_empty());
}

#[test]
fn memory_stays_bounded_and_goes_back() {
    let shell = shell();
    shell.run(&format!("{CC} footprint.c"));
    for case in "threads queue return list steady large-heap large-block light-threads stacks vast".split(' ') {
        assert_eq!(shell.run(&format!("./a.out {case}")), "fast\n", "{case}");
    }
    assert_eq!(shell.run("ulimit -v 200000; ./a.out limited"), "fast\n");
}

#[test]
fn cpp_gets_every_operator() {
    let shell = shell();
    shell.run(&format!("{CXX} -c operators.cpp"));
    assert_eq!(shell.run("clang++ operators.o; ./a.out"), "other\n");
    for link in ["operators.o", "operators.o -static", "operators.o -static-libstdc++ -Wl,--as-needed"] {
        assert_eq!(shell.run(&format!("{CXX} {link}; ./a.out")), "fast\n", "{link}");
    }
    for lto in ["-flto", "-flto=thin"] {
        assert_eq!(shell.run(&format!("{CXX} {lto} -fuse-ld=lld operators.cpp; ./a.out")), "fast\n", "{lto}");
        assert!(is_inlined(&shell, "a.out", "main"), "{lto}");
    }
}

#[test]
fn blocks_cross_to_libraries_that_are_linked_or_loaded() {
    let shell = shell();
    shell.run("clang++ -shared -fPIC library.cpp -o linked.so; cp linked.so loaded.so");
    for flags in ["", "-flto -fuse-ld=lld -fvisibility=hidden -Wl,--exclude-libs,ALL"] {
        let printed = shell.run(&format!("{CC} -w {flags} loader.c ./linked.so; ./a.out"));
        assert_eq!(printed, "early linked, early loaded, fast\n", "{flags}");
    }
}

#[test]
fn a_release_may_give_the_wrong_size() {
    let shell = shell();
    assert_eq!(shell.run(&format!("{CXX} wrong_size.cpp; ./a.out")), "fast\n");
    assert_eq!(shell.run(&format!("{CXX} -flto -fuse-ld=lld wrong_size.cpp; ./a.out")), "fast\n");
    assert!(is_inlined(&shell, "a.out", "release"));
}

#[test]
fn the_fork_handlers_of_a_library_may_wait_for_a_thread_that_allocates() {
    let shell = shell();
    shell.write("forks.c", "#include \"common.h\"\nvoid spawn(void); int main() { spawn(), puts(heap_name()); }");
    shell.run("clang -shared -fPIC fork_handlers.c -o handlers.so");
    for link in ["./handlers.so", "-static fork_handlers.c"] {
        assert_eq!(shell.run(&format!("{CC} forks.c {link}; timeout 60 ./a.out")), "fast\n", "{link}");
    }
}

#[test]
fn a_coroutine_uses_the_cache_of_the_thread_that_it_has_moved_to() {
    let shell = shell();
    assert_eq!(shell.run(&format!("{CC} -flto -fuse-ld=lld migration.c; ./a.out")), "fast\n");
    assert!(is_inlined(&shell, "a.out", "coroutine"));
}

#[test]
fn emulated_tls_calls_the_allocator() {
    let shell = shell();
    assert_eq!(shell.run(&format!("{CC} -flto -fuse-ld=lld -femulated-tls name.c; ./a.out")), "fast\n");
    assert!(!is_inlined(&shell, "a.out", "main") && !shell.read("a.out").contains("__emutls"));
}

#[test]
fn wrappers_of_malloc_come_from_the_program_and_not_from_a_preloaded_library() {
    let shell = shell();
    shell.write("foreign.c", FOREIGN_WRAPPERS);
    shell.write("a.c", USES_WRAPPERS);
    shell.run("clang -w -shared -fPIC foreign.c -o foreign.so; clang -w -c foreign.c; llvm-ar rc own.a foreign.o");
    assert_eq!(shell.run(&format!("{CC} -fno-builtin a.c; LD_PRELOAD=./foreign.so ./a.out")), "text te 1\n");
    for own in ["own.a", "./foreign.so"] {
        assert_eq!(shell.run(&format!("{CC} -fno-builtin a.c {own}; ./a.out")), "own own 0\n", "{own}");
    }
}

#[test]
fn an_executable_at_a_fixed_address_gets_addresses_that_fit_an_int() {
    let shell = shell();
    shell.write("a.c", "#include \"common.h\"\nint main() { printf(\"%d\", opaque(malloc(9)) < (void *)INT32_MAX); }");
    for (link, is_low) in [("-no-pie", "1"), ("-static", "1"), ("-pie", "0")] {
        assert_eq!(shell.run(&format!("{CC} {link} a.c; ./a.out")), is_low, "{link}");
    }
}

#[test]
fn a_program_that_may_lock_all_its_memory_goes_without() {
    let shell = shell();
    shell.write("lock.c", "int mlockall(int); int lock(void) { return mlockall(1); }");
    shell.run("clang -c name.c lock.c; clang -flto -c lock.c -o lto.o; clang -shared lock.o -o lock.so");
    shell.run("llvm-ar rc lock.a lock.o; llvm-ar rcT thin.a lto.o");
    for input in ["lock.o", "lto.o", "lock.so", "lock.a", "thin.a"] {
        steps_aside(&shell, &format!("{CC} -fuse-ld=lld name.o {input}"), &format!("`mlockall`, in {input}"));
    }
}

#[test]
fn short_lived_blocks_still_move_to_the_stack() {
    let shell = shell();
    shell.write("a.c", SHORT_LIVED);
    for lto in ["-flto", "-flto=thin"] {
        let ended = shell.succeed(&format!("MEMOPT_STATS=1 {CC} {lto} -fuse-ld=lld a.c; ./a.out"));
        assert_has(&ended.stderr, &["stack buffers for heap blocks: 1"]);
        assert!(shell.read("a.out").contains("mimalloc"));
    }
}

#[test]
fn a_program_keeps_its_own_allocator_wherever_that_is() {
    let shell = shell();
    shell.run("clang -O2 -c name.c own.c; clang -flto -c own.c -o lto.o; llvm-ar rc libown.a lto.o");
    shell.run("clang -shared -fPIC own.c -o libshared.so; clang -flto=thin -c own.cpp -o new.o");
    for (inputs, reason) in [
        ("own.o", "its own `malloc`, in own.o"),
        ("lto.o", "its own `malloc`, in lto.o"),
        ("-L. -lown", "its own `malloc`, in libown.a"),
        ("./libshared.so", "its own `malloc`, in libshared.so"),
        ("new.o", "its own `operator new`, in new.o"),
        ("-Wl,--wrap=free", "redefines `free`"),
    ] {
        let line = format!("{CC} -fuse-ld=lld name.o {inputs}; ./a.out");
        assert_eq!(steps_aside(&shell, &line, reason), "other\n");
    }
    // Neither a local function nor a placement form replaces anything.
    shell.write("a.c", "static void free(void) {} void (*keep)(void) = free;");
    shell.write("b.cpp", "void *operator new(unsigned long, int *place) { return place; }");
    assert_eq!(shell.run(&format!("clang -w -flto -c a.c b.cpp; {CC} -fuse-ld=lld name.o a.o b.o; ./a.out")), "fast\n");
}

#[test]
fn other_links_go_without_and_say_why() {
    let shell = shell();
    shell.write("hide", "{ local: *; };");
    shell.write("inspect.c", "#include <malloc.h>\nvoid inspect(void) { malloc_stats(); }");
    for (flags, reason) in [
        ("-shared -fPIC", "a.out goes without the fast heap, because it is a shared library"),
        ("-fsanitize=address", "sanitizer"),
        ("-fsanitize=undefined", "sanitizer"),
        ("-Wl,--version-script=hide", "version script"),
        ("--target=aarch64-linux-gnu", "x86-64 Linux"),
        ("-static inspect.c", "it links only without"),
    ] {
        steps_aside(&shell, &format!("{CC} {flags} name.c"), reason);
        assert!(!shell.read("a.out").contains("mimalloc"), "{flags}");
    }
    // Objects do not change, so only the last link matters.
    shell.run(&format!("{CC} -c name.c -o fast.o; memopt cc clang -O2 -c name.c; cmp name.o fast.o"));
    assert_eq!(shell.run(&format!("{CC} -r name.o -o part.o; clang part.o; ./a.out")), "other\n");

    let broken = shell.fail(&format!("{CC} inspect.c"));
    assert_eq!(broken.matches("undefined reference to `main'").count(), 1, "{broken}");
    for command in ["memopt cc clang -c name.c", "cargo memopt build -r"] {
        assert_has(&shell.fail(&format!("MEMOPT_HEAP=quick {command}")), &["`quick`", "`system` and `fast`"]);
    }
}

#[test]
fn links_are_repeatable_and_caches_follow_the_switch() {
    let shell = shell();
    shell.run("clang -O2 -flto=thin -c name.c");
    let link =
        "memopt cc clang -O2 -flto=thin -fuse-ld=lld name.o -Wl,--thinlto-cache-dir=cache,--dependency-file=deps";
    assert_eq!(shell.run(&format!("{link}; ./a.out")), "other\n");
    assert!(!is_inlined(&shell, "a.out", "main"));
    assert_eq!(
        shell.run(&format!("export MEMOPT_HEAP=fast; {link} -o first; {link}; cmp first a.out; ./a.out")),
        "fast\n"
    );
    assert!(is_inlined(&shell, "a.out", "main"));
    assert!(!shell.read("deps").contains("memopt-malloc.o"));
}

#[test]
fn cargo_follows_the_switch_and_the_global_allocator() {
    let shell = shell();
    assert_eq!(shell.run(&format!("{CARGO} run -qr")), "fast\n");
    assert!(is_inlined(&shell, "target/memopt/release/app", "_ZN3app4main17h.*E"));
    assert_eq!(shell.run("cargo memopt run -qr"), "other\n");
    assert_eq!(steps_aside(&shell, &format!("{CARGO} run -qr -Fown"), "`#[global_allocator]`"), "other\n");
    let static_flags = "RUSTFLAGS=-Ctarget-feature=+crt-static";
    assert_eq!(shell.run(&format!("{static_flags} {CARGO} run -qr")), "fast\n");

    shell.write("Cargo.toml", format!("lib.crate-type = ['cdylib']\n{MANIFEST}"));
    shell.write("src/lib.rs", "#[unsafe(no_mangle)] pub fn make() -> Box<u8> { Box::new(1) }");
    steps_aside(&shell, &format!("{CARGO} build -qr --lib"), "shared library");
    assert!(shell.litter().is_empty());
}

#[test]
fn cargo_finds_the_global_allocator_after_lto() {
    let shell = shell();
    for lto in ["fat", "thin"] {
        let run = format!("CARGO_PROFILE_RELEASE_LTO={lto} {CARGO} run -qr");
        assert_eq!(shell.run(&run), "fast\n", "{lto}");
        // The passes have no part in this.
        assert_eq!(steps_aside(&shell, &format!("MEMOPT_PASSES= {run} -Fown"), "`#[global_allocator]`"), "other\n");
    }
}
