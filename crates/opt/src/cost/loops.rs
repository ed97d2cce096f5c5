//! Whether it pays to keep a value in a register throughout a loop, or to make a second version of a loop.
//!
//! A *gain* is how often something runs each time that its loop is entered. The thresholds gave the fewest executed
//! accesses on the benchmark's programs.

use memopt_cfg::{Block, Loop};
use memopt_ir::{FnFlags, Op, Type, Value};

use super::is_optimized_for_size;
use super::profit::{Unprofitable, is_costly};
use crate::analysis::pressure::Class;
use crate::body::{Body, Declined};

/// The spare registers above which one is spent on cheap arithmetic, if no value is to be spilled for it.
const SPARE_AROUND: i32 = 2;
/// The same once the values that only pass the loop by are spilled around it.
const SPARE_INSIDE: i32 = 1;
/// The gain that is worth spilling another value around the loop.
const GAIN_TO_SPILL_OTHERS: f64 = 1.5;
/// The gain that is worth a spill of the value itself.
const GAIN_TO_SPILL: f64 = 2.0;

/// Whether to compute a value before the loop `left` and hold it throughout, with `held` others that were moved already.
pub(crate) fn check_hoist(
    body: &Body<'_>,
    inst: Value,
    left: Loop,
    preheader: Block,
    held: i32,
) -> Result<(), Unprofitable> {
    let block = body.block_of(inst);
    let class = Class::of(body, body.ty(inst));
    let gain = body.frequency().of(block) / body.frequency().of(preheader);
    let inner = body.loops().innermost(block).expect("it is in a loop");
    let around = body.pressure().spare_in_loop(left, class) - held;
    let inside = body.pressure().spare_inside(inner, class) - held;
    if body.op(inst) != Op::Load {
        let pays = gain > 1.0 && (is_costly(body, inst) || around > SPARE_AROUND)
            || gain >= GAIN_TO_SPILL && inside > SPARE_INSIDE;
        return if pays { Ok(()) } else { Err(Unprofitable::TooLittleGain) };
    }
    let least = match (around > 0, inside > 0) {
        (true, _) => 1.0,
        (false, true) => GAIN_TO_SPILL_OTHERS,
        (false, false) => GAIN_TO_SPILL,
    };
    if gain >= least { Ok(()) } else { Err(Unprofitable::NoRegister) }
}

/// The most that the stores which scalar promotion adds may cost, as a share of those that they replace.
const ADDED_STORE_SHARE: f64 = 0.6;
/// How many stores it may add to the code, besides one for each that goes.
const MOST_ADDED_STORES: usize = 8;
/// A promoted value needs one register, and its flag another.
const REGISTERS_WITH_FLAG: i32 = 2;

/// What the stores that scalar promotion adds may still cost.
pub(crate) struct StoreAllowance {
    frequency: f64,
    count: usize,
}

impl StoreAllowance {
    /// For `count` stores that run `saved` times together, in a loop that is entered `entries` times. The stores at
    /// the exits, which together run once for each entry, are paid for already.
    pub fn new(count: usize, saved: f64, entries: f64) -> Self {
        Self { frequency: saved * ADDED_STORE_SHARE - entries, count: count + MOST_ADDED_STORES }
    }

    /// Whether one more store may run this often.
    pub fn covers(&self, frequency: f64) -> bool {
        frequency <= self.frequency && self.count > 0
    }

    /// Pays for one store that runs this often.
    pub fn spend(&mut self, frequency: f64) -> Result<(), Unprofitable> {
        if !self.covers(frequency) {
            return Err(Unprofitable::TooLittleGain);
        }
        self.frequency -= frequency;
        self.count -= 1;
        Ok(())
    }
}

/// Whether to spend a register on a flag that says if a promoted store is pending.
pub(crate) fn pays_for_flag(body: &Body<'_>, l: Loop, gain: f64) -> bool {
    gain >= GAIN_TO_SPILL
        && body.pressure().spare_in_loop(l, Class::General) >= REGISTERS_WITH_FLAG
        && !is_optimized_for_size(body)
}

/// The loads that a word of mixed widths must save. It adds one before the loop.
const LEAST_WORD_GAIN: f64 = 2.0;
/// Lets two frequencies that differ only by rounding count as equal.
const ROUNDING: f64 = 0.99;

/// Whether to keep a word that is accessed at several widths in a register, beside `held` others. It saves `loads`,
/// and each of the `narrow_stores` then takes a few instructions to merge into the register.
pub(crate) fn check_word(
    body: &Body<'_>,
    l: Loop,
    loads: f64,
    narrow_stores: f64,
    held: usize,
) -> Result<(), Unprofitable> {
    if loads < LEAST_WORD_GAIN || loads < ROUNDING * narrow_stores {
        return Err(Unprofitable::TooLittleGain);
    }
    if body.pressure().spare_in_loop(l, Class::General) <= held as i32 {
        return Err(Unprofitable::NoRegister);
    }
    Ok(())
}

/// How many instructions of one loop may be copied. In a longer loop, the few accesses that go hardly show.
const MOST_COPIED_IN_LOOP: usize = 64;
/// How many may be copied in one function, which bounds the growth of its code.
const MOST_COPIED_IN_FUNCTION: usize = 256;
/// A hot loop is expected to make this many iterations each time that it is entered, and to run once a call.
const LEAST_HOT_ITERATIONS: f64 = 3.0;
/// It also runs this share as often as the function's hottest. Copying a lesser one mostly disturbs register allocation.
const LEAST_HOT_SHARE: f64 = 1.0 / 4.0;

/// Which of a function's loops are worth a second copy.
pub(crate) struct CopyAllowance {
    instructions: usize,
    least_frequency: f64,
}

impl CopyAllowance {
    pub fn new(body: &Body<'_>) -> Self {
        let frequencies = body.loops().iter().map(|l| body.frequency().of(body.loops().header(l)));
        let least_frequency = frequencies.map(|frequency| LEAST_HOT_SHARE * frequency).fold(1.0, f64::max);
        Self { instructions: MOST_COPIED_IN_FUNCTION, least_frequency }
    }

    /// The number of instructions in a loop that is small and hot enough.
    pub fn check(&self, body: &Body<'_>, l: Loop, preheader: Block) -> Result<usize, Declined> {
        if is_optimized_for_size(body) {
            return Err(Declined::ForSize);
        }
        let insts = body.loops().blocks(l).iter().flat_map(|&block| body.insts(block));
        let size = insts.take(MOST_COPIED_IN_LOOP + 1).count();
        if size > self.instructions.min(MOST_COPIED_IN_LOOP) {
            return Err(Declined::TooLarge);
        }
        let least = self.least_frequency.max(LEAST_HOT_ITERATIONS * body.frequency().of(preheader));
        if body.frequency().of(body.loops().header(l)) < least || body.header().attrs.flags.has(FnFlags::COLD) {
            return Err(Declined::NotHot);
        }
        Ok(size)
    }

    pub fn spend(&mut self, instructions: usize) {
        self.instructions -= instructions;
    }
}

/// How many pairs of ranges a test for overlap may compare. A short run of the loop pays for all of them.
const MOST_RANGE_CHECKS: usize = 4;
/// The accesses that each comparison must save, which is about as many as it has instructions.
const LEAST_GAIN_PER_CHECK: f64 = 6.0;
/// A loop that is known to make fewer iterations is not worth a test.
const LEAST_TESTED_ITERATIONS: i64 = 8;
/// An address that moves needs a new test in each page. With a longer stride, too few iterations share one.
const LONGEST_TESTED_STRIDE: u64 = 64;
/// How many of a page's offsets may fail the test of an address that moves. Each iteration there is tested again.
const WIDEST_MOVING_WINDOW: i64 = 128;
/// The same for an address that stays put. It admits a table of 256 words of 32 bits, which fails one time in four.
const WIDEST_FIXED_WINDOW: i64 = 1280;

/// Whether a test for overlap passes often enough, if it fails at `window` of the offsets in a page.
pub(crate) fn is_usually_clear(window: i64, stride: i64) -> bool {
    let widest = if stride == 0 { WIDEST_FIXED_WINDOW } else { WIDEST_MOVING_WINDOW };
    window <= widest && stride.unsigned_abs() <= LONGEST_TESTED_STRIDE
}

/// Whether a test of `checks` pairs of ranges pays. The fast loop then holds a value of each of these types.
pub(crate) fn check_overlap_test(
    body: &Body<'_>,
    l: Loop,
    checks: usize,
    gain: f64,
    back_edges: Option<i64>,
    held: &[Type],
) -> Result<(), Declined> {
    let is_short = back_edges.is_some_and(|taken| taken < LEAST_TESTED_ITERATIONS - 1);
    if checks > MOST_RANGE_CHECKS || gain < LEAST_GAIN_PER_CHECK * checks as f64 || is_short {
        return Err(Declined::TestTooCostly);
    }
    for class in [Class::General, Class::Vector] {
        let needed = held.iter().filter(|&&ty| Class::of(body, ty) == class).count();
        if needed as i32 > body.pressure().spare_in_loop(l, class).max(0) {
            return Err(Declined::NoRegister);
        }
    }
    Ok(())
}

/// The loads that peeling must save. The peeled iteration still makes one, and the code grows.
const LEAST_PEELING_GAIN: f64 = 3.0;

/// Whether to peel a loop so that it can hold a value of this type in place of loading it.
pub(crate) fn pays_to_peel(body: &Body<'_>, l: Loop, gain: f64, ty: Type) -> bool {
    gain >= LEAST_PEELING_GAIN && body.pressure().spare_in_loop(l, Class::of(body, ty)) > 0
}
