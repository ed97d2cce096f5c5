//! Whether a loop may make now a load of one of its later iterations.
//!
//! It may if it is sure to make that very load, and nothing on the way can make the address readable. This file shows
//! that the later iteration will run, and [`forecast`] that the address is the one it will use.

mod forecast;

use memopt_cfg::{Block, Dominators, EdgeList, Graph, Loop};
use memopt_ir::{Op, Predicate, Type, Value};
use rustc_hash::FxHashSet;

pub(crate) use self::forecast::{Forecast, Method, Step};
use super::induction::CountedExit;
use crate::analysis::must_execute::must_progress;
use crate::body::{Body, LookAheadRefusal as Refusal};
use crate::facts::effects;

/// A condition from before the loop, and the value that it is taken to have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Assumption {
    pub condition: Value,
    pub holds: bool,
}

/// A loop that, given the assumptions, runs every iteration to its end until the counter says to stop.
pub(crate) struct SureLoop {
    l: Loop,
    /// The branch that enters the loop.
    pub entry: Value,
    pub exit: CountedExit,
    pub assumptions: Vec<Assumption>,
    /// Of the edges that one iteration can take, from the header.
    dominators: Dominators,
}

impl SureLoop {
    pub fn prove(body: &mut Body<'_>, l: Loop, assumptions: Vec<Assumption>) -> Result<Self, Refusal> {
        let exit = CountedExit::of(body, l).filter(|exit| is_measurable(body, exit)).ok_or(Refusal::Uncounted)?;
        let header = body.loops().header(l);
        let outside = body.predecessors(header).iter().find(|&&from| from != exit.latch);
        let entry = outside.map(|&from| body.terminator(from)).filter(|&entry| body.op(entry) == Op::Br);
        let entry = entry.ok_or(Refusal::Uncounted)?;
        body.budget.charge(body.block_count() as u64);

        let mut edges = Vec::new();
        let mut seen = FxHashSet::from_iter([header]);
        let mut pending = vec![header];
        while let Some(block) = pending.pop() {
            check_block(body, block)?;
            if block == exit.latch {
                continue;
            }
            for next in possible_successors(body, block, &assumptions) {
                check_edge(body, l, block, next)?;
                edges.push((block, next));
                if seen.insert(next) {
                    pending.push(next);
                }
            }
        }
        let dominators = Dominators::new(&EdgeList::new(body.block_count(), header, &edges));
        Ok(Self { l, entry, exit, assumptions, dominators })
    }

    /// Whether each iteration runs the instruction exactly once.
    fn always_runs(&self, body: &Body<'_>, inst: Value) -> bool {
        let block = body.block_of(inst);
        body.loops().innermost(block) == Some(self.l) && self.dominators.dominates(block, self.exit.latch)
    }
}

/// The least width of a counter, and the largest step. A look ahead of up to 2,048 such steps fits the counter's type.
const FEWEST_COUNTER_BITS: u32 = 32;
const LARGEST_STEP: u64 = 1 << 20;

/// Whether the distance from the counter to the bound says how many whole iterations are left.
fn is_measurable(body: &Body<'_>, exit: &CountedExit) -> bool {
    let ty = body.ty(exit.counter);
    let is_wide = ty == Type::PTR && body.types().store_size(ty) == Some(8)
        || body.types().int_bits(ty).is_some_and(|bits| bits >= FEWEST_COUNTER_BITS);
    let inclusive = if exit.step > 0 { Predicate::LE } else { Predicate::GE };
    let nears_bound = stops_at_bound(exit) || exit.order() == inclusive;
    exit.exiting == exit.latch && is_wide && nears_bound && exit.step.unsigned_abs() <= LARGEST_STEP
}

/// Whether the counter moves towards the bound, and the loop ends if it meets it.
fn stops_at_bound(exit: &CountedExit) -> bool {
    exit.order() == Predicate::NE || exit.order() == if exit.step > 0 { Predicate::LT } else { Predicate::GT }
}

fn possible_successors(body: &Body<'_>, block: Block, assumptions: &[Assumption]) -> Vec<Block> {
    let (branch, successors) = (body.terminator(block), body.successors(block));
    let condition = body.operands(branch).first().filter(|_| body.op(branch) == Op::Br);
    match assumptions.iter().find(|assumption| Some(&assumption.condition) == condition) {
        Some(assumption) => vec![successors[usize::from(!assumption.holds)]],
        None => successors.to_vec(),
    }
}

fn check_block(body: &mut Body<'_>, block: Block) -> Result<(), Refusal> {
    body.budget.charge(body.insts(block).count() as u64);
    if body.loops().in_irreducible_cycle(block) {
        return Err(Refusal::EndlessCycle);
    }
    let is_barrier = |inst| {
        effects::guards_what_follows(body.program, body, inst) || effects::may_interact(body.program, body, inst)
    };
    if body.insts(block).any(is_barrier) { Err(Refusal::Barrier) } else { Ok(()) }
}

fn check_edge(body: &mut Body<'_>, l: Loop, from: Block, to: Block) -> Result<(), Refusal> {
    if !body.loops().contains(l, to) {
        return Err(Refusal::EarlyExit);
    }
    let closed = body.loops().innermost(to).filter(|_| body.dominators().dominates(to, from));
    let Some(inner) = closed else { return Ok(()) };
    // A counter that takes every value on its way is sure to meet its bound.
    let meets_bound = |exit: CountedExit| exit.step.unsigned_abs() == 1 && stops_at_bound(&exit);
    let ends = must_progress(body, body.loops(), from) || CountedExit::of(body, inner).is_some_and(meets_bound);
    if ends { Ok(()) } else { Err(Refusal::EndlessCycle) }
}
