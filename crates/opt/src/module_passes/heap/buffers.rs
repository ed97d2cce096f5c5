//! Chooses the number and the sizes of one function's buffers.

use memopt_ir::Value;

use super::contexts::Path;
use super::rewrite::{Action, TRAILER};
use super::search::Family;
use super::verdict::Verdicts;
use crate::body::HeapRefusal as Refusal;
use crate::legality::allocator::{ALIGN, Primitive};

/// The capacities for blocks whose size varies, best first. Most short-lived blocks are smaller than the first.
const VARIABLE_CAPACITIES: [u64; 4] = [256, 128, 64, 32];
/// The largest block of a known size that gets a buffer.
const MOST_CAPACITY: u64 = 512;

/// One test that a call gets, for one buffer.
pub(super) struct Use {
    pub path: Path,
    pub action: Action,
    pub buffer: usize,
}

#[derive(Default)]
pub(super) struct Placed {
    /// By buffer.
    pub capacities: Vec<u64>,
    pub uses: Vec<Use>,
    pub tail_calls: Vec<Value>,
}

impl Placed {
    pub fn bytes(&self) -> u64 {
        self.capacities.iter().map(|capacity| capacity + TRAILER).sum()
    }
}

impl Family {
    fn has(&self, action: Action) -> bool {
        self.actions.iter().any(|(_, own)| *own == action)
    }

    /// C++ grows a container by making the new block before it frees the old one, which takes two buffers.
    fn buffer_count(&self) -> u64 {
        let is_container =
            self.has(Action::Allocate(Primitive::New)) && (self.sizes.len() > 1 || self.sizes[0].is_none());
        1 + u64::from(is_container)
    }

    /// The capacity of each buffer, if one for a size that varies has `variable`. None if no block would fit.
    fn capacity(&self, variable: u64) -> Option<u64> {
        let fitting = self.sizes.iter().flatten().filter(|&&size| (1..=MOST_CAPACITY).contains(&size));
        let known = fitting.max().map(|size| size.next_multiple_of(1 << ALIGN));
        if self.sizes.contains(&None) || (known.is_some() && self.has(Action::Grow)) {
            return Some(known.unwrap_or(0).max(variable));
        }
        known
    }

    fn bytes(&self, variable: u64) -> u64 {
        self.capacity(variable).map_or(0, |capacity| self.buffer_count() * (capacity + TRAILER))
    }
}

/// Gives buffers to the families that fit in `room` bytes, and takes the others from the list.
pub(super) fn place(families: &mut Vec<Family>, room: u64, verdicts: &mut Verdicts) -> Placed {
    let [.., least] = VARIABLE_CAPACITIES;
    let mut left = room;
    families.retain(|family| {
        let rest = family.capacity(least).ok_or(Refusal::TooLarge);
        let rest = rest.and_then(|_| left.checked_sub(family.bytes(least)).ok_or(Refusal::FrameFull));
        rest.map(|rest| left = rest).map_err(|refusal| verdicts.decide(&family.verdicts, Err(refusal))).is_ok()
    });
    let fits = |&variable: &u64| families.iter().map(|family| family.bytes(variable)).sum::<u64>() <= room;
    let variable = VARIABLE_CAPACITIES.into_iter().find(fits).unwrap_or(least);

    let mut placed = Placed::default();
    for family in families {
        placed.tail_calls.extend(&family.tail_calls);
        for _ in 0..family.buffer_count() {
            let buffer = placed.capacities.len();
            placed.capacities.extend(family.capacity(variable));
            placed.uses.extend(family.actions.iter().map(|(path, action)| Use {
                path: path.clone(),
                action: *action,
                buffer,
            }));
        }
    }
    placed
}
