//! The *cells* of an innermost loop: the pieces of memory that it accesses at an invariant address. Accesses that
//! overlap belong to one cell, whatever their widths. Mixed-width promotion and loop versioning both work on cells.

use memopt_cfg::{Block, Graph, Loop};
use memopt_ir::{ModRef, NameSuffix, Op, Position, Type, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::analysis::alias::{AliasTags, Location, Query};
use crate::body::Body;
use crate::facts::Extent;
use crate::facts::effects::accessed;
use crate::legality::coercion::{Coercion, Fidelity};
use crate::legality::{loops, speculation};
use crate::passes::triage::total_frequency;
use crate::rewrite::address;
use crate::rewrite::preheaders;
use crate::rewrite::ssa_updater::SsaUpdater;

/// Offsets and sizes below this can be added and compared as plain numbers, even where pointers have 32 bits.
pub(super) const MOST_BYTES: u64 = 1 << 30;

/// Plain accesses that overlap each other.
#[derive(Clone)]
pub(super) struct Cell {
    /// All of their bytes, with their tags if they agree.
    pub location: Location,
    /// Those that dominate come first.
    members: SmallVec<[Member; 4]>,
    /// Their type, if they all have the same type and address.
    pub ty: Option<Type>,
}

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub inst: Value,
    /// Where it starts in the cell.
    pub offset: u64,
}

/// An innermost loop that has cells.
pub(super) struct Survey {
    pub l: Loop,
    pub preheader: Block,
    /// Everything in it that touches memory.
    pub accesses: SmallVec<[Value; 8]>,
    pub cells: Vec<Cell>,
}

struct InvariantAccess {
    inst: Value,
    location: Location,
    /// Its place among the loop's accesses.
    rank: usize,
}

pub(super) fn survey(body: &mut Body<'_>) -> Vec<Survey> {
    let mut is_innermost = vec![true; body.loops().len()];
    for outer in body.loops().iter().filter_map(|l| body.loops().parent(l)) {
        is_innermost[outer.index()] = false;
    }
    body.loops().iter().filter(|l| is_innermost[l.index()]).filter_map(|l| Survey::new(body, l)).collect()
}

/// The edges that leave a loop, sorted and each once.
pub(super) fn exit_edges(body: &Body<'_>, l: Loop) -> Vec<(Block, Block)> {
    let mut exits = Vec::new();
    for &from in body.loops().blocks(l) {
        let outside = body.successors(from).iter().filter(|&&to| !body.loops().contains(l, to));
        exits.extend(outside.map(|&to| (from, to)));
    }
    exits.sort_unstable();
    exits.dedup();
    exits
}

/// The location of a plain access whose address the loop does not change.
fn invariant_location(body: &mut Body<'_>, l: Loop, inst: Value) -> Option<Location> {
    if !loops::is_movable_access(body, inst) {
        return None;
    }
    let root = body.pointer(accessed(body, inst).0).root;
    if body.loops().contains(l, body.alias().root(root).anchor) {
        return None;
    }
    let location = body.location(inst);
    let is_near = location.pointer.offset.unsigned_abs() < MOST_BYTES;
    (is_near && (1..MOST_BYTES).contains(&location.size()?)).then_some(location)
}

impl Survey {
    fn new(body: &mut Body<'_>, l: Loop) -> Option<Self> {
        let preheader = preheaders::preheader(body, l)?;
        let accesses = body.loops().blocks(l).iter().flat_map(|&block| body.ssa().accesses(block));
        let accesses: SmallVec<[Value; 8]> = accesses.filter_map(|access| body.inst_of(access)).collect();
        let mut invariant = Vec::new();
        for (rank, &inst) in accesses.iter().enumerate() {
            if let Some(location) = invariant_location(body, l, inst) {
                invariant.push(InvariantAccess { inst, location, rank });
            }
        }
        invariant.sort_by_key(|access| access.location.pointer);
        let mut cells = Vec::new();
        let mut rest = &mut invariant[..];
        while !rest.is_empty() {
            let cell = Cell::first_of(body, rest);
            rest = &mut rest[cell.members.len()..];
            cells.push(cell);
        }
        (!cells.is_empty()).then_some(Self { l, preheader, accesses, cells })
    }

    /// How often these instructions run each time that the loop is entered.
    pub fn runs(&self, body: &Body<'_>, insts: impl Iterator<Item = Value>) -> f64 {
        total_frequency(body, insts) / body.frequency().of(self.preheader)
    }

    /// The first instruction, other than its members, that may have such an effect on a cell seen as `location`.
    pub fn first_conflict(
        &self,
        body: &mut Body<'_>,
        cell: &Cell,
        location: Location,
        effect: ModRef,
    ) -> Option<Value> {
        let query = Query::delayed(location, self.preheader);
        let members: FxHashSet<Value> = cell.insts().collect();
        let mut others = self.accesses.iter().copied().filter(|inst| !members.contains(inst));
        others.find(|&inst| body.mod_ref(inst, &query, effect) != ModRef::NONE)
    }

    /// The alignment of a cell that may be loaded before the loop, provided that nothing in the loop creates it.
    pub fn readable_alignment(&self, body: &Body<'_>, cell: &Cell) -> Option<u8> {
        let must_execute = |&inst: &Value| cell.is_whole(body, inst) && body.must_reach(self.preheader, inst);
        match cell.insts().find(must_execute) {
            Some(inst) => Some(body.align(inst)),
            None => speculation::readable_alignment(body, &cell.location, self.preheader),
        }
    }
}

impl Cell {
    /// The cell that the first of some accesses, which are sorted by address, belongs to.
    fn first_of(body: &Body<'_>, accesses: &mut [InvariantAccess]) -> Self {
        let end = |location: &Location| location.pointer.offset + location.extent.least() as i64;
        let mut location = accesses[0].location;
        let start = location.pointer;
        let mut ty = Some(accessed(body, accesses[0].inst).1);
        let mut count = 0;
        for InvariantAccess { inst, location: next, .. } in &*accesses {
            if next.pointer.root != start.root || next.pointer.offset >= end(&location) {
                break;
            }
            if next.pointer != start || ty != Some(accessed(body, *inst).1) {
                ty = None;
            }
            if next.tags != location.tags {
                location.tags = AliasTags::default();
            }
            location.extent = Extent::Exactly(end(&location).max(end(next)).abs_diff(start.offset));
            location.is_constant &= next.is_constant;
            count += 1;
        }
        let own = &mut accesses[..count];
        own.sort_unstable_by_key(|access| access.rank);
        let member = |access: &InvariantAccess| Member {
            inst: access.inst,
            offset: access.location.pointer.offset.abs_diff(start.offset),
        };
        Self { location, members: own.iter().map(member).collect(), ty }
    }

    pub fn insts(&self) -> impl Iterator<Item = Value> + '_ {
        self.members.iter().map(|member| member.inst)
    }

    pub fn first(&self) -> Value {
        self.members[0].inst
    }

    /// Its loads, or its stores.
    pub fn all<'a>(&'a self, body: &'a Body<'_>, op: Op) -> impl Iterator<Item = Value> + 'a {
        self.insts().filter(move |&inst| body.op(inst) == op)
    }

    /// Whether it has a load, or a store.
    pub fn has_any(&self, body: &Body<'_>, op: Op) -> bool {
        self.all(body, op).next().is_some()
    }

    pub fn has(&self, inst: Value) -> bool {
        self.insts().any(|member| member == inst)
    }

    pub fn size(&self) -> u64 {
        self.location.extent.least()
    }

    /// Whether a member covers all of it.
    pub fn is_whole(&self, body: &Body<'_>, inst: Value) -> bool {
        body.types().store_size(accessed(body, inst).1) == Some(self.size())
    }

    /// Loads it at the end of a block.
    pub fn load(&self, body: &mut Body<'_>, block: Block, ty: Type, align: u8) -> Value {
        let position = Position::Before(body.terminator(block));
        let address = address::materialize(body, position, self.location.pointer);
        let load = body.insert(position, Op::Load, ty, &[address]);
        body.set_align(load, align);
        body.name_after(load, self.first(), NameSuffix::Pre);
        load
    }

    /// Replaces its loads by an SSA variable that is `initial` when the preheader ends. `update` gives the variable's
    /// value after a store, from the store and the value before.
    pub fn replace_loads(
        &self,
        body: &mut Body<'_>,
        preheader: Block,
        initial: Value,
        mut update: impl FnMut(&mut Body<'_>, Member, Value) -> Value,
    ) {
        let ty = body.ty(initial);
        let mut last_values = vec![(preheader, initial)];
        // Each stands for the value at the start of a block until all the last values are known.
        let mut placeholders = Vec::new();
        let by_block: Vec<_> = self.members.chunk_by(|a, b| body.block_of(a.inst) == body.block_of(b.inst)).collect();
        for members in by_block {
            let block = body.block_of(members[0].inst);
            let poison = body.poison(ty);
            let mut value = body.insert(Position::Before(members[0].inst), Op::Freeze, ty, &[poison]);
            placeholders.push(value);
            for &member in members {
                if body.op(member.inst) == Op::Store {
                    value = update(body, member, value);
                    last_values.push((block, value));
                } else {
                    let wanted = body.ty(member.inst);
                    let coercion = Coercion::plan(body.types_mut(), ty, Fidelity::Stored, member.offset, wanted);
                    let part =
                        coercion.expect("the types were checked").apply(body, Position::Before(member.inst), value);
                    body.replace_and_erase(member.inst, part);
                }
            }
        }
        let mut updater = SsaUpdater::new(body, ty, last_values);
        for placeholder in placeholders {
            if !body.is_unused(placeholder) {
                let value = updater.at_entry(body, body.block_of(placeholder));
                body.replace_uses(placeholder, value);
            }
            body.erase(placeholder);
        }
    }
}
