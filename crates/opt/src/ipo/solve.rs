//! Puts the local summaries together, callees first.
//!
//! The functions of a cycle start from the summary of a function that does nothing, and grow until every one allows
//! for its calls. That is sound by induction on the depth of calls. Only `willreturn` cannot be shown that way, so
//! recursion is never taken to end.

use std::borrow::Cow;
use std::collections::VecDeque;

use memopt_ir::{Captures, FnFlags, Global, GlobalId, ModRef, ValueFlags};
use smallvec::{SmallVec, smallvec};

use super::call_site::{CallSite, Callee, PointerId};
use super::local::LocalSummary;
use super::{CallGraph, components};
use crate::facts::{Bytes, Coverage, Footprint, Place, Program, Summary};

/// A summary that has grown this often becomes the worst one. That keeps the work linear in the size of any cycle.
const MOST_CHANGES: u8 = 24;

/// By global, the summary of each function that may be called and whose body is the one that runs.
pub(super) fn fixed_point(
    program: &Program<'_>,
    graph: &CallGraph,
    locals: &[Option<&LocalSummary>],
) -> Vec<Option<Summary>> {
    let is_wanted =
        |id: &GlobalId| locals[id.index()].is_some() && graph.may_be_called(*id) && program.can_summarize(*id);
    let wanted: Vec<GlobalId> = program.module.definitions().iter().copied().filter(is_wanted).collect();
    let mut callees = vec![Vec::new(); locals.len()];
    let mut callers = vec![Vec::new(); locals.len()];
    for &id in &wanted {
        let calls = locals[id.index()].iter().flat_map(|local| &local.calls);
        for target in calls.flat_map(|call| call.targets.iter().copied()).filter(is_wanted) {
            if callers[target.index()].last() != Some(&id) {
                callers[target.index()].push(id);
                callees[id.index()].push(target);
            }
        }
    }
    let mut solver = Solver {
        program,
        locals,
        callers: &callers,
        summaries: vec![None; locals.len()],
        states: vec![State::default(); locals.len()],
    };
    components::for_each(locals.len(), &wanted, |id| &callees[id.index()], |members| solver.solve(members));
    solver.summaries
}

#[derive(Clone, Copy, Default)]
struct State {
    /// Whether it is in the cycle that is being solved.
    is_in_cycle: bool,
    is_queued: bool,
    changes: u8,
}

struct Solver<'a> {
    program: &'a Program<'a>,
    /// All by global.
    locals: &'a [Option<&'a LocalSummary>],
    callers: &'a [Vec<GlobalId>],
    summaries: Vec<Option<Summary>>,
    states: Vec<State>,
}

impl Solver<'_> {
    fn solve(&mut self, component: &[GlobalId]) {
        if let &[only] = component
            && !self.callers[only.index()].contains(&only)
        {
            self.summaries[only.index()] = Some(self.evaluate(only));
            return;
        }
        for &id in component {
            let mut least = Summary::idle(self.program.module.global(id).parameters.len());
            least.promises = least.promises.without(FnFlags::WILLRETURN);
            self.summaries[id.index()] = Some(least);
            self.states[id.index()] = State { is_in_cycle: true, is_queued: true, changes: 0 };
        }
        let mut queue = VecDeque::from_iter(component.iter().copied());
        while let Some(id) = queue.pop_front() {
            self.states[id.index()].is_queued = false;
            if !self.grow(id) {
                continue;
            }
            for &caller in &self.callers[id.index()] {
                let state = &mut self.states[caller.index()];
                if state.is_in_cycle && !std::mem::replace(&mut state.is_queued, true) {
                    queue.push_back(caller);
                }
            }
        }
        for &id in component {
            self.states[id.index()].is_in_cycle = false;
        }
    }

    /// Lets a summary in the cycle allow for its callees' as they are now. False if it did so already.
    fn grow(&mut self, id: GlobalId) -> bool {
        if self.states[id.index()].changes == MOST_CHANGES {
            return false;
        }
        let found = self.evaluate(id);
        let summary = self.summaries[id.index()].as_mut().expect("each member of the cycle has one");
        if !summary.join(&found) {
            return false;
        }
        self.states[id.index()].changes += 1;
        if self.states[id.index()].changes == MOST_CHANGES {
            *summary = Summary::worst(summary.captures.len());
        }
        true
    }

    fn evaluate(&self, id: GlobalId) -> Summary {
        let local = self.locals[id.index()].expect("only functions with a local summary are solved");
        let evaluation = Evaluation { local, summaries: &self.summaries, states: &self.states };
        evaluation.summary(self.program.module.global(id))
    }
}

/// One function's local summary, with the current summaries of all others.
pub(super) struct Evaluation<'a> {
    local: &'a LocalSummary,
    summaries: &'a [Option<Summary>],
    states: &'a [State],
}

/// What becomes of a tracked pointer, in the function and in all that it calls.
#[derive(Default)]
struct Outcome {
    captures: Captures,
    is_used_on_failure: bool,
}

impl<'a> Evaluation<'a> {
    /// For questions about a function once all summaries are final.
    pub fn of_solved(local: &'a LocalSummary, summaries: &'a [Option<Summary>]) -> Self {
        Self { local, summaries, states: &[] }
    }

    /// Runs `work` with the joined summary of the call's targets, if they all have one.
    fn with_callee<T>(&self, call: &CallSite, work: impl FnOnce(Option<Callee<'_>>) -> T) -> T {
        let mut joined: Option<Cow<'_, Summary>> = None;
        let mut is_recursive = false;
        for target in &call.targets {
            let Some(summary) = &self.summaries[target.index()] else { return work(None) };
            is_recursive |= self.states.get(target.index()).is_some_and(|state| state.is_in_cycle);
            match &mut joined {
                Some(joined) => _ = joined.to_mut().join(summary),
                None => joined = Some(Cow::Borrowed(summary)),
            }
        }
        work(joined.as_deref().map(|summary| Callee { summary, is_recursive }))
    }

    fn summary(&self, header: &Global<'_>) -> Summary {
        let mut summary = self.local.own.clone();
        for call in &self.local.calls {
            if summary.coverage == Coverage::ParametersOnly && header.attrs.flags.has(summary.promises) {
                // Nothing is left to show. The header's own promises hold anyway.
                break;
            }
            self.with_callee(call, |callee| {
                summary.promises = summary.promises & call.promises(callee);
                let is_listable = summary.limit_coverage(call.coverage(callee), call.failure.is_certain);
                if is_listable && summary.coverage != Coverage::ParametersOnly {
                    call.list_effects(callee, &mut summary);
                }
            });
        }
        // Code that is not understood may be what a loop makes its progress by.
        if self.local.has_loop && summary.coverage != Coverage::Complete {
            summary.promises = summary.promises.without(FnFlags::WILLRETURN);
        }
        for (index, parameter) in header.parameters.iter().enumerate() {
            if parameter.attrs.flags.has(ValueFlags::BYVAL) {
                continue;
            }
            self.add_parameter(index, &mut summary);
            // `writable` stores the bytes back on entry, so the argument must not come to be read-only memory.
            if parameter.attrs.flags.has(ValueFlags::WRITABLE) && !summary.effect_on(index).has(ModRef::WRITE) {
                summary.add(Footprint::anywhere(Place::Parameter(index), ModRef::WRITE));
            }
        }
        self.add_captured_parameters(&mut summary);
        summary
    }

    fn add_parameter(&self, index: usize, summary: &mut Summary) {
        let place = Place::Parameter(index);
        let outcome = self.follow(index, |footprint| _ = summary.add(Footprint { place, ..footprint }));
        summary.captures[index] = outcome.captures;
        if summary.coverage == Coverage::UnlessItFails
            && (outcome.is_used_on_failure || outcome.captures.has(Captures::PROVENANCE))
        {
            summary.coverage = Coverage::ParametersOnly;
        }
    }

    /// A copy of a captured parameter may be what any unknown pointer is.
    fn add_captured_parameters(&self, summary: &mut Summary) {
        for index in 0..summary.captures.len() {
            let place = Place::Parameter(index);
            if !summary.captures[index].has(Captures::PROVENANCE) {
                continue;
            }
            if summary.coverage == Coverage::Complete {
                for footprint in summary.on(Place::Unknown).collect::<SmallVec<[_; 2]>>() {
                    summary.add(Footprint { place, ..footprint });
                }
            } else {
                summary.captures[index] = Captures::ALL;
                summary.add(Footprint::anywhere(place, ModRef::BOTH));
            }
        }
    }

    /// Whether code that is not handed a tracked pointer may come to have it.
    pub fn escapes(&self, pointer: PointerId) -> bool {
        self.follow(pointer, |_| {}).captures.has(Captures::PROVENANCE)
    }

    /// Follows a tracked pointer into the calls that it is passed to, and out through their results.
    fn follow(&self, start: PointerId, mut visit: impl FnMut(Footprint)) -> Outcome {
        let mut outcome = Outcome::default();
        let mut reached: SmallVec<[PointerId; 4]> = smallvec![start];
        let mut is_reached = Vec::new();
        while let Some(id) = reached.pop() {
            let pointer = &self.local.pointers[id];
            // A result may point anywhere in the object.
            let distance = if id == start { Bytes::at(0) } else { Bytes::ANYWHERE };
            outcome.captures |= pointer.captures;
            outcome.is_used_on_failure |= pointer.is_used_on_failure;
            for footprint in &pointer.footprints {
                visit(Footprint { bytes: distance.plus(footprint.bytes), ..*footprint });
            }
            for passed in &pointer.passed {
                let call = &self.local.calls[passed.call];
                let argument = &call.arguments[passed.argument];
                let retention = self.with_callee(call, |callee| {
                    for footprint in argument.footprints(callee) {
                        let bytes = Callee::shift(callee, distance.plus(passed.offsets), footprint.bytes);
                        visit(Footprint { bytes, ..footprint });
                    }
                    argument.retention(callee)
                });
                outcome.captures |= retention.captures;
                if let Some(result) = call.result.filter(|_| retention.is_in_result) {
                    is_reached.resize(self.local.pointers.len(), false);
                    if !std::mem::replace(&mut is_reached[result], true) {
                        reached.push(result);
                    }
                }
            }
        }
        outcome
    }
}
