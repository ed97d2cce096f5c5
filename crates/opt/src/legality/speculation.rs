//! Whether an instruction may run on a path where it did not.

use memopt_cfg::Block;
use memopt_ir::{
    Flags, FnFlags, GlobalKind, Linkage, Memory, MetadataKind, MetadataOperand, Op, Type, Value, ValueFlags,
};

use smallvec::SmallVec;

use super::control;
use crate::analysis::alias::{AT_RETURN, Location, Query, accessed};
use crate::body::Body;
use crate::program::Known;
use crate::rewrite::coerce::plain_size;

/// Whether arithmetic or a call is harmless for any operands that it may get. False for a load.
#[inline]
pub(crate) fn cannot_trap(body: &Body<'_>, inst: Value) -> bool {
    match body.op(inst) {
        Op::UDiv | Op::URem => body.as_signed(body.operand(inst, 1)).is_some_and(|divisor| divisor != 0),
        Op::SDiv | Op::SRem => body.as_signed(body.operand(inst, 1)).is_some_and(|divisor| !matches!(divisor, 0 | -1)),
        Op::Call => {
            let attrs = body.program.call_attrs(body, inst);
            let mut values = body.argument_attrs(inst).iter().chain([&body.call(inst).result]);
            attrs.flags.has(FnFlags::SPECULATABLE)
                && attrs.memory == Memory::NONE
                && control::is_function_of_inputs(body.program, body, inst)
                && values.all(|attrs| !attrs.flags.any(ValueFlags::NOUNDEF | ValueFlags::BYVAL))
                && !control::promises_memory(body, inst)
        }
        Op::IntToPtr => {
            ![MetadataKind::Dereferenceable, MetadataKind::Other].iter().any(|&kind| body.has_metadata(inst, kind))
        }
        op => op.is_arithmetic(),
    }
}

/// Whether a sanitizer would report a load that the program does not make.
pub(crate) fn is_sanitized(body: &Body<'_>) -> bool {
    body.header().attrs.flags.has(FnFlags::SANITIZED)
}

/// What is promised of the memory at a base pointer.
struct Room {
    bytes: u64,
    align: u8,
    may_be_freed: bool,
}

fn room_at(body: &Body<'_>, base: Value) -> Option<Room> {
    let natural = |ty| body.types().align(ty).trailing_zeros() as u8;
    let stated = |kind| body.module().tuple(body.metadata(base, kind)?).first().and_then(MetadataOperand::int);
    let (bytes, align, may_be_freed) = match body.op(base) {
        Op::Alloca => (body.program.object_size(body, base)?, body.align(base), body.block_of(base) != body.entry()),
        Op::Global => {
            let global = body.module().global(body.as_global(base)?);
            if global.kind != GlobalKind::Variable || global.linkage == Linkage::Optional {
                return None;
            }
            (body.types().store_size(global.ty)?, global.align.unwrap_or_else(|| natural(global.ty)), false)
        }
        Op::Argument => {
            let attrs = &body.header().parameters[base.index()].attrs;
            let is_copy = attrs.flags.has(ValueFlags::BYVAL);
            let copied = body.types().store_size(attrs.pointee).filter(|_| is_copy);
            let is_kept = is_copy || attrs.flags.has(ValueFlags::NOALIAS) && attrs.access == memopt_ir::ModRef::READ;
            (copied.unwrap_or(0).max(attrs.dereferenceable.into()), attrs.align, !is_kept)
        }
        Op::Call | Op::Invoke => (body.call(base).result.dereferenceable.into(), body.call(base).result.align, true),
        Op::Load => {
            let align = stated(MetadataKind::Align).map_or(0, |align| align.trailing_zeros() as u8);
            (u64::try_from(stated(MetadataKind::Dereferenceable)?).ok()?, align, true)
        }
        _ => return None,
    };
    Some(Room { bytes, align, may_be_freed })
}

/// The alignment of a location that is sure to be readable up to the end of `block`. None if it may not be.
pub(crate) fn readable_alignment(body: &Body<'_>, location: &Location, block: Block) -> Option<u8> {
    let (root, offset) = (body.alias.root(location.pointer.root), location.pointer.offset);
    let room = room_at(body, root.base?).filter(|_| root.step.is_none() && !is_sanitized(body))?;
    let is_inside = u64::try_from(offset).ok()?.checked_add(location.size()?)? <= room.bytes;
    let is_alive = !room.may_be_freed || !body.alias.may_be_freed(body, root.origin, block);
    (is_inside && is_alive).then_some(room.align.min(offset.trailing_zeros() as u8))
}

/// Whether a location that was accessed earlier is still there at the end of `block`.
pub(crate) fn stays_readable(body: &Body<'_>, location: &Location, block: Block) -> bool {
    !is_sanitized(body) && !body.alias.may_be_freed(body, body.alias.root(location.pointer.root).origin, block)
}

/// The alignment of a location that may be loaded as a `ty` and stored back after `block`, where the program does not.
pub(crate) fn restorable_alignment(body: &mut Body<'_>, location: &Location, ty: Type, block: Block) -> Option<u8> {
    // Storing any other type changes its padding.
    plain_size(body.types(), ty)?;
    let private = readable_alignment(body, location, block).filter(|_| may_add_store(body, location));
    private.or_else(|| alignment_after_store(body, location, block))
}

/// Whether a readable location is writable, and no other thread can see it.
fn may_add_store(body: &Body<'_>, location: &Location) -> bool {
    let origin = body.alias.root(location.pointer.root).origin;
    let Some(object) = origin.identified_object() else { return false };
    let is_writable = match body.op(object) {
        // Outside its lifetime, a slot may belong to another object.
        Op::Alloca => {
            body.users(object).all(|user| !matches!(body.known(user), Known::LifetimeStart | Known::LifetimeEnd))
        }
        Op::Call | Op::Invoke => body.known(object).is_allocation(),
        Op::Argument => {
            let attrs = &body.header().parameters[object.index()].attrs;
            let end = location.size().and_then(|size| location.pointer.offset.checked_add_unsigned(size));
            let root = body.alias.root(location.pointer.root);
            let is_inside = root.base == Some(object)
                && root.step.is_none()
                && location.pointer.offset >= 0
                && end.is_some_and(|end| end <= attrs.dereferenceable.into());
            // Memory that a function promises not to read gives poison.
            let is_open = attrs.access & body.header().attrs.memory.on(Memory::ARGUMENTS) == memopt_ir::ModRef::BOTH;
            is_open && (attrs.flags.has(ValueFlags::BYVAL) || attrs.flags.has(ValueFlags::WRITABLE) && is_inside)
        }
        _ => false,
    };
    is_writable && body.alias.escape(origin) >= AT_RETURN
}

/// Whether nothing can see the location once the function has been left, by a return or otherwise.
pub(crate) fn is_private(body: &Body<'_>, location: &Location) -> bool {
    let origin = body.alias.root(location.pointer.root).origin;
    let is_own = |object| body.op(object) == Op::Alloca || body.known(object).is_allocation();
    origin.identified_object().is_some_and(is_own) && body.alias.escape(origin) >= AT_RETURN
}

/// The first few plain accesses of a block, as far as they are sure to run, with their alignments.
fn leading_accesses(body: &mut Body<'_>, block: Block) -> SmallVec<[(Location, u8); 8]> {
    let certain = body.insts(block).take(64).take_while(|&inst| !control::may_stop(body.program, body, inst));
    let accesses: SmallVec<[Value; 8]> =
        certain.filter(|&inst| control::is_plain_access(body, inst) && !is_sanitized(body)).collect();
    accesses.into_iter().map(|access| (body.location(access), body.align(access))).collect()
}

/// Whether the location's object is alive at the start of a block, because the block goes on to access it.
pub(crate) fn is_about_to_be_used(body: &mut Body<'_>, location: &Location, block: Block) -> bool {
    let accesses = leading_accesses(body, block);
    let bottom = |location: &Location| body.alias.root(location.pointer.root).bottom;
    accesses.iter().any(|(other, _)| bottom(other) == bottom(location) && other.size() > Some(0))
}

/// The alignment of a location that is readable at the start of a block, because the block accesses both sides of it.
pub(crate) fn alignment_between_accesses(body: &mut Body<'_>, location: &Location, block: Block) -> Option<u8> {
    let mut accesses = leading_accesses(body, block);
    accesses.retain(|(other, _)| other.pointer.root == location.pointer.root && other.size() >= location.size());
    let distance = |other: &Location| {
        other.pointer.offset.checked_sub(location.pointer.offset).filter(|bytes| bytes.unsigned_abs() < 1 << 12)
    };
    let (before, align) = accesses.iter().find(|(other, _)| distance(other).is_some_and(|bytes| bytes <= 0))?;
    let is_enclosed = accesses.iter().any(|(other, _)| distance(other) >= Some(0));
    is_enclosed.then_some((*align).min(distance(before)?.trailing_zeros() as u8))
}

/// The alignment of a location that is readable at the end of a block, because the block has just stepped over it with
/// an `inbounds` address and accessed what follows. An object has no holes.
pub(crate) fn alignment_below_access(body: &mut Body<'_>, location: &Location, block: Block) -> Option<u8> {
    let backwards = std::iter::successors(Some(body.terminator(block)), |&inst| body.previous(inst));
    let frees_nothing = |&inst: &Value| body.access(inst).is_none() || control::is_plain_access(body, inst);
    let accesses: SmallVec<[Value; 8]> =
        backwards.take(16).take_while(frees_nothing).filter(|&inst| body.access(inst).is_some()).collect();
    accesses.into_iter().find_map(|access| {
        let (address, own) = (accessed(body, access).0, location.pointer);
        (body.op(address) == Op::Gep && body.flags(address).has(Flags::INBOUNDS) && !is_sanitized(body))
            .then_some(())?;
        let (start, next) = (body.pointer(body.operand(address, 0)), body.location(access));
        let gap = |from: i64, to: i64| to.checked_sub(from).filter(|bytes| (0..1 << 12).contains(bytes));
        let distance = gap(start.offset, own.offset).and(gap(own.offset, next.pointer.offset))?;
        let fits = location.size()? <= distance as u64 + next.size().filter(|&size| size > 0)?;
        (fits && start.root == own.root && next.pointer.root == own.root)
            .then(|| body.align(access).min(distance.trailing_zeros() as u8))
    })
}

/// The alignment of a location that may be stored to again at the end of a block: the program has stored to it, and
/// has since then neither freed it nor let another thread have it.
fn alignment_after_store(body: &mut Body<'_>, location: &Location, block: Block) -> Option<u8> {
    let location = Location { tags: Default::default(), ..*location };
    let within = body.alias.anchor(&location);
    let (start, floor) = (body.ssa().exit_state(block), body.ssa().entry_state(within));
    let last = body.clobber(start, &Query::delayed(location, within), floor)?;
    let store =
        body.inst_of(last).filter(|&last| body.op(last) == Op::Store && control::is_plain_access(body, last))?;
    let own = body.location(store);
    (own.pointer == location.pointer && own.extent == location.extent && !is_sanitized(body)).then(|| body.align(store))
}
