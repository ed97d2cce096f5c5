//! The examples in docs/explain.md and docs/costs.md. Each is a diff, from code with a finding to its cure.

use memopt_explain::Reason;
use memopt_testkit::programs::read;
use memopt_testkit::workspace_root;

use crate::{count_accesses, count_compiled, each, explain, shell};

/// The code before and after the cure.
fn example(manual: &str, reason: &str) -> [String; 2] {
    let (_, section) = manual.split_once(&format!("\n### `{reason}`\n")).unwrap_or_else(|| panic!("no {reason}"));
    let diff = section.split("```").nth(1).and_then(|block| block.strip_prefix("diff\n")).expect("a diff");
    ['+', '-'].map(|other_side| {
        let lines = diff.lines().filter(|line| !line.starts_with(other_side));
        lines.map(|line| format!("{}\n", line.get(1..).unwrap_or(""))).collect()
    })
}

#[test]
fn every_cost_has_an_example_and_a_cure_that_works() {
    let manual = read(&workspace_root().join("docs/costs.md"));
    let main = "long run(int); int main(int one, char **words) { __builtin_printf(\"%ld\", run(20000 * one)); }";
    let shell = shell(&[("main.c", main)]);
    shell.run("clang -c main.c");
    for (_, reason, _) in Reason::ALL.into_iter().filter(|&(reason, ..)| reason > Reason::Removable) {
        let [before, after] = example(&manual, reason).map(|source| {
            shell.write("a.c", format!("#include <stdlib.h>\n#include <stdio.h>\n#include <string.h>\n{source}"));
            let printed = shell.run("rm -f memopt.profile; memopt cc --profile clang -O2 a.c main.o && ./a.out");
            (explain(&shell, &format!("a.c --profile memopt.profile --reason {reason}")).len(), printed)
        });
        assert!(before.0 > 0 && after.0 == 0, "{reason} is found {} times, and {} after the cure", before.0, after.0);
        assert_eq!(before.1, after.1, "the cure for {reason} changes the result");
    }
}

#[test]
fn every_reason_has_an_example_and_a_cure_that_works() {
    let (manual, shell) = (read(&workspace_root().join("docs/explain.md")), shell(&[]));
    for (_, reason, _) in Reason::ALL.into_iter().filter(|&(reason, ..)| reason <= Reason::Removable) {
        let [before, after] = example(&manual, reason).map(|source| {
            shell.write("a.c", source);
            let findings = explain(&shell, "a.c --as-compiled");
            let mut accesses = count_compiled(&shell, "clang", "a.c");
            // The one cure that needs memopt as well.
            if reason == "register-pressure" {
                shell.run("memopt compiled.ll -o optimized.ll");
                accesses = count_accesses(&shell, "optimized.ll");
            }
            (each(&findings, "reason").iter().any(|found| *found == reason), accesses)
        });
        assert!(before.0 && !after.0, "{reason} is found before the cure: {}, and after it: {}", before.0, after.0);
        assert!(after.1 < before.1, "the cure for {reason} takes the accesses from {:?} to {:?}", before.1, after.1);
    }
}
