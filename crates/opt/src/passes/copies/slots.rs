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
use crate::legality::sharing::{self, Moves, Owner, Sharing, Terms};
use crate::legality::slot::{Slot, UseKind, base_pointer, fixed_size};
use crate::legality::{calls, scalar_copy};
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

/// The addresses of a copy, as one of its ends sees them, and its length.
struct Operands {
    own_end: Value,
    other_end: Value,
    length: u64,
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
    terms: Terms,
    lifetime: MergedLifetime,
}

struct Coalescer<'a> {
    cx: &'a mut Context,
    moves: Moves,
    /// Each alloca with the homes that it was offered.
    tried: FxHashSet<(Value, Pointer)>,
    /// The arguments whose memory the function may now read before it writes it.
    read_arguments: Vec<Value>,
}

/// Tries the slots at both ends of each copy. A store of a value that was loaded from a slot counts as a copy.
pub(super) fn share(body: &mut Body<'_>, copies: &[Value], cx: &mut Context) {
    let mut ends = copies.iter().flat_map(|&copy| &body.operands(copy)[..2]);
    let has_stores = copies.iter().any(|&copy| body.op(copy) == Op::Store);
    if !has_stores && !ends.any(|&end| body.op(base_pointer(body, end)) == Op::Alloca) {
        return;
    }
    let mut coalescer =
        Coalescer { cx, moves: Moves::default(), tried: FxHashSet::default(), read_arguments: Vec::new() };
    // Backward, a chain of temporaries moves to its end one at a time, and no slot gathers the accesses of the others.
    for &copy in copies.iter().rev() {
        coalescer.try_end(body, copy, End::Source);
        coalescer.try_end(body, copy, End::Destination);
    }
    // An edit of the header drops all analyses, so it comes last.
    for argument in coalescer.read_arguments {
        relocate::allow_reads(body, argument);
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
        let Operands { own_end, other_end, length } = match body.op(copy) {
            Op::Store => self.operands_of_store(body, copy).filter(|_| end == End::Source)?,
            _ => Operands {
                own_end: body.operand(copy, end as usize),
                other_end: body.operand(copy, 1 - end as usize),
                length: calls::constant_length(body, copy)?,
            },
        };
        if length == 0 {
            return None;
        }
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

    /// None unless the store passes on what a callee left in a slot. `sroa` and `gvn` do better with other slots.
    fn operands_of_store(&mut self, body: &Body<'_>, store: Value) -> Option<Operands> {
        let load = scalar_copy::load_from_slot(body, store)?;
        let own_end = body.operand(load, 0);
        let length = body.types().store_size(body.ty(load))?;
        let slot = self.cx.slot(body, own_end).ok().filter(|slot| slot.extent == length)?;
        self.cx.fuel.spend(slot.uses.len()).ok()?;
        let is_result = slot.uses.iter().any(|used| used.kind == UseKind::Passed && !used.writes.is_empty());
        is_result.then_some(Operands { own_end, other_end: body.operand(store, 1), length })
    }

    fn plan(&mut self, body: &mut Body<'_>, candidate: &Candidate) -> Result<Plan, CopyRefusal> {
        let mut slot = self.cx.slot(body, candidate.alloca)?;
        if body.op(candidate.copy) == Op::Store {
            let with_copy = scalar_copy::with_store_as_copy(body, &slot, candidate.copy);
            slot = Rc::new(with_copy.ok_or(CopyRefusal::Interferes(candidate.copy))?);
        }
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
        CopyRefusal::PartialCopy.unless(links.contains(&candidate.copy))?;
        let point = relocate::first_need(body, slot.alloca, candidate.copy)?;
        // An owner is there from the start.
        let ingredients = address::ingredients(body, home.pointer).filter(|_| owner.is_none());
        let lift = Lift::plan(body, ingredients, point).ok_or(CopyRefusal::AddressKnownTooLate)?;
        let sharing = Sharing { slot: &slot, home, owner, inputs: &lift.inputs, links: &links, moves: &self.moves };
        let terms = sharing.check(body, &mut self.cx.fuel)?;
        let lifetime = MergedLifetime::plan(body, slot.alloca, host, &mut self.cx.fuel);
        CopyRefusal::FrameWouldGrow.unless(lifetime.frame_growth(body) <= *self.cx.frame_allowance(body))?;
        Ok(Plan { slot, home, host, links, point, lift, terms, lifetime })
    }

    fn apply(&mut self, body: &mut Body<'_>, candidate: &Candidate, plan: Plan) {
        let alloca = candidate.alloca;
        let home_object = body.alias().root(plan.home.pointer.root).underlying.object();
        *self.cx.frame_allowance(body) -= plan.lifetime.frame_growth(body);
        self.moves.add(body, &plan.slot, plan.home);
        if let Some(argument) = plan.terms.read_argument.filter(|argument| !self.read_arguments.contains(argument)) {
            self.read_arguments.push(argument);
        }
        if let Some(host) = plan.host {
            body.set_align(host, body.align(host).max(plan.terms.align));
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
            if used.kind == UseKind::CopiedByStore {
                let load = body.operand(used.inst, 0);
                self.cx.worklist.erase(body, used.inst);
                body.erase(load);
            } else if plan.links.contains(&used.inst) {
                self.cx.worklist.erase(body, used.inst);
            } else {
                relocate::weaken(body, used, plan.terms.align);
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
