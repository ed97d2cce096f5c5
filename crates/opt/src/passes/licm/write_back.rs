//! Replaces a loop's stores by ones at its exits. A flag guards each that some path reaches with nothing to write.

use memopt_cfg::{Block, Graph, Loop, Reaching};
use memopt_ir::{Op, Position, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::alias::Location;
use crate::body::{Body, Deadline};
use crate::facts::effects::accessed;
use crate::legality::merge;
use crate::rewrite::address;
use crate::rewrite::dead::DeadWorklist;
use crate::rewrite::preheaders;
use crate::rewrite::reaching::place_phis;
use crate::rewrite::ssa_updater::SsaUpdater;

/// Where memory must be up to date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Point {
    Before(Value),
    Edge(Block, Block),
}

/// Whether a store may be pending, and whether none may be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Pending {
    some: bool,
    none: bool,
}

/// Stores to one location, which wait until one of the points.
pub(super) struct Delay {
    pub stores: Vec<Value>,
    location: Location,
    preheader: Block,
    /// Those at which something may be pending.
    points: Vec<(Point, Pending)>,
    /// At most how many inputs the phis of one value in the loop have.
    inputs_per_value: usize,
    /// The location's alignment, if it may be stored to where the program does not.
    pub free_alignment: Option<u8>,
}

/// By block and in order, the stores and the instructions before which they are written back.
type Events = FxHashMap<Block, SmallVec<[(Value, bool); 2]>>;

fn events(body: &Body<'_>, stores: &[Value], points: impl Iterator<Item = Point>) -> Events {
    let mut events = Events::default();
    let observers = points.filter_map(|point| if let Point::Before(inst) = point { Some((inst, false)) } else { None });
    for event in stores.iter().map(|&store| (store, true)).chain(observers) {
        events.entry(body.block_of(event.0)).or_default().push(event);
    }
    for list in events.values_mut() {
        list.sort_by(|a, b| body.comes_before(b.0, a.0).cmp(&body.comes_before(a.0, b.0)));
    }
    events
}

/// The block of a point, and the last event in it before the point.
fn last_event(body: &Body<'_>, events: &Events, point: Point) -> (Block, Option<(Value, bool)>) {
    let (block, limit) = match point {
        Point::Before(inst) => (body.block_of(inst), Some(inst)),
        Point::Edge(from, _) => (from, None),
    };
    let list = events.get(&block).map_or(&[][..], SmallVec::as_slice);
    let count = list.partition_point(|event| limit.is_none_or(|limit| body.comes_before(event.0, limit)));
    (block, list[..count].last().copied())
}

impl Delay {
    /// None if the deadline passes.
    pub fn new(
        body: &mut Body<'_>,
        l: Loop,
        stores: &[Value],
        location: Location,
        points: Vec<Point>,
        deadline: Deadline,
    ) -> Option<Self> {
        let (preheader, events) =
            (preheaders::preheader(body, l).expect("the plan has one"), events(body, stores, points.iter().copied()));
        // Every way into the loop passes the preheader, so no phi outside it reaches one inside.
        let defs = events.keys().copied().chain([preheader]);
        let variable = place_phis(body, defs, deadline, |body, join| body.loops().contains(l, join))?;
        let inputs_per_value: usize = variable.phis().map(|join| body.predecessors(join).len()).sum();
        body.budget.try_charge(deadline, inputs_per_value as u64).then_some(())?;
        let after = |is_store: bool| Pending { some: is_store, none: !is_store };
        let at_end = |block| after(events.get(&block).and_then(|list| list.last()).is_some_and(|event| event.1));
        let (mut at_phi, mut feeds, mut changed) =
            (FxHashMap::<Block, Pending>::default(), FxHashMap::<Block, Vec<Block>>::default(), Vec::new());
        for block in variable.phis() {
            for &source in body.predecessors(block) {
                match variable.at_exit(body.dominators(), source) {
                    Reaching::Phi(other) => feeds.entry(other).or_default().push(block),
                    Reaching::Def(other) => changed.push((block, at_end(other))),
                    Reaching::Undefined => {}
                }
            }
        }
        while let Some((block, input)) = changed.pop() {
            let known = at_phi.entry(block).or_default();
            let joined = Pending { some: known.some || input.some, none: known.none || input.none };
            if std::mem::replace(known, joined) != joined {
                changed.extend(feeds.get(&block).into_iter().flatten().map(|&next| (next, joined)));
            }
        }
        let pending = |point| match last_event(body, &events, point) {
            (_, Some(event)) => after(event.1),
            (block, None) => match variable.at_entry(body.dominators(), block) {
                Reaching::Phi(block) => at_phi[&block],
                Reaching::Def(block) => at_end(block),
                Reaching::Undefined => after(false),
            },
        };
        let points = points.into_iter().map(|point| (point, pending(point))).filter(|point| point.1.some).collect();
        Some(Self { stores: stores.to_vec(), location, preheader, points, inputs_per_value, free_alignment: None })
    }

    /// At most how many inputs the phis of the stored value and of its flag have.
    pub fn phi_inputs(&self) -> usize {
        self.inputs_per_value * (1 + usize::from(self.needs_flag()))
    }

    fn is_uncertain(&self) -> bool {
        self.points.iter().any(|point| point.1.none)
    }

    pub fn needs_flag(&self) -> bool {
        self.is_uncertain() && self.free_alignment.is_none()
    }

    /// The value that the location has when the loop is entered.
    fn initial_value(&self, body: &mut Body<'_>, align: u8) -> Value {
        let (position, ty) = (Position::Before(body.terminator(self.preheader)), accessed(body, self.stores[0]).1);
        let address = address::materialize(body, position, self.location.pointer);
        let load = body.insert(position, Op::Load, ty, &[address]);
        body.set_align(load, align);
        load
    }

    /// Adds the stores at the points, and lists those that need a guard with their flags.
    fn write_back(
        &self,
        body: &mut Body<'_>,
        landings: &FxHashMap<(Block, Block), Block>,
        guarded: &mut Vec<(Value, Value)>,
    ) {
        let (first, events) = (self.stores[0], events(body, &self.stores, self.points.iter().map(|point| point.0)));
        let stores = self::events(body, &self.stores, std::iter::empty());
        let added = self.free_alignment.filter(|_| self.is_uncertain());
        let ty = accessed(body, first).1;
        let initial = match added {
            Some(align) => self.initial_value(body, align),
            None => body.poison(ty),
        };
        let stored: Vec<_> = self.stores.iter().map(|&store| (body.block_of(store), body.operand(store, 0))).collect();
        let mut value = SsaUpdater::new(body, ty, stored.into_iter().chain([(self.preheader, initial)]));
        let mut flag = self.needs_flag().then(|| {
            let truths = [body.bool(false), body.bool(true)];
            let set = events.iter().map(|(&block, list)| (block, truths[usize::from(list[list.len() - 1].1)]));
            SsaUpdater::new(body, Type::I1, set.chain([(self.preheader, truths[0])]))
        });
        self.stores[1..].iter().for_each(|&other| merge::unite(body, first, other));
        let shared = body.operand(first, 1);
        let has_address = added.is_none()
            && self.stores.iter().all(|&store| body.operand(store, 1) == shared)
            && body.is_available(shared, body.terminator(self.preheader));
        for &(point, pending) in &self.points {
            let position = Position::Before(match point {
                Point::Before(inst) => inst,
                Point::Edge(from, to) => body.insertion_point(landings[&(from, to)]).expect("a branch leads there"),
            });
            let (block, last) = last_event(body, &stores, point);
            let stored = last.map(|event| body.operand(event.0, 0)).unwrap_or_else(|| value.at_entry(body, block));
            let address =
                if has_address { shared } else { address::materialize(body, position, self.location.pointer) };
            let store = body.insert_copy(position, first);
            body.set_operand(store, 0, stored);
            body.set_operand(store, 1, address);
            merge::leave_iteration(body, store, body.alias().has_repeated_scopes());
            if let Some(align) = added {
                merge::speculate(body, store);
                body.set_align(store, align);
            }
            guarded.extend(flag.as_mut().filter(|_| pending.none).map(|flag| (store, flag.at_entry(body, block))));
        }
        value.reuse_phis(body);
    }
}

/// What promotion leaves for its caller to do.
#[derive(Default)]
#[must_use]
pub(super) struct Promoted {
    /// A first value was loaded anew. It is likely to be at hand already, with phis of its own.
    pub is_numbering_due: bool,
}

pub(super) fn apply(body: &mut Body<'_>, delays: Vec<Delay>) -> Promoted {
    let (mut landings, mut guarded, mut worklist) = (FxHashMap::default(), Vec::new(), DeadWorklist::default());
    for &(point, _) in delays.iter().flat_map(|delay| &delay.points) {
        if let Point::Edge(from, to) = point {
            landings.entry((from, to)).or_insert_with(|| {
                if body.predecessors(to).len() == 1 { to } else { body.split_predecessors(to, &[from]) }
            });
        }
    }
    delays.iter().for_each(|delay| delay.write_back(body, &landings, &mut guarded));
    for &store in delays.iter().flat_map(|delay| &delay.stores) {
        worklist.erase(body, store);
    }
    for (store, flag) in guarded {
        body.guard(store, flag);
    }
    worklist.sweep(body);
    Promoted { is_numbering_due: delays.iter().any(|delay| delay.is_uncertain() && !delay.needs_flag()) }
}
