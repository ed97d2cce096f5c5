//! Most functions are tiny, so their cost is the number of allocations.

use std::hint::black_box;

use memopt_cfg::{Block, Dominators, Frontiers, Loops};
use memopt_memssa::{MemorySsa, Walker};

use crate::program::Program;

fn count<T>(work: impl FnOnce() -> T) -> u64 {
    allocation_counter::measure(|| drop(black_box(work()))).count_total
}

/// The allocations made for dominators, loops, frontiers and MemorySSA, and by a walker's second round of queries.
fn allocations(mut program: Program) -> [u64; 5] {
    let blocks = 0..program.code.len();
    let loads: Vec<_> = blocks.map(|block| (program.write(block, &[block as u32]), program.read(block)).1).collect();
    let built = program.build();
    let (graph, tree) = (&built.graph, &built.tree);
    let mut frontiers = Frontiers::new(graph, tree);
    let code = |block: Block| program.code[block.index()].iter().copied();
    let build = count(|| MemorySsa::build(graph, tree, &mut frontiers, code));

    let mut walker = Walker::default();
    let mut query_all = || {
        program.cells.asked.clear();
        let mut cx = built.context(&mut program.cells);
        for &load in &loads {
            let start = built.ssa.defining(built.access(load));
            black_box(walker.clobber(&mut cx, start, &0, built.ssa.live_on_entry()));
            black_box(walker.clobber(&mut cx, start, &1, built.ssa.live_on_entry()));
        }
    };
    query_all();
    let (dominators, loops) = (count(|| Dominators::new(graph)), count(|| Loops::new(graph, tree)));
    [dominators, loops, count(|| Frontiers::new(graph, tree)), build, count(query_all)]
}

#[test]
fn a_small_function_takes_few_allocations() {
    let straight = allocations(Program::new(1, []));
    let diamond = allocations(Program::new(4, [(0, 1), (0, 2), (1, 3), (2, 3)]));
    let branch_in_loop = allocations(Program::new(6, [(0, 1), (1, 2), (1, 3), (2, 4), (3, 4), (4, 1), (4, 5)]));
    assert_eq!([straight, diamond, branch_in_loop], [[3, 2, 0, 3, 0], [3, 2, 2, 5, 0], [3, 5, 2, 5, 0]]);
    assert_eq!(count(Walker::<u32>::default), 0);
}
