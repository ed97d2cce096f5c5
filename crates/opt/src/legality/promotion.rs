//! Whether an alloca may leave memory: every use of its address must be a plain access at a constant offset, so that
//! nothing else can see its bytes. The accesses are listed as slices.
//!
//! A load or a store may also reach it through a `select` or a phi. Those must be moved onto the alloca first.

use std::ops::Range;

use memopt_ir::{Op, Type, Use, Value};

use super::slot::program_order;
use super::{operands, visibility};
use crate::body::Body;
use crate::facts::Known;
use crate::facts::effects;

/// How many uses are followed behind a `select` or a phi, counting each path. It ends cycles, and bounds the number of
/// accesses that moving them makes.
const MOST_CHOSEN_USES: usize = 64;
/// The most inputs of a phi that chooses an alloca. Each gets a copy of every access.
const MOST_CHOICES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SliceKind {
    Load(Type),
    Store(Type),
    /// The destination of a `memcpy` or `memmove`.
    CopyIn,
    /// The source of one.
    CopyOut,
    Memset,
    /// A lifetime marker that leaves the whole object undefined.
    Reset,
    /// Any other lifetime marker.
    Marker,
}

impl SliceKind {
    pub fn is_mem_intrinsic(self) -> bool {
        matches!(self, Self::CopyIn | Self::CopyOut | Self::Memset)
    }
}

/// The bytes of an alloca that one instruction touches.
#[derive(Clone, Debug)]
pub(crate) struct Slice {
    pub inst: Value,
    pub kind: SliceKind,
    pub bytes: Range<u64>,
}

/// Why an alloca stays in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    /// It has no fixed size, or is `inalloca` or `swifterror`.
    NotStatic,
    /// This instruction lets the address escape, or is a volatile or atomic access.
    UsedBy(Value),
    VariableOffset,
    OutOfBounds,
    /// A copy goes from one part of the object to another.
    CopiedToItself,
    /// A `select` or a phi chooses it, and the accesses through that cannot be moved onto it.
    Chosen,
    /// Its accesses have types that cannot stand for each other's bytes.
    TypesConflict,
    /// It would be cut into too many values.
    TooManyCells,
    /// Some bytes are only copied and stay in memory, and nothing is gained by taking out the others.
    OnlyCopied,
    /// Its phis do not fit the function's budget.
    TooManyPhis,
}

impl Refusal {
    pub fn statistic(self) -> &'static str {
        match self {
            Self::NotStatic => "allocas refused: not static",
            Self::UsedBy(_) => "allocas refused: a use is no plain access",
            Self::VariableOffset => "allocas refused: a variable offset",
            Self::OutOfBounds => "allocas refused: an access out of bounds",
            Self::CopiedToItself => "allocas refused: copied to itself",
            Self::Chosen => "allocas refused: behind a select or a phi",
            Self::TypesConflict => "allocas refused: types conflict",
            Self::TooManyCells => "allocas refused: too many cells",
            Self::OnlyCopied => "allocas refused: only copied",
            Self::TooManyPhis => "allocas refused: too many phis",
        }
    }
}

/// A value that points into the alloca.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub value: Value,
    pub offset: i64,
    /// Whether it is behind a `select` or a phi, and so may point elsewhere.
    pub is_chosen: bool,
}

/// The uses of one alloca at a time.
#[derive(Default)]
pub(crate) struct Slices {
    /// In reverse post-order.
    pub all: Vec<Slice>,
    /// The alloca, and the addresses computed from it.
    pub addresses: Vec<Address>,
    /// The loads and stores through a `select` or a phi, once for each path.
    pub chosen: Vec<Value>,
}

impl Slices {
    pub fn collect(&mut self, body: &Body<'_>, alloca: Value) -> Result<(), Refusal> {
        let size = body.program.object_size(body, alloca).ok_or(Refusal::NotStatic)?;
        if operands::is_pinned(body, alloca) {
            return Err(Refusal::NotStatic);
        }
        self.all.clear();
        self.addresses.clear();
        self.addresses.push(Address { value: alloca, offset: 0, is_chosen: false });
        self.chosen.clear();
        let mut chosen_uses = 0;
        let mut next = 0;
        while let Some(&address) = self.addresses.get(next) {
            next += 1;
            for used in body.uses(address.value) {
                chosen_uses += usize::from(address.is_chosen);
                if chosen_uses > MOST_CHOSEN_USES {
                    return Err(Refusal::Chosen);
                }
                self.add_use(body, address, used, size)?;
            }
        }
        self.all.sort_unstable_by(|a, b| program_order(body, a.inst, b.inst));
        if self.all.windows(2).any(|pair| pair[0].inst == pair[1].inst && pair[0].kind.is_mem_intrinsic()) {
            return Err(Refusal::CopiedToItself);
        }
        Ok(())
    }

    #[inline]
    fn add_use(&mut self, body: &Body<'_>, address: Address, used: Use, object_size: u64) -> Result<(), Refusal> {
        let user = used.user;
        if matches!(body.op(user), Op::Gep | Op::BitCast) && body.ty(user) == body.ty(address.value) {
            let step = constant_step(body, user).ok_or(Refusal::VariableOffset)?;
            let offset = address.offset.checked_add(step).ok_or(Refusal::OutOfBounds)?;
            self.addresses.push(Address { value: user, offset, ..address });
            return Ok(());
        }
        if matches!(body.op(user), Op::Select | Op::Phi) && body.operands(user).len() <= MOST_CHOICES {
            self.addresses.push(Address { value: user, is_chosen: true, ..address });
            return Ok(());
        }
        let (kind, length) = classify(body, used, object_size).ok_or(Refusal::UsedBy(user))?;
        let start = u64::try_from(address.offset).map_err(|_| Refusal::OutOfBounds)?;
        let end = start.checked_add(length).filter(|&end| end <= object_size).ok_or(Refusal::OutOfBounds)?;
        if address.is_chosen {
            if !matches!(kind, SliceKind::Load(_) | SliceKind::Store(_)) {
                return Err(Refusal::Chosen);
            }
            self.chosen.push(user);
        }
        self.all.push(Slice { inst: user, kind, bytes: start..end });
        Ok(())
    }
}

/// The bytes that a `getelementptr` or a `bitcast` adds to its operand, if that is constant.
#[inline]
pub(crate) fn constant_step(body: &Body<'_>, inst: Value) -> Option<i64> {
    body.constant_offset(body.element_type(inst), &body.operands(inst)[1..])
}

/// What an instruction does at the address that it uses, and to how many bytes.
fn classify(body: &Body<'_>, used: Use, object_size: u64) -> Option<(SliceKind, u64)> {
    let inst = used.user;
    let size = |ty| body.types().store_size(ty).filter(|&size| size > 0 && effects::is_plain_access(body, inst));
    match (body.op(inst), body.known(inst)) {
        (Op::Load, _) => Some((SliceKind::Load(body.ty(inst)), size(body.ty(inst))?)),
        (Op::Store, _) if used.index == 1 => {
            let ty = body.ty(body.operand(inst, 0));
            Some((SliceKind::Store(ty), size(ty)?))
        }
        (Op::Call, Known::LifetimeStart) if body.program.marked_object(body, inst).is_some() => {
            Some((SliceKind::Reset, object_size))
        }
        (Op::Call, Known::LifetimeStart | Known::LifetimeEnd) => Some((SliceKind::Marker, 0)),
        (Op::Call, known) if effects::is_plain_mem_intrinsic(body.program, body, inst) => {
            let kind = match used.index {
                0 if known == Known::Memset => SliceKind::Memset,
                0 => SliceKind::CopyIn,
                1 => SliceKind::CopyOut,
                _ => return None,
            };
            let length = body.as_unsigned(body.operand(inst, 2))?;
            Some((kind, length.try_into().ok()?))
        }
        _ => None,
    }
}

/// Whether a `longjmp` may come back along an edge that the graph does not show, and would need phis. No alloca of such
/// a function may be promoted.
pub(crate) fn may_resume_elsewhere(body: &Body<'_>) -> bool {
    (0..body.value_count()).any(|index| visibility::returns_twice(body, Value::new(index)))
}

/// Whether a copy out of an alloca may become stores of values. Under some layouts, any bytes may hold a pointer with
/// state that only a copy preserves.
pub(crate) fn may_split_copies(body: &Body<'_>) -> bool {
    !body.types().layout().has_external_state()
}
