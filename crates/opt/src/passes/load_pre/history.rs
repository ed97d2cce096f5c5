//! Which loads have had something change around their address since they were last tried.

use std::hash::{BuildHasher, Hash, Hasher};

use memopt_ir::{Op, Value};
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::analysis::alias::{Pointer, RootId};
use crate::body::Body;
use crate::rewrite::address::ingredients;

/// By access, a digest of its address when it was last seen. With a new history, every load is tried.
#[derive(Default)]
pub(crate) struct History(Vec<u32>);

impl History {
    /// The accesses that are worth a try. All then count as seen.
    pub(super) fn promising(&mut self, body: &mut Body<'_>, accesses: &[Value]) -> Vec<Value> {
        let is_new = self.0.is_empty();
        self.0.resize(body.value_count(), 0);
        let (mut pointers, mut written, mut touched) =
            (FxHashSet::default(), FxHashSet::default(), FxHashSet::default());
        let bottom = |body: &Body<'_>, pointer: Pointer| -> RootId { body.alias.root(pointer.root).bottom };
        for &access in accesses {
            let pointer = body.location(access).pointer;
            let digest = digest(body, pointer);
            if std::mem::replace(&mut self.0[access.index()], digest) != digest && !is_new {
                pointers.insert(pointer);
                touched.insert(bottom(body, pointer));
                written.extend((body.op(access) != Op::Load).then(|| bottom(body, pointer)));
            }
        }
        let mut is_promising = |load| {
            if is_new {
                return true;
            }
            let pointer = body.location(load).pointer;
            if pointers.contains(&pointer) || written.contains(&bottom(body, pointer)) {
                return true;
            }
            let base = body.alias.root(pointer.root).base.filter(|&base| body.op(base) == Op::Phi);
            base.is_some_and(|phi| {
                (0..body.operands(phi).len().min(MOST_INPUTS)).any(|index| {
                    let input = body.pointer(body.operand(phi, index));
                    touched.contains(&bottom(body, input))
                })
            })
        };
        accesses.iter().copied().filter(|&load| is_promising(load)).collect()
    }
}

/// How many of a phi's inputs are looked at.
const MOST_INPUTS: usize = 8;

#[inline]
fn digest(body: &Body<'_>, pointer: Pointer) -> u32 {
    let mut hasher = FxBuildHasher.build_hasher();
    pointer.offset.hash(&mut hasher);
    for value in ingredients(body, pointer) {
        value.hash(&mut hasher);
        if body.op(value) == Op::Phi {
            body.operands(value).iter().take(MOST_INPUTS).for_each(|input| input.hash(&mut hasher));
        }
    }
    hasher.finish() as u32 | 1
}
