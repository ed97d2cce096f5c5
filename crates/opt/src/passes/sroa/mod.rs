//! Scalar replacement of aggregates: splits an alloca into cells, and keeps each cell in SSA values.
//!
//! ```text
//! %pair = alloca { i32, i32 }
//! store i32 %a, ptr %pair                          =>    ret i32 %a
//! %first = load i32, ptr %pair
//! ret i32 %first
//! ```
//!
//! Sound because every use of the address is an access at a known offset, so nothing else can see the bytes:
//! [`promotion`] checks that. Costs one walk over the uses of each alloca, and needs neither alias analysis nor
//! MemorySSA.

mod cells;
mod choices;
mod copies;
mod phi_budget;
mod pieces;
mod promote;
mod queue;

use memopt_cfg::Graph;
use memopt_ir::{Op, Value};

use self::cells::Cells;
use self::choices::Choices;
use self::queue::Queue;
use crate::body::Body;
use crate::legality::promotion::{self, Refusal, SliceKind, Slices};
use crate::rewrite::dead::DeadWorklist;

pub(crate) fn run(body: &mut Body<'_>) {
    let mut queue = Queue::new(body);
    let mut slices = Slices::default();
    let mut worklist = DeadWorklist::default();
    let mut variables = None;
    let mut edges = body.blocks().map(|block| body.successors(block).len()).sum();
    let mut is_checked = false;
    while let Some(alloca) = queue.pop(body) {
        let step = match plan(body, alloca, &mut slices, edges) {
            Ok(step) => step,
            Err(refusal) => {
                body.journal.count(refusal.statistic(), 1);
                postpone(body, &mut queue, alloca, &slices, refusal);
                continue;
            }
        };
        // The scan for `setjmp` is made only for a function that has something to promote.
        if !std::mem::replace(&mut is_checked, true) && promotion::may_resume_elsewhere(body) {
            return;
        }
        let cells = match step {
            Step::Promote(cells) if body.permit("allocas promoted", alloca) => cells,
            Step::Unfold(choices) if body.permit("allocas taken out from behind a select or a phi", alloca) => {
                let blocks = body.block_count();
                match choices.apply(body, &mut worklist) {
                    Ok(()) => queue.retry(alloca),
                    Err(refusal) => body.journal.count(refusal.statistic(), 1),
                }
                worklist.sweep(body);
                // A new block brings at most two edges.
                edges += 2 * (body.block_count() - blocks);
                continue;
            }
            _ => return,
        };
        let variables = variables.get_or_insert_with(|| SourceVariables::new(body)).at(alloca);
        for address in &slices.addresses {
            worklist.push(address.value);
        }
        let remainder = promote::promote(body, alloca, &slices.all, &cells, &variables, &mut worklist);
        for slice in &slices.all {
            queue.wake(slice.inst);
        }
        if let Some(remainder) = remainder {
            queue.add_remainder(remainder, alloca);
        }
        worklist.sweep(body);
    }
}

/// What to do with an alloca.
enum Step {
    Promote(Cells),
    /// It can be promoted once no `select` or phi chooses it.
    Unfold(Choices),
}

/// The function has at most so many `edges`.
fn plan(body: &mut Body<'_>, alloca: Value, slices: &mut Slices, edges: usize) -> Result<Step, Refusal> {
    slices.collect(body, alloca)?;
    let cells = Cells::plan(body, alloca, &slices.all)?;
    phi_budget::check(body, &slices.all, &cells, edges)?;
    if slices.addresses.iter().any(|address| address.is_chosen) {
        return Choices::plan(body, slices).map(Step::Unfold);
    }
    Ok(Step::Promote(cells))
}

/// Has a refused alloca looked at again if the promotion of another may remove its obstacle.
fn postpone(body: &Body<'_>, queue: &mut Queue, alloca: Value, slices: &Slices, refusal: Refusal) {
    match refusal {
        // Its address may be stored in a slot that is promoted.
        Refusal::UsedBy(store) if body.op(store) == Op::Store => queue.postpone(alloca, [store]),
        // A copy becomes typed accesses once its other side is promoted.
        Refusal::TypesConflict | Refusal::TooManyCells | Refusal::OnlyCopied => {
            let copies = slices.all.iter().filter(|slice| matches!(slice.kind, SliceKind::CopyIn | SliceKind::CopyOut));
            queue.postpone(alloca, copies.map(|slice| slice.inst));
        }
        _ => {}
    }
}

/// The variables that debug records declare: each one's address and handle, sorted.
struct SourceVariables(Vec<(Value, usize)>);

impl SourceVariables {
    fn new(body: &Body<'_>) -> Self {
        let mut variables: Vec<_> = body.declared_variables().collect();
        variables.sort_unstable();
        Self(variables)
    }

    fn at(&self, alloca: Value) -> Vec<usize> {
        let first = self.0.partition_point(|&(address, _)| address < alloca);
        let own = self.0[first..].iter().take_while(|&&(address, _)| address == alloca);
        own.map(|&(_, variable)| variable).collect()
    }
}
