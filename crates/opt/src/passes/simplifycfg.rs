//! Tidies control flow: folds branches that decide nothing, joins chains of blocks, and removes empty ones.
//!
//! It moves no instruction onto a new path. Costs three walks over the blocks.

use memopt_cfg::{Block, Graph};
use memopt_ir::{MetadataKind, Op};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::body::Body;
use crate::rewrite::branches::{fold_idle_branches, is_empty_jump};

pub(crate) fn run(body: &mut Body<'_>) {
    fold_idle_branches(body);
    merge_chains(body);
    bypass_empty_blocks(body);
}

fn merge_chains(body: &mut Body<'_>) {
    let blocks = body.dominators().rpo().to_vec();
    for &block in &blocks[1..] {
        if let &[source] = body.predecessors(block)
            && body.is_plain_jump(source)
            && !body.is_address_taken(block)
            && body.permit("blocks merged", body.terminator(source))
        {
            while let Some(phi) = body.first(block).filter(|&inst| body.op(inst) == Op::Phi) {
                body.replace_and_erase(phi, body.operand(phi, 0));
            }
            body.merge_into_predecessor(block);
        }
    }
}

fn bypass_empty_blocks(body: &mut Body<'_>) {
    // Where the edges into each bypassed block go instead.
    let mut targets: FxHashMap<Block, Block> = FxHashMap::default();
    let (mut sources, mut joins, mut edges) = (Vec::new(), Vec::new(), FxHashSet::default());
    let (mut is_listed, mut cycles) = (Vec::new(), FxHashMap::default());
    for index in (1..body.dominators().rpo().len()).rev() {
        let block = body.dominators().rpo()[index];
        if !can_bypass(body, block) {
            continue;
        }
        let next = body.successors(block)[0];
        let (target, jump) = (targets.get(&next).copied().unwrap_or(next), body.terminator(block));
        let own = Cycles::started_by(body, block);
        if own != Cycles::None {
            let theirs = cycles.entry(target).or_insert_with(|| Cycles::started_by(body, target));
            // Two loops with one header would share their hints, and an endless one could come to promise progress.
            if *theirs != Cycles::None && own.max(*theirs) == Cycles::Hinted {
                continue;
            }
            *theirs = own.max(*theirs);
        }
        if body.phis(target).next().is_some() {
            is_listed.resize(body.block_count(), false);
            if !std::mem::replace(&mut is_listed[target.index()], true) {
                edges.extend(body.predecessors(target).iter().map(|&from| (from, target)));
                joins.push(target);
            }
            // A phi has one value for all the edges from one block.
            let &[source] = body.predecessors(block) else { continue };
            if body.is_plain_jump(source) || !edges.insert((source, target)) {
                continue;
            }
        }
        if body.permit("empty blocks removed", jump) {
            targets.insert(block, target);
            sources.extend_from_slice(body.predecessors(block));
        }
    }
    for phi in joins.iter().flat_map(|&join| body.phis(join)).collect::<Vec<_>>() {
        let source = |&from: &Block| if targets.contains_key(&from) { body.predecessors(from)[0] } else { from };
        if body.incoming_blocks(phi).iter().any(|from| targets.contains_key(from)) {
            let inputs = body.operands(phi).iter().copied().zip(body.incoming_blocks(phi).iter().map(source));
            let inputs: SmallVec<[_; 4]> = inputs.collect();
            body.set_incoming(phi, &inputs);
        }
    }
    sources.sort_unstable();
    sources.dedup();
    body.retarget(&sources, |to| targets.get(&to).copied().unwrap_or(to));
}

/// The jump that closes a cycle stays, and so does one that carries a loop's hints.
fn can_bypass(body: &Body<'_>, block: Block) -> bool {
    is_empty_jump(body, block)
        && body.dominators().rpo_index(body.successors(block)[0]) > body.dominators().rpo_index(block)
        && !body.is_address_taken(block)
        && !body.has_metadata(body.terminator(block), MetadataKind::Loop)
        && body.predecessors(block).iter().all(|&from| matches!(body.op(body.terminator(from)), Op::Br | Op::Switch))
}

/// The back edges into a block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cycles {
    None,
    Plain,
    Hinted,
}

impl Cycles {
    fn started_by(body: &Body<'_>, block: Block) -> Self {
        let goes_back = |&&from: &&Block| body.dominators().rpo_index(from) >= body.dominators().rpo_index(block);
        let has_hints = |from| body.has_metadata(body.terminator(from), MetadataKind::Loop);
        let latches = body.predecessors(block).iter().filter(goes_back);
        latches.map(|&from| if has_hints(from) { Self::Hinted } else { Self::Plain }).max().unwrap_or(Self::None)
    }
}
