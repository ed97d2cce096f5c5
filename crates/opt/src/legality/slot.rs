//! Lists every access to a stack slot whose address stays in the function. It follows uses, so it is never stale.

use std::cmp::Ordering;
use std::ops::Range;

use memopt_ir::{Captures, Memory, ModRef, Op, Type, Value, ValueFlags};
use rustc_hash::FxHashSet;

use super::{calls, operands};
use crate::body::{Body, CopyRefusal};
use crate::facts::effects::{self, accessed};
use crate::facts::{Known, Target};

const NO_BYTES: Range<u64> = 0..0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UseKind {
    /// A load or a store.
    Scalar,
    /// One end of a copy, or the destination of a `memset`.
    MemIntrinsic,
    /// A store that [stands for](super::scalar_copy) a copy from the slot. No operand of it points there.
    CopiedByStore,
    /// An argument of any other call.
    Passed,
    /// A `byval` argument, which is read before the callee runs.
    PassedByValue,
    /// Any use that [`Slot::of`] refuses. It may keep the address, and read and write all of the slot.
    Escaping,
    /// An operand of a comparison of addresses.
    Compared,
    LifetimeStart,
    LifetimeEnd,
}

/// One operand that points into the slot. Its bytes are counted from the start of the slot.
#[derive(Clone, Debug)]
pub(crate) struct SlotUse {
    pub inst: Value,
    pub operand: usize,
    pub kind: UseKind,
    /// Where the operand points, if that is constant.
    pub offset: Option<u64>,
    pub reads: Range<u64>,
    pub writes: Range<u64>,
    /// The bytes that it is sure to write.
    pub overwrites: Range<u64>,
}

pub(crate) struct Slot {
    pub alloca: Value,
    /// In reverse post-order.
    pub uses: Vec<SlotUse>,
    /// No address beyond this many bytes is formed.
    pub extent: u64,
    /// Whether the program may learn the address, though not access the slot through it.
    pub is_address_observed: bool,
}

/// An address in the slot.
#[derive(Clone, Copy)]
struct Derived {
    address: Value,
    offset: Option<u64>,
}

/// The order of two instructions in reverse post-order.
pub(crate) fn program_order(body: &Body<'_>, a: Value, b: Value) -> Ordering {
    let rank = |inst| body.dominators().rpo_index(body.block_of(inst));
    rank(a).cmp(&rank(b)).then_with(|| body.comes_before(b, a).cmp(&body.comes_before(a, b)))
}

/// The size of a static alloca: one that is made once, when the function starts.
pub(crate) fn fixed_size(body: &Body<'_>, value: Value) -> Option<u64> {
    let is_static = body.op(value) == Op::Alloca && body.block_of(value) == body.entry();
    if !is_static || body.ty(value) != Type::PTR || operands::is_pinned(body, value) {
        return None;
    }
    body.program.object_size(body, value)
}

/// What an address is an offset from.
pub(crate) fn base_pointer(body: &Body<'_>, mut address: Value) -> Value {
    while body.op(address) == Op::Gep {
        address = body.operand(address, 0);
    }
    address
}

/// The alignment of an address `offset` bytes from one that has `align`. Both are base-two logarithms.
pub(crate) fn align_after(align: u8, offset: u64) -> u8 {
    align.min(offset.trailing_zeros() as u8)
}

impl Slot {
    /// Refuses if the slot may escape, or has an access that is volatile, atomic or out of bounds.
    pub fn of(body: &Body<'_>, alloca: Value) -> Result<Self, CopyRefusal> {
        Self::list_uses(body, alloca, false)
    }

    /// The same, but it lists the uses by which the slot escapes. What is done through the escaped address is not listed.
    pub fn with_escapes(body: &Body<'_>, alloca: Value) -> Result<Self, CopyRefusal> {
        Self::list_uses(body, alloca, true)
    }

    fn list_uses(body: &Body<'_>, alloca: Value, may_escape: bool) -> Result<Self, CopyRefusal> {
        let size = fixed_size(body, alloca).ok_or(CopyRefusal::SlotEscapes(alloca))?;
        let mut slot = Self { alloca, uses: Vec::new(), extent: 0, is_address_observed: false };
        let mut pending = vec![Derived { address: alloca, offset: Some(0) }];
        let mut derived = FxHashSet::from_iter([alloca]);
        let mut phis_and_selects = Vec::new();
        while let Some(Derived { address, offset }) = pending.pop() {
            slot.extent = slot.extent.max(offset.unwrap_or(size));
            for used in body.uses(address) {
                let user = used.user;
                let op = body.op(user);
                if !matches!(op, Op::Gep | Op::Phi | Op::Select) || body.ty(user) != Type::PTR {
                    if slot.add_use(body, user, used.index, offset, size).is_none() {
                        CopyRefusal::SlotEscapes(user).unless(may_escape)?;
                        slot.uses.push(SlotUse {
                            inst: user,
                            operand: used.index,
                            kind: UseKind::Escaping,
                            offset,
                            reads: 0..size,
                            writes: 0..size,
                            overwrites: NO_BYTES,
                        });
                    }
                } else if !derived.insert(user) {
                    continue;
                } else if op == Op::Gep {
                    let offset = offset.and_then(|offset| offset.checked_add_signed(constant_step(body, user)?));
                    pending.push(Derived { address: user, offset });
                } else {
                    pending.push(Derived { address: user, offset: None });
                    phis_and_selects.push(user);
                }
            }
        }
        let has_other_pointer =
            |inst| body.operands(inst).iter().any(|value| body.ty(*value) == Type::PTR && !derived.contains(value));
        if let Some(&mixed) = phis_and_selects.iter().find(|&&inst| has_other_pointer(inst)) {
            return Err(CopyRefusal::SlotEscapes(mixed));
        }
        CopyRefusal::SlotEscapes(alloca).unless(slot.extent <= size)?;
        slot.is_address_observed |=
            slot.uses.iter().any(|used| used.kind == UseKind::Compared && has_other_pointer(used.inst));
        slot.uses.sort_by(|a, b| program_order(body, a.inst, b.inst));
        Ok(slot)
    }

    /// None if the use is one that the slot may not have.
    fn add_use(&mut self, body: &Body<'_>, inst: Value, operand: usize, offset: Option<u64>, size: u64) -> Option<()> {
        let new =
            |kind| SlotUse { inst, operand, kind, offset, reads: NO_BYTES, writes: NO_BYTES, overwrites: NO_BYTES };
        let used = match (body.op(inst), body.known(inst)) {
            (op @ (Op::Load | Op::Store), _) => {
                let is_address = op == Op::Load || operand == 1;
                if !is_address || !effects::is_plain_access(body, inst) {
                    return None;
                }
                let length = body.types().store_size(accessed(body, inst).1);
                new(UseKind::Scalar).with_bytes(op == Op::Store, length, size)
            }
            (Op::ICmp, _) => SlotUse { reads: 0..size, ..new(UseKind::Compared) },
            (Op::Call, known @ (Known::LifetimeStart | Known::LifetimeEnd)) => {
                body.program.marked_object(body, inst)?;
                new(if known == Known::LifetimeStart { UseKind::LifetimeStart } else { UseKind::LifetimeEnd })
            }
            (_, Known::Memcpy | Known::Memmove | Known::Memset) => {
                if !calls::is_rewritable_mem_intrinsic(body.program, body, inst) {
                    return None;
                }
                new(UseKind::MemIntrinsic).with_bytes(operand == 0, calls::constant_length(body, inst), size)
            }
            (Op::Call | Op::Invoke, _) => self.as_argument(body, new(UseKind::Passed), size)?,
            _ => return None,
        };
        self.extent = self.extent.max(used.reads.end).max(used.writes.end);
        self.uses.push(used);
        Some(())
    }

    /// Fills in what a callee does with the slot. None if it may keep the address.
    fn as_argument(&mut self, body: &Body<'_>, mut used: SlotUse, size: u64) -> Option<SlotUse> {
        let call = used.inst;
        if used.operand >= body.call_arguments(call).len() || operands::must_keep_operands(body, call) {
            return None;
        }
        let attrs = body.program.argument_attrs(body, call, used.operand);
        if attrs.flags.any(ValueFlags::RETURNED | ValueFlags::PINNED | ValueFlags::UNKNOWN) {
            return None;
        }
        used.reads = 0..size;
        if attrs.flags.has(ValueFlags::BYVAL) {
            return Some(SlotUse { kind: UseKind::PassedByValue, ..used });
        }
        if attrs.captures.any(Captures::PROVENANCE | Captures::RETURNED_PROVENANCE) {
            return None;
        }
        self.is_address_observed |= attrs.captures != Captures::NONE;
        let effect = body.program.call_attrs(body, call).memory.on(Memory::ARGUMENTS) & attrs.access;
        if effect.has(ModRef::WRITE) || attrs.flags.any(ValueFlags::DEAD_ON_RETURN | ValueFlags::WRITABLE) {
            let (start, end) = attrs.initializes;
            let initialized = if used.offset == Some(0) && start == 0 { size.min(end.max(0) as u64) } else { 0 };
            used.writes = 0..size;
            used.reads = if effect == ModRef::WRITE { NO_BYTES } else { initialized..size };
            // The promise holds only if the call returns.
            used.overwrites = if body.op(call) == Op::Call { 0..initialized } else { NO_BYTES };
        }
        Some(used)
    }

    /// The uses other than lifetime markers.
    pub fn accesses(&self) -> impl Iterator<Item = &SlotUse> {
        self.uses.iter().filter(|used| !used.is_marker())
    }

    /// Checks that an access can do with a slot that has only this alignment.
    pub fn check_alignment(&self, body: &Body<'_>, used: &SlotUse, align: u8) -> Result<(), CopyRefusal> {
        let has_fast_unaligned_access = matches!(body.program.target, Target::X86_64 | Target::AArch64);
        let needed = match used.kind {
            UseKind::Scalar | UseKind::MemIntrinsic if has_fast_unaligned_access => 0,
            UseKind::Scalar => body.align(used.inst),
            UseKind::MemIntrinsic => body.argument_attrs(used.inst)[used.operand].align,
            // A callee may count on all that the slot has.
            _ => body.align(self.alloca),
        };
        CopyRefusal::Misaligned(used.inst).unless(needed <= align)
    }
}

impl SlotUse {
    pub fn is_marker(&self) -> bool {
        matches!(self.kind, UseKind::LifetimeStart | UseKind::LifetimeEnd)
    }

    /// The use as a read or a write of `length` bytes, in a slot of `size`.
    fn with_bytes(self, is_write: bool, length: Option<u64>, size: u64) -> Self {
        let exact = self.offset.zip(length).map(|(start, length)| start..start.saturating_add(length));
        let possible = exact.clone().unwrap_or(self.offset.unwrap_or(0)..size);
        if is_write {
            Self { writes: possible, overwrites: exact.unwrap_or(NO_BYTES), ..self }
        } else {
            Self { reads: possible, ..self }
        }
    }
}

/// The bytes that a `getelementptr` adds, if its indices are constants.
fn constant_step(body: &Body<'_>, gep: Value) -> Option<i64> {
    let types = body.types();
    let mut ty = body.element_type(gep);
    let mut total = 0i64;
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
