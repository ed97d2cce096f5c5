//! Puts the passes' decisions into words.

use memopt_ir::Value;
use memopt_opt::inquiry::{CloneRefusal, CopyRefusal, HeapRefusal, LookAheadRefusal, PrefetchRefusal};

pub(super) fn of_block(refusal: HeapRefusal) -> &'static str {
    match refusal {
        HeapRefusal::OutlivesFunction => "it outlives the function",
        HeapRefusal::Stored => "a pointer to it is stored in a global or in the heap",
        HeapRefusal::UnknownCallee => "it is passed to code that cannot be seen, and that may keep or free it",
        HeapRefusal::DeepCalls => "it is passed to a recursive call, or down too many calls",
        HeapRefusal::UnknownUse => "a pointer to it is used in a way that cannot be followed",
        HeapRefusal::LentAndMayLeak => "it is lent to code that cannot be seen, and is not sure to be freed",
        HeapRefusal::NeverFreed => "the function never frees it",
        HeapRefusal::SiblingCall => "it is passed to a call that runs once the frame is gone",
        HeapRefusal::UnusualFunction => "a function that gets it is sanitized, is not optimized or calls `setjmp`",
        HeapRefusal::CannotClone => "a function that allocates or frees it cannot be cloned",
        HeapRefusal::TooLarge => "it is too large for a buffer on the stack",
        HeapRefusal::FrameFull => "the frame may grow no further",
        HeapRefusal::CodeSize => "the program may grow no further",
        HeapRefusal::Cold => "the function is cold, or is optimized for size",
        HeapRefusal::Budget => "following it would take too long",
    }
}

pub(super) fn of_clone(refusal: CloneRefusal) -> &'static str {
    match refusal {
        CloneRefusal::Escapes => "its address may be kept or compared, or goes to another function",
        CloneRefusal::Mixed => "a pointer to it may also point to something else",
        CloneRefusal::NeverFreed => "the function never frees it",
        CloneRefusal::NotOnlyACopy => "it may hold other bytes than the original",
        CloneRefusal::UsedOutOfTurn => "it may be used before it is filled",
        CloneRefusal::SourceClobbered => "the original may change while it is read",
        CloneRefusal::Misaligned => "the original may not be aligned well enough",
        CloneRefusal::SiblingCall => "it is passed to a call that runs once the frame is gone",
        CloneRefusal::NotBuiltin | CloneRefusal::IsRead | CloneRefusal::MayFail => "the allocator must be called",
        CloneRefusal::OutOfBudget => "the function's budget of work is spent",
    }
}

/// Why a copy stays, and the instruction that is in the way.
#[derive(Clone, Copy)]
pub(super) struct KeptCopy {
    pub words: &'static str,
    pub culprit: Option<Value>,
}

pub(super) fn of_copy(refusal: CopyRefusal) -> KeptCopy {
    let alone = |words| KeptCopy { words, culprit: None };
    let by = |culprit, words| KeptCopy { words, culprit: Some(culprit) };
    match refusal {
        CopyRefusal::SlotEscapes(inst) => by(inst, "the temporary is used in a way that cannot be sent elsewhere"),
        CopyRefusal::AddressObserved => alone("the program may compare the two addresses"),
        CopyRefusal::PartialCopy => alone("only a part of the temporary is copied"),
        CopyRefusal::MayChangeType => alone("the copy may give the memory another type"),
        CopyRefusal::AddressKnownTooLate => alone("the destination is not known yet when the value is built"),
        CopyRefusal::Misaligned(inst) => by(inst, "the other end may not be aligned well enough"),
        CopyRefusal::HomeIsConstant(inst) => by(inst, "the original is constant, and the copy is changed"),
        CopyRefusal::ReadsUninitialized(inst) => by(inst, "a part of the temporary may be read before it is written"),
        CopyRefusal::Interferes(inst) => by(inst, "the original and the copy may differ while both are needed"),
        CopyRefusal::EarlyWriteVisible(inst) => {
            by(inst, "the destination would be written on a path that does not copy")
        }
        CopyRefusal::FrameWouldGrow => alone("the frame would grow too much"),
        CopyRefusal::AllocationBlocked(inst) => by(inst, "the block cannot be allocated before the value is built"),
        CopyRefusal::NotBuiltPerAllocation => alone("the value is not built once for each block"),
        CopyRefusal::NotOneResult => alone("the temporary holds more than the result of one call"),
        CopyRefusal::AllocatorMayNotice => alone("the program may have an allocator that notices an earlier call"),
        CopyRefusal::BuilderMayReachVector(inst) => by(inst, "the call that builds the value may reach the vector"),
        CopyRefusal::SourceClobbered { writer, .. } => by(writer, "the original may change before the copy is used"),
        CopyRefusal::MayOverlap => alone("the source and the destination may overlap"),
        CopyRefusal::CannotRepeatWrites => alone("the value cannot be built again in the destination"),
        CopyRefusal::LoadCannotMove(inst) => by(inst, "the original may change before the copy is read"),
        CopyRefusal::WrittenInLoop(culprit) => KeptCopy { words: "the loop may write one end of it", culprit },
        CopyRefusal::ReadInLoop(inst) => by(inst, "the loop may read the destination first"),
        CopyRefusal::Conditional => alone("not every iteration makes it"),
        CopyRefusal::LoopIsClosed => alone("nothing may be moved out of its loop"),
        CopyRefusal::Unprofitable => alone("what would replace it costs as much"),
        CopyRefusal::OutOfBudget => alone("the function's budget of work is spent"),
    }
}

pub(super) fn of_prefetch(refusal: PrefetchRefusal) -> &'static str {
    match refusal {
        PrefetchRefusal::ShortLoop => "its loop is short",
        PrefetchRefusal::FewMisses => "few iterations of its loop miss",
        PrefetchRefusal::Direct => "its address takes no load, so the processor can run ahead by itself",
        PrefetchRefusal::TooDeep => "its address takes more than two loads",
        PrefetchRefusal::TooMany => "its loop has enough prefetches",
        PrefetchRefusal::Illegal(refusal) => match refusal {
            LookAheadRefusal::Uncounted => "the iterations of its loop cannot be counted",
            LookAheadRefusal::EarlyExit => "its loop may end early",
            LookAheadRefusal::Barrier => "its loop has a call, or an atomic or volatile access",
            LookAheadRefusal::EndlessCycle => "an inner loop may not end",
            LookAheadRefusal::ConditionalLoad => "not every iteration loads the index",
            LookAheadRefusal::UncertainIndex => "the index may change before the loop gets there",
            LookAheadRefusal::Unpredictable => "its address cannot be computed ahead",
        },
    }
}
