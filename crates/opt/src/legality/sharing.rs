//! Whether a stack slot can live in other memory, its *home*, so that the copies between the two do nothing.
//!
//! The shared bytes hold the slot's value, the home's, or both. A write to one side spoils the other, and a copy
//! between them, a *link*, makes them equal again. Sharing is sound if nothing reads a spoiled side. That is a forward
//! data-flow problem, solved only where the slot is live or the home is spoiled.

use std::ops::Range;

use memopt_cfg::{Block, Graph};
use memopt_ir::{Memory, ModRef, Op, Value, ValueAttrs, ValueFlags};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::alias::{AliasTags, Barrier, Location, Part, Pointer, Query};
use crate::analysis::must_execute::must_progress;
use crate::body::Body;
use crate::facts::Extent;
use crate::facts::Known;
use crate::facts::effects;
use crate::legality::slot::{Slot, SlotUse, UseKind, fixed_size};

/// The slots that have moved since underlying objects were last swept.
#[derive(Default)]
pub(crate) struct Moves {
    homes: FxHashMap<Value, Location>,
    /// What their accesses touched before. A call that was given a slot stays inside that slot's part of the home,
    /// which its new argument no longer shows.
    earlier_parts: FxHashMap<Value, Vec<Part>>,
}

impl Moves {
    /// Notes a move that is about to be made.
    pub fn add(&mut self, body: &mut Body<'_>, slot: &Slot, home: Location) {
        self.homes.insert(slot.alloca, home);
        for touch in slot.accesses() {
            self.earlier_parts.entry(touch.inst).or_insert_with(|| body.parts(touch.inst).to_vec());
        }
    }

    /// The instruction's part with this index, at the place where it is now.
    fn part(&self, body: &mut Body<'_>, inst: Value, index: usize) -> Option<Part> {
        let part = match self.earlier_parts.get(&inst) {
            Some(parts) => *parts.get(index)?,
            None => *body.parts(inst).get(index)?,
        };
        Some(Part { location: self.translate(body, part.location), ..part })
    }

    /// Where a location that the analysis gave is now.
    pub fn translate(&self, body: &Body<'_>, mut location: Location) -> Location {
        loop {
            let root = body.alias().root(location.pointer.root);
            let Some(home) = root.underlying.object().and_then(|object| self.homes.get(&object)) else {
                return location;
            };
            location = match location.extent.limit() {
                Some(_) if root.step.is_none() && root.base == root.underlying.object() => {
                    let pointer = body.alias().advance(home.pointer, location.pointer.offset);
                    Location { pointer, extent: location.extent, ..*home }
                }
                _ => Location { extent: home.size().map_or(Extent::Anywhere, Extent::AtMost), ..*home },
            };
        }
    }

    /// The exact place that an address names now.
    pub fn pointer(&self, body: &mut Body<'_>, address: Value) -> Option<Pointer> {
        let location = body.locate(address, Extent::Exactly(0), AliasTags::default());
        let location = self.translate(body, location);
        location.size().map(|_| location.pointer)
    }
}

/// Memory that is there all through the function, and that it may write when it likes.
#[derive(Clone, Copy)]
pub(crate) struct Owner {
    pub object: Value,
    /// Whether nobody looks at it after an exception, and after a return.
    dies_on_unwind: bool,
    dies_on_return: bool,
}

impl Owner {
    pub fn of(body: &Body<'_>, home: &Location) -> Option<Self> {
        let root = body.alias().root(home.pointer.root);
        let object = root.base.filter(|_| root.step.is_none())?;
        let (room, dies_on_unwind, dies_on_return) = if body.op(object) == Op::Argument {
            let attrs = &body.header().parameters[object.index()].attrs;
            let is_copy = attrs.flags.has(ValueFlags::BYVAL);
            let is_result = attrs.flags.has(ValueFlags::SRET | ValueFlags::NOALIAS | ValueFlags::WRITABLE);
            let access = attrs.access & body.header().attrs.memory.on(Memory::ARGUMENTS);
            ((is_copy || is_result) && access.has(ModRef::WRITE)).then_some(())?;
            (body.types().store_size(attrs.pointee)?, is_copy || attrs.flags.has(ValueFlags::DEAD_ON_UNWIND), is_copy)
        } else {
            (fixed_size(body, object)?, true, true)
        };
        let end = u64::try_from(home.pointer.offset).ok()?.checked_add(home.size()?)?;
        (end <= room).then_some(Self { object, dies_on_unwind, dies_on_return })
    }
}

/// A proposal to move a slot.
pub(crate) struct Sharing<'a> {
    pub slot: &'a Slot,
    /// As long as the slot's extent, and without tags.
    pub home: Location,
    /// Without an owner, only the links show that the home exists and may be written.
    pub owner: Option<Owner>,
    /// The values that the home's address is computed from, unless it has an owner.
    pub inputs: &'a [Value],
    pub links: &'a FxHashSet<Value>,
    pub moves: &'a Moves,
}

/// Sets of up to 64 equal pieces of the slot.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct State {
    /// The slot may have a value here.
    defined: u64,
    /// A link may have made it the home's value too.
    linked: u64,
    /// The slot's value may have been spoiled.
    lost: u64,
    /// The home's value may have been spoiled.
    dirty: u64,
}

#[derive(Clone, Copy, Default)]
struct Effect {
    reads: u64,
    writes: u64,
    overwrites: u64,
    /// Whether another thread may use the bytes from here on, once it is given their address.
    releases: bool,
    /// Whether bytes that nothing writes may be inaccessible after it.
    may_unmap: bool,
}

struct Walk<'a, 'm> {
    body: &'a mut Body<'m>,
    sharing: &'a Sharing<'a>,
    /// The base-two logarithm of a piece's size.
    shift: u32,
    /// Without an owner, the reads that may come before any link has shown the home to be there.
    unproved: FxHashSet<Value>,
    live_in: FxHashSet<Block>,
    work: &'a mut u64,
}

impl Sharing<'_> {
    /// Whether the move is sound. Each instruction visited is taken from `work`, and the answer is no if that runs out.
    pub fn is_sound(&self, body: &mut Body<'_>, work: &mut u64) -> bool {
        let slot = self.slot;
        let mut links = slot.touches.iter().filter(|touch| self.links.contains(&touch.inst));
        let is_whole = |touch: &SlotUse| touch.reads == (0..slot.extent) || touch.writes == (0..slot.extent);
        if self.owner.is_none() && !links.all(is_whole)
            || self.home.is_constant && slot.accesses().any(|t| !t.writes.is_empty() && !self.links.contains(&t.inst))
        {
            return false;
        }
        let shift = slot.extent.div_ceil(64).next_power_of_two().trailing_zeros();
        let (unproved, live_in) = Default::default();
        let may_read_unwritten = self.home_shows_old_bytes(body);
        let mut walk = Walk { body, sharing: self, shift, unproved, live_in, work };
        (may_read_unwritten || walk.reads_only_written_bytes().is_some()) && walk.run().is_some()
    }

    /// Whether the function may read the home before it writes it. Under `writeonly` or `initializes` that gives poison,
    /// where the slot would have given `undef`.
    fn home_shows_old_bytes(&self, body: &Body<'_>) -> bool {
        let header = body.header();
        let is_readable = |attrs: &ValueAttrs| attrs.access.has(ModRef::READ) && attrs.initializes == (0, 0);
        let reads = |kind| header.attrs.memory.on(kind).has(ModRef::READ);
        match body.alias().root(self.home.pointer.root).underlying.object() {
            Some(object) if body.op(object) == Op::Argument => {
                is_readable(&header.parameters[object.index()].attrs) && reads(Memory::ARGUMENTS)
            }
            Some(object) if body.op(object).is_instruction() => true,
            _ => {
                let parameters_are_readable = header.parameters.iter().all(|parameter| is_readable(&parameter.attrs));
                parameters_are_readable && reads(Memory::ARGUMENTS) && reads(Memory::OTHER)
            }
        }
    }
}

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

impl<'a> Walk<'a, '_> {
    fn spend(&mut self) -> Option<()> {
        *self.work = self.work.checked_sub(1)?;
        Some(())
    }

    fn pieces(&self, first: u64, end: u64) -> u64 {
        if first < end { u64::MAX >> (64 - (end - first)) << first } else { 0 }
    }

    /// The pieces that have one of these bytes.
    fn overlapped(&self, bytes: &Range<u64>) -> u64 {
        let end = bytes.end.min(self.sharing.slot.extent);
        if bytes.start < end { self.pieces(bytes.start >> self.shift, end.div_ceil(1 << self.shift)) } else { 0 }
    }

    /// The pieces that have no other bytes.
    fn covered(&self, bytes: &Range<u64>) -> u64 {
        let extent = self.sharing.slot.extent;
        let end = if bytes.end >= extent { extent.div_ceil(1 << self.shift) } else { bytes.end >> self.shift };
        self.pieces(bytes.start.div_ceil(1 << self.shift), end)
    }

    fn touches_in(&self, block: Block) -> &'a [SlotUse] {
        let (all, rank) = (&self.sharing.slot.touches[..], |block| self.body.dominators().rpo_index(block));
        let from = &all[all.partition_point(|touch| rank(self.body.block_of(touch.inst)) < rank(block))..];
        &from[..from.partition_point(|touch| self.body.block_of(touch.inst) == block)]
    }

    /// Whether every byte that is read from the slot, other than by a link, has been written on every path.
    fn reads_only_written_bytes(&mut self) -> Option<()> {
        let Sharing { slot, links, .. } = self.sharing;
        for (place, read) in slot.touches.iter().enumerate() {
            if links.contains(&read.inst) || read.role == UseKind::Compared {
                continue;
            }
            let mut unwritten = self.overlapped(&read.reads);
            let mut writes = slot.touches[..place].iter();
            while unwritten != 0 {
                self.spend()?;
                let write = writes.next()?;
                if self.body.is_available(write.inst, read.inst) {
                    unwritten &= !self.covered(&write.overwrites);
                }
            }
        }
        Some(())
    }

    fn run(&mut self) -> Option<()> {
        let mut pending: Vec<Block> = self.sharing.slot.accesses().map(|t| self.body.block_of(t.inst)).collect();
        pending.dedup();
        let earliest = pending.iter().map(|&block| self.body.loops().earliest_reachable(block)).min()?;
        self.find_live_blocks(&pending, earliest)?;
        if self.sharing.owner.is_none() {
            self.find_unproved_reads(&pending, earliest)?;
        }
        pending.reverse();
        let mut on_entry = FxHashMap::<Block, State>::default();
        while let Some(block) = pending.pop() {
            let state = self.cross(block, on_entry.get(&block).copied().unwrap_or_default())?;
            for &next in self.body.successors(block) {
                let kept = if self.live_in.contains(&next) { u64::MAX } else { 0 };
                let old = on_entry.get(&next).copied().unwrap_or_default();
                let (defined, lost) = (old.defined | state.defined & kept, old.lost | state.lost & kept);
                let new =
                    State { defined, linked: old.linked | state.linked & kept, lost, dirty: old.dirty | state.dirty };
                let goes_back = self.body.dominators().rpo_index(next) <= self.body.dominators().rpo_index(block);
                // A loop that never ends would never reach the link.
                if goes_back && state.dirty != 0 && !self.is_private(self.body.terminator(block)) {
                    require(
                        must_progress(self.body, self.body.loops(), block)
                            && !self.body.loops().in_irreducible_cycle(block),
                    )?;
                }
                if new != old {
                    on_entry.insert(next, new);
                    pending.push(next);
                }
            }
        }
        Some(())
    }

    /// Finds the blocks that the slot may enter with a value that is read later.
    fn find_live_blocks(&mut self, accessing: &[Block], earliest: u32) -> Option<()> {
        let whole = 0..self.sharing.slot.extent;
        let decides = |t: &&SlotUse| !t.reads.is_empty() || t.role == UseKind::Start || t.overwrites == whole;
        let reads_first = |walk: &Self, block| {
            let touches = walk.touches_in(block);
            let first = touches.iter().find(decides)?;
            Some(touches.iter().any(|touch| touch.inst == first.inst && !touch.reads.is_empty()))
        };
        let mut pending: Vec<Block> =
            accessing.iter().copied().filter(|&block| reads_first(self, block) == Some(true)).collect();
        while let Some(block) = pending.pop() {
            self.spend()?;
            if self.body.dominators().rpo_index(block) >= earliest && self.live_in.insert(block) {
                pending.extend(self.body.predecessors(block).iter().filter(|&&from| reads_first(self, from).is_none()));
            }
        }
        Some(())
    }

    fn find_unproved_reads(&mut self, accessing: &[Block], earliest: u32) -> Option<()> {
        let links = self.sharing.links;
        let proves = |touch: &SlotUse| (touch.is_marker() || links.contains(&touch.inst)).then(|| !touch.is_marker());
        let on_exit = |walk: &Self, block| walk.touches_in(block).iter().rev().find_map(proves);
        let needs_proof = |block: &&Block| {
            self.touches_in(**block).iter().take_while(|t| proves(t).is_none()).any(|t| !t.reads.is_empty())
        };
        // Backward to the nearest links and markers, then forward from the markers.
        let mut pending: Vec<Block> = accessing.iter().filter(needs_proof).copied().collect();
        let (mut asked, mut doubted) = (FxHashSet::default(), Vec::new());
        while let Some(block) = pending.pop() {
            self.spend()?;
            if !asked.insert(block) {
                continue;
            }
            let sources = self.body.predecessors(block);
            if self.body.dominators().rpo_index(block) <= earliest
                || sources.iter().any(|&from| on_exit(self, from) == Some(false))
            {
                doubted.push(block);
            } else {
                pending.extend(sources.iter().filter(|&&from| on_exit(self, from).is_none()));
            }
        }
        let mut enters_unproved = FxHashSet::default();
        while let Some(block) = doubted.pop() {
            if asked.contains(&block) && enters_unproved.insert(block) && on_exit(self, block).is_none() {
                doubted.extend(self.body.successors(block));
            }
        }
        for &block in accessing {
            let mut is_proved = !enters_unproved.contains(&block);
            for touch in self.touches_in(block) {
                is_proved = proves(touch).unwrap_or(is_proved);
                self.unproved.extend((!is_proved).then_some(touch.inst));
            }
        }
        Some(())
    }

    fn cross(&mut self, block: Block, mut state: State) -> Option<State> {
        let mut touches = self.touches_in(block);
        let is_live_out = self.body.successors(block).iter().any(|next| self.live_in.contains(next));
        let mut next = self.body.first(block);
        loop {
            if touches.is_empty() && !is_live_out {
                state = State { dirty: state.dirty, ..State::default() };
            }
            if state == State::default() {
                next = touches.first().map(|touch| touch.inst);
            }
            let Some(inst) = next else { return Some(state) };
            let own;
            (own, touches) = touches.split_at(touches.iter().take_while(|touch| touch.inst == inst).count());
            self.spend()?;
            self.step(inst, own, &mut state)?;
            next = self.body.next(inst);
        }
    }

    fn step(&mut self, inst: Value, own: &[SlotUse], state: &mut State) -> Option<()> {
        let is_owned = self.sharing.owner.is_some();
        if let [touch] = own {
            if touch.is_marker() {
                *state = State { dirty: state.dirty, ..State::default() };
                return Some(());
            }
            if self.sharing.links.contains(&inst) {
                let (copied_in, copied_out) = (self.overlapped(&touch.writes), self.overlapped(&touch.reads));
                require(state.dirty & copied_in == 0 && state.lost & copied_out == 0)?;
                state.defined |= copied_in | copied_out;
                state.linked |= copied_in | copied_out;
                state.lost &= !self.covered(&touch.writes);
                state.dirty &= !self.covered(&touch.reads);
                return Some(());
            }
        }
        if self.sharing.inputs.contains(&inst) {
            // From here on, the home is somewhere else.
            require(state.dirty == 0)?;
            state.lost |= state.defined;
        }
        if self.body.op(inst) < Op::Load && own.is_empty() {
            return Some(());
        }
        if let Some(owner) = self.sharing.owner
            && matches!(self.body.known(inst), Known::LifetimeStart | Known::LifetimeEnd)
            && let Some(marked) = self.body.program.marked_object(self.body, inst)
        {
            if marked == owner.object {
                state.dirty = 0;
            }
            return Some(());
        }
        let (mut slot, mut read_meanwhile, home) = (Effect::default(), 0, self.effect_on_home(inst));
        for touch in own {
            slot.reads |= self.overlapped(&touch.reads);
            slot.writes |= self.overlapped(&touch.writes);
            slot.overwrites |= self.covered(&touch.overwrites);
            read_meanwhile |= if touch.role == UseKind::PassedByValue { 0 } else { self.overlapped(&touch.reads) };
        }
        require(slot.writes & (home.reads | home.writes) == 0 && read_meanwhile & home.writes == 0)?;
        state.lost |= if home.releases { state.linked } else { 0 };
        require(slot.reads & state.lost == 0 && home.reads & state.dirty == 0)?;
        state.lost = state.lost & !slot.overwrites | home.writes & state.defined;
        state.lost |= if home.may_unmap { state.linked } else { 0 };
        state.defined |= slot.writes;
        state.dirty = state.dirty & !home.overwrites | slot.writes;
        if !is_owned {
            // Until a link shows that the home is there, even a read depends on reaching one.
            if self.unproved.contains(&inst) {
                state.dirty |= slot.reads;
            }
            require(state.dirty == 0 || home.writes == 0)?;
        }
        require(state.dirty == 0 || self.may_be_dirty_at(inst))
    }

    /// Whether no other thread can know of the home yet.
    fn is_private(&self, inst: Value) -> bool {
        let underlying = self.body.alias().root(self.sharing.home.pointer.root).underlying;
        self.sharing.owner.is_some() && !self.body.alias().escapes_by(self.body, underlying, inst)
    }

    fn may_be_dirty_at(&self, inst: Value) -> bool {
        let (body, owner) = (&*self.body, self.sharing.owner);
        match body.op(inst) {
            Op::Ret => owner.is_some_and(|owner| owner.dies_on_return),
            Op::Resume => owner.is_some_and(|owner| owner.dies_on_unwind),
            _ if effects::guards_what_follows(body.program, body, inst) => {
                owner.is_some_and(|owner| owner.dies_on_unwind) && self.is_private(inst)
            }
            _ => {
                !(body.loops().in_cycle(body.block_of(inst)) && effects::may_interact(body.program, body, inst))
                    || self.is_private(inst)
            }
        }
    }

    fn effect_on_home(&mut self, inst: Value) -> Effect {
        let (mut effect, home) = (Effect::default(), self.sharing.home);
        let (query, delayed) =
            (Query::new(home, self.body.block_of(inst)), Query::delayed(home, self.body.block_of(inst)));
        let body = &mut *self.body;
        let is_certain = self.sharing.owner.is_some()
            && (effects::is_plain_access(body, inst) || effects::is_plain_mem_intrinsic(body.program, body, inst));
        for index in 0.. {
            let body = &mut *self.body;
            let Some(part) = self.sharing.moves.part(body, inst, index) else { break };
            let touches = |query| body.touches(inst, &part, query);
            let is_barrier = part.barrier != Barrier::None;
            if home.is_constant {
                effect.may_unmap |= is_barrier && !body.alias().is_fixed(body, &home) && touches(&delayed);
            }
            if !touches(&query) {
                effect.releases |= is_barrier && !home.is_constant && touches(&delayed);
                continue;
            }
            let Location { pointer, extent, .. } = part.location;
            let start = pointer.offset.checked_sub(home.pointer.offset).filter(|_| pointer.root == home.pointer.root);
            let bytes = start.zip(extent.limit()).and_then(|(start, size)| {
                Some(start.max(0) as u64..size.checked_add_signed(start).filter(|_| start.abs() < 1 << 30)?)
            });
            let pieces = self.overlapped(bytes.as_ref().unwrap_or(&(0..u64::MAX)));
            effect.reads |= if part.effect.has(ModRef::READ) { pieces } else { 0 };
            // What a call writes on its way to failing is not listed, but it may still read the slot then.
            if (part.effect.has(ModRef::WRITE) || is_barrier) && !home.is_constant {
                effect.writes |= pieces;
                let bytes = bytes.filter(|_| is_certain && part.location.size().is_some());
                effect.overwrites |= bytes.map_or(0, |bytes| self.covered(&bytes));
            }
        }
        effect
    }
}
