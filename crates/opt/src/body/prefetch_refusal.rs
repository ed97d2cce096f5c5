//! Why an access that misses the cache is not prefetched.

/// Why a loop does not prefetch an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrefetchRefusal {
    /// The loop makes too few iterations.
    ShortLoop,
    /// Too few of its iterations miss.
    FewMisses,
    /// No load leads from a counter to the address. The processor finds such strides by itself.
    Direct,
    /// The address takes too many loads.
    TooDeep,
    /// The loop has all the prefetches that it may.
    TooMany,
    /// Looking ahead might change what the program does.
    Illegal(LookAheadRefusal),
}

impl PrefetchRefusal {
    /// Its name among the statistics.
    pub(crate) fn statistic(self) -> &'static str {
        match self {
            Self::ShortLoop => "declined: the loop is short",
            Self::FewMisses => "declined: few iterations miss",
            Self::Direct => "declined: the access is not indirect",
            Self::TooDeep => "declined: the address takes more than two loads",
            Self::TooMany => "declined: the loop has enough prefetches",
            Self::Illegal(LookAheadRefusal::Uncounted) => "declined: the iterations cannot be counted",
            Self::Illegal(LookAheadRefusal::EarlyExit) => "declined: the loop may end early",
            Self::Illegal(LookAheadRefusal::Barrier) => {
                "declined: the loop has a call, or an atomic or volatile access"
            }
            Self::Illegal(LookAheadRefusal::EndlessCycle) => "declined: an inner loop may not end",
            Self::Illegal(LookAheadRefusal::ConditionalLoad) => "declined: not every iteration loads the index",
            Self::Illegal(LookAheadRefusal::UncertainIndex) => "declined: the index may change",
            Self::Illegal(LookAheadRefusal::Unpredictable) => "declined: the address cannot be computed ahead",
        }
    }
}

/// Why a loop may not look ahead, or not for some address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LookAheadRefusal {
    /// The latch does not test a counter against a bound that is known before the loop.
    Uncounted,
    /// The loop has another exit.
    EarlyExit,
    /// Something in the loop may not return, may change what is mapped, or may hear from another thread.
    Barrier,
    /// A cycle inside the loop may never end.
    EndlessCycle,
    /// The address needs a load that some iterations skip.
    ConditionalLoad,
    /// The address needs a load through an index that may be another by the time that the loop gets there.
    UncertainIndex,
    /// The address depends on an earlier iteration, on a call, or on a long computation.
    Unpredictable,
}
