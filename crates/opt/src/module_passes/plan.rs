//! What a module pass is, and what it sees and submits.

use std::any::Any;

use memopt_ir::{Edits, FnAttrs, Function, GlobalId, Module, Symbol};
use rustc_hash::FxHashSet;

use crate::body::Journal;
use crate::editor::Editor;
use crate::facts::Program;
use crate::ipo::{CallGraph, Solution};

/// A pass that changes several functions together, or adds and deletes globals.
///
/// It never sees two bodies at once. It summarizes each function, in parallel, and then [plans](Plan) on the summaries.
/// Functions that are `optnone` are summarized too, since a new signature concerns every caller.
pub trait ModulePass: Send + Sync + 'static {
    /// What the pass needs to know of one function. The [`Value`](memopt_ir::Value)s in it name the same
    /// instructions when a plan edits that function.
    type Summary: Send + Sync + 'static;

    /// Whether every function must be read for it. If not, it has summaries only of those that are read anyway.
    fn needs_every_summary(&self) -> bool {
        true
    }

    /// Whether planning is likely to read the bodies that name a global. They are then read beforehand, in parallel.
    #[doc(hidden)]
    fn reads_users_of(&self, _module: &Module<'_>, _global: GlobalId) -> bool {
        false
    }

    /// Summarizes one function, after the `sroa` and `simplifycfg` that start the pipeline.
    fn summarize(&self, f: &Editor<'_, '_>) -> Self::Summary;

    /// Submits plans. The summaries are in source order. A function that could not be read has none.
    fn plan(&self, summaries: &[(GlobalId, &Self::Summary)], planner: &mut Planner<'_>);
}

pub(crate) type AnySummary = Box<dyn Any + Send + Sync>;

/// A [`ModulePass`] with the type of its summaries erased.
pub(crate) trait AnyModulePass: Send + Sync {
    fn needs_every_summary(&self) -> bool;
    fn reads_users_of(&self, module: &Module<'_>, global: GlobalId) -> bool;
    fn summarize(&self, f: &Editor<'_, '_>) -> AnySummary;
    fn plan(&self, summaries: &[(GlobalId, &AnySummary)], planner: &mut Planner<'_>);
}

impl<P: ModulePass> AnyModulePass for P {
    fn needs_every_summary(&self) -> bool {
        ModulePass::needs_every_summary(self)
    }

    fn reads_users_of(&self, module: &Module<'_>, global: GlobalId) -> bool {
        ModulePass::reads_users_of(self, module, global)
    }

    fn summarize(&self, f: &Editor<'_, '_>) -> AnySummary {
        Box::new(ModulePass::summarize(self, f))
    }

    fn plan(&self, summaries: &[(GlobalId, &AnySummary)], planner: &mut Planner<'_>) {
        let typed = summaries.iter().map(|&(id, summary)| (id, summary.downcast_ref().expect("the pass made it")));
        ModulePass::plan(self, &typed.collect::<Vec<_>>(), planner);
    }
}

/// Edits that are right only together. If one fails, or a later pass fails on a function that they touch, all are
/// dropped, and those functions are optimized without them.
#[derive(Default)]
pub struct Plan {
    /// Changes to variables, declarations and metadata, and deletions.
    pub edits: Edits,
    /// Whether the functions that it neither edits nor copies are passed no more overlapping pointers than before.
    pub(crate) keeps_noalias: bool,
    pub(crate) steps: Vec<Step>,
}

/// The edit of one function, or of a new copy of it.
pub(crate) struct Step {
    pub function: GlobalId,
    pub clone_name: Option<Symbol>,
    pub edit: Box<dyn Fn(&mut Editor<'_, '_>) + Send + Sync>,
}

impl Plan {
    /// Edits a function before the function passes run on it.
    pub fn edit_function(&mut self, function: GlobalId, edit: impl Fn(&mut Editor<'_, '_>) + Send + Sync + 'static) {
        self.steps.push(Step { function, clone_name: None, edit: Box::new(edit) });
    }

    /// Adds an internal copy of a function as it was summarized, edits that, and runs the function passes on it.
    pub fn clone_function(
        &mut self,
        function: GlobalId,
        name: Symbol,
        edit: impl Fn(&mut Editor<'_, '_>) + Send + Sync + 'static,
    ) {
        self.steps.push(Step { function, clone_name: Some(name), edit: Box::new(edit) });
    }
}

/// Names a plan in a way that is the same when planning is done again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct PlanKey {
    pub pass: &'static str,
    pub description: &'static str,
    pub subject: GlobalId,
}

/// The module's functions as the source has them.
pub(crate) trait Source {
    /// None if it has no body that can be parsed. The body is kept for the function passes.
    fn function(&self, id: GlobalId) -> Option<&Function<'_>>;

    /// Whether it has a body that passes the verifier.
    fn is_valid(&self, id: GlobalId) -> bool;
}

/// What a [`ModulePass`] knows of the module as a whole, and where it submits its plans.
pub struct Planner<'a> {
    pub(crate) program: &'a Program<'a>,
    pub(crate) graph: &'a CallGraph,
    pub(crate) solution: &'a Solution,
    pub(crate) source: &'a dyn Source,
    pub(crate) dropped: &'a [PlanKey],
    pub(crate) journal: &'a mut Journal,
    pub(crate) plans: &'a mut Vec<(PlanKey, Plan)>,
    /// The functions that some plan edits or copies.
    pub(crate) claimed: &'a mut FxHashSet<GlobalId>,
}

impl<'a> Planner<'a> {
    /// The module as it was read.
    pub fn module(&self) -> &'a Module<'a> {
        self.program.module
    }

    /// The defined functions that call a function by name, each once.
    pub fn callers(&self, function: GlobalId) -> &'a [GlobalId] {
        self.graph.callers(function)
    }

    /// Whether only its [callers](Self::callers) can call a function, so that its signature may change.
    pub fn sees_all_calls(&self, function: GlobalId) -> bool {
        self.graph.sees_all_calls(self.module(), function)
    }

    /// Whether every call of a function runs the body that is in this module.
    pub fn has_exact_body(&self, function: GlobalId) -> bool {
        self.program.has_exact_body(function)
    }

    /// A function's attributes, with those that follow from its body and its callees if the module calls it.
    pub fn inferred_attrs(&self, function: GlobalId) -> FnAttrs {
        let mut attrs = self.module().global(function).attrs;
        if let Some(summary) = self.solution.summary(function) {
            attrs.add(&summary.attrs());
        }
        attrs
    }

    /// Submits a plan about `subject`. It counts as one rewrite, under `description`, for statistics and bisection.
    ///
    /// False, and the plan is dropped, if an earlier plan has one of its functions, or if bisection has stopped.
    pub fn submit(&mut self, description: &'static str, subject: GlobalId, plan: Plan) -> bool {
        let key = PlanKey { pass: self.journal.pass, description, subject };
        let is_accepted = self.is_possible(key, &plan) && self.permit(description, subject);
        if is_accepted {
            self.accept(key, plan);
        }
        is_accepted
    }

    /// Submits a plan that is made of several rewrites, each of which was [permitted](Self::permit).
    pub(crate) fn submit_permitted(&mut self, description: &'static str, subject: GlobalId, plan: Plan) {
        let key = PlanKey { pass: self.journal.pass, description, subject };
        if self.is_possible(key, &plan) {
            self.accept(key, plan);
        }
    }

    /// Counts a rewrite of `subject`. False, and it must not be made, once bisection has stopped.
    pub(crate) fn permit(&mut self, description: &'static str, subject: GlobalId) -> bool {
        self.journal.permit(description, || self.program.module.offset(subject))
    }

    /// Adds to a statistic.
    pub(crate) fn count(&mut self, what: &'static str, times: usize) {
        self.journal.count(what, times as u64);
    }

    /// Whether an earlier plan edits or copies a function.
    pub(crate) fn is_claimed(&self, function: GlobalId) -> bool {
        self.claimed.contains(&function)
    }

    fn is_possible(&self, key: PlanKey, plan: &Plan) -> bool {
        !self.dropped.contains(&key) && !plan.steps.iter().any(|step| self.is_claimed(step.function))
    }

    fn accept(&mut self, key: PlanKey, plan: Plan) {
        self.claimed.extend(plan.steps.iter().map(|step| step.function));
        self.plans.push((key, plan));
    }
}
