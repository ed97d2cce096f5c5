//! The joins at which a location's value may come from different places. They are explored on demand.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use memopt_cfg::{Block, Graph};
use memopt_ir::{Function, Op, Value};
use memopt_memssa::Access;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::MOST_GROWTH;
use super::classes::{Classes, Found, Nearest, Point, Rank};
use super::translate::{MOST_ITERATIONS, PhiTranslator, is_back_edge};
use crate::analysis::alias::{AliasTags, Location, Query};
use crate::body::{Body, Budget, Kept};
use crate::cost::vectors;
use crate::facts::Extent;
use crate::legality::added_loads::AddedLoad;
use crate::legality::contents::Contents;

/// Where a location's value at some point comes from.
#[derive(Clone, Debug)]
pub(super) enum Source {
    Known(Contents),
    /// The address is a `select`, and the values at both its arms are known.
    Selected {
        condition: Value,
        arms: Box<[Contents; 2]>,
    },
    /// A phi at this one of [`Joins::all`], if it gets one.
    Join(usize),
    Missing,
}

/// A load that may be replaced.
pub(super) struct Candidate {
    pub load: Value,
    pub source: Source,
}

#[derive(Clone, Debug)]
pub(super) struct Edge {
    pub from: Block,
    /// The location, phi-translated into that block.
    pub location: Location,
    pub source: Source,
    found: Found,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Open,
    /// Part of the web that is being decided.
    Tentative,
    Chosen,
    Refused,
}

/// The loads that would use a join's phi directly.
#[derive(Clone, Copy, Default)]
pub(super) struct Saving {
    pub loads: usize,
    /// How often they run, together.
    pub frequency: f64,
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
    pub saving: Saving,
    /// How often its phi is wanted in the web that is being decided.
    pub demand: f64,
    iterations: u8,
    found: Found,
}

/// Why a search does not go on above a join.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Refusal {
    /// Phi translation of the address fails on some edge.
    NoAddress,
    TooManyIterations,
    /// A phi would keep LLVM from vectorizing the loop.
    Vectorizable,
    TooManyMissing,
}

impl Refusal {
    pub fn statistic(self) -> &'static str {
        match self {
            Self::NoAddress => "joins refused: no address in a predecessor",
            Self::TooManyIterations => "joins refused: the value is too many iterations back",
            Self::Vectorizable => "joins refused: the loop could be vectorized",
            Self::TooManyMissing => "joins refused: too many paths lack the value",
        }
    }
}

/// A location whose value is wanted.
#[derive(Clone, Copy)]
struct Search {
    /// The load that wants it.
    load: Value,
    location: Location,
    found: Found,
    /// How many back edges have changed the address on the way from the load.
    iterations: u8,
}

/// What lies above a point.
enum Above {
    Contents(Contents),
    /// Nothing decides the value between this block's start and the point.
    Start(Block),
    /// A write whose value is unknown.
    Clobber,
}

pub(super) struct Joins {
    pub all: Vec<Join>,
    /// Places in `all`, by block, location, type and atomicity.
    places: HashTable<u32>,
    classes: Classes,
    translator: PhiTranslator,
}

/// The first place of each of these blocks, in order of their numbers.
#[inline]
fn distinct_places(blocks: &[Block]) -> SmallVec<[usize; 8]> {
    match blocks {
        [a, b] if a < b => SmallVec::from_slice(&[0, 1]),
        [a, b] if a > b => SmallVec::from_slice(&[1, 0]),
        _ => {
            let mut places: SmallVec<[usize; 8]> = (0..blocks.len()).collect();
            places.sort_unstable_by_key(|&place| (blocks[place], place));
            places.dedup_by_key(|place| blocks[*place]);
            places
        }
    }
}

impl Joins {
    pub fn new(body: &mut Body<'_>, accesses: &[Value]) -> Self {
        Self {
            all: Vec::with_capacity(accesses.len() / 2),
            places: HashTable::with_capacity(accesses.len() / 2),
            classes: Classes::new(body, accesses),
            translator: PhiTranslator::default(),
        }
    }

    pub fn source_of(&mut self, body: &mut Body<'_>, load: Value) -> Source {
        let pointer = body.pointer(body.operand(load, 0));
        let block = body.block_of(load);
        let ty = body.ty(load);
        let found = self.classes.find(body, pointer, ty);
        let first = self.classes.members(found).first();
        let follows_member = first.is_some_and(|first| first.inst != load && body.block_of(first.inst) == block);
        let rank = if follows_member { Rank::end(body, block) } else { Rank::start(body, block) };
        let may_be_known = found.reach <= rank || self.translator.may_be_known(body, &mut self.classes, pointer, ty);
        let is_scalable = || matches!(Extent::of_type(body.types(), ty), Extent::Scalable(_));
        if !may_be_known || body.types().store_size(ty).is_none() && !is_scalable() {
            return Source::Missing;
        }
        let mut location = body.location(load);
        // The search may go round a back edge, and such scopes hold for one iteration only.
        if body.alias().has_repeated_scopes() {
            location.tags = AliasTags { ty: location.tags.ty, ..AliasTags::default() };
        }
        let point = Point { block, before: Some(load), rank };
        let state = body.state_before(load);
        self.resolve(body, point, state, &Search { load, location, found, iterations: 0 })
    }

    /// `state` is that of memory at the point.
    fn look_up(&mut self, body: &mut Body<'_>, point: Point, state: Access, search: &Search) -> Above {
        let Search { load, location, found, .. } = *search;
        let ty = body.ty(load);
        let anchor = body.alias().root(location.pointer.root).anchor;
        let nearest = self.classes.nearest(body, point, anchor, found);
        let clobber = match nearest {
            Nearest::Member(member) => {
                body.clobber(state, &Query::new(location, body.block_of(member)), body.state_after(member))
            }
            Nearest::Join(block) => body.clobber_within(block, state, location),
        };
        if clobber.is_some()
            && let Nearest::Member(earlier) = nearest
            && let Some(writer) = body.witness()
        {
            body.journal.refuse(load, Kept::ClobberedOnPath { earlier, writer });
        }
        let contents = match (clobber, nearest) {
            (Some(phi), _) if body.inst_of(phi).is_none() => return Above::Start(body.ssa().block(phi)),
            (Some(_), _) => Contents::left_by(body, clobber, location, ty),
            (None, Nearest::Member(member)) => Contents::moved_by(body, member, 0, ty),
            (None, Nearest::Join(block)) => return Above::Start(block),
        };
        contents.filter(|contents| contents.suits(body, load)).map_or(Above::Clobber, Above::Contents)
    }

    fn resolve(&mut self, body: &mut Body<'_>, point: Point, state: Access, search: &Search) -> Source {
        // Nothing can be computed between an `invoke` and its edge.
        let has_room = point.before.is_some() || matches!(body.op(body.terminator(point.block)), Op::Br | Op::Switch);
        let start = match self.look_up(body, point, state, search) {
            Above::Contents(contents) if has_room || contents.is_free() => return Source::Known(contents),
            Above::Contents(_) | Above::Clobber => None,
            Above::Start(block) => Some(block),
        };
        let pointer = search.location.pointer;
        if let Some(select) = self.translator.traits(body, pointer.root).select
            && has_room
            && let Some(selected) = self.through_select(body, point, state, search, select)
        {
            return selected;
        }
        match start {
            Some(block) if self.translator.can_pass(body, pointer, block) => {
                Source::Join(self.join_at(body, block, search, point.before.is_some()))
            }
            _ => Source::Missing,
        }
    }

    /// The join for this location at this block. It is made if no search has come here before.
    fn join_at(&mut self, body: &mut Body<'_>, block: Block, search: &Search, is_direct: bool) -> usize {
        let Search { load, location, found, iterations } = *search;
        let key = (block, &location, body.ty(load), body.ordering(load));
        let key_at = |&place: &u32| {
            let join = &self.all[place as usize];
            (join.block, &join.location, body.ty(join.load), body.ordering(join.load))
        };
        let hash = |key| FxBuildHasher.hash_one(key);
        let index = self.all.len();
        match self.places.entry(hash(key), |place| key_at(place) == key, |place| hash(key_at(place))) {
            Entry::Occupied(known) => return *known.get() as usize,
            Entry::Vacant(room) => room.insert(index as u32),
        };
        self.all.push(Join {
            block,
            location,
            load,
            is_direct,
            state: State::Open,
            edges: Vec::new(),
            saving: Saving::default(),
            demand: 0.0,
            iterations,
            found,
        });
        body.budget.charge(Budget::cost_of::<Join>(1));
        index
    }

    #[inline(never)]
    fn through_select(
        &mut self,
        body: &mut Body<'_>,
        point: Point,
        state: Access,
        search: &Search,
        select: Value,
    ) -> Option<Source> {
        let point = Point { rank: Rank::end(body, point.block), ..point };
        let mut arm = |index| {
            let rename = |f: &Function<'_>, value| Some(if value == select { f.operand(select, index) } else { value });
            let pointer = body.rename(search.location.pointer, rename)?;
            // The tags describe only the arm that is chosen, which is the only one whose value matters.
            let location = body.location_at(pointer, search.location.extent, search.location.tags);
            let found = self.classes.find(body, pointer, body.ty(search.load));
            match self.look_up(body, point, state, &Search { location, found, ..*search }) {
                Above::Contents(contents) if contents.is_free() => Some(contents),
                _ => None,
            }
        };
        let arms = Box::new([arm(1)?, arm(2)?]);
        Some(Source::Selected { condition: body.operand(select, 0), arms })
    }

    /// Finds the source on each edge into a join.
    pub fn expand(&mut self, body: &mut Body<'_>, index: usize) -> Result<(), Refusal> {
        let Join { block, location, load, iterations, found, ref edges, .. } = self.all[index];
        if !edges.is_empty() {
            return Ok(());
        }
        let search = Search { load, location, found, iterations };
        let predecessors = body.predecessors(block);
        let places = distinct_places(predecessors);
        if body.alias().anchor(&location) == block {
            body.index_phis(block);
        }
        let mut edges = Vec::with_capacity(places.len());
        let mut missing = 0;
        for &place in &places {
            let edge = self.follow_edge(body, block, place, search)?;
            missing += usize::from(matches!(edge.source, Source::Missing));
            if missing > MOST_GROWTH + self.classes.members(found).len() {
                return Err(Refusal::TooManyMissing);
            }
            edges.push(edge);
        }
        self.all[index].edges = edges;
        Ok(())
    }

    /// Carries a search from the start of a block into its predecessor at `place`.
    #[inline]
    fn follow_edge(
        &mut self,
        body: &mut Body<'_>,
        block: Block,
        place: usize,
        mut search: Search,
    ) -> Result<Edge, Refusal> {
        let from = body.predecessors(block)[place];
        let is_back_edge = is_back_edge(body, from, block);
        let ty = body.ty(search.load);
        let below = search.location;
        if body.alias().anchor(&below) == block {
            let pointer = self.translator.translate(body, below.pointer, place).ok_or(Refusal::NoAddress)?;
            search.location = body.location_at(pointer, below.extent, below.tags);
            search.found = self.classes.find(body, pointer, ty);
            search.iterations += u8::from(is_back_edge && pointer != below.pointer);
        }
        if search.iterations > MOST_ITERATIONS {
            return Err(Refusal::TooManyIterations);
        }
        let Search { location, found, iterations, .. } = search;
        let rank = Rank::end(body, from);
        let mut source = Source::Missing;
        if found.reach <= rank || self.translator.may_be_known(body, &mut self.classes, location.pointer, ty) {
            let state = body.ssa().exit_state(from);
            source = self.resolve(body, Point { block: from, before: None, rank }, state, &search);
        }
        if let Source::Known(Contents::Moved(access, _)) = source
            && is_back_edge
            && vectors::needs_memory_for_vectors(body, access, search.load, iterations, from)
        {
            return Err(Refusal::Vectorizable);
        }
        Ok(Edge { from, location, source, found })
    }

    /// Whether a load would have to be added on the edge.
    pub fn is_missing(&self, edge: &Edge) -> bool {
        match edge.source {
            Source::Join(other) => !matches!(self.all[other].state, State::Tentative | State::Chosen),
            ref source => matches!(source, Source::Missing),
        }
    }

    pub fn missing_edges<'a>(&'a self, join: &'a Join) -> impl Iterator<Item = &'a Edge> {
        join.edges.iter().filter(|edge| self.is_missing(edge))
    }

    /// The load that a missing edge would get.
    pub fn added_load<'a>(&self, body: &Body<'_>, join: &'a Join, edge: &'a Edge) -> AddedLoad<'a> {
        let first = self.classes.members(edge.found).first().map(|member| member.inst);
        AddedLoad {
            load: join.load,
            from: edge.from,
            join: join.block,
            at_join: &join.location,
            on_edge: &edge.location,
            earlier: first.filter(|&first| body.dominators().dominates(body.block_of(first), edge.from)),
        }
    }

    /// The joins that get a phi, with their places in `all`.
    pub fn chosen(&self) -> impl Iterator<Item = (usize, &Join)> {
        self.all.iter().enumerate().filter(|(_, join)| join.state == State::Chosen)
    }
}
