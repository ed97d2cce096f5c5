//! Moves the loads and stores that reach an alloca through a `select` or a phi onto the alloca itself, so that it can be
//! promoted.
//!
//! ```text
//! %p = select i1 %c, ptr %a, ptr %b           %v.a = load i32, ptr %a
//! %v = load i32, ptr %p                 =>    %v.b = load i32, ptr %b
//!                                             %v = select i1 %c, i32 %v.a, i32 %v.b
//! ```
//!
//! That is sound if both addresses can be read. A store, or a load that may fault, gets a branch with a copy in each arm
//! instead. An access right after a phi moves onto the edges, and any other phi first becomes a `select`. Each path still
//! makes the access that it made before. The walk of the alloca's uses bounds the number of copies.

use memopt_cfg::{Block, Graph};
use memopt_ir::{MetadataKind, Op, Position, Type, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::body::Body;
use crate::legality::chosen::{self, Displaced};
use crate::legality::merge;
use crate::legality::promotion::{Refusal, Slices};
use crate::legality::slot::program_order;
use crate::rewrite::address::offset_by;
use crate::rewrite::dead::DeadWorklist;
use crate::rewrite::lift::Lift;

/// How deep a nest of `select`s is speculated. Each level may double the loads.
const DEEPEST_NEST: u32 = 4;

/// A phi that becomes a `select`, once the arithmetic of its inputs has moved above the branch.
struct Conversion {
    phi: Value,
    inputs: Lift,
}

pub(super) struct Choices {
    /// The values that may point into the alloca.
    addresses: FxHashSet<Value>,
    conversions: Vec<Conversion>,
    accesses: Vec<Value>,
}

impl Choices {
    pub fn plan(body: &Body<'_>, slices: &Slices) -> Result<Self, Refusal> {
        let in_order = |mut values: Vec<Value>| {
            values.sort_unstable_by(|&a, &b| program_order(body, a, b).then(a.cmp(&b)));
            values.dedup();
            values
        };
        let addresses = slices.addresses.iter().map(|address| address.value);
        let mut conversions = Vec::new();
        for phi in in_order(addresses.clone().filter(|&value| body.op(value) == Op::Phi).collect()) {
            if !is_used_only_at_once(body, phi, phi) {
                conversions.push(Conversion::plan(body, phi).ok_or(Refusal::Chosen)?);
            }
        }
        Ok(Self { addresses: addresses.collect(), conversions, accesses: in_order(slices.chosen.clone()) })
    }

    /// Fails at an access that needs a branch and cannot have one. What was done until then stays.
    pub fn apply(mut self, body: &mut Body<'_>, worklist: &mut DeadWorklist) -> Result<(), Refusal> {
        let mut old_addresses = Vec::from_iter(self.addresses.iter().copied());
        old_addresses.sort_unstable();
        old_addresses.into_iter().for_each(|address| worklist.push(address));
        for conversion in std::mem::take(&mut self.conversions) {
            self.convert(body, &conversion);
        }
        // The last goes first, so that no block is split above an access that is to move onto its edges.
        while let Some(access) = self.accesses.pop() {
            let address = Displaced::of_access(body, access);
            if !self.addresses.contains(&address.base) {
                continue;
            }
            let copies = match body.op(address.base) {
                Op::Select if is_speculatable(body, access, address, 0) => {
                    let value = speculate(body, access, address);
                    worklist.replace(body, access, value);
                    continue;
                }
                Op::Select if may_branch(body, access, address.base) => copy_into_arms(body, access, address),
                Op::Select => return Err(Refusal::Chosen),
                Op::Phi => copy_onto_edges(body, access, address),
                _ => continue,
            };
            self.accesses.extend(copies.iter().map(|&(copy, _)| copy));
            if body.op(access) == Op::Load {
                merge_loads(body, access, &copies);
            }
            worklist.erase(body, access);
        }
        Ok(())
    }

    /// Replaces a phi of addresses by `select`s of them, on phis that tell which edge was taken.
    fn convert(&mut self, body: &mut Body<'_>, &Conversion { phi, ref inputs }: &Conversion) {
        inputs.apply(body);
        let block = body.block_of(phi);
        let ty = body.ty(phi);
        let place = Position::Before(body.insertion_point(block).expect("the plan was checked"));
        let incoming: SmallVec<[(Value, Block); 4]> =
            body.operands(phi).iter().copied().zip(body.incoming_blocks(phi).iter().copied()).collect();
        let mut distinct: SmallVec<[Value; 4]> = body.operands(phi).into();
        distinct.sort_unstable();
        distinct.dedup();
        let mut chosen = distinct[0];
        for &input in &distinct[1..] {
            let flags: SmallVec<[_; 4]> = incoming.iter().map(|&(own, from)| (body.bool(own == input), from)).collect();
            let is_input = body.insert_phi(block, Type::I1, &flags);
            let select = body.insert(place, Op::Select, ty, &[is_input, input, chosen]);
            if self.addresses.contains(&input) || self.addresses.contains(&chosen) {
                self.addresses.insert(select);
            }
            chosen = select;
        }
        body.replace_and_erase(phi, chosen);
    }
}

impl Conversion {
    fn plan(body: &Body<'_>, phi: Value) -> Option<Self> {
        let block = body.block_of(phi);
        body.insertion_point(block)?;
        let branch = body.terminator(body.dominators().idom(block)?);
        if body.op(branch).is_pad() {
            return None;
        }
        Some(Self { phi, inputs: Lift::plan(body, body.operands(phi).iter().copied(), branch)? })
    }
}

/// Whether every use of an address that is computed from `phi` is an access that can move onto the phi's edges.
fn is_used_only_at_once(body: &Body<'_>, address: Value, phi: Value) -> bool {
    body.users(address).all(|user| match body.op(user) {
        Op::Gep | Op::BitCast => is_used_only_at_once(body, user, phi),
        Op::Load | Op::Store => chosen::may_move_onto_edges(body, user, phi),
        _ => false,
    })
}

/// The address if the `select` that is its base takes its true arm, and if it takes its false one.
fn arms(body: &Body<'_>, Displaced { base, offset }: Displaced) -> [Displaced; 2] {
    [1, 2].map(|arm| Displaced::new(body, body.operand(base, arm), offset))
}

/// Whether the access is a load that may read every address that a nest of `select`s can choose.
fn is_speculatable(body: &Body<'_>, access: Value, address: Displaced, depth: u32) -> bool {
    if body.op(address.base) == Op::Select {
        return depth < DEEPEST_NEST
            && arms(body, address).iter().all(|&arm| is_speculatable(body, access, arm, depth + 1));
    }
    body.op(access) == Op::Load && chosen::speculated_alignment(body, access, address).is_some()
}

/// Loads from every address of the nest, and selects among the values.
fn speculate(body: &mut Body<'_>, load: Value, address: Displaced) -> Value {
    let here = Position::Before(load);
    // Each copy lengthens the way back to the access that shows an address to be readable, so all are checked first.
    let mut leaves = Vec::new();
    collect_leaves(body, load, address, &mut leaves);
    let mut copies = Vec::with_capacity(leaves.len());
    for (leaf, align) in leaves {
        let copy = copy_with_address(body, here, load, leaf);
        merge::speculate(body, copy);
        body.set_align(copy, align);
        copies.push(copy);
    }
    select_among(body, here, address, &mut copies.into_iter())
}

/// Appends each address of a nest of `select`s, true arms first, with its alignment.
fn collect_leaves(body: &Body<'_>, load: Value, address: Displaced, leaves: &mut Vec<(Displaced, u8)>) {
    if body.op(address.base) == Op::Select {
        arms(body, address).into_iter().for_each(|arm| collect_leaves(body, load, arm, leaves));
    } else {
        leaves.push((address, chosen::speculated_alignment(body, load, address).expect("it was checked")));
    }
}

/// The nest of `select`s, with these values in place of its addresses.
fn select_among(
    body: &mut Body<'_>,
    here: Position,
    address: Displaced,
    values: &mut impl Iterator<Item = Value>,
) -> Value {
    if body.op(address.base) != Op::Select {
        return values.next().expect("each address has a value");
    }
    let [if_true, if_false] = arms(body, address).map(|arm| select_among(body, here, arm, values));
    let condition = body.operand(address.base, 0);
    let ty = body.ty(if_true);
    let select = body.insert(here, Op::Select, ty, &[condition, if_true, if_false]);
    body.copy_metadata(select, address.base, |kind| matches!(kind, MetadataKind::Dbg | MetadataKind::Prof));
    select
}

/// Whether a branch may take the place of a `select` before an access.
fn may_branch(body: &mut Body<'_>, access: Value, select: Value) -> bool {
    if body.has_other_metadata(select, "unpredictable") || body.budget.is_spent() {
        return false;
    }
    // The rest of the block is scanned and moved.
    let rest = std::iter::successors(Some(access), |&inst| body.next(inst)).count();
    body.budget.charge(rest as u64);
    chosen::may_split_before(body, access)
}

/// Copies of an access, each with the predecessor of its block that has it.
type Copies = SmallVec<[(Value, Block); 2]>;

fn copy_into_arms(body: &mut Body<'_>, access: Value, address: Displaced) -> Copies {
    // A `select` on `undef` takes either arm, but a branch on it is undefined behaviour.
    let condition = body.operand(address.base, 0);
    let condition = body.insert(Position::Before(access), Op::Freeze, Type::I1, &[condition]);
    let blocks = body.branch_before(access, condition);
    let mut copies = Copies::new();
    for (block, arm) in blocks.into_iter().zip(arms(body, address)) {
        copies.push((copy_with_address(body, Position::Before(body.terminator(block)), access, arm), block));
    }
    copies
}

fn copy_onto_edges(body: &mut Body<'_>, access: Value, Displaced { base: phi, offset }: Displaced) -> Copies {
    let block = body.block_of(phi);
    let mut sources: SmallVec<[Block; 4]> = body.predecessors(block).into();
    sources.sort_unstable();
    sources.dedup();
    let mut copies = Copies::new();
    for source in sources {
        let from = body.block_on_edge(source, block);
        let on_edge = |body: &Body<'_>, value| match body.op(value) {
            Op::Phi if body.block_of(value) == block => body.incoming(value, from).expect("it is a predecessor"),
            _ => value,
        };
        let address = Displaced::new(body, on_edge(body, phi), offset);
        let copy = copy_with_address(body, Position::Before(body.terminator(from)), access, address);
        if body.op(copy) == Op::Store {
            let value = on_edge(body, body.operand(access, 0));
            body.set_operand(copy, 0, value);
        }
        // The edge may enter a loop or end an iteration.
        merge::leave_iteration(body, copy, true);
        copies.push((copy, from));
    }
    copies
}

fn copy_with_address(body: &mut Body<'_>, position: Position, access: Value, address: Displaced) -> Value {
    let address = offset_by(body, position, address.base, address.offset);
    let copy = body.insert_copy(position, access);
    let index = usize::from(body.op(access) == Op::Store);
    body.set_operand(copy, index, address);
    // `!invariant.group` is tied to the old pointer.
    body.retain_metadata(copy, |kind| kind != MetadataKind::Other);
    copy
}

/// Has a load's users take a phi of its copies.
fn merge_loads(body: &mut Body<'_>, load: Value, copies: &Copies) {
    let block = body.block_of(load);
    let ty = body.ty(load);
    let phi = body.insert_phi(block, ty, copies);
    body.replace_uses(load, phi);
}
