//! Loop versioning. It gives a hot innermost loop a second copy, where that lets the loop keep memory in registers.
//!
//! ```text
//! for (...) *sum += a[i];    =>    if (sum is outside a[0..n]) { s = *sum; for (...) s += a[i]; *sum = s; }
//!                                  else for (...) *sum += a[i];
//! ```
//!
//! With [`overlap`], the copy is a slow loop for when a run-time test finds that two pointers may alias. With [`peel`],
//! it runs first, and finds out whether a load is safe. Each says why it is sound.
//!
//! Costs an alias query for each pair of a cell and an access in a loop, whose size is bounded.

mod check;
mod clone;
mod evolution;
mod expander;
mod overlap;
mod peel;
mod ranges;

use memopt_cfg::{Block, Graph};
use memopt_ir::{Op, Value};

use self::overlap::Version;
use self::peel::Peel;
use super::cells::{self, Cell, Survey};
use super::promotion;
use crate::body::{Body, Declined, Kept};
use crate::cost::loops::CopyAllowance;
use crate::facts::effects::{self, accessed};
use crate::legality::loops;
use crate::rewrite::preheaders::add_preheaders;

/// The second versions that one function gets.
struct Plans {
    versions: Vec<Version>,
    peels: Vec<Peel>,
    allowance: CopyAllowance,
}

pub(crate) fn run(body: &mut Body<'_>) {
    if !has_invariant_access(body) {
        return;
    }
    add_preheaders(body);
    let mut surveys = cells::survey(body);
    let heat = |survey: &Survey| body.frequency().of(body.loops().header(survey.l));
    surveys.sort_by(|a, b| heat(b).total_cmp(&heat(a)));
    let mut plans = Plans { versions: Vec::new(), peels: Vec::new(), allowance: CopyAllowance::new(body) };
    for survey in &surveys {
        if let Err(declined) = plans.add(body, survey) {
            for inst in survey.cells.iter().flat_map(Cell::insts) {
                body.journal.refuse(inst, Kept::OneVersion(declined));
            }
        }
    }
    plans.apply(body);
}

/// Whether some loop has a load or a store at an address that it does not change. This needs no alias analysis.
fn has_invariant_access(body: &Body<'_>) -> bool {
    body.loops().order().iter().any(|&block| {
        let Some(l) = body.loops().innermost(block) else { return false };
        let is_outside = |&value: &Value| !body.loops().contains(l, body.block_of(value));
        let accesses = body.insts(block).filter(|&inst| effects::is_plain_access(body, inst));
        accesses.map(|inst| accessed(body, inst).0).any(|address| {
            is_outside(&address) || body.op(address) == Op::Gep && body.operands(address).iter().all(is_outside)
        })
    })
}

/// The one latch of a loop that may be copied.
fn latch_of_clonable(body: &Body<'_>, survey: &Survey) -> Result<Block, Declined> {
    let &[a, b] = body.predecessors(body.loops().header(survey.l)) else { return Err(Declined::CannotCopy) };
    let latch = if a == survey.preheader { b } else { a };
    if loops::may_be_cloned(body, body.loops().blocks(survey.l), latch) { Ok(latch) } else { Err(Declined::CannotCopy) }
}

impl Plans {
    /// Plans a test for overlap, or else peeling, if the loop has a use for either.
    fn add(&mut self, body: &mut Body<'_>, survey: &Survey) -> Result<(), Declined> {
        let size = self.allowance.check(body, survey.l, survey.preheader)?;
        let latch = latch_of_clonable(body, survey)?;
        let first = survey.accesses[0];
        let declined = match Version::plan(body, survey, latch) {
            Ok(Some(version)) => {
                if body.permit("loops with a test for overlap", first) {
                    self.versions.push(version);
                    self.allowance.spend(size);
                }
                return Ok(());
            }
            Ok(None) => None,
            Err(declined) => Some(declined),
        };
        let Some(peel) = Peel::plan(body, survey, latch)? else { return declined.map_or(Ok(()), Err) };
        if body.permit("loops peeled for a guarded load", first) {
            self.peels.push(peel);
            self.allowance.spend(size);
        }
        Ok(())
    }

    /// Everything that is computed from the plans' values is added first, since copying a loop renames its results.
    fn apply(self, body: &mut Body<'_>) {
        let Self { mut versions, peels, .. } = self;
        if versions.is_empty() && peels.is_empty() {
            return;
        }
        let tests: Vec<_> = versions.iter_mut().map(|version| version.add_test(body)).collect();
        peels.iter().for_each(|peel| peel.add_addresses(body));
        let mut clones: Vec<_> = peels.iter().map(|peel| peel.apply(body)).collect();
        clones.extend(versions.iter_mut().zip(&tests).map(|(version, test)| version.add_slow_loop(body, test)));
        clones.iter().for_each(|clone| clone.merge_results(body));
        for ((version, test), slow) in versions.iter().zip(&tests).zip(&clones[peels.len()..]) {
            version.return_to_test(body, test, slow);
        }
        let promotions = versions.iter().flat_map(|version| version.promote(body)).collect();
        let promoted = promotion::apply(body, promotions);
        super::tidy(body, promoted);
        if !peels.is_empty() {
            super::promote(body);
        }
    }
}
