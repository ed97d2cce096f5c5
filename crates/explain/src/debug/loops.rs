//! Finds where a loop is in the source.

use memopt_cfg::{Graph, Loop, Loops};
use memopt_ir::{Function, Metadata, MetadataKind};

use super::{Chain, Debug};

/// A loop starts and is tested in its first and last blocks, so this many at each end are enough to look at.
const BLOCKS_SAMPLED: usize = 8;

impl Debug<'_> {
    /// The head of a loop, in the user's own code. For a library's loop, that is the call that contains it.
    pub fn loop_head(&self, f: &Function<'_>, loops: &Loops, region: Loop) -> Option<Chain> {
        let latches = f.predecessors(loops.header(region)).iter().filter(|&&from| loops.contains(region, from));
        let stated = latches.filter_map(|&latch| f.metadata(f.terminator(latch), MetadataKind::Loop));
        let mut stated = stated.flat_map(|node| self.module.tuple(node)).filter_map(|element| element.node());
        let start = stated.find(|&node| self.module.node_kind(node) == b"DILocation");
        self.chain(f.id(), start.or_else(|| self.first_line_of(f, loops, region))?)
    }

    /// rustc does not state where a loop starts. It is the first line of its branches, in the innermost function that
    /// has them all.
    fn first_line_of(&self, f: &Function<'_>, loops: &Loops, region: Loop) -> Option<Metadata> {
        let blocks = loops.blocks(region);
        let sample = blocks.iter().take(BLOCKS_SAMPLED).chain(blocks.iter().rev().take(BLOCKS_SAMPLED));
        let locations = sample.filter_map(|&block| f.metadata(f.terminator(block), MetadataKind::Dbg));
        let from_outermost = |location| {
            let mut steps: Vec<Metadata> = self.follow(location, "inlinedAt").collect();
            steps.reverse();
            steps
        };
        let paths: Vec<Vec<Metadata>> = locations.map(from_outermost).collect();
        let first = paths.first()?;
        let is_shared_call =
            |depth: usize| paths.iter().all(|path| path.len() > depth + 1 && path[depth] == first[depth]);
        let depth = (0..).find(|&depth| !is_shared_call(depth))?;
        let line = |&location: &Metadata| self.number(location, "line").filter(|&line| line > 0);
        let located = paths.iter().map(|path| path[depth]).filter(|location| line(location).is_some());
        located.min_by_key(|location| (line(location), self.number(*location, "column")))
    }
}
