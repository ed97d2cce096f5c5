//! Spreads the functions of a phase over threads.

use std::cmp::Reverse;
use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};
use std::{panic, thread};

use memopt_cfg::Dominators;
use memopt_ir::{Function, GlobalId};

use super::failure::Failure;
use super::runner::{Runner, add_time};
use super::{Options, Outcome};
use crate::body::{Body, Journal, Workspace};
use crate::facts::Program;

/// A thread is worth starting for this many bytes of source.
const BYTES_PER_THREAD: usize = 32 << 10;

/// One thread's state, which it keeps from function to function and from phase to phase.
pub(super) struct Worker<'m> {
    pub program: &'m Program<'m>,
    pub options: &'m Options,
    pub runner: Runner<'m>,
    /// None while a body has it. One that a failed body had is not used again.
    workspace: Option<Workspace<'m>>,
}

impl<'m> Worker<'m> {
    pub fn take_workspace(&mut self) -> Workspace<'m> {
        self.workspace.take().unwrap_or_else(|| Workspace::new(self.program))
    }

    pub fn give_back(&mut self, workspace: Workspace<'m>) {
        self.workspace = Some(workspace);
    }

    pub fn new_journal(&self) -> Journal {
        Journal { counts: self.options.statistics.then(Default::default), ..Journal::default() }
    }

    /// Parses and verifies a function, and runs the early passes on it. The same values come out every time.
    pub fn read(&mut self, id: GlobalId) -> Result<Body<'m>, Failure> {
        let module = self.program.module;
        let f = self.runner.step("(read)", || Function::parse(module, id))??;
        self.prepare(f, None)
    }

    /// The same for a function that is parsed already, and has these dominators if it is verified too.
    pub fn prepare(&mut self, f: Function<'m>, dominators: Option<Dominators>) -> Result<Body<'m>, Failure> {
        let (program, mut workspace, journal) = (self.program, self.take_workspace(), self.new_journal());
        let dominators = self.runner.step("(verify)", || {
            let dominators = dominators.map_or_else(|| f.verified_dominators(), Ok)?;
            workspace.alias.check_metadata(&f).map(|()| dominators)
        })??;
        let mut body =
            self.runner.step("(analyze)", || Body::with_dominators((f, dominators), program, workspace, journal))?;
        self.runner.run(self.options.pipeline.early_passes(), &mut body)?;
        Ok(body)
    }
}

pub(super) struct Workers<'m> {
    /// The first is the calling thread's.
    all: Vec<Worker<'m>>,
}

impl<'m> Workers<'m> {
    pub fn new(program: &'m Program<'m>, options: &'m Options) -> Self {
        let useful = match options.rewrite_limit {
            // Rewrites are numbered in the order in which one thread makes them.
            Some(_) => 1,
            None => program.module.definitions().len().clamp(1, program.module.source().len() / BYTES_PER_THREAD + 1),
        };
        // Counting the processors takes several system calls, which a small module would notice.
        let processors = || (useful > 1).then(thread::available_parallelism)?.ok();
        let available = options.threads.or_else(processors).map_or(1, NonZeroUsize::get);
        let worker = |_| Worker { program, options, runner: Runner::new(options), workspace: None };
        Self { all: (0..available.min(useful)).map(worker).collect() }
    }

    pub fn is_parallel(&self) -> bool {
        self.all.len() > 1
    }

    /// The size of a function that may still be running when the other threads have finished all the rest.
    pub fn critical_size(&self) -> usize {
        let module = self.all[0].program.module;
        let total: usize = module.definitions().iter().map(|&id| module.global(id).text_size()).sum();
        // A byte of a huge function takes longer than others, so half a thread's share may be too much.
        if self.is_parallel() { total / (2 * self.all.len()) } else { usize::MAX }
    }

    /// The worker for what is not done in parallel.
    pub fn main(&mut self) -> &mut Worker<'m> {
        &mut self.all[0]
    }

    /// The result of `work` for each job, in the order of the jobs. `function` says which body a job is about.
    pub fn map<Job: Send, Done: Send>(
        &mut self,
        jobs: Vec<Job>,
        function: impl Fn(&Job) -> GlobalId,
        work: impl Fn(&mut Worker<'m>, Job) -> Done + Sync,
    ) -> Vec<Done> {
        let (main, others) = self.all.split_first_mut().expect("there is always one");
        if others.is_empty() {
            return jobs.into_iter().map(|job| work(main, job)).collect();
        }
        // A large function that started last would leave the other threads idle.
        let mut jobs: Vec<(usize, Job)> = jobs.into_iter().enumerate().collect();
        jobs.sort_by_key(|(_, job)| Reverse(main.program.module.global(function(job)).text_size()));
        let queue = Mutex::new(jobs.into_iter());
        let next_job = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let drain = |worker: &mut Worker<'m>| -> Vec<(usize, Done)> {
            std::iter::from_fn(next_job).map(|(place, job)| (place, work(worker, job))).collect()
        };
        let mut results = thread::scope(|scope| {
            // If the system refuses a thread, the rest do its share.
            let spawn = |worker| thread::Builder::new().spawn_scoped(scope, move || drain(worker)).ok();
            let threads: Vec<_> = others.iter_mut().filter_map(spawn).collect();
            let mut results = drain(main);
            for thread in threads {
                results.extend(thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
            }
            results
        });
        results.sort_by_key(|&(place, _)| place);
        results.into_iter().map(|(_, done)| done).collect()
    }

    /// Adds the times, and how far bisection came.
    pub fn report(mut self, outcome: &mut Outcome) {
        outcome.rewrites_left = self.main().runner.rewrites_left;
        outcome.last_rewrite = self.main().runner.last_rewrite.take();
        for (name, time) in self.all.into_iter().flat_map(|worker| worker.runner.times) {
            add_time(&mut outcome.times, name, time);
        }
    }
}
