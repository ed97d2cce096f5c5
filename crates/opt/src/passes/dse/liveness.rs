//! Byte liveness: follows the bytes of a write along every path, to find those that may be read.
//!
//! The events form a MemorySSA of the reversed graph, so a clobber query skips straight to the next event that concerns
//! a piece, or to the next branch whose sides may differ. What is found at a branch is remembered for later writes.

use memopt_cfg::{Block, Dominators, Frontiers, Graph, Reversed};
use memopt_ir::{Op, Value};
use memopt_memssa::{Access, Context, Effect, MemorySsa, Walker};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::events::{Event, Events, Key, ReadOracle, latches, read_by};
use super::overwrite::Overlap;
use super::piece::{PieceId, Pieces, Span, WrittenBytes};
use crate::analysis::alias::RootId;
use crate::body::{Body, Budget, Deadline, as_inst};
use crate::facts::Known;

/// Ordinary code has about this many events for each piece, and for each answer that is remembered. It only sizes tables.
const EVENTS_PER_ANSWER: usize = 4;
/// How many steps a query takes before it turns to the walker's index: at first, and once its root has needed that.
const STEPS_IF_NEAR: usize = 100;
const STEPS_IF_FAR: usize = 16;

/// Which bytes of a piece may be read.
#[derive(Debug)]
pub(super) enum Live {
    /// In no order, and perhaps overlapping. The write is dead if there are none.
    Spans(Vec<Span>),
    All,
}

impl Live {
    pub fn is_dead(&self) -> bool {
        matches!(self, Self::Spans(spans) if spans.is_empty())
    }
}

/// What is known of a piece at a branch.
#[derive(Clone, Copy, PartialEq, Eq)]
enum AtBranch {
    Dead,
    Live,
    /// The walk with this number has been there.
    Visited(u32),
}

/// Counts what walks have met. The difference between two tallies is what lay on the paths from one branch.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Tally {
    reads: u32,
    /// Of branches that the same walk has been to, whose answer may not be known yet.
    revisits: u32,
}

enum Step {
    /// Carry on from this state, which is at a point of this block.
    Follow(Access, Block, PieceId),
    /// All paths from a branch are done. The tally is from before them.
    Close(Block, PieceId, Tally),
}

pub(super) struct ByteLiveness {
    pub events: Events,
    graph: Reversed,
    post_dominators: Dominators,
    ssa: MemorySsa,
    walker: Walker<Key>,
    pieces: Pieces,
    /// See [`ReadOracle::passed`].
    passed: Vec<Option<PieceId>>,
    /// The roots for which a query has gone far. Others for them are likely to, and the index has their buckets.
    far_roots: FxHashSet<RootId>,
    /// By block: whether some path from it returns or runs for ever.
    goes_on: Vec<bool>,
    at_branches: FxHashMap<(Block, PieceId), AtBranch>,

    // The state of the current walk.
    walk: u32,
    deadline: Deadline,
    steps: Vec<Step>,
    /// The branches that are dead if the whole walk finds no read.
    unsure: Vec<(Block, PieceId)>,
    tally: Tally,
    wants_spans: bool,
    live: Live,
    /// An instruction that made the last answer live, if one is known.
    pub reader: Option<Value>,
}

impl ByteLiveness {
    pub fn new(body: &Body<'_>, events: Events) -> Self {
        let graph = Reversed::new(body.function(), body.dominators(), |_| false);
        let post_dominators = Dominators::new(&graph);
        // The events of each block, last first, and by block where they are.
        let mut backwards = Vec::with_capacity(events.insts.len() + body.block_count() / 4);
        let mut places = vec![0..0; graph.block_count()];
        let mut insts = events.insts.iter().copied().rev().peekable();
        for &block in body.dominators().rpo().iter().rev() {
            let start = backwards.len();
            if events.facts.contains_key(&block) {
                backwards.push(events.number(Event::Fork(block)));
            }
            while let Some(inst) = insts.next_if(|&inst| body.block_of(inst) == block) {
                backwards.push(events.number(Event::Inst(inst)));
            }
            if body.loops().in_cycle(block) && latches(body, block).next().is_some() {
                backwards.push(events.number(Event::Header(block)));
            }
            places[block.index()] = start..backwards.len();
        }
        let defs = |block: Block| backwards[places[block.index()].clone()].iter().map(|&event| (event, Effect::Def));
        let ssa = MemorySsa::build(&graph, &post_dominators, &mut Frontiers::new(&graph, &post_dominators), defs);
        let goes_on = blocks_that_go_on(body, &graph);
        let at_branches = FxHashMap::with_capacity_and_hasher(events.insts.len() / EVENTS_PER_ANSWER, FxBuildHasher);
        Self {
            pieces: Pieces::with_capacity(events.insts.len() / EVENTS_PER_ANSWER),
            passed: vec![None; events.capacity(body)],
            far_roots: FxHashSet::default(),
            events,
            graph,
            post_dominators,
            ssa,
            walker: Walker::default(),
            goes_on,
            at_branches,
            walk: 0,
            deadline: Deadline::default(),
            steps: Vec::new(),
            unsure: Vec::new(),
            tally: Tally::default(),
            wants_spans: false,
            live: Live::All,
            reader: None,
        }
    }

    /// What may be read of a piece after `inst`. Without `wants_spans` the answer is all or nothing.
    pub fn after(&mut self, body: &mut Body<'_>, inst: Value, piece: WrittenBytes, wants_spans: bool) -> Live {
        let state = self.ssa.defining(self.ssa.access(as_inst(inst)).expect("a write is an event"));
        self.steps.push(Step::Follow(state, body.block_of(inst), self.pieces.intern(piece)));
        self.walk(body, wants_spans)
    }

    /// Whether nothing reads what a piece holds when control passes from one block to the other.
    pub fn is_dead_on_edge(&mut self, body: &mut Body<'_>, from: Block, to: Block, piece: WrittenBytes) -> bool {
        let piece = self.pieces.intern(piece);
        self.cross(body, from, to, piece);
        self.walk(body, false).is_dead()
    }

    fn walk(&mut self, body: &mut Body<'_>, wants_spans: bool) -> Live {
        self.walk += 1;
        self.wants_spans = wants_spans;
        self.live = Live::Spans(Vec::new());
        self.reader = None;
        // Conditional stores can cut a write into far more pieces than there are stores, and each meets every branch.
        self.deadline = body.budget.start_search();
        while let Some(step) = self.steps.pop() {
            match step {
                Step::Follow(..) if matches!(self.live, Live::All) => {}
                Step::Follow(..) if !body.budget.try_charge(self.deadline, 1) => self.give_up(),
                Step::Follow(state, block, piece) => self.follow(body, state, block, piece),
                Step::Close(block, piece, before) if before.reads != self.tally.reads => {
                    self.at_branches.insert((block, piece), AtBranch::Live);
                }
                Step::Close(block, piece, before) if before == self.tally => {
                    self.at_branches.insert((block, piece), AtBranch::Dead);
                }
                Step::Close(block, piece, _) => self.unsure.push((block, piece)),
            }
        }
        if self.live.is_dead() {
            self.at_branches.extend(self.unsure.iter().map(|&branch| (branch, AtBranch::Dead)));
        }
        self.unsure.clear();
        std::mem::replace(&mut self.live, Live::All)
    }

    /// Takes all of the write to be live, since following it further would cost too much.
    fn give_up(&mut self) {
        self.tally.reads += 1;
        self.live = Live::All;
    }

    fn next_event(&mut self, body: &mut Body<'_>, state: Access, number: PieceId) -> Option<Access> {
        let piece = &self.pieces[number];
        let is_spent = body.budget.is_spent();
        let steps_before = self.walker.steps();
        self.walker.set_direct_steps(if self.far_roots.contains(&piece.root()) { STEPS_IF_FAR } else { STEPS_IF_NEAR });
        let (events, passed) = (&mut self.events, &mut self.passed[..]);
        let oracle = &mut ReadOracle { query: piece.query(body), body, events, number, passed };
        let cx = &mut Context { graph: &self.graph, dominators: &self.post_dominators, ssa: &self.ssa, oracle };
        let found = match is_spent {
            false => self.walker.clobber(cx, state, piece, self.ssa.live_on_entry()),
            true => self.walker.clobber_nearby(cx, state, piece, self.ssa.live_on_entry()),
        };
        let steps = self.walker.steps() - steps_before;
        body.budget.charge(steps);
        if steps > STEPS_IF_NEAR as u64 {
            self.far_roots.insert(piece.root());
        }
        found
    }

    fn follow(&mut self, body: &mut Body<'_>, state: Access, block: Block, piece: PieceId) {
        let Some(found) = self.next_event(body, state, piece) else {
            return self.reach_end(body, block, piece);
        };
        let block = self.ssa.block(found);
        let next = self.ssa.defining(found);
        match self.ssa.inst(found).map(|inst| self.events.numbered(inst)) {
            None | Some(Event::Fork(_)) => self.branch(body, block, piece),
            Some(Event::Header(header)) => {
                let piece = self.pieces.intern(self.pieces[piece].in_next_iteration(body, header));
                self.steps.push(Step::Follow(next, block, piece));
            }
            Some(Event::Inst(inst)) => {
                if body.op(inst) == Op::Erased && self.events.overwrites.of(inst).is_none() {
                    self.ssa.remove(found);
                }
                self.pass(body, inst, piece, |piece| Step::Follow(next, block, piece));
            }
        }
    }

    fn reach_end(&mut self, body: &Body<'_>, block: Block, piece: PieceId) {
        if self.pieces[piece].visibility.after_return && self.goes_on[block.index()] {
            self.mark_live(body, piece);
        }
    }

    fn branch(&mut self, body: &mut Body<'_>, block: Block, piece: PieceId) {
        let known = self.at_branches.entry((block, piece)).or_insert(AtBranch::Visited(0));
        match *known {
            AtBranch::Dead => {}
            AtBranch::Live => self.mark_live(body, piece),
            AtBranch::Visited(walk) if walk == self.walk => self.tally.revisits += 1,
            AtBranch::Visited(_) => {
                let targets = self.graph.predecessors(block).len();
                // Each edge takes a step, and may lead to a new piece.
                if !body.budget.try_charge(self.deadline, Budget::cost_of::<(Step, WrittenBytes)>(targets)) {
                    return self.give_up();
                }
                *known = AtBranch::Visited(self.walk);
                self.steps.push(Step::Close(block, piece, self.tally));
                for index in 0..self.graph.predecessors(block).len() {
                    self.cross(body, block, self.graph.predecessors(block)[index], piece);
                }
            }
        }
    }

    /// Plans to follow the parts of a piece that the facts of an edge do not end.
    fn cross(&mut self, body: &Body<'_>, from: Block, to: Block, piece: PieceId) {
        let state = self.ssa.exit_state(to);
        let place = if to == self.graph.exit() { from } else { to };
        let Some(facts) = self.events.facts.get(&from) else {
            return self.steps.push(Step::Follow(state, place, piece));
        };
        let mut survivors = vec![self.pieces[piece]];
        for (_, fact) in facts.iter().filter(|(target, _)| *target == to) {
            for piece in std::mem::take(&mut survivors) {
                match fact.overlap_with(body, &piece) {
                    Overlap::Nothing => survivors.push(piece),
                    Overlap::Part(cut) => {
                        survivors.extend(piece.around(&piece.span(body).expect("only a span has parts"), &cut));
                    }
                    Overlap::All => {}
                }
            }
        }
        self.steps.extend(survivors.into_iter().map(|piece| Step::Follow(state, place, self.pieces.intern(piece))));
    }

    /// Notes what the instruction reads of a piece, and plans a step for each part that it neither reads nor replaces.
    fn pass(&mut self, body: &mut Body<'_>, inst: Value, whole: PieceId, step: impl Fn(PieceId) -> Step) {
        let argument = self.events.overwrites.of(inst).and_then(|overwrite| overwrite.argument);
        // Most pieces are never cut, and so never need the list.
        let mut first = Some(whole);
        let mut pending = Vec::new();
        while let Some(number) = first.take().or_else(|| pending.pop()) {
            let piece = &self.pieces[number];
            let overwritten = self.events.overwritten(body, inst, piece);
            let read = match overwritten {
                Overlap::Part(_) => Overlap::Nothing,
                Overlap::All if body.known(inst) == Known::Free => Overlap::Nothing,
                Overlap::All => read_by(body, inst, piece, argument),
                Overlap::Nothing => read_by(body, inst, piece, None),
            };
            match (read, overwritten) {
                (Overlap::All, _) => {
                    self.reader = Some(inst);
                    self.mark_live(body, number);
                }
                (Overlap::Part(cut), _) | (_, Overlap::Part(cut)) => {
                    let span = piece.span(body).expect("only a span has parts");
                    let parts = piece.around(&span, &cut).chain([piece.within(cut)]);
                    pending.extend(parts.map(|part| self.pieces.intern(part)));
                }
                (Overlap::Nothing, Overlap::Nothing) => self.steps.push(step(number)),
                (Overlap::Nothing, Overlap::All) => {}
            }
        }
    }

    fn mark_live(&mut self, body: &Body<'_>, piece: PieceId) {
        self.tally.reads += 1;
        let piece = &self.pieces[piece];
        // A piece that was widened no longer says which of the written bytes it stands for.
        let exact_span = piece.span(body).filter(|_| self.wants_spans && piece.location.size().is_some());
        match (&mut self.live, exact_span) {
            (Live::Spans(spans), Some(span)) => spans.push(span),
            _ => self.live = Live::All,
        }
    }

    /// The work done so far.
    pub fn steps(&self) -> u64 {
        self.walker.steps()
    }
}

fn blocks_that_go_on(body: &Body<'_>, graph: &Reversed) -> Vec<bool> {
    let is_dead_end = |block| body.successors(block).is_empty() && body.op(body.terminator(block)) != Op::Ret;
    let exits = graph.successors(graph.exit());
    if !exits.iter().any(|&block| is_dead_end(block)) {
        return vec![true; graph.block_count()];
    }
    let mut pending = Vec::with_capacity(graph.block_count());
    pending.extend(exits.iter().copied().filter(|&block| !is_dead_end(block)));
    let mut goes_on = vec![false; graph.block_count()];
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut goes_on[block.index()], true) {
            graph.successors(block).iter().for_each(|&above| pending.push(above));
        }
    }
    goes_on
}
