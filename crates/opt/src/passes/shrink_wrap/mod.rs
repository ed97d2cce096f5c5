//! Removes the stores and loads that calls cost: return addresses, and registers saved on paths that make no call.
//!
//! It makes new functions, which no other pass could see, so the driver runs it on the finished code.

mod cut;
mod frame;

use memopt_ir::{Value, Written};

use self::cut::Region;
use self::frame::Frame;
use crate::body::Body;
use crate::legality::sibling_calls;

pub(crate) const NAME: &str = "shrink-wrap";

/// The function's text if it was split. Otherwise it may still have been edited.
pub(crate) fn run(body: &mut Body<'_>) -> Result<Option<Written>, memopt_ir::Error> {
    body.commit_flow();
    let Some(mut frame) = Frame::of(body) else { return Ok(None) };
    for call in std::mem::take(&mut frame.unmarked_tail_calls) {
        if body.permit("calls marked as tail calls", call) {
            body.mark_tail(call);
        }
    }
    if !frame.saves_registers || !sibling_calls::survive_outlining(body) {
        return Ok(None);
    }
    let Some((entries, is_fast)) = cut::choose(body, &frame) else { return Ok(None) };
    let Some(heritage) = body.heritage(entries.len()) else { return Ok(None) };
    if !body.permit("functions split after their paths without calls", body.terminator(body.entry())) {
        return Ok(None);
    }
    let starts: Vec<_> = entries.iter().map(|(block, sources)| body.split_predecessors(*block, sources)).collect();
    // A marker that stays behind would leave its object dead.
    for &object in &frame.addresses {
        let markers: Vec<Value> = body.users(object).filter(|user| frame.markers.contains(user)).collect();
        if markers.iter().any(|&marker| is_fast[body.block_of(marker).index()]) {
            markers.into_iter().for_each(|marker| body.erase(marker));
        }
    }
    body.f.verify_edits()?;
    let continue_from = |&start| {
        let region = Region::from(body, start, usize::MAX).expect("there is no limit");
        body.continuation(start, &region.arguments, &region.recomputed)
    };
    let continuations = starts.iter().map(continue_from).collect::<Result<Vec<_>, _>>()?;
    frame.addresses.iter().rev().for_each(|&address| body.erase(address));
    Ok(Some(body.write_split(&heritage, &continuations)))
}
