//! What else uses a value's memory, in the code during which a local copy would stand for it.
//!
//! A trial shows only that the copy saves accesses. These are the signs that it would also change what the code does.

use memopt_cfg::Graph;
use memopt_ir::{Function, GlobalId, Memory, ModRef, Value};
use memopt_opt::inquiry::Address;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::debug::Debug;
use crate::insts::{LoadOrStore, instructions};
use crate::subject::Subject;

/// How many functions are searched, nearest first, for a use of a global.
const CALLEES_SEARCHED: usize = 24;

/// The instructions that may run after `earlier` and before `later`.
pub(super) fn between(subject: &Subject<'_>, earlier: Value, later: Value) -> Vec<Value> {
    let (f, (dominators, _)) = (subject.case.original(), subject.case.flow());
    let (first, last) = (f.block_of(earlier), f.block_of(later));
    let start = dominators.common_dominator(first, last);
    let (mut blocks, mut seen) = (vec![last], FxHashSet::from_iter([last]));
    let mut next = 0;
    while let Some(&block) = blocks.get(next) {
        next += 1;
        if block != start && block != first {
            blocks.extend(f.predecessors(block).iter().filter(|&&from| seen.insert(from)));
        }
    }
    let is_between = |&inst: &Value| {
        let block = f.block_of(inst);
        let is_after = if block == first { f.comes_before(earlier, inst) } else { block != start || block == last };
        is_after && (block != last || f.comes_before(inst, later))
    };
    blocks.into_iter().flat_map(|block| f.insts(block)).filter(is_between).collect()
}

/// Whether a call is passed the object that holds an address, and may have this effect on it.
pub(super) fn is_handed(
    debug: &Debug<'_>,
    subject: &mut Subject<'_>,
    call: Value,
    address: &Address,
    effect: ModRef,
) -> bool {
    let f = subject.case.original();
    let (details, arguments) = (*f.call(call), f.call_arguments(call).to_vec());
    if details.is_intrinsic || !details.attrs.memory.on(Memory::ARGUMENTS).any(effect) {
        return false;
    }
    arguments.into_iter().enumerate().any(|(index, argument)| {
        let f = subject.case.original();
        let attrs = f.argument_attrs(call)[index];
        let is_const = details.callee.is_some_and(|callee| debug.points_to_const(callee, index));
        let allowed = if is_const { attrs.access & ModRef::READ } else { attrs.access };
        if !allowed.any(effect) || !f.types().is_pointer(f.ty(argument)) {
            return false;
        }
        subject.case.address(argument).is_some_and(|handed| {
            // A reference to one member says how large that is, and does not reach the next.
            let is_bounded = attrs.dereferenceable > 0 && handed.offset > 0;
            let reach = if is_bounded { attrs.dereferenceable.into() } else { i64::MAX };
            handed.base == address.base && (0..reach).contains(&address.offset.wrapping_sub(handed.offset))
        })
    })
}

/// The globals that each function of a module loads and stores by name.
pub(super) struct GlobalUses {
    /// The index of each function's subject.
    places: FxHashMap<GlobalId, usize>,
    scanned: FxHashMap<GlobalId, Uses>,
}

#[derive(Default)]
struct Uses {
    effects: FxHashMap<GlobalId, ModRef>,
    callees: Vec<GlobalId>,
}

impl GlobalUses {
    pub fn new(subjects: &[Subject<'_>]) -> Self {
        Self { places: subjects.iter().map(Subject::id).zip(0..).collect(), scanned: FxHashMap::default() }
    }

    /// Whether a function, or one near it that it calls, is seen to have this effect on a global.
    pub fn has(&mut self, subjects: &[Subject<'_>], function: GlobalId, global: GlobalId, effect: ModRef) -> bool {
        let (mut queue, mut next) = (vec![function], 0);
        while let Some(&id) = queue.get(next) {
            next += 1;
            let Some(&place) = self.places.get(&id) else { continue };
            let uses = self.scanned.entry(id).or_insert_with(|| Uses::of(subjects[place].case.original()));
            if uses.effects.get(&global).is_some_and(|found| found.any(effect)) {
                return true;
            }
            for &callee in &uses.callees {
                if queue.len() < CALLEES_SEARCHED && !queue.contains(&callee) {
                    queue.push(callee);
                }
            }
        }
        false
    }
}

impl Uses {
    fn of(f: &Function<'_>) -> Self {
        let mut uses = Self::default();
        for inst in instructions(f) {
            if f.op(inst).is_call() && !f.call(inst).is_intrinsic {
                uses.callees.extend(f.call(inst).callee);
            }
            let Some(LoadOrStore { address, effect, .. }) = LoadOrStore::of(f, inst) else { continue };
            if let Some(global) = f.as_global_offset(address).and_then(|(base, _)| f.as_global(base)) {
                *uses.effects.entry(global).or_default() |= effect;
            }
        }
        uses
    }
}
