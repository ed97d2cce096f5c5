//! Removes a copy on the stack that is only loaded from, by loading from the original.
//!
//! ```text
//! memcpy(%tmp, %p, 4096)                   %v = load i32, ptr %p + %i
//! call void @change(ptr %p)        =>      call void @change(ptr %p)
//! %v = load i32, ptr %tmp + %i
//! ```
//!
//! A load stays where it is if the original has not changed by then. Otherwise it moves up to the copy, which needs its
//! index to be known there and the load to be sure to run. Either way it reads the bytes that the copy read. Costs one
//! clobber query for each load.

use std::rc::Rc;

use memopt_ir::{Function, Op, Position, Value};

use super::{Context, accept, relocate};
use crate::analysis::alias::{Location, Pointer};
use crate::body::{Body, CopyRefusal};
use crate::cost::copies::pays_to_load_early;
use crate::facts::Extent;
use crate::legality::calls;
use crate::legality::slot::{Slot, SlotUse};
use crate::rewrite::address;
use crate::rewrite::lift::Lift;

/// A slot that one copy fills, and that is then only loaded from.
struct Snapshot {
    copy: Value,
    slot: Rc<Slot>,
}

/// A load from the snapshot, and where the same bytes are in the original.
struct Read {
    load: SlotUse,
    pointer: Pointer,
    /// Set if the load moves.
    lift: Option<Lift>,
}

pub(super) fn read_originals(body: &mut Body<'_>, copies: &[Value], cx: &mut Context) {
    let mut plans = Vec::new();
    for &copy in copies {
        let Some(snapshot) = Snapshot::of(body, copy, cx) else { continue };
        let verdict = snapshot.plan(body);
        if let Some(reads) = accept(body, copy, verdict) {
            plans.push((copy, reads));
        }
    }
    for (copy, reads) in plans {
        if !body.permit("snapshots replaced by loads of the original", copy) {
            return;
        }
        let align = body.argument_attrs(copy)[1].align;
        for Read { load, pointer, lift } in reads {
            if let Some(lift) = lift {
                lift.apply(body);
                body.move_to(load.inst, Position::Before(copy));
            }
            let address = address::materialize(body, Position::Before(load.inst), pointer);
            cx.worklist.push(body.operand(load.inst, 0));
            body.set_operand(load.inst, 0, address);
            relocate::weaken(body, &load, align);
        }
        cx.worklist.erase(body, copy);
    }
}

impl Snapshot {
    fn of(body: &Body<'_>, copy: Value, cx: &mut Context) -> Option<Self> {
        let destination = body.operand(copy, 0);
        if body.op(destination) != Op::Alloca {
            return None;
        }
        let slot = cx.slot(body, destination).ok()?;
        let is_later_load = |used: &SlotUse| body.op(used.inst) == Op::Load && body.is_available(copy, used.inst);
        let is_snapshot = calls::constant_length(body, copy) == Some(slot.extent)
            && slot.accesses().next()?.inst == copy
            && slot.accesses().nth(1).is_some()
            && slot.accesses().skip(1).all(is_later_load);
        is_snapshot.then_some(Self { copy, slot })
    }

    fn plan(&self, body: &mut Body<'_>) -> Result<Vec<Read>, CopyRefusal> {
        let loads = self.slot.accesses().skip(1);
        let reads: Vec<Read> = loads.map(|load| self.plan_read(body, load)).collect::<Result<_, _>>()?;
        let moved = reads.iter().filter(|read| read.lift.is_some()).count();
        CopyRefusal::Unprofitable.unless(pays_to_load_early(moved as u64, self.slot.extent))?;
        Ok(reads)
    }

    fn plan_read(&self, body: &mut Body<'_>, load: &SlotUse) -> Result<Read, CopyRefusal> {
        let copy = self.copy;
        let alloca = self.slot.alloca;
        let stuck = CopyRefusal::LoadCannotMove(load.inst);
        let loaded = body.location(load.inst);
        stuck.unless(body.alias().root(loaded.pointer.root).base == Some(alloca))?;
        self.slot.check_alignment(body, load, body.argument_attrs(copy)[1].align)?;

        let original = body.operand(copy, 1);
        let rename = |_: &Function<'_>, value| Some(if value == alloca { original } else { value });
        let pointer = body.rename(loaded.pointer, rename).ok_or(stuck)?;
        let source = body.parts(copy)[1].location.untyped();
        let needed = match loaded.size() {
            Some(size) if load.offset.is_some() => Location { pointer, extent: Extent::Exactly(size), ..source },
            _ => source,
        };
        if body.may_read_later(copy, body.state_before(load.inst), needed) {
            return Ok(Read { load: load.clone(), pointer, lift: None });
        }

        let copy_block = body.block_of(copy);
        let copy_loop = body.loops().innermost(copy_block);
        stuck.unless(copy_loop.is_none_or(|around| body.loops().contains(around, body.block_of(load.inst))))?;
        stuck.unless(body.must_reach(copy_block, load.inst))?;
        let lift = Lift::plan(body, address::ingredients(body, pointer), copy).ok_or(stuck)?;
        Ok(Read { load: load.clone(), pointer, lift: Some(lift) })
    }
}
