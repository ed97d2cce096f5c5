//! Where in an object a pointer may point, and which bytes an access through it may touch.

use memopt_ir::{Flags, Function, Value};

/// The offsets from `low` to `high`, both included. The extremes of `i64` stand for no bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Offsets {
    low: i64,
    high: i64,
}

impl Offsets {
    pub const ANY: Self = Self { low: i64::MIN, high: i64::MAX };
    const FORWARD: Self = Self { low: 0, high: i64::MAX };

    pub const fn exactly(offset: i64) -> Self {
        Self { low: offset, high: offset }
    }

    pub fn exact(self) -> Option<i64> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn plus(self, other: Self) -> Self {
        let add = |a: i64, b: i64, unbounded: i64| {
            a.checked_add(b).filter(|_| a != unbounded && b != unbounded).unwrap_or(unbounded)
        };
        Self { low: add(self.low, other.low, i64::MIN), high: add(self.high, other.high, i64::MAX) }
    }

    /// Covers both. A bound that has to move goes to zero or to no bound, so that loops settle at once.
    pub fn widened(self, other: Self) -> Self {
        let floor = if other.low < 0 { i64::MIN } else { 0 };
        Self {
            low: if other.low < self.low { floor } else { self.low },
            high: if other.high > self.high { i64::MAX } else { self.high },
        }
    }

    /// The bytes that an access of this size, or of any, may touch.
    pub fn bytes(self, size: Option<u64>) -> Self {
        let last = size.and_then(|size| i64::try_from(size.saturating_sub(1)).ok()).unwrap_or(i64::MAX);
        self.plus(Self { low: 0, high: last })
    }

    pub fn common(self, other: Self) -> Option<Self> {
        Some(Self { low: self.low.max(other.low), high: self.high.min(other.high) })
            .filter(|both| both.low <= both.high)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.common(other).is_some()
    }

    /// What a `getelementptr` adds to its base. `constant` gives the value of an index, if that is known.
    pub fn of_gep(f: &Function<'_>, gep: Value, constant: impl Fn(Value) -> Option<i128>) -> Self {
        let types = f.types();
        let mut ty = f.element_type(gep);
        let mut sum = Self::exactly(0);
        for (position, &operand) in f.operands(gep)[1..].iter().enumerate() {
            let index = constant(operand).and_then(|index| i64::try_from(index).ok());
            let element = if position == 0 { Some(ty) } else { types.array_element(ty) };
            let offset = if let Some(element) = element {
                ty = element;
                let stride = types.alloc_size(element).and_then(|size| i64::try_from(size).ok());
                index.zip(stride).and_then(|(index, stride)| index.checked_mul(stride))
            } else {
                let field = index.and_then(|index| u64::try_from(index).ok());
                let Some((member, offset)) =
                    field.and_then(|field| types.member(ty, field).zip(types.member_offset(ty, field)))
                else {
                    return Self::ANY;
                };
                ty = member;
                i64::try_from(offset).ok()
            };
            let unknown = if f.flags(gep).has(Flags::NUW | Flags::NSW) { Self::FORWARD } else { Self::ANY };
            sum = sum.plus(offset.map_or(unknown, Self::exactly));
        }
        sum
    }
}
