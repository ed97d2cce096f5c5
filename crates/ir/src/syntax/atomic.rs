//! All that makes an access atomic.

use super::{read_string, read_word};
use crate::error::Result;
use crate::read::Cursor;
use crate::write::Printer;
use crate::{Op, Ordering};

keywords! {
    /// An atomic ordering, as IR states it. [`Ordering`] has the classes that passes tell apart.
    AtomicOrdering {
        Unordered "unordered",
        Monotonic "monotonic",
        Acquire "acquire",
        Release "release",
        AcquireRelease "acq_rel",
        SequentiallyConsistent "seq_cst",
    }
}

/// An atomic `load` or `store`, a `fence`, a `cmpxchg` or an `atomicrmw`, apart from what any access has.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Atomic {
    /// Its ordering. For a `cmpxchg`, that of success.
    pub ordering: AtomicOrdering,
    /// The ordering of a `cmpxchg` that fails.
    pub failure: Option<AtomicOrdering>,
    /// Its `syncscope`.
    pub scope: Option<Vec<u8>>,
    /// What an `atomicrmw` does, such as `add`.
    pub operation: Option<String>,
    /// Whether a `cmpxchg` may fail for no reason.
    pub is_weak: bool,
    /// Whether an `atomicrmw` is atomic only for each element of its vector.
    pub is_elementwise: bool,
}

impl Atomic {
    /// For a `load`, a `store` or a `fence` that all threads see.
    pub fn new(ordering: AtomicOrdering) -> Self {
        Self { ordering, failure: None, scope: None, operation: None, is_weak: false, is_elementwise: false }
    }

    /// For an `atomicrmw`.
    pub fn update(operation: &str, ordering: AtomicOrdering) -> Self {
        Self { operation: Some(operation.to_owned()), ..Self::new(ordering) }
    }

    /// For a strong `cmpxchg`.
    pub fn exchange(success: AtomicOrdering, failure: AtomicOrdering) -> Self {
        Self { failure: Some(failure), ..Self::new(success) }
    }

    pub(crate) fn class(&self) -> Ordering {
        let class = |ordering| match ordering {
            AtomicOrdering::Unordered => Ordering::Unordered,
            AtomicOrdering::Monotonic => Ordering::Monotonic,
            _ => Ordering::Synchronizing,
        };
        class(self.ordering).max(self.failure.map_or(Ordering::NotAtomic, class))
    }

    /// Reads an instruction from its keyword. `operands_end` is where its last operand ends, if it has any.
    pub(crate) fn read(mut cursor: Cursor<'_>, op: Op, operands_end: Option<usize>) -> Result<Self> {
        cursor.word();
        let mut atomic = Self::new(AtomicOrdering::Unordered);
        atomic.is_weak = cursor.eat_word("weak");
        cursor.eat_word("volatile");
        atomic.is_elementwise = cursor.eat_word("elementwise");
        if op == Op::AtomicRmw {
            atomic.operation = Some(read_word(&mut cursor, "an operation")?);
        }
        if let Some(end) = operands_end {
            cursor.advance_to(end);
        }
        if cursor.eat_word("syncscope") {
            cursor.expect(b'(')?;
            atomic.scope = Some(read_string(&mut cursor)?);
            cursor.expect(b')')?;
        }
        atomic.ordering = AtomicOrdering::eat(&mut cursor).ok_or_else(|| cursor.expected("an atomic ordering"))?;
        atomic.failure = AtomicOrdering::eat(&mut cursor);
        Ok(atomic)
    }
}

impl Printer<'_, '_> {
    /// Prints what is between the keyword and the operands, with a space before each word.
    pub(crate) fn atomic_prefix(&mut self, atomic: &Atomic, op: Op, is_volatile: bool) {
        self.keyword(matches!(op, Op::Load | Op::Store).then_some("atomic"));
        self.keyword(atomic.is_weak.then_some("weak"));
        self.keyword(is_volatile.then_some("volatile"));
        self.keyword(atomic.is_elementwise.then_some("elementwise"));
        self.keyword(atomic.operation.as_deref());
    }

    /// Prints what is between the operands and the alignment.
    pub(crate) fn atomic_suffix(&mut self, atomic: &Atomic) {
        if let Some(scope) = &atomic.scope {
            self.between(" syncscope(", |printer| printer.string(scope), ")");
        }
        self.keyword(Some(atomic.ordering.keyword()));
        self.keyword(atomic.failure.map(AtomicOrdering::keyword));
    }
}
