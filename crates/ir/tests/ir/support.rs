//! Runs text through the crate, and through `opt`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Output;

use memopt_ir::{Error, Function, Module, Op, Symbol, Value};
use memopt_testkit::llvm;

use crate::reprint::reprint;
use crate::rewrites::{respell, scramble};

/// Makes LLVM print equal text for modules that differ only in spelling and in local names.
const NORMALIZE: &str = "-passes=strip-nondebug";

pub fn input_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/inputs").join(name)
}

pub fn input(name: &str) -> String {
    fs::read_to_string(input_path(name)).unwrap()
}

/// Reads and verifies every function, edits it, and writes the module.
pub fn try_edit(source: &[u8], mut edit: impl FnMut(&mut Function<'_>)) -> Result<Vec<u8>, Error> {
    let module = Module::parse(source)?;
    let mut written = Vec::new();
    for &id in module.definitions() {
        let mut function = Function::parse(&module, id)?;
        function.verify()?;
        edit(&mut function);
        function.verify().expect("the edits keep the function valid");
        written.push(function.write());
    }
    Ok(module.write(&written).concat())
}

#[track_caller]
pub fn edited(source: impl AsRef<[u8]>, edit: impl FnMut(&mut Function<'_>)) -> String {
    let source = source.as_ref();
    let text = try_edit(source, edit).unwrap_or_else(|error| {
        let rest = &source[error.offset()..];
        panic!("{error}, at: {:.200}", String::from_utf8_lossy(rest))
    });
    String::from_utf8_lossy(&text).into_owned()
}

pub fn instructions(function: &Function<'_>) -> Vec<Value> {
    function.blocks().flat_map(|block| function.insts(block)).collect()
}

/// The first instruction with this opcode.
pub fn first(function: &Function<'_>, op: Op) -> Value {
    instructions(function).into_iter().find(|&inst| function.op(inst) == op).unwrap()
}

pub fn run_opt(source: impl AsRef<[u8]>, argument: &str) -> Output {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, source).unwrap();
    llvm("opt").args(["-S", argument]).stdin(file.reopen().unwrap()).output().unwrap()
}

/// What `opt` prints for a module that it must accept. Broken debug information is only a warning, so any is a fault.
#[track_caller]
pub fn opt(source: impl AsRef<[u8]>, argument: &str) -> String {
    let output = run_opt(source, argument);
    assert!(output.status.success() && output.stderr.is_empty(), "{:.2000}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

#[track_caller]
pub fn assert_valid(source: &str) {
    opt(source, "-disable-output");
}

#[track_caller]
pub fn assert_same_module(left: impl AsRef<[u8]>, right: impl AsRef<[u8]>) {
    // The order of `; preds` follows the order of forward references, which names change.
    let code =
        |text: &str| text.lines().map(|line| line.split("; preds").next().unwrap().to_owned()).collect::<Vec<_>>();
    let (left, right) = (code(&opt(left, NORMALIZE)), code(&opt(right, NORMALIZE)));
    left.iter().zip(&right).for_each(|(left, right)| assert_eq!(left, right));
    assert_eq!(left.len(), right.len());
}

/// The module comes back byte for byte, means the same when spelled anew or printed from its structured forms, and stays
/// valid under random edits and when its functions are cloned.
#[track_caller]
pub fn assert_round_trips(source: &str) {
    assert!(edited(source, |_| {}) == source, "the text changed");
    assert_same_module(source, edited(source, respell));
    assert_same_module(source, reprint(source).unwrap());
    let mut random = fastrand::Rng::with_seed(source.len() as u64);
    assert_valid(&edited(source, |function| {
        scramble(function, &mut random);
        add_clone(function);
    }));
}

/// Adds a clone, unless a block's address is taken.
fn add_clone(function: &mut Function<'_>) {
    let name = Symbol::new(format!("clone.{}", function.id().index()));
    match function.duplicate(name) {
        Ok(clone) => function.module_edits().merge(clone.write()).unwrap(),
        Err(error) => assert!(error.to_string().contains("block's address"), "{error}"),
    }
}

#[track_caller]
pub fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "'{part}' is not in:\n{text:.3000}");
    }
}

/// The text must be refused for this cause, at the place marked with `»`.
#[track_caller]
pub fn refusal(marked: &str, cause: &str) -> Error {
    let Err(error) = try_edit(marked.replace('»', "").as_bytes(), |_| {}) else { panic!("accepted: {marked:.300}") };
    assert!(error.to_string().contains(cause), "{marked:.300}: {error}");
    assert_eq!(Some(error.offset()), marked.find('»'), "{marked:.300}: {error}");
    error
}
