//! Chooses the joins that get a phi: those where the loads to be added are safe, and rarer than the loads saved.

use memopt_cfg::Graph;
use memopt_ir::Value;
use smallvec::SmallVec;

use super::MOST_GROWTH;
use super::joins::{Edge, Join, Joins, Source, State};
use crate::body::{Body, Budget, Deadline, Kept};
use crate::cost::{self, profit};
use crate::legality::contents::Contents;
use crate::legality::speculation;
use crate::passes::triage::{Triage, total_frequency};

/// A search stops widening once it has met this many edges that lack the value.
const MOST_MISSING: usize = 8;
/// Or this many joins above which it goes on under several names, since each may double the work.
const MOST_FORKS: usize = 64;

/// Why a load may be added on an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Safety {
    /// The join's load is sure to follow.
    Anticipated,
    /// The memory is known to be there, with this alignment.
    Readable(u8),
}

pub(super) fn safety(body: &mut Body<'_>, joins: &Joins, join: &Join, edge: &Edge) -> Option<Safety> {
    if !body.can_split_edge(edge.from, join.block) || body.forbids_licm_at(join.block) {
        return None;
    }
    let (load, block) = (join.load, body.block_of(join.load));
    let own = body.location(load).pointer;
    let is_in_every_loop = body.loops().innermost(join.block).is_none_or(|inner| body.loops().contains(inner, block));
    let is_certain =
        own == join.location.pointer && is_in_every_loop && body.must_execute().reaches(body, join.block, load);
    if is_certain {
        return Some(Safety::Anticipated);
    }
    let readable = speculation::readable_alignment(body, &edge.location, edge.from);
    if let Some(align) = readable.or_else(|| speculation::alignment_between_accesses(body, &join.location, join.block))
    {
        return Some(Safety::Readable(align));
    }
    let earlier = joins.dominating_member(body, edge)?;
    let is_used_again = |body: &mut Body<'_>| {
        edge.location.pointer == join.location.pointer
            && speculation::is_about_to_be_used(body, &join.location, join.block)
    };
    speculation::stays_readable(body, earlier, edge.from, is_used_again).then(|| Safety::Readable(body.align(earlier)))
}

/// Marks joins as chosen, and returns the loads that can then be replaced.
pub(super) fn choose(
    body: &mut Body<'_>,
    joins: &mut Joins,
    loads: Vec<(Value, Source)>,
    stores_follow: bool,
) -> Vec<(Value, Source)> {
    for (load, source) in &loads {
        if let Source::Join(index) = *source {
            let saving = &mut joins.all[index].saving;
            let worth =
                if !stores_follow && profit::is_update_in_place(body, *load) { profit::UPDATE_WORTH } else { 1.0 };
            *saving = (saving.0 + worth * body.frequency().of(body.block_of(*load)), saving.1 + 1);
        }
    }
    let mut members = Vec::with_capacity(32);
    let mut replaced = Vec::with_capacity(loads.len());
    let mut loads = Triage::from_iter(loads);
    while let Some((load, source)) = loads.pop(body, |&(load, _)| total_frequency(body, [load])) {
        let is_replaced = if let Source::Join(root) = source {
            if joins.all[root].state == State::Open {
                explore(body, joins, root, &mut members);
                prune(body, joins, &members);
                settle(body, joins, root, &members, stores_follow);
            }
            joins.all[root].state == State::Chosen && body.permit("loads replaced by phis", load)
        } else {
            body.permit("loads replaced by known values", load)
        };
        if is_replaced {
            replaced.push((load, source));
        }
    }
    replaced
}

/// What a web of phis asks of the function's budget.
struct WebSize {
    phi_inputs: usize,
    loads: usize,
    deadline: Deadline,
}

impl WebSize {
    /// Counts a join and pays for following its edges, unless the budget has no room for it.
    fn try_add(&mut self, body: &mut Body<'_>, join: &Join) -> bool {
        let width = body.predecessors(join.block).len();
        let (phi_inputs, loads) = (self.phi_inputs + width, self.loads + join.saving.1);
        let steps = if join.edges.is_empty() { Budget::cost_of::<Edge>(width) } else { width as u64 };
        let fits = body.budget.allows_phi_inputs(phi_inputs, loads) && body.budget.try_charge(self.deadline, steps);
        if fits {
            (self.phi_inputs, self.loads) = (phi_inputs, loads);
        }
        fits
    }
}

/// Marks as tentative the joins that the root's value may come through, nearest first. Where the search stops
/// short, the edge that it did not follow lacks the value, so a deep nest still has its inner loops promoted.
fn explore(body: &mut Body<'_>, joins: &mut Joins, root: usize, members: &mut Vec<usize>) {
    members.clear();
    members.push(root);
    joins.all[root].state = State::Tentative;
    let (mut next, mut missing, mut forks) = (0, 0, 0);
    let mut size = WebSize { phi_inputs: 0, loads: 0, deadline: body.budget.start_search() };
    while let Some(&index) = members.get(next) {
        next += 1;
        if missing > MOST_MISSING || forks > MOST_FORKS || !size.try_add(body, &joins.all[index]) {
            joins.all[index].state = State::Open;
        } else if !joins.expand(body, index) {
            joins.all[index].state = State::Refused;
        } else {
            let before = members.len();
            for place in 0..joins.all[index].edges.len() {
                match joins.all[index].edges[place].source {
                    Source::Join(other) if joins.all[other].state == State::Open => {
                        joins.all[other].state = State::Tentative;
                        members.push(other);
                    }
                    _ => missing += usize::from(joins.is_missing(&joins.all[index].edges[place])),
                }
            }
            let name = |member: usize| joins.all[member].location.pointer;
            forks += usize::from(members[before..].windows(2).any(|pair| name(pair[0]) != name(pair[1])));
        }
    }
}

/// Refuses each join whose added loads are unsafe, or would run as often as one load after it.
fn prune(body: &mut Body<'_>, joins: &mut Joins, members: &[usize]) {
    let deadline = body.budget.start_search();
    let is_tentative = |join: &&Join| join.state == State::Tentative;
    let edges = members.iter().map(|&index| &joins.all[index]).filter(is_tentative).map(|join| join.edges.len() as u64);
    let steps_per_round = edges.sum();
    // A refusal may cause another, so there can be as many rounds as joins.
    while body.budget.try_charge(deadline, steps_per_round) {
        for &index in members {
            joins.all[index].demand = joins.all[index].saving.0;
        }
        for &index in members {
            for place in 0..joins.all[index].edges.len() {
                let Join { block, state, ref edges, .. } = joins.all[index];
                if let (State::Tentative, Source::Join(other)) = (state, &edges[place].source) {
                    let (other, flow) = (*other, body.frequency().of_edge(edges[place].from, block));
                    joins.all[other].demand += if other == index { 0.0 } else { flow };
                }
            }
        }
        let mut is_settled = true;
        for &index in members.iter().rev() {
            let join = &joins.all[index];
            let missing = || join.edges.iter().filter(|edge| joins.is_missing(edge));
            if join.state != State::Tentative || missing().next().is_none() {
                continue;
            }
            let cost: f64 = missing().map(|edge| body.frequency().of_edge(edge.from, join.block)).sum();
            let is_cheaper = cost < 0.99 * join.demand;
            if !is_cheaper || !missing().all(|edge| safety(body, joins, join, edge).is_some()) {
                if is_cheaper && index == members[0] {
                    body.journal.refuse(join.load, Kept::MayFault);
                }
                (joins.all[index].state, is_settled) = (State::Refused, false);
            }
        }
        if is_settled {
            return;
        }
    }
    members.iter().for_each(|&index| joins.all[index].state = State::Refused);
}

/// Chooses the tentative joins that the root still needs, if they are worth it together.
fn settle(body: &mut Body<'_>, joins: &mut Joins, root: usize, members: &[usize], stores_follow: bool) {
    let mut needed = SmallVec::<[usize; 16]>::from_iter((joins.all[root].state == State::Tentative).then_some(root));
    let (mut next, mut carry, mut growth) = (0, profit::Carry::default(), 0isize);
    let (mut phi_inputs, mut removed) = (0, 0);
    needed.iter().for_each(|&root| joins.all[root].state = State::Chosen);
    while let Some(&index) = needed.get(next) {
        next += 1;
        let Join { block, saving, load, .. } = joins.all[index];
        carry.saved += saving.0;
        carry.through(body, block, body.ty(load));
        growth -= saving.1 as isize;
        phi_inputs += body.predecessors(block).len();
        removed += saving.1;
        for place in 0..joins.all[index].edges.len() {
            let edge = &joins.all[index].edges[place];
            let flow = body.frequency().of_edge(edge.from, block);
            match edge.source {
                _ if joins.is_missing(edge) => {
                    carry.added += flow;
                    carry.jumps += if body.is_plain_jump(edge.from) { 0.0 } else { flow };
                    growth += 1;
                }
                Source::Join(other) if joins.all[other].state == State::Tentative => {
                    joins.all[other].state = State::Chosen;
                    needed.push(other);
                }
                Source::Join(_) => {}
                Source::Known(Contents::Moved(access, _))
                    if !stores_follow && profit::is_update_in_place(body, access) =>
                {
                    carry.added += flow * (1.0 - profit::UPDATE_WORTH);
                }
                _ => carry.fed += flow,
            }
        }
    }
    let load = joins.all[root].load;
    let is_allowed = growth <= if cost::is_optimized_for_size(body) { 0 } else { MOST_GROWTH as isize };
    if needed.is_empty() || !is_allowed || !carry.pays(body, load) || !body.permit("webs of phis for loads", load) {
        needed.iter().for_each(|&index| joins.all[index].state = State::Refused);
    } else {
        body.budget.charge_phi_inputs(phi_inputs, removed);
    }
    for &index in members {
        if joins.all[index].state == State::Tentative {
            joins.all[index].state = State::Open;
        }
    }
}
