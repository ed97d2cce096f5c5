//! Works out whether a promoted store is pending at each point: on all paths to it, on some, or on none.
//!
//! A store makes it pending, and a point makes it not. This is sparse data flow over the phis that such a variable
//! would need, so it costs as much as placing them.

use memopt_cfg::{Block, Graph, Loop, Reaching};
use memopt_ir::Value;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::body::{Body, Deadline};
use crate::rewrite::reaching::place_phis;

/// Where memory must be up to date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::passes::licm) enum Point {
    Before(Value),
    Edge(Block, Block),
}

impl Point {
    pub(super) fn block(self, body: &Body<'_>) -> Block {
        match self {
            Self::Before(inst) => body.block_of(inst),
            Self::Edge(from, _) => from,
        }
    }
}

/// What the paths to some place may have left to store.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Pending {
    pub may_be_dirty: bool,
    pub may_be_clean: bool,
}

impl Pending {
    /// What holds after this event. With none, the loop has just been entered.
    fn after(event: Option<Event>) -> Self {
        let is_dirty = event.is_some_and(|event| event.is_store);
        Self { may_be_dirty: is_dirty, may_be_clean: !is_dirty }
    }

    fn join(self, other: Self) -> Self {
        Self {
            may_be_dirty: self.may_be_dirty || other.may_be_dirty,
            may_be_clean: self.may_be_clean || other.may_be_clean,
        }
    }
}

/// One of the promoted stores, or an instruction that has a point before it.
#[derive(Clone, Copy)]
pub(super) struct Event {
    pub inst: Value,
    pub is_store: bool,
}

/// By block, its events in order.
pub(super) struct Events(FxHashMap<Block, SmallVec<[Event; 2]>>);

impl Events {
    pub fn new(body: &Body<'_>, stores: &[Value], points: impl IntoIterator<Item = Point>) -> Self {
        let mut by_block: FxHashMap<Block, SmallVec<[Event; 2]>> = FxHashMap::default();
        let mut add = |inst, is_store| by_block.entry(body.block_of(inst)).or_default().push(Event { inst, is_store });
        stores.iter().for_each(|&store| add(store, true));
        for point in points {
            if let Point::Before(inst) = point {
                add(inst, false);
            }
        }
        for list in by_block.values_mut() {
            list.sort_by(|a, b| body.comes_before(b.inst, a.inst).cmp(&body.comes_before(a.inst, b.inst)));
        }
        Self(by_block)
    }

    pub fn blocks(&self) -> impl Iterator<Item = Block> + '_ {
        self.0.keys().copied()
    }

    pub fn last_in(&self, block: Block) -> Option<Event> {
        self.0.get(&block)?.last().copied()
    }

    /// The last event before a point in the point's own block.
    pub fn last_before(&self, body: &Body<'_>, point: Point) -> Option<Event> {
        let list = self.0.get(&point.block(body))?;
        let count = match point {
            Point::Before(inst) => list.partition_point(|event| body.comes_before(event.inst, inst)),
            Point::Edge(..) => list.len(),
        };
        list[..count].last().copied()
    }
}

pub(super) struct Solution {
    /// The points at which a store may be pending. The others need none.
    pub points: Vec<(Point, Pending)>,
    /// At most how many inputs the phis of one value in the loop have.
    pub inputs_per_value: usize,
}

/// None if the deadline passes.
pub(super) fn solve(
    body: &mut Body<'_>,
    l: Loop,
    preheader: Block,
    stores: &[Value],
    points: Vec<Point>,
    deadline: Deadline,
) -> Option<Solution> {
    let events = Events::new(body, stores, points.iter().copied());
    // Every way into the loop passes the preheader, so no phi outside it reaches one inside.
    let defs = events.blocks().chain([preheader]);
    let variable = place_phis(body, defs, deadline, |body, join| body.loops().contains(l, join))?;
    let inputs_per_value: usize = variable.phis().map(|join| body.predecessors(join).len()).sum();
    if !body.budget.try_charge(deadline, inputs_per_value as u64) {
        return None;
    }

    // By phi, the phis that it is an input of.
    let mut users: FxHashMap<Block, Vec<Block>> = FxHashMap::default();
    let mut worklist = Vec::new();
    for phi in variable.phis() {
        for &source in body.predecessors(phi) {
            match variable.at_exit(body.dominators(), source) {
                Reaching::Phi(input) => users.entry(input).or_default().push(phi),
                Reaching::Def(block) => worklist.push((phi, Pending::after(events.last_in(block)))),
                Reaching::Undefined => {}
            }
        }
    }
    let mut at_phi: FxHashMap<Block, Pending> = FxHashMap::default();
    while let Some((phi, input)) = worklist.pop() {
        let known = at_phi.entry(phi).or_default();
        let joined = known.join(input);
        if joined != *known {
            *known = joined;
            worklist.extend(users.get(&phi).into_iter().flatten().map(|&user| (user, joined)));
        }
    }

    let at_entry = |block| match variable.at_entry(body.dominators(), block) {
        Reaching::Phi(phi) => at_phi[&phi],
        Reaching::Def(block) => Pending::after(events.last_in(block)),
        Reaching::Undefined => Pending::after(None),
    };
    let at_point = |point: Point| match events.last_before(body, point) {
        Some(event) => Pending::after(Some(event)),
        None => at_entry(point.block(body)),
    };
    let points = points.into_iter().map(|point| (point, at_point(point)));
    Some(Solution { points: points.filter(|(_, pending)| pending.may_be_dirty).collect(), inputs_per_value })
}
