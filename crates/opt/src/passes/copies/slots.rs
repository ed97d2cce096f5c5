//! Moves a stack slot into the memory that it is copied to or from, and removes those copies.
//!
//! This one rewrite builds a value in its destination, reads an original instead of its copy, edits in place and
//! merges slots. [`Sharing`] says when it is sound. Underlying objects are not swept again between moves: [`Moves`]
//! corrects what they say.

use memopt_ir::{Op, Position, Value};
use rustc_hash::FxHashSet;

use super::{Search, align_after, length, lifetimes, relocate, underlying};
use crate::analysis::alias::{AliasTags, Pointer};
use crate::body::Body;
use crate::facts::Extent;
use crate::legality::retyping;
use crate::legality::sharing::{Moves, Owner, Sharing};
use crate::legality::slot::{Slot, UseKind, fixed_size};
use crate::rewrite::address;
use crate::rewrite::lift::Lift;

struct Mover<'a> {
    search: &'a mut Search,
    moves: Moves,
    tried: FxHashSet<(Value, Pointer)>,
    /// How many more bytes the frame may grow by, as slots that live longer share it with fewer others. It starts
    /// as the size of the largest slot, so the frame at most doubles.
    frame_allowance: u64,
}

/// Tries the slots at both ends of each copy.
pub(super) fn share(body: &mut Body<'_>, copies: &[Value], search: &mut Search) {
    let mut ends = copies.iter().flat_map(|&copy| &body.operands(copy)[..2]);
    if !ends.any(|&end| search.slot(body, underlying(body, end)).is_some()) {
        return;
    }
    let frame_allowance = body.insts(body.entry()).filter_map(|inst| fixed_size(body, inst)).max().unwrap_or(0);
    let mut mover = Mover { search, moves: Moves::default(), tried: FxHashSet::default(), frame_allowance };
    // Backward, a chain of temporaries moves to its end one at a time, and no slot gathers the accesses of the others.
    for &copy in copies.iter().rev() {
        for end in [1, 0] {
            if body.op(copy) != Op::Erased && mover.search.work > 0 {
                mover.try_end(body, copy, end);
            }
        }
    }
}

impl Mover<'_> {
    fn try_end(&mut self, body: &mut Body<'_>, copy: Value, end: usize) -> Option<()> {
        let copied = length(body, copy).filter(|&length| length > 0)?;
        let [near, far] = [end, 1 - end].map(|end| body.operand(copy, end));
        let (near, far_pointer) = (self.moves.pointer(body, near)?, self.moves.pointer(body, far)?);
        let (root, far_root) = (*body.alias().root(near.root), *body.alias().root(far_pointer.root));
        let alloca = root.base.filter(|&base| root.step.is_none() && fixed_size(body, base).is_some())?;
        let pointer = body.alias().advance(far_pointer, near.offset.wrapping_neg());
        let is_no_alias = far_root.underlying.object() != Some(alloca);
        (is_no_alias && self.tried.insert((alloca, pointer))).then_some(())?;
        let slot = self.search.slot(body, alloca)?;
        let home = body.location_at(pointer, Extent::Exactly(slot.extent), AliasTags::default());
        let owner = Owner::of(body, &home);
        (owner.is_some() || near.offset == 0 && copied == slot.extent).then_some(())?;
        self.search.spend(slot.touches.len())?;
        if slot.is_address_seen {
            self.search.slot(body, owner?.object).filter(|other| !other.is_address_seen)?;
        }
        let links = self.links(body, &slot, pointer)?;
        let point = relocate::first_need(body, alloca, copy)?;
        let lift = Lift::plan(body, address::ingredients(body, pointer).filter(|_| owner.is_none()), point)?;
        let sharing = Sharing { slot: &slot, home, owner, inputs: &lift.inputs, links: &links, moves: &self.moves };
        let align = home_alignment(body, &sharing)?;
        let rewrite = if end == 1 { "slots built in their destination" } else { "slots replaced by their source" };
        sharing.is_sound(body, &mut self.search.work).then_some(())?;
        let other = owner.map(|owner| owner.object).filter(|&object| body.op(object) == Op::Alloca);
        let lifetime = lifetimes::Union::plan(body, alloca, other, &mut self.search.work);
        let frame_allowance = self.frame_allowance.checked_sub(lifetime.frame_growth(body))?;
        body.permit(rewrite, copy).then_some(())?;

        self.frame_allowance = frame_allowance;
        self.moves.add(body, &slot, home);
        if let Some(other) = other {
            let raised = body.align(other).max(align);
            body.set_align(other, raised);
            if body.comes_before(alloca, other) {
                body.move_to(other, Position::Before(alloca));
            }
        }
        lifetime.apply(body);
        lift.apply(body);
        let address = match near.offset == 0 && body.is_available(far, point) {
            true => far,
            false => address::materialize(body, Position::Before(point), pointer),
        };
        for touch in slot.accesses() {
            match links.contains(&touch.inst) {
                true => self.search.worklist.erase(body, touch.inst),
                false => relocate::weaken(body, touch, align),
            }
        }
        body.replace_and_erase(alloca, address);
        self.forget_slots(alloca, far_root.underlying.object());
        Some(())
    }

    /// The copies between the slot and the same bytes of the home. None if they may not go.
    fn links(&mut self, body: &mut Body<'_>, slot: &Slot, home: Pointer) -> Option<FxHashSet<Value>> {
        let (mut links, mut copies_in, mut copies_out) = (FxHashSet::default(), false, false);
        for touch in slot.touches.iter().filter(|touch| touch.role == UseKind::MemIntrinsic) {
            let other = body.operand(touch.inst, 1 - touch.operand);
            let Some(offset) = touch.offset.filter(|_| body.types().is_pointer(body.ty(other))) else { continue };
            let is_link = self.moves.pointer(body, other) == Some(body.alias().advance(home, offset as i64));
            if is_link && length(body, touch.inst).is_some() {
                links.insert(touch.inst);
                copies_in |= touch.operand == 0;
                copies_out |= touch.operand == 1;
            }
        }
        let retypes =
            copies_in && copies_out && retyping::may_change_type(body, &Vec::from_iter(links.iter().copied()));
        let is_needed = retypes || retyping::is_barrier_for_callee(body, slot, links.iter().copied());
        (!links.is_empty() && !is_needed).then_some(links)
    }

    fn forget_slots(&mut self, alloca: Value, host: Option<Value>) {
        self.search.slots.remove(&alloca);
        if let Some(host) = host.filter(|host| self.search.slots.get(host).is_some_and(Option::is_some)) {
            self.search.slots.remove(&host);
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
    others.iter().all(|touch| relocate::accepts_alignment(body, slot, touch, align)).then_some(align)
}
