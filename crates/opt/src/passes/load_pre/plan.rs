//! Chooses the joins that get a phi: those where the loads to be added are safe, and rarer than the loads saved.
//!
//! The joins that one load's value comes through form a web. Each web is explored, pruned, and then taken or left whole.

use memopt_cfg::Graph;
use smallvec::{SmallVec, smallvec};

use super::MOST_GROWTH;
use super::joins::{Candidate, Edge, Join, Joins, Source, State};
use crate::body::{Body, Budget, Deadline, Kept};
use crate::cost;
use crate::cost::profit::{self, Unprofitable};
use crate::legality::contents::Contents;
use crate::passes::triage::{Triage, total_frequency};

/// A search stops widening once it has met this many edges that lack the value, since so many loads seldom pay.
const MOST_MISSING: usize = 8;
/// Or this many joins above which it goes on with several addresses, since each may double the work.
const MOST_FORKS: usize = 64;
/// Added loads may run at most this often, as a share of those that they replace. It is just below 1 so that rounding
/// cannot make a tie look like a gain.
const MOST_ADDED_SHARE: f64 = 0.99;

/// Why a join gets no phi.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Refusal {
    /// The added loads would run as often as those that go.
    NotRarer,
    /// One of them may not be added.
    Unsafe,
}

/// Marks joins as chosen, and returns the loads that can then be replaced. `stores_follow` says that scalar promotion
/// of the stores comes next.
pub(super) fn choose(
    body: &mut Body<'_>,
    joins: &mut Joins,
    candidates: Vec<Candidate>,
    stores_follow: bool,
) -> Vec<Candidate> {
    for &Candidate { load, ref source } in &candidates {
        if let Source::Join(index) = *source {
            let is_update = !stores_follow && profit::is_update_in_place(body, load);
            let worth = if is_update { profit::UPDATE_WORTH } else { 1.0 };
            let saving = &mut joins.all[index].saving;
            saving.frequency += worth * body.frequency().of(body.block_of(load));
            saving.loads += 1;
        }
    }
    let mut web = Web { joins, members: Vec::new(), stores_follow };
    let mut replaced = Vec::with_capacity(candidates.len());
    let mut candidates = Triage::from_iter(candidates);
    while let Some(candidate) = candidates.pop(body, |candidate| total_frequency(body, [candidate.load])) {
        let is_replaced = match candidate.source {
            Source::Join(root) => web.decide(body, root) && body.permit("loads replaced by phis", candidate.load),
            _ => body.permit("loads replaced by known values", candidate.load),
        };
        if is_replaced {
            replaced.push(candidate);
        }
    }
    replaced
}

/// What a web of phis asks of the function's budget.
#[derive(Clone, Copy, Default)]
struct WebSize {
    phi_inputs: usize,
    /// The loads that it replaces.
    loads: usize,
}

impl WebSize {
    fn with(self, body: &Body<'_>, join: &Join) -> Self {
        Self {
            phi_inputs: self.phi_inputs + body.predecessors(join.block).len(),
            loads: self.loads + join.saving.loads,
        }
    }

    /// Counts a join and pays for following its edges, unless the budget has no room for it.
    fn try_add(&mut self, body: &mut Body<'_>, join: &Join, deadline: Deadline) -> bool {
        let larger = self.with(body, join);
        let width = body.predecessors(join.block).len();
        let steps = if join.edges.is_empty() { Budget::cost_of::<Edge>(width) } else { width as u64 };
        let fits =
            body.budget.allows_phi_inputs(larger.phi_inputs, larger.loads) && body.budget.try_charge(deadline, steps);
        if fits {
            *self = larger;
        }
        fits
    }
}

/// What the joins that a root needs would cost and save together.
#[derive(Default)]
struct Balance {
    size: WebSize,
    added_loads: usize,
    carry: profit::Carry,
}

/// The web that is being decided.
struct Web<'a> {
    joins: &'a mut Joins,
    /// Its joins, nearest first. The first is its root.
    members: Vec<usize>,
    stores_follow: bool,
}

impl Web<'_> {
    /// Whether the join gets a phi.
    fn decide(&mut self, body: &mut Body<'_>, root: usize) -> bool {
        if self.joins.all[root].state == State::Open {
            self.explore(body, root);
            self.prune(body);
            if self.joins.all[root].state == State::Tentative {
                self.settle(body, root);
            }
            // The root did not need these, but another load may.
            for &index in &self.members {
                let state = &mut self.joins.all[index].state;
                if *state == State::Tentative {
                    *state = State::Open;
                }
            }
        }
        self.joins.all[root].state == State::Chosen
    }

    /// Marks as tentative the joins that the root's value may come through. Where the search stops short, the edge that
    /// it did not follow lacks the value, so a deep nest still has its inner loops promoted.
    fn explore(&mut self, body: &mut Body<'_>, root: usize) {
        self.members.clear();
        self.members.push(root);
        self.joins.all[root].state = State::Tentative;
        let deadline = body.budget.start_search();
        let mut size = WebSize::default();
        let mut missing = 0;
        let mut forks = 0;
        let mut next = 0;
        while let Some(&index) = self.members.get(next) {
            next += 1;
            if missing > MOST_MISSING || forks > MOST_FORKS || !size.try_add(body, &self.joins.all[index], deadline) {
                self.joins.all[index].state = State::Open;
                continue;
            }
            if let Err(refusal) = self.joins.expand(body, index) {
                body.journal.count(refusal.statistic(), 1);
                self.joins.all[index].state = State::Refused;
                continue;
            }
            let first_new = self.members.len();
            missing += self.add_joins_above(index);
            let address = |member: usize| self.joins.all[member].location.pointer;
            forks += usize::from(self.members[first_new..].windows(2).any(|pair| address(pair[0]) != address(pair[1])));
        }
    }

    /// Adds the open joins that feed this one. Returns how many of its edges still lack the value.
    fn add_joins_above(&mut self, index: usize) -> usize {
        let mut missing = 0;
        for place in 0..self.joins.all[index].edges.len() {
            let edge = &self.joins.all[index].edges[place];
            match edge.source {
                Source::Join(above) if self.joins.all[above].state == State::Open => {
                    self.joins.all[above].state = State::Tentative;
                    self.members.push(above);
                }
                _ => missing += usize::from(self.joins.is_missing(edge)),
            }
        }
        missing
    }

    /// Refuses each join whose added loads are unsafe, or would run as often as one load after it.
    fn prune(&mut self, body: &mut Body<'_>) {
        let deadline = body.budget.start_search();
        let members = self.members.iter().map(|&index| &self.joins.all[index]);
        let tentative = members.filter(|join| join.state == State::Tentative);
        let steps_per_round = tentative.map(|join| join.edges.len() as u64).sum();
        // A refusal may cause another, so there can be as many rounds as joins.
        while body.budget.try_charge(deadline, steps_per_round) {
            self.update_demands(body);
            let mut is_settled = true;
            for &index in self.members.iter().rev() {
                let join = &self.joins.all[index];
                if join.state != State::Tentative {
                    continue;
                }
                let Err(refusal) = self.check_added_loads(body, join) else { continue };
                if refusal == Refusal::Unsafe && index == self.members[0] {
                    body.journal.refuse(join.load, Kept::MayFault);
                }
                self.joins.all[index].state = State::Refused;
                is_settled = false;
            }
            if is_settled {
                return;
            }
        }
        for &index in &self.members {
            self.joins.all[index].state = State::Refused;
        }
    }

    /// Works out how often each phi is wanted, by its own loads and by the tentative phis below it.
    fn update_demands(&mut self, body: &Body<'_>) {
        let all = &mut self.joins.all;
        for &index in &self.members {
            all[index].demand = all[index].saving.frequency;
        }
        for &index in &self.members {
            if all[index].state != State::Tentative {
                continue;
            }
            for place in 0..all[index].edges.len() {
                let edge = &all[index].edges[place];
                if let Source::Join(above) = edge.source
                    && above != index
                {
                    all[above].demand += body.frequency().of_edge(edge.from, all[index].block);
                }
            }
        }
    }

    fn check_added_loads(&self, body: &mut Body<'_>, join: &Join) -> Result<(), Refusal> {
        let missing = || self.joins.missing_edges(join);
        if missing().next().is_none() {
            return Ok(());
        }
        let added: f64 = missing().map(|edge| body.frequency().of_edge(edge.from, join.block)).sum();
        if added >= MOST_ADDED_SHARE * join.demand {
            return Err(Refusal::NotRarer);
        }
        for edge in missing() {
            self.joins.added_load(body, join, edge).safety(body).map_err(|_| Refusal::Unsafe)?;
        }
        Ok(())
    }

    /// Chooses the tentative joins that the root still needs, if they are worth it together.
    fn settle(&mut self, body: &mut Body<'_>, root: usize) {
        let needed = self.choose_needed(root);
        let mut balance = Balance::default();
        for &index in &needed {
            self.weigh(body, &self.joins.all[index], &mut balance);
        }
        let load = self.joins.all[root].load;
        let most_growth = if cost::is_optimized_for_size(body) { 0 } else { MOST_GROWTH };
        let is_small = balance.added_loads <= balance.size.loads + most_growth;
        let profit = balance.carry.check();
        if is_small && profit == Err(Unprofitable::NoRegister) {
            body.journal.refuse(load, Kept::NoRegister);
        }
        if is_small && profit.is_ok() && body.permit("webs of phis for loads", load) {
            body.budget.charge_phi_inputs(balance.size.phi_inputs, balance.size.loads);
        } else {
            for index in needed {
                self.joins.all[index].state = State::Refused;
            }
        }
    }

    /// Marks as chosen, and returns, the root and the tentative joins that feed it.
    fn choose_needed(&mut self, root: usize) -> SmallVec<[usize; 16]> {
        let all = &mut self.joins.all;
        all[root].state = State::Chosen;
        let mut needed: SmallVec<[usize; 16]> = smallvec![root];
        let mut next = 0;
        while let Some(&index) = needed.get(next) {
            next += 1;
            for place in 0..all[index].edges.len() {
                if let Source::Join(above) = all[index].edges[place].source
                    && all[above].state == State::Tentative
                {
                    all[above].state = State::Chosen;
                    needed.push(above);
                }
            }
        }
        needed
    }

    fn weigh(&self, body: &Body<'_>, join: &Join, balance: &mut Balance) {
        balance.size = balance.size.with(body, join);
        let carry = &mut balance.carry;
        carry.saved += join.saving.frequency;
        carry.through(body, join.block, body.ty(join.load));
        for edge in &join.edges {
            let flow = body.frequency().of_edge(edge.from, join.block);
            match edge.source {
                _ if self.joins.is_missing(edge) => {
                    balance.added_loads += 1;
                    carry.added += flow;
                    carry.jumps += if body.is_plain_jump(edge.from) { 0.0 } else { flow };
                }
                Source::Join(_) => {}
                // The update must now leave its result in a register, so it is no longer one instruction.
                Source::Known(Contents::Moved(access, _))
                    if !self.stores_follow && profit::is_update_in_place(body, access) =>
                {
                    carry.added += flow * (1.0 - profit::UPDATE_WORTH);
                }
                _ => carry.fed += flow,
            }
        }
    }
}
