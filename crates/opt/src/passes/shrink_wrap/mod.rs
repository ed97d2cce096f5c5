//! `shrink-wrap`: spares the paths that make no call from saving registers, by outlining the paths that do.
//!
//! ```llvm
//! define i8 @next(ptr %in, i1 %empty) {          define i8 @next(ptr %in, i1 %empty) {
//!   br i1 %empty, label %slow, label %read         br i1 %empty, label %slow, label %read
//! slow:                                          slow:
//!   call void @refill(ptr %in)                     %r = tail call i8 @next.slow.0(ptr %in)
//!   br label %read                                 ret i8 %r
//! read:                                          read:
//!   %byte = load i8, ptr %in                       %byte = load i8, ptr %in
//!   ret i8 %byte                                   ret i8 %byte
//! }                                              }
//! ```
//!
//! `@next.slow.0` has `slow` and a copy of `read`. `@next` now makes only a tail call, so it needs no frame.
//!
//! Sound because each path runs the same instructions in the same order, and an outlined function never comes back. The
//! paths that stay use no alloca, so the tail call may give up the frame. [`outlining`] refuses code whose meaning
//! depends on its frame, and [`sibling_calls`] refuses a cut that would make the stack grow.
//!
//! Choosing a cut takes a bounded number of linear sweeps, and each outlined function takes a copy of the whole one.
//! The code grows by at most a quarter, and backtraces and profiles show the new functions, so this is no default pass.

mod cut;
mod frame;
mod outline;

use memopt_cfg::Block;
use memopt_ir::{Header, TailMarker, Value};

use self::cut::{Cut, Region};
use self::frame::Frame;
use crate::body::Body;
use crate::legality::{outlining, sibling_calls};

pub(crate) fn run(body: &mut Body<'_>) {
    let Some(frame) = Frame::of(body) else { return };
    frame.unmarked_tail_calls.iter().for_each(|&call| mark_tail(body, call));
    if !frame.saves_registers || !sibling_calls::survive_outlining(body) {
        return;
    }
    let Some(cut) = cut::choose(body, &frame) else { return };
    let Some(signature) = body.read_header().ok().as_ref().and_then(outlining::outlined_signature) else { return };
    if body.permit("functions split after their paths without calls", body.terminator(body.entry())) {
        split(body, &frame, &cut, &signature);
    }
}

/// The marker promises that the callee uses no alloca of the caller's, and this function has none.
fn mark_tail(body: &mut Body<'_>, call: Value) {
    let Ok(mut site) = body.call_site(call) else { return };
    if site.tail.is_none() && body.permit("calls marked as tail calls", call) {
        site.tail = Some(TailMarker::Tail);
        body.function_mut().set_call_site(call, site);
    }
}

fn split(body: &mut Body<'_>, frame: &Frame, cut: &Cut, signature: &Header) {
    let starts: Vec<Block> = cut.exits.iter().map(|exit| body.split_predecessors(exit.block, &exit.sources)).collect();
    // A marker that stays behind would leave its object dead.
    for &object in &frame.addresses {
        let markers: Vec<Value> = body.users(object).filter(|user| frame.markers.contains(user)).collect();
        if markers.iter().any(|&marker| cut.is_fast[body.block_of(marker).index()]) {
            markers.into_iter().for_each(|marker| body.erase(marker));
        }
    }
    // Each copy needs all of the function, so the calls are added only once all are made.
    let mut functions = Vec::new();
    for start in starts {
        let region = Region::from(body, start, usize::MAX).expect("there is no limit");
        let outlined = outline::outline(body.function_mut(), start, region, signature);
        functions.push(outlined.unwrap_or_else(|error| panic!("{error}")));
    }
    functions.iter().for_each(|outlined| outline::call(body.function_mut(), outlined));
    frame.addresses.iter().rev().for_each(|&address| body.erase(address));
}
