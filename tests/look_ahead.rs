//! Every mix of a counter, a hazard and a depth of indirection goes through `prefetch`, with all its loads marked as
//! missing. The indices lie between guard pages, and those that the loop never follows are wild.

use memopt_testkit::shell::Shell;

/// Each goes over `order[0..n]`, in some direction. `AHEAD` is where the next iteration looks.
const COUNTERS: [(&str, &str); 5] = [
    ("for (long i = 0; LONG(i < n + beyond); i++)", "i + 1"),
    ("for (int i = 0; LONG(i != (int)(n + beyond)); i++)", "i + 1"),
    ("for (unsigned long i = 0; LONG(i < n + beyond); i += 3)", "i + 3"),
    ("for (long i = n - 1; LONG(i >= -beyond); i--)", "i - 1"),
    ("for (long i = n - 1; LONG(i > -1 - beyond); i -= 2)", "i - 2"),
];

/// What `prepare` does for the loop, and its body.
const HAZARDS: [(&str, &str); 5] = [
    ("", "sum += TARGET;"),
    ("if (i % 7 == 3) order[i] = WILD;", "if (i % 7 != 3) sum += TARGET;"),
    ("beyond = 999;", "if (i < 0 || i >= n) break; sum += TARGET;"),
    ("beyond = 999;", "if (i >= 0 && i < n) sum += TARGET;"),
    (
        "if (i > 0 && i < n - 1) order[i] = WILD;",
        "sum += TARGET; if (AHEAD > 0 && AHEAD < n) order[AHEAD] = sum & 255;",
    ),
];

const TARGETS: [&str; 2] = ["table[order[i]]", "table[table[order[i]]]"];

const PRELUDE: &str = "#include <stdio.h>
#include <sys/mman.h>
#define LONG(condition) __builtin_expect(condition, 1)
#define WILD (-(1L << 50))
long beyond;
int table[256];
";

fn source() -> String {
    let (mut functions, mut calls) = (String::new(), String::new());
    let loops = COUNTERS.iter().flat_map(|counter| HAZARDS.iter().map(move |hazard| (counter, hazard)));
    let mixes = loops.flat_map(|parts| TARGETS.map(|target| (parts, target)));
    for (number, (((counter, ahead), (prepare, body)), target)) in mixes.enumerate() {
        let body = body.replace("TARGET", target).replace("AHEAD", &format!("(long)({ahead})"));
        functions += &format!(
            "__attribute__((noinline)) long loop{number}(long *order, long n, long beyond) {{
               long sum = 0; {counter} {{ {body} }} return sum; }}\n"
        );
        calls += &format!(
            "beyond = 0; for (long i = 0; i < n; i++) {{ order[i] = i * 37 & 255; {prepare} }}
             sum = sum * 3 + loop{number}(order, n, beyond);\n"
        );
    }
    format!(
        "{PRELUDE}{functions}int main(void) {{
           char *pages = mmap(0, 3 << 16, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
           mprotect(pages + (1 << 16), 1 << 16, PROT_READ | PROT_WRITE);
           for (int i = 0; i < 256; i++) table[i] = i * 101 & 255;
           unsigned long sum = 0;
           for (long n = 0; n < 200; n++) for (int at_end = 0; at_end < 2; at_end++) {{
             long *order = at_end ? (long *)(pages + (2 << 16)) - n : (long *)(pages + (1 << 16));
             {calls} }}
           printf(\"%lu\\n\", sum); }}"
    )
}

#[test]
fn no_loop_looks_ahead_at_what_it_would_not_load() {
    let shell = Shell::new(env!("CARGO_BIN_EXE_memopt"), &[("loops.c", &source())]);
    shell.run("clang -O1 -S -emit-llvm loops.c && clang loops.ll -o plain");
    shell.run("sed '/ = load /s/$/, !memopt.misses !9999/; $a!9999 = !{i64 1, i64 1}' loops.ll > marked.ll");
    shell.run("memopt --strict -passes=prefetch marked.ll -o fast.ll && clang fast.ll -o fast");
    assert_eq!(shell.run("./fast"), shell.run("./plain"));

    let module = shell.run("cat fast.ll");
    let prefetching = module.split("\ndefine ").filter(|function| function.contains("call void @llvm.prefetch"));
    assert!(prefetching.count() >= COUNTERS.len() * TARGETS.len(), "{module}");
}
