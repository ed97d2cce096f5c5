//! Finds loads whose value is at hand, and stores that change nothing.

use memopt_cfg::Block;
use memopt_ir::{Op, Position, Type, Value};
use memopt_memssa::Access;
use rustc_hash::{FxHashMap, FxHashSet};

use super::assembly;
use crate::analysis::alias::{Location, Pointer, Query, RootId};
use crate::body::{Body, Kept};
use crate::facts::Known;
use crate::legality::contents::{self, Contents, MOST_HARMLESS_WRITES, moved_value};
use crate::legality::{merge, retyping};

/// How many changes of type to look back through at one address.
const TYPES_TRIED: usize = 4;

/// A point at which memory was known to hold what `source` moved.
#[derive(Clone, Copy)]
struct Sighting {
    source: Value,
    block: Block,
    state: Access,
    ty: Type,
    /// The nearest one that dominates it, at the same address.
    parent: Option<u32>,
    /// The nearest such one that has another type.
    other_type: Option<u32>,
}

/// The accesses that dominate the current point of a sweep in dominator-tree preorder.
pub(super) struct Sightings {
    all: Vec<Sighting>,
    latest: FxHashMap<Pointer, Option<u32>>,
    /// The roots, without indices, at which the sweep has met a fill or a zeroed allocation.
    memset_roots: FxHashSet<RootId>,
}

impl Sightings {
    pub fn with_capacity(capacity: usize) -> Self {
        Self {
            all: Vec::with_capacity(capacity),
            memset_roots: Default::default(),
            latest: FxHashMap::with_capacity_and_hasher(capacity, Default::default()),
        }
    }

    #[inline]
    fn nearest(&mut self, body: &Body<'_>, pointer: Pointer, block: Block) -> Option<u32> {
        let latest = self.latest.get_mut(&pointer)?;
        while let Some(gone) =
            latest.map(|index| &self.all[index as usize]).filter(|seen| !body.dominators().dominates(seen.block, block))
        {
            *latest = gone.parent;
        }
        *latest
    }

    #[inline]
    fn record(&mut self, body: &Body<'_>, pointer: Pointer, parent: Option<u32>, source: Value, point: Value) {
        let (ty, block, state) = (body.ty(moved_value(body, source)), body.block_of(point), body.state_after(point));
        let same_type = parent.map(|index| &self.all[index as usize]).filter(|parent| parent.ty == ty);
        let other_type = same_type.map_or(parent, |parent| parent.other_type);
        self.latest.insert(pointer, Some(self.all.len() as u32));
        self.all.push(Sighting { source, block, state, ty, parent, other_type });
    }

    /// The nearest sighting, from `nearest` up, that has a `ty` at `offset`.
    #[inline]
    fn covering(
        &self,
        body: &mut Body<'_>,
        nearest: Option<u32>,
        offset: u64,
        ty: Type,
    ) -> Option<(Sighting, Contents)> {
        let chain = std::iter::successors(nearest, |&index| self.all[index as usize].other_type);
        let mut chain = chain.take(TYPES_TRIED).map(|index| self.all[index as usize]);
        chain.find_map(|seen| Some((seen, Contents::moved_by(body, seen.source, offset, ty)?)))
    }

    /// A wider access that starts at a rounder offset.
    fn enclosing(&mut self, body: &mut Body<'_>, location: &Location, load: Value) -> Option<(Sighting, Contents)> {
        let (Pointer { root, mut offset }, size) = (location.pointer, location.size()?);
        while offset % 16 != 0 && size < 16 {
            offset &= offset - 1;
            let nearest = self.nearest(body, Pointer { root, offset }, body.block_of(load));
            let found = self.covering(body, nearest, location.pointer.offset.abs_diff(offset), body.ty(load));
            if found.is_some() {
                return found;
            }
        }
        None
    }

    /// The value that replaces a plain load, if there is one.
    #[inline]
    pub fn visit_load(&mut self, body: &mut Body<'_>, load: Value, is_thorough: bool) -> Option<Value> {
        let (location, ty, start) = (body.location(load), body.ty(load), body.state_before(load));
        let nearest = self.nearest(body, location.pointer, body.block_of(load));
        let earlier = self.covering(body, nearest, 0, ty);
        let is_exact = earlier.is_some();
        let mut last = None;
        let contents = match earlier.or_else(|| is_thorough.then(|| self.enclosing(body, &location, load))?) {
            Some((seen, contents)) => match body.clobber(start, &Query::new(location, seen.block), seen.state) {
                None => Some(contents),
                clobber => {
                    if let Some(writer) = body.witness() {
                        body.journal.refuse(load, Kept::Clobbered { earlier: seen.source, writer });
                    }
                    last = clobber;
                    Contents::left_by(body, clobber, location, ty)
                        .or_else(|| (contents.is_free() && is_kept(body, &seen, load, clobber)).then_some(contents))
                }
            },
            None => {
                last = body.clobber_within(body.alias().anchor(&location), start, location);
                let root = body.alias().root(location.pointer.root);
                // The fill may be above the block that computes an index.
                if last.is_none() && root.step.is_some() && self.memset_roots.contains(&root.base_root) {
                    last = Some(body.clobber_anywhere(start, location));
                }
                Contents::left_by(body, last, location, ty)
            }
        };
        if is_thorough
            && contents.is_none()
            && let Some(value) = last.and_then(|last| assembly::assemble(body, load, location, last))
        {
            return Some(value);
        }
        let Some(contents) = contents.filter(|_| body.permit("loads replaced by known values", load)) else {
            self.record(body, location.pointer, nearest, load, load);
            return None;
        };
        // The next query at this address need look no further back than here.
        if let Contents::Moved(source, ref coercion) = contents
            && is_exact
            && coercion.is_identity()
        {
            self.record(body, location.pointer, nearest, source, load);
        }
        Some(contents.materialize(body, Position::Before(load), load))
    }

    /// Notes a fill or a zeroed allocation.
    pub fn visit_memset(&mut self, body: &mut Body<'_>, call: Value) {
        let start = if body.known(call) == Known::Memset { body.operand(call, 0) } else { call };
        let root = body.pointer(start).root;
        self.memset_roots.insert(body.alias().root(root).base_root);
    }

    /// Whether a plain store writes what is there already, and so must be erased.
    #[inline]
    pub fn visit_store(&mut self, body: &mut Body<'_>, store: Value) -> bool {
        let location = body.location(store);
        let nearest = self.nearest(body, location.pointer, body.block_of(store));
        // Storage may be reused at another type, so a store that changes the tag does change something.
        let is_written_back = nearest.map(|index| self.all[index as usize]).is_some_and(|seen| {
            moved_value(body, seen.source) == body.operand(store, 0)
                && !merge::restricts_contents(body, seen.source)
                && body.location(seen.source).tags.ty == location.tags.ty
                && body
                    .clobber(body.state_before(store), &Query::new(location.untyped(), seen.block), seen.state)
                    .is_none()
                && !(body.op(seen.source) == Op::Load && retyping::may_change_type(body, &[seen.source, store]))
                && body.permit("stores of what is there already", store)
        });
        if !is_written_back {
            self.record(body, location.pointer, nearest, store, store);
        }
        is_written_back
    }
}

/// Whether all that may have written what a load reads, from `clobber` back to the sighting, wrote the same again.
fn is_kept(body: &mut Body<'_>, seen: &Sighting, load: Value, mut clobber: Option<Access>) -> bool {
    let value = moved_value(body, seen.source);
    for _ in 0..MOST_HARMLESS_WRITES {
        let Some(def) = clobber else { break };
        let writer = body.inst_of(def).filter(|&writer| contents::keeps(body, writer, value, body.align(load)));
        let Some(writer) = writer else { return false };
        let query = Query::new(body.location(load), seen.block);
        clobber = body.clobber(body.state_before(writer), &query, seen.state);
    }
    clobber.is_none()
}
