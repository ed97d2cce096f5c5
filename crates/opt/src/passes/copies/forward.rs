//! Simplifies a copy by what last wrote its source: another copy, a fill, or nothing.
//!
//! Every rewrite leaves memory as it was, so all are planned on the unchanged function and then made. A copy costs at
//! most three clobber queries.

use memopt_ir::{GlobalFlags, MemoryIntrinsic, Op, Position, Type, Value};
use rustc_hash::FxHashMap;

use super::{align_after, insert_bulk, length};
use crate::analysis::alias::{Location, Query};
use crate::analysis::slot::fixed_size;
use crate::body::Body;
use crate::legality::control;
use crate::legality::sharing::Retyping;
use crate::program::Known;
use crate::rewrite::address;
use crate::rewrite::dead::Leftovers;

/// Longer constants are not searched for one repeated byte.
const LONGEST_CONSTANT: u64 = 1 << 16;

#[derive(Clone, Copy)]
enum Plan {
    Remove(&'static str),
    /// Remove, as it restores what an earlier copy read.
    PutsBack,
    /// Fill with this byte: the whole length, or only this much if the rest is undefined.
    Fill(Value, Option<u64>),
    Read(Source),
}

/// The bytes that the copy `first` read, from `offset` on.
#[derive(Clone, Copy)]
struct Source {
    first: Value,
    address: Value,
    offset: u64,
    align: u8,
    location: Location,
    may_overlap: bool,
}

pub(super) fn simplify(body: &mut Body<'_>, copies: &[Value]) {
    if copies.is_empty() {
        return;
    }
    body.commit();
    let (mut plans, retyping) = (FxHashMap::default(), Retyping::default());
    for &copy in copies {
        if let Some(plan) = plan(body, copy, &plans)
            && !(matches!(plan, Plan::PutsBack) && retyping.may_be_done_by(body, copy))
        {
            plans.insert(copy, plan);
        }
    }
    let mut leftovers = Leftovers::default();
    for (copy, &plan) in copies.iter().filter_map(|copy| Some((*copy, plans.get(copy)?))) {
        let rewrite = match plan {
            Plan::Remove(rewrite) => rewrite,
            Plan::PutsBack => "copies of what is there already",
            Plan::Fill(..) => "copies turned into fills",
            Plan::Read(source) if source.first == copy => "moves turned into copies",
            Plan::Read(_) => "copies that read an earlier source",
        };
        if body.permit(rewrite, copy) {
            replace(body, copy, plan);
            leftovers.erase(body, copy);
        }
    }
    leftovers.sweep(body);
}

fn replace(body: &mut Body<'_>, copy: Value, plan: Plan) {
    let (to, bytes, align) = (body.operand(copy, 0), body.operand(copy, 2), body.argument_attrs(copy)[0].align);
    match plan {
        Plan::Remove(_) | Plan::PutsBack => {}
        Plan::Fill(byte, defined) => {
            let ty = body.ty(bytes);
            let bytes = defined.map_or(bytes, |defined| body.int(ty, defined.into()));
            insert_bulk(body, copy, MemoryIntrinsic::Set, [to, byte, bytes], [align, 0]);
        }
        Plan::Read(source) => {
            let from = address::offset_by(body, Position::Before(copy), source.address, source.offset as i64);
            let kind = if source.may_overlap { MemoryIntrinsic::Move } else { MemoryIntrinsic::Copy };
            insert_bulk(body, copy, kind, [to, from, bytes], [align, source.align]);
        }
    }
}

fn own_source(body: &mut Body<'_>, copy: Value) -> Source {
    let location = body.alias.parts(&body.f, &body.dominators, copy)[1].location.untyped();
    let may_overlap = body.known(copy) == Known::Move && writes_over(body, copy, location);
    let (address, align) = (body.operand(copy, 1), body.argument_attrs(copy)[1].align);
    Source { first: copy, address, offset: 0, align, location, may_overlap }
}

/// Whether a copy's destination may share a byte with the location. Tags cannot say, as both ends have the same.
fn writes_over(body: &mut Body<'_>, copy: Value, location: Location) -> bool {
    let part = body.alias.parts(&body.f, &body.dominators, copy)[0];
    let query = Query::new(Location { tags: Default::default(), ..location }, body.block_of(copy));
    !location.is_constant && body.alias.touches(&body.f, &body.dominators, copy, &part, &query)
}

fn plan(body: &mut Body<'_>, copy: Value, plans: &FxHashMap<Value, Plan>) -> Option<Plan> {
    let source = own_source(body, copy);
    if length(body, copy) == Some(0) || source.location.pointer == body.location(copy).pointer {
        return Some(Plan::Remove("copies that change nothing"));
    }
    let is_needless_move = body.known(copy) == Known::Move && !source.may_overlap;
    by_last_writer(body, copy, source.location, plans).or(is_needless_move.then_some(Plan::Read(source)))
}

fn by_last_writer(body: &mut Body<'_>, copy: Value, read: Location, plans: &FxHashMap<Value, Plan>) -> Option<Plan> {
    if read.is_constant {
        return constant_byte(body, &read).map(|byte| Plan::Fill(body.int(Type::I8, byte.into()), None));
    }
    let clobber = body.clobber_within(body.alias.anchor(&read), body.state_before(copy), read);
    if is_undefined(body, clobber, &read) {
        return Some(Plan::Remove("copies of undefined bytes"));
    }
    let writer = body.inst_of(clobber?).filter(|&writer| control::is_rewritable_bulk(body.program, body, writer))?;
    let written = body.location(writer);
    let is_same = read.pointer == written.pointer && body.operand(writer, 2) == body.operand(copy, 2);
    let offset = if is_same { Some(0) } else { read.offset_in(&written) };
    match (body.known(writer), plans.get(&writer)) {
        (Known::Fill, _) if offset.is_some() => Some(Plan::Fill(body.operand(writer, 1), None)),
        (Known::Fill, _) => {
            let filled = written.size().filter(|&size| read.pointer == written.pointer && Some(size) < read.size())?;
            let earlier = body.clobber_within(body.alias.anchor(&read), body.state_before(writer), read);
            is_undefined(body, earlier, &read).then(|| Plan::Fill(body.operand(writer, 1), Some(filled)))
        }
        (_, Some(&Plan::Fill(byte, None))) => offset.map(|_| Plan::Fill(byte, None)),
        (_, planned) => {
            let (offset, own) = (offset?, own_source(body, writer));
            let earlier = if let Some(&Plan::Read(source)) = planned { Some(source) } else { None };
            earlier.into_iter().chain([own]).find_map(|source| read_instead(body, copy, &read, source, offset))
        }
    }
}

/// Makes `copy` read from `offset` bytes into `source`, if those have not changed.
fn read_instead(body: &mut Body<'_>, copy: Value, read: &Location, source: Source, offset: u64) -> Option<Plan> {
    let pointer = body.alias.advance(source.location.pointer, offset as i64);
    let location = Location { pointer, extent: read.extent, ..source.location };
    if source.may_overlap || body.clobber_since(source.first, body.state_before(copy), location).is_some() {
        return None;
    }
    if pointer == body.location(copy).pointer {
        return Some(Plan::PutsBack);
    }
    let may_overlap = writes_over(body, copy, location);
    // A move costs more than a copy, so it must be able to save a temporary.
    let is_temporary = body.alias.root(read.pointer.root).base.is_some_and(|base| fixed_size(body, base).is_some());
    let (align, offset) = (align_after(source.align, offset), source.offset + offset);
    (!may_overlap || is_temporary).then_some(Plan::Read(Source { offset, align, location, may_overlap, ..source }))
}

/// Whether a location whose last writer is `clobber` has had no value since its object was made.
fn is_undefined(body: &Body<'_>, clobber: Option<memopt_memssa::Access>, location: &Location) -> bool {
    let root = body.alias.root(location.pointer.root);
    let Some(object) = root.origin.identified_object() else { return false };
    match clobber {
        None => fixed_size(body, object).is_some() && root.anchor == body.entry(),
        Some(def) => body.inst_of(def).is_some_and(|writer| match body.known(writer) {
            Known::LifetimeStart => body.program.marked_object(body, writer) == Some(object),
            known => known == Known::Allocate && writer == object,
        }),
    }
}

/// The byte that a part of a constant is made of, if it has only one.
fn constant_byte(body: &Body<'_>, location: &Location) -> Option<u8> {
    let root = body.alias.root(location.pointer.root);
    let id = body.as_global(root.base.filter(|&base| root.step.is_none() && body.op(base) == Op::Global)?)?;
    body.module().global(id).flags.has(GlobalFlags::CONSTANT).then_some(())?;
    let mut bytes = vec![0; location.size().filter(|&size| size <= LONGEST_CONSTANT)? as usize];
    body.module().initial_bytes(id, location.pointer.offset.try_into().ok()?, &mut bytes)?;
    bytes.first().copied().filter(|first| bytes.iter().all(|byte| byte == first))
}
