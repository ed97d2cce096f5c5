//! The examples in docs/explain.md. Each is a diff, from code with a finding to its cure.

use memopt_explain::Reason;
use memopt_testkit::programs::read;
use memopt_testkit::workspace_root;

use crate::{count_accesses, count_compiled, each, explain, shell};

#[test]
fn every_reason_has_an_example_and_a_cure_that_works() {
    let (manual, shell) = (read(&workspace_root().join("docs/explain.md")), shell(&[]));
    for (_, reason, _) in Reason::ALL {
        let (_, section) = manual.split_once(&format!("\n### `{reason}`\n")).unwrap_or_else(|| panic!("no {reason}"));
        let diff = section.split("```").nth(1).and_then(|block| block.strip_prefix("diff\n")).expect("a diff");
        let [before, after] = ['+', '-'].map(|other_side| {
            let lines = diff.lines().filter(|line| !line.starts_with(other_side));
            shell.write("a.c", lines.map(|line| format!("{}\n", line.get(1..).unwrap_or(""))).collect::<String>());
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
