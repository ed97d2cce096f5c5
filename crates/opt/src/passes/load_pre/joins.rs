//! The joins at which a location's value may come from different places. They are explored on demand.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use memopt_cfg::{Block, Graph};
use memopt_ir::{Function, Op, Type, Value};
use memopt_memssa::Access;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::MOST_GROWTH;
use super::classes::{Classes, Found, Nearest, Rank};
use super::names::{MOST_ITERATIONS, Names};
use crate::analysis::alias::{AliasTags, Location, Pointer, Query};
use crate::body::{Body, Budget, Kept};
use crate::cost::vectors;
use crate::legality::contents::Contents;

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
    found: Found,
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
    iterations: u8,
    found: Found,
}

pub(super) struct Joins {
    pub all: Vec<Join>,
    /// Places in `all`, by block, location and type.
    places: HashTable<u32>,
    classes: Classes,
    names: Names,
}

/// A place in a block: before an instruction, or else at the end.
#[derive(Clone, Copy)]
struct Point {
    block: Block,
    before: Option<Value>,
    state: Access,
    rank: Rank,
}

impl Joins {
    pub fn new(body: &mut Body<'_>, accesses: &[Value]) -> Self {
        let (all, classes) = (Vec::with_capacity(accesses.len() / 2), Classes::new(body, accesses));
        Self { all, places: HashTable::with_capacity(accesses.len() / 2), classes, names: Names::default() }
    }

    pub fn source_of(&mut self, body: &mut Body<'_>, load: Value) -> Source {
        let (pointer, block, ty) = (body.pointer(body.operand(load, 0)), body.block_of(load), body.ty(load));
        let found = self.classes.find(body, pointer, ty);
        let first = self.classes.members(found).first().map(|first| first.inst);
        let rank = Rank::new(body, block, first.is_some_and(|first| first != load && body.block_of(first) == block));
        if !self.may_be_known(body, rank, (pointer, ty), found) || body.types().store_size(ty).is_none() {
            return Source::Missing;
        }
        let mut location = body.location(load);
        if body.alias().has_repeated_scopes() {
            location.tags = AliasTags { ty: location.tags.ty, ..AliasTags::default() };
        }
        let point = Point { block, before: Some(load), state: body.state_before(load), rank };
        self.resolve(body, point, (&location, found), load, 0)
    }

    /// Whether some access, under this or an earlier name of the address, might give its value at a point.
    #[inline(always)]
    fn may_be_known(&mut self, body: &mut Body<'_>, rank: Rank, (pointer, ty): (Pointer, Type), found: Found) -> bool {
        found.reach <= rank || self.names.may_be_known(body, &mut self.classes, pointer, ty)
    }

    /// An access to the location of a join's edge that runs before the edge on every path.
    pub fn dominating_member(&self, body: &Body<'_>, edge: &Edge) -> Option<Value> {
        let first = self.classes.members(edge.found).first()?.inst;
        body.dominators().dominates(body.block_of(first), edge.from).then_some(first)
    }

    /// The contents of a location, or else the join that they come through, if any.
    fn look_up(
        &mut self,
        body: &mut Body<'_>,
        point: Point,
        (&location, found): (&Location, Found),
        load: Value,
    ) -> Result<Contents, Option<Block>> {
        let (ty, anchor) = (body.ty(load), body.alias().root(location.pointer.root).anchor);
        let nearest = self.classes.nearest(body, (point.block, point.before, point.rank), anchor, found);
        let clobber = match nearest {
            Nearest::Member(member) => {
                body.clobber(point.state, &Query::new(location, body.block_of(member)), body.state_after(member))
            }
            Nearest::Join(block) => body.clobber_within(block, point.state, location),
        };
        if let (Some(_), &Nearest::Member(earlier), Some(writer)) = (clobber, &nearest, body.witness()) {
            body.journal.refuse(load, Kept::ClobberedOnPath { earlier, writer });
        }
        match (clobber, nearest) {
            (Some(phi), _) if body.inst_of(phi).is_none() => Err(Some(body.ssa().block(phi))),
            (Some(_), _) => Contents::left_by(body, clobber, location, ty).ok_or(None),
            (None, Nearest::Member(member)) => Contents::moved_by(body, member, 0, ty).ok_or(None),
            (None, Nearest::Join(block)) => Err(Some(block)),
        }
    }

    fn resolve(
        &mut self,
        body: &mut Body<'_>,
        point: Point,
        (location, found): (&Location, Found),
        load: Value,
        iterations: u8,
    ) -> Source {
        let has_room = point.before.is_some() || matches!(body.op(body.terminator(point.block)), Op::Br | Op::Switch);
        let join = match self.look_up(body, point, (location, found), load) {
            Ok(contents) if has_room || contents.is_free() => return Source::Known(contents),
            Ok(_) => None,
            Err(join) => join,
        };
        if let Some(select) = self.names.makeup(body, location.pointer.root).select.filter(|_| has_room)
            && let Some(selected) = self.through_select(body, point, (location, select), load)
        {
            return selected;
        }
        let Some(block) = join.filter(|&block| self.names.can_pass(body, location.pointer, block)) else {
            return Source::Missing;
        };
        let key_at = |&place: &u32| {
            let join = &self.all[place as usize];
            (join.block, &join.location, body.ty(join.load))
        };
        let (key, hash) = ((block, location, body.ty(load)), |key| FxBuildHasher.hash_one(key));
        match self.places.entry(hash(key), |place| key_at(place) == key, |place| hash(key_at(place))) {
            Entry::Occupied(known) => return Source::Join(*known.get() as usize),
            Entry::Vacant(room) => room.insert(self.all.len() as u32),
        };
        let (state, edges, saving, demand) = (State::Open, Vec::new(), (0.0, 0), 0.0);
        let (location, is_direct) = (*location, point.before.is_some());
        self.all.push(Join { block, location, load, is_direct, state, edges, saving, demand, iterations, found });
        body.budget.charge(Budget::cost_of::<Join>(1));
        Source::Join(self.all.len() - 1)
    }

    #[inline(never)]
    fn through_select(
        &mut self,
        body: &mut Body<'_>,
        point: Point,
        (location, select): (&Location, Value),
        load: Value,
    ) -> Option<Source> {
        let point = Point { rank: Rank::new(body, point.block, true), ..point };
        let mut arm = |index| {
            let rename = |f: &Function<'_>, value| Some(if value == select { f.operand(select, index) } else { value });
            let pointer = body.rename(location.pointer, rename)?;
            // The tags describe only the arm that is chosen, which is the only one whose value matters.
            let location = body.location_at(pointer, location.extent, location.tags);
            let found = self.classes.find(body, pointer, body.ty(load));
            self.look_up(body, point, (&location, found), load).ok().filter(Contents::is_free)
        };
        let arms = Box::new([arm(1)?, arm(2)?]);
        Some(Source::Selected(body.operand(select, 0), arms))
    }

    /// Finds the source on each edge into a join. Returns false if the location has no name on some edge, or if too
    /// many lack its value.
    pub fn expand(&mut self, body: &mut Body<'_>, index: usize) -> bool {
        let Join { block, location, load, iterations, found, ref edges, .. } = self.all[index];
        if !edges.is_empty() {
            return true;
        }
        let mut sources = SmallVec::<[(Block, u32); 8]>::new();
        body.predecessors(block).iter().zip(0..).for_each(|(&from, place)| sources.push((from, place)));
        sources.sort_unstable();
        sources.dedup_by_key(|source| source.0);
        let is_renamed = body.alias().anchor(&location) == block;
        if is_renamed {
            body.index_phis(block);
        }
        let (mut edges, mut missing) = (Vec::with_capacity(sources.len()), 0);
        for &(from, place) in &sources {
            let (mut renamed, mut found_there, ty) = (location, found, body.ty(load));
            if is_renamed {
                let Some(pointer) = self.names.on_edge(body, location.pointer, place as usize) else { return false };
                renamed = body.location_at(pointer, location.extent, location.tags);
                found_there = self.classes.find(body, pointer, ty);
            }
            let is_back_edge = body.dominators().rpo_index(from) >= body.dominators().rpo_index(block);
            let iterations = iterations + u8::from(is_back_edge && renamed.pointer != location.pointer);
            if iterations > MOST_ITERATIONS {
                return false;
            }
            let (rank, mut source) = (Rank::new(body, from, true), Source::Missing);
            if self.may_be_known(body, rank, (renamed.pointer, ty), found_there) {
                let point = Point { block: from, before: None, state: body.ssa().exit_state(from), rank };
                source = self.resolve(body, point, (&renamed, found_there), load, iterations);
            }
            if let Source::Known(Contents::Moved(access, _)) = source
                && is_back_edge
                && vectors::needs_memory_for_vectors(body, access, iterations, from)
            {
                return false;
            }
            missing += usize::from(matches!(source, Source::Missing));
            if missing > MOST_GROWTH + self.classes.members(found).len() {
                return false;
            }
            edges.push(Edge { from, location: renamed, source, found: found_there });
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
