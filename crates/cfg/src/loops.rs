//! Natural loops, their nesting, and a block order that keeps each one together.

use std::ops::Range;

use crate::jump::{Link, climb};
use crate::{Block, Dominators, Graph, NONE};

/// A natural loop. Loops are numbered in preorder of the loop tree, so outer loops come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loop(u32);

impl Loop {
    /// The loop's number, below [`Loops::len`], for indexing side tables.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize - 1
    }
}

/// The natural loops of a graph. Blocks that are unreachable, or were added since, are in no loop.
#[derive(Clone, Debug)]
pub struct Loops {
    blocks: Vec<BlockFacts>,
    /// The whole function, then each loop.
    regions: Vec<Region>,
    order: Vec<Block>,
}

const FUNCTION: u32 = 0;

#[derive(Clone, Copy, Debug)]
struct BlockFacts {
    region: u32,
    position: u32,
    earliest: u32,
    irreducible: bool,
}

const UNKNOWN: BlockFacts = BlockFacts { region: FUNCTION, position: NONE, earliest: NONE, irreducible: false };

#[derive(Clone, Copy, Debug, Default)]
struct Region {
    link: Link,
    start: u32,
    size: u32,
}

/// A region during construction. Inner loops are found first.
#[derive(Clone, Copy)]
struct Found {
    header: Block,
    parent: u32,
    /// Union-find link towards the outermost loop found so far.
    outer: u32,
    blocks: u32,
    regions: u32,
    number: u32,
    next_position: u32,
    next_number: u32,
}

impl Found {
    fn new(header: Block, index: u32) -> Self {
        Self {
            header,
            parent: FUNCTION,
            outer: index,
            blocks: 1,
            regions: 1,
            number: 0,
            next_position: 0,
            next_number: 1,
        }
    }
}

impl Loops {
    /// Finds the loops.
    pub fn new(graph: &impl Graph, dominators: &Dominators) -> Self {
        let order = dominators.rpo().to_vec();
        let mut loops = Self { blocks: vec![UNKNOWN; graph.block_count()], regions: Vec::new(), order };
        let mut found = Vec::new();
        let mut stack = Vec::new();
        let mut irreducible = Vec::new();
        for (index, &block) in dominators.rpo().iter().enumerate().rev() {
            let index = index as u32;
            loops.blocks[block.index()] = BlockFacts { position: index, earliest: index, ..UNKNOWN };
            for &from in graph.predecessors(block) {
                if (index..NONE).contains(&dominators.rpo_index(from)) {
                    if dominators.dominates(block, from) { stack.push(from) } else { irreducible.push(block) }
                }
            }
            if !stack.is_empty() {
                if found.is_empty() {
                    found.push(Found::new(graph.entry(), FUNCTION));
                }
                loops.collect_body(graph, dominators, block, &mut stack, &mut found);
            }
        }
        if !found.is_empty() {
            loops.lay_out(dominators, &mut found);
        }
        if !irreducible.is_empty() {
            loops.mark_irreducible(graph, dominators, &irreducible);
        }
        loops
    }

    /// Walks back from the latches on `stack`, stepping over inner loops.
    fn collect_body(
        &mut self,
        graph: &impl Graph,
        dominators: &Dominators,
        header: Block,
        stack: &mut Vec<Block>,
        found: &mut Vec<Found>,
    ) {
        let this = found.len();
        found.push(Found::new(header, this as u32));
        self.blocks[header.index()].region = this as u32;
        while let Some(mut block) = stack.pop() {
            let mut inner = self.blocks[block.index()].region as usize;
            while found[inner].outer as usize != inner {
                found[inner].outer = found[found[inner].outer as usize].outer;
                inner = found[inner].outer as usize;
            }
            if inner == this {
                continue;
            }
            if inner == FUNCTION as usize {
                self.blocks[block.index()].region = this as u32;
                found[this].blocks += 1;
            } else {
                (found[inner].parent, found[inner].outer) = (this as u32, this as u32);
                found[this].blocks += found[inner].blocks;
                found[this].regions += found[inner].regions;
                block = found[inner].header;
            }
            stack.extend(graph.predecessors(block).iter().filter(|&&from| dominators.is_reachable(from)));
        }
    }

    /// Goes through the blocks in reverse post-order, reserving room for a whole loop on meeting its header.
    fn lay_out(&mut self, dominators: &Dominators, found: &mut [Found]) {
        self.regions = vec![Region::default(); found.len()];
        self.regions[FUNCTION as usize].size = self.order.len() as u32;
        for &block in dominators.rpo() {
            let index = self.blocks[block.index()].region as usize;
            let this = found[index];
            if index != FUNCTION as usize && this.header == block {
                let parent = &mut found[this.parent as usize];
                let (start, number) = (parent.next_position, parent.next_number);
                parent.next_position += this.blocks;
                parent.next_number += this.regions;
                let link = Link::below(parent.number, |region| self.regions[region as usize].link);
                self.regions[number as usize] = Region { link, start, size: this.blocks };
                found[index] = Found { number, next_position: start, next_number: number + 1, ..this };
            }
            let this = &mut found[index];
            self.order[this.next_position as usize] = block;
            let facts = &mut self.blocks[block.index()];
            (facts.region, facts.position) = (this.number, this.next_position);
            this.next_position += 1;
        }
        for outermost in self.regions.iter().filter(|region| region.link.depth == 1) {
            let blocks = &self.order[outermost.start as usize..][..outermost.size as usize];
            for block in blocks {
                self.blocks[block.index()].earliest = dominators.rpo_index(blocks[0]);
            }
        }
    }

    /// `entries` are the targets of retreating edges that are not back edges.
    fn mark_irreducible(&mut self, graph: &impl Graph, dominators: &Dominators, entries: &[Block]) {
        let firsts = components(graph, dominators);
        let first = |block: &Block| dominators.rpo()[firsts[block.index()] as usize].index();
        for entry in entries {
            self.blocks[first(entry)].irreducible = true;
        }
        for block in dominators.rpo() {
            self.blocks[block.index()].irreducible = self.blocks[first(block)].irreducible;
            self.blocks[block.index()].earliest = firsts[block.index()];
        }
    }

    #[inline]
    fn facts(&self, block: Block) -> &BlockFacts {
        self.blocks.get(block.index()).unwrap_or(&UNKNOWN)
    }

    #[inline]
    fn link(&self, region: u32) -> Link {
        self.regions[region as usize].link
    }

    /// The number of loops.
    #[inline]
    pub fn len(&self) -> usize {
        self.regions.len().saturating_sub(1)
    }

    /// Whether there is no loop.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.regions.is_empty()
    }

    /// Every loop, each before the loops inside it.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        (1..self.len() as u32 + 1).map(Loop)
    }

    /// The smallest loop that contains `block`.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        let region = self.facts(block).region;
        (region != FUNCTION).then_some(Loop(region))
    }

    /// The block through which the loop is entered.
    #[inline]
    pub fn header(&self, l: Loop) -> Block {
        self.order[self.regions[l.0 as usize].start as usize]
    }

    /// The smallest loop around this one.
    #[inline]
    pub fn parent(&self, l: Loop) -> Option<Loop> {
        let parent = self.link(l.0).parent;
        (parent != FUNCTION).then_some(Loop(parent))
    }

    /// One for an outermost loop, two for a loop directly inside it, and so on.
    #[inline]
    pub fn depth(&self, l: Loop) -> u32 {
        self.link(l.0).depth
    }

    /// The number of loops that contain `block`.
    #[inline]
    pub fn block_depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |l| self.depth(l))
    }

    /// Whether `block` is in the loop or in one inside it. Takes constant time.
    #[inline]
    pub fn contains(&self, l: Loop, block: Block) -> bool {
        self.positions(l).contains(&self.position(block))
    }

    /// Whether `inner` is `outer` or lies inside it. Takes constant time.
    #[inline]
    pub fn encloses(&self, outer: Loop, inner: Loop) -> bool {
        self.positions(outer).contains(&self.positions(inner).start)
    }

    /// The loop's blocks, those of inner loops included, as a slice of [`order`](Self::order).
    #[inline]
    pub fn blocks(&self, l: Loop) -> &[Block] {
        let Range { start, end } = self.positions(l);
        &self.order[start as usize..end as usize]
    }

    /// All reachable blocks. Every loop is contiguous and starts with its header. Each block comes after its
    /// dominators and, in a reducible graph, after the source of every forward edge to it.
    #[inline]
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The block's index in [`order`](Self::order), or `u32::MAX` if it has none.
    #[inline]
    pub fn position(&self, block: Block) -> u32 {
        self.facts(block).position
    }

    /// The positions of the loop's blocks.
    #[inline]
    pub fn positions(&self, l: Loop) -> Range<u32> {
        let region = &self.regions[l.0 as usize];
        region.start..region.start + region.size
    }

    /// The loop of this depth that encloses `l`, in logarithmic time.
    ///
    /// # Panics
    /// Unless `depth` is between one and the depth of `l`.
    pub fn ancestor_at_depth(&self, l: Loop, depth: u32) -> Loop {
        assert!((1..=self.depth(l)).contains(&depth), "no loop of depth {depth} encloses {l:?}");
        Loop(climb(l.0, |region| self.link(region), |region| self.link(region).depth <= depth))
    }

    /// The number of loops that contain both blocks, in logarithmic time.
    pub fn common_depth(&self, a: Block, b: Block) -> u32 {
        let (Some(a), Some(b)) = (self.innermost(a), self.innermost(b)) else { return 0 };
        self.link(climb(a.0, |region| self.link(region), |region| self.encloses(Loop(region), b))).depth
    }

    /// Whether a path leads from `block` back to it, in a natural loop or not.
    #[inline]
    pub fn in_cycle(&self, block: Block) -> bool {
        let facts = self.facts(block);
        facts.region != FUNCTION || facts.irreducible
    }

    /// Whether the strongly connected component of `block` has a cycle that can be entered in two places.
    #[inline]
    pub fn in_irreducible_cycle(&self, block: Block) -> bool {
        self.facts(block).irreducible
    }

    /// The lowest reverse post-order index among `block` and the blocks it reaches. Zero for an unknown block.
    #[inline]
    pub fn earliest_reachable(&self, block: Block) -> u32 {
        let earliest = self.facts(block).earliest;
        if earliest == NONE { 0 } else { earliest }
    }
}

/// For each reachable block, the lowest reverse post-order index in its strongly connected component (Kosaraju).
pub(crate) fn components(graph: &impl Graph, dominators: &Dominators) -> Vec<u32> {
    let mut firsts = vec![NONE; graph.block_count()];
    let mut stack = Vec::new();
    for (index, &first) in dominators.rpo().iter().enumerate() {
        stack.push(first);
        while let Some(block) = stack.pop() {
            if firsts[block.index()] == NONE && dominators.is_reachable(block) {
                firsts[block.index()] = index as u32;
                stack.extend_from_slice(graph.predecessors(block));
            }
        }
    }
    firsts
}
