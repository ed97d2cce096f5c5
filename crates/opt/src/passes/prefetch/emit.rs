//! Adds to the top of a loop the block that looks ahead, and the test that guards it.

use memopt_cfg::Block;
use memopt_ir::{CallSite, Flags, Function, Header, MetadataKind, Op, Position, Predicate, Symbol, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Plan;
use crate::legality::look_ahead::{Assumption, Forecast, Method, Step, SureLoop};

/// The arguments of `llvm.prefetch` that ask for a line of data, in every level of the cache.
const KEEP_CLOSE: u128 = 3;
const DATA_CACHE: u128 = 1;
/// The guard's branch weights. It fails only near the end of a long loop.
const GUARD_WEIGHTS: [u32; 2] = [100, 1];

pub(super) fn look_ahead(f: &mut Function<'_>, plan: &Plan) {
    let intrinsic =
        Header::new(Symbol::new("llvm.prefetch.p0"), Type::VOID, [Type::PTR, Type::I32, Type::I32, Type::I32]);
    let callee = f.declare(&intrinsic).expect("no local global has an intrinsic's name");
    // The first of two levels goes twice as far ahead, so that the load for the second finds its line.
    let deepest = plan.prefetches.iter().map(|prefetch| prefetch.forecast.levels).max().unwrap_or(1);
    let distance_of = |forecast: &Forecast| plan.distance * (deepest + 1 - forecast.levels);
    let farthest = plan.prefetches.iter().map(|prefetch| distance_of(&prefetch.forecast)).max().unwrap_or(0);
    let block = add_guarded_block(f, &plan.sure, farthest);

    let mut builder = Builder::new(f, Position::Before(f.terminator(block)));
    let mut prefetched = FxHashSet::default();
    for prefetch in &plan.prefetches {
        let address = builder.forecast(&prefetch.forecast, distance_of(&prefetch.forecast));
        if prefetched.insert(address) {
            let f = &mut *builder.f;
            let is_write = f.op(prefetch.access) == Op::Store;
            let [write, locality, cache] = [is_write.into(), KEEP_CLOSE, DATA_CACHE].map(|bits| f.int(Type::I32, bits));
            let call =
                f.insert_call(builder.position, CallSite::new(callee, Type::VOID, &[address, write, locality, cache]));
            f.copy_metadata(call, prefetch.access, |kind| kind == MetadataKind::Dbg);
        }
    }
}

/// A block that runs at the start of an iteration if `distance` more are sure to follow it.
fn add_guarded_block(f: &mut Function<'_>, sure: &SureLoop, distance: u32) -> Block {
    let header = f.block_of(sure.exit.counter);
    let first = f.insertion_point(header).expect("a branch enters the header");
    let assumed = Builder::new(f, Position::Before(sure.entry)).all_hold(&sure.assumptions);
    let mut builder = Builder::new(f, Position::Before(first));
    let mut condition = builder.has_iterations_left(sure, distance);
    if let Some(assumed) = assumed {
        // Without the assumptions, the latch may never be reached, and its bound may be poison.
        let no = builder.f.bool(false);
        condition = builder.f.insert(builder.position, Op::Select, Type::I1, &[assumed, condition, no]);
    }

    let rest = f.split_block(first);
    let guarded = f.add_block(header);
    f.append_branch(guarded, None, &[rest]);
    let guard = f.append_branch(header, Some(condition), &[guarded, rest]);
    f.set_branch_weights(guard, GUARD_WEIGHTS);
    guarded
}

/// Adds instructions at one place. None has flags, so none is poison unless an operand is.
struct Builder<'f, 'm> {
    f: &'f mut Function<'m>,
    position: Position,
    /// By an induction variable and a distance, its value that many iterations later.
    advanced: FxHashMap<(Value, u32), Value>,
    /// By their operands, the instructions that were repeated and their copies.
    repeated: FxHashMap<Vec<Value>, Vec<Repeated>>,
}

struct Repeated {
    original: Value,
    copy: Value,
}

impl<'f, 'm> Builder<'f, 'm> {
    fn new(f: &'f mut Function<'m>, position: Position) -> Self {
        Self { f, position, advanced: FxHashMap::default(), repeated: FxHashMap::default() }
    }

    fn binary(&mut self, op: Op, left: Value, right: Value) -> Value {
        let ty = self.f.ty(left);
        self.f.insert(self.position, op, ty, &[left, right])
    }

    /// An integer plus a constant, or a pointer plus that many bytes.
    fn plus(&mut self, value: Value, addend: i128) -> Value {
        let ty = self.f.ty(value);
        if addend == 0 {
            value
        } else if self.f.types().is_pointer(ty) {
            let bytes = self.f.int(Type::I64, addend as u128);
            self.f.insert_typed(self.position, Op::Gep, ty, Type::I8, &[value, bytes])
        } else {
            let addend = self.f.int(ty, addend as u128);
            self.binary(Op::Add, value, addend)
        }
    }

    fn all_hold(&mut self, assumptions: &[Assumption]) -> Option<Value> {
        let mut all = None;
        for &Assumption { condition, holds } in assumptions {
            // The loop may never branch on it.
            let mut test = self.f.insert(self.position, Op::Freeze, Type::I1, &[condition]);
            if !holds {
                let yes = self.f.bool(true);
                test = self.binary(Op::Xor, test, yes);
            }
            all = Some(all.map_or(test, |others| self.binary(Op::And, others, test)));
        }
        all
    }

    /// Whether the latch will go round again `count` times in a row, starting with this iteration.
    fn has_iterations_left(&mut self, sure: &SureLoop, count: u32) -> Value {
        let exit = &sure.exit;
        let tested = self.plus(exit.counter, exit.ahead.into());
        let [from, to] = [tested, exit.bound].map(|end| match self.f.ty(end) {
            Type::PTR => self.f.insert(self.position, Op::PtrToInt, Type::I64, &[end]),
            _ => end,
        });
        let gap = if exit.step > 0 { self.binary(Op::Sub, to, from) } else { self.binary(Op::Sub, from, to) };
        let ty = self.f.ty(gap);
        let covered = self.f.int(ty, u128::from(count - 1) * u128::from(exit.step.unsigned_abs()));
        let is_far = self.f.insert_compare(self.position, Predicate::GT, gap, covered);
        if exit.stays_while == Predicate::NE {
            return is_far;
        }
        // The gap wraps if the counter is past the bound already.
        let goes_on = self.f.insert_compare(self.position, exit.stays_while, tested, exit.bound);
        self.binary(Op::And, goes_on, is_far)
    }

    /// The forecast's address, `distance` iterations later.
    fn forecast(&mut self, forecast: &Forecast, distance: u32) -> Value {
        let mut later = FxHashMap::default();
        for &Step { value, method } in &forecast.steps {
            let look_up = |value: &Value| *later.get(value).unwrap_or(value);
            let result = match method {
                Method::Advance(step) => self.advance(value, step, distance),
                Method::Guess(input) => look_up(&input),
                Method::Repeat => self.repeat(value, self.f.operands(value).iter().map(look_up).collect()),
            };
            later.insert(value, result);
        }
        later[&forecast.address]
    }

    fn advance(&mut self, variable: Value, step: i64, distance: u32) -> Value {
        if let Some(&known) = self.advanced.get(&(variable, distance)) {
            return known;
        }
        let later = self.plus(variable, i128::from(step) * i128::from(distance));
        self.advanced.insert((variable, distance), later);
        later
    }

    /// A copy of an instruction with other operands and no promises. Equal copies are made once.
    fn repeat(&mut self, original: Value, operands: Vec<Value>) -> Value {
        let f = &mut *self.f;
        let alike = self.repeated.entry(operands.clone()).or_default();
        if let Some(known) = alike.iter().find(|known| f.same_outline(known.original, original)) {
            return known.copy;
        }
        let copy = f.insert_copy(self.position, original);
        for (index, operand) in operands.into_iter().enumerate() {
            f.set_operand(copy, index, operand);
        }
        if f.op(copy).is_arithmetic() {
            f.set_flags(copy, Flags::NONE);
        }
        f.retain_metadata(copy, |kind| kind == MetadataKind::Dbg);
        alike.push(Repeated { original, copy });
        copy
    }
}
