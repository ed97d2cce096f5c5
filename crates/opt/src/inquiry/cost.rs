//! Counts a function's accesses, so that two versions of it can be compared.

use memopt_ir::{Function, Op, Value};
use rustc_hash::FxHashMap;

use crate::body::Body;
use crate::facts::{Known, Program};

/// An instruction, known by its place in the source. The copies that passes make of it have the same site.
pub type Site = usize;

/// An access counts as gone once it runs less than this share as often. It is just under a half, so that an access
/// which moves into one arm of an even branch still counts as there.
const REMAINDER: f64 = 0.49;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum AccessKind {
    Load,
    Store,
    Copy,
    Fill,
}

impl AccessKind {
    pub(super) fn of(program: &Program<'_>, f: &Function<'_>, inst: Value) -> Option<Self> {
        match (f.op(inst), program.known(f, inst)) {
            (Op::Load, _) => Some(Self::Load),
            (Op::Store, _) => Some(Self::Store),
            (_, Known::Memcpy | Known::Memmove) => Some(Self::Copy),
            (_, Known::Memset) => Some(Self::Fill),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Cost {
    frequency: f64,
    loop_depth: u32,
}

pub(super) struct Costs {
    by_site: FxHashMap<Site, Cost>,
    pub total: f64,
}

impl Costs {
    pub fn of(body: &Body<'_>) -> Self {
        let mut costs = Self { by_site: FxHashMap::default(), total: 0.0 };
        for &block in body.dominators().rpo() {
            for inst in body.insts(block).filter(|&inst| AccessKind::of(body.program, body, inst).is_some()) {
                let frequency = body.frequency().of(block);
                let cost = costs.by_site.entry(body.offset(inst)).or_default();
                cost.frequency += frequency;
                cost.loop_depth = cost.loop_depth.max(body.loops().block_depth(block));
                costs.total += frequency;
            }
        }
        // This is the site of every instruction that a pass made from nothing.
        costs.by_site.remove(&body.module().offset(body.id()));
        costs
    }

    /// The accesses that a later version lacks, or has in fewer loops or on far fewer paths, in source order.
    pub fn removed_in(&self, later: &Self) -> Vec<(Site, f64)> {
        let is_gone = |&(site, old): &(&Site, &Cost)| {
            let new = later.by_site.get(site);
            new.is_none_or(|new| new.loop_depth < old.loop_depth || new.frequency < old.frequency * REMAINDER)
        };
        let mut gone: Vec<_> = self.by_site.iter().filter(is_gone).map(|(&site, old)| (site, old.frequency)).collect();
        gone.sort_unstable_by_key(|&(site, _)| site);
        gone
    }
}
