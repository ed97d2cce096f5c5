use std::collections::BTreeSet;

use fastrand::Rng;
use memopt_cfg::{Block, Dominators, EdgeList, Frontiers, Graph, Loops, Reaching, Reversed, Variable};

use crate::random::{self, flood};

struct Case {
    rng: Rng,
    graph: EdgeList,
    tree: Dominators,
    blocks: Vec<Block>,
    reachable: Vec<Block>,
    dominance: Vec<Vec<bool>>,
}

impl Case {
    fn dominates(&self, a: Block, b: Block) -> bool {
        self.dominance[a.index()][b.index()]
    }

    fn some_blocks(&mut self) -> Vec<Block> {
        (0..self.rng.usize(..5)).map(|_| self.blocks[self.rng.usize(..self.blocks.len())]).collect()
    }

    fn iterated_frontier(&self, defs: &[Block]) -> BTreeSet<Block> {
        let mut frontier = BTreeSet::new();
        let mut work = defs.to_vec();
        while let Some(def) = work.pop() {
            for &join in &self.reachable {
                let reaches = self.graph.predecessors(join).iter().any(|&from| self.dominates(def, from));
                if reaches && (def == join || !self.dominates(def, join)) && frontier.insert(join) {
                    work.push(join);
                }
            }
        }
        frontier
    }

    /// The blocks of the natural loop with this header; none if it heads no loop.
    fn body(&self, header: Block) -> BTreeSet<Block> {
        let mut latches = self.graph.predecessors(header).to_vec();
        latches.retain(|&from| self.dominates(header, from));
        let inside = flood(&self.graph, &latches, Some(header), Graph::predecessors);
        self.reachable.iter().copied().filter(|&b| inside[b.index()] || b == header && !latches.is_empty()).collect()
    }
}

fn for_random_graphs(mut check: impl FnMut(&mut Case)) {
    for seed in 0..2000 {
        let mut rng = Rng::with_seed(seed);
        let count = rng.usize(1..if seed % 10 == 0 { 70 } else { 16 });
        let graph = EdgeList::new(count, Block::new(0), &random::edges(&mut rng, count));
        let blocks: Vec<Block> = (0..count).map(Block::new).collect();
        let reached = |avoid| flood(&graph, &[graph.entry()], avoid, Graph::successors);
        let all = reached(None);
        let dominated = |a| all.iter().zip(reached(Some(a))).map(|(&with, without)| with && !without).collect();
        let dominance = blocks.iter().copied().map(dominated).collect();
        let reachable = blocks.iter().copied().filter(|block| all[block.index()]).collect();
        println!("seed {seed}");
        check(&mut Case { rng, tree: Dominators::new(&graph), graph, blocks, reachable, dominance });
    }
}

#[test]
fn dominators_match_their_definition() {
    for_random_graphs(|case| {
        let tree = &case.tree;
        assert_eq!((tree.rpo().len(), tree.preorder().len()), (case.reachable.len(), case.reachable.len()));
        for &a in &case.blocks {
            assert_eq!(tree.is_reachable(a), case.reachable.contains(&a));
            for &b in &case.blocks {
                assert_eq!(tree.dominates(a, b), case.dominates(a, b));
                assert_eq!(tree.subtree(a).contains(&tree.preorder_index(b)), case.dominates(a, b));
            }
        }
        for &a in &case.reachable {
            let above: Vec<Block> = tree.rpo().iter().copied().filter(|&b| case.dominates(b, a)).collect();
            assert_eq!(tree.depth(a) as usize, above.len() - 1);
            assert_eq!(tree.idom(a), above.iter().copied().nth_back(1));
            assert_eq!(
                (tree.rpo()[tree.rpo_index(a) as usize], tree.preorder()[tree.preorder_index(a) as usize]),
                (a, a)
            );
            assert!(tree.children(a).eq(tree.rpo().iter().copied().filter(|&b| tree.idom(b) == Some(a))));
            for &b in &case.reachable {
                assert_eq!(Some(&tree.common_dominator(a, b)), above.iter().rfind(|&&c| case.dominates(c, b)));
            }
        }
    });
}

#[test]
fn frontiers_match_their_definition() {
    for_random_graphs(|case| {
        let mut frontiers = Frontiers::new(&case.graph, &case.tree);
        for _ in 0..5 {
            let defs = case.some_blocks();
            let mut found = BTreeSet::new();
            frontiers.iterated(&case.tree, defs.iter().copied(), |join, def| {
                assert!(found.insert(join) && defs.contains(&def) && case.iterated_frontier(&[def]).contains(&join));
            });
            assert_eq!(found, case.iterated_frontier(&defs));
        }
    });
}

#[test]
fn a_variable_solves_its_data_flow_equations() {
    for_random_graphs(|case| {
        let defs = case.some_blocks();
        let tree = &case.tree;
        let variable = Variable::new(tree, &mut Frontiers::new(&case.graph, tree), defs.iter().copied());
        let phis: BTreeSet<Block> = variable.phis().collect();
        assert_eq!(phis, case.iterated_frontier(&defs));
        assert_eq!(variable.at_entry(tree, case.graph.entry()), Reaching::Undefined);
        for &block in &case.reachable {
            let entry = variable.at_entry(tree, block);
            assert_eq!(variable.at_exit(tree, block), if defs.contains(&block) { Reaching::Def(block) } else { entry });
            for &from in case.graph.predecessors(block).iter().filter(|from| case.reachable.contains(from)) {
                let expected = if phis.contains(&block) { Reaching::Phi(block) } else { variable.at_exit(tree, from) };
                assert_eq!(entry, expected);
            }
        }
    });
}

#[test]
fn a_pruned_variable_agrees_where_it_matters() {
    for_random_graphs(|case| {
        let (mut defs, chosen) = (case.some_blocks(), case.reachable[case.rng.usize(..case.reachable.len())]);
        defs.push(chosen);
        let (tree, frontiers) = (&case.tree, &mut Frontiers::new(&case.graph, &case.tree));
        let whole = Variable::new(tree, frontiers, defs.iter().copied());
        let below = case.blocks.iter().map(|&block| block != chosen && case.dominates(chosen, block)).collect();
        let before = flood(&case.graph, &[chosen], None, Graph::predecessors);
        for matters in [below, before] {
            let pruned = Variable::pruned(tree, frontiers, defs.iter().copied(), |block| matters[block.index()]);
            assert!(pruned.phis().eq(whole.phis().filter(|block| matters[block.index()])));
            for &block in case.reachable.iter().filter(|block| matters[block.index()]) {
                assert_eq!(pruned.at_entry(tree, block), whole.at_entry(tree, block));
            }
        }
    });
}

#[test]
fn loops_match_their_definition() {
    let mut deepest = 0;
    for_random_graphs(|case| {
        let loops = Loops::new(&case.graph, &case.tree);
        let bodies: Vec<_> = loops.iter().map(|l| case.body(loops.header(l))).collect();
        assert_eq!(loops.len(), case.reachable.iter().filter(|&&header| !case.body(header).is_empty()).count());
        assert!(loops.iter().map(|l| loops.positions(l).start).is_sorted_by(|a, b| a < b));
        for l in loops.iter() {
            let body = &bodies[l.index()];
            assert_eq!((&loops.blocks(l).iter().copied().collect(), loops.blocks(l)[0]), (body, loops.header(l)));
            assert!(case.blocks.iter().all(|block| loops.contains(l, *block) == body.contains(block)));
            let around: Vec<_> = loops.iter().filter(|outer| bodies[outer.index()].is_superset(body)).collect();
            assert!(loops.iter().all(|outer| loops.encloses(outer, l) == around.contains(&outer)));
            assert!((1..=loops.depth(l)).map(|depth| loops.ancestor_at_depth(l, depth)).eq(around.iter().copied()));
            assert_eq!(loops.parent(l), around.iter().copied().nth_back(1));
            deepest = deepest.max(loops.depth(l));
        }
        for a in &case.blocks {
            assert_eq!(loops.innermost(*a), loops.iter().rfind(|l| bodies[l.index()].contains(a)));
            for b in &case.blocks {
                let shared = bodies.iter().filter(|body| body.contains(a) && body.contains(b)).count();
                assert_eq!(loops.common_depth(*a, *b) as usize, shared);
                assert!(!case.dominates(*a, *b) || loops.position(*a) <= loops.position(*b));
            }
        }
    });
    assert!(deepest >= 4, "the random loops nest only {deepest} deep");
}

#[test]
fn cycles_and_block_order_match_their_definition() {
    let mut kinds = [0; 2];
    for_random_graphs(|case| {
        let (graph, tree) = (&case.graph, &case.tree);
        let loops = Loops::new(graph, tree);
        let edges = case.reachable.iter().flat_map(|&from| graph.successors(from).iter().map(move |&to| (from, to)));
        let forward: Vec<_> = edges.filter(|&(from, to)| !case.dominates(to, from)).collect();
        let acyclic_part = EdgeList::new(graph.block_count(), graph.entry(), &forward);
        let on_cycle =
            |graph: &EdgeList, b: Block| flood(graph, graph.successors(b), None, Graph::successors)[b.index()];
        let reducible = !case.reachable.iter().any(|&block| on_cycle(&acyclic_part, block));
        kinds[usize::from(reducible)] += 1;
        assert!(!reducible || forward.iter().all(|&(from, to)| loops.position(from) < loops.position(to)));
        for &block in &case.reachable {
            assert_eq!(loops.order()[loops.position(block) as usize], block);
            assert_eq!(loops.in_cycle(block), on_cycle(graph, block));
            assert!(if loops.in_irreducible_cycle(block) { !reducible } else { !on_cycle(&acyclic_part, block) });
            let reached = flood(graph, &[block], None, Graph::successors);
            assert_eq!(
                Some(loops.earliest_reachable(block) as usize),
                tree.rpo().iter().position(|b| reached[b.index()])
            );
        }
    });
    assert!(kinds.iter().all(|&count| count > 200), "irreducible and reducible graphs: {kinds:?}");
}

#[test]
fn the_reversed_graph_has_just_the_exits_it_needs() {
    for_random_graphs(|case| {
        let extra = case.some_blocks();
        let graph = &case.graph;
        let reversed = Reversed::new(graph, &case.tree, |block| extra.contains(&block));
        assert_eq!(reversed.exit(), Block::new(graph.block_count()));
        assert_eq!(Dominators::new(&reversed).rpo().len(), case.reachable.len() + 1);
        let exits = reversed.successors(reversed.exit());
        for &block in &case.reachable {
            let turned = reversed.predecessors(block).iter().filter(|&&to| to != reversed.exit());
            assert!(turned.eq(graph.successors(block)));
            let reached = flood(graph, &[block], None, Graph::successors);
            let reaches_another = exits.iter().any(|&exit| exit != block && reached[exit.index()]);
            let is_required = extra.contains(&block) || graph.successors(block).is_empty();
            assert_eq!(exits.contains(&block), is_required || !reaches_another);
        }
    });
}

#[test]
fn the_first_successor_comes_first_and_later_blocks_are_unknown() {
    let [entry, then, otherwise, join, added] = [0, 3, 2, 1, 4].map(Block::new);
    let graph = EdgeList::new(4, entry, &[(entry, then), (entry, otherwise), (then, join), (otherwise, join)]);
    let tree = Dominators::new(&graph);
    assert_eq!(tree.rpo(), [entry, then, otherwise, join]);
    assert!(!tree.is_reachable(added) && !tree.dominates(entry, added) && !tree.dominates(added, added));
    assert_eq!((tree.idom(added), tree.children(added).count()), (None, 0));
    assert_eq!(Loops::new(&graph, &tree).innermost(added), None);
}
