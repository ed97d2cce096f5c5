//! Chooses the stores that can wait until their loop is left, or until something rare in it needs them.

use memopt_cfg::{Block, Graph, Loop};
use memopt_ir::{ModRef, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::write_back::{self, Delay, Point, Promoted};
use crate::analysis::alias::{AliasTags, Buckets, Key, Location, Pointer, Query};
use crate::body::{Body, Deadline, Kept};
use crate::cost::profit;
use crate::facts::effects::{self, accessed};
use crate::legality::retyping::holds_back_store;
use crate::legality::{operands, speculation};
use crate::passes::triage::{Triage, total_frequency};
use crate::rewrite::preheaders;

/// How many of the innermost loops around a store are tried, if the outermost will not do.
const INNER_LOOPS_TRIED: u32 = 3;
/// How many places may write a location back, besides one for each store that goes.
const MOST_GROWTH: usize = 8;

struct Planner {
    /// Every access in a loop, filed in the loops' order.
    buckets: Buckets,
    /// The instructions in loops that may not return, in that order.
    stops: Vec<Value>,
    exits: FxHashMap<Loop, Vec<(Block, Block)>>,
    members: FxHashMap<Key, Vec<Value>>,
    keys: Vec<Key>,
}

pub(super) fn run(body: &mut Body<'_>) -> Promoted {
    let in_loops = || body.loops().order().iter().filter(|&&block| body.loops().innermost(block).is_some());
    let accesses: Vec<Value> =
        in_loops().flat_map(|&block| body.ssa().accesses(block)).filter_map(|access| body.inst_of(access)).collect();
    let (mut classes, mut places) = (Vec::<Vec<Value>>::new(), FxHashMap::<(Pointer, Type), usize>::default());
    for &store in &accesses {
        if body.op(store) != Op::Store
            || !effects::is_plain_access(body, store)
            || operands::is_pinned(body, body.operand(store, 1))
        {
            continue;
        }
        let (location, inner) = (body.location(store), body.loops().innermost(body.block_of(store)));
        if location.size().is_some()
            && inner.is_some_and(|inner| !body.loops().contains(inner, body.alias().anchor(&location)))
        {
            let place = *places.entry((location.pointer, accessed(body, store).1)).or_insert(classes.len());
            classes.resize_with(classes.len().max(place + 1), Vec::new);
            classes[place].push(store);
        }
    }
    if classes.is_empty() {
        return Promoted::default();
    }
    let buckets = body.buckets(&accesses, ModRef::BOTH);
    let blocks = body.loops().order().iter().filter(|&&block| body.loops().innermost(block).is_some());
    let stops = blocks
        .flat_map(|&block| body.insts(block))
        .filter(|&inst| effects::may_not_transfer_execution(body.program, body, inst))
        .collect();
    let (mut planner, mut delays) = (
        Planner { buckets, stops, exits: FxHashMap::default(), members: FxHashMap::default(), keys: Vec::new() },
        Vec::new(),
    );
    let mut classes = Triage::from_iter(classes);
    while let Some(stores) = classes.pop(body, |stores| total_frequency(body, stores.iter().copied())) {
        planner.plan_class(body, &stores, &mut delays);
    }
    write_back::apply(body, delays)
}

impl Planner {
    fn plan_class(&mut self, body: &mut Body<'_>, mut stores: &[Value], delays: &mut Vec<Delay>) {
        let mut refused = Vec::new();
        while let Some(&first) = stores.first() {
            let (location, block) = (body.location(first), body.block_of(first));
            let inner = body.loops().innermost(block).expect("the store is in a loop");
            let (outermost, depth) =
                (body.loops().common_depth(body.alias().anchor(&location), block) + 1, body.loops().depth(inner));
            let mut depths =
                [outermost].into_iter().chain(depth.saturating_sub(INNER_LOOPS_TRIED).max(outermost) + 1..=depth);
            let delay = depths.find_map(|depth| {
                let l = body.loops().ancestor_at_depth(inner, depth);
                if refused.iter().rev().take(INNER_LOOPS_TRIED as usize).chain(refused.first()).any(|&other| other == l)
                {
                    return None;
                }
                let count = within(body, stores, l).len();
                let delay = self.plan(body, l, &stores[..count]);
                refused.extend(delay.is_none().then_some(l));
                delay
            });
            stores = &stores[delay.as_ref().map_or(1, |delay| delay.stores.len())..];
            delays.extend(delay);
        }
    }

    fn plan(&mut self, body: &mut Body<'_>, l: Loop, stores: &[Value]) -> Option<Delay> {
        let (above, mut location) = (preheaders::preheader(body, l)?, body.location(stores[0]));
        let deadline = body.budget.start_search();
        let blocks_to_scan = if self.exits.contains_key(&l) { 0 } else { body.loops().blocks(l).len() };
        body.budget.try_charge(deadline, (stores.len() + blocks_to_scan) as u64).then_some(())?;
        let tags: Vec<AliasTags> = stores.iter().map(|&store| body.location(store).tags).collect();
        if tags.iter().any(|&other| other != location.tags) {
            let is_one_type = tags.iter().all(|other| other.ty == location.tags.ty);
            location.tags = AliasTags {
                ty: if is_one_type { location.tags.ty } else { AliasTags::default().ty },
                ..AliasTags::default()
            };
        }
        let saved = total_frequency(body, stores.iter().copied());
        let mut allowance = Allowance {
            frequency: saved * profit::WRITE_BACK_SHARE - body.frequency().of(above),
            count: stores.len() + MOST_GROWTH,
        };
        let mut points = self.observers(body, l, stores, &Query::delayed(location, above), &mut allowance, deadline)?;
        let observers: FxHashSet<Point> = points.iter().copied().collect();
        let exits = self.exits.entry(l).or_insert_with(|| {
            let edges =
                body.loops().blocks(l).iter().flat_map(|&from| body.successors(from).iter().map(move |&to| (from, to)));
            let mut exits: Vec<_> = edges.filter(|&(_, to)| !body.loops().contains(l, to)).collect();
            exits.sort_unstable();
            exits.dedup();
            exits
        });
        for &(from, to) in exits.iter() {
            let (terminator, is_split) = (body.terminator(from), body.can_split_edge(from, to));
            let point = if is_split { Point::Edge(from, to) } else { Point::Before(terminator) };
            // The exits are sorted, so those of one terminator come together.
            let is_served =
                observers.contains(&Point::Before(terminator)) || points.last() == Some(&Point::Before(terminator));
            if !is_served {
                allowance.spend(if is_split { 0.0 } else { body.frequency().of(from) })?;
                points.push(point);
            }
        }
        let is_bare = |point: &Point| matches!(*point, Point::Before(inst) if body.op(inst).is_pad());
        if exits.is_empty() || points.iter().any(is_bare) || allowance.frequency < 0.0 {
            return None;
        }
        let mut delay = Delay::new(body, l, stores, location, points, deadline)?;
        // An outer loop's delayed store could be written back in this one, behind the back of a value held here.
        if delay.needs_flag() && body.loops().depth(l) == 1 {
            let alignment = speculation::restorable_alignment(body, &location, accessed(body, stores[0]).1, above);
            delay.free_alignment = alignment.filter(|_| !self.is_written(body, l, stores, location, above));
        }
        if delay.needs_flag() && !profit::pays_for_flag(body, l, saved / body.frequency().of(above)) {
            body.journal.refuse(stores[0], Kept::MayAddStore);
            return None;
        }
        let phi_inputs = delay.phi_inputs();
        body.budget.allows_phi_inputs(phi_inputs, stores.len()).then_some(())?;
        body.permit("stores moved out of loops", stores[0]).then_some(())?;
        body.budget.charge_phi_inputs(phi_inputs, stores.len());
        Some(delay)
    }

    /// Whether anything else in the loop may write the location whose observers were found last.
    fn is_written(&self, body: &mut Body<'_>, l: Loop, stores: &[Value], location: Location, above: Block) -> bool {
        // The tags promise nothing on a path where none of the stores runs.
        let location = Location { tags: AliasTags::default(), ..location };
        let (query, own) = (Query::delayed(location, above), FxHashSet::from_iter(stores));
        self.keys.iter().any(|key| {
            within(body, &self.members[key], l)
                .iter()
                .filter(|inst| !own.contains(inst))
                .any(|&inst| body.mod_ref(inst, &query, ModRef::WRITE) != ModRef::NONE)
        })
    }

    /// What in the loop needs memory to be up to date.
    fn observers(
        &mut self,
        body: &mut Body<'_>,
        l: Loop,
        stores: &[Value],
        query: &Query,
        allowance: &mut Allowance,
        deadline: Deadline,
    ) -> Option<Vec<Point>> {
        let untyped = Query { location: query.location.untyped(), ..*query };
        self.keys.clear();
        self.buckets.keys(body.alias(), &untyped, &mut self.keys).then_some(())?;
        let (mut points, mut seen) = (Vec::new(), FxHashSet::default());
        let own: FxHashSet<Value> = stores.iter().copied().collect();
        let mut observe = |body: &mut Body<'_>, inst: Value| {
            if seen.insert(inst) {
                points.push(Point::Before(inst));
                if allowance.spend(body.frequency().of(body.block_of(inst))).is_none() {
                    stores.iter().for_each(|&store| body.journal.refuse(store, Kept::ReadInLoop(inst)));
                    return None;
                }
            }
            Some(())
        };
        if !speculation::is_private(body, &query.location) {
            within(body, &self.stops, l).iter().try_for_each(|&stop| observe(body, stop))?;
        }
        for &key in &self.keys {
            let members = self.members.entry(key).or_insert_with(|| self.buckets.members(body.alias(), key).collect());
            for &inst in within(body, members, l) {
                body.budget.try_charge(deadline, 1).then_some(())?;
                if own.contains(&inst) {
                    continue;
                }
                if holds_back_store(body, inst, query) {
                    observe(body, inst)?;
                }
            }
        }
        Some(points)
    }
}

/// Those in a loop, of some instructions that are in the loops' order.
fn within<'a>(body: &Body<'_>, insts: &'a [Value], l: Loop) -> &'a [Value] {
    let count_before = |limit| insts.partition_point(|&inst| body.loops().position(body.block_of(inst)) < limit);
    &insts[count_before(body.loops().positions(l).start)..count_before(body.loops().positions(l).end)]
}

/// What writing back may cost.
struct Allowance {
    frequency: f64,
    count: usize,
}

impl Allowance {
    fn spend(&mut self, frequency: f64) -> Option<()> {
        self.frequency -= frequency;
        self.count = self.count.checked_sub(1).filter(|_| self.frequency >= 0.0)?;
        Some(())
    }
}
