//! `memopt explain` and `memopt profile`, from source to report.

mod advice;
mod causes;
mod costs;
mod findings;
mod fixes;
mod formats;
mod manual;
mod page;
mod prefetch;
mod profile;
mod projects;
mod runtime;
mod scale;

use memopt_testkit::shell::Shell;
use serde_json::Value;

const FILL: &str = "struct image { int width; };
void fill(struct image *image, int *out) {
  for (int x = 0; x < image->width; x++)
    out[x] = x;
}
";

fn shell(files: &[(&str, &str)]) -> Shell {
    Shell::new(env!("CARGO_BIN_EXE_memopt"), files)
}

#[track_caller]
fn parse_findings(json: &str) -> Vec<Value> {
    let report: Value = serde_json::from_str(json).unwrap_or_else(|error| panic!("{error} in {json}"));
    assert_eq!(report["version"], 1);
    report["findings"].as_array().expect("a list of findings").clone()
}

#[track_caller]
fn explain(shell: &Shell, arguments: &str) -> Vec<Value> {
    parse_findings(&shell.run(&format!("memopt explain --format json {arguments}")))
}

/// The findings of repeated accesses alone.
#[track_caller]
fn explain_repeats(shell: &Shell, arguments: &str) -> Vec<Value> {
    explain(shell, arguments).into_iter().filter(|finding| finding["category"] == "repeats").collect()
}

/// One member of each of the values.
fn each<'a>(values: &'a [Value], member: &str) -> Vec<&'a Value> {
    values.iter().map(|value| &value[member]).collect()
}

fn fixes_of(finding: &Value) -> &[Value] {
    finding["fixes"].as_array().expect("a list of fixes")
}

/// The accesses of a module that are in loops, and all of its accesses. LLVM finds the loops, so memopt has no say.
fn count_accesses(shell: &Shell, module: &str) -> (usize, usize) {
    let text = shell.run(&format!("opt -S -passes=instnamer {module} | tee named.ll"));
    let listing = shell.succeed("opt -disable-output -passes='print<loops>' named.ll").stderr;
    let (mut in_loops, mut all) = (0, 0);
    for (function, loops) in text.split("\ndefine ").skip(1).zip(listing.split("Loop info for function").skip(1)) {
        let mut is_in_loop = false;
        for line in function.lines().skip(1).take_while(|&line| line != "}") {
            if let Some((label, _)) = line.split_once(':').filter(|_| !line.starts_with(' ')) {
                is_in_loop = loops.split(['%']).any(|block| block.split([',', '<', '\n']).next() == Some(label));
            } else if [" = load ", "  store ", " @llvm.mem"].iter().any(|access| line.contains(access)) {
                (in_loops, all) = (in_loops + usize::from(is_in_loop), all + 1);
            }
        }
    }
    (in_loops, all)
}

/// The same for a C or C++ source. Each loop stays one loop, so that the counts can be compared.
fn count_compiled(shell: &Shell, compiler: &str, source: &str) -> (usize, usize) {
    let flags = "-O2 -w -fno-unroll-loops -fno-vectorize -fno-slp-vectorize -fno-builtin -S -emit-llvm";
    shell.run(&format!("{compiler} {flags} {source} -o compiled.ll"));
    count_accesses(shell, "compiled.ll")
}
