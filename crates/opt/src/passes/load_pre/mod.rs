//! Replaces a load by a phi of what each path into a join last loaded or stored, adding loads on the paths that have
//! neither when those are rarer. Round a loop, this keeps a location in a register.

mod build;
mod classes;
mod history;
mod joins;
mod plan;

use memopt_ir::{Op, Value};

pub(super) use self::history::History;
use self::joins::{Joins, Source};
use crate::body::Body;
use crate::legality::{control, profit};

/// How many loads may be added, besides one for each that goes.
const MOST_GROWTH: usize = 3;

/// Which loads to work on.
pub(super) enum Scope<'a> {
    Everywhere,
    /// Those in a loop in which their address does not change.
    Invariant,
    /// Those of them that are part of an update in place, which elsewhere is left whole.
    InvariantUpdates,
    /// Those for which something has changed.
    Since(&'a mut History),
}

/// Returns whether some address may have changed.
pub(super) fn run(body: &mut Body<'_>, scope: Scope<'_>) -> bool {
    body.commit();
    let accesses = classes::accesses(body);
    let is_invariant = |body: &mut Body<'_>, load| {
        body.loops.innermost(body.block_of(load)).is_some_and(|inner| {
            let location = body.location(load);
            !body.loops.contains(inner, body.alias.anchor(&location))
        })
    };
    let stores_follow = matches!(scope, Scope::Invariant | Scope::InvariantUpdates);
    let mut candidates = match scope {
        Scope::Everywhere => accesses.clone(),
        Scope::Invariant => accesses.iter().copied().filter(|&access| is_invariant(body, access)).collect(),
        Scope::InvariantUpdates => {
            let is_update = |&access: &Value| is_invariant(body, access) && profit::is_update_in_place(body, access);
            accesses.iter().copied().filter(is_update).collect()
        }
        Scope::Since(history) => history.promising(body, &accesses),
    };
    candidates.retain(|&load| body.op(load) == Op::Load && !control::is_pinned(body, body.operand(load, 0)));
    if candidates.is_empty() {
        return false;
    }
    let mut joins = Joins::new(body, &accesses);
    let sources = candidates.into_iter().map(|load| (load, joins.source_of(body, load)));
    let mut loads = sources.filter(|(_, source)| !matches!(source, Source::Missing)).collect();
    plan::choose(body, &mut joins, &mut loads, stores_follow);
    let changes_address = loads.iter().any(|&(load, _)| is_in_address(body, load));
    if !loads.is_empty() {
        build::apply(body, &joins, &loads);
    }
    changes_address
}

/// Whether a value looks like the base or an index of some access.
fn is_in_address(body: &Body<'_>, value: Value) -> bool {
    body.uses(value).any(|used| match body.op(used.user) {
        Op::Load | Op::Gep | Op::SExt | Op::ZExt => true,
        Op::Store => used.index == 1,
        _ => false,
    })
}
