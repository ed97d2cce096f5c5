//! What each pointer of a function may point into, and when each local object escapes or may be freed.
//!
//! The facts are about run-time values, so they stay true while a pass replaces values by equal ones and moves them.

use memopt_cfg::Block;
use memopt_ir::{Function, GlobalFlags, GlobalKind, Op, Value};
use rustc_hash::FxHashMap;

use super::underlying::{
    ANYTHING, ARGUMENT, GLOBAL, INTEGER, LATEST, LOCAL, MayAlias, NEVER, NO_OBJECT, SEVERAL, Time, UNKNOWN,
    UnderlyingObject,
};

#[derive(Clone, Copy)]
pub(super) struct Definition {
    pub underlying: UnderlyingObject,
    pub time: Time,
}

pub(super) const UNSEEN: Definition =
    Definition { underlying: UnderlyingObject::of_kind(ANYTHING | UNKNOWN), time: LATEST };

/// What becomes of an object.
#[derive(Clone, Copy)]
pub(super) struct Facts {
    /// Its parent in the union-find forest, and in the end its class.
    pub class: u32,
    pub escape: Time,
    /// For a class, the earliest escape of any member.
    pub class_escape: Time,
    /// When a call that is given it may free it.
    pub release: Time,
}

const ALONE: Facts = Facts { class: NO_OBJECT, escape: NEVER, class_escape: NEVER, release: NEVER };

/// The facts of each object, by value. Few values are objects, so a reset visits only those that were edited.
#[derive(Default)]
pub(super) struct FactTable {
    all: Vec<Facts>,
    edited: Vec<u32>,
}

impl FactTable {
    pub fn reset(&mut self, value_count: usize) {
        self.edited.drain(..).for_each(|object| self.all[object as usize] = ALONE);
        self.allow_for(value_count);
    }

    pub fn allow_for(&mut self, value_count: usize) {
        self.all.resize(self.all.len().max(value_count), ALONE);
    }

    #[inline]
    pub fn of(&self, object: u32) -> &Facts {
        self.all.get(object as usize).unwrap_or(&ALONE)
    }

    #[inline]
    pub fn edit(&mut self, object: u32) -> &mut Facts {
        self.edited.push(object);
        &mut self.all[object as usize]
    }
}

/// An instruction that may let an object escape, or free one.
#[derive(Clone, Copy)]
pub(super) struct Exposure {
    pub inst: Value,
    /// The earliest at which it may run.
    pub time: Time,
    /// Whether it is in a cycle.
    pub is_repeated: bool,
}

/// A point at which other code may learn an object's address.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Escape {
    pub time: Time,
    /// The instruction that lets the address out. None where the function as a whole does, as by calling `setjmp`.
    pub by: Option<Value>,
}

/// What escapes: an object, or any member of a class.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Escaping {
    Object(u32),
    Class(u32),
}

#[derive(Default)]
pub(super) struct ObjectFacts {
    /// By value.
    pub definitions: Vec<Definition>,
    pub facts: FactTable,
    /// What a sweep has yet to settle. They are empty between sweeps, and keep their room.
    pub locals: Vec<Value>,
    pub exposures: Vec<Exposure>,
    pub escapes: Vec<(Value, Escape)>,
    pub releases: Vec<(Value, Escape)>,
    pub unsettled: Vec<Value>,
    /// The first escape of whatever has one before the function returns.
    pub first_escapes: FxHashMap<Escaping, Escape>,
    pub block_times: Vec<Time>,
    /// When the function may first free memory, change a mapping, or let another thread do so.
    pub first_release: Time,
    pub returns_twice: bool,
    pub may_publish_quietly: bool,
    /// The scope declarations that may run more than once.
    pub repeated_declarations: Vec<Value>,
    /// The calls of `llvm.assume` that have `separate_storage` bundles.
    pub storage_assumptions: Vec<Value>,
}

impl ObjectFacts {
    #[inline]
    pub fn definition(&self, value: Value) -> &Definition {
        self.definitions.get(value.index()).unwrap_or(&UNSEEN)
    }

    #[inline]
    pub fn of(&self, f: &Function<'_>, pointer: Value) -> UnderlyingObject {
        let underlying = self.so_far(f, pointer);
        if underlying.kinds == 0 { UNSEEN.underlying } else { underlying }
    }

    #[inline(always)]
    pub fn so_far(&self, f: &Function<'_>, pointer: Value) -> UnderlyingObject {
        if f.op(pointer).is_constant() { Self::of_constant(f, pointer) } else { self.definition(pointer).underlying }
    }

    fn of_constant(f: &Function<'_>, pointer: Value) -> UnderlyingObject {
        let global = f.as_global_offset(pointer).map(|(global, _)| global);
        // A declaration with no size, such as a linker's `__start_` symbol, marks a place in other objects.
        let names_others = |id| {
            let global = f.module().global(id);
            let is_mark = !global.flags.has(GlobalFlags::DEFINED) && f.types().store_size(global.ty) == Some(0);
            global.kind == GlobalKind::Alias || global.kind == GlobalKind::Variable && is_mark
        };
        match global.filter(|&global| !f.as_global(global).is_some_and(names_others)) {
            Some(global) => UnderlyingObject::of_object(global, GLOBAL),
            None => UnderlyingObject::of_kind(UNKNOWN | INTEGER),
        }
    }

    /// When an instruction runs. Constants and arguments are there from the start.
    #[inline]
    pub fn time(&self, f: &Function<'_>, value: Value) -> Time {
        if f.op(value).is_constant_or_argument() { 0 } else { self.definition(value).time }
    }

    /// A time no earlier than the end of the block.
    pub fn time_after(&self, f: &Function<'_>, block: Block) -> Time {
        self.time(f, f.terminator(block))
    }

    /// Gives a new value the facts of the one that it replaces.
    pub fn inherit(&mut self, f: &Function<'_>, new: Value, old: Value) {
        if f.op(new).is_instruction() && self.definition(new).time == LATEST {
            self.definitions.resize(self.definitions.len().max(new.index() + 1), UNSEEN);
            self.definitions[new.index()] = *self.definition(old);
        }
    }

    /// The class of the objects that a pointer may point into, if it may point into any.
    #[inline]
    pub fn class(&self, underlying: UnderlyingObject) -> Option<u32> {
        let class = self.facts.of(underlying.object).class;
        (underlying.object != NO_OBJECT).then_some(if class == NO_OBJECT { underlying.object } else { class })
    }

    /// Whether no query can tell the two apart. Any member of a class may stand for several.
    #[inline]
    pub fn agree(&self, a: UnderlyingObject, b: UnderlyingObject) -> bool {
        a == b || a.kinds == b.kinds && a.kinds & SEVERAL != 0 && self.class(a) == self.class(b)
    }

    /// The earliest time at which a local object among these may have escaped.
    #[inline]
    pub fn escape(&self, underlying: UnderlyingObject) -> Time {
        match self.class(underlying) {
            _ if underlying.kinds & LOCAL == 0 => NEVER,
            Some(class) if underlying.kinds & SEVERAL != 0 => self.facts.of(class).class_escape,
            _ => self.facts.of(underlying.object).escape,
        }
    }

    pub fn first_escape(&self, object: Value) -> Option<Escape> {
        let underlying = UnderlyingObject::of_object(object, LOCAL);
        let keys = [Escaping::Object(underlying.object), Escaping::Class(self.class(underlying)?)];
        keys.iter().filter_map(|key| self.first_escapes.get(key).copied()).min_by_key(|escape| escape.time)
    }

    /// The earliest time at which the object may be freed.
    pub fn release(&self, f: &Function<'_>, underlying: UnderlyingObject) -> Time {
        // `noalias` does not stop others from protecting the memory.
        if underlying.kinds != LOCAL || underlying.object().is_some_and(|object| f.op(object) == Op::Argument) {
            return self.first_release;
        }
        self.facts.of(underlying.object).release.min(self.escape(underlying).max(self.first_release))
    }

    /// Why the pointers of a part and of a query, each computed at some time, may point into one object.
    #[inline(always)]
    pub fn may_coincide(&self, part: (UnderlyingObject, Time), query: (UnderlyingObject, Time)) -> Option<MayAlias> {
        let (a, b) = (part.0, query.0);
        let is_loose = |underlying: UnderlyingObject| underlying.kinds & (ARGUMENT | UNKNOWN) != 0;
        let is_outside = |underlying: UnderlyingObject| underlying.kinds & (GLOBAL | ARGUMENT | UNKNOWN) != 0;
        if is_loose(a) && is_outside(b) || is_loose(b) && is_outside(a) {
            return Some(Self::name_overlap(a, b));
        }
        self.may_share_object(part, query)
    }

    #[inline(never)]
    fn may_share_object(
        &self,
        (part, part_time): (UnderlyingObject, Time),
        (query, query_time): (UnderlyingObject, Time),
    ) -> Option<MayAlias> {
        let reaches = |pointer: UnderlyingObject, time: Time, object: UnderlyingObject| {
            pointer.kinds & UNKNOWN != 0 && self.escape(object) <= pointer.latest_escape_seen(time)
        };
        if reaches(part, part_time, query) {
            Some(MayAlias::QueryEscaped)
        } else if reaches(query, query_time, part) {
            Some(MayAlias::PartEscaped)
        } else if (part.kinds | query.kinds) & ANYTHING != 0 || self.share_object(part, query) {
            Some(Self::name_overlap(part, query))
        } else {
            None
        }
    }

    /// The reason for two pointers that may meet with no help from an escape.
    #[inline(always)]
    fn name_overlap(a: UnderlyingObject, b: UnderlyingObject) -> MayAlias {
        if a.object().is_some() && a.object() == b.object() { MayAlias::SameObject } else { MayAlias::Unidentified }
    }

    /// Whether some one object is among those that each pointer is visibly based on.
    #[inline]
    pub fn share_object(&self, a: UnderlyingObject, b: UnderlyingObject) -> bool {
        a.object == b.object && a.object != NO_OBJECT
            || (a.kinds | b.kinds) & SEVERAL != 0 && self.class(a) == self.class(b)
    }
}
