//! Moves a stack slot into the memory that it is copied to or from, its *home*, and removes those copies.
//!
//! ```text
//! memcpy(%tmp, %p, 64)
//! call void @edit(ptr %tmp)        =>      call void @edit(ptr %p)
//! memcpy(%p, %tmp, 64)
//! ```
//!
//! This one rewrite does the work of LLVM's call-slot and stack-move optimizations, and of its forwarding to `byval`
//! and immutable arguments. [`Sharing`] says when it is sound. Each pair of a slot and a home is tried once, at the
//! cost of a walk over the blocks in which the slot is live.

use std::rc::Rc;

use memopt_ir::{Op, Position, Value};
use rustc_hash::FxHashSet;

use super::lifetimes::MergedLifetime;
use super::{Context, accept, relocate};
use crate::analysis::alias::{AliasTags, Location, Pointer};
use crate::body::{Body, CopyRefusal};
use crate::facts::Extent;
use crate::legality::calls;
use crate::legality::sharing::{self, Moves, Owner, Sharing};
use crate::legality::slot::{Slot, fixed_size};
use crate::rewrite::address;
use crate::rewrite::lift::Lift;

/// An end of a copy, as the index of its operand.
#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    Destination = 0,
    Source = 1,
}

/// A copy that has a slot at one end.
struct Candidate {
    copy: Value,
    length: u64,
    alloca: Value,
    /// Where in the slot the copy starts.
    offset: i64,
    /// The copy's operand for its other end.
    other_end: Value,
    /// Where the slot would start.
    home: Pointer,
}

struct Plan {
    slot: Rc<Slot>,
    home: Location,
    /// The alloca that holds the home, if one does.
    host: Option<Value>,
    links: FxHashSet<Value>,
    /// The home's address is computed before this instruction, from what `lift` brings there.
    point: Value,
    lift: Lift,
    align: u8,
    lifetime: MergedLifetime,
}

struct Coalescer<'a> {
    cx: &'a mut Context,
    moves: Moves,
    /// Each alloca with the homes that it was offered.
    tried: FxHashSet<(Value, Pointer)>,
    /// How many more bytes the frame may grow by, as slots that live longer share it with fewer others. It starts
    /// as the size of the largest slot, so the frame at most doubles.
    frame_allowance: u64,
}

/// Tries the slots at both ends of each copy.
pub(super) fn share(body: &mut Body<'_>, copies: &[Value], cx: &mut Context) {
    let mut ends = copies.iter().flat_map(|&copy| &body.operands(copy)[..2]);
    if !ends.any(|&end| body.op(super::base_pointer(body, end)) == Op::Alloca) {
        return;
    }
    let frame_allowance = body.insts(body.entry()).filter_map(|inst| fixed_size(body, inst)).max().unwrap_or(0);
    let mut coalescer = Coalescer { cx, moves: Moves::default(), tried: FxHashSet::default(), frame_allowance };
    // Backward, a chain of temporaries moves to its end one at a time, and no slot gathers the accesses of the others.
    for &copy in copies.iter().rev() {
        coalescer.try_end(body, copy, End::Source);
        coalescer.try_end(body, copy, End::Destination);
    }
}

impl Coalescer<'_> {
    fn try_end(&mut self, body: &mut Body<'_>, copy: Value, end: End) {
        if body.op(copy) == Op::Erased || self.cx.fuel.is_spent() {
            return;
        }
        let Some(candidate) = self.candidate(body, copy, end) else { return };
        let verdict = self.plan(body, &candidate);
        let rewrite = match end {
            End::Source => "slots built in their destination",
            End::Destination => "slots replaced by their source",
        };
        if let Some(plan) = accept(body, copy, verdict)
            && body.permit(rewrite, copy)
        {
            self.apply(body, &candidate, plan);
        }
    }

    fn candidate(&mut self, body: &mut Body<'_>, copy: Value, end: End) -> Option<Candidate> {
        let length = calls::constant_length(body, copy).filter(|&length| length > 0)?;
        let own_end = body.operand(copy, end as usize);
        let other_end = body.operand(copy, 1 - end as usize);
        let own = self.moves.pointer(body, own_end)?;
        let other = self.moves.pointer(body, other_end)?;
        let root = body.alias().root(own.root);
        let alloca = root.base.filter(|&base| root.step.is_none() && fixed_size(body, base).is_some())?;
        if body.alias().root(other.root).underlying.object() == Some(alloca) {
            return None;
        }
        let home = body.alias().advance(other, own.offset.wrapping_neg());
        let is_new = self.tried.insert((alloca, home));
        is_new.then_some(Candidate { copy, length, alloca, offset: own.offset, other_end, home })
    }

    fn plan(&mut self, body: &mut Body<'_>, candidate: &Candidate) -> Result<Plan, CopyRefusal> {
        let slot = self.cx.slot(body, candidate.alloca)?;
        let home = body.location_at(candidate.home, Extent::Exactly(slot.extent), AliasTags::default());
        let owner = Owner::of(body, &home);
        let host = owner.map(|owner| owner.object).filter(|&object| body.op(object) == Op::Alloca);
        let copies_whole_slot = candidate.offset == 0 && candidate.length == slot.extent;
        CopyRefusal::PartialCopy.unless(owner.is_some() || copies_whole_slot)?;
        self.cx.fuel.spend(slot.uses.len())?;
        if slot.is_address_observed {
            // One address that the program knows can be anywhere. Two must differ.
            let host = host.and_then(|host| self.cx.slot(body, host).ok());
            CopyRefusal::AddressObserved.unless(host.is_some_and(|host| !host.is_address_observed))?;
        }
        let links = sharing::links(body, &self.moves, &slot, home.pointer)?;
        let point = relocate::first_need(body, slot.alloca, candidate.copy)?;
        // An owner is there from the start.
        let ingredients = address::ingredients(body, home.pointer).filter(|_| owner.is_none());
        let lift = Lift::plan(body, ingredients, point).ok_or(CopyRefusal::AddressKnownTooLate)?;
        let sharing = Sharing { slot: &slot, home, owner, inputs: &lift.inputs, links: &links, moves: &self.moves };
        let align = sharing.check(body, &mut self.cx.fuel)?;
        let lifetime = MergedLifetime::plan(body, slot.alloca, host, &mut self.cx.fuel);
        CopyRefusal::FrameWouldGrow.unless(lifetime.frame_growth(body) <= self.frame_allowance)?;
        Ok(Plan { slot, home, host, links, point, lift, align, lifetime })
    }

    fn apply(&mut self, body: &mut Body<'_>, candidate: &Candidate, plan: Plan) {
        let alloca = candidate.alloca;
        let home_object = body.alias().root(plan.home.pointer.root).underlying.object();
        self.frame_allowance -= plan.lifetime.frame_growth(body);
        self.moves.add(body, &plan.slot, plan.home);
        if let Some(host) = plan.host {
            body.set_align(host, body.align(host).max(plan.align));
            if body.comes_before(alloca, host) {
                body.move_to(host, Position::Before(alloca));
            }
        }
        plan.lifetime.apply(body);
        plan.lift.apply(body);
        let address = if candidate.offset == 0 && body.is_available(candidate.other_end, plan.point) {
            candidate.other_end
        } else {
            address::materialize(body, Position::Before(plan.point), plan.home.pointer)
        };
        for used in plan.slot.accesses() {
            if plan.links.contains(&used.inst) {
                self.cx.worklist.erase(body, used.inst);
            } else {
                relocate::weaken(body, used, plan.align);
            }
        }
        body.replace_and_erase(alloca, address);

        // The list of the home's uses is out of date. If it escaped, it still does.
        self.cx.slots.remove(&alloca);
        if let Some(object) = home_object.filter(|object| self.cx.slots.get(object).is_some_and(Result::is_ok)) {
            self.cx.slots.remove(&object);
        }
    }
}
