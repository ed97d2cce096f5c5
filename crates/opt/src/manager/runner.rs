//! Runs passes on one function. Timing, budgets, verification, dumps and the bisection limit are all here.

use std::time::{Duration, Instant};

use super::failure::{Failure, contain};
use super::table::Action;
use super::{Options, Pass, Remark};
use crate::body::{Body, Journal};
use crate::editor::Editor;
use crate::legality::skipped::is_skipped;
use crate::rewrite::phis;

pub(crate) struct Runner<'a> {
    options: &'a Options,
    /// By pass or step, in the order in which each first ran.
    pub(super) times: Vec<(&'static str, Duration)>,
    /// With a bisection limit, how many more rewrites may be made, and the last that was.
    pub(super) rewrites_left: Option<u64>,
    pub(super) last_rewrite: Option<Remark>,
}

impl<'a> Runner<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { options, times: Vec::new(), rewrites_left: options.rewrite_limit, last_rewrite: None }
    }

    /// Runs function passes in order. Those that change code skip a function that may not be changed.
    pub fn run<'p>(&mut self, passes: impl IntoIterator<Item = &'p Pass>, body: &mut Body<'_>) -> Result<(), Failure> {
        let is_skipped = is_skipped(body);
        for pass in passes {
            if !(pass.changes_code() && is_skipped) {
                self.run_one(pass, body)?;
            }
        }
        Ok(())
    }

    fn run_one(&mut self, pass: &Pass, body: &mut Body<'_>) -> Result<(), Failure> {
        self.edit(pass.name, body, |body| {
            // Passes take every block to be reachable, since unreachable code may define a value by itself.
            if pass.changes_code() {
                body.remove_unreachable_blocks();
            }
            match &pass.action {
                Action::Transform(run) => {
                    let edits_before = body.edit_count();
                    within_budget(body, *run);
                    if body.edit_count() != edits_before {
                        phis::remove_left_trivial(body);
                    }
                }
                Action::Print(run) => within_budget(body, *run),
                Action::Guest(run) => run(&mut Editor::new(body)),
                Action::Verify | Action::Module(_) | Action::BuiltInModule(_) => {}
            }
        })?;
        if matches!(pass.action, Action::Verify) && !self.options.verify_each {
            self.verify(pass.name, body)?;
        }
        let is_dumped = |chosen: &super::Pipeline| chosen.passes.iter().any(|other| other.name == pass.name);
        if self.options.print_after.as_ref().is_some_and(is_dumped) {
            dump(pass, body);
        }
        Ok(())
    }

    /// Does the work of one pass on one function, which may be a step of a module pass's plan.
    pub(super) fn edit(
        &mut self,
        pass: &'static str,
        body: &mut Body<'_>,
        work: impl FnOnce(&mut Body<'_>),
    ) -> Result<(), Failure> {
        self.lend_limit(pass, &mut body.journal);
        body.checks_repairs |= self.options.verify_each;
        let steps_before = body.walker_steps();
        if self.options.time_passes {
            body.meter.start_timing();
        }
        let result = self.step(pass, || {
            let edits_before = body.edit_count();
            body.step_with(|body, work| work(body), work);
            if body.edit_count() != edits_before {
                body.remove_unreachable_blocks();
            }
        });
        if self.options.time_passes {
            self.set_analyses_apart(pass, body);
        }
        self.take_back_limit(&mut body.journal);
        result?;
        body.count_analyses();
        body.journal.count("steps of clobber queries", body.walker_steps() - steps_before);
        if self.options.verify_each { self.verify(pass, body) } else { Ok(()) }
    }

    /// Moves the time of the analyses that a pass asked for from its line to theirs.
    fn set_analyses_apart(&mut self, pass: &'static str, body: &mut Body<'_>) {
        for (analysis, time) in body.meter.stop_timing() {
            add_time(&mut self.times, analysis, time);
            if let Some((_, total)) = self.times.iter_mut().find(|entry| entry.0 == pass) {
                *total = total.saturating_sub(time);
            }
        }
    }

    fn verify(&mut self, pass: &'static str, body: &mut Body<'_>) -> Result<(), Failure> {
        self.step("(verify)", || body.verify())?.map_err(|cause| Failure::Bug { pass, cause })
    }

    /// Times some work, and turns a panic in it into a failure.
    pub fn step<T>(&mut self, name: &'static str, work: impl FnOnce() -> T) -> Result<T, Failure> {
        let start = self.options.time_passes.then(Instant::now);
        let result = contain(work);
        if let Some(start) = start {
            add_time(&mut self.times, name, start.elapsed());
        }
        result.map_err(|cause| Failure::Bug { pass: name, cause })
    }

    /// Lets a journal number the rewrites of a pass, going on from the last one of any function.
    pub(super) fn lend_limit(&self, pass: &'static str, journal: &mut Journal) {
        journal.pass = pass;
        journal.remaining = self.rewrites_left;
    }

    pub(super) fn take_back_limit(&mut self, journal: &mut Journal) {
        self.rewrites_left = journal.remaining;
        if let Some((pass, rewrite, offset)) = journal.last.take() {
            self.last_rewrite = Some(Remark { offset, message: format!("{pass}: {rewrite}") });
        }
    }
}

fn within_budget(body: &mut Body<'_>, run: fn(&mut Body<'_>)) {
    let spent_before = body.budget.spent();
    body.budget.start_pass();
    run(body);
    let is_reached = body.budget.end_pass();
    body.journal.count("steps charged to the budget", body.budget.spent() - spent_before);
    body.journal.count("functions that reached their budget", is_reached.into());
}

fn dump(pass: &Pass, body: &mut Body<'_>) {
    let name = String::from_utf8_lossy(body.module().spelling(body.id()));
    let title = format!("; *** IR Dump After {} on {} ***\n", pass.name, &name[1..]);
    let text = body.annotated(|_, _, _| {});
    body.journal.printed.extend(title.bytes().chain(text));
}

pub(super) fn add_time(times: &mut Vec<(&'static str, Duration)>, name: &'static str, time: Duration) {
    match times.iter_mut().find(|entry| entry.0 == name) {
        Some(entry) => entry.1 += time,
        None => times.push((name, time)),
    }
}
