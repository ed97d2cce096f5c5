//! SSA construction for one variable.

use crate::{Block, Dominators, Frontiers};

/// Where a variable's value at some point comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reaching {
    /// No definition reaches the point.
    Undefined,
    /// The last definition in this block.
    Def(Block),
    /// A phi at the start of this block.
    Phi(Block),
}

/// Which definition of a variable reaches each block. Its size is that of the definitions and their frontier.
///
/// Creating only the phis that the answers name, and those that their inputs name, gives pruned SSA form.
#[derive(Clone, Debug)]
pub struct Variable {
    /// The blocks with a definition or a phi, in preorder.
    marks: Vec<Mark>,
    /// From each preorder index up to the next one listed, the value at the end of those blocks.
    runs: Vec<(u32, Reaching)>,
}

#[derive(Clone, Copy, Debug)]
struct Mark {
    preorder: u32,
    block: Block,
    has_def: bool,
    has_phi: bool,
    /// The nearest mark that strictly dominates this one.
    parent: Option<u32>,
}

impl Mark {
    fn at_exit(&self) -> Reaching {
        if self.has_def { Reaching::Def(self.block) } else { Reaching::Phi(self.block) }
    }
}

impl Variable {
    /// Places the phis for a variable defined in `defs`. Repeated and unreachable blocks are ignored.
    pub fn new(dominators: &Dominators, frontiers: &mut Frontiers, defs: impl IntoIterator<Item = Block>) -> Self {
        Self::pruned(dominators, frontiers, defs, |_| true)
    }

    /// Like [`new`](Self::new), but places phis only in blocks that `matter`, and spends no time beyond the others.
    ///
    /// The answers are the same as those of `new` in the blocks that matter, if those are all that some block strictly
    /// dominates, and that block is a definition; or if every predecessor of one that matters does too.
    pub fn pruned(
        dominators: &Dominators,
        frontiers: &mut Frontiers,
        defs: impl IntoIterator<Item = Block>,
        mut matter: impl FnMut(Block) -> bool,
    ) -> Self {
        let mark = |block, has_def: bool| Mark {
            preorder: dominators.preorder_index(block),
            block,
            has_def,
            has_phi: !has_def,
            parent: None,
        };
        let mut defs: Vec<Block> = defs.into_iter().collect();
        defs.dedup();
        defs.retain(|&block| dominators.is_reachable(block));
        let mut marks = Vec::with_capacity(defs.len() + 16);
        marks.extend(defs.iter().map(|&block| mark(block, true)));
        frontiers.search(dominators, defs, |block, _| {
            let has_phi = matter(block);
            if has_phi {
                marks.push(mark(block, false));
            }
            has_phi
        });
        marks.sort_unstable_by_key(|mark| mark.preorder);
        marks.dedup_by(|later, kept| {
            let same = later.block == kept.block;
            kept.has_def |= same && later.has_def;
            kept.has_phi |= same && later.has_phi;
            same
        });

        let mut runs = Vec::with_capacity(2 * marks.len());
        let mut open: Option<u32> = None;
        for index in 0..=marks.len() {
            let start = marks.get(index).map_or(u32::MAX, |mark| mark.preorder);
            while let Some(closed) = open.map(|open| marks[open as usize]) {
                let end = dominators.subtree(closed.block).end;
                if end > start {
                    break;
                }
                open = closed.parent;
                runs.push((end, open.map_or(Reaching::Undefined, |open| marks[open as usize].at_exit())));
            }
            if let Some(mark) = marks.get_mut(index) {
                mark.parent = open.replace(index as u32);
                runs.push((start, mark.at_exit()));
            }
        }
        Self { marks, runs }
    }

    /// The value at the start of `block`, after its phis.
    pub fn at_entry(&self, dominators: &Dominators, block: Block) -> Reaching {
        match self.at_exit(dominators, block) {
            Reaching::Def(own) if own == block => {
                let preorder = dominators.preorder_index(block);
                let mark = &self.marks[self.marks.partition_point(|mark| mark.preorder < preorder)];
                if mark.has_phi {
                    return Reaching::Phi(block);
                }
                mark.parent.map_or(Reaching::Undefined, |parent| self.marks[parent as usize].at_exit())
            }
            unchanged => unchanged,
        }
    }

    /// The value at the end of `block`.
    pub fn at_exit(&self, dominators: &Dominators, block: Block) -> Reaching {
        let preorder = dominators.preorder_index(block);
        let after = self.runs.partition_point(|&(start, _)| start <= preorder);
        self.runs[..after].last().map_or(Reaching::Undefined, |&(_, value)| value)
    }

    /// The iterated dominance frontier of the definitions, in dominator-tree preorder.
    pub fn phis(&self) -> impl Iterator<Item = Block> + '_ {
        self.marks.iter().filter(|mark| mark.has_phi).map(|mark| mark.block)
    }
}
