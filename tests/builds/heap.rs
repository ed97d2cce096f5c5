//! Heap blocks move to the stack under LTO.

const MANIFEST: &str = "package = { name = 'app', edition = '2024' }\nprofile.release.lto = 'fat'\n[workspace]";
const PROGRAM: &str = include_str!("../working_programs/heap_block_lent.rs");

#[test]
fn a_lent_block_moves_to_the_stack_only_if_it_is_freed() {
    let shell = crate::shell(&[("Cargo.toml", MANIFEST), ("src/main.rs", PROGRAM)]);
    assert_eq!(shell.run("cargo memopt run -qr").trim(), "340541 10830");
    let symbols = shell.run("llvm-nm target/memopt/release/app");
    assert!(symbols.lines().any(|line| line.contains("grow_one") && line.contains(".stack.")), "{symbols}");
}

const SCRATCH: &str = r#"
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) static void count(char *to, int n) { for (int i = 0; i < n; i++) to[i] = i; }
__attribute__((noinline)) int last(int n) {
  char *block = malloc(n);
  count(block, n);
  int found = block[n - 1];
  free(block);
  return found;
}
int main(int argc, char **argv) { printf("%d\n", last(3 + argc)); }
"#;
const OWN_MALLOC: &str = r#"
void *__libc_malloc(unsigned long);
long write(int, const void *, unsigned long);
void *malloc(unsigned long size) { if (size == 4) write(1, "seen ", 5); return __libc_malloc(size); }
"#;

#[test]
fn thin_lto_moves_blocks_unless_an_input_has_an_allocator() {
    let shell = crate::shell(&[("main.c", SCRATCH), ("own.c", OWN_MALLOC)]);
    shell.run("clang -O2 -flto=thin -c main.c && clang -O2 -c own.c");
    let link = "memopt cc clang -O2 -flto=thin -fuse-ld=lld -Wl,--thinlto-cache-dir=cache main.o -o main";
    shell.run(link);
    assert_eq!(shell.run("./main").trim(), "3");
    shell.run("clang -O2 -shared -fPIC own.c -o own.so");
    assert_eq!(shell.run("LD_PRELOAD=./own.so ./main").trim(), "3");
    shell.run(&format!("{link} own.o"));
    assert_eq!(shell.run("./main").trim(), "seen 3");
}

#[test]
fn results_are_built_in_boxes_and_vectors_unnoticed() {
    let program = include_str!("../working_programs/results_built_in_place.rs");
    let shell = crate::shell(&[("Cargo.toml", MANIFEST), ("src/main.rs", program)]);
    shell.run("cargo memopt build -qr");
    let printed = shell.run("ulimit -v 100000 && target/memopt/release/app");
    assert_eq!(printed.trim(), "50000 615 [Some(5615), None] 0");
    let code = shell.run("llvm-objdump -dC target/memopt/release/app");
    for function in ["<app::boxed", "<app::pushed"] {
        let is_it = |text: &&str| text.lines().next().is_some_and(|label| label.contains(function));
        let text = code.split("\n\n").find(is_it).expect("it is not inlined");
        assert!(text.contains("cmov") || text.contains("csel"), "{text}");
    }
}
