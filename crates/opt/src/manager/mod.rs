//! The pass manager. A module goes through five phases, and data moves one way:
//!
//! 1. [`Module::parse`] reads the top level.
//! 2. [`summarize`] reads each function, runs the early passes on it and summarizes it, in parallel.
//! 3. [`plan`] solves the summaries over the call graph, and lets module passes plan their edits.
//! 4. [`apply`] makes those edits, runs the other passes and prints each function, in parallel.
//! 5. [`Outcome::text`] writes the module.

mod apply;
mod assembly;
mod failure;
mod options;
mod outcome;
mod pipeline;
mod plan;
mod runner;
mod summarize;
mod table;
mod workers;

use memopt_ir::{Error, Function, Module};

use self::assembly::Assembly;
pub(crate) use self::failure::Failure;
pub use self::options::Options;
pub use self::outcome::{Outcome, Remark};
pub use self::pipeline::{Pipeline, PipelineError};
pub(crate) use self::runner::Runner;
pub(crate) use self::table::Pass;
use self::workers::Workers;
use crate::body::{Body, HeapVerdict, Journal, Workspace};
use crate::editor::Editor;
use crate::facts::{Link, Program};
use crate::ipo::Solution;
use crate::module_passes::plan::PlanKey;

/// Optimizes every function of a module. The result does not depend on the number of threads.
///
/// # Errors
/// If a function is not valid IR, the error is the first in the source. With [`Options::strict`], so is a failure of
/// memopt's own.
pub fn optimize(module: &Module<'_>, options: &Options) -> Result<Outcome, Error> {
    let program = Program::new(module, options.link());
    let mut dropped_plans: Vec<PlanKey> = Vec::new();
    let mut warnings = Vec::new();
    // A plan fails only through a bug, so starting again without it is rare enough.
    loop {
        let mut workers = Workers::new(&program, options);
        let summarized = summarize::run(&mut workers);
        let planned = plan::run(&mut workers, &summarized, &dropped_plans);
        let functions = apply::run(&mut workers, summarized.into_functions(), &planned);
        let mut assembly = Assembly::new(module, options);
        assembly.add_plans(planned)?;
        for function in functions {
            assembly.add_function(function)?;
        }
        if assembly.failed_plans.is_empty() {
            let mut outcome = assembly.outcome;
            outcome.warnings.splice(0..0, warnings);
            workers.report(&mut outcome);
            return Ok(outcome);
        }
        for (key, warning) in assembly.failed_plans {
            dropped_plans.push(key);
            warnings.push(warning);
        }
    }
}

/// What the default pipeline works out for a module as a whole.
pub(crate) struct Solved {
    /// What it learns of each function from the others.
    pub solution: Solution,
    pub heap_verdicts: Vec<HeapVerdict>,
}

pub(crate) fn solve(program: &Program<'_>) -> Solved {
    // Whoever asks has threads of its own.
    let options = Options { threads: Some(std::num::NonZeroUsize::MIN), ..Options::default() };
    let mut workers = Workers::new(program, &options);
    let summarized = summarize::run(&mut workers);
    let planned = plan::run(&mut workers, &summarized, &[]);
    Solved { solution: planned.solution, heap_verdicts: planned.journal.heap_verdicts }
}

/// Shows each function of a module to `visit`, in source order. Edits are not kept.
///
/// The answers are those that a pass of the default pipeline would get for the same code, with what is known of
/// callees and callers.
///
/// ```
/// use memopt_ir::{Module, Op};
/// use memopt_opt::Clobber;
///
/// let module = Module::parse(
///     b"define i32 @f(ptr noalias %p, ptr %q) {
///         store i32 1, ptr %p
///         store i32 2, ptr %q
///         %v = load i32, ptr %p
///         ret i32 %v
///       }",
/// )?;
/// let mut answers = Vec::new();
/// memopt_opt::analyze(&module, |f| {
///     let load = f.insts(f.entry()).find(|&inst| f.op(inst) == Op::Load).unwrap();
///     if let Some(Clobber::Instruction(writer)) = f.clobber(load) {
///         answers.push(f.spell_instruction(writer));
///     }
/// })?;
/// assert!(answers[0].contains("store i32 1, ptr %p"));
/// # Ok::<(), memopt_ir::Error>(())
/// ```
///
/// # Errors
/// At the first function that is not valid IR, or that the reader does not know.
pub fn analyze(module: &Module<'_>, mut visit: impl FnMut(&mut Editor<'_, '_>)) -> Result<(), Error> {
    let program = Program::new(module, Link::Ordinary);
    let solution = solve(&program).solution;
    let mut workspace = Workspace::new(&program);
    for &id in module.definitions() {
        let f = Function::parse(module, id)?;
        f.verify()?;
        workspace.alias.check_metadata(&f)?;
        let mut body = Body::new(f, &program, workspace, Journal::default());
        solution.inform(&mut body);
        visit(&mut Editor::new(&mut body));
        workspace = body.finish().0;
    }
    Ok(())
}
