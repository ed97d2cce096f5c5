//! Iterated dominance frontiers, in time that depends on the answer and not on the function.

mod lists;
mod ranges;

use self::lists::Lists;
use self::ranges::Ranges;
use crate::{Block, Dominators, Graph};

/// A graph's dominance frontiers, from which iterated ones are read.
#[derive(Clone, Debug)]
pub struct Frontiers(Form);

#[derive(Clone, Debug)]
enum Form {
    /// Faster, and enough for nearly all real code.
    Lists(Lists),
    Ranges(Ranges),
}

impl Default for Frontiers {
    fn default() -> Self {
        Self(Form::Lists(Lists::default()))
    }
}

impl Frontiers {
    /// Finds the frontiers, in nearly linear time and space.
    pub fn new(graph: &impl Graph, dominators: &Dominators) -> Self {
        Self(Lists::new(graph, dominators).map_or_else(|| Form::Ranges(Ranges::new(graph, dominators)), Form::Lists))
    }

    /// Calls `visit(block, def)` once for each block in the iterated dominance frontier of `defs`. The second
    /// argument is one of `defs` whose own iterated frontier has that block. Unreachable defs are ignored.
    pub fn iterated(
        &mut self,
        dominators: &Dominators,
        defs: impl IntoIterator<Item = Block>,
        mut visit: impl FnMut(Block, Block),
    ) {
        self.search(dominators, defs, |join, def| {
            visit(join, def);
            true
        });
    }

    /// Like [`iterated`](Self::iterated), but goes on to a block's own frontier only if `visit` returns true.
    pub(crate) fn search(
        &mut self,
        dominators: &Dominators,
        defs: impl IntoIterator<Item = Block>,
        visit: impl FnMut(Block, Block) -> bool,
    ) {
        match &mut self.0 {
            Form::Lists(lists) => lists.iterated(defs, visit),
            Form::Ranges(ranges) => ranges.iterated(dominators, defs, visit),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::EdgeList;

    #[test]
    fn both_forms_agree() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in (2..30).cycle().take(2000) {
            let mut edge = |_| (Block::new(random.usize(..count)), Block::new(random.usize(1..count)));
            let graph = EdgeList::new(count, Block::new(0), &(0..2 * count).map(&mut edge).collect::<Vec<_>>());
            let tree = Dominators::new(&graph);
            let mut forms = [Frontiers::new(&graph, &tree), Frontiers(Form::Ranges(Ranges::new(&graph, &tree)))];
            assert!(matches!(forms[0].0, Form::Lists(_)));
            for defs in (0..4).map(|first| [edge(first).0, edge(first).1]) {
                let [listed, ranged] = forms.each_mut().map(|form| {
                    let mut joins = Vec::new();
                    form.iterated(&tree, defs, |join, def| joins.push((join, def)));
                    for &(join, def) in &joins {
                        let mut own = Vec::new();
                        form.iterated(&tree, [def], |join, _| own.push(join));
                        assert!(defs.contains(&def) && own.contains(&join));
                    }
                    let mut joins: Vec<Block> = joins.into_iter().map(|(join, _)| join).collect();
                    joins.sort_unstable();
                    joins
                });
                assert_eq!(listed, ranged);
            }
        }
    }
}
