//! Drops the TBAA tags of what may be type puns, in functions that memopt has changed.
//!
//! ```llvm
//! store float %x, ptr %p, !tbaa !float          store float %x, ptr %p, !tbaa !float
//! %at = getelementptr i16, ptr %p, i64 %i       %at = getelementptr i16, ptr %p, i64 %i
//! %half = load i16, ptr %at, !tbaa !short       %half = load i16, ptr %at
//! ```
//!
//! memopt honours a pun through one pointer, but LLVM believes the tags if an address varies. A program may survive
//! that as clang leaves it, and not in the simpler shape that memopt gives it. So the access whose address varies loses
//! its tag, in case LLVM's passes follow.
//!
//! Dropping a tag is always sound. It costs one sort, and a comparison for each pair of tags that one object has.

use memopt_ir::{Metadata, MetadataKind, Op, Value};
use smallvec::SmallVec;

use crate::body::Body;
use crate::facts::effects::accessed;

#[derive(Clone, Copy)]
struct Tagged {
    /// What two accesses must have in common for memopt to honour a pun between them: the pointer that they are computed
    /// from, as an even number, or a class of objects that selects and phis choose among, as an odd one.
    origin: usize,
    tag: Metadata,
    access: Value,
    /// Whether its address has an index, or is chosen by a select or a phi.
    varies: bool,
}

/// What the accesses of one origin have shown.
#[derive(Clone, Copy, Default)]
struct Seen {
    tag: Option<Metadata>,
    has_other_tag: bool,
    varies: bool,
    is_stored: bool,
}

/// One tag of one origin.
struct Kind<'a> {
    accesses: &'a [Tagged],
    is_stored: bool,
}

pub(crate) fn run(body: &mut Body<'_>) {
    if body.edit_count() == 0 || !body.may_have_metadata(MetadataKind::Tbaa) {
        return;
    }
    let mut tagged = tagged_accesses(body);
    retain_suspects(body, &mut tagged);
    tagged.sort_unstable_by_key(|tagged| (tagged.origin, tagged.tag));
    let mut puns = Vec::new();
    for group in tagged.chunk_by(|a, b| a.origin == b.origin) {
        let kind = |accesses| Kind::new(body, accesses);
        let kinds: SmallVec<[Kind<'_>; 8]> = group.chunk_by(|a, b| a.tag == b.tag).map(kind).collect();
        for kind in kinds.iter().filter(|kind| kind.varying().next().is_some()) {
            body.budget.charge(kinds.len() as u64);
            if body.budget.is_spent() || kinds.iter().any(|other| kind.conflicts_with(body, other)) {
                puns.extend(kind.varying());
            }
        }
    }
    puns.sort_unstable();
    puns.dedup();
    // It is no rewrite for bisection to withhold: the rewrites before it need it.
    body.journal.count("tags dropped", puns.len() as u64);
    for access in puns {
        body.retain_metadata(access, |kind| kind != MetadataKind::Tbaa);
    }
}

/// Each load and store that has a tag, once for each of its origins.
fn tagged_accesses(body: &mut Body<'_>) -> Vec<Tagged> {
    let mut accesses = Vec::with_capacity(body.value_count() / 2);
    accesses.extend(body.values_with(|op| matches!(op, Op::Load | Op::Store)));
    let mut all = Vec::with_capacity(accesses.len() * 5 / 4);
    for access in accesses {
        let Some(tag) = body.metadata(access, MetadataKind::Tbaa) else { continue };
        let root = body.pointer(accessed(body, access).0).root;
        let root = body.alias().root(root);
        let varies = root.step.is_some() || root.base.is_some_and(|base| matches!(body.op(base), Op::Phi | Op::Select));
        all.push(Tagged { origin: 2 * root.source_root.index(), tag, access, varies });
        if let Some(class) = body.alias().class(root.underlying) {
            all.push(Tagged { origin: 2 * class as usize + 1, tag, access, varies });
        }
    }
    all
}

/// Keeps the origins that have what a pun takes: two tags, a store, and an address that varies.
fn retain_suspects(body: &Body<'_>, tagged: &mut Vec<Tagged>) {
    let origins = tagged.iter().map(|tagged| tagged.origin + 1).max().unwrap_or(0);
    let mut by_origin = vec![Seen::default(); origins];
    for &Tagged { origin, tag, access, varies } in &*tagged {
        let seen = &mut by_origin[origin];
        seen.has_other_tag |= *seen.tag.get_or_insert(tag) != tag;
        seen.varies |= varies;
        seen.is_stored |= body.op(access) == Op::Store;
    }
    tagged.retain(|tagged| {
        matches!(by_origin[tagged.origin], Seen { has_other_tag: true, varies: true, is_stored: true, .. })
    });
}

impl<'a> Kind<'a> {
    fn new(body: &Body<'_>, accesses: &'a [Tagged]) -> Self {
        Self { accesses, is_stored: accesses.iter().any(|tagged| body.op(tagged.access) == Op::Store) }
    }

    fn varying(&self) -> impl Iterator<Item = Value> {
        self.accesses.iter().filter(|tagged| tagged.varies).map(|tagged| tagged.access)
    }

    /// Whether the tags say that a store is apart from another access, other than as two fields of one struct are.
    fn conflicts_with(&self, body: &mut Body<'_>, other: &Self) -> bool {
        let [a, b] = [self, other].map(|kind| kind.accesses[0].tag);
        (self.is_stored || other.is_stored)
            && !body.tbaa_may_alias(Some(a), Some(b))
            && body.module().first_element(a) != body.module().first_element(b)
    }
}
