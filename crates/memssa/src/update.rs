//! The updater. Edits to uses, and the removal of a def, take effect at once; the rest wait for `commit`.

use memopt_cfg::Block;

use crate::ssa::BlockAccesses;
use crate::{Access, AccessKind, Effect, Inst, MemorySsa};

/// Where to put an access. Next to a phi or the state on entry means at the start of its block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Before the block's other uses and defs.
    Start(Block),
    /// After the block's other uses and defs.
    End(Block),
    /// Directly before this access.
    Before(Access),
    /// Directly after this access.
    After(Access),
}

impl MemorySsa {
    /// Adds an access for `inst`. A use is ready at once; a def needs a [`commit`](Self::commit).
    ///
    /// # Panics
    /// If `inst` has an access already.
    pub fn insert(&mut self, inst: Inst, effect: Effect, place: Place) -> Access {
        let (block, previous) = self.locate(place);
        let access = self.create(inst, effect, block);
        self.attach(access, block, previous);
        access
    }

    /// Moves a use or def. A use is ready at once; a def needs a [`commit`](Self::commit).
    ///
    /// Sinking a loop's only store takes the loop's phi away:
    ///
    /// ```
    /// use memopt_cfg::{Block, Dominators, EdgeList, Frontiers};
    /// use memopt_memssa::{Effect, Inst, MemorySsa, Place};
    ///
    /// let [entry, body, exit] = [0, 1, 2].map(Block::new);
    /// let graph = EdgeList::new(3, entry, &[(entry, body), (body, body), (body, exit)]);
    /// let dominators = Dominators::new(&graph);
    /// let mut frontiers = Frontiers::new(&graph, &dominators);
    /// let code = |block| (block == body).then_some((Inst::new(0), Effect::Def)).into_iter();
    /// let mut ssa = MemorySsa::build(&graph, &dominators, &mut frontiers, code);
    /// assert!(ssa.phi(body).is_some());
    ///
    /// ssa.move_to(ssa.access(Inst::new(0)).unwrap(), Place::Start(exit));
    /// ssa.commit(&graph, &dominators, &mut frontiers);
    /// assert_eq!(ssa.phi(body), None);
    /// assert_eq!(ssa.verify(&graph, &dominators), Ok(()));
    /// ```
    pub fn move_to(&mut self, access: Access, place: Place) {
        self.assert_editable(access);
        let (block, previous) = self.locate(place);
        if previous != access {
            self.unlink(access);
            self.attach(access, block, previous);
        }
    }

    /// Removes a use or def, in constant time and with immediate effect. Phis that only this def made necessary stay
    /// until the next [`commit`](Self::commit), but no walker answers with them.
    pub fn remove(&mut self, access: Access) {
        self.assert_editable(access);
        self.unlink(access);
        self.node_mut(access).set_removed();
        let inst = self.node(access).inst;
        self.by_inst[inst.index()] = Access::NONE;
    }

    /// Gives a use or def to another instruction, with immediate effect. If that is a def which may write more than
    /// the old one did, [`reset`](crate::Walker::reset) the walkers.
    ///
    /// # Panics
    /// If `inst` has another access already.
    pub fn set_inst(&mut self, access: Access, inst: Inst) {
        self.assert_editable(access);
        let old = self.node(access).inst;
        if old != inst {
            self.register(inst, access);
            self.by_inst[old.index()] = Access::NONE;
            self.node_mut(access).inst = inst;
        }
    }

    /// Records that the empty block `new` now lies on the edge between two blocks.
    pub fn split_edge(&mut self, from: Block, to: Block, new: Block) {
        self.add_block(new);
        self.remove_edge(from, to);
    }

    /// Records a new, empty block.
    pub fn add_block(&mut self, block: Block) {
        if block.index() >= self.blocks.len() {
            self.blocks.resize(block.index() + 1, BlockAccesses::EMPTY);
        }
        self.pending = true;
    }

    /// Records that a block is gone, and removes its accesses.
    pub fn remove_block(&mut self, block: Block) {
        while let Some(access) = self.of_block(block).first.if_some() {
            self.remove(access);
        }
        self.pending = true;
    }

    /// Records a new edge. Phis keep no operand lists, so all that changes is left to [`commit`](Self::commit).
    pub fn add_edge(&mut self, _from: Block, _to: Block) {
        self.pending = true;
    }

    /// Records that an edge is gone.
    pub fn remove_edge(&mut self, _from: Block, _to: Block) {
        self.pending = true;
    }

    /// Appends the accesses of `from` to `into`, in time proportional to their number, and records that `from` is gone.
    pub fn merge_blocks(&mut self, into: Block, from: Block) {
        assert!(into != from, "cannot merge {from:?} into itself");
        while let Some(access) = self.of_block(from).first.if_some() {
            self.move_to(access, Place::End(into));
        }
        self.pending = true;
    }

    #[track_caller]
    fn assert_editable(&self, access: Access) {
        let node = self.node(access);
        assert!(node.has_inst(), "{access:?} is not a use or def");
        assert!(!node.is_removed(), "{access:?} was removed");
    }

    /// The block of `place`, and the use or def directly before it, if any.
    fn locate(&self, place: Place) -> (Block, Access) {
        match place {
            Place::Start(block) => (block, Access::NONE),
            Place::End(block) => (block, self.of_block(block).last),
            Place::Before(anchor) | Place::After(anchor) => {
                let node = self.node(anchor);
                assert!(!node.is_removed(), "cannot place an access next to {anchor:?}, which was removed");
                (node.block, if place == Place::After(anchor) && node.has_inst() { anchor } else { node.previous })
            }
        }
    }

    fn attach(&mut self, access: Access, block: Block, previous: Access) {
        if self.of_block(block).entry == Access::NONE {
            self.add_block(block);
        }
        self.link(access, block, previous);
        self.pending |= self.kind(access) == AccessKind::Def;
        if !self.pending {
            self.node(access).defining.set(match previous.if_some() {
                None => self.entry_state(block),
                Some(previous) if self.kind(previous) == AccessKind::Def => previous,
                Some(previous) => self.defining(previous),
            });
        }
    }
}
