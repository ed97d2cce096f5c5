//! Each block's linked list of accesses, with order numbers that compare in constant time.

use memopt_cfg::Block;

use crate::access::ORDER_BITS;
use crate::{Access, MemorySsa};

/// The gap left after an appended access, for later insertions.
const STRIDE: u32 = 64;

/// How many more accesses a range of order numbers may hold than one half its size. Being below two, it leaves larger
/// ranges sparser, which makes renumbering cost amortized logarithmic time (Bender et al., 2002).
const ROOM_PER_DOUBLING: f64 = 1.6;

impl MemorySsa {
    /// Puts `access` into `block` after `previous`, or first if that is none.
    #[inline(always)]
    pub(crate) fn link(&mut self, access: Access, block: Block, previous: Access) {
        let next = std::mem::replace(self.link_after(block, previous), access);
        *self.link_before(block, next) = access;
        let low = previous.if_some().map_or(0, |previous| self.node(previous).order());
        let high = next.if_some().map_or(1 << ORDER_BITS, |next| self.node(next).order());
        let order = low + STRIDE.min((high - low) / 2);
        let node = self.node_mut(access);
        (node.block, node.previous, node.next) = (block, previous, next);
        node.set_order(order);
        if order == low {
            self.renumber_around(access);
        }
    }

    /// Takes `access` out of its block's list. Its own links stay, so a loop over the list can carry on from it.
    pub(crate) fn unlink(&mut self, access: Access) {
        let node = self.node(access);
        let (block, previous, next) = (node.block, node.previous, node.next);
        *self.link_after(block, previous) = next;
        *self.link_before(block, next) = previous;
    }

    #[inline]
    fn link_after(&mut self, block: Block, access: Access) -> &mut Access {
        if access == Access::NONE { &mut self.blocks[block.index()].first } else { &mut self.node_mut(access).next }
    }

    #[inline]
    fn link_before(&mut self, block: Block, access: Access) -> &mut Access {
        if access == Access::NONE { &mut self.blocks[block.index()].last } else { &mut self.node_mut(access).previous }
    }

    /// Spreads out the accesses in the smallest aligned range of numbers around `access` that has room.
    #[cold]
    fn renumber_around(&mut self, access: Access) {
        let order = self.node(access).order();
        let (mut first, mut last, mut count) = (access, access, 1);
        let (mut bits, mut room) = (0, 1.0);
        while bits < ORDER_BITS && f64::from(count + 1) > room {
            bits += 1;
            room *= ROOM_PER_DOUBLING;
            let in_range = |other: &Access| self.node(*other).order() >> bits == order >> bits;
            while let Some(previous) = self.previous(first).filter(in_range) {
                (first, count) = (previous, count + 1);
            }
            while let Some(next) = self.next(last).filter(in_range) {
                (last, count) = (next, count + 1);
            }
        }
        let step = (1 << bits) / (count + 1);
        assert!(step > 0, "a block has more than 2^{ORDER_BITS} memory accesses");
        for position in 1..=count {
            self.node_mut(first).set_order((order >> bits << bits) + position * step);
            first = self.node(first).next;
        }
    }
}
