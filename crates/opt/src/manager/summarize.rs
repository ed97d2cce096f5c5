//! The second phase: reads each function, runs the early passes on it, and summarizes it.

use std::cell::OnceCell;

use memopt_cfg::Dominators;
use memopt_ir::{Function, GlobalId, Module};

use super::failure::Failure;
use super::workers::{Worker, Workers};
use crate::body::{Body, Suspended};
use crate::editor::Editor;
use crate::ipo::{self, CallGraph, LocalSummary};
use crate::legality::skipped::is_skipped;
use crate::module_passes::plan::{AnySummary, Source};

/// Bodies are kept for the fourth phase up to this much of their text, or a third of the module if that is more. The
/// rest are read again. Reading twice costs a fifth more time, and a body takes three times the memory of its text.
const KEPT_TEXT_BYTES: usize = 6 << 20;

pub(super) struct Summarized<'m> {
    /// None if no pass needs to know of other functions.
    pub graph: Option<CallGraph>,
    /// One for each definition, in source order.
    pub functions: Vec<SummarizedFunction<'m>>,
}

pub(super) struct SummarizedFunction<'m> {
    pub id: GlobalId,
    pub progress: Progress<'m>,
    pub local: Option<LocalSummary>,
    /// One for each module pass. Empty if the function could not be read.
    pub for_module_passes: Vec<AnySummary>,
    /// The body as the source has it, if it was read ahead, or a module pass has asked for one that was not in memory.
    pub parsed: OnceCell<Option<Box<Parsed<'m>>>>,
}

pub(super) struct Parsed<'m> {
    pub f: Function<'m>,
    /// Set once the verifier has run, and None if it found a fault.
    pub dominators: OnceCell<Option<Dominators>>,
}

impl<'m> Parsed<'m> {
    fn new(module: &'m Module<'m>, id: GlobalId) -> Option<Box<Self>> {
        Some(Box::new(Self { f: Function::parse(module, id).ok()?, dominators: OnceCell::new() }))
    }

    fn verify(&self) -> bool {
        self.dominators.get_or_init(|| self.f.verified_dominators().ok()).is_some()
    }
}

pub(super) struct Bodies<'a, 'm> {
    module: &'m Module<'m>,
    /// By global.
    functions: Vec<Option<&'a SummarizedFunction<'m>>>,
}

impl<'m> Bodies<'_, 'm> {
    fn parsed(&self, id: GlobalId) -> Option<&Parsed<'m>> {
        self.functions[id.index()]?.parsed.get_or_init(|| Parsed::new(self.module, id)).as_deref()
    }
}

impl Source for Bodies<'_, '_> {
    fn function(&self, id: GlobalId) -> Option<&Function<'_>> {
        let function = self.functions[id.index()]?;
        if let Progress::Kept { body, .. } = &function.progress
            && let Some(f) = body.unedited()
        {
            return Some(f);
        }
        Some(&self.parsed(id)?.f)
    }

    fn is_valid(&self, id: GlobalId) -> bool {
        self.parsed(id).is_some_and(Parsed::verify)
    }
}

/// Where the fourth phase takes a function up.
pub(super) enum Progress<'m> {
    Unread,
    /// It was read ahead or by a module pass.
    Parsed(Box<Parsed<'m>>),
    /// It was read, when bisection still allowed this many rewrites, and then let go.
    Released {
        rewrites_left: Option<u64>,
    },
    Kept {
        body: Box<Suspended<'m>>,
        rewrites_left: Option<u64>,
    },
    Failed(Failure),
}

impl Progress<'_> {
    /// Where a copy of the function starts.
    pub fn for_copy(&self) -> Self {
        match *self {
            Self::Kept { rewrites_left, .. } | Self::Released { rewrites_left } => Self::Released { rewrites_left },
            Self::Unread | Self::Parsed(_) | Self::Failed(_) => Self::Unread,
        }
    }
}

impl<'m> Summarized<'m> {
    pub fn source(&self, module: &'m Module<'m>) -> Bodies<'_, 'm> {
        let mut functions = vec![None; module.globals().len()];
        for function in &self.functions {
            functions[function.id.index()] = Some(function);
        }
        Bodies { module, functions }
    }

    /// Lets go of the summaries.
    pub fn into_functions(self) -> Vec<(GlobalId, Progress<'m>)> {
        let resume =
            |function: SummarizedFunction<'m>| match (function.progress, function.parsed.into_inner().flatten()) {
                (Progress::Unread, Some(parsed)) => (function.id, Progress::Parsed(parsed)),
                (progress, _) => (function.id, progress),
            };
        self.functions.into_iter().map(resume).collect()
    }
}

struct Job {
    id: GlobalId,
    is_wanted: bool,
    is_kept: bool,
    /// Whether a body that is not wanted is read all the same, since it may hold up a later phase.
    is_read_ahead: bool,
}

pub(super) fn run<'m>(workers: &mut Workers<'m>) -> Summarized<'m> {
    let critical_size = workers.critical_size();
    let is_parallel = workers.is_parallel();
    let main = workers.main();
    let (module, pipeline) = (main.program.module, &main.options.pipeline);
    let graph = pipeline.needs_summaries().then(|| main.runner.step("(call graph)", || CallGraph::new(module)).ok());
    let graph = graph.flatten();
    let wants_all = pipeline.module_passes().any(|(_, pass)| pass.needs_every_summary());
    let mut room = KEPT_TEXT_BYTES.max(module.source().len() / 3);
    let job = |&id: &GlobalId| {
        let is_wanted = graph.as_ref().is_some_and(|graph| wants_all || graph.needs_summary(module, id));
        let size = module.global(id).text_size();
        let is_kept = is_wanted && size <= room;
        room -= if is_kept { size } else { 0 };
        Job { id, is_wanted, is_kept, is_read_ahead: !is_wanted && size >= critical_size }
    };
    let mut jobs: Vec<Job> = module.definitions().iter().map(job).collect();
    if let Some(graph) = graph.as_ref().filter(|_| is_parallel) {
        // The other threads would wait while a module pass reads these.
        let is_read_through = |id| pipeline.module_passes().any(|(_, pass)| pass.reads_users_of(module, id));
        let is_read_through: Vec<bool> = module.globals().map(is_read_through).collect();
        for job in jobs.iter_mut().filter(|job| !job.is_wanted) {
            let size = module.global(job.id).text_size();
            if size <= room && graph.mentions(job.id).any(|(named, _)| is_read_through[named.index()]) {
                job.is_read_ahead = true;
                room -= size;
            }
        }
    }
    let summarize = |worker: &mut Worker<'m>, job: Job| {
        let mut function = SummarizedFunction {
            id: job.id,
            progress: Progress::Unread,
            local: None,
            for_module_passes: Vec::new(),
            parsed: OnceCell::new(),
        };
        if let Some(graph) = graph.as_ref().filter(|_| job.is_wanted) {
            function.progress = read_and_summarize(worker, graph, &job, &mut function).unwrap_or_else(Progress::Failed);
        } else if job.is_read_ahead {
            // If it is not valid, the fourth phase says why.
            if let Ok(Some(parsed)) = worker.runner.step("(read)", || Parsed::new(module, job.id)) {
                _ = worker.runner.step("(verify)", || parsed.verify());
                function.parsed = Some(parsed).into();
            }
        }
        function
    };
    let functions = workers.map(jobs, |job| job.id, summarize);
    Summarized { graph, functions }
}

fn read_and_summarize<'m>(
    worker: &mut Worker<'m>,
    graph: &CallGraph,
    job: &Job,
    function: &mut SummarizedFunction<'m>,
) -> Result<Progress<'m>, Failure> {
    let rewrites_left = worker.runner.rewrites_left;
    let mut body = worker.read(job.id)?;
    function.for_module_passes = summarize_for_module_passes(worker, &mut body)?;
    if graph.needs_summary(body.module(), job.id) && !is_skipped(&body) {
        function.local = Some(worker.runner.step("(summaries)", || ipo::summarize(&mut body, graph))?);
    }
    let (workspace, suspended) = body.suspend();
    worker.give_back(workspace);
    Ok(match job.is_kept {
        true => Progress::Kept { body: Box::new(suspended), rewrites_left },
        false => Progress::Released { rewrites_left },
    })
}

fn summarize_for_module_passes<'m>(worker: &mut Worker<'m>, body: &mut Body<'m>) -> Result<Vec<AnySummary>, Failure> {
    let editor = Editor::new(body);
    let passes = worker.options.pipeline.module_passes();
    passes.map(|(name, pass)| worker.runner.step(name, || pass.summarize(&editor))).collect()
}
