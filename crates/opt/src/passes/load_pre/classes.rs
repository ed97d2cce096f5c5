//! A function's accesses in classes: those of one type at one address. Each root's are sorted when it is first asked
//! about.
//!
//! A class says how early in reverse post-order any member's value can be had, which rules most loads out at once. For the
//! others it finds the nearest member or join above a point, as SSA construction would for a variable.

use std::ops::Range;

use memopt_cfg::{Block, Graph, Reaching, Variable};
use memopt_ir::{Op, Type, Value};
use smallvec::SmallVec;

use crate::analysis::alias::{Pointer, RootId};
use crate::body::Body;
use crate::facts::effects::{self, accessed};
use crate::rewrite::reaching::place_phis;

const NONE: u32 = u32::MAX;

/// An access. Memory intrinsics have the type `void`.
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

    pub fn start(body: &Body<'_>, block: Block) -> Self {
        Self(2 * body.dominators().rpo_index(block))
    }

    pub fn end(body: &Body<'_>, block: Block) -> Self {
        Self(Self::start(body, block).0 + 1)
    }
}

/// A place in a block: before an instruction, or else at the end.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub block: Block,
    pub before: Option<Value>,
    pub rank: Rank,
}

/// What is nearest above a point, among the accesses of a class and the joins of paths from them.
#[derive(Clone, Copy)]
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
        let mut members = Vec::with_capacity(accesses.len());
        let mut roots = Vec::with_capacity(accesses.len());
        for &inst in accesses {
            let (address, ty) =
                if body.op(inst) == Op::Call { (body.operand(inst, 0), Type::VOID) } else { accessed(body, inst) };
            let Pointer { root, offset } = body.pointer(address);
            let preorder = body.dominators().preorder_index(body.block_of(inst));
            members.push(Member { offset, ty, preorder, inst });
            roots.push(root.index());
        }

        // A counting sort by root, which keeps the preorder.
        let root_count = roots.iter().max().map_or(0, |last| last + 1);
        let mut by_root = vec![Share { members: 0..0, classes: None }; root_count];
        for &root in &roots {
            by_root[root].members.end += 1;
        }
        let mut total = 0;
        for share in &mut by_root {
            let count = share.members.end;
            share.members = total..total;
            total += count;
        }
        let mut sorted = members.clone();
        for (root, member) in roots.into_iter().zip(members) {
            let end = &mut by_root[root].members.end;
            sorted[*end as usize] = member;
            *end += 1;
        }

        Self {
            all: Vec::with_capacity(sorted.len()),
            members: sorted,
            by_root,
            variables: Vec::new(),
            horizons: Vec::new(),
            lone_variables: vec![NONE; body.block_count()],
        }
    }

    /// Makes the classes of one root, and returns their places in `all`.
    #[inline(never)]
    fn sort(&mut self, body: &mut Body<'_>, root: RootId) -> Range<u32> {
        let anchor = body.alias().root(root).anchor;
        let share = &mut self.by_root[root.index()];
        let members = &mut self.members[wide(&share.members)];
        members.sort_by_key(|member| (member.offset, member.ty));
        let first_class = self.all.len() as u32;
        let mut start = share.members.start;
        let mut written_until = i64::MIN;
        for run in members.chunk_by(|a, b| (a.offset, a.ty) == (b.offset, b.ty)) {
            let Member { offset, ty, .. } = run[0];
            let mut reach = Rank::NOWHERE;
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
        let classes = first_class..self.all.len() as u32;
        share.classes = Some(classes.clone());
        classes
    }

    #[inline]
    pub fn find(&mut self, body: &mut Body<'_>, Pointer { root, offset }: Pointer, ty: Type) -> Found {
        let Some(share) = self.by_root.get(root.index()) else { return Found { class: None, reach: Rank::NOWHERE } };
        let range = share.classes.clone().unwrap_or_else(|| self.sort(body, root));
        let classes = &self.all[wide(&range)];
        let mut place = classes.partition_point(|class| class.offset < offset);
        while classes.get(place).is_some_and(|class| class.offset == offset && class.ty < ty) {
            place += 1;
        }
        let own = classes.get(place).filter(|class| class.offset == offset && class.ty == ty);
        // A write of another class may give the value too, and where that is has not been worked out.
        let is_overlapped = classes[..place].last().is_some_and(|class| class.written_until > offset);
        let is_punned = classes.get(place + usize::from(own.is_some())).is_some_and(|class| class.offset == offset);
        let reach = match own {
            _ if is_overlapped || is_punned => Rank::ANYWHERE,
            Some(own) => own.reach,
            None => Rank::NOWHERE,
        };
        Found { class: own.map(|_| range.start + place as u32), reach }
    }

    #[inline]
    pub fn members(&self, found: Found) -> &[Member] {
        found.class.map_or(&[], |class| &self.members[wide(&self.all[class as usize].members)])
    }

    /// What is nearest above a point, for an address that is computed in `anchor`.
    #[inline]
    pub fn nearest(&mut self, body: &mut Body<'_>, point: Point, anchor: Block, found: Found) -> Nearest {
        let Some(class) = found.class.filter(|&class| self.all[class as usize].reach <= point.rank) else {
            return Nearest::Join(anchor);
        };
        if let Some(member) = last_member(body, self.members(found), point.block, point.before) {
            return Nearest::Member(member);
        }
        if point.block == anchor {
            return Nearest::Join(anchor);
        }
        match self.reaching(body, class as usize, point.block) {
            Some(Reaching::Def(block)) => {
                last_member(body, self.members(found), block, None).map_or(Nearest::Join(anchor), Nearest::Member)
            }
            Some(Reaching::Phi(block)) if body.dominators().dominates(anchor, block) => Nearest::Join(block),
            // Without the members, the clobber query still finds what stores left.
            _ => Nearest::Join(anchor),
        }
    }

    /// Which member or join of a class reaches the start of a block. None if that would cost too much to find.
    fn reaching(&mut self, body: &mut Body<'_>, class: usize, block: Block) -> Option<Reaching> {
        if self.all[class].variable == NONE {
            self.all[class].variable = self.variable_for(body, class, block);
        }
        let class = &self.all[class];
        let phis = &mut self.variables[class.variable as usize];
        if body.dominators().rpo_index(block) > phis.horizon {
            *phis = Phis::new(body, &self.members[wide(&class.members)], u32::MAX);
        }
        Some(phis.variable.as_ref()?.at_entry(body.dominators(), block))
    }

    /// A place in `variables` for a class that is first asked about at `block`.
    fn variable_for(&mut self, body: &mut Body<'_>, class: usize, block: Block) -> u32 {
        let members = &self.members[wide(&self.all[class].members)];
        let new = self.variables.len() as u32;
        let first = members[0].preorder;
        if members[members.len() - 1].preorder == first {
            let shared = &mut self.lone_variables[first as usize];
            if *shared != NONE {
                return *shared;
            }
            *shared = new;
        }
        if self.horizons.is_empty() {
            self.horizons = horizons(body);
        }
        let places = members.iter().map(|member| body.dominators().rpo_index(body.block_of(member.inst)));
        let last = places.fold(body.dominators().rpo_index(block), u32::max);
        self.variables.push(Phis::new(body, members, self.horizons[last as usize]));
        new
    }
}

/// For each place in reverse post-order, the first place at or after it that no edge goes back across. No block after
/// that can reach the place.
fn horizons(body: &Body<'_>) -> Vec<u32> {
    let rpo = body.dominators().rpo();
    let mut horizons = Vec::with_capacity(rpo.len());
    let mut end = 0;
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

/// The plain and `unordered` loads and stores, and the memory intrinsics, in dominator-tree preorder.
pub(super) fn accesses(body: &Body<'_>) -> Vec<Value> {
    let mut plain = Vec::with_capacity(body.ssa().capacity());
    for &block in body.dominators().preorder() {
        for inst in body.accesses(block) {
            if effects::is_unordered_access(body, inst) || effects::is_plain_mem_intrinsic(body.program, body, inst) {
                plain.push(inst);
            }
        }
    }
    plain
}

/// The first point at which an address that is computed in `anchor` can still be what it was for this access.
#[inline]
fn first_reached(body: &Body<'_>, access: Value, anchor: Block) -> Rank {
    let block = body.block_of(access);
    let loops = body.loops();
    match loops.innermost(block) {
        _ if loops.in_irreducible_cycle(block) => Rank::ANYWHERE,
        Some(inner) if !loops.contains(inner, anchor) => {
            let outermost = loops.ancestor_at_depth(inner, loops.common_depth(anchor, block) + 1);
            Rank::start(body, loops.header(outermost))
        }
        _ => Rank::end(body, block),
    }
}
