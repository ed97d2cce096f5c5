//! The dominator tree, by SEMI-NCA.

use std::ops::Range;

use crate::jump::{Link, climb};
use crate::{Block, Graph, NONE};

/// The dominator tree of the blocks reachable from a graph's entry.
#[derive(Clone, Debug)]
pub struct Dominators {
    nodes: Vec<Node>,
    /// Reverse post-order, then the tree's preorder.
    orders: Vec<Block>,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    rpo: u32,
    preorder: u32,
    /// The number of blocks this one dominates; zero if it is unreachable.
    size: u32,
    link: Link,
}

const UNREACHABLE: Node =
    Node { rpo: NONE, preorder: NONE, size: 0, link: Link { parent: NONE, jump: NONE, depth: 0 } };

/// A block during construction, indexed by the order in which the search found it.
#[derive(Clone, Copy)]
struct Visit {
    block: Block,
    parent: u32,
    successors_left: u32,
    semi: u32,
    /// The lowest semidominator from here up to, but without, `ancestor`.
    lowest: u32,
    ancestor: u32,
}

impl Dominators {
    /// Computes the tree.
    pub fn new(graph: &impl Graph) -> Self {
        let count = graph.block_count();
        let mut tree = Self { nodes: vec![UNREACHABLE; count], orders: Vec::with_capacity(2 * count) };
        let mut visits = tree.search(graph);
        tree.find_semidominators(graph, &mut visits);
        tree.link(&visits);
        tree.number();
        tree
    }

    /// Lists the reverse post-order. Until `number` runs, `preorder` holds each block's index among the visits.
    fn search(&mut self, graph: &impl Graph) -> Vec<Visit> {
        let visit = |block, parent, index| {
            let successors_left = graph.successors(block).len() as u32;
            Visit { block, parent, successors_left, semi: index, lowest: index, ancestor: parent }
        };
        let mut visits = Vec::with_capacity(self.nodes.len());
        visits.push(visit(graph.entry(), NONE, 0));
        self.nodes[graph.entry().index()].preorder = 0;
        let mut current = 0;
        while current != NONE {
            let top = &mut visits[current as usize];
            // The successor searched last finishes last, and so comes first in reverse post-order.
            let left = &graph.successors(top.block)[..top.successors_left as usize];
            if let Some(at) = left.iter().rposition(|next| self.nodes[next.index()].preorder == NONE) {
                top.successors_left = at as u32;
                let index = visits.len() as u32;
                self.nodes[left[at].index()].preorder = index;
                visits.push(visit(left[at], current, index));
                current = index;
            } else {
                self.orders.push(top.block);
                current = top.parent;
            }
        }
        self.orders.reverse();
        visits
    }

    fn find_semidominators(&self, graph: &impl Graph, visits: &mut [Visit]) {
        for index in (1..visits.len()).rev() {
            let (mut semi, predecessors) = (visits[index].parent, graph.predecessors(visits[index].block));
            // An only predecessor is the parent.
            for predecessor in if predecessors.len() > 1 { predecessors } else { &[] } {
                let mut from = self.nodes[predecessor.index()].preorder;
                if from == NONE {
                    continue;
                }
                semi = semi.min(from);
                // Path halving over the visits already done.
                while from as usize > index {
                    let above = visits[visits[from as usize].ancestor as usize];
                    let visit = &mut visits[from as usize];
                    if visit.ancestor as usize > index {
                        visit.lowest = visit.lowest.min(above.lowest);
                        visit.ancestor = above.ancestor;
                    }
                    semi = semi.min(visit.lowest);
                    from = visit.ancestor;
                }
            }
            visits[index].semi = semi;
            visits[index].lowest = semi;
        }
    }

    fn link(&mut self, visits: &[Visit]) {
        let entry = visits[0].block.index() as u32;
        self.nodes[entry as usize].link = Link { parent: entry, jump: entry, depth: 0 };
        for visit in &visits[1..] {
            let link = |block: u32| self.nodes[block as usize].link;
            let parent = visits[visit.parent as usize].block.index() as u32;
            let idom = climb(parent, link, |block| self.nodes[block as usize].preorder <= visit.semi);
            self.nodes[visit.block.index()].link = Link::below(idom, link);
        }
    }

    fn number(&mut self) {
        let count = self.orders.len();
        self.orders.extend_from_within(..);
        // Later siblings are counted first, so `preorder` briefly holds the distance to the end of the parent's range.
        for (index, block) in self.orders[..count].iter().enumerate().rev() {
            let node = &mut self.nodes[block.index()];
            node.rpo = index as u32;
            node.size += 1;
            let (size, parent) = (node.size, node.link.parent as usize);
            if index > 0 {
                self.nodes[parent].size += size;
                self.nodes[block.index()].preorder = self.nodes[parent].size;
            }
        }
        for index in 1..count {
            let block = self.orders[index];
            let parent = self.nodes[self.nodes[block.index()].link.parent as usize];
            let node = &mut self.nodes[block.index()];
            node.preorder = parent.preorder + parent.size - node.preorder;
            self.orders[count + node.preorder as usize] = block;
        }
    }

    #[inline]
    fn node(&self, block: Block) -> &Node {
        self.nodes.get(block.index()).unwrap_or(&UNREACHABLE)
    }

    /// The reachable blocks in reverse post-order. Where there is a choice, first successors come first.
    #[inline]
    pub fn rpo(&self) -> &[Block] {
        &self.orders[..self.orders.len() / 2]
    }

    /// The block's index in [`rpo`](Self::rpo), or `u32::MAX` if it is unreachable.
    #[inline]
    pub fn rpo_index(&self, block: Block) -> u32 {
        self.node(block).rpo
    }

    /// The reachable blocks in the tree's preorder, with children in reverse post-order.
    #[inline]
    pub fn preorder(&self) -> &[Block] {
        &self.orders[self.orders.len() / 2..]
    }

    /// The block's index in [`preorder`](Self::preorder), or `u32::MAX` if it is unreachable.
    #[inline]
    pub fn preorder_index(&self, block: Block) -> u32 {
        self.node(block).preorder
    }

    /// The preorder indices of the blocks that `block` dominates.
    #[inline]
    pub fn subtree(&self, block: Block) -> Range<u32> {
        let node = self.node(block);
        node.preorder..node.preorder + node.size
    }

    /// Whether a path leads from the entry to `block`. False for blocks added to the graph since.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.node(block).size != 0
    }

    /// The immediate dominator. The entry and unreachable blocks have none.
    #[inline]
    pub fn idom(&self, block: Block) -> Option<Block> {
        let link = self.node(block).link;
        (link.depth != 0).then_some(Block::new(link.parent as usize))
    }

    /// The number of blocks that strictly dominate `block`.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.node(block).link.depth
    }

    /// Whether both blocks are reachable and every path to `b` passes through `a`. Takes constant time.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let a = self.node(a);
        self.node(b).preorder.wrapping_sub(a.preorder) < a.size
    }

    /// Whether `a` dominates `b` and differs from it.
    #[inline]
    pub fn strictly_dominates(&self, a: Block, b: Block) -> bool {
        a != b && self.dominates(a, b)
    }

    /// The blocks that `block` immediately dominates, in reverse post-order.
    pub fn children(&self, block: Block) -> impl Iterator<Item = Block> + '_ {
        let mut rest = self.subtree(block);
        rest.next();
        std::iter::from_fn(move || {
            let child = self.preorder()[rest.next()? as usize];
            rest.start = self.subtree(child).end;
            Some(child)
        })
    }

    /// The deepest block that dominates both, in logarithmic time. If one is unreachable, the answer is the other.
    pub fn common_dominator(&self, a: Block, b: Block) -> Block {
        if !self.is_reachable(a) {
            return b;
        }
        if !self.is_reachable(b) {
            return a;
        }
        let link = |block: u32| self.nodes[block as usize].link;
        Block::new(climb(a.index() as u32, link, |block| self.dominates(Block::new(block as usize), b)) as usize)
    }
}
