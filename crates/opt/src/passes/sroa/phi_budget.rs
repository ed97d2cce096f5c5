//! Whether the phis for an alloca fit the function's budget.
//!
//! A thousand variables that are all live at a label that a thousand `goto`s reach would need a million phi inputs.

use memopt_cfg::{Block, Graph, Reaching};
use rustc_hash::FxHashSet;

use super::cells::Cells;
use crate::body::{Body, Deadline};
use crate::legality::promotion::{Refusal, Slice, SliceKind};
use crate::rewrite::reaching::ReachingDefs;

/// The blocks that use one cell, in reverse post-order.
#[derive(Clone, Default)]
struct Uses {
    defs: Vec<Block>,
    /// Those that read it before they write it.
    live_in: Vec<Block>,
}

/// `edges` is the number of edges in the function, and so the most phi inputs that one cell can need.
pub(super) fn check(body: &mut Body<'_>, slices: &[Slice], cells: &Cells, edges: usize) -> Result<(), Refusal> {
    if cells.0.len() * edges <= body.budget.room_for_phi_inputs(slices.len()) && body.budget.left() > 0 {
        return Ok(());
    }
    let mut uses = vec![Uses::default(); cells.0.len()];
    for slice in slices {
        let block = body.block_of(slice.inst);
        for cell in cells.within(&slice.bytes).filter(|&cell| cells.0[cell].ty.is_some()) {
            let Uses { defs, live_in } = &mut uses[cell];
            match slice.kind {
                _ if defs.last() == Some(&block) => {}
                SliceKind::Load(_) | SliceKind::CopyOut => live_in.push(block),
                SliceKind::Store(_) | SliceKind::CopyIn | SliceKind::Memset | SliceKind::Reset => defs.push(block),
                SliceKind::Marker => {}
            }
        }
    }
    let mut count = Count { inputs: 0, accesses: slices.len(), deadline: body.budget.start_search() };
    uses.iter().filter(|uses| !uses.live_in.is_empty()).try_for_each(|uses| count.add(body, uses))
}

struct Count {
    inputs: usize,
    accesses: usize,
    deadline: Deadline,
}

impl Count {
    /// Counts the inputs of the phis that a cell needs, and stops as soon as there are too many.
    fn add(&mut self, body: &mut Body<'_>, uses: &Uses) -> Result<(), Refusal> {
        let mut defs = ReachingDefs::new(body, uses.defs.iter().copied(), self.deadline).ok_or(Refusal::TooManyPhis)?;
        let mut pending = Vec::with_capacity(uses.live_in.len());
        for &block in &uses.live_in {
            pending.push(defs.at_entry(body, block).ok_or(Refusal::TooManyPhis)?);
        }
        let mut phis = FxHashSet::default();
        while let Some(reaching) = pending.pop() {
            let Reaching::Phi(join) = reaching else { continue };
            if !phis.insert(join) {
                continue;
            }
            let width = body.predecessors(join).len();
            self.inputs += width;
            if !body.budget.allows_phi_inputs(self.inputs, self.accesses)
                || !body.budget.try_charge(self.deadline, width as u64)
            {
                return Err(Refusal::TooManyPhis);
            }
            for place in 0..width {
                let from = body.predecessors(join)[place];
                pending.push(defs.at_exit(body, from).ok_or(Refusal::TooManyPhis)?);
            }
        }
        Ok(())
    }
}
