//! Summarizes one function, and leaves its calls of other functions in the module as unknowns.
//!
//! Most functions reach code that may do anything. Of those, only the uses of the parameters are looked at.

use memopt_cfg::{Block, Graph};
use memopt_ir::{Captures, Flags, FnFlags, ModRef, Op, Ordering, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::CallGraph;
use super::address::{Address, Object, offsets_added_by};
use super::call_site::{Argument, CallSite, Failure, PointerId};
use super::local::{LocalSummary, OpaqueCallees, Passed, TrackedPointer};
use super::targets::{Resolver, Targets};
use crate::analysis::must_execute::must_progress;
use crate::body::Body;
use crate::facts::effects::{self, accessed};
use crate::facts::{Bytes, Coverage, Extent, Footprint, Known, Place, Summary, add_footprint};
use crate::legality::retyping;

struct Summarizer<'a, 'm> {
    body: &'a mut Body<'m>,
    graph: &'a CallGraph,
    local: LocalSummary,
    /// By block, whether a `ret` can be reached.
    may_return: Vec<bool>,
    /// The place of each call that is in `local.calls`.
    call_numbers: FxHashMap<Value, usize>,
    /// The values in `local.pointers`, and the place of each that is not a parameter.
    tracked: Vec<Value>,
    pointer_numbers: FxHashMap<Value, PointerId>,
}

pub(crate) fn summarize(body: &mut Body<'_>, graph: &CallGraph) -> LocalSummary {
    let local = LocalSummary {
        own: Summary::idle(body.arguments().len()),
        calls: Vec::new(),
        pointers: Vec::new(),
        locals: FxHashMap::default(),
        has_loop: false,
        opaque_callees: OpaqueCallees::Listed(Vec::new()),
    };
    let mut summarizer = Summarizer {
        may_return: blocks_that_may_return(body),
        tracked: body.arguments().collect(),
        body,
        graph,
        local,
        call_numbers: FxHashMap::default(),
        pointer_numbers: FxHashMap::default(),
    };
    let listable = summarizer.scan();
    summarizer.list_other_memory(&listable);
    // Following one pointer may add another.
    while let Some(&pointer) = summarizer.tracked.get(summarizer.local.pointers.len()) {
        let uses = summarizer.follow(pointer);
        summarizer.local.pointers.push(uses);
    }
    summarizer.local
}

fn blocks_that_may_return(body: &Body<'_>) -> Vec<bool> {
    let mut may_return = vec![false; body.block_count()];
    let mut pending: Vec<Block> = body.blocks().filter(|&last| body.op(body.terminator(last)) == Op::Ret).collect();
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut may_return[block.index()], true) {
            pending.extend(body.predecessors(block));
        }
    }
    may_return
}

/// What an instruction leaves of a summary's promises, and how much of what it does can be listed.
struct Verdict {
    promises: FnFlags,
    coverage: Coverage,
}

impl Verdict {
    /// That of an instruction other than a call.
    fn of(body: &Body<'_>, inst: Value) -> Self {
        let is_volatile = body.flags(inst).has(Flags::VOLATILE);
        let (broken, coverage) = match body.op(inst) {
            Op::Load | Op::Store if !is_volatile && body.ordering(inst) <= Ordering::Unordered => {
                (FnFlags::NONE, Coverage::Complete)
            }
            Op::Load | Op::Store | Op::CmpXchg | Op::AtomicRmw if is_volatile => {
                (FnFlags::NOSYNC | FnFlags::WILLRETURN, Coverage::ParametersOnly)
            }
            Op::Load | Op::Store | Op::Fence | Op::CmpXchg | Op::AtomicRmw | Op::VaArg => {
                (FnFlags::NOSYNC, Coverage::ParametersOnly)
            }
            Op::LandingPad | Op::IndirectBr | Op::Unreachable => (FnFlags::NONE, Coverage::Complete),
            Op::Resume => (FnFlags::NOUNWIND, Coverage::Complete),
            _ => (Summary::all_promises(), Coverage::ParametersOnly),
        };
        Self { promises: Summary::all_promises().without(broken), coverage }
    }
}

impl Summarizer<'_, '_> {
    fn is_on_failing_path(&self, inst: Value) -> bool {
        !self.may_return[self.body.block_of(inst).index()]
    }

    /// Records the calls, and settles the function's own promises and coverage. Returns the instructions whose
    /// effects can be listed.
    fn scan(&mut self) -> Vec<Value> {
        let body = &*self.body;
        let insts = body.dominators().rpo().iter().flat_map(|&block| body.insts(block));
        let has_effect =
            |&inst: &Value| body.op(inst) >= Op::Load && !matches!(body.op(inst), Op::Br | Op::Switch | Op::Ret);
        let mut listable: Vec<Value> = insts.filter(has_effect).collect();
        let mut resolver = Resolver::default();
        let mut interacts = false;
        listable.retain(|&inst| {
            interacts = interacts || effects::may_interact(self.body.program, self.body, inst);
            let verdict = match self.body.op(inst).is_call() {
                true => self.scan_call(inst, &mut resolver),
                false => Some(Verdict::of(self.body, inst)),
            };
            let Some(Verdict { promises, coverage }) = verdict else { return false };
            let is_on_failing_path = self.is_on_failing_path(inst);
            self.local.own.promises = self.local.own.promises & promises;
            self.local.own.limit_coverage(coverage, is_on_failing_path)
        });
        self.scan_loops(interacts);
        listable
    }

    /// None if the verdict has to wait for the summaries of the call's targets.
    fn scan_call(&mut self, call: Value, resolver: &mut Resolver) -> Option<Verdict> {
        let program = self.body.program;
        if matches!(self.body.known(call), Known::Assume | Known::DeclareScope) {
            return None;
        }
        let Some(targets) = resolver.targets(self.body, call) else {
            self.note_opaque_call(call);
            let site = CallSite::new(program, self.body, call, Targets::new());
            return Some(Verdict { promises: site.promises(None), coverage: site.coverage(None) });
        };
        let mut site = CallSite::new(program, self.body, call, targets);
        let landing_pad = (self.body.op(call) == Op::Invoke).then(|| self.body.successors(self.body.block_of(call))[1]);
        site.failure = Failure {
            is_certain: self.is_on_failing_path(call),
            may_be_caught: landing_pad.is_some_and(|pad| self.may_return[pad.index()]),
        };
        self.describe_arguments(call, &mut site);
        if self.body.call(call).callee.is_some_and(|callee| self.graph.sees_all_calls(program.module, callee)) {
            self.track_local_arguments(&site);
        }
        self.call_numbers.insert(call, self.local.calls.len());
        self.local.calls.push(site);
        None
    }

    fn note_opaque_call(&mut self, call: Value) {
        let body = &*self.body;
        let called = *body.operands(call).last().expect("a call has a callee");
        let callee = body.as_global(called);
        // A constant such as `no_cfi @f` may stand for any function, and a second return comes from any call.
        let may_hide_calls = body.op(called).is_constant() && callee.is_none() && !body.call(call).is_assembly;
        if may_hide_calls || body.call(call).attrs.flags.has(FnFlags::RETURNS_TWICE) {
            self.local.opaque_callees = OpaqueCallees::All;
        }
        if let OpaqueCallees::Listed(callees) = &mut self.local.opaque_callees {
            callees.extend(callee.filter(|&callee| self.graph.sees_all_calls(body.module(), callee)));
        }
    }

    fn describe_arguments(&self, call: Value, site: &mut CallSite) {
        let body = &*self.body;
        for (index, &value) in body.call_arguments(call).iter().enumerate() {
            if body.types().is_pointer(body.ty(value)) {
                let mut argument = Argument::new(body, call, index);
                argument.address = Some(Address::of(body.program, body, value));
                site.arguments.push(argument);
            }
        }
    }

    /// Whether such an object escapes decides whether the callee's parameter is `noalias`.
    fn track_local_arguments(&mut self, site: &CallSite) {
        for address in site.arguments.iter().filter_map(|argument| argument.address) {
            if let Object::Local(object) = address.object {
                let pointer = self.track(object);
                self.local.locals.insert(object, pointer);
            }
        }
    }

    fn track(&mut self, pointer: Value) -> PointerId {
        if self.body.op(pointer) == Op::Argument {
            return pointer.index();
        }
        *self.pointer_numbers.entry(pointer).or_insert_with(|| {
            self.tracked.push(pointer);
            self.tracked.len() - 1
        })
    }

    fn scan_loops(&mut self, interacts: bool) {
        let body = &*self.body;
        let rank = |block| body.dominators().rpo_index(block);
        let is_latch = |&&block: &&Block| body.successors(block).iter().any(|&target| rank(target) <= rank(block));
        for &latch in body.dominators().rpo().iter().filter(is_latch) {
            self.local.has_loop = true;
            if interacts || body.loops().in_irreducible_cycle(latch) || !must_progress(body, body.loops(), latch) {
                self.local.own.promises = self.local.own.promises.without(FnFlags::WILLRETURN);
                return;
            }
        }
    }

    /// Lists what is done to memory that is neither in the function's own frame nor reached through a parameter.
    fn list_other_memory(&mut self, insts: &[Value]) {
        if self.local.own.coverage == Coverage::ParametersOnly {
            return;
        }
        for &inst in insts {
            let body = &*self.body;
            if body.op(inst).is_call() {
                let mut site = CallSite::new(body.program, body, inst, Targets::new());
                self.describe_arguments(inst, &mut site);
                site.list_effects(None, &mut self.local.own);
            } else if matches!(body.op(inst), Op::Load | Op::Store)
                && let Some((place, offsets)) = Address::of(body.program, body, accessed(body, inst).0).listed_at
            {
                self.local.own.add(Footprint { place, ..footprint_of_access(body, inst, offsets) });
            }
        }
    }

    /// Finds what is done with a pointer, and with the pointers that are computed from it.
    fn follow(&mut self, start: Value) -> TrackedPointer {
        let mut found = TrackedPointer::default();
        if !self.body.types().is_pointer(self.body.ty(start)) {
            return found;
        }
        let mut pending = vec![(start, Bytes::at(0))];
        let mut merges = FxHashSet::default();
        let mut uses = Vec::new();
        while let Some((pointer, offsets)) = pending.pop() {
            uses.extend(self.body.uses(pointer));
            for used in uses.drain(..) {
                found.is_used_on_failure |= self.is_on_failing_path(used.user);
                match self.note_use(used, offsets, &mut found) {
                    Some(step) if self.body.op(used.user) == Op::Gep => pending.push((used.user, offsets.plus(step))),
                    Some(step) if merges.insert(used.user) => pending.push((used.user, step)),
                    _ => {}
                }
                // The code that is not listed may then do anything through it.
                if found.captures.has(Captures::PROVENANCE) && self.local.own.coverage != Coverage::Complete {
                    return found;
                }
            }
        }
        found
    }

    /// Returns how far from the pointer the user's result is, if that may point into the same object.
    fn note_use(&mut self, used: memopt_ir::Use, offsets: Bytes, found: &mut TrackedPointer) -> Option<Bytes> {
        let (body, user) = (&*self.body, used.user);
        let gives_pointer = body.types().is_pointer(body.ty(user));
        let is_plain_address = || used.index + 1 == body.operands(user).len() && !body.flags(user).has(Flags::VOLATILE);
        match body.op(user) {
            Op::Load | Op::Store if is_plain_address() => {
                add_footprint(&mut found.footprints, footprint_of_access(body, user, offsets));
            }
            Op::Gep if gives_pointer => return Some(offsets_added_by(body, user)),
            Op::Phi | Op::Select | Op::BitCast | Op::AddrSpaceCast | Op::Freeze if gives_pointer => {
                return Some(Bytes::ANYWHERE);
            }
            Op::ICmp | Op::PtrToAddr => found.captures |= Captures::ADDRESS | Captures::RETURNED_ADDRESS,
            Op::Ret => found.captures |= Captures::RETURNED,
            Op::Call if body.known(user) == Known::Assume => {}
            op if op.is_call() && used.index < body.call_arguments(user).len() => {
                return self.note_argument(used, offsets, found);
            }
            _ => found.captures = Captures::ALL,
        }
        None
    }

    fn note_argument(&mut self, used: memopt_ir::Use, offsets: Bytes, found: &mut TrackedPointer) -> Option<Bytes> {
        let Some(&call) = self.call_numbers.get(&used.user) else {
            let argument = Argument::new(self.body, used.user, used.index);
            for footprint in argument.footprints(None) {
                add_footprint(&mut found.footprints, Footprint { bytes: offsets.plus(footprint.bytes), ..footprint });
            }
            let retention = argument.retention(None);
            found.captures |= retention.captures;
            return retention.is_in_result.then_some(Bytes::ANYWHERE);
        };
        let arguments = &self.local.calls[call].arguments;
        let argument = arguments.partition_point(|argument| argument.index < used.index);
        if arguments[argument].retention(None).is_in_result {
            self.local.calls[call].result = Some(self.track(used.user));
        }
        found.passed.push(Passed { call, argument, offsets });
        None
    }
}

/// What a load or a store does, if its address is at these offsets from some pointer.
fn footprint_of_access(body: &Body<'_>, access: Value, offsets: Bytes) -> Footprint {
    let extent = body.types().store_size(accessed(body, access).1).map_or(Extent::Onward, Extent::Exactly);
    let effect = match body.op(access) {
        _ if !effects::is_plain_access(body, access) => ModRef::BOTH,
        Op::Load => ModRef::READ,
        _ => ModRef::WRITE,
    };
    let has_tbaa_tag = retyping::may_access_with_tbaa(body, access);
    Footprint { place: Place::Parameter(0), bytes: offsets.plus(Bytes::of(extent)), has_tbaa_tag, effect }
}
