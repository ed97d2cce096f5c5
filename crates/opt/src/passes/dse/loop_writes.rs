//! What is known on an edge: that a loop has just written all of a range, or that a length is zero.
//!
//! ```text
//! memset(%p, 0, 4 * %n)                    ; dead: the loop writes it all, or %n is zero
//! for (%i = 0; %i < %n; %i++)
//!   store i32 %i, ptr %p + 4 * %i
//! ```
//!
//! A loop writes all of a range if its stores run on every iteration, move with its counter and leave no gaps. Costs one
//! sort of each loop's stores.

use memopt_cfg::{Block, Graph, Loop};
use memopt_ir::{Flags, Op, Predicate, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::overwrite::{Overlap, Overwrite, Overwrites};
use super::piece::{Shape, Span, WrittenBytes};
use crate::analysis::alias::{Pointer, RootId, Term};
use crate::analysis::conditions::comparison;
use crate::body::Body;
use crate::facts::effects;
use crate::legality::induction::CountedExit;

/// A length that is shifted further than this is no count of elements, and its scale could overflow.
const LONGEST_SHIFT: i128 = 30;

/// A length in bytes, as a number of elements.
#[derive(Clone, Copy)]
pub(super) struct Length {
    pub count: Value,
    scale: i128,
    /// Whether a negative count would make the length more than any object has.
    is_natural: bool,
}

fn unextended(body: &Body<'_>, value: Value) -> Value {
    if matches!(body.op(value), Op::ZExt | Op::SExt) { body.operand(value, 0) } else { value }
}

impl Length {
    pub fn of(body: &Body<'_>, piece: &WrittenBytes) -> Option<Self> {
        let Some(Shape::Length(length)) = piece.shape else { return None };
        let width = body.alias().root(piece.root()).index_bits;
        body.types().int_bits(body.ty(length)).filter(|&bits| bits == width && bits <= u64::BITS)?;
        let factor = match body.op(length) {
            Op::Mul => body.as_signed(body.operand(length, 1)).filter(|&scale| scale > 1),
            Op::Shl => {
                body.as_signed(body.operand(length, 1)).filter(|n| (1..=LONGEST_SHIFT).contains(n)).map(|n| 1 << n)
            }
            _ => None,
        };
        let (wide, scale) = factor.map_or((length, 1), |scale| (body.operand(length, 0), scale));
        let count = unextended(body, wide);
        let cannot_wrap = factor.is_none()
            || body.flags(length).any(Flags::NSW | Flags::NUW)
            || scale << body.types().int_bits(body.ty(count))? <= 1 << width;
        let is_natural = match body.op(wide) {
            Op::ZExt => body.flags(wide).has(Flags::NNEG),
            Op::SExt if !cannot_wrap => return None,
            _ => cannot_wrap,
        };
        Some(Self { count, scale, is_natural })
    }
}

#[derive(Clone, Copy)]
pub(super) enum EdgeFact {
    /// The loop has written this.
    LoopWrote(Loop, Overwrite),
    /// The loop has written `count` elements from `start` on, or `count` is negative and `is_signed`.
    LoopWroteElements { by: Loop, start: Pointer, count: Value, scale: i64, is_signed: bool },
    /// The count is zero, or negative if `is_signed`.
    Empty { count: Value, is_signed: bool },
}

impl EdgeFact {
    /// The root, without indices, of what the loop has written.
    pub fn object(&self, body: &Body<'_>) -> Option<RootId> {
        match *self {
            Self::LoopWrote(_, Overwrite { pointer: start, .. }) | Self::LoopWroteElements { start, .. } => {
                Some(body.alias().root(start.root).base_root)
            }
            Self::Empty { .. } => None,
        }
    }

    pub fn overlap_with(&self, body: &Body<'_>, piece: &WrittenBytes) -> Overlap {
        // A write in the loop comes after some of its iterations.
        let is_before = |l| piece.write_loop.is_none_or(|inner| !body.loops().encloses(l, inner));
        let length = |count, is_signed: bool| {
            Length::of(body, piece).filter(|length| length.count == count && (length.is_natural || !is_signed))
        };
        let is_covered = match *self {
            Self::LoopWrote(l, overwrite) if is_before(l) => return overwrite.overlap_with(body, piece),
            Self::LoopWrote(..) => false,
            Self::LoopWroteElements { by, start, count, scale, is_signed } => {
                is_before(by)
                    && start == piece.location.pointer
                    && length(count, is_signed).is_some_and(|length| length.scale == scale.into())
            }
            Self::Empty { count, is_signed } => length(count, is_signed).is_some(),
        };
        if is_covered { Overlap::All } else { Overlap::Nothing }
    }
}

/// By block: the facts of the edges from it, each with its target.
pub(super) type EdgeFacts = FxHashMap<Block, Vec<(Block, EdgeFact)>>;

/// A write of constant size that has run whenever its block has.
#[derive(Clone, Copy)]
struct Write {
    block: Block,
    pointer: Pointer,
    end: i64,
}

/// The facts that concern what a copy or a `memset` writes.
pub(super) fn find(body: &mut Body<'_>, overwrites: &Overwrites) -> EdgeFacts {
    if body.loops().is_empty() {
        return EdgeFacts::default();
    }
    let intrinsics = overwrites.iter().filter(|&&(inst, _)| effects::is_plain_mem_intrinsic(body.program, body, inst));
    let objects: FxHashSet<_> =
        intrinsics.map(|(_, intrinsic)| body.alias().root(intrinsic.pointer.root).base_root).collect();
    if objects.is_empty() {
        return EdgeFacts::default();
    }
    let mut facts = EdgeFacts::default();
    let mut by_loop = vec![Vec::new(); body.loops().len()];
    let add = |body: &Body<'_>, by_loop: &mut [Vec<Write>], block, overwrite: &Overwrite| {
        if let Some(l) = body.loops().innermost(block)
            && let Some(span) = overwrite.span(body).filter(|_| overwrite.argument.is_none())
        {
            by_loop[l.index()].push(Write { block, pointer: overwrite.pointer, end: span.end });
        }
    };
    for &(inst, ref overwrite) in overwrites.iter() {
        add(body, &mut by_loop, body.block_of(inst), overwrite);
    }
    // Inner loops first: what one writes is a single write to the loop around it.
    for l in body.loops().iter().rev() {
        let mut writes = std::mem::take(&mut by_loop[l.index()]);
        if writes.is_empty() {
            continue;
        }
        let Some(exit) = CountedExit::of(body, l) else { continue };
        writes.retain(|write| body.dominators().dominates(write.block, exit.latch));
        for run in runs(body, writes) {
            let Some(fact) = StridedRun::of(body, l, exit, run).and_then(|run| run.fact(body)) else { continue };
            if !fact.object(body).is_some_and(|object| objects.contains(&object)) {
                continue;
            }
            facts.entry(exit.exiting).or_default().push((exit.target, fact));
            if let (EdgeFact::LoopWrote(_, overwrite), [_]) = (fact, body.predecessors(exit.target)) {
                add(body, &mut by_loop, exit.target, &overwrite);
            }
        }
    }
    add_guards(body, &mut facts);
    facts
}

/// Joins the writes that touch. All their blocks dominate the latch, so one of them is the last.
fn runs(body: &Body<'_>, mut writes: Vec<Write>) -> Vec<Write> {
    writes.sort_by_key(|write| write.pointer);
    writes.dedup_by(|next, run| {
        let touches = next.pointer.root == run.pointer.root && next.pointer.offset <= run.end;
        if touches {
            run.end = run.end.max(next.end);
            run.block = if body.dominators().dominates(run.block, next.block) { next.block } else { run.block };
        }
        touches
    });
    writes
}

/// A run that moves with a loop's counter and leaves no gaps.
struct StridedRun {
    by: Loop,
    exit: CountedExit,
    /// Where the run is when the counter is zero. For a counter that is a pointer, where it is on the first iteration.
    origin: Pointer,
    size: i64,
    /// How an integer counter enters the address.
    term: Option<Term>,
    /// How far it moves on each iteration.
    stride: i64,
    /// Whether it is also written on the iteration that leaves.
    precedes_test: bool,
}

impl StridedRun {
    fn of(body: &mut Body<'_>, by: Loop, exit: CountedExit, run: Write) -> Option<Self> {
        let root = *body.alias().root(run.pointer.root);
        let offset = run.pointer.offset;
        let (origin, term) = match root.step {
            Some((root, term)) if term.index == exit.counter => (Pointer { root, offset }, Some(term)),
            None if root.base == Some(exit.counter) => {
                let start = body.pointer(exit.start);
                (body.alias().advance(start, offset), None)
            }
            _ => return None,
        };
        let size = run.end - offset;
        let stride = exit.step.checked_mul(term.map_or(1, |term| term.scale))?;
        let precedes_test = body.dominators().dominates(run.block, exit.exiting);
        let is_fixed = !body.loops().contains(by, body.alias().root(origin.root).anchor);
        let leaves_no_gaps = stride.checked_abs()? <= size;
        (is_fixed && leaves_no_gaps).then_some(Self { by, exit, origin, size, term, stride, precedes_test })
    }

    fn fact(&self, body: &mut Body<'_>) -> Option<EdgeFact> {
        let Some(iterations) = self.exit.iterations(body) else { return self.counted(body) };
        let moves = iterations.checked_sub((!self.precedes_test).into()).filter(|&moves| moves >= 0)?;
        let Span { start, end } = self.span(body, moves)?;
        let pointer = Pointer { offset: start, ..self.origin };
        Some(EdgeFact::LoopWrote(self.by, Overwrite::sized(body, pointer, end.abs_diff(start))))
    }

    /// What is written when the run moves this many times.
    fn span(&self, body: &Body<'_>, moves: i64) -> Option<Span> {
        let mut first = self.origin.offset;
        if let Some(term) = self.term {
            let start = i64::try_from(body.as_signed(self.exit.start)?).ok()?;
            let last = start.checked_add(moves.checked_mul(self.exit.step)?)?;
            if term.is_unsigned && start.min(last) < 0 {
                return None;
            }
            first = first.checked_add(start.checked_mul(term.scale)?)?;
        }
        let last = first.checked_add(moves.checked_mul(self.stride)?)?;
        Some(first.min(last)..first.max(last).checked_add(self.size)?)
    }

    /// For a loop that goes up one element at a time to a bound that is not constant.
    fn counted(&self, body: &mut Body<'_>) -> Option<EdgeFact> {
        let Self { by, exit, origin: start, stride: scale, .. } = *self;
        let tests_next = exit.ahead == exit.step && self.precedes_test;
        if scale <= 0 || !(tests_next || exit.ahead == 0) {
            return None;
        }
        let width = body.alias().root(start.root).index_bits;
        let is_narrow = |body: &Body<'_>, value| body.types().int_bits(body.ty(value)) < Some(width);
        let Some(term) = self.term else {
            let from = body.pointer(exit.start);
            let to = body.pointer(exit.bound);
            let (root, term) = body.alias().root(to.root).step?;
            let is_end = Pointer { root, ..to } == from && term.scale == scale && exit.stays_while == Predicate::NE;
            // A wide count may wrap the end round to fewer elements, and then wraps a length of that scale alike.
            let is_signed = !term.is_unsigned && is_narrow(body, term.index);
            return is_end.then_some(EdgeFact::LoopWroteElements { by, start, count: term.index, scale, is_signed });
        };
        let counts_up = body.as_signed(exit.start) == Some(0) && exit.step == 1;
        let is_signed = exit.stays_while.has(Predicate::SIGNED) || !term.is_unsigned && is_narrow(body, exit.counter);
        let fact = EdgeFact::LoopWroteElements { by, start, count: unextended(body, exit.bound), scale, is_signed };
        (counts_up && matches!(exit.order(), Predicate::NE | Predicate::LT)).then_some(fact)
    }
}

/// Adds the branches that skip a loop because it has nothing to do.
fn add_guards(body: &Body<'_>, facts: &mut EdgeFacts) {
    let count_of = |(_, fact): &(Block, EdgeFact)| {
        if let EdgeFact::LoopWroteElements { count, .. } = *fact { Some(count) } else { None }
    };
    let counts: FxHashSet<Value> = facts.values().flatten().filter_map(count_of).collect();
    if counts.is_empty() {
        return;
    }
    for &block in body.dominators().rpo() {
        for &target in body.successors(block) {
            let Some((tested, predicate, limit)) = comparison(body, block, target) else { continue };
            let count = unextended(body, tested);
            let is_signed = predicate.has(Predicate::SIGNED);
            let relation = (predicate.without(Predicate::SIGNED), body.as_signed(limit));
            let is_empty = matches!(relation, (Predicate::EQ | Predicate::LE, Some(0)) | (Predicate::LT, Some(1)));
            if is_empty && counts.contains(&count) {
                facts.entry(block).or_default().push((target, EdgeFact::Empty { count, is_signed }));
            }
        }
    }
}
