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

/// Remembers each step, so that a long chain of additions is walked once.
#[derive(Default)]
pub(super) struct Indices {
    known: FxHashMap<(Value, bool, u32), (Term, i64)>,
    pending: Vec<(Value, bool, Step)>,
}

impl Indices {
    /// An index of a `getelementptr` whose offsets have `width` bits, times the size of its element.
    pub fn split(&mut self, f: &Function<'_>, index: Value, size: i64, width: u32) -> Sum {
        let (term, constant) = self.chain(f, Term { index, is_unsigned: false, scale: size }, width);
        let whole = Sum { first: term, second: None, constant };
        let Some(bits) = f.types().int_bits(f.ty(term.index)).filter(|&bits| bits <= width) else { return whole };
        let needed = linear::flags_to_extend(Op::Add, bits, term.is_unsigned, width);
        if f.op(term.index) != Op::Add || !f.flags(term.index).has(needed) {
            return whole;
        }
        // As in `row * length + (column + 1)`.
        let [(first, left), (second, right)] =
            [0, 1].map(|side| self.chain(f, Term { index: f.operand(term.index, side), ..term }, width));
        match left.wrapping_add(right) {
            0 => whole,
            inner => Sum { first, second: Some(second), constant: constant.wrapping_add(inner) },
        }
    }

    fn chain(&mut self, f: &Function<'_>, given: Term, width: u32) -> (Term, i64) {
        let Term { mut index, mut is_unsigned, .. } = given;
        let (mut term, mut constant) = loop {
            let Some(step) = peel(f, index, is_unsigned, width) else {
                break (Term { index, is_unsigned, scale: 1 }, 0);
            };
            if let Some(&known) = self.known.get(&(index, is_unsigned, width)) {
                break known;
            }
            self.pending.push((index, is_unsigned, step));
            (index, is_unsigned) = (step.inner, step.is_unsigned);
        };
        while let Some((index, is_unsigned, step)) = self.pending.pop() {
            (term, constant) = (term.times(step.scale), constant.wrapping_mul(step.scale).wrapping_add(step.addend));
            self.known.insert((index, is_unsigned, width), (term, constant));
        }
        (term.times(given.scale), constant.wrapping_mul(given.scale))
    }
}

/// Reads `zext nneg` as a sign extension where only that reveals a constant.
fn peel(f: &Function<'_>, index: Value, is_unsigned: bool, width: u32) -> Option<Step> {
    let step = linear::peel(f, index, is_unsigned, width)?;
    let adds = |is_unsigned| linear::peel(f, step.inner, is_unsigned, width).is_some_and(|inner| inner.addend != 0);
    let is_signed = f.op(index) == Op::ZExt && f.flags(index).has(Flags::NNEG) && !adds(true) && adds(false);
    Some(Step { is_unsigned: step.is_unsigned && !is_signed, ..step })
}
