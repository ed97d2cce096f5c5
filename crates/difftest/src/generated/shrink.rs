//! Shrinks a failing program. The model repairs every candidate, so the result has no undefined behaviour either.

use super::Program;
use super::tree::{Block, Statement, statements};

/// How many candidates share one run of the optimizer and the compiler.
const CANDIDATES_PER_BATCH: usize = 24;

/// `first_failing` says which of some programs, if any, still shows the failure.
pub fn shrink(mut program: Program, first_failing: impl Fn(&[Program]) -> Option<usize>) -> Program {
    let delete: fn(Statement) -> Block = |_| Vec::new();
    let unwrap: fn(Statement) -> Block = |statement| statement.action.blocks().into_iter().flatten().cloned().collect();
    loop {
        let size = ids(&program).len();
        let halvings = std::iter::successors(Some(size / 2), |&length| (length > 1).then_some(length / 2));
        for (length, replace) in halvings.map(|length| (length.max(1), delete)).chain([(1, unwrap)]) {
            let all = ids(&program);
            let mut untried: Vec<_> = all.chunks(length).collect();
            while !untried.is_empty() {
                let present = ids(&program);
                untried.retain(|chunk| chunk.iter().any(|id| present.contains(id)));
                let edits = untried.iter().take(CANDIDATES_PER_BATCH).enumerate();
                let (positions, mut candidates): (Vec<_>, Vec<_>) =
                    edits.filter_map(|(position, chunk)| Some((position, edited(&program, chunk, replace)?))).unzip();
                let tried = match first_failing(&candidates) {
                    Some(found) => {
                        program = candidates.swap_remove(found);
                        positions[found] + 1
                    }
                    None => untried.len().min(CANDIDATES_PER_BATCH),
                };
                untried.drain(..tried);
            }
        }
        if ids(&program).len() >= size {
            return program;
        }
    }
}

fn ids(program: &Program) -> Vec<usize> {
    let functions = program.tree.used_functions().into_iter().map(|index| &program.tree.functions[index]);
    functions.flat_map(|function| statements(&function.body)).map(|statement| statement.id).collect()
}

fn edited(program: &Program, chosen: &[usize], replace: fn(Statement) -> Block) -> Option<Program> {
    let mut tree = program.tree.clone();
    tree.rewrite(|statement| if chosen.contains(&statement.id) { replace(statement) } else { vec![statement] });
    Program::settled(tree)
}
