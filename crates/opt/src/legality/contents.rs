//! What a load would find, given the instruction that last wrote or read its bytes.

use memopt_ir::{GlobalFlags, MetadataKind, Op, Type, Value};
use memopt_memssa::Access;

use super::coercion::{Coercion, Fidelity, has_constants, plain_size};
use super::operands;
use crate::analysis::alias::{AliasTags, Location};
use crate::body::Body;
use crate::facts::Known;
use crate::facts::effects;

/// How many copies of copies a load is followed through.
const MOST_COPIES: usize = 16;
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

/// How many writes that [keep](keeps) a value one query looks past.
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

/// Whether a fill writes all of a location, whatever its further indices are.
pub(crate) fn is_within(body: &mut Body<'_>, location: &Location, memset: Value) -> bool {
    let written = body.location(memset);
    let (outer, mut inner) = (*body.alias().root(written.pointer.root), *location);
    if outer.base_root != body.alias().root(inner.pointer.root).base_root {
        return false;
    }
    let object = outer.base.filter(|_| outer.step.is_none() && written.pointer.offset == 0);
    if object.and_then(|object| body.program.object_size(body, object)).is_some_and(|size| written.size() == Some(size))
    {
        return true;
    }
    while inner.pointer.root != written.pointer.root {
        let root = body.alias().root(inner.pointer.root);
        let Some(((parent, _), bounds)) = root.step.zip(root.last_spread.bounds) else { return false };
        inner = inner.spread_over(parent, Some(bounds));
    }
    inner.offset_in(&written).is_some()
}

impl Contents {
    /// A `ty` at `offset` bytes into what a plain load or store moved.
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
                return effects::is_plain_access(body, writer).then(|| Self::moved_by(body, writer, offset, ty))?;
            }
            let object = body.alias().newest_object(body, body.loops(), location.pointer.root);
            match body.known(writer) {
                Known::LifetimeStart if object.is_some() && body.program.marked_object(body, writer) == object => {
                    return Some(Self::Constant(body.undef(ty)));
                }
                Known::Allocate if object == Some(writer) => return Some(Self::Constant(body.undef(ty))),
                Known::AllocateZeroed if object == Some(writer) => return Self::repeated(body, 0, ty),
                _ if !effects::is_plain_mem_intrinsic(body.program, body, writer) => return None,
                Known::Memset => {
                    is_within(body, &location, writer).then_some(())?;
                    let byte = body.operand(writer, 1);
                    return match body.as_unsigned(byte) {
                        Some(byte) => Self::repeated(body, byte as u8, ty),
                        None => body
                            .types()
                            .int_bits(ty)
                            .filter(|bits| bits % 8 == 0 && *bits <= 64)
                            .map(|_| Self::Splat(byte)),
                    };
                }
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

    fn initial(body: &mut Body<'_>, location: &Location, ty: Type) -> Option<Self> {
        let root = *body.alias().root(location.pointer.root);
        let base = root.base?;
        if body.op(base) == Op::Alloca {
            let is_fresh =
                body.block_of(base) == root.anchor && !location.is_constant && !operands::is_pinned(body, base);
            return is_fresh.then(|| Self::Constant(body.undef(ty)));
        }
        let id = body.as_global(base).filter(|&id| body.module().global(id).flags.has(GlobalFlags::CONSTANT))?;
        body.program.is_definitive(id).then_some(())?;
        let start = u64::try_from(location.pointer.offset).ok().filter(|_| root.step.is_none())?;
        body.initial_value(id, start, ty).map(Self::Constant)
    }

    fn repeated(body: &mut Body<'_>, byte: u8, ty: Type) -> Option<Self> {
        let types = body.types();
        let is_whole_bytes = types.bits(ty).is_some_and(|bits| bits % 8 == 0);
        // Null need not be all zeros in other address spaces.
        let is_number = byte == 0 && ty == Type::PTR || !types.is_pointer(types.scalar(ty));
        (is_number && (is_whole_bytes || byte == 0 && ty == Type::I1))
            .then(|| body.with_bits(ty, u128::from_le_bytes([byte; 16])).map(Self::Constant))?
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
