//! The objects that a pointer may point into, and the times at which things happen to them.

use memopt_ir::Value;

/// A point in the function. Whatever can run before an instruction has a time no later than its own.
pub(crate) type Time = u32;
pub(crate) const NEVER: Time = Time::MAX;
/// When an object escapes that is only returned, or that the caller lent as `noalias`.
pub(crate) const AT_RETURN: Time = NEVER - 1;
/// After every instruction.
pub(crate) const LATEST: Time = NEVER - 2;

pub(super) const NO_OBJECT: u32 = u32::MAX;

/// An alloca, a fresh allocation, or a `noalias` or `byval` argument.
pub(super) const LOCAL: u8 = 1;
pub(super) const GLOBAL: u8 = 2;
/// Anything that existed before the call, other than a local object.
pub(super) const ARGUMENT: u8 = 4;
/// Anything that has escaped.
pub(super) const UNKNOWN: u8 = 8;
/// Several objects of one class.
pub(super) const SEVERAL: u8 = 16;
/// Not analyzed, so not even a private object can be ruled out.
pub(super) const ANYTHING: u8 = 32;
/// Made from an integer. With what is added to it later, it may point into an object that escapes later too.
pub(super) const INTEGER: u8 = 64;

/// What a pointer may point into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct UnderlyingObject {
    pub(super) object: u32,
    pub(super) kinds: u8,
}

impl UnderlyingObject {
    /// The latest escape of an object that an unknown pointer, computed at `time`, may point into.
    #[inline]
    pub(super) fn latest_escape_seen(self, time: Time) -> Time {
        if self.kinds & INTEGER != 0 { LATEST } else { time }
    }

    pub(super) const NOTHING: Self = Self::of_kind(0);

    pub(super) const fn of_kind(kinds: u8) -> Self {
        Self { object: NO_OBJECT, kinds }
    }

    pub(super) fn of_object(object: Value, kinds: u8) -> Self {
        Self { object: object.index() as u32, kinds }
    }

    /// The one alloca, allocation, global or argument that the pointer is based on.
    #[inline]
    pub fn object(self) -> Option<Value> {
        (self.object != NO_OBJECT && self.kinds & (SEVERAL | UNKNOWN) == 0).then(|| Value::new(self.object as usize))
    }

    /// The one object that the pointer is based on, if no other argument or global can be that object too.
    #[inline]
    pub fn identified_object(self) -> Option<Value> {
        self.object().filter(|_| self.kinds & ARGUMENT == 0)
    }
}

/// Why a part of an instruction and a query's location may share a byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MayAlias {
    /// They have one base and the same indices, and their offsets do not keep them apart.
    SameRoot,
    /// They are in one object, at places that may be equal.
    SameObject,
    /// The location is in a local object that has escaped, and the part's pointer may be to anything that has.
    QueryEscaped,
    /// The same the other way round.
    PartEscaped,
    /// One of the pointers is to no particular object, and no TBAA tag or scope rules the other out.
    Unidentified,
}
