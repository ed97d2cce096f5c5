//! Blocks and the edges between them.

use memopt_cfg::{Block, Graph};
use smallvec::SmallVec;

use super::edge_index::{EdgeList, LONG_LIST};
use super::{Function, LocalName, Op, Position, Text, Value, run};
use crate::{MetadataKind, Type};

#[derive(Clone, Debug)]
pub(crate) struct BlockData {
    pub first: Value,
    pub last: Value,
    pub successors: SmallVec<[Block; 4]>,
    pub predecessors: SmallVec<[Block; 4]>,
    pub name: LocalName,
    /// Where the spans of its terminator's labels start.
    pub first_label: u32,
    /// The next block in the text.
    pub next: Option<Block>,
    pub is_address_taken: bool,
}

impl Graph for Function<'_> {
    #[inline]
    fn block_count(&self) -> usize {
        self.blocks.len()
    }

    #[inline]
    fn entry(&self) -> Block {
        Block::new(0)
    }

    #[inline]
    fn successors(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].successors
    }

    #[inline]
    fn predecessors(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].predecessors
    }
}

impl Function<'_> {
    pub(crate) fn push_block(&mut self, name: LocalName) -> Block {
        self.blocks.push(BlockData {
            first: Value::NONE,
            last: Value::NONE,
            successors: SmallVec::new(),
            predecessors: SmallVec::new(),
            name,
            first_label: 0,
            next: None,
            is_address_taken: false,
        });
        Block::new(self.blocks.len() - 1)
    }

    /// Where execution starts.
    #[inline]
    pub fn entry(&self) -> Block {
        Block::new(0)
    }

    /// The blocks, in the order of the text.
    #[inline]
    pub fn blocks(&self) -> impl Iterator<Item = Block> + '_ {
        std::iter::successors(Some(self.entry()), |block| self.blocks[block.index()].next)
            .filter(|&block| !self.is_removed(block))
    }

    /// Whether the block was removed, or merged into another.
    #[inline]
    pub fn is_removed(&self, block: Block) -> bool {
        self.blocks[block.index()].first == Value::NONE
    }

    /// Whether a `blockaddress` names the block, so that it must stay.
    pub fn is_address_taken(&self, block: Block) -> bool {
        self.blocks[block.index()].is_address_taken
    }

    /// A block's instructions.
    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Value> + '_ {
        let mut next = self.blocks[block.index()].first;
        // The end of the list is out of bounds, so one test does for both.
        std::iter::from_fn(move || {
            let after = self.nodes.get(next.index())?.next;
            Some(std::mem::replace(&mut next, after))
        })
    }

    /// A block's phis.
    #[inline]
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Value> + '_ {
        self.insts(block).take_while(|&inst| self.op(inst) == Op::Phi)
    }

    /// A block's first instruction.
    #[inline]
    pub fn first(&self, block: Block) -> Option<Value> {
        self.blocks[block.index()].first.if_some()
    }

    /// A block's last instruction.
    #[inline]
    pub fn terminator(&self, block: Block) -> Value {
        self.blocks[block.index()].last
    }

    /// The first instruction that others may be put before. A `catchswitch` block has none.
    pub fn insertion_point(&self, block: Block) -> Option<Value> {
        let first = self.insts(block).find(|&inst| self.op(inst) != Op::Phi)?;
        if self.op(first).is_pad() { self.next(first) } else { Some(first) }
    }

    /// Whether the block is entered by exceptions.
    pub fn is_pad(&self, block: Block) -> bool {
        self.insts(block).map(|inst| self.op(inst)).find(|&op| op != Op::Phi).is_some_and(Op::is_pad)
    }

    /// Adds a block, which needs a terminator, after another in the text.
    pub fn add_block(&mut self, after: Block) -> Block {
        let block = self.push_block(LocalName::Fresh);
        self.blocks[block.index()].next = self.blocks[after.index()].next.replace(block);
        block
    }

    /// Sets the targets of a block's terminator. Phis are left alone.
    pub fn set_successors(&mut self, block: Block, successors: &[Block]) {
        for old in std::mem::replace(&mut self.blocks[block.index()].successors, successors.into()) {
            self.forget_predecessor(old, block);
        }
        for &successor in successors {
            let predecessors = &mut self.blocks[successor.index()].predecessors;
            self.edge_index.note_push(EdgeList::Predecessors(successor), block, predecessors.len());
            predecessors.push(block);
        }
        self.touch(self.terminator(block), Text::Outline);
    }

    fn forget_predecessor(&mut self, block: Block, predecessor: Block) {
        let predecessors = &mut self.blocks[block.index()].predecessors;
        if self.edge_index.swap_remove(EdgeList::Predecessors(block), predecessors, predecessor).is_some() {
            predecessors.pop();
        }
    }

    /// Makes [`incoming`](Self::incoming) take constant time for a block's phis, however many inputs they have.
    pub fn index_phis(&mut self, block: Block) {
        let mut next = self.first(block).filter(|_| self.predecessors(block).len() >= LONG_LIST);
        while let Some(phi) = next.filter(|&inst| self.op(inst) == Op::Phi) {
            let node = *self.node(phi);
            let incoming = &self.phi_blocks[run(node.extra, node.operand_count)];
            self.edge_index.build(EdgeList::Incoming(node.extra), incoming);
            next = self.next(phi);
        }
    }

    /// Removes one input from `predecessor` from each of a block's phis.
    pub fn remove_phi_inputs(&mut self, block: Block, predecessor: Block) {
        let mut next = self.first(block);
        while let Some(phi) = next.filter(|&inst| self.op(inst) == Op::Phi) {
            let node = *self.node(phi);
            let incoming = &mut self.phi_blocks[run(node.extra, node.operand_count)];
            if let Some(index) = self.edge_index.swap_remove(EdgeList::Incoming(node.extra), incoming, predecessor) {
                let last = node.operand_count - 1;
                self.set_operand(phi, index, self.operand(phi, last as usize));
                self.truncate_operands(phi, last);
                self.touch(phi, Text::Stale);
            }
            next = self.next(phi);
        }
    }

    /// Makes `block` and its phis take from `new` what they took from `old`.
    fn rename_predecessor(&mut self, block: Block, old: Block, new: Block) {
        let predecessors = &mut self.blocks[block.index()].predecessors;
        self.edge_index.rename(EdgeList::Predecessors(block), predecessors, old, new);
        let mut next = self.first(block);
        while let Some(phi) = next.filter(|&inst| self.op(inst) == Op::Phi) {
            let node = *self.node(phi);
            let incoming = &mut self.phi_blocks[run(node.extra, node.operand_count)];
            self.edge_index.rename(EdgeList::Incoming(node.extra), incoming, old, new);
            self.touch(phi, Text::Stale);
            next = self.next(phi);
        }
    }

    /// Ends a block that has no terminator with a branch: to one target, or by a condition to one of two.
    pub fn append_branch(&mut self, block: Block, condition: Option<Value>, targets: &[Block]) -> Value {
        let branch = self.insert(Position::End(block), Op::Br, Type::VOID, condition.as_slice());
        self.set_successors(block, targets);
        branch
    }

    /// Turns a `br` or `switch` into a jump to one of its targets, and updates the phis of the others.
    pub fn fold_branch(&mut self, block: Block, target: Block) {
        let mut others = self.blocks[block.index()].successors.clone();
        others.swap_remove(others.iter().position(|&other| other == target).expect("the target is a successor"));
        for other in others {
            self.remove_phi_inputs(other, block);
        }
        let branch = self.terminator(block);
        self.truncate_operands(branch, 0);
        self.node_mut(branch).op = Op::Br;
        self.touch(branch, Text::Stale);
        self.retain_metadata(branch, |kind| matches!(kind, MetadataKind::Dbg | MetadataKind::Loop));
        self.set_successors(block, &[target]);
    }

    /// Whether a block can be put on the edge.
    pub fn can_split_edge(&self, from: Block, to: Block) -> bool {
        match self.op(self.terminator(from)) {
            Op::Br | Op::Switch => true,
            Op::Invoke => self.successors(from)[0] == to,
            _ => false,
        }
    }

    /// Sends every edge from `sources` to `block` through a new block, which it returns. The edges must be
    /// [splittable](Self::can_split_edge).
    pub fn split_predecessors(&mut self, block: Block, sources: &[Block]) -> Block {
        let mut sources: SmallVec<[Block; 4]> = sources.into();
        sources.sort_unstable();
        sources.dedup();
        let new = self.add_block(sources[sources.len() - 1]);
        match sources[..] {
            [source] if self.predecessors(block).len() >= LONG_LIST => self.reroute_source(block, source, new),
            _ => self.reroute_sources(block, &sources, new),
        }
        self.copy_metadata(self.terminator(new), self.terminator(sources[0]), |kind| kind == MetadataKind::Dbg);
        new
    }

    /// Sends the edges from one block through `new`, in time that does not depend on the number of other edges.
    fn reroute_source(&mut self, block: Block, source: Block, new: Block) {
        let edges = self.retarget(source, block, new);
        for edge in 0..edges {
            self.forget_predecessor(block, source);
            self.blocks[new.index()].predecessors.push(source);
            // The new block has one edge for them all.
            if edge > 0 {
                self.remove_phi_inputs(block, source);
            }
        }
        self.rename_predecessor(block, source, new);
        self.append_branch(new, None, &[block]);
    }

    /// Makes the terminator of `source` name `new` instead of `old`, and returns how often it does.
    fn retarget(&mut self, source: Block, old: Block, new: Block) -> usize {
        let mut edges = 0;
        for target in self.blocks[source.index()].successors.iter_mut().filter(|target| **target == old) {
            *target = new;
            edges += 1;
        }
        self.touch(self.terminator(source), Text::Outline);
        edges
    }

    /// Sends the edges from some sorted blocks through `new`, which gets a phi wherever they bring different values.
    fn reroute_sources(&mut self, block: Block, sources: &[Block], new: Block) {
        let is_source = |from: &Block| sources.binary_search(from).is_ok();
        let (moved, kept) = self.predecessors(block).iter().copied().partition(is_source);
        (self.blocks[new.index()].predecessors, self.blocks[block.index()].predecessors) = (moved, kept);
        self.edge_index.forget(EdgeList::Predecessors(block));
        for &source in sources {
            self.retarget(source, block, new);
        }
        self.append_branch(new, None, &[block]);
        for phi in self.phis(block).collect::<SmallVec<[_; 8]>>() {
            let inputs = self.operands(phi).iter().copied().zip(self.incoming_blocks(phi).iter().copied());
            let (moved, mut kept): (SmallVec<[_; 8]>, SmallVec<[_; 8]>) = inputs.partition(|(_, from)| is_source(from));
            let is_uniform = moved.iter().all(|input| input.0 == moved[0].0);
            kept.push((if is_uniform { moved[0].0 } else { self.insert_phi(new, self.ty(phi), &moved) }, new));
            self.set_incoming(phi, &kept);
        }
    }

    /// Moves a block's instructions from `first` on to a new block, which it returns. The old block then needs a
    /// terminator.
    pub fn split_block(&mut self, first: Value) -> Block {
        let old = self.block_of(first);
        let new = self.add_block(old);
        self.move_tail(first, new);
        new
    }

    /// Moves `first` and what follows it, edges included, to the end of `into`.
    fn move_tail(&mut self, first: Value, into: Block) {
        let (from, previous) = (self.block_of(first), self.node(first).previous);
        match previous.if_some() {
            Some(previous) => self.node_mut(previous).next = Value::NONE,
            None => self.blocks[from.index()].first = Value::NONE,
        }
        self.blocks[from.index()].last = previous;
        // Numbers must increase down the text, so they stay only if the instructions pass no others.
        let keeps_order = self.blocks[into.index()].next == Some(from)
            || (self.blocks[from.index()].next == Some(into) && self.first(into).is_none());
        let mut next = Some(first);
        while let Some(inst) = next {
            next = self.next(inst);
            self.attach(inst, Position::End(into));
            if !keeps_order {
                self.forget_number(inst);
            }
        }
        let successors = std::mem::take(&mut self.blocks[from.index()].successors);
        for &successor in &successors {
            self.rename_predecessor(successor, from, into);
        }
        self.blocks[into.index()].first_label = self.blocks[from.index()].first_label;
        self.blocks[into.index()].successors = successors;
        self.edits += 1;
    }

    /// Appends a block with no phis to its only predecessor, which must end with a plain jump to it.
    pub fn merge_into_predecessor(&mut self, block: Block) {
        let into = self.predecessors(block)[0];
        let (jump, first) = (self.terminator(into), self.blocks[block.index()].first);
        self.set_successors(into, &[]);
        self.move_tail(first, into);
        self.erase(jump);
    }

    /// Removes a block that is never entered. One whose address is taken is left with only `unreachable`.
    pub fn remove_block(&mut self, block: Block) {
        for successor in self.blocks[block.index()].successors.clone() {
            self.remove_phi_inputs(successor, block);
        }
        self.set_successors(block, &[]);
        while let Some(inst) = self.terminator(block).if_some() {
            self.erase(inst);
        }
        if self.is_address_taken(block) {
            self.insert(Position::End(block), Op::Unreachable, Type::VOID, &[]);
        }
    }
}
