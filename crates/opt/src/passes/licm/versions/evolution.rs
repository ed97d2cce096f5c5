//! A small scalar evolution: values that change by a constant in each iteration of a loop.
//!
//! Besides the header's phis, a cell counts as an induction variable if every iteration adds a constant to it, as in
//! `w->buffer[w->position++]`. That holds as long as only the cell's own stores write it, which the test makes sure of.

use memopt_cfg::{Block, Loop};
use memopt_ir::{Op, Type, Value};
use smallvec::{SmallVec, smallvec};

use crate::body::Body;
use crate::passes::licm::cells::Cell;

/// How many values one sum may have. Each costs the test an addition.
const MOST_LEAVES: usize = 4;
/// Steps below this stay far from overflow when a few are added.
const MOST_STEP: u64 = 1 << 16;

/// In iteration `t` it is the sum of its leaves' first values, `addend` and `t * step`, and wraps like its type.
#[derive(Clone, PartialEq)]
pub(super) struct Recurrence {
    pub leaves: SmallVec<[Value; 2]>,
    pub addend: i64,
    pub step: i64,
}

pub(super) struct Evolution<'a> {
    pub l: Loop,
    pub latch: Block,
    /// The cells that will be in registers.
    pub cells: &'a [&'a Cell],
}

/// What an iteration adds to a cell.
struct Advance {
    /// By the time that one of its loads runs.
    before_load: i64,
    in_all: i64,
}

impl Evolution<'_> {
    pub fn recurrence(&self, body: &mut Body<'_>, value: Value) -> Option<Recurrence> {
        let mut recurrence = self.split(body, value)?;
        for leaf in &mut recurrence.leaves {
            let step = match self.cells.iter().find(|cell| cell.has(*leaf)) {
                Some(cell) => {
                    let advance = self.advance(body, cell, *leaf)?;
                    // One name for all of a cell's loads lets the copies in an unrolled loop share a range.
                    *leaf = cell.first();
                    recurrence.addend = recurrence.addend.wrapping_add(advance.before_load);
                    advance.in_all
                }
                None => self.step(body, *leaf)?,
            };
            if step.unsigned_abs() >= MOST_STEP {
                return None;
            }
            recurrence.step += step;
        }
        Some(recurrence)
    }

    /// An integer or a pointer as a sum of other values and a constant. Its step is yet to be found.
    fn split(&self, body: &mut Body<'_>, value: Value) -> Option<Recurrence> {
        let is_invariant = |body: &Body<'_>, value| !body.loops().contains(self.l, body.block_of(value));
        let mut sum = Recurrence { leaves: smallvec![value], addend: 0, step: 0 };
        if body.ty(value) == Type::PTR {
            let pointer = body.pointer(value);
            if !is_invariant(body, value) {
                let root = body.alias().root(pointer.root);
                sum.leaves[0] = root.base.filter(|_| root.step.is_none())?;
                sum.addend = pointer.offset;
            }
            return Some(sum);
        }
        body.types().int_bits(body.ty(value)).filter(|bits| (u8::BITS..=u64::BITS).contains(bits))?;
        let mut next = 0;
        while let Some(&leaf) = sum.leaves.get(next) {
            if body.op(leaf) != Op::Add || is_invariant(body, leaf) || sum.leaves.len() == MOST_LEAVES {
                next += 1;
                continue;
            }
            sum.leaves[next] = body.operand(leaf, 0);
            match body.as_signed(body.operand(leaf, 1)) {
                Some(constant) => sum.addend = sum.addend.wrapping_add(constant as i64),
                None => sum.leaves.push(body.operand(leaf, 1)),
            }
        }
        Some(sum)
    }

    /// The step of a leaf that is no load.
    fn step(&self, body: &mut Body<'_>, leaf: Value) -> Option<i64> {
        let (l, block) = (self.l, body.block_of(leaf));
        match body.op(leaf) {
            _ if !body.loops().contains(l, block) => Some(0),
            Op::SExt | Op::ZExt => {
                let cell = self.cells.iter().find(|cell| cell.has(body.operand(leaf, 0)))?;
                (!cell.has_any(body, Op::Store)).then_some(0)
            }
            Op::Phi if block == body.loops().header(l) => {
                let next = body.incoming(leaf, self.latch)?;
                self.split(body, next).filter(|next| next.leaves[..] == [leaf]).map(|next| next.addend)
            }
            _ => None,
        }
    }

    /// None unless each store to the cell adds a constant to one of its loads.
    fn advance(&self, body: &mut Body<'_>, cell: &Cell, load: Value) -> Option<Advance> {
        // Each load so far, with what had been added when it ran.
        let mut loads: SmallVec<[(Value, i64); 4]> = SmallVec::new();
        let added_before = |loads: &[(Value, i64)], wanted| Some(loads.iter().find(|&&(load, _)| load == wanted)?.1);
        let mut added = 0;
        for inst in cell.insts() {
            if body.op(inst) == Op::Load {
                loads.push((inst, added));
                continue;
            }
            let stored = self.split(body, body.operand(inst, 0))?;
            // With every store on every path, the order of the members is the order in which they run.
            if stored.leaves.len() != 1 || !body.dominators().dominates(body.block_of(inst), self.latch) {
                return None;
            }
            added = added_before(&loads, stored.leaves[0])?.wrapping_add(stored.addend);
        }
        Some(Advance { before_load: added_before(&loads, load)?, in_all: added })
    }
}

impl Recurrence {
    /// Its value in the first iteration, if that is a constant.
    pub fn constant_start(&self, body: &Body<'_>, preheader: Block) -> Option<i128> {
        let mut sum = i128::from(self.addend);
        for &leaf in &self.leaves {
            let first = if body.op(leaf) == Op::Phi { body.incoming(leaf, preheader)? } else { leaf };
            sum += body.as_signed(first)?;
        }
        Some(sum)
    }
}
