//! Makes the phis and loads that were chosen.

use memopt_cfg::{Block, Graph};
use memopt_ir::{NameSuffix, Op, Position, Value};
use rustc_hash::FxHashMap;

use super::joins::{Edge, Join, Joins, Source, State};
use super::plan::{Safety, safety};
use crate::body::Body;
use crate::legality::contents::Contents;
use crate::legality::merge;
use crate::rewrite::address;
use crate::rewrite::dead::DeadWorklist;

/// A load to add, as decided before any edge is split.
#[derive(Clone, Copy)]
struct Addition {
    safety: Safety,
    /// Whether the address of the join's load can be used as it is.
    has_address: bool,
}

pub(super) fn apply(body: &mut Body<'_>, joins: &Joins, loads: &[(Value, Source)]) {
    let chosen = || joins.all.iter().enumerate().filter(|(_, join)| join.state == State::Chosen);
    let mut additions = FxHashMap::default();
    for (index, join) in chosen() {
        for edge in join.edges.iter().filter(|edge| joins.is_missing(edge)) {
            let safety = safety(body, joins, join, edge).expect("the plan was checked");
            let address = body.operand(join.load, 0);
            let is_above = !body.op(address).is_instruction()
                || body.dominators().strictly_dominates(body.block_of(address), join.block);
            additions.insert(
                (index, edge.from),
                Addition { safety, has_address: safety == Safety::Anticipated && is_above },
            );
        }
    }
    // By edge, the block at whose end its loads go. By block that was put on an edge, where the edge starts.
    let (mut landings, mut origins) = (FxHashMap::default(), FxHashMap::default());
    for (index, join) in chosen() {
        for edge in join.edges.iter().filter(|edge| additions.contains_key(&(index, edge.from))) {
            let landing =
                *landings.entry((edge.from, join.block)).or_insert_with(|| body.block_on_edge(edge.from, join.block));
            origins.insert(landing, edge.from);
        }
    }
    let phis: FxHashMap<usize, Value> = chosen()
        .map(|(index, join)| {
            (index, {
                let ty = body.ty(join.load);
                let phi = body.insert_phi(join.block, ty, &[]);
                body.name_after(phi, join.load, NameSuffix::None);
                phi
            })
        })
        .collect();
    for (index, join) in chosen() {
        let value_on = |edge: &Edge| match additions.get(&(index, edge.from)) {
            Some(&addition) => add_load(body, join, edge, landings[&(edge.from, join.block)], addition),
            None => value_of(body, &phis, &edge.source, Position::Before(body.terminator(edge.from)), join.load),
        };
        let values: Vec<Value> = join.edges.iter().map(value_on).collect();
        let input = |&block: &Block| {
            let from = origins.get(&block).copied().unwrap_or(block);
            (values[join.edges.partition_point(|edge| edge.from < from)], block)
        };
        let inputs: Vec<_> = body.predecessors(join.block).iter().map(input).collect();
        body.set_incoming(phis[&index], &inputs);
    }
    let values: Vec<Value> =
        loads.iter().map(|(load, source)| value_of(body, &phis, source, Position::Before(*load), *load)).collect();
    let mut worklist = DeadWorklist::default();
    for (&(load, _), value) in loads.iter().zip(values) {
        let value = body.current(value).expect("a load is erased only when it is replaced");
        worklist.replace(body, load, value);
    }
    crate::rewrite::phis::remove_trivial(body, chosen().map(|(index, _)| phis[&index]));
    worklist.sweep(body);
}

fn value_of(
    body: &mut Body<'_>,
    phis: &FxHashMap<usize, Value>,
    source: &Source,
    position: Position,
    load: Value,
) -> Value {
    let mut known = |contents: &Contents| {
        // Other loads than this one may use the phi, and promise less.
        if let Contents::Moved(access, _) = *contents
            && body.op(access) == Op::Load
        {
            merge::expose_contents(body, access);
        }
        contents.materialize(body, position, load)
    };
    match source {
        Source::Known(contents) => known(contents),
        Source::Selected(condition, arms) => {
            let operands = [*condition, known(&arms[0]), known(&arms[1])];
            body.insert(position, Op::Select, body.ty(load), &operands)
        }
        Source::Join(index) => phis[index],
        Source::Missing => unreachable!("a missing value gets a load"),
    }
}

fn add_load(body: &mut Body<'_>, join: &Join, edge: &Edge, block: Block, addition: Addition) -> Value {
    let position = Position::Before(body.terminator(block));
    let address = (!addition.has_address).then(|| address::materialize(body, position, edge.location.pointer));
    let load = body.insert_copy(position, join.load);
    body.name_after(load, join.load, NameSuffix::Pre);
    if let Some(address) = address {
        body.set_operand(load, 0, address);
    }
    match addition.safety {
        // On a path that does not lead straight to the load, the memory may yet change its type or its value.
        Safety::Anticipated if join.is_direct => {}
        Safety::Anticipated => merge::speculate(body, load),
        Safety::Readable(align) => {
            merge::speculate(body, load);
            body.set_align(load, align);
        }
    }
    merge::expose_contents(body, load);
    merge::leave_iteration(body, load, body.alias().has_repeated_scopes());
    load
}
