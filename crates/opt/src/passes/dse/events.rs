//! The points at which something happens to a piece: it is read or replaced, or its address changes meaning.

use memopt_cfg::{Block, Graph};
use memopt_ir::{ModRef, Op, Value};
use memopt_memssa::{Inst, Oracle};
use rustc_hash::FxHashMap;

use super::overwrite::{Overwrite, Overwrites, Share};
use super::piece::{WrittenBytes, span_of};
use super::sweeps::{self, EdgeFacts, Fact, Length};
use crate::analysis::alias::{self, AliasTags, Buckets, Part, Query, RootId};
use crate::body::{Body, as_inst, as_value};
use crate::facts::effects;
use crate::legality::visibility;

#[derive(Clone, Copy, Debug)]
pub(super) enum Event {
    Inst(Value),
    /// The start of a block that an edge goes back to.
    Header(Block),
    /// The end of a block whose edges have facts.
    Fork(Block),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Reads(alias::Key),
    Overwrites(alias::Key),
    EndsObject(RootId),
    Leaves,
    Header(Block),
    /// The blocks that an edge of an irreducible cycle goes back to.
    SideEntries,
    /// The edges that have facts about so many elements.
    Count(Value),
}

/// Made when a query first goes far.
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
        let all = body.dominators().rpo().iter().flat_map(|&block| body.insts(block));
        let is_event =
            |&inst: &Value| body.op(inst) >= Op::Load && (body.has_access(inst) || visibility::may_leave(body, inst));
        let mut insts = Vec::with_capacity(body.ssa().capacity());
        all.filter(is_event).for_each(|inst| insts.push(inst));
        let overwrites = Overwrites::new(body, &insts);
        let facts = sweeps::find(body, &overwrites);
        Self { value_count: body.value_count(), insts, overwrites, facts, index: None }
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
    pub fn overwritten(&self, body: &Body<'_>, inst: Value, piece: &WrittenBytes) -> Share {
        self.overwrites.of(inst).map_or(Share::Nothing, |overwrite| overwrite.share_of(body, piece))
    }

    fn index(&mut self, body: &mut Body<'_>) -> &Index {
        if self.index.is_none() {
            let insts: Vec<Value> = self.insts.iter().copied().filter(|&inst| body.op(inst) != Op::Erased).collect();
            let reads = body.buckets(&insts, ModRef::READ);
            let mut index = Index { reads, overwrites: Buckets::default(), others: FxHashMap::default() };
            let mut file = |key, event| index.others.entry(key).or_default().push(self.number(event));
            for &inst in &self.insts {
                if let Some(&Overwrite { pointer, extent, is_whole, .. }) = self.overwrites.of(inst) {
                    let location = body.location_at(pointer, extent, AliasTags::default());
                    index.overwrites.file(body.alias(), inst, &location);
                    is_whole.then(|| file(Key::EndsObject(pointer.root), Event::Inst(inst)));
                }
                visibility::may_leave(body, inst).then(|| file(Key::Leaves, Event::Inst(inst)));
                if is_atomic_store(body, inst) {
                    let location = body.location(inst);
                    index.reads.file(body.alias(), inst, &location);
                }
            }
            for &block in body.dominators().rpo() {
                if latches(body, block).any(|latch| !body.dominators().dominates(block, latch)) {
                    file(Key::SideEntries, Event::Header(block));
                }
            }
            for (&block, facts) in &self.facts {
                let fork = Event::Fork(block);
                for &(_, fact) in facts {
                    match fact {
                        Fact::Swept(_, Overwrite { pointer, extent, is_whole, .. }) => {
                            let location = body.location_at(pointer, extent, AliasTags::default());
                            index.overwrites.file(body.alias(), as_value(self.number(fork)), &location);
                            is_whole.then(|| file(Key::EndsObject(pointer.root), fork));
                        }
                        Fact::SweptCount { count, .. } | Fact::Empty { count, .. } => file(Key::Count(count), fork),
                    }
                }
            }
            self.index = Some(index);
        }
        self.index.as_ref().expect("it was just made")
    }
}

/// `initializes` forbids that such a store be the first, so it depends on the one before as a read does.
#[inline]
fn is_atomic_store(body: &Body<'_>, inst: Value) -> bool {
    body.op(inst) == Op::Store && !effects::is_plain_access(body, inst)
}

/// What an instruction may read of a piece, other than through the `ignored` argument.
#[inline(never)]
pub(super) fn read_by(body: &mut Body<'_>, inst: Value, piece: &WrittenBytes, ignored: Option<u32>) -> Share {
    let op = body.op(inst);
    let interest = if is_atomic_store(body, inst) { ModRef::BOTH } else { ModRef::READ };
    if op == Op::Erased || op == Op::Store && interest == ModRef::READ {
        return Share::Nothing;
    }
    if op != Op::Load && piece.visibility.is_exposed_by(body, &piece.location, inst) {
        return Share::All;
    }
    let query = piece.query(body);
    let is_read = |part: &Part| part.effect.any(interest) && (ignored.is_none() || part.argument != ignored);
    let mut reading = body.parts_touching(inst, &query, is_read);
    let Some(read) = reading.next().map(|part| part.location) else { return Share::Nothing };
    let is_comparable = read.pointer.root == piece.root() && reading.next().is_none();
    drop(reading);
    match span_of(body, read.pointer, read.extent).filter(|_| is_comparable).map(|span| Share::of(body, piece, &span)) {
        Some(Share::Part(span)) => Share::Part(span),
        _ => Share::All,
    }
}

/// Tells the walker which events concern a piece.
pub(super) struct Judge<'a, 'm> {
    pub body: &'a mut Body<'m>,
    pub events: &'a mut Events,
    /// That of the piece.
    pub query: Query,
}

impl Oracle for Judge<'_, '_> {
    type Location = WrittenBytes;
    type Key = Key;

    #[inline]
    fn clobbers(&mut self, inst: Inst, piece: &WrittenBytes) -> bool {
        let body = &mut *self.body;
        match self.events.numbered(inst) {
            Event::Header(block) => {
                body.dominators().rpo_index(block) <= body.dominators().rpo_index(piece.anchor(body))
            }
            Event::Fork(block) => {
                self.events.facts[&block].iter().any(|(_, fact)| !matches!(fact.share_of(body, piece), Share::Nothing))
            }
            Event::Inst(load) if body.op(load) == Op::Load => {
                body.parts_touching(load, &self.query, |_| true).next().is_some()
            }
            Event::Inst(store) if effects::is_plain_access(body, store) => {
                !matches!(self.events.overwritten(body, store, piece), Share::Nothing)
            }
            // An erased read is reported so that it can be taken out of the graph.
            Event::Inst(inst) if body.op(inst) == Op::Erased && self.events.overwrites.of(inst).is_none() => true,
            Event::Inst(inst) => {
                !matches!(read_by(body, inst, piece, None), Share::Nothing)
                    || !matches!(self.events.overwritten(body, inst, piece), Share::Nothing)
            }
        }
    }

    fn keys(&mut self, piece: &WrittenBytes, out: &mut Vec<Key>) -> bool {
        let (index, body) = (self.events.index(self.body), &*self.body);
        let (mut reads, mut overwrites) = (Vec::new(), Vec::new());
        if !index.reads.unordered_keys(body.alias(), &self.query, &mut reads) {
            return false;
        }
        index.overwrites.keys(body.alias(), &self.query, &mut overwrites);
        overwrites.retain(|key| matches!(key, alias::Key::Cell(..) | alias::Key::Wide(_) | alias::Key::Root(_)));
        out.extend(reads.into_iter().map(Key::Reads).chain(overwrites.into_iter().map(Key::Overwrites)));
        out.extend(piece.object.map(Key::EndsObject));
        out.extend(piece.visibility.after_unwind.then_some(Key::Leaves));
        out.extend(Length::of(body, piece).map(|length| Key::Count(length.count)));
        let anchor = piece.anchor(body);
        let loops = std::iter::successors(body.loops().innermost(anchor), |&inner| body.loops().parent(inner));
        out.extend(loops.map(|around| Key::Header(body.loops().header(around))));
        out.extend(body.loops().in_cycle(anchor).then_some(Key::SideEntries));
        true
    }

    fn members(&mut self, key: Key, out: &mut Vec<Inst>) {
        let (index, alias) = (self.events.index.as_ref().expect("keys come first"), self.body.alias());
        match key {
            Key::Reads(key) => out.extend(index.reads.members(alias, key).map(as_inst)),
            Key::Overwrites(key) => out.extend(index.overwrites.members(alias, key).map(as_inst)),
            Key::Header(block) => out.push(self.events.number(Event::Header(block))),
            _ => out.extend(index.others.get(&key).into_iter().flatten()),
        }
    }
}
