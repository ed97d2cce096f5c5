//! Advice must be possible to write, must not break the loop, and must be in the user's own words.

use memopt_testkit::shell::assert_has;
use serde_json::{Value, json};

use crate::{each, explain, explain_repeats, fixes_of, shell};

fn findings_of(file: &str, source: &str) -> Vec<Value> {
    explain_repeats(&shell(&[(file, source)]), file)
}

fn findings_in_rust(source: &str) -> Vec<Value> {
    let shell = shell(&[("lib.rs", source)]);
    shell.run("rustc --crate-type lib -O -g -Cno-vectorize-loops --emit llvm-ir lib.rs");
    explain_repeats(&shell, "lib.ll")
}

#[track_caller]
fn only<'f>(findings: &'f [Value], function: &str, variable: &str) -> &'f Value {
    let is_it = |finding: &&Value| {
        finding["function"].as_str().unwrap().ends_with(function)
            && finding["variable"] == variable
            && finding["kind"] != "reload"
    };
    let [finding] = findings.iter().filter(is_it).collect::<Vec<_>>()[..] else {
        panic!("one finding of `{variable}` in `{function}` is expected in {findings:#?}")
    };
    finding
}

fn kinds(finding: &Value) -> Vec<&Value> {
    each(fixes_of(finding), "kind")
}

#[test]
fn restrict_is_advised_only_where_it_can_be_written() {
    let source = "void release(int *);
struct Pool { int **mem; long size; Pool(); ~Pool(); virtual void drain();
  void clear(); };
#define RELEASE { for (long i = 0; i < size; i++) release(mem[i]); }
Pool::Pool() RELEASE
Pool::~Pool() RELEASE
void Pool::drain() RELEASE
void Pool::clear() RELEASE";
    let findings = findings_of("a.cpp", source);
    for function in ["::Pool", "::~Pool", "::drain"] {
        assert_eq!(kinds(only(&findings, function, "this->mem")), ["local-copy"], "in {function}");
    }
    let restrict = &fixes_of(only(&findings, "::clear", "this->mem"))[0];
    assert_eq!(restrict["kind"], "restrict");
    assert_eq!(each(restrict["declarations"].as_array().unwrap(), "line"), [3, 8]);
}

#[test]
fn restrict_is_not_advised_for_an_object_that_is_passed_as_a_pointer() {
    let source = "struct View { int *count; };
void wrapped(View view, int *out) { for (int i = 0; i < *view.count; i++) out[i] = i; }";
    let findings = findings_of("a.cpp", source);
    let restricts = fixes_of(&findings[0]).iter().filter(|fix| fix["kind"] == "restrict");
    assert_eq!(restricts.map(|fix| &fix["advice"]).collect::<Vec<_>>(), ["declare `out` of `wrapped` `__restrict`"]);
}

#[test]
fn a_vtable_pointer_gets_no_copy_and_the_report_says_so() {
    let source = "struct Out { virtual void put(char); void all(const char *s, int n); };
void Out::all(const char *s, int n) { for (int i = 0; i < n; i++) put(s[i]); }";
    let shell = shell(&[("a.cpp", source)]);
    shell.run("clang++ -O2 -gline-tables-only -S -emit-llvm a.cpp");
    for input in ["a.cpp", "a.ll"] {
        let text = shell.run(&format!("memopt explain {input}"));
        assert_has(&text, &["vtable pointer", "no fix was found"]);
        assert!(!text.contains("help:") && !text.contains("_vptr"), "{text}");
    }
}

#[test]
fn a_value_that_the_loop_changes_is_not_copied_before_it() {
    let source = "struct parser { int at; };
int limit;
void step(struct parser *), look(const struct parser *), other(int);
__attribute__((noinline)) void shrink(int by) { limit -= by; }
void handed(struct parser *p, int n) { while (n--) { step(p); other(p->at); } }
void read_only(struct parser *p, int n) { while (n--) { look(p); other(p->at); } }
void global(void) { for (int i = 0; i < limit; i++) { other(i); shrink(i); } }
void assigned(struct parser *p, char *out, int n) { while (n--) { out[n] = 0; p->at += n; } }";
    let findings = findings_of("a.c", source);
    for (function, variable, callee) in [("handed", "p->at", "`step`"), ("global", "limit", "`shrink`")] {
        let finding = only(&findings, function, variable);
        assert!(!kinds(finding).contains(&&json!("local-copy")), "{finding:#}");
        assert_has(&finding["fix_notes"].to_string(), &["a local copy is not advised", callee]);
    }
    assert!(kinds(only(&findings, "read_only", "p->at")).contains(&&json!("local-copy")));
    let assigned = findings.iter().filter(|finding| finding["function"] == "assigned").flat_map(fixes_of);
    let copies: Vec<_> = assigned.filter(|fix| fix["kind"] == "local-copy").map(|fix| &fix["advice"]).collect();
    let advice = "keep `p->at` in a local variable during the loop at line 8, and store it once afterwards";
    assert!(!copies.is_empty() && copies.iter().all(|copy| *copy == advice), "{copies:?}");
}

#[test]
fn a_profile_can_show_that_a_callee_leaves_the_value_alone() {
    let source = "struct parser { int at, steps; };
void step(struct parser *);
int sum(struct parser *p, int n) { int all = 0; while (n--) { step(p); all = all * 3 + p->at; } return all; }";
    let main = "struct parser { int at, steps; };
int sum(struct parser *, int), getpid(void);
void step(struct parser *p) { p->steps += getpid(); }
int main(void) { return sum(&(struct parser){0}, 50); }";
    let shell = shell(&[("a.c", source), ("main.c", main)]);
    shell.run("memopt cc --profile clang -O2 a.c main.c -o app && ./app");
    assert!(kinds(&explain(&shell, "a.c")[0]).is_empty());
    assert_eq!(kinds(&explain(&shell, "a.c --profile memopt.profile")[0]), ["local-copy"]);
}

#[test]
fn a_string_has_the_users_name_and_is_one_finding() {
    let source = "#include <string>
char next();
std::string scan(int n) {
  std::string scalar;
  for (int i = 0; i < n; i++)
    scalar += next();
  return scalar;
}";
    let findings = findings_of("a.cpp", source);
    assert!(kinds(only(&findings, "scan", "scalar")).is_empty());
    assert!(findings.iter().all(|finding| finding["variable"] == "scalar" && finding["function"] == "scan"));
}

#[test]
fn a_container_that_a_loop_enlarges_is_told_once_to_reserve() {
    let cpp = "#include <string>
#include <vector>
char next();
void push(std::vector<char> &all, int n) { while (n--) all.push_back(next()); }
void append(std::string &text, int n) { while (n--) text += next(); }";
    let rust = "#[inline(never)] pub fn push(all: &mut Vec<u8>, n: u32, next: fn() -> u8) {
    for _ in 0..n { all.push(next()) }
}
#[inline(never)] pub fn append(text: &mut String, n: u32, next: fn() -> &'static str) {
    for _ in 0..n { text.push_str(next()) }
}";
    let shell = shell(&[("a.cpp", cpp), ("lib.rs", rust)]);
    shell.run("rustc --crate-type lib -O -g --emit llvm-ir lib.rs");
    for input in ["a.cpp", "lib.ll"] {
        let findings = explain(&shell, input);
        assert!(findings.iter().any(|finding| finding["category"] == "repeats"), "{input}");
        let reserving = findings.iter().filter(|finding| kinds(finding).contains(&&json!("reserve")));
        let mut told: Vec<_> = reserving.map(|finding| [&finding["variable"], &finding["reason"]]).collect();
        told.sort_by_key(|[variable, _]| variable.as_str());
        assert_eq!(told, [["all", "regrowth"], ["text", "regrowth"]], "{input}");
    }
}

#[test]
fn each_index_is_in_its_own_brackets() {
    for (access, name) in [
        ("grid[y][x]", "grid[y][x]"),
        ("grid[y][x * 16]", "grid[y][…]"),
        ("grid[y * 2][x]", "grid[…][x]"),
        ("grid[0][x * 16]", "grid[0][…]"),
        ("rows[y][x * 16]", "rows[y][…]"),
    ] {
        // LLVM adds the index of the outer loop to the address first.
        for [outer, inner] in [["y", "x"], ["x", "y"]] {
            let source = format!(
                "int grid[1024][1024];
void fill(int (*rows)[1024], int n, int *out) {{
  for (long {outer} = 0; {outer} < n; {outer}++) for (long {inner} = 0; {inner} < n; {inner}++)
    for (int i = 0; i < n; i++) out[i] = {access} + i;
}}"
            );
            assert_eq!(each(&findings_of("a.c", &source), "variable"), [name], "{access} with {outer} outermost");
        }
    }
}

#[test]
fn a_pointer_that_was_cast_has_the_name_of_its_own_variable() {
    let source = "struct head { int count; }; struct array { struct head head; int length; };
struct value { long kind; struct head *to; };
void fill(struct value v, int *out) {
  struct array *array = (struct array *)v.to;
  for (int i = 0; i < array->length; i++) out[i] = i;
}";
    assert_eq!(each(&findings_of("a.c", source), "variable"), ["array->length"]);
}

#[test]
fn the_loop_is_named_where_the_user_wrote_it() {
    let header = "struct image { int width; };\nstatic inline int width(struct image *self) { return self->width; }";
    let source = "#include \"image.h\"
void next_row(void);
void fill(struct image *picture, int *out, int rows) {
  while (rows--) {
    next_row();
    for (int x = 0; x < width(picture); x++)
      out[x] = x;
  }
}";
    let findings = explain(&shell(&[("image.h", header), ("a.c", source)]), "a.c");
    let place = json!({ "location": { "file": "a.c", "line": 6, "column": 5 }, "label": "in this loop" });
    assert_eq!(findings[0]["places"], json!([place]));
    let advice = json!("copy `picture->width` to a local variable before the loop at a.c:6");
    assert!(each(fixes_of(&findings[0]), "advice").contains(&&advice), "{findings:#?}");
}

#[test]
fn rust_has_the_users_names_and_cures() {
    let source = "pub struct P { pub stack: Vec<u32>, pub cur: u32 }
extern \"Rust\" { fn step(p: &mut P); }
pub fn changes(p: &mut P, n: u32) {
    for _ in 0..n {
        unsafe { step(p) };
        let c = p.cur;
        p.stack.push(c);
        p.cur = c + 1;
    }
}
pub struct Step(pub u32);
pub struct Inner { pub items: Vec<u32>, pub step: Step }
pub struct Outer { pub inner: Box<Inner> }
#[inline(never)]
pub fn bump(o: &mut Outer, order: &[usize]) {
    for &i in order {
        o.inner.items[i] += o.inner.step.0;
    }
}
pub struct Span { pub start: Step, pub marks: Box<u32> }
#[inline(never)]
pub fn mark(spans: &mut [Box<Span>], n: u32) {
    for span in spans {
        for i in 0..n {
            *span.marks ^= span.start.0.wrapping_mul(i);
        }
    }
}";
    let findings = findings_in_rust(source);
    let (stack, cur) = (only(&findings, "changes", "p.stack"), only(&findings, "changes", "p.cur"));
    assert_eq!((kinds(stack), kinds(cur)), (vec![], vec![]));
    assert_eq!(stack["places"][0]["location"]["line"], 4);

    let slice = &fixes_of(only(&findings, "bump", "o.inner.items"))[0];
    assert_eq!(slice["kind"], "slice");
    assert_has(slice["advice"].as_str().unwrap(), &["`&mut o.inner.items[..]`", "the loop at line 16"]);
    only(&findings, "bump", "o.inner.step");
    for name in findings.iter().flat_map(|finding| [&finding["variable"], &finding["blocker"]["name"]]) {
        assert!(!["iter", ".0", "pointer"].iter().any(|part| name.to_string().contains(part)), "{name}");
    }
}
