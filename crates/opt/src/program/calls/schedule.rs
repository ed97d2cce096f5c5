//! The order in which functions are taken: callees first. It is found without reading any body.
//!
//! A function knows the summaries of those before it, so the order may depend on neither threads nor debug information.

use std::cmp::Reverse;
use std::ops::Range;

use memopt_ir::{GlobalFlags, GlobalId, GlobalKind, Linkage, Module};

/// A larger cycle of calls is taken one function at a time, since a group is all in memory at once.
const LARGEST_GROUP: usize = 8;
/// How many functions may be kept in memory until their callers have been seen.
const MOST_WAITING: u32 = 2048;
/// Functions with many calls tend to be large, and start first. Within this many they keep the order of the source.
const CALLS_PER_RANK: usize = 64;

/// What the text says of one global.
#[derive(Clone, Default)]
pub(super) struct Node {
    /// In `edges`: the functions that it calls, and then the other functions and constants that it names.
    first_edge: u32,
    first_named: u32,
    end: u32,
    /// Its place in the order.
    pub position: u32,
    /// How many functions call it.
    pub callers: u32,
    pub is_address_taken: bool,
    /// Whether every call is in view and comes later, and there is room for it to wait for them.
    pub may_wait: bool,
}

pub(crate) struct Schedule {
    order: Vec<GlobalId>,
    /// The functions that are summarized together, as ranges of `order`.
    groups: Vec<Range<u32>>,
    nodes: Vec<Node>,
    edges: Vec<GlobalId>,
}

impl Schedule {
    /// Every function on its own, in no relation to the others.
    pub fn unrelated(module: &Module<'_>, is_largest_first: bool) -> Self {
        let mut order = module.definitions().to_vec();
        if is_largest_first {
            order.sort_by_key(|&id| Reverse(module.global(id).text_size()));
        }
        let groups = (0..order.len() as u32).map(|index| index..index + 1).collect();
        Self { order, groups, nodes: Vec::new(), edges: Vec::new() }
    }

    pub fn callees_first(module: &Module<'_>) -> Self {
        let (order, groups, edges) = Default::default();
        let mut schedule = Self { order, groups, edges, nodes: vec![Node::default(); module.globals().len()] };
        let calls = schedule.find_edges(module);
        let mut roots = module.definitions().to_vec();
        roots.sort_by_key(|id| Reverse(calls[id.index()] / CALLS_PER_RANK));
        // What a function merely names comes before it too, if no call is in the way: an indirect call may go there.
        let mut wished = Vec::with_capacity(roots.len());
        components(calls.len(), &roots, |id| schedule.named(id), |members| wished.extend_from_slice(members));
        wished.retain(|&id| module.global(id).kind == GlobalKind::Function);
        let (mut order, mut groups) = (Vec::with_capacity(roots.len()), Vec::with_capacity(roots.len()));
        let add_group = |members: &[GlobalId]| {
            for group in members.chunks(if members.len() > LARGEST_GROUP { 1 } else { LARGEST_GROUP }) {
                groups.push(order.len() as u32..(order.len() + group.len()) as u32);
                order.extend_from_slice(group);
            }
        };
        components(calls.len(), &wished, |id| schedule.called(id), add_group);
        (0..).zip(&order).for_each(|(position, id)| schedule.nodes[id.index()].position = position);
        (schedule.order, schedule.groups) = (order, groups);
        schedule.admit_waiting(module);
        schedule
    }

    /// Returns how many calls each global makes.
    fn find_edges(&mut self, module: &Module<'_>) -> Vec<usize> {
        let is_node = |id: GlobalId| {
            let global = module.global(id);
            global.flags.has(GlobalFlags::DEFINED)
                && (global.kind == GlobalKind::Function || global.flags.has(GlobalFlags::CONSTANT))
        };
        let (mut calls, mut named) = (vec![0; self.nodes.len()], Vec::new());
        let mut last_seen_in = vec![[None; 2]; self.nodes.len()];
        for id in module.globals().filter(|&id| is_node(id)) {
            let first_edge = self.edges.len() as u32;
            for (other, is_called) in module.mentions(id).filter(|mention| is_node(mention.0)) {
                let is_called = is_called && module.global(other).kind == GlobalKind::Function;
                calls[id.index()] += usize::from(is_called);
                if last_seen_in[other.index()][usize::from(is_called)].replace(id) != Some(id) {
                    let node = &mut self.nodes[other.index()];
                    node.callers += u32::from(is_called);
                    node.is_address_taken |= !is_called;
                    (if is_called { &mut self.edges } else { &mut named }).push(other);
                }
            }
            let first_named = self.edges.len() as u32;
            self.edges.append(&mut named);
            let node = &mut self.nodes[id.index()];
            (node.first_edge, node.first_named, node.end) = (first_edge, first_named, self.edges.len() as u32);
        }
        calls
    }

    fn admit_waiting(&mut self, module: &Module<'_>) {
        // By position: where the first and the last caller are.
        let mut callers = vec![(u32::MAX, 0); self.order.len()];
        for (position, &id) in (0..).zip(&self.order) {
            for callee in self.called(id) {
                let span = &mut callers[self.nodes[callee.index()].position as usize];
                *span = (span.0.min(position), position);
            }
        }
        let (mut waiting, mut released) = (0, vec![0; self.order.len()]);
        for group in &self.groups {
            for position in group.start as usize..group.end as usize {
                let (id, (first, last)) = (self.order[position], callers[position]);
                let (global, node) = (module.global(id), &mut self.nodes[id.index()]);
                waiting -= released[position];
                node.may_wait = waiting < MOST_WAITING
                    && (group.end..u32::MAX).contains(&first)
                    && global.linkage == Linkage::Local
                    && !(node.is_address_taken || module.has_assembly())
                    && !global.flags.any(GlobalFlags::MENTIONED | GlobalFlags::SECTION)
                    && global.parameters.iter().any(|parameter| module.types().is_pointer(parameter.ty));
                waiting += u32::from(node.may_wait);
                released[last as usize] += u32::from(node.may_wait);
            }
        }
    }

    pub fn group(&self, index: usize) -> Option<&[GlobalId]> {
        self.groups.get(index).map(|group| &self.order[group.start as usize..group.end as usize])
    }

    pub(super) fn node(&self, id: GlobalId) -> &Node {
        &self.nodes[id.index()]
    }

    /// The defined functions that a function calls by name, each once.
    pub(super) fn called(&self, id: GlobalId) -> &[GlobalId] {
        &self.edges[self.node(id).first_edge as usize..self.node(id).first_named as usize]
    }

    fn named(&self, id: GlobalId) -> &[GlobalId] {
        &self.edges[self.node(id).first_edge as usize..self.node(id).end as usize]
    }
}

/// Tarjan's strongly connected components, successors first. The members of one come in post-order.
fn components<'a>(
    count: usize,
    roots: &[GlobalId],
    successors: impl Fn(GlobalId) -> &'a [GlobalId],
    mut emit: impl FnMut(&[GlobalId]),
) {
    const EMITTED: u32 = u32::MAX;
    // The earliest visit that a node is known to reach. Zero before its own.
    let mut lowest = vec![0; count];
    let (mut path, mut finished, mut visits) = (Vec::new(), Vec::new(), 0);
    for &root in roots {
        let mut entered = (lowest[root.index()] == 0).then_some(root);
        loop {
            if let Some(id) = entered.take() {
                visits += 1;
                lowest[id.index()] = visits;
                path.push((id, visits, finished.len(), successors(id)));
            }
            let Some((id, visit, first_member, rest)) = path.last_mut() else { break };
            match rest.first() {
                Some(&next) if lowest[next.index()] == 0 => entered = Some(next),
                Some(&next) => {
                    lowest[id.index()] = lowest[id.index()].min(lowest[next.index()]);
                    *rest = &rest[1..];
                }
                None => {
                    finished.push(*id);
                    if lowest[id.index()] == *visit {
                        emit(&finished[*first_member..]);
                        finished.drain(*first_member..).for_each(|member| lowest[member.index()] = EMITTED);
                    }
                    path.pop();
                }
            }
        }
    }
}
