//! A *piece*: some of the bytes that a write left, as they are followed towards the end of the function.

use std::hash::BuildHasher;
use std::num::NonZeroU32;
use std::ops::{Index, Range};

use hashbrown::HashTable;
use memopt_cfg::{Block, Loop};
use memopt_ir::{Type, Value};
use rustc_hash::FxBuildHasher;

use crate::analysis::alias::{Location, Pointer, Query, RootId};
use crate::body::Body;
use crate::facts::Extent;
use crate::legality::visibility::Visibility;

/// Offsets from a root.
pub(super) type Span = Range<i64>;

/// The offsets that a location may cover, unless they are unknown or far enough out to wrap.
#[inline]
pub(super) fn span_of(body: &Body<'_>, pointer: Pointer, extent: Extent) -> Option<Span> {
    let limit = body.alias().root(pointer.root).safe_reach();
    let size = extent.limit().filter(|&size| size < limit)?;
    (pointer.offset.unsigned_abs() < limit).then(|| pointer.offset..pointer.offset + size as i64)
}

/// What two spans share, if anything.
#[inline]
pub(super) fn shared(a: &Span, b: &Span) -> Option<Span> {
    Some(a.start.max(b.start)..a.end.min(b.end)).filter(|span| !span.is_empty())
}

/// What decides which bytes from its address on a write covers, if that is not constant. Two writes with one address and
/// one shape cover the same bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    /// The length of a copy or a `memset`.
    Length(Value),
    /// The mask of a masked store, and the size of its lanes as a type.
    Masked { mask: Value, lane: Type },
}

impl Shape {
    fn value(self) -> Value {
        match self {
            Self::Length(value) | Self::Masked { mask: value, .. } => value,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct WrittenBytes {
    pub location: Location,
    /// The start of the object that has it, while that is known.
    pub object: Option<RootId>,
    pub shape: Option<Shape>,
    pub visibility: Visibility,
    /// The innermost loop around the write.
    pub write_loop: Option<Loop>,
}

impl std::hash::Hash for WrittenBytes {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        (self.location, self.write_loop).hash(hasher);
    }
}

/// A piece's number among [`Pieces`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct PieceId(NonZeroU32);

/// Numbers pieces, since a number is much cheaper to copy, hash and compare.
pub(super) struct Pieces {
    all: Vec<WrittenBytes>,
    numbers: HashTable<PieceId>,
}

impl Pieces {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { all: Vec::with_capacity(capacity), numbers: HashTable::with_capacity(capacity) }
    }

    pub fn intern(&mut self, piece: WrittenBytes) -> PieceId {
        let Self { all, numbers } = self;
        let known = |id: &PieceId| &all[id.0.get() as usize - 1];
        let hash = |piece: &WrittenBytes| FxBuildHasher.hash_one(piece);
        let entry = numbers.entry(hash(&piece), |id| *known(id) == piece, |id| hash(known(id)));
        let intern = || {
            all.push(piece);
            PieceId(NonZeroU32::new(all.len() as u32).expect("there is a piece"))
        };
        *entry.or_insert_with(intern).get()
    }
}

impl Index<PieceId> for Pieces {
    type Output = WrittenBytes;

    #[inline]
    fn index(&self, id: PieceId) -> &WrittenBytes {
        &self.all[id.0.get() as usize - 1]
    }
}

impl WrittenBytes {
    /// All that `inst` writes at one location.
    pub fn new(body: &mut Body<'_>, inst: Value, location: Location, shape: Option<Shape>) -> Self {
        let root = *body.alias().root(location.pointer.root);
        // An allocation in a cycle names many objects.
        let only_object =
            root.underlying.identified_object().filter(|&object| !body.loops().in_cycle(body.block_of(object)));
        let object = Some(only_object.map_or(root.base_root, |object| body.pointer(object).root));
        let visibility = Visibility::of(body, &location);
        let write_loop = body.loops().innermost(body.block_of(inst));
        Self { location, object, shape, visibility, write_loop }
    }

    #[inline]
    pub fn query(&self, body: &Body<'_>) -> Query {
        // A scope that is declared in a cycle holds for one iteration, and paths from the write go round.
        let query = Query::new(self.location, Block::new(0));
        // Any other way to publish an object counts as a read of it.
        Query { is_delayed: body.alias().may_publish_quietly(), ..query }
    }

    #[inline]
    pub fn root(&self) -> RootId {
        self.location.pointer.root
    }

    #[inline]
    pub fn span(&self, body: &Body<'_>) -> Option<Span> {
        span_of(body, self.location.pointer, self.location.extent)
    }

    /// The part at these offsets.
    pub fn within(mut self, span: Span) -> Self {
        let size = span.end.abs_diff(span.start);
        // A mask counts its lanes from where the whole write starts.
        if span.start != self.location.pointer.offset {
            self.shape = None;
        }
        self.location.pointer.offset = span.start;
        self.location.extent =
            if self.location.size().is_some() { Extent::Exactly(size) } else { Extent::AtMost(size) };
        self
    }

    /// The parts on each side of `cut`, which overlaps it.
    pub fn around(self, span: &Span, cut: &Span) -> impl Iterator<Item = Self> + use<> {
        let sides = [span.start..cut.start, cut.end..span.end];
        sides.into_iter().filter(|side| !side.is_empty()).map(move |side| self.within(side))
    }

    /// The last block that computes a value by which the piece is known.
    #[inline]
    pub fn anchor(&self, body: &Body<'_>) -> Block {
        let of_object = self.object.map(|root| body.alias().root(root).anchor);
        let of_shape = self.shape.map(|shape| body.block_of(shape.value()));
        let later = |a, b| std::cmp::max_by_key(a, b, |&block| body.dominators().rpo_index(block));
        [of_object, of_shape].into_iter().flatten().fold(body.alias().anchor(&self.location), later)
    }

    /// The piece as it is known after going back to `header`, from where values are computed anew.
    pub fn in_next_iteration(mut self, body: &Body<'_>, header: Block) -> Self {
        let is_kept = |block| body.dominators().rpo_index(block) < body.dominators().rpo_index(header);
        if !is_kept(body.alias().anchor(&self.location)) {
            self.location = body.alias().without_indices(&self.location);
            self.shape = None;
        }
        if !is_kept(body.alias().anchor(&self.location)) {
            self.location.extent = Extent::Anywhere;
        }
        self.object = self.object.filter(|&root| is_kept(body.alias().root(root).anchor));
        self.shape = self.shape.filter(|shape| is_kept(body.block_of(shape.value())));
        self
    }
}
