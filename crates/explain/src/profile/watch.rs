//! Plans how a run can tell whether each blocker of a function is a real one.
//!
//! A slot in the stack frame remembers the address that an access last used, and what was there. The next access
//! compares. Being in the frame, it is private to one call on one thread.

use memopt_cfg::Loop;
use memopt_ir::{Type, Value};
use memopt_opt::inquiry::{AccessKind, Obstacle, Waste};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cache::{self, Modelled};
use super::range::{Length, Range, range_of};
use crate::subject::Subject;

/// A call to the runtime, just before an instruction unless it says otherwise.
pub(super) enum Probe {
    /// Forgets what a slot holds.
    Clear,
    /// Notes what an access left in memory, just after it.
    Remember(Range),
    /// Counts a repeat and a change, for the watch with this index.
    Compare(Range, usize),
    /// Counts an overlap with what the slot names, for the watch with this index.
    Overlap(Range, usize),
}

#[derive(Default)]
pub(super) struct Plan {
    /// The accesses that are watched.
    pub watches: Vec<Value>,
    /// The accesses that go through the modelled cache.
    pub modelled: Vec<Modelled>,
    pub slots: usize,
    /// Each with its instruction and its slot.
    pub probes: Vec<(Value, usize, Probe)>,
}

impl Plan {
    pub fn new(subject: &Subject<'_>) -> Self {
        let (mut plan, mut slots, mut watched) = (Self::default(), FxHashMap::default(), FxHashSet::default());
        let (f, (dominators, loops)) = (subject.case.original(), subject.case.flow());
        plan.modelled = cache::modelled_accesses(f, dominators);
        for obstacle in subject.case.obstacles.iter().filter(|obstacle| !obstacle.peers.is_empty()) {
            let Some(access) = subject.original_of(obstacle.access).filter(|&access| watched.insert(access)) else {
                continue;
            };
            let blocker = obstacle.blocker.and_then(|blocker| subject.original_of(blocker));
            let (Some(range), Some(Reach { sources, region, clear })) =
                (range_of(f, access), reach(subject, obstacle, access, blocker))
            else {
                continue;
            };
            let slot = *slots.entry((sources.as_ptr(), region, clear)).or_insert_with(|| {
                // What happened before a loop has no bearing on it.
                let originals = sources.iter().filter_map(|&source| subject.original_of(source));
                let originals =
                    originals.filter(|&source| region.is_none_or(|region| loops.contains(region, f.block_of(source))));
                let remember = originals.filter_map(|source| Some((source, Probe::Remember(range_of(f, source)?))));
                let probes = remember.chain(clear.map(|at| (at, Probe::Clear)));
                plan.probes.extend(probes.map(|(at, probe)| (at, plan.slots, probe)));
                plan.slots += 1;
                plan.slots - 1
            });
            let watch = plan.watches.len();
            plan.watches.push(access);
            if obstacle.waste != Waste::OverwrittenStore {
                plan.probes.push((access, slot, Probe::Compare(range, watch)));
            }
            if let Some((at, range)) = blocker.and_then(|at| Some((at, touched(subject, at, obstacle.blocker_reads)?)))
            {
                plan.probes.push((at, slot, Probe::Overlap(range, watch)));
            }
        }
        plan
    }
}

/// What a slot covers.
struct Reach<'a> {
    /// The accesses of the optimized function that fill it.
    sources: &'a [Value],
    region: Option<Loop>,
    /// Where in the original it is cleared.
    clear: Option<Value>,
}

fn reach<'a>(
    subject: &Subject<'_>,
    obstacle: &'a Obstacle,
    access: Value,
    blocker: Option<Value>,
) -> Option<Reach<'a>> {
    let (f, (dominators, loops)) = (subject.case.original(), subject.case.flow());
    match obstacle.waste {
        Waste::Copy => None,
        Waste::Reload => Some(Reach { sources: &obstacle.peers, region: None, clear: None }),
        Waste::OverwrittenStore => {
            let clear = Some(subject.original_of(obstacle.partner?)?);
            Some(Reach { sources: std::slice::from_ref(&obstacle.access), region: None, clear })
        }
        Waste::InvariantLoad | Waste::StoreInLoop => {
            let region = subject.loop_around(access, blocker)?;
            // The end of this block comes before every entry to the loop.
            let before = f.terminator(dominators.idom(loops.header(region))?);
            (!f.op(before).is_pad()).then_some(Reach {
                sources: &obstacle.peers,
                region: Some(region),
                clear: Some(before),
            })
        }
    }
}

/// What a blocker reads or writes, unless it is a call.
fn touched(subject: &Subject<'_>, blocker: Value, reads: bool) -> Option<Range> {
    let f = subject.case.original();
    let address = match subject.case.kind_of(f, blocker)? {
        AccessKind::Load | AccessKind::Store => return range_of(f, blocker),
        AccessKind::Copy => f.operand(blocker, usize::from(reads)),
        AccessKind::Fill => f.operand(blocker, 0),
    };
    let length = f.operand(blocker, 2);
    (f.ty(address) == Type::PTR && f.ty(length) == Type::I64)
        .then_some(Range { address, size: Length::Variable(length) })
}
