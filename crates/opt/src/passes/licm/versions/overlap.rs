//! Keeps cells in registers although other accesses may alias them, in a version of the loop that is entered only if
//! those accesses stay clear of the cells.
//!
//! ```text
//! loop:                             %clear = &a[%n] <= %sum || %sum + 4 <= %a
//!   %x = load a[%i]                 br %clear, fast, loop
//!   %old = load %sum        =>    fast:
//!   store %old + %x, %sum           %old = phi ...       ; *%sum is stored at the exit
//!                                 loop:                  ; as before
//! ```
//!
//! The ranges are worked out as if nothing overlapped. That is sound: the first access that did would still have an
//! address computed from undisturbed values, and so would lie in its range.

use std::ops::Range;

use memopt_cfg::{Block, Loop};
use memopt_ir::{ModRef, Op, Position, Predicate, Type, Value};
use rustc_hash::FxHashMap;

use super::clone::{self, LoopClone};
use super::evolution::{Evolution, TripCount};
use super::expander::{Expander, POINTER_BITS};
use super::ranges::{self, AccessRange};
use crate::analysis::alias::{Pointer, Query, RootId};
use crate::body::{Body, Deadline, Declined};
use crate::cost;
use crate::facts::effects;
use crate::legality::retyping::holds_back_store;
use crate::passes::licm::cells::{Cell, Survey, exit_edges};
use crate::passes::licm::promotion::{Point, Promotion};
use crate::rewrite::address;

/// A cell that could be in a register, if not for some plain accesses.
struct Candidate {
    cell: Cell,
    ty: Type,
    align: u8,
    /// The accesses that may alias it.
    conflicts: Vec<Value>,
}

/// Bytes at an invariant root, which must lie outside a range that the loop accesses.
struct RangeCheck {
    root: RootId,
    bytes: Range<i64>,
    accessed: AccessRange,
}

pub(super) struct Version {
    preheader: Block,
    /// The header comes first.
    blocks: Vec<Block>,
    candidates: Vec<Candidate>,
    checks: Vec<RangeCheck>,
    /// None if no range depends on it.
    trip_count: Option<TripCount>,
    /// By candidate, once they are made, the loads before the loop.
    loads: Vec<Value>,
}

/// Whether the loop is left only by edges that can take a store.
fn can_store_at_exits(body: &Body<'_>, l: Loop) -> bool {
    let exits = exit_edges(body, l);
    let mut insts = body.loops().blocks(l).iter().flat_map(|&block| body.insts(block));
    !exits.is_empty()
        && exits.iter().all(|&(from, to)| body.can_split_edge(from, to))
        && !insts.any(|inst| effects::may_not_transfer_execution(body.program, body, inst))
}

impl Candidate {
    /// None if no test could let the cell be promoted.
    fn new(body: &mut Body<'_>, survey: &Survey, cell: &Cell, can_store_at_exits: bool) -> Option<Self> {
        let ty = cell.ty.filter(|&ty| !body.types().is_aggregate(ty))?;
        let base = body.alias().root(cell.location.pointer.root).base?;
        let is_stored = cell.has_any(body, Op::Store);
        if body.ty(base) != Type::PTR || is_stored && !can_store_at_exits {
            return None;
        }
        let query = Query { location: cell.location, within: survey.preheader, is_delayed: is_stored };
        let mut conflicts = Vec::new();
        for &inst in survey.accesses.iter().filter(|&&inst| !cell.has(inst)) {
            let is_conflict = match is_stored {
                true => holds_back_store(body, inst, &query),
                false => body.mod_ref(inst, &query, ModRef::WRITE) != ModRef::NONE,
            };
            if is_conflict {
                if !effects::is_plain_access(body, inst) {
                    return None;
                }
                conflicts.push(inst);
            }
        }
        let align = survey.readable_alignment(body, cell)?;
        Some(Self { cell: cell.clone(), ty, align, conflicts })
    }

    /// Adds what must be compared for it.
    fn add_checks(
        &self,
        body: &mut Body<'_>,
        evolution: &Evolution<'_>,
        preheader: Block,
        is_counted: bool,
        checks: &mut Vec<RangeCheck>,
    ) -> Result<(), Declined> {
        let Pointer { root, offset } = self.cell.location.pointer;
        let bytes = ranges::bytes(offset, &self.cell.location).ok_or(Declined::UnknownRange)?;
        for &conflict in &self.conflicts {
            let location = body.location(conflict);
            let accessed = AccessRange::new(body, evolution, &location).ok_or(Declined::UnknownRange)?;
            if accessed.moves() && !is_counted {
                return Err(Declined::UnknownRange);
            }
            let is_one_object = body.alias().root(root).base_root == body.alias().root(location.pointer.root).base_root;
            let check = RangeCheck { root, bytes: bytes.clone(), accessed };
            match checks.iter_mut().find(|other| other.can_absorb(&check, is_one_object)) {
                Some(other) => other.absorb(&check),
                None => checks.push(check),
            }
        }
        if checks.iter().any(|check| check.always_fails(body, preheader)) {
            return Err(Declined::AlwaysOverlaps);
        }
        Ok(())
    }
}

impl RangeCheck {
    /// Whether one comparison can serve for both.
    fn can_absorb(&self, other: &Self, is_one_object: bool) -> bool {
        // An array may lie between two fields of its own object.
        let is_below = |check: &Self| check.bytes.start < check.accessed.bytes.start;
        self.root == other.root
            && self.accessed.address == other.accessed.address
            && (!is_one_object || is_below(self) == is_below(other))
    }

    fn absorb(&mut self, other: &Self) {
        let hull = |a: &Range<i64>, b: &Range<i64>| a.start.min(b.start)..a.end.max(b.end);
        self.bytes = hull(&self.bytes, &other.bytes);
        self.accessed.bytes = hull(&self.accessed.bytes, &other.accessed.bytes);
    }

    /// Whether the two are at one pointer, and overlap already in the first iteration.
    fn always_fails(&self, body: &mut Body<'_>, preheader: Block) -> bool {
        let first = self.accessed.first_bytes_at(body, preheader, self.root);
        first.is_some_and(|first| first.start < self.bytes.end.into() && first.end > self.bytes.start.into())
    }

    /// Adds the comparison to what the test requires.
    fn expand(&self, expander: &mut Expander<'_, '_>, last_iteration: Option<Value>) {
        let [low, high] = self.accessed.expand_ends(expander, last_iteration);
        let [start, end] = [self.bytes.start, self.bytes.end]
            .map(|offset| address::materialize(expander.body, expander.position, Pointer { root: self.root, offset }));
        let is_below = expander.compare(Predicate::LE, high, start);
        let is_above = expander.compare(Predicate::LE, end, low);
        let is_clear = expander.binary(Op::Or, is_below, is_above);
        expander.conditions.push(is_clear);
    }
}

impl Version {
    /// None if the loop has no cell that only a test keeps out of a register.
    pub fn plan(body: &mut Body<'_>, survey: &Survey, latch: Block) -> Result<Option<Self>, Declined> {
        let has_store = survey.accesses.iter().any(|&inst| body.op(inst) == Op::Store);
        if !has_store || body.types().layout().index_bits(0) != POINTER_BITS {
            return Ok(None);
        }
        let can_store = can_store_at_exits(body, survey.l);
        let mut version = Self {
            preheader: survey.preheader,
            blocks: body.loops().blocks(survey.l).to_vec(),
            candidates: survey.cells.iter().filter_map(|cell| Candidate::new(body, survey, cell, can_store)).collect(),
            checks: Vec::new(),
            trip_count: None,
            loads: Vec::new(),
        };
        if version.contested().next().is_none() {
            return Ok(None);
        }
        // A cell that drops out may have been what made another's ranges known, so all are found again.
        while let Err((index, declined)) = version.find_checks(body, survey, latch) {
            version.candidates.remove(index);
            if version.contested().next().is_none() {
                return Err(declined);
            }
        }
        let gain = survey.runs(body, version.contested().flat_map(Cell::insts));
        let iterations = version.trip_count.as_ref().and_then(|count| count.constant(body, survey.preheader));
        let held: Vec<Type> = version.candidates.iter().map(|candidate| candidate.ty).collect();
        cost::loops::check_overlap_test(body, survey.l, version.checks.len(), gain, iterations, &held)?;
        if !version.checks.iter().any(|check| check.accessed.moves()) {
            version.trip_count = None;
        }
        Ok(Some(version))
    }

    /// The cells that need the test.
    fn contested(&self) -> impl Iterator<Item = &Cell> {
        self.candidates.iter().filter(|candidate| !candidate.conflicts.is_empty()).map(|candidate| &candidate.cell)
    }

    /// Finds the trip count and the checks. The error has the index of the first candidate that cannot be checked.
    fn find_checks(&mut self, body: &mut Body<'_>, survey: &Survey, latch: Block) -> Result<(), (usize, Declined)> {
        let cells: Vec<&Cell> = self.candidates.iter().map(|candidate| &candidate.cell).collect();
        let evolution = Evolution { l: survey.l, latch, cells: &cells };
        self.trip_count = evolution.trip_count(body);
        self.checks.clear();
        for (index, candidate) in self.candidates.iter().enumerate() {
            let added =
                candidate.add_checks(body, &evolution, self.preheader, self.trip_count.is_some(), &mut self.checks);
            added.map_err(|declined| (index, declined))?;
        }
        Ok(())
    }

    /// Loads the cells before the loop, and returns whether nothing overlaps them.
    pub fn add_test(&mut self, body: &mut Body<'_>) -> Value {
        let first_value = |phi| (phi, body.incoming(phi, self.preheader).expect("the preheader leads to the header"));
        let mut first_values: FxHashMap<Value, Value> = body.phis(self.blocks[0]).map(first_value).collect();
        for Candidate { cell, ty, align, .. } in &self.candidates {
            let load = cell.load(body, self.preheader, *ty, *align);
            first_values.extend(cell.insts().map(|inst| (inst, load)));
            self.loads.push(load);
        }
        let position = Position::Before(body.terminator(self.preheader));
        let mut expander = Expander { body, position, first_values, conditions: Vec::new() };
        let last_iteration = self.trip_count.as_ref().map(|count| expander.last_iteration(count));
        for check in &self.checks {
            check.expand(&mut expander, last_iteration);
        }
        expander.conjunction()
    }

    /// Sends control to a copy of the loop unless the test holds.
    pub fn add_slow_loop(&mut self, body: &mut Body<'_>, test: Value) -> LoopClone {
        let header = self.blocks[0];
        let slow = LoopClone::new(body, &self.blocks, self.blocks[self.blocks.len() - 1]);
        let entry = body.split_predecessors(header, &[self.preheader]);
        clone::redirect(body, self.preheader, Some(test), &[entry, slow.block(header)]);
        self.preheader = entry;
        slow
    }

    /// Removes the fast loop's loads of the cells, and plans the promotion of its stores to them.
    pub fn promote(&self, body: &mut Body<'_>) -> Vec<Promotion> {
        let l = body.loops().innermost(self.blocks[0]).expect("it is still a loop");
        let points: Vec<Point> = exit_edges(body, l).into_iter().map(|(from, to)| Point::Edge(from, to)).collect();
        let mut promotions = Vec::new();
        for (Candidate { cell, .. }, &load) in self.candidates.iter().zip(&self.loads) {
            let address = body.operand(load, 0);
            let stores: Vec<Value> = cell.all(body, Op::Store).collect();
            stores.iter().for_each(|&store| body.set_operand(store, 1, address));
            cell.replace_loads(body, self.preheader, load, |body, store, _| body.operand(store.inst, 0));
            if !stores.is_empty() {
                promotions.extend(Promotion::new(body, l, &stores, cell.location, points.clone(), Deadline::NEVER));
            }
        }
        promotions
    }
}
