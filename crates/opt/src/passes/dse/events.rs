//! The points at which something happens to a piece: it is read or replaced, or its address changes meaning.

use memopt_cfg::{Block, Graph};
use memopt_ir::{ModRef, Op, Value};
use memopt_memssa::{Inst, Oracle};
use rustc_hash::FxHashMap;

use super::loop_writes::{self, EdgeFact, EdgeFacts, Length};
use super::overwrite::{Overlap, Overwrite, Overwrites};
use super::piece::{PieceId, WrittenBytes, span_of};
use crate::analysis::alias::{self, AliasTags, Buckets, Part, Query, RootId};
use crate::body::{Body, as_inst, as_value};
use crate::facts::effects;
use crate::legality::{removal, visibility};

#[derive(Clone, Copy, Debug)]
pub(super) enum Event {
    Inst(Value),
    /// The start of a block that an edge goes back to.
    Header(Block),
    /// The end of a block whose edges have facts.
    Fork(Block),
}

/// A class of events, which the walker can skip to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Reads(alias::Key),
    Overwrites(alias::Key),
    EndsObject(RootId),
    /// The instructions that may leave the function other than by returning.
    Leaves,
    Header(Block),
    /// The blocks that an edge of an irreducible cycle goes back to.
    SideEntries,
    /// The edges that have facts about so many elements.
    Count(Value),
}

/// The events by key. It is made when a query first goes far.
struct Index {
    reads: Buckets,
    overwrites: Buckets,
    others: FxHashMap<Key, Vec<Inst>>,
}

/// The events of one function.
pub(super) struct Events {
    /// Events that are not instructions are numbered from here.
    value_count: usize,
    /// In reverse post-order.
    pub insts: Vec<Value>,
    pub overwrites: Overwrites,
    pub facts: EdgeFacts,
    index: Option<Index>,
}

/// The sources of the edges that go back to a block.
pub(super) fn latches<'a>(body: &'a Body<'_>, block: Block) -> impl Iterator<Item = Block> + 'a {
    let rank = |block| body.dominators().rpo_index(block);
    body.predecessors(block).iter().copied().filter(move |&source| rank(source) >= rank(block))
}

impl Events {
    pub fn new(body: &mut Body<'_>) -> Self {
        let mut insts = Vec::with_capacity(body.ssa().capacity());
        for &block in body.dominators().rpo() {
            for inst in body.insts(block) {
                let op = body.op(inst);
                if op.may_have_effects() && op != Op::Br && (body.has_access(inst) || visibility::may_leave(body, inst))
                {
                    insts.push(inst);
                }
            }
        }
        let overwrites = Overwrites::new(body, &insts);
        let facts = loop_writes::find(body, &overwrites);
        Self { value_count: body.value_count(), insts, overwrites, facts, index: None }
    }

    /// One more than the highest [number](Self::number).
    pub fn capacity(&self, body: &Body<'_>) -> usize {
        self.value_count + 2 * body.block_count()
    }

    #[inline]
    pub fn number(&self, event: Event) -> Inst {
        match event {
            Event::Inst(inst) => as_inst(inst),
            Event::Header(block) => Inst::new(self.value_count + 2 * block.index()),
            Event::Fork(block) => Inst::new(self.value_count + 2 * block.index() + 1),
        }
    }

    #[inline]
    pub fn numbered(&self, inst: Inst) -> Event {
        match inst.index().checked_sub(self.value_count) {
            None => Event::Inst(as_value(inst)),
            Some(number) if number % 2 == 0 => Event::Header(Block::new(number / 2)),
            Some(number) => Event::Fork(Block::new(number / 2)),
        }
    }

    #[inline(always)]
    pub fn overwritten(&self, body: &Body<'_>, inst: Value, piece: &WrittenBytes) -> Overlap {
        self.overwrites.of(inst).map_or(Overlap::Nothing, |overwrite| overwrite.overlap_with(body, piece))
    }

    fn index(&mut self, body: &mut Body<'_>) -> &Index {
        let index = self.index.take().unwrap_or_else(|| self.build_index(body));
        self.index.insert(index)
    }

    fn build_index(&self, body: &mut Body<'_>) -> Index {
        let present: Vec<Value> = self.insts.iter().copied().filter(|&inst| body.op(inst) != Op::Erased).collect();
        let reads = body.buckets(&present, ModRef::READ);
        let mut index = Index { reads, overwrites: Buckets::default(), others: FxHashMap::default() };
        for &inst in &self.insts {
            if let Some(overwrite) = self.overwrites.of(inst) {
                index.file_overwrite(body, as_inst(inst), overwrite);
            }
            if visibility::may_leave(body, inst) {
                index.file(Key::Leaves, as_inst(inst));
            }
            if needs_earlier_store(body, inst) {
                let location = body.location(inst);
                index.reads.file(body.alias(), inst, &location);
            }
        }
        for &block in body.dominators().rpo() {
            if latches(body, block).any(|latch| !body.dominators().dominates(block, latch)) {
                index.file(Key::SideEntries, self.number(Event::Header(block)));
            }
        }
        for (&block, facts) in &self.facts {
            let fork = self.number(Event::Fork(block));
            for (_, fact) in facts {
                match *fact {
                    EdgeFact::LoopWrote(_, ref overwrite) => index.file_overwrite(body, fork, overwrite),
                    EdgeFact::LoopWroteElements { count, .. } | EdgeFact::Empty { count, .. } => {
                        index.file(Key::Count(count), fork);
                    }
                }
            }
        }
        index
    }
}

impl Index {
    fn file(&mut self, key: Key, event: Inst) {
        self.others.entry(key).or_default().push(event);
    }

    fn file_overwrite(&mut self, body: &Body<'_>, event: Inst, overwrite: &Overwrite) {
        let location = body.location_at(overwrite.pointer, overwrite.extent, AliasTags::default());
        self.overwrites.file(body.alias(), as_value(event), &location);
        if overwrite.is_whole {
            self.file(Key::EndsObject(overwrite.pointer.root), event);
        }
    }
}

/// Whether it is a store that depends on the one before it, as a read does.
#[inline]
fn needs_earlier_store(body: &Body<'_>, inst: Value) -> bool {
    body.op(inst) == Op::Store && !removal::kills_earlier_stores(body, inst)
}

/// What an instruction may read of a piece, other than through the `ignored` argument.
#[inline(never)]
pub(super) fn read_by(body: &mut Body<'_>, inst: Value, piece: &WrittenBytes, ignored: Option<u32>) -> Overlap {
    let op = body.op(inst);
    let interest = if needs_earlier_store(body, inst) { ModRef::BOTH } else { ModRef::READ };
    if op == Op::Erased || op == Op::Store && interest == ModRef::READ {
        return Overlap::Nothing;
    }
    if op != Op::Load && piece.visibility.is_exposed_by(body, &piece.location, inst) {
        return Overlap::All;
    }
    let query = piece.query(body);
    let is_read = |part: &Part| part.effect.any(interest) && (ignored.is_none() || part.argument != ignored);
    let mut reading = body.parts_touching(inst, &query, is_read);
    let Some(read) = reading.next().map(|part| part.location) else { return Overlap::Nothing };
    let is_only_read = reading.next().is_none();
    drop(reading);
    // An index with known bounds keeps the read to a part of its object.
    let read = if read.pointer.root == piece.root() { read } else { body.alias().without_indices(&read) };
    let is_comparable = is_only_read && read.pointer.root == piece.root();
    let read_span = span_of(body, read.pointer, read.extent).filter(|_| is_comparable);
    match read_span.map(|span| Overlap::of(body, piece, &span)) {
        Some(Overlap::Part(span)) => Overlap::Part(span),
        _ => Overlap::All,
    }
}

/// Tells the walker which events concern a piece.
pub(super) struct ReadOracle<'a, 'm> {
    pub body: &'a mut Body<'m>,
    pub events: &'a mut Events,
    /// That of the piece.
    pub query: Query,
    pub number: PieceId,
    /// By event, the last piece that it was found not to concern. A walk searches a region, and then again each region
    /// inside it.
    pub passed: &'a mut [Option<PieceId>],
}

impl ReadOracle<'_, '_> {
    #[inline(never)]
    fn concerns(&mut self, inst: Inst, piece: &WrittenBytes) -> bool {
        let body = &mut *self.body;
        match self.events.numbered(inst) {
            Event::Header(block) => {
                body.dominators().rpo_index(block) <= body.dominators().rpo_index(piece.anchor(body))
            }
            Event::Fork(block) => self.events.facts[&block]
                .iter()
                .any(|(_, fact)| !matches!(fact.overlap_with(body, piece), Overlap::Nothing)),
            Event::Inst(load) if body.op(load) == Op::Load => {
                body.parts_touching(load, &self.query, |_| true).next().is_some()
            }
            Event::Inst(store) if effects::is_plain_access(body, store) => {
                !matches!(self.events.overwritten(body, store, piece), Overlap::Nothing)
            }
            // An erased read is reported so that it can be taken out of the graph.
            Event::Inst(inst) if body.op(inst) == Op::Erased && self.events.overwrites.of(inst).is_none() => true,
            Event::Inst(inst) => {
                !matches!(read_by(body, inst, piece, None), Overlap::Nothing)
                    || !matches!(self.events.overwritten(body, inst, piece), Overlap::Nothing)
            }
        }
    }
}

impl Oracle for ReadOracle<'_, '_> {
    type Location = WrittenBytes;
    type Key = Key;

    #[inline(always)]
    fn clobbers(&mut self, inst: Inst, piece: &WrittenBytes) -> bool {
        if self.passed[inst.index()] == Some(self.number) {
            return false;
        }
        let concerns = self.concerns(inst, piece);
        if !concerns {
            self.passed[inst.index()] = Some(self.number);
        }
        concerns
    }

    fn keys(&mut self, piece: &WrittenBytes, out: &mut Vec<Key>) -> bool {
        let index = self.events.index(self.body);
        let body = &*self.body;
        let mut reads = Vec::new();
        if !index.reads.unordered_keys(body.alias(), &self.query, &mut reads) {
            return false;
        }
        out.extend(reads.into_iter().map(Key::Reads));
        let mut overwrites = Vec::new();
        index.overwrites.keys(body.alias(), &self.query, &mut overwrites);
        // Only a write at the same root is sure to replace anything.
        overwrites.retain(|key| matches!(key, alias::Key::Cell(..) | alias::Key::Wide(_) | alias::Key::Root(_)));
        out.extend(overwrites.into_iter().map(Key::Overwrites));
        if let Some(object) = piece.object {
            out.push(Key::EndsObject(object));
        }
        if piece.visibility.after_unwind {
            out.push(Key::Leaves);
        }
        if let Some(length) = Length::of(body, piece) {
            out.push(Key::Count(length.count));
        }
        let anchor = piece.anchor(body);
        for around in std::iter::successors(body.loops().innermost(anchor), |&inner| body.loops().parent(inner)) {
            out.push(Key::Header(body.loops().header(around)));
        }
        if body.loops().in_cycle(anchor) {
            out.push(Key::SideEntries);
        }
        true
    }

    fn members(&mut self, key: Key, out: &mut Vec<Inst>) {
        let index = self.events.index.as_ref().expect("keys come first");
        let alias = self.body.alias();
        match key {
            Key::Reads(key) => out.extend(index.reads.members(alias, key).into_iter().map(as_inst)),
            Key::Overwrites(key) => out.extend(index.overwrites.members(alias, key).into_iter().map(as_inst)),
            Key::Header(block) => out.push(self.events.number(Event::Header(block))),
            _ => out.extend(index.others.get(&key).into_iter().flatten()),
        }
    }
}
