//! Removes a copy on the stack that is only loaded from, by loading from the original.
//!
//! A load stays where it is if the original has not changed by then. Otherwise it moves up to the copy, which needs its
//! index to be known there and the load to be sure to run. Costs one clobber query for each load.

use memopt_ir::{Function, Op, Position, Value};

use super::{Search, length, relocate};
use crate::analysis::alias::{Location, Pointer};
use crate::body::Body;
use crate::facts::Extent;
use crate::legality::slot::SlotUse;
use crate::rewrite::address;
use crate::rewrite::lift::Lift;

/// A load that moves may be spilled and reloaded, which costs as much as copying this many bytes.
const BYTES_PER_MOVED_LOAD: u64 = 16;

struct Read {
    touch: SlotUse,
    pointer: Pointer,
    /// Set if the load moves.
    lift: Option<Lift>,
}

pub(super) fn read_originals(body: &mut Body<'_>, copies: &[Value], search: &mut Search) {
    let plans: Vec<_> = copies.iter().filter_map(|&copy| Some((copy, plan(body, copy, search)?))).collect();
    for (copy, reads) in plans {
        if !body.permit("snapshots replaced by loads of the original", copy) {
            return;
        }
        let align = body.argument_attrs(copy)[1].align;
        for Read { touch, pointer, lift } in reads {
            if let Some(lift) = lift {
                lift.apply(body);
                body.move_to(touch.inst, Position::Before(copy));
            }
            let address = address::materialize(body, Position::Before(touch.inst), pointer);
            search.worklist.push(body.operand(touch.inst, 0));
            body.set_operand(touch.inst, 0, address);
            relocate::weaken(body, &touch, align);
        }
        search.worklist.erase(body, copy);
    }
}

fn plan(body: &mut Body<'_>, copy: Value, search: &mut Search) -> Option<Vec<Read>> {
    let slot = search.slot(body, body.operand(copy, 0))?;
    let mut accesses = slot.accesses();
    let size = length(body, copy).filter(|&size| size == slot.extent)?;
    (accesses.next()?.inst == copy).then_some(())?;
    let loads: Vec<&SlotUse> = accesses.collect();
    loads.iter().all(|load| body.op(load.inst) == Op::Load && body.is_available(copy, load.inst)).then_some(())?;
    let source = body.parts(copy)[1].location.untyped();
    let (original, align) = (body.operand(copy, 1), body.argument_attrs(copy)[1].align);
    let mut reads = Vec::new();
    for touch in loads {
        let own = body.location(touch.inst);
        (body.alias().root(own.pointer.root).base == Some(slot.alloca)).then_some(())?;
        relocate::accepts_alignment(body, &slot, touch, align).then_some(())?;
        let rename = |_: &Function<'_>, value| Some(if value == slot.alloca { original } else { value });
        let pointer = body.rename(own.pointer, rename)?;
        let read = match touch.offset.zip(own.size()) {
            Some((_, size)) => Location { pointer, extent: Extent::Exactly(size), ..source },
            None => source,
        };
        let mut lift = None;
        if !body.may_read_later(copy, body.state_before(touch.inst), read) {
            let (from, to) = (body.block_of(copy), body.block_of(touch.inst));
            let is_inside = body.loops().innermost(from).is_none_or(|around| body.loops().contains(around, to));
            (is_inside && body.must_execute().reaches(body, from, touch.inst)).then_some(())?;
            lift = Some(Lift::plan(body, address::ingredients(body, pointer), copy)?);
        }
        reads.push(Read { touch: touch.clone(), pointer, lift });
    }
    let moved = reads.iter().filter(|read| read.lift.is_some()).count() as u64;
    (!reads.is_empty() && moved * BYTES_PER_MOVED_LOAD < size).then_some(reads)
}
