//! The reverse of a graph, for post-dominators and backward data flow.

use crate::{Block, Dominators, EdgeList, Graph};

/// The reachable part of a graph with its edges turned around, entered at a virtual exit.
///
/// Its dominators are the original's post-dominators:
///
/// ```
/// use memopt_cfg::{Block, Dominators, EdgeList, Reversed};
///
/// let [entry, call, join] = [0, 1, 2].map(Block::new);
/// let graph = EdgeList::new(3, entry, &[(entry, call), (entry, join), (call, join)]);
/// let dominators = Dominators::new(&graph);
/// let if_the_call_returns = Dominators::new(&Reversed::new(&graph, &dominators, |_| false));
/// assert!(if_the_call_returns.dominates(join, entry));
/// let if_it_may_unwind = Dominators::new(&Reversed::new(&graph, &dominators, |block| block == call));
/// assert!(!if_it_may_unwind.dominates(join, entry));
/// ```
#[derive(Clone, Debug)]
pub struct Reversed(EdgeList);

impl Reversed {
    /// Blocks with no successors and those for which `also_exits` holds lead to the exit. So does one block of each
    /// cycle that nothing leaves and that has no such block.
    pub fn new(graph: &impl Graph, dominators: &Dominators, also_exits: impl Fn(Block) -> bool) -> Self {
        let exit = Block::new(graph.block_count());
        let mut edges = Vec::with_capacity(2 * dominators.rpo().len());
        // If every block exits or has a forward edge, all reach the exit.
        let mut may_be_stuck = false;
        for &block in dominators.rpo() {
            let successors = graph.successors(block);
            let is_forward = |&successor: &Block| dominators.rpo_index(successor) > dominators.rpo_index(block);
            successors.iter().for_each(|&successor| edges.push((successor, block)));
            if successors.is_empty() || also_exits(block) {
                edges.push((exit, block));
            } else {
                may_be_stuck |= !successors.iter().any(is_forward);
            }
        }
        if !may_be_stuck {
            return Self(EdgeList::new(exit.index() + 1, exit, &edges));
        }
        let mut exits = ExitSearch { reaches: vec![false; exit.index()], stack: Vec::with_capacity(exit.index()) };
        edges.iter().filter(|edge| edge.0 == exit).for_each(|edge| exits.add(graph, edge.1));
        if dominators.rpo().iter().any(|block| !exits.reaches[block.index()]) {
            // Of the components left, the one whose first block comes last has no edge to another. Its last block is
            // a latch, which keeps the order of the cycle's body.
            let firsts = crate::loops::components(graph, dominators);
            let mut stuck: Vec<Block> =
                dominators.rpo().iter().copied().filter(|b| !exits.reaches[b.index()]).collect();
            stuck.sort_by_key(|block| firsts[block.index()]);
            for &block in stuck.iter().rev() {
                if !exits.reaches[block.index()] {
                    edges.push((exit, block));
                    exits.add(graph, block);
                }
            }
        }
        Self(EdgeList::new(exit.index() + 1, exit, &edges))
    }

    /// The virtual exit, numbered one past the blocks of the original graph.
    #[inline]
    pub fn exit(&self) -> Block {
        self.0.entry()
    }
}

/// Which blocks reach one of the exits added so far.
struct ExitSearch {
    reaches: Vec<bool>,
    stack: Vec<Block>,
}

impl ExitSearch {
    fn add(&mut self, graph: &impl Graph, exit: Block) {
        self.stack.push(exit);
        while let Some(block) = self.stack.pop() {
            if !std::mem::replace(&mut self.reaches[block.index()], true) {
                graph.predecessors(block).iter().for_each(|&from| self.stack.push(from));
            }
        }
    }
}

impl Graph for Reversed {
    #[inline]
    fn block_count(&self) -> usize {
        self.0.block_count()
    }

    #[inline]
    fn entry(&self) -> Block {
        self.0.entry()
    }

    #[inline]
    fn successors(&self, block: Block) -> &[Block] {
        self.0.successors(block)
    }

    #[inline]
    fn predecessors(&self, block: Block) -> &[Block] {
        self.0.predecessors(block)
    }
}
