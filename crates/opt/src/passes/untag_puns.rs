//! Drops the TBAA tags of type puns, in functions that memopt has changed.
//!
//! ```llvm
//! store float %x, ptr %p, !tbaa !float          store float %x, ptr %p
//! %at = getelementptr i16, ptr %p, i64 %i       %at = getelementptr i16, ptr %p, i64 %i
//! %half = load i16, ptr %at, !tbaa !short       %half = load i16, ptr %at
//! ```
//!
//! memopt honours a pun through one pointer, but LLVM believes the tags if an index varies. A program may survive that
//! as clang leaves it, and not in the simpler shape that memopt gives it. So this runs last, in case LLVM's
//! passes follow.
//!
//! Dropping a tag is always sound. It costs an alias query for each pair of accesses to one object whose tags conflict.

use std::collections::BTreeMap;

use memopt_ir::{Metadata, MetadataKind, ModRef, Op, Value};

use crate::analysis::alias::Query;
use crate::body::Body;

/// What two accesses must have in common for memopt to honour a pun between them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    Pointer(usize),
    /// The objects that selects and phis choose among.
    Class(u32),
}

#[derive(Clone, Copy)]
struct Tagged {
    access: Value,
    tag: Metadata,
}

pub(crate) fn run(body: &mut Body<'_>) {
    if body.edit_count() == 0 || !body.may_have_metadata(MetadataKind::Tbaa) {
        return;
    }
    let mut puns = Vec::new();
    for accesses in by_origin(body).into_values() {
        let mut is_pun = vec![false; accesses.len()];
        let stores: Vec<usize> =
            (0..accesses.len()).filter(|&index| body.op(accesses[index].access) == Op::Store).collect();
        for store in stores {
            body.budget.charge(accesses.len() as u64);
            if body.budget.is_spent() {
                is_pun.fill(true);
                break;
            }
            for other in 0..accesses.len() {
                if is_punned(body, &accesses[store], &accesses[other]) {
                    (is_pun[store], is_pun[other]) = (true, true);
                }
            }
        }
        puns.extend(accesses.iter().zip(is_pun).filter_map(|(tagged, is_pun)| is_pun.then_some(tagged.access)));
    }
    puns.sort_unstable();
    puns.dedup();
    // It is no rewrite for bisection to withhold: the rewrites before it need it.
    body.journal.count("tags dropped", puns.len() as u64);
    for access in puns {
        body.retain_metadata(access, |kind| kind != MetadataKind::Tbaa);
    }
}

fn by_origin(body: &mut Body<'_>) -> BTreeMap<Origin, Vec<Tagged>> {
    let insts = body.blocks().flat_map(|block| body.insts(block));
    let accesses = insts.filter(|&inst| matches!(body.op(inst), Op::Load | Op::Store));
    let tagged: Vec<Tagged> = accesses
        .filter_map(|access| Some(Tagged { access, tag: body.metadata(access, MetadataKind::Tbaa)? }))
        .collect();
    let mut groups = BTreeMap::<Origin, Vec<Tagged>>::new();
    for tagged in tagged {
        let root = body.location(tagged.access).pointer.root;
        let root = body.alias().root(root);
        let class = body.alias().class(root.underlying).map(Origin::Class);
        for origin in [Origin::Pointer(root.source_root.index())].into_iter().chain(class) {
            groups.entry(origin).or_default().push(tagged);
        }
    }
    groups
}

/// Whether the tags say that the two are apart, and yet their bytes may overlap, in any iterations.
fn is_punned(body: &mut Body<'_>, store: &Tagged, other: &Tagged) -> bool {
    if body.tbaa_may_alias(Some(store.tag), Some(other.tag)) {
        return false;
    }
    let location = body.location(other.access).untyped();
    let query = Query::new(body.alias().without_indices(&location), body.block_of(other.access));
    body.mod_ref(store.access, &query, ModRef::WRITE) != ModRef::NONE
}
