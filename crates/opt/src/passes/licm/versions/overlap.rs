//! Keeps cells in registers although other accesses may alias them, in a version of the loop that is entered only if
//! those accesses stay clear of the cells.
//!
//! The ranges are worked out as if nothing overlapped. That is enough: the first access that did would still have an
//! address computed from undisturbed values, and so would lie in its range.

use std::ops::Range;

use memopt_cfg::{Block, Graph};
use memopt_ir::{ModRef, Op, Position, Predicate, Type, Value};
use rustc_hash::FxHashMap;

use super::duplicate::{self, Duplicate};
use super::progress::{Builder, Count, Progress};
use super::ranges::{self, Stream};
use crate::analysis::alias::{Pointer, Query, RootId};
use crate::analysis::pressure::Class;
use crate::body::{Body, Deadline, Declined};
use crate::facts::effects;
use crate::legality::retyping::holds_back_store;
use crate::passes::licm::cells::{Cell, Survey};
use crate::passes::licm::write_back::{Delay, Point};
use crate::rewrite::address;

/// How many ranges may be compared, and how many accesses each comparison must save.
const MOST_PAIRS: usize = 4;
const LEAST_GAIN: f64 = 6.0;
/// A loop that is known to make fewer trips is not worth a test.
const LEAST_ITERATIONS: i128 = 8;

/// A cell that could be in a register, if not for some plain accesses.
struct Candidate<'a> {
    cell: &'a Cell,
    align: u8,
    rivals: Vec<Value>,
}

/// Bytes at a fixed root, which must lie outside the bytes at a moving one.
struct Pair {
    fixed: (RootId, Range<i64>),
    moving: (Stream, Range<i64>),
}

pub(super) struct Version {
    preheader: Block,
    /// The header comes first.
    blocks: Vec<Block>,
    cells: Vec<(Cell, u8)>,
    pairs: Vec<Pair>,
    count: Option<Count>,
    /// By cell, once they are made, the loads before the loop.
    loads: Vec<Value>,
}

fn exits(body: &Body<'_>, blocks: &[Block]) -> Vec<(Block, Block)> {
    let edges = blocks.iter().flat_map(|&from| body.successors(from).iter().map(move |&to| (from, to)));
    let mut exits: Vec<_> = edges.filter(|(_, to)| !blocks.contains(to)).collect();
    exits.sort_unstable();
    exits.dedup();
    exits
}

impl<'a> Candidate<'a> {
    fn new(body: &mut Body<'_>, survey: &Survey, cell: &'a Cell, can_delay: bool) -> Option<Self> {
        let is_stored = cell.all(body, Op::Store).next().is_some();
        let is_scalar = cell.ty.is_some_and(|ty| !body.types().is_aggregate(ty));
        let base = body.alias().root(cell.location.pointer.root).base?;
        (is_scalar && body.ty(base) == Type::PTR && (can_delay || !is_stored)).then_some(())?;
        let query = Query { location: cell.location, within: survey.preheader, is_delayed: is_stored };
        let mut rivals = Vec::new();
        for &inst in survey.accesses.iter().filter(|&&inst| !cell.has(inst)) {
            let is_rival = match is_stored {
                true => holds_back_store(body, inst, &query),
                false => body.mod_ref(inst, &query, ModRef::WRITE) != ModRef::NONE,
            };
            if is_rival {
                rivals.push(effects::is_plain_access(body, inst).then_some(inst)?);
            }
        }
        Some(Self { cell, align: survey.readable_alignment(body, cell)?, rivals })
    }

    /// Adds what must be compared for it. None if some rival has no known range.
    fn add_pairs(&self, body: &mut Body<'_>, progress: &Progress<'_>, pairs: &mut Vec<Pair>) -> Option<()> {
        let fixed =
            (self.cell.location.pointer.root, ranges::bytes(self.cell.location.pointer.offset, &self.cell.location)?);
        for &rival in &self.rivals {
            let location = body.location(rival);
            let moving = Stream::new(body, progress, &location)?;
            // An array may lie between two fields of its own object.
            let is_one_object =
                body.alias().root(fixed.0).base_root == body.alias().root(location.pointer.root).base_root;
            let is_same_side = |pair: &Pair| (pair.fixed.1.start < moving.1.start) == (fixed.1.start < moving.1.start);
            let joins = |pair: &&mut Pair| {
                pair.fixed.0 == fixed.0 && pair.moving.0 == moving.0 && (!is_one_object || is_same_side(pair))
            };
            let cover = |a: &mut Range<i64>, b: &Range<i64>| *a = a.start.min(b.start)..a.end.max(b.end);
            match pairs.iter_mut().find(joins) {
                Some(pair) => {
                    cover(&mut pair.fixed.1, &fixed.1);
                    cover(&mut pair.moving.1, &moving.1);
                }
                None => pairs.push(Pair { fixed: fixed.clone(), moving }),
            }
        }
        Some(())
    }
}

impl Version {
    pub fn plan(body: &mut Body<'_>, survey: &Survey, latch: Block) -> Result<Self, Option<Declined>> {
        let writes = survey.accesses.iter().any(|&inst| body.op(inst) == Op::Store);
        (writes && body.types().layout().index_bits(0) == 64).then_some(()).ok_or(None)?;
        let blocks = body.loops().blocks(survey.l).to_vec();
        let exits = exits(body, &blocks);
        let can_delay = !exits.is_empty()
            && exits.iter().all(|&(from, to)| body.can_split_edge(from, to))
            && !blocks
                .iter()
                .flat_map(|&block| body.insts(block))
                .any(|inst| effects::may_not_transfer_execution(body.program, body, inst));
        let mut candidates: Vec<_> =
            survey.cells.iter().filter_map(|cell| Candidate::new(body, survey, cell, can_delay)).collect();
        let (mut declined, mut pairs) = (None, Vec::new());
        // A cell that drops out may have been what made another's ranges known.
        let count = loop {
            if candidates.iter().all(|candidate| candidate.rivals.is_empty()) {
                return Err(declined);
            }
            let cells: Vec<&Cell> = candidates.iter().map(|candidate| candidate.cell).collect();
            let progress = Progress { survey, latch, cells: &cells };
            let count = progress.count(body);
            pairs.clear();
            let is_unknown = |candidate: &Candidate<'_>| {
                candidate.add_pairs(body, &progress, &mut pairs).is_none()
                    || count.is_none() && pairs.iter().any(|pair| pair.moving.0.moves())
            };
            let Some(unknown) = candidates.iter().position(is_unknown) else { break count };
            candidates.remove(unknown);
            declined = Some(Declined::UnknownRange);
        };
        let contested = candidates.iter().filter(|candidate| !candidate.rivals.is_empty());
        let gain = survey.runs(body, contested.flat_map(|candidate| candidate.cell.insts()));
        let iterations = count.as_ref().and_then(|count| count.constant(body, survey.preheader));
        if pairs.len() > MOST_PAIRS
            || gain < LEAST_GAIN * pairs.len() as f64
            || iterations.is_some_and(|n| n < LEAST_ITERATIONS)
        {
            return Err(Some(Declined::TestTooCostly));
        }
        for class in [Class::General, Class::Vector] {
            let is_in_class = |cell: &Cell| cell.ty.is_some_and(|ty| Class::of(body, ty) == class);
            let needed = candidates.iter().filter(|candidate| is_in_class(candidate.cell)).count();
            if needed as i32 > body.pressure().spare_in_loop(survey.l, class).max(0) {
                return Err(Some(Declined::NoRegister));
            }
        }
        let cells = candidates.iter().map(|candidate| (candidate.cell.clone(), candidate.align)).collect();
        let count = count.filter(|_| pairs.iter().any(|pair| pair.moving.0.moves()));
        Ok(Self { preheader: survey.preheader, blocks, cells, pairs, count, loads: Vec::new() })
    }

    /// Loads the cells before the loop, and returns whether nothing overlaps them.
    pub fn add_test(&mut self, body: &mut Body<'_>) -> Value {
        let first_value = |phi| (phi, body.incoming(phi, self.preheader).expect("the preheader leads to the header"));
        let mut first_values: FxHashMap<Value, Value> = body.phis(self.blocks[0]).map(first_value).collect();
        for (cell, align) in &self.cells {
            let load = cell.load(body, self.preheader, cell.ty.expect("a candidate has one type"), *align);
            first_values.extend(cell.insts().map(|inst| (inst, load)));
            self.loads.push(load);
        }
        let position = Position::Before(body.terminator(self.preheader));
        let mut build = Builder { body, position, first_values, conditions: Vec::new() };
        let last_iteration = self.count.as_ref().map(|count| build.last_iteration(count));
        for Pair { fixed: (root, bytes), moving: (stream, reached) } in &self.pairs {
            let [low, high] = stream.ends(&mut build, reached, last_iteration);
            let [start, end] = [bytes.start, bytes.end]
                .map(|offset| address::materialize(build.body, position, Pointer { root: *root, offset }));
            let (below, above) = (build.compare(Predicate::LE, high, start), build.compare(Predicate::LE, end, low));
            let is_clear = build.binary(Op::Or, below, above);
            build.conditions.push(is_clear);
        }
        let conditions = std::mem::take(&mut build.conditions).into_iter();
        conditions.reduce(|all, next| build.binary(Op::And, all, next)).expect("there is a pair")
    }

    /// Sends control to a copy of the loop unless the test holds.
    pub fn add_slow_loop(&mut self, body: &mut Body<'_>, test: Value) -> Duplicate {
        let (header, last) = (self.blocks[0], self.blocks[self.blocks.len() - 1]);
        let copy = Duplicate::new(body, &self.blocks, last);
        let entry = body.split_predecessors(header, &[self.preheader]);
        duplicate::redirect(body, self.preheader, Some(test), &[entry, copy.block(header)]);
        self.preheader = entry;
        copy
    }

    /// Removes the fast loop's loads of the cells, and returns its stores to them.
    pub fn promote(&self, body: &mut Body<'_>) -> Vec<Delay> {
        let l = body.loops().innermost(self.blocks[0]).expect("it is still a loop");
        let points: Vec<Point> =
            exits(body, &self.blocks).into_iter().map(|(from, to)| Point::Edge(from, to)).collect();
        let mut delays = Vec::new();
        for ((cell, _), &load) in self.cells.iter().zip(&self.loads) {
            let (stores, address): (Vec<Value>, _) = (cell.all(body, Op::Store).collect(), body.operand(load, 0));
            stores.iter().for_each(|&store| body.set_operand(store, 1, address));
            cell.hold(body, (self.preheader, load), |body, store, _, _| body.operand(store, 0));
            if !stores.is_empty() {
                delays.extend(Delay::new(body, l, &stores, cell.location, points.clone(), Deadline::NEVER));
            }
        }
        delays
    }
}
