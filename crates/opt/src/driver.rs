//! Runs a pipeline on every function of a module. Threads, timing, dumps, verification and bisection are all here.

use std::cmp::Reverse;
use std::num::NonZeroUsize;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use memopt_ir::{Error, Function, GlobalId, Module, Written};

use crate::body::{Body, Journal, Workspace};
use crate::options::Options;
use crate::outcome::{Outcome, Remark};
use crate::passes::{Kind, Pass};
use crate::program::Program;

/// A thread is worth starting for this many bytes of source.
const BYTES_PER_THREAD: usize = 32 << 10;

/// What became of one function.
#[derive(Default)]
struct Done {
    written: Option<Written>,
    warning: Option<Remark>,
    journal: Journal,
}

/// One thread's state.
struct Worker<'m> {
    program: &'m Program<'m>,
    options: &'m Options,
    workspace: Option<Workspace<'m>>,
    remaining: Option<u64>,
    times: Vec<(&'static str, Duration)>,
}

/// Optimizes every function of a module. The result does not depend on the number of threads.
///
/// # Errors
/// If a function is not valid IR, the error is the first in the source. With [`Options::strict`], so is a failure of
/// memopt's own.
pub fn optimize(module: &Module<'_>, options: &Options) -> Result<Outcome, Error> {
    let program = Program::new(module);
    let mut order: Vec<(usize, GlobalId)> = module.definitions().iter().copied().enumerate().collect();
    let available = options.threads.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    // Rewrites are numbered in source order.
    let useful = if options.rewrite_limit.is_some() { 1 } else { module.source().len() / BYTES_PER_THREAD + 1 };
    let threads = available.min(useful).min(order.len());
    if threads > 1 {
        order.sort_by_key(|&(_, id)| Reverse(module.global(id).text_size()));
    }
    let next = AtomicUsize::new(0);
    let work = || {
        let (workspace, remaining, times) = (None, options.rewrite_limit, Vec::new());
        let mut worker = Worker { program: &program, options, workspace, remaining, times };
        let jobs = std::iter::from_fn(|| order.get(next.fetch_add(1, Ordering::Relaxed)));
        let results: Vec<_> = jobs.map(|&(place, id)| (place, worker.process(id))).collect();
        (results, worker.times)
    };
    let shares = thread::scope(|scope| {
        let others: Vec<_> =
            (1..threads).filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok()).collect();
        let joined = others.into_iter().map(|other| other.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        [work()].into_iter().chain(joined).collect::<Vec<_>>()
    });
    let (mut outcome, mut results) = (Outcome::default(), Vec::new());
    for (share, times) in shares {
        results.extend(share);
        times.into_iter().for_each(|(name, time)| add_time(&mut outcome.times, name, time));
    }
    results.sort_by_key(|result| result.0);
    for (_, result) in results {
        let done = result?;
        outcome.written.extend(done.written);
        outcome.warnings.extend(done.warning);
        outcome.record(done.journal);
    }
    Ok(outcome)
}

/// The result of `work`, or the message of its panic.
fn caught<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|cause| {
        let text = cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
        text.unwrap_or("a panic").to_owned()
    })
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

    fn unchanged(&self, id: GlobalId, offset: usize, cause: &str) -> Box<Done> {
        let name = String::from_utf8_lossy(self.program.module.spelling(id));
        let warning = Some(Remark { offset, message: format!("{name} is left as it was: {cause}") });
        Box::new(Done { warning, ..Done::default() })
    }

    fn failed(&self, id: GlobalId, step: &str, cause: &str) -> Result<Box<Done>, Error> {
        let cause = format!("memopt failed in {step}, which is a bug of its own: {cause}");
        let offset = self.program.module.offset(id);
        if self.options.strict { Err(Error::new(offset, cause)) } else { Ok(self.unchanged(id, offset, &cause)) }
    }

    fn process(&mut self, id: GlobalId) -> Result<Box<Done>, Error> {
        caught(|| self.read_and_transform(id)).unwrap_or_else(|cause| self.failed(id, "reading or analysis", &cause))
    }

    fn read_and_transform(&mut self, id: GlobalId) -> Result<Box<Done>, Error> {
        let module = self.program.module;
        let f = match self.timed("(read)", || Function::parse(module, id)) {
            Err(error) if error.is_unsupported() => return Ok(self.unchanged(id, error.offset(), &error.to_string())),
            parsed => parsed?,
        };
        self.timed("(verify)", || f.verify())?;
        let mut workspace = self.workspace.take().unwrap_or_else(|| Workspace::new(self.program));
        workspace.alias.check_metadata(&f)?;
        let counts = self.options.statistics.then(Default::default);
        let journal = Journal { counts, remaining: self.remaining, ..Journal::default() };
        let mut body = self.timed("(analyze)", {
            let program = self.program;
            || Body::new(f, program, workspace, journal)
        });
        let result = caught(|| self.transform(&mut body)).flatten();
        self.remaining = body.journal.remaining;
        match result {
            Ok(written) => {
                let (workspace, journal) = body.finish();
                self.workspace = Some(workspace);
                Ok(Box::new(Done { written: Some(written), warning: None, journal }))
            }
            Err(cause) => self.failed(id, body.journal.pass, &cause),
        }
    }

    fn transform(&mut self, body: &mut Body<'m>) -> Result<Written, String> {
        let is_frozen = body.is_frozen();
        let mut is_tidy = false;
        for pass in &self.options.pipeline.passes {
            body.journal.pass = pass.name;
            if pass.kind == Kind::Transforms {
                if is_frozen {
                    continue;
                }
                if !std::mem::replace(&mut is_tidy, true) {
                    body.remove_unreachable_blocks();
                }
            }
            self.run_pass(pass, body)?;
        }
        if body.edit_count() > 0 {
            body.journal.pass = "the pipeline";
            self.timed("(verify)", || body.f.verify()).map_err(|error| error.to_string())?;
        }
        Ok(self.timed("(write)", || body.write()))
    }

    fn run_pass(&mut self, pass: &Pass, body: &mut Body<'m>) -> Result<(), String> {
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
