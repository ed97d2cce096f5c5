//! Findings that share a cause, the cures that need several files, and their check in generated code.

use memopt_testkit::shell::{Shell, assert_has};
use serde_json::{Value, json};

use crate::{FILL, count_compiled, each, explain, fixes_of, parse_findings, shell};

const HEADER: &str = "struct value { int kind; long marks; };\nint kind_of(struct value *);\n";
const ACCESSOR: &str = "int kind_of(struct value *v) { return v->kind & 15; }\n";

/// Each of three files has a small finding because of `kind_of`, and `fill` has one that is larger than any of them.
fn project(definition: &str) -> Shell {
    let user = |name: &str| {
        format!(
            "#include \"value.h\"
int {name}(struct value *v, int *n) {{ int first = *n; int kind = kind_of(v); return first * kind + *n; }}
int {name}_all(struct value *v, int *n) {{ int i = 0; while (kind_of(v + i) < *n) i++; return i; }}"
        )
    };
    let shell = shell(&[("value.h", HEADER), ("a.c", &user("a")), ("b.c", &user("b")), ("c.c", &user("c"))]);
    shell.write("value.c", format!("#include \"value.h\"\n{definition}"));
    shell.write("fill.c", FILL.replace("out[x] = x;", "for (int y = 0; y < 3; y++) out[x] += x * image->width;"));
    shell
}

fn kinds(findings: &[Value]) -> Vec<&Value> {
    each(fixes_of(&findings[0]), "kind")
}

#[test]
fn findings_with_one_blocker_are_ranked_and_shown_together() {
    let shell = project(ACCESSOR);
    let text = shell.run("memopt explain a.c b.c c.c value.c fill.c --top 1");
    let cure = "help: define `kind_of` in its header, as `static inline`";
    assert_has(&text, &["6 findings have one cause, the calls to `kind_of`", cure, "at value.h:2 and value.c:2"]);
    assert_eq!(text.matches("warning[").count(), 1);

    let report: Value = serde_json::from_str(&shell.run("memopt explain *.c --format json")).unwrap();
    let cause = &report["causes"][0];
    assert_eq!((&cause["count"], &cause["fix"]["kind"]), (&json!(6), &json!("inline")));
    for index in cause["findings"].as_array().unwrap() {
        assert_eq!(report["findings"][index.as_u64().unwrap() as usize]["blocker"]["name"], "kind_of");
    }
}

#[test]
fn a_cause_names_each_place_once() {
    let source = "int kind_of(int);
                  int f(int *n) { int a = kind_of(*n), b = kind_of(*n), c = kind_of(*n); return a + b + c + *n; }";
    let text = shell(&[("a.c", source)]).run("memopt explain a.c --top 1");
    assert_has(&text, &["3 findings have one cause, the calls to `kind_of`: also `*n` at a.c:2\n"]);
}

#[test]
fn inlining_removes_the_accesses() {
    let shell = project(ACCESSOR);
    assert_eq!(kinds(&explain(&shell, "a.c value.c"))[..2], ["inline", "lto"]);
    shell.write("value.h", HEADER.replace("int kind_of(struct value *);", &format!("static inline {ACCESSOR}")));
    assert_eq!(explain(&shell, "a.c"), [] as [Value; 0]);
    // What is left is `v->kind` in each function, and one load of `*n` in each.
    assert_eq!(count_compiled(&shell, "clang", "a.c"), (1, 4));
}

#[test]
fn inlining_is_advised_only_if_it_would_help() {
    let cures = |definition: &str, flags: &str| {
        let findings = explain(&project(definition), &format!("a.c value.c {flags}"));
        ["inline", "lto"].map(|kind| kinds(&findings).contains(&&json!(kind)))
    };
    assert_eq!(cures("int kind_of(struct value *v) { v->marks++; return v->kind; }", ""), [true, true]);
    assert_eq!(cures("static long calls; int kind_of(struct value *v) { return calls++; }", ""), [false, true]);
    assert_eq!(cures("int kind_of(struct value *v) { return v->kind++; }", ""), [false, false]);
    assert_eq!(cures("int other(void); int kind_of(struct value *v) { return other(); }", ""), [false, false]);
    assert_eq!(cures(&format!("__attribute__((noinline)) {ACCESSOR}"), ""), [false, false]);
    assert_eq!(cures(ACCESSOR, "-- -flto"), [false, false]);
    assert_has(&project(ACCESSOR).run("memopt explain a.c"), &["whether inlining `kind_of` would help"]);
}

#[test]
fn the_calls_of_a_function_with_no_cure_are_separate_causes() {
    let twice = |name| format!("int {name}(int *p) {{ int v = *p; step(); return v + *p; }}\n");
    let shell = shell(&[("a.c", &format!("void step(void);\n{}{}", twice("a"), twice("b")))]);
    let text = shell.run("memopt explain a.c");
    assert!(text.matches("warning[").count() == 2 && !text.contains("one cause"), "{text}");
}

#[test]
fn rust_gets_the_inline_attribute() {
    let main = "pub struct Bounds { pub limit: Box<u32> }
#[inline(never)]
pub fn count(bounds: &Bounds) -> u32 { let mut n = 0; while scores::score(n) < *bounds.limit { n += 1 } n }";
    let scores = "pub fn score(n: u32) -> u32 { assert!(n < 100); n * n }";
    let shell = shell(&[("app.rs", main), ("scores.rs", scores)]);
    let rustc = "rustc --edition 2024 --crate-type lib -O -g --emit llvm-ir,link";
    shell.run(&format!("{rustc} scores.rs && {rustc} app.rs --extern scores=libscores.rlib"));
    let findings = explain(&shell, "app.ll scores.ll");
    assert_eq!(fixes_of(&findings[0])[0]["advice"], "put `#[inline]` on `scores::score`");
    assert_has(fixes_of(&findings[0])[1]["advice"].as_str().unwrap(), &["`lto = \"thin\"`"]);
}

/// `__restrict` takes four loads out of the loop, and makes every call save the registers that hold them.
const MATCH: &str = "bool test(int);
struct Rule { int low, high, step, *items; bool match(int n) const; };
bool Rule::match(int n) const {
  for (int i = 0;; i++) {
    if (i >= n) return true;
    if (!test(items[i * step] + low * high)) return false;
  }
}";
/// Without an argument, the loop ends in its first iteration.
const MATCH_MAIN: &str = "struct Rule { int low, high, step, *items; bool match(int n) const; };
bool test(int v) { return v > 0; }
int main(int count, char **) {
  int items[100];
  for (int &item : items) item = count - 1;
  for (int i = 0; i < 100; i++) Rule{1, 0, 1, items}.match(100);
}";

#[test]
fn the_profile_decides_whether_a_fix_helps_the_generated_code() {
    let shell = shell(&[("a.cpp", MATCH), ("main.cpp", MATCH_MAIN)]);
    shell.run("memopt cc --profile clang++ -O2 a.cpp main.cpp -o app");
    shell.run("MEMOPT_PROFILE_FILE=short ./app && MEMOPT_PROFILE_FILE=long ./app more");

    let long = explain(&shell, "a.cpp main.cpp --profile long --top 1");
    assert_eq!(kinds(&long), ["inline", "lto", "pure", "restrict", "local-copy"]);
    for fix in fixes_of(&long[0]) {
        let outcome = &fix["without_memopt"];
        assert!(outcome["verdict"] == "better" && outcome["accesses"].as_f64().unwrap() < 0.9, "{fix:#}");
    }

    let short = shell.run("clang++ -O2 -g -S -emit-llvm a.cpp -o - | memopt explain - --profile short --top 1");
    assert_has(
        &short,
        &[
            "do not put `__restrict` after the parameters of `Rule::match`",
            "`Rule::match` then executes",
            "more memory accesses",
        ],
    );
    assert!(!short.contains("help: put `__restrict`"), "{short}");

    let ended = shell.succeed("MEMOPT_LLVM_BIN=/nowhere memopt explain a.cpp --profile short --format json");
    assert_has(&ended.stderr, &["no fix is checked in generated code: cannot find `llc`"]);
    assert!(kinds(&parse_findings(&ended.stdout)).contains(&&json!("restrict")));
}

#[test]
fn exits_that_never_ran_do_not_shorten_a_long_loop() {
    let user = "#include \"value.h\"
int limit = 10000;
int main(void) {
  static struct value v;
  static volatile int sink;
  for (int i = 0; i < limit && !kind_of(&v); i++) {
    #pragma unroll
    for (int k = 0; k < 80; k++) sink;
  }
}";
    let checks = "void abort(void); int kind_of(struct value *v) { if (v->kind < 0) abort(); return v->kind & 15; }";
    let shell = project(checks);
    shell.write("main.c", user);
    shell.run("memopt cc --profile clang -O2 -w main.c value.c -o app && ./app");
    let findings = explain(&shell, "main.c value.c --profile memopt.profile");
    let inline = findings.iter().flat_map(fixes_of).find(|fix| fix["kind"] == "inline").expect("advice to inline");
    // An iteration has about ninety instructions, and inlining saves a few.
    let ratio = inline["without_memopt"]["instructions"].as_f64().unwrap();
    assert!((0.85..1.0).contains(&ratio), "{ratio}");
}
