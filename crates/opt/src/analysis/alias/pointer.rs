//! Splits each pointer, once, into a root and a constant offset. A root is a base plus scaled indices.
//!
//! ```text
//! %j = add nsw i64 %i, 1
//! %p = getelementptr {i32, i32}, ptr %a, i64 %j, i32 1    ; the root is `%a + 8 * %i`, and the offset is 12
//! ```
//!
//! Roots are interned, so two pointers differ by a known constant exactly when their roots are equal.

use memopt_cfg::{Block, Dominators};
use memopt_ir::{Flags, Function, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::objects::ObjectFacts;
use super::underlying::{ARGUMENT, Time, UNKNOWN, UnderlyingObject};
use super::uniform::UniformPhis;
use crate::analysis::linear::{self, SMALL};
use crate::analysis::range;
use crate::tables::recycle;

/// The steps of an index that has this many are remembered, which keeps long chains of additions linear.
const LONG_CHAIN: usize = 8;
/// How many values are looked at for the pointer that a phi walks from. Each phi that is a base pays for it.
const MOST_WALKED: usize = 16;
/// A constant worth more bytes stays in its index. Without it, the index would lie far outside the object.
const MOST_PEELED_BYTES: u64 = 1 << 40;
/// A term's bounds count only if they stay this many bits inside the address space, so that sums of a few cannot wrap.
const HEADROOM_BITS: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct RootId(u32);

impl RootId {
    /// All memory that code outside the function can reach.
    pub const SHARED: Self = Self(0);
    /// State that no pointer can reach.
    pub const INACCESSIBLE: Self = Self(1);
    pub const ERRNO: Self = Self(2);
    /// What a program's own allocator may use.
    pub const ALLOCATOR: Self = Self(3);
    const UNSET: Self = Self(u32::MAX);

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Pointer {
    pub root: RootId,
    pub offset: i64,
}

/// An index times a number of bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Term {
    pub index: Value,
    /// Whether the index is zero-extended to the pointer's width. Otherwise it is sign-extended.
    pub is_unsigned: bool,
    pub scale: i64,
    /// What the product is sure to be a multiple of. Only a power of two survives wrapping.
    stride: u64,
}

/// The values that a sum of terms can take.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spread {
    pub stride: u64,
    pub bounds: Option<(i64, i64)>,
}

impl Spread {
    pub const ZERO: Self = Self { stride: 0, bounds: Some((0, 0)) };
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Root {
    /// The root that has no terms.
    pub base_root: RootId,
    /// The `base_root` of the one pointer that the base is computed from through phis and selects, or else its own.
    pub source_root: RootId,
    /// None for the memory that no pointer names.
    pub base: Option<Value>,
    /// The root without its last term, and that term.
    pub step: Option<(RootId, Term)>,
    /// The last block that computes the base or an index. Above it, these values may be of an earlier iteration.
    pub anchor: Block,
    pub underlying: UnderlyingObject,
    pub time: Time,
    /// The width of address arithmetic in its address space.
    pub index_bits: u32,
    /// What all the terms add to the base.
    pub spread: Spread,
    /// What the last term adds.
    pub last_spread: Spread,
}

impl Root {
    /// An offset as the address arithmetic sees it.
    #[inline]
    pub fn wrap(&self, offset: i64) -> i64 {
        let spare = 64 - self.index_bits.clamp(1, 64);
        offset << spare >> spare
    }

    /// Offsets and sizes below this can be added and subtracted without wrapping round the address space.
    #[inline]
    pub fn safe_reach(&self) -> u64 {
        1 << (self.index_bits.clamp(2, 62) - 2)
    }

    /// Whether objects are so much smaller than the address space that sums of `inbounds` terms cannot wrap.
    #[inline]
    pub fn dwarfs_objects(&self) -> bool {
        self.index_bits == 64
    }
}

#[derive(Default)]
pub(super) struct Pointers {
    roots: Vec<Root>,
    by_value: Vec<Pointer>,
    by_step: FxHashMap<(RootId, Term), RootId>,
    /// By index and whether it is unsigned: the width that it was extended to, and what it then was.
    long_chains: FxHashMap<(Value, bool), (u32, Term, i64)>,
    /// By value, whether it was looked at as an index.
    is_linearized: Vec<bool>,
    /// By value, whether some root has it as an index.
    is_index: Vec<bool>,
    /// The indices of the latest chain, each with the scale and the constant that lead to it from the next.
    chain: Vec<(Term, i64)>,
    /// By value, whether some answer depends on its flags.
    pub trusted: Vec<bool>,
    uniform: UniformPhis,
    pending: Vec<Value>,
}

/// What decomposing a pointer reads.
#[derive(Clone, Copy)]
pub(super) struct Scene<'a, 'm> {
    pub f: &'a Function<'m>,
    pub dominators: &'a Dominators,
    pub objects: &'a ObjectFacts,
}

const UNSET: Pointer = Pointer { root: RootId::UNSET, offset: 0 };

impl Pointers {
    pub fn reset(&mut self, value_count: usize) {
        self.roots.clear();
        self.by_value.clear();
        self.by_value.resize(value_count, UNSET);
        recycle(&mut self.by_step, value_count / 8);
        recycle(&mut self.long_chains, 0);
        self.is_linearized.clear();
        self.is_linearized.resize(value_count, false);
        self.is_index.clear();
        self.is_index.resize(value_count, false);
        self.trusted.clear();
        self.trusted.resize(value_count, false);
        self.uniform.reset(value_count);
        // The roots that no pointer names: `SHARED`, `INACCESSIBLE`, `ERRNO` and `ALLOCATOR`.
        for kinds in [UNKNOWN, 0, ARGUMENT, UNKNOWN] {
            self.add_base_root(None, Block::new(0), UnderlyingObject::of_kind(kinds), 0, 64);
        }
    }

    fn add_base_root(
        &mut self,
        base: Option<Value>,
        anchor: Block,
        underlying: UnderlyingObject,
        time: Time,
        index_bits: u32,
    ) -> RootId {
        let base_root = RootId(self.roots.len() as u32);
        self.roots.push(Root {
            base_root,
            source_root: base_root,
            base,
            step: None,
            anchor,
            underlying,
            time,
            index_bits,
            spread: Spread::ZERO,
            last_spread: Spread::ZERO,
        });
        base_root
    }

    #[inline]
    pub fn root(&self, id: RootId) -> &Root {
        &self.roots[id.0 as usize]
    }

    /// Forgets how a pointer or an index was split, and returns whether its users' splits may have come from that. A base
    /// keeps its root.
    #[inline]
    pub fn forget(&mut self, inst: Value) -> bool {
        if self.is_linearized.get_mut(inst.index()).is_some_and(std::mem::take) {
            self.long_chains.remove(&(inst, false));
            self.long_chains.remove(&(inst, true));
            return true;
        }
        let was_passed = self.uniform.forget(inst);
        let Some(known) = self.by_value.get_mut(inst.index()) else { return was_passed };
        let is_derived = self.roots.get(known.root.index()).is_some_and(|root| root.base != Some(inst));
        if is_derived {
            *known = UNSET;
        }
        is_derived || was_passed
    }

    /// Forgets how these pointers were split, and gives those that are bases new roots.
    pub fn forget_roots(&mut self, f: &Function<'_>, pointers: &[Value]) {
        self.allow_for_new_values(f);
        pointers.iter().for_each(|pointer| self.by_value[pointer.index()] = UNSET);
        self.uniform.unsettle(f.value_count());
    }

    /// Whether some root has the value as an index.
    #[inline]
    pub fn is_index(&self, value: Value) -> bool {
        self.is_index.get(value.index()) == Some(&true)
    }

    #[inline(always)]
    pub fn of(&mut self, scene: Scene<'_, '_>, value: Value) -> Pointer {
        match self.by_value.get(value.index()) {
            Some(&known) if known.root != RootId::UNSET => known,
            _ => self.decompose(scene, value),
        }
    }

    /// A pointer that has been split already.
    pub fn known(&self, value: Value) -> Option<Pointer> {
        self.by_value.get(value.index()).copied().filter(|known| known.root != RootId::UNSET)
    }

    pub fn known_root(&self, value: Value) -> Option<RootId> {
        Some(self.known(value)?.root)
    }

    #[inline]
    fn allow_for_new_values(&mut self, f: &Function<'_>) {
        if self.by_value.len() < f.value_count() {
            self.by_value.resize(f.value_count(), UNSET);
            self.trusted.resize(f.value_count(), false);
            self.is_linearized.resize(f.value_count(), false);
            self.is_index.resize(f.value_count(), false);
        }
    }

    /// Most pointers are a few bytes from one that has been split already.
    #[inline(never)]
    fn decompose(&mut self, scene: Scene<'_, '_>, value: Value) -> Pointer {
        let f = scene.f;
        self.allow_for_new_values(f);
        if f.element_type(value) == Type::I8
            && let &[base, index] = f.operands(value)
            && let (known, Some(bytes)) = (self.by_value[base.index()], f.as_signed(index))
            && self.roots.get(known.root.index()).is_some_and(|root| root.index_bits <= 64)
        {
            self.by_value[value.index()] = self.advance(known, bytes as i64);
            return self.by_value[value.index()];
        }
        self.decompose_chain(scene, value)
    }

    #[inline(never)]
    fn decompose_chain(&mut self, scene: Scene<'_, '_>, value: Value) -> Pointer {
        let f = scene.f;
        let mut current = value;
        while self.by_value[current.index()].root == RootId::UNSET {
            match self.derived_from(scene, current) {
                Some(source) => self.pending.push(std::mem::replace(&mut current, source)),
                None => self.by_value[current.index()] = self.opaque(scene, current),
            }
        }
        let mut pointer = self.by_value[current.index()];
        while let Some(derived) = self.pending.pop() {
            pointer = match f.op(derived) {
                Op::Gep => self.index(scene, pointer, derived).unwrap_or_else(|| self.opaque(scene, derived)),
                Op::GlobalOffset => self.advance(pointer, f.as_global_offset(derived).map_or(0, |place| place.1)),
                _ => pointer,
            };
            self.by_value[derived.index()] = pointer;
        }
        pointer
    }

    fn derived_from(&mut self, scene: Scene<'_, '_>, value: Value) -> Option<Value> {
        let f = scene.f;
        match f.op(value) {
            Op::GlobalOffset => Some(f.operand(value, 0)),
            // Unreachable code may define a value by itself.
            _ if !scene.dominators.is_reachable(f.block_of(value)) => None,
            Op::Gep | Op::BitCast => Some(f.operand(value, 0)).filter(|&base| f.ty(base) == f.ty(value)),
            Op::Select => Some(f.operand(value, 1)).filter(|&first| first == f.operand(value, 2)),
            Op::Phi => self.uniform.value_of(f, scene.dominators, value),
            _ => None,
        }
    }

    fn opaque(&mut self, scene: Scene<'_, '_>, base: Value) -> Pointer {
        let Scene { f, objects, .. } = scene;
        let index_bits = f.types().layout().index_bits(f.types().address_space(f.ty(base)).unwrap_or(0));
        let root =
            self.add_base_root(Some(base), f.block_of(base), objects.of(f, base), objects.time(f, base), index_bits);
        if matches!(f.op(base), Op::Phi | Op::Select)
            && let Some(source) = sole_source(f, base)
        {
            // The source is no phi and no `getelementptr`, so it is a base itself.
            if self.by_value[source.index()].root == RootId::UNSET {
                self.by_value[source.index()] = self.opaque(scene, source);
            }
            self.roots[root.index()].source_root = self.root(self.by_value[source.index()].root).source_root;
        }
        Pointer { root, offset: 0 }
    }

    #[inline]
    pub fn advance(&self, pointer: Pointer, bytes: i64) -> Pointer {
        Pointer { offset: self.root(pointer.root).wrap(pointer.offset.wrapping_add(bytes)), ..pointer }
    }

    fn index(&mut self, scene: Scene<'_, '_>, mut pointer: Pointer, gep: Value) -> Option<Pointer> {
        let (f, types) = (scene.f, scene.f.types());
        let mut ty = f.element_type(gep);
        if self.root(pointer.root).index_bits > 64 {
            return None;
        }
        for (position, &index) in f.operands(gep)[1..].iter().enumerate() {
            if position > 0 {
                let Some(element) = types.array_element(ty) else {
                    let field = f.as_unsigned(index)? as u64;
                    pointer = self.advance(pointer, types.member_offset(ty, field)? as i64);
                    ty = types.member(ty, field)?;
                    continue;
                };
                ty = element;
            }
            let size = types.alloc_size(ty)?;
            if let Some(count) = f.as_signed(index) {
                pointer = self.advance(pointer, (count as i64).wrapping_mul(size as i64));
            } else if size != 0 {
                let is_exact = !size.is_power_of_two()
                    && size < SMALL as u64
                    && f.flags(gep).has(Flags::INBOUNDS)
                    && self.root(pointer.root).dwarfs_objects();
                if is_exact {
                    self.trusted[gep.index()] = true;
                }
                let stride = if is_exact { size } else { 1 << size.trailing_zeros() };
                pointer = self.add_term(scene, pointer, Term { index, is_unsigned: false, scale: size as i64, stride });
            }
        }
        Some(pointer)
    }

    /// The pointer plus a term, whose index is simplified first.
    pub fn add_term(&mut self, scene: Scene<'_, '_>, pointer: Pointer, given: Term) -> Pointer {
        let (f, width) = (scene.f, self.root(pointer.root).index_bits);
        self.allow_for_new_values(f);
        let (unit, addend) = Some(self.linearize(f, given.index, given.is_unsigned, width))
            .filter(|(_, addend)| addend.saturating_mul(given.scale).unsigned_abs() <= MOST_PEELED_BYTES)
            .unwrap_or((Term { scale: 1, ..given }, 0));
        let pointer = self.advance(pointer, addend.wrapping_mul(given.scale));
        let scale = unit.scale.wrapping_mul(given.scale);
        let constant =
            if unit.is_unsigned { f.as_unsigned(unit.index).map(|bits| bits as i128) } else { f.as_signed(unit.index) };
        if let Some(count) = constant.or((scale == 0).then_some(0)) {
            return self.advance(pointer, (count as i64).wrapping_mul(scale));
        }
        let stride = given.stride.checked_mul(1 << unit.scale.trailing_zeros()).unwrap_or(given.stride);
        let term = Term { scale, stride, ..unit };
        let root = *self.by_step.entry((pointer.root, term)).or_insert_with(|| {
            self.is_index[term.index.index()] = true;
            let parent = self.roots[pointer.root.index()];
            let last_spread = spread_of(f, term, parent.index_bits);
            let bounds = parent.spread.bounds.zip(last_spread.bounds);
            let bounds = bounds.and_then(|(a, b)| Some((a.0.checked_add(b.0)?, a.1.checked_add(b.1)?)));
            let spread = Spread { stride: gcd(parent.spread.stride, stride), bounds };
            let block = f.block_of(term.index);
            let anchor = if scene.dominators.dominates(block, parent.anchor) { parent.anchor } else { block };
            self.roots.push(Root { step: Some((pointer.root, term)), anchor, spread, last_spread, ..parent });
            RootId(self.roots.len() as u32 - 1)
        });
        Pointer { root, ..pointer }
    }

    /// An index, extended to `width` bits, as a multiple of a simpler one plus a constant.
    fn linearize(&mut self, f: &Function<'_>, index: Value, is_unsigned: bool, width: u32) -> (Term, i64) {
        let (mut term, mut addend) = (Term { index, is_unsigned, scale: 1, stride: 1 }, 0);
        self.chain.clear();
        while let Some((inner, constant)) = self.peel(f, term.index, term.is_unsigned, width) {
            let (scale, sum) = (term.scale * inner.scale, addend + term.scale * constant);
            if scale.abs() >= SMALL || sum.abs() >= SMALL || scale == 0 {
                break;
            }
            self.chain.push((Term { scale: inner.scale, ..term }, constant));
            (term, addend) = (Term { scale, ..inner }, sum);
        }
        if self.chain.len() >= LONG_CHAIN {
            let (mut scale, mut addend) = (1, 0);
            for &(outer, constant) in self.chain.iter().rev() {
                (scale, addend) = (outer.scale * scale, outer.scale * addend + constant);
                self.long_chains.insert((outer.index, outer.is_unsigned), (width, Term { scale, ..term }, addend));
            }
        }
        (term, addend)
    }

    #[inline]
    fn peel(&mut self, f: &Function<'_>, index: Value, is_unsigned: bool, width: u32) -> Option<(Term, i64)> {
        self.is_linearized[index.index()] = true;
        if let Some(&(known_width, term, addend)) = self.long_chains.get(&(index, is_unsigned))
            && known_width == width
        {
            return Some((term, addend));
        }
        let step = linear::peel(f, index, is_unsigned, width)?;
        if step.trusts_flags {
            self.trusted[index.index()] = true;
        }
        Some((Term { index: step.inner, is_unsigned: step.is_unsigned, scale: step.scale, stride: 1 }, step.addend))
    }
}

/// The one loaded or returned pointer that a phi or select walks from. Objects have an [`UnderlyingObject`] to say so.
fn sole_source(f: &Function<'_>, merge: Value) -> Option<Value> {
    let mut web: SmallVec<[Value; MOST_WALKED]> = smallvec![merge];
    let (mut source, mut next) = (None, 0);
    while let Some(&value) = web.get(next) {
        next += 1;
        let inputs = match f.op(value) {
            Op::Phi => f.operands(value),
            Op::Select => &f.operands(value)[1..],
            Op::Gep => &f.operands(value)[..1],
            Op::Load | Op::Call | Op::Invoke | Op::IntToPtr | Op::ExtractValue if source.is_none() => {
                source = Some(value);
                continue;
            }
            _ => return None,
        };
        for input in inputs {
            if !web.contains(input) {
                (web.len() < MOST_WALKED).then(|| web.push(*input))?;
            }
        }
    }
    source
}

fn spread_of(f: &Function<'_>, term: Term, index_bits: u32) -> Spread {
    let limit = 1i128 << index_bits.saturating_sub(HEADROOM_BITS);
    let bounds = range::bounds(f, term.index, !term.is_unsigned).and_then(|(low, high)| {
        let (a, b) = (low.checked_mul(term.scale.into())?, high.checked_mul(term.scale.into())?);
        (a.abs() < limit && b.abs() < limit).then_some((a.min(b) as i64, a.max(b) as i64))
    });
    Spread { stride: term.stride, bounds }
}

pub(super) fn gcd(mut a: u64, mut b: u64) -> u64 {
    // Division is slow, and nearly every stride is zero or a power of two.
    if a & a.wrapping_sub(1) == 0 && b & b.wrapping_sub(1) == 0 {
        return (a | b) & (a | b).wrapping_neg();
    }
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}
