//! Where the bytes of a copy came from.

use memopt_ir::{MemoryIntrinsic, Position, Value};
use memopt_memssa::Access;

use super::{align_after, insert_mem_intrinsic};
use crate::analysis::alias::{AliasTags, Location, Query};
use crate::body::{Body, Kept};
use crate::facts::Extent;
use crate::facts::Known;
use crate::legality::slot::fixed_size;
use crate::rewrite::address;

/// The bytes that the copy `first` read, from `offset` on.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub first: Value,
    address: Value,
    offset: u64,
    align: u8,
    pub location: Location,
    /// Whether the copy that it is meant for may write some of them.
    pub may_overlap: bool,
}

impl Source {
    pub fn of(body: &mut Body<'_>, copy: Value) -> Self {
        let location = body.parts(copy)[1].location.untyped();
        let may_overlap = body.known(copy) == Known::Memmove && writes_over(body, copy, location);
        let (address, align) = (body.operand(copy, 1), body.argument_attrs(copy)[1].align);
        Self { first: copy, address, offset: 0, align, location, may_overlap }
    }

    /// A part of it, for a later copy to read. None if it may have changed by then.
    pub fn part_for(self, body: &mut Body<'_>, copy: Value, offset: u64, extent: Extent) -> Option<Self> {
        let pointer = body.alias().advance(self.location.pointer, offset as i64);
        let location = Location { pointer, extent, ..self.location };
        if self.may_overlap {
            return None;
        }
        if !body.may_read_later(self.first, body.state_before(copy), location) {
            let writer = body.witness()?;
            body.journal.refuse(copy, Kept::SourceClobbered { first: self.first, writer });
            return None;
        }
        let (align, may_overlap) = (align_after(self.align, offset), writes_over(body, copy, location));
        Some(Self { offset: self.offset + offset, align, location, may_overlap, ..self })
    }

    /// Adds a copy of these bytes before `model`.
    pub fn copy_to(&self, body: &mut Body<'_>, model: Value, to: Value, size: Value, align: u8) {
        let from = address::offset_by(body, Position::Before(model), self.address, self.offset as i64);
        let kind = if self.may_overlap { MemoryIntrinsic::Move } else { MemoryIntrinsic::Copy };
        insert_mem_intrinsic(body, model, kind, [to, from, size], [align, self.align]);
    }
}

/// Whether a copy's destination may share a byte with the location. Tags cannot say, as both ends have the same.
fn writes_over(body: &mut Body<'_>, copy: Value, location: Location) -> bool {
    let part = body.parts(copy)[0];
    let query = Query::new(Location { tags: AliasTags::default(), ..location }, body.block_of(copy));
    !location.is_constant && body.touches(copy, &part, &query)
}

/// Whether a location whose last writer is `clobber` has had no value since its object was made.
pub(super) fn is_undefined(body: &Body<'_>, clobber: Option<Access>, location: &Location) -> bool {
    let root = body.alias().root(location.pointer.root);
    let Some(object) = body.alias().newest_object(body, body.loops(), location.pointer.root) else { return false };
    match clobber {
        None => fixed_size(body, object).is_some() && root.anchor == body.entry(),
        Some(def) => body.inst_of(def).is_some_and(|writer| match body.known(writer) {
            Known::LifetimeStart => body.program.marked_object(body, writer) == Some(object),
            known => known == Known::Allocate && writer == object,
        }),
    }
}
