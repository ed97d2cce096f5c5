//! What shows that memopt ran: the mark in `.comment`, and `MEMOPT_STATS`.

use memopt_testkit::shell::{Shell, assert_has};

const MAIN: &str = "int main(void) { return 0; }";

fn marks(shell: &Shell, build: &str, product: &str) -> usize {
    shell.run(&format!("{build}; llvm-readelf -p .comment {product} 2>&1")).matches("memopt version ").count()
}

#[test]
fn optimized_code_is_marked_once() {
    let shell = crate::shell(&[("a.c", MAIN)]);
    for (build, expected) in [
        ("memopt cc clang -O2 -c a.c", 1),
        ("memopt cc clang -O2 -flto -fuse-ld=lld a.c", 1),
        ("memopt cc clang -O2 -flto=thin -fuse-ld=lld a.c", 1),
        ("memopt cc clang -O2 -S -emit-llvm a.c; memopt cc clang -O2 -c a.ll", 1),
        ("memopt cc clang -O0 -c a.c", 0),
        ("memopt cc clang -O2 -fno-ident -c a.c", 0),
        ("MEMOPT_PASSES= memopt cc clang -O2 -c a.c", 0),
        ("MEMOPT_PASSES= MEMOPT_PLACE=before memopt cc clang -O2 -c a.c", 0),
    ] {
        assert_eq!(marks(&shell, &format!("{build} -o out"), "out"), expected, "{build}");
    }
}

#[test]
fn a_rust_program_is_marked_and_counted() {
    let manifest = "package = { name = 'app', edition = '2024' }\n[workspace]";
    let shell = crate::shell(&[("Cargo.toml", manifest), ("src/main.rs", "fn main() {}")]);
    assert_eq!(marks(&shell, "cargo memopt build -qr", "target/memopt/release/app"), 1);
    assert_has(&shell.succeed("MEMOPT_STATS=1 cargo memopt build -qr").stderr, &["memopt: app.", "removed"]);
}

#[test]
fn each_kind_of_removal_is_counted() {
    let source = "#include <stdlib.h>
        #include <string.h>
        struct big { long words[32]; };
        int reload(int *p) { *p = 1; *p = 2; return *p; }
        void copy(struct big *p) { struct big unset; *p = unset; }
        void loop(int *restrict p, int n) { do *p = *p * 3 + n; while (--n); }
        int pick(char *s, int i) { char *p = malloc(4096); memcpy(p, s, 4096); i = p[i]; free(p); return i; }
        int block(int i) { char *p = malloc(40); memset(p, i, 40); p[i] = 0; i = p[i / 2]; free(p); return i; }";
    let shell = crate::shell(&[("a.c", source), ("main.c", MAIN)]);
    // LLVM would leave memopt little to do.
    let line = |setting| format!("MEMOPT_STATS={setting} MEMOPT_PLACE=before memopt cc clang -O2 -c a.c main.c");
    let counts = shell.succeed(&line("1")).stderr;
    assert_has(&counts, &["memopt: a.c: loads removed: ", ", writes removed: ", ", copies removed: 1, "]);
    assert_has(&counts, &["moved out of loops: 1\nmemopt: main.c: nothing removed\n"]);
    shell.run(&line("0"));
    let linked = shell.succeed("MEMOPT_STATS=1 memopt cc clang -O2 -rdynamic -flto -fuse-ld=lld a.c main.c").stderr;
    assert_has(&linked, &["memopt: ld-temp.o: ", "heap blocks removed: 1, stack buffers for heap blocks: 1\n"]);
}
