//! The analyses of control flow. Each is computed when it is first asked for, and an edit of an edge drops them all.
//!
//! They are lent out with the body, so no reference to one can be held across an edit. A pass that asks between every
//! two edits gets right answers in quadratic time, which the budget shows: plan first, then edit.

use std::cell::{OnceCell, RefCell, RefMut};

use memopt_cfg::{Block, Dominators, Frontiers, Graph, Loops, Variable};
use memopt_ir::{Op, Value};

use super::Body;
use super::meter::Analysis;
use crate::analysis::frequency::Frequency;
use crate::analysis::must_execute::{MustExecute, reaches_nearby};
use crate::analysis::pressure::Pressure;
use crate::facts::loop_hints;

#[derive(Default)]
pub(super) struct Flow {
    pub dominators: OnceCell<Dominators>,
    pub loops: OnceCell<Loops>,
    /// A query of these needs scratch space.
    frontiers: OnceCell<RefCell<Frontiers>>,
    pub must_execute: OnceCell<MustExecute>,
    frequency: OnceCell<Frequency>,
    pressure: OnceCell<Pressure>,
    loops_without_licm: OnceCell<Vec<bool>>,
}

impl Flow {
    pub fn with(dominators: Option<Dominators>, loops: Option<Loops>) -> Self {
        let dominators = dominators.map(OnceCell::from).unwrap_or_default();
        let loops = loops.map(OnceCell::from).unwrap_or_default();
        Self { dominators, loops, ..Self::default() }
    }
}

impl Body<'_> {
    #[inline]
    pub fn dominators(&self) -> &Dominators {
        self.flow.dominators.get_or_init(|| {
            self.meter.dominator_trees.update(|count| count + 1);
            self.meter.time(Analysis::ControlFlow, || Dominators::new(&self.f))
        })
    }

    #[inline]
    pub fn loops(&self) -> &Loops {
        self.flow.loops.get_or_init(|| {
            let dominators = self.dominators();
            self.meter.time(Analysis::ControlFlow, || Loops::new(&self.f, dominators))
        })
    }

    pub(super) fn frontiers(&self) -> RefMut<'_, Frontiers> {
        let frontiers = self.flow.frontiers.get_or_init(|| {
            let dominators = self.dominators();
            self.meter.time(Analysis::ControlFlow, || RefCell::new(Frontiers::new(&self.f, dominators)))
        });
        frontiers.borrow_mut()
    }

    /// A variable that these blocks define, with phis in the joins that [matter](Variable::pruned).
    pub fn variable(&self, defs: impl IntoIterator<Item = Block>, matters: impl FnMut(Block) -> bool) -> Variable {
        Variable::pruned(self.dominators(), &mut self.frontiers(), defs, matters)
    }

    /// Whether `inst` is sure to be reached from the start of `from`. Every loop around `from` must contain `inst`.
    pub fn must_reach(&self, from: Block, inst: Value) -> bool {
        let nearby = || reaches_nearby(self.program, &self.f, (self.dominators(), self.loops()), from, inst);
        let answer = if self.flow.must_execute.get().is_none() { nearby() } else { None };
        answer.unwrap_or_else(|| self.must_execute().reaches(&self.f, from, inst))
    }

    fn must_execute(&self) -> &MustExecute {
        self.flow.must_execute.get_or_init(|| {
            let (dominators, loops) = (self.dominators(), self.loops());
            self.meter.time(Analysis::ControlFlow, || MustExecute::new(self.program, &self.f, dominators, loops))
        })
    }

    /// An estimate, which is made anew only when control flow changes.
    pub fn pressure(&self) -> &Pressure {
        self.flow.pressure.get_or_init(|| {
            let (loops, frequency) = (self.loops(), self.frequency());
            self.meter.time(Analysis::Estimates, || Pressure::new(self.program, &self.f, loops, frequency))
        })
    }

    /// An estimate too.
    pub fn frequency(&self) -> &Frequency {
        self.flow.frequency.get_or_init(|| {
            let loops = self.loops();
            self.meter.time(Analysis::Estimates, || Frequency::new(&self.f, loops))
        })
    }

    /// Whether the block is the header of a loop that nothing may be moved out of.
    pub fn forbids_licm_at(&self, block: Block) -> bool {
        let loops = self.loops();
        let Some(l) = loops.innermost(block).filter(|&l| loops.header(l) == block) else { return false };
        *self.disables_licm.get_or_init(|| loop_hints::disables_licm_anywhere(&self.f))
            && self.flow.loops_without_licm.get_or_init(|| loop_hints::loops_without_licm(&self.f, loops))[l.index()]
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
            _ => self.dominators().dominates(home, block),
        }
    }

    /// The instructions that have a wanted opcode and pass a test, in reverse post-order. If they are few, finding their
    /// blocks by going through the values by number is much faster than following every block's list.
    #[inline]
    pub fn find_in_rpo(&self, is_wanted: impl Fn(Op) -> bool, test: impl Fn(&Value) -> bool) -> Vec<Value> {
        let place = |inst| self.dominators().rpo_index(self.block_of(inst));
        let mut places: Vec<u32> = self.values_with(&is_wanted).filter(&test).map(place).collect();
        places.sort_unstable();
        places.dedup();
        let blocks = places.into_iter().filter_map(|place| self.dominators().rpo().get(place as usize));
        blocks.flat_map(|&block| self.insts(block)).filter(|inst| is_wanted(self.op(*inst)) && test(inst)).collect()
    }

    fn dominates_by_edge(&self, from: Block, block: Block) -> bool {
        let normal = self.successors(from).first();
        normal.is_some_and(|&normal| self.predecessors(normal).len() == 1 && self.dominators().dominates(normal, block))
    }

    /// Drops every analysis of control flow, and charges for computing again those that were in use. Returns the
    /// dominators, if they were.
    pub(super) fn drop_flow(&mut self) -> Option<Dominators> {
        // All the others are computed from the dominators.
        self.flow.dominators.get()?;
        self.drop_must_execute();
        let old = std::mem::take(&mut self.flow);
        let values_swept = if old.pressure.get().is_some() { self.value_count() } else { 0 };
        self.budget.charge((self.block_count() + values_swept) as u64);
        old.dominators.into_inner()
    }

    pub(super) fn drop_must_execute(&mut self) {
        if self.flow.must_execute.take().is_some() {
            self.budget.charge(self.value_count() as u64);
        }
    }
}
