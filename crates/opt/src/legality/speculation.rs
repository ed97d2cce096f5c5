//! Whether an instruction may run on a path where it did not.
//!
//! Arithmetic may if it cannot trap. A load needs memory that is sure to be readable: a whole object whose size is
//! known, or a page that the program is seen to access. A store also needs memory that no other thread can see, and a
//! value that puts back exactly the bytes that were there.

use memopt_cfg::Block;
use memopt_ir::{FnFlags, GlobalFlags, GlobalKind, Memory, MetadataKind, MetadataOperand, Op, Type, Value, ValueFlags};

use smallvec::SmallVec;

use super::calls;
use crate::analysis::alias::{AT_RETURN, Alias, HiddenState, Location, NEVER, Query};
use crate::body::Body;
use crate::facts::effects::{self, accessed};
use crate::facts::{Extent, Known, PAGE_BYTES};
use crate::legality::coercion::plain_size;
use crate::legality::contents::Contents;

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
                && calls::is_function_of_inputs(body.program, body, inst)
                && values.all(|attrs| !attrs.flags.any(ValueFlags::NOUNDEF | ValueFlags::BYVAL))
                && !calls::promises_memory(body, inst)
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
    Some(match body.op(base) {
        Op::Alloca => Room {
            bytes: body.program.object_size(body, base)?,
            align: body.align(base),
            may_be_freed: body.block_of(base) != body.entry(),
        },
        Op::Global => {
            let id = body.as_global(base)?;
            let global = body.module().global(id);
            // A declaration may understate the size.
            let is_ordinary = global.flags.has(GlobalFlags::DEFINED) && !body.program.is_placed(id);
            if global.kind != GlobalKind::Variable || !is_ordinary {
                return None;
            }
            let align = global.align.unwrap_or_else(|| natural(global.ty));
            Room { bytes: body.types().store_size(global.ty)?, align, may_be_freed: false }
        }
        Op::Argument => {
            let attrs = &body.header().parameters[base.index()].attrs;
            let is_copy = attrs.flags.has(ValueFlags::BYVAL);
            let copied = body.types().store_size(attrs.pointee).filter(|_| is_copy);
            let bytes = copied.unwrap_or(0).max(attrs.dereferenceable.into());
            Room { bytes, align: attrs.align, may_be_freed: !is_copy }
        }
        Op::Call | Op::Invoke => {
            let attrs = &body.call(base).result;
            Room { bytes: attrs.dereferenceable.into(), align: attrs.align, may_be_freed: true }
        }
        Op::Load => Room {
            bytes: u64::try_from(stated(MetadataKind::Dereferenceable)?).ok()?,
            align: stated(MetadataKind::Align).map_or(0, |align| align.trailing_zeros() as u8),
            may_be_freed: true,
        },
        _ => return None,
    })
}

/// The alignment of a location that is sure to be readable up to the end of `block`. None if it may not be.
pub(crate) fn readable_alignment(body: &Body<'_>, location: &Location, block: Block) -> Option<u8> {
    let (root, offset) = (body.alias().root(location.pointer.root), location.pointer.offset);
    let room = room_at(body, root.base?).filter(|_| root.step.is_none() && !is_sanitized(body))?;
    let is_inside = u64::try_from(offset).ok()?.checked_add(location.size()?)? <= room.bytes;
    let is_alive = !room.may_be_freed || !body.alias().may_be_freed(body, root.underlying, block);
    let may_hold_guard_page = room.bytes >= PAGE_BYTES && body.alias().escape(root.underlying) != NEVER;
    (is_inside && is_alive && !may_hold_guard_page).then_some(room.align.min(offset.trailing_zeros() as u8))
}

/// The alignment of some bytes of a static alloca or a global, if they can be read anywhere in the function. It needs no
/// alias analysis.
pub(crate) fn always_readable_alignment(body: &Body<'_>, base: Value, offset: i64, size: u64) -> Option<u8> {
    let room = room_at(body, base).filter(|room| !room.may_be_freed && room.bytes < PAGE_BYTES)?;
    let is_inside = u64::try_from(offset).ok()?.checked_add(size)? <= room.bytes;
    (is_inside && !is_sanitized(body)).then_some(room.align.min(offset.trailing_zeros() as u8))
}

/// Whether what the load or store `earlier` accessed is still there at the end of `block`, which it dominates.
///
/// `is_used_again` says whether the program goes on to access the same object, which then has not been freed.
pub(crate) fn stays_readable(
    body: &mut Body<'_>,
    earlier: Value,
    block: Block,
    is_used_again: impl FnOnce(&mut Body<'_>) -> bool,
) -> bool {
    if is_sanitized(body) {
        return false;
    }
    let root = body.location(earlier).pointer.root;
    if !body.alias().may_be_freed(body, body.alias().root(root).underlying, block) {
        return true;
    }
    let end = body.ssa().exit_state(block);
    let is_unchanged =
        |body: &mut Body<'_>, state| body.clobber_since(earlier, end, Alias::hidden_state(state)).is_none();
    is_unchanged(body, HiddenState::PageTables) && (is_unchanged(body, HiddenState::Heap) || is_used_again(body))
}

/// The alignment of a location that may be loaded as a `ty` and stored back after `block`, where the program does not.
///
/// One poison byte would spread to the others. So the last write must show that all the bytes are one value.
pub(crate) fn restorable_alignment(body: &mut Body<'_>, location: &Location, ty: Type, block: Block) -> Option<u8> {
    // Storing any other type changes its padding.
    plain_size(body.types(), ty).filter(|_| !is_sanitized(body))?;
    let location = Location { tags: Default::default(), ..*location };
    let within = body.alias().anchor(&location);
    let (start, floor) = (body.ssa().exit_state(block), body.ssa().entry_state(within));
    let is_own_store = |body: &mut Body<'_>, inst: Value| {
        let is_alike =
            body.op(inst) == Op::Store && effects::is_plain_access(body, inst) && accessed(body, inst).1 == ty;
        is_alike && body.location(inst).pointer == location.pointer
    };
    // The program has stored there, and has since then neither protected the memory nor let another thread have it.
    let last_conflict = body.clobber(start, &Query::delayed(location, within), floor);
    if let Some(store) = last_conflict.and_then(|def| body.inst_of(def)).filter(|&inst| is_own_store(body, inst)) {
        return Some(body.align(store));
    }
    let align = readable_alignment(body, &location, block).filter(|_| may_add_store(body, &location, block))?;
    let last_write = body.clobber_within(within, start, location);
    let is_one_value = location.extent == Extent::Exactly(1)
        || last_write.and_then(|def| body.inst_of(def)).is_some_and(|inst| is_own_store(body, inst))
        || matches!(
            Contents::left_by(body, last_write, location, ty),
            Some(Contents::Constant(_) | Contents::Splat(_))
        );
    is_one_value.then_some(align)
}

/// Whether a readable location is writable at the end of a block, and no other thread can see it.
fn may_add_store(body: &Body<'_>, location: &Location, block: Block) -> bool {
    let underlying = body.alias().root(location.pointer.root).underlying;
    let Some(object) = underlying.identified_object() else { return false };
    let is_writable = match body.op(object) {
        // Outside its lifetime, a slot may belong to another object.
        Op::Alloca => {
            body.users(object).all(|user| !matches!(body.known(user), Known::LifetimeStart | Known::LifetimeEnd))
        }
        Op::Call | Op::Invoke => body.known(object).is_allocation(),
        Op::Argument => {
            let attrs = &body.header().parameters[object.index()].attrs;
            let end = location.size().and_then(|size| location.pointer.offset.checked_add_unsigned(size));
            let root = body.alias().root(location.pointer.root);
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
    // The caller may publish a result by a relaxed store, which relies on an earlier fence of this function's.
    let escape = body.alias().escape(underlying);
    is_writable && (escape == NEVER || escape == AT_RETURN && !body.alias().may_have_synchronized(body, block))
}

/// Whether nothing can see the location once the function has been left, by a return or otherwise.
pub(crate) fn is_private(body: &Body<'_>, location: &Location) -> bool {
    let underlying = body.alias().root(location.pointer.root).underlying;
    let is_own = |object| body.op(object) == Op::Alloca || body.known(object).is_allocation();
    underlying.identified_object().is_some_and(is_own) && body.alias().escape(underlying) >= AT_RETURN
}

/// How far into a block accesses are looked for. Each location that may get a load at the block's start pays for it.
const MOST_LEADING_INSTRUCTIONS: usize = 64;

/// The first few plain accesses of a block, as far as they are sure to run, with their alignments.
fn leading_accesses(body: &mut Body<'_>, block: Block) -> SmallVec<[(Location, u8); 8]> {
    let is_open = |&inst: &Value| !effects::guards_what_follows(body.program, body, inst);
    let certain = body.insts(block).take(MOST_LEADING_INSTRUCTIONS).take_while(is_open);
    let accesses: SmallVec<[Value; 8]> =
        certain.filter(|&inst| effects::is_plain_access(body, inst) && !is_sanitized(body)).collect();
    accesses.into_iter().map(|access| (body.location(access), body.align(access))).collect()
}

/// Whether the location's object is alive at the start of a block, because the block goes on to access it.
pub(crate) fn is_about_to_be_used(body: &mut Body<'_>, location: &Location, block: Block) -> bool {
    let accesses = leading_accesses(body, block);
    let base = |location: &Location| body.alias().root(location.pointer.root).base_root;
    accesses.iter().any(|(other, _)| base(other) == base(location) && other.size() > Some(0))
}

/// The alignment of a location that is readable at the start of a block, because the block accesses both sides of it.
///
/// The two accesses are less than a page apart, so each byte between them is on the page of one or the other.
pub(crate) fn alignment_between_accesses(body: &mut Body<'_>, location: &Location, block: Block) -> Option<u8> {
    let mut accesses = leading_accesses(body, block);
    accesses.retain(|(other, _)| other.pointer.root == location.pointer.root && other.size() >= location.size());
    let distance = |other: &Location| other.pointer.offset.checked_sub(location.pointer.offset);
    let below =
        accesses.iter().filter_map(|(other, align)| Some((distance(other).filter(|&bytes| bytes <= 0)?, *align)));
    let (below, align) = below.max()?;
    let above = accesses.iter().filter_map(|(other, _)| distance(other).filter(|&bytes| bytes >= 0)).min()?;
    (above.abs_diff(below) <= PAGE_BYTES).then_some(align.min(below.trailing_zeros() as u8))
}
