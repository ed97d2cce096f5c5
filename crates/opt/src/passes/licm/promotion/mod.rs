//! Scalar promotion of stores. A location's value stays in a register, and is stored only where memory must be up to
//! date: at the loop's exits, and before the rare instructions in it that may read the location or leave the function.
//!
//! ```text
//! loop:                        loop:
//!   store %x, @last      =>      br loop, exit
//!   br loop, exit              exit:
//! exit:                          store %x, @last
//! ```
//!
//! Sound because nothing between a store and the next of those points can tell that it has not happened yet. A path
//! that had no store gets none: a flag records whether one is pending, unless the memory is known to take an extra
//! store. Load PRE has replaced the location's loads beforehand.
//!
//! Costs, for each location and each loop that is tried, a look at the accesses in the loop that may alias it.

mod pending;
mod plan;
mod rewrite;

use memopt_cfg::Loop;
use memopt_ir::{Op, Type, Value};
use rustc_hash::FxHashMap;

pub(super) use self::pending::Point;
use self::plan::{Planner, Refusal, within};
pub(super) use self::rewrite::{Promoted, Promotion, apply};
use crate::analysis::alias::Pointer;
use crate::body::{Body, Kept};
use crate::facts::effects::accessed;
use crate::legality::loops;
use crate::passes::triage::{Triage, total_frequency};

/// How many of the innermost loops around a store are tried, if the outermost will not do. Trying every loop of a deep
/// nest would take quadratic time.
const INNER_LOOPS_TRIED: u32 = 3;

pub(super) fn run(body: &mut Body<'_>) -> Promoted {
    let blocks = body.loops().order().iter().filter(|&&block| body.loops().innermost(block).is_some());
    let accesses = blocks.flat_map(|&block| body.ssa().accesses(block));
    let accesses: Vec<Value> = accesses.filter_map(|access| body.inst_of(access)).collect();
    let classes = stores_by_location(body, &accesses);
    if classes.is_empty() {
        return Promoted::default();
    }
    let mut planner = Planner::new(body, accesses);
    let mut promotions = Vec::new();
    let mut classes = Triage::from_iter(classes);
    while let Some(stores) = classes.pop(body, |stores| total_frequency(body, stores.iter().copied())) {
        plan_class(body, &mut planner, &stores, &mut promotions);
    }
    apply(body, promotions)
}

/// The plain stores to invariant addresses, in classes that have one address and type. Each is in the loops' order.
fn stores_by_location(body: &mut Body<'_>, accesses: &[Value]) -> Vec<Vec<Value>> {
    let mut classes: Vec<Vec<Value>> = Vec::new();
    let mut places: FxHashMap<(Pointer, Type), usize> = FxHashMap::default();
    for &store in accesses {
        if body.op(store) != Op::Store || !loops::is_movable_access(body, store) {
            continue;
        }
        let location = body.location(store);
        let inner = body.loops().innermost(body.block_of(store)).expect("the store is in a loop");
        if location.size().is_none() || body.loops().contains(inner, body.alias().anchor(&location)) {
            continue;
        }
        let place = *places.entry((location.pointer, accessed(body, store).1)).or_insert(classes.len());
        if place == classes.len() {
            classes.push(Vec::new());
        }
        classes[place].push(store);
    }
    classes
}

/// Plans for the stores to one location, which may be in several loops. A plan for the first store takes along the
/// others in its loop. If there is none, that store stays and the next is tried.
fn plan_class(body: &mut Body<'_>, planner: &mut Planner, mut stores: &[Value], promotions: &mut Vec<Promotion>) {
    let mut refused = Vec::new();
    while let Some(&first) = stores.first() {
        let mut settled = 1;
        for l in loops_to_try(body, first) {
            if was_refused(&refused, l) {
                continue;
            }
            let inside = &stores[..within(body, stores, l).len()];
            match planner.plan(body, l, inside) {
                Ok(promotion) => {
                    settled = inside.len();
                    promotions.push(promotion);
                    break;
                }
                Err(refusal) => {
                    record(body, inside, refusal);
                    refused.push(l);
                }
            }
        }
        stores = &stores[settled..];
    }
}

/// The outermost loop in which a store's address is invariant, and then the few innermost, from the outside in.
fn loops_to_try(body: &mut Body<'_>, store: Value) -> Vec<Loop> {
    let location = body.location(store);
    let block = body.block_of(store);
    let loops = body.loops();
    let inner = loops.innermost(block).expect("the store is in a loop");
    let outermost = loops.common_depth(body.alias().anchor(&location), block) + 1;
    let skipped = loops.depth(inner).saturating_sub(INNER_LOOPS_TRIED).max(outermost);
    let depths = std::iter::once(outermost).chain(skipped + 1..=loops.depth(inner));
    depths.map(|depth| loops.ancestor_at_depth(inner, depth)).collect()
}

/// The stores come in the loops' order. So a loop that is tried again is the outermost, or one of the last few.
fn was_refused(refused: &[Loop], l: Loop) -> bool {
    let recent = &refused[refused.len().saturating_sub(INNER_LOOPS_TRIED as usize)..];
    refused.first() == Some(&l) || recent.contains(&l)
}

fn record(body: &mut Body<'_>, stores: &[Value], refusal: Refusal) {
    match refusal {
        Refusal::Observed(by) => stores.iter().for_each(|&store| body.journal.refuse(store, Kept::ReadInLoop(by))),
        Refusal::FlagTooCostly => body.journal.refuse(stores[0], Kept::MayAddStore),
        Refusal::NoPlace | Refusal::TooLittleGain | Refusal::OverBudget | Refusal::NotAnalyzed => {}
    }
}
