//! Chooses where a function is cut: after the paths that return without needing a frame.

use std::collections::BTreeMap;

use memopt_cfg::{Block, Graph};
use memopt_ir::{Op, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::frame::Frame;
use crate::analysis::pressure::is_folded;
use crate::body::Body;
use crate::legality::sibling_calls;

/// How often a cut is moved up before the function is left whole.
const ATTEMPTS: usize = 6;
/// Each outlined function costs a symbol and unwind tables, however small it is.
const MOST_OUTLINED: usize = 8;
/// A longer stretch of code is likely to save registers for itself.
const LONGEST_FAST_PART: usize = 200;
/// The share of calls that must be expected to return from the fast part.
const LEAST_SHARE: f64 = 0.02;
/// How many instructions may be copied, besides a quarter of the function.
const FREE_GROWTH: usize = 60;

/// A block at which an outlined function starts.
pub(super) struct Exit {
    pub block: Block,
    /// The blocks of the fast part that lead there.
    pub sources: SmallVec<[Block; 4]>,
}

pub(super) struct Cut {
    pub exits: Vec<Exit>,
    /// By block, whether it is in the fast part.
    pub is_fast: Vec<bool>,
}

/// None if no cut pays.
pub(super) fn choose(body: &Body<'_>, frame: &Frame) -> Option<Cut> {
    let mut heavy: Vec<bool> = (0..body.block_count()).map(|index| frame.is_heavy(Block::new(index))).collect();
    for _ in 0..ATTEMPTS {
        let is_fast = fast_part(body, &mut heavy)?;
        let fast: Vec<Block> = body.dominators().rpo().iter().copied().filter(|block| is_fast[block.index()]).collect();
        let fast_size = size_of_blocks(body, &fast);
        if fast_size > LONGEST_FAST_PART || fast_share(body, &fast, &is_fast) < LEAST_SHARE {
            return None;
        }
        let exits = exits(body, &fast, &is_fast);
        let whole_size = size_of_blocks(body, body.dominators().rpo());
        let budget = whole_size - fast_size + whole_size / 4 + FREE_GROWTH;
        match first_misfit(body, &exits, budget) {
            Some(exit) => exit.sources.iter().for_each(|source| heavy[source.index()] = true),
            None => return (!exits.is_empty()).then_some(Cut { exits, is_fast }),
        }
    }
    None
}

fn exits(body: &Body<'_>, fast: &[Block], is_fast: &[bool]) -> Vec<Exit> {
    let mut sources: BTreeMap<Block, SmallVec<[Block; 4]>> = BTreeMap::new();
    for &from in fast {
        for &to in body.successors(from).iter().filter(|to| !is_fast[to.index()]) {
            sources.entry(to).or_default().push(from);
        }
    }
    sources.into_iter().map(|(block, sources)| Exit { block, sources }).collect()
}

/// The first exit that cannot be outlined, if all those before it are.
fn first_misfit<'e>(body: &Body<'_>, exits: &'e [Exit], mut budget: usize) -> Option<&'e Exit> {
    for exit in exits.iter().take(MOST_OUTLINED) {
        match Region::from(body, exit.block, budget) {
            Some(region) if sibling_calls::fit_in_registers(body, &region.arguments) => budget -= region.length,
            _ => return Some(exit),
        }
    }
    exits.get(MOST_OUTLINED)
}

fn size_of_blocks(body: &Body<'_>, blocks: &[Block]) -> usize {
    blocks.iter().flat_map(|&block| body.insts(block)).map(|inst| size(body, inst)).sum()
}

/// About how much code an instruction becomes. Each case of a switch is a comparison or an entry of a table.
fn size(body: &Body<'_>, inst: Value) -> usize {
    if body.op(inst) == Op::Switch { body.operands(inst).len() } else { 1 }
}

/// The share of calls that are expected to stay in the fast part.
fn fast_share(body: &Body<'_>, fast: &[Block], is_fast: &[bool]) -> f64 {
    let (mut reached, mut total) = (vec![0.0; body.block_count()], 0.0);
    reached[body.entry().index()] = 1.0;
    for &block in fast {
        let (own, frequency) = (reached[block.index()], body.frequency());
        total += if body.op(body.terminator(block)) == Op::Ret { own } else { 0.0 };
        for &next in body.successors(block).iter().filter(|next| is_fast[next.index()]) {
            let flow = frequency.of_edge(block, next) / frequency.of(block);
            reached[next.index()] += if body.loops().in_cycle(block) { own } else { own * flow };
        }
    }
    total
}

/// By block, whether it is on a path from the entry to a return that meets no heavy block.
fn fast_part(body: &Body<'_>, heavy: &mut [bool]) -> Option<Vec<bool>> {
    if heavy[body.entry().index()] {
        return None;
    }
    // An outlined function cannot come back, so a cycle goes to one side whole.
    for &block in body.dominators().rpo() {
        if let Some(inner) = body.loops().innermost(block).filter(|_| heavy[block.index()]) {
            heavy[body.loops().header(body.loops().ancestor_at_depth(inner, 1)).index()] = true;
        }
    }
    let is_light = |block: Block| !heavy[block.index()] && !body.loops().in_irreducible_cycle(block);
    let (mut is_reached, mut pending, mut returns) = (vec![false; heavy.len()], vec![body.entry()], Vec::new());
    while let Some(block) = pending.pop() {
        if is_light(block) && !std::mem::replace(&mut is_reached[block.index()], true) {
            pending.extend(body.successors(block));
            returns.extend((body.op(body.terminator(block)) == Op::Ret).then_some(block));
        }
    }
    let mut is_fast = vec![false; heavy.len()];
    while let Some(block) = returns.pop() {
        if is_reached[block.index()] && !std::mem::replace(&mut is_fast[block.index()], true) {
            returns.extend(body.predecessors(block));
        }
    }
    is_fast[body.entry().index()].then_some(is_fast)
}

/// All that can run from some block on, and what it needs from before.
pub(super) struct Region {
    /// The function's arguments come first, so that they tend to stay in their registers.
    pub arguments: Vec<Value>,
    /// Allocas, and constant offsets from them or from arguments, in order.
    pub recomputed: Vec<Value>,
    length: usize,
}

impl Region {
    /// None if it has more than `limit` instructions.
    pub fn from(body: &Body<'_>, start: Block, limit: usize) -> Option<Self> {
        let (mut is_inside, mut blocks, mut next) = (vec![false; body.block_count()], vec![start], 0);
        is_inside[start.index()] = true;
        while let Some(&block) = blocks.get(next) {
            next += 1;
            let is_new = |next: &&Block| !std::mem::replace(&mut is_inside[next.index()], true);
            blocks.extend(body.successors(block).iter().filter(is_new));
        }
        let (mut needed, mut seen, mut length) = (Vec::new(), FxHashSet::default(), 0);
        for inst in blocks.iter().flat_map(|&block| body.insts(block)) {
            length = Some(length + size(body, inst)).filter(|&length| length <= limit)?;
            for (index, &operand) in body.operands(inst).iter().enumerate() {
                if !body.op(operand).is_constant()
                    && !is_inside[body.block_of(operand).index()]
                    && (body.op(inst) != Op::Phi || is_inside[body.incoming_blocks(inst)[index].index()])
                    && seen.insert(operand)
                {
                    needed.push(operand);
                }
            }
        }
        let (mut arguments, mut recomputed) = (Vec::new(), Vec::new());
        while let Some(value) = needed.pop() {
            match body.op(value) {
                Op::Alloca => recomputed.push(value),
                Op::Gep if is_folded(body, value) => {
                    recomputed.push(value);
                    needed.extend(
                        Some(body.operand(value, 0)).filter(|&base| !body.op(base).is_constant() && seen.insert(base)),
                    );
                }
                _ => arguments.push(value),
            }
        }
        let place = |value: Value| (body.dominators().rpo_index(body.block_of(value)), body.op(value) != Op::Argument);
        let order = |&a: &Value, &b: &Value| {
            let within = || body.comes_before(b, a).cmp(&body.comes_before(a, b));
            place(a).cmp(&place(b)).then_with(within).then(a.cmp(&b))
        };
        arguments.sort_by(order);
        recomputed.sort_by(order);
        arguments.extend(body.phis(start));
        Some(Self { arguments, recomputed, length })
    }
}
