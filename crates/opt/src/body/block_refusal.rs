//! Why a heap block is neither removed nor replaced by what it is a copy of.

/// Why a block must be allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockRefusal {
    /// The call must be made, as under `-fno-builtin` or in a sanitized function.
    NotBuiltin,
    /// Its address may be kept or compared, or goes to code that cannot be seen.
    Escapes,
    /// A phi or a select may give another object instead.
    Mixed,
    /// Nothing frees it.
    NeverFreed,
    /// Something reads it.
    IsRead,
    /// Its size is unknown or large, so the program may count on the allocation to fail.
    MayFail,
    /// More than one copy writes it, or the copy does not fill it.
    NotOnlyACopy,
    /// It may be used before the copy has run, or after the next allocation.
    UsedOutOfTurn,
    /// The original may change or end while the block is still read.
    SourceClobbered,
    /// A reader needs more alignment than the original has.
    Misaligned,
    /// A sibling call reads it, and could not read the frame.
    SiblingCall,
    /// The function's budget of work is spent.
    OutOfBudget,
}

impl BlockRefusal {
    /// Refuses for this reason unless the condition holds.
    pub fn unless(self, condition: bool) -> Result<(), Self> {
        if condition { Ok(()) } else { Err(self) }
    }
}
