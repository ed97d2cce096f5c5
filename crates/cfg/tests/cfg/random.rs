//! Random control flow, and reachability as the slow way to judge it.

use fastrand::Rng;
use memopt_cfg::{Block, Graph};

/// Edges among `count` blocks, entered at block 0. They may repeat, form irreducible cycles and miss blocks.
pub fn edges(rng: &mut Rng, count: usize) -> Vec<(Block, Block)> {
    let mut edges = Vec::new();
    let (span, wild, backward) = (rng.usize(1..8), rng.f32().powi(3) / 2.0, rng.f32() / 3.0);
    for from in (0..count).filter(|_| count > 1) {
        for _ in 0..[0, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 3, 5][rng.usize(usize::from(from < 3)..16)] {
            let to = if rng.f32() < wild {
                rng.usize(..count)
            } else if rng.f32() < backward {
                from.saturating_sub(rng.usize(..2 * span))
            } else {
                from + rng.usize(1..=span)
            };
            edges.push((Block::new(from), Block::new(to.clamp(1, count - 1))));
        }
    }
    rng.shuffle(&mut edges);
    edges
}

/// By block, whether `step` leads there from one of `starts` without entering `avoid`.
pub fn flood<'a, G: Graph>(
    graph: &'a G,
    starts: &[Block],
    avoid: Option<Block>,
    step: fn(&'a G, Block) -> &'a [Block],
) -> Vec<bool> {
    let mut seen = vec![false; graph.block_count()];
    let mut stack = starts.to_vec();
    while let Some(block) = stack.pop() {
        if Some(block) != avoid && !std::mem::replace(&mut seen[block.index()], true) {
            stack.extend(step(graph, block));
        }
    }
    seen
}
