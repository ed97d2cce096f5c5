//! Finds where a loop's stores to one location would have to be made instead, and whether that pays.

use memopt_cfg::{Block, Loop};
use memopt_ir::{ModRef, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::pending::Point;
use super::rewrite::Promotion;
use crate::analysis::alias::{AliasTags, Buckets, Key, Location, Query};
use crate::body::{Body, Deadline};
use crate::cost;
use crate::cost::loops::StoreAllowance;
use crate::facts::effects::{self, accessed};
use crate::facts::tbaa::TbaaTag;
use crate::legality::retyping::holds_back_store;
use crate::legality::speculation;
use crate::passes::licm::cells::exit_edges;
use crate::passes::triage::total_frequency;
use crate::rewrite::preheaders;

/// How many accesses of a store's own block are looked at before the others in its loop.
const NEARBY_ACCESSES: usize = 16;

/// Why a loop keeps its stores to a location.
#[derive(Clone, Copy)]
pub(super) enum Refusal {
    /// The loop has no preheader or no exit, or a store would have to precede an exception pad.
    NoPlace,
    /// This instruction needs memory to be up to date, and storing before it too would cost more than is saved.
    Observed(Value),
    /// The stores at the exits would.
    TooLittleGain,
    /// Some path stores nothing, and a flag to tell it from the others does not pay.
    FlagTooCostly,
    /// The address is newer than the alias analysis, so anything may touch it.
    NotAnalyzed,
    /// The function's budget is spent, or the bisection limit is reached.
    OverBudget,
}

/// What the plans for one function share.
pub(super) struct Planner {
    /// Every access in a loop, in the loops' order.
    accesses: Vec<Value>,
    /// The same, filed. A loop with calls is mostly refused before they are needed.
    buckets: Option<Buckets>,
    /// The members of each bucket that has been looked at.
    members: FxHashMap<Key, Vec<Value>>,
    /// The buckets for the location that is being planned for.
    keys: Vec<Key>,
    /// The instructions in loops that may not transfer execution to the next, in the loops' order.
    stops: Vec<Value>,
    exits: FxHashMap<Loop, Vec<(Block, Block)>>,
}

/// The points that have been found so far, and what more of them may cost.
struct Points {
    list: Vec<Point>,
    /// The instructions that have a point before them.
    served: FxHashSet<Value>,
    allowance: StoreAllowance,
}

impl Points {
    /// Adds a point before an instruction, unless it has one.
    fn add_before(&mut self, body: &Body<'_>, inst: Value) -> Result<(), Refusal> {
        if self.served.insert(inst) {
            self.allowance.spend(body.frequency().of(body.block_of(inst))).map_err(|_| Refusal::Observed(inst))?;
            self.list.push(Point::Before(inst));
        }
        Ok(())
    }

    /// Adds a point on an exit edge, or before the branch if the edge cannot be split.
    fn add_exit(&mut self, body: &Body<'_>, from: Block, to: Block) -> Result<(), Refusal> {
        let branch = body.terminator(from);
        if self.served.contains(&branch) {
            return Ok(());
        }
        if !body.can_split_edge(from, to) {
            return self.add_before(body, branch).map_err(|_| Refusal::TooLittleGain);
        }
        self.allowance.spend(0.0).map_err(|_| Refusal::TooLittleGain)?;
        self.list.push(Point::Edge(from, to));
        Ok(())
    }
}

impl Planner {
    /// `accesses` are all those in loops, in the loops' order.
    pub fn new(body: &Body<'_>, accesses: Vec<Value>) -> Self {
        let blocks = body.loops().order().iter().filter(|&&block| body.loops().innermost(block).is_some());
        let insts = blocks.flat_map(|&block| body.insts(block));
        let stops = insts.filter(|&inst| effects::may_not_transfer_execution(body.program, body, inst)).collect();
        Self {
            accesses,
            buckets: None,
            members: FxHashMap::default(),
            keys: Vec::new(),
            stops,
            exits: FxHashMap::default(),
        }
    }

    /// Plans to take these stores, which have one address and type, out of the loop.
    pub fn plan(&mut self, body: &mut Body<'_>, l: Loop, stores: &[Value]) -> Result<Promotion, Refusal> {
        let preheader = preheaders::preheader(body, l).ok_or(Refusal::NoPlace)?;
        let deadline = body.budget.start_search();
        let blocks_to_scan = if self.exits.contains_key(&l) { 0 } else { body.loops().blocks(l).len() };
        charge(body, deadline, stores.len() + blocks_to_scan)?;

        let location = common_location(body, stores);
        let saved = total_frequency(body, stores.iter().copied());
        let entries = body.frequency().of(preheader);
        let allowance = StoreAllowance::new(stores.len(), saved, entries);
        let query = Query::delayed(location, preheader);
        if !body.journal.wants_reasons() && is_hopeless(body, stores, &query, &allowance) {
            return Err(Refusal::TooLittleGain);
        }
        let mut points = Points { list: Vec::new(), served: FxHashSet::default(), allowance };
        self.add_observers(body, l, stores, &query, &mut points, deadline)?;
        let exits = self.exits.entry(l).or_insert_with(|| exit_edges(body, l));
        exits.iter().try_for_each(|&(from, to)| points.add_exit(body, from, to))?;
        if exits.is_empty() || points.served.iter().any(|&inst| body.op(inst).is_pad()) {
            return Err(Refusal::NoPlace);
        }

        let mut promotion =
            Promotion::new(body, l, stores, location, points.list, deadline).ok_or(Refusal::OverBudget)?;
        // In an inner loop, an outer loop's promoted store could land here, behind the back of a value that is held.
        if promotion.needs_flag() && body.loops().depth(l) == 1 {
            let (_, ty) = accessed(body, stores[0]);
            let alignment = speculation::restorable_alignment(body, &location, ty, preheader);
            promotion.restorable_alignment =
                alignment.filter(|_| !self.has_other_writer(body, l, stores, location, preheader));
        }
        if promotion.needs_flag() && !cost::loops::pays_for_flag(body, l, saved / entries) {
            return Err(Refusal::FlagTooCostly);
        }
        let phi_inputs = promotion.phi_inputs();
        if !body.budget.allows_phi_inputs(phi_inputs, stores.len())
            || !body.permit("stores moved out of loops", stores[0])
        {
            return Err(Refusal::OverBudget);
        }
        body.budget.charge_phi_inputs(phi_inputs, stores.len());
        Ok(promotion)
    }

    /// Adds a point before everything in the loop that needs memory to be up to date.
    fn add_observers(
        &mut self,
        body: &mut Body<'_>,
        l: Loop,
        stores: &[Value],
        query: &Query,
        points: &mut Points,
        deadline: Deadline,
    ) -> Result<(), Refusal> {
        if !Buckets::have_keys_for(body.alias(), &query.location) {
            return Err(Refusal::NotAnalyzed);
        }
        if !speculation::is_private(body, &query.location) {
            within(body, &self.stops, l).iter().try_for_each(|&stop| points.add_before(body, stop))?;
        }
        let buckets = self.buckets.get_or_insert_with(|| body.buckets(&self.accesses, ModRef::BOTH));
        // No store passes another by its TBAA tag alone.
        let untyped = Query { location: query.location.untyped(), ..*query };
        self.keys.clear();
        buckets.keys(body.alias(), &untyped, &mut self.keys);
        let own: FxHashSet<Value> = stores.iter().copied().collect();
        for &key in &self.keys {
            let members = self.members.entry(key).or_insert_with(|| buckets.members(body.alias(), key));
            for &inst in within(body, members, l) {
                charge(body, deadline, 1)?;
                if !own.contains(&inst) && holds_back_store(body, inst, query) {
                    points.add_before(body, inst)?;
                }
            }
        }
        Ok(())
    }

    /// Whether anything else in the loop may write the location whose observers were found last.
    fn has_other_writer(
        &self,
        body: &mut Body<'_>,
        l: Loop,
        stores: &[Value],
        location: Location,
        preheader: Block,
    ) -> bool {
        // The tags promise nothing on a path where none of the stores runs.
        let query = Query::delayed(Location { tags: AliasTags::default(), ..location }, preheader);
        let own: FxHashSet<Value> = stores.iter().copied().collect();
        self.keys.iter().any(|key| {
            let mut others = within(body, &self.members[key], l).iter().filter(|inst| !own.contains(inst));
            others.any(|&inst| body.mod_ref(inst, &query, ModRef::WRITE) != ModRef::NONE)
        })
    }
}

/// Whether the allowance does not cover the exits, or a point beside the first store. That tells most refusals without
/// filing the accesses of every loop.
fn is_hopeless(body: &mut Body<'_>, stores: &[Value], query: &Query, allowance: &StoreAllowance) -> bool {
    let block = body.block_of(stores[0]);
    if !allowance.covers(0.0) {
        return true;
    }
    if allowance.covers(body.frequency().of(block)) {
        return false;
    }
    let own = &stores[..stores.len().min(NEARBY_ACCESSES)];
    let nearby: SmallVec<[Value; NEARBY_ACCESSES]> = body.accesses(block).take(NEARBY_ACCESSES).collect();
    nearby.into_iter().any(|inst| !own.contains(&inst) && holds_back_store(body, inst, query))
}

fn charge(body: &mut Body<'_>, deadline: Deadline, steps: usize) -> Result<(), Refusal> {
    if body.budget.try_charge(deadline, steps as u64) { Ok(()) } else { Err(Refusal::OverBudget) }
}

/// The location of some stores, with only the tags on which they agree.
fn common_location(body: &mut Body<'_>, stores: &[Value]) -> Location {
    let mut location = body.location(stores[0]);
    for &store in &stores[1..] {
        let tags = body.location(store).tags;
        if tags != location.tags {
            let ty = if tags.ty == location.tags.ty { tags.ty } else { TbaaTag::ANY };
            location.tags = AliasTags { ty, ..AliasTags::default() };
        }
    }
    location
}

/// Those in a loop, of some instructions that are in the loops' order.
pub(super) fn within<'a>(body: &Body<'_>, insts: &'a [Value], l: Loop) -> &'a [Value] {
    let count_before = |limit| insts.partition_point(|&inst| body.loops().position(body.block_of(inst)) < limit);
    let positions = body.loops().positions(l);
    &insts[count_before(positions.start)..count_before(positions.end)]
}
