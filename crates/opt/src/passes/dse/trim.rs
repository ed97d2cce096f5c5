//! Shortens a copy or a `memset` to the bytes that may be read, where the machine would then make fewer moves.
//!
//! ```text
//! memset(%p, 0, 64)            =>      memset(%p + 32, 0, 32)
//! memcpy(%p, %q, 32)                   memcpy(%p, %q, 32)
//! ```
//!
//! Sound because only dead bytes are left out. It needs no query beyond the one that found them.

use std::ops::Range;

use memopt_ir::{MemoryIntrinsic, MetadataKind, Position, Value};

use super::piece::Span;
use crate::body::Body;
use crate::cost::copies::cheapest_cover;
use crate::facts::Known;
use crate::legality::slot::align_after;
use crate::rewrite::address::offset_by;

pub(super) struct Trim {
    intrinsic: Value,
    /// Counted from its start.
    kept: Vec<Range<u64>>,
}

impl Trim {
    /// For an intrinsic that writes `whole`. None if shorter ones would save nothing.
    pub fn plan(body: &Body<'_>, intrinsic: Value, whole: &Span, live: Vec<Span>) -> Option<Self> {
        let from_start = |offset: i64| offset.abs_diff(whole.start);
        let live = live.into_iter().map(|span| from_start(span.start)..from_start(span.end)).collect();
        // One part of a `memmove` may overwrite the source of another.
        let may_split = body.known(intrinsic) != Known::Memmove;
        let kept = cheapest_cover(live, from_start(whole.end), may_split)?;
        Some(Self { intrinsic, kept })
    }

    /// Replaces the intrinsic by shorter ones.
    pub fn apply(self, body: &mut Body<'_>) {
        let old = self.intrinsic;
        if !body.permit("copies and fills shortened", old) {
            return;
        }
        let kind = match body.known(old) {
            Known::Memset => MemoryIntrinsic::Set,
            Known::Memcpy => MemoryIntrinsic::Copy,
            _ => MemoryIntrinsic::Move,
        };
        let here = Position::Before(old);
        let [destination, source, length] = [0, 1, 2].map(|index| body.operand(old, index));
        for bytes in self.kept {
            let aligns = [0, 1].map(|index| align_after(body.argument_attrs(old)[index].align, bytes.start));
            let to = offset_by(body, here, destination, bytes.start as i64);
            let from = match kind {
                MemoryIntrinsic::Set => source,
                _ => offset_by(body, here, source, bytes.start as i64),
            };
            let length = body.int(body.ty(length), (bytes.end - bytes.start).into());
            let new = body.insert_memory_intrinsic(here, kind, [to, from, length], aligns);
            body.copy_metadata(new, old, |kind| {
                matches!(
                    kind,
                    MetadataKind::Dbg | MetadataKind::Tbaa | MetadataKind::AliasScope | MetadataKind::Noalias
                )
            });
        }
        body.erase(old);
    }
}
