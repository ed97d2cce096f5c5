//! Keeps cells in registers although other accesses may alias them, in a version of the loop that runs only while
//! those accesses stay clear of the cells.
//!
//! ```text
//! loop:                           test:
//!   %x = load a[%i]                 %n = the number of iterations before a[%i] meets %sum
//!   %old = load %sum        =>      br %n > 0, fast, slow
//!   store %old + %x, %sum         fast:   ; %n iterations with *%sum in a register, which is stored on the way out
//!                                 slow:   ; one iteration as before
//! ```
//!
//! Both versions go back to the test, because an address that moves meets the cell's offset [once in each
//! page](super::check). If an address that stays put meets it, the slow version runs to the end.
//!
//! The ranges are worked out as if nothing overlapped. That is sound: the first access that did would still have an
//! address computed from undisturbed values, and so would lie in its range.

use memopt_cfg::{Block, Loop};
use memopt_ir::{ModRef, NameSuffix, Op, Position, Predicate, Type, Value};
use rustc_hash::FxHashMap;

use super::check::{Clearance, RangeCheck};
use super::clone::{self, LoopClone};
use super::evolution::Evolution;
use super::expander::{Expander, POINTER_BITS};
use super::ranges::{self, AccessRange};
use crate::analysis::alias::{Pointer, Query};
use crate::body::{Body, Deadline, Declined};
use crate::cost;
use crate::facts::effects;
use crate::legality::induction::CountedExit;
use crate::legality::retyping::holds_back_store;
use crate::passes::licm::cells::{Cell, Survey, exit_edges};
use crate::passes::licm::promotion::{Point, Promotion};

/// A cell that could be in a register, if not for some plain accesses.
struct Candidate {
    cell: Cell,
    ty: Type,
    align: u8,
    /// The accesses that may alias it.
    conflicts: Vec<Value>,
}

pub(super) struct Version {
    preheader: Block,
    /// The header comes first.
    blocks: Vec<Block>,
    latch: Block,
    candidates: Vec<Candidate>,
    checks: Vec<RangeCheck>,
    /// By candidate, once they are made, the loads before the loop.
    loads: Vec<Value>,
}

/// What chooses between the two versions.
pub(super) struct Test {
    block: Block,
    is_clear: Value,
    /// Whether the ranges that do not move are clear.
    is_clear_for_good: Value,
    /// How many iterations the fast version may make after its first. None if no range moves.
    further: Option<Value>,
}

/// Whether the loop is left only by edges that can take a store.
fn can_store_at_exits(body: &Body<'_>, l: Loop) -> bool {
    let exits = exit_edges(body, l);
    let mut insts = body.loops().blocks(l).iter().flat_map(|&block| body.insts(block));
    !exits.is_empty()
        && exits.iter().all(|&(from, to)| body.can_split_edge(from, to))
        && !insts.any(|inst| effects::may_not_transfer_execution(body.program, body, inst))
}

fn input(body: &Body<'_>, phi: Value, from: Block) -> Value {
    body.incoming(phi, from).expect("a phi has an input for each predecessor")
}

/// Splits a loop's back edge, and gives the phis of its [reentry](Version::add_reentry) the next iteration's values from the new block.
fn add_way_back(body: &mut Body<'_>, header: Block, latch: Block) -> Block {
    let end = body.split_predecessors(header, &[latch]);
    for phi in body.phis(header).collect::<Vec<_>>() {
        let (resumed, _) = clone::incoming(body, phi).find(|&(_, from)| from != end).expect("the loop is entered");
        let inputs: Vec<_> = clone::incoming(body, resumed).chain([(input(body, phi, end), end)]).collect();
        body.set_incoming(resumed, &inputs);
    }
    end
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
        checks: &mut Vec<RangeCheck>,
    ) -> Result<(), Declined> {
        let Pointer { root, offset } = self.cell.location.pointer;
        let bytes = ranges::bytes(offset, &self.cell.location).ok_or(Declined::UnknownRange)?;
        for &conflict in &self.conflicts {
            let location = body.location(conflict);
            let accessed = AccessRange::new(body, evolution, &location).ok_or(Declined::UnknownRange)?;
            let is_one_object = body.alias().root(root).base_root == body.alias().root(location.pointer.root).base_root;
            let check = RangeCheck { root, bytes: bytes.clone(), accessed };
            if !check.usually_passes() {
                return Err(Declined::TestTooCostly);
            }
            match checks.iter_mut().find_map(|other| Some((other.merged(&check, is_one_object)?, other))) {
                Some((merged, other)) => *other = merged,
                None => checks.push(check),
            }
        }
        if checks.iter().any(|check| check.fails_at_once(body, preheader)) {
            return Err(Declined::AlwaysOverlaps);
        }
        Ok(())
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
            latch,
            candidates: survey.cells.iter().filter_map(|cell| Candidate::new(body, survey, cell, can_store)).collect(),
            checks: Vec::new(),
            loads: Vec::new(),
        };
        if version.contested().next().is_none() {
            return Ok(None);
        }
        // A cell that drops out may have been what made another's ranges known, so all are found again.
        while let Err((index, declined)) = version.find_checks(body, survey) {
            version.candidates.remove(index);
            if version.contested().next().is_none() {
                return Err(declined);
            }
        }
        let gain = survey.runs(body, version.contested().flat_map(Cell::insts));
        let iterations = CountedExit::of(body, survey.l).and_then(|exit| exit.iterations(body));
        let held: Vec<Type> = version.candidates.iter().map(|candidate| candidate.ty).collect();
        cost::loops::check_overlap_test(body, survey.l, version.checks.len(), gain, iterations, &held)?;
        Ok(Some(version))
    }

    /// The cells that need the test.
    fn contested(&self) -> impl Iterator<Item = &Cell> {
        self.candidates.iter().filter(|candidate| !candidate.conflicts.is_empty()).map(|candidate| &candidate.cell)
    }

    /// Finds the checks. The error has the index of the first candidate that cannot be checked.
    fn find_checks(&mut self, body: &mut Body<'_>, survey: &Survey) -> Result<(), (usize, Declined)> {
        let cells: Vec<&Cell> = self.candidates.iter().map(|candidate| &candidate.cell).collect();
        let evolution = Evolution { l: survey.l, latch: self.latch, cells: &cells };
        self.checks.clear();
        for (index, candidate) in self.candidates.iter().enumerate() {
            let added = candidate.add_checks(body, &evolution, self.preheader, &mut self.checks);
            added.map_err(|declined| (index, declined))?;
        }
        Ok(())
    }

    /// Gives the loop a preheader that it can go back to, which has a phi for each of the header's.
    fn add_reentry(&mut self, body: &mut Body<'_>) {
        let header = self.blocks[0];
        let reentry = body.split_predecessors(header, &[self.preheader]);
        for phi in body.phis(header).collect::<Vec<_>>() {
            let [first, next] = [reentry, self.latch].map(|from| input(body, phi, from));
            let ty = body.ty(phi);
            let resumed = body.insert_phi(reentry, ty, &[(first, self.preheader)]);
            body.name_after(resumed, phi, NameSuffix::Pre);
            body.set_incoming(phi, &[(resumed, reentry), (next, self.latch)]);
        }
        self.preheader = reentry;
    }

    /// Loads the cells before the loop, and finds out for how long nothing overlaps them.
    pub fn add_test(&mut self, body: &mut Body<'_>) -> Test {
        if self.checks.iter().any(|check| check.accessed.stride() != 0) {
            self.add_reentry(body);
        }
        let first_value = |phi| (phi, input(body, phi, self.preheader));
        let mut first_values: FxHashMap<Value, Value> = body.phis(self.blocks[0]).map(first_value).collect();
        for Candidate { cell, ty, align, .. } in &self.candidates {
            let load = cell.load(body, self.preheader, *ty, *align);
            first_values.extend(cell.insts().map(|inst| (inst, load)));
            self.loads.push(load);
        }
        let position = Position::Before(body.terminator(self.preheader));
        let mut expander = Expander { body, position, first_values };
        let clearances = self.checks.iter().map(|check| check.expand(&mut expander));
        let (moving, fixed): (Vec<Clearance>, Vec<Clearance>) = clearances.partition(|found| found.further.is_some());
        let is_clear_for_good = expander.all(fixed.iter().map(|found| found.is_clear));
        let is_clear = expander.all(moving.iter().map(|found| found.is_clear).chain([is_clear_for_good]));
        let further = moving.iter().filter_map(|found| found.further).reduce(|a, b| expander.least(a, b));
        Test { block: self.preheader, is_clear, is_clear_for_good, further }
    }

    /// Sends control to a copy of the loop unless the test holds.
    pub fn add_slow_loop(&mut self, body: &mut Body<'_>, test: &Test) -> LoopClone {
        let header = self.blocks[0];
        let slow = LoopClone::new(body, &self.blocks, self.blocks[self.blocks.len() - 1]);
        let entry = body.split_predecessors(header, &[self.preheader]);
        clone::redirect(body, self.preheader, Some(test.is_clear), &[entry, slow.block(header)]);
        self.preheader = entry;
        slow
    }

    /// Sends the fast loop back to the test when it has made its iterations, and the slow one after each.
    pub fn return_to_test(&self, body: &mut Body<'_>, test: &Test, slow: &LoopClone) {
        let Some(further) = test.further else { return };
        let header = self.blocks[0];
        let slow_header = slow.block(header);
        let slow_end = add_way_back(body, slow_header, slow.block(self.latch));
        clone::redirect(body, slow_end, Some(test.is_clear_for_good), &[test.block, slow_header]);

        let fast_end = add_way_back(body, header, self.latch);
        let left = body.insert_phi(header, Type::I64, &[]);
        let position = Position::Before(body.terminator(fast_end));
        let [zero, one] = [0, 1].map(|number| body.int(Type::I64, number));
        let fewer = body.insert(position, Op::Sub, Type::I64, &[left, one]);
        let is_spent = body.insert_compare(position, Predicate::LT | Predicate::SIGNED, fewer, zero);
        body.set_incoming(left, &[(further, self.preheader), (fewer, fast_end)]);
        clone::redirect(body, fast_end, Some(is_spent), &[test.block, header]);

        if body.op(test.is_clear_for_good) == Op::Int {
            body.fold_branches(&[(slow_end, test.block)]);
        }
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
