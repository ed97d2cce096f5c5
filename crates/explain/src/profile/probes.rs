//! Adds to one function its counters, and the code that watches its accesses.
//!
//! Each stretch adds to all of its counters at once, just before its last instruction. An atomic addition costs more
//! than most stretches do, so a process that has never had a second thread takes a path with plain ones.

use memopt_cfg::{Block, Graph};
use memopt_ir::{Atomic, AtomicOrdering, Function, Op, Position, Predicate, Type, TypeKind, Value};
use rustc_hash::FxHashMap;

use super::builder::{Builder, WORD_ALIGN};
use super::cache::Misses;
use super::range::{Length, Range};
use super::watch::{Plan, Probe};
use super::{Shape, WATCH_COUNTERS};
use crate::insts::LoadOrStore;

/// The variable that has a module's counters.
pub(super) const RECORD: &str = "memopt.record";
/// Points to a byte that is not zero for as long as the process has only one thread.
const IS_ALONE: &str = "memopt.is.alone";

const WORD: u64 = size_of::<u64>() as u64;
/// The contents of a larger access are digested by a call.
const MOST_INLINE_BYTES: u64 = 2 * WORD;
/// Any large odd number mixes two words well enough.
const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

/// The order of a watch's counters.
const REPEATS: usize = 0;
const CHANGES: usize = 1;
const OVERLAPS: usize = 2;

#[derive(Clone, Copy)]
pub(super) struct Placement {
    /// The byte of the record at which the function's counters start.
    pub first_counter: usize,
    /// Whether the runtime may know that there is only one thread.
    pub may_be_alone: bool,
}

#[derive(Clone, Copy)]
struct Addition {
    counter: usize,
    amount: Value,
}

pub(super) fn insert(f: &mut Function<'_>, shape: &Shape, plan: &Plan, placement: Placement) {
    let slots: Vec<Value> = (0..plan.slots).map(|_| Builder::at_start(f).slot()).collect();
    // What follows one instruction comes before what precedes the next, so it is inserted first.
    let successors: Vec<Option<Value>> = plan.probes.iter().map(|&(inst, ..)| f.next(inst)).collect();
    for ((_, slot, probe), next) in plan.probes.iter().zip(successors) {
        if let (Probe::Remember(range), Some(next)) = (probe, next) {
            Builder::before(f, next).remember(slots[*slot], range);
        }
    }

    let one = f.int(Type::I64, 1);
    let mut additions: Vec<Vec<Addition>> =
        (0..shape.stretches.len()).map(|counter| vec![Addition { counter, amount: one }]).collect();
    let stretches: FxHashMap<Value, usize> =
        shape.insts.iter().filter_map(|&(inst, stretch)| Some((inst, stretch?))).collect();
    let first_of_watch = |watch: usize| shape.stretches.len() + watch * WATCH_COUNTERS;
    for &(inst, slot, ref probe) in &plan.probes {
        let mut builder = Builder::before(f, inst);
        let mut count = |builder: &mut Builder<'_, '_>, counter: usize, truth: Value| {
            let amount = builder.cast(Op::ZExt, truth, Type::I64);
            additions[stretches[&inst]].push(Addition { counter, amount });
        };
        match *probe {
            Probe::Remember(_) => {}
            Probe::Clear => builder.clear(slots[slot]),
            Probe::Compare(ref range, watch) => {
                let is_repeat = builder.is_repeat(slots[slot], range);
                let has_changed = builder.has_changed(slots[slot], range, is_repeat);
                count(&mut builder, first_of_watch(watch) + REPEATS, is_repeat);
                count(&mut builder, first_of_watch(watch) + CHANGES, has_changed);
            }
            Probe::Overlap(ref range, watch) => {
                let overlaps = builder.overlaps(slots[slot], plan.watches[watch], range);
                count(&mut builder, first_of_watch(watch) + OVERLAPS, overlaps);
            }
        }
    }

    let first_of_misses = first_of_watch(plan.watches.len());
    for (index, modelled) in plan.modelled.iter().enumerate() {
        let mut builder = Builder::before(f, modelled.access);
        let counters = builder.counter(placement, first_of_misses + index * Misses::COUNTERS);
        let words = builder.word(modelled.word_mask());
        builder.call("memopt.touch", Type::VOID, &[modelled.address, counters, words]);
    }
    let mut ends = shape.stretches.clone();
    spare_sibling_calls(f, &stretches, &mut ends, &mut additions);
    for (last, additions) in ends.into_iter().zip(additions).filter(|(_, additions)| !additions.is_empty()) {
        Builder::before(f, last).add(placement, last, &additions);
    }
}

/// A `tail` call that only a jump and a return follow becomes a jump, which a deep recursion may count on. So what
/// follows such a call is counted before it, and the other ways to the return get a block in which to count it.
fn spare_sibling_calls(
    f: &mut Function<'_>,
    stretches: &FxHashMap<Value, usize>,
    ends: &mut [Value],
    additions: &mut [Vec<Addition>],
) {
    let only_returns = |&block: &Block| f.insertion_point(block).is_some_and(|first| f.op(first) == Op::Ret);
    for exit in f.blocks().filter(only_returns).collect::<Vec<_>>() {
        let tail_call = |block: Block| {
            let call = f.previous(f.terminator(block)).filter(|_| f.successors(block).len() == 1)?;
            (f.op(call) == Op::Call && f.call(call).is_tail && !f.call(call).is_intrinsic).then_some(call)
        };
        let calls: Vec<Value> = f.predecessors(exit).iter().filter_map(|&block| tail_call(block)).collect();
        let mut others: Vec<Block> =
            f.predecessors(exit).iter().copied().filter(|&block| tail_call(block).is_none()).collect();
        others.sort_unstable();
        others.dedup();
        let Some(&of_exit) = stretches.get(&f.terminator(exit)) else { continue };
        if calls.is_empty() || !others.iter().all(|&block| f.can_split_edge(block, exit)) {
            continue;
        }
        for call in calls {
            let mut later = std::mem::take(&mut additions[stretches[&f.terminator(f.block_of(call))]]);
            later.extend(&additions[of_exit]);
            additions[stretches[&call]].extend(later);
        }
        if others.is_empty() {
            additions[of_exit].clear();
        } else {
            let between = f.split_predecessors(exit, &others);
            ends[of_exit] = f.terminator(between);
        }
    }
}

/// A slot is room in the frame for an address, and a digest of the bytes that were there.
impl Builder<'_, '_> {
    fn slot(&mut self) -> Value {
        let words = self.f.types_mut().intern(TypeKind::Array { element: Type::I64, count: 2 });
        let slot = self.f.insert_typed(self.position, Op::Alloca, Type::PTR, words, &[]);
        self.f.set_align(slot, WORD_ALIGN);
        self.clear(slot);
        let (zero, contents) = (self.word(0), self.offset(slot, WORD));
        self.store_aligned(zero, contents);
        slot
    }

    fn clear(&mut self, slot: Value) {
        let null = self.f.zero(Type::PTR);
        self.store_aligned(null, slot);
    }

    fn remember(&mut self, slot: Value, range: &Range) {
        let digest = self.digest(range);
        let contents = self.offset(slot, WORD);
        self.store_aligned(range.address, slot);
        self.store_aligned(digest, contents);
    }

    fn is_repeat(&mut self, slot: Value, range: &Range) -> Value {
        let last = self.load_aligned(Type::PTR, slot);
        self.compare(Predicate::EQ, last, range.address)
    }

    fn has_changed(&mut self, slot: Value, range: &Range, is_repeat: Value) -> Value {
        let contents = self.offset(slot, WORD);
        let old = self.load_aligned(Type::I64, contents);
        let new = self.digest(range);
        let differs = self.compare(Predicate::NE, old, new);
        self.binary(Op::And, is_repeat, differs)
    }

    /// Whether a range meets the bytes that the access `watched` last used.
    fn overlaps(&mut self, slot: Value, watched: Value, range: &Range) -> Value {
        let moved = LoadOrStore::of(self.f, watched).and_then(|access| self.f.types().store_size(access.ty));
        let watched_size = self.word(moved.unwrap_or(0));
        let last = self.load_aligned(Type::PTR, slot);
        let watched_start = self.cast(Op::PtrToInt, last, Type::I64);
        let watched_end = self.binary(Op::Add, watched_start, watched_size);
        let size = self.size_of(range);
        let start = self.cast(Op::PtrToInt, range.address, Type::I64);
        let end = self.binary(Op::Add, start, size);
        let starts_below = self.compare(Predicate::LT, start, watched_end);
        let ends_above = self.compare(Predicate::LT, watched_start, end);
        let has_bytes = self.compare(Predicate::NE, start, end);
        let meets = self.binary(Op::And, starts_below, ends_above);
        let overlaps = self.binary(Op::And, meets, has_bytes);
        // A copy of no bytes may be given any pointer.
        self.f.insert(self.position, Op::Freeze, Type::I1, &[overlaps])
    }

    fn size_of(&mut self, range: &Range) -> Value {
        match range.size {
            Length::Constant(size) => self.word(size),
            Length::Variable(length) => length,
        }
    }

    /// Up to eight bytes, different contents have different digests.
    fn digest(&mut self, range: &Range) -> Value {
        match range.size {
            Length::Constant(size @ 1..=WORD) => self.bytes(range.address, size),
            Length::Constant(size) if (WORD..=MOST_INLINE_BYTES).contains(&size) => {
                let rest = self.offset(range.address, WORD);
                let (low, high) = (self.bytes(range.address, WORD), self.bytes(rest, size - WORD));
                let mixer = self.word(MIXER);
                let mixed = self.binary(Op::Mul, low, mixer);
                self.binary(Op::Add, mixed, high)
            }
            _ => {
                let size = self.size_of(range);
                self.call("memopt.digest", Type::I64, &[range.address, size])
            }
        }
    }

    /// At most a word of memory, which need not be initialized.
    fn bytes(&mut self, address: Value, size: u64) -> Value {
        let ty = self.f.types_mut().intern(TypeKind::Int(size as u32 * u8::BITS));
        let loaded = self.load(ty, address);
        let defined = self.f.insert(self.position, Op::Freeze, ty, &[loaded]);
        self.cast(Op::ZExt, defined, Type::I64)
    }

    /// The address of one of the function's counters.
    fn counter(&mut self, placement: Placement, index: usize) -> Value {
        self.global(RECORD, placement.first_counter + index * size_of::<u64>())
    }

    /// Makes the additions of the stretch that ends with `last`.
    fn add(&mut self, placement: Placement, last: Value, additions: &[Addition]) {
        if placement.may_be_alone {
            let pointer = self.global(IS_ALONE, 0);
            let flag = self.load_aligned(Type::PTR, pointer);
            let byte = self.load(Type::I8, flag);
            let zero = self.f.zero(Type::I8);
            let is_alone = self.compare(Predicate::NE, byte, zero);

            let head = self.f.block_of(last);
            let rest = self.f.split_block(last);
            let shared = self.f.add_block(head);
            let alone = self.f.add_block(head);
            self.f.append_branch(head, Some(is_alone), &[alone, shared]);
            self.position = Position::Before(self.f.append_branch(alone, None, &[rest]));
            for &Addition { counter, amount } in additions {
                let counter = self.counter(placement, counter);
                let old = self.load_aligned(Type::I64, counter);
                let new = self.binary(Op::Add, old, amount);
                self.store_aligned(new, counter);
            }
            self.position = Position::Before(self.f.append_branch(shared, None, &[rest]));
        }
        for &Addition { counter, amount } in additions {
            let operands = [self.counter(placement, counter), amount];
            let addition = Atomic::update("add", AtomicOrdering::Monotonic);
            self.f.insert_atomic(self.position, Op::AtomicRmw, &operands, addition);
        }
    }
}
