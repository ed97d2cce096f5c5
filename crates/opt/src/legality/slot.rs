//! Lists every access to a stack slot whose address stays in the function. It follows uses, so it is never stale.

use std::cmp::Ordering;
use std::ops::Range;

use memopt_ir::{Captures, Memory, ModRef, Op, Type, Value, ValueFlags};
use rustc_hash::FxHashSet;

use super::{calls, operands};
use crate::body::Body;
use crate::facts::Known;
use crate::facts::effects::{self, accessed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UseKind {
    /// A load or a store.
    Scalar,
    /// One end of a copy, or a fill.
    MemIntrinsic,
    /// An argument of any other call.
    Passed,
    /// A `byval` argument, which is read before the callee runs.
    PassedByValue,
    /// An operand of a comparison with another address in the slot.
    Compared,
    Start,
    End,
}

/// One operand that points into the slot.
#[derive(Clone, Debug)]
pub(crate) struct SlotUse {
    pub inst: Value,
    pub operand: usize,
    pub role: UseKind,
    /// Where the operand points, if that is constant.
    pub offset: Option<u64>,
    pub reads: Range<u64>,
    pub writes: Range<u64>,
    /// The bytes that it is sure to write.
    pub overwrites: Range<u64>,
}

impl SlotUse {
    pub fn is_marker(&self) -> bool {
        matches!(self.role, UseKind::Start | UseKind::End)
    }
}

pub(crate) struct Slot {
    pub alloca: Value,
    /// In reverse post-order.
    pub touches: Vec<SlotUse>,
    /// No address beyond this many bytes is formed.
    pub extent: u64,
    /// Whether the program may learn the address, though not access the slot through it.
    pub is_address_seen: bool,
}

/// The order of two instructions in reverse post-order.
pub(crate) fn program_order(body: &Body<'_>, a: Value, b: Value) -> Ordering {
    let rank = |inst| body.dominators().rpo_index(body.block_of(inst));
    rank(a).cmp(&rank(b)).then_with(|| body.comes_before(b, a).cmp(&body.comes_before(a, b)))
}

/// The size of an alloca that is made once, when the function starts.
pub(crate) fn fixed_size(body: &Body<'_>, value: Value) -> Option<u64> {
    let is_fixed = body.op(value) == Op::Alloca && body.block_of(value) == body.entry();
    (is_fixed && body.ty(value) == Type::PTR && !operands::is_pinned(body, value))
        .then(|| body.program.object_size(body, value))?
}

impl Slot {
    /// None if the slot may escape, or has an access that is volatile, atomic or out of bounds.
    pub fn of(body: &Body<'_>, alloca: Value) -> Option<Self> {
        let size = fixed_size(body, alloca)?;
        let mut slot = Self { alloca, touches: Vec::new(), extent: 0, is_address_seen: false };
        let (mut pending, mut derived, mut meetings) = (vec![(alloca, Some(0))], FxHashSet::default(), Vec::new());
        derived.insert(alloca);
        while let Some((address, offset)) = pending.pop() {
            slot.extent = slot.extent.max(offset.unwrap_or(size));
            for used in body.uses(address) {
                let (inst, operand) = (used.user, used.index);
                match body.op(inst) {
                    op @ (Op::Gep | Op::Phi | Op::Select) if body.ty(inst) == Type::PTR => {
                        if derived.insert(inst) {
                            let step = (op == Op::Gep).then(|| constant_step(body, inst)).flatten();
                            pending.push((inst, offset.zip(step).and_then(|(at, step)| at.checked_add_signed(step))));
                            meetings.extend((op != Op::Gep).then_some(inst));
                        }
                    }
                    _ => slot.add_touch(body, inst, operand, offset, size)?,
                }
            }
        }
        let is_internal = |inst| body.operands(inst).iter().all(|at| body.ty(*at) != Type::PTR || derived.contains(at));
        let mut comparisons = slot.touches.iter().filter(|touch| touch.role == UseKind::Compared);
        slot.is_address_seen |= comparisons.any(|touch| !is_internal(touch.inst));
        slot.touches.sort_by(|a, b| program_order(body, a.inst, b.inst));
        (slot.extent <= size && meetings.into_iter().all(is_internal)).then_some(slot)
    }

    fn add_touch(&mut self, body: &Body<'_>, inst: Value, operand: usize, at: Option<u64>, size: u64) -> Option<()> {
        let sized = |length: Option<u64>| match at.zip(length) {
            Some((start, length)) => (start..start.saturating_add(length), start..start.saturating_add(length)),
            None => (at.unwrap_or(0)..size, 0..0),
        };
        let (role, effect, (bytes, certain)) = match (body.op(inst), body.known(inst)) {
            (op @ (Op::Load | Op::Store), _) => {
                let is_address = op == Op::Load || operand == 1;
                (is_address && effects::is_plain_access(body, inst)).then_some(())?;
                let effect = if op == Op::Load { ModRef::READ } else { ModRef::WRITE };
                (UseKind::Scalar, effect, sized(body.types().store_size(accessed(body, inst).1)))
            }
            (Op::ICmp, _) => (UseKind::Compared, ModRef::READ, (0..size, 0..0)),
            (Op::Call, known @ (Known::LifetimeStart | Known::LifetimeEnd)) => {
                body.program.marked_object(body, inst)?;
                (if known == Known::LifetimeStart { UseKind::Start } else { UseKind::End }, ModRef::NONE, (0..0, 0..0))
            }
            (_, Known::Memcpy | Known::Memmove | Known::Memset) => {
                calls::is_rewritable_mem_intrinsic(body.program, body, inst).then_some(())?;
                let length = body.as_unsigned(body.operand(inst, 2)).and_then(|length| length.try_into().ok());
                (UseKind::MemIntrinsic, if operand == 0 { ModRef::WRITE } else { ModRef::READ }, sized(length))
            }
            (Op::Call | Op::Invoke, _) => return self.add_argument(body, inst, operand, at, size),
            _ => return None,
        };
        let only = |wanted, bytes: &Range<u64>| if effect.has(wanted) { bytes.clone() } else { 0..0 };
        let (reads, writes) = (only(ModRef::READ, &bytes), only(ModRef::WRITE, &bytes));
        self.extent = self.extent.max(bytes.end);
        let overwrites = only(ModRef::WRITE, &certain);
        self.touches.push(SlotUse { inst, operand, role, offset: at, reads, writes, overwrites });
        Some(())
    }

    fn add_argument(&mut self, body: &Body<'_>, inst: Value, operand: usize, at: Option<u64>, size: u64) -> Option<()> {
        (operand < body.call_arguments(inst).len() && !operands::must_keep_operands(body, inst)).then_some(())?;
        let attrs = body.program.argument_attrs(body, inst, operand);
        let role = if attrs.flags.has(ValueFlags::BYVAL) { UseKind::PassedByValue } else { UseKind::Passed };
        let mut touch = SlotUse { inst, operand, role, offset: at, reads: 0..size, writes: 0..0, overwrites: 0..0 };
        let is_kept = attrs.captures.any(Captures::PROVENANCE | Captures::RETURNED_PROVENANCE);
        if attrs.flags.any(ValueFlags::RETURNED | ValueFlags::PINNED | ValueFlags::UNKNOWN) {
            return None;
        }
        if role == UseKind::Passed {
            (!is_kept).then_some(())?;
            self.is_address_seen |= attrs.captures != Captures::NONE;
            let effect = body.program.call_attrs(body, inst).memory.on(Memory::ARGUMENTS) & attrs.access;
            if effect.has(ModRef::WRITE) || attrs.flags.any(ValueFlags::DEAD_ON_RETURN | ValueFlags::WRITABLE) {
                touch.writes = 0..size;
            }
            let initialized = at == Some(0) && attrs.initializes.0 == 0;
            let initialized = if initialized { size.min(attrs.initializes.1.max(0) as u64) } else { 0 };
            if !touch.writes.is_empty() {
                touch.reads = if effect == ModRef::WRITE { 0..0 } else { initialized..size };
                // The promise holds only if the call returns.
                touch.overwrites = 0..if body.op(inst) == Op::Call { initialized } else { 0 };
            }
        }
        self.extent = self.extent.max(size);
        self.touches.push(touch);
        Some(())
    }

    /// The touches other than lifetime markers.
    pub fn accesses(&self) -> impl Iterator<Item = &SlotUse> {
        self.touches.iter().filter(|touch| !touch.is_marker())
    }
}

/// The bytes that a `getelementptr` adds, if its indices are constants.
fn constant_step(body: &Body<'_>, gep: Value) -> Option<i64> {
    let (types, mut ty, mut total) = (body.types(), body.element_type(gep), 0i64);
    for (position, &index) in body.operands(gep)[1..].iter().enumerate() {
        let index = i64::try_from(body.as_signed(index)?).ok()?;
        let bytes = match if position == 0 { Some(ty) } else { types.array_element(ty) } {
            Some(element) => {
                ty = element;
                index.checked_mul(types.alloc_size(element)?.try_into().ok()?)?
            }
            None => {
                let offset = types.member_offset(ty, index as u64)?;
                ty = types.member(ty, index as u64)?;
                offset.try_into().ok()?
            }
        };
        total = total.checked_add(bytes)?;
    }
    Some(total)
}
