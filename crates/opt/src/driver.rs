//! Runs a pipeline on every function of a module. Threads, timing, dumps, verification and bisection are all here.

use std::num::NonZeroUsize;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use memopt_ir::{Edits, Error, Function, GlobalId, Module};
use rustc_hash::FxHashMap;

use crate::body::{Aside, Body, Journal, Workspace};
use crate::options::Options;
use crate::outcome::{Outcome, Remark};
use crate::passes::{Kind, Pass};
use crate::program::Program;
use crate::program::calls::{Callees, Exchange, Findings, Parameters, Schedule};

/// A thread is worth starting for this many bytes of source.
const BYTES_PER_THREAD: usize = 32 << 10;
/// What working out summaries is called in reports.
const SUMMARIES: &str = "(summaries)";

/// What became of one function.
#[derive(Default)]
struct Done {
    edits: Edits,
    warning: Option<Remark>,
    journal: Journal,
    callees: Option<Box<Callees>>,
}

type Results = Vec<(GlobalId, Result<Box<Done>, Error>)>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Goal {
    Optimize,
    /// Stop once a function knows of its callees and callers.
    Survey,
}

/// One thread's state.
struct Worker<'m> {
    program: &'m Program<'m>,
    options: &'m Options,
    goal: Goal,
    workspaces: Vec<Workspace<'m>>,
    remaining: Option<u64>,
    last_rewrite: Option<Remark>,
    times: Vec<(&'static str, Duration)>,
    results: Results,
}

/// Optimizes every function of a module. The result does not depend on the number of threads.
///
/// # Errors
/// If a function is not valid IR, the error is the first in the source. With [`Options::strict`], so is a failure of
/// memopt's own.
pub fn optimize(module: &Module<'_>, options: &Options) -> Result<Outcome, Error> {
    let mut outcome = Outcome::default();
    let mut results = process_all(&Program::new(module, options.link()), options, Goal::Optimize, &mut outcome);
    results.sort_by_key(|result| module.offset(result.0));
    for (id, result) in results {
        let done = result?;
        if let Err(conflict) = outcome.edits.merge(done.edits) {
            let offset = module.offset(id);
            let message = format!("{} is left as it was: {conflict}", module.symbol(id));
            if options.strict {
                return Err(Error::new(offset, message));
            }
            outcome.warnings.push(Remark { offset, message });
        }
        outcome.warnings.extend(done.warning);
        outcome.record(done.journal);
    }
    Ok(outcome)
}

/// What each function knows of others when the default pipeline reaches its second [stage](crate::Pipeline::stages).
pub(crate) fn survey(program: &Program<'_>) -> FxHashMap<GlobalId, Box<Callees>> {
    let options = Options { threads: Some(NonZeroUsize::MIN), ..Options::default() };
    let results = process_all(program, &options, Goal::Survey, &mut Outcome::default());
    results.into_iter().filter_map(|(id, result)| Some((id, result.ok()?.callees?))).collect()
}

fn process_all(program: &Program<'_>, options: &Options, goal: Goal, outcome: &mut Outcome) -> Results {
    let module = program.module;
    let available = options.threads.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    // Rewrites are numbered in the order in which one thread makes them.
    let useful = if options.rewrite_limit.is_some() { 1 } else { module.source().len() / BYTES_PER_THREAD + 1 };
    let threads = available.min(useful).min(module.definitions().len());
    let (start, uses_summaries) =
        (Instant::now(), options.pipeline.stages().1.iter().any(|pass| pass.kind == Kind::Transforms));
    let schedule =
        if uses_summaries { Schedule::callees_first(module) } else { Schedule::unrelated(module, threads > 1) };
    let exchange = uses_summaries.then(|| Exchange::new(program, &schedule));
    if options.time_passes && uses_summaries {
        add_time(&mut outcome.times, "(call graph)", start.elapsed());
    }
    let next = AtomicUsize::new(0);
    let work = || {
        let (workspaces, last_rewrite, times, results) = Default::default();
        let remaining = options.rewrite_limit;
        let mut worker = Worker { program, options, goal, workspaces, remaining, last_rewrite, times, results };
        while let Some(group) = schedule.group(next.fetch_add(1, Ordering::Relaxed)) {
            match &exchange {
                Some(exchange) => worker.process_together(group, exchange),
                None => group.iter().for_each(|&id| worker.process_alone(id)),
            }
        }
        (worker.results, worker.times, worker.remaining, worker.last_rewrite)
    };
    let shares = thread::scope(|scope| {
        let others: Vec<_> =
            (1..threads).filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok()).collect();
        let joined = others.into_iter().map(|other| other.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        [work()].into_iter().chain(joined).collect::<Vec<_>>()
    });
    let mut results = Vec::new();
    for (share, times, remaining, last_rewrite) in shares {
        results.extend(share);
        times.into_iter().for_each(|(name, time)| add_time(&mut outcome.times, name, time));
        (outcome.rewrites_left, outcome.last_rewrite) = (remaining, last_rewrite);
    }
    assert_eq!(results.len(), module.definitions().len(), "a function is still waiting for its callers");
    results
}

/// Turns a panic into its message.
fn contain<T>(work: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|cause| {
        let text = cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
        Err(text.unwrap_or("a panic").to_owned())
    })
}

/// Makes sure that no thread is left waiting for the summaries of a group, whatever becomes of it.
struct Debt<'a, 'm>(&'a Exchange<'m, Aside<'m>>, &'a [GlobalId]);

impl Drop for Debt<'_, '_> {
    fn drop(&mut self) {
        self.1.iter().for_each(|&id| self.0.publish(id, Findings::default(), None));
    }
}

fn add_time(times: &mut Vec<(&'static str, Duration)>, name: &'static str, time: Duration) {
    match times.iter_mut().find(|entry| entry.0 == name) {
        Some(entry) => entry.1 += time,
        None => times.push((name, time)),
    }
}

impl<'m> Worker<'m> {
    fn timed<T>(&mut self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let start = self.options.time_passes.then(Instant::now);
        let result = work();
        if let Some(start) = start {
            add_time(&mut self.times, name, start.elapsed());
        }
        result
    }

    /// Times work on a function that has no body yet. None if it panics, which settles what becomes of the function.
    fn step<T>(&mut self, id: GlobalId, name: &'static str, work: impl FnOnce() -> T) -> Option<T> {
        self.timed(name, || contain(|| Ok(work()))).map_err(|cause| self.fail(id, name, &cause)).ok()
    }

    fn process_alone(&mut self, id: GlobalId) {
        if let Some(body) = self.start(id) {
            self.finish(body);
        }
    }

    fn process_together(&mut self, group: &[GlobalId], exchange: &Exchange<'m, Aside<'m>>) {
        let debt = Debt(exchange, group);
        let started = group.iter().filter_map(|&id| self.start(id));
        let (mut ready, mut bodies): (Vec<_>, Vec<_>) = started.partition(Body::is_skipped);
        let studied = self.timed(SUMMARIES, || {
            contain(|| {
                let findings = exchange.study(group, &mut bodies);
                Ok((findings, bodies.iter_mut().map(|body| exchange.judge_calls(body)).collect::<Vec<_>>()))
            })
        });
        let (findings, verdicts) = studied.unwrap_or_else(|cause| {
            bodies.drain(..).for_each(|body| self.fail(body.id(), SUMMARIES, &cause));
            Default::default()
        });
        let mut verdicts: Vec<_> = bodies.iter().map(|body| body.id()).zip(verdicts).collect();
        for (mut body, findings) in bodies.into_iter().zip(findings) {
            let (id, mut aside) = (body.id(), None);
            body.journal.pass = SUMMARIES;
            body.journal.count("functions summarized", findings.summary.is_some().into());
            if findings.hopes == 0 {
                ready.push(body);
            } else {
                let (workspace, function) = body.set_aside();
                self.workspaces.push(workspace);
                aside = Some(function);
            }
            exchange.publish(id, findings, aside);
        }
        drop(debt);
        let mut released = Vec::new();
        for &id in group {
            let judged = verdicts.iter().position(|entry| entry.0 == id).map(|index| verdicts.swap_remove(index).1);
            released.extend(exchange.release(id, &judged.unwrap_or_default()));
        }
        ready.into_iter().for_each(|body| self.finish(body));
        released.into_iter().for_each(|(aside, exclusive)| self.resume(aside, exclusive));
    }

    /// Reads a function, and runs the passes that need to know nothing of others.
    fn start(&mut self, id: GlobalId) -> Option<Body<'m>> {
        let (program, mut workspace) = (self.program, self.workspace());
        let parsed = self.step(id, "(read)", || Function::parse(program.module, id))?;
        let checked = self.step(id, "(verify)", || {
            let f = parsed?;
            let dominators = f.verified_dominators()?;
            workspace.alias.check_metadata(&f).map(|()| (f, dominators))
        })?;
        let f = checked.map_err(|error| match error.is_unsupported() {
            true => self.leave_unchanged(id, error.offset(), &error.to_string()),
            false => self.results.push((id, Err(error))),
        });
        let (f, journal) =
            (f.ok()?, Journal { counts: self.options.statistics.then(Default::default), ..Journal::default() });
        let mut body = self.step(id, "(analyze)", || Body::with_dominators(f, program, workspace, journal))?;
        let passes = &self.options.pipeline;
        self.guarded(&mut body, |worker, body| {
            // Passes take every block to be reachable, and so do summaries.
            if passes.passes.iter().any(|pass| matches!(pass.kind, Kind::Transforms | Kind::Finishes))
                && !body.is_skipped()
            {
                body.remove_unreachable_blocks();
            }
            worker.run_passes(passes.stages().0, body).map(|()| body.commit_flow())
        })?;
        Some(body)
    }

    fn resume(&mut self, Aside { f, mut journal, mut callees }: Aside<'m>, exclusive: Parameters) {
        let (program, mut workspace) = (self.program, self.workspace());
        journal.count("parameters found to be noalias", exclusive.count_ones().into());
        callees.exclusive = exclusive;
        workspace.alias.callees = callees;
        if let Some(body) = self.step(f.id(), "(analyze)", || Body::new(f, program, workspace, journal)) {
            self.finish(body);
        }
    }

    fn finish(&mut self, mut body: Body<'m>) {
        if self.goal == Goal::Survey {
            let (id, (workspace, aside)) = (body.id(), body.set_aside());
            self.workspaces.push(workspace);
            let done = Done { callees: Some(Box::new(aside.callees)), ..Done::default() };
            return self.results.push((id, Ok(Box::new(done))));
        }
        let edits = self.guarded(&mut body, |worker, body| {
            worker.run_passes(worker.options.pipeline.stages().1, body)?;
            let last = worker.options.pipeline.passes.iter().find(|pass| pass.kind == Kind::Finishes);
            if let Some(pass) = last.filter(|_| !body.is_skipped()) {
                worker.run_pass(pass, body)?;
            }
            if body.edit_count() > 0 {
                body.journal.pass = "the pipeline";
                worker.timed("(verify)", || body.f.verify_edits()).map_err(|error| error.to_string())?;
            }
            Ok(worker.timed("(write)", || body.write()))
        });
        if let Some(edits) = edits {
            let (id, (workspace, journal)) = (body.id(), body.finish());
            self.workspaces.push(workspace);
            self.results.push((id, Ok(Box::new(Done { edits, journal, ..Done::default() }))));
        }
    }

    fn workspace(&mut self) -> Workspace<'m> {
        self.workspaces.pop().unwrap_or_else(|| Workspace::new(self.program))
    }

    /// None if the work fails, which settles what becomes of the function.
    fn guarded<T>(
        &mut self,
        body: &mut Body<'m>,
        work: impl FnOnce(&mut Self, &mut Body<'m>) -> Result<T, String>,
    ) -> Option<T> {
        body.journal.remaining = self.remaining;
        let result = contain(|| work(self, body));
        self.remaining = body.journal.remaining;
        if let Some((pass, rewrite, offset)) = body.journal.last.take() {
            self.last_rewrite = Some(Remark { offset, message: format!("{pass}: {rewrite}") });
        }
        result.map_err(|cause| self.fail(body.id(), body.journal.pass, &cause)).ok()
    }

    fn fail(&mut self, id: GlobalId, pass: &str, cause: &str) {
        let (cause, offset) =
            (format!("memopt failed in {pass}, which is a bug of its own: {cause}"), self.program.module.offset(id));
        if self.options.strict {
            self.results.push((id, Err(Error::new(offset, cause))))
        } else {
            self.leave_unchanged(id, offset, &cause)
        }
    }

    fn leave_unchanged(&mut self, id: GlobalId, offset: usize, cause: &str) {
        let name = String::from_utf8_lossy(self.program.module.spelling(id));
        let warning = Some(Remark { offset, message: format!("{name} is left as it was: {cause}") });
        self.results.push((id, Ok(Box::new(Done { warning, ..Done::default() }))));
    }

    fn run_passes(&mut self, passes: &[Pass], body: &mut Body<'m>) -> Result<(), String> {
        let is_skipped = body.is_skipped();
        passes
            .iter()
            .filter(|pass| pass.kind != Kind::Finishes && (pass.kind != Kind::Transforms || !is_skipped))
            .try_for_each(|pass| self.run_pass(pass, body))
    }

    fn run_pass(&mut self, pass: &Pass, body: &mut Body<'m>) -> Result<(), String> {
        body.journal.pass = pass.name;
        let steps = body.walker_steps();
        self.timed(pass.name, || {
            body.commit_flow();
            pass.run.on(body);
        });
        body.journal.count("steps of clobber queries", body.walker_steps() - steps);
        if self.options.verify_each || pass.kind == Kind::Verifies {
            self.timed("(verify)", || body.verify())?;
        }
        if self
            .options
            .print_after
            .as_ref()
            .is_some_and(|chosen| chosen.passes.iter().any(|other| other.name == pass.name))
        {
            let name = String::from_utf8_lossy(body.module().spelling(body.id()));
            let title = format!("; *** IR Dump After {} on {} ***\n", pass.name, &name[1..]);
            body.journal.printed.extend(title.bytes().chain(body.f.annotated(|_, _, _| {})));
        }
        Ok(())
    }
}
