//! Whether part of a value can be read as another type, as if through memory.

use memopt_ir::{Function, Op, Type, TypeKind, Types};
use smallvec::SmallVec;

/// How faithfully a value stands for the bytes in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fidelity {
    /// The bytes were made from the value.
    Stored,
    /// It was loaded, and is known to be defined. An integer has lost what its bytes could point to.
    Defined,
    /// It was loaded, so one poison byte has spread to the whole of a scalar.
    Loaded,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    Member(Op, u32),
    ShiftRight(u32),
    Cast(Op),
}

/// The instructions that turn one value into the other.
#[derive(Clone, Debug, Default)]
pub(crate) struct Coercion(SmallVec<[(Step, Type); 2]>);

/// Whether a constant of this type may stand wherever a value may. One of `x86_amx` may not.
#[inline]
pub(crate) fn has_constants(f: &Function<'_>, ty: Type) -> bool {
    !matches!(f.types().kind(ty), TypeKind::Other(_))
}

/// The size of a scalar or a vector whose bits fill its bytes, and can be seen as an integer's.
pub(crate) fn plain_size(types: &Types<'_>, ty: Type) -> Option<u64> {
    let scalar = types.scalar(ty);
    let is_plain = match *types.kind(scalar) {
        TypeKind::Int(bits) => bits % 8 == 0,
        TypeKind::Float(name, _) => name != "ppc_fp128" && name != "x86_fp80",
        TypeKind::Ptr(space) => scalar == ty && types.layout().is_integral(space),
        _ => false,
    };
    types.store_size(ty).filter(|&size| is_plain && types.bits(ty) == Some(8 * size))
}

/// The index, type and offset of the member of an aggregate or a vector that has this byte.
pub(crate) fn member_at(types: &Types<'_>, ty: Type, offset: u64) -> Option<(u32, Type, u64)> {
    let index = match types.kind(ty) {
        TypeKind::Struct { fields, .. } => {
            (0..fields.len() as u64).take_while(|&index| types.member_offset(ty, index) <= Some(offset)).last()?
        }
        _ => offset.checked_div(types.alloc_size(types.array_element(ty)?)?)?,
    };
    let member = types.member(ty, index)?;
    let start = types.member_offset(ty, index).or_else(|| Some(index * types.alloc_size(member)?))?;
    Some((u32::try_from(index).ok()?, member, start))
}

impl Coercion {
    /// How to read a `to` at `offset` bytes into a `from`. None if no instructions can do it faithfully.
    #[inline]
    pub fn plan(types: &mut Types<'_>, from: Type, fidelity: Fidelity, offset: u64, to: Type) -> Option<Self> {
        if from == to && offset == 0 { Some(Self::default()) } else { Self::search(types, from, fidelity, offset, to) }
    }

    fn search(types: &mut Types<'_>, mut from: Type, fidelity: Fidelity, mut offset: u64, to: Type) -> Option<Self> {
        let (mut steps, size) = (SmallVec::new(), types.store_size(to)?);
        types.store_size(from)?.checked_sub(offset.checked_add(size)?)?;
        let is_vector = |types: &Types<'_>, ty| types.scalar(ty) != ty;
        while from != to && (types.is_aggregate(from) || is_vector(types, from) && size < types.store_size(from)?) {
            let (index, member, start) = member_at(types, from, offset)?;
            let op = if is_vector(types, from) { Op::ExtractElement } else { Op::ExtractValue };
            steps.push((Step::Member(op, index), member));
            (from, offset) = (member, offset - start);
        }
        let spare = types.store_size(from)?.checked_sub(offset.checked_add(size)?)?;
        if from == to {
            return Some(Self(steps));
        }
        let whole = plain_size(types, from).filter(|_| plain_size(types, to).is_some())?;
        let is_divided = size < whole || is_vector(types, to);
        if is_divided && fidelity == Fidelity::Loaded
            || types.is_pointer(to) && (fidelity != Fidelity::Stored || types.is_pointer(from))
        {
            return None;
        }
        let (wide, narrow) = (types.int(u32::try_from(8 * whole).ok()?), types.int(8 * size as u32));
        if types.is_pointer(from) || size < whole && from != wide {
            steps.push((Step::Cast(if types.is_pointer(from) { Op::PtrToInt } else { Op::BitCast }), wide));
            from = wide;
        }
        let shift = if types.layout().is_big_endian() { spare } else { offset };
        if shift > 0 {
            if whole > 16 {
                return None;
            }
            steps.push((Step::ShiftRight(8 * shift as u32), wide));
        }
        if size < whole {
            steps.push((Step::Cast(Op::Trunc), narrow));
            from = narrow;
        }
        if types.is_pointer(to) {
            steps.extend((from != narrow).then_some((Step::Cast(Op::BitCast), narrow)));
            steps.push((Step::Cast(Op::IntToPtr), to));
        } else if from != to {
            steps.push((Step::Cast(Op::BitCast), to));
        }
        Some(Self(steps))
    }

    /// Each instruction, with the type of its result.
    #[inline]
    pub fn steps(&self) -> &[(Step, Type)] {
        &self.0
    }

    /// Whether the value is used as it is.
    #[inline]
    pub fn is_identity(&self) -> bool {
        self.0.is_empty()
    }
}
