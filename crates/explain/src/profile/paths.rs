//! What a profile has of allocations and copies. They are counted by call path, in rows that `runtime/paths.ll` fills.

/// How many callers a path has at most.
pub(crate) const MOST_CALLERS: usize = 4;
/// A block is short-lived if it is freed before its thread has made this many more.
pub(crate) const SHORT_LIFE: u64 = 100;

/// Names an instruction in any module of a program. It is a hash, and never 0.
pub(crate) type SiteId = u32;

/// An allocation or a copy, and the calls that led to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CallPath {
    pub is_copy: bool,
    /// It is 0 for what was counted after the runtime's table was full.
    pub site: SiteId,
    /// The nearest first. It is 0 where there was none.
    pub callers: [SiteId; MOST_CALLERS],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tally {
    pub largest: u64,
    pub calls: u64,
    pub bytes: u64,
    /// The calls that replaced a smaller block.
    pub regrown: u64,
    pub short_lived: u64,
    /// The allocations that were made during the lives of the short-lived blocks.
    pub ages: u64,
}

impl Tally {
    pub fn add(&mut self, other: Self) {
        self.largest = self.largest.max(other.largest);
        self.calls = self.calls.saturating_add(other.calls);
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.regrown = self.regrown.saturating_add(other.regrown);
        self.short_lived = self.short_lived.saturating_add(other.short_lived);
        self.ages = self.ages.saturating_add(other.ages);
    }
}

/// A path and its tally, as the runtime and the file have them.
pub(super) struct Row {
    pub path: CallPath,
    pub tally: Tally,
}

/// The first word of a row.
pub(super) fn event_word(site: SiteId, is_copy: bool) -> u64 {
    u64::from(site) << 1 | u64::from(is_copy)
}

impl Row {
    pub const WORDS: usize = 9;

    pub fn from_words(words: [u64; Self::WORDS]) -> Self {
        let [event, near, far, largest, calls, bytes, regrown, short_lived, ages] = words;
        let callers = [near, near >> SiteId::BITS, far, far >> SiteId::BITS].map(|id| id as SiteId);
        let path = CallPath { is_copy: event & 1 == 1, site: (event >> 1) as SiteId, callers };
        Self { path, tally: Tally { largest, calls, bytes, regrown, short_lived, ages } }
    }

    pub fn to_words(&self) -> [u64; Self::WORDS] {
        let Tally { largest, calls, bytes, regrown, short_lived, ages } = self.tally;
        let [first, second, third, fourth] = self.path.callers.map(u64::from);
        let event = event_word(self.path.site, self.path.is_copy);
        let near = first | second << SiteId::BITS;
        let far = third | fourth << SiteId::BITS;
        [event, near, far, largest, calls, bytes, regrown, short_lived, ages]
    }
}
