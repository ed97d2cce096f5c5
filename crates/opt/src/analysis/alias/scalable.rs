//! Tells scalable vectors apart that lie whole vectors from one pointer.
//!
//! ```text
//! %next = getelementptr <vscale x 4 x i32>, %p, 1
//! store <vscale x 4 x i32> %x, %p    ; does not write *%next
//! ```
//!
//! Such an offset is no constant, so `%next` is a base of its own. This looks through that one step.

use memopt_ir::{Function, Op};

use super::{Alias, Location, RootId};
use crate::analysis::linear::SMALL;
use crate::facts::Extent;

/// `fixed + scaled * vscale` bytes.
#[derive(Clone, Copy)]
struct Offset {
    fixed: i128,
    scaled: i128,
}

impl Offset {
    /// Whether it is no greater than `other` for every positive `vscale`.
    fn precedes(self, other: Self) -> bool {
        self.scaled <= other.scaled && self.fixed + self.scaled <= other.fixed + other.scaled
    }
}

struct Span {
    root: RootId,
    start: Offset,
    end: Offset,
}

impl Alias<'_> {
    #[inline]
    pub(super) fn scalable_offsets_differ(&self, f: &Function<'_>, a: &Location, b: &Location) -> bool {
        if !matches!(a.extent, Extent::Scalable(_)) && !matches!(b.extent, Extent::Scalable(_)) {
            return false;
        }
        let (Some(a), Some(b)) = (self.span(f, a), self.span(f, b)) else { return false };
        a.root == b.root && (a.end.precedes(b.start) || b.end.precedes(a.start))
    }

    /// None if the location has no known end, or lies so far out that it might wrap round the address space.
    fn span(&self, f: &Function<'_>, location: &Location) -> Option<Span> {
        let own = Offset { fixed: location.pointer.offset.into(), scaled: 0 };
        let (root, start) = match self.scalable_step(f, location.pointer.root) {
            Some((root, step)) => (root, Offset { fixed: own.fixed + step.fixed, ..step }),
            None => (location.pointer.root, own),
        };
        let end = match location.extent {
            Extent::Scalable(size) => Offset { scaled: start.scaled + i128::from(size), ..start },
            extent => Offset { fixed: start.fixed + i128::from(extent.limit()?), ..start },
        };
        let is_near = [start, end].iter().all(|at| at.fixed.abs().max(at.scaled.abs()) < SMALL.into());
        (is_near && self.root(root).dwarfs_objects()).then_some(Span { root, start, end })
    }

    /// A root that is a constant number of scalable vectors from another, as that one and an offset.
    fn scalable_step(&self, f: &Function<'_>, root: RootId) -> Option<(RootId, Offset)> {
        let root = self.root(root);
        let gep = root.base.filter(|&base| f.op(base) == Op::Gep && root.step.is_none())?;
        let &[source, index] = f.operands(gep) else { return None };
        let ty = f.element_type(gep);
        let Extent::Scalable(size) = Extent::of_type(f.types(), ty) else { return None };
        // Otherwise the vectors of an array have padding between them.
        if !size.is_multiple_of(f.types().align(ty)) {
            return None;
        }
        let source = self.pointers.known(source)?;
        let count = i32::try_from(f.as_signed(index)?).ok()?;
        Some((source.root, Offset { fixed: source.offset.into(), scaled: i128::from(count) * i128::from(size) }))
    }
}
