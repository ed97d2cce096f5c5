//! Writes pages, which `crates/explain/page/page.test.mjs` then uses in Chromium.

use std::process::Command;

use memopt_testkit::{find_program, run, workspace_root};

use crate::formats::{ODD_COMMENT, ODD_FILE, ODD_NAME, compile_odd_text};
use crate::{FILL, shell};

const SHARED: &str = "void step(void);
int both(int *p, long *q) {
  int first = *p + *q;
  step();
  return first + *p + *q;
}";

/// Its time goes to a sparse struct, and to short-lived blocks. A field's name is markup by the time it is explained.
const COSTLY: &str = "#include <stdlib.h>
struct wide { int id; long mass; char name[1000]; long next; } items[20000];
void *volatile kept;
__attribute__((noinline)) long masses(int n) { long s = 0; for (int i = 0; i < n; i++) s = s / 3 + items[i].mass; return s; }
int main(int one, char **words) {
  for (int i = 0; i < 5000; i++) free(kept = malloc(one));
  items[one].mass = one - 1;
  return masses(20000 * one);
}";

#[test]
fn the_page_works_in_a_browser() {
    let padding = "\n".repeat(60);
    let far = format!(
        "void step(void);\nint far(int *p) {{\n  int first = *p;\n  step();{padding}  return first + *p;\n}}\n"
    );
    let cases: String = (0..40).map(|case| format!("case {case}: out[{case}] = step({case}); break;\n")).collect();
    let wide = format!(
        "int step(int);\nvoid wide(int *n, int *out) {{ for (int i = 0; i < *n; i++) switch (out[i]) {{\n{cases}}} }}"
    );
    let once = |index| format!("int once{index}(int *p, char *q) {{ int v = *p; *q = 0; return v + *p; }}\n");
    let many: String = (0..3000).map(once).collect();
    let shell = shell(&[("fill.c", FILL), ("far.c", &far), ("wide.c", &wide), ("many.c", &many), ("none.c", "int x;")]);
    compile_odd_text(&shell);
    shell.write("shared.c", SHARED);
    shell.run("memopt explain shared.c fill.c --format html -o causes.html");
    shell.write("costly.c", COSTLY);
    shell.run("clang -O2 -g -S -emit-llvm costly.c -o - | sed 's/name: \"id\"/name: \"<b>id\"/' > costly.ll");
    shell.run("memopt profile costly.ll -o counting.ll && clang -w counting.ll -o costly && ./costly");
    shell.run("memopt explain costly.ll --profile memopt.profile --format html -o costly.html");
    shell.run("mkdir build src lib && cp fill.c src && cp far.c lib");
    shell.run("cd build && memopt explain ../src/fill.c ../lib/far.c --format html -o ../project.html");
    for (page, inputs) in
        [("small", "fill.c far.c"), ("wide", "wide.c"), ("many", "many.c"), ("none", "none.c"), ("odd", "odd.ll")]
    {
        shell.run(&format!("memopt explain {inputs} --format html -o {page}.html"));
    }

    let project = workspace_root().join("crates/explain/page");
    if !project.join("node_modules").exists() {
        run(Command::new("npm").args(["ci", "--silent"]).current_dir(&project));
    }
    let mut node = Command::new("node");
    node.arg(project.join("page.test.mjs")).current_dir(shell.path(""));
    node.env("CHROMIUM", find_program("chromium").expect("Chromium is missing: `cargo xtask test` installs it"));
    node.envs([("ODD_FILE", ODD_FILE), ("ODD_NAME", ODD_NAME), ("ODD_COMMENT", ODD_COMMENT)]);
    assert!(node.status().expect("Node.js is missing: `cargo xtask test` installs it").success());
}
