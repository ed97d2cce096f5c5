//! Whether load PRE may add a load on an edge into a join.

use memopt_cfg::Block;
use memopt_ir::{Ordering, Value};

use super::speculation;
use crate::analysis::alias::Location;
use crate::body::Body;

/// A copy of `load` that would run on the edge from `from` to `join`.
pub(crate) struct AddedLoad<'a> {
    pub load: Value,
    pub from: Block,
    pub join: Block,
    /// The location as the join names it.
    pub at_join: &'a Location,
    /// The same after phi translation into `from`.
    pub on_edge: &'a Location,
    /// An access to it that runs before the edge on every path.
    pub earlier: Option<Value>,
}

/// Why the load cannot fault where the program would not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Safety {
    /// The original load is sure to follow.
    Anticipated,
    /// The memory is known to be there, with this alignment.
    Readable(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    /// The edge cannot be split, or it enters a loop that nothing may be moved out of.
    NoPlace,
    MayFault,
    /// It is atomic, and with less alignment would become a library call.
    Underaligned,
}

impl AddedLoad<'_> {
    pub fn safety(&self, body: &mut Body<'_>) -> Result<Safety, Refusal> {
        if !body.can_split_edge(self.from, self.join) || body.forbids_licm_at(self.join) {
            return Err(Refusal::NoPlace);
        }
        if self.is_anticipated(body) {
            return Ok(Safety::Anticipated);
        }
        let align = self.readable_alignment(body).ok_or(Refusal::MayFault)?;
        if body.ordering(self.load) != Ordering::NotAtomic && align < body.align(self.load) {
            return Err(Refusal::Underaligned);
        }
        Ok(Safety::Readable(align))
    }

    fn is_anticipated(&self, body: &mut Body<'_>) -> bool {
        let has_same_address = body.location(self.load).pointer == self.at_join.pointer;
        let home = body.block_of(self.load);
        let is_in_every_loop = body.loops().innermost(self.join).is_none_or(|l| body.loops().contains(l, home));
        has_same_address && is_in_every_loop && body.must_reach(self.join, self.load)
    }

    fn readable_alignment(&self, body: &mut Body<'_>) -> Option<u8> {
        if let Some(align) = speculation::readable_alignment(body, self.on_edge, self.from) {
            return Some(align);
        }
        // No other access bounds a scalable vector.
        if self.at_join.size().is_some()
            && let Some(align) = speculation::alignment_between_accesses(body, self.at_join, self.join)
        {
            return Some(align);
        }
        let earlier = self.earlier?;
        let is_used_again = |body: &mut Body<'_>| {
            self.on_edge.pointer == self.at_join.pointer
                && speculation::is_about_to_be_used(body, self.at_join, self.join)
        };
        speculation::stays_readable(body, earlier, self.from, is_used_again).then(|| body.align(earlier))
    }
}
