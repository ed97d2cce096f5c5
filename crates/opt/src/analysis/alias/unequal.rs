//! Tells two aligned accesses apart where a branch has shown that their addresses differ.
//!
//! ```text
//! br (icmp ne %p, %q), %then, %else
//! then:
//!   store i32 1, %p, align 4
//!   store i32 2, %q, align 4    ; does not write *%p
//! ```
//!
//! Two different multiples of 4 are at least 4 apart. Decompressors copy words between pointers that are only bytes
//! apart, whatever alignment they claim. So a test of order does not count, nor does a pointer that visibly moves by
//! less than the size of its access.

use memopt_cfg::{Block, Dominators, Graph};
use memopt_ir::{Function, Op, Predicate, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::indices::{descendants, runs_with};
use super::{Alias, Location, RootId};
use crate::facts::effects::accessed;

/// How many branches are kept for one pair of roots. It keeps a query's time constant.
const MOST_PER_PAIR: usize = 4;

/// The branches that test two pointers for equality.
#[derive(Default)]
pub(super) struct PointerTests {
    /// As the last sweep found them.
    all: Vec<Value>,
    /// By the pointers' roots, the lesser first.
    by_roots: FxHashMap<(RootId, RootId), SmallVec<[Value; 1]>>,
}

fn pair(a: RootId, b: RootId) -> (RootId, RootId) {
    (a.min(b), a.max(b))
}

/// Two pointers that differ throughout a block and those that it dominates.
struct Inequality {
    left: Value,
    right: Value,
    block: Block,
}

/// The comparison that decides a branch, if it is of two pointers.
#[inline(always)]
fn pointer_test(f: &Function<'_>, branch: Value) -> Option<Value> {
    let (Op::Br, &[test]) = (f.op(branch), f.operands(branch)) else { return None };
    let (Op::ICmp, &[left, right]) = (f.op(test), f.operands(test)) else { return None };
    (f.op(right) != Op::Zero && f.types().is_pointer(f.ty(left))).then_some(test)
}

impl Inequality {
    #[inline(always)]
    fn shown_by(f: &Function<'_>, branch: Value) -> Option<Self> {
        let test = pointer_test(f, branch)?;
        let (left, right) = (f.operand(test, 0), f.operand(test, 1));
        let block = match (f.predicate(test), f.successors(f.block_of(branch))) {
            (Predicate::NE, &[taken, other]) | (Predicate::EQ, &[other, taken]) if taken != other => taken,
            _ => return None,
        };
        (f.predecessors(block).len() == 1).then_some(Self { left, right, block })
    }
}

impl<'m> Alias<'m> {
    pub(super) fn find_pointer_tests(&mut self, f: &Function<'m>, dominators: &Dominators) {
        let branches = dominators.rpo().iter().map(|&block| f.terminator(block));
        self.pointer_tests.all.clear();
        self.pointer_tests.all.extend(branches.filter(|&branch| pointer_test(f, branch).is_some()));
        self.file_pointer_tests(f, dominators);
    }

    /// Files the known tests by the roots that their pointers have now.
    pub(super) fn file_pointer_tests(&mut self, f: &Function<'m>, dominators: &Dominators) {
        crate::tables::recycle(&mut self.pointer_tests.by_roots, 0);
        for place in 0..self.pointer_tests.all.len() {
            let branch = self.pointer_tests.all[place];
            let Some(Inequality { left, right, .. }) = Inequality::shown_by(f, branch) else { continue };
            let roots = pair(self.pointer(f, dominators, left).root, self.pointer(f, dominators, right).root);
            let known = self.pointer_tests.by_roots.entry(roots).or_default();
            if known.len() < MOST_PER_PAIR {
                known.push(branch);
            }
        }
    }

    /// Whether a location of `inst` and another are different aligned words whenever `inst` runs.
    #[inline]
    pub(super) fn are_unequal(
        &self,
        f: &Function<'m>,
        dominators: &Dominators,
        inst: Value,
        a: &Location,
        b: &Location,
    ) -> bool {
        if self.pointer_tests.by_roots.is_empty() || a.extent != b.extent {
            return false;
        }
        let Some(size) = a.size().filter(|size| size.is_power_of_two()) else { return false };
        let Some(branches) = self.pointer_tests.by_roots.get(&pair(a.pointer.root, b.pointer.root)) else {
            return false;
        };
        let tests = branches.iter().filter_map(|&branch| Inequality::shown_by(f, branch));
        let mut holding = tests.filter(|test| dominators.dominates(test.block, f.block_of(inst)));
        !self.may_move_by_less(a, b, size)
            && holding.any(|Inequality { left, right, .. }| {
                [(left, right), (right, left)].into_iter().any(|(near_a, near_b)| {
                    let distance = self.distance_from(near_a, a);
                    distance.is_some()
                        && distance == self.distance_from(near_b, b)
                        && self.is_aligned(f, dominators, inst, near_a, a)
                        && self.is_aligned(f, dominators, inst, near_b, b)
                })
            })
    }

    /// Whether the code shows that the two may be a part of `size` apart.
    fn may_move_by_less(&self, a: &Location, b: &Location, size: u64) -> bool {
        let (a_root, b_root) = (self.root(a.pointer.root), self.root(b.pointer.root));
        let is_whole_steps = a_root.spread.stride.is_multiple_of(size) && b_root.spread.stride.is_multiple_of(size);
        let is_plain = if a_root.base_root == b_root.base_root {
            a.pointer.offset.abs_diff(b.pointer.offset).is_multiple_of(size)
        } else {
            !self.are_from_one_pointer(a_root, b_root)
        };
        size > 1 && !(is_whole_steps && is_plain)
    }

    /// How far after an address a location starts, if that is a constant.
    fn distance_from(&self, address: Value, location: &Location) -> Option<i64> {
        let pointer = self.pointers.known(address).filter(|pointer| pointer.root == location.pointer.root)?;
        location.pointer.offset.checked_sub(pointer.offset)
    }

    /// Whether a location near `address` is aligned to its size, because an access that runs with `inst` says so.
    fn is_aligned(
        &self,
        f: &Function<'m>,
        dominators: &Dominators,
        inst: Value,
        address: Value,
        location: &Location,
    ) -> bool {
        let size = location.extent.least();
        let is_witness = |access: Value| {
            matches!(f.op(access), Op::Load | Op::Store)
                && 1 << f.align(access) >= size
                && self.pointers.known(accessed(f, access).0) == Some(location.pointer)
                && runs_with(self.program, f, dominators, access, inst)
        };
        size == 1
            || is_witness(inst)
            || descendants(f, address, |user| f.op(user) == Op::Gep).into_iter().any(is_witness)
    }
}
