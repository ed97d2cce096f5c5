//! Reaching definitions of one variable, at a cost that the function's budget bounds.

use memopt_cfg::{Block, Dominators, Reaching, Variable};

use crate::body::{Body, Deadline};

/// What a [`Variable`] costs for each phi that it places: some 48 bytes, and its part of a sort.
const STEPS_PER_PHI: u64 = 12;

/// A variable with the phis in the blocks that [matter](Variable::pruned). None if the deadline passes first.
pub(crate) fn place_phis(
    body: &mut Body<'_>,
    defs: impl IntoIterator<Item = Block>,
    deadline: Deadline,
    mut matters: impl FnMut(&Body<'_>, Block) -> bool,
) -> Option<Variable> {
    let affordable = body.budget.left_until(deadline) / STEPS_PER_PHI;
    let mut wanted = 0;
    let variable = body.variable(defs, |block| {
        let is_wanted = matters(body, block);
        wanted += u64::from(is_wanted);
        is_wanted && wanted <= affordable
    });
    body.budget.charge(wanted.min(affordable) * STEPS_PER_PHI);
    if wanted > affordable {
        body.budget.give_up();
        return None;
    }
    Some(variable)
}

/// Which definition reaches each block.
///
/// Usually one definition dominates the others and every use. No phi at or above it is then needed, and leaving those
/// out keeps a variable that is local to an inner loop from paying for every loop around it.
pub(crate) struct ReachingDefs {
    variable: Variable,
    /// The defining blocks, as long as `variable` lacks some phis.
    pruned_defs: Option<Vec<Block>>,
    deadline: Deadline,
}

impl ReachingDefs {
    /// None, here and from each query, if the deadline passes.
    pub fn new(body: &mut Body<'_>, defs: impl Iterator<Item = Block> + Clone, deadline: Deadline) -> Option<Self> {
        let first = defs.clone().min_by_key(|&block| body.dominators().preorder_index(block));
        let top = first.filter(|&first| defs.clone().all(|block| body.dominators().dominates(first, block)));
        let mut is_pruned = false;
        let variable = place_phis(body, defs.clone(), deadline, |body, block| {
            let is_below = top.is_none_or(|top| body.dominators().strictly_dominates(top, block));
            is_pruned |= !is_below;
            is_below
        })?;
        Some(Self { variable, pruned_defs: is_pruned.then(|| defs.collect()), deadline })
    }

    pub fn at_entry(&mut self, body: &mut Body<'_>, block: Block) -> Option<Reaching> {
        self.query(body, block, Variable::at_entry)
    }

    pub fn at_exit(&mut self, body: &mut Body<'_>, block: Block) -> Option<Reaching> {
        self.query(body, block, Variable::at_exit)
    }

    #[inline]
    fn query(
        &mut self,
        body: &mut Body<'_>,
        block: Block,
        ask: impl Fn(&Variable, &Dominators, Block) -> Reaching,
    ) -> Option<Reaching> {
        let reaching = ask(&self.variable, body.dominators(), block);
        // Only a point that the top definition does not dominate seems to have none.
        let Some(defs) = self.pruned_defs.take_if(|_| reaching == Reaching::Undefined) else { return Some(reaching) };
        self.variable = place_phis(body, defs, self.deadline, |_, _| true)?;
        Some(ask(&self.variable, body.dominators(), block))
    }
}
