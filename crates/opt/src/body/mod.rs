//! A function being optimized, with its analyses. It is the only way to edit one.
//!
//! A [`Body`] dereferences to its function for reading. Each edit is a method that drops or repairs what it outdates,
//! and each query computes what it lacks, so a pass has nothing to refresh:
//!
//! | Analysis | Outdated by | Then |
//! |---|---|---|
//! | Dominators, loops, estimates | an edit of an edge | computed again |
//! | MemorySSA | an edit of an edge, or a def added or moved | relinked |
//! | A pointer's root, an instruction's locations | an edit of what they were derived from | derived again |
//! | Underlying objects and escapes | see [`Body::step`] | repaired, or swept again |

mod alias;
mod block_refusal;
mod blocks;
mod budget;
mod callees;
mod clobber;
mod constants;
mod copy_refusal;
mod edit;
mod flow;
mod heap_refusal;
mod journal;
mod memory_ssa;
mod meter;
mod prefetch_refusal;
mod repairable;

use std::cell::{Cell, OnceCell};
use std::ops::Deref;

use memopt_cfg::{Dominators, Loops};
use memopt_ir::{Function, Value};
use memopt_memssa::{Inst, MemorySsa, Walker};

pub use self::block_refusal::BlockRefusal;
pub(crate) use self::blocks::BranchFolder;
pub(crate) use self::budget::{Budget, Deadline};
pub use self::copy_refusal::CopyRefusal;
use self::flow::Flow;
pub use self::heap_refusal::{HeapRefusal, HeapVerdict, Located};
pub use self::journal::Declined;
pub(crate) use self::journal::{Journal, Kept};
use self::meter::Meter;
pub use self::prefetch_refusal::{LookAheadRefusal, PrefetchRefusal};
use self::repairable::Repairable;
use crate::analysis::alias::{Alias, Buckets, Key};
use crate::facts::{Known, Program};

/// What one thread keeps from function to function.
pub(crate) struct Workspace<'m> {
    pub alias: Box<Alias<'m>>,
    walker: Walker<Key>,
}

impl<'m> Workspace<'m> {
    pub fn new(program: &'m Program<'m>) -> Self {
        Self { alias: Box::new(Alias::new(program)), walker: Walker::default() }
    }
}

/// A function between two phases. It keeps only the analyses that are small.
pub(crate) struct Suspended<'m> {
    f: Function<'m>,
    dominators: Option<Dominators>,
    loops: Option<Loops>,
    may_have_unreachable_blocks: bool,
    journal: Journal,
    budget: Budget,
}

impl<'m> Suspended<'m> {
    /// The function, if it is still as the source has it.
    pub fn unedited(&self) -> Option<&Function<'m>> {
        (self.f.edit_count() == 0).then_some(&self.f)
    }
}

pub(crate) struct Body<'m> {
    pub program: &'m Program<'m>,
    pub journal: Journal,
    pub budget: Budget,
    pub meter: Meter,
    /// Whether repaired alias facts are checked against a sweep.
    pub checks_repairs: bool,
    f: Function<'m>,
    flow: Flow,
    /// Whether any branch may forbid moving code out of its loop. Edits only copy or drop such hints, so it outlives them.
    disables_licm: OnceCell<bool>,
    may_have_unreachable_blocks: bool,
    alias: Repairable<Alias<'m>>,
    /// The function's edit count when `alias` was last refreshed.
    refreshed_at: Cell<u64>,
    ssa: Repairable<MemorySsa>,
    walker: Walker<Key>,
    /// The defs by what they write, once the walker has asked for them.
    buckets: Option<Buckets>,
    /// Whether the walker may have cached answers.
    has_walked: bool,
}

impl<'m> Deref for Body<'m> {
    type Target = Function<'m>;

    #[inline]
    fn deref(&self) -> &Function<'m> {
        &self.f
    }
}

/// An instruction as MemorySSA names it.
#[inline]
pub(crate) fn as_inst(value: Value) -> Inst {
    Inst::new(value.index())
}

#[inline]
pub(crate) fn as_value(inst: Inst) -> Value {
    Value::new(inst.index())
}

impl<'m> Body<'m> {
    pub fn new(f: Function<'m>, program: &'m Program<'m>, workspace: Workspace<'m>, journal: Journal) -> Self {
        let budget = Budget::new(f.value_count());
        let fresh = Suspended { f, dominators: None, loops: None, may_have_unreachable_blocks: true, journal, budget };
        Self::resume(fresh, program, workspace)
    }

    pub fn with_dominators(
        (f, dominators): (Function<'m>, Dominators),
        program: &'m Program<'m>,
        workspace: Workspace<'m>,
        journal: Journal,
    ) -> Self {
        Self { flow: Flow::with(Some(dominators), None), ..Self::new(f, program, workspace, journal) }
    }

    pub fn resume(suspended: Suspended<'m>, program: &'m Program<'m>, mut workspace: Workspace<'m>) -> Self {
        // Its facts are another function's.
        workspace.alias.require_sweep();
        let Suspended { f, dominators, loops, may_have_unreachable_blocks, journal, budget } = suspended;
        Self {
            program,
            journal,
            budget,
            meter: Meter::default(),
            checks_repairs: cfg!(debug_assertions),
            f,
            flow: Flow::with(dominators, loops),
            disables_licm: OnceCell::new(),
            may_have_unreachable_blocks,
            alias: Repairable::outdated(Some(workspace.alias)),
            refreshed_at: Cell::new(0),
            ssa: Repairable::outdated(None),
            walker: workspace.walker,
            buckets: None,
            has_walked: false,
        }
    }

    /// Gives the workspace back, and keeps only what is needed to go on later.
    pub fn suspend(mut self) -> (Workspace<'m>, Suspended<'m>) {
        self.drop_walker_caches();
        let mut alias = self.alias.take().expect("a body has its alias analysis throughout");
        alias.callees = Default::default();
        let Self { f, flow, may_have_unreachable_blocks, journal, budget, walker, .. } = self;
        let (dominators, loops) = (flow.dominators.into_inner(), flow.loops.into_inner());
        let suspended = Suspended { f, dominators, loops, may_have_unreachable_blocks, journal, budget };
        (Workspace { alias, walker }, suspended)
    }

    pub fn finish(self) -> (Workspace<'m>, Journal) {
        let (workspace, suspended) = self.suspend();
        (workspace, suspended.journal)
    }

    /// Runs one step of a pass. If the function has changed, the first alias query in the step, and the first after
    /// it, refresh the alias facts. Each pass is a step.
    ///
    /// Underlying objects and escapes are facts about run-time values, so they stay true while values are moved and
    /// replaced by equal ones, and a new value may point anywhere. A refresh makes them exact again. It also renumbers
    /// the roots, so a step is a plain function, which can capture no `Location`.
    pub fn step(&mut self, run: fn(&mut Body<'_>)) {
        self.step_with(|body, run| run(body), run);
    }

    /// The same for a step that has an input and a result. Neither may hold a `Location`.
    pub fn step_with<Input, Output>(&mut self, run: fn(&mut Body<'_>, Input) -> Output, input: Input) -> Output {
        self.refresh_if_edited();
        let output = run(self, input);
        self.refresh_if_edited();
        output
    }

    fn refresh_if_edited(&mut self) {
        if self.refreshed_at.get() != self.edit_count() {
            self.outdate_alias_facts();
        }
    }

    /// The function, where a generic parameter will not dereference the body.
    #[inline]
    pub fn function(&self) -> &Function<'m> {
        &self.f
    }

    /// The function, for any edit at all. Every analysis is dropped.
    pub fn function_mut(&mut self) -> &mut Function<'m> {
        self.ssa.take();
        self.disables_licm.take();
        self.drop_alias_facts();
        self.drop_flow();
        self.may_have_unreachable_blocks = true;
        &mut self.f
    }

    /// Counts a rewrite that is about to be made. False, and it must not be made, once the bisection limit is reached.
    #[inline]
    pub fn permit(&mut self, rewrite: &'static str, inst: Value) -> bool {
        self.journal.permit(rewrite, || self.f.offset(inst))
    }

    /// Adds to the running pass's statistics the analyses that were computed for it.
    pub fn count_analyses(&mut self) {
        self.journal.count("dominator trees computed", self.meter.dominator_trees.take());
        self.journal.count("sweeps of alias analysis", self.meter.alias_sweeps.take());
        self.journal.count("repairs of alias analysis", self.meter.alias_repairs.take());
        self.journal.count("times that MemorySSA was linked", self.meter.memory_ssa.take());
    }

    /// Checks the code, and that MemorySSA describes it.
    pub fn verify(&mut self) -> Result<(), String> {
        self.f.verify().map_err(|error| error.to_string())?;
        if self.ssa.any_mut().is_some() { self.verify_memory_ssa() } else { Ok(()) }
    }

    #[inline]
    pub fn known(&self, inst: Value) -> Known {
        self.program.known(&self.f, inst)
    }
}
