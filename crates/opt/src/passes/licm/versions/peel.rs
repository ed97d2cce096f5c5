//! Enters a loop only once its guarded, invariant load is known to be safe. A copy of the loop runs until then.
//!
//! If every complete trip makes the load, the copy is the first trip. Otherwise it goes round until it comes to the
//! load, and the loop starts that trip again, which must have done nothing so far.

use memopt_cfg::{Block, Graph};
use memopt_ir::{MetadataKind, ModRef, Op, Position, Value};
use smallvec::SmallVec;

use super::duplicate::{self, Duplicate};
use crate::analysis::pressure::Class;
use crate::body::{Body, Declined};
use crate::facts::Known;
use crate::legality::{merge, removal};
use crate::passes::licm::cells::{Cell, Survey};
use crate::rewrite::address;

/// How many loads must go for each time that the loop is entered.
const LEAST_GAIN: f64 = 3.0;

pub(super) struct Peel {
    preheader: Block,
    /// The header comes first.
    blocks: Vec<Block>,
    latch: Block,
    /// The block at which the copy stops, if it is not simply the first trip.
    guarded: Option<Block>,
    /// The loads that are then made before the loop.
    loads: Vec<Value>,
}

impl Peel {
    pub fn plan(body: &mut Body<'_>, survey: &Survey, latch: Block) -> Result<Self, Option<Declined>> {
        let mut loads: Vec<Value> = survey.cells.iter().filter_map(|cell| guarded_load(body, survey, cell)).collect();
        let (preheader, blocks) = (survey.preheader, body.loops().blocks(survey.l));
        let is_regular = |&load: &Value| body.dominators().dominates(body.block_of(load), latch);
        if loads.iter().any(is_regular) && body.can_split_edge(latch, blocks[0]) {
            return Ok(Self { preheader, blocks: blocks.to_vec(), latch, guarded: None, loads: Vec::new() });
        }
        let guarded = loads.iter().map(|&load| body.block_of(load)).min_by_key(|&block| body.loops().position(block));
        let guarded = guarded.ok_or(None)?;
        loads.retain(|&load| body.block_of(load) == guarded && body.must_execute().reaches(body, guarded, load));
        let does_nothing = |inst| {
            matches!(body.op(inst), Op::Br | Op::Switch)
                || matches!(body.known(inst), Known::Assume | Known::DeclareScope)
                || removal::is_removable(body.program, body, inst)
        };
        let mut before = blocks.iter().take_while(|&&block| block != guarded).flat_map(|&block| body.insts(block));
        // A load that follows a write in its own block might find memory that the write has made valid.
        let is_first = |&load: &Value| body.state_before(load) == body.ssa().entry_state(guarded);
        if loads.is_empty() || guarded == blocks[0] || !before.all(does_nothing) || !loads.iter().all(is_first) {
            return Err(Some(Declined::WorkBeforeGuard));
        }
        Ok(Self { preheader, blocks: blocks.to_vec(), latch, guarded: Some(guarded), loads })
    }

    /// Computes the loads' addresses before the loop.
    pub fn add_addresses(&self, body: &mut Body<'_>) {
        for &load in &self.loads {
            let (pointer, position) = (body.location(load).pointer, Position::Before(body.terminator(self.preheader)));
            let address = address::materialize(body, position, pointer);
            body.set_operand(load, 0, address);
        }
    }

    pub fn apply(&self, body: &mut Body<'_>) -> Duplicate {
        let (copy, header) = (Duplicate::new(body, &self.blocks, self.preheader), self.blocks[0]);
        let entry = body.split_predecessors(header, &[self.preheader]);
        duplicate::redirect(body, self.preheader, None, &[copy.block(header)]);
        let (stop, latch) = (copy.block(self.guarded.unwrap_or(header)), copy.block(self.latch));
        let sources: SmallVec<[Block; 4]> =
            if self.guarded.is_some() { body.predecessors(stop).into() } else { [latch][..].into() };
        // The new edge is made beside the old one, so that folding the branch updates the phis.
        let (turn, always) = (body.split_predecessors(stop, &sources), body.bool(true));
        duplicate::redirect(body, turn, Some(always), &[entry, stop]);
        for phi in body.phis(header).collect::<Vec<_>>() {
            let next = body.incoming(phi, self.latch).expect("the latch leads to the header");
            let first = copy.value(if self.guarded.is_some() { phi } else { next });
            body.set_incoming(phi, &[(first, entry), (next, self.latch)]);
        }
        body.fold_branches(&[(turn, entry)]);
        if self.guarded.is_none() {
            let branch = body.terminator(latch);
            body.retain_metadata(branch, |kind| kind != MetadataKind::Loop);
        }
        for &load in &self.loads {
            let early = body.insert_copy(Position::Before(body.terminator(entry)), load);
            merge::speculate(body, early);
            merge::expose_contents(body, early);
        }
        copy
    }
}

/// The first load of a cell that would be kept in a register if only it were safe to load before the loop.
fn guarded_load(body: &mut Body<'_>, survey: &Survey, cell: &Cell) -> Option<Value> {
    let (ty, load) = (cell.ty?, cell.all(body, Op::Load).next()?);
    // An update in memory is hardly dearer than a store, so its store must be able to go too.
    let effect = if cell.all(body, Op::Store).next().is_some() { ModRef::BOTH } else { ModRef::WRITE };
    let is_wanted = survey.rival(body, cell, cell.location, effect).is_none()
        && survey.runs(body, cell.all(body, Op::Load)) >= LEAST_GAIN
        && survey.readable_alignment(body, cell).is_none()
        && body.pressure().spare_in_loop(survey.l, Class::of(body, ty)) > 0;
    is_wanted.then_some(load)
}
