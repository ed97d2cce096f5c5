//! Finds the parameters of an internal function that could be `noalias`, since no call gives them anything shared.

use memopt_ir::{ModRef, Op, Value, ValueFlags};
use smallvec::SmallVec;

use super::summary::{Listing, Place, Summary};
use crate::analysis::alias::{Barrier, Location, Part, Query, Tags};
use crate::body::Body;

/// A set of the first parameters of a function.
pub(crate) type Parameters = u32;

pub(super) fn members(set: Parameters) -> impl Iterator<Item = usize> {
    (0..Parameters::BITS as usize).filter(move |index| set >> index & 1 != 0)
}

/// The parameters for which it could hold, and would be of use.
pub(super) fn candidates(body: &Body<'_>, summary: &Summary) -> Parameters {
    let is_candidate = |&index: &usize| {
        let own = summary.effect_on(index);
        let mut others = summary.touches.iter().filter(|touch| touch.place != Place::Parameter(index));
        let may_conflict = match summary.listing {
            Listing::Nothing => !summary.captures[index].has(memopt_ir::Captures::PROVENANCE),
            _ => others.any(|other| (own | other.effect).has(ModRef::WRITE)),
        };
        // With `writable`, `noalias` would also say that no other thread looks.
        let is_settled = body.header().parameters[index].attrs.flags.any(ValueFlags::NOALIAS | ValueFlags::WRITABLE);
        own != ModRef::NONE && may_conflict && !is_settled && is_accessed_again(body, Value::new(index))
    };
    members(Parameters::MAX).take(summary.captures.len()).filter(is_candidate).fold(0, |set, index| set | 1 << index)
}

/// Whether some address that is computed from the parameter is accessed twice, or in a loop.
fn is_accessed_again(body: &Body<'_>, parameter: Value) -> bool {
    let (mut pending, mut accessed) = (vec![(parameter, Some(0))], rustc_hash::FxHashSet::default());
    while let Some((pointer, offset)) = pending.pop() {
        for user in body.users(pointer) {
            match body.op(user) {
                Op::Load | Op::Store if body.loops.in_cycle(body.block_of(user)) || !accessed.insert(offset) => {
                    return true;
                }
                Op::Phi => return true,
                Op::Gep => {
                    let step = body.constant_offset(body.element_type(user), &body.operands(user)[1..]);
                    pending.push((user, offset.zip(step).and_then(|(offset, step)| i64::checked_add(offset, step))));
                }
                _ => {}
            }
        }
    }
    false
}

/// Those of the parameters whose bytes the call reaches in no other way, unless it only reads them. The pointers of
/// the caller must have been analyzed.
pub(super) fn at_call(body: &mut Body<'_>, call: Value, parameters: Parameters) -> Parameters {
    let parts: SmallVec<[Part; 8]> = body.alias.parts(&body.f, &body.dominators, call).into();
    let conflicts = |own: &Part, other: &Part| {
        let query = Query::delayed(Location { tags: Tags::default(), ..own.location }, body.block_of(call));
        (other.barrier != Barrier::None || (own.effect | other.effect).has(ModRef::WRITE))
            && body.alias.touches(body, &body.dominators, call, other, &query)
    };
    let is_exclusive = |&index: &usize| {
        let is_own = |part: &&Part| part.argument == Some(index as u32);
        // An argument has no part of its own if the call may touch all that it can point to anyway.
        parts.iter().any(|part| is_own(&part))
            && !parts
                .iter()
                .filter(is_own)
                .any(|own| parts.iter().any(|other| !is_own(&other) && conflicts(own, other)))
    };
    members(parameters).filter(is_exclusive).fold(0, |set, index| set | 1 << index)
}
