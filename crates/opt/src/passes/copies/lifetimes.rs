//! Gives two slots that become one the lifetime markers of their union, so that the frame does not grow.
//!
//! ```text
//! lifetime.start(%a)                   lifetime.start(%b)
//! lifetime.start(%b)
//! lifetime.end(%a)             =>
//! lifetime.end(%b)                     lifetime.end(%b)
//! ```
//!
//! A marker is kept if it is met while the other slot is dead. If that differs from path to path, all markers go, which
//! is always sound: the slot is then alive throughout. Costs a walk over the blocks in which each slot is alive.

use memopt_cfg::{Block, Graph};
use memopt_ir::Value;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::body::Body;
use crate::facts::Known;
use crate::legality::fuel::Fuel;
use crate::legality::slot::program_order;

pub(super) fn is_marker(body: &Body<'_>, inst: Value) -> bool {
    matches!(body.known(inst), Known::LifetimeStart | Known::LifetimeEnd)
}

/// Where one alloca is alive.
struct Lifetime {
    markers: Vec<Value>,
    by_block: FxHashMap<Block, Vec<Value>>,
    /// The blocks that it may enter alive.
    may_enter: FxHashSet<Block>,
}

fn starts(body: &Body<'_>, marker: Value) -> bool {
    body.known(marker) == Known::LifetimeStart
}

fn markers_of(body: &Body<'_>, alloca: Value) -> Vec<Value> {
    let mut markers: Vec<Value> = body.users(alloca).filter(|&user| is_marker(body, user)).collect();
    markers.sort_by(|&a, &b| program_order(body, a, b));
    markers
}

impl Lifetime {
    /// None if no marker starts it or one covers only a part, or if the fuel runs out.
    fn of(body: &Body<'_>, markers: &[Value], fuel: &mut Fuel) -> Option<Self> {
        let is_whole = markers.iter().all(|&marker| body.program.marked_object(body, marker).is_some());
        if !is_whole || !markers.iter().any(|&marker| starts(body, marker)) {
            return None;
        }
        let mut by_block = FxHashMap::<Block, Vec<Value>>::default();
        for &marker in markers {
            by_block.entry(body.block_of(marker)).or_default().push(marker);
        }
        let leaves_alive = |block: &&Block| by_block[*block].last().is_some_and(|&last| starts(body, last));
        let mut pending: Vec<Block> = by_block.keys().filter(leaves_alive).copied().collect();
        let mut may_enter = FxHashSet::default();
        while let Some(block) = pending.pop() {
            fuel.spend(1).ok()?;
            for &next in body.successors(block) {
                if may_enter.insert(next) && !by_block.contains_key(&next) {
                    pending.push(next);
                }
            }
        }
        Some(Self { markers: markers.to_vec(), by_block, may_enter })
    }

    /// Whether the last marker before `inst` in its block is a start, if there is one.
    fn started_in_block(&self, body: &Body<'_>, inst: Value) -> Option<bool> {
        let markers = self.by_block.get(&body.block_of(inst))?;
        let earlier = &markers[..markers.partition_point(|&marker| body.comes_before(marker, inst))];
        earlier.last().map(|&last| starts(body, last))
    }

    fn may_be_alive(&self, body: &Body<'_>, inst: Value) -> bool {
        self.started_in_block(body, inst).unwrap_or_else(|| self.may_enter.contains(&body.block_of(inst)))
    }

    /// Whether it is alive on every path to `inst`. `seen` has the blocks that earlier calls, which all said yes, found
    /// it to enter alive.
    fn is_surely_alive(&self, body: &Body<'_>, inst: Value, seen: &mut FxHashSet<Block>) -> bool {
        if let Some(is_started) = self.started_in_block(body, inst) {
            return is_started;
        }
        let mut pending = vec![body.block_of(inst)];
        while let Some(block) = pending.pop() {
            if !self.may_enter.contains(&block) {
                return false;
            }
            if !seen.insert(block) {
                continue;
            }
            for &from in body.predecessors(block) {
                match self.started_in_block(body, body.terminator(from)) {
                    Some(true) => {}
                    Some(false) => return false,
                    None => pending.push(from),
                }
            }
        }
        true
    }

    /// The markers that are met while `other` is dead. None if a start is needed on some paths and harmful on others.
    fn markers_outside(&self, body: &Body<'_>, other: &Self) -> Option<Vec<Value>> {
        let (inside, outside): (Vec<_>, _) = self.markers.iter().partition(|&&at| other.may_be_alive(body, at));
        let mut seen = FxHashSet::default();
        inside.iter().all(|&at| !starts(body, at) || other.is_surely_alive(body, at, &mut seen)).then_some(outside)
    }
}

/// What becomes of the markers when the slot `moved` moves into other memory.
pub(super) struct MergedLifetime {
    moved: Value,
    /// The slot that it moves into, if its home is one.
    host: Option<Value>,
    moved_markers: Vec<Value>,
    host_markers: Vec<Value>,
    /// The markers that make the host alive wherever either was. Without any, it is alive throughout.
    kept: FxHashSet<Value>,
}

impl MergedLifetime {
    pub fn plan(body: &Body<'_>, moved: Value, host: Option<Value>, fuel: &mut Fuel) -> Self {
        let moved_markers = markers_of(body, moved);
        let host_markers = host.map_or(Vec::new(), |host| markers_of(body, host));
        let kept = markers_of_union(body, &moved_markers, &host_markers, fuel).unwrap_or_default();
        Self { moved, host, moved_markers, host_markers, kept }
    }

    /// The most bytes that the frame may grow by, because the host is alive for longer and so shares its place with
    /// fewer other slots.
    pub fn frame_growth(&self, body: &Body<'_>) -> u64 {
        let Some(host) = self.host.filter(|_| !self.host_markers.is_empty()) else { return 0 };
        let size = |slot| body.program.object_size(body, slot).unwrap_or(0);
        let is_alive_throughout = self.kept.is_empty();
        if is_alive_throughout && !self.moved_markers.is_empty() {
            size(host)
        } else if is_alive_throughout || self.moved_markers.iter().any(|marker| self.kept.contains(marker)) {
            // Wherever the host is newly alive, the moved slot was.
            size(host).saturating_sub(size(self.moved))
        } else {
            0
        }
    }

    pub fn apply(self, body: &mut Body<'_>) {
        for marker in self.moved_markers.into_iter().chain(self.host_markers) {
            match self.host.filter(|_| self.kept.contains(&marker)) {
                Some(host) => {
                    let last = body.call_arguments(marker).len() - 1;
                    body.set_operand(marker, last, host);
                }
                None => body.erase(marker),
            }
        }
    }
}

fn markers_of_union(body: &Body<'_>, moved: &[Value], host: &[Value], fuel: &mut Fuel) -> Option<FxHashSet<Value>> {
    let host = Lifetime::of(body, host, fuel)?;
    let moved = Lifetime::of(body, moved, fuel)?;
    // Before LLVM 22, a marker has the size of its own object.
    if moved.markers.iter().any(|&marker| body.call_arguments(marker).len() != 1) {
        return None;
    }
    let kept = [moved.markers_outside(body, &host)?, host.markers_outside(body, &moved)?];
    Some(kept.into_iter().flatten().collect())
}
