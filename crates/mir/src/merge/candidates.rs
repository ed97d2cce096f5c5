//! Finds the blocks that end alike, by hashing.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::block::{Block, BlockId, Function};
use crate::instruction::Role;

/// Instructions that several blocks of a group end with, followed by the group's branches.
pub struct SharedTail {
    /// How many instructions, annotations and branches aside.
    pub length: usize,
    pub size: u32,
    /// Indices into the group.
    pub members: Vec<usize>,
}

/// The classes of at least two items with equal keys, in the order of their first members.
fn classes<T, K: Eq + Hash>(keyed: impl Iterator<Item = (K, T)>) -> Vec<Vec<T>> {
    let mut indices = FxHashMap::default();
    let mut classes: Vec<Vec<T>> = Vec::new();
    for (key, item) in keyed {
        let index = *indices.entry(key).or_insert(classes.len());
        if index == classes.len() {
            classes.push(Vec::new());
        }
        classes[index].push(item);
    }
    classes.retain(|class| class.len() > 1);
    classes
}

/// Everything about where a block goes.
#[derive(PartialEq, Eq, Hash)]
struct ExitKey {
    branches: SmallVec<[(u32, bool, BlockId); 1]>,
    otherwise: Option<BlockId>,
    successors: SmallVec<[BlockId; 2]>,
}

fn exit_key(block: &Block<'_>) -> ExitKey {
    let mut key = ExitKey {
        branches: block.branches.iter().map(|it| (it.instruction.identity, it.negated, it.target)).collect(),
        otherwise: block.otherwise,
        successors: block.successors.iter().map(|edge| edge.target).collect(),
    };
    key.successors.sort_unstable();
    if let ([.., (_, negated @ true, target)], Some(otherwise)) = (&mut key.branches[..], &mut key.otherwise) {
        *negated = false;
        std::mem::swap(target, otherwise);
    }
    key
}

/// Groups blocks that go to the same places under the same conditions.
pub fn by_exit(function: &Function<'_>, blocks: &[BlockId]) -> Vec<Vec<BlockId>> {
    // The edges of a side exit belong to the head of the block, so they could not go with its tail.
    let eligible = blocks.iter().filter(|&&block| !function[block].has_side_exit);
    classes(eligible.map(|&block| (exit_key(&function[block]), block)))
}

/// Every tail that two blocks of the group share, each before the shorter tails that it contains.
pub fn shared_tails(function: &Function<'_>, group: &[BlockId], work: &mut usize) -> Vec<SharedTail> {
    let block = |member: usize| &function[group[member]];
    let mut tails = Vec::new();
    let splits_at_branch =
        |&member: &usize| block(member).branches.first().is_some_and(|it| it.instruction.may_start_block);
    tails.push(SharedTail { length: 0, size: 0, members: (0..group.len()).filter(splits_at_branch).collect() });

    // Each member walks backwards through its block, as long as it has company.
    let walkers = (0..group.len()).map(|member| (member, block(member).code().rev().peekable()));
    let mut stack = vec![(0, 0, walkers.collect::<Vec<_>>())];
    while let Some((length, size, walkers)) = stack.pop() {
        *work += walkers.len();
        let steps = walkers.into_iter().filter_map(|(member, mut walker)| {
            let instruction = walker.next().filter(|instruction| instruction.role == Role::Movable)?;
            let may_start = instruction.may_start_block || walker.peek().is_none();
            Some((instruction.identity, (member, walker, may_start, instruction.size)))
        });
        for class in classes(steps) {
            let (length, size) = (length + 1, class[0].3.saturating_add(size));
            let members = class.iter().filter(|(_, _, may_start, _)| *may_start).map(|(member, ..)| *member);
            tails.push(SharedTail { length, size, members: members.collect() });
            stack.push((length, size, class.into_iter().map(|(member, walker, ..)| (member, walker)).collect()));
        }
    }
    tails.retain(|tail| tail.members.len() > 1);
    tails.reverse();
    tails
}
