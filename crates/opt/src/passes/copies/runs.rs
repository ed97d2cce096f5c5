//! Merges stores and `memset`s that write one byte value to adjacent memory into one `memset`.
//!
//! ```text
//! store i64 0, ptr %p
//! memset(%p + 8, 0, 24)        =>      memset(%p, 0, 32)
//! ```
//!
//! The earlier writes are delayed to the last, so a run ends at anything that may see its bytes or may not return. Costs
//! one alias query for each other access in a run.

use memopt_cfg::Block;
use memopt_ir::{FnFlags, MetadataKind, ModRef, Op, Type, Value};

use super::Destination;
use crate::analysis::alias::{AliasTags, Location, Query};
use crate::body::Body;
use crate::cost::copies::{pays_to_form_memset, stores_of_memset};
use crate::facts::effects::{self, accessed};
use crate::facts::{Extent, Known};
use crate::legality::{calls, operands};
use crate::rewrite::dead::DeadWorklist;

/// The byte that a store or a `memset` of constant length writes throughout.
#[inline]
pub(super) fn repeated_byte(body: &Body<'_>, inst: Value) -> Option<u8> {
    if body.op(inst) == Op::Store {
        return stored_byte(body, inst);
    }
    if body.known(inst) != Known::Memset || !calls::is_rewritable_mem_intrinsic(body.program, body, inst) {
        return None;
    }
    // The pointer of an empty one may be poison, so its alignment says nothing.
    calls::constant_length(body, inst).filter(|&length| length > 0)?;
    body.as_unsigned(body.operand(inst, 1)).map(|byte| byte as u8)
}

#[inline]
fn stored_byte(body: &Body<'_>, store: Value) -> Option<u8> {
    let value = body.operand(store, 0);
    if !body.op(value).is_literal() || !effects::is_plain_access(body, store) {
        return None;
    }
    let (address, ty) = accessed(body, store);
    let types = body.types();
    let size = types.store_size(ty).filter(|&size| types.bits(ty) == Some(8 * size))?;
    // Null need not be zero in another address space.
    let has_known_bits = ty == Type::PTR || !types.is_pointer(types.scalar(ty));
    let is_ordinary_address = body.ty(address) == Type::PTR && !operands::is_pinned(body, address);
    if !has_known_bits || !is_ordinary_address || body.has_metadata(store, MetadataKind::Nontemporal) {
        return None;
    }
    if body.op(value) == Op::Zero {
        return Some(0);
    }
    let bytes = body.as_bits(value)?.to_le_bytes();
    bytes.get(..size as usize)?.iter().all(|&byte| byte == bytes[0]).then_some(bytes[0])
}

/// A write of one repeated byte.
#[derive(Clone, Copy)]
struct Splat {
    inst: Value,
    byte: u8,
    /// Without alias tags.
    location: Location,
    start: i64,
    end: i64,
}

impl Splat {
    fn of(body: &mut Body<'_>, inst: Value) -> Option<Self> {
        let byte = repeated_byte(body, inst)?;
        let location = Location { tags: AliasTags::default(), ..body.location(inst) };
        // Small enough for no sum to overflow.
        let start = i64::from(i32::try_from(location.pointer.offset).ok()?);
        let size = i64::from(i32::try_from(location.size()?).ok()?);
        Some(Self { inst, byte, location, start, end: start + size })
    }

    /// How many machine stores it takes.
    fn stores(&self, body: &Body<'_>) -> u64 {
        if body.op(self.inst) == Op::Store { 1 } else { stores_of_memset(self.end.abs_diff(self.start)) }
    }
}

/// Writes of one byte value at one root.
struct Run {
    /// Covers them all.
    hull: Location,
    /// In the order in which they run.
    splats: Vec<Splat>,
}

impl Run {
    fn accepts(&self, splat: &Splat) -> bool {
        self.splats[0].byte == splat.byte && self.hull.pointer.root == splat.location.pointer.root
    }

    fn add(&mut self, splat: Splat) {
        let old_start = self.hull.pointer.offset;
        let old_end = old_start + self.hull.extent.limit().unwrap_or(0) as i64;
        let start = old_start.min(splat.start);
        self.hull.pointer.offset = start;
        self.hull.extent = Extent::AtMost(old_end.max(splat.end).abs_diff(start));
        self.splats.push(splat);
    }

    fn is_ended_by(&self, body: &mut Body<'_>, inst: Value) -> bool {
        let query = Query::delayed(self.hull, body.block_of(inst));
        body.op(inst).is_terminator()
            || effects::may_not_transfer_execution(body.program, body, inst)
            || body.mod_ref(inst, &query, ModRef::BOTH) != ModRef::NONE
    }
}

pub(super) fn merge(body: &mut Body<'_>, blocks: &[Block]) {
    if body.header().attrs.flags.has(FnFlags::NO_BUILTINS) {
        return;
    }
    let mut runs = Vec::new();
    for &block in blocks {
        find_runs(body, block, &mut runs);
    }
    let mut worklist = DeadWorklist::default();
    for Run { mut splats, .. } in runs {
        splats.sort_by_key(|splat| splat.start);
        let mut rest = &splats[..];
        while let Some(first) = rest.first() {
            let mut end = first.end;
            let mut count = 1;
            while let Some(next) = rest.get(count).filter(|next| next.start <= end) {
                end = end.max(next.end);
                count += 1;
            }
            merge_adjacent(body, &rest[..count], end.abs_diff(first.start), &mut worklist);
            rest = &rest[count..];
        }
    }
    worklist.sweep(body);
}

fn find_runs(body: &mut Body<'_>, block: Block, runs: &mut Vec<Run>) {
    let mut open: Option<Run> = None;
    let mut next = body.first(block);
    while let Some(inst) = next {
        next = body.next(inst);
        let closed = match (Splat::of(body, inst), &mut open) {
            (Some(splat), Some(run)) if run.accepts(&splat) => {
                run.add(splat);
                None
            }
            (Some(splat), _) => open.replace(Run { hull: splat.location, splats: vec![splat] }),
            (None, _) => open.take_if(|run| body.op(inst).may_have_effects() && run.is_ended_by(body, inst)),
        };
        runs.extend(closed.filter(|run| run.splats.len() > 1));
    }
}

/// Takes writes in order of address, which together cover `size` bytes.
fn merge_adjacent(body: &mut Body<'_>, splats: &[Splat], size: u64, worklist: &mut DeadWorklist) {
    let are_memsets = splats.iter().all(|splat| body.op(splat.inst) != Op::Store);
    let pays = are_memsets || pays_to_form_memset(size, splats.iter().map(|splat| splat.stores(body)).sum());
    let lowest = splats[0].inst;
    if splats.len() < 2 || !pays || !body.permit("runs of stores turned into fills", lowest) {
        return;
    }
    let later = |last, splat: &Splat| if body.comes_before(last, splat.inst) { splat.inst } else { last };
    let last = splats.iter().fold(lowest, later);
    let byte = body.int(Type::I8, splats[0].byte.into());
    let size = body.int(Type::I64, size.into());
    let destination = match body.op(lowest) {
        Op::Store => Destination { address: body.operand(lowest, 1), size, align: body.align(lowest) },
        _ => Destination { size, ..Destination::of(body, lowest) },
    };
    destination.insert_memset(body, last, byte);
    for splat in splats {
        worklist.erase(body, splat.inst);
    }
}
