//! The function's MemorySSA. It is built at the first query, hears of each edit, and is relinked when it is next read.

use memopt_cfg::{Block, Graph};
use memopt_ir::{Function, Value};
use memopt_memssa::{Access, MemorySsa, Place};

use super::meter::Analysis;
use super::{Body, as_inst, as_value};
use crate::facts::effects::effect_of;

impl Body<'_> {
    #[inline]
    pub fn ssa(&self) -> &MemorySsa {
        self.ssa.get_or_repair(|outdated| self.link_memory_ssa(outdated))
    }

    fn link_memory_ssa(&self, outdated: Option<Box<MemorySsa>>) -> Box<MemorySsa> {
        self.meter.memory_ssa.update(|count| count + 1);
        let (f, dominators, frontiers) = (&self.f, self.dominators(), &mut self.frontiers());
        self.meter.time(Analysis::MemorySsa, || {
            if let Some(mut ssa) = outdated {
                ssa.commit(f, dominators, frontiers);
                return ssa;
            }
            let effect = |inst| Some((as_inst(inst), effect_of(self.program, f, inst)?));
            Box::new(MemorySsa::build(f, dominators, frontiers, |block| f.insts(block).filter_map(effect)))
        })
    }

    /// Whether the instruction is a use or a def. Asking does not build the graph.
    #[inline]
    pub fn has_access(&self, inst: Value) -> bool {
        match self.ssa.current() {
            Some(ssa) => ssa.access(as_inst(inst)).is_some(),
            None => effect_of(self.program, &self.f, inst).is_some(),
        }
    }

    /// The instruction's use or def.
    #[inline]
    pub fn access(&self, inst: Value) -> Option<Access> {
        self.ssa().access(as_inst(inst))
    }

    /// The instruction of a use or def.
    #[inline]
    pub fn inst_of(&self, access: Access) -> Option<Value> {
        self.ssa().inst(access).map(as_value)
    }

    /// The block's instructions that have a use or a def, in order.
    #[inline]
    pub fn accesses(&self, block: Block) -> impl Iterator<Item = Value> + '_ {
        let ssa = self.ssa();
        ssa.accesses(block).filter_map(|access| ssa.inst(access)).map(as_value)
    }

    /// Tells the graph, if there is one, of an edit that was made to the function.
    #[inline]
    pub(super) fn update_ssa(&mut self, update: impl FnOnce(&mut MemorySsa, &Function<'_>)) {
        let Some(ssa) = self.ssa.any_mut() else { return };
        update(ssa, &self.f);
        if let Some(ssa) = self.ssa.current().filter(|ssa| ssa.is_pending()) {
            self.budget.charge((ssa.capacity() + self.f.block_count()) as u64);
            self.ssa.outdate();
            self.drop_walker_caches();
        }
    }

    pub(super) fn verify_memory_ssa(&self) -> Result<(), String> {
        self.ssa().verify(&self.f, self.dominators())?;
        for &block in self.dominators().rpo() {
            let expected = self.insts(block).filter(|&inst| effect_of(self.program, self, inst).is_some());
            if !expected.eq(self.accesses(block)) {
                return Err(format!("MemorySSA does not match block %{}", self.spell_block(block)));
            }
        }
        Ok(())
    }
}

/// Where an instruction's access belongs. It looks both ways, so the cost is the distance to the nearest access or end
/// of the block.
pub(super) fn place_of(ssa: &MemorySsa, f: &Function<'_>, inst: Value) -> Place {
    let access = |inst| ssa.access(as_inst(inst));
    let (mut above, mut below) = (inst, inst);
    loop {
        let Some(next) = f.next(below) else { return Place::End(f.block_of(inst)) };
        let Some(previous) = f.previous(above) else { return Place::Start(f.block_of(inst)) };
        if let Some(place) = access(next).map(Place::Before).or(access(previous).map(Place::After)) {
            return place;
        }
        (above, below) = (previous, next);
    }
}
