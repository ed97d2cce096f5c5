//! Finds loads whose value is available, and stores that change nothing.
//!
//! ```text
//! %a = load i32, ptr %p               %a = load i32, ptr %p
//! store i32 0, ptr %other       =>    store i32 0, ptr %other
//! %b = load i32, ptr %p               ; %b is %a
//! store i32 %a, ptr %p
//! ```
//!
//! The earlier access dominates the later one, and a clobber query shows that nothing writes the location in between.
//! Where something does, the value may still be what that write [left](Contents::left_by).

use memopt_cfg::Block;
use memopt_ir::{Op, Position, Type, Value};
use memopt_memssa::Access;
use rustc_hash::{FxHashMap, FxHashSet};

use super::assembly;
use super::written::WrittenWords;
use crate::analysis::alias::{Location, Pointer, Query, RootId};
use crate::body::{Body, Kept};
use crate::facts::{Known, effects};
use crate::legality::contents::{self, Contents, MOST_HARMLESS_WRITES, moved_value};
use crate::legality::{merge, retyping};

/// How many changes of type to look back through at one address. Even a union is seldom used at more.
const TYPES_TRIED: usize = 4;
/// A load is looked for inside aligned accesses of up to this many bytes, which is the size of common vectors.
const WIDEST_ENCLOSING: i64 = 16;

/// A point at which memory was known to hold what `source` moved.
#[derive(Clone, Copy)]
struct Available {
    source: Value,
    block: Block,
    state: Access,
    ty: Type,
    /// The nearest one that dominates it, at the same address.
    parent: Option<u32>,
    /// The nearest such one that has another type.
    other_type: Option<u32>,
}

/// The number of a pointer that has been accessed.
#[derive(Clone, Copy)]
struct Address(u32);

/// An earlier access that has all the bytes of a load, unless they have been written since.
struct Covering {
    available: Available,
    contents: Contents,
}

/// Why the value of a load is not known.
struct Unknown {
    /// The last write that may have changed its location, unless that is sure to give it no byte.
    clobber: Option<Access>,
}

/// The accesses that dominate the current point of a sweep in dominator-tree preorder.
pub(super) struct AvailableLoads {
    all: Vec<Available>,
    addresses: FxHashMap<Pointer, Address>,
    /// By address, its last entry that may still dominate.
    latest: Vec<Option<u32>>,
    /// The roots, without indices, at which the sweep has met a `memset` or a zeroed allocation.
    memset_roots: FxHashSet<RootId>,
    written: WrittenWords,
}

impl AvailableLoads {
    pub fn with_capacity(capacity: usize) -> Self {
        Self {
            all: Vec::with_capacity(capacity),
            addresses: FxHashMap::with_capacity_and_hasher(capacity, Default::default()),
            latest: Vec::with_capacity(capacity),
            memset_roots: Default::default(),
            written: WrittenWords::default(),
        }
    }

    #[inline]
    fn address(&mut self, pointer: Pointer) -> Address {
        *self.addresses.entry(pointer).or_insert_with(|| {
            self.latest.push(None);
            Address(self.latest.len() as u32 - 1)
        })
    }

    /// The nearest entry at this address that dominates the block. The sweep has left the others behind for good.
    #[inline]
    fn nearest(&mut self, body: &Body<'_>, address: Address, block: Block) -> Option<u32> {
        let latest = &mut self.latest[address.0 as usize];
        loop {
            let available = &self.all[(*latest)? as usize];
            if body.dominators().dominates(available.block, block) {
                return *latest;
            }
            *latest = available.parent;
        }
    }

    /// Notes that memory holds what `source` moved, just after the access `point`.
    #[inline]
    fn record(&mut self, body: &Body<'_>, address: Address, parent: Option<u32>, source: Value, point: Value) {
        let ty = body.ty(moved_value(body, source));
        let other_type = match parent.map(|index| &self.all[index as usize]) {
            Some(parent) if parent.ty == ty => parent.other_type,
            _ => parent,
        };
        self.latest[address.0 as usize] = Some(self.all.len() as u32);
        let block = body.block_of(point);
        self.all.push(Available { source, block, state: body.state_after(point), ty, parent, other_type });
    }

    /// The nearest entry, from `nearest` up, that has a `ty` at `offset`.
    #[inline]
    fn covering(&self, body: &mut Body<'_>, mut nearest: Option<u32>, offset: u64, ty: Type) -> Option<Covering> {
        for _ in 0..TYPES_TRIED {
            let available = self.all[nearest? as usize];
            if let Some(contents) = Contents::moved_by(body, available.source, offset, ty) {
                return Some(Covering { available, contents });
            }
            nearest = available.other_type;
        }
        None
    }

    /// A wider access that starts at a rounder offset.
    fn enclosing(&mut self, body: &mut Body<'_>, location: &Location, load: Value) -> Option<Covering> {
        if location.size()? >= WIDEST_ENCLOSING as u64 {
            return None;
        }
        let mut start = location.pointer;
        while start.offset % WIDEST_ENCLOSING != 0 {
            // Clears the lowest bit.
            start.offset &= start.offset - 1;
            let Some(&address) = self.addresses.get(&start) else { continue };
            let nearest = self.nearest(body, address, body.block_of(load));
            let found = self.covering(body, nearest, location.pointer.offset.abs_diff(start.offset), body.ty(load));
            if found.is_some() {
                return found;
            }
        }
        None
    }

    /// The value that replaces a plain or `unordered` load, if there is one.
    #[inline]
    pub fn visit_load(&mut self, body: &mut Body<'_>, load: Value, is_thorough: bool) -> Option<Value> {
        let location = body.location(load);
        let address = self.address(location.pointer);
        let nearest = self.nearest(body, address, body.block_of(load));
        let mut covering = self.covering(body, nearest, 0, body.ty(load));
        let has_same_address = covering.is_some();
        if !has_same_address && is_thorough {
            covering = self.enclosing(body, &location, load);
        }
        let known = match covering {
            Some(covering) => since_earlier_access(body, load, location, covering),
            None => self.left_by_last_write(body, load, location),
        };
        match known {
            Ok(contents) if contents.suits(body, load) && body.permit("loads replaced by known values", load) => {
                // The next query at this address need look no further back than here.
                if let Contents::Moved(source, ref coercion) = contents
                    && has_same_address
                    && coercion.is_identity()
                {
                    self.record(body, address, nearest, source, load);
                }
                return Some(contents.materialize(body, Position::Before(load), load));
            }
            Err(Unknown { clobber: Some(clobber) }) if is_thorough && effects::is_plain_access(body, load) => {
                match assembly::plan(body, load, location, clobber) {
                    Some(Ok(parts)) if body.permit("loads assembled from several writes", load) => {
                        return Some(assembly::join(body, load, parts));
                    }
                    Some(Err(refusal)) => body.journal.count(refusal.statistic(), 1),
                    _ => {}
                }
            }
            _ => {}
        }
        self.record(body, address, nearest, load, load);
        None
    }

    /// The value of a load that no earlier access covers.
    #[inline]
    fn left_by_last_write(&self, body: &mut Body<'_>, load: Value, location: Location) -> Result<Contents, Unknown> {
        // A write that gives the load its value dominates it, so the sweep has seen it.
        if !self.written.may_cover(body, &location) && !contents::may_be_preset(body, &location) {
            return Err(Unknown { clobber: None });
        }
        let start = body.state_before(load);
        let anchor = body.alias().anchor(&location);
        let floor = body.ssa().entry_state(anchor);
        let mut clobber = last_write(body, start, &Query::new(location, anchor), floor);
        let root = body.alias().root(location.pointer.root);
        // The `memset` may be above the block that computes an index.
        if clobber.is_none() && root.step.is_some() && self.memset_roots.contains(&root.base_root) {
            clobber = Some(body.clobber_anywhere(start, location));
        }
        Contents::left_by(body, clobber, location, body.ty(load)).ok_or(Unknown { clobber })
    }

    /// What all the lanes of a masked load hold, enabled or not, if unmasked accesses have shown that.
    pub fn whole_vector(&mut self, body: &mut Body<'_>, call: Value) -> Option<Contents> {
        // Targets disagree on where a masked access finds a lane that is smaller than its slot in an array.
        body.types().array_element(body.ty(call))?;
        let location = body.location(call);
        let address = self.address(location.pointer);
        let nearest = self.nearest(body, address, body.block_of(call));
        match self.covering(body, nearest, 0, body.ty(call)) {
            Some(covering) => since_earlier_access(body, call, location, covering).ok(),
            None => self.left_by_last_write(body, call, location).ok(),
        }
    }

    /// Notes a volatile or atomic access, which stays whatever is known.
    pub fn visit_special(&mut self, body: &mut Body<'_>, access: Value) {
        if body.op(access) == Op::Store {
            let location = body.location(access);
            self.written.add_store(body, &location);
        }
        if contents::shows_later_loads(body, access) {
            let address = self.address(body.location(access).pointer);
            let nearest = self.nearest(body, address, body.block_of(access));
            self.record(body, address, nearest, access, access);
        }
    }

    /// Notes the destination of a copy or a `memset`.
    pub fn visit_intrinsic(&mut self, body: &mut Body<'_>, call: Value) {
        let destination = body.location(call);
        self.written.add_intrinsic(body, &destination);
    }

    /// Notes a `memset` or a zeroed allocation.
    pub fn visit_memset(&mut self, body: &mut Body<'_>, call: Value) {
        let start = if body.known(call) == Known::Memset { body.operand(call, 0) } else { call };
        let root = body.pointer(start).root;
        self.memset_roots.insert(body.alias().root(root).base_root);
    }

    /// Whether a plain store writes what is there already, and so must be erased.
    #[inline]
    pub fn visit_store(&mut self, body: &mut Body<'_>, store: Value) -> bool {
        let location = body.location(store);
        self.written.add_store(body, &location);
        let address = self.address(location.pointer);
        let nearest = self.nearest(body, address, body.block_of(store));
        if let Some(nearest) = nearest
            && changes_nothing(body, store, location, &self.all[nearest as usize])
            && body.permit("stores of what is there already", store)
        {
            return true;
        }
        self.record(body, address, nearest, store, store);
        false
    }
}

/// A clobber query that looks past a few volatile loads.
#[inline]
fn last_write(body: &mut Body<'_>, start: Access, query: &Query, floor: Access) -> Option<Access> {
    let mut clobber = body.clobber(start, query, floor)?;
    for _ in 0..MOST_HARMLESS_WRITES {
        let Some(load) = body.inst_of(clobber).filter(|&def| contents::only_reads(body, def)) else { break };
        clobber = body.clobber(body.state_before(load), query, floor)?;
    }
    Some(clobber)
}

/// The value of a load that an earlier access covers.
#[inline]
fn since_earlier_access(
    body: &mut Body<'_>,
    load: Value,
    location: Location,
    Covering { available, contents }: Covering,
) -> Result<Contents, Unknown> {
    let start = body.state_before(load);
    let clobber = last_write(body, start, &Query::new(location, available.block), available.state);
    if clobber.is_none() {
        return Ok(contents);
    }
    if let Some(writer) = body.witness() {
        body.journal.refuse(load, Kept::Clobbered { earlier: available.source, writer });
    }
    if let Some(written) = Contents::left_by(body, clobber, location, body.ty(load)) {
        return Ok(written);
    }
    if contents.is_free() && is_only_rewritten(body, &available, load, clobber) {
        return Ok(contents);
    }
    Err(Unknown { clobber })
}

/// Whether all that may have written what a load reads, from `clobber` back to `available`, wrote the same again.
fn is_only_rewritten(body: &mut Body<'_>, available: &Available, load: Value, mut clobber: Option<Access>) -> bool {
    let value = moved_value(body, available.source);
    for _ in 0..MOST_HARMLESS_WRITES {
        let Some(def) = clobber else { break };
        let Some(writer) = body.inst_of(def) else { return false };
        if !contents::keeps(body, writer, value, body.align(load)) {
            return false;
        }
        let query = Query::new(body.location(load), available.block);
        clobber = body.clobber(body.state_before(writer), &query, available.state);
    }
    clobber.is_none()
}

/// Whether a store writes what `available`, at the same address, has shown to be there.
#[inline]
fn changes_nothing(body: &mut Body<'_>, store: Value, location: Location, available: &Available) -> bool {
    let source = available.source;
    if moved_value(body, source) != body.operand(store, 0)
        || merge::restricts_contents(body, source)
        || !effects::is_unordered_access(body, source)
    {
        return false;
    }
    // Storage may be reused at another type, so a store that changes the TBAA tag does change something.
    if body.location(source).tags.ty != location.tags.ty {
        return false;
    }
    let query = Query::new(location.untyped(), available.block);
    body.clobber(body.state_before(store), &query, available.state).is_none()
        && !(body.op(source) == Op::Load && retyping::may_change_type(body, &[source, store]))
}
