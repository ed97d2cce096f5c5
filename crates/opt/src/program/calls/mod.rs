//! What functions learn of each other while they are optimized.
//!
//! Functions are read once, callees first. Each is summarized at once, so that its callers need not wait for the rest
//! of its passes. Only one that hopes for `noalias` parameters is put aside, until its callers have been read.

mod exclusive;
mod schedule;
mod summarize;
mod summary;
mod targets;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use memopt_ir::{Bundles, FnAttrs, FnFlags, Function, GlobalId, Type, Value, ValueAttrs, ValueFlags};
use rustc_hash::FxHashMap;

pub(crate) use self::exclusive::Parameters;
pub(crate) use self::schedule::Schedule;
use self::summarize::summarize;
pub(crate) use self::summary::{Listing, Place, Summary, Touch};
use self::targets::Targets;
use super::Program;
use crate::body::Body;

/// Summaries of recursive functions that still change after this many rounds are given up.
const MOST_ROUNDS: usize = 12;
/// Each parameter costs a walk over the function.
const MOST_PARAMETERS: usize = 32;

/// What one function knows of those that it calls, and of its callers.
#[derive(Clone, Default)]
pub(crate) struct Callees {
    /// By call: the summary, and whether it is still being worked out.
    summaries: FxHashMap<Value, (Arc<Summary>, bool)>,
    /// The address of each global that those name.
    addresses: FxHashMap<GlobalId, Value>,
    /// Its own parameters that every call lets it treat as `noalias`.
    pub exclusive: Parameters,
}

impl Callees {
    #[inline]
    pub fn get(&self, call: Value) -> Option<&Summary> {
        self.summaries.get(&call).map(|entry| &*entry.0)
    }

    #[inline]
    pub fn shared(&self, call: Value) -> Option<Arc<Summary>> {
        self.summaries.get(&call).map(|entry| entry.0.clone())
    }

    pub fn address(&self, global: GlobalId) -> Value {
        self.addresses[&global]
    }

    fn is_recursive(&self, call: Value) -> bool {
        self.summaries.get(&call).is_some_and(|entry| entry.1)
    }

    /// The attributes that a call will have once the summaries are installed.
    fn attrs(&self, body: &Body<'_>, call: Value) -> FnAttrs {
        let mut attrs = body.program.call_attrs(body, call);
        self.get(call).into_iter().for_each(|summary| attrs.add(&summary.attrs()));
        attrs
    }

    /// Lets the function's calls and its alias analysis know.
    fn install(mut self, body: &mut Body<'_>, calls: impl Iterator<Item = Value>) {
        self.addresses.clear();
        for (call, (summary, _)) in calls.filter_map(|call| Some((call, self.summaries.get(&call)?))) {
            body.assume_of_call(call, &summary.attrs());
            for (index, &captures) in summary.captures.iter().enumerate() {
                let is_copied = body.argument_attrs(call)[index].flags.has(ValueFlags::BYVAL);
                if body.types().is_pointer(body.ty(body.operand(call, index))) && !is_copied {
                    let mut attrs = ValueAttrs::default();
                    (attrs.access, attrs.captures) = (summary.effect_on(index), captures);
                    body.assume_of_argument(call, index, &attrs);
                }
            }
            for touch in &summary.touches {
                if let Place::Global(global) = touch.place {
                    self.addresses.entry(global).or_insert_with(|| body.global_address(global, Type::PTR));
                }
            }
        }
        body.alias.callees = self;
    }

    /// Tells the same to another copy of the function, in which the calls that are left have the same numbers.
    pub fn share_with(&self, body: &mut Body<'_>) {
        let calls: Vec<_> = self.summaries.keys().copied().filter(|&call| body.op(call).is_call()).collect();
        self.clone().install(body, calls.into_iter());
    }
}

/// What a function has to tell, and what it asks.
#[derive(Default)]
pub(crate) struct Findings {
    pub summary: Option<Arc<Summary>>,
    /// The parameters for which it should wait.
    pub hopes: Parameters,
}

type Verdicts = FxHashMap<GlobalId, Parameters>;

struct Waiting<T> {
    function: T,
    hopes: Parameters,
    callers_left: u32,
}

/// Shared by all threads. `T` is a function that has been put aside.
pub(crate) struct Exchange<'m, T> {
    program: &'m Program<'m>,
    schedule: &'m Schedule,
    /// By global: the summary, and whether the function was put aside.
    summaries: Vec<OnceLock<(Option<Arc<Summary>>, bool)>>,
    waiting: Mutex<FxHashMap<GlobalId, Waiting<T>>>,
}

impl<'m, T> Exchange<'m, T> {
    pub fn new(program: &'m Program<'m>, schedule: &'m Schedule) -> Self {
        let summaries = program.module.globals().map(|_| OnceLock::new()).collect();
        Self { program, schedule, summaries, waiting: Mutex::default() }
    }

    /// Whether calls run this very body, in the way that its instructions show.
    fn can_summarize(&self, id: GlobalId) -> bool {
        let global = self.program.module.global(id);
        let is_odd = FnFlags::OPTNONE | FnFlags::NAKED | FnFlags::PRESPLIT_COROUTINE | FnFlags::RETURNS_TWICE;
        self.program.has_exact_body(id)
            && !global.attrs.flags.any(is_odd | FnFlags::UNKNOWN)
            && !global.variadic
            && global.parameters.len() <= MOST_PARAMETERS
            && !global
                .parameters
                .iter()
                .any(|parameter| parameter.attrs.flags.any(ValueFlags::PINNED | ValueFlags::UNKNOWN))
    }

    /// The calls that can only reach functions with a summary.
    fn calls(&self, body: &mut Body<'_>) -> Vec<(Value, Targets)> {
        let (mut calls, mut resolved) = (Vec::new(), FxHashMap::default());
        // The order of the text, unlike that of the values, does not depend on debug records.
        let insts = body.blocks().flat_map(|block| body.insts(block));
        for call in insts.filter(|&inst| body.op(inst).is_call()).collect::<Vec<_>>() {
            let (details, pointer) = (*body.call(call), called(body, call));
            let targets = match details.callee {
                Some(callee) => Some(Targets::from_buf([callee])),
                None if body.op(pointer).is_constant() => None,
                None => resolved.entry(pointer).or_insert_with(|| targets::resolve(body, pointer)).clone(),
            };
            let fits = |&id: &GlobalId| {
                let (callee, arguments) = (self.program.module.global(id), body.call_arguments(call));
                let is_copy = |attrs: &ValueAttrs| attrs.flags.has(ValueFlags::BYVAL);
                let given = arguments
                    .iter()
                    .zip(body.argument_attrs(call))
                    .map(|(&value, attrs)| (body.ty(value), is_copy(attrs)));
                self.can_summarize(id)
                    && callee.ty == body.ty(call)
                    && given.eq(callee.parameters.iter().map(|parameter| (parameter.ty, is_copy(&parameter.attrs))))
            };
            let targets = targets.filter(|targets| details.bundles <= Bundles::Inert && targets.iter().all(fits));
            calls.extend(targets.map(|targets| (call, targets)));
        }
        calls
    }

    /// The summaries for some calls. `own` has those of the group that starts at the function `first`.
    fn callees(&self, calls: &[(Value, Targets)], first: GlobalId, own: &[(GlobalId, Arc<Summary>)]) -> Callees {
        let summary_of = |id: GlobalId| match own.iter().find(|member| member.0 == id) {
            Some(member) => Some((member.1.clone(), true)),
            None if self.schedule.node(id).position >= self.schedule.node(first).position => None,
            None => Some((self.summaries[id.index()].wait().0.clone()?, false)),
        };
        let joined = |targets: &Targets| {
            let mut all = summary_of(targets[0])?;
            for &target in &targets[1..] {
                let (summary, is_recursive) = summary_of(target)?;
                Arc::make_mut(&mut all.0).join(&summary);
                all.1 |= is_recursive;
            }
            Some(all)
        };
        let summaries = calls.iter().filter_map(|(call, targets)| Some((*call, joined(targets)?))).collect();
        Callees { summaries, ..Callees::default() }
    }

    /// Summarizes the functions of a group that could be read, and tells each what it calls. It blocks until the
    /// earlier functions that they call are [published](Self::publish).
    pub fn study(&self, group: &[GlobalId], bodies: &mut [Body<'_>]) -> Vec<Findings> {
        let calls: Vec<_> = bodies.iter_mut().map(|body| self.calls(body)).collect();
        let is_wanted = |id| {
            let node = self.schedule.node(id);
            (node.callers > 0 || node.is_address_taken) && self.can_summarize(id)
        };
        let wanted: Vec<usize> = (0..bodies.len()).filter(|&index| is_wanted(bodies[index].id())).collect();
        let is_recursive = calls.iter().flatten().any(|(_, targets)| targets.iter().any(|id| group.contains(id)));
        let mut own = if is_recursive { self.solve(group[0], bodies, &calls, &wanted) } else { Vec::new() };
        let mut findings = Vec::new();
        for (body, calls) in bodies.iter_mut().zip(&calls) {
            let (id, callees) = (body.id(), self.callees(calls, group[0], &own));
            if is_wanted(id) && own.iter().all(|member| member.0 != id) {
                own.push((id, Arc::new(summarize(body, &callees))));
            }
            let summary = own.iter().find(|member| member.0 == id).map(|member| member.1.clone());
            let hoping = summary.as_ref().filter(|_| self.schedule.node(id).may_wait);
            let hopes = hoping.map_or(0, |summary| exclusive::candidates(body, summary));
            findings.push(Findings {
                summary: summary.filter(|summary| summary.adds_to(body.header(), body.types())),
                hopes,
            });
            callees.install(body, calls.iter().map(|call| call.0));
        }
        findings
    }

    /// The least summaries that recursive functions keep to if their calls do. Empty if none were found in time.
    fn solve(
        &self,
        first: GlobalId,
        bodies: &mut [Body<'_>],
        calls: &[Vec<(Value, Targets)>],
        wanted: &[usize],
    ) -> Vec<(GlobalId, Arc<Summary>)> {
        let hope = |&index: &usize| {
            let mut summary = Summary::idle(bodies[index].arguments().len());
            summary.promises = summary.promises.without(FnFlags::WILLRETURN);
            (bodies[index].id(), Arc::new(summary))
        };
        let mut own: Vec<_> = wanted.iter().map(hope).collect();
        for _ in 0..MOST_ROUNDS {
            let mut is_changed = false;
            for (place, &index) in wanted.iter().enumerate() {
                let found = summarize(&mut bodies[index], &self.callees(&calls[index], first, &own));
                is_changed |= Arc::make_mut(&mut own[place].1).join(&found);
            }
            if !is_changed {
                return own;
            }
        }
        Vec::new()
    }

    fn waiting(&self) -> MutexGuard<'_, FxHashMap<GlobalId, Waiting<T>>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lets the function's callers go on. Only the first time counts. If it has hopes, it must be given to be put aside.
    pub fn publish(&self, id: GlobalId, findings: Findings, aside: Option<T>) {
        let is_aside = aside.is_some();
        if let Some(function) = aside {
            let callers_left = self.schedule.node(id).callers;
            self.waiting().insert(id, Waiting { function, hopes: findings.hopes, callers_left });
        }
        self.summaries[id.index()].get_or_init(|| (findings.summary, is_aside));
    }

    /// The functions that `caller` calls, and that were put aside.
    fn put_aside(&self, caller: GlobalId) -> impl Iterator<Item = GlobalId> {
        let is_aside = |id: &GlobalId| self.schedule.node(*id).may_wait && self.summaries[id.index()].wait().1;
        self.schedule.called(caller).iter().copied().filter(is_aside)
    }

    /// For each waiting function that this one calls, the hopes that its calls leave.
    pub fn judge_calls(&self, body: &mut Body<'_>) -> Verdicts {
        let hopes = |id: GlobalId| Some((id, self.waiting().get(&id)?.hopes));
        let mut verdicts: Verdicts = self.put_aside(body.id()).filter_map(hopes).collect();
        if verdicts.is_empty() {
            return verdicts;
        }
        body.analyze_pointers();
        for call in (0..body.value_count()).map(Value::new) {
            if !body.op(call).is_call() || !body.op(called(body, call)).is_constant() || body.call(call).is_assembly {
                continue;
            }
            // A constant such as `no_cfi @f` may stand for any of them.
            let Some(callee) = body.as_global(called(body, call)) else { return Verdicts::default() };
            if let Some(hopes) = verdicts.get_mut(&callee) {
                let is_plain = body.call(call).callee.is_some() && body.call(call).bundles <= Bundles::Inert;
                *hopes = if is_plain { exclusive::at_call(body, call, *hopes) } else { 0 };
            }
        }
        verdicts
    }

    /// Takes one caller's verdicts, of which a missing one leaves no hope. Returns the functions that need wait no
    /// longer, with their `noalias` parameters.
    pub fn release(&self, caller: GlobalId, verdicts: &Verdicts) -> Vec<(T, Parameters)> {
        let release = |id| {
            let mut all = self.waiting();
            let waiting = all.get_mut(&id)?;
            waiting.hopes &= verdicts.get(&id).unwrap_or(&0);
            waiting.callers_left -= 1;
            let waiting = (waiting.hopes == 0 || waiting.callers_left == 0).then(|| all.remove(&id))??;
            Some((waiting.function, waiting.hopes))
        };
        self.put_aside(caller).filter_map(release).collect()
    }
}

fn called(f: &Function<'_>, call: Value) -> Value {
    *f.operands(call).last().expect("a call has a callee")
}
