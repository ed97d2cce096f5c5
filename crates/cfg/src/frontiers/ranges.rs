//! Frontiers of any length, in space that is linear in the graph.
//!
//! An edge `s -> t` puts `t` in the frontier of every dominator of `s` that is at least as deep as `t`. With the edges
//! sorted by the preorder of their source, the frontier of a block is the edges of one range that *reach* its depth,
//! and a tree of minima finds them. An edge's reach stops below the dominators that an earlier edge to the same
//! target has served, so that a frontier lists each block once, however many edges lead to it.

use crate::{Block, Dominators, Graph, NONE};

/// An index of a graph's join edges.
#[derive(Clone, Debug, Default)]
pub(super) struct Ranges {
    /// For each preorder index, the first edge whose source is there or later. Empty if there is no join edge.
    first_edge: Vec<u32>,
    edges: Vec<Edge>,
    /// A binary tree of minima, rooted at index 1, whose second half is the edges' reaches.
    minima: Vec<u32>,
    /// By block; all false between calls.
    visited: Vec<bool>,
    /// The edges that this call has taken out of the tree, each with the def that led to it.
    taken: Vec<(u32, Block)>,
}

#[derive(Clone, Copy, Debug)]
struct Edge {
    target: Block,
    /// The depth of the highest block that has `target` in its frontier through this edge.
    reach: u32,
}

impl Ranges {
    pub fn new(graph: &impl Graph, dominators: &Dominators) -> Self {
        let mut edges = Vec::new();
        let mut first_edge = Vec::new();
        let mut last_source = Vec::new();
        for (index, &source) in dominators.preorder().iter().enumerate() {
            for &target in graph.successors(source) {
                if dominators.idom(target) == Some(source) {
                    continue;
                }
                if edges.is_empty() {
                    edges.reserve(dominators.preorder().len());
                    first_edge.reserve(dominators.preorder().len() + 1);
                    last_source = vec![NONE; graph.block_count()];
                }
                let reach = match std::mem::replace(&mut last_source[target.index()], source.index() as u32) {
                    NONE => dominators.depth(target),
                    last => dominators.depth(dominators.common_dominator(source, Block::new(last as usize))) + 1,
                };
                if reach <= dominators.depth(source) {
                    first_edge.resize(index + 1, edges.len() as u32);
                    edges.push(Edge { target, reach });
                }
            }
        }
        if edges.is_empty() {
            return Self::default();
        }
        first_edge.resize(dominators.preorder().len() + 1, edges.len() as u32);
        let mut minima = last_source;
        minima.resize(edges.len(), NONE);
        minima.extend(edges.iter().map(|edge| edge.reach));
        for node in (1..edges.len()).rev() {
            minima[node] = minima[2 * node].min(minima[2 * node + 1]);
        }
        Self { first_edge, edges, minima, visited: vec![false; graph.block_count()], taken: Vec::new() }
    }

    pub fn iterated(
        &mut self,
        dominators: &Dominators,
        defs: impl IntoIterator<Item = Block>,
        mut visit: impl FnMut(Block, Block) -> bool,
    ) {
        if self.edges.is_empty() {
            return;
        }
        for def in defs {
            if dominators.is_reachable(def) {
                self.take_frontier(dominators, def, def);
            }
        }
        let mut next = 0;
        while let Some(&(edge, def)) = self.taken.get(next) {
            next += 1;
            let target = self.edges[edge as usize].target;
            if !std::mem::replace(&mut self.visited[target.index()], true) && visit(target, def) {
                self.take_frontier(dominators, target, def);
            }
        }
        while let Some((edge, _)) = self.taken.pop() {
            let Edge { target, reach } = self.edges[edge as usize];
            self.visited[target.index()] = false;
            let mut node = self.edges.len() + edge as usize;
            while node > 0 && self.minima[node] > reach {
                self.minima[node] = reach;
                node /= 2;
            }
        }
    }

    /// Takes the edges of the block's frontier out of the tree, so that no later block finds them again.
    fn take_frontier(&mut self, dominators: &Dominators, block: Block, def: Block) {
        let subtree = dominators.subtree(block);
        let depth = dominators.depth(block);
        let leaf = |preorder: u32| self.edges.len() + self.first_edge[preorder as usize] as usize;
        let (mut low, mut high) = (leaf(subtree.start), leaf(subtree.end));
        while low < high {
            if low % 2 == 1 {
                self.take_below(low, depth, def);
            }
            if high % 2 == 1 {
                self.take_below(high - 1, depth, def);
            }
            (low, high) = (low.div_ceil(2), high / 2);
        }
    }

    #[inline]
    fn take_below(&mut self, root: usize, depth: u32, def: Block) {
        while self.minima[root] <= depth {
            let mut node = root;
            while node < self.edges.len() {
                node = 2 * node + usize::from(self.minima[2 * node] > depth);
            }
            self.taken.push(((node - self.edges.len()) as u32, def));
            let mut minimum = NONE;
            while self.minima[node] != minimum {
                self.minima[node] = minimum;
                if node == 1 {
                    break;
                }
                minimum = minimum.min(self.minima[node ^ 1]);
                node /= 2;
            }
        }
    }
}
