//! Finds values without following the lists of blocks.
//!
//! Opcodes come in no pattern that a processor can predict, so values are tested in runs, with no branch for each.

use super::{Function, Node, Op, Value};

/// Each index at which an item passes the test. The test should not branch.
#[inline(always)]
pub(super) fn positions<T>(items: &[T], test: impl Fn(usize, &T) -> bool) -> impl Iterator<Item = usize> {
    const RUN: usize = u64::BITS as usize;
    let (mut end, mut found) = (0, 0u64);
    std::iter::from_fn(move || {
        while found == 0 {
            let run = items.get(end..)?.iter().take(RUN).enumerate();
            found = run.fold(0, |found, (place, item)| found | u64::from(test(end + place, item)) << place);
            end += RUN;
        }
        let place = found.trailing_zeros() as usize;
        found &= found - 1;
        Some(end - RUN + place)
    })
}

impl Function<'_> {
    /// The values whose opcode passes a test, by number.
    #[inline(always)]
    pub fn values_with(&self, test: impl Fn(Op) -> bool) -> impl Iterator<Item = Value> {
        positions(&self.nodes, move |_, node: &Node| test(node.op)).map(Value::new)
    }
}

#[cfg(test)]
mod tests {
    use super::positions;

    #[test]
    fn positions_are_found_in_every_run() {
        for (length, step) in [0, 1, 63, 64, 65, 128, 300].into_iter().flat_map(|n| [(n, 1), (n, 7), (n, 130)]) {
            let items: Vec<usize> = (0..length).collect();
            let found: Vec<usize> = positions(&items, |index, &item| index == item && item % step == 0).collect();
            assert_eq!(found, Vec::from_iter((0..length).step_by(step)));
        }
    }
}
