//! The fourth phase: makes the planned edits, runs the function passes, and prints each function.

use memopt_ir::{Edits, GlobalId, Symbol};
use rustc_hash::FxHashMap;

use super::failure::Failure;
use super::plan::Planned;
use super::summarize::Progress;
use super::workers::{Worker, Workers};
use crate::body::{Body, Journal};
use crate::editor::Editor;
use crate::legality::skipped::is_skipped;
use crate::module_passes::plan::{PlanKey, Step};

/// What became of one function, or of a copy of one.
pub(super) struct Finished {
    pub id: GlobalId,
    /// The plan that stands or falls with it.
    pub plan: Option<PlanKey>,
    pub result: Result<(Edits, Journal), Failure>,
}

struct Job<'a, 'm> {
    id: GlobalId,
    progress: Progress<'m>,
    /// The name of the copy that the job makes, if it makes one.
    clone_name: Option<&'a Symbol>,
    plan: Option<PlanKey>,
    steps: Vec<&'a Step>,
}

/// The results are in source order, each function after its copies.
pub(super) fn run<'m>(
    workers: &mut Workers<'m>,
    functions: Vec<(GlobalId, Progress<'m>)>,
    planned: &Planned,
) -> Vec<Finished> {
    let mut steps_by_function = FxHashMap::<GlobalId, Vec<(PlanKey, &Step)>>::default();
    for (key, plan) in &planned.plans {
        for step in &plan.steps {
            steps_by_function.entry(step.function).or_default().push((*key, step));
        }
    }
    let mut jobs = Vec::with_capacity(functions.len());
    for (id, progress) in functions {
        let mut own = Job { id, progress, clone_name: None, plan: None, steps: Vec::new() };
        for (key, step) in steps_by_function.remove(&id).unwrap_or_default() {
            if let Some(name) = &step.clone_name {
                let progress = own.progress.for_copy();
                jobs.push(Job { id, progress, clone_name: Some(name), plan: Some(key), steps: vec![step] });
            } else {
                own.plan = Some(key);
                own.steps.push(step);
            }
        }
        jobs.push(own);
    }
    // A step for a global that has no body.
    let mut strays: Vec<_> = steps_by_function.into_iter().map(|(id, steps)| (id, steps[0].0)).collect();
    strays.sort_by_key(|&(id, _)| id);
    let fail = |(id, key): (GlobalId, PlanKey)| {
        let cause = "its plan edits a function that has no body".to_owned();
        Finished { id, plan: Some(key), result: Err(Failure::Bug { pass: key.pass, cause }) }
    };
    let finish = |worker: &mut Worker<'m>, job: Job<'_, 'm>| Finished {
        id: job.id,
        plan: job.plan,
        result: optimize_function(worker, job, planned),
    };
    let mut finished = workers.map(jobs, |job| job.id, finish);
    finished.extend(strays.into_iter().map(fail));
    finished
}

fn optimize_function<'m>(
    worker: &mut Worker<'m>,
    job: Job<'_, 'm>,
    planned: &Planned,
) -> Result<(Edits, Journal), Failure> {
    let mut body = resume(worker, job.id, job.progress)?;
    if let Some(name) = job.clone_name {
        body = duplicate(worker, body, name)?;
    }
    if let Some(key) = job.plan {
        for step in job.steps {
            worker.runner.edit(key.pass, &mut body, |body| (step.edit)(&mut Editor::new(body)))?;
        }
    }
    if !is_skipped(&body) {
        worker.runner.step("(summaries)", || planned.solution.inform(&mut body))?;
    }
    worker.runner.run(worker.options.pipeline.main_and_late_passes(), &mut body)?;
    if body.edit_count() > 0 {
        let verdict = worker.runner.step("(verify)", || body.verify_edits())?;
        verdict.map_err(|error| Failure::Bug { pass: "the pipeline", cause: error.to_string() })?;
    }
    let edits = worker.runner.step("(write)", || body.write())?;
    let (workspace, journal) = body.finish();
    worker.give_back(workspace);
    Ok((edits, journal))
}

/// The function as it was after the early passes.
fn resume<'m>(worker: &mut Worker<'m>, id: GlobalId, progress: Progress<'m>) -> Result<Body<'m>, Failure> {
    match progress {
        Progress::Unread => worker.read(id),
        Progress::Parsed(parsed) => worker.prepare(parsed.f, parsed.dominators.into_inner().flatten()),
        Progress::Kept { body, .. } => Ok(Body::resume(*body, worker.program, worker.take_workspace())),
        Progress::Released { rewrites_left } => {
            // The early passes make the same rewrites again, which bisection has numbered already.
            let rewrites_now = std::mem::replace(&mut worker.runner.rewrites_left, rewrites_left);
            let last_rewrite = worker.runner.last_rewrite.take();
            let body = worker.read(id);
            worker.runner.rewrites_left = rewrites_now;
            worker.runner.last_rewrite = last_rewrite;
            body
        }
        Progress::Failed(failure) => Err(failure),
    }
}

fn duplicate<'m>(worker: &mut Worker<'m>, original: Body<'m>, name: &Symbol) -> Result<Body<'m>, Failure> {
    let copy = worker.runner.step("(clone)", || original.duplicate(name.clone()))?;
    let copy = copy.map_err(|error| Failure::Bug { pass: "(clone)", cause: error.to_string() })?;
    Ok(Body::new(copy, worker.program, original.finish().0, worker.new_journal()))
}
