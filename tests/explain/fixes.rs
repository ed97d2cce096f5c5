//! Each kind of fix, applied to the source as a programmer would.

use memopt_testkit::shell::assert_has;
use serde_json::Value;

use crate::{FILL, count_accesses, count_compiled, each, explain, explain_repeats, fixes_of, parse_findings, shell};

const COUNT: &str = "int limit;
int score(int);
int count(void) { int n = 0; while (score(n) < limit) n++; return n; }
";
const TOTAL: &str = "struct Stats { long total; void add(const long *items, long n); };
void Stats::add(const long *items, long n) { for (long i = 0; i < n; i++) total += items[i]; }
";

#[track_caller]
fn assert_advises(findings: &[Value], kind: &str, advice: &str) {
    let mut fixes = findings.iter().flat_map(fixes_of);
    assert!(fixes.any(|fix| fix["kind"] == kind && fix["advice"] == advice), "no such {kind} fix in {findings:#?}");
}

#[track_caller]
fn edited(source: &str, edits: &[(&str, &str)]) -> String {
    edits.iter().fold(source.to_owned(), |text, (old, new)| {
        assert_has(&text, &[old]);
        text.replace(old, new)
    })
}

/// The fix must be advised, and after the edits clang must leave fewer accesses, and memopt none to explain.
#[track_caller]
fn follow(file: &str, source: &str, (kind, advice): (&str, &str), edits: &[(&str, &str)]) {
    let shell = shell(&[(file, source)]);
    assert_advises(&explain(&shell, file), kind, advice);
    let before = count_compiled(&shell, "clang", file);
    shell.write(file, edited(source, edits));
    let after = count_compiled(&shell, "clang", file);
    assert!(after < before, "{after:?} accesses after the fix, and {before:?} before");
    assert_eq!(explain_repeats(&shell, file), [] as [Value; 0]);
}

#[test]
fn restrict_in_c() {
    follow("a.c", FILL, ("restrict", "declare `out` of `fill` `restrict`"), &[("*out", "*restrict out")]);
    follow("a.c", FILL, ("restrict", "declare `image` of `fill` `restrict`"), &[("*image", "*restrict image")]);
}

#[test]
fn restrict_in_cpp() {
    let advice = "declare `items` of `Stats::add` `__restrict`";
    follow("a.cpp", TOTAL, ("restrict", advice), &[("*items", "*__restrict items")]);
    let advice = "put `__restrict` after the parameters of `Stats::add`";
    follow("a.cpp", TOTAL, ("restrict", advice), &[("long n)", "long n) __restrict")]);
}

#[test]
fn restrict_removes_a_copy() {
    let source = "struct big { long words[32]; };
void move(struct big *to, struct big *from, long *count) { struct big kept = *from; ++*count; *to = kept; }";
    follow("a.c", source, ("restrict", "declare `count` of `move` `restrict`"), &[("*count)", "*restrict count)")]);
}

#[test]
fn pure() {
    let edit = ("int score(int);", "__attribute__((pure)) int score(int);");
    follow("a.c", COUNT, ("pure", "declare `score` `__attribute__((pure))`"), &[edit]);
}

#[test]
fn pure_is_not_advised_against_another_file() {
    let shell = shell(&[
        ("a.c", COUNT),
        ("reads.c", "int bias; int score(int n) { return n + bias; }"),
        ("writes.c", "int calls; int score(int n) { return n + calls++; }"),
    ]);
    assert_eq!(each(fixes_of(&explain(&shell, "a.c reads.c")[0]), "kind"), ["inline", "lto", "pure", "local-copy"]);
    assert_eq!(each(fixes_of(&explain(&shell, "a.c writes.c")[0]), "kind"), ["local-copy"]);
}

#[test]
fn constant() {
    let source = "int last; int hash(int);\nvoid mix(int x) { last = x; last = hash(x); }";
    let edit = ("int hash", "__attribute__((const)) int hash");
    follow("a.c", source, ("const", "declare `hash` `__attribute__((const))`"), &[edit]);
}

#[test]
fn static_function() {
    let source = COUNT.replace("int score(int);", "[[gnu::noinline]] inline int score(int n) { return n * n; }");
    let advice = "make `score` `static`, or put it in an unnamed namespace";
    follow("a.cpp", &source, ("static", advice), &[(" inline ", " static ")]);
    let source = COUNT.replace("int score(int);", "__attribute__((weak)) int score(int n) { return n * n; }");
    follow("a.c", &source, ("static", "make `score` `static`"), &[("__attribute__((weak))", "static")]);
}

#[test]
fn local_copy_before_a_loop() {
    let advice = "copy `image->width` to a local variable before the loop at line 3";
    follow("a.c", FILL, ("local-copy", advice), &[("0; x < image->width", "0, width = image->width; x < width")]);
}

#[test]
fn local_copy_of_a_store() {
    let advice = "keep `this->total` in a local variable during the loop at line 2, and store it once afterwards";
    let edits = [("{ for", "{ long sum = total; for"), ("total += items[i];", "sum += items[i]; total = sum;")];
    follow("a.cpp", TOTAL, ("local-copy", advice), &edits);
}

#[test]
fn local_copy_instead_of_a_reload() {
    let source = "int twice(int *p, int *q) { int first = *p; *q = 0; return first + *p; }";
    follow("a.c", source, ("local-copy", "keep `*p` in a local variable, and use that here"), &[("+ *p", "+ first")]);
}

#[test]
fn local_copy_names_no_private_member_of_a_library() {
    let source = "#include <vector>
void blank(std::vector<char> &text) { for (std::size_t i = 0; i < text.size(); i++) text[i] = ' '; }";
    let edits =
        [("{ for", "{ char *p = text.data(); auto n = text.size(); for"), ("< text.size()", "< n"), ("text[", "p[")];
    let advice = "copy `text.data()` and `text.size()` to local variables before the loop at line 2, and use those";
    follow("a.cpp", source, ("slice", advice), &edits);
}

#[test]
fn a_fix_that_would_not_help_is_not_advised() {
    // The pointers come from memory, so `restrict` on the parameter says nothing of them.
    let source = "struct pair { int *count, *out; };
void fill(struct pair *p) { int *count = p->count, *out = p->out; for (int i = 0; i < *count; i++) out[i] = 0; }
int a(int), b(int), top;
int both(void) { int n = 0; while (a(n) + b(n) < top) n++; return n; }";
    let shell = shell(&[("a.c", source)]);
    for function in ["fill", "both"] {
        let findings = explain(&shell, &format!("a.c --function {function}"));
        let promises = fixes_of(&findings[0]).iter().filter(|fix| fix["kind"] != "memopt");
        assert_eq!(promises.map(|fix| &fix["kind"]).collect::<Vec<_>>(), ["local-copy"], "in {function}");
    }
}

#[test]
fn building_with_memopt() {
    let source = "int found;\nvoid scan(float *a, long n) { for (long i = 0; i < n; i++) if (a[i] > 0) found = i; }";
    let shell = shell(&[("a.c", source)]);
    assert_eq!(explain(&shell, "a.c"), [] as [Value; 0]);
    assert_advises(&explain(&shell, "a.c --as-compiled"), "memopt", "build with `memopt cc` or `cargo memopt`");
    let before = count_compiled(&shell, "clang", "a.c");
    shell.run("memopt compiled.ll -o optimized.ll");
    assert_eq!((before.0, count_accesses(&shell, "optimized.ll").0), (2, 1));
}

#[test]
fn a_loop_that_memopt_versions_keeps_its_other_fixes() {
    let source = "struct buffer { char *data; long length; };
void blank(struct buffer *b) { for (long i = 0; i < b->length; i++) b->data[i] = ' '; }";
    let shell = shell(&[("a.c", source)]);
    assert_eq!(each(fixes_of(&explain(&shell, "a.c")[0]), "kind"), ["restrict", "local-copy", "memopt"]);
    assert_has(&shell.succeed("clang -O2 -S -emit-llvm a.c -o - | memopt -stats").stderr, &["test for overlap"]);
}

#[test]
fn rust_gets_references_and_local_copies() {
    let source = "#[unsafe(no_mangle)]
pub unsafe fn mark(out: *mut u32, count: usize, step: *const u32) {
    for index in 0..count { unsafe { *out.add(index) ^= *step } }
}
pub struct Counter { pub total: Box<u64>, pub items: Vec<u64> }
#[unsafe(no_mangle)]
pub fn add(c: &mut Counter) {
    for item in &c.items { *c.total += item }
}
";
    let shell = shell(&[("Cargo.toml", "package = { name = 'app', edition = '2024' }\n[workspace]")]);
    let build = |source: &str| {
        shell.write("src/lib.rs", source);
        let flags = "-O -Cno-vectorize-loops -Cllvm-args=-unroll-runtime=false";
        shell.run(&format!("rustc --edition 2024 --crate-type lib {flags} --emit llvm-ir src/lib.rs"));
        let findings = parse_findings(&shell.succeed("cargo memopt explain --format json").stdout);
        (count_accesses(&shell, "lib.ll").0, findings)
    };
    let (before, findings) = build(source);
    assert_advises(
        &findings,
        "reference",
        "make `step` of `mark` a `&mut` or `&` reference, and have its callers pass one",
    );
    let advice = "keep `*c.total` in a local variable during the loop at line 8, and store it once afterwards";
    assert_advises(&findings, "local-copy", advice);
    assert!(findings.iter().all(|finding| finding["location"]["file"] == "src/lib.rs"));
    assert!(findings.iter().flat_map(fixes_of).all(|fix| !fix.to_string().contains("restrict")));

    let local =
        [("for item", "let mut sum = *c.total; for item"), ("*c.total += item }", "sum += item } *c.total = sum")];
    let (after, findings) = build(&edited(&edited(source, &local), &[("*const u32", "&u32")]));
    assert_eq!((after, findings), (before - 2, Vec::new()));
}
