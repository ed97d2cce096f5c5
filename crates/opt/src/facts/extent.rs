//! The size of a piece of memory.

use memopt_ir::{Type, TypeKind, Types};

/// How much memory lies at a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Extent {
    Exactly(u64),
    AtMost(u64),
    /// Exactly this many bytes times `vscale`, which is positive and does not change while the function runs.
    Scalable(u64),
    /// Any bytes from the pointer on.
    Onward,
    /// Any bytes of the object, before the pointer too.
    Anywhere,
}

impl Extent {
    /// What a load or a store of this type covers.
    #[inline]
    pub fn of_type(types: &Types<'_>, ty: Type) -> Self {
        match types.store_size(ty) {
            Some(size) => Self::Exactly(size),
            None => scalable_bytes(types, ty).map_or(Self::Onward, Self::Scalable),
        }
    }

    /// What a masked access of this vector type may cover. Any of its lanes may be disabled.
    pub fn of_masked(types: &Types<'_>, ty: Type) -> Self {
        // Targets disagree on where a lane lies if it is smaller than its slot in an array.
        let lane = types.scalar(ty);
        let is_packed = types.bits(lane).is_some_and(|bits| Some(bits) == types.alloc_size(lane).map(|size| 8 * size));
        types.store_size(ty).filter(|_| is_packed).map_or(Self::Onward, Self::AtMost)
    }

    /// The most bytes that it may cover.
    #[inline]
    pub fn limit(self) -> Option<u64> {
        match self {
            Self::Exactly(size) | Self::AtMost(size) => Some(size),
            Self::Scalable(_) | Self::Onward | Self::Anywhere => None,
        }
    }

    /// The bytes from the pointer on that it is sure to cover.
    #[inline]
    pub fn least(self) -> u64 {
        match self {
            Self::Exactly(size) | Self::Scalable(size) => size,
            Self::AtMost(_) | Self::Onward | Self::Anywhere => 0,
        }
    }
}

/// The size of a scalable vector if `vscale` is 1. None for other types, and if that is no whole number of bytes.
fn scalable_bytes(types: &Types<'_>, ty: Type) -> Option<u64> {
    let TypeKind::Vector { element, count, scalable: true } = *types.kind(ty) else { return None };
    let bits = types.bits(element)?.checked_mul(count.into())?;
    bits.is_multiple_of(8).then_some(bits / 8)
}
