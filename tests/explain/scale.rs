//! Large inputs are explained in time that grows in step with their size.

use std::fmt::Write;

use memopt_testkit::shell::Shell;

use super::{explain, shell};

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).fold(String::new(), |mut text, index| {
        _ = writeln!(text, "{}", line(index));
        text
    })
}

/// Compiles a source that starts with a struct of `fields` integers.
fn compile(fields: usize, code: &str) -> Shell {
    let shell = shell(&[("big.c", &format!("struct S {{\n{}}};\n{code}", lines(fields, |k| format!("int f{k};"))))]);
    shell.run("clang -O1 -g -S -emit-llvm big.c -o big.ll");
    shell
}

/// The findings, from a run that is ended if it takes several times the processor time that it needs. Quadratic work
/// takes several times more still.
fn explain_in_time(shell: &Shell) -> Vec<serde_json::Value> {
    super::parse_findings(&shell.run("ulimit -t 5; memopt explain --format json --top 100000 big.ll"))
}

#[test]
fn a_function_for_each_field_of_a_wide_struct() {
    const FIELDS: usize = 2500;
    let fill = |k| format!("void g{k}(struct S *s, int *o) {{ for (int i = 0; i < s->f{k}; i++) o[i] = i; }}");
    let findings = explain_in_time(&compile(FIELDS, &lines(FIELDS, fill)));
    assert_eq!(findings.len(), FIELDS);
    for finding in findings {
        let field = finding["function"].as_str().unwrap().replace('g', "s->f");
        assert_eq!(finding["variable"], field);
    }
}

#[test]
fn trials_of_a_costly_function_are_rationed() {
    let parser = |cases| {
        let cases = lines(cases, |k| format!("case {k}: s->f{k} += *p++; break;"));
        format!("void parse(struct S *s, const int *p) {{ for (;;) switch (*p++) {{ {cases} default: return; }} }}")
    };
    let is_checked = |finding: &serde_json::Value| finding["fixes_checked"] == true;
    let few = explain(&compile(4, &parser(4)), "big.ll");
    assert!(!few.is_empty() && few.iter().all(is_checked));
    let many = explain_in_time(&compile(400, &parser(400)));
    assert!(is_checked(&many[0]) && !many.iter().all(is_checked));
}
