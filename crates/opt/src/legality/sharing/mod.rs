//! Whether a stack slot can live in other memory, its *home*, so that the copies between the two do nothing.
//!
//! This is register coalescing for memory. The slot and the home may be coalesced if they do not interfere, which
//! [`interference`] decides. The home must also exist, be aligned, and be ours to write whenever the slot is used.

mod chunks;
mod interference;
mod liveness;
mod moves;

use memopt_ir::{Memory, ModRef, Op, Value, ValueAttrs, ValueFlags};
use rustc_hash::FxHashSet;

use self::chunks::Chunks;
pub(crate) use self::moves::Moves;
use super::fuel::Fuel;
use super::slot::{Slot, SlotUse, UseKind, align_after, fixed_size};
use super::{calls, retyping};
use crate::analysis::alias::{Location, Pointer};
use crate::body::{Body, CopyRefusal};

/// An object that is there all through the function, and that the function may write when it likes: a static alloca, a
/// `byval` argument or a `writable` result.
#[derive(Clone, Copy)]
pub(crate) struct Owner {
    pub object: Value,
    /// Whether nobody looks at it after an exception.
    dies_on_unwind: bool,
    /// Whether nobody looks at it after a return.
    dies_on_return: bool,
    /// Whether it has no value when the function starts.
    starts_undefined: bool,
}

impl Owner {
    /// The owner that holds all of the home, if there is one.
    pub fn of(body: &Body<'_>, home: &Location) -> Option<Self> {
        let root = body.alias().root(home.pointer.root);
        let object = root.base.filter(|_| root.step.is_none())?;
        let end = u64::try_from(home.pointer.offset).ok()?.checked_add(home.size()?)?;
        if body.op(object) != Op::Argument {
            let fits = end <= fixed_size(body, object)?;
            return fits.then_some(Self { object, dies_on_unwind: true, dies_on_return: true, starts_undefined: true });
        }
        let attrs = &body.header().parameters[object.index()].attrs;
        let is_byval = attrs.flags.has(ValueFlags::BYVAL);
        // LLVM takes `sret` off the results of internal functions, and leaves them their other attributes.
        let is_result = attrs.flags.has(ValueFlags::NOALIAS | ValueFlags::WRITABLE)
            && attrs.flags.any(ValueFlags::SRET | ValueFlags::DEAD_ON_UNWIND);
        let access = attrs.access & body.header().attrs.memory.on(Memory::ARGUMENTS);
        if !(is_byval || is_result) || !access.has(ModRef::WRITE) {
            return None;
        }
        let has_pointee = attrs.flags.any(ValueFlags::BYVAL | ValueFlags::SRET);
        let room = if has_pointee { body.types().store_size(attrs.pointee)? } else { attrs.dereferenceable.into() };
        let fits = end <= room;
        let dies_on_unwind = is_byval || attrs.flags.has(ValueFlags::DEAD_ON_UNWIND);
        // Rust's return place is uninitialized. In C++ the padding of a result may hold the fields of another object, and
        // the Language Reference promises nothing.
        let starts_undefined = !is_byval && body.program.is_rust();
        fits.then_some(Self { object, dies_on_unwind, dies_on_return: is_byval, starts_undefined })
    }
}

/// The *links* of a slot: the copies between it and the same bytes of its home. Refuses if they may not go.
pub(crate) fn links(
    body: &mut Body<'_>,
    moves: &Moves,
    slot: &Slot,
    home: Pointer,
) -> Result<FxHashSet<Value>, CopyRefusal> {
    let mut links = FxHashSet::default();
    let mut copies_in = false;
    let mut copies_out = false;
    for used in &slot.uses {
        let other_end = match used.kind {
            UseKind::MemIntrinsic if calls::constant_length(body, used.inst).is_some() => {
                body.operand(used.inst, 1 - used.operand)
            }
            UseKind::CopiedByStore => body.operand(used.inst, 1),
            _ => continue,
        };
        let Some(offset) = used.offset.filter(|_| body.types().is_pointer(body.ty(other_end))) else { continue };
        let is_link = moves.pointer(body, other_end) == Some(body.alias().advance(home, offset as i64));
        if is_link {
            links.insert(used.inst);
            let is_source = used.kind == UseKind::CopiedByStore || used.operand == 1;
            copies_in |= !is_source;
            copies_out |= is_source;
        }
    }
    let copies = Vec::from_iter(links.iter().copied());
    if copies_in && copies_out && retyping::may_change_type(body, &copies)
        || retyping::is_barrier_for_callee(body, slot, copies)
    {
        return Err(CopyRefusal::MayChangeType);
    }
    Ok(links)
}

/// A proposal to move a slot.
pub(crate) struct Sharing<'a> {
    pub slot: &'a Slot,
    /// As long as the slot's extent, and without alias tags.
    pub home: Location,
    /// Without an owner, only the links show that the home exists and may be written.
    pub owner: Option<Owner>,
    /// The values that the home's address is computed from, unless it has an owner.
    pub inputs: &'a [Value],
    pub links: &'a FxHashSet<Value>,
    pub moves: &'a Moves,
}

/// What must be done for a move to be sound.
pub(crate) struct Terms {
    /// The slot's accesses may claim no more alignment than this.
    pub align: u8,
    /// An argument that the function may now read before it writes it, and so must lose any promise not to.
    pub read_argument: Option<Value>,
}

impl Sharing<'_> {
    /// Checks that the move is sound.
    pub fn check(&self, body: &mut Body<'_>, fuel: &mut Fuel) -> Result<Terms, CopyRefusal> {
        let align = self.alignment(body);
        for used in self.other_accesses() {
            self.slot.check_alignment(body, used, align)?;
            CopyRefusal::HomeIsConstant(used.inst).unless(!self.home.is_constant || used.writes.is_empty())?;
        }
        if self.owner.is_none() {
            let whole = 0..self.slot.extent;
            CopyRefusal::PartialCopy
                .unless(self.link_uses().all(|link| link.reads == whole || link.writes == whole))?;
        }
        interference::check(body, self, fuel)?;
        let read_argument = if self.home_shows_old_bytes(body) { None } else { self.check_early_reads(body, fuel)? };
        Ok(Terms { align, read_argument })
    }

    fn link_uses(&self) -> impl Iterator<Item = &SlotUse> {
        self.slot.uses.iter().filter(|used| self.links.contains(&used.inst))
    }

    fn other_accesses(&self) -> impl Iterator<Item = &SlotUse> {
        self.slot.accesses().filter(|used| !self.links.contains(&used.inst))
    }

    fn alignment(&self, body: &Body<'_>) -> u8 {
        let offset = self.home.pointer.offset as u64;
        match self.owner.map(|owner| owner.object) {
            // An alloca can be given whatever the slot had.
            Some(object) if body.op(object) == Op::Alloca => align_after(body.align(self.slot.alloca), offset),
            Some(argument) => align_after(body.header().parameters[argument.index()].attrs.align, offset),
            None => {
                let claimed = |link: &SlotUse| match link.kind {
                    UseKind::CopiedByStore => body.align(link.inst),
                    _ => body.argument_attrs(link.inst)[1 - link.operand].align,
                };
                self.link_uses().map(claimed).min().unwrap_or(0)
            }
        }
    }

    /// Whether the function may read the home before it writes it. Under `writeonly` or `initializes` that gives poison,
    /// where the slot would have given `undef`.
    fn home_shows_old_bytes(&self, body: &Body<'_>) -> bool {
        let header = body.header();
        let is_readable = |attrs: &ValueAttrs| attrs.access.has(ModRef::READ) && attrs.initializes == (0, 0);
        let reads = |kind| header.attrs.memory.on(kind).has(ModRef::READ);
        match body.alias().root(self.home.pointer.root).underlying.object() {
            Some(object) if body.op(object) == Op::Argument => {
                is_readable(&header.parameters[object.index()].attrs) && reads(Memory::ARGUMENTS)
            }
            Some(object) if body.op(object).is_instruction() => true,
            _ => {
                let parameters_are_readable = header.parameters.iter().all(|parameter| is_readable(&parameter.attrs));
                parameters_are_readable && reads(Memory::ARGUMENTS) && reads(Memory::OTHER)
            }
        }
    }

    /// For a home that may not be read before it is written. Returns the argument that must lose that promise, if one must.
    ///
    /// The promise is withdrawn only for the function's own loads, as of an array that a loop has filled. A slot that a
    /// callee or a copy may read before it is written stays where it is.
    fn check_early_reads(&self, body: &mut Body<'_>, fuel: &mut Fuel) -> Result<Option<Value>, CopyRefusal> {
        let mut early_load = None;
        for (place, read) in self.slot.uses.iter().enumerate() {
            let is_exempt = self.links.contains(&read.inst) || read.kind == UseKind::Compared;
            let is_load = read.kind == UseKind::Scalar;
            if is_exempt || is_load && early_load.is_some() || self.is_initialized(body, place, fuel)? {
                continue;
            }
            CopyRefusal::ReadsUninitialized(read.inst).unless(is_load)?;
            early_load = Some(read.inst);
        }
        let Some(load) = early_load else { return Ok(None) };
        let object = body.alias().root(self.home.pointer.root).underlying.object();
        let argument = object.filter(|&object| body.op(object) == Op::Argument && body.read_header().is_ok());
        argument.map(Some).ok_or(CopyRefusal::ReadsUninitialized(load))
    }

    /// Whether writes that dominate the slot's use at this place cover all that it reads.
    fn is_initialized(&self, body: &Body<'_>, place: usize, fuel: &mut Fuel) -> Result<bool, CopyRefusal> {
        let chunks = Chunks::of(self.slot);
        let read = &self.slot.uses[place];
        let mut unwritten = chunks.overlapped(&read.reads);
        for write in &self.slot.uses[..place] {
            if unwritten == 0 {
                break;
            }
            fuel.spend(1)?;
            if body.is_available(write.inst, read.inst) {
                unwritten &= !chunks.covered(&write.overwrites);
            }
        }
        Ok(unwritten == 0)
    }
}
