//! Programs in C that do what working programs rely on, built through `memopt cc` and by clang alone.

mod build;
mod compare;
mod grammar;

pub use build::{Build, Compiler, save};
pub use compare::Baseline;
use grammar::Expander;

/// Each kind of program, and its grammar. Seeds take them in turn.
const KINDS: [(&str, &str); 10] = [
    ("retyped", include_str!("grammars/retyped.txt")),
    ("copied", include_str!("grammars/copied.txt")),
    ("punned", include_str!("grammars/punned.txt")),
    ("sockets", include_str!("grammars/sockets.txt")),
    ("errno", include_str!("grammars/errno.txt")),
    ("pages", include_str!("grammars/pages.txt")),
    ("arenas", include_str!("grammars/arenas.txt")),
    ("integers", include_str!("grammars/integers.txt")),
    ("blocks", include_str!("grammars/blocks.txt")),
    ("texts", include_str!("grammars/texts.txt")),
];

pub struct Program {
    /// The kind and the seed.
    pub name: String,
    /// Starts each of the program's identifiers.
    prefix: String,
    source: String,
}

impl Program {
    pub fn new(seed: u64) -> Self {
        let (kind, grammar) = KINDS[seed as usize % KINDS.len()];
        let grammars = [include_str!("grammars/common.txt"), grammar];
        let source = Expander::new(grammars, fastrand::Rng::with_seed(seed)).expand("program", 0);
        let prefix = format!("p{seed}_");
        Program { name: format!("{kind}-{seed}"), source: source.replace('$', &prefix), prefix }
    }
}

/// One source file with all the programs, and the table of them that `main.c` runs.
fn source(programs: &[Program]) -> String {
    let sources: String =
        programs.iter().map(|program| format!("\n// {}\n{}\n", program.name, program.source)).collect();
    let entries: String = programs.iter().map(|program| format!("{}run, ", program.prefix)).collect();
    format!("#include \"prelude.h\"\n{sources}\n#if PART == 1\nProgram *const programs[] = {{{entries}0}};\n#endif\n")
}
