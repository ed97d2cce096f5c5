//! Merges the stores that the arms of a branch make to one address into one store below them.
//!
//! Sound because every path to the new store made one of the old ones, and nothing in between could tell.

use memopt_cfg::{Block, Graph};
use memopt_ir::{Op, Position, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::alias::Pointer;
use crate::body::Body;
use crate::cost::placement;
use crate::facts::effects::{self, accessed};
use crate::legality::descent::Descent;
use crate::legality::{merge, operands};
use crate::rewrite::address;
use crate::rewrite::dead::DeadWorklist;

type Arms = SmallVec<[Block; 4]>;

/// Stores to one place, one from each arm.
struct Merge {
    stores: SmallVec<[Value; 2]>,
    pointer: Pointer,
    needs_phi: bool,
}

pub(crate) fn run(body: &mut Body<'_>) {
    let (mut worklist, mut diamonds) = (DeadWorklist::default(), Vec::new());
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
                diamonds.push((join, arms, merges));
            }
        }
    }
    for (join, arms, merges) in diamonds {
        let below = body.split_predecessors(join, &arms);
        apply(body, below, &merges, &mut worklist);
    }
    worklist.sweep(body);
}

/// The sets of predecessors whose stores may meet: all of them, or else the two arms of each diamond.
fn groups(body: &Body<'_>, join: Block) -> Vec<Arms> {
    let sources = body.predecessors(join);
    if sources.len() < 2 || sources.iter().any(|&s| body.dominators().rpo_index(s) >= body.dominators().rpo_index(join))
    {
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
    let mut descents: Vec<_> = arms.iter().map(|&arm| Descent::new(body, arm)).collect();
    // The last store of each arm to each place, for as long as no arm has lacked one.
    let mut twins: FxHashMap<(Pointer, Type), SmallVec<[Value; 2]>> = FxHashMap::default();
    let mut places = Vec::new();
    for (index, descent) in descents.iter().enumerate() {
        for &store in descent.accesses.iter().rev() {
            if let Some(place) = place_of(body, store) {
                let found = if index == 0 { Some(twins.entry(place).or_default()) } else { twins.get_mut(&place) };
                if let Some(found) = found.filter(|found| found.len() == index) {
                    found.push(store);
                    places.extend((index == 0).then_some(place));
                }
            }
        }
    }
    let (mut merges, mut phis) = (Vec::new(), 0);
    for place in places.iter().filter(|place| twins[place].len() == arms.len()) {
        let stores = &twins[place];
        let needs_phi = stores.iter().any(|&store| body.operand(store, 0) != body.operand(stores[0], 0));
        if (!needs_phi || placement::pays_to_merge_stores(body, stores, phis))
            && stores.iter().zip(&mut descents).all(|(&store, descent)| descent.is_clear(body, store))
            && body.permit("stores merged below a branch", stores[0])
        {
            stores.iter().zip(&mut descents).for_each(|(&store, descent)| descent.will_leave(store));
            merges.push(Merge { stores: stores.clone(), pointer: place.0, needs_phi });
            phis += i32::from(needs_phi);
        }
    }
    merges
}

fn apply(body: &mut Body<'_>, block: Block, merges: &[Merge], worklist: &mut DeadWorklist) {
    let mut below = body.insertion_point(block).expect("jumps enter no pad");
    for merge in merges {
        below = replace(body, merge, below, worklist);
    }
}

fn place_of(body: &mut Body<'_>, inst: Value) -> Option<(Pointer, Type)> {
    let is_store = body.op(inst) == Op::Store && effects::is_plain_access(body, inst);
    let (address, ty) = is_store.then(|| accessed(body, inst)).filter(|place| !operands::is_pinned(body, place.0))?;
    Some((body.pointer(address), ty))
}

/// Puts one store before `below` in place of these. Returns the first instruction that it takes, phis aside.
fn replace(body: &mut Body<'_>, merge: &Merge, below: Value, worklist: &mut DeadWorklist) -> Value {
    let stores = &merge.stores;
    let (kept, block, above) = (stores[0], body.block_of(below), body.previous(below));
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
