//! Moves a stack slot into the memory that it is copied to or from, and removes those copies.
//!
//! This one rewrite builds a value in its destination, reads an original instead of its copy, edits in place and
//! merges slots. [`Sharing`] says when it is sound. The analyses are not rebuilt between moves: [`Moves`] corrects
//! their answers.

use std::rc::Rc;

use memopt_ir::{FnFlags, Op, Position, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{align_after, length, lifetimes};
use crate::analysis::alias::{AT_RETURN, Extent, Location, Pointer, Tags};
use crate::analysis::slot::{Role, Slot, fixed_size, program_order};
use crate::body::Body;
use crate::legality::merge;
use crate::legality::sharing::{Moves, Owner, Retyping, Sharing};
use crate::program::Target;
use crate::rewrite::address;
use crate::rewrite::dead::Leftovers;

/// Keeps the pass linear when very many slots are live at once.
const WORK_PER_VALUE: u64 = 200;

#[derive(Default)]
struct Mover {
    moves: Moves,
    slots: FxHashMap<Value, Option<Rc<Slot>>>,
    tried: FxHashSet<(Value, Pointer)>,
    leftovers: Leftovers,
    retyping: Retyping,
    work: u64,
}

/// Tries the slots at both ends of each copy.
pub(super) fn share(body: &mut Body<'_>, copies: &[Value]) {
    let may_be_slot = |mut address| {
        while body.op(address) == Op::Gep {
            address = body.operand(address, 0);
        }
        body.op(address) == Op::Alloca
    };
    if body.header().attrs.flags.any(FnFlags::SANITIZED | FnFlags::PRESPLIT_COROUTINE)
        || !copies.iter().any(|&copy| body.operands(copy)[..2].iter().any(|&end| may_be_slot(end)))
    {
        return;
    }
    body.commit();
    let mut mover = Mover { work: WORK_PER_VALUE * body.value_count() as u64, ..Mover::default() };
    // Backward, a chain of temporaries moves to its end one at a time, and no slot gathers the accesses of the others.
    for &copy in copies.iter().rev() {
        for end in [1, 0] {
            if body.op(copy) != Op::Absent && mover.work > 0 {
                mover.try_end(body, copy, end);
            }
        }
    }
    body.journal.count("functions whose slots took too much work", u64::from(mover.work == 0));
    mover.leftovers.sweep(body);
}

impl Mover {
    fn slot(&mut self, body: &mut Body<'_>, alloca: Value) -> Option<Rc<Slot>> {
        let work = &mut self.work;
        let slot = self.slots.entry(alloca).or_insert_with(|| {
            let slot = Slot::of(body, alloca)?;
            *work = work.saturating_sub(slot.touches.len() as u64);
            Some(Rc::new(slot))
        });
        slot.clone()
    }

    fn try_end(&mut self, body: &mut Body<'_>, copy: Value, end: usize) -> Option<()> {
        let copied = length(body, copy).filter(|&length| length > 0)?;
        let [near, far] = [end, 1 - end].map(|end| body.operand(copy, end));
        let (near, far_pointer) = (self.moves.pointer(body, near)?, self.moves.pointer(body, far)?);
        let (root, far_root) = (*body.alias.root(near.root), *body.alias.root(far_pointer.root));
        let alloca = root.base.filter(|&base| root.step.is_none() && fixed_size(body, base).is_some())?;
        let pointer = body.alias.advance(far_pointer, near.offset.wrapping_neg());
        let is_apart = far_root.origin.object() != Some(alloca);
        (is_apart && body.alias.escape(root.origin) >= AT_RETURN && self.tried.insert((alloca, pointer)))
            .then_some(())?;
        let slot = self.slot(body, alloca)?;
        let home = body.alias.location_at(&body.f, pointer, Extent::Exactly(slot.extent), Tags::default());
        let owner = Owner::of(body, &home);
        (owner.is_some() || near.offset == 0 && copied == slot.extent).then_some(())?;
        self.work = self.work.saturating_sub(slot.touches.len() as u64);
        if slot.is_address_seen {
            self.slot(body, owner?.object).filter(|other| !other.is_address_seen)?;
        }
        let links = self.links(body, &slot, pointer)?;
        let sharing = Sharing { slot: &slot, home, owner, links: &links, moves: &self.moves };
        let align = home_alignment(body, &sharing)?;
        let point = first_need(body, alloca)?;
        let is_ready = |value| body.current(value).is_some_and(|value| body.is_available(value, point));
        (owner.is_some() || address::ingredients(body, pointer).all(is_ready)).then_some(())?;
        let rewrite = if end == 1 { "slots built in their destination" } else { "slots replaced by their source" };
        (sharing.is_sound(body, &mut self.work) && body.permit(rewrite, copy)).then_some(())?;

        let other = owner.map(|owner| owner.object).filter(|&object| body.op(object) == Op::Alloca);
        if let Some(other) = other {
            let raised = body.align(other).max(align);
            body.set_align(other, raised);
            if body.comes_before(alloca, other) {
                body.move_to(other, Position::Before(alloca));
            }
        }
        lifetimes::unite(body, alloca, other, &mut self.work);
        let address = match near.offset == 0 && body.is_available(far, point) {
            true => far,
            false => address::materialize(body, Position::Before(point), pointer),
        };
        self.settle(body, &slot, &links, align);
        body.replace_and_erase(alloca, address);
        self.record(alloca, home, far_root.origin.object());
        Some(())
    }

    /// The copies between the slot and the same bytes of the home. None if they may not go.
    fn links(&mut self, body: &mut Body<'_>, slot: &Slot, home: Pointer) -> Option<FxHashSet<Value>> {
        let (mut links, mut copies_in, mut copies_out) = (FxHashSet::default(), false, Vec::new());
        for touch in slot.touches.iter().filter(|touch| touch.role == Role::Bulk) {
            let other = body.operand(touch.inst, 1 - touch.operand);
            let Some(offset) = touch.offset.filter(|_| body.types().is_pointer(body.ty(other))) else { continue };
            let is_link = self.moves.pointer(body, other) == Some(body.alias.advance(home, offset as i64));
            if is_link && length(body, touch.inst).is_some() {
                links.insert(touch.inst);
                copies_in |= touch.operand == 0;
                copies_out.extend((touch.operand == 1).then_some(touch.inst));
            }
        }
        let retypes = copies_in && copies_out.into_iter().any(|copy| self.retyping.may_be_done_by(body, copy));
        (!links.is_empty() && !retypes).then_some(links)
    }

    /// Removes the links, and withdraws what the other accesses promised of the slot.
    fn settle(&mut self, body: &mut Body<'_>, slot: &Slot, links: &FxHashSet<Value>, align: u8) {
        for touch in slot.accesses() {
            let inst = touch.inst;
            if links.contains(&inst) {
                self.leftovers.erase(body, inst);
                continue;
            }
            merge::redirect(body, inst);
            match touch.role {
                Role::Scalar if body.align(inst) > align => body.set_align(inst, align),
                Role::Bulk if body.argument_attrs(inst)[touch.operand].align > align => {
                    body.set_intrinsic_align(inst, touch.operand, align);
                }
                _ => {}
            }
        }
    }

    fn record(&mut self, alloca: Value, home: Location, host: Option<Value>) {
        self.moves.0.insert(alloca, home);
        self.slots.remove(&alloca);
        if let Some(host) = host.filter(|host| self.slots.get(host).is_some_and(Option::is_some)) {
            self.slots.remove(&host);
        }
    }
}

/// The alignment that the slot will have in its home. None if its accesses cannot do with that.
fn home_alignment(body: &Body<'_>, sharing: &Sharing<'_>) -> Option<u8> {
    let (slot, offset) = (sharing.slot, sharing.home.pointer.offset as u64);
    let (links, others): (Vec<_>, Vec<_>) = slot.accesses().partition(|touch| sharing.links.contains(&touch.inst));
    let wanted = body.align(slot.alloca);
    let align = match sharing.owner.map(|owner| owner.object) {
        Some(object) if body.op(object) == Op::Alloca => align_after(wanted, offset),
        Some(object) => align_after(body.header().parameters[object.index()].attrs.align, offset),
        None => links.iter().map(|link| body.argument_attrs(link.inst)[1 - link.operand].align).min()?,
    };
    let is_tolerant = matches!(body.program.target, Target::X86_64 | Target::AArch64);
    let is_enough = others.iter().all(|touch| match touch.role {
        Role::Scalar => is_tolerant || body.align(touch.inst) <= align,
        Role::Bulk => is_tolerant || body.argument_attrs(touch.inst)[touch.operand].align <= align,
        // A callee may count on all that the slot has.
        _ => wanted <= align,
    });
    is_enough.then_some(align.min(wanted))
}

/// The last instruction before which an address can be computed to replace the alloca.
pub(super) fn first_need(body: &Body<'_>, alloca: Value) -> Option<Value> {
    let uses = body.uses(alloca).filter(|used| !lifetimes::is_marker(body, used.user));
    let points = uses.map(|used| match body.op(used.user) {
        Op::Phi => body.terminator(body.incoming_blocks(used.user)[used.index]),
        _ => used.user,
    });
    let point = points.reduce(|a, b| {
        let block = body.dominators.common_dominator(body.block_of(a), body.block_of(b));
        let first = std::cmp::min_by(a, b, |&a, &b| program_order(body, a, b));
        if body.block_of(first) == block { first } else { body.terminator(block) }
    });
    point.filter(|&point| !body.op(point).is_pad())
}
