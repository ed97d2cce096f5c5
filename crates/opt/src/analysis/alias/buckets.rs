//! Files instructions by what they touch, so that a long query meets only those that may alias it.

use std::cell::OnceCell;
use std::ops::{Range, RangeInclusive};

use memopt_cfg::Dominators;
use memopt_ir::{Function, ModRef, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::tag_index::TagIndex;
use super::underlying::{ANYTHING, ARGUMENT, AT_RETURN, GLOBAL, Time, UNKNOWN};
use super::{Alias, Barrier, Location, Query, RootId};
use crate::facts::tbaa::TbaaTag;

/// The cells of level 0 have 2 to this power bytes, and each level's are that many times larger than the last's. A
/// location is filed at the first level at which it is no larger than a cell of the next.
const LEVEL_BITS: u32 = 3;
/// Each cell costs a query a step. With more than this, it is likely to be cheaper to try every access at the root.
const MOST_CELLS: usize = 256;
/// The shortest run of members that is worth a [`Key::Later`] of its own.
const SHORTEST_RUN: usize = 32;
/// A root with this share of a bucket gets a copy of the bucket without it, which bounds the number of copies.
const HEAVY_SHARE: usize = 16;
/// Only offsets and sizes below this get cells, whose numbers then fit in an `i32`.
const MOST_CELL_BYTES: u64 = 1 << 30;

/// A bucket. Where it has a root, that root's members are left out, since its cells tell them apart better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    /// A level, and a cell of that level.
    Cell(RootId, u8, i32),
    /// At this root, but with no known bounds.
    Wide(RootId),
    Root(RootId),
    Class(u32, Option<RootId>),
    /// Computed from this pointer, which is to no particular object. Tags do not tell these apart.
    SourceRoot(RootId, Option<RootId>),
    /// Through a pointer to no particular object.
    Loose(TbaaTag, Option<RootId>),
    /// A run of the loose members in order of time. Its length is the lowest set bit of its start, as in a Fenwick
    /// tree, so a logarithmic number of runs make up all that come after any time.
    Later(TbaaTag, u32),
    /// In a global or in an object that escapes.
    Exposed(TbaaTag),
    /// Fences, ordered atomics and GPU barriers.
    Fences,
    /// Calls that may hold a fence or change a mapping.
    BarrierCalls,
    Unanalyzed,
}

#[derive(Clone, Copy)]
struct Member {
    inst: Value,
    root: RootId,
    ty: TbaaTag,
    /// It cannot reach a local object that escapes after this.
    time: Time,
    /// Its first and last offset from the root, if they are known.
    bytes: Option<(i32, i32)>,
    /// The members before it in its root's chain, and in that of its family.
    previous_at_root: u32,
    previous_in_family: u32,
}

/// Members that are linked from the last to the first.
#[derive(Clone, Copy, Default)]
struct Chain {
    last: u32,
    length: u32,
}

impl Chain {
    /// Returns the member that was last.
    fn append(&mut self, member: u32) -> u32 {
        self.length += 1;
        std::mem::replace(&mut self.last, member)
    }
}

/// The roots that are visibly computed from the same objects or the same pointer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Family {
    Class(u32),
    SourceRoot(RootId),
}

/// A level and a cell of that level. None stands for unknown bounds.
type Cell = Option<(u8, i32)>;

#[derive(Default)]
struct AtRoot {
    chain: Chain,
    /// Each cell with each of its members, sorted. Most roots are never asked about.
    cells: OnceCell<Box<[(Cell, u32)]>>,
}

/// Members are named by their place in `all`.
#[derive(Default)]
pub(crate) struct Buckets {
    all: Vec<Member>,
    by_root: FxHashMap<RootId, AtRoot>,
    by_family: FxHashMap<Family, Chain>,
    loose: Vec<u32>,
    exposed: Vec<u32>,
    fences: Vec<Value>,
    barrier_calls: Vec<Value>,
    unanalyzed: Vec<Value>,
    /// The levels of cells that have members.
    levels: SmallVec<[u8; 8]>,
    views: OnceCell<Box<Views>>,
}

/// Other ways into the largest buckets, each made when a query first needs it.
#[derive(Default)]
struct Views {
    loose_tags: OnceCell<TagIndex>,
    exposed_tags: OnceCell<TagIndex>,
    /// The loose members in order of time.
    by_time: OnceCell<Vec<u32>>,
    by_time_tags: OnceCell<TagIndex>,
}

impl Buckets {
    /// Files the parts of these instructions that have an effect of `interest`.
    pub fn new<'m>(
        alias: &mut Alias<'m>,
        f: &Function<'m>,
        dominators: &Dominators,
        insts: impl Iterator<Item = Value>,
        interest: ModRef,
    ) -> Self {
        let mut buckets = Self::default();
        let expected = insts.size_hint().1.unwrap_or(0);
        buckets.all.reserve(expected);
        buckets.by_root.reserve(expected / 4);
        buckets.by_family.reserve(expected / 4);
        for inst in insts {
            let range = alias.part_range(f, dominators, inst);
            for part in alias.parts[range].iter().filter(|part| part.effect.any(interest)) {
                buckets.file(alias, inst, &part.location);
                match part.barrier {
                    Barrier::Fence => buckets.fences.push(inst),
                    Barrier::Call | Barrier::OrderOnly => buckets.barrier_calls.push(inst),
                    Barrier::None | Barrier::Failure => {}
                }
            }
        }
        buckets
    }

    /// Files an instruction under one location.
    pub fn file(&mut self, alias: &Alias<'_>, inst: Value, location: &Location) {
        let root = location.pointer.root;
        let underlying = alias.root(root).underlying;
        if underlying.kinds & ANYTHING != 0 {
            return self.unanalyzed.push(inst);
        }
        let member = self.all.len() as u32;
        let bytes = bytes(alias, location);
        if let Some(level) = bytes.map(level_of).filter(|level| !self.levels.contains(level)) {
            self.levels.push(level);
        }
        let at_root = self.by_root.entry(root).or_default();
        at_root.cells.take();
        self.views.take();
        let source_root = Family::SourceRoot(alias.root(root).source_root);
        let family = alias.objects.class(underlying).map_or(source_root, Family::Class);
        self.all.push(Member {
            inst,
            root,
            ty: location.tags.ty,
            time: underlying.latest_escape_seen(location.time),
            bytes,
            previous_at_root: at_root.chain.append(member),
            previous_in_family: self.by_family.entry(family).or_default().append(member),
        });
        if underlying.kinds & (ARGUMENT | UNKNOWN) != 0 {
            self.loose.push(member);
        } else if underlying.kinds & GLOBAL != 0 || alias.objects.escape(underlying) < AT_RETURN {
            self.exposed.push(member);
        }
    }

    /// Whether [`keys`](Self::keys) can narrow down what may touch a location.
    pub fn have_keys_for(alias: &Alias<'_>, location: &Location) -> bool {
        alias.root(location.pointer.root).underlying.kinds & ANYTHING == 0
    }

    /// Appends buckets that hold every instruction that may touch the query. False if there are no such buckets.
    pub fn keys(&self, alias: &Alias<'_>, Query { location, is_delayed, .. }: &Query, out: &mut Vec<Key>) -> bool {
        if !Self::have_keys_for(alias, location) {
            return false;
        }
        let (root, ty) = (location.pointer.root, location.tags.ty);
        let underlying = alias.root(root).underlying;
        let own_count = self.by_root.get(&root).map_or(0, |at_root| at_root.chain.length as usize);
        let left_out = |count| (own_count * HEAVY_SHARE > count).then_some(root);
        let mut add = |count: usize, key: Key| out.extend((count > 0).then_some(key));
        add(self.unanalyzed.len(), Key::Unanalyzed);
        let is_loose = underlying.kinds & (ARGUMENT | UNKNOWN) != 0;
        if is_loose || underlying.kinds & GLOBAL != 0 || alias.objects.escape(underlying) < AT_RETURN {
            add(self.loose.len(), Key::Loose(ty, left_out(self.loose.len()).filter(|_| is_loose)));
        } else if alias.objects.escape(underlying) == AT_RETURN {
            add(self.fences.len(), Key::Fences);
            if *is_delayed {
                add(self.barrier_calls.len(), Key::BarrierCalls);
            }
        }
        if is_loose {
            add(self.exposed.len(), Key::Exposed(ty));
        }
        if let Some(class) = alias.objects.class(underlying) {
            let count = self.family(Family::Class(class)).length as usize;
            add(count, Key::Class(class, left_out(count)));
        } else if ty != TbaaTag::ANY {
            let source_root = alias.root(root).source_root;
            let count = self.family(Family::SourceRoot(source_root)).length as usize;
            add(count, Key::SourceRoot(source_root, left_out(count)));
        }
        let is_narrow =
            |&bytes: &(i32, i32)| self.levels.iter().all(|&level| cells(bytes, level).count() <= MOST_CELLS);
        let Some(bytes) = bytes(alias, location).filter(is_narrow) else {
            add(own_count, Key::Root(root));
            return true;
        };
        for &level in &self.levels {
            for cell in cells(bytes, level) {
                add(self.in_cell(root, Some((level, cell))).len(), Key::Cell(root, level, cell));
            }
        }
        add(self.in_cell(root, None).len(), Key::Wide(root));
        true
    }

    /// Like [`keys`](Self::keys), for a caller that takes members in any order. For a local object, this leaves out
    /// most of what runs before it escapes.
    pub fn unordered_keys(&self, alias: &Alias<'_>, query: &Query, out: &mut Vec<Key>) -> bool {
        let is_filed = self.keys(alias, query, out);
        let (escape, ty) = (alias.escape(alias.root(query.location.pointer.root).underlying), query.location.tags.ty);
        // A barrier can hold back a delayed access even before the object escapes.
        if escape > 0
            && !query.is_delayed
            && let Some(place) = out.iter().position(|&key| key == Key::Loose(ty, None))
        {
            let by_time = self.by_time();
            let first =
                by_time.partition_point(|&member| self.member(member).time < escape) / SHORTEST_RUN * SHORTEST_RUN;
            if first > 0 {
                out.remove(place);
                out.extend((!self.fences.is_empty()).then_some(Key::Fences));
                let starts = std::iter::successors(Some(first), |&start| Some(end_of_run(start)));
                out.extend(starts.take_while(|&start| start < by_time.len()).map(|start| Key::Later(ty, start as u32)));
            }
        }
        is_filed
    }

    /// A bucket's instructions, in the order in which they were filed, or else in that of time. One may come more than
    /// once.
    pub fn members(&self, alias: &Alias<'_>, key: Key) -> Vec<Value> {
        let (types, views) = (&alias.metadata.types, self.views());
        let typed = |list: &[u32], index: &OnceCell<TagIndex>, ty, range: Range<usize>| -> Vec<u32> {
            if ty == TbaaTag::ANY {
                return list[range].to_vec();
            }
            let index = index.get_or_init(|| TagIndex::new(types, list.iter().map(|&member| self.member(member).ty)));
            index.aliasing(types, ty, range).into_iter().map(|position| list[position as usize]).collect()
        };
        let in_cell = |root, cell| self.in_cell(root, cell).iter().map(|&(_, member)| member).collect();
        let in_family = |family| self.follow(self.family(family), |member| member.previous_in_family);
        let (members, left_out) = match key {
            Key::Fences => return self.fences.clone(),
            Key::BarrierCalls => return self.barrier_calls.clone(),
            Key::Unanalyzed => return self.unanalyzed.clone(),
            Key::Cell(root, level, cell) => (in_cell(root, Some((level, cell))), None),
            Key::Wide(root) => (in_cell(root, None), None),
            Key::Root(root) => (self.by_root.get(&root).map_or(Vec::new(), |at_root| self.at_root(at_root)), None),
            Key::Class(class, left_out) => (in_family(Family::Class(class)), left_out),
            Key::SourceRoot(pointer, left_out) => (in_family(Family::SourceRoot(pointer)), left_out),
            Key::Loose(ty, left_out) => (typed(&self.loose, &views.loose_tags, ty, 0..self.loose.len()), left_out),
            Key::Exposed(ty) => (typed(&self.exposed, &views.exposed_tags, ty, 0..self.exposed.len()), None),
            Key::Later(ty, start) => {
                let (all, start) = (self.by_time(), start as usize);
                (typed(all, &views.by_time_tags, ty, start..end_of_run(start).min(all.len())), None)
            }
        };
        let members = members.into_iter().map(|member| self.member(member));
        members.filter(|member| Some(member.root) != left_out).map(|member| member.inst).collect()
    }

    fn member(&self, member: u32) -> &Member {
        &self.all[member as usize]
    }

    fn family(&self, family: Family) -> Chain {
        self.by_family.get(&family).copied().unwrap_or_default()
    }

    /// A chain's members, first to last.
    fn follow(&self, chain: Chain, previous: impl Fn(&Member) -> u32) -> Vec<u32> {
        let mut members = vec![chain.last; chain.length as usize];
        for index in (1..members.len()).rev() {
            members[index - 1] = previous(self.member(members[index]));
        }
        members
    }

    fn at_root(&self, at_root: &AtRoot) -> Vec<u32> {
        self.follow(at_root.chain, |member| member.previous_at_root)
    }

    fn in_cell(&self, root: RootId, cell: Cell) -> &[(Cell, u32)] {
        let Some(at_root) = self.by_root.get(&root) else { return &[] };
        let filed = at_root.cells.get_or_init(|| {
            let mut filed = Vec::with_capacity(at_root.chain.length as usize);
            for member in self.at_root(at_root) {
                match self.member(member).bytes.map(|bytes| (bytes, level_of(bytes))) {
                    Some((bytes, level)) => filed.extend(cells(bytes, level).map(|cell| (Some((level, cell)), member))),
                    None => filed.push((None, member)),
                }
            }
            filed.sort_unstable();
            filed.into()
        });
        let rest = &filed[filed.partition_point(|entry| entry.0 < cell)..];
        &rest[..rest.partition_point(|entry| entry.0 == cell)]
    }

    fn views(&self) -> &Views {
        self.views.get_or_init(Box::default)
    }

    fn by_time(&self) -> &[u32] {
        self.views().by_time.get_or_init(|| {
            let mut loose = self.loose.clone();
            loose.sort_by_key(|&member| self.member(member).time);
            loose
        })
    }
}

fn end_of_run(start: usize) -> usize {
    start + (1 << start.trailing_zeros())
}

/// The first and last offset from its root that a location may cover, if they are known.
fn bytes(alias: &Alias<'_>, location: &Location) -> Option<(i32, i32)> {
    let size = location.extent.limit()?.max(1);
    // Offsets near the ends of the index range may wrap into each other.
    let reach = alias.root(location.pointer.root).safe_reach().min(MOST_CELL_BYTES);
    let first = Some(location.pointer.offset).filter(|offset| offset.unsigned_abs().max(size) < reach)? as i32;
    Some((first, first + size as i32 - 1))
}

fn level_of((first, last): (i32, i32)) -> u8 {
    let size_bits = (last - first).checked_ilog2().unwrap_or(0);
    (size_bits / LEVEL_BITS).saturating_sub(1) as u8
}

/// The cells of a level that these bytes overlap.
fn cells((first, last): (i32, i32), level: u8) -> RangeInclusive<i32> {
    let shift = LEVEL_BITS * (u32::from(level) + 1);
    first >> shift..=last >> shift
}
