//! The size of a piece of memory.

/// How much memory lies at a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Extent {
    Exactly(u64),
    AtMost(u64),
    /// Any bytes from the pointer on.
    Onward,
    /// Any bytes of the object, before the pointer too.
    Anywhere,
}

impl Extent {
    /// The most bytes that it may cover.
    #[inline]
    pub fn limit(self) -> Option<u64> {
        match self {
            Self::Exactly(size) | Self::AtMost(size) => Some(size),
            Self::Onward | Self::Anywhere => None,
        }
    }
}
