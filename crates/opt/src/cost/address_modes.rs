//! The addresses that each target's loads and stores can compute for nothing.

use std::ops::RangeInclusive;

use memopt_ir::{Function, Op, Ordering, Use};

use crate::facts::Target;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Indexing {
    None,
    /// An index times 1 or the size of the access, in place of an offset.
    InsteadOfOffset,
    /// An index times 1, 2, 4 or 8, as well as an offset.
    WithOffset,
}

pub(crate) struct Modes {
    /// The offsets that are allowed in bytes.
    bytes: RangeInclusive<i64>,
    /// The offsets that are allowed in multiples of the size of the access.
    elements: RangeInclusive<i64>,
    pub indexing: Indexing,
    /// Whether atomic updates and ordered accesses take more than a register.
    folds_into_atomics: bool,
    /// Whether keeping a value for longer, or across a call, may cost a copy or a spill.
    pub has_few_registers: bool,
}

const SIGNED_32_BITS: RangeInclusive<i64> = i32::MIN as i64..=i32::MAX as i64;
/// A signed offset of nine bits, which nearly every instruction set has.
const PLAIN: Modes = Modes {
    bytes: -256..=255,
    elements: 0..=0,
    indexing: Indexing::None,
    folds_into_atomics: false,
    has_few_registers: true,
};

impl Modes {
    pub fn of(target: Target) -> Self {
        match target {
            Target::X86_64 => {
                Self { bytes: SIGNED_32_BITS, indexing: Indexing::WithOffset, folds_into_atomics: true, ..PLAIN }
            }
            // `ldr` has an unsigned, scaled offset of twelve bits.
            Target::AArch64 => Self { elements: 0..=4095, indexing: Indexing::InsteadOfOffset, ..PLAIN },
            // A signed offset of twelve bits.
            Target::RiscV => Self { bytes: -2048..=2047, ..PLAIN },
            Target::Nvptx => {
                Self { bytes: SIGNED_32_BITS, folds_into_atomics: true, has_few_registers: false, ..PLAIN }
            }
            Target::Generic => PLAIN,
        }
    }

    /// Whether the use is the address of an access that can add an offset, and an index of this scale, to a register.
    pub fn folds(&self, f: &Function<'_>, Use { user, index, .. }: Use, scale: Option<i64>, offset: i64) -> bool {
        let accessed = match (f.op(user), index) {
            (Op::Load, 0) => user,
            (Op::Store, 1) => f.operand(user, 0),
            (Op::AtomicRmw | Op::CmpXchg, 0) => f.operand(user, 1),
            _ => return false,
        };
        let Some(size @ 1..) = f.types().store_size(f.ty(accessed)).map(|size| size as i64) else { return false };
        let is_simple = matches!(f.op(user), Op::Load | Op::Store) && f.ordering(user) != Ordering::Synchronizing;
        if !is_simple && !self.folds_into_atomics {
            return scale.is_none() && offset == 0;
        }
        let offset_fits =
            self.bytes.contains(&offset) || offset % size == 0 && self.elements.contains(&(offset / size));
        match (scale, self.indexing) {
            (None, _) => offset_fits,
            (Some(_), Indexing::None) => false,
            (Some(scale), Indexing::InsteadOfOffset) => offset == 0 && (scale == 1 || scale == size),
            (Some(scale), Indexing::WithOffset) => offset_fits && matches!(scale, 1 | 2 | 4 | 8),
        }
    }
}
