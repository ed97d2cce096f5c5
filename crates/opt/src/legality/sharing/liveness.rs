//! Where a slot is live, and where a link has shown its home to exist. Both look only at the slot's own uses.

use memopt_cfg::{Block, Graph};
use memopt_ir::Value;
use rustc_hash::FxHashSet;

use crate::body::{Body, CopyRefusal};
use crate::legality::fuel::Fuel;
use crate::legality::slot::{Slot, SlotUse, UseKind};

/// The uses of the slot that are in one block.
pub(super) fn uses_in<'a>(body: &Body<'_>, slot: &'a Slot, block: Block) -> &'a [SlotUse] {
    let rank = |block| body.dominators().rpo_index(block);
    let first = slot.uses.partition_point(|used| rank(body.block_of(used.inst)) < rank(block));
    let rest = &slot.uses[first..];
    &rest[..rest.partition_point(|used| body.block_of(used.inst) == block)]
}

/// The part of the function in which a slot may have a value.
pub(super) struct Region<'a> {
    slot: &'a Slot,
    /// The blocks that access it, in reverse post-order.
    pub accessing: Vec<Block>,
    /// No access reaches a block that comes before this place in reverse post-order.
    earliest: u32,
}

impl<'a> Region<'a> {
    pub fn of(body: &Body<'_>, slot: &'a Slot) -> Self {
        let mut accessing: Vec<Block> = slot.accesses().map(|used| body.block_of(used.inst)).collect();
        accessing.dedup();
        let earliest = accessing.iter().map(|&block| body.loops().earliest_reachable(block)).min().unwrap_or(0);
        Self { slot, accessing, earliest }
    }

    /// The blocks that the slot may enter with a value that is read later.
    pub fn live_in(&self, body: &Body<'_>, fuel: &mut Fuel) -> Result<FxHashSet<Block>, CopyRefusal> {
        let mut live_in = FxHashSet::default();
        let mut pending = self.accessing.clone();
        pending.retain(|&block| self.reads_before_killing(body, block) == Some(true));
        while let Some(block) = pending.pop() {
            fuel.spend(1)?;
            if body.dominators().rpo_index(block) >= self.earliest && live_in.insert(block) {
                let is_transparent = |&&from: &&Block| self.reads_before_killing(body, from).is_none();
                pending.extend(body.predecessors(block).iter().filter(is_transparent));
            }
        }
        Ok(live_in)
    }

    /// Whether the block reads the slot before it replaces all of it. None if it does neither.
    fn reads_before_killing(&self, body: &Body<'_>, block: Block) -> Option<bool> {
        let uses = uses_in(body, self.slot, block);
        let kills = |used: &SlotUse| used.kind == UseKind::LifetimeStart || used.overwrites == (0..self.slot.extent);
        let first = uses.iter().find(|used| !used.reads.is_empty() || kills(used))?;
        // One instruction may do both, through two operands.
        Some(uses.iter().any(|used| used.inst == first.inst && !used.reads.is_empty()))
    }

    /// The uses that some path reaches with no link since the slot's life began, if they are in a block that reads.
    pub fn uses_before_any_link(
        &self,
        body: &Body<'_>,
        links: &FxHashSet<Value>,
        fuel: &mut Fuel,
    ) -> Result<FxHashSet<Value>, CopyRefusal> {
        // Whether the slot is linked after this use. None if the use does not change that.
        let linked_after = |used: &SlotUse| match used.is_marker() {
            true => Some(false),
            false => links.contains(&used.inst).then_some(true),
        };
        let linked_on_exit = |block| uses_in(body, self.slot, block).iter().rev().find_map(linked_after);

        // Backward from the reads, as far as the nearest links and markers.
        let mut pending = self.accessing.clone();
        pending.retain(|&block| {
            let mut exposed = uses_in(body, self.slot, block).iter().take_while(|used| linked_after(used).is_none());
            exposed.any(|used| !used.reads.is_empty())
        });
        let mut visited = FxHashSet::default();
        let mut unlinked = Vec::new();
        while let Some(block) = pending.pop() {
            fuel.spend(1)?;
            if !visited.insert(block) {
                continue;
            }
            let predecessors = body.predecessors(block);
            let is_first = body.dominators().rpo_index(block) <= self.earliest;
            if is_first || predecessors.iter().any(|&from| linked_on_exit(from) == Some(false)) {
                unlinked.push(block);
            } else {
                pending.extend(predecessors.iter().filter(|&&from| linked_on_exit(from).is_none()));
            }
        }

        // Forward from the markers.
        let mut enters_unlinked = FxHashSet::default();
        while let Some(block) = unlinked.pop() {
            if visited.contains(&block) && enters_unlinked.insert(block) && linked_on_exit(block).is_none() {
                unlinked.extend(body.successors(block));
            }
        }

        let mut early_uses = FxHashSet::default();
        for &block in &self.accessing {
            let mut is_linked = !enters_unlinked.contains(&block);
            for used in uses_in(body, self.slot, block) {
                is_linked = linked_after(used).unwrap_or(is_linked);
                if !is_linked {
                    early_uses.insert(used.inst);
                }
            }
        }
        Ok(early_uses)
    }
}
