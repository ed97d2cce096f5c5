//! Finds the entries of a list whose TBAA tags may alias a given one, without a look at the others.
//!
//! Every field of a struct has a tag of its own, so a scan for each tag would take quadratic time.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::facts::tbaa::{TbaaTag, TbaaTags};

/// By tag, ascending positions in the list.
type Positions = FxHashMap<TbaaTag, Vec<u32>>;

pub(super) struct TagIndex {
    /// The entries that have just this tag.
    exact: Positions,
    /// Those that have this tag or a descendant of it.
    below: Positions,
    /// The roots of the entries' tags. Tags with different roots may alias.
    roots: Vec<TbaaTag>,
}

impl TagIndex {
    pub fn new(types: &TbaaTags, tags: impl Iterator<Item = TbaaTag>) -> Self {
        let (mut exact, mut below) = (Positions::default(), Positions::default());
        for (tag, position) in tags.zip(0..) {
            exact.entry(tag).or_default().push(position);
            types.ancestors(tag).for_each(|ancestor| below.entry(ancestor).or_default().push(position));
        }
        let roots = below.keys().copied().filter(|&tag| types.root(tag) == tag).collect();
        Self { exact, below, roots }
    }

    /// The positions in `range` of the entries that [may alias](TbaaTags::may_alias) `tag`, in order.
    pub fn aliasing(&self, types: &TbaaTags, tag: TbaaTag, range: Range<usize>) -> Vec<u32> {
        let descendants = self.below.get(&tag);
        let ancestors = types.ancestors(tag).skip(1).filter_map(|ancestor| self.exact.get(&ancestor));
        let foreign = self.roots.iter().filter(|&&root| root != types.root(tag)).map(|root| &self.below[root]);
        let mut found = Vec::new();
        for positions in descendants.into_iter().chain(ancestors).chain(foreign) {
            let count_before = |limit| positions.partition_point(|&position| (position as usize) < limit);
            found.extend_from_slice(&positions[count_before(range.start)..count_before(range.end)]);
        }
        found.sort();
        found
    }
}

#[cfg(test)]
mod tests {
    use memopt_ir::{MetadataOperand, Module};

    use super::*;
    use crate::facts::tbaa::TypeFields;

    #[test]
    fn it_agrees_with_a_scan() {
        let source = br#"!tags = !{!10, !11, !12, !13, !14, !15, !12}
            !0 = !{!"root"}  !1 = !{!"char", !0, i64 0}  !2 = !{!"int", !1, i64 0}  !3 = !{!"float", !1, i64 0}
            !4 = !{!"pair", !2, i64 0, !3, i64 4}  !5 = !{!"other root"}  !6 = !{!"word", !5, i64 0}
            !10 = !{!1, !1, i64 0}  !11 = !{!2, !2, i64 0}  !12 = !{!3, !3, i64 0}
            !13 = !{!4, !2, i64 0}  !14 = !{!4, !3, i64 4}  !15 = !{!6, !6, i64 0}"#;
        let (module, mut types) = (Module::parse(source).unwrap(), TbaaTags::new(TypeFields::default()));
        let nodes = module.named_metadata("tags");
        let read = nodes.iter().filter_map(MetadataOperand::node).map(|node| types.read(&module, node).unwrap().0);
        let tags: Vec<TbaaTag> = read.chain([TbaaTag::ANY]).collect();
        let index = TagIndex::new(&types, tags.iter().copied());
        assert_eq!(index.aliasing(&types, tags[3], 0..tags.len()), [0, 1, 3, 5, 7]);
        for (&tag, range) in tags.iter().flat_map(|tag| [(tag, 0..tags.len()), (tag, 2..5)]) {
            let scanned = range.clone().filter(|&position| types.may_alias(tags[position], tag));
            assert!(scanned.eq(index.aliasing(&types, tag, range).into_iter().map(|position| position as usize)));
        }
    }
}
