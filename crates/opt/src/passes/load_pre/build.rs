//! Makes the phis and loads that were chosen.

use memopt_cfg::{Block, Graph};
use memopt_ir::{NameSuffix, Op, Position, Value};
use rustc_hash::FxHashMap;

use super::joins::{Candidate, Edge, Join, Joins, Source};
use crate::body::Body;
use crate::legality::added_loads::Safety;
use crate::legality::contents::Contents;
use crate::legality::merge;
use crate::rewrite::dead::DeadWorklist;
use crate::rewrite::{address, phis};

/// A load to add, as decided before any edge is split.
#[derive(Clone, Copy)]
struct Addition {
    safety: Safety,
    /// Whether the address of the join's load can be used as it is.
    has_address: bool,
}

struct Builder<'a> {
    joins: &'a Joins,
    /// By join and predecessor.
    additions: FxHashMap<(usize, Block), Addition>,
    /// By edge, the block at whose end its loads go.
    landings: FxHashMap<(Block, Block), Block>,
    /// By block that was put on an edge, where the edge starts.
    origins: FxHashMap<Block, Block>,
    /// By join.
    phis: FxHashMap<usize, Value>,
}

pub(super) fn apply(body: &mut Body<'_>, joins: &Joins, chosen: &[Candidate]) {
    let mut builder = Builder {
        joins,
        additions: FxHashMap::default(),
        landings: FxHashMap::default(),
        origins: FxHashMap::default(),
        phis: FxHashMap::default(),
    };
    builder.plan_additions(body);
    builder.split_edges(body);
    builder.add_phis(body);

    // One load's value may be another of these loads, so all values are found before any load goes.
    let mut values = Vec::with_capacity(chosen.len());
    for Candidate { load, source } in chosen {
        values.push(builder.value_of(body, source, Position::Before(*load), *load));
    }
    let mut worklist = DeadWorklist::default();
    for (candidate, value) in chosen.iter().zip(values) {
        let value = body.current(value).expect("a load is erased only when it is replaced");
        worklist.replace(body, candidate.load, value);
    }
    // If a loop does not write the location, the phi in its header has only the first value and itself.
    phis::remove_trivial(body, joins.chosen().map(|(index, _)| builder.phis[&index]));
    worklist.sweep(body);
}

impl Builder<'_> {
    fn plan_additions(&mut self, body: &mut Body<'_>) {
        for (index, join) in self.joins.chosen() {
            for edge in self.joins.missing_edges(join) {
                let safety = self.joins.added_load(body, join, edge).safety(body).expect("the plan was checked");
                let address = body.operand(join.load, 0);
                let is_above = !body.op(address).is_instruction()
                    || body.dominators().strictly_dominates(body.block_of(address), join.block);
                let has_address = safety == Safety::Anticipated && is_above;
                self.additions.insert((index, edge.from), Addition { safety, has_address });
            }
        }
    }

    fn split_edges(&mut self, body: &mut Body<'_>) {
        for (_, join) in self.joins.chosen() {
            for &Edge { from, .. } in self.joins.missing_edges(join) {
                let landing = self.landings.entry((from, join.block));
                let landing = *landing.or_insert_with(|| body.block_on_edge(from, join.block));
                self.origins.insert(landing, from);
            }
        }
    }

    fn add_phis(&mut self, body: &mut Body<'_>) {
        // They may use each other, so they get their inputs once all exist.
        for (index, join) in self.joins.chosen() {
            let ty = body.ty(join.load);
            let phi = body.insert_phi(join.block, ty, &[]);
            body.name_after(phi, join.load, NameSuffix::None);
            self.phis.insert(index, phi);
        }
        for (index, join) in self.joins.chosen() {
            let values: Vec<Value> = join.edges.iter().map(|edge| self.value_on_edge(body, index, edge)).collect();
            let input = |&block: &Block| {
                let from = self.origins.get(&block).copied().unwrap_or(block);
                (values[join.edges.partition_point(|edge| edge.from < from)], block)
            };
            let inputs: Vec<_> = body.predecessors(join.block).iter().map(input).collect();
            body.set_incoming(self.phis[&index], &inputs);
        }
    }

    fn value_on_edge(&self, body: &mut Body<'_>, index: usize, edge: &Edge) -> Value {
        let join = &self.joins.all[index];
        match self.additions.get(&(index, edge.from)) {
            Some(&addition) => add_load(body, join, edge, self.landings[&(edge.from, join.block)], addition),
            None => self.value_of(body, &edge.source, Position::Before(body.terminator(edge.from)), join.load),
        }
    }

    fn value_of(&self, body: &mut Body<'_>, source: &Source, position: Position, load: Value) -> Value {
        match source {
            Source::Known(contents) => shared_value(body, contents, position, load),
            Source::Selected { condition, arms } => {
                let if_true = shared_value(body, &arms[0], position, load);
                let if_false = shared_value(body, &arms[1], position, load);
                body.insert(position, Op::Select, body.ty(load), &[*condition, if_true, if_false])
            }
            Source::Join(index) => self.phis[index],
            Source::Missing => unreachable!("a missing value gets a load"),
        }
    }
}

/// The contents as a value that any load of the location may use, whatever that load promises.
fn shared_value(body: &mut Body<'_>, contents: &Contents, position: Position, load: Value) -> Value {
    if let Contents::Moved(access, _) = *contents
        && body.op(access) == Op::Load
    {
        merge::expose_contents(body, access);
    }
    contents.materialize(body, position, load)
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
