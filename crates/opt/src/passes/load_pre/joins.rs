//! The joins at which a location's value may come from different places. They are explored on demand.

use memopt_cfg::{Block, Graph, Reaching, Variable};
use memopt_ir::{Op, Type, Value};
use memopt_memssa::Access;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::alias::{Location, Pointer, Query, Tags, accessed};
use crate::body::{Body, Kept};
use crate::rewrite::address::ingredients;
use crate::rewrite::contents::Contents;

/// How many earlier trips round a loop a value may be taken from.
const MOST_TRIPS: u8 = 4;

/// Where a location's value at some point comes from.
#[derive(Clone, Debug)]
pub(super) enum Source {
    Known(Contents),
    /// The address is one of two, by this condition, and both values are known.
    Selected(Value, Box<[Contents; 2]>),
    Join(usize),
    Missing,
}

#[derive(Clone, Debug)]
pub(super) struct Edge {
    pub from: Block,
    /// The location as that block names it.
    pub location: Location,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Open,
    /// Part of the plan that is being made.
    Tentative,
    Chosen,
    Refused,
}

/// A location at the start of a block.
pub(super) struct Join {
    pub block: Block,
    pub location: Location,
    /// The first load whose search came here.
    pub load: Value,
    /// Whether nothing changes the location between here and that load.
    pub is_direct: bool,
    pub state: State,
    /// One for each distinct predecessor, in order of their numbers, once it is expanded.
    pub edges: Vec<Edge>,
    /// How often the loads that would use its phi directly run, and their number.
    pub saving: (f64, usize),
    /// How often its phi is wanted by others in the plan that is being made.
    pub demand: f64,
    trips: u8,
}

/// The plain accesses of one type at one address, in dominator-tree preorder.
#[derive(Default)]
struct Class {
    members: SmallVec<[Value; 2]>,
    variable: Option<Variable>,
}

pub(super) struct Joins {
    pub all: Vec<Join>,
    by_place: FxHashMap<(Block, Location, Type), usize>,
    classes: FxHashMap<(Pointer, Type), Class>,
}

/// A place in a block: before an instruction, or else at the end.
#[derive(Clone, Copy)]
struct Point {
    block: Block,
    before: Option<Value>,
    state: Access,
}

/// What is nearest above a point, among the accesses of a class and the joins of paths from them.
enum Nearest {
    Member(Value),
    Join(Block),
}

impl Joins {
    pub fn new(body: &mut Body<'_>, accesses: &[Value]) -> Self {
        let mut classes: FxHashMap<_, Class> = FxHashMap::with_capacity_and_hasher(accesses.len(), Default::default());
        for &access in accesses {
            classes.entry((body.location(access).pointer, accessed(body, access).1)).or_default().members.push(access);
        }
        Self { all: Vec::new(), by_place: FxHashMap::default(), classes }
    }

    pub fn source_of(&mut self, body: &mut Body<'_>, load: Value) -> Source {
        let (mut location, block) = (body.location(load), body.block_of(load));
        let (anchor, is_alone) =
            (body.alias.anchor(&location), self.classes[&(location.pointer, body.ty(load))].members.len() == 1);
        let is_renamed =
            || ingredients(body, location.pointer).any(|value| matches!(body.op(value), Op::Phi | Op::Select));
        let is_repeated = body.loops.in_cycle(block) && anchor != block;
        let may_be_stored = || body.inst_of(body.state_before(load)).is_none() && block != anchor;
        if location.size().is_none() || is_alone && !is_repeated && !may_be_stored() && !is_renamed() {
            return Source::Missing;
        }
        if body.alias.has_repeated_scopes() {
            location.tags = Tags { ty: location.tags.ty, ..Tags::default() };
        }
        self.resolve(body, Point { block, before: Some(load), state: body.state_before(load) }, location, load, 0)
    }

    /// The last access of a class in `block`, before the instruction if there is one.
    fn last_member(body: &Body<'_>, class: &Class, block: Block, before: Option<Value>) -> Option<Value> {
        let place = |block| body.dominators.preorder_index(block);
        let count = class.members.partition_point(|&member| match place(body.block_of(member)).cmp(&place(block)) {
            std::cmp::Ordering::Equal => before.is_none_or(|before| body.comes_before(member, before)),
            order => order.is_lt(),
        });
        class.members[..count].last().copied().filter(|&member| body.block_of(member) == block)
    }

    fn nearest(&mut self, body: &mut Body<'_>, point: Point, location: &Location, ty: Type) -> Nearest {
        let anchor = body.alias.anchor(location);
        let Some(class) = self.classes.get_mut(&(location.pointer, ty)) else { return Nearest::Join(anchor) };
        if let Some(member) = Self::last_member(body, class, point.block, point.before) {
            return Nearest::Member(member);
        }
        if point.block == anchor {
            return Nearest::Join(anchor);
        }
        let blocks = class.members.iter().map(|&member| body.f.block_of(member));
        let variable =
            class.variable.get_or_insert_with(|| Variable::new(&body.dominators, &mut body.frontiers, blocks));
        match variable.at_entry(&body.dominators, point.block) {
            Reaching::Def(block) => {
                Self::last_member(body, class, block, None).map_or(Nearest::Join(anchor), Nearest::Member)
            }
            Reaching::Phi(block) if body.dominators.dominates(anchor, block) => Nearest::Join(block),
            _ => Nearest::Join(anchor),
        }
    }

    /// An access to the location that runs before the end of `block` on every path.
    pub fn dominating_member(&self, body: &Body<'_>, pointer: Pointer, ty: Type, block: Block) -> Option<Value> {
        let first = *self.classes.get(&(pointer, ty))?.members.first()?;
        body.dominators.dominates(body.block_of(first), block).then_some(first)
    }

    /// The contents of a location, or else the join that they come through, if any.
    fn look_up(
        &mut self,
        body: &mut Body<'_>,
        point: Point,
        location: Location,
        load: Value,
    ) -> Result<Contents, Option<Block>> {
        let ty = body.ty(load);
        let nearest = self.nearest(body, point, &location, ty);
        let clobber = match nearest {
            Nearest::Member(member) => {
                body.clobber(point.state, &Query::new(location, body.block_of(member)), body.state_after(member))
            }
            Nearest::Join(block) => body.clobber_within(block, point.state, location),
        };
        if let (Some(_), &Nearest::Member(earlier), Some(writer)) = (clobber, &nearest, body.witness()) {
            body.journal.refuse(load, Kept::RewrittenOnPath { earlier, writer });
        }
        match (clobber, nearest) {
            (Some(phi), _) if body.inst_of(phi).is_none() => Err(Some(body.ssa().block(phi))),
            (Some(_), _) => Contents::left_by(body, clobber, location, ty).ok_or(None),
            (None, Nearest::Member(member)) => Contents::moved_by(body, member, 0, ty).ok_or(None),
            (None, Nearest::Join(block)) => Err(Some(block)),
        }
    }

    fn resolve(&mut self, body: &mut Body<'_>, point: Point, location: Location, load: Value, trips: u8) -> Source {
        let has_room = point.before.is_some() || matches!(body.op(body.terminator(point.block)), Op::Br | Op::Switch);
        let join = match self.look_up(body, point, location, load) {
            Ok(contents) if has_room || contents.is_free() => return Source::Known(contents),
            Ok(_) => None,
            Err(join) => join,
        };
        if let Some(selected) = has_room.then(|| self.through_select(body, point, location, load)).flatten() {
            return selected;
        }
        let is_computed_in =
            |block, value| body.op(value) > Op::Argument && body.op(value) != Op::Phi && body.block_of(value) == block;
        let can_be_passed = |&block: &Block| {
            body.predecessors(block).len() > 1
                && (block != body.alias.anchor(&location)
                    || !ingredients(body, location.pointer).any(|value| is_computed_in(block, value)))
        };
        let Some(block) = join.filter(can_be_passed) else { return Source::Missing };
        Source::Join(*self.by_place.entry((block, location, body.ty(load))).or_insert_with(|| {
            let (state, edges, saving, demand) = (State::Open, Vec::new(), (0.0, 0), 0.0);
            self.all.push(Join {
                block,
                location,
                load,
                is_direct: point.before.is_some(),
                state,
                edges,
                saving,
                demand,
                trips,
            });
            self.all.len() - 1
        }))
    }

    fn through_select(&mut self, body: &mut Body<'_>, point: Point, location: Location, load: Value) -> Option<Source> {
        let select = ingredients(body, location.pointer).find(|&value| body.op(value) == Op::Select)?;
        let mut arm = |index| {
            let f = &body.f;
            let rename = |value| Some(if value == select { f.operand(select, index) } else { value });
            let pointer = body.alias.rename(f, &body.dominators, location.pointer, rename)?;
            // The tags describe only the arm that is chosen, which is the only one whose value matters.
            let location = body.alias.location_at(f, pointer, location.extent, location.tags);
            self.look_up(body, point, location, load).ok().filter(Contents::is_free)
        };
        let arms = Box::new([arm(1)?, arm(2)?]);
        Some(Source::Selected(body.operand(select, 0), arms))
    }

    /// Finds the source on each edge into a join. Returns false if the location has no name on some edge.
    pub fn expand(&mut self, body: &mut Body<'_>, index: usize) -> bool {
        let Join { block, location, load, trips, ref edges, .. } = self.all[index];
        if !edges.is_empty() {
            return true;
        }
        let mut sources: SmallVec<[(Block, usize); 4]> = body.predecessors(block).iter().copied().zip(0..).collect();
        sources.sort_unstable();
        sources.dedup_by_key(|source| source.0);
        let is_renamed = body.alias.anchor(&location) == block;
        let mut edges = Vec::with_capacity(sources.len());
        for (from, place) in sources {
            let (f, mut renamed) = (&body.f, location);
            if is_renamed {
                let rename = |value| match f.op(value) {
                    // Phis mostly list their inputs in the order of the predecessors.
                    Op::Phi if f.block_of(value) == block && f.incoming_blocks(value)[place] == from => {
                        Some(f.operand(value, place))
                    }
                    Op::Phi if f.block_of(value) == block => f.incoming(value, from),
                    _ => Some(value),
                };
                let Some(pointer) = body.alias.rename(f, &body.dominators, location.pointer, rename) else {
                    return false;
                };
                renamed = body.alias.location_at(f, pointer, location.extent, location.tags);
            }
            let is_back_edge = body.dominators.rpo_index(from) >= body.dominators.rpo_index(block);
            let trips = trips + u8::from(is_back_edge && renamed.pointer != location.pointer);
            if trips > MOST_TRIPS {
                return false;
            }
            let point = Point { block: from, before: None, state: body.ssa().exit_state(from) };
            edges.push(Edge { from, location: renamed, source: self.resolve(body, point, renamed, load, trips) });
        }
        self.all[index].edges = edges;
        true
    }

    /// Whether a load would have to be added on the edge.
    pub fn is_missing(&self, edge: &Edge) -> bool {
        match edge.source {
            Source::Join(other) => !matches!(self.all[other].state, State::Tentative | State::Chosen),
            ref source => matches!(source, Source::Missing),
        }
    }
}
