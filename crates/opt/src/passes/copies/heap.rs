//! Builds a value in the heap block that it is later copied to, by allocating that block first.
//!
//! Sound because the block has no contents until the copy, and the code that the allocation moves above neither sees
//! the allocator nor can leave without allocating. If allocation fails, the value is built in its slot as before.

use memopt_cfg::{Block, Graph};
use memopt_ir::{ModRef, Op, Position, Predicate, Type, Value, ValueFlags};
use rustc_hash::FxHashSet;

use super::{Search, align_after, length, lifetimes, relocate};
use crate::analysis::alias::{Part, Query};
use crate::body::Body;
use crate::facts::Known;
use crate::facts::effects;
use crate::legality::slot::{Slot, UseKind};
use crate::legality::visibility::{self, Visibility};
use crate::legality::{merge, operands, retyping};
use crate::rewrite::address;
use crate::rewrite::lift::Lift;

/// Rust calls this empty function before each allocation, so that linking fails without an allocator.
const RUST_ALLOCATOR_CHECK: &[u8] = b"__rust_no_alloc_shim_is_unstable_v2";

pub(super) fn build_in_place(body: &mut Body<'_>, copies: &[Value], search: &mut Search) {
    let (mut plans, mut allocations) = (Vec::new(), FxHashSet::default());
    for &copy in copies {
        plans.extend(Plan::of(body, copy, search).filter(|plan| allocations.insert(plan.allocation)));
    }
    for plan in plans {
        if body.permit("slots built in a heap block", plan.copy) {
            plan.apply(body, search);
        }
    }
}

struct Plan {
    copy: Value,
    alloca: Value,
    allocation: Value,
    /// Where in the block the slot starts.
    offset: u64,
    align: u8,
    point: Value,
    arguments: Lift,
}

impl Plan {
    fn of(body: &mut Body<'_>, copy: Value, search: &mut Search) -> Option<Self> {
        let allocation = super::underlying(body, body.operand(copy, 0));
        (body.op(allocation) == Op::Call && body.known(allocation) == Known::Allocate).then_some(())?;
        let slot = search.slot(body, super::underlying(body, body.operand(copy, 1))).filter(|s| !s.is_address_seen)?;
        search.spend(slot.touches.len())?;
        (!retyping::is_barrier_for_callee(body, &slot, [copy])).then_some(())?;
        let (to, from) = (body.location(copy), slot.touches.iter().find(|touch| touch.inst == copy)?.offset?);
        let root = body.alias().root(to.pointer.root);
        (root.base == Some(allocation) && root.step.is_none() && length(body, copy)? > 0).then_some(())?;
        let offset = u64::try_from(to.pointer.offset).ok()?.checked_sub(from)?;
        (offset.checked_add(slot.extent)? <= body.program.object_size(body, allocation)?).then_some(())?;

        let point =
            relocate::first_need(body, slot.alloca, copy).filter(|&point| !body.is_available(allocation, point))?;
        let arguments = Lift::plan(body, body.operands(allocation).iter().copied(), point)?;
        body.has_access(allocation).then_some(())?;
        let is_untouched = body.clobber_since(allocation, body.state_before(copy), to.untyped()).is_none();
        (is_untouched && is_built_once_for(body, &slot, point, allocation)).then_some(())?;
        let crossed = crossed_code(body, point, allocation, search)?;
        let (result, is_used) = (body.call(allocation).result, follows_surely(body, allocation, copy));
        // Alone, `nonnull` makes a failed allocation poison, which no test can detect.
        let may_be_poison = result.flags.has(ValueFlags::NONNULL) && !result.flags.has(ValueFlags::NOUNDEF);
        (is_used || !may_be_poison || result.dereferenceable > 0).then_some(())?;
        let claimed = if is_used { body.argument_attrs(copy)[0].align } else { 0 };
        let align = align_after(result.align, offset).max(align_after(claimed, from));
        let mut building = slot.accesses().filter(|touch| touch.inst != copy);
        building
            .all(|touch| crossed.contains(&touch.inst) && relocate::accepts_alignment(body, &slot, touch, align))
            .then_some(Self { copy, alloca: slot.alloca, allocation, offset, align, point, arguments })
    }

    fn apply(&self, body: &mut Body<'_>, search: &mut Search) {
        let (here, slot) = (Position::Before(self.point), search.slot(body, self.alloca).expect("it was planned"));
        let uses: Vec<_> = body.uses(self.alloca).filter(|used| !lifetimes::is_marker(body, used.user)).collect();
        self.arguments.apply(body);
        body.move_to(self.allocation, here);
        merge::redirect(body, self.allocation);
        let mut home = address::offset_by(body, here, self.allocation, self.offset as i64);
        let result = body.call(self.allocation).result;
        if !result.flags.has(ValueFlags::NONNULL) && result.dereferenceable == 0 {
            let null = body.zero(Type::PTR);
            let has_failed = body.insert_compare(here, Predicate::EQ, self.allocation, null);
            home = body.insert(here, Op::Select, Type::PTR, &[has_failed, self.alloca, home]);
        }
        uses.into_iter().for_each(|used| body.set_operand(used.user, used.index, home));
        slot.accesses().for_each(|touch| relocate::weaken(body, touch, self.align));
        search.worklist.erase(body, self.copy);
    }
}

/// Whether the point and the allocation take turns, and the slot brings no value to the point.
fn is_built_once_for(body: &Body<'_>, slot: &Slot, point: Value, allocation: Value) -> bool {
    let cycle = |inst| {
        let block = body.block_of(inst);
        (!body.loops().in_irreducible_cycle(block)).then(|| body.loops().innermost(block))
    };
    let mut starts = slot.touches.iter().filter(|touch| touch.role == UseKind::Start).map(|touch| touch.inst);
    cycle(point).is_some_and(|own| {
        cycle(allocation) == Some(own)
            && (own.is_none() || starts.any(|start| cycle(start) == Some(own) && body.is_available(start, point)))
    })
}

/// The instructions from the point to the allocation, if it can move above them.
fn crossed_code(body: &mut Body<'_>, point: Value, allocation: Value, search: &mut Search) -> Option<FxHashSet<Value>> {
    if operands::must_keep_operands(body, allocation)
        || effects::may_unwind(body.program, body, allocation)
            && !body.must_execute().reaches(body, body.block_of(point), allocation)
    {
        return None;
    }
    let parts: Vec<Part> = body.parts(allocation).into();
    let (mut crossed, mut pending) = (FxHashSet::default(), vec![point]);
    while let Some(inst) = pending.pop() {
        if inst == allocation || !crossed.insert(inst) {
            continue;
        }
        search.spend(1)?;
        let callee = body.op(inst).is_call().then(|| body.call(inst).callee).flatten();
        if !callee.is_some_and(|callee| body.module().global(callee).name().ends_with(RUST_ALLOCATOR_CHECK)) {
            let is_seen = |part: &Part| {
                let query = Query::new(part.location, body.block_of(point));
                body.mod_ref(inst, &query, ModRef::BOTH) != ModRef::NONE
            };
            (!parts.iter().any(is_seen) && !effects::may_not_transfer_execution(body.program, body, inst))
                .then_some(())?;
            (!is_seen_on_failure(body, inst, allocation)).then_some(())?;
        }
        let successors = body.successors(body.block_of(inst));
        match body.next(inst) {
            Some(next) => pending.push(next),
            // Coming round to the point again would allocate twice.
            None if successors.is_empty() || successors.contains(&body.block_of(point)) => return None,
            None => pending.extend(successors.iter().filter_map(|&block| body.first(block))),
        }
    }
    Some(crossed)
}

/// Whether the instruction writes what may be read if the allocation throws.
fn is_seen_on_failure(body: &mut Body<'_>, inst: Value, allocation: Value) -> bool {
    if !body.has_access(inst) || !visibility::may_leave(body, allocation) {
        return false;
    }
    let parts: Vec<Part> = body.parts(inst).into();
    let mut written = parts.iter().filter(|part| part.effect.has(ModRef::WRITE)).map(|part| &part.location);
    written.any(|location| Visibility::of(body, location).is_exposed_by(body, location, allocation))
}

/// Whether the copy is sure to run whenever the allocation succeeds.
fn follows_surely(body: &Body<'_>, allocation: Value, copy: Value) -> bool {
    let mut rest = std::iter::successors(body.next(allocation), |&inst| body.next(inst));
    match rest.find(|&inst| inst == copy || effects::may_not_transfer_execution(body.program, body, inst)) {
        Some(inst) => inst == copy,
        None => on_success(body, allocation).is_some_and(|block| body.must_execute().reaches(body, block, copy)),
    }
}

/// Where the allocation's block branches to if the result is not null.
fn on_success(body: &Body<'_>, allocation: Value) -> Option<Block> {
    let block = body.block_of(allocation);
    let branch = Some(body.terminator(block)).filter(|&branch| body.op(branch) == Op::Br)?;
    let test = *body.operands(branch).first().filter(|&&test| body.op(test) == Op::ICmp)?;
    (body.operand(test, 0) == allocation && body.op(body.operand(test, 1)) == Op::Zero).then_some(())?;
    let index = [Predicate::NE, Predicate::EQ].iter().position(|&predicate| predicate == body.predicate(test))?;
    Some(body.successors(block)[index]).filter(|&next| body.loops().innermost(next) == body.loops().innermost(block))
}
