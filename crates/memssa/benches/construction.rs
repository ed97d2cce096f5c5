//! Prints how long each analysis takes on small and on very large graphs, with one def and one use in every block.

use std::hint::black_box;
use std::time::{Duration, Instant};

use memopt_cfg::{Block, Dominators, EdgeList, Frontiers, Loops};
use memopt_memssa::{Effect, Inst, MemorySsa};

/// The mean time of a call in the fastest of many batches.
fn time<T>(batch: u32, mut work: impl FnMut() -> T) -> Duration {
    let mut run_batch = || {
        let start = Instant::now();
        (0..batch).for_each(|_| drop(black_box(work())));
        start.elapsed() / batch
    };
    (0..50).map(|_| run_batch()).min().unwrap_or_default()
}

fn report(name: &str, blocks: usize, edges: impl IntoIterator<Item = (usize, usize)>) {
    let edges: Vec<_> = edges.into_iter().map(|(from, to)| (Block::new(from), Block::new(to))).collect();
    let graph = &EdgeList::new(blocks, Block::new(0), &edges);
    let tree = &Dominators::new(graph);
    let mut frontiers = Frontiers::new(graph, tree);
    let code = |block: Block| (2 * block.index()..).map(Inst::new).zip([Effect::Use, Effect::Def]);
    let batch = 2000usize.div_ceil(blocks) as u32;
    println!(
        "| {name} | {:.1?} | {:.1?} | {:.1?} | {:.1?} |",
        time(batch, || Dominators::new(black_box(graph))),
        time(batch, || Loops::new(black_box(graph), tree)),
        time(batch, || Frontiers::new(black_box(graph), tree)),
        time(batch, || MemorySsa::build(black_box(graph), tree, &mut frontiers, code)),
    );
}

fn main() {
    println!("| Graph | Dominators | Loops | Frontiers | MemorySSA |\n|---|---|---|---|---|");
    report("One block", 1, []);
    report("A branch in a loop", 6, [(0, 1), (1, 2), (1, 3), (2, 4), (3, 4), (4, 1), (4, 5)]);
    for n in [2000, 20_000] {
        let back_edges = (1..=n).map(|head| (2 * n + 1 - head, head));
        report(&format!("{n} nested loops"), 2 * n + 2, (0..=2 * n).map(|block| (block, block + 1)).chain(back_edges));
        let arms = (3..n + 3).flat_map(|arm| [(1, arm), (arm, 1)]);
        report(&format!("A {n}-way switch in a loop"), n + 3, arms.chain([(0, 1), (1, 2)]));
    }
}
