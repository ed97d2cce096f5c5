//! How often each block and edge is expected to run, for one call of the function.
//!
//! Branch weights come from `!prof`, or else from cold calls, paths that end in `unreachable`, and loop exits.

use memopt_cfg::{Block, Graph, Loop, Loops};
use memopt_ir::{Call, FnFlags, Function, MetadataKind, MetadataOperand, Op};

/// The weight of an edge to cold code, beside 1 for an ordinary edge. It is the ratio that `__builtin_expect` gives.
const COLD_WEIGHT: f64 = 1.0 / 2000.0;
/// The weight of an edge that leaves a loop. A loop with one exit is then expected to make nine iterations.
const LOOP_EXIT_WEIGHT: f64 = 1.0 / 8.0;
/// The weight of an edge that a profile never saw taken. Zero would leave nothing to compare the code behind it by.
const UNSEEN_WEIGHT: f64 = 0.5;
/// What a loop is expected to make if it has no exit, or only very unlikely ones.
const MOST_ITERATIONS: f64 = 1000.0;
/// Keeps the product over a deep nest of loops finite.
const HIGHEST: f64 = 1e100;

pub(crate) struct Frequency {
    blocks: Vec<f64>,
    /// By block, where its successors' probabilities start.
    first_edge: Vec<u32>,
    /// Sorted by target within a block.
    probabilities: Vec<(Block, f64)>,
}

impl Frequency {
    pub fn new(f: &Function<'_>, loops: &Loops) -> Self {
        let is_cold = cold_blocks(f, loops);
        let mut frequency = Self {
            blocks: vec![0.0; f.block_count()],
            first_edge: Vec::with_capacity(f.block_count() + 1),
            probabilities: Vec::with_capacity(2 * f.block_count()),
        };
        frequency.first_edge.push(0);
        for block in (0..f.block_count()).map(Block::new) {
            match *f.successors(block) {
                [] => {}
                [only] => frequency.probabilities.push((only, 1.0)),
                _ => frequency.add_choice(f, loops, &is_cold, block),
            }
            frequency.first_edge.push(frequency.probabilities.len() as u32);
        }
        frequency.propagate(loops);
        frequency
    }

    fn add_choice(&mut self, f: &Function<'_>, loops: &Loops, is_cold: &[bool], block: Block) {
        let (start, inner) = (self.probabilities.len(), loops.innermost(block));
        let weight = |target: Block| match inner {
            _ if is_cold[target.index()] => COLD_WEIGHT,
            Some(inner) if !loops.contains(inner, target) => LOOP_EXIT_WEIGHT,
            _ => 1.0,
        };
        self.probabilities.extend(f.successors(block).iter().map(|&target| (target, weight(target))));
        let edges = &mut self.probabilities[start..];
        if let Some(profile) = f.metadata(f.terminator(block), MetadataKind::Prof) {
            let elements = f.module().tuple(profile);
            let counts = elements.iter().filter_map(MetadataOperand::int);
            if counts.clone().count() == edges.len() {
                edges
                    .iter_mut()
                    .zip(counts)
                    .for_each(|(edge, count)| edge.1 = f64::from(count as u32).max(UNSEEN_WEIGHT));
            }
        }
        let total: f64 = edges.iter().map(|edge| edge.1).sum();
        edges.iter_mut().for_each(|edge| edge.1 /= total);
        edges.sort_by_key(|edge| edge.0);
    }

    /// How often the block runs.
    pub fn of(&self, block: Block) -> f64 {
        self.blocks[block.index()]
    }

    /// How often control passes directly from one block to the other.
    pub fn of_edge(&self, from: Block, to: Block) -> f64 {
        let edges = &self.probabilities[self.edges(from)];
        let rest = &edges[edges.partition_point(|edge| edge.0 < to)..];
        self.of(from) * rest.iter().take_while(|edge| edge.0 == to).map(|edge| edge.1).sum::<f64>()
    }

    fn edges(&self, block: Block) -> std::ops::Range<usize> {
        self.first_edge[block.index()] as usize..self.first_edge[block.index() + 1] as usize
    }

    /// Finds each block's share of one iteration of its loop, and from what leaves each loop, its number of iterations.
    fn propagate(&mut self, loops: &Loops) {
        // By loop: how often its header runs, for one iteration of the loop around it.
        let mut scales = vec![0.0; loops.len()];
        // The loops around the current block, each with the place in `exits` where its own start.
        let mut open: Vec<(Loop, usize)> = Vec::new();
        let mut exits: Vec<(Block, f64)> = Vec::new();
        self.blocks[0] = 1.0;
        for (position, &block) in loops.order().iter().enumerate() {
            if let Some(entered) = loops.innermost(block).filter(|&l| loops.header(l) == block) {
                scales[entered.index()] = std::mem::replace(&mut self.blocks[block.index()], 1.0);
                open.push((entered, exits.len()));
            }
            let (share, edges) = (self.of(block), self.edges(block));
            // Adds a flow to its target, unless it is a back edge. True if it leaves the loop instead.
            let mut leaves = |around: Option<&(Loop, usize)>, to: Block, flow: f64| {
                let is_exit = around.is_some_and(|&(l, _)| !loops.contains(l, to));
                if !is_exit && loops.position(to) as usize > position {
                    self.blocks[to.index()] += flow;
                }
                is_exit
            };
            for &(to, chance) in &self.probabilities[edges] {
                if leaves(open.last(), to, share * chance) {
                    exits.push((to, share * chance));
                }
            }
            while let Some((finished, first)) = open.pop_if(|(l, _)| loops.positions(*l).end as usize == position + 1) {
                let own = exits.split_off(first);
                let iterations = own.iter().map(|exit| exit.1).sum::<f64>().max(1.0 / MOST_ITERATIONS).recip();
                scales[finished.index()] *= iterations;
                let flows = own.into_iter().map(|(to, flow)| (to, flow * scales[finished.index()]));
                exits.extend(flows.filter(|&(to, flow)| leaves(open.last(), to, flow)));
            }
        }
        for inner in loops.iter() {
            let outer = loops.parent(inner).map_or(1.0, |outer| scales[outer.index()]);
            scales[inner.index()] = (scales[inner.index()] * outer).min(HIGHEST);
        }
        for &block in loops.order() {
            let scale = loops.innermost(block).map_or(1.0, |l| scales[l.index()]);
            self.blocks[block.index()] = (self.of(block) * scale).max(HIGHEST.recip());
        }
    }
}

fn cold_blocks(f: &Function<'_>, loops: &Loops) -> Vec<bool> {
    let mut is_cold = vec![false; f.block_count()];
    let is_cold_call = |call: &Call| call.attrs.flags.has(FnFlags::COLD);
    let may_have_cold_call = f.may_have_call(is_cold_call);
    for &block in loops.order().iter().rev() {
        let successors = f.successors(block);
        is_cold[block.index()] = !successors.is_empty() && successors.iter().all(|next| is_cold[next.index()])
            || matches!(f.op(f.terminator(block)), Op::Unreachable | Op::Resume)
            || f.is_pad(block)
            || may_have_cold_call && f.insts(block).any(|inst| f.op(inst).is_call() && is_cold_call(f.call(inst)));
    }
    is_cold
}
