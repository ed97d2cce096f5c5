//! Separates the constant in an index from the rest.

use memopt_ir::{Flags, Function, Op, Value};
use rustc_hash::FxHashMap;

use crate::analysis::linear::{self, Step};

/// An index, extended and then multiplied.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Term {
    pub index: Value,
    pub is_unsigned: bool,
    pub scale: i64,
}

impl Term {
    fn times(self, factor: i64) -> Self {
        Self { scale: self.scale.wrapping_mul(factor), ..self }
    }
}

/// One or two terms and a constant.
#[derive(Clone, Copy)]
pub(super) struct Sum {
    pub first: Term,
    pub second: Option<Term>,
    pub constant: i64,
}

/// An index, and how it is extended to offsets of `width` bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Extended {
    index: Value,
    is_unsigned: bool,
    width: u32,
}

/// One term and a constant.
#[derive(Clone, Copy)]
struct Linear {
    term: Term,
    constant: i64,
}

impl Linear {
    fn times_plus(self, factor: i64, addend: i64) -> Self {
        Self { term: self.term.times(factor), constant: self.constant.wrapping_mul(factor).wrapping_add(addend) }
    }
}

/// Remembers each step, so that a long chain of additions is walked once.
#[derive(Default)]
pub(super) struct Indices {
    known: FxHashMap<Extended, Linear>,
    /// The indices on the way down one chain, each with the step that makes it from the next.
    pending: Vec<(Extended, Step)>,
}

impl Indices {
    /// An index of a `getelementptr` whose offsets have `width` bits, times the size of its element.
    pub fn split(&mut self, f: &Function<'_>, index: Value, size: i64, width: u32) -> Sum {
        let Linear { term, constant } = self.chain(f, Term { index, is_unsigned: false, scale: size }, width);
        let whole = Sum { first: term, second: None, constant };
        let Some(bits) = f.types().int_bits(f.ty(term.index)).filter(|&bits| bits <= width) else { return whole };
        let needed = linear::flags_to_extend(Op::Add, bits, term.is_unsigned, width);
        if f.op(term.index) != Op::Add || !f.flags(term.index).has(needed) {
            return whole;
        }
        // As in `row * length + (column + 1)`.
        let left = self.chain(f, Term { index: f.operand(term.index, 0), ..term }, width);
        let right = self.chain(f, Term { index: f.operand(term.index, 1), ..term }, width);
        match left.constant.wrapping_add(right.constant) {
            0 => whole,
            inner => Sum { first: left.term, second: Some(right.term), constant: constant.wrapping_add(inner) },
        }
    }

    /// Looks through extensions, and through arithmetic with constants.
    fn chain(&mut self, f: &Function<'_>, given: Term, width: u32) -> Linear {
        let mut current = Extended { index: given.index, is_unsigned: given.is_unsigned, width };
        let mut sum = loop {
            let Extended { index, is_unsigned, .. } = current;
            let Some(step) = peel(f, index, is_unsigned, width) else {
                break Linear { term: Term { index, is_unsigned, scale: 1 }, constant: 0 };
            };
            if let Some(&known) = self.known.get(&current) {
                break known;
            }
            self.pending.push((current, step));
            current = Extended { index: step.inner, is_unsigned: step.is_unsigned, width };
        };
        while let Some((index, step)) = self.pending.pop() {
            sum = sum.times_plus(step.scale, step.addend);
            self.known.insert(index, sum);
        }
        sum.times_plus(given.scale, 0)
    }
}

/// Reads `zext nneg` as a sign extension where only that reveals a constant.
fn peel(f: &Function<'_>, index: Value, is_unsigned: bool, width: u32) -> Option<Step> {
    let step = linear::peel(f, index, is_unsigned, width)?;
    let adds = |is_unsigned| linear::peel(f, step.inner, is_unsigned, width).is_some_and(|inner| inner.addend != 0);
    let is_signed = f.op(index) == Op::ZExt && f.flags(index).has(Flags::NNEG) && !adds(true) && adds(false);
    Some(Step { is_unsigned: step.is_unsigned && !is_signed, ..step })
}
