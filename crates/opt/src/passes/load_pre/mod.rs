//! Partial redundancy elimination for loads: replaces a load by a phi of what each path into a join last loaded or
//! stored. A path that has neither gets a load, if that runs less often than the loads that go.
//!
//! ```text
//! left:  store i32 1, ptr %p              left:  store i32 1, ptr %p
//! right: call void @f()             =>    right: call void @f()
//!                                                %v.pre = load i32, ptr %p
//! join:  %v = load i32, ptr %p            join:  %v = phi i32 [ 1, %left ], [ %v.pre, %right ]
//! ```
//!
//! A loop's header is a join too, so this also keeps a location in a register round a loop.
//!
//! Sound because a clobber query shows that nothing writes the location between each input and its edge, or between the
//! join and the load. [`added_loads`](crate::legality::added_loads) says when an added load cannot fault.
//!
//! The accesses are sorted by address first (`classes`), which rules most loads out with no query. Each of the others
//! costs one query for each edge that its search follows (`joins`, `translate`), within the function's budget. All
//! choices are made (`plan`) before any edit (`build`).

mod build;
mod classes;
mod joins;
mod plan;
mod translate;

use memopt_ir::{Op, Value};
use rustc_hash::FxHashSet;

use self::joins::{Candidate, Joins, Source};
use super::triage::{Triage, total_frequency};
use crate::body::Body;
use crate::legality::operands;

/// How many loads a web of phis may add, besides one for each that goes. It bounds the growth of the code.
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
    let mut addressed = Vec::new();
    if let Scope::AddressedBy(values) = &scope {
        addressed = loads_addressed_by(body, values);
        if addressed.is_empty() {
            return Vec::new();
        }
    }
    let accesses = classes::accesses(body);
    let mut loads = Vec::with_capacity(accesses.len());
    for &load in &accesses {
        let is_wanted = match scope {
            _ if body.op(load) != Op::Load || operands::is_pinned(body, body.operand(load, 0)) => false,
            Scope::Everywhere => true,
            Scope::Invariant => has_invariant_address(body, load),
            Scope::AddressedBy(_) => addressed.binary_search(&load).is_ok(),
        };
        if is_wanted {
            loads.push(load);
        }
    }
    if loads.is_empty() {
        return Vec::new();
    }

    let mut joins = Joins::new(body, &accesses);
    let mut candidates = Vec::with_capacity(loads.len() / 2);
    let mut loads = Triage::from_iter(loads);
    while let Some(load) = loads.pop(body, |&load| total_frequency(body, [load])) {
        match joins.source_of(body, load) {
            Source::Missing => {}
            source => candidates.push(Candidate { load, source }),
        }
    }

    let stores_follow = matches!(scope, Scope::Invariant);
    let chosen = plan::choose(body, &mut joins, candidates, stores_follow);
    if !chosen.is_empty() {
        build::apply(body, &joins, &chosen);
    }
    chosen.iter().filter_map(|candidate| body.current(candidate.load)).collect()
}

fn has_invariant_address(body: &mut Body<'_>, load: Value) -> bool {
    let Some(innermost) = body.loops().innermost(body.block_of(load)) else { return false };
    let root = body.pointer(body.operand(load, 0)).root;
    !body.loops().contains(innermost, body.alias().root(root).anchor)
}

/// The loads whose address is computed from one of the values, sorted.
fn loads_addressed_by(body: &Body<'_>, values: &[Value]) -> Vec<Value> {
    /// A guess that spares the table from growing.
    const ADDRESSES_PER_VALUE: usize = 8;
    let mut pending = values.to_vec();
    let mut seen = FxHashSet::default();
    seen.reserve(ADDRESSES_PER_VALUE * values.len());
    let mut loads = Vec::new();
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        for user in body.users(value) {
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
