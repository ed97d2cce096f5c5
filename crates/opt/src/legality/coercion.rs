//! Whether part of a value can be read as another type, as if through memory.
//!
//! Three things can go wrong. Poison is per lane in a vector but spreads over a whole scalar, so a conversion must not
//! join a poison lane to a wanted one. A pointer has provenance, which a loaded integer has lost. And some types, such as
//! `i1` and `x86_fp80`, do not fill their bytes.

use memopt_ir::{Function, Op, Type, TypeKind, Types};
use smallvec::{SmallVec, smallvec};

/// The widest integer, in bytes, that is shifted or put together. Constants are modelled up to this size.
pub(crate) const WIDEST_INTEGER: u64 = 16;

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

/// One instruction of a coercion.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    /// `extractvalue` or `extractelement`, with its index.
    Member(Op, u32),
    /// A `shufflevector` that keeps a run of lanes, from this one on.
    Lanes(u32),
    ShiftRight(u32),
    Cast(Op),
}

/// The instructions that turn one value into the other, each with the type of its result.
#[derive(Clone, Debug, Default)]
pub(crate) struct Coercion(SmallVec<[(Step, Type); 2]>);

/// A field of a struct, an element of an array or a lane of a vector.
#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub index: u32,
    pub ty: Type,
    /// Its offset in the whole.
    pub start: u64,
}

#[inline]
pub(crate) fn is_vector(types: &Types<'_>, ty: Type) -> bool {
    types.scalar(ty) != ty
}

/// Whether it is a pointer that has more to it than its bits, so that no integer can carry it.
pub(crate) fn is_non_integral_pointer(types: &Types<'_>, ty: Type) -> bool {
    types.address_space(ty).is_some_and(|space| !types.layout().is_integral(space))
}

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

/// Whether every pattern of its bytes is a value of the type, which converts to any other such type of its size.
pub(crate) fn is_interchangeable(types: &Types<'_>, ty: Type) -> bool {
    plain_size(types, ty).is_some()
        && (ty == Type::PTR || !types.is_pointer(ty))
        && (!is_vector(types, ty) || types.array_element(ty).is_some())
}

/// Whether a value can be put together from integers that each have some of its bytes. A vector is poison lane by lane,
/// and a pointer is more than its address.
pub(crate) fn can_be_assembled(types: &Types<'_>, ty: Type) -> bool {
    plain_size(types, ty).is_some() && !is_vector(types, ty) && !types.is_pointer(ty)
}

/// The one of two types of a size that can hold the other's values. Pointers have provenance, and lanes have poison.
pub(crate) fn common_type(types: &Types<'_>, a: Type, b: Type) -> Option<Type> {
    let lane = |ty| types.store_size(types.scalar(ty));
    match (a, b) {
        _ if a == b => Some(a),
        _ if !is_interchangeable(types, a) || !is_interchangeable(types, b) => None,
        (Type::PTR, _) | (_, Type::PTR) => (lane(a) == lane(b)).then_some(Type::PTR),
        _ => Some(if lane(b) < lane(a) { b } else { a }),
    }
}

pub(crate) fn member(types: &Types<'_>, whole: Type, index: u64) -> Option<Member> {
    let ty = types.member(whole, index)?;
    let start = match types.member_offset(whole, index) {
        Some(start) => start,
        None => index * types.alloc_size(ty)?,
    };
    Some(Member { index: index.try_into().ok()?, ty, start })
}

/// The member of an aggregate or a vector that has this byte, or that the padding with this byte follows.
pub(crate) fn member_at(types: &Types<'_>, whole: Type, offset: u64) -> Option<Member> {
    let index = match types.kind(whole) {
        TypeKind::Struct { fields, .. } => {
            (0..fields.len() as u64).take_while(|&index| types.member_offset(whole, index) <= Some(offset)).last()?
        }
        _ => offset.checked_div(types.alloc_size(types.array_element(whole)?)?)?,
    };
    member(types, whole, index)
}

/// The size of a scalable vector of plain numbers if `vscale` is 1. None for any other type.
fn least_size(types: &Types<'_>, ty: Type) -> Option<u64> {
    let TypeKind::Vector { element, count, scalable: true } = *types.kind(ty) else { return None };
    let lane = plain_size(types, element).filter(|_| !types.is_pointer(element))?;
    Some(lane * u64::from(count))
}

/// Whether a `to` has a lane that is only a part of a lane, or of the whole, of an equally large `from`.
fn splits_lanes(types: &Types<'_>, from: Type, to: Type) -> bool {
    let lane = |ty| types.store_size(types.scalar(ty));
    !lane(to).zip(lane(from)).is_some_and(|(new, old)| new.is_multiple_of(old))
}

/// A coercion that is being planned. The wanted bytes are at `offset` in a value of type `ty`.
struct Planner {
    steps: SmallVec<[(Step, Type); 2]>,
    ty: Type,
    offset: u64,
    to: Type,
    /// That of `to`.
    size: u64,
}

impl Planner {
    fn push(&mut self, step: Step, result: Type) {
        self.steps.push((step, result));
        self.ty = result;
    }

    fn bitcast(&mut self, result: Type) {
        if self.ty != result {
            self.push(Step::Cast(Op::BitCast), result);
        }
    }

    /// How many bytes of the value follow the wanted ones. None if it lacks some of those.
    fn spare_bytes(&self, types: &Types<'_>) -> Option<u64> {
        types.store_size(self.ty)?.checked_sub(self.offset.checked_add(self.size)?)
    }

    /// Goes down to the innermost member that has the first wanted byte, or to the lanes that have them all.
    fn extract_member(&mut self, types: &mut Types<'_>) -> Option<()> {
        while self.ty != self.to {
            let op = if types.is_aggregate(self.ty) {
                Op::ExtractValue
            } else if is_vector(types, self.ty) && self.size < types.store_size(self.ty)? {
                Op::ExtractElement
            } else {
                break;
            };
            let member = member_at(types, self.ty, self.offset)?;
            let lane = types.store_size(member.ty)?;
            if op == Op::ExtractElement && self.offset + self.size > member.start + lane {
                return self.extract_lanes(types, member, lane);
            }
            self.push(Step::Member(op, member.index), member.ty);
            self.offset -= member.start;
        }
        Some(())
    }

    /// Leaves only those lanes of a vector that have wanted bytes, since any other may be poison.
    fn extract_lanes(&mut self, types: &mut Types<'_>, first: Member, lane_size: u64) -> Option<()> {
        let whole = types.store_size(self.ty)?;
        let takes_whole_lanes = self.offset == first.start && self.size.is_multiple_of(lane_size);
        let wants_vector = is_vector(types, self.to);
        if wants_vector && !takes_whole_lanes {
            return None;
        }
        let is_wider_lane = !wants_vector
            && takes_whole_lanes
            && self.size.is_power_of_two()
            && self.offset.is_multiple_of(self.size)
            && whole.is_multiple_of(self.size);
        if is_wider_lane && plain_size(types, self.ty).is_some() {
            let element =
                if can_be_assembled(types, self.to) { self.to } else { types.int((8 * self.size).try_into().ok()?) };
            let count = (whole / self.size) as u32;
            self.bitcast(types.intern(TypeKind::Vector { element, count, scalable: false }));
            self.push(Step::Member(Op::ExtractElement, (self.offset / self.size) as u32), element);
            self.offset = 0;
            return Some(());
        }
        self.offset -= first.start;
        let count = (self.offset + self.size).div_ceil(lane_size) as u32;
        let lanes = types.intern(TypeKind::Vector { element: first.ty, count, scalable: false });
        if lanes != self.ty {
            self.push(Step::Lanes(first.index), lanes);
        }
        Some(())
    }

    /// Goes down to one of the lanes that a scalable vector has whatever `vscale` is. Any other value stays as it is.
    fn extract_scalable_lane(&mut self, types: &Types<'_>) -> Option<()> {
        let Some(least) = least_size(types, self.ty) else { return Some(()) };
        let member = member_at(types, self.ty, self.offset).filter(|_| self.offset < least)?;
        self.push(Step::Member(Op::ExtractElement, member.index), member.ty);
        self.offset -= member.start;
        Some(())
    }

    /// Takes the wanted bytes out of a scalar, or converts a whole vector.
    fn convert_bits(&mut self, types: &mut Types<'_>, fidelity: Fidelity) -> Option<()> {
        let spare = self.spare_bytes(types)?;
        let whole = plain_size(types, self.ty)?;
        plain_size(types, self.to)?;
        let is_part = self.size < whole;
        let spreads_poison = fidelity == Fidelity::Loaded && (is_part || splits_lanes(types, self.ty, self.to));
        let makes_pointer = types.is_pointer(self.to);
        let loses_provenance = makes_pointer && (fidelity != Fidelity::Stored || types.is_pointer(self.ty));
        if spreads_poison || loses_provenance {
            return None;
        }

        let wide = types.int(u32::try_from(8 * whole).ok()?);
        let narrow = types.int(8 * self.size as u32);
        if types.is_pointer(self.ty) {
            self.push(Step::Cast(Op::PtrToInt), wide);
        }
        if is_part {
            self.bitcast(wide);
            let shift = if types.layout().is_big_endian() { spare } else { self.offset };
            if shift > 0 {
                if whole > WIDEST_INTEGER {
                    return None;
                }
                self.push(Step::ShiftRight(8 * shift as u32), wide);
            }
            self.push(Step::Cast(Op::Trunc), narrow);
        }
        if makes_pointer {
            self.bitcast(narrow);
            self.push(Step::Cast(Op::IntToPtr), self.to);
        }
        self.bitcast(self.to);
        Some(())
    }
}

impl Coercion {
    /// How to read a `to` at `offset` bytes into a `from`. None if no instructions can do it faithfully.
    #[inline]
    pub fn plan(types: &mut Types<'_>, from: Type, fidelity: Fidelity, offset: u64, to: Type) -> Option<Self> {
        if from == to && offset == 0 { Some(Self::default()) } else { Self::search(types, from, fidelity, offset, to) }
    }

    fn search(types: &mut Types<'_>, from: Type, fidelity: Fidelity, offset: u64, to: Type) -> Option<Self> {
        if let Some(size) = least_size(types, to) {
            let spreads_poison = fidelity == Fidelity::Loaded && splits_lanes(types, from, to);
            let is_same_memory = offset == 0 && least_size(types, from) == Some(size);
            return (is_same_memory && !spreads_poison).then(|| Self(smallvec![(Step::Cast(Op::BitCast), to)]));
        }
        let mut planner = Planner { steps: SmallVec::new(), ty: from, offset, to, size: types.store_size(to)? };
        planner.extract_scalable_lane(types)?;
        planner.spare_bytes(types)?;
        planner.extract_member(types)?;
        planner.spare_bytes(types)?;
        if planner.ty != to {
            planner.convert_bits(types, fidelity)?;
        }
        Some(Self(planner.steps))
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
