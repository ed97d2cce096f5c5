//! The joins at which a location's value may come from different places. They are explored on demand.

use memopt_cfg::{Block, Graph};
use memopt_ir::{Op, Type, Value};
use memopt_memssa::Access;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::MOST_GROWTH;
use super::classes::{Classes, MOST_TRIPS, Nearest, Rank, can_pass, on_edge};
use crate::analysis::alias::{Location, Pointer, Query, Tags};
use crate::body::{Body, Kept};
use crate::legality::vectors;
use crate::rewrite::address::ingredients;
use crate::rewrite::contents::Contents;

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

pub(super) struct Joins {
    pub all: Vec<Join>,
    by_place: FxHashMap<(Block, Location, Type), usize>,
    classes: Classes,
}

/// A place in a block: before an instruction, or else at the end.
#[derive(Clone, Copy)]
struct Point {
    block: Block,
    before: Option<Value>,
    state: Access,
}

impl Joins {
    pub fn new(body: &mut Body<'_>, accesses: &[Value]) -> Self {
        Self { all: Vec::new(), by_place: FxHashMap::default(), classes: Classes::new(body, accesses) }
    }

    pub fn source_of(&mut self, body: &mut Body<'_>, load: Value) -> Source {
        let (mut location, block) = (body.location(load), body.block_of(load));
        if location.size().is_none() {
            return Source::Missing;
        }
        if body.alias.has_repeated_scopes() {
            location.tags = Tags { ty: location.tags.ty, ..Tags::default() };
        }
        self.resolve(body, Point { block, before: Some(load), state: body.state_before(load) }, location, load, 0)
    }

    /// An access to the location that runs before the end of `block` on every path.
    pub fn dominating_member(&self, body: &Body<'_>, pointer: Pointer, ty: Type, block: Block) -> Option<Value> {
        let first = *self.classes.members(pointer, ty).first()?;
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
        let nearest = self.classes.nearest(body, (point.block, point.before), location.pointer, ty);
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
        let is_preceded = |load| {
            let first = self.classes.members(location.pointer, body.ty(load)).first();
            first.is_some_and(|&first| first != load && body.block_of(first) == point.block)
        };
        let rank = Rank::new(body, point.block, point.before.is_none_or(is_preceded));
        if !self.classes.may_be_known(body, rank, location.pointer, body.ty(load)) {
            return Source::Missing;
        }
        let has_room = point.before.is_some() || matches!(body.op(body.terminator(point.block)), Op::Br | Op::Switch);
        let join = match self.look_up(body, point, location, load) {
            Ok(contents) if has_room || contents.is_free() => return Source::Known(contents),
            Ok(_) => None,
            Err(join) => join,
        };
        if let Some(selected) = has_room.then(|| self.through_select(body, point, location, load)).flatten() {
            return selected;
        }
        let Some(block) = join.filter(|&block| can_pass(body, location.pointer, block)) else { return Source::Missing };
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

    /// Finds the source on each edge into a join. Returns false if the location has no name on some edge, or if too
    /// many lack its value.
    pub fn expand(&mut self, body: &mut Body<'_>, index: usize) -> bool {
        let Join { block, location, load, trips, ref edges, .. } = self.all[index];
        if !edges.is_empty() {
            return true;
        }
        let mut sources: SmallVec<[(Block, usize); 4]> = body.predecessors(block).iter().copied().zip(0..).collect();
        sources.sort_unstable();
        sources.dedup_by_key(|source| source.0);
        let is_renamed = body.alias.anchor(&location) == block;
        let (mut edges, mut missing) = (Vec::with_capacity(sources.len()), 0);
        for (from, place) in sources {
            let mut renamed = location;
            if is_renamed {
                let Some(pointer) = on_edge(body, location.pointer, block, place) else { return false };
                renamed = body.alias.location_at(&body.f, pointer, location.extent, location.tags);
            }
            let is_back_edge = body.dominators.rpo_index(from) >= body.dominators.rpo_index(block);
            let trips = trips + u8::from(is_back_edge && renamed.pointer != location.pointer);
            if trips > MOST_TRIPS {
                return false;
            }
            let point = Point { block: from, before: None, state: body.ssa().exit_state(from) };
            let source = self.resolve(body, point, renamed, load, trips);
            if let Source::Known(Contents::Moved(access, _)) = source
                && is_back_edge
                && vectors::needs_memory_for_vectors(body, access, trips, from)
            {
                return false;
            }
            missing += usize::from(matches!(source, Source::Missing));
            if missing > MOST_GROWTH
                && missing > MOST_GROWTH + self.classes.members(location.pointer, body.ty(load)).len()
            {
                return false;
            }
            edges.push(Edge { from, location: renamed, source });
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
