//! The third phase: solves the summaries over the call graph, and lets module passes plan their edits on them.

use memopt_ir::GlobalId;
use rustc_hash::FxHashSet;

use super::failure::Failure;
use super::summarize::Summarized;
use super::workers::{Worker, Workers};
use crate::body::Journal;
use crate::ipo::{CallGraph, LocalSummary, Solution};
use crate::module_passes::plan::{Plan, PlanKey, Planner};

#[derive(Default)]
pub(super) struct Planned {
    pub solution: Solution,
    pub plans: Vec<(PlanKey, Plan)>,
    pub journal: Journal,
    /// What failed in this phase. Functions are then optimized without it.
    pub failures: Vec<Failure>,
}

pub(super) fn run<'m>(workers: &mut Workers<'m>, summarized: &Summarized<'m>, dropped: &[PlanKey]) -> Planned {
    let worker = workers.main();
    let mut planned = Planned { journal: worker.new_journal(), ..Planned::default() };
    let Some(graph) = &summarized.graph else { return planned };
    let mut locals = vec![None; worker.program.module.globals().len()];
    for function in &summarized.functions {
        locals[function.id.index()] = function.local.as_ref();
    }
    planned.solve(worker, graph, &locals);
    let claimed = planned.run_module_passes(worker, graph, summarized, dropped);
    if !planned.plans.is_empty() {
        // A summary says nothing of an edited function, and an edit may add calls that break `noalias`.
        claimed.into_iter().for_each(|function| locals[function.index()] = None);
        planned.solve(worker, graph, &locals);
        if !planned.plans.iter().all(|(_, plan)| plan.keeps_noalias) {
            planned.solution.forget_noalias();
        }
    }
    planned.journal.pass = "(summaries)";
    planned.solution.count(&mut planned.journal);
    planned
}

impl Planned {
    fn solve(&mut self, worker: &mut Worker<'_>, graph: &CallGraph, locals: &[Option<&LocalSummary>]) {
        let program = worker.program;
        let solved = worker.runner.step("(solve)", || Solution::solve(program, graph, locals));
        self.solution = solved.map_err(|failure| self.failures.push(failure)).unwrap_or_default();
    }

    /// Returns the functions that the plans edit or copy.
    fn run_module_passes<'m>(
        &mut self,
        worker: &mut Worker<'m>,
        graph: &CallGraph,
        summarized: &Summarized<'m>,
        dropped: &[PlanKey],
    ) -> FxHashSet<GlobalId> {
        let mut claimed = FxHashSet::default();
        let source = summarized.source(worker.program.module);
        for (position, (name, pass)) in worker.options.pipeline.module_passes().enumerate() {
            let functions = summarized.functions.iter();
            let summaries: Vec<_> = functions
                .filter_map(|function| Some((function.id, function.for_module_passes.get(position)?)))
                .collect();
            let earlier_plans = self.plans.len();
            worker.runner.lend_limit(name, &mut self.journal);
            let mut planner = Planner {
                program: worker.program,
                graph,
                solution: &self.solution,
                source: &source,
                dropped,
                journal: &mut self.journal,
                plans: &mut self.plans,
                claimed: &mut claimed,
            };
            let result = worker.runner.step(name, || pass.plan(&summaries, &mut planner));
            worker.runner.take_back_limit(&mut self.journal);
            if let Err(failure) = result {
                self.plans.truncate(earlier_plans);
                self.failures.push(failure);
            }
        }
        claimed
    }
}
