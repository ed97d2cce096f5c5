//! Files instructions by what they touch, so that a long query meets only those that may alias it.

use memopt_cfg::Dominators;
use memopt_ir::{Function, ModRef, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::origin::{ANYTHING, ARGUMENT, AT_RETURN, GLOBAL, UNKNOWN};
use super::tbaa::TypeTag;
use super::{Alias, Barrier, Location, Query, RootId};

const CELL_BYTES: i64 = 8;
/// Larger locations are not filed by cell.
const MOST_CELL_BYTES: u64 = 64;
/// A root with this share of a bucket gets a copy of the bucket without it, which bounds the number of copies.
const HEAVY_SHARE: usize = 16;

/// A bucket. Where it has a root, that root's members are left out, since its cells tell them apart better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    Cell(RootId, i32),
    /// At this root, but too large for cells.
    Wide(RootId),
    Root(RootId),
    Class(u32, Option<RootId>),
    /// Computed from this pointer, which is to no particular object. Tags do not tell these apart.
    Underlying(RootId, Option<RootId>),
    /// Through a pointer to no particular object.
    Loose(TypeTag, Option<RootId>),
    /// In a global or in an object that escapes.
    Exposed(TypeTag),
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
    ty: TypeTag,
}

#[derive(Default)]
pub(crate) struct Buckets {
    /// By key with no type and no root left out.
    members: FxHashMap<Key, SmallVec<[Member; 2]>>,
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
                    Barrier::Call | Barrier::Mapping => Key::BarrierCalls,
                    Barrier::None | Barrier::Failure => continue,
                };
                buckets.members.entry(key).or_default().push(Member { inst, root: RootId::SHARED, ty: TypeTag::ANY });
            }
        }
        buckets
    }

    /// Files an instruction under one location.
    pub fn file(&mut self, alias: &Alias<'_>, inst: Value, location: &Location) {
        let root = location.pointer.root;
        let mut file = |key| self.members.entry(key).or_default().push(Member { inst, root, ty: location.tags.ty });
        let origin = alias.root(root).origin;
        if origin.kinds & ANYTHING != 0 {
            return file(Key::Unanalyzed);
        }
        file(Key::Root(root));
        match cells(alias, location) {
            Some(cells) => cells.for_each(|cell| file(Key::Cell(root, cell))),
            None => file(Key::Wide(root)),
        }
        match alias.origins.class(origin) {
            Some(class) => file(Key::Class(class, None)),
            None => file(Key::Underlying(alias.root(root).underlying, None)),
        }
        if origin.kinds & (ARGUMENT | UNKNOWN) != 0 {
            file(Key::Loose(TypeTag::ANY, None));
        } else if origin.kinds & GLOBAL != 0 || alias.origins.escape(origin) < AT_RETURN {
            file(Key::Exposed(TypeTag::ANY));
        }
    }

    /// Appends buckets that hold every instruction that may touch the query. False if there are no such buckets.
    pub fn keys(&self, alias: &Alias<'_>, Query { location, is_delayed, .. }: &Query, out: &mut Vec<Key>) -> bool {
        let (root, ty) = (location.pointer.root, location.tags.ty);
        let origin = alias.root(root).origin;
        if origin.kinds & ANYTHING != 0 {
            return false;
        }
        let count = |key| self.members.get(&key).map_or(0, SmallVec::len);
        let left_out = |key| (count(Key::Root(root)) * HEAVY_SHARE > count(key)).then_some(root);
        let mut add = |filed: Key, key: Key| {
            if count(filed) > 0 {
                out.push(key);
            }
        };
        add(Key::Unanalyzed, Key::Unanalyzed);
        let is_loose = origin.kinds & (ARGUMENT | UNKNOWN) != 0;
        if is_loose || origin.kinds & GLOBAL != 0 || alias.origins.escape(origin) < AT_RETURN {
            let loose = Key::Loose(TypeTag::ANY, None);
            add(loose, Key::Loose(ty, left_out(loose).filter(|_| is_loose)));
        } else if alias.origins.escape(origin) == AT_RETURN {
            add(Key::Fences, Key::Fences);
            if *is_delayed {
                add(Key::BarrierCalls, Key::BarrierCalls);
            }
        }
        if is_loose {
            add(Key::Exposed(TypeTag::ANY), Key::Exposed(ty));
        }
        if let Some(class) = alias.origins.class(origin) {
            add(Key::Class(class, None), Key::Class(class, left_out(Key::Class(class, None))));
        } else if ty != TypeTag::ANY {
            let underlying = alias.root(root).underlying;
            let filed = Key::Underlying(underlying, None);
            add(filed, Key::Underlying(underlying, left_out(filed)));
        }
        match cells(alias, location) {
            Some(cells) => {
                cells.map(|cell| Key::Cell(root, cell)).chain([Key::Wide(root)]).for_each(|key| add(key, key))
            }
            None => add(Key::Root(root), Key::Root(root)),
        }
        true
    }

    /// A bucket's instructions, in the order in which they were filed. One may come more than once.
    pub fn members<'a>(&'a self, alias: &'a Alias<'_>, key: Key) -> impl Iterator<Item = Value> + 'a {
        let (filed, ty, left_out) = match key {
            Key::Class(class, left_out) => (Key::Class(class, None), TypeTag::ANY, left_out),
            Key::Underlying(pointer, left_out) => (Key::Underlying(pointer, None), TypeTag::ANY, left_out),
            Key::Loose(ty, left_out) => (Key::Loose(TypeTag::ANY, None), ty, left_out),
            Key::Exposed(ty) => (Key::Exposed(TypeTag::ANY), ty, None),
            _ => (key, TypeTag::ANY, None),
        };
        let members = self.members.get(&filed).into_iter().flatten();
        members
            .filter(move |member| Some(member.root) != left_out && alias.metadata.types.may_alias(member.ty, ty))
            .map(|member| member.inst)
    }
}

fn cells(alias: &Alias<'_>, location: &Location) -> Option<std::ops::RangeInclusive<i32>> {
    let size = location.extent.limit().filter(|&size| size <= MOST_CELL_BYTES)?.max(1);
    // Offsets near the ends of the index range may wrap into each other.
    let reach = alias.root(location.pointer.root).safe_reach().min(1 << 30);
    let start = Some(location.pointer.offset).filter(|offset| offset.unsigned_abs().max(size) < reach)?;
    Some(start.div_euclid(CELL_BYTES) as i32..=(start + size as i64 - 1).div_euclid(CELL_BYTES) as i32)
}
