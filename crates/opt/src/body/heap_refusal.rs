//! Whether a block stays on the heap, and why.

use memopt_ir::{GlobalId, Value};

/// An instruction of a function as the source has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Located {
    /// The function that has it.
    pub function: GlobalId,
    /// The instruction.
    pub inst: Value,
}

/// Whether the blocks that one path of calls allocates get a buffer in the frame of the path's outermost function.
#[derive(Clone, Debug)]
pub struct HeapVerdict {
    /// The allocation, and then the calls that lead to it.
    pub calls: Vec<Located>,
    /// Whether they get one, or else why not.
    pub outcome: Result<(), HeapRefusal>,
    /// The instruction past which a pointer to the block could not be followed.
    pub escape: Option<Located>,
}

/// Why an allocation gets no buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeapRefusal {
    /// A pointer to it is returned, or stored through a parameter. A caller may yet take it.
    OutlivesFunction,
    /// A pointer to it is stored in a global, in the heap, or through a pointer that was loaded.
    Stored,
    /// It is passed to code that cannot be seen, and that may keep or free it.
    UnknownCallee,
    /// It is passed round a cycle of calls, or down a long chain.
    DeepCalls,
    /// It is used by an instruction that the analysis does not follow, such as a volatile store or `cmpxchg`.
    UnknownUse,
    /// Unknown code may keep it for reading, or may get its address as a number, and some way out of the function may not free it.
    LentAndMayLeak,
    /// Nothing frees it, so a buffer would serve once.
    NeverFreed,
    /// It is passed to a sibling call, which runs once the frame is gone.
    SiblingCall,
    /// A function on its way is sanitized, is not optimized, calls `setjmp`, or the like.
    UnusualFunction,
    /// A callee on its way is large, or cannot be cloned.
    CannotClone,
    /// Its size is known, and is more than a buffer holds.
    TooLarge,
    /// The frame may grow no further.
    FrameFull,
    /// The program may grow no further.
    CodeSize,
    /// The function that would have the buffer is cold, or is optimized for size.
    Cold,
    /// The analysis ran out of steps.
    Budget,
}

impl HeapRefusal {
    pub(crate) fn statistic(self) -> &'static str {
        match self {
            Self::OutlivesFunction => "blocks left: they outlive their function",
            Self::Stored => "blocks left: a pointer is stored outside the frame",
            Self::UnknownCallee => "blocks left: unknown code may keep or free them",
            Self::DeepCalls => "blocks left: passed down too many calls",
            Self::UnknownUse => "blocks left: a use is not understood",
            Self::LentAndMayLeak => "blocks left: lent to unknown code, and may not be freed",
            Self::NeverFreed => "blocks left: never freed",
            Self::SiblingCall => "blocks left: passed to a sibling call",
            Self::UnusualFunction => "blocks left: in a function that may not be changed",
            Self::CannotClone => "blocks left: a callee cannot be cloned",
            Self::TooLarge => "blocks left: too large",
            Self::FrameFull => "blocks left: the frame is full",
            Self::CodeSize => "blocks left: the code may grow no further",
            Self::Cold => "blocks left: the function is cold",
            Self::Budget => "blocks left: the budget is spent",
        }
    }
}
