//! The summary, and the findings of allocations, copies and misses.

use memopt_testkit::shell::{Shell, assert_has};
use serde_json::{Value, json};

use crate::{each, explain, fixes_of, parse_findings, shell};

/// Profiles the sources, and gives the findings that are not of repeated accesses.
fn profiled(shell: &Shell, compiler: &str, sources: &str) -> Vec<Value> {
    let expected = shell.run(&format!("{compiler} -O2 {sources} -o plain && ./plain"));
    assert_eq!(shell.run(&format!("memopt cc --profile {compiler} -O2 {sources} -o app && ./app")), expected);
    costs(explain(shell, &format!("{sources} --profile memopt.profile")))
}

fn costs(mut findings: Vec<Value>) -> Vec<Value> {
    findings.retain(|finding| finding["category"] != "repeats");
    findings
}

#[track_caller]
fn only_in<'a>(findings: &'a [Value], function: &str) -> &'a Value {
    let found: Vec<&Value> = findings.iter().filter(|finding| finding["function"] == function).collect();
    assert_eq!(found.len(), 1, "in {function}: {:#?}", each(findings, "message"));
    found[0]
}

fn fix_kinds(finding: &Value) -> Vec<&Value> {
    each(fixes_of(finding), "kind")
}

/// The line of the place with this label.
fn line_of<'a>(finding: &'a Value, label: &str) -> Option<&'a Value> {
    let places = finding["places"].as_array().unwrap();
    places.iter().find(|place| place["label"].as_str().unwrap().contains(label)).map(|place| &place["location"]["line"])
}

fn text<'a>(finding: &'a Value, member: &str) -> &'a str {
    finding[member].as_str().unwrap_or_else(|| panic!("no {member} in {finding}"))
}

const WRAPPERS: &str = "#include <stdlib.h>
void *grab(size_t size) { void *block = malloc(size); if (!block) abort(); return block; }
void drop(void *block) { free(block); }
";
const WRAPPED: &str = "#include <stdio.h>
void *grab(size_t), drop(void *), *kept[500];
int brief(int i) {
  char *text = grab(16 + i % 2 * 16);
  int length = sprintf(text, \"%d\", i);
  drop(text);
  return length;
}
void lasting(int i) {
  kept[i] = grab(24);
}
";
const DRIVER: &str = "int brief(int); void lasting(int);
int main(void) {
  int sum = 0;
  for (int i = 0; i < 500; i++) lasting(i);
  for (int i = 0; i < 900; i++) sum += brief(i);
  for (int i = 0; i < 100; i++) sum -= brief(i);
  __builtin_printf(\"%d\", sum);
}
";

#[test]
fn a_block_from_a_wrapper_in_another_file_is_charged_to_the_line_that_asked() {
    let shell = shell(&[("heap.c", WRAPPERS), ("a.c", WRAPPED), ("main.c", DRIVER)]);
    let findings = profiled(&shell, "clang", "heap.c a.c main.c");
    assert_eq!(each(&findings, "reason"), ["allocation", "short-lived-allocation"]);
    let [brief, lasting] = [only_in(&findings, "brief"), only_in(&findings, "lasting")];
    assert_eq!((&brief["variable"], &brief["location"]["line"]), (&json!("text"), &json!(4)));
    assert_eq!(brief["measured"]["runs"], 1000);
    assert_eq!(["bytes", "largest", "short_lived"].map(|member| &brief["details"][member]), [24_000, 32, 1000]);
    assert_eq!(line_of(brief, "90% of them come through"), Some(&json!(5)));
    assert_eq!(line_of(brief, "allocator is called"), Some(&json!(2)));
    // That the wrapper returns the block is no escape.
    assert_eq!(line_of(brief, "escapes"), None);
    assert_eq!(fix_kinds(brief), ["slice", "reuse", "fast-heap"]);
    assert_eq!((&lasting["details"]["short_lived"], line_of(lasting, "escapes")), (&json!(0), Some(&json!(10))));

    // The wrapper need not be among the inputs, and merging loses nothing.
    shell.run("memopt profile --merge memopt.profile memopt.profile -o twice");
    assert_eq!(only_in(&costs(explain(&shell, "a.c --profile twice")), "brief")["measured"]["runs"], 2000);
    assert_eq!(each(&explain(&shell, "a.c --profile twice --function last"), "function"), ["lasting"]);
}

#[test]
fn the_summary_comes_first_and_agrees_with_the_shares() {
    let shell = shell(&[("heap.c", WRAPPERS), ("a.c", WRAPPED), ("main.c", DRIVER)]);
    profiled(&shell, "clang", "heap.c a.c main.c");
    let json = shell.run("memopt explain heap.c a.c main.c --profile memopt.profile --format json");
    let parts = serde_json::from_str::<Value>(&json).unwrap()["summary"]["parts"].as_array().unwrap().clone();
    assert_eq!(each(&parts, "category"), ["allocation", "copies", "misses", "repeats"]);
    let shares: Vec<f64> =
        costs(parse_findings(&json)).iter().map(|finding| finding["share"].as_f64().unwrap()).collect();
    let allocation = parts[0]["share"].as_f64().unwrap();
    assert!(allocation > 0.5 && allocation < 1.0 && (shares[0] + shares[1] - allocation).abs() < 1e-9, "{json}");
    assert!((shares[0] / shares[1] - (500.0 * 90.0) / (1000.0 * 35.0)).abs() < 1e-9, "{shares:?}");

    let report = shell.run("memopt explain heap.c a.c main.c --profile memopt.profile");
    assert!(report.starts_with("Where memory takes time"), "{report}");
    assert_has(&report, &["1,500 blocks", "% of the time)", "100% were freed before the next allocation"]);
    assert!(!shell.run("memopt explain a.c").contains("of the time"));
}

#[test]
fn a_caller_with_no_counters_is_not_mistaken_for_an_earlier_one() {
    let source = "void *grab(unsigned long), nothing(void); void first(void) { nothing(); }";
    let main = "void *grab(unsigned long), first(void); void nothing(void) {}
int main(void) { first(); for (int i = 0; i < 1000; i++) grab(8); }";
    let shell = shell(&[("heap.c", WRAPPERS), ("a.c", source), ("main.c", main)]);
    shell.run("clang -c main.c && memopt cc --profile clang -O2 heap.c a.c main.o && ./a.out");
    assert_eq!(each(&explain(&shell, "heap.c a.c --profile memopt.profile"), "function"), ["grab"]);
}

#[test]
fn without_a_profile_a_block_in_a_loop_has_the_decision_of_its_pass() {
    let source = "#include <stdlib.h>
#include <string.h>
void keep(char *); char *last;
#define LOOP(name, size, use) int name(const char *in, int n) { int sum = 0; for (int i = 0; i < n; i++) { \\
  char *p = malloc(size); use; sum += p[i]; free(p); } return sum; }
LOOP(local, 64, strcpy(p, in))
LOOP(large, 4000, strcpy(p, in))
LOOP(copied, n, memcpy(p, in, n))
LOOP(changed, n, memcpy(p, in, n); p[n / 2]++)
void passed(int n) {
  while (n--) {
    char *p = malloc(8);
    keep(p);
    free(p);
  }
}
void once(void) { last = malloc(8); }
";
    let findings = costs(explain(&shell(&[("a.c", source)]), "a.c"));
    assert_eq!(findings.len(), 5, "{findings:#?}");
    for (function, reason, decision, has_memopt) in [
        ("local", "short-lived-allocation", "buffer on the stack", true),
        ("large", "short-lived-allocation", "too large", false),
        ("copied", "read-only-clone", "removes the block", true),
        ("changed", "short-lived-allocation", "cannot use the original instead", true),
        ("passed", "short-lived-allocation", "code that cannot be seen", false),
    ] {
        let finding = only_in(&findings, function);
        assert_eq!(finding["reason"], reason, "{function}");
        assert_has(text(finding, "decision"), &[decision]);
        assert_eq!(fix_kinds(finding).contains(&&json!("memopt")), has_memopt, "{function}");
    }
    assert_eq!(line_of(only_in(&findings, "passed"), "escapes"), Some(&json!(13)));
}

#[test]
fn cpp_containers_regrow_and_are_cloned() {
    let source = "#include <cstdio>
#include <string>
#include <vector>
#define APART [[gnu::noinline]]
APART long count(const std::string &text) { std::printf(\"%.0s\", text.c_str()); return text.size(); }
APART long only_reads(const std::string &all) { std::string own = all; return count(own); }
APART long changes(const std::string &all) { std::string own = all; own[1]++; return count(own); }
APART long pushes(int n) { std::vector<long> all; while (n--) all.push_back(n); return all[3]; }
APART long reserves(int n) { std::vector<long> all(n); while (n--) all[n] = n; return all[3]; }
APART void add_word(std::string *to) { *to += \"ten bytes \"; }
APART long appends(int n) { std::string out; while (n--) add_word(&out); return count(out); }
int main(int one, char **) {
  std::string name(40 * one, 'a');
  long sum = 0;
  for (int i = 0; i < 100; i++)
    sum += only_reads(name) + changes(name) + pushes(100 * one) + reserves(4 * one + i % 2) + appends(20 * one);
  std::printf(\"%ld\", sum);
}";
    let mut findings = profiled(&shell(&[("a.cpp", source)]), "clang++", "a.cpp");
    findings.retain(|finding| finding["category"] == "allocation");
    for (function, reason, variable, fix) in [
        ("only_reads", "read-only-clone", "own", "borrow"),
        ("changes", "short-lived-allocation", "own", "slice"),
        ("pushes", "regrowth", "all", "reserve"),
        ("reserves", "short-lived-allocation", "all", "slice"),
        ("appends", "regrowth", "out", "reserve"),
    ] {
        let finding = only_in(&findings, function);
        assert_eq!([&finding["reason"], &finding["variable"], fix_kinds(finding)[0]], [reason, variable, fix]);
    }
    let pushes = &only_in(&findings, "pushes")["details"];
    assert_eq!([&pushes["regrown"], &pushes["largest"]], [700, 1024]);
}

#[test]
fn rust_moves_and_clones_are_found_with_and_without_a_profile() {
    let source = "use std::hint::black_box;
#[derive(Clone)]
pub struct Big([u64; 512]);
#[inline(never)] fn eat(big: Big) -> u64 { black_box(&big).0[7] }
#[inline(never)] fn make(x: u64) -> Big { Big([black_box(x); 512]) }
#[inline(never)] fn clones(big: &Big, n: u64) -> u64 { let mut sum = 0; for _ in 0..n { sum += eat(big.clone()) } sum }
#[inline(never)] fn pushes(n: u64) -> Vec<Big> { let mut all = Vec::new(); for i in 0..n { all.push(make(i)) } all }
#[inline(never)] fn measure(text: &String) -> usize { black_box(text.len()) }
#[inline(never)] fn strings(text: &String, n: u64) -> usize {
    let mut sum = 0;
    for _ in 0..n { let own = text.clone(); sum += measure(black_box(&own)) }
    sum
}
fn main() {
    let n = black_box(200);
    println!(\"{} {} {}\", clones(&make(1), n), black_box(pushes(n)).len(), strings(black_box(&\"text\".into()), n));
}";
    let shell =
        shell(&[("Cargo.toml", "package = { name = 'app', edition = '2024' }\n[workspace]"), ("src/main.rs", source)]);
    assert_eq!(shell.succeed("cargo memopt profile run").stdout, "200 200 800\n");
    let report = |options| {
        costs(parse_findings(&shell.succeed(&format!("cargo memopt explain --format json {options}")).stdout))
    };
    let (guessed, measured) = (report("--as-compiled"), report("--as-compiled --profile memopt.profile"));
    for findings in [&guessed, &measured] {
        let find = |function: &str, category: &str| {
            let found = findings.iter().find(|found| found["function"] == function && found["category"] == category);
            found.unwrap_or_else(|| panic!("no {category} in {function}: {:#?}", each(findings, "message")))
        };
        for (function, verb, fix) in [("app::clones", "copied", "borrow"), ("app::pushes", "moved", "box")] {
            assert_has(text(find(function, "copies"), "message"), &["a `Big` of 4,096 bytes", verb]);
            assert_eq!(fix_kinds(find(function, "copies"))[0], fix);
        }
        assert_eq!(fix_kinds(find("app::strings", "allocation"))[0], "borrow");
    }
    assert!(each(&guessed, "reason").contains(&&json!("regrowth")));
    let strings = only_in(&measured, "app::strings");
    assert_eq!([&strings["details"]["bytes"], &strings["details"]["short_lived"]], [800, 200]);
}

#[test]
fn a_large_copy_has_its_type_and_the_decision_of_its_pass() {
    let source = "struct big { long words[64]; }; struct small { long words[20]; };
void look(struct big *), glance(struct small *), read_into(char *);
void kept(struct big *in) { struct big own = *in; look(&own); }
void few(struct small *in) { struct small own = *in; glance(&own); }
void cleared(void) { char line[4096] = {0}; read_into(line); }
long needless(const struct big *in, int i) { struct big own = *in; return own.words[i]; }
";
    let shell = shell(&[("a.c", source)]);
    let findings = costs(explain(&shell, "a.c"));
    assert_eq!(each(&findings, "function"), ["cleared", "kept"]);
    assert_eq!(findings[0]["message"], "`line`, a `char[4096]` of 4,096 bytes, is filled");
    assert_eq!(findings[1]["message"], "a `big` of 512 bytes is copied to `own`");
    assert_has(text(&findings[1], "decision"), &["memopt keeps it, as the temporary"]);
    let as_compiled = explain(&shell, "a.c --as-compiled --function needless");
    assert_has(text(only_in(&as_compiled, "needless"), "decision"), &["memopt removes it"]);
}

#[test]
fn a_miss_has_its_pattern_and_the_decision_of_its_pass() {
    let source = "#define APART __attribute__((noinline))
enum { N = 20000 };
int table[1 << 21], order[N], grid[1024][1024];
struct full { long a, b, c, d; } dense[4 * N];
struct wide { int id; long mass; char name[104]; } sparse[2 * N];
APART int gather(int n) { int s = 0; for (int i = 0; i < n; i++) s = s * 3u + table[order[i]]; return s; }
APART int search(int n) { int i = 0; while (i < n && table[order[i] ^ 0x80400] == 0) i++; return i; }
APART int column(int n) { int s = 0; for (int y = 0; y < n; y++) s = s * 3u + grid[y][n % 7]; return s; }
APART long masses(int n) { long s = 0; for (int i = 0; i < n; i++) s = s / 3 + sparse[i].mass; return s; }
struct lent { long key; char name[56]; } lent[2 * N];
APART int initial(const char *name) { return *name; }
APART long lends(int n) { long s = 0; for (struct lent *p = lent; p < lent + n; p++) s = s / 3 + p->key + initial(p->name); return s; }
APART long all(int n) { long s = 0; for (struct full *p = dense; p < dense + n; p++) s = s / 3 + p->a + p->b + p->c; return s; }
int main(int one, char **words) {
  for (int i = 0; i < N; i++) order[i] = (i * i + i) * 2654435761u >> 11;
  table[one] = grid[one][one] = sparse[one].mass = dense[one].a = lent[one].key = one - 1;
  return gather(N * one) + search(N * one) - N + column(1024 * one) + masses(2 * N * one) + all(4 * N * one)
    + lends(2 * N * one);
}";
    let shell = shell(&[("a.c", source)]);
    let findings = profiled(&shell, "clang", "a.c");
    assert_eq!(findings.len(), 4, "{:#?}", each(&findings, "message"));
    let [gather, search, column] = ["gather", "search", "column"].map(|function| only_in(&findings, function));
    assert_has(text(gather, "explanation"), &["indirect"]);
    assert_has(text(gather, "decision"), &["memopt prefetches it"]);
    assert_eq!([&gather["details"]["stride"], &gather["details"]["line_use"]], [&Value::Null, &json!(4)]);
    assert_has(text(search, "decision"), &["does not prefetch it, as", "loop"]);
    assert_eq!(fix_kinds(search), ["prefetch", "locality"]);
    assert_eq!(column["details"]["stride"], 4096);

    let layout = &only_in(&findings, "masses")["layout"];
    assert_eq!([&layout["size"], &layout["used"]], [120, 8]);
    assert_eq!(each(layout["fields"].as_array().unwrap(), "heat"), ["cold", "padding", "hot", "cold"]);
    let report = shell.run("memopt explain a.c --profile memopt.profile --reason sparse-struct");
    assert_has(&report, &["uses 8 of the 120 bytes of `wide`", "0 |----....########-----", "8  # mass: 8 bytes"]);
}
