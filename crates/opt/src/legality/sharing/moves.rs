//! Corrects alias analysis for the slots that have moved, so that it need not sweep the function after each move.

use memopt_ir::Value;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::alias::{AliasTags, Location, Part, Pointer};
use crate::body::Body;
use crate::facts::Extent;
use crate::legality::slot::Slot;

/// The slots that have moved since underlying objects were last swept.
#[derive(Default)]
pub(crate) struct Moves {
    homes: FxHashMap<Value, Location>,
    /// The objects that hold those homes.
    hosts: FxHashSet<Value>,
    /// Whether one of those homes may be in several objects.
    has_unknown_host: bool,
    /// What their accesses touched before. A call that was given a slot stays inside that slot's part of the home,
    /// which its new argument no longer shows.
    earlier_parts: FxHashMap<Value, Vec<Part>>,
}

impl Moves {
    /// Notes a move that is about to be made.
    pub fn add(&mut self, body: &mut Body<'_>, slot: &Slot, home: Location) {
        self.homes.insert(slot.alloca, home);
        self.hosts.extend(body.alias().root(home.pointer.root).underlying.object());
        self.has_unknown_host |= body.alias().root(home.pointer.root).underlying.object().is_none();
        for used in slot.accesses() {
            self.earlier_parts.entry(used.inst).or_insert_with(|| body.parts(used.inst).to_vec());
        }
    }

    /// Whether a slot may have moved into the object, so that clobber queries may miss some of the writes to it.
    pub(super) fn may_have_entered(&self, object: Value) -> bool {
        self.has_unknown_host || self.hosts.contains(&object)
    }

    /// The instruction's part with this index, at the place where it is now.
    pub(super) fn part(&self, body: &mut Body<'_>, inst: Value, index: usize) -> Option<Part> {
        let part = match self.earlier_parts.get(&inst) {
            Some(parts) => *parts.get(index)?,
            None => *body.parts(inst).get(index)?,
        };
        Some(Part { location: self.translate(body, part.location), ..part })
    }

    /// Where a location that the analysis gave is now.
    fn translate(&self, body: &Body<'_>, mut location: Location) -> Location {
        loop {
            let root = body.alias().root(location.pointer.root);
            let Some(home) = root.underlying.object().and_then(|object| self.homes.get(&object)) else {
                return location;
            };
            location = match location.extent.limit() {
                Some(_) if root.step.is_none() && root.base == root.underlying.object() => {
                    let pointer = body.alias().advance(home.pointer, location.pointer.offset);
                    Location { pointer, extent: location.extent, ..*home }
                }
                _ => Location { extent: home.size().map_or(Extent::Anywhere, Extent::AtMost), ..*home },
            };
        }
    }

    /// The exact place that an address names now.
    pub fn pointer(&self, body: &mut Body<'_>, address: Value) -> Option<Pointer> {
        let location = body.locate(address, Extent::Exactly(0), AliasTags::default());
        let location = self.translate(body, location);
        location.size().map(|_| location.pointer)
    }
}
