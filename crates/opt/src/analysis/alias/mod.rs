//! Alias analysis. It has no limit on depth or on uses: each pointer is analyzed once, and a query takes constant time.
//!
//! | Module | Answers |
//! |---|---|
//! | `pointer` | What base, indices and constant offset is a pointer made of? |
//! | `escape`, `objects` | Which objects may it point into, and when do they escape? |
//! | `effects` | Which locations may an instruction read or write? |
//! | `compare` | May two locations share a byte, and why? |
//! | `repair` | What has to be found again after some edits? |
//! | `buckets` | Which of many instructions are worth comparing with a location? |
//!
//! Offsets are compared by SSA value, and around a cycle one name has many values. So a [`Query`] is only put to
//! instructions that run after the block it is `within` was last entered, and that block is never above its anchor.

mod buckets;
mod compare;
mod effects;
mod escape;
mod indices;
mod location;
mod objects;
mod pointer;
mod repair;
mod scalable;
mod scopes;
mod separate;
mod tag_index;
mod underlying;
mod unequal;
mod uniform;

use memopt_cfg::{Block, Dominators, Loops};
use memopt_ir::{Error, Function, Metadata, MetadataKind, ModRef, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use self::buckets::{Buckets, Key};
pub(crate) use self::effects::{Barrier, Part};
pub(crate) use self::location::{AliasTags, Location};
pub(crate) use self::objects::Escape;
use self::objects::ObjectFacts;
pub(crate) use self::pointer::{Pointer, Root, RootId, Term};
use self::pointer::{Pointers, Scene};
use self::repair::Edits;
use self::scopes::ScopeLists;
use self::separate::SeparateStorage;
pub(crate) use self::underlying::{AT_RETURN, MayAlias, NEVER, Time, UnderlyingObject};
use self::unequal::PointerTests;
use crate::facts::tbaa::{TbaaTag, TbaaTags};
use crate::facts::{Callees, Extent, Program};

/// A location that instructions are compared with.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Query {
    pub location: Location,
    /// A block that dominates the access, and that no path between it and the instructions asked about enters.
    pub within: Block,
    /// Whether an access to the location would be delayed or lost, which a [`Barrier`] may forbid.
    pub is_delayed: bool,
}

impl Query {
    pub fn new(location: Location, within: Block) -> Self {
        Self { location, within, is_delayed: false }
    }

    pub fn delayed(location: Location, within: Block) -> Self {
        Self { location, within, is_delayed: true }
    }

    /// For a read that would run later. Even memory that nothing writes may be freed or protected by then.
    pub fn delayed_read(location: Location, within: Block) -> Self {
        Self::delayed(Location { is_constant: false, ..location }, within)
    }
}

/// Inaccessible memory, as two cells. A call that is not known better writes both.
#[derive(Clone, Copy)]
pub(crate) enum HiddenState {
    /// The allocator's lists, and all else that libraries keep to themselves.
    Heap,
    /// Which pages are mapped, and how they are protected.
    PageTables,
}

/// The module's alias metadata, as far as this thread has read it.
struct AliasMetadata {
    types: TbaaTags,
    scopes: ScopeLists,
    errno: TbaaTag,
}

impl AliasMetadata {
    fn new(program: &Program<'_>) -> Self {
        let (module, mut types) = (program.module, TbaaTags::new(program.type_fields.clone()));
        // A linked module has an entry for each of its sources.
        let entries = module.named_metadata("llvm.errno.tbaa");
        let tags = entries.iter().map(|entry| Some(types.read(module, entry.node()?).ok()?.0));
        let errno = tags.reduce(|a, b| a.filter(|_| a == b)).flatten().unwrap_or(TbaaTag::ANY);
        Self { types, scopes: ScopeLists::default(), errno }
    }
}

/// The alias facts of one function at a time.
pub(crate) struct Alias<'m> {
    program: &'m Program<'m>,
    pub callees: Callees,
    metadata: AliasMetadata,
    objects: ObjectFacts,
    pointers: Pointers,
    parts: Vec<Part>,
    /// By instruction, where its parts start and end. The end is zero until they are found.
    part_ranges: Vec<(u32, u32)>,
    /// The scopes that are declared in a cycle, each with its declaration if it has only one.
    repeated_scopes: FxHashMap<Metadata, Option<Value>>,
    separate: SeparateStorage,
    pointer_tests: PointerTests,
    edits: Edits,
}

impl<'m> Alias<'m> {
    pub fn new(program: &'m Program<'m>) -> Self {
        Self {
            program,
            callees: Callees::default(),
            metadata: AliasMetadata::new(program),
            objects: ObjectFacts::default(),
            pointers: Pointers::default(),
            parts: Vec::new(),
            part_ranges: Vec::new(),
            repeated_scopes: FxHashMap::default(),
            separate: SeparateStorage::default(),
            pointer_tests: PointerTests::default(),
            edits: Edits::default(),
        }
    }

    /// Refuses a function whose TBAA tags are cyclic.
    pub fn check_metadata(&mut self, f: &Function<'m>) -> Result<(), Error> {
        if f.attached_nodes(MetadataKind::Tbaa).all(|tag| self.metadata.types.read(f.module(), tag).is_ok()) {
            return Ok(());
        }
        let insts = (0..f.value_count()).map(Value::new).filter(|&value| f.op(value).may_have_effects());
        let mut tags = insts.filter_map(|inst| f.metadata(inst, MetadataKind::Tbaa));
        tags.try_for_each(|tag| self.metadata.types.read(f.module(), tag).map(drop))
    }

    /// Forgets everything, and analyzes the function as it is now.
    pub fn analyze(&mut self, f: &Function<'m>, dominators: &Dominators, loops: &Loops) {
        self.objects.analyze(self.program, f, dominators, loops, self.callees.noalias);
        self.forget_pointers(f);
        self.find_separate_storage(f, dominators);
        self.find_pointer_tests(f, dominators);
        crate::tables::recycle(&mut self.repeated_scopes, self.objects.repeated_declarations.len());
        for &declaration in &self.objects.repeated_declarations {
            let Some(list) = f.as_metadata(f.operand(declaration, 0)) else { continue };
            let list = self.metadata.scopes.read(f.module(), list);
            for scope in self.metadata.scopes.members(list) {
                self.repeated_scopes.entry(scope).and_modify(|only| *only = None).or_insert(Some(declaration));
            }
        }
        self.edits.clear(f.value_count());
        // Only a sweep meets the assumptions, whose bases an edit may change.
        if self.has_separate_storage() {
            self.require_sweep();
        }
    }

    fn forget_pointers(&mut self, f: &Function<'m>) {
        self.pointers.reset(f.value_count());
        self.parts.clear();
        self.part_ranges.clear();
        self.part_ranges.resize(f.value_count(), (0, 0));
    }

    /// Forgets what was derived from the instruction's operands, flags and metadata, and in turn from that. Only values
    /// that had an answer are followed, and no more once `most_steps` uses were. Returns how many were.
    #[inline]
    pub fn forget(&mut self, f: &Function<'m>, inst: Value, most_steps: u64) -> u64 {
        if !self.forget_own(inst) {
            return 0;
        }
        let mut changed = SmallVec::<[Value; 8]>::from_slice(&[inst]);
        let mut steps = 0;
        while let Some(value) = changed.pop().filter(|_| steps < most_steps) {
            for user in f.users(value) {
                steps += 1;
                if self.forget_own(user) {
                    changed.push(user);
                }
            }
        }
        if steps >= most_steps {
            self.require_sweep();
        }
        steps
    }

    /// Returns whether its users' answers may have been derived from what went.
    #[inline]
    fn forget_own(&mut self, inst: Value) -> bool {
        self.forget_parts(inst);
        self.pointers.forget(inst)
    }

    #[inline]
    fn forget_parts(&mut self, inst: Value) {
        if let Some(range) = self.part_ranges.get_mut(inst.index()) {
            *range = (0, 0);
        }
    }

    /// Whether some answer depends on the instruction's flags, so that a `Location` at hand is true only while they stay.
    #[inline]
    pub fn trusts_flags(&self, inst: Value) -> bool {
        self.pointers.trusted.get(inst.index()) == Some(&true)
    }

    /// Whether the function has a call that may return twice.
    #[inline]
    pub fn returns_twice(&self) -> bool {
        self.objects.returns_twice
    }

    /// Whether the function may hand an object to another thread by a relaxed write, which relies on an earlier release.
    #[inline]
    pub fn may_publish_quietly(&self) -> bool {
        self.objects.may_publish_quietly
    }

    /// Whether some scope holds for only one iteration of a cycle.
    pub fn has_repeated_scopes(&self) -> bool {
        !self.repeated_scopes.is_empty()
    }

    #[inline]
    pub fn root(&self, id: RootId) -> &Root {
        self.pointers.root(id)
    }

    #[inline(always)]
    pub fn pointer(&mut self, f: &Function<'m>, dominators: &Dominators, value: Value) -> Pointer {
        self.pointers.of(Scene { f, dominators, objects: &self.objects }, value)
    }

    /// The memory at an address.
    #[inline(always)]
    pub fn locate(
        &mut self,
        f: &Function<'m>,
        dominators: &Dominators,
        address: Value,
        extent: Extent,
        tags: AliasTags,
    ) -> Location {
        let pointer = self.pointer(f, dominators, address);
        self.location_at(f, pointer, extent, tags)
    }

    #[inline(always)]
    pub fn location_at(&self, f: &Function<'m>, pointer: Pointer, extent: Extent, tags: AliasTags) -> Location {
        let root = self.root(pointer.root);
        let is_constant = root.underlying.object().is_some_and(|object| self.is_read_only(f, object));
        Location { pointer, extent, tags, time: root.time, is_constant }
    }

    #[inline]
    pub fn advance(&self, pointer: Pointer, bytes: i64) -> Pointer {
        self.pointers.advance(pointer, bytes)
    }

    /// Every location that the instruction may read or write.
    #[inline(always)]
    pub fn parts(&mut self, f: &Function<'m>, dominators: &Dominators, inst: Value) -> &[Part] {
        self.parts_to_compare(f, dominators, inst).1
    }

    /// The same, with the analysis itself to [compare](Self::touches) them with.
    #[inline(always)]
    pub fn parts_to_compare(&mut self, f: &Function<'m>, dominators: &Dominators, inst: Value) -> (&Self, &[Part]) {
        let range = self.part_range(f, dominators, inst);
        (self, &self.parts[range])
    }

    /// The block above which a location's address has no meaning.
    #[inline]
    pub fn anchor(&self, location: &Location) -> Block {
        if location.extent == Extent::Anywhere { Block::new(0) } else { self.root(location.pointer.root).anchor }
    }

    /// A location that covers this one for every value of its indices, and so has its base's anchor.
    pub fn without_indices(&self, location: &Location) -> Location {
        let root = self.root(location.pointer.root);
        location.spread_over(root.base_root, root.spread.bounds)
    }

    /// The terms of a root, innermost first.
    pub fn terms(&self, root: RootId) -> SmallVec<[Term; 2]> {
        let steps = std::iter::successors(self.root(root).step, |step| self.root(step.0).step);
        let mut terms: SmallVec<_> = steps.map(|step| step.1).collect();
        terms.reverse();
        terms
    }

    /// The pointer with its base and indices replaced as `rename` says.
    pub fn rename(
        &mut self,
        f: &Function<'m>,
        dominators: &Dominators,
        pointer: Pointer,
        rename: impl Fn(Value) -> Option<Value>,
    ) -> Option<Pointer> {
        let mut renamed = self.pointer(f, dominators, rename(self.root(pointer.root).base?)?);
        if self.root(pointer.root).step.is_some() {
            for mut term in self.terms(pointer.root) {
                term.index = rename(term.index)?;
                renamed = self.pointers.add_term(Scene { f, dominators, objects: &self.objects }, renamed, term);
            }
        }
        Some(self.advance(renamed, pointer.offset))
    }

    /// Whether accesses with these `!tbaa` nodes, in any two functions, may touch the same memory.
    pub fn tbaa_may_alias(&mut self, a: Option<Metadata>, b: Option<Metadata>) -> bool {
        let (module, types) = (self.program.module, &mut self.metadata.types);
        let [a, b] = [a, b].map(|node| node.and_then(|node| types.read(module, node).ok()).map(|tag| tag.0));
        a.zip(b).is_none_or(|(a, b)| types.may_alias(a, b))
    }

    /// The one object that a root points into, unless it may be one that the same instruction made in an earlier iteration.
    #[inline]
    pub fn newest_object(&self, f: &Function<'m>, loops: &Loops, root: RootId) -> Option<Value> {
        let root = self.root(root);
        root.underlying
            .identified_object()
            .filter(|&object| root.base == Some(object) || !loops.in_cycle(f.block_of(object)))
    }

    /// When the object may first be reached by code that was not handed it.
    pub fn escape(&self, underlying: UnderlyingObject) -> Time {
        if underlying.kinds & !underlying::SEVERAL == underlying::LOCAL { self.objects.escape(underlying) } else { 0 }
    }

    /// The class of objects that selects and phis choose among, if the pointer may be into any.
    pub fn class(&self, underlying: UnderlyingObject) -> Option<u32> {
        self.objects.class(underlying)
    }

    /// Where a local object first escapes. None if it does not before the function returns.
    pub fn first_escape(&self, object: Value) -> Option<Escape> {
        self.objects.first_escape(object)
    }

    /// Whether code that was not handed the object may reach it once the instruction has run.
    pub fn escapes_by(&self, f: &Function<'m>, underlying: UnderlyingObject, inst: Value) -> bool {
        self.escape(underlying) <= self.objects.time(f, inst)
    }

    /// Whether an object may have been freed, unmapped or protected by the end of the block.
    pub fn may_be_freed(&self, f: &Function<'m>, underlying: UnderlyingObject, block: Block) -> bool {
        self.objects.release(f, underlying) <= self.objects.time_after(f, block)
    }

    /// Whether the function may have synchronized with another thread, or changed a mapping, by the end of the block.
    pub fn may_have_synchronized(&self, f: &Function<'m>, block: Block) -> bool {
        self.objects.first_release <= self.objects.time_after(f, block)
    }

    /// A part of the state that decides which addresses can be accessed, as a location that a query can name.
    pub fn hidden_state(state: HiddenState) -> Location {
        let pointer = Pointer { root: RootId::INACCESSIBLE, offset: state as i64 };
        Location { pointer, extent: Extent::Exactly(1), tags: AliasTags::default(), time: 0, is_constant: false }
    }

    /// What the instruction may do to the query's location, among the effects of `interest`.
    #[inline(always)]
    pub fn mod_ref(
        &mut self,
        f: &Function<'m>,
        dominators: &Dominators,
        inst: Value,
        query: &Query,
        interest: ModRef,
    ) -> ModRef {
        let range = self.part_range(f, dominators, inst);
        let mut found = ModRef::NONE;
        for part in &self.parts[range] {
            let effect = (part.effect & interest).without(found);
            if effect != ModRef::NONE && self.touches(f, dominators, inst, part, query) {
                found |= effect;
            }
        }
        if query.location.is_constant { found.without(ModRef::WRITE) } else { found }
    }
}
