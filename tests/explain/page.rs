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
