//! Whether a slot and its home ever hold different values that are both needed.
//!
//! Once they share their bytes, a write to one side clobbers the other, and a link makes them equal again. They do not
//! interfere if nothing reads a clobbered side. That is a forward data-flow problem over the chunks of the slot, solved
//! only where the slot is live or the home is clobbered.
//!
//! A home that has no value yet cannot be clobbered. That lets a `Result` be built in the place where it is returned,
//! although the path that returns an error never copies it there.

use std::ops::Range;

use memopt_cfg::{Block, Graph};
use memopt_ir::{ModRef, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Sharing;
use super::chunks::{ChunkSet, Chunks};
use super::liveness::{Region, uses_in};
use crate::analysis::alias::{Barrier, Location, Query};
use crate::analysis::must_execute::must_progress;
use crate::body::{Body, CopyRefusal};
use crate::facts::{Known, effects};
use crate::legality::copy_source::is_undefined;
use crate::legality::fuel::Fuel;
use crate::legality::slot::{SlotUse, UseKind};

/// Offsets that differ by less than this cannot wrap round, even with 32-bit pointers.
const NEAR: u64 = 1 << 30;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct State {
    /// The slot may have a value here.
    defined: ChunkSet,
    /// A link may have made it the home's value too.
    linked: ChunkSet,
    /// The slot's value may have been clobbered.
    lost: ChunkSet,
    /// The home's value may have been clobbered.
    dirty: ChunkSet,
}

impl State {
    /// What is left of the state once the slot's value is no longer needed.
    fn with_dead_slot(self) -> Self {
        Self { dirty: self.dirty, ..Self::default() }
    }

    fn join(self, other: Self) -> Self {
        Self {
            defined: self.defined | other.defined,
            linked: self.linked | other.linked,
            lost: self.lost | other.lost,
            dirty: self.dirty | other.dirty,
        }
    }
}

/// What one instruction does to the slot.
#[derive(Default)]
struct SlotEffect {
    reads: ChunkSet,
    /// The reads that may come after the instruction's writes. Those of a `byval` argument come first.
    late_reads: ChunkSet,
    writes: ChunkSet,
    overwrites: ChunkSet,
}

/// What one instruction does to the home.
#[derive(Default)]
struct HomeEffect {
    reads: ChunkSet,
    writes: ChunkSet,
    overwrites: ChunkSet,
    /// Whether another thread may use the bytes from here on, once it is given their address.
    releases: bool,
    /// Whether bytes that nothing writes may be inaccessible after it.
    may_unmap: bool,
}

struct Solver<'a, 'm> {
    body: &'a mut Body<'m>,
    sharing: &'a Sharing<'a>,
    chunks: Chunks,
    /// Without an owner, the reads that may come before any link has shown the home to be there.
    early_uses: FxHashSet<Value>,
    live_in: FxHashSet<Block>,
    /// The chunks that a write of the slot leaves clean if the home has no value yet.
    free_if_undefined: ChunkSet,
    fuel: &'a mut Fuel,
}

/// Each instruction visited is taken from `fuel`.
pub(super) fn check(body: &mut Body<'_>, sharing: &Sharing<'_>, fuel: &mut Fuel) -> Result<(), CopyRefusal> {
    let region = Region::of(body, sharing.slot);
    let live_in = region.live_in(body, fuel)?;
    let early_uses = match sharing.owner {
        Some(_) => FxHashSet::default(),
        None => region.uses_before_any_link(body, sharing.links, fuel)?,
    };
    let chunks = Chunks::of(sharing.slot);
    let mut solver = Solver { body, sharing, chunks, early_uses, live_in, free_if_undefined: 0, fuel };
    let Err(refusal) = solver.solve(region.accessing.clone()) else { return Ok(()) };
    // To know where the home has no value takes clobber queries, which most moves can do without.
    solver.free_if_undefined = solver.chunks_that_may_be_undefined();
    if solver.free_if_undefined == 0 { Err(refusal) } else { solver.solve(region.accessing) }
}

impl Solver<'_, '_> {
    fn solve(&mut self, mut pending: Vec<Block>) -> Result<(), CopyRefusal> {
        pending.reverse();
        let mut on_entry = FxHashMap::<Block, State>::default();
        while let Some(block) = pending.pop() {
            let on_exit = self.cross_block(block, on_entry.get(&block).copied().unwrap_or_default())?;
            for &next in self.body.successors(block) {
                if on_exit.dirty != 0 {
                    self.check_dirty_edge(block, next)?;
                }
                let old = on_entry.get(&next).copied().unwrap_or_default();
                let new = old.join(if self.live_in.contains(&next) { on_exit } else { on_exit.with_dead_slot() });
                if new != old {
                    on_entry.insert(next, new);
                    pending.push(next);
                }
            }
        }
        Ok(())
    }

    /// A loop that never ends would never reach the link, and another thread could see the home's early value.
    fn check_dirty_edge(&self, from: Block, to: Block) -> Result<(), CopyRefusal> {
        let body = &*self.body;
        let branch = body.terminator(from);
        if body.dominators().rpo_index(to) > body.dominators().rpo_index(from) || self.is_private(branch) {
            return Ok(());
        }
        let must_end = must_progress(body, body.loops(), from) && !body.loops().in_irreducible_cycle(from);
        CopyRefusal::EarlyWriteVisible(branch).unless(must_end)
    }

    fn cross_block(&mut self, block: Block, mut state: State) -> Result<State, CopyRefusal> {
        let mut uses = uses_in(self.body, self.sharing.slot, block);
        let is_live_out = self.body.successors(block).iter().any(|next| self.live_in.contains(next));
        let mut next = self.body.first(block);
        loop {
            if uses.is_empty() && !is_live_out {
                state = state.with_dead_slot();
            }
            // With nothing at stake, only the slot's next use matters.
            if state == State::default() {
                next = uses.first().map(|used| used.inst);
            }
            let Some(inst) = next else { return Ok(state) };
            let (own, rest) = uses.split_at(uses.iter().take_while(|used| used.inst == inst).count());
            uses = rest;
            self.fuel.spend(1)?;
            match own {
                [marker] if marker.is_marker() => state = state.with_dead_slot(),
                [link] if self.sharing.links.contains(&inst) => self.cross_link(link, &mut state)?,
                _ => self.cross_inst(inst, own, &mut state)?,
            }
            next = self.body.next(inst);
        }
    }

    fn cross_link(&self, link: &SlotUse, state: &mut State) -> Result<(), CopyRefusal> {
        let copied_in = self.chunks.overlapped(&link.writes);
        let copied_out = self.chunks.overlapped(&link.reads);
        CopyRefusal::Interferes(link.inst).unless(state.dirty & copied_in == 0 && state.lost & copied_out == 0)?;
        state.defined |= copied_in | copied_out;
        state.linked |= copied_in | copied_out;
        state.lost &= !self.chunks.covered(&link.writes);
        state.dirty &= !self.chunks.covered(&link.reads);
        Ok(())
    }

    /// Crosses an instruction that is neither a link nor a marker of the slot. `own` has its uses of the slot.
    fn cross_inst(&mut self, inst: Value, own: &[SlotUse], state: &mut State) -> Result<(), CopyRefusal> {
        let interferes = CopyRefusal::Interferes(inst);
        if self.sharing.inputs.contains(&inst) {
            // From here on, the home is somewhere else.
            interferes.unless(state.dirty == 0)?;
            state.lost |= state.defined;
        }
        if !self.body.op(inst).may_have_effects() && own.is_empty() {
            return Ok(());
        }
        if let Some(owner) = self.sharing.owner
            && matches!(self.body.known(inst), Known::LifetimeStart | Known::LifetimeEnd)
            && let Some(marked) = self.body.program.marked_object(self.body, inst)
        {
            if marked == owner.object {
                state.dirty = 0;
            }
            return Ok(());
        }

        let home = self.effect_on_home(inst);
        let slot = self.effect_on_slot(own);
        // An instruction that uses both sides would now find them to overlap.
        interferes.unless(slot.writes & (home.reads | home.writes) == 0 && slot.late_reads & home.writes == 0)?;
        // A call may read its argument after it has made the home inaccessible.
        interferes.unless(!home.may_unmap || slot.late_reads & state.linked == 0)?;
        if home.releases {
            state.lost |= state.linked;
        }
        interferes.unless(slot.reads & state.lost == 0 && home.reads & state.dirty == 0)?;
        state.lost &= !slot.overwrites;
        state.lost |= home.writes & state.defined;
        if home.may_unmap {
            state.lost |= state.linked;
        }
        state.defined |= slot.writes;
        state.dirty &= !home.overwrites;
        let is_free = slot.writes & self.free_if_undefined != 0 && self.home_is_undefined_at(inst);
        state.dirty |= if is_free { slot.writes & !self.free_if_undefined } else { slot.writes };
        if self.sharing.owner.is_none() {
            // Until a link shows that the home is there, even a read depends on reaching one.
            if self.early_uses.contains(&inst) {
                state.dirty |= slot.reads;
            }
            interferes.unless(state.dirty == 0 || home.writes == 0)?;
        }
        CopyRefusal::EarlyWriteVisible(inst).unless(state.dirty == 0 || self.may_be_dirty_at(inst))
    }

    fn chunks_that_may_be_undefined(&self) -> ChunkSet {
        let Some(owner) = self.sharing.owner else { return 0 };
        if !owner.starts_undefined || self.sharing.moves.may_have_entered(owner.object) {
            return 0;
        }
        if owner.dies_on_return {
            return ChunkSet::MAX;
        }
        // Callers have a summary of the bytes that the function may write, so it must not come to write others.
        self.sharing.link_uses().fold(0, |chunks, link| chunks | self.chunks.covered(&link.reads))
    }

    /// Whether nothing has written the home on any path to an instruction, and no other thread can be doing so.
    fn home_is_undefined_at(&mut self, inst: Value) -> bool {
        if !self.body.has_access(inst) || !self.is_private(inst) {
            return false;
        }
        let body = &mut *self.body;
        let home = self.sharing.home;
        let clobber = body.clobber_within(body.entry(), body.state_before(inst), home);
        clobber.is_none() || is_undefined(body, clobber, &home)
    }

    /// Whether no other thread can know of the home yet.
    fn is_private(&self, inst: Value) -> bool {
        let underlying = self.body.alias().root(self.sharing.home.pointer.root).underlying;
        self.sharing.owner.is_some() && !self.body.alias().escapes_by(self.body, underlying, inst)
    }

    /// Whether the home's value may stay clobbered across an instruction that does not read it.
    fn may_be_dirty_at(&self, inst: Value) -> bool {
        let body = &*self.body;
        let dies_on_unwind = self.sharing.owner.is_some_and(|owner| owner.dies_on_unwind);
        match body.op(inst) {
            Op::Ret => self.sharing.owner.is_some_and(|owner| owner.dies_on_return),
            Op::Resume => dies_on_unwind,
            _ if effects::guards_what_follows(body.program, body, inst) => dies_on_unwind && self.is_private(inst),
            _ => {
                let may_loop_for_ever =
                    body.loops().in_cycle(body.block_of(inst)) && effects::may_interact(body.program, body, inst);
                !may_loop_for_ever || self.is_private(inst)
            }
        }
    }

    fn effect_on_slot(&self, own: &[SlotUse]) -> SlotEffect {
        let mut effect = SlotEffect::default();
        for used in own {
            let reads = self.chunks.overlapped(&used.reads);
            effect.reads |= reads;
            if used.kind != UseKind::PassedByValue {
                effect.late_reads |= reads;
            }
            effect.writes |= self.chunks.overlapped(&used.writes);
            effect.overwrites |= self.chunks.covered(&used.overwrites);
        }
        effect
    }

    fn effect_on_home(&mut self, inst: Value) -> HomeEffect {
        let body = &mut *self.body;
        let home = self.sharing.home;
        let query = Query::new(home, body.block_of(inst));
        let delayed = Query::delayed(home, body.block_of(inst));
        let writes_for_sure = self.sharing.owner.is_some()
            && (effects::is_plain_access(body, inst) || effects::is_plain_mem_intrinsic(body.program, body, inst));
        let mut effect = HomeEffect::default();
        for index in 0.. {
            let Some(part) = self.sharing.moves.part(body, inst, index) else { break };
            let is_barrier = part.barrier != Barrier::None;
            if is_barrier && home.is_constant {
                effect.may_unmap |= body.touches(inst, &part, &delayed);
            }
            if !body.touches(inst, &part, &query) {
                effect.releases |= is_barrier && !home.is_constant && body.touches(inst, &part, &delayed);
                continue;
            }
            let bytes = bytes_within(&part.location, &home);
            let touched = self.chunks.overlapped(bytes.as_ref().unwrap_or(&(0..u64::MAX)));
            if part.effect.has(ModRef::READ) {
                effect.reads |= touched;
            }
            // What a call writes on its way to failing is not listed, but it may still read the slot then.
            if (part.effect.has(ModRef::WRITE) || is_barrier) && !home.is_constant {
                effect.writes |= touched;
                if let Some(bytes) = bytes.filter(|_| writes_for_sure && part.location.size().is_some()) {
                    effect.overwrites |= self.chunks.covered(&bytes);
                }
            }
        }
        effect
    }
}

/// The bytes that a location may cover, counted from the start of the home. None if they may be any.
fn bytes_within(location: &Location, home: &Location) -> Option<Range<u64>> {
    let start = location.pointer.offset.checked_sub(home.pointer.offset)?;
    if location.pointer.root != home.pointer.root || start.unsigned_abs() >= NEAR {
        return None;
    }
    let end = location.extent.limit()?.checked_add_signed(start)?;
    Some(start.max(0) as u64..end)
}
