//! Describes the calls that allocate or copy, and those that lead to them.
//!
//! With a profile, they are the calls on its paths. Without one, they are the allocations in loops and the large copies,
//! and the paths are guessed.

use std::collections::VecDeque;

use memopt_ir::{GlobalId, Op, Type, Value};
use memopt_opt::inquiry::{AccessKind, CloneRefusal, HeapRefusal, Inquiry, Located};
use rustc_hash::{FxHashMap, FxHashSet};

use super::point::{Point, Standing, short_name};
use super::usage::{Pointer, Usage, local_at};
use super::{At, Surveyor, decisions};
use crate::debug;
use crate::insts::instructions;
use crate::location::{Frame, Location, Mark};
use crate::profile::{Event, MOST_CALLERS, Profile, SiteId, stable_name};

/// A copy of this many bytes is worth a look without a profile.
const LARGE_COPY: u64 = 256;
/// A wrapper of the allocator has at most this many instructions.
const LARGEST_WRAPPER: usize = 80;
/// An allocation that is expected to run less often than this in a call is on a rare path of its loop.
const LEAST_ESTIMATE: f64 = 1.0;

/// The functions with which the standard libraries grow a container.
const GROWERS: [&str; 12] = [
    "grow_one",
    "do_reserve_and_handle",
    "grow_amortized",
    "reserve_rehash",
    "_M_realloc_insert",
    "_M_realloc_append",
    "_M_append",
    "_M_mutate",
    "_M_rehash",
    "__push_back_slow_path",
    "__emplace_back_slow_path",
    "__grow_by",
];
/// Those with which they copy one.
const CLONERS: [&str; 4] = ["clone", "to_vec", "to_owned", "_M_construct"];

#[derive(Debug, Default)]
pub(super) struct Calls {
    pub sites: FxHashMap<SiteId, Call>,
    /// Without a profile, a path for each call at which a finding may be, from the allocation or the copy out.
    pub guesses: FxHashMap<SiteId, Vec<SiteId>>,
    /// By path, from the allocation out.
    pub verdicts: FxHashMap<Vec<SiteId>, Verdict>,
}

/// What `heap-to-stack` decided.
#[derive(Debug)]
pub(super) struct Verdict {
    pub outcome: Result<(), HeapRefusal>,
    pub escape: Option<Location>,
}

#[derive(Debug)]
pub(super) struct Call {
    pub point: Point,
    /// The stable names of its function, and of its callee if that is a function which it names.
    pub function: String,
    pub callee: Option<String>,
    /// Whether it only does what its caller asks, so that a finding belongs further out.
    pub is_wrapper: bool,
    /// Whether its function is as small as a wrapper, and passes its own first parameter first.
    pub passes_container_on: bool,
    pub is_in_loop: bool,
    /// How many bytes it allocates or copies, if that is a constant.
    pub size: Option<u64>,
    pub grows: bool,
    pub clones: bool,
    /// What its function does with the block that it makes or fills.
    pub is_only_read: bool,
    pub is_written: bool,
    pub is_freed: bool,
    pub escape: Option<Location>,
    /// Whether memopt does without the call.
    pub is_removed: bool,
    pub kept_clone: Option<CloneRefusal>,
    pub copy: Option<CopyFacts>,
}

#[derive(Debug)]
pub(super) struct CopyFacts {
    pub is_fill: bool,
    pub type_name: Option<String>,
    pub is_removed: bool,
    /// Why it stays, and the instruction in the way.
    pub refusal: Option<&'static str>,
    pub obstacle: Option<Mark>,
}

impl Calls {
    pub fn merge(&mut self, other: Self) {
        self.sites.extend(other.sites);
        self.guesses.extend(other.guesses);
        self.verdicts.extend(other.verdicts);
    }
}

/// An inlined function cannot be judged by its code.
fn is_named_like_wrapper(function: &str, is_copy: bool) -> bool {
    let name = short_name(function).to_ascii_lowercase();
    name == "clone" || !is_copy && ["alloc", "allocate", "dup"].iter().any(|end| name.ends_with(end))
}

impl Surveyor<'_, '_> {
    pub(super) fn calls(&mut self, inquiry: &Inquiry<'_>, profile: Option<&Profile>) -> Calls {
        let mut calls = Calls::default();
        match profile {
            Some(profile) => self.describe_profiled(profile, &mut calls),
            None => self.guess_paths(&mut calls),
        }
        for verdict in inquiry.heap_verdicts() {
            let Some(path): Option<Vec<At>> = verdict.calls.iter().map(|&call| self.find(call)).collect() else {
                continue;
            };
            let path: Vec<SiteId> = path.into_iter().map(|call| self.site_id(call)).collect();
            let escape = verdict.escape.and_then(|escape| self.find(escape)).map(|at| self.point(at));
            let escape = escape.filter(|point| point.standing != Standing::Standard);
            let escape = escape.map(|point| point.location().clone());
            calls.verdicts.insert(path, Verdict { outcome: verdict.outcome, escape });
        }
        calls
    }

    fn find(&self, located: Located) -> Option<At> {
        let subject = *self.by_id.get(&located.function)?;
        let is_original = located.inst.index() < self.subjects[subject].case.original().value_count();
        is_original.then_some(At { subject, inst: located.inst })
    }

    fn event(&self, at: At) -> Option<Event> {
        Event::of(&self.subjects[at.subject].case, at.inst)
    }

    fn calls_in(&self, subject: usize) -> Vec<At> {
        let f = self.subjects[subject].case.original();
        self.instructions(subject).into_iter().filter(|at| f.op(at.inst).is_call()).collect()
    }

    fn describe_profiled(&mut self, profile: &Profile, calls: &mut Calls) {
        for (subject, counts) in self.counts.iter().enumerate() {
            let Some(counts) = counts else { continue };
            for at in self.calls_in(subject).into_iter().filter(|at| counts.runs(at.inst) != Some(0)) {
                let id = self.site_id(at);
                if profile.has_on_some_path(id) {
                    calls.sites.insert(id, self.describe(at));
                }
            }
        }
    }

    /// Goes out from each allocation and large copy, through the wrappers, to the calls that the user wrote.
    fn guess_paths(&mut self, calls: &mut Calls) {
        let mut callers: FxHashMap<GlobalId, Vec<At>> = FxHashMap::default();
        let mut pending = VecDeque::new();
        for at in (0..self.subjects.len()).flat_map(|subject| self.calls_in(subject)) {
            let f = self.subjects[at.subject].case.original();
            match self.event(at) {
                None => {
                    if let Some(callee) = f.call(at.inst).callee {
                        callers.entry(callee).or_default().push(at);
                    }
                }
                Some(Event::Free) => {}
                Some(copy @ Event::Copy(_)) if copy.constant_size(f, at.inst) < Some(LARGE_COPY) => {}
                // A call that may do either is told of as one that grows a block.
                Some(Event::Reallocate(_)) => pending.push_front((at, Vec::new())),
                Some(_) => pending.push_back((at, Vec::new())),
            }
        }
        // The code that grows a container may be in another module.
        let is_grower =
            |id| !self.by_id.contains_key(id) && GROWERS.contains(&short_name(&self.debug.function_name(*id)));
        let growing = callers.iter().filter(|(callee, _)| is_grower(callee)).flat_map(|(_, calls)| calls);
        pending.extend(growing.map(|&at| (at, Vec::new())));
        let mut seen = FxHashSet::default();
        while let Some((at, mut path)) = pending.pop_front() {
            if !seen.insert(at) {
                continue;
            }
            let id = self.site_id(at);
            calls.sites.insert(id, self.describe(at));
            path.push(id);
            let (first, call) = (&calls.sites[&path[0]], &calls.sites[&id]);
            if first.copy.is_some() || !call.is_wrapper {
                let grows = path.iter().any(|id| calls.sites[id].grows);
                let is_sure = self.event(at) != Some(Event::EditString) && call.point.estimate >= LEAST_ESTIMATE;
                if first.copy.is_some() || call.is_in_loop && (grows || is_sure) {
                    calls.guesses.insert(id, path);
                }
            } else if path.len() <= MOST_CALLERS {
                let wrapper = self.subjects[at.subject].id();
                let outer = callers.get(&wrapper).into_iter().flatten();
                pending.extend(outer.map(|&caller| (caller, path.clone())));
            }
        }
    }

    fn describe(&mut self, at: At) -> Call {
        let event = self.event(at);
        let usage = self.usage(at, event);
        let mut point = self.point(at);
        let is_copy = matches!(event, Some(Event::Copy(_)));
        let is_caller = |frame: &Frame| {
            !debug::is_standard(&frame.location.file) && !is_named_like_wrapper(&frame.function, is_copy)
        };
        let outside_wrappers = point.frames[point.anchor..].iter().position(is_caller);
        point.anchor += outside_wrappers.unwrap_or(0);
        point.variable = self.variable(at, &point, event, usage.as_ref()).filter(|name| point.may_name(name));

        let case = &self.subjects[at.subject].case;
        let f = case.original();
        let callee = f.call(at.inst).callee;
        let callee_name = callee.map(|callee| self.debug.function_name(callee));
        let functions = point.frames[..point.anchor].iter().map(|frame| &frame.function).chain(&callee_name);
        let names: Vec<&str> = functions.map(|function| short_name(function)).collect();
        let size = event.and_then(|event| event.constant_size(f, at.inst));
        let is_freed = usage.as_ref().is_some_and(|usage| usage.is_freed);
        let is_filled_by_copy = usage.as_ref().is_some_and(|usage| usage.copies_in == 1 && !usage.is_written);
        Call {
            function: stable_name(&point.symbol).to_owned(),
            callee: callee.map(|callee| stable_name(&self.debug.symbol(callee)).to_owned()),
            is_wrapper: outside_wrappers.is_none() || size.is_none() && !is_freed && self.hands_block_on(at, event),
            passes_container_on: f.call_arguments(at.inst).first().copied() == f.arguments().next()
                && self.is_small(at.subject),
            is_in_loop: case.flow().1.innermost(f.block_of(at.inst)).is_some(),
            size,
            grows: matches!(event, Some(Event::Reallocate(_))) || names.iter().any(|name| GROWERS.contains(name)),
            clones: event == Some(Event::Duplicate)
                || names.iter().any(|name| CLONERS.contains(name))
                || is_filled_by_copy && !is_copy,
            is_only_read: usage.as_ref().is_some_and(Usage::is_only_read),
            is_written: usage.as_ref().is_some_and(|usage| usage.is_written),
            is_freed,
            is_removed: case.optimized().op(at.inst) == Op::Erased,
            kept_clone: case.kept_clones.get(&f.offset(at.inst)).copied(),
            escape: usage.and_then(|usage| usage.escape).map(|inst| self.location(At { inst, ..at })),
            copy: is_copy.then(|| self.copy_facts(at, size)),
            point,
        }
    }

    /// None if the block cannot be found.
    fn usage(&self, at: At, event: Option<Event>) -> Option<Usage> {
        let case = &self.subjects[at.subject].case;
        let f = case.original();
        let local = f.call_arguments(at.inst).first().and_then(|&first| local_at(f, first));
        let start = match event {
            Some(Event::Copy(_)) => Pointer::ToBlock(local?),
            _ if f.ty(at.inst) == Type::PTR && event != Some(Event::EditString) => Pointer::ToBlock(at.inst),
            _ => Pointer::ToHolder(local?),
        };
        Some(Usage::of(case, at.inst, start))
    }

    /// Whether a function has no loop, and few enough instructions to be a wrapper.
    fn is_small(&self, subject: usize) -> bool {
        let case = &self.subjects[subject].case;
        let (f, (_, loops)) = (case.original(), case.flow());
        instructions(f).nth(LARGEST_WRAPPER).is_none() && f.blocks().all(|block| loops.innermost(block).is_none())
    }

    /// Whether a small function returns or regrows a block whose size its caller chooses.
    fn hands_block_on(&self, at: At, event: Option<Event>) -> bool {
        let f = self.subjects[at.subject].case.original();
        let is_variable_size = |&argument: &Value| f.ty(argument) == Type::I64 && !f.op(argument).is_constant();
        let hands_on = match event {
            Some(Event::Reallocate(_)) => true,
            Some(Event::Allocate(_) | Event::Duplicate) => f.header().ty == Type::PTR,
            Some(_) => false,
            None => f.header().ty == Type::PTR && f.call_arguments(at.inst).iter().any(is_variable_size),
        };
        hands_on && self.is_small(at.subject)
    }

    /// What the source calls the block, or the memory that is copied to.
    fn variable(&mut self, at: At, point: &Point, event: Option<Event>, usage: Option<&Usage>) -> Option<String> {
        let scope = point.subprogram;
        self.with_names(at.subject, |names, case| {
            if let Some(Event::Copy(_)) = event {
                let whole = names.accessed(case, at.inst, scope).map(|accessed| accessed.text);
                return whole.or_else(|| names.object_at(case, case.original().operand(at.inst, 0), scope));
            }
            let (addresses, stores) = usage.map_or((&[][..], &[][..]), |usage| (&usage.addresses, &usage.stores));
            let held = addresses.iter().find_map(|&address| names.holder(address, scope));
            let stored =
                held.or_else(|| stores.iter().find_map(|&store| Some(names.accessed(case, store, scope)?.text)));
            stored.or_else(|| {
                let f = case.original();
                let first = f.call_arguments(at.inst).first().copied().filter(|&first| f.ty(first) == Type::PTR)?;
                addresses.is_empty().then(|| names.object_at(case, first, scope))?
            })
        })
    }

    fn copy_facts(&mut self, at: At, size: Option<u64>) -> CopyFacts {
        let subject = &self.subjects[at.subject];
        let (case, f) = (&subject.case, subject.case.original());
        let is_fill = case.kind_of(f, at.inst) == Some(AccessKind::Fill);
        let ends = f.operands(at.inst)[..if is_fill { 1 } else { 2 }].to_vec();
        let site = f.offset(at.inst);
        let is_removed = case.removed.binary_search_by_key(&site, |&(removed, _)| removed).is_ok();
        let refusal = case.kept_copies.get(&site).map(|&refusal| decisions::of_copy(refusal));
        let culprit = refusal.and_then(|refusal| subject.original_of(refusal.culprit?));
        let culprit =
            culprit.filter(|&inst| inst != at.inst && f.op(inst).is_instruction() && f.op(inst) != Op::Alloca);
        let obstacle = culprit.map(|inst| self.point(At { inst, ..at }).mark("this is in the way".into()));
        let type_name =
            size.and_then(|size| self.with_names(at.subject, |names, case| names.type_behind(case, &ends, size)));
        CopyFacts { is_fill, type_name, is_removed, refusal: refusal.map(|refusal| refusal.words), obstacle }
    }
}
