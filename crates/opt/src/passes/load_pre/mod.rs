//! Replaces a load by a phi of what each path into a join last loaded or stored, adding loads on the paths that have
//! neither when those are rarer. Round a loop, this keeps a location in a register.

mod build;
mod classes;
mod joins;
mod names;
mod plan;

use memopt_ir::{Op, Value};
use rustc_hash::FxHashSet;

use self::joins::{Joins, Source};
use super::triage::{Triage, total_frequency};
use crate::body::Body;
use crate::legality::operands;

/// How many loads may be added, besides one for each that goes.
const MOST_GROWTH: usize = 3;

/// Which loads to work on.
pub(super) enum Scope {
    Everywhere,
    /// Those in a loop in which their address does not change.
    Invariant,
    /// Those whose address is computed from one of these values.
    AddressedBy(Vec<Value>),
}

/// Returns the values that took the place of loads.
pub(super) fn run(body: &mut Body<'_>, scope: Scope) -> Vec<Value> {
    let addressed = if let Scope::AddressedBy(values) = &scope { addresses_from(body, values) } else { Vec::new() };
    if matches!(scope, Scope::AddressedBy(_)) && addressed.is_empty() {
        return Vec::new();
    }
    let is_invariant = |body: &mut Body<'_>, load| {
        body.loops().innermost(body.block_of(load)).is_some_and(|inner| {
            let root = body.pointer(body.operand(load, 0)).root;
            !body.loops().contains(inner, body.alias().root(root).anchor)
        })
    };
    let is_candidate = |body: &mut Body<'_>, load| match scope {
        _ if body.op(load) != Op::Load || operands::is_pinned(body, body.operand(load, 0)) => false,
        Scope::Everywhere => true,
        Scope::Invariant => is_invariant(body, load),
        Scope::AddressedBy(_) => addressed.binary_search(&load).is_ok(),
    };
    let accesses = classes::accesses(body);
    let mut candidates = accesses.clone();
    candidates.retain(|&access| is_candidate(body, access));
    if candidates.is_empty() {
        return Vec::new();
    }
    let mut joins = Joins::new(body, &accesses);
    let mut loads = Vec::with_capacity(candidates.len() / 2);
    let mut candidates = Triage::from_iter(candidates);
    while let Some(load) = candidates.pop(body, |&load| total_frequency(body, [load])) {
        match joins.source_of(body, load) {
            Source::Missing => {}
            source => loads.push((load, source)),
        }
    }
    let loads = plan::choose(body, &mut joins, loads, matches!(scope, Scope::Invariant));
    if !loads.is_empty() {
        build::apply(body, &joins, &loads);
    }
    loads.iter().filter_map(|&(load, _)| body.current(load)).collect()
}

/// The loads whose address is computed from one of the values, sorted.
fn addresses_from(body: &Body<'_>, values: &[Value]) -> Vec<Value> {
    let (mut pending, mut seen, mut loads) = (values.to_vec(), FxHashSet::default(), Vec::new());
    seen.reserve(8 * values.len());
    while let Some(value) = pending.pop() {
        for user in seen.insert(value).then(|| body.users(value)).into_iter().flatten() {
            match body.op(user) {
                Op::Load => loads.push(user),
                Op::Gep | Op::Phi | Op::Select | Op::SExt | Op::ZExt | Op::Add | Op::Shl => pending.push(user),
                _ => {}
            }
        }
    }
    loads.sort_unstable();
    loads
}
