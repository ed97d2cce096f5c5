//! Finds the function that each allocation's blocks do not outlive: the one that has the call, or a near caller.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};

use memopt_cfg::{Dominators, Graph, Loops};
use memopt_ir::{FnFlags, Function, GlobalFlags, GlobalId, GlobalKind, Linkage, Module, Op, Value, ValueFlags};
use rustc_hash::{FxHashMap, FxHashSet};

use super::allowance::Allowance;
use super::bodies::Bodies;
use super::contexts::{Contexts, Path, Site};
use super::escape::Escape;
use super::must_free;
use super::rewrite::Action;
use super::verdict::Verdicts;
use crate::body::HeapRefusal as Refusal;
use crate::facts::Language;
use crate::ipo::CallGraph;
use crate::legality::allocator::{self, Primitive};
use crate::legality::sibling_calls::last_calls;
use crate::module_passes::plan::Planner;

/// How many callers up a block may be placed. `push` reaches `malloc` through three, if `__rust_alloc` is not inlined.
const MOST_CALLERS: usize = 4;
/// The steps that the analyses in one function may take, in any case and for each of its values. One allocation gets
/// half of what is left, so that it cannot starve the others.
const STEPS_PER_OWNER: usize = 8000;
const STEPS_PER_VALUE: usize = 10;
/// The steps that all analyses together may take, for each instruction of the module and in any case.
const STEPS_PER_INSTRUCTION: usize = 3;
const LEAST_STEPS: usize = 200_000;
/// What it costs to start an analysis.
const STEPS_TO_START: usize = 20;
/// The most instructions in the callees between an owner and an allocation, which are all cloned.
const MOST_SIZE_ON_PATH: usize = 300;

/// Allocations whose blocks take each other's place, and that do not outlive one function.
#[derive(Default)]
pub(super) struct Family {
    /// The calls that get a test, from that function.
    pub actions: Vec<(Path, Action)>,
    /// The size of each allocation, if it is constant.
    pub sizes: Vec<Option<u64>>,
    /// The function's own calls that may now touch its frame, and are marked `tail`.
    pub tail_calls: Vec<Value>,
    /// The index of the verdict on each allocation.
    pub verdicts: Vec<usize>,
}

impl Family {
    /// A callee that allocates in one of several places still gives one block, so such families are joined.
    fn add_to(self, families: &mut Vec<Self>) {
        let call = self.actions[0].0[0];
        let is_alike = |other: &&mut Self| other.actions[0].0[0] == call && other.frees().eq(self.frees());
        let Some(alike) = families.iter_mut().find(is_alike) else { return families.push(self) };
        for action in self.actions {
            if !alike.actions.contains(&action) {
                alike.actions.push(action);
            }
        }
        alike.sizes.extend(self.sizes);
        alike.tail_calls.extend(self.tail_calls);
        alike.verdicts.extend(self.verdicts);
    }

    fn frees(&self) -> impl Iterator<Item = &Path> {
        self.actions.iter().filter(|(_, action)| *action == Action::Free).map(|(path, _)| path)
    }
}

pub(super) struct Found {
    pub families: BTreeMap<GlobalId, Vec<Family>>,
    pub verdicts: Verdicts,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Candidate {
    owner: GlobalId,
    path: Path,
}

pub(super) struct Search<'s, 'a> {
    bodies: &'s Bodies<'a>,
    planner: &'s Planner<'a>,
    /// By global: whether the program can come to it other than through a `cold` function, such as a panic's start.
    is_warm: Vec<bool>,
    steps: Allowance<'s, 'a>,
    spent_by_owner: FxHashMap<GlobalId, usize>,
    verdicts: Verdicts,
    /// The members of the families that were looked at.
    settled: FxHashSet<Candidate>,
    /// By function, once asked for: its calls by name that may run often.
    calls: FxHashMap<GlobalId, FxHashMap<GlobalId, Vec<Value>>>,
    /// By function and number of calls, once asked for: whether a warm function is at most that far above it.
    has_warm_caller: FxHashMap<(GlobalId, usize), bool>,
}

impl<'s, 'a> Search<'s, 'a> {
    pub fn new(bodies: &'s Bodies<'a>, planner: &'s Planner<'a>) -> Self {
        Self {
            bodies,
            planner,
            is_warm: warm_globals(planner.module(), planner.graph),
            steps: Allowance::new(bodies, LEAST_STEPS, 100 * STEPS_PER_INSTRUCTION),
            spent_by_owner: FxHashMap::default(),
            verdicts: Verdicts::default(),
            settled: FxHashSet::default(),
            calls: FxHashMap::default(),
            has_warm_caller: FxHashMap::default(),
        }
    }

    pub fn run(mut self) -> Found {
        let mut families = BTreeMap::new();
        let mut candidates = self.allocations();
        while let Some(candidate) = candidates.pop_front() {
            if self.settled.contains(&candidate) {
                continue;
            }
            match self.examine(&candidate) {
                Ok(family) if self.may_own(candidate.owner) => {
                    family.add_to(families.entry(candidate.owner).or_default());
                }
                Ok(_) => {}
                Err(Refusal::OutlivesFunction) => {
                    let count = candidates.len();
                    self.add_callers(&candidate, &mut candidates);
                    self.verdicts.refusals.extend((candidates.len() == count).then_some(Refusal::OutlivesFunction));
                }
                Err(refusal) => self.verdicts.refusals.push(refusal),
            }
        }
        Found { families, verdicts: self.verdicts }
    }

    fn may_own(&self, function: GlobalId) -> bool {
        let global = self.planner.module().global(function);
        self.is_warm[function.index()]
            && !global.attrs.flags.has(FnFlags::OPTSIZE)
            && !global.flags.has(GlobalFlags::DEFINED_ELSEWHERE)
    }

    /// Whether a function, or one that is at most `calls` above it, may own a buffer.
    fn is_worth_reading(&mut self, function: GlobalId, calls: usize) -> bool {
        if self.planner.is_claimed(function) {
            return false;
        }
        if self.may_own(function) || calls == 0 {
            return self.may_own(function);
        }
        if let Some(&known) = self.has_warm_caller.get(&(function, calls)) {
            return known;
        }
        let is_worth = self.planner.callers(function).iter().any(|&caller| self.is_worth_reading(caller, calls - 1));
        self.has_warm_caller.insert((function, calls), is_worth);
        is_worth
    }

    fn allocations(&mut self) -> VecDeque<Candidate> {
        let bodies = self.bodies;
        let mut candidates = VecDeque::new();
        let module = self.planner.module();
        for &owner in module.definitions() {
            let mut callees: Vec<GlobalId> = self.planner.graph.mentions(owner).map(|(named, _)| named).collect();
            callees.retain(|&callee| {
                allocator::primitive_named(module, callee).is_some_and(|primitive| primitive != Primitive::Free)
            });
            callees.sort_unstable();
            callees.dedup();
            if callees.is_empty() || !self.is_worth_reading(owner, MOST_CALLERS) {
                continue;
            }
            let Ok(f) = bodies.get(owner) else { continue };
            for callee in callees {
                let calls = self.calls_of(f, callee).into_iter().filter(|&call| starts_block(bodies, f, call));
                candidates.extend(calls.map(|call| Candidate { owner, path: Path::from_slice(&[call]) }));
            }
        }
        candidates
    }

    fn add_callers(&mut self, candidate: &Candidate, candidates: &mut VecDeque<Candidate>) {
        let Some(calls_left) = MOST_CALLERS.checked_sub(candidate.path.len()) else { return };
        if !self.planner.has_exact_body(candidate.owner) || self.size_on_path(candidate) > MOST_SIZE_ON_PATH {
            return;
        }
        for &caller in self.planner.callers(candidate.owner) {
            if self.steps.up_to(1) == 0 || !self.is_worth_reading(caller, calls_left) {
                continue;
            }
            let Ok(f) = self.bodies.get(caller) else { continue };
            for call in self.calls_of(f, candidate.owner) {
                self.steps.spend(STEPS_TO_START);
                let path = [call].into_iter().chain(candidate.path.iter().copied()).collect();
                candidates.push_back(Candidate { owner: caller, path });
            }
        }
    }

    /// The instructions of the owner and of the callees that lead to the allocation.
    fn size_on_path(&self, candidate: &Candidate) -> usize {
        let mut function = Some(candidate.owner);
        let mut size = 0;
        for &call in &candidate.path {
            size += function.and_then(|id| self.bodies.outline(id)).map_or(0, |outline| outline.size);
            function = function.and_then(|id| self.bodies.get(id).ok()?.call(call).callee);
        }
        size
    }

    fn calls_of(&mut self, f: &Function<'_>, callee: GlobalId) -> Vec<Value> {
        let calls = self.calls.entry(f.id()).or_insert_with(|| calls_by_callee(f));
        calls.get(&callee).cloned().unwrap_or_default()
    }

    fn examine(&mut self, candidate: &Candidate) -> Result<Family, Refusal> {
        // Lending saves following callees, and works where they are unknown, but needs a proof of its own.
        match self.examine_once(candidate, self.bodies.language == Language::Rust) {
            Err(Refusal::LentAndMayLeak) => self.examine_once(candidate, false).map_err(|_| Refusal::LentAndMayLeak),
            result => result,
        }
    }

    fn examine_once(&mut self, candidate: &Candidate, may_lend: bool) -> Result<Family, Refusal> {
        let owner = self.bodies.get(candidate.owner)?;
        let spent = self.spent_by_owner.get(&candidate.owner).copied().unwrap_or(0);
        let granted = self.steps.up_to((STEPS_PER_OWNER + STEPS_PER_VALUE * owner.value_count() - spent) / 2);
        let steps_left = Cell::new(granted);
        let mut escape = Escape::new(Contexts::new(self.bodies, owner, &steps_left), may_lend);
        let family = escape.follow(&candidate.path).and_then(|()| self.family(&escape, owner));
        let taken = granted - steps_left.get();
        self.steps.spend(taken);
        self.spent_by_owner.insert(candidate.owner, spent + taken);
        if !matches!(family, Err(Refusal::OutlivesFunction)) {
            let member = |&call: &Site| Candidate { owner: candidate.owner, path: escape.contexts.path(call) };
            self.settled.extend(escape.allocations.iter().map(member));
        }
        // A family that is found is left only if its owner may have no buffer, or by a later decision.
        let verdicts = self.verdicts.add(&escape, family.as_ref().err().copied().unwrap_or(Refusal::Cold));
        family.map(|family| Family { verdicts, ..family })
    }

    fn family(&self, escape: &Escape<'_, '_>, owner: &Function<'_>) -> Result<Family, Refusal> {
        let contexts = &escape.contexts;
        if !escape.releases.iter().any(|&call| escape.primitive(call) == Some(Primitive::Free)) {
            return Err(Refusal::NeverFreed);
        }
        if escape.is_lent {
            must_free::check(escape)?;
        }
        let mut family = Family::default();
        let primitive = |call: Site| escape.primitive(call).expect("only primitives are recorded");
        for &call in &escape.allocations {
            if starts_block(self.bodies, contexts.function(call.context), call.value) {
                family.actions.push((contexts.path(call), Action::Allocate(primitive(call))));
                family.sizes.push(constant_size(contexts, call, primitive(call)));
            }
        }
        for &call in &escape.releases {
            let action = if primitive(call) == Primitive::Free { Action::Free } else { Action::Grow };
            family.actions.push((contexts.path(call), action));
        }
        let mut functions =
            escape.allocations.iter().chain(&escape.releases).flat_map(|&call| contexts.functions_to(call));
        if functions.any(|function| self.planner.is_claimed(function)) {
            return Err(Refusal::CannotClone);
        }
        family.tail_calls = tail_calls(escape, owner, &family)?;
        Ok(family)
    }
}

/// The calls that must lose their `tail` marker, which promises that they do not touch the caller's frame.
fn tail_calls(escape: &Escape<'_, '_>, owner: &Function<'_>, family: &Family) -> Result<Vec<Value>, Refusal> {
    escape.contexts.charge(owner.block_count())?;
    let last: FxHashSet<Value> = last_calls(owner).into_iter().collect();
    let redirected = family.actions.iter().filter(|(path, _)| path.len() > 1).map(|(path, _)| path[0]);
    let mut calls: Vec<Value> = escape.exposed_calls.iter().copied().chain(redirected).collect();
    calls.retain(|&call| owner.call(call).is_tail);
    if calls.iter().any(|call| last.contains(call) && !owner.call(*call).is_intrinsic) {
        return Err(Refusal::SiblingCall);
    }
    if escape.is_lent {
        // Any call may read a pointer that was kept, except the last: by then the block is freed.
        escape.contexts.charge(owner.value_count() / 4)?;
        let insts = owner.blocks().flat_map(|block| owner.insts(block));
        let is_tail = |&inst: &Value| owner.op(inst) == Op::Call && owner.call(inst).is_tail;
        calls.extend(insts.filter(is_tail).filter(|call| owner.call(*call).is_intrinsic || !last.contains(call)));
    }
    Ok(calls)
}

/// Whether a call may give a block that was not there before.
fn starts_block(bodies: &Bodies<'_>, f: &Function<'_>, call: Value) -> bool {
    match allocator::primitive(f, call) {
        Some(Primitive::Realloc) => {
            bodies.language != Language::Rust && !f.argument_attrs(call)[0].flags.has(ValueFlags::NONNULL)
        }
        Some(Primitive::Free) | None => false,
        Some(_) => true,
    }
}

fn constant_size(contexts: &Contexts<'_, '_>, call: Site, primitive: Primitive) -> Option<u64> {
    let argument = |index: usize| {
        let mut value = call.context.at(contexts.function(call.context).operand(call.value, index));
        while contexts.function(value.context).op(value.value) == Op::Argument {
            value = contexts.argument(value)?;
        }
        u64::try_from(contexts.function(value.context).as_unsigned(value.value)?).ok()
    };
    match primitive {
        Primitive::Malloc | Primitive::New => argument(0),
        Primitive::Calloc => Some(argument(0)?.saturating_mul(argument(1)?)),
        Primitive::Realloc => argument(1),
        Primitive::CreateString | Primitive::Free => None,
    }
}

/// A function's calls by name, if they may run often. Those do not that only an exception leads to, that lead straight
/// to a failure, or that are in `main` and in no loop.
fn calls_by_callee(f: &Function<'_>) -> FxHashMap<GlobalId, Vec<Value>> {
    let mut calls = FxHashMap::<_, Vec<_>>::default();
    let loops_of_main = (f.header().name() == b"main").then(|| Loops::new(f, &Dominators::new(f)));
    let mut is_seen = vec![false; f.block_count()];
    let mut pending = vec![f.entry()];
    while let Some(block) = pending.pop() {
        let is_failure = f.op(f.terminator(block)) == Op::Unreachable;
        if std::mem::replace(&mut is_seen[block.index()], true) || f.is_pad(block) || is_failure {
            continue;
        }
        pending.extend(f.successors(block).iter().rev());
        if loops_of_main.as_ref().is_some_and(|loops| !loops.in_cycle(block)) {
            continue;
        }
        for inst in f.insts(block).filter(|&inst| f.op(inst).is_call() && !f.call(inst).is_intrinsic) {
            if let Some(callee) = f.call(inst).callee {
                calls.entry(callee).or_default().push(inst);
            }
        }
    }
    calls
}

fn warm_globals(module: &Module<'_>, graph: &CallGraph) -> Vec<bool> {
    let mut is_warm = vec![false; module.globals().len()];
    let is_root = |&id: &GlobalId| {
        let global = module.global(id);
        global.linkage != Linkage::Local || global.kind == GlobalKind::Alias
    };
    let mut pending: Vec<GlobalId> = module.globals().filter(is_root).collect();
    while let Some(id) = pending.pop() {
        if !module.global(id).attrs.flags.has(FnFlags::COLD) && !std::mem::replace(&mut is_warm[id.index()], true) {
            match module.global(id).kind {
                GlobalKind::Function => pending.extend(graph.mentions(id).map(|(named, _)| named)),
                _ => pending.extend(module.mentions(id).map(|(named, _)| named)),
            }
        }
    }
    is_warm
}
