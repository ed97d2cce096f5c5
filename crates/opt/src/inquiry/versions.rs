//! Asks what loop versioning makes of a function's obstacles.
//!
//! It runs on a copy. An access that it gets round is still in the loop's other version, so the obstacle stands.

use memopt_ir::Op;
use rustc_hash::FxHashMap;

use super::{Cause, Declined, Inquiry, Obstacle, Waste};
use crate::body::{Body, Journal, Kept, Workspace};
use crate::manager::Failure;

pub(super) const PASS: &str = "loop-versioning";

fn is_curable(obstacle: &Obstacle) -> bool {
    let is_doubt_of_address = matches!(
        obstacle.cause,
        Cause::SameType | Cause::Char | Cause::Untyped | Cause::VariableIndex | Cause::MayFault
    );
    is_doubt_of_address && obstacle.waste > Waste::Reload
}

pub(super) fn consult(inquiry: &Inquiry<'_>, body: &Body<'_>, obstacles: &mut [Obstacle]) -> Result<(), Failure> {
    let Some(pass) = inquiry.versioning.as_ref().filter(|_| obstacles.iter().any(is_curable)) else { return Ok(()) };
    let journal = Journal { refusals: Some(Vec::new()), ..Journal::default() };
    let mut copy = Body::new(body.function().clone(), body.program, Workspace::new(body.program), journal);
    inquiry.tell_of_callees(&mut copy)?;
    inquiry.runner().run([pass], &mut copy)?;
    let refusals = copy.journal.refusals.take().unwrap_or_default().into_iter();
    let declined: FxHashMap<_, Declined> = refusals
        .filter_map(|(access, kept)| if let Kept::OneVersion(why) = kept { Some((access, why)) } else { None })
        .collect();
    for obstacle in obstacles.iter_mut().filter(|obstacle| is_curable(obstacle)) {
        obstacle.second_version = match copy.op(obstacle.access) {
            Op::Erased => Some(Ok(())),
            _ => declined.get(&obstacle.access).copied().map(Err),
        };
    }
    Ok(())
}
