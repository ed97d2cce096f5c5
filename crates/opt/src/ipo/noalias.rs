//! Finds the parameters of an internal function that could be `noalias`.
//!
//! ```text
//! define internal void @f(ptr %p, ptr %q)    ; %p and %q count as noalias,
//! call void @f(ptr %local, ptr %any)         ; if this is the only call
//! ```
//!
//! Sound if no call lets the function reach a parameter's bytes in another way, other than to read them.

use memopt_ir::{GlobalId, Memory, ModRef, Value, ValueFlags};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::CallGraph;
use super::address::Object;
use super::call_site::{Argument, CallSite, Callee};
use super::local::{LocalSummary, OpaqueCallees};
use super::solve::Evaluation;
use crate::facts::{Bytes, Coverage, ParameterSet, Place, Program, Summary};

/// By global, the parameters that count as `noalias`.
pub(super) fn infer(
    program: &Program<'_>,
    graph: &CallGraph,
    locals: &[Option<&LocalSummary>],
    summaries: &[Option<Summary>],
) -> Vec<ParameterSet> {
    let module = program.module;
    let hope = |(id, summary): (GlobalId, &Option<Summary>)| match summary {
        Some(summary) if graph.sees_all_calls(module, id) => candidates(program, id, summary),
        _ => ParameterSet::default(),
    };
    let mut noalias: Vec<ParameterSet> = module.globals().zip(summaries).map(hope).collect();
    for &id in module.definitions() {
        let local = locals[id.index()];
        let unseen = match local.map(|local| &local.opaque_callees) {
            Some(OpaqueCallees::Listed(callees)) => callees,
            Some(OpaqueCallees::All) | None => graph.callees(id),
        };
        for callee in unseen {
            noalias[callee.index()] = ParameterSet::default();
        }
        let Some(local) = local else { continue };
        let mut caller = Caller { local, summaries, escapes: FxHashMap::default() };
        for call in &local.calls {
            // A function whose address is not taken is never one of several targets.
            let &[callee] = &call.targets[..] else { continue };
            if let Some(summary) = &summaries[callee.index()] {
                noalias[callee.index()].retain(|index| caller.passes_unshared(call, summary, index));
            }
        }
    }
    noalias
}

/// The parameters for which `noalias` would say something new.
fn candidates(program: &Program<'_>, function: GlobalId, summary: &Summary) -> ParameterSet {
    let parameters = &program.module.global(function).parameters;
    let is_candidate = |&index: &usize| {
        let own = summary.effect_on(index);
        let mut others = summary.footprints.iter().filter(|other| other.place != Place::Parameter(index));
        let may_conflict =
            summary.coverage == Coverage::ParametersOnly || others.any(|other| (own | other.effect).has(ModRef::WRITE));
        // With `writable`, `noalias` would also say that no other thread looks.
        let is_settled = parameters[index].attrs.flags.any(ValueFlags::NOALIAS | ValueFlags::WRITABLE);
        own != ModRef::NONE && may_conflict && !is_settled
    };
    (0..parameters.len()).filter(is_candidate).collect()
}

/// Bytes that a call accesses, as its caller names them.
struct Region {
    object: Object,
    /// What `bytes` are counted from, if that is a value of the caller's.
    base: Option<Value>,
    bytes: Bytes,
    effect: ModRef,
}

struct Caller<'a> {
    local: &'a LocalSummary,
    summaries: &'a [Option<Summary>],
    /// The answers so far for its local objects.
    escapes: FxHashMap<Value, bool>,
}

impl Caller<'_> {
    /// Whether the call reaches the bytes of one argument in no other way, unless it only reads them.
    fn passes_unshared(&mut self, call: &CallSite, callee: &Summary, index: usize) -> bool {
        let mut own = SmallVec::<[Region; 4]>::new();
        let mut others = regions_outside(callee);
        // The copy for `byval` is made before the callee runs.
        for argument in call.arguments.iter().filter(|argument| !argument.is_by_value) {
            let regions = regions_through(argument, callee);
            if argument.index == index { own.extend(regions) } else { others.extend(regions) }
        }
        own.iter().all(|own| others.iter().all(|other| !self.conflict(own, other)))
    }

    fn conflict(&mut self, a: &Region, b: &Region) -> bool {
        if !(a.effect | b.effect).has(ModRef::WRITE) {
            return false;
        }
        if a.base.is_some() && a.base == b.base {
            return a.bytes.overlaps(b.bytes);
        }
        match (a.object, b.object) {
            (Object::Local(a), Object::Local(b)) => a == b,
            (Object::Global(a), Object::Global(b)) => a == b,
            (Object::Local(_), Object::Parameter(_) | Object::Global(_))
            | (Object::Parameter(_) | Object::Global(_), Object::Local(_)) => false,
            (Object::Local(object), Object::Loaded) | (Object::Loaded, Object::Local(object)) => self.escapes(object),
            _ => true,
        }
    }

    fn escapes(&mut self, object: Value) -> bool {
        let pointer = self.local.locals[&object];
        *self
            .escapes
            .entry(object)
            .or_insert_with(|| Evaluation::of_solved(self.local, self.summaries).escapes(pointer))
    }
}

fn regions_through(argument: &Argument, summary: &Summary) -> impl Iterator<Item = Region> + use<> {
    let address = argument.address.expect("the arguments of a call with targets have addresses");
    argument.footprints(Some(Callee { summary, is_recursive: false })).into_iter().map(move |footprint| Region {
        object: address.object,
        base: Some(address.base),
        bytes: address.offsets.plus(footprint.bytes),
        effect: footprint.effect,
    })
}

/// What a callee accesses other than through its parameters.
fn regions_outside(callee: &Summary) -> SmallVec<[Region; 8]> {
    let anywhere_in = |object, effect| Region { object, base: None, bytes: Bytes::ANYWHERE, effect };
    let is_understood = callee.coverage == Coverage::Complete && !callee.may_remap;
    let unlisted = if is_understood { callee.hidden.on(Memory::ERRNO) } else { ModRef::BOTH };
    let listed = callee.outside().map(|footprint| match footprint.place {
        Place::Global(id) => anywhere_in(Object::Global(id), footprint.effect),
        _ => anywhere_in(Object::Loaded, footprint.effect),
    });
    listed.chain((unlisted != ModRef::NONE).then(|| anywhere_in(Object::Loaded, unlisted))).collect()
}
