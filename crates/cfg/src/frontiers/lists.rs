//! Frontiers as a list for each block. Long ones could take quadratic space, so they are refused.

use crate::{Block, Dominators, Graph, NONE};

const LONGEST: u32 = 32;

#[derive(Clone, Debug, Default)]
pub(super) struct Lists {
    /// By block. Empty if there is no join.
    heads: Vec<Head>,
    links: Vec<Link>,
    /// How many searches there have been.
    search: u64,
    /// The joins that are yet to be searched from, each with the def that led to it.
    pending: Vec<(Block, Block)>,
}

#[derive(Clone, Copy, Debug)]
struct Head {
    first: u32,
    length: u32,
    /// The last search that read this block's list, and the last that found it in one.
    read_by: u64,
    found_by: u64,
}

#[derive(Clone, Copy, Debug)]
struct Link {
    join: Block,
    next: u32,
}

impl Lists {
    pub fn new(graph: &impl Graph, dominators: &Dominators) -> Option<Self> {
        let mut lists = Self::default();
        for &join in dominators.rpo().iter().rev().filter(|&&block| graph.predecessors(block).len() > 1) {
            if lists.heads.is_empty() {
                lists.heads = vec![Head { first: NONE, length: 0, read_by: 0, found_by: 0 }; graph.block_count()];
                lists.links.reserve(2 * graph.block_count());
            }
            let above = dominators.idom(join);
            for &source in graph.predecessors(join).iter().filter(|&&source| dominators.is_reachable(source)) {
                let mut next = Some(source);
                while let Some(block) = next.filter(|_| next != above) {
                    let head = &mut lists.heads[block.index()];
                    if lists.links.get(head.first as usize).is_some_and(|link| link.join == join) {
                        break;
                    }
                    head.length = Some(head.length + 1).filter(|&length| length <= LONGEST)?;
                    lists.links.push(Link { join, next: std::mem::replace(&mut head.first, lists.links.len() as u32) });
                    next = dominators.idom(block);
                }
            }
        }
        Some(lists)
    }

    pub fn iterated(&mut self, defs: impl IntoIterator<Item = Block>, mut visit: impl FnMut(Block, Block) -> bool) {
        let Self { heads, links, search, pending } = self;
        *search += 1;
        pending.reserve(heads.len());
        let mut defs = defs.into_iter().map(|def| (def, def));
        while let Some((block, def)) = pending.pop().or_else(|| defs.next()) {
            let Some(head) = heads.get_mut(block.index()).filter(|head| head.read_by != *search) else { continue };
            head.read_by = *search;
            let mut link = head.first;
            while let Some(&Link { join, next }) = links.get(link as usize) {
                if std::mem::replace(&mut heads[join.index()].found_by, *search) != *search && visit(join, def) {
                    pending.push((join, def));
                }
                link = next;
            }
        }
    }
}
