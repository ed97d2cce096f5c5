//! Whether a heap block may be allocated before the code that builds its contents, so that they are built in place.
//!
//! The block has no contents until the copy that fills it. So it is enough that the code which the allocation moves
//! above neither sees the allocator nor can leave without allocating.

use memopt_cfg::{Block, Graph};
use memopt_ir::{ModRef, Op, Predicate, Value, ValueFlags};
use rustc_hash::FxHashSet;

use super::fuel::Fuel;
use super::slot::{Slot, UseKind, align_after};
use super::visibility::{self, Visibility};
use super::{operands, retyping};
use crate::analysis::alias::{Location, Part, Query};
use crate::body::{Body, CopyRefusal};
use crate::facts::effects;

/// Rust calls this empty function before each allocation, so that linking fails without an allocator.
const RUST_ALLOCATOR_CHECK: &[u8] = b"__rust_no_alloc_shim_is_unstable_v2";

/// A proposal to move `allocation` up to `point`, and to let the slot live in its block.
pub(crate) struct EarlyAllocation<'a> {
    pub slot: &'a Slot,
    /// Copies the slot, or a part of it, to the block.
    pub copy: Value,
    pub allocation: Value,
    pub point: Value,
    /// Where in the block the slot starts.
    pub offset: u64,
    /// Where in the slot the copy starts.
    pub copied_from: u64,
}

impl EarlyAllocation<'_> {
    /// Checks that the move is sound, and returns the alignment that the slot will have.
    pub fn check(&self, body: &mut Body<'_>, fuel: &mut Fuel) -> Result<u8, CopyRefusal> {
        let Self { slot, copy, allocation, .. } = *self;
        CopyRefusal::AddressObserved.unless(!slot.is_address_observed)?;
        CopyRefusal::MayChangeType.unless(!retyping::is_barrier_for_callee(body, slot, [copy]))?;
        CopyRefusal::AllocationBlocked(allocation).unless(body.has_access(allocation))?;
        let destination = body.location(copy).untyped();
        if body.clobber_since(allocation, body.state_before(copy), destination).is_some() {
            return Err(CopyRefusal::Interferes(body.witness().unwrap_or(copy)));
        }
        CopyRefusal::AllocationBlocked(allocation).unless(!self.is_published_before_copy(body, &destination))?;
        CopyRefusal::NotBuiltPerAllocation.unless(self.is_built_once_per_allocation(body))?;
        let crossed = self.crossed_code(body, fuel)?;
        let align = self.alignment(body)?;
        for used in slot.accesses().filter(|used| used.inst != copy) {
            CopyRefusal::Interferes(used.inst).unless(crossed.contains(&used.inst))?;
            slot.check_alignment(body, used, align)?;
        }
        Ok(align)
    }

    /// A relaxed store of the block's address is no clobber, but the block's writes should not move above it.
    fn is_published_before_copy(&self, body: &Body<'_>, destination: &Location) -> bool {
        let alias = body.alias();
        let block = alias.root(destination.pointer.root).underlying;
        // An allocator that keeps the address, as `operator new` may, publishes nothing by that.
        let escapes_later =
            alias.first_escape(self.allocation).is_some_and(|escape| escape.by != Some(self.allocation));
        alias.may_publish_quietly() && escapes_later && alias.escapes_by(body, block, self.copy)
    }

    fn alignment(&self, body: &Body<'_>) -> Result<u8, CopyRefusal> {
        let result = body.call(self.allocation).result;
        let promised = align_after(result.align, self.offset);
        if self.copy_follows_success(body) {
            let claimed_by_copy = align_after(body.argument_attrs(self.copy)[0].align, self.copied_from);
            return Ok(promised.max(claimed_by_copy));
        }
        // Alone, `nonnull` makes a failed allocation poison, which no test can detect.
        let may_be_poison = result.flags.has(ValueFlags::NONNULL)
            && !result.flags.has(ValueFlags::NOUNDEF)
            && result.dereferenceable == 0;
        CopyRefusal::AllocationBlocked(self.allocation).unless(!may_be_poison)?;
        Ok(promised)
    }

    /// Whether the point and the allocation take turns, and the slot brings no value to the point.
    fn is_built_once_per_allocation(&self, body: &Body<'_>) -> bool {
        let point_block = body.block_of(self.point);
        let own_loop = body.loops().innermost(point_block);
        let is_in_own_loop = |inst| {
            let block = body.block_of(inst);
            body.loops().innermost(block) == own_loop && !body.loops().in_irreducible_cycle(block)
        };
        if !is_in_own_loop(self.point) || !is_in_own_loop(self.allocation) {
            return false;
        }
        let mut starts = self.slot.uses.iter().filter(|used| used.kind == UseKind::LifetimeStart);
        own_loop.is_none()
            || starts.any(|start| is_in_own_loop(start.inst) && body.is_available(start.inst, self.point))
    }

    /// The instructions from the point to the allocation, if it can move above them.
    fn crossed_code(&self, body: &mut Body<'_>, fuel: &mut Fuel) -> Result<FxHashSet<Value>, CopyRefusal> {
        let Self { allocation, point, .. } = *self;
        let start = body.block_of(point);
        let may_throw_anew = effects::may_unwind(body.program, body, allocation) && !body.must_reach(start, allocation);
        if may_throw_anew || operands::must_keep_operands(body, allocation) {
            return Err(CopyRefusal::AllocationBlocked(allocation));
        }
        let allocator_state: Vec<Part> = body.parts(allocation).into();
        let mut crossed = FxHashSet::default();
        let mut pending = vec![point];
        while let Some(inst) = pending.pop() {
            if inst == allocation || !crossed.insert(inst) {
                continue;
            }
            fuel.spend(1)?;
            let blocked = CopyRefusal::AllocationBlocked(inst);
            blocked.unless(is_rust_allocator_check(body, inst) || self.may_cross(body, inst, &allocator_state))?;
            if let Some(next) = body.next(inst) {
                pending.push(next);
                continue;
            }
            // Leaving would leak the block, and coming round to the point again would allocate twice.
            let successors = body.successors(body.block_of(inst));
            blocked.unless(!successors.is_empty() && !successors.contains(&start))?;
            pending.extend(successors.iter().filter_map(|&block| body.first(block)));
        }
        Ok(crossed)
    }

    fn may_cross(&self, body: &mut Body<'_>, inst: Value, allocator_state: &[Part]) -> bool {
        let sees_allocator = allocator_state.iter().any(|part| {
            let query = Query::new(part.location, body.block_of(self.point));
            body.mod_ref(inst, &query, ModRef::BOTH) != ModRef::NONE
        });
        !sees_allocator
            && !effects::may_not_transfer_execution(body.program, body, inst)
            && !self.is_seen_on_failure(body, inst)
    }

    /// Whether the instruction writes what may be read if the allocation throws.
    fn is_seen_on_failure(&self, body: &mut Body<'_>, inst: Value) -> bool {
        if !body.has_access(inst) || !visibility::may_leave(body, self.allocation) {
            return false;
        }
        let parts: Vec<Part> = body.parts(inst).into();
        let mut written = parts.iter().filter(|part| part.effect.has(ModRef::WRITE)).map(|part| &part.location);
        written.any(|location| Visibility::of(body, location).is_exposed_by(body, location, self.allocation))
    }

    /// Whether the copy is sure to run whenever the allocation succeeds.
    fn copy_follows_success(&self, body: &Body<'_>) -> bool {
        for inst in std::iter::successors(body.next(self.allocation), |&inst| body.next(inst)) {
            if inst == self.copy || effects::may_not_transfer_execution(body.program, body, inst) {
                return inst == self.copy;
            }
        }
        on_success(body, self.allocation).is_some_and(|block| body.must_reach(block, self.copy))
    }
}

/// Where a slot would start in the block that `copy` fills from its byte `copied_from` on, if all of it fits.
pub(crate) fn place_in_block(
    body: &mut Body<'_>,
    copy: Value,
    allocation: Value,
    slot: &Slot,
    copied_from: u64,
) -> Option<u64> {
    let destination = body.location(copy).pointer;
    let root = body.alias().root(destination.root);
    if root.base != Some(allocation) || root.step.is_some() {
        return None;
    }
    let offset = u64::try_from(destination.offset).ok()?.checked_sub(copied_from)?;
    let fits = offset.checked_add(slot.extent)? <= body.program.object_size(body, allocation)?;
    fits.then_some(offset)
}

pub(crate) fn is_rust_allocator_check(body: &Body<'_>, inst: Value) -> bool {
    body.op(inst).is_call()
        && body
            .call(inst)
            .callee
            .is_some_and(|callee| body.module().global(callee).name().ends_with(RUST_ALLOCATOR_CHECK))
}

/// Where the allocation's block branches to, in the same loop, if the result is not null.
pub(crate) fn on_success(body: &Body<'_>, allocation: Value) -> Option<Block> {
    let block = body.block_of(allocation);
    let branch = body.terminator(block);
    let (Op::Br, &[test]) = (body.op(branch), body.operands(branch)) else { return None };
    let (Op::ICmp, &[left, right]) = (body.op(test), body.operands(test)) else { return None };
    if left != allocation || body.op(right) != Op::Zero {
        return None;
    }
    let next = match body.predicate(test) {
        Predicate::NE => body.successors(block)[0],
        Predicate::EQ => body.successors(block)[1],
        _ => return None,
    };
    (body.loops().innermost(next) == body.loops().innermost(block)).then_some(next)
}
