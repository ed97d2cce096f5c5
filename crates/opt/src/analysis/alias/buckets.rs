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
}

#[derive(Default)]
pub(crate) struct Buckets {
    /// By key with no type and no root left out.
    members: FxHashMap<Key, SmallVec<[Member; 2]>>,
    /// The levels of cells that have members.
    levels: SmallVec<[u8; 8]>,
    views: Views,
}

/// Other ways into the largest buckets, each made when a query first needs it.
#[derive(Default)]
struct Views {
    loose_tags: OnceCell<TagIndex>,
    exposed_tags: OnceCell<TagIndex>,
    /// The loose members in order of time.
    by_time: OnceCell<Vec<Member>>,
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
        buckets.members.reserve(insts.size_hint().1.unwrap_or(0));
        for inst in insts {
            let range = alias.part_range(f, dominators, inst);
            for part in alias.parts[range].iter().filter(|part| part.effect.any(interest)) {
                buckets.file(alias, inst, &part.location);
                let key = match part.barrier {
                    Barrier::Fence => Key::Fences,
                    Barrier::Call | Barrier::OrderOnly => Key::BarrierCalls,
                    Barrier::None | Barrier::Failure => continue,
                };
                let member = Member { inst, root: RootId::SHARED, ty: TbaaTag::ANY, time: AT_RETURN };
                buckets.members.entry(key).or_default().push(member);
            }
        }
        buckets
    }

    /// Files an instruction under one location.
    pub fn file(&mut self, alias: &Alias<'_>, inst: Value, location: &Location) {
        let root = location.pointer.root;
        let underlying = alias.root(root).underlying;
        let member = Member { inst, root, ty: location.tags.ty, time: underlying.latest_escape_seen(location.time) };
        self.views = Views::default();
        let mut file = |key| self.members.entry(key).or_default().push(member);
        if underlying.kinds & ANYTHING != 0 {
            return file(Key::Unanalyzed);
        }
        file(Key::Root(root));
        match bytes(alias, location) {
            Some(bytes) => {
                let level = level_of(&bytes);
                cells(&bytes, level).for_each(|cell| file(Key::Cell(root, level, cell)));
                if !self.levels.contains(&level) {
                    self.levels.push(level);
                }
            }
            None => file(Key::Wide(root)),
        }
        match alias.objects.class(underlying) {
            Some(class) => file(Key::Class(class, None)),
            None => file(Key::SourceRoot(alias.root(root).source_root, None)),
        }
        if underlying.kinds & (ARGUMENT | UNKNOWN) != 0 {
            file(Key::Loose(TbaaTag::ANY, None));
        } else if underlying.kinds & GLOBAL != 0 || alias.objects.escape(underlying) < AT_RETURN {
            file(Key::Exposed(TbaaTag::ANY));
        }
    }

    /// Appends buckets that hold every instruction that may touch the query. False if there are no such buckets.
    pub fn keys(&self, alias: &Alias<'_>, Query { location, is_delayed, .. }: &Query, out: &mut Vec<Key>) -> bool {
        let (root, ty) = (location.pointer.root, location.tags.ty);
        let underlying = alias.root(root).underlying;
        if underlying.kinds & ANYTHING != 0 {
            return false;
        }
        let count = |key| self.filed(key).len();
        let left_out = |key| (count(Key::Root(root)) * HEAVY_SHARE > count(key)).then_some(root);
        let mut add = |filed: Key, key: Key| {
            if count(filed) > 0 {
                out.push(key);
            }
        };
        add(Key::Unanalyzed, Key::Unanalyzed);
        let is_loose = underlying.kinds & (ARGUMENT | UNKNOWN) != 0;
        if is_loose || underlying.kinds & GLOBAL != 0 || alias.objects.escape(underlying) < AT_RETURN {
            let loose = Key::Loose(TbaaTag::ANY, None);
            add(loose, Key::Loose(ty, left_out(loose).filter(|_| is_loose)));
        } else if alias.objects.escape(underlying) == AT_RETURN {
            add(Key::Fences, Key::Fences);
            if *is_delayed {
                add(Key::BarrierCalls, Key::BarrierCalls);
            }
        }
        if is_loose {
            add(Key::Exposed(TbaaTag::ANY), Key::Exposed(ty));
        }
        if let Some(class) = alias.objects.class(underlying) {
            add(Key::Class(class, None), Key::Class(class, left_out(Key::Class(class, None))));
        } else if ty != TbaaTag::ANY {
            let source_root = alias.root(root).source_root;
            let filed = Key::SourceRoot(source_root, None);
            add(filed, Key::SourceRoot(source_root, left_out(filed)));
        }
        let is_narrow =
            |bytes: &RangeInclusive<i64>| self.levels.iter().all(|&level| cells(bytes, level).count() <= MOST_CELLS);
        let Some(bytes) = bytes(alias, location).filter(is_narrow) else {
            add(Key::Root(root), Key::Root(root));
            return true;
        };
        for &level in &self.levels {
            cells(&bytes, level).map(|cell| Key::Cell(root, level, cell)).for_each(|key| add(key, key));
        }
        add(Key::Wide(root), Key::Wide(root));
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
            let first = by_time.partition_point(|member| member.time < escape) / SHORTEST_RUN * SHORTEST_RUN;
            if first > 0 {
                out.remove(place);
                out.extend(self.members.contains_key(&Key::Fences).then_some(Key::Fences));
                let starts = std::iter::successors(Some(first), |&start| Some(end_of_run(start)));
                out.extend(starts.take_while(|&start| start < by_time.len()).map(|start| Key::Later(ty, start as u32)));
            }
        }
        is_filed
    }

    /// A bucket's instructions, in the order in which they were filed, or else in that of time. One may come more than
    /// once.
    pub fn members(&self, alias: &Alias<'_>, key: Key) -> impl Iterator<Item = Value> + use<> {
        let (types, views) = (&alias.metadata.types, &self.views);
        let typed = |list: &[Member], index: &OnceCell<TagIndex>, ty, range: Range<usize>| -> Vec<Member> {
            if ty == TbaaTag::ANY {
                return list[range].to_vec();
            }
            let index = index.get_or_init(|| TagIndex::new(types, list.iter().map(|member| member.ty)));
            index.aliasing(types, ty, range).into_iter().map(|position| list[position as usize]).collect()
        };
        let (members, left_out) = match key {
            Key::Class(class, left_out) => (self.filed(Key::Class(class, None)).to_vec(), left_out),
            Key::SourceRoot(pointer, left_out) => (self.filed(Key::SourceRoot(pointer, None)).to_vec(), left_out),
            Key::Loose(ty, left_out) => {
                let all = self.filed(Key::Loose(TbaaTag::ANY, None));
                (typed(all, &views.loose_tags, ty, 0..all.len()), left_out)
            }
            Key::Exposed(ty) => {
                let all = self.filed(Key::Exposed(TbaaTag::ANY));
                (typed(all, &views.exposed_tags, ty, 0..all.len()), None)
            }
            Key::Later(ty, start) => {
                let (all, start) = (self.by_time(), start as usize);
                (typed(all, &views.by_time_tags, ty, start..end_of_run(start).min(all.len())), None)
            }
            _ => (self.filed(key).to_vec(), None),
        };
        members.into_iter().filter(move |member| Some(member.root) != left_out).map(|member| member.inst)
    }

    fn filed(&self, key: Key) -> &[Member] {
        self.members.get(&key).map_or(&[], SmallVec::as_slice)
    }

    fn by_time(&self) -> &[Member] {
        self.views.by_time.get_or_init(|| {
            let mut loose = self.filed(Key::Loose(TbaaTag::ANY, None)).to_vec();
            loose.sort_by_key(|member| member.time);
            loose
        })
    }
}

fn end_of_run(start: usize) -> usize {
    start + (1 << start.trailing_zeros())
}

/// The offsets from its root that a location may cover, if they are known.
fn bytes(alias: &Alias<'_>, location: &Location) -> Option<RangeInclusive<i64>> {
    let size = location.extent.limit()?.max(1);
    // Offsets near the ends of the index range may wrap into each other.
    let reach = alias.root(location.pointer.root).safe_reach().min(MOST_CELL_BYTES);
    let start = Some(location.pointer.offset).filter(|offset| offset.unsigned_abs().max(size) < reach)?;
    Some(start..=start + size as i64 - 1)
}

fn level_of(bytes: &RangeInclusive<i64>) -> u8 {
    let size_bits = (bytes.end() - bytes.start()).checked_ilog2().unwrap_or(0);
    (size_bits / LEVEL_BITS).saturating_sub(1) as u8
}

/// The cells of a level that these bytes overlap.
fn cells(bytes: &RangeInclusive<i64>, level: u8) -> RangeInclusive<i32> {
    let shift = LEVEL_BITS * (u32::from(level) + 1);
    (bytes.start() >> shift) as i32..=(bytes.end() >> shift) as i32
}
