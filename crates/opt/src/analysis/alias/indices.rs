//! Tells two elements of one array apart by what branches, loop counters and wrapping sums say of their indices.
//!
//! ```text
//! br (icmp ne %i, %j), %then, %else
//! then:
//!   store 0, a[%i]    ; does not write a[%j]
//! ```
//!
//! What is known of the indices when an instruction runs is known of the memory that it touches, so the answers hold
//! for any path to it. Only the uses of the indices are searched, and nothing is kept.

use memopt_cfg::{Block, Dominators, Graph};
use memopt_ir::{Flags, Function, Op, Predicate, Value};
use smallvec::{SmallVec, smallvec};

use super::{Alias, Location, Query, RootId};
use crate::analysis::conditions::comparison;
use crate::analysis::linear::{self, SMALL};
use crate::facts::Program;
use crate::facts::effects::{self, accessed};

/// How many values computed from an index are looked at. It keeps a query's time constant.
const MOST_DERIVED: usize = 32;
/// How many extensions and additions of constants are looked through. Optimized code has one of each.
const MOST_STEPS: usize = 4;
/// A width to which any index can be extended, so that only arithmetic that cannot wrap is looked through.
const EXACT_BITS: u32 = 128;
/// Two `inbounds` terms and a distance cannot wrap together if the distance is this many bits below the sign bit.
const HEADROOM_BITS: u32 = 3;
/// Further from zero than any difference of two 64-bit integers.
const FAR: i128 = 1 << 80;

/// An integer and whether it is read as unsigned. None is zero.
type Atom = Option<(Value, bool)>;

/// The values that a difference can have.
#[derive(Clone, Copy)]
struct Interval {
    least: i128,
    most: i128,
    except: Option<i128>,
}

impl Interval {
    const ALL: Self = Self { least: -FAR, most: FAR, except: None };

    /// The numbers that stand in this relation to `limit`.
    fn related(order: Predicate, limit: i128) -> Self {
        let strict = i128::from(!order.has(Predicate::EQ));
        Self {
            least: if order.has(Predicate::LT) { -FAR } else { limit + strict },
            most: if order.has(Predicate::GT) { FAR } else { limit - strict },
            except: (order == Predicate::NE).then_some(limit),
        }
    }

    fn meet(self, other: Self) -> Self {
        Self {
            least: self.least.max(other.least),
            most: self.most.min(other.most),
            except: self.except.or(other.except),
        }
    }

    fn negated(self) -> Self {
        Self { least: -self.most, most: -self.least, except: self.except.map(|value| -value) }
    }

    fn plus(self, addend: i128) -> Self {
        Self { least: self.least + addend, most: self.most + addend, except: self.except.map(|value| value + addend) }
    }
}

/// An integer as an atom plus a constant, with no wrapping.
fn exact(f: &Function<'_>, mut value: Value, mut is_unsigned: bool) -> (Atom, i128) {
    let mut addend = 0;
    for _ in 0..MOST_STEPS {
        let Some(step) = linear::peel(f, value, is_unsigned, EXACT_BITS).filter(|step| step.scale == 1) else { break };
        (value, is_unsigned, addend) = (step.inner, step.is_unsigned, addend + i128::from(step.addend));
    }
    match if is_unsigned { f.as_unsigned(value).map(|bits| bits as i128) } else { f.as_signed(value) } {
        Some(constant) => (None, addend + constant),
        None => (Some((value, is_unsigned)), addend),
    }
}

/// An integer that equals `inner * scale + addend` in its low `bits` bits, whatever wraps on the way.
struct Congruence {
    inner: Value,
    scale: u64,
    addend: u64,
    bits: u32,
}

impl Congruence {
    /// Looks through arithmetic with constants, and through masks of the low bits, as in `(i + 1) & 7`.
    fn of(f: &Function<'_>, value: Value) -> Option<Self> {
        let bits = f.types().int_bits(f.ty(value)).filter(|&bits| bits <= u64::BITS)?;
        let mut known = Self { inner: value, scale: 1, addend: 0, bits };
        for _ in 0..MOST_STEPS {
            let op = f.op(known.inner);
            let Some(constant) = op.is_binary().then(|| f.as_unsigned(f.operand(known.inner, 1))).flatten() else {
                break;
            };
            let constant = constant as u64;
            let scaled = known.scale.wrapping_mul(constant);
            match op {
                Op::Add => known.addend = known.addend.wrapping_add(scaled),
                Op::Sub => known.addend = known.addend.wrapping_sub(scaled),
                Op::Mul => known.scale = scaled,
                Op::Shl if constant < bits.into() => known.scale <<= constant,
                Op::And => known.bits = known.bits.min(constant.trailing_ones()),
                _ => break,
            }
            known.inner = f.operand(known.inner, 0);
        }
        Some(known)
    }
}

/// Whether `x - y` cannot be between `least` and `most`, because the two are a constant apart in their low bits.
fn low_bits_exclude(f: &Function<'_>, x: Atom, y: Atom, least: i128, most: i128) -> bool {
    let congruence = |atom: Atom| Congruence::of(f, atom?.0);
    let (Some(x), Some(y)) = (congruence(x), congruence(y)) else { return false };
    if x.inner != y.inner || x.scale != y.scale {
        return false;
    }
    let difference = i128::from(x.addend.wrapping_sub(y.addend));
    let first_from_least = least + (difference - least).rem_euclid(1 << x.bits.min(y.bits));
    first_from_least > most
}

/// What taking an edge says of `x - y`.
fn on_edge(f: &Function<'_>, from: Block, to: Block, x: Atom, y: Atom) -> Interval {
    let is_narrow = |&(left, _, _): &_| f.types().int_bits(f.ty(left)).is_some_and(|bits| bits <= 64);
    let Some((left, predicate, right)) = comparison(f, from, to).filter(is_narrow) else { return Interval::ALL };
    let order = predicate.without(Predicate::SIGNED);
    let is_signed = predicate.has(Predicate::SIGNED);
    let test = f.operand(f.terminator(from), 0);
    let mut known = Interval::ALL;
    // What is below a positive number, as unsigned, is not negative.
    let is_small = !is_signed && !order.has(Predicate::GT) && f.as_signed(right).is_some_and(|limit| limit >= 0);
    let holds_both_ways = is_small || order == Predicate::EQ || f.flags(test).has(Flags::SAMESIGN);
    for is_unsigned in [false, true] {
        let (a, a_addend) = exact(f, left, is_unsigned);
        let (b, b_addend) = exact(f, right, is_unsigned);
        let mut difference = match is_unsigned != is_signed || holds_both_ways {
            true => Interval::related(order, b_addend - a_addend),
            false if order.has(Predicate::EQ) => continue,
            false => Interval::related(Predicate::NE, b_addend - a_addend),
        };
        if is_small {
            difference = difference.meet(Interval::related(Predicate::GE, -a_addend));
        }
        if (a, b) == (x, y) {
            known = known.meet(difference);
        } else if (a, b) == (y, x) {
            known = known.meet(difference.negated());
        }
    }
    known
}

/// The users of a value and, where `passes_on` says so of one, its users too.
pub(super) fn descendants(
    f: &Function<'_>,
    value: Value,
    passes_on: impl Fn(Value) -> bool,
) -> SmallVec<[Value; MOST_DERIVED]> {
    let mut found: SmallVec<[Value; MOST_DERIVED]> = smallvec![value];
    let mut next = 0;
    while let Some(&member) = found.get(next) {
        if next == 0 || passes_on(member) {
            let room = MOST_DERIVED - found.len();
            found.extend(f.users(member).take(room));
        }
        next += 1;
    }
    found
}

fn adds_constant(f: &Function<'_>, value: Value) -> bool {
    matches!(f.op(value), Op::Add | Op::Sub | Op::Or) && f.op(f.operand(value, 1)) == Op::Int
}

/// What the branches that lead to a block say of `x - y`.
fn tested_before(f: &Function<'_>, dominators: &Dominators, block: Block, x: Atom, y: Atom) -> Interval {
    let Some((index, _)) = x.or(y).filter(|_| x != y) else { return Interval::related(Predicate::EQ, 0) };
    let passes_on = |value| matches!(f.op(value), Op::SExt | Op::ZExt | Op::ICmp) || adds_constant(f, value);
    let mut known = Interval::ALL;
    for branch in descendants(f, index, passes_on).into_iter().filter(|&user| f.op(user) == Op::Br) {
        let from = f.block_of(branch);
        for &to in f.successors(from) {
            if f.predecessors(to).len() == 1 && dominators.dominates(to, block) {
                known = known.meet(on_edge(f, from, to, x, y));
            }
        }
    }
    known
}

/// What is known of `counter - other`, if the one counts in a loop in which the other does not change.
fn counted(f: &Function<'_>, dominators: &Dominators, counter: Atom, other: Atom) -> Option<Interval> {
    let (phi, is_unsigned) = counter.filter(|&(phi, _)| f.op(phi) == Op::Phi && f.operands(phi).len() == 2)?;
    let (header, sources) = (f.block_of(phi), f.incoming_blocks(phi));
    other.is_none_or(|(other, _)| dominators.strictly_dominates(f.block_of(other), header)).then_some(())?;
    let inputs = [0, 1].map(|place| exact(f, f.operand(phi, place), is_unsigned));
    let back = inputs.iter().position(|input| input.0 == counter)?;
    let (start, addend) = inputs[1 - back];
    let (_, step) = inputs[back];
    let mut first = tested_before(f, dominators, sources[1 - back], start, other);
    first = first.meet(on_edge(f, sources[1 - back], header, start, other)).plus(addend);
    let next = on_edge(f, sources[back], header, counter, other).plus(step);
    let upward = |interval: Interval| if step < 0 { interval.negated() } else { interval };
    let (first, next) = (upward(first), upward(next));
    let most = match next.except {
        Some(end) if step.abs() == 1 && first.most < end => end - 1,
        _ => first.most.max(next.most),
    };
    Some(upward(Interval { least: first.least, most, except: None }))
}

/// The one term in which the roots of an instruction's location and of a query's differ.
struct DifferingTerms {
    /// For each, the root that ends in that term. None for one that lacks it, whose index is then zero.
    own: Option<RootId>,
    other: Option<RootId>,
    scale: i64,
}

/// Whether `access` is sure to run whenever `inst` does.
pub(super) fn runs_with(
    program: &Program<'_>,
    f: &Function<'_>,
    dominators: &Dominators,
    access: Value,
    inst: Value,
) -> bool {
    if f.block_of(access) != f.block_of(inst) {
        return dominators.dominates(f.block_of(access), f.block_of(inst));
    }
    let rest = std::iter::successors(Some(inst), |&inst| f.next(inst)).take(MOST_DERIVED);
    let mut certain = rest.take_while(|&inst| !effects::may_not_transfer_execution(program, f, inst));
    !f.comes_before(inst, access) || certain.any(|inst| inst == access)
}

impl Alias<'_> {
    /// Whether a location of `inst` and the query's, which have one base, are different elements when `inst` runs.
    pub(super) fn indices_differ(
        &self,
        f: &Function<'_>,
        dominators: &Dominators,
        inst: Value,
        own: &Location,
        query: &Query,
    ) -> bool {
        let other = &query.location;
        let (Some(own_size), Some(other_size)) = (own.extent.limit(), other.extent.limit()) else { return false };
        let Some(terms) = self.differing_terms(own.pointer.root, other.pointer.root) else { return false };
        let Some(distance) = other.pointer.offset.checked_sub(own.pointer.offset) else { return false };
        if own_size.max(other_size).max(distance.unsigned_abs()) >= SMALL as u64 {
            return false;
        }
        let index_bits = self.root(own.pointer.root).index_bits;
        let (x, y) = (self.last_index(terms.other), self.last_index(terms.own));
        let is_truncated = |(index, _)| f.types().int_bits(f.ty(index)) > Some(index_bits);
        if [x, y].into_iter().flatten().any(is_truncated) {
            return false;
        }
        // The two share a byte if `x - y` is in this range, or if the addresses wrap.
        let least = i128::from((-(other_size as i64) - distance).div_euclid(terms.scale) + 1);
        let most = i128::from((own_size as i64 - distance - 1).div_euclid(terms.scale));
        let half_space = 1 << (index_bits - 1);
        let span = i128::from(distance.abs()) + i128::from(own_size.max(other_size));
        let is_bounded = |difference: i128| difference * i128::from(terms.scale) + span < half_space;
        let cannot_wrap = || {
            let mut roots = [terms.own, terms.other].into_iter().flatten();
            span < half_space >> HEADROOM_BITS && roots.all(|root| self.cannot_wrap(f, dominators, root, inst))
        };
        if low_bits_exclude(f, x, y, least, most) && cannot_wrap() {
            return true;
        }
        if !dominators.dominates(self.anchor(other), query.within) {
            return false;
        }
        let known = tested_before(f, dominators, f.block_of(inst), x, y)
            .meet(counted(f, dominators, x, y).unwrap_or(Interval::ALL))
            .meet(counted(f, dominators, y, x).map_or(Interval::ALL, Interval::negated));
        let is_excluded = most < known.least || least > known.most || least == most && known.except == Some(least);
        is_excluded && (is_bounded(known.least.abs().max(known.most.abs())) || cannot_wrap())
    }

    fn last_index(&self, root: Option<RootId>) -> Atom {
        let (_, term) = self.root(root?).step?;
        Some((term.index, term.is_unsigned))
    }

    fn differing_terms(&self, mut a: RootId, mut b: RootId) -> Option<DifferingTerms> {
        while a != b {
            let (own, other, scale) = match (self.root(a).step, self.root(b).step) {
                (Some((parent, term)), _) if parent == b => (Some(a), None, term.scale),
                (_, Some((parent, term))) if parent == a => (None, Some(b), term.scale),
                (Some((a_parent, a_term)), Some((b_parent, b_term))) => {
                    if a_parent == b_parent && a_term.scale == b_term.scale {
                        (Some(a), Some(b), a_term.scale)
                    } else if a_term == b_term {
                        (a, b) = (a_parent, b_parent);
                        continue;
                    } else {
                        return None;
                    }
                }
                _ => return None,
            };
            return (1..SMALL).contains(&scale).then_some(DifferingTerms { own, other, scale });
        }
        None
    }

    /// Whether a root's last term is too small to wrap when `inst` runs, by its type or by an `inbounds` access.
    fn cannot_wrap(&self, f: &Function<'_>, dominators: &Dominators, root: RootId, inst: Value) -> bool {
        let Some((parent, term)) = self.root(root).step else { return true };
        let is_accessed = |gep: Value| {
            let derived = descendants(f, gep, |user| f.op(user) == Op::Gep);
            let mut accesses = derived.iter().filter(|&&user| matches!(f.op(user), Op::Load | Op::Store));
            accesses.any(|&access| {
                let (address, _) = accessed(f, access);
                f.op(address) == Op::Gep
                    && derived.contains(&address)
                    && runs_with(self.program, f, dominators, access, inst)
            })
        };
        let adds_term = |&gep: &Value| {
            f.op(gep) == Op::Gep
                && f.flags(gep).has(Flags::INBOUNDS)
                && self.pointers.known_root(gep) == Some(root)
                && self.pointers.known_root(f.operand(gep, 0)) == Some(parent)
        };
        let uses = || descendants(f, term.index, |user| adds_constant(f, user)).into_iter();
        self.root(root).last_spread.bounds.is_some()
            || self.root(root).dwarfs_objects() && uses().filter(adds_term).any(is_accessed)
    }
}
