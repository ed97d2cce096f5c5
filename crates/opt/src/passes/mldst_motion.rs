//! `mldst-motion`: merges the stores that the arms of a branch make to one address into one store below them.
//!
//! ```text
//! yes:
//!   store i32 1, ptr %p                join:
//! no:                          =>        %v = phi i32 [ 1, %yes ], [ 2, %no ]
//!   store i32 2, ptr %p                  store i32 %v, ptr %p
//! join:
//! ```
//!
//! Sound because every path to the new store made one of the old ones, and nothing in between could tell. Costs an alias
//! query for each later access in the arm that may touch the same memory.

use memopt_cfg::{Block, Graph};
use memopt_ir::{Op, Position, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::alias::Pointer;
use crate::body::Body;
use crate::cost::placement;
use crate::facts::effects::{self, accessed};
use crate::legality::store_sinking::BlockAccesses;
use crate::legality::{merge, operands};
use crate::rewrite::address;
use crate::rewrite::dead::DeadWorklist;

type Arms = SmallVec<[Block; 4]>;

/// One store from each arm.
type Stores = SmallVec<[Value; 2]>;

/// What a store writes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    pointer: Pointer,
    ty: Type,
}

/// Two arms that share their join with other predecessors, so that their stores need a new block.
struct Diamond {
    join: Block,
    arms: Arms,
    merges: Vec<Merge>,
}

/// Stores to one place.
struct Merge {
    stores: Stores,
    pointer: Pointer,
    needs_phi: bool,
}

pub(crate) fn run(body: &mut Body<'_>) {
    let mut worklist = DeadWorklist::default();
    let mut diamonds = Vec::new();
    for index in 0..body.dominators().rpo().len() {
        let join = body.dominators().rpo()[index];
        for arms in groups(body, join) {
            let merges = plan(body, &arms);
            if merges.is_empty() {
                continue;
            }
            // A store in the join may merge again further down. One in a new block cannot, so that block can wait.
            if arms.len() == body.predecessors(join).len() {
                apply(body, join, &merges, &mut worklist);
            } else {
                diamonds.push(Diamond { join, arms, merges });
            }
        }
    }
    for Diamond { join, arms, merges } in diamonds {
        let below = body.split_predecessors(join, &arms);
        apply(body, below, &merges, &mut worklist);
    }
    worklist.sweep(body);
}

/// The sets of predecessors whose stores may meet: all of them, or else the two arms of each diamond.
fn groups(body: &Body<'_>, join: Block) -> Vec<Arms> {
    let sources = body.predecessors(join);
    let is_latch = |&source: &Block| body.dominators().rpo_index(source) >= body.dominators().rpo_index(join);
    if sources.len() < 2 || sources.iter().any(is_latch) {
        return Vec::new();
    }
    let is_arm = |&block: &Block| body.is_plain_jump(block) && body.insts(block).any(|inst| body.op(inst) == Op::Store);
    let mut arms: Arms = sources.iter().copied().filter(is_arm).collect();
    if arms.len() == sources.len() {
        return vec![arms];
    }
    arms.retain(|arm| matches!(body.predecessors(*arm), &[fork] if body.successors(fork).len() == 2));
    arms.sort_unstable_by_key(|&arm| (body.predecessors(arm)[0], arm));
    arms.chunk_by(|&a, &b| body.predecessors(a) == body.predecessors(b))
        .filter(|two| two.len() == 2)
        .map(Arms::from)
        .collect()
}

/// The stores that can leave the arms, last first.
fn plan(body: &mut Body<'_>, arms: &[Block]) -> Vec<Merge> {
    let mut blocks: Vec<_> = arms.iter().map(|&arm| BlockAccesses::new(body, arm)).collect();
    let mut merges = Vec::new();
    let mut phis = 0;
    for merge in matching_stores(body, &blocks) {
        if merge.needs_phi && !placement::pays_to_merge_stores(body, &merge.stores, phis) {
            continue;
        }
        let may_sink =
            merge.stores.iter().zip(&mut blocks).all(|(&store, block)| block.check_sinking(body, store).is_ok());
        if !may_sink || !body.permit("stores merged below a branch", merge.stores[0]) {
            continue;
        }
        for (&store, block) in merge.stores.iter().zip(&mut blocks) {
            block.will_leave(store);
        }
        phis += i32::from(merge.needs_phi);
        merges.push(merge);
    }
    merges
}

/// For each place that all arms store to, the last such store of each. Later ones in the first arm come first.
fn matching_stores(body: &mut Body<'_>, arms: &[BlockAccesses]) -> Vec<Merge> {
    let mut merges: Vec<Merge> = Vec::new();
    let mut by_place = FxHashMap::default();
    for (arm_index, arm) in arms.iter().enumerate() {
        for &store in arm.accesses.iter().rev() {
            let Some(place) = place_of(body, store) else { continue };
            if arm_index == 0 && !by_place.contains_key(&place) {
                by_place.insert(place, merges.len());
                merges.push(Merge { stores: Stores::new(), pointer: place.pointer, needs_phi: false });
            }
            let Some(&index) = by_place.get(&place) else { continue };
            let merge = &mut merges[index];
            // Each earlier arm has one, and this arm has none yet.
            if merge.stores.len() == arm_index {
                merge.stores.push(store);
                merge.needs_phi |= body.operand(store, 0) != body.operand(merge.stores[0], 0);
            }
        }
    }
    merges.retain(|merge| merge.stores.len() == arms.len());
    merges
}

fn apply(body: &mut Body<'_>, block: Block, merges: &[Merge], worklist: &mut DeadWorklist) {
    let mut below = body.insertion_point(block).expect("jumps enter no pad");
    for merge in merges {
        below = replace(body, merge, below, worklist);
    }
}

fn place_of(body: &mut Body<'_>, inst: Value) -> Option<Place> {
    if body.op(inst) != Op::Store || !effects::is_plain_access(body, inst) {
        return None;
    }
    let (address, ty) = accessed(body, inst);
    (!operands::is_pinned(body, address)).then(|| Place { pointer: body.pointer(address), ty })
}

/// Puts one store before `below` in place of these. Returns the first instruction that it takes, phis aside.
fn replace(body: &mut Body<'_>, merge: &Merge, below: Value, worklist: &mut DeadWorklist) -> Value {
    let stores = &merge.stores;
    let kept = stores[0];
    let block = body.block_of(below);
    let above = body.previous(below);
    let (address, ty) = accessed(body, kept);
    if merge.needs_phi {
        let inputs: Vec<_> = stores.iter().map(|&store| (body.operand(store, 0), body.block_of(store))).collect();
        let phi = body.insert_phi(block, ty, &inputs);
        body.set_operand(kept, 0, phi);
    }
    let above = above.or_else(|| body.previous(below));
    if stores.iter().any(|&store| body.operand(store, 1) != address) {
        let shared = address::materialize(body, Position::Before(below), merge.pointer);
        body.set_operand(kept, 1, shared);
        worklist.push(address);
    }
    for &other in &stores[1..] {
        merge::unite(body, kept, other);
        worklist.erase(body, other);
    }
    merge::cross_declarations(body, kept);
    body.move_to(kept, Position::Before(below));
    above.map_or(body.first(block), |above| body.next(above)).expect("the store is there")
}
