//! Brings the facts up to date after edits, at a cost that depends on the edits, where that spares a sweep.
//!
//! Most edits merge equal values, or add, move and erase [quiet](ObjectFacts::is_quiet) instructions. None of those
//! changes when an object escapes or is freed, so those facts stay. What may change is found again: the time of an
//! instruction that is new or has moved, and the objects and the root of each pointer that is computed from an edited one.
//! Any other edit calls for a sweep, and so does a pointer that turns out to have gained or lost a local object.

use memopt_cfg::{Block, Dominators, Graph, Loops};
use memopt_ir::{Function, Op, Value};
use rustc_hash::FxHashSet;

use super::escape::passes_pointer_on;
use super::objects::{ObjectFacts, UNSEEN};
use super::underlying::{LATEST, LOCAL, SEVERAL};
use super::{AT_RETURN, Alias, Root, RootId, Time};

/// What has been edited since the facts were last exact.
#[derive(Default)]
pub(super) struct Edits {
    /// False if it takes a sweep.
    is_repairable: bool,
    /// The values from this number on are new.
    value_count: usize,
    moved: Vec<Value>,
    /// The instructions that have another operand.
    rewired: Vec<Value>,
    /// Whether a value that may be an index has moved or changed. Roots record an index's block and its bounds.
    has_other_indices: bool,
}

impl Edits {
    pub fn clear(&mut self, value_count: usize) {
        self.moved.clear();
        self.rewired.clear();
        (self.is_repairable, self.value_count, self.has_other_indices) = (true, value_count, false);
    }
}

/// The edits. Each is told before it is made.
impl<'m> Alias<'m> {
    /// Whether it is still worth telling of edits, if no query comes before the next refresh.
    #[inline]
    pub fn is_repairable(&self) -> bool {
        self.edits.is_repairable
    }

    #[inline]
    pub fn require_sweep(&mut self) {
        self.edits.is_repairable = false;
    }

    #[inline]
    pub fn will_erase(&mut self, f: &Function<'m>, inst: Value) {
        let may_join_classes =
            || matches!(f.op(inst), Op::Phi | Op::Select) && self.objects.so_far(f, inst).kinds & SEVERAL != 0;
        // Any uses that remain become poison.
        if self.is_repairable()
            && (!f.is_unused(inst) || may_join_classes() || !self.objects.is_quiet(self.program, f, inst))
        {
            self.require_sweep();
        }
    }

    pub fn will_move(&mut self, f: &Function<'m>, inst: Value) {
        self.will_change(f, inst);
        self.edits.moved.push(inst);
    }

    pub fn will_set_operands(&mut self, f: &Function<'m>, inst: Value) {
        self.will_change(f, inst);
        self.edits.rewired.push(inst);
    }

    fn will_change(&mut self, f: &Function<'m>, inst: Value) {
        self.edits.is_repairable &= self.objects.is_quiet(self.program, f, inst);
        self.edits.has_other_indices |= self.pointers.is_index(inst);
    }

    /// A value made since the last refresh gets the facts of the equal one that it replaces.
    #[inline]
    pub fn will_replace(&mut self, f: &Function<'m>, old: Value, new: Value) {
        // Nothing equals an alloca, so what replaces one is another object.
        if f.op(old) == Op::Alloca {
            return self.require_sweep();
        }
        self.objects.inherit(f, new, old);
        if self.is_repairable() && f.types().is_pointer(f.ty(old)) {
            let (before, after) = (self.objects.so_far(f, old), self.objects.so_far(f, new));
            self.edits.is_repairable = (before.kinds | after.kinds) & LOCAL == 0 || self.objects.agree(before, after);
            self.edits.rewired.extend(f.users(old).filter(|&user| passes_pointer_on(f, user)));
        }
    }
}

impl<'m> Alias<'m> {
    /// Makes the facts exact again. False, and they are then of no use until a sweep, if the edits do not allow that.
    pub fn repair(&mut self, f: &Function<'m>, dominators: &Dominators, loops: &Loops) -> bool {
        if !self.is_repairable() {
            return false;
        }
        let exists = |&value: &Value| f.op(value).is_instruction();
        let new = (self.edits.value_count..f.value_count()).map(Value::new);
        let placed: Vec<Value> = new.chain(self.edits.moved.iter().copied()).filter(exists).collect();
        let edited = || placed.iter().chain(&self.edits.rewired).copied().filter(exists);
        let pointers = with_dependents(f, edited().filter(|&inst| f.types().is_pointer(f.ty(inst))));
        self.objects.definitions.resize(f.value_count(), UNSEEN);
        if !self.objects.find_again(self.program, f, &pointers)
            || !edited().all(|inst| self.objects.is_quiet(self.program, f, inst))
        {
            return false;
        }
        if !self.objects.give_times(f, dominators, loops, &placed) {
            return false;
        }
        if self.edits.has_other_indices {
            self.forget_pointers(f);
        } else {
            self.pointers.forget_roots(f, &pointers);
            for inst in pointers.iter().flat_map(|&pointer| f.users(pointer)).chain(placed) {
                self.forget_parts(inst);
            }
        }
        self.file_pointer_tests(f, dominators);
        self.edits.clear(f.value_count());
        true
    }

    /// Checks that the facts claim no more than a sweep would.
    pub fn verify(&self, f: &Function<'m>, dominators: &Dominators, loops: &Loops) -> Result<(), &'static str> {
        let mut swept = ObjectFacts::default();
        swept.analyze(self.program, f, dominators, loops, self.callees.noalias);
        let insts = || dominators.rpo().iter().flat_map(|&block| f.insts(block));
        for value in f.arguments().chain(insts()) {
            let (kept, exact) = (self.objects.so_far(f, value), swept.so_far(f, value));
            if kept.kinds & LOCAL != 0 && kept.object().is_some_and(|object| exact.object() != Some(object)) {
                return Err("a pointer is not into the local object that alias analysis has for it");
            }
            if exact.kinds == LOCAL && exact.object() == Some(value) {
                let by = swept.first_escape(value).and_then(|escape| escape.by);
                let bound = by.map_or(AT_RETURN, |inst| self.objects.time(f, inst));
                if swept.escape(exact) <= AT_RETURN && self.objects.escape(exact) > bound {
                    return Err("an object escapes earlier than alias analysis says");
                }
            }
            if f.op(value).is_instruction() && !self.is_timed_in_order(f, dominators, value) {
                return Err("alias analysis has an instruction run before one that precedes it");
            }
            if self.pointers.known(value).is_some_and(|pointer| !self.is_anchored(f, dominators, pointer.root)) {
                return Err("alias analysis has a pointer computed from a value that has gone or moved down");
            }
        }
        Ok(())
    }

    fn is_timed_in_order(&self, f: &Function<'m>, dominators: &Dominators, inst: Value) -> bool {
        let block = f.block_of(inst);
        let is_earlier = |other| self.objects.time(f, other) <= self.objects.time(f, inst);
        match f.previous(inst) {
            Some(previous) => is_earlier(previous),
            None => dominators.idom(block).is_none_or(|above| is_earlier(f.terminator(above))),
        }
    }

    fn is_anchored(&self, f: &Function<'m>, dominators: &Dominators, root: RootId) -> bool {
        let Root { base, anchor, .. } = *self.root(root);
        let mut values = base.into_iter().chain(self.terms(root).into_iter().map(|term| term.index));
        values.all(|value| f.op(value) != Op::Erased && dominators.dominates(f.block_of(value), anchor))
    }
}

/// These pointers, and all that are computed from them, each once.
fn with_dependents(f: &Function<'_>, pointers: impl Iterator<Item = Value>) -> Vec<Value> {
    let mut seen = FxHashSet::default();
    seen.reserve(pointers.size_hint().1.unwrap_or(0));
    let mut all: Vec<Value> = pointers.filter(|&pointer| seen.insert(pointer)).collect();
    let mut next = 0;
    while let Some(&pointer) = all.get(next) {
        next += 1;
        all.extend(f.users(pointer).filter(|&user| passes_pointer_on(f, user) && seen.insert(user)));
    }
    all
}

impl ObjectFacts {
    /// Gives each of these instructions the time of the one before it. They are quiet, so nothing escapes in between.
    /// False if a new block has a back edge.
    fn give_times(&mut self, f: &Function<'_>, dominators: &Dominators, loops: &Loops, insts: &[Value]) -> bool {
        insts.iter().for_each(|inst| self.definitions[inst.index()].time = LATEST);
        // A new block starts when the last of its predecessors ends, so those come first.
        let mut insts = insts.to_vec();
        insts.sort_unstable_by_key(|&inst| dominators.rpo_index(f.block_of(inst)));
        for inst in insts {
            if self.time(f, inst) != LATEST {
                continue;
            }
            let upwards = std::iter::successors(Some(inst), |&inst| f.previous(inst));
            let timed = upwards.clone().find(|&above| self.time(f, above) != LATEST);
            let time = timed
                .map(|above| self.time(f, above))
                .or_else(|| self.start_of(f, dominators, loops, f.block_of(inst)));
            let Some(time) = time else { return false };
            upwards
                .take_while(|&above| Some(above) != timed)
                .for_each(|above| self.definitions[above.index()].time = time);
        }
        true
    }

    /// The time before a block's first instruction. In a cycle, what escapes later may have escaped by then.
    fn start_of(&self, f: &Function<'_>, dominators: &Dominators, loops: &Loops, block: Block) -> Option<Time> {
        if let Some(&first) = self.block_times.get(block.index()) {
            return Some(first - Time::from(!loops.in_cycle(block)));
        }
        let end = |&from: &Block| {
            (dominators.rpo_index(from) < dominators.rpo_index(block)).then(|| self.time_after(f, from))
        };
        f.predecessors(block).iter().try_fold(0, |latest, from| Some(end(from)?.max(latest)))
    }
}
