//! A function's accesses, sorted by address. Each root's are sorted when it is first asked about.

use std::ops::Range;

use memopt_cfg::{Block, Graph, Reaching, Variable};
use memopt_ir::{Op, Type, Value};
use smallvec::SmallVec;

use crate::analysis::alias::{Pointer, RootId};
use crate::body::Body;
use crate::facts::effects::{self, accessed};
use crate::rewrite::reaching::place_phis;

const NONE: u32 = u32::MAX;

/// A plain access. Copies and fills have the type `void`.
#[derive(Clone, Copy)]
pub(super) struct Member {
    offset: i64,
    ty: Type,
    /// Its block's place in dominator-tree preorder.
    preorder: u32,
    pub inst: Value,
}

/// The accesses of one type at one address.
struct Class {
    offset: i64,
    ty: Type,
    members: Range<u32>,
    /// Where the furthest write ends, among this and the earlier classes of its root.
    written_until: i64,
    /// The first [`Rank`] that a member's value can reach.
    reach: Rank,
    /// In `variables`, once it is needed.
    variable: u32,
}

/// What the classes say of one type at one address.
#[derive(Clone, Copy, Debug)]
pub(super) struct Found {
    class: Option<u32>,
    /// The first point at which some access might give the value.
    pub reach: Rank,
}

/// A place in reverse post-order: the start of a block, or its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank(u32);

impl Rank {
    const ANYWHERE: Self = Self(0);
    const NOWHERE: Self = Self(u32::MAX);

    pub fn new(body: &Body<'_>, block: Block, is_end: bool) -> Self {
        Self(2 * body.dominators().rpo_index(block) + u32::from(is_end))
    }
}

/// What is nearest above a point, among the accesses of a class and the joins of paths from them.
pub(super) enum Nearest {
    Member(Value),
    Join(Block),
}

/// Where the paths from a class's members join.
struct Phis {
    /// None if that would cost too much to find.
    variable: Option<Variable>,
    /// The last place in reverse post-order that `variable` knows of. Most questions are about points above a member.
    horizon: u32,
}

impl Phis {
    fn new(body: &mut Body<'_>, members: &[Member], horizon: u32) -> Self {
        let blocks: SmallVec<[Block; 8]> = members.iter().map(|member| body.block_of(member.inst)).collect();
        let deadline = body.budget.start_search();
        let variable = place_phis(body, blocks, deadline, |body, join| body.dominators().rpo_index(join) <= horizon);
        Self { variable, horizon }
    }
}

/// One root's share of `members`, and of `all` once it is sorted.
#[derive(Clone)]
struct Share {
    members: Range<u32>,
    classes: Option<Range<u32>>,
}

pub(super) struct Classes {
    all: Vec<Class>,
    /// By root, then by class, and within one in dominator-tree preorder.
    members: Vec<Member>,
    by_root: Vec<Share>,
    variables: Vec<Phis>,
    /// By place in reverse post-order, the first place at or after it that no edge goes back across.
    horizons: Vec<u32>,
    /// By a block's place in preorder, the variable of the classes that have all their members there.
    lone_variables: Vec<u32>,
}

fn wide(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl Classes {
    /// The accesses are in dominator-tree preorder.
    pub fn new(body: &mut Body<'_>, accesses: &[Value]) -> Self {
        let (mut unsorted, mut roots) = (Vec::with_capacity(accesses.len()), 0);
        for &inst in accesses {
            let (address, ty) =
                if body.op(inst) == Op::Call { (body.operand(inst, 0), Type::VOID) } else { accessed(body, inst) };
            let (Pointer { root, offset }, block) = (body.pointer(address), body.block_of(inst));
            unsorted.push((root, Member { offset, ty, preorder: body.dominators().preorder_index(block), inst }));
            roots = roots.max(root.index() + 1);
        }
        let (mut by_root, mut total) = (vec![Share { members: 0..0, classes: None }; roots], 0);
        unsorted.iter().for_each(|(root, _)| by_root[root.index()].members.end += 1);
        for share in &mut by_root {
            (share.members, total) = (total..total, total + share.members.end);
        }
        let mut members: Vec<Member> = unsorted.iter().map(|entry| entry.1).collect();
        for (root, member) in unsorted {
            let end = &mut by_root[root.index()].members.end;
            members[*end as usize] = member;
            *end += 1;
        }
        let (all, lone_variables) = (Vec::with_capacity(members.len()), vec![NONE; body.block_count()]);
        Self { all, members, by_root, variables: Vec::new(), horizons: Vec::new(), lone_variables }
    }

    #[inline(never)]
    fn sort(&mut self, body: &mut Body<'_>, root: RootId) -> Range<u32> {
        let (share, first) = (&mut self.by_root[root.index()], self.all.len() as u32);
        let (members, anchor) = (&mut self.members[wide(&share.members)], body.alias().root(root).anchor);
        members.sort_by_key(|member| (member.offset, member.ty));
        let (mut start, mut written_until) = (share.members.start, i64::MIN);
        for run in members.chunk_by(|a, b| (a.offset, a.ty) == (b.offset, b.ty)) {
            let (Member { offset, ty, .. }, mut reach) = (run[0], Rank::NOWHERE);
            for &Member { inst, .. } in run {
                reach = reach.min(first_reached(body, inst, anchor));
                let size = match body.op(inst) {
                    Op::Load => continue,
                    Op::Store => body.types().store_size(ty),
                    _ => body.location(inst).size(),
                };
                written_until = written_until.max(offset.saturating_add_unsigned(size.unwrap_or(0)));
            }
            let members = start..start + run.len() as u32;
            start = members.end;
            self.all.push(Class { offset, ty, members, written_until, reach, variable: NONE });
        }
        share.classes.insert(first..self.all.len() as u32).clone()
    }

    #[inline]
    pub fn find(&mut self, body: &mut Body<'_>, Pointer { root, offset }: Pointer, ty: Type) -> Found {
        let Some(share) = self.by_root.get(root.index()) else { return Found { class: None, reach: Rank::NOWHERE } };
        let range = share.classes.clone().unwrap_or_else(|| self.sort(body, root));
        let classes = &self.all[wide(&range)];
        let mut after = classes.partition_point(|class| class.offset < offset);
        while classes.get(after).is_some_and(|class| class.offset == offset && class.ty < ty) {
            after += 1;
        }
        let is_written = classes[..after].last().is_some_and(|class| class.written_until > offset);
        let own = classes.get(after).filter(|class| (class.offset, class.ty) == (offset, ty));
        let is_punned = classes.get(after + usize::from(own.is_some())).is_some_and(|class| class.offset == offset);
        let reach = if is_written || is_punned { Rank::ANYWHERE } else { own.map_or(Rank::NOWHERE, |own| own.reach) };
        Found { class: own.map(|_| range.start + after as u32), reach }
    }

    #[inline]
    pub fn members(&self, found: Found) -> &[Member] {
        found.class.map_or(&[], |class| &self.members[wide(&self.all[class as usize].members)])
    }

    /// What is nearest above a point of this rank, for an address that is computed in `anchor`.
    #[inline]
    pub fn nearest(
        &mut self,
        body: &mut Body<'_>,
        (block, before, rank): (Block, Option<Value>, Rank),
        anchor: Block,
        found: Found,
    ) -> Nearest {
        let class = found.class.map(|class| &mut self.all[class as usize]);
        let Some(class) = class.filter(|class| class.reach <= rank) else { return Nearest::Join(anchor) };
        let members = &self.members[wide(&class.members)];
        if let Some(member) = last_member(body, members, block, before) {
            return Nearest::Member(member);
        }
        if block == anchor {
            return Nearest::Join(anchor);
        }
        if class.variable == NONE {
            let (first, mut unshared) = (members[0].preorder, NONE);
            let is_lone = members[members.len() - 1].preorder == first;
            let variable = if is_lone { &mut self.lone_variables[first as usize] } else { &mut unshared };
            if *variable == NONE {
                *variable = self.variables.len() as u32;
                if self.horizons.is_empty() {
                    self.horizons = horizons(body);
                }
                let blocks = members.iter().map(|member| body.block_of(member.inst));
                let last = blocks
                    .fold(body.dominators().rpo_index(block), |last, own| last.max(body.dominators().rpo_index(own)));
                self.variables.push(Phis::new(body, members, self.horizons[last as usize]));
            }
            class.variable = *variable;
        }
        let phis = &mut self.variables[class.variable as usize];
        if body.dominators().rpo_index(block) > phis.horizon {
            *phis = Phis::new(body, members, u32::MAX);
        }
        // Without the members, the clobber query still finds what stores left.
        let Some(variable) = &phis.variable else { return Nearest::Join(anchor) };
        match variable.at_entry(body.dominators(), block) {
            Reaching::Def(block) => {
                last_member(body, members, block, None).map_or(Nearest::Join(anchor), Nearest::Member)
            }
            Reaching::Phi(block) if body.dominators().dominates(anchor, block) => Nearest::Join(block),
            _ => Nearest::Join(anchor),
        }
    }
}

/// For each place in reverse post-order, the first place at or after it that no edge goes back across. No block after
/// that can reach the place.
fn horizons(body: &Body<'_>) -> Vec<u32> {
    let rpo = body.dominators().rpo();
    let (mut horizons, mut end) = (Vec::with_capacity(rpo.len()), 0);
    for (&block, place) in rpo.iter().zip(0..) {
        let sources = body.predecessors(block).iter().map(|&source| body.dominators().rpo_index(source));
        end = sources.fold(end.max(place), u32::max);
        if end == place {
            horizons.resize(place as usize + 1, place);
        }
    }
    horizons.resize(rpo.len(), u32::MAX);
    horizons
}

/// The last of `members` in `block`, before the instruction if there is one.
#[inline(always)]
fn last_member(body: &Body<'_>, members: &[Member], block: Block, before: Option<Value>) -> Option<Value> {
    let preorder = body.dominators().preorder_index(block);
    let count = match before {
        None => members.partition_point(|member| member.preorder <= preorder),
        Some(before) => members.partition_point(|member| {
            member.preorder < preorder || member.preorder == preorder && body.comes_before(member.inst, before)
        }),
    };
    members[..count].last().filter(|member| member.preorder == preorder).map(|member| member.inst)
}

/// The plain loads and stores, and the copies and fills, in dominator-tree preorder.
pub(super) fn accesses(body: &Body<'_>) -> Vec<Value> {
    let (ssa, mut plain) = (body.ssa(), Vec::with_capacity(body.ssa().capacity()));
    for &block in body.dominators().preorder() {
        for inst in ssa.accesses(block).filter_map(|access| body.inst_of(access)) {
            if effects::is_plain_access(body, inst) || effects::is_plain_mem_intrinsic(body.program, body, inst) {
                plain.push(inst);
            }
        }
    }
    plain
}

/// The first point at which an address that is computed in `anchor` can still be what it was for this access.
#[inline]
fn first_reached(body: &Body<'_>, access: Value, anchor: Block) -> Rank {
    let (block, loops) = (body.block_of(access), body.loops());
    match loops.innermost(block) {
        _ if loops.in_irreducible_cycle(block) => Rank::ANYWHERE,
        Some(inner) if !loops.contains(inner, anchor) => {
            let outermost = loops.ancestor_at_depth(inner, loops.common_depth(anchor, block) + 1);
            Rank::new(body, loops.header(outermost), false)
        }
        _ => Rank::new(body, block, true),
    }
}
