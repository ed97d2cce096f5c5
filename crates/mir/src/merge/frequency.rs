//! Estimates how often each block runs, from the probabilities on its edges.

use crate::block::{BlockId, CERTAIN, ENTRY, Function};
use crate::target::Flow;

/// Each sweep follows every loop for one more iteration. That handles irreducible flow, such as a threaded
/// interpreter's, like any other; what a call would reach only after this many iterations is cold beside the loop.
const SWEEPS: usize = 256;

/// The reachable blocks, with their executions per call of the function.
pub fn estimate(function: &Function<'_>) -> Vec<(BlockId, f64)> {
    let order = function.reverse_postorder();
    let (mut arriving, mut total) = (vec![0.0; function.blocks.len()], vec![0.0; function.blocks.len()]);
    if !order.is_empty() {
        arriving[ENTRY.0] = 1.0;
    }
    for _ in 0..SWEEPS {
        for &block in &order {
            let executions = std::mem::take(&mut arriving[block.0]);
            total[block.0] += executions;
            // Dropping the negligible also keeps the arithmetic out of the slow subnormal range.
            if executions > 1e-12 {
                for edge in &function[block].successors {
                    arriving[edge.target.0] += executions * f64::from(edge.probability) / f64::from(CERTAIN);
                }
            }
        }
        if arriving.iter().sum::<f64>() < 1e-4 {
            break;
        }
    }
    let never_returns = |block| function[block].successors.is_empty() && function[block].last_flow() != Flow::Return;
    order.into_iter().map(|block| (block, if never_returns(block) { 0.0 } else { total[block.0] })).collect()
}
