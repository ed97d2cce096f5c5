//! Why a copy was left where it was.

use memopt_ir::Value;

/// What stopped one rewrite of a copy. Several rewrites may try one copy, and each gives its own reason.
///
/// The *slot* is the alloca at one end of the copy, and its *home* is the memory at the other end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum CopyRefusal {
    /// This instruction may keep the slot's address, or accesses the slot in a way that must not be redirected.
    SlotEscapes(Value),
    /// The program may compare the slot's address with that of its home.
    AddressObserved,
    /// The copy covers only a part of the slot, and nothing shows that the home has room for the rest.
    PartialCopy,
    /// The copy may give storage another type, which TBAA tags elsewhere count on.
    MayChangeType,
    /// The home's address is not known yet when the slot is first used.
    AddressKnownTooLate,
    /// This access needs more alignment than the home is known to have.
    Misaligned(Value),
    /// The home is constant, and this instruction writes the slot.
    HomeIsConstant(Value),
    /// This instruction may read bytes of the slot that have no value yet, and the home may be `writeonly`.
    ReadsUninitialized(Value),
    /// At this instruction, the slot and its home may hold different values that are both needed.
    Interferes(Value),
    /// The home would be written before this instruction, after which the copy may never run.
    EarlyWriteVisible(Value),
    /// The merged slot would live so much longer that the frame could more than double.
    FrameWouldGrow,
    /// The allocation of the destination cannot move above this instruction.
    AllocationBlocked(Value),
    /// The slot is not built exactly once for each allocation.
    NotBuiltPerAllocation,
    /// The slot is not just filled by one call and then copied once.
    NotOneResult,
    /// The program may have its own allocator, or could tell by `errno` that a block was allocated early.
    AllocatorMayNotice,
    /// This call, which builds a value for `Vec::push`, may reach the vector or its buffer.
    BuilderMayReachVector(Value),
    /// The copy reads a temporary that `first` filled, but `writer` may have changed what `first` read.
    SourceClobbered { first: Value, writer: Value },
    /// The earlier source may overlap a destination.
    MayOverlap,
    /// The temporary was written by something that cannot be repeated on the destination, or has other readers.
    CannotRepeatWrites,
    /// The original may change before this load from the slot, and the load cannot move up to the copy.
    LoadCannotMove(Value),
    /// This instruction in the loop, if it is known, may write one end of the copy.
    WrittenInLoop(Option<Value>),
    /// This instruction may read the destination in a loop, before the copy would have run.
    ReadInLoop(Value),
    /// Some iteration may not come to the copy, or no block can take it.
    Conditional,
    /// The loop is marked so that nothing may leave it, or has no place for a preheader.
    LoopIsClosed,
    /// What would replace the copy costs as much as the copy.
    Unprofitable,
    /// The function's budget of work is spent.
    OutOfBudget,
}

impl CopyRefusal {
    /// Refuses for this reason unless the condition holds.
    #[inline]
    pub fn unless(self, condition: bool) -> Result<(), Self> {
        if condition { Ok(()) } else { Err(self) }
    }
}
