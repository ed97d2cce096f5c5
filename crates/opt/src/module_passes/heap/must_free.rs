//! Shows that each block is freed on every way out of its owner, unwinding included.
//!
//! That makes it safe to lend a block to unknown code as a Rust `&T`. Such code cannot free it, and a pointer that it
//! keeps is dead once the owner has freed the block. Rust does not allow `longjmp` past a frame that has drops to run.
//! The same goes for an address that may leave the function disguised as a [length](super::sources).
//!
//! A `Vec` frees its block unless its capacity is zero, so paths are not enough: values matter too. This is property
//! simulation (Das, Lerner and Seigle, PLDI 2002). Constants are propagated over copies of the program. The first
//! stands for any run. At each allocation it also enters another, which stands for the runs in which that one block
//! is live, and which a path leaves when it frees the block. Only paths of the first copy may leave the owner.

use std::collections::BTreeSet;

use memopt_cfg::{Block, Dominators, Graph};
use memopt_ir::{Flags, FnFlags, Function, Op, Predicate, Type, Value, ValueFlags};
use rustc_hash::{FxHashMap, FxHashSet};

use super::contexts::{Context, Site};
use super::escape::{Escape, Place, constant_length};
use super::offsets::Offsets;
use crate::body::HeapRefusal as Refusal;
use crate::facts::Known;
use crate::legality::allocator::Primitive;

/// How many instructions deep an expression is evaluated.
const MOST_DEPTH: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fact {
    Int(u128),
    NonZero,
    /// The start of the live block.
    TheBlock,
    InHolder(Site, i64),
}

impl Fact {
    fn is_zero(self) -> bool {
        self == Self::Int(0)
    }

    /// What holds of both.
    fn join(self, other: Self) -> Option<Self> {
        if self == other { Some(self) } else { (!self.is_zero() && !other.is_zero()).then_some(Self::NonZero) }
    }
}

/// Whether the block is live in a copy of the program.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Live {
    #[default]
    No,
    Newest,
    /// A C++ container makes the next block before it frees this one. Other values then hold the block.
    Older,
}

#[derive(Clone, Default)]
struct State {
    block: Live,
    /// Of the current function's values that do not follow from their operands.
    values: FxHashMap<Value, Fact>,
    memory: FxHashMap<Place, Fact>,
}

impl State {
    /// Keeps what holds in both, and says whether anything was lost.
    fn join(&mut self, other: &Self) -> bool {
        join_facts(&mut self.values, &other.values) | join_facts(&mut self.memory, &other.memory)
    }

    fn set(&mut self, value: Value, fact: Option<Fact>) {
        match fact {
            Some(fact) => self.values.insert(value, fact),
            None => self.values.remove(&value),
        };
    }

    fn forget(&mut self, changed: Place) {
        self.memory.retain(|place, _| place.holder != changed.holder || !place.bytes.overlaps(changed.bytes));
    }
}

fn join_facts<K: std::hash::Hash + Eq>(own: &mut FxHashMap<K, Fact>, other: &FxHashMap<K, Fact>) -> bool {
    let mut has_changed = false;
    own.retain(|key, fact| {
        let joined = other.get(key).and_then(|&other| fact.join(other));
        has_changed |= joined != Some(*fact);
        *fact = joined.unwrap_or(*fact);
        joined.is_some()
    });
    has_changed
}

/// One way out of a function. Its state has no values.
struct Exit {
    state: State,
    result: Option<Fact>,
    unwinds: bool,
}

pub(super) fn check(escape: &Escape<'_, '_>) -> Result<(), Refusal> {
    let exits = Simulation::run(escape, Context::OWNER, State::default())?;
    if exits.iter().any(|exit| exit.state.block != Live::No) { Err(Refusal::LentAndMayLeak) } else { Ok(()) }
}

/// A block of one copy of the program. In this order, most blocks are run once all their predecessors have settled.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Point {
    block: Live,
    rpo_index: u32,
}

fn blocks_before_allocation(escape: &Escape<'_, '_>) -> FxHashSet<Block> {
    let f = escape.contexts.function(Context::OWNER);
    let calls = escape.allocations.iter().chain(&escape.releases).filter(|&&call| escape.is_marked(call));
    let mut pending: Vec<Block> = calls.map(|&call| f.block_of(escape.contexts.path(call)[0])).collect();
    let mut blocks = FxHashSet::default();
    while let Some(block) = pending.pop() {
        if blocks.insert(block) {
            pending.extend(f.predecessors(block));
        }
    }
    blocks
}

/// One call of one function.
struct Simulation<'e, 'b, 'a> {
    escape: &'e Escape<'b, 'a>,
    context: Context,
    f: &'b Function<'a>,
    dominators: Dominators,
    /// In the owner, the blocks that lead to an allocation. The first copy of the program matters in no others.
    before_allocation: Option<FxHashSet<Block>>,
    /// What holds after the phis of each block.
    entries: FxHashMap<Point, State>,
    pending: BTreeSet<Point>,
    exits: Vec<Exit>,
}

impl<'e, 'b, 'a> Simulation<'e, 'b, 'a> {
    fn run(escape: &'e Escape<'b, 'a>, context: Context, state: State) -> Result<Vec<Exit>, Refusal> {
        let f = escape.contexts.function(context);
        escape.contexts.charge(f.block_count() / 4)?;
        let start = Point { block: state.block, rpo_index: 0 };
        let mut simulation = Self {
            escape,
            context,
            f,
            dominators: Dominators::new(f),
            before_allocation: (context == Context::OWNER).then(|| blocks_before_allocation(escape)),
            entries: [(start, state)].into_iter().collect(),
            pending: [start].into(),
            exits: Vec::new(),
        };
        while let Some(key) = simulation.pending.pop_first() {
            let mut states = vec![simulation.entries[&key].clone()];
            let block = simulation.dominators.rpo()[key.rpo_index as usize];
            for inst in f.insts(block).filter(|&inst| f.op(inst) != Op::Phi) {
                escape.contexts.charge(1)?;
                for state in std::mem::take(&mut states) {
                    simulation.execute(inst, state, &mut states)?;
                }
            }
        }
        Ok(simulation.exits)
    }

    /// Runs one instruction. `after` gets the states in which the next one of its block runs.
    fn execute(&mut self, inst: Value, mut state: State, after: &mut Vec<State>) -> Result<(), Refusal> {
        let f = self.f;
        state.set(inst, None);
        match f.op(inst) {
            Op::Call | Op::Invoke => return self.execute_call(inst, state, after),
            Op::Ret => {
                let result = f.operands(inst).first().and_then(|&result| self.evaluate(&state, result));
                self.leave(state, result, false);
            }
            Op::Resume => self.leave(state, None, true),
            op if op.is_terminator() => self.branch(inst, &state)?,
            op => {
                match op {
                    Op::Alloca => state.forget(Place { holder: self.context.at(inst), bytes: Offsets::ANY }),
                    Op::Load => {
                        let place = self.exact_place(&state, f.operand(inst, 0), self.scalar_size(inst));
                        state.set(inst, place.and_then(|place| state.memory.get(&place).copied()));
                    }
                    Op::Store => self.store(inst, &mut state),
                    _ => {}
                }
                after.push(state);
            }
        }
        Ok(())
    }

    fn leave(&mut self, mut state: State, result: Option<Fact>, unwinds: bool) {
        state.values.clear();
        let is_alike = |exit: &&mut Exit| exit.unwinds == unwinds && exit.state.block == state.block;
        if let Some(exit) = self.exits.iter_mut().find(is_alike) {
            exit.state.join(&state);
            exit.result = exit.result.zip(result).and_then(|(a, b)| a.join(b));
        } else {
            self.exits.push(Exit { state, result, unwinds });
        }
    }

    fn branch(&mut self, inst: Value, state: &State) -> Result<(), Refusal> {
        let (f, block) = (self.f, self.f.block_of(inst));
        let operands = f.operands(inst);
        let tested = operands.first().and_then(|&tested| self.evaluate(state, tested));
        for (index, &successor) in f.successors(block).iter().enumerate() {
            let mut state = state.clone();
            match (f.op(inst), operands) {
                (Op::Br, &[condition]) => {
                    let is_true = index == 0;
                    if tested.is_some_and(|fact| fact.is_zero() == is_true) {
                        continue;
                    }
                    self.assume(&mut state, condition, is_true, MOST_DEPTH);
                }
                (Op::Switch, _) if index > 0 => {
                    let case = f.as_unsigned(operands[index]).map(Fact::Int);
                    if tested.zip(case).is_some_and(|(tested, case)| are_equal(tested, case) == Some(false)) {
                        continue;
                    }
                }
                _ => {}
            }
            self.jump(block, successor, state)?;
        }
        Ok(())
    }

    fn jump(&mut self, from: Block, to: Block, mut state: State) -> Result<(), Refusal> {
        let f = self.f;
        if state.block == Live::No && self.before_allocation.as_ref().is_some_and(|blocks| !blocks.contains(&to)) {
            return Ok(());
        }
        let input = |phi: Value| (phi, f.incoming(phi, from).and_then(|input| self.evaluate(&state, input)));
        let inputs: Vec<_> = f.phis(to).map(input).collect();
        self.escape.contexts.charge(1 + inputs.len() + (state.values.len() + state.memory.len()) / 8)?;
        inputs.into_iter().for_each(|(phi, fact)| state.set(phi, fact));
        let key = Point { block: state.block, rpo_index: self.dominators.rpo_index(to) };
        let has_changed = match self.entries.get_mut(&key) {
            Some(known) => known.join(&state),
            None => self.entries.insert(key, state).is_none(),
        };
        if has_changed {
            self.pending.insert(key);
        }
        Ok(())
    }

    fn execute_call(&mut self, call: Value, state: State, after: &mut Vec<State>) -> Result<(), Refusal> {
        let (f, block) = (self.f, self.f.block_of(call));
        let flags = self.escape.contexts.bodies.program.call_attrs(f, call).flags;
        for Exit { mut state, result, unwinds } in self.outcomes(call, state)? {
            if flags.has(if unwinds { FnFlags::NOUNWIND } else { FnFlags::NORETURN }) {
                continue;
            }
            state.set(call, result);
            if f.op(call) == Op::Invoke {
                self.jump(block, f.successors(block)[usize::from(unwinds)], state)?;
            } else if unwinds {
                self.leave(state, None, true);
            } else if let Some(alike) = after.iter_mut().find(|other| other.block == state.block) {
                alike.join(&state);
            } else {
                after.push(state);
            }
        }
        Ok(())
    }

    /// The ways in which a call may end, each with the caller's values.
    fn outcomes(&self, call: Value, mut state: State) -> Result<Vec<Exit>, Refusal> {
        let (f, site) = (self.f, self.context.at(call));
        let program = self.escape.contexts.bodies.program;
        let arguments = f.call_arguments(call);
        let returning = |state, result| Exit { state, result, unwinds: false };
        if let Some(primitive) = self.escape.primitive(site) {
            let gets_block = self.evaluate(&state, arguments[0]) == Some(Fact::TheBlock);
            match primitive {
                Primitive::Free if gets_block => return Ok(Vec::new()),
                // The block lives on only if that fails. A new one starts from the first copy of the program.
                Primitive::Realloc if gets_block => return Ok(vec![returning(state, Some(Fact::Int(0)))]),
                Primitive::CreateString => return Err(Refusal::LentAndMayLeak),
                _ => {}
            }
            let is_followed = primitive != Primitive::Free && self.escape.is_marked(site);
            let mut exits = vec![returning(state.clone(), None)];
            match state.block {
                Live::No if is_followed => {
                    exits.push(returning(State { block: Live::Newest, ..state.clone() }, Some(Fact::TheBlock)));
                }
                Live::Newest if is_followed => exits[0].state.block = Live::Older,
                _ => {}
            }
            if primitive == Primitive::New {
                exits.push(Exit { state, result: None, unwinds: true });
            }
            return Ok(exits);
        }
        if let Some(callee) = self.escape.contexts.callee(site) {
            if f.argument_attrs(call).iter().any(|attrs| attrs.flags.has(ValueFlags::BYVAL)) {
                return Err(Refusal::LentAndMayLeak);
            }
            let passed = |(index, &argument)| Some((Value::new(index), self.evaluate(&state, argument)?));
            let values = arguments.iter().enumerate().filter_map(passed).collect();
            let mut exits = Self::run(self.escape, callee, State { values, memory: state.memory, ..state })?;
            exits.iter_mut().for_each(|exit| exit.state.values.clone_from(&state.values));
            return Ok(exits);
        }
        match program.known(f, call) {
            Known::Assume => self.assume(&mut state, arguments[0], true, MOST_DEPTH),
            Known::Memcpy | Known::Memmove => self.copy(call, &mut state),
            Known::Memset => self.overwrite(&mut state, arguments[0], constant_length(f, call)),
            _ => arguments.iter().for_each(|&argument| self.overwrite(&mut state, argument, None)),
        }
        if program.call_attrs(f, call).flags.has(FnFlags::NOUNWIND) {
            return Ok(vec![returning(state, None)]);
        }
        Ok(vec![Exit { state: state.clone(), result: None, unwinds: true }, returning(state, None)])
    }

    fn scalar_size(&self, value: Value) -> Option<u64> {
        let ty = self.f.ty(value);
        (ty == Type::PTR || ty == Type::I64).then(|| self.f.types().store_size(ty)).flatten()
    }

    fn exact_place(&self, state: &State, address: Value, size: Option<u64>) -> Option<Place> {
        let Fact::InHolder(holder, offset) = self.evaluate(state, address)? else { return None };
        Some(Place { holder, bytes: Offsets::exactly(offset).bytes(Some(size?)) })
    }

    /// Forgets what a write may change.
    fn overwrite(&self, state: &mut State, address: Value, size: Option<u64>) {
        match self.exact_place(state, address, size) {
            Some(place) => state.forget(place),
            None => {
                self.escape.places(self.context.at(address), size).into_iter().for_each(|place| state.forget(place))
            }
        }
    }

    fn store(&self, store: Value, state: &mut State) {
        let [value, address] = [0, 1].map(|index| self.f.operand(store, index));
        self.overwrite(state, address, self.f.types().store_size(self.f.ty(value)));
        if let Some(place) = self.exact_place(state, address, self.scalar_size(value))
            && let Some(fact) = self.evaluate(state, value)
        {
            state.memory.insert(place, fact);
        }
    }

    fn copy(&self, copy: Value, state: &mut State) {
        let [to, from] = [0, 1].map(|index| self.f.operand(copy, index));
        let size = constant_length(self.f, copy).filter(|&size| size > 0);
        let mut copied = Vec::new();
        if let Some(source) = self.exact_place(state, from, size)
            && let Some(Fact::InHolder(_, source_start)) = self.evaluate(state, from)
            && let Some(Fact::InHolder(holder, start)) = self.evaluate(state, to)
            && let Some(shift) = start.checked_sub(source_start)
        {
            let is_inside =
                |place: &Place| place.holder == source.holder && place.bytes.common(source.bytes) == Some(place.bytes);
            let inside = state.memory.iter().filter(|(place, _)| is_inside(place));
            copied.extend(
                inside.map(|(place, &fact)| (Place { holder, bytes: place.bytes.plus(Offsets::exactly(shift)) }, fact)),
            );
        }
        self.overwrite(state, to, size);
        state.memory.extend(copied);
    }

    /// Records what follows from a value's being other than zero, or being zero.
    fn assume(&self, state: &mut State, value: Value, is_true: bool, depth: usize) {
        let f = self.f;
        if depth == 0 || f.op(value).is_constant() {
            return;
        }
        if (is_true || f.ty(value) == Type::I1) && self.evaluate(state, value).is_none() {
            state.set(value, Some(if is_true { Fact::NonZero } else { Fact::Int(0) }));
        }
        let operands = f.operands(value);
        match f.op(value) {
            Op::ICmp if f.as_bits(operands[1]) == Some(0) => {
                let predicate = if is_true { f.predicate(value) } else { f.predicate(value).inverted(Op::ICmp) };
                if !predicate.has(Predicate::EQ) {
                    self.assume(state, operands[0], true, depth - 1);
                }
            }
            Op::Shl | Op::ZExt if is_true => self.assume(state, operands[0], true, depth - 1),
            Op::And | Op::Mul if is_true => operands.iter().for_each(|&side| self.assume(state, side, true, depth - 1)),
            Op::Or if !is_true => operands.iter().for_each(|&side| self.assume(state, side, false, depth - 1)),
            _ => {}
        }
    }

    fn evaluate(&self, state: &State, value: Value) -> Option<Fact> {
        self.evaluate_within(state, value, MOST_DEPTH)
    }

    /// An operand cannot have changed since its user last ran, as long as that user's value is in use.
    fn evaluate_within(&self, state: &State, value: Value, depth: usize) -> Option<Fact> {
        let f = self.f;
        if depth == 0 || (f.ty(value) != Type::PTR && f.types().int_bits(f.ty(value)).is_none()) {
            return None;
        }
        if let Some(fact) = f.as_bits(value).map(Fact::Int).or_else(|| state.values.get(&value).copied()) {
            return Some(fact);
        }
        let operand = |index: usize| self.evaluate_within(state, f.operand(value, index), depth - 1);
        let is_nonzero = |index: usize| operand(index).is_some_and(|fact| !fact.is_zero());
        let cannot_wrap = f.flags(value).has(Flags::NUW);
        match f.op(value) {
            Op::Alloca => {
                let site = self.context.at(value);
                (f.block_of(value) == f.entry() && self.escape.holders.contains_key(&site))
                    .then_some(Fact::InHolder(site, 0))
            }
            Op::Gep => {
                let Fact::InHolder(holder, base) = operand(0)? else { return None };
                let index = |index: Value| match self.evaluate_within(state, index, depth - 1)? {
                    Fact::Int(bits) if f.ty(index) == Type::I64 => Some(i128::from(bits as i64)),
                    _ => f.as_signed(index),
                };
                Some(Fact::InHolder(holder, base.checked_add(Offsets::of_gep(f, value, index).exact()?)?))
            }
            Op::ICmp if matches!(f.predicate(value), Predicate::EQ | Predicate::NE) => {
                let is_equal = are_equal(operand(0)?, operand(1)?)?;
                Some(Fact::Int((is_equal == (f.predicate(value) == Predicate::EQ)).into()))
            }
            Op::Select => match operand(0) {
                Some(condition) => operand(if condition.is_zero() { 2 } else { 1 }),
                None => operand(1)?.join(operand(2)?),
            },
            Op::Trunc if f.ty(value) == Type::I1 => match operand(0)? {
                Fact::Int(bits) => Some(Fact::Int(bits & 1)),
                _ => None,
            },
            Op::ZExt => operand(0),
            Op::PtrToInt if f.ty(value) == Type::I64 => operand(0),
            Op::IntToPtr if f.ty(f.operand(value, 0)) == Type::I64 => operand(0),
            Op::Or => (is_nonzero(0) || is_nonzero(1)).then_some(Fact::NonZero),
            Op::Add if cannot_wrap => (is_nonzero(0) || is_nonzero(1)).then_some(Fact::NonZero),
            Op::Shl if cannot_wrap => is_nonzero(0).then_some(Fact::NonZero),
            Op::Call if is_unsigned_maximum(f, value) => (is_nonzero(0) || is_nonzero(1)).then_some(Fact::NonZero),
            _ => None,
        }
    }
}

fn are_equal(a: Fact, b: Fact) -> Option<bool> {
    match (a, b) {
        (Fact::Int(a), Fact::Int(b)) => Some(a == b),
        _ => (a.is_zero() || b.is_zero()).then_some(false),
    }
}

fn is_unsigned_maximum(f: &Function<'_>, call: Value) -> bool {
    f.call(call).callee.is_some_and(|callee| f.module().global(callee).name().starts_with(b"llvm.umax."))
}
