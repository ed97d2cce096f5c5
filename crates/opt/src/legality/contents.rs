//! What a load would find, given the instruction that last wrote or read its bytes.

use memopt_ir::{Flags, GlobalFlags, MetadataKind, Op, Ordering, Type, Value};
use memopt_memssa::Access;

use super::coercion::{Coercion, Fidelity, has_constants, plain_size};
use super::operands;
use crate::analysis::alias::{AliasTags, Location};
use crate::body::Body;
use crate::facts::Known;
use crate::facts::effects;

/// How many copies of copies a load is followed through. Each costs a clobber query.
const MOST_COPIES: usize = 16;
/// A variable byte is repeated by a multiplication, which is one instruction only up to this width.
const WIDEST_SPLAT_BITS: u32 = 64;

/// Where the value of a load can be had without reading memory.
#[derive(Clone, Debug)]
pub(crate) enum Contents {
    Constant(Value),
    /// Part of what this load or store moved.
    Moved(Value, Coercion),
    /// This byte, repeated.
    Splat(Value),
}

/// What a load gave, or what a store was given.
#[inline]
pub(crate) fn moved_value(body: &Body<'_>, access: Value) -> Value {
    if body.op(access) == Op::Store { body.operand(access, 0) } else { access }
}

/// Whether a later load that is neither volatile nor ordered may take what this volatile or ordered access moved.
///
/// A volatile store does not qualify, since a device need not read back what was written to it.
pub(crate) fn shows_later_loads(body: &Body<'_>, access: Value) -> bool {
    body.op(access) == Op::Load || !body.flags(access).has(Flags::VOLATILE)
}

/// Whether it is a volatile load that orders no other access. It counts as a write only so that it keeps its place.
#[inline]
pub(crate) fn only_reads(body: &Body<'_>, def: Value) -> bool {
    body.op(def) == Op::Load && body.ordering(def) == Ordering::NotAtomic
}

/// Whether an access that enables the lanes of `outer` touches all those of `inner`. None stands for all lanes.
pub(crate) fn mask_covers(body: &Body<'_>, outer: Value, inner: Option<Value>) -> bool {
    if Some(outer) == inner {
        return true;
    }
    let Some(enabled) = body.as_mask(outer) else { return false };
    let wanted = inner.and_then(|inner| body.as_mask(inner)).unwrap_or_else(|| vec![true]);
    // A splat has one lane, which stands for all.
    let lane = |lanes: &[bool], index: usize| lanes[index % lanes.len()];
    (0..enabled.len().max(wanted.len())).all(|index| lane(&enabled, index) || !lane(&wanted, index))
}

/// How many writes that [keep](keeps) a value one query looks past. Each costs another query.
pub(crate) const MOST_HARMLESS_WRITES: usize = 8;

/// Whether memory that holds `value` at this alignment still does after `writer`, wherever that writes.
pub(crate) fn keeps(body: &Body<'_>, writer: Value, value: Value, align: u8) -> bool {
    let types = body.types();
    let is_zeros = |value| {
        let ty = body.ty(value);
        let is_zero = body.op(value) == Op::Zero || body.as_bits(value) == Some(0);
        is_zero && plain_size(types, ty).is_some() && (ty == Type::PTR || !types.is_pointer(ty))
    };
    if body.op(writer) != Op::Store {
        let is_memset =
            body.known(writer) == Known::Memset && effects::is_plain_mem_intrinsic(body.program, body, writer);
        return is_memset && is_zeros(body.operand(writer, 1)) && is_zeros(value);
    }
    // Two accesses of one size that are aligned to it share all their bytes or none.
    let is_whole = |size: u64| size.next_power_of_two().ilog2() <= align.min(body.align(writer)).into();
    let stored = body.operand(writer, 0);
    effects::is_plain_access(body, writer)
        && (stored == value && types.store_size(body.ty(value)).is_some_and(is_whole)
            || is_zeros(stored) && is_zeros(value))
}

/// Whether a `memset` writes all of a location, whatever its further indices are.
pub(crate) fn is_within(body: &mut Body<'_>, location: &Location, memset: Value) -> bool {
    let written = body.location(memset);
    let outer = *body.alias().root(written.pointer.root);
    if outer.base_root != body.alias().root(location.pointer.root).base_root {
        return false;
    }
    let object = outer.base.filter(|_| outer.step.is_none() && written.pointer.offset == 0);
    let object_size = object.and_then(|object| body.program.object_size(body, object));
    if object_size.is_some() && object_size == written.size() {
        return true;
    }
    let mut inner = *location;
    while inner.pointer.root != written.pointer.root {
        let root = body.alias().root(inner.pointer.root);
        let Some(((parent, _), bounds)) = root.step.zip(root.last_spread.bounds) else { return false };
        inner = inner.spread_over(parent, Some(bounds));
    }
    inner.offset_in(&written).is_some()
}

/// Whether a location may have known contents that no store or memory intrinsic [left](Contents::left_by): those of a new
/// object or of a constant global.
#[inline]
pub(crate) fn may_be_preset(body: &Body<'_>, location: &Location) -> bool {
    let root = body.alias().root(location.pointer.root);
    let is_preset = |object| body.op(object) == Op::Alloca || body.alias().is_read_only(body, object);
    root.base.is_some_and(is_preset) || root.underlying.object().is_some_and(|object| body.op(object).is_instruction())
}

impl Contents {
    /// A `ty` at `offset` bytes into what a load or a store moved.
    #[inline]
    pub fn moved_by(body: &mut Body<'_>, access: Value, offset: u64, ty: Type) -> Option<Self> {
        let from = body.ty(moved_value(body, access));
        let fidelity = match body.op(access) {
            Op::Store => Fidelity::Stored,
            _ if from != ty && body.has_metadata(access, MetadataKind::Noundef) => Fidelity::Defined,
            _ => Fidelity::Loaded,
        };
        Some(Self::Moved(access, Coercion::plan(body.types_mut(), from, fidelity, offset, ty)?))
    }

    /// The contents of a location whose last writer is `clobber`. None there means that nothing has written it since
    /// its anchor was entered.
    pub fn left_by(body: &mut Body<'_>, mut clobber: Option<Access>, mut location: Location, ty: Type) -> Option<Self> {
        if !has_constants(body, ty) {
            return None;
        }
        for _ in 0..=MOST_COPIES {
            let Some(def) = clobber else { return Self::initial(body, &location, ty) };
            let writer = body.inst_of(def)?;
            if body.op(writer) == Op::Store {
                let offset = location.offset_in(&body.location(writer))?;
                if !effects::is_unordered_access(body, writer) {
                    return None;
                }
                return Self::moved_by(body, writer, offset, ty);
            }
            let object = body.alias().newest_object(body, body.loops(), location.pointer.root);
            match body.known(writer) {
                Known::LifetimeStart if object.is_some() && body.program.marked_object(body, writer) == object => {
                    return Some(Self::Constant(body.undef(ty)));
                }
                Known::Allocate if object == Some(writer) => return Some(Self::Constant(body.undef(ty))),
                Known::AllocateZeroed if object == Some(writer) => return Self::repeated(body, 0, ty),
                _ if !effects::is_plain_mem_intrinsic(body.program, body, writer) => return None,
                Known::Memset => return Self::set_by(body, writer, &location, ty),
                // A copy: the bytes are those that its source had then.
                _ => {
                    let offset = location.offset_in(&body.location(writer))?;
                    let source = body.pointer(body.operand(writer, 1));
                    let source = body.alias().advance(source, offset as i64);
                    location = body.location_at(source, location.extent, AliasTags::default());
                    clobber = body.clobber_within(body.alias().anchor(&location), body.state_before(writer), location);
                }
            }
        }
        None
    }

    fn set_by(body: &mut Body<'_>, memset: Value, location: &Location, ty: Type) -> Option<Self> {
        if !is_within(body, location, memset) {
            return None;
        }
        let byte = body.operand(memset, 1);
        if let Some(constant) = body.as_unsigned(byte) {
            return Self::repeated(body, constant as u8, ty);
        }
        let bits = body.types().int_bits(ty)?;
        (bits % 8 == 0 && bits <= WIDEST_SPLAT_BITS).then_some(Self::Splat(byte))
    }

    /// The contents of a new alloca, or of a constant global.
    fn initial(body: &mut Body<'_>, location: &Location, ty: Type) -> Option<Self> {
        let root = *body.alias().root(location.pointer.root);
        let base = root.base?;
        if body.op(base) == Op::Alloca {
            let is_fresh =
                body.block_of(base) == root.anchor && !location.is_constant && !operands::is_pinned(body, base);
            return is_fresh.then(|| Self::Constant(body.undef(ty)));
        }
        let id = body.as_global(base)?;
        let is_fixed = body.module().global(id).flags.has(GlobalFlags::CONSTANT) && body.program.is_definitive(id);
        if !is_fixed || root.step.is_some() {
            return None;
        }
        let start = u64::try_from(location.pointer.offset).ok()?;
        body.initial_value(id, start, ty).map(Self::Constant)
    }

    fn repeated(body: &mut Body<'_>, byte: u8, ty: Type) -> Option<Self> {
        let types = body.types();
        let is_whole_bytes = types.bits(ty).is_some_and(|bits| bits % 8 == 0);
        // Null need not be all zeros in other address spaces.
        let is_number = byte == 0 && ty == Type::PTR || !types.is_pointer(types.scalar(ty));
        let is_defined = is_whole_bytes || byte == 0 && ty == Type::I1;
        if !is_number || !is_defined {
            return None;
        }
        body.with_bits(ty, u128::from_le_bytes([byte; _])).map(Self::Constant)
    }

    /// Whether a load that may be `unordered` can take this value. A load that is not atomic gives `undef` in a race,
    /// where an atomic one gives one of the stored values. What this thread last wrote is always one of those.
    #[inline]
    pub fn suits(&self, body: &Body<'_>, load: Value) -> bool {
        let is_atomic = |access| body.ordering(access) != Ordering::NotAtomic;
        !matches!(*self, Self::Moved(source, _) if is_atomic(load) && body.op(source) == Op::Load && !is_atomic(source))
    }

    /// Whether the value exists already.
    pub fn is_free(&self) -> bool {
        match self {
            Self::Constant(_) => true,
            Self::Moved(_, coercion) => coercion.is_identity(),
            Self::Splat(_) => false,
        }
    }
}
