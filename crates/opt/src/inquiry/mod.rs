//! What `memopt explain` asks of the optimizer: which accesses the passes refused to remove, why, and what would
//! change their minds. It is not a stable interface.

mod callee;
mod cause;
mod cost;
mod decisions;
mod obstacle;
mod report;
mod trial;
mod versions;

use std::sync::OnceLock;

use memopt_cfg::{Block, Dominators, Loops};
use memopt_ir::{Error, Function, GlobalId, Module, Value};
use rustc_hash::FxHashMap;

use self::callee::Effects;
use self::cost::Costs;
pub use self::cost::{AccessKind, Site};
pub use self::report::{Cause, Inside, Obstacle, Waste};
pub use self::trial::{Assumption, LocalCopy, Trials};
pub use crate::body::{
    BlockRefusal as CloneRefusal, CopyRefusal, Declined, HeapRefusal, HeapVerdict, Located, LookAheadRefusal,
    PrefetchRefusal,
};
use crate::body::{Body, Journal, Workspace};
use crate::facts::{Link, Program};
use crate::legality::skipped::is_skipped;
use crate::manager::{self, Failure, Options, Pass, Runner, Solved};
use crate::passes::print;

/// These remove no access, and would hide that an address is the same in every iteration of a loop.
const ADDRESS_PASSES: [&str; 2] = ["separate-const-offset-from-gep", "sink-addr"];

/// The pipeline takes about as long for one value of ordinary code as for this many steps of a search.
const STEPS_PER_ORDINARY_VALUE: u64 = 32;

/// The questions about one module. Threads may share it.
pub struct Inquiry<'m> {
    program: Program<'m>,
    options: Options,
    versioning: Option<Pass>,
    solved: OnceLock<Solved>,
    /// By global.
    effects: Vec<OnceLock<Effects>>,
}

/// One function, before and after the pipeline. A value that is in both has one number.
pub struct Case<'m> {
    /// The accesses that stay although they look avoidable. Their values are those of [`Case::optimized`].
    pub obstacles: Vec<Obstacle>,
    /// The accesses of the original that the pipeline removes or takes out of a loop, and how often each ran.
    pub removed: Vec<(Site, f64)>,
    /// Why each copy stays that a rewrite tried.
    pub kept_copies: FxHashMap<Site, CopyRefusal>,
    /// Why each allocation stays whose block is filled by a copy.
    pub kept_clones: FxHashMap<Site, CloneRefusal>,
    prefetches: FxHashMap<Site, Result<(), PrefetchRefusal>>,
    inquiry: &'m Inquiry<'m>,
    original: Body<'m>,
    body: Body<'m>,
}

/// An address: a base, a constant, and indices with the bytes that each step takes.
pub struct Address {
    pub base: Value,
    pub offset: i64,
    pub indices: Vec<(Value, i64)>,
}

impl<'m> Inquiry<'m> {
    pub fn new(module: &'m Module<'m>) -> Self {
        let mut options = Options::default();
        let pipeline = &mut options.pipeline;
        let versioning = pipeline.passes.extract_if(.., |pass| pass.name == versions::PASS).last();
        pipeline.passes.retain(|pass| !ADDRESS_PASSES.contains(&pass.name));
        let effects = module.globals().map(|_| OnceLock::new()).collect();
        Self { program: Program::new(module, Link::Ordinary), options, versioning, solved: OnceLock::new(), effects }
    }

    /// Whether [`examine`](Self::examine) gives a case for the function.
    pub fn examines(f: &Function<'_>) -> bool {
        !is_skipped(f)
    }

    /// Optimizes a function and keeps what the passes said. None for a function that is never optimized.
    ///
    /// # Errors
    /// If the function is not valid IR. What memopt cannot handle is an error that is
    /// [unsupported](Error::is_unsupported).
    pub fn examine(&'m self, id: GlobalId) -> Result<Option<Case<'m>>, Error> {
        let original = Function::parse(self.program.module, id)?;
        original.verify()?;
        self.effects[id.index()].get_or_init(|| self.scan(&original));
        let mut workspace = Workspace::new(&self.program);
        workspace.alias.check_metadata(&original)?;
        let journal = Journal { refusals: Some(Vec::new()), ..Journal::default() };
        let body = Body::new(original.clone(), &self.program, workspace, journal);
        if is_skipped(&body) {
            return Ok(None);
        }
        let original = Body::new(original, &self.program, Workspace::new(&self.program), Journal::default());
        let case =
            self.compare(original, body).map_err(|failure| failure.into_error(self.program.module.offset(id)))?;
        Ok(Some(case))
    }

    /// Optimizes `body`, and finds the accesses that stay and those that go.
    fn compare(&'m self, original: Body<'m>, mut body: Body<'m>) -> Result<Case<'m>, Failure> {
        self.optimize(&mut body)?;
        let kept_copies = decisions::kept_copies(&body);
        let kept_clones = decisions::kept_clones(&body);
        let prefetches = decisions::prefetches(&body);
        let mut obstacles = self.runner().step("explain", || obstacle::collect(self, &mut body))?;
        let removed = self.runner().step("explain", || Costs::of(&original).removed_in(&Costs::of(&body)))?;
        versions::consult(self, &body, &mut obstacles)?;
        Ok(Case { obstacles, removed, kept_copies, kept_clones, prefetches, inquiry: self, original, body })
    }

    fn runner(&self) -> Runner<'_> {
        Runner::new(&self.options)
    }

    fn optimize(&self, body: &mut Body<'_>) -> Result<(), Failure> {
        self.runner().run(self.options.pipeline.early_passes(), body)?;
        self.tell_of_callees(body)?;
        self.runner().run(self.options.pipeline.main_and_late_passes(), body)
    }

    fn tell_of_callees(&self, body: &mut Body<'_>) -> Result<(), Failure> {
        self.runner().step("(summaries)", || self.solved().solution.inform(body))
    }

    fn solved(&self) -> &Solved {
        self.solved.get_or_init(|| manager::solve(&self.program))
    }
}

impl<'m> Case<'m> {
    pub fn original(&self) -> &Function<'m> {
        &self.original
    }

    /// How often an instruction of the original is expected to run in one call.
    pub fn frequency(&self, inst: Value) -> f64 {
        self.original.frequency().of(self.original.block_of(inst))
    }

    /// The dominators and loops of the original.
    pub fn flow(&self) -> (&Dominators, &Loops) {
        (self.original.dominators(), self.original.loops())
    }

    pub fn optimized(&self) -> &Function<'m> {
        &self.body
    }

    /// What a [trial](Trials::run) is expected to cost. The unit is the work of optimizing one value of ordinary code.
    pub fn cost_of_trial(&self) -> usize {
        self.body.value_count().max((self.body.budget.spent() / STEPS_PER_ORDINARY_VALUE) as usize)
    }

    /// What an instruction of either version does to memory, if it is a load, a store or a memory intrinsic.
    pub fn kind_of(&self, f: &Function<'m>, inst: Value) -> Option<AccessKind> {
        AccessKind::of(self.body.program, f, inst)
    }

    /// Takes apart a pointer of the original.
    pub fn address(&mut self, pointer: Value) -> Option<Address> {
        let pointer = self.original.pointer(pointer);
        let indices = self.original.alias().terms(pointer.root).iter().map(|term| (term.index, term.scale)).collect();
        Some(Address { base: self.original.alias().root(pointer.root).base?, offset: pointer.offset, indices })
    }

    /// The optimized function's blocks in reverse post-order, each with its MemorySSA in LLVM's notation. A phi has no
    /// instruction.
    pub fn memory_ssa(&mut self) -> Vec<(Block, Lines)> {
        let mut comments = print::describe(&mut self.body, false);
        let (body, ssa) = (&self.body, self.body.ssa());
        let lines = |&block: &Block| {
            let accesses = ssa.phi(block).into_iter().chain(ssa.accesses(block));
            (block, accesses.filter_map(|access| Some((body.inst_of(access), comments.remove(&access)?))).collect())
        };
        body.dominators().rpo().iter().map(lines).collect()
    }
}

/// Lines of MemorySSA, each with its instruction.
type Lines = Vec<(Option<Value>, String)>;
