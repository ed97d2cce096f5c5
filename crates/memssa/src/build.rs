//! Placing phis and linking each access to the state above it, at first and after edits.

use std::sync::atomic::{AtomicU64, Ordering};

use memopt_cfg::{Block, Dominators, Frontiers, Graph};

use crate::access::Node;
use crate::ssa::BlockAccesses;
use crate::{Access, AccessKind, Effect, Inst, MemorySsa};

static NEXT_EPOCH: AtomicU64 = AtomicU64::new(1);

impl MemorySsa {
    /// Builds the graph. `accesses` lists a block's memory instructions in order; it is called once for each
    /// reachable block, in reverse post-order.
    pub fn build<I: Iterator<Item = (Inst, Effect)>>(
        graph: &impl Graph,
        dominators: &Dominators,
        frontiers: &mut Frontiers,
        mut accesses: impl FnMut(Block) -> I,
    ) -> Self {
        let mut ssa = Self {
            nodes: Vec::with_capacity(32 + 4 * dominators.rpo().len()),
            blocks: vec![BlockAccesses::EMPTY; graph.block_count()],
            by_inst: Vec::new(),
            free_phis: Vec::new(),
            epoch: 0,
            pending: true,
        };
        ssa.nodes.push(Node::without_inst(AccessKind::LiveOnEntry, graph.entry()));
        for &block in dominators.rpo() {
            let mut previous = Access::NONE;
            accesses(block).for_each(|(inst, effect)| {
                let access = ssa.create(inst, effect, block);
                ssa.link(access, block, std::mem::replace(&mut previous, access));
            });
        }
        ssa.connect(dominators, frontiers);
        ssa
    }

    /// Makes all edits good, in linear time, given the graph as it is now and its dominators and frontiers.
    ///
    /// Accesses in unreachable blocks are removed, and so are needless phis. A block that still needs its phi keeps
    /// the same one. Walkers drop their caches when they next see the graph.
    pub fn commit(&mut self, graph: &impl Graph, dominators: &Dominators, frontiers: &mut Frontiers) {
        self.blocks.resize(self.blocks.len().max(graph.block_count()), BlockAccesses::EMPTY);
        for block in (0..self.blocks.len()).map(Block::new).filter(|&block| !dominators.is_reachable(block)) {
            self.remove_block(block);
            self.drop_phi(block);
            self.blocks[block.index()] = BlockAccesses::EMPTY;
        }
        self.node_mut(Access::LIVE_ON_ENTRY).block = graph.entry();
        self.connect(dominators, frontiers);
    }

    fn connect(&mut self, dominators: &Dominators, frontiers: &mut Frontiers) {
        // For now `exit` is the block's own last def, if any, and `entry` says whether it needs a phi.
        for &block in dominators.rpo() {
            let last_def = self.accesses(block).rfind(|&access| self.kind(access) == AccessKind::Def);
            let list = &mut self.blocks[block.index()];
            (list.entry, list.exit) = (Access::NONE, last_def.unwrap_or(Access::NONE));
        }
        let mut joins = Vec::with_capacity(dominators.rpo().len() / 2);
        let defining_blocks = dominators.rpo().iter().copied().filter(|&b| self.of_block(b).exit != Access::NONE);
        frontiers.iterated(dominators, defining_blocks, |join, _| joins.push(join));
        for join in joins {
            let phi = self.of_block(join).phi.if_some().unwrap_or_else(|| self.create_phi(join));
            self.blocks[join.index()].entry = phi;
        }

        for &block in dominators.rpo() {
            let mut state = dominators.idom(block).map_or(Access::LIVE_ON_ENTRY, |idom| self.of_block(idom).exit);
            if let Some(phi) = self.of_block(block).entry.if_some() {
                self.node(phi).defining.set(std::mem::replace(&mut state, phi));
            } else {
                self.drop_phi(block);
                self.blocks[block.index()].entry = state;
            }
            for access in self.accesses(block) {
                self.node(access).defining.set(state);
                if self.kind(access) == AccessKind::Def {
                    state = access;
                }
            }
            self.blocks[block.index()].exit = state;
        }
        self.epoch = NEXT_EPOCH.fetch_add(1, Ordering::Relaxed);
        self.pending = false;
    }

    /// A use or def that is in no list yet.
    #[inline]
    pub(crate) fn create(&mut self, inst: Inst, effect: Effect, block: Block) -> Access {
        let access = Access(self.nodes.len() as u32);
        self.nodes.push(Node::new(effect.into(), inst, block));
        self.register(inst, access);
        access
    }

    #[inline]
    pub(crate) fn register(&mut self, inst: Inst, access: Access) {
        if inst.index() >= self.by_inst.len() {
            self.by_inst.resize((2 * inst.index()).max(64 + 8 * self.blocks.len()), Access::NONE);
        }
        let old = std::mem::replace(&mut self.by_inst[inst.index()], access);
        assert!(old == Access::NONE, "{inst:?} already has a memory access");
    }

    fn create_phi(&mut self, block: Block) -> Access {
        let node = Node::without_inst(AccessKind::Phi, block);
        let phi = self.free_phis.pop().unwrap_or(Access(self.nodes.len() as u32));
        match self.nodes.get_mut(phi.index()) {
            Some(free) => *free = node,
            None => self.nodes.push(node),
        }
        self.blocks[block.index()].phi = phi;
        phi
    }

    #[inline]
    fn drop_phi(&mut self, block: Block) {
        if let Some(phi) = std::mem::replace(&mut self.blocks[block.index()].phi, Access::NONE).if_some() {
            self.node_mut(phi).set_removed();
            self.free_phis.push(phi);
        }
    }
}
