//! Builds a value in the heap block that it is later copied to, by allocating that block first.
//!
//! ```text
//! call void @make(ptr %tmp)                %box = call ptr @malloc(i64 64)
//! %box = call ptr @malloc(i64 64)    =>    %place = select (%box == null), %tmp, %box
//! memcpy(%box, %tmp, 64)                   call void @make(ptr %place)
//! ```
//!
//! [`EarlyAllocation`] says when it is sound. If allocation fails, the value is built in its slot as before. Costs one
//! visit to each instruction that the allocation moves above.

use memopt_ir::{Op, Position, Predicate, Type, Value, ValueFlags};
use rustc_hash::FxHashSet;

use super::{Context, accept, lifetimes, relocate};
use crate::body::{Body, CopyRefusal};
use crate::facts::Known;
use crate::legality::early_allocation::{EarlyAllocation, place_in_block};
use crate::legality::slot::base_pointer;
use crate::legality::{calls, merge};
use crate::rewrite::address;
use crate::rewrite::lift::Lift;

pub(super) fn build_in_place(body: &mut Body<'_>, copies: &[Value], cx: &mut Context) {
    let mut plans = Vec::new();
    let mut moved_allocations = FxHashSet::default();
    for &copy in copies {
        let Some(candidate) = Candidate::of(body, copy) else { continue };
        let verdict = candidate.plan(body, cx);
        if let Some(plan) = accept(body, copy, verdict)
            && moved_allocations.insert(candidate.allocation)
        {
            plans.push(plan);
        }
    }
    for plan in plans {
        if body.permit("slots built in a heap block", plan.candidate.copy) {
            plan.apply(body, cx);
        }
    }
}

/// A copy from a slot to a new block.
#[derive(Clone, Copy)]
struct Candidate {
    copy: Value,
    alloca: Value,
    allocation: Value,
}

struct Plan {
    candidate: Candidate,
    /// Where in the block the slot starts.
    offset: u64,
    align: u8,
    /// The allocation moves before this instruction, after its `arguments`.
    point: Value,
    arguments: Lift,
}

impl Candidate {
    fn of(body: &Body<'_>, copy: Value) -> Option<Self> {
        let allocation = base_pointer(body, body.operand(copy, 0));
        let alloca = base_pointer(body, body.operand(copy, 1));
        let is_candidate = body.op(allocation) == Op::Call
            && body.known(allocation) == Known::Allocate
            && body.op(alloca) == Op::Alloca
            && calls::constant_length(body, copy)? > 0;
        is_candidate.then_some(Self { copy, alloca, allocation })
    }

    fn plan(self, body: &mut Body<'_>, cx: &mut Context) -> Result<Plan, CopyRefusal> {
        let Self { copy, alloca, allocation } = self;
        let slot = cx.slot(body, alloca)?;
        cx.fuel.spend(slot.uses.len())?;
        let own_use = slot.uses.iter().find(|used| used.inst == copy);
        let copied_from = own_use.and_then(|used| used.offset).ok_or(CopyRefusal::PartialCopy)?;
        let offset = place_in_block(body, copy, allocation, &slot, copied_from).ok_or(CopyRefusal::PartialCopy)?;
        let point = relocate::first_need(body, alloca, copy)?;
        // If the block is there already, `slots` has tried to use it.
        CopyRefusal::NotBuiltPerAllocation.unless(!body.is_available(allocation, point))?;
        let arguments = body.operands(allocation).iter().copied();
        let arguments = Lift::plan(body, arguments, point).ok_or(CopyRefusal::AddressKnownTooLate)?;
        let proposal = EarlyAllocation { slot: &slot, copy, allocation, point, offset, copied_from };
        let align = proposal.check(body, &mut cx.fuel)?;
        Ok(Plan { candidate: self, offset, align, point, arguments })
    }
}

impl Plan {
    fn apply(&self, body: &mut Body<'_>, cx: &mut Context) {
        let Candidate { copy, alloca, allocation } = self.candidate;
        let here = Position::Before(self.point);
        let slot = cx.slot(body, alloca).expect("it was planned");
        let uses: Vec<_> = body.uses(alloca).filter(|used| !lifetimes::is_marker(body, used.user)).collect();
        self.arguments.apply(body);
        body.move_to(allocation, here);
        merge::redirect(body, allocation);
        let mut home = address::offset_by(body, here, allocation, self.offset as i64);
        let result = body.call(allocation).result;
        if !result.flags.has(ValueFlags::NONNULL) && result.dereferenceable == 0 {
            let null = body.zero(Type::PTR);
            let has_failed = body.insert_compare(here, Predicate::EQ, allocation, null);
            home = body.insert(here, Op::Select, Type::PTR, &[has_failed, alloca, home]);
        }
        for used in uses {
            body.set_operand(used.user, used.index, home);
        }
        for used in slot.accesses() {
            relocate::weaken(body, used, self.align);
        }
        cx.worklist.erase(body, copy);
    }
}
