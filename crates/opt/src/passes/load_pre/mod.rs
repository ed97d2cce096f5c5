//! Replaces a load by a phi of what each path into a join last loaded or stored, adding loads on the paths that have
//! neither when those are rarer. Round a loop, this keeps a location in a register.

mod build;
mod joins;
mod plan;

use memopt_ir::{Op, Value};

use self::joins::{Joins, Source};
use crate::body::Body;
use crate::legality::control;

/// Which loads to work on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    Everywhere,
    /// Those in a loop in which their address does not change.
    Invariant,
}

pub(super) fn run(body: &mut Body<'_>, scope: Scope) {
    body.commit();
    let blocks = body.dominators.preorder().iter();
    let accesses: Vec<Value> = blocks
        .flat_map(|&block| body.ssa().accesses(block))
        .filter_map(|access| body.inst_of(access))
        .filter(|&inst| control::is_plain_access(body, inst))
        .collect();
    let mut joins = Joins::new(body, &accesses);
    let mut loads = Vec::new();
    for load in accesses {
        if body.op(load) != Op::Load || control::is_pinned(body, body.operand(load, 0)) {
            continue;
        }
        let (location, block) = (body.location(load), body.block_of(load));
        let is_invariant = |body: &Body<'_>| {
            body.loops.innermost(block).is_some_and(|inner| !body.loops.contains(inner, body.alias.anchor(&location)))
        };
        if scope == Scope::Everywhere || is_invariant(body) {
            match joins.source_of(body, load) {
                Source::Missing => {}
                source => loads.push((load, source)),
            }
        }
    }
    plan::choose(body, &mut joins, &mut loads);
    build::apply(body, &joins, &loads);
}
