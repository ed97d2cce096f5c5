//! Gives a hot innermost loop a second version, where that lets it keep memory in registers: a first trip or a search
//! that finds out whether a load is safe, or a slow loop for when a test finds that two pointers overlap.

mod duplicate;
mod overlap;
mod peel;
mod progress;
mod ranges;

use memopt_cfg::{Block, Graph};
use memopt_ir::{FnFlags, Op, Value};

use self::overlap::Version;
use self::peel::Peel;
use super::cells::{self, Survey};
use super::write_back;
use crate::body::{Body, Declined, Kept};
use crate::cost;
use crate::facts::effects::{self, accessed};
use crate::facts::loop_hints;
use crate::legality::speculation;
use crate::rewrite::preheaders::add_preheaders;

/// How many instructions may be copied, of one loop and in one function.
const MOST_IN_LOOP: usize = 64;
const MOST_IN_FUNCTION: usize = 256;
/// A hot loop is expected to make this many trips each time that it is entered, and to run once a call.
const LEAST_ITERATIONS: f64 = 3.0;
/// It also runs this share as often as the function's hottest. Copying a lesser one mostly disturbs register allocation.
const LEAST_SHARE: f64 = 1.0 / 4.0;
/// Loops with one of these are what another optimizer has left over, or are not meant to grow.
const FINISHED: [&str; 4] = [
    "llvm.loop.isvectorized",
    "llvm.loop.unroll.disable",
    "llvm.loop.licm_versioning.disable",
    "llvm.loop.disable_nonforced",
];

pub(crate) fn run(body: &mut Body<'_>) {
    if !has_fixed_access(body) {
        return;
    }
    add_preheaders(body);
    let mut surveys = cells::survey(body);
    let heat = |l| body.frequency().of(body.loops().header(l));
    surveys.sort_by(|a, b| heat(b.l).total_cmp(&heat(a.l)));
    let least_heat = body.loops().iter().map(|l| LEAST_SHARE * heat(l)).fold(1.0, f64::max);
    let (mut versions, mut peels, mut budget) = (Vec::new(), Vec::new(), MOST_IN_FUNCTION);
    for survey in &surveys {
        let outcome = admit(body, survey, budget, least_heat).and_then(|(latch, size)| {
            let first = survey.accesses[0];
            match Version::plan(body, survey, latch) {
                Ok(version) if body.permit("loops with a test for overlap", first) => versions.push(version),
                Ok(_) => return Ok(0),
                Err(declined) => match Peel::plan(body, survey, latch).map_err(|other| other.or(declined))? {
                    peel if body.permit("loops peeled for a guarded load", first) => peels.push(peel),
                    _ => return Ok(0),
                },
            }
            Ok(size)
        });
        match outcome {
            Ok(size) => budget -= size,
            Err(Some(declined)) => {
                let members = survey.cells.iter().flat_map(|cell| cell.insts());
                members.for_each(|inst| body.journal.refuse(inst, Kept::OneVersion(declined)));
            }
            Err(None) => {}
        }
    }
    apply(body, versions, &peels);
}

/// Whether some loop has a load or a store at an address that it does not change. This needs no alias analysis.
fn has_fixed_access(body: &Body<'_>) -> bool {
    body.loops().order().iter().any(|&block| {
        let Some(l) = body.loops().innermost(block) else { return false };
        let is_outside = |&value: &Value| !body.loops().contains(l, body.block_of(value));
        let accesses = body.insts(block).filter(|&inst| effects::is_plain_access(body, inst));
        accesses.map(|inst| accessed(body, inst).0).any(|address| {
            is_outside(&address) || body.op(address) == Op::Gep && body.operands(address).iter().all(is_outside)
        })
    })
}

/// The latch and the size of a loop that may be copied.
fn admit(body: &Body<'_>, survey: &Survey, budget: usize, least_heat: f64) -> Result<(Block, usize), Option<Declined>> {
    let (header, blocks) = (body.loops().header(survey.l), body.loops().blocks(survey.l));
    if cost::is_optimized_for_size(body) {
        return Err(Some(Declined::ForSize));
    }
    let size = blocks.iter().flat_map(|&block| body.insts(block)).take(MOST_IN_LOOP + 1).count();
    if size > budget.min(MOST_IN_LOOP) {
        return Err(Some(Declined::TooLarge));
    }
    let is_hot =
        body.frequency().of(header) >= (LEAST_ITERATIONS * body.frequency().of(survey.preheader)).max(least_heat);
    if !is_hot || body.header().attrs.flags.has(FnFlags::COLD) {
        return Err(Some(Declined::NotHot));
    }
    let &[a, b] = body.predecessors(header) else { return Err(Some(Declined::CannotCopy)) };
    let latch = if a == survey.preheader { b } else { a };
    let is_finished = loop_hints::has_loop_property(body, latch, &FINISHED);
    if is_finished || speculation::is_sanitized(body) || !duplicate::is_possible(body, blocks) {
        return Err(Some(Declined::CannotCopy));
    }
    Ok((latch, size))
}

/// Everything that is computed from the plans' values is added first, since copying a loop renames its results.
fn apply(body: &mut Body<'_>, mut versions: Vec<Version>, peels: &[Peel]) {
    if versions.is_empty() && peels.is_empty() {
        return;
    }
    let tests: Vec<_> = versions.iter_mut().map(|version| version.add_test(body)).collect();
    peels.iter().for_each(|peel| peel.add_addresses(body));
    let mut copies: Vec<_> = peels.iter().map(|peel| peel.apply(body)).collect();
    copies.extend(versions.iter_mut().zip(tests).map(|(version, test)| version.add_slow_loop(body, test)));
    copies.iter().for_each(|copy| copy.merge_results(body));
    let delays = versions.iter().flat_map(|version| version.promote(body)).collect();
    let promoted = write_back::apply(body, delays);
    super::tidy(body, promoted);
    if !peels.is_empty() {
        super::promote(body);
    }
}
