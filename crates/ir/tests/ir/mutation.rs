//! Damages valid modules at random. The result must be refused with a place and a cause, or be safe to use.

use std::{env, fs, panic};

use fastrand::Rng;
use memopt_ir::{Function, GlobalKind, Type};

use crate::rewrites::{respell, scramble};
use crate::support::{input, instructions, try_edit};

const FRAGMENTS: [&str; 24] = [
    "/*",
    "*/",
    ";",
    "\"",
    "\\",
    "\0",
    "\r",
    "!",
    "%",
    "@",
    "#",
    "*",
    ":",
    "...",
    "-",
    "0",
    "4294967295",
    "18446744073709551615",
    "void",
    "label",
    "token",
    "metadata",
    "no_cfi",
    "uselistorder",
];

/// Words, and the single bytes between them.
fn tokens(text: &str) -> Vec<&[u8]> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_%@".contains(byte);
    text.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b)).collect()
}

fn mutate(tokens: &[&[u8]], random: &mut Rng) -> Vec<u8> {
    let mut result = tokens.to_vec();
    for _ in 0..=random.u8(..6).saturating_sub(3) {
        let (at, from) = (random.usize(..result.len()), random.usize(..tokens.len()));
        let length = random.usize(1..30).min(result.len() - at - 1).min(tokens.len() - from);
        let kind = |token: &[u8]| if token[0].is_ascii_digit() { b'0' } else { token[0] };
        match random.u8(..16) {
            0 => result.truncate(at + 1),
            1 => drop(result.drain(at..at + length)),
            2 => drop(result.splice(at..at, tokens[from..from + length].iter().copied())),
            3 => result[at] = b" ",
            4 | 5 => result[at] = random.choice(FRAGMENTS).unwrap().as_bytes(),
            // A word for a word is far likelier to get past the parser, and a similar word more so.
            choice => {
                let Some(word) = result[at..].iter_mut().find(|token| token.len() > 1) else { continue };
                let fits = |token: &&&[u8]| token.len() > 1 && (choice < 10 || kind(token) == kind(word));
                *word = tokens[from..].iter().find(fits).unwrap_or(word);
            }
        }
    }
    result.concat()
}

/// Reads what is read only on demand.
fn query(f: &mut Function<'_>) {
    let module = f.module();
    for id in module.globals().filter(|&id| module.global(id).kind == GlobalKind::Variable) {
        for (start, ty) in [(0, Type::PTR), (1, Type::I16), (8, Type::PTR), (0, Type::FLOAT)] {
            f.initial_value(id, start, ty);
        }
    }
    let attached = instructions(f).into_iter().flat_map(|inst| f.all_metadata(inst).map(|found| found.1));
    for node in attached.chain(f.described_variables().map(|found| found.variable)) {
        module.tuple(node);
        module.node_kind(node);
        module.field(node, "scope");
        drop(module.node(node, &mut module.new_types()));
    }
    for id in module.globals() {
        drop((module.header(id, f.types_mut()), module.variable(id, f.types_mut())));
    }
    for inst in instructions(f) {
        if let Some(Ok(site)) = f.op(inst).is_call().then(|| f.call_site(inst)) {
            f.set_call_site(inst, site);
        }
    }
    drop(f.duplicate(memopt_ir::Symbol::new("clone")).map(|clone| clone.write()));
}

/// Whether the text is accepted.
fn survives(text: &[u8], random: &mut Rng) -> bool {
    let result = try_edit(text, |f| {
        query(f);
        respell(f);
        scramble(f, random);
    });
    result.inspect_err(|error| assert!(error.offset() <= text.len() && !error.to_string().is_empty())).is_ok()
}

#[test]
fn damaged_modules_are_refused_or_usable() {
    let count: u64 = env::var("MEMOPT_MUTATIONS").map_or(30_000, |count| count.parse().unwrap());
    let sources = ["constructs.ll", "free_form.ll", "debug.ll", "llvm16.ll", "llvm23.ll"].map(input);
    let sources = sources.each_ref().map(|source| tokens(source));
    let accepted = (0..count).filter(|&seed| {
        let mut random = Rng::with_seed(seed);
        let text = mutate(random.choice(&sources).unwrap(), &mut random);
        panic::catch_unwind(|| survives(&text, &mut Rng::with_seed(seed))).unwrap_or_else(|_| {
            let path = format!("{}/mutant.ll", env!("CARGO_TARGET_TMPDIR"));
            fs::write(&path, &text).unwrap();
            panic!("seed {seed} fails: see {path}")
        })
    });
    let accepted = accepted.count() as u64;
    assert!((count / 20..count * 3 / 4).contains(&accepted), "{accepted} of {count} mutants were accepted");
}

#[test]
fn a_file_may_be_cut_anywhere() {
    let source = input("constructs.ll");
    let whole = (0..=source.len()).filter(|&end| survives(&source.as_bytes()[..end], &mut Rng::with_seed(0)));
    assert_eq!(whole.max(), Some(source.len()));
}
