//! Peels a loop so that it is entered only once its guarded, invariant load is known to be safe.
//!
//! ```text
//! do {                          if (i >= n) fail();
//!   if (i >= n) fail();    =>   use(*p);                  // the first iteration
//!   use(*p);                    while (...) { if (i >= n) fail(); use(*p); }
//! } while (...);
//! ```
//!
//! If every complete iteration makes the load, the copy is the first iteration. Otherwise the copy goes round until it
//! comes to the load, and the loop starts that iteration again. That is sound if the iteration has had no effect yet.
//! Either way the value is then at hand before the loop, and load PRE removes the load inside.

use memopt_cfg::{Block, Graph};
use memopt_ir::{MetadataKind, ModRef, Op, Position, Value};
use smallvec::SmallVec;

use super::clone::{self, LoopClone};
use crate::body::{Body, Declined};
use crate::cost;
use crate::legality::{loops, merge};
use crate::passes::licm::cells::{Cell, Survey};
use crate::rewrite::address;

pub(super) struct Peel {
    preheader: Block,
    /// The header comes first.
    blocks: Vec<Block>,
    latch: Block,
    /// The block at which the copy stops, if it is not simply the first iteration.
    guarded: Option<Block>,
    /// The loads that are then made before the loop.
    loads: Vec<Value>,
}

impl Peel {
    /// None if the loop has no load that peeling would help.
    pub fn plan(body: &mut Body<'_>, survey: &Survey, latch: Block) -> Result<Option<Self>, Declined> {
        let mut loads: Vec<Value> = survey.cells.iter().filter_map(|cell| guarded_load(body, survey, cell)).collect();
        let homes = loads.iter().map(|&load| body.block_of(load));
        let Some(guarded) = homes.min_by_key(|&block| body.loops().position(block)) else { return Ok(None) };
        let blocks = body.loops().blocks(survey.l).to_vec();
        let header = blocks[0];
        let preheader = survey.preheader;
        let is_in_every_iteration = |&load: &Value| body.dominators().dominates(body.block_of(load), latch);
        if loads.iter().any(is_in_every_iteration) && body.can_split_edge(latch, header) {
            return Ok(Some(Self { preheader, blocks, latch, guarded: None, loads: Vec::new() }));
        }
        loads.retain(|&load| body.block_of(load) == guarded && body.must_reach(guarded, load));
        let before = blocks.iter().copied().take_while(|&block| block != guarded);
        // A load that follows a write in its own block might find memory that the write has made valid.
        let follows_write = |&load: &Value| body.state_before(load) != body.ssa().entry_state(guarded);
        if loads.is_empty()
            || guarded == header
            || !loops::may_run_twice(body, before)
            || loads.iter().any(follows_write)
        {
            return Err(Declined::WorkBeforeGuard);
        }
        Ok(Some(Self { preheader, blocks, latch, guarded: Some(guarded), loads }))
    }

    /// Computes the loads' addresses before the loop.
    pub fn add_addresses(&self, body: &mut Body<'_>) {
        for &load in &self.loads {
            let pointer = body.location(load).pointer;
            let position = Position::Before(body.terminator(self.preheader));
            let address = address::materialize(body, position, pointer);
            body.set_operand(load, 0, address);
        }
    }

    pub fn apply(&self, body: &mut Body<'_>) -> LoopClone {
        let header = self.blocks[0];
        let copy = LoopClone::new(body, &self.blocks, self.preheader);
        let entry = body.split_predecessors(header, &[self.preheader]);
        clone::redirect(body, self.preheader, None, &[copy.block(header)]);
        // Where the copy would come to `stop`, it goes on in the original loop instead.
        let stop = copy.block(self.guarded.unwrap_or(header));
        let latch = copy.block(self.latch);
        let sources: SmallVec<[Block; 4]> =
            if self.guarded.is_some() { body.predecessors(stop).into() } else { [latch][..].into() };
        // The new edge is made beside the old one, so that folding the branch updates the phis.
        let turn = body.split_predecessors(stop, &sources);
        let always = body.bool(true);
        clone::redirect(body, turn, Some(always), &[entry, stop]);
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
    let ty = cell.ty?;
    let load = cell.all(body, Op::Load).next()?;
    // An update in memory is hardly dearer than a store, so its store must be able to go too.
    let effect = if cell.has_any(body, Op::Store) { ModRef::BOTH } else { ModRef::WRITE };
    let is_wanted = survey.first_conflict(body, cell, cell.location, effect).is_none()
        && survey.readable_alignment(body, cell).is_none()
        && cost::loops::pays_to_peel(body, survey.l, survey.runs(body, cell.all(body, Op::Load)), ty);
    is_wanted.then_some(load)
}
