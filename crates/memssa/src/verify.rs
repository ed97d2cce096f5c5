//! The verifier. It checks the data-flow equations edge by edge, and shares no logic with construction.

use memopt_cfg::{Block, Dominators, Graph};

use crate::{Access, AccessKind, Inst, MemorySsa};

fn ensure(holds: bool, problem: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem()) }
}

impl MemorySsa {
    /// Checks, in linear time, that this is a valid SSA form for `graph`. The error describes the first fault.
    pub fn verify(&self, graph: &impl Graph, dominators: &Dominators) -> Result<(), String> {
        ensure(!self.pending, || "edits are pending".into())?;
        ensure(self.block(self.live_on_entry()) == graph.entry(), || "the entry block has changed".into())?;
        let mut listed = 0;
        for block in (0..self.blocks.len().max(graph.block_count())).map(Block::new) {
            let list = self.of_block(block);
            if dominators.is_reachable(block) {
                ensure(list.entry != Access::NONE, || format!("{block:?} is reachable but has no state"))?;
                self.verify_entry(graph, dominators, block)?;
                listed += self.verify_list(block)?;
            } else {
                let is_empty = list.first == Access::NONE && list.phi == Access::NONE;
                ensure(is_empty, || format!("{block:?} is unreachable but has accesses"))?;
            }
        }
        let live = self.nodes.iter().filter(|node| node.has_inst() && !node.is_removed()).count();
        let mapped = (0..self.by_inst.len()).filter_map(|index| self.access(Inst::new(index))).count();
        ensure(live == listed && mapped == listed, || {
            format!("blocks list {listed} accesses, but {live} exist and {mapped} instructions have one")
        })
    }

    fn verify_entry(&self, graph: &impl Graph, dominators: &Dominators, block: Block) -> Result<(), String> {
        let state = self.entry_state(block);
        let above = dominators.idom(block).map_or(self.live_on_entry(), |idom| self.exit_state(idom));
        if let Some(phi) = self.phi(block) {
            let in_place = self.kind(phi) == AccessKind::Phi && self.block(phi) == block && state == phi;
            ensure(in_place, || format!("{block:?} does not start with its phi {phi:?}"))?;
            return ensure(self.defining(phi) == above, || format!("the phi of {block:?} should hang below {above:?}"));
        }
        ensure(state == above, || format!("{block:?} starts with {state:?}, but its dominator ends with {above:?}"))?;
        for &from in graph.predecessors(block).iter().filter(|&&from| dominators.is_reachable(from)) {
            let incoming = self.exit_state(from);
            ensure(incoming == state, || {
                format!("{block:?} has no phi and starts with {state:?}, but {from:?} ends with {incoming:?}")
            })?;
        }
        Ok(())
    }

    /// Returns the length of the list.
    fn verify_list(&self, block: Block) -> Result<usize, String> {
        let mut state = self.entry_state(block);
        let (mut previous, mut order, mut length) = (Access::NONE, 0, 0);
        let mut cursor = self.of_block(block).first;
        while let Some(access) = cursor.if_some() {
            let node = self.node(access);
            let linked = node.has_inst() && !node.is_removed() && node.block == block && node.previous == previous;
            ensure(linked, || format!("{access:?} does not belong in the list of {block:?}"))?;
            ensure(node.order() > order, || format!("{access:?} is numbered out of order in {block:?}"))?;
            ensure(self.access(node.inst) == Some(access), || format!("{:?} does not map to {access:?}", node.inst))?;
            let defining = self.defining(access);
            ensure(defining == state, || format!("{access:?} in {block:?} follows {state:?}, but names {defining:?}"))?;
            if node.kind() == AccessKind::Def {
                state = access;
            }
            (previous, order, length, cursor) = (access, node.order(), length + 1, node.next);
        }
        ensure(self.of_block(block).last == previous, || format!("the list of {block:?} has the wrong end"))?;
        ensure(self.exit_state(block) == state, || format!("{block:?} should end with {state:?}"))?;
        Ok(length)
    }
}
