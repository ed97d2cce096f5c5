//! What is found, in which inputs, and how it is chosen.

use memopt_testkit::shell::assert_has;
use serde_json::{Value, json};

use crate::{FILL, each, explain, parse_findings, shell};

#[test]
fn a_finding_has_both_places_and_names() {
    let shell = shell(&[("a.c", FILL)]);
    let [finding] = &explain(&shell, "a.c")[..] else { panic!("one finding is expected") };
    let expected = [
        ("/function", json!("fill")),
        ("/access", json!("load")),
        ("/kind", json!("invariant-load")),
        ("/variable", json!("image->width")),
        ("/location", json!({ "file": "a.c", "line": 3, "column": 30 })),
        ("/reason", json!("same-type")),
        ("/blocker/location", json!({ "file": "a.c", "line": 4, "column": 12 })),
        ("/blocker/name", json!("out[x]")),
        ("/fixes/0/location/line", json!(2)),
    ];
    for (pointer, value) in expected {
        assert_eq!(finding.pointer(pointer), Some(&value), "{pointer}");
    }
    assert!(finding["weight"].as_f64().unwrap() > 1.0);
}

#[test]
fn an_escaped_local_names_its_first_escape() {
    let source = "void look(__attribute__((noescape)) int *), keep(int *), other(void);
        int f(void) {
            int x;
            look(&x);
            keep(&x);
            keep(&x);
            x = 1;
            other();
            return x;
        }";
    let shell = shell(&[("a.c", source)]);
    let [finding] = &explain(&shell, "a.c")[..] else { panic!("one finding is expected") };
    assert_eq!(finding["reason"], "escaped");
    assert_eq!(finding["blocker"]["location"]["line"], 8);
    assert_eq!(finding["blocker"]["escape"]["location"]["line"], 5);
}

#[test]
fn every_kind_of_input_gives_the_same_line() {
    let shell = shell(&[("src/a.c", &FILL.replace("int width", "WIDTH"))]);
    let command = json!(["gcc", "-DWIDTH=int width", "-O2", "-c", "a.c", "-o", "a.o"]);
    let database = json!([{ "directory": shell.path("src"), "file": "a.c", "arguments": command }]);
    shell.write("compile_commands.json", database.to_string());
    shell.run("clang -O2 -g '-DWIDTH=int width' -c -emit-llvm src/a.c -o full.bc");
    shell.run("clang -O2 -gline-tables-only '-DWIDTH=int width' -S -emit-llvm src/a.c -o lines.ll");
    for input in ["src/a.c -- '-DWIDTH=int width'", "compile_commands.json", "full.bc", "lines.ll", "- < lines.ll"] {
        let findings = explain(&shell, input);
        assert_eq!(each(&findings, "location"), [&json!({ "file": "src/a.c", "line": 3, "column": 30 })], "{input}");
        assert_eq!(findings[0]["variable"].is_null(), input.contains("lines"), "{input}");
    }
    assert!(!shell.path("src/a.o").exists() && shell.litter().is_empty());
}

#[test]
fn flags_for_the_compiler_count_and_leave_no_files() {
    let shell = shell(&[("a.c", &format!("#ifndef __OPTIMIZE_SIZE__\n#error\n#endif\n{FILL}")), ("level", "-Os")]);
    assert!(!explain(&shell, "a.c -- @level -save-temps -save-stats").is_empty());
    assert_eq!(shell.run("ls -A"), "a.c\nlevel\n");
}

#[test]
fn without_debug_information_it_points_into_the_ir_and_says_what_to_do() {
    let shell = shell(&[("a.c", FILL)]);
    let ended = shell.succeed("clang -O2 -S -emit-llvm a.c && memopt explain a.ll");
    assert_has(&ended.stdout, &["--> a.ll:", "= load i32", "store i32", "declare parameter 2 of `fill` `restrict`"]);
    assert_has(&ended.stderr, &["compile with `-g`"]);
    assert_has(&shell.succeed("memopt explain a.c -- -O0").stderr, &["compile with `-O2`"]);
}

#[test]
fn bad_input_is_named_and_does_not_hide_the_rest() {
    let shell = shell(&[("a.c", FILL), ("bad.c", "int x = ;"), ("bad.ll", "define void @f() {\n  ret i32 0\n}")]);
    assert_has(&shell.fail("memopt explain bad.ll"), &["bad.ll:2:"]);
    assert_has(&shell.fail("memopt explain missing.ll"), &["missing.ll"]);
    assert_has(&shell.fail("memopt explain main.rs"), &["cargo memopt explain"]);
    assert_has(&shell.fail("memopt explain bad.ll -- -O3"), &["no source to compile"]);
    assert_has(&shell.fail("memopt explain a.c bad.c --format json -o out.json"), &["bad.c:1:9", "1 of the 2 inputs"]);
    assert_eq!(parse_findings(&shell.read("out.json")).len(), 1);
}

#[test]
fn copies_are_folded_and_keep_their_inlining_chain() {
    let user = |name: &str| format!("#include \"fill.h\"\nvoid {name}(struct image *i, int *o) {{ fill(i, o); }}");
    let header = FILL.replace("void fill", "static inline void fill");
    let shell = shell(&[("fill.h", &header), ("a.c", &user("first")), ("b.c", &user("second"))]);
    let [finding] = &explain(&shell, "a.c b.c")[..] else { panic!("one finding is expected") };
    assert_eq!((&finding["location"]["file"], &finding["copies"]), (&json!("fill.h"), &json!(2)));
    assert_eq!(each(finding["inlining"].as_array().unwrap(), "function"), ["fill", "first"]);
}

#[test]
fn a_finding_in_a_library_is_anchored_in_its_caller() {
    let source = "#include <vector>
namespace text { void blank(std::vector<char> &line) {
  for (std::size_t i = 0; i < line.size(); i++) line[i] = ' ';
} }";
    let findings = explain(&shell(&[("a.cpp", source)]), "a.cpp");
    assert!(!findings.is_empty());
    for finding in findings {
        assert_eq!((&finding["function"], &finding["location"]["line"]), (&json!("text::blank"), &json!(3)));
        assert_has(finding["inlining"][0]["function"].as_str().unwrap(), &["std::vector<char"]);
    }
}

#[test]
fn a_reload_after_a_join_is_found() {
    let source = "void step(void);
int join(int *p, int *q, int c) {
  if (c) *q = *p + 1;
  else { step(); *p += 2; step(); }
  return *p;
}";
    let findings = explain(&shell(&[("a.c", source)]), "a.c");
    assert_eq!(each(&findings, "message"), ["`*p` is loaded again"]);
    assert_eq!(findings[0]["blocker"]["name"], "*q");
}

#[test]
fn an_access_that_is_plainly_needed_is_no_finding() {
    let source = "struct list { int size, room; };
void parse(int *), show(struct list *);
int local(void) { int n = 0; parse(&n); return n; }
void read_by_call(struct list *l) { l->size = 1; show(l); l->size = 2; }
__attribute__((noinline)) void grow(struct list *l) { l->room *= l->size; }
int same_field(struct list *l) { int old = l->room; grow(l); return l->room - old; }
void fresh(int n) { while (n--) { parse(0); struct list l; l.size = n; show(&l); } }
int device(volatile int *p) { return *p + *p; }
int other_list(struct list *l, struct list *m) { int old = l->room; grow(m); return l->room - old; }";
    assert_eq!(each(&explain(&shell(&[("a.c", source)]), "a.c"), "function"), ["other_list"]);
}

#[test]
fn findings_are_ranked_and_filtered() {
    let once = |index| format!("int once{index}(int *p, char *q) {{ int v = *p; *q = 0; return v + *p; }}\n");
    let shell = shell(&[("cold.c", &(0..6).map(once).collect::<String>()), ("hot.c", FILL)]);
    let functions = |filter: &str| -> Vec<Value> {
        each(&explain(&shell, &format!("cold.c hot.c {filter}")), "function").into_iter().cloned().collect()
    };
    assert_eq!(functions("--top 2"), ["fill", "once0"]);
    assert_eq!(functions("--file hot"), ["fill"]);
    assert_eq!(functions("--function once3 --function once5"), ["once3", "once5"]);
    assert_eq!(functions("--reason same-type,escaped"), ["fill"]);
    assert_eq!(functions("--reason char-access").len(), 6);
    assert_has(&shell.run("memopt explain cold.c hot.c"), &["5 of 7 findings shown"]);
    assert_eq!(shell.run("memopt explain cold.c hot.c --all").matches("warning[").count(), 7);
    let [one, two] = [1, 2].map(|jobs| shell.run(&format!("memopt explain cold.c hot.c --format html -j{jobs}")));
    assert!(one == two, "the number of threads changes the report");
}
