//! The tracing oracle, which finds added races and faults with no second thread and no protected page.
//!
//! Synchronizations cut a run into *periods*. The model says what each period of the original permits, the runtime
//! records what the optimized program does in it, and two rules compare them:
//!
//! - A shared byte is written only in a period in which the original writes it. Another thread may own it otherwise.
//! - A page of the mapping is read or written only if the original shows, between the same two calls of
//!   `@synchronize`, that it can be. That call may change the protection of any page.

mod instrument;

pub use instrument::instrument;

/// The shared objects: the mapping, the published blocks, and up to four globals. `runtime.cpp` numbers them alike.
pub const SHARED_OBJECTS: usize = 6;
pub const MAPPING: usize = 0;
/// Stands for the heap blocks that a period passes to `@publish`, and counts the writes that it made to them before.
/// Only what was written before the last fence is sure to reach the thread that receives such a block.
pub const PUBLISHED: usize = 1;
pub const FIRST_GLOBAL: usize = 2;

/// A set of the bytes of one object, which has at most 64.
pub type Bytes = u64;

/// What the original permits.
#[derive(Clone)]
pub struct Permissions {
    pub periods: Vec<Permitted>,
    /// All that is known of the mapping's address. A page may start at any multiple of it.
    pub mapping_align: u64,
}

#[derive(Clone, Default)]
pub struct Permitted {
    /// Whether the period starts at a call of `@synchronize`, rather than at a fence or an atomic access.
    pub follows_call: bool,
    /// The bytes that no other thread can be using.
    pub owned: [Bytes; SHARED_OBJECTS],
    /// The bytes of the mapping that are known to be readable.
    pub readable: Bytes,
    /// The bytes of the mapping that are known to be writable.
    pub writable: Bytes,
}

/// What the optimized program did in one period.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Period {
    pub written: [Bytes; SHARED_OBJECTS],
    /// The bytes of the mapping that it read.
    pub read: Bytes,
    /// Whether it touched memory just before or after the mapping.
    pub strayed: bool,
}

/// An access that the original does not permit.
#[derive(Clone, Debug, PartialEq)]
pub enum Violation {
    Race(String),
    Fault(String),
}

impl Period {
    /// Reads the numbers that the runtime prints for a period.
    pub fn parse(text: &str) -> Option<Self> {
        let numbers: Vec<u64> = text.split_whitespace().map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let (&written, &[read, strayed]) = numbers.split_first_chunk()? else { return None };
        Some(Period { written, read, strayed: strayed != 0 })
    }
}

impl Permissions {
    pub fn check(&self, trace: &[Period]) -> Result<(), Violation> {
        if trace.len() != self.periods.len() {
            let (found, expected) = (trace.len() - 1, self.periods.len() - 1);
            return Err(Violation::Race(format!("synchronizes {found} times, not {expected}")));
        }
        self.check_races(trace)?;
        self.check_pages(trace)
    }

    fn check_races(&self, trace: &[Period]) -> Result<(), Violation> {
        for (number, (period, permitted)) in trace.iter().zip(&self.periods).enumerate() {
            for object in 0..SHARED_OBJECTS {
                let added = period.written[object] & !permitted.owned[object];
                if added != 0 {
                    return Err(Violation::Race(describe("writes", added, object, number)));
                }
            }
        }
        Ok(())
    }

    fn check_pages(&self, trace: &[Period]) -> Result<(), Violation> {
        let mut periods = trace.iter().enumerate();
        for between_calls in self.periods.chunk_by(|_, next| !next.follows_call) {
            let readable = self.surely_on_same_pages(between_calls.iter().fold(0, |all, one| all | one.readable));
            let writable = self.surely_on_same_pages(between_calls.iter().fold(0, |all, one| all | one.writable));
            for (number, period) in periods.by_ref().take(between_calls.len()) {
                if period.strayed {
                    return Err(Violation::Fault(format!("leaves @mapping after {number} synchronizations")));
                }
                let added = [("reads", period.read & !readable), ("writes", period.written[MAPPING] & !writable)];
                if let Some((verb, bytes)) = added.into_iter().find(|&(_, bytes)| bytes != 0) {
                    return Err(Violation::Fault(describe(verb, bytes, MAPPING, number)));
                }
            }
        }
        Ok(())
    }

    /// The bytes that share a page with one of these, wherever a page starts. So one run tries every placement.
    ///
    /// The mapping is smaller than a page, so no whole page lies between two of its bytes.
    fn surely_on_same_pages(&self, bytes: Bytes) -> Bytes {
        if bytes == 0 {
            return 0;
        }
        let first = u64::from(bytes.trailing_zeros());
        let start = first - first % self.mapping_align;
        let end = u64::from(bytes.ilog2() + 1).next_multiple_of(self.mapping_align);
        byte_range(start, end - start)
    }
}

pub fn byte_range(start: u64, length: u64) -> Bytes {
    (((1u128 << length) - 1) << start) as Bytes
}

fn describe(verb: &str, bytes: Bytes, object: usize, period: usize) -> String {
    let name = match object {
        MAPPING => "@mapping".into(),
        PUBLISHED => "a block that it then publishes".into(),
        _ => format!("g{}", object - FIRST_GLOBAL),
    };
    format!("{verb} byte {} of {name} after {period} synchronizations", bytes.trailing_zeros())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reading(read: Bytes) -> Period {
        Period { read, ..Period::default() }
    }

    #[test]
    fn a_read_may_be_added_only_where_no_page_can_start() {
        let readable = byte_range(10, 2) | byte_range(32, 4);
        let original = Permissions { periods: vec![Permitted { readable, ..Permitted::default() }], mapping_align: 8 };
        assert_eq!(original.check(&[reading(byte_range(8, 32))]), Ok(()));
        for byte in [7, 40] {
            assert!(matches!(original.check(&[reading(1 << byte)]), Err(Violation::Fault(_))));
        }
    }

    #[test]
    fn a_call_ends_what_is_known_of_a_page_and_a_fence_does_not() {
        let first = Permitted { readable: 1, writable: 1, ..Permitted::default() };
        let trace = [Period::default(), Period { written: [1, 0, 0, 0, 0, 0], ..Period::default() }];
        for follows_call in [false, true] {
            let second = Permitted { follows_call, owned: [1, 0, 0, 0, 0, 0], readable: 1, writable: 0 };
            let original = Permissions { periods: vec![first.clone(), second], mapping_align: 8 };
            assert_eq!(matches!(original.check(&trace), Err(Violation::Fault(_))), follows_call);
        }
    }

    #[test]
    fn a_synchronization_may_not_be_lost() {
        let original = Permissions { periods: vec![Permitted::default(); 2], mapping_align: 8 };
        assert!(matches!(original.check(&[Period::default()]), Err(Violation::Race(_))));
    }
}
