//! A function's accesses, sorted by address. They tell, with no clobber query, that most loads have nothing to gain.

use std::ops::Range;

use memopt_cfg::{Block, Graph, Reaching, Variable};
use memopt_ir::{Op, Type, Value};

use crate::analysis::alias::{Pointer, accessed};
use crate::body::Body;
use crate::legality::control;
use crate::program::Known;
use crate::rewrite::address::ingredients;

/// How many earlier trips round a loop a value may be taken from.
pub(super) const MOST_TRIPS: u8 = 4;
/// After following an address through this many inputs of phis, it is simply taken to be worth a search.
const MOST_RENAMINGS: usize = 24;

/// The plain accesses of one type at one address. Copies and fills have the type `void`.
struct Class {
    pointer: Pointer,
    ty: Type,
    members: Range<usize>,
    /// Where the furthest write ends, among this and the earlier classes of its root.
    written_until: i64,
    /// The first [`Rank`] that a member's value can reach.
    reach: Rank,
    variable: Option<Variable>,
}

/// A place in reverse post-order: the start of a block, or its end.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank(u32);

impl Rank {
    pub fn new(body: &Body<'_>, block: Block, is_end: bool) -> Self {
        Self(2 * body.dominators.rpo_index(block) + u32::from(is_end))
    }
}

/// What is nearest above a point, among the accesses of a class and the joins of paths from them.
pub(super) enum Nearest {
    Member(Value),
    Join(Block),
}

pub(super) struct Classes {
    all: Vec<Class>,
    /// By class, and within one in dominator-tree preorder.
    members: Vec<Value>,
    /// By root, its first class.
    starts: Vec<u32>,
}

impl Classes {
    /// The accesses are in dominator-tree preorder.
    pub fn new(body: &mut Body<'_>, accesses: &[Value]) -> Self {
        let ty = |body: &Body<'_>, inst| if body.op(inst) == Op::Call { Type::VOID } else { accessed(body, inst).1 };
        let mut sorted: Vec<(Pointer, Type, usize)> = accesses
            .iter()
            .zip(0..)
            .map(|(&inst, place)| (body.location(inst).pointer, ty(body, inst), place))
            .collect();
        sorted.sort_unstable();
        let members: Vec<Value> = sorted.iter().map(|entry| accesses[entry.2]).collect();
        let (mut all, mut starts) = (Vec::<Class>::with_capacity(sorted.len()), Vec::new());
        for run in sorted.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let ((pointer, ty, _), start) = (run[0], all.last().map_or(0, |last| last.members.end));
            let same_root = all.last().filter(|last| last.pointer.root == pointer.root);
            let (mut written_until, mut reach) =
                (same_root.map_or(i64::MIN, |last| last.written_until), Rank(u32::MAX));
            for &member in &members[start..start + run.len()] {
                reach = reach.min(first_reached(body, member, pointer));
                if body.op(member) != Op::Load {
                    let size = body.location(member).size();
                    written_until = written_until.max(pointer.offset.saturating_add_unsigned(size.unwrap_or(0)));
                }
            }
            starts.resize(pointer.root.index() + 1, all.len() as u32);
            all.push(Class { pointer, ty, members: start..start + run.len(), written_until, reach, variable: None });
        }
        Self { all, members, starts }
    }

    /// The class of these accesses, or else where it would be.
    #[inline]
    fn find(&self, pointer: Pointer, ty: Type) -> Result<usize, usize> {
        let start = |root: usize| self.starts.get(root).map_or(self.all.len(), |&start| start as usize);
        let (start, end) = (start(pointer.root.index()), start(pointer.root.index() + 1));
        let found = self.all[start..end].binary_search_by_key(&(pointer.offset, ty), |c| (c.pointer.offset, c.ty));
        found.map(|index| start + index).map_err(|index| start + index)
    }

    pub fn members(&self, pointer: Pointer, ty: Type) -> &[Value] {
        self.find(pointer, ty).map_or(&[], |class| &self.members[self.all[class].members.clone()])
    }

    /// Whether some access, under this or an earlier name of the address, might give its value at a point.
    pub fn may_be_known(&self, body: &mut Body<'_>, rank: Rank, pointer: Pointer, ty: Type) -> bool {
        self.search(body, rank, pointer, ty, 0, &mut { MOST_RENAMINGS })
    }

    fn search(&self, body: &mut Body<'_>, rank: Rank, pointer: Pointer, ty: Type, trips: u8, fuel: &mut usize) -> bool {
        let root = *body.alias.root(pointer.root);
        let is_preset = |base| match body.op(base) {
            Op::Global => root.step.is_none() && body.alias.is_read_only(&body.f, base),
            op => op.is_call() && body.known(base) == Known::AllocateZeroed,
        };
        if self.may_be_accessed(rank, pointer, ty) || root.base.is_some_and(is_preset) {
            return true;
        }
        if ingredients(body, pointer).any(|value| body.op(value) == Op::Select) {
            return true;
        }
        if !can_pass(body, pointer, root.anchor) {
            return false;
        }
        (0..body.predecessors(root.anchor).len()).any(|place| {
            let from = body.predecessors(root.anchor)[place];
            let Some(less) = fuel.checked_sub(1) else { return true };
            *fuel = less;
            let trips = trips + u8::from(body.dominators.rpo_index(from) >= body.dominators.rpo_index(root.anchor));
            let renamed = (trips <= MOST_TRIPS).then(|| on_edge(body, pointer, root.anchor, place)).flatten();
            renamed.is_some_and(|renamed| self.search(body, Rank::new(body, from, true), renamed, ty, trips, fuel))
        })
    }

    #[inline]
    fn may_be_accessed(&self, rank: Rank, pointer: Pointer, ty: Type) -> bool {
        let found = self.find(pointer, ty);
        let (before, after) = found.map_or_else(|place| (place, place), |own| (own, own + 1));
        let neighbour = |index: usize| self.all.get(index).filter(|class| class.pointer.root == pointer.root);
        found.is_ok_and(|own| self.all[own].reach <= rank)
            || neighbour(before.wrapping_sub(1)).is_some_and(|class| class.written_until > pointer.offset)
            || neighbour(after).is_some_and(|class| class.pointer == pointer)
    }

    /// The last of `members` in `block`, before the instruction if there is one.
    #[inline]
    fn last_member(body: &Body<'_>, members: &[Value], block: Block, before: Option<Value>) -> Option<Value> {
        let place = |block| body.dominators.preorder_index(block);
        let count = members.partition_point(|&member| match place(body.block_of(member)).cmp(&place(block)) {
            std::cmp::Ordering::Equal => before.is_none_or(|before| body.comes_before(member, before)),
            order => order.is_lt(),
        });
        members[..count].last().copied().filter(|&member| body.block_of(member) == block)
    }

    pub fn nearest(
        &mut self,
        body: &mut Body<'_>,
        (block, before): (Block, Option<Value>),
        pointer: Pointer,
        ty: Type,
    ) -> Nearest {
        let anchor = body.alias.root(pointer.root).anchor;
        let Ok(class) = self.find(pointer, ty) else { return Nearest::Join(anchor) };
        let class = &mut self.all[class];
        let members = &self.members[class.members.clone()];
        if let Some(member) = Self::last_member(body, members, block, before) {
            return Nearest::Member(member);
        }
        if block == anchor {
            return Nearest::Join(anchor);
        }
        let blocks = members.iter().map(|&member| body.f.block_of(member));
        let variable =
            class.variable.get_or_insert_with(|| Variable::new(&body.dominators, &mut body.frontiers, blocks));
        match variable.at_entry(&body.dominators, block) {
            Reaching::Def(block) => {
                Self::last_member(body, members, block, None).map_or(Nearest::Join(anchor), Nearest::Member)
            }
            Reaching::Phi(block) if body.dominators.dominates(anchor, block) => Nearest::Join(block),
            _ => Nearest::Join(anchor),
        }
    }
}

/// The plain loads and stores, and the copies and fills, in dominator-tree preorder.
pub(super) fn accesses(body: &Body<'_>) -> Vec<Value> {
    let all = body.dominators.preorder().iter().flat_map(|&block| body.ssa().accesses(block));
    let is_plain =
        |&inst: &Value| control::is_plain_access(body, inst) || control::is_plain_bulk(body.program, body, inst);
    all.filter_map(|access| body.inst_of(access)).filter(is_plain).collect()
}

/// The first point at which the address can still be what it was for this access.
#[inline]
fn first_reached(body: &Body<'_>, access: Value, pointer: Pointer) -> Rank {
    let (block, anchor, loops) = (body.block_of(access), body.alias.root(pointer.root).anchor, &body.loops);
    match loops.innermost(block) {
        _ if loops.in_irreducible_cycle(block) => Rank(0),
        Some(inner) if !loops.contains(inner, anchor) => {
            let outermost = loops.ancestor_at_depth(inner, loops.common_depth(anchor, block) + 1);
            Rank::new(body, loops.header(outermost), false)
        }
        _ => Rank::new(body, block, true),
    }
}

/// Whether the block is a join, and the pointer has a name on the edges into it.
#[inline]
pub(super) fn can_pass(body: &Body<'_>, pointer: Pointer, block: Block) -> bool {
    let is_computed_there =
        |value| body.op(value) > Op::Argument && body.op(value) != Op::Phi && body.block_of(value) == block;
    body.predecessors(block).len() > 1
        && (block != body.alias.root(pointer.root).anchor || !ingredients(body, pointer).any(is_computed_there))
}

/// The pointer as the block's predecessor at `place` names it.
pub(super) fn on_edge(body: &mut Body<'_>, pointer: Pointer, block: Block, place: usize) -> Option<Pointer> {
    let f = &body.f;
    let from = f.predecessors(block)[place];
    let rename = |value| match f.op(value) {
        // Phis mostly list their inputs in the order of the predecessors.
        Op::Phi if f.block_of(value) == block && f.incoming_blocks(value)[place] == from => {
            Some(f.operand(value, place))
        }
        Op::Phi if f.block_of(value) == block => f.incoming(value, from),
        _ => Some(value),
    };
    body.alias.rename(f, &body.dominators, pointer, rename)
}
