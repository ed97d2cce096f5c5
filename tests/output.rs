//! The output reads well: no pass leaves a trivial phi, and a value keeps the name of the one that it replaces.

use std::fs;
use std::path::Path;

use memopt_ir::{Function, Module, Value};
use memopt_opt::Options;
use memopt_testkit::programs::{Program, Stage, read};
use memopt_testkit::workspace_root;

const PIPELINES: &str = "sroa simplifycfg adce early-cse gvn gvn<quick> gvn-hoist mldst-motion memcpyopt dse licm \
    loop-versioning separate-const-offset-from-gep sink-addr default";

fn optimize(source: &[u8], passes: &str) -> Vec<u8> {
    let mut options = Options::default();
    options.pipeline = passes.parse().unwrap();
    options.strict = true;
    let module = Module::parse(source).unwrap();
    memopt_opt::optimize(&module, &options).unwrap().text(&module).concat()
}

fn is_trivial(f: &Function<'_>, phi: Value) -> bool {
    let mut inputs = f.operands(phi).iter().filter(|&&input| input != phi);
    inputs.next().is_some_and(|first| inputs.all(|other| other == first))
}

/// Each trivial phi, with the name of its function.
fn trivial_phis(source: &[u8]) -> Vec<String> {
    let module = Module::parse(source).unwrap();
    let mut found = Vec::new();
    for &id in module.definitions() {
        let f = Function::parse(&module, id).unwrap();
        let function = String::from_utf8_lossy(module.spelling(id));
        for phi in f.blocks().flat_map(|block| f.phis(block)).filter(|&phi| is_trivial(&f, phi)) {
            // A function whose numbers must be dense has them turned into names when it is edited.
            found.push(format!("{function}: {}", f.spell(phi).replace("%m0.", "%")));
        }
    }
    found
}

fn assert_no_new_trivial_phi(source: &[u8], passes: &str, what: &Path) {
    let before = trivial_phis(source);
    let mut after = trivial_phis(&optimize(source, passes));
    after.retain(|phi| !before.contains(phi));
    assert!(after.is_empty(), "{passes} leaves trivial phis in {}: {after:?}", what.display());
}

#[test]
fn no_pass_leaves_a_trivial_phi_in_a_file_test() {
    for folder in fs::read_dir(workspace_root().join("tests/files")).unwrap() {
        for file in fs::read_dir(folder.unwrap().path()).unwrap() {
            let path = file.unwrap().path();
            let source = fs::read(&path).unwrap();
            // The other files need options of their own, or are wrong on purpose.
            if String::from_utf8_lossy(&source).contains("; RUN: %check") {
                PIPELINES.split_whitespace().for_each(|passes| assert_no_new_trivial_phi(&source, passes, &path));
            }
        }
    }
}

#[test]
fn no_pass_leaves_a_trivial_phi_in_a_real_program() {
    let path = Program::prepare("bzip2").module(Stage::Ready);
    let source = read(&path);
    PIPELINES.split_whitespace().for_each(|passes| assert_no_new_trivial_phi(source.as_bytes(), passes, &path));
}

#[test]
fn the_example_of_the_readme_keeps_its_names() {
    let source = fs::read(workspace_root().join("examples/tally.ll")).unwrap();
    let output = String::from_utf8(optimize(&source, "default")).unwrap();
    let (entry, rest) = output.split_once("\nloop:").unwrap();
    assert!(entry.contains("%wide = sext i16 %limit.pre to i32"), "{output}");
    assert!(rest.contains("%over = phi i64 [ %over.pre, %entry ], [ %sum, %loop ]"), "{output}");
    assert!(!output.contains("%m0."), "{output}");
}
