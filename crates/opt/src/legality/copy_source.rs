//! Where the bytes of a copy came from, and whether a later instruction may fetch them from there.

use memopt_cfg::Block;
use memopt_ir::{GlobalFlags, Op, Value};
use memopt_memssa::Access;

use super::slot::{align_after, fixed_size};
use crate::analysis::alias::{AliasTags, Location, Query};
use crate::body::{Body, CopyRefusal};
use crate::facts::{Extent, Known};

/// Longer constants are not searched for one repeated byte, since each copy of one would decode it again.
const LONGEST_CONSTANT: u64 = 1 << 16;

/// The bytes that the copy `first` read, from `offset` on.
#[derive(Clone, Copy)]
pub(crate) struct Source {
    pub first: Value,
    /// The source operand of `first`.
    pub address: Value,
    pub offset: u64,
    pub align: u8,
    pub location: Location,
    /// Whether the copy that it is meant for may write some of them.
    pub may_overlap: bool,
}

impl Source {
    pub fn of(body: &mut Body<'_>, copy: Value) -> Self {
        let location = body.parts(copy)[1].location.untyped();
        Self {
            first: copy,
            address: body.operand(copy, 1),
            offset: 0,
            align: body.argument_attrs(copy)[1].align,
            location,
            may_overlap: body.known(copy) == Known::Memmove && writes_over(body, copy, location),
        }
    }

    /// A part of it, for a later copy to read. Refuses if it may have changed by the state `end`, which `first` dominates.
    pub fn part_for(
        self,
        body: &mut Body<'_>,
        copy: Value,
        end: Access,
        offset: u64,
        extent: Extent,
    ) -> Result<Self, CopyRefusal> {
        CopyRefusal::MayOverlap.unless(!self.may_overlap)?;
        let pointer = body.alias().advance(self.location.pointer, offset as i64);
        let location = Location { pointer, extent, ..self.location };
        if !body.may_read_later(self.first, end, location) {
            let clobbered = |writer| CopyRefusal::SourceClobbered { first: self.first, writer };
            return Err(body.witness().map_or(CopyRefusal::OutOfBudget, clobbered));
        }
        Ok(Self {
            offset: self.offset + offset,
            align: align_after(self.align, offset),
            location,
            may_overlap: writes_over(body, copy, location),
            ..self
        })
    }

    /// Checks that the bytes do not change from the start of a block, which the address dominates, to the state `end`.
    pub fn check_unchanged_below(&self, body: &mut Body<'_>, block: Block, end: Access) -> Result<(), CopyRefusal> {
        // The alias tags are those of the copy on one path only.
        let query = Query::delayed_read(Location { tags: AliasTags::default(), ..self.location }, block);
        let is_unchanged = body.clobber(end, &query, body.ssa().entry_state(block)).is_none();
        CopyRefusal::CannotRepeatWrites.unless(is_unchanged)
    }
}

/// Whether a copy's destination may share a byte with the location. Alias tags cannot say, as both ends have the same.
fn writes_over(body: &mut Body<'_>, copy: Value, location: Location) -> bool {
    let destination = body.parts(copy)[0];
    let query = Query::new(Location { tags: AliasTags::default(), ..location }, body.block_of(copy));
    !location.is_constant && body.touches(copy, &destination, &query)
}

/// Whether a location whose last writer is `clobber` has had no value since its object was made.
pub(crate) fn is_undefined(body: &Body<'_>, clobber: Option<Access>, location: &Location) -> bool {
    let root = body.alias().root(location.pointer.root);
    let Some(object) = body.alias().newest_object(body, body.loops(), location.pointer.root) else { return false };
    let Some(def) = clobber else { return fixed_size(body, object).is_some() && root.anchor == body.entry() };
    let Some(writer) = body.inst_of(def) else { return false };
    match body.known(writer) {
        Known::LifetimeStart => body.program.marked_object(body, writer) == Some(object),
        Known::Allocate => writer == object,
        _ => false,
    }
}

/// The byte that a part of a constant global is made of, if it has only one.
pub(crate) fn constant_byte(body: &Body<'_>, location: &Location) -> Option<u8> {
    let root = body.alias().root(location.pointer.root);
    let base = root.base.filter(|&base| root.step.is_none() && body.op(base) == Op::Global)?;
    let id = body.as_global(base)?;
    if !body.module().global(id).flags.has(GlobalFlags::CONSTANT) || !body.program.is_definitive(id) {
        return None;
    }
    let size = location.size().filter(|&size| size <= LONGEST_CONSTANT)?;
    let mut bytes = vec![0; size as usize];
    body.module().initial_bytes(id, location.pointer.offset.try_into().ok()?, &mut bytes)?;
    let first = *bytes.first()?;
    bytes.iter().all(|&byte| byte == first).then_some(first)
}
