//! Adds to one function its counters, and the calls to the runtime that watch its accesses.

use memopt_ir::{Atomic, AtomicOrdering, CallSite, Constant, Function, Op, Position, Symbol, Type, TypeKind, Value};

use super::watch::{Plan, Probe, Range};
use super::{Shape, WATCH_COUNTERS};

/// The variable that has a module's counters.
pub(super) const RECORD: &str = "memopt.record";
/// The base-two logarithm of the alignment of a counter or a slot.
pub(super) const WORD_ALIGN: u8 = 3;

struct Inserter<'f, 'm> {
    f: &'f mut Function<'m>,
    /// Where in the record the function's counters start, in bytes.
    first_counter: usize,
}

/// `first_counter` is the byte of the record at which the function's counters start.
pub(super) fn insert(f: &mut Function<'_>, shape: &Shape, plan: &Plan, first_counter: usize) {
    let start = f.first(f.entry()).expect("a verified block has a terminator");
    let mut inserter = Inserter { f, first_counter };
    let slots: Vec<Value> = (0..plan.slots).map(|_| inserter.slot(start)).collect();
    // What follows one instruction comes before what precedes the next, so it is inserted first.
    let successors: Vec<Option<Value>> = plan.probes.iter().map(|&(inst, ..)| inserter.f.next(inst)).collect();
    for ((_, slot, probe), next) in plan.probes.iter().zip(successors) {
        if let (Probe::Remember(range), Some(next)) = (probe, next) {
            inserter.call(next, "memopt.remember", slots[*slot], range, &[]);
        }
    }
    for (index, &inst) in shape.stretches.iter().enumerate() {
        inserter.count(inst, index);
    }
    let first_of_watch = |watch: usize| shape.stretches.len() + watch * WATCH_COUNTERS;
    for &(inst, slot, ref probe) in &plan.probes {
        match *probe {
            Probe::Remember(_) => {}
            Probe::Clear => inserter.clear(inst, slots[slot]),
            Probe::Compare(ref range, watch) => {
                let counters = inserter.counter(first_of_watch(watch));
                inserter.call(inst, "memopt.compare", slots[slot], range, &[counters]);
            }
            Probe::Overlap(ref range, watch) => {
                let counters = inserter.counter(first_of_watch(watch));
                let watched_size = inserter.size_of_access(plan.watches[watch]);
                inserter.call(inst, "memopt.overlap", slots[slot], range, &[counters, watched_size]);
            }
        }
    }
    let first_of_misses = first_of_watch(plan.watches.len());
    for (index, modelled) in plan.modelled.iter().enumerate() {
        let misses = inserter.counter(first_of_misses + index);
        inserter.call_runtime(modelled.access, "memopt.touch", &[modelled.address, misses]);
    }
}

/// What these add goes just before the instruction `before`.
impl Inserter<'_, '_> {
    /// Room in the frame for an address and a digest.
    fn slot(&mut self, before: Value) -> Value {
        let words = self.f.types_mut().intern(TypeKind::Array { element: Type::I64, count: 2 });
        let slot = self.f.insert_typed(Position::Before(before), Op::Alloca, Type::PTR, words, &[]);
        self.f.set_align(slot, WORD_ALIGN);
        self.clear(before, slot);
        slot
    }

    fn clear(&mut self, before: Value, slot: Value) {
        let null = self.f.zero(Type::PTR);
        let store = self.f.insert(Position::Before(before), Op::Store, Type::VOID, &[null, slot]);
        self.f.set_align(store, WORD_ALIGN);
    }

    fn count(&mut self, before: Value, counter: usize) {
        let operands = [self.counter(counter), self.f.int(Type::I64, 1)];
        let addition = Atomic::update("add", AtomicOrdering::Monotonic);
        self.f.insert_atomic(Position::Before(before), Op::AtomicRmw, &operands, addition);
    }

    /// Calls a function of the runtime with a slot, the address and size of a range, and any other arguments.
    fn call(&mut self, before: Value, name: &str, slot: Value, range: &Range, others: &[Value]) {
        let size = range.size.map_or_else(|length| length, |size| self.f.int(Type::I64, size.into()));
        self.call_runtime(before, name, &[&[slot, range.address, size], others].concat());
    }

    fn call_runtime(&mut self, before: Value, name: &str, arguments: &[Value]) {
        let callee = self.f.constant(&Constant::address(Symbol::new(name)));
        self.f.insert_call(Position::Before(before), CallSite::new(callee, Type::VOID, arguments));
    }

    /// The address of one of the function's counters.
    fn counter(&mut self, index: usize) -> Value {
        let offset = self.first_counter + index * size_of::<u64>();
        self.f.constant(&Constant::address(Symbol::new(RECORD)).offset(offset as i64))
    }

    fn size_of_access(&mut self, access: Value) -> Value {
        let moved = if self.f.op(access) == Op::Store { self.f.operand(access, 0) } else { access };
        let size = self.f.types().store_size(self.f.ty(moved)).unwrap_or(0);
        self.f.int(Type::I64, size.into())
    }
}
