//! Replaces a loop's stores by ones at the planned points. A flag guards each that some path reaches with nothing to
//! store.
//!
//! ```text
//! loop:                        loop:
//!   br %c, then, latch           br %c, then, latch
//! then:                        latch:
//!   store %x, %p         =>      %value = phi [%x, then], [%value.old, loop]
//! latch:                         %dirty = phi [true, then], [%dirty.old, loop]
//!   br loop, exit                br loop, exit
//! exit:                        exit:
//!                                if %dirty: store %value, %p
//! ```

use memopt_cfg::{Block, Graph, Loop};
use memopt_ir::{Op, Position, Type, Value};
use rustc_hash::FxHashMap;

use super::pending::{self, Events, Pending, Point, Solution};
use crate::analysis::alias::Location;
use crate::body::{Body, Deadline};
use crate::facts::effects::accessed;
use crate::legality::merge;
use crate::rewrite::address;
use crate::rewrite::dead::DeadWorklist;
use crate::rewrite::preheaders;
use crate::rewrite::ssa_updater::SsaUpdater;

/// Stores to one location, and the points at which they are made instead.
pub(in crate::passes::licm) struct Promotion {
    stores: Vec<Value>,
    location: Location,
    preheader: Block,
    points: Vec<(Point, Pending)>,
    inputs_per_value: usize,
    /// The location's alignment, if its old value may be stored back on a path that had no store.
    pub(super) restorable_alignment: Option<u8>,
}

/// A new store that must run only if its flag is set.
struct GuardedStore {
    store: Value,
    flag: Value,
}

/// By exit edge, the block that holds its stores.
type ExitBlocks = FxHashMap<(Block, Block), Block>;

impl Promotion {
    /// None if the deadline passes.
    pub fn new(
        body: &mut Body<'_>,
        l: Loop,
        stores: &[Value],
        location: Location,
        points: Vec<Point>,
        deadline: Deadline,
    ) -> Option<Self> {
        let preheader = preheaders::preheader(body, l).expect("the plan has one");
        let Solution { points, inputs_per_value } = pending::solve(body, l, preheader, stores, points, deadline)?;
        Some(Self {
            stores: stores.to_vec(),
            location,
            preheader,
            points,
            inputs_per_value,
            restorable_alignment: None,
        })
    }

    /// At most how many inputs the phis of the stored value and of its flag have.
    pub(super) fn phi_inputs(&self) -> usize {
        self.inputs_per_value * (1 + usize::from(self.needs_flag()))
    }

    /// Whether some path comes to a point with nothing to store.
    fn has_clean_path(&self) -> bool {
        self.points.iter().any(|(_, pending)| pending.may_be_clean)
    }

    pub(super) fn needs_flag(&self) -> bool {
        self.has_clean_path() && self.restorable_alignment.is_none()
    }

    /// The alignment with which such a path stores the old value back, if it does.
    fn restores(&self) -> Option<u8> {
        self.restorable_alignment.filter(|_| self.has_clean_path())
    }

    /// The promoted value, as an SSA variable.
    fn value(&self, body: &mut Body<'_>) -> SsaUpdater {
        let (_, ty) = accessed(body, self.stores[0]);
        let initial = match self.restores() {
            Some(align) => {
                let position = Position::Before(body.terminator(self.preheader));
                let address = address::materialize(body, position, self.location.pointer);
                let load = body.insert(position, Op::Load, ty, &[address]);
                body.set_align(load, align);
                load
            }
            None => body.poison(ty),
        };
        let stored: Vec<_> = self.stores.iter().map(|&store| (body.block_of(store), body.operand(store, 0))).collect();
        SsaUpdater::new(body, ty, stored.into_iter().chain([(self.preheader, initial)]))
    }

    /// Whether a store is pending, as an SSA variable.
    fn flag(&self, body: &mut Body<'_>) -> SsaUpdater {
        let events = Events::new(body, &self.stores, self.points.iter().map(|&(point, _)| point));
        let (clean, dirty) = (body.bool(false), body.bool(true));
        let at_end = |block| if events.last_in(block).is_some_and(|event| event.is_store) { dirty } else { clean };
        let values = events.blocks().map(|block| (block, at_end(block)));
        SsaUpdater::new(body, Type::I1, values.chain([(self.preheader, clean)]))
    }

    /// The address that all the stores have, if the new ones can use it. On a path that had no store, it may be poison.
    fn shared_address(&self, body: &Body<'_>) -> Option<Value> {
        let address = body.operand(self.stores[0], 1);
        let is_usable = self.restores().is_none()
            && self.stores.iter().all(|&store| body.operand(store, 1) == address)
            && body.is_available(address, body.terminator(self.preheader));
        is_usable.then_some(address)
    }

    fn add_stores(&self, body: &mut Body<'_>, exit_blocks: &ExitBlocks, guarded: &mut Vec<GuardedStore>) {
        let old_stores = Events::new(body, &self.stores, []);
        let mut value = self.value(body);
        let mut flag = self.needs_flag().then(|| self.flag(body));
        // The new stores are copies of the first, which therefore keeps only the metadata that is true of all.
        let model = self.stores[0];
        self.stores[1..].iter().for_each(|&other| merge::unite(body, model, other));
        let shared_address = self.shared_address(body);
        for &(point, pending) in &self.points {
            let position = Position::Before(match point {
                Point::Before(inst) => inst,
                Point::Edge(from, to) => body.insertion_point(exit_blocks[&(from, to)]).expect("a branch leads there"),
            });
            let block = point.block(body);
            let stored = match old_stores.last_before(body, point) {
                Some(event) => body.operand(event.inst, 0),
                None => value.at_entry(body, block),
            };
            let address = shared_address.unwrap_or_else(|| address::materialize(body, position, self.location.pointer));
            let store = body.insert_copy(position, model);
            body.set_operand(store, 0, stored);
            body.set_operand(store, 1, address);
            merge::leave_iteration(body, store, body.alias().has_repeated_scopes());
            if let Some(align) = self.restores() {
                merge::speculate(body, store);
                body.set_align(store, align);
            }
            if let Some(flag) = flag.as_mut().filter(|_| pending.may_be_clean) {
                guarded.push(GuardedStore { store, flag: flag.at_entry(body, block) });
            }
        }
        value.reuse_phis(body);
    }
}

/// What promotion leaves for its caller to do.
#[derive(Default)]
#[must_use]
pub(in crate::passes::licm) struct Promoted {
    /// A first value was loaded anew. It is likely to be at hand already, with phis of its own.
    pub is_numbering_due: bool,
}

pub(in crate::passes::licm) fn apply(body: &mut Body<'_>, promotions: Vec<Promotion>) -> Promoted {
    let mut exit_blocks = ExitBlocks::default();
    for &(point, _) in promotions.iter().flat_map(|promotion| &promotion.points) {
        if let Point::Edge(from, to) = point {
            exit_blocks.entry((from, to)).or_insert_with(|| {
                if body.predecessors(to).len() == 1 { to } else { body.split_predecessors(to, &[from]) }
            });
        }
    }
    let mut guarded = Vec::new();
    for promotion in &promotions {
        promotion.add_stores(body, &exit_blocks, &mut guarded);
    }
    let mut worklist = DeadWorklist::default();
    for &store in promotions.iter().flat_map(|promotion| &promotion.stores) {
        worklist.erase(body, store);
    }
    // A guard splits its block, so the guards come last.
    for GuardedStore { store, flag } in guarded {
        body.guard(store, flag);
    }
    worklist.sweep(body);
    Promoted { is_numbering_due: promotions.iter().any(|promotion| promotion.restores().is_some()) }
}
