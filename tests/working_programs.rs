//! Each program in `tests/working_programs` prints its `// OUTPUT:` lines when its `// RUN:` line builds it with clang,
//! and again with `memopt cc`. `%cc` and `%cxx` are the compilers, and `%s` is the file.

use std::path::Path;

use memopt_testkit::shell::Shell;

fn build_and_run(path: &Path, source: String) -> datatest_stable::Result<()> {
    let lines = |prefix| source.lines().filter_map(move |line: &str| line.strip_prefix(prefix));
    let command = lines("// RUN: ").next().ok_or("the file has no RUN line")?;
    let expected: Vec<&str> = lines("// OUTPUT: ").collect();
    let name = path.file_name().and_then(|name| name.to_str()).ok_or("the file has no name")?;
    for launcher in ["", "memopt cc "] {
        let shell = Shell::new(env!("CARGO_BIN_EXE_memopt"), &[(name, &source)]);
        let command =
            command.replace("%cxx", &format!("{launcher}clang++")).replace("%cc", &format!("{launcher}clang"));
        let printed = shell.run(&command.replace("%s", name));
        assert_eq!(printed.lines().collect::<Vec<_>>(), expected, "{command}");
    }
    Ok(())
}

datatest_stable::harness! {
    { test = build_and_run, root = "tests/working_programs", pattern = r"\.(c|cpp)$" },
}
