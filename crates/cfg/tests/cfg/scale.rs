//! Graphs on which a quadratic algorithm takes minutes, and a recursive one overflows the stack.

use memopt_cfg::{Block, Dominators, EdgeList, Frontiers, Loops, Reversed, Variable};

const N: usize = 200_000;

fn analyse(count: usize, edges: impl Iterator<Item = (usize, usize)>) -> (Dominators, Frontiers, Loops) {
    let edges: Vec<_> = edges.map(|(from, to)| (Block::new(from), Block::new(to))).collect();
    let graph = EdgeList::new(count, Block::new(0), &edges);
    let tree = Dominators::new(&graph);
    assert_eq!(Dominators::new(&Reversed::new(&graph, &tree, |_| false)).rpo().len(), count + 1);
    let (frontiers, loops) = (Frontiers::new(&graph, &tree), Loops::new(&graph, &tree));
    (tree, frontiers, loops)
}

#[test]
fn a_deep_loop_nest() {
    let chain = (0..=2 * N).map(|block| (block, block + 1));
    let (tree, mut frontiers, loops) = analyse(2 * N + 2, chain.chain((1..=N).map(|head| (2 * N + 1 - head, head))));
    assert_eq!(Variable::new(&tree, &mut frontiers, (1..=N).map(Block::new)).phis().count(), N);
    assert!((1..=N).all(|head| loops.common_depth(Block::new(N), Block::new(head)) as usize == head));
}

#[test]
fn a_variable_for_each_of_many_early_exits() {
    let (tree, mut frontiers, _) = analyse(N + 1, (0..N).flat_map(|block| [(block, block + 1), (block, N)]));
    for block in (1..N).map(Block::new) {
        assert!(Variable::new(&tree, &mut frontiers, [block]).phis().eq([Block::new(N)]));
    }
}

#[test]
fn many_joins_far_below_their_dominator() {
    let chain = (0..N).map(|block| (block, block + 1));
    let (tree, ..) = analyse(2 * N + 1, (N + 1..=2 * N).flat_map(|join| [(0, join), (N, join)]).chain(chain));
    assert_eq!(tree.children(Block::new(0)).count(), N + 1);
}
