//! A function being optimized, with its analyses.
//!
//! Passes edit through [`Body`], which keeps MemorySSA in step, so the graph is built once for all of them. After a
//! change to control flow, or a def added or moved, the analyses describe the old code until [`Body::commit`].

mod budget;
mod callees;
mod clobber;
mod edit;
mod journal;

use std::cell::OnceCell;
use std::ops::{Deref, DerefMut};

use memopt_cfg::{Block, Dominators, Frontiers, Loops};
use memopt_ir::{Function, Op, Value};
use memopt_memssa::{Access, Inst, MemorySsa, Walker};

pub(crate) use self::budget::{Budget, Deadline};
pub use self::journal::Declined;
pub(crate) use self::journal::{Journal, Kept};
use crate::analysis::alias::{Alias, Buckets, Key, Location, Pointer};
use crate::analysis::certainty::Certainty;
use crate::analysis::frequency::Frequency;
use crate::analysis::pressure::Pressure;
use crate::facts::effects::effect_of;
use crate::facts::loop_hints;
use crate::facts::{Known, Program};

/// What one thread keeps from function to function.
pub(crate) struct Workspace<'m> {
    pub alias: Alias<'m>,
    walker: Walker<Key>,
}

impl<'m> Workspace<'m> {
    pub fn new(program: &'m Program<'m>) -> Self {
        Self { alias: Alias::new(program), walker: Walker::default() }
    }
}

/// A function between two phases. It keeps only the analyses that are small.
pub(crate) struct Suspended<'m> {
    f: Function<'m>,
    dominators: Dominators,
    frontiers: Frontiers,
    loops: Loops,
    journal: Journal,
    budget: Budget,
}

pub(crate) struct Body<'m> {
    pub f: Function<'m>,
    pub program: &'m Program<'m>,
    pub dominators: Dominators,
    pub frontiers: Frontiers,
    pub loops: Loops,
    pub alias: Alias<'m>,
    pub journal: Journal,
    pub budget: Budget,
    ssa: Option<MemorySsa>,
    walker: Walker<Key>,
    buckets: Option<Buckets>,
    certainty: OnceCell<Certainty>,
    frequency: OnceCell<Frequency>,
    pressure: OnceCell<Pressure>,
    loops_without_licm: OnceCell<Vec<bool>>,
    flow_changed: bool,
    /// Whether something that may not return, or that others may see, was added, moved or erased.
    calls_changed: bool,
    /// The function's edit count when its pointers were last analyzed.
    analyzed_at: Option<u64>,
}

impl<'m> Deref for Body<'m> {
    type Target = Function<'m>;

    #[inline]
    fn deref(&self) -> &Function<'m> {
        &self.f
    }
}

impl DerefMut for Body<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.f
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
        let dominators = Dominators::new(&f);
        Self::with_dominators((f, dominators), program, workspace, journal)
    }

    pub fn with_dominators(
        (f, dominators): (Function<'m>, Dominators),
        program: &'m Program<'m>,
        workspace: Workspace<'m>,
        journal: Journal,
    ) -> Self {
        let (frontiers, loops) = (Frontiers::new(&f, &dominators), Loops::new(&f, &dominators));
        let budget = Budget::new(f.value_count());
        Self::resume(Suspended { f, dominators, frontiers, loops, journal, budget }, program, workspace)
    }

    pub fn resume(suspended: Suspended<'m>, program: &'m Program<'m>, workspace: Workspace<'m>) -> Self {
        let Suspended { f, dominators, frontiers, loops, journal, budget } = suspended;
        Self {
            f,
            program,
            dominators,
            frontiers,
            loops,
            alias: workspace.alias,
            journal,
            budget,
            ssa: None,
            walker: workspace.walker,
            buckets: None,
            certainty: OnceCell::new(),
            frequency: OnceCell::new(),
            pressure: OnceCell::new(),
            loops_without_licm: OnceCell::new(),
            flow_changed: false,
            calls_changed: false,
            analyzed_at: None,
        }
    }

    /// Gives the workspace back, and keeps only what is needed to go on later.
    pub fn suspend(mut self) -> (Workspace<'m>, Suspended<'m>) {
        self.alias.callees = Default::default();
        let Self { f, dominators, frontiers, loops, journal, budget, alias, walker, .. } = self;
        (Workspace { alias, walker }, Suspended { f, dominators, frontiers, loops, journal, budget })
    }

    pub fn finish(self) -> (Workspace<'m>, Journal) {
        let (workspace, suspended) = self.suspend();
        (workspace, suspended.journal)
    }

    /// Counts a rewrite that is about to be made. False, and it must not be made, once the bisection limit is reached.
    #[inline]
    pub fn permit(&mut self, rewrite: &'static str, inst: Value) -> bool {
        self.journal.permit(rewrite, || self.f.offset(inst))
    }

    /// Brings dominators and loops up to date, and removes the blocks that can no longer be reached.
    pub fn commit_flow(&mut self) {
        if std::mem::take(&mut self.flow_changed) {
            self.dominators = Dominators::new(&self.f);
            self.remove_unreachable_blocks();
            self.frontiers = Frontiers::new(&self.f, &self.dominators);
            self.loops = Loops::new(&self.f, &self.dominators);
            (self.certainty, self.frequency, self.pressure, self.loops_without_licm) = Default::default();
        }
    }

    /// Brings every analysis up to date.
    pub fn commit(&mut self) {
        self.commit_flow();
        if self.analyzed_at == Some(self.f.edit_count()) {
            return;
        }
        let (f, program) = (&self.f, self.program);
        match &mut self.ssa {
            Some(ssa) if ssa.is_pending() => ssa.commit(f, &self.dominators, &mut self.frontiers),
            Some(_) => {}
            None => {
                let effect = |inst| Some((as_inst(inst), effect_of(program, f, inst)?));
                let accesses = |block| f.insts(block).filter_map(effect);
                self.ssa = Some(MemorySsa::build(f, &self.dominators, &mut self.frontiers, accesses));
            }
        }
        self.alias.analyze(f, &self.dominators, &self.loops);
        self.walker.reset();
        self.buckets = None;
        if std::mem::take(&mut self.calls_changed) {
            self.certainty.take();
        }
        self.analyzed_at = Some(f.edit_count());
    }

    /// Allows for any edit made through the function itself. The next commit starts afresh.
    pub fn forget_analyses(&mut self) {
        (self.ssa, self.analyzed_at, self.flow_changed) = (None, None, true);
    }

    /// Passes assume that every block can be reached, since unreachable code may define a value by itself.
    pub fn remove_unreachable_blocks(&mut self) {
        if self.dominators.rpo().len() == memopt_cfg::Graph::block_count(&self.f) {
            return;
        }
        let is_empty = |block| self.first(block).is_some_and(|first| self.op(first) == Op::Unreachable);
        let is_gone = |block| self.is_address_taken(block) && is_empty(block);
        let dead: Vec<Block> =
            self.blocks().filter(|&block| !self.dominators.is_reachable(block) && !is_gone(block)).collect();
        for block in dead {
            self.f.remove_block(block);
            if let Some(ssa) = &mut self.ssa {
                ssa.remove_block(block);
            }
        }
    }

    /// Checks the code, and that MemorySSA describes it.
    pub fn verify(&mut self) -> Result<(), String> {
        self.f.verify().map_err(|error| error.to_string())?;
        if self.ssa.is_none() {
            return Ok(());
        }
        self.commit();
        self.ssa().verify(&self.f, &self.dominators)?;
        for &block in self.dominators.rpo() {
            let expected = self.insts(block).filter(|&inst| effect_of(self.program, self, inst).is_some());
            if !expected.eq(self.ssa().accesses(block).filter_map(|access| self.inst_of(access))) {
                return Err(format!("MemorySSA does not match block %{}", self.spell_block(block)));
            }
        }
        Ok(())
    }

    #[inline]
    pub fn ssa(&self) -> &MemorySsa {
        self.ssa.as_ref().expect("a pass that uses MemorySSA commits first")
    }

    /// The instruction's use or def.
    #[inline]
    pub fn access(&self, inst: Value) -> Option<Access> {
        self.ssa.as_ref()?.access(as_inst(inst))
    }

    /// The instruction of a use or def.
    #[inline]
    pub fn inst_of(&self, access: Access) -> Option<Value> {
        self.ssa().inst(access).map(as_value)
    }

    #[inline]
    pub fn known(&self, inst: Value) -> Known {
        self.program.known(&self.f, inst)
    }

    #[inline]
    pub fn pointer(&mut self, address: Value) -> Pointer {
        self.alias.pointer(&self.f, &self.dominators, address)
    }

    /// What a load, a store, an atomic update, a copy or a fill names first.
    #[inline(always)]
    pub fn location(&mut self, inst: Value) -> Location {
        self.alias.parts(&self.f, &self.dominators, inst)[0].location
    }

    /// Whether a value can be used just before `user`.
    #[inline]
    pub fn is_available(&self, value: Value, user: Value) -> bool {
        let (home, block) = (self.block_of(value), self.block_of(user));
        match self.op(value) {
            Op::Erased => false,
            op if !op.is_instruction() => true,
            // Its result exists only on one of its edges.
            op if op.is_terminator() => self.dominates_by_edge(home, block),
            _ if home == block => self.comes_before(value, user),
            _ => self.dominators.dominates(home, block),
        }
    }

    fn dominates_by_edge(&self, from: Block, block: Block) -> bool {
        use memopt_cfg::Graph;
        let normal = self.successors(from).first();
        normal.is_some_and(|&normal| self.predecessors(normal).len() == 1 && self.dominators.dominates(normal, block))
    }

    /// Whether the block is the header of a loop that nothing may be moved out of.
    pub fn forbids_licm_at(&self, block: Block) -> bool {
        let Some(l) = self.loops.innermost(block).filter(|&l| self.loops.header(l) == block) else { return false };
        self.loops_without_licm.get_or_init(|| loop_hints::loops_without_licm(&self.f, &self.loops))[l.index()]
    }

    pub fn certainty(&self) -> &Certainty {
        self.certainty.get_or_init(|| Certainty::new(self.program, &self.f, &self.dominators, &self.loops))
    }

    /// An estimate, which is made anew only when control flow changes.
    pub fn pressure(&self) -> &Pressure {
        self.pressure.get_or_init(|| Pressure::new(self.program, &self.f, &self.loops, self.frequency()))
    }

    pub fn frequency(&self) -> &Frequency {
        self.frequency.get_or_init(|| Frequency::new(&self.f, &self.loops))
    }
}
