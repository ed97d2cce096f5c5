//! Prefetches, some iterations ahead, the indirect accesses that a profile saw miss the cache.
//!
//! ```llvm
//! loop:                                        loop:
//!   %i = phi i64 ...                             %i = phi i64 ...
//!                                                br i1 (32 more iterations will run), label %ahead, label %rest
//!                                              ahead:
//!                                                %later = load i64, ptr (&order[%i + 32])
//!                                                call void @llvm.prefetch(ptr (&table[%later]), ...)
//!                                                br label %rest
//!                                              rest:
//!   %k = load i64, ptr (&order[%i])              %k = load i64, ptr (&order[%i])
//!   %v = load i32, ptr (&table[%k]),             %v = load i32, ptr (&table[%k])
//!            !memopt.misses !0
//! ```
//!
//! An address may take two loads, as `edges[start[order[i]]]` does. An access in a short inner loop is prefetched by a
//! loop around it, at the address of its first iteration.
//!
//! Sound because a prefetch has no effect whatever its address, and each added load is one that the loop is
//! [sure to make](crate::legality::look_ahead). Paths that a condition from before the loop rules out do not count
//! against that, if the test for looking ahead includes the condition.
//!
//! A function with no `!memopt.misses` costs one scan of its attachments. Otherwise each loop around a marked access
//! is walked once, and each look-ahead load costs a clobber query. The marks are removed, so a second run adds nothing.

mod emit;

use std::collections::BTreeMap;

use memopt_cfg::{Graph, Loop};
use memopt_ir::{MetadataKind, Op, Type, Value};

use crate::body::{Body, Kept, PrefetchRefusal};
use crate::facts::effects;
use crate::legality::look_ahead::{Assumption, Forecast, SureLoop};

/// About as many instructions as run while a line comes from memory.
const LATENCY_INSTRUCTIONS: f64 = 512.0;
/// The bounds on a distance, in iterations. Nearer, a few short iterations make the prefetch late. Farther, more
/// lines are on their way than a core can track.
const NEAREST: f64 = 8.0;
const FARTHEST: f64 = 32.0;
/// The first and last iterations gain nothing, so a loop must on average run for this many distances.
const FEWEST_DISTANCES: f64 = 4.0;
/// A prefetch takes a cycle or two in every iteration, and a miss that others overlap takes a few tens.
const FEWEST_MISSES_PER_ITERATION: f64 = 1.0 / 16.0;
/// A third level would have to start so far ahead that its lines might be gone again.
const MOST_LEVELS: u32 = 2;
/// A core tracks only about this many misses at once.
const MOST_PREFETCHES: usize = 16;
/// A branch that goes one way this much of the time is assumed to, if its condition is from before the loop.
const USUAL_SHARE: f64 = 0.99;

struct Prefetch {
    access: Value,
    forecast: Forecast,
}

/// What one loop will prefetch.
struct Plan {
    sure: SureLoop,
    /// How many iterations ahead of its use the last level is prefetched.
    distance: u32,
    prefetches: Vec<Prefetch>,
}

/// By loop, once it has been looked at.
type Plans = BTreeMap<usize, Result<Plan, PrefetchRefusal>>;

pub(crate) fn run(body: &mut Body<'_>) {
    if !body.may_have_metadata(MetadataKind::Misses) {
        return;
    }
    let insts = body.blocks().flat_map(|block| body.insts(block));
    let marked: Vec<Value> = insts.filter(|&inst| body.has_metadata(inst, MetadataKind::Misses)).collect();
    let mut plans = Plans::new();
    for &access in &marked {
        choose_loop(body, &mut plans, access);
    }
    for access in marked {
        body.retain_metadata(access, |kind| kind != MetadataKind::Misses);
    }
    for mut plan in plans.into_values().flatten() {
        plan.prefetches.retain(|prefetch| body.permit("accesses prefetched", prefetch.access));
        if !plan.prefetches.is_empty() {
            emit::look_ahead(body.function_mut(), &plan);
        }
    }
}

/// Gives the access to the innermost loop that can prefetch it.
fn choose_loop(body: &mut Body<'_>, plans: &mut Plans, access: Value) {
    let Some(misses) = misses_per_call(body, access) else { return };
    let mut candidate = body.loops().innermost(body.block_of(access));
    while let Some(l) = candidate.filter(|_| !body.budget.is_spent()) {
        let outcome = match plans.entry(l.index()).or_insert_with(|| Plan::new(body, l)) {
            Ok(plan) => plan.add(body, access, misses),
            Err(reason) => Err(*reason),
        };
        body.journal.refuse(access, Kept::Prefetch(outcome));
        let Err(reason) = outcome else { return };
        body.journal.count(reason.statistic(), 1);
        candidate = body.loops().parent(l);
    }
}

/// None unless it is a load or store that can be prefetched, and its mark is well formed.
fn misses_per_call(body: &Body<'_>, access: Value) -> Option<f64> {
    if !effects::is_plain_access(body, access) || body.ty(effects::accessed(body, access).0) != Type::PTR {
        return None;
    }
    let mark = body.module().tuple(body.metadata(access, MetadataKind::Misses)?);
    let [misses, runs] = &mark[..] else { return None };
    let share = misses.int()? as f64 / runs.int()?.max(1) as f64;
    Some(share * body.frequency().of(body.block_of(access)))
}

impl Plan {
    fn new(body: &mut Body<'_>, l: Loop) -> Result<Self, PrefetchRefusal> {
        let (frequency, header) = (body.frequency(), body.loops().header(l));
        let blocks = body.loops().blocks(l);
        let work: f64 = blocks.iter().map(|&block| frequency.of(block) * body.insts(block).count() as f64).sum();
        let distance = (LATENCY_INSTRUCTIONS * frequency.of(header) / work).clamp(NEAREST, FARTHEST);
        let outside = body.predecessors(header).iter().filter(|&&from| !body.loops().contains(l, from));
        let entries: f64 = outside.map(|&from| frequency.of_edge(from, header)).sum();
        let is_short = frequency.of(header) < FEWEST_DISTANCES * distance * entries;
        body.budget.charge(blocks.len() as u64);
        if is_short {
            return Err(PrefetchRefusal::ShortLoop);
        }
        let assumptions = usual_conditions(body, l);
        let sure = SureLoop::prove(body, l, assumptions).map_err(PrefetchRefusal::Illegal)?;
        Ok(Self { sure, distance: distance as u32, prefetches: Vec::new() })
    }

    fn add(&mut self, body: &mut Body<'_>, access: Value, misses: f64) -> Result<(), PrefetchRefusal> {
        let iterations = body.frequency().of(self.sure.exit.latch);
        if misses < FEWEST_MISSES_PER_ITERATION * iterations {
            return Err(PrefetchRefusal::FewMisses);
        }
        let (address, _) = effects::accessed(body, access);
        let forecast = self.sure.forecast(body, address).map_err(PrefetchRefusal::Illegal)?;
        match forecast.levels {
            0 => return Err(PrefetchRefusal::Direct),
            levels if levels > MOST_LEVELS => return Err(PrefetchRefusal::TooDeep),
            _ if self.prefetches.len() == MOST_PREFETCHES => return Err(PrefetchRefusal::TooMany),
            _ => self.prefetches.push(Prefetch { access, forecast }),
        }
        Ok(())
    }
}

/// The conditions from before the loop on which its branches nearly always went one way.
fn usual_conditions(body: &Body<'_>, l: Loop) -> Vec<Assumption> {
    /// Each is tested whenever the loop is entered.
    const MOST_ASSUMPTIONS: usize = 8;
    let mut assumptions = Vec::new();
    for &block in body.loops().blocks(l) {
        let branch = body.terminator(block);
        let (Op::Br, &[condition]) = (body.op(branch), body.operands(branch)) else { continue };
        if body.loops().contains(l, body.block_of(condition)) || !body.has_metadata(branch, MetadataKind::Prof) {
            continue;
        }
        let is_usual = |&next: &_| body.frequency().of_edge(block, next) >= USUAL_SHARE * body.frequency().of(block);
        let Some(way) = body.successors(block).iter().position(is_usual) else { continue };
        let is_new = assumptions.iter().all(|known: &Assumption| known.condition != condition);
        if is_new && assumptions.len() < MOST_ASSUMPTIONS {
            assumptions.push(Assumption { condition, holds: way == 0 });
        }
    }
    assumptions
}
