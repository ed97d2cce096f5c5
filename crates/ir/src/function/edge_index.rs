//! Finds a block in a long list of predecessors or of a phi's incoming blocks.
//!
//! With a scan for each edit, changing every edge into a join would take quadratic time. So a long list gets an index
//! when it is first edited, and every later edit of that list must keep the index in step.

use memopt_cfg::Block;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A shorter list is scanned, which is faster than hashing. It never has an index.
pub(super) const LONG_LIST: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum EdgeList {
    Predecessors(Block),
    /// The incoming blocks that start here in `phi_blocks`. A phi that is given new inputs gets a new start.
    Incoming(u32),
}

/// Where each block is in one list, in ascending order. A `switch` may have several edges to one target.
type Positions = FxHashMap<Block, SmallVec<[u32; 2]>>;

#[derive(Clone, Debug, Default)]
pub(crate) struct EdgeIndex(FxHashMap<EdgeList, Positions>);

impl EdgeIndex {
    /// The index of a list that holds `blocks`, which is made if need be. None if the list is short.
    pub(super) fn build(&mut self, list: EdgeList, blocks: &[Block]) -> Option<&mut Positions> {
        if blocks.len() < LONG_LIST {
            return None;
        }
        Some(self.0.entry(list).or_insert_with(|| {
            let mut positions = Positions::default();
            for (&block, position) in blocks.iter().zip(0..) {
                positions.entry(block).or_default().push(position);
            }
            positions
        }))
    }

    /// The first position of `block`.
    #[inline]
    pub(super) fn find(&self, list: EdgeList, blocks: &[Block], block: Block) -> Option<usize> {
        if blocks.len() >= LONG_LIST
            && let Some(positions) = self.0.get(&list)
        {
            return positions.get(&block)?.first().map(|&position| position as usize);
        }
        blocks.iter().position(|&other| other == block)
    }

    /// Overwrites the last `block` with the list's last entry, which the caller then drops. Returns where it was.
    pub(super) fn swap_remove(&mut self, list: EdgeList, blocks: &mut [Block], block: Block) -> Option<usize> {
        let last = blocks.len().checked_sub(1)?;
        let hole = match self.build(list, blocks) {
            None => blocks.iter().rposition(|&other| other == block)?,
            Some(positions) => {
                let hole = positions.get_mut(&block)?.pop()?;
                if hole as usize != last {
                    let moved = positions.get_mut(&blocks[last]).expect("every entry is indexed");
                    moved.pop();
                    moved.insert(moved.partition_point(|&position| position < hole), hole);
                }
                hole as usize
            }
        };
        if blocks.len() == LONG_LIST {
            self.forget(list);
        }
        blocks[hole] = blocks[last];
        Some(hole)
    }

    /// Replaces every `old` by `new`.
    pub(super) fn rename(&mut self, list: EdgeList, blocks: &mut [Block], old: Block, new: Block) {
        let Some(positions) = self.build(list, blocks) else {
            return blocks.iter_mut().filter(|block| **block == old).for_each(|block| *block = new);
        };
        let Some(renamed) = positions.remove(&old) else { return };
        renamed.iter().for_each(|&position| blocks[position as usize] = new);
        let own = positions.entry(new).or_default();
        own.extend(renamed);
        own.sort_unstable();
    }

    /// Notes that `block` was appended to a list, at `position`.
    #[inline]
    pub(super) fn note_push(&mut self, list: EdgeList, block: Block, position: usize) {
        if position >= LONG_LIST
            && let Some(positions) = self.0.get_mut(&list)
        {
            positions.entry(block).or_default().push(position as u32);
        }
    }

    /// Drops the index of a list that was changed in some other way.
    pub(super) fn forget(&mut self, list: EdgeList) {
        self.0.remove(&list);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_agree_with_a_plain_list() {
        let mut random = fastrand::Rng::with_seed(1);
        let list = EdgeList::Incoming(0);
        let (mut index, mut indexed, mut plain) = (EdgeIndex::default(), Vec::new(), Vec::new());
        for step in 0..20_000 {
            let [block, other] = [(); 2].map(|()| Block::new(random.usize(..40)));
            // The length swings across the threshold.
            let is_growing = plain.len() < if step / 500 % 2 == 0 { 2 * LONG_LIST } else { LONG_LIST / 2 };
            if random.usize(..8) == 0 {
                index.rename(list, &mut indexed, block, other);
                plain.iter_mut().filter(|own| **own == block).for_each(|own| *own = other);
            } else if is_growing {
                index.note_push(list, block, indexed.len());
                indexed.push(block);
                plain.push(block);
            } else {
                let hole = plain.iter().rposition(|&own| own == block);
                assert_eq!(index.swap_remove(list, &mut indexed, block), hole);
                if let Some(hole) = hole {
                    indexed.pop();
                    plain.swap_remove(hole);
                }
            }
            assert_eq!(indexed, plain);
            assert_eq!(index.find(list, &indexed, other), plain.iter().position(|&own| own == other));
        }
    }
}
