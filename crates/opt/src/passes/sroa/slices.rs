//! Finds the bytes of an alloca that each instruction touches.

use std::ops::Range;

use memopt_ir::{Op, Type, Use, Value};

use crate::body::Body;
use crate::facts::Known;
use crate::facts::effects;
use crate::legality::operands;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SliceKind {
    Load(Type),
    Store(Type),
    CopyIn,
    CopyOut,
    Fill,
    /// A lifetime marker that leaves the whole object undefined.
    Reset,
    /// Any other lifetime marker.
    Marker,
}

impl SliceKind {
    pub fn is_mem_intrinsic(self) -> bool {
        matches!(self, Self::CopyIn | Self::CopyOut | Self::Fill)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Slice {
    pub inst: Value,
    pub role: SliceKind,
    pub bytes: Range<u64>,
}

/// The uses of one alloca at a time.
#[derive(Default)]
pub(super) struct Slices {
    /// In reverse post-order.
    pub all: Vec<Slice>,
    /// The alloca, and the addresses computed from it.
    pub addresses: Vec<Value>,
    offsets: Vec<i64>,
}

impl Slices {
    /// The error is an instruction that keeps the alloca in memory.
    pub fn collect(&mut self, body: &Body<'_>, alloca: Value) -> Result<(), Value> {
        let size =
            body.program.object_size(body, alloca).filter(|_| !operands::is_pinned(body, alloca)).ok_or(alloca)?;
        self.all.clear();
        self.addresses.splice(.., [alloca]);
        self.offsets.splice(.., [0]);
        let mut next = 0;
        while let Some((&address, &offset)) = self.addresses.get(next).zip(self.offsets.get(next)) {
            next += 1;
            for Use { user, index, .. } in body.uses(address) {
                if matches!(body.op(user), Op::Gep | Op::BitCast) && body.ty(user) == body.ty(alloca) {
                    let step = body.constant_offset(body.element_type(user), &body.operands(user)[1..]);
                    self.offsets.push(step.and_then(|step| offset.checked_add(step)).ok_or(user)?);
                    self.addresses.push(user);
                    continue;
                }
                let (role, length) = role_of(body, user, index, size).ok_or(user)?;
                let start = u64::try_from(offset).map_err(|_| user)?;
                let end = start.checked_add(length).filter(|&end| end <= size).ok_or(user)?;
                self.all.push(Slice { inst: user, role, bytes: start..end });
            }
        }
        let rank = |inst| body.dominators().rpo_index(body.block_of(inst));
        let precedes = |a, b| body.comes_before(b, a).cmp(&body.comes_before(a, b));
        self.all.sort_unstable_by(|a, b| rank(a.inst).cmp(&rank(b.inst)).then_with(|| precedes(a.inst, b.inst)));
        // A copy from one part of the object to another.
        self.all.windows(2).find(|pair| pair[0].inst == pair[1].inst).map_or(Ok(()), |pair| Err(pair[0].inst))
    }
}

/// What an instruction does at the address that is its operand `index`, and to how many bytes.
fn role_of(body: &Body<'_>, inst: Value, index: usize, object_size: u64) -> Option<(SliceKind, u64)> {
    let size = |ty| body.types().store_size(ty).filter(|&size| size > 0 && effects::is_plain_access(body, inst));
    match (body.op(inst), body.known(inst)) {
        (Op::Load, _) => Some((SliceKind::Load(body.ty(inst)), size(body.ty(inst))?)),
        (Op::Store, _) if index == 1 => {
            let ty = body.ty(body.operand(inst, 0));
            Some((SliceKind::Store(ty), size(ty)?))
        }
        (Op::Call, Known::LifetimeStart) if body.program.marked_object(body, inst).is_some() => {
            Some((SliceKind::Reset, object_size))
        }
        (Op::Call, Known::LifetimeStart | Known::LifetimeEnd) => Some((SliceKind::Marker, 0)),
        (Op::Call, known) if index < 2 && effects::is_plain_mem_intrinsic(body.program, body, inst) => {
            let role =
                if known == Known::Memset { SliceKind::Fill } else { [SliceKind::CopyIn, SliceKind::CopyOut][index] };
            Some((role, u64::try_from(body.as_unsigned(body.operand(inst, 2))?).ok()?))
        }
        _ => None,
    }
}
