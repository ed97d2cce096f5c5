//! The pieces of memory that an innermost loop accesses on every trip at the same address.

use memopt_cfg::{Block, Loop};
use memopt_ir::{ModRef, Op, Position, Type, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::analysis::alias::{AliasTags, Location, Query};
use crate::body::Body;
use crate::facts::Extent;
use crate::facts::effects::{self, accessed};
use crate::legality::coercion::{Coercion, Fidelity};
use crate::legality::{operands, speculation};
use crate::rewrite::address;
use crate::rewrite::preheaders;
use crate::rewrite::ssa_updater::SsaUpdater;

/// Plain accesses that overlap each other.
#[derive(Clone)]
pub(super) struct Cell {
    /// All of their bytes, with their tags if they agree.
    pub location: Location,
    /// Each with its offset into the cell. Those that dominate come first.
    pub members: SmallVec<[(Value, u64); 4]>,
    /// Their type, if they all have the same type and address.
    pub ty: Option<Type>,
}

/// An innermost loop that has cells.
pub(super) struct Survey {
    pub l: Loop,
    pub preheader: Block,
    /// Everything in it that touches memory.
    pub accesses: SmallVec<[Value; 8]>,
    pub cells: Vec<Cell>,
}

pub(super) fn survey(body: &mut Body<'_>) -> Vec<Survey> {
    let mut is_innermost = vec![true; body.loops().len()];
    body.loops().iter().filter_map(|l| body.loops().parent(l)).for_each(|outer| is_innermost[outer.index()] = false);
    body.loops().iter().filter(|l| is_innermost[l.index()]).filter_map(|l| Survey::new(body, l)).collect()
}

impl Survey {
    fn new(body: &mut Body<'_>, l: Loop) -> Option<Self> {
        let (preheader, blocks) = (preheaders::preheader(body, l)?, body.loops().blocks(l).iter());
        let accesses: SmallVec<[Value; 8]> =
            blocks.flat_map(|&block| body.ssa().accesses(block)).filter_map(|access| body.inst_of(access)).collect();
        let mut fixed = Vec::new();
        for (place, &inst) in accesses.iter().enumerate() {
            if effects::is_plain_access(body, inst) && !operands::is_pinned(body, accessed(body, inst).0) {
                let root = body.pointer(accessed(body, inst).0).root;
                if body.loops().contains(l, body.alias().root(root).anchor) {
                    continue;
                }
                let location = body.location(inst);
                let is_near = location.pointer.offset.unsigned_abs() < 1 << 30;
                let is_sized = location.size().is_some_and(|size| (1..1 << 30).contains(&size));
                if is_near && is_sized {
                    fixed.push((location, place));
                }
            }
        }
        fixed.sort_by_key(|(location, _)| location.pointer);
        let end = |location: &Location| location.pointer.offset + location.size().unwrap_or(0) as i64;
        let (mut cells, mut rest) = (Vec::new(), &mut fixed[..]);
        while let Some(&(mut location, place)) = rest.first() {
            let (start, mut ty, mut count) = (location.pointer, Some(accessed(body, accesses[place]).1), 1);
            while let Some((next, place)) = rest
                .get(count)
                .filter(|(next, _)| next.pointer.root == start.root && next.pointer.offset < end(&location))
            {
                ty = ty.filter(|&ty| next.pointer == start && ty == accessed(body, accesses[*place]).1);
                location.extent = Extent::Exactly(end(&location).max(end(next)).abs_diff(start.offset));
                location.tags = if location.tags == next.tags { next.tags } else { AliasTags::default() };
                location.is_constant &= next.is_constant;
                count += 1;
            }
            let (own, later) = rest.split_at_mut(count);
            own.sort_unstable_by_key(|member| member.1);
            let members = own.iter().map(|(at, place)| (accesses[*place], at.pointer.offset.abs_diff(start.offset)));
            cells.push(Cell { location, members: members.collect(), ty });
            rest = later;
        }
        (!cells.is_empty()).then_some(Self { l, preheader, accesses, cells })
    }

    /// How often these instructions run each time that the loop is entered.
    pub fn runs(&self, body: &Body<'_>, insts: impl Iterator<Item = Value>) -> f64 {
        insts.map(|inst| body.frequency().of(body.block_of(inst))).sum::<f64>() / body.frequency().of(self.preheader)
    }

    /// The first instruction, other than its members, that may have such an effect on a cell seen as `location`.
    pub fn rival(&self, body: &mut Body<'_>, cell: &Cell, location: Location, effect: ModRef) -> Option<Value> {
        let query = Query::delayed(location, self.preheader);
        let members: FxHashSet<Value> = cell.insts().collect();
        let mut others = self.accesses.iter().copied().filter(|inst| !members.contains(inst));
        others.find(|&inst| body.mod_ref(inst, &query, effect) != ModRef::NONE)
    }

    /// The alignment of a cell that may be loaded before the loop, provided that nothing in the loop creates it.
    pub fn readable_alignment(&self, body: &Body<'_>, cell: &Cell) -> Option<u8> {
        let is_certain =
            |&inst: &Value| cell.is_whole(body, inst) && body.must_execute().reaches(body, self.preheader, inst);
        let certain = cell.insts().find(is_certain).map(|inst| body.align(inst));
        certain.or_else(|| speculation::readable_alignment(body, &cell.location, self.preheader))
    }
}

impl Cell {
    pub fn insts(&self) -> impl Iterator<Item = Value> + '_ {
        self.members.iter().map(|member| member.0)
    }

    /// Its loads, or its stores.
    pub fn all<'a>(&'a self, body: &'a Body<'_>, op: Op) -> impl Iterator<Item = Value> + 'a {
        self.insts().filter(move |&inst| body.op(inst) == op)
    }

    pub fn has(&self, inst: Value) -> bool {
        self.insts().any(|member| member == inst)
    }

    /// Whether a member covers all of it.
    pub fn is_whole(&self, body: &Body<'_>, inst: Value) -> bool {
        body.types().store_size(accessed(body, inst).1) == self.location.size()
    }

    /// Loads it at the end of a block.
    pub fn load(&self, body: &mut Body<'_>, block: Block, ty: Type, align: u8) -> Value {
        let position = Position::Before(body.terminator(block));
        let address = address::materialize(body, position, self.location.pointer);
        let load = body.insert(position, Op::Load, ty, &[address]);
        body.set_align(load, align);
        load
    }

    /// Replaces its loads by a variable that is `initial` when the preheader ends. `update` gives the variable's
    /// value after a store, from the store, its offset and the value before.
    pub fn hold(
        &self,
        body: &mut Body<'_>,
        (preheader, initial): (Block, Value),
        mut update: impl FnMut(&mut Body<'_>, Value, u64, Value) -> Value,
    ) {
        let (ty, mut last_values, mut unknowns) = (body.ty(initial), vec![(preheader, initial)], Vec::new());
        let runs: Vec<_> = self.members.chunk_by(|a, b| body.block_of(a.0) == body.block_of(b.0)).collect();
        for run in runs {
            // It stands for the value at the start of the block until all the last values are known.
            let poison = body.poison(ty);
            let mut value = *unknowns.push_mut(body.insert(Position::Before(run[0].0), Op::Freeze, ty, &[poison]));
            for &(inst, offset) in run {
                if body.op(inst) == Op::Store {
                    let block = body.block_of(inst);
                    value = update(body, inst, offset, value);
                    last_values.push((block, value));
                } else {
                    let wanted = body.ty(inst);
                    let part = Coercion::plan(body.types_mut(), ty, Fidelity::Stored, offset, wanted);
                    let part = part.expect("the types were checked").apply(body, Position::Before(inst), value);
                    body.replace_and_erase(inst, part);
                }
            }
        }
        let mut updater = SsaUpdater::new(body, ty, last_values);
        for unknown in unknowns {
            if !body.is_unused(unknown) {
                let value = updater.at_entry(body, body.block_of(unknown));
                body.replace_uses(unknown, value);
            }
            body.erase(unknown);
        }
    }
}
